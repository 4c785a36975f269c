"""Works out how much policies and ResourceQuotas still allow, and whether some pods would exceed that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from usher.accelerators import Device, plugin_resource
from usher.api import names
from usher.api.status import Reason
from usher.model.cluster.catalog import Catalog
from usher.model.pods.footprint import Footprint
from usher.model.pods.occupant import Requester
from usher.model.pods.resource_claims import Claimed
from usher.model.pods.resources import Resources, figure
from usher.model.policies.policy import ALL_DEVICES, DEFAULT_CHARGES, PLAIN_KEYS, Policy, may_be, names_a_resource
from usher.model.policies.quota_usage import QuotaUsage, RequesterUsage
from usher.model.policies.resource_quota import POD_OBJECTS, QuotaLine, ResourceQuota
from usher.model.requests.request import Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import count

_COUNTS_UNNAMED = " (counting this namespace's requests without spec.user)"
_COULD_BE_ANYONES = " (without spec.user, a request counts for every user in its namespace)"
_NOT_CLAIMED = Claimed()


class Tally(NamedTuple):
    """The usage that is added up against a policy's limits."""

    usages: list[RequesterUsage]
    # This is added to a message if the tally includes usage that the reader would not expect.
    note: str = ""


class Charge(NamedTuple):
    """A number of identical pods, to be counted against quota."""

    footprint: Footprint
    devices: Mapping[str, int]
    replicas: int
    # If the pods' template has resource claims of its own, this is the charge without those.
    without_own_claims: "Charge | None" = None

    def under(self, policy: Policy) -> "Charge":
        return self if policy.counts_own_claims or self.without_own_claims is None else self.without_own_claims


class Allowance(NamedTuple):
    """One limit of a policy or a ResourceQuota, and how much of it is in use."""

    source: str
    key: str
    resource: str
    limit: int
    used: int
    per_pod: Callable[[Charge], int]
    note: str = ""
    reason: Reason = "QuotaExceeded"
    # A spent budget has a message of its own, and a time at which it eases.
    message: str = ""
    eases_at: float | None = None


class Excess(NamedTuple):
    """Says which limit some pods would exceed."""

    reason: Reason
    message: str


def allowances(requester: Requester, policies: Sequence[Policy], snapshot: Snapshot) -> list[Allowance]:
    found = [each for policy in policies for each in policy_allowances(policy, requester, snapshot)]
    return found + resource_quota_allowances(requester, snapshot)


def policy_allowances(policy: Policy, requester: Requester, snapshot: Snapshot) -> list[Allowance]:
    found, tallies = [], tallies_under(policy, requester, snapshot) if policy.quota else []
    for key, limit in policy.quota.items():
        totals = [sum(used_under(key, usage, policy) for usage in each.usages) for each in tallies]
        used = max(totals)
        note = tallies[totals.index(used)].note
        charge = partial(policy_charge, key) if policy.counts_own_claims else partial(_without_own_claims, policy, key)
        found.append(Allowance(f"policy {policy.name}", key, key, limit, used, charge, note))
    return found


def resource_quota_allowances(requester: Requester, snapshot: Snapshot) -> list[Allowance]:
    found = []
    for quota in snapshot.resource_quotas.get(requester.namespace, {}).values():
        for line in quota.lines:
            # The quota's status may count pods that the snapshot has not seen yet, while only the snapshot counts
            # assumed pods. So the larger figure is taken.
            is_ignored = snapshot.is_emptied or snapshot.ignores_quota_status
            reported = 0 if is_ignored else line.used - _counted(quota, line, requester, snapshot.credit)
            counted, ended = _counted(quota, line, requester, snapshot.quota_usage), 0
            if line.key == POD_OBJECTS:
                by_scope = snapshot.quota_usage.ended_pods.get(requester.namespace, {})
                ended = sum(pods for scope, pods in by_scope.items() if quota.covers(scope))
            note = f" (counting {count(ended, 'ended pod')}, until deleted)" if ended else ""
            used, charge = max(reported, counted + ended), partial(_quota_charge, quota, line)
            source = f"ResourceQuota {quota.name}"
            found.append(Allowance(source, line.key, line.resource, line.hard, used, charge, note))
    return found


def charge_of(
    requirement: Requirement, footprint: Footprint, device: Device | None, devices: int, catalog: Catalog
) -> Charge:
    """Adds the chosen devices to a footprint. Those that a LimitRange or a webhook adds to the pod are charged too."""
    profile, cost = requirement.profile, footprint.cost
    added = catalog.devices_in(cost)
    if device is None:
        return Charge(footprint, added, requirement.replicas)
    if elsewhere := added.pop(device.resource, 0):
        # The chosen number replaces a default in the container that gets the devices, but not in the others.
        template = requirement.template
        container = template.pod["spec"]["containers"][template.device_container].get("name")
        devices += max(elsewhere - profile.extended_resources.get(str(container), {}).get(device.resource, 0), 0)
    footprint = footprint._replace(cost={**cost, device.resource: devices})
    return Charge(footprint, {**added, device.name: devices}, requirement.replicas)


def unknown_model(policies: Iterable[Policy], charge: Charge, device: Device | None) -> str | None:
    """Refuses the devices that admission adds where a policy needs to know their model, which the node decides."""
    for resource in (charge.without_own_claims or charge).devices:
        if (device is None or resource != device.name) and (
            policy := next((each for each in policies if each.limits_models), None)
        ):
            return (
                f"policy {policy.name} limits accelerators by model, and a LimitRange or a webhook adds {resource}"
                " of any model to the pod; ask for that device in accelerator"
            )
    return None


