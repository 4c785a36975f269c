"""Tracks how much each requester and each namespace uses, updated one occupant at a time."""

from usher.model.pods.footprint import Footprint, QuotaScope
from usher.model.pods.occupant import Holder, Occupant, Requester
from usher.model.pods.resources import add, add_count
from usher.model.policies.policy import DEFAULT_CHARGES


class RequesterUsage:
    __slots__ = ("amounts", "default_charges", "devices", "own_claim_amounts", "own_claim_devices", "requests")

    def __init__(self) -> None:
        self.amounts: dict[str, int] = {}
        # These are the charges for the pods that ask for no CPU or no memory.
        self.default_charges: dict[str, int] = {}
        self.devices: dict[str, int] = {}
        # These are the parts of `amounts` and `devices` that come through the claims of the pods' own templates.
        self.own_claim_amounts: dict[str, int] = {}
        self.own_claim_devices: dict[str, int] = {}
        # This counts the occupants of each request, by the request's uid and name.
        self.requests: dict[tuple[str, str], int] = {}


class ScopeUsage:
    __slots__ = ("limits", "requests")

    def __init__(self) -> None:
        self.requests: dict[str, int] = {}
        self.limits: dict[str, int] = {}


class QuotaUsage:
    def __init__(self) -> None:
        self.requesters: dict[Requester, RequesterUsage] = {}
        self.by_user: dict[str, set[Requester]] = {}
        self.by_namespace: dict[str, set[Requester]] = {}
        # This is the usage of all pods, Usher's or not, by namespace and scope, as a ResourceQuota counts it.
        self.scopes: dict[str, dict[QuotaScope, ScopeUsage]] = {}
        # This counts the pods that use no quota but still exist, by namespace and scope. Only `count/pods` counts them.
        self.ended_pods: dict[str, dict[QuotaScope, int]] = {}
        # This is the usage of resource claims, by namespace and by the key of a ResourceQuota.
        self.claims: dict[tuple[str, str], int] = {}
        # This counts the pods that have lost their owner reference, by the uid of their request.
        self.orphans: dict[str, int] = {}

    def count_ended_pod(self, namespace: str, scope: QuotaScope, sign: int) -> None:
        add_count(self.ended_pods.setdefault(namespace, {}), scope, sign)
        if not self.ended_pods[namespace]:
            del self.ended_pods[namespace]

    def charge(self, occupant: Occupant, sign: int) -> None:
        if not occupant.stands_for_pod:
            self._charge_namespace(occupant, sign)
        if occupant.holder:
            self._charge_requester(occupant.holder, occupant.footprint, sign)

    def _charge_namespace(self, occupant: Occupant, sign: int) -> None:
        footprint = occupant.footprint
        scopes = self.scopes.setdefault(occupant.namespace, {})
        scoped = scopes.get(footprint.scope) or scopes.setdefault(footprint.scope, ScopeUsage())
        add(scoped.requests, footprint.cost, sign)
        add(scoped.limits, footprint.limits, sign)
        if claimed := footprint.claimed:
            add(scoped.requests, claimed.devices, -sign)
            for key, amount in claimed.quota.items():
                add_count(self.claims, (occupant.namespace, key), amount * sign)
        if not scoped.requests.get("pods"):
            del scopes[footprint.scope]
            if not scopes:
                del self.scopes[occupant.namespace]

    def _charge_requester(self, holder: Holder, footprint: Footprint, sign: int) -> None:
        if holder.orphaned:
            add_count(self.orphans, holder.uid, sign)
        requester = holder.requester
        if (usage := self.requesters.get(requester)) is None:
            usage = self.requesters[requester] = RequesterUsage()
            self.by_user.setdefault(requester.user, set()).add(requester)
            self.by_namespace.setdefault(requester.namespace, set()).add(requester)
        add(usage.amounts, footprint.cost, sign)
        for resource, amount in DEFAULT_CHARGES.items():
            if resource not in footprint.cost:
                add_count(usage.default_charges, resource, amount * sign)
        if holder.devices:
            add_count(usage.devices, holder.accelerator, holder.devices * sign)
        if holder.own_claims:
            add_count(usage.own_claim_devices, holder.accelerator, holder.own_claims * sign)
        if claimed := footprint.claimed:
            add(usage.own_claim_amounts, claimed.own, sign)
        add_count(usage.requests, (holder.uid, holder.name), sign)
        if not usage.requests:
            del self.requesters[requester]
            for index, key in ((self.by_user, requester.user), (self.by_namespace, requester.namespace)):
                index[key].discard(requester)
                if not index[key]:
                    del index[key]