def exceeded(limits: Iterable[Allowance], charges: Sequence[Charge]) -> Excess | None:
    """Returns the first limit that the pods would exceed, or None if they are within all limits."""
    for limit in limits:
        needed = sum(limit.per_pod(charge) * charge.replicas for charge in charges)
        if needed and limit.used + needed > limit.limit:
            if limit.message:
                return Excess(limit.reason, limit.message)
            most, used, more = (figure(limit.resource, amount) for amount in (limit.limit, limit.used, needed))
            in_use = f", with {used} in use{limit.note}" if limit.used else ""
            needs = f"this needs {more}{_default(limit, charges)}"
            return Excess(limit.reason, f"{limit.source} limits {limit.key} to {most}{in_use}, and {needs}")
    return None


def _default(limit: Allowance, charges: Sequence[Charge]) -> str:
    key = limit.key
    if key in DEFAULT_CHARGES and any(key not in each.footprint.cost and limit.per_pod(each) for each in charges):
        return f" (a pod that asks for no {key} counts as {figure(key, DEFAULT_CHARGES[key])})"
    return ""


def forbidding(policies: Iterable[Policy], model: str) -> Policy | None:
    """Returns the first policy that does not allow the model."""
    return next((each for each in policies if not each.allows(model)), None)


def tallies_under(policy: Policy, requester: Requester, snapshot: Snapshot) -> list[Tally]:
    """Returns the tallies that a request of this requester may add to. It must be within the limits in each.

    There are several only for a request without a user, which could be that of anyone in its namespace.
    """
    quota_usage, namespace = snapshot.quota_usage, requester.namespace

    def bound(others: Iterable[Requester]) -> list[Requester]:
        return [each for each in others if policy.applies_to(each, snapshot.namespaces.get(each.namespace, {}))]

    def tally(others: Iterable[Requester], note: str = "") -> Tally:
        return Tally([quota_usage.requesters[each] for each in others], note)

    def without_user(namespaces: Iterable[str]) -> list[Requester]:
        possible = (Requester(name, "", kind) for name in namespaces for kind in names.REQUEST_KINDS)
        return bound(each for each in possible if each in quota_usage.requesters)

    if policy.per != "User":
        return [
            tally(
                bound(quota_usage.requesters if policy.per == "Policy" else quota_usage.by_namespace.get(namespace, ()))
            )
        ]
    if requester.user:
        own = bound(quota_usage.by_user.get(requester.user, ()))
        unnamed = [] if policy.counts_no_user_separately else without_user([namespace])
        return [tally(own + unnamed, _COUNTS_UNNAMED if unnamed else "")]
    unnamed = without_user([namespace])
    neighbours = () if policy.counts_no_user_separately else bound(quota_usage.by_namespace.get(namespace, ()))
    users = sorted({each.user for each in neighbours if each.user})
    return [
        tally(unnamed),
        *(tally(unnamed + bound(quota_usage.by_user[user]), _COULD_BE_ANYONES) for user in users),
    ]


def usages_under(policy: Policy, requester: Requester, snapshot: Snapshot) -> list[RequesterUsage]:
    """Returns the usage of every requester in the tally that has the most assignments."""
    return fullest_tally(policy, requester, snapshot)[1].usages


def fullest_tally(
    policy: Policy, requester: Requester, snapshot: Snapshot, but: tuple[str, str] | None = None
) -> tuple[int, Tally]:
    """Returns the tally with the most assignments, and their number. `but` names a request to leave out."""
    counted = (
        (sum(len(each.requests) - (but in each.requests) for each in tally.usages), tally)
        for tally in tallies_under(policy, requester, snapshot)
    )
    return max(counted, key=lambda pair: pair[0])


def used_under(key: str, usage: RequesterUsage, policy: Policy) -> int:
    default_charge = usage.default_charges.get(key, 0) if key in policy.quota else 0
    uncounted = 0 if policy.counts_own_claims else amount_under(key, usage.own_claim_amounts, usage.own_claim_devices)
    return amount_under(key, usage.amounts, usage.devices) + default_charge - uncounted


def amount_under(key: str, amounts: Resources, devices: Mapping[str, int]) -> int:
    """Returns how much of the given resources and devices counts against one quota key of a policy."""
    if key == ALL_DEVICES:
        return sum(devices.values())
    if names_a_resource(key):
        return sum(amount for name, amount in amounts.items() if plugin_resource(name) == key)
    # A resource with no domain, such as rdma/ib, looks like a type until a pod asks for it.
    if key in PLAIN_KEYS or (key in amounts and key != "pods"):
        return amounts.get(key, 0)
    return sum(number for model, number in devices.items() if may_be(key, model))


def policy_charge(key: str, charge: Charge) -> int:
    return amount_under(key, charge.footprint.cost, charge.devices) or DEFAULT_CHARGES.get(key, 0)


def _without_own_claims(policy: Policy, key: str, charge: Charge) -> int:
    return policy_charge(key, charge.under(policy))


def _quota_charge(quota: ResourceQuota, line: QuotaLine, charge: Charge) -> int:
    footprint = charge.footprint
    claimed = footprint.claimed or _NOT_CLAIMED
    if line.counts_claims:
        return claimed.quota.get(line.key, 0)
    amounts = footprint.limits if line.on_limits else footprint.cost
    return amounts.get(line.resource, 0) - claimed.devices.get(line.resource, 0) if quota.covers(footprint.scope) else 0


def _counted(quota: ResourceQuota, line: QuotaLine, requester: Requester, quota_usage: QuotaUsage | None) -> int:
    if line.counts_claims:
        return quota_usage.claims.get((requester.namespace, line.key), 0) if quota_usage else 0
    scopes = quota_usage.scopes.get(requester.namespace, {}) if quota_usage else {}
    return sum(
        (usage.limits if line.on_limits else usage.requests).get(line.resource, 0)
        for scope, usage in scopes.items()
        if quota.covers(scope)
    )
