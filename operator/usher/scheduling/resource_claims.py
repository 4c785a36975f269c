"""Counts the devices of every resource claim exactly once.

While one of Usher's pods has a claim, the claim is part of that pod's occupant: as planned until it is allocated, and
then as allocated. Any other claim is an occupant of its own. So is one that has outlasted its pod, since Kubernetes
frees a claim only after the pod has ended.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from usher.accelerators import Device
from usher.api.status import Assigned
from usher.model.cluster.device_claims import ResourceClaim, quota_of
from usher.model.cluster.dynamic_resources import PoolKey
from usher.model.pods.footprint import Footprint
from usher.model.pods.occupant import Holder, Occupant
from usher.model.pods.pod import Pod
from usher.model.pods.resource_claims import USHERS_CLAIM, Claimed
from usher.model.pods.resources import Resources, add, larger
from usher.model.policies.policy import one_of
from usher.model.requests.claimed_devices import claimed_by
from usher.model.snapshot import Snapshot
from usher.scheduling.changes import Changes

# The namespace and name of a claim.
_Key = tuple[str, str]


class _Allocation(NamedTuple):
    """The accelerators that a claim has been given."""

    node: str | None
    devices: list[Device]
    # What they take of the node's allocatable devices, from which the tainted ones are missing already.
    room: Resources
    # This is False if the claim is not allocated, or if no slice has one of its devices.
    is_known: bool


class _Left(NamedTuple):
    """The request whose pod a claim has outlasted, and since when."""

    request: str
    since: float


class ResourceClaims:
    def __init__(
        self, snapshot: Snapshot, changes: Changes, pods: Mapping[str, Pod], affected: dict[str, None]
    ) -> None:
        """`affected` collects the uids of the requests whose statuses may have to change."""
        self._snapshot, self._changes, self._pods, self._affected = snapshot, changes, pods, affected
        self._by_pod: dict[str, dict[_Key, None]] = {}
        self._by_pool: dict[PoolKey, dict[_Key, None]] = {}
        self._left: dict[str, _Left] = {}
        # By the uid of a gated pod's claim, the template that it was made from.
        self._template_of: dict[str, _Key] = {}

    def left_since(self, request: str) -> float | None:
        """Since when Kubernetes has been due to free a claim of one of the request's ended pods."""
        return max((each.since for each in self._left.values() if each.request == request), default=None)

    def of(self, pod: str) -> list[ResourceClaim]:
        """The claims that were made for the pod with this uid, or are reserved for it."""
        return [self._snapshot.dra.claims[key] for key in self._by_pod.get(pod, ())]

    def pods_held_by(self, request: str) -> list[Pod]:
        keys = (each.key for each in self._snapshot.occupants_held_by(request))
        return [self._pods[key] for key in keys if isinstance(key, str) and key in self._by_pod]

    def put(self, key: _Key, claim: ResourceClaim | None, now: float) -> list[str]:
        """Replaces or removes a claim. Returns the uids of the pods whose occupants may have to change."""
        claims = self._snapshot.dra.claims
        if (old := claims.get(key)) == claim:
            return []
        if old:
            del claims[key]
            self._index(key, old, is_added=False)
            if claim is None or claim.uid != old.uid:
                self._forget(old)
        if claim:
            claims[key] = claim
            self._index(key, claim, is_added=True)
            self._update(claim, now)
            if claim.allocated and claim.name_in_pod != USHERS_CLAIM and (pod := self._pods.get(claim.owner)):
                # Its request checks that these are the devices that were planned.
                self._affected.update({pod.holder.uid: None} if pod.holder else {})
        return list(dict.fromkeys(uid for each in (old, claim) if each for uid in each.pods))

    def pod_changed(self, uid: str, now: float) -> list[str]:
        """Returns the uids of the pods that share a claim with it, since one of them may be charged for that now."""
        keys = self._by_pod.get(uid)
        return [each for each in self._update_all(keys, now) if each != uid] if keys else []

    def pools_changed(self, pools: Iterable[PoolKey], now: float) -> list[str]:
        """Returns the uids of the pods that have devices from these pools."""
        return self._update_all({key: None for pool in pools for key in self._by_pool.get(pool, ())}, now)

    def added_to(self, occupant: Occupant, pod: Pod, assigned: Assigned | None) -> Occupant:
        """Returns the occupant of one of Usher's pods with the devices of its claims. `assigned` is its plan."""
        assert occupant.holder, "only Usher's pods are charged for claims"
        found = [(each, self._allocation(each)) for each in self.of(pod.uid) if not each.is_for_extended_resource]
        is_settled = len(found) >= len(pod.footprint.resource_claims) and all(each.is_known for _, each in found)
        charged = [(claim, allocation) for claim, allocation in found if self._charged_pod(claim) is pod]
        ushers = pod.uid, USHERS_CLAIM
        own = [allocation for claim, allocation in charged if (claim.owner, claim.name_in_pod) != ushers]
        claimed = Claimed(
            _total(allocation.room for _, allocation in charged),
            _total(each.room for each in own),
            # A claim with a name of its own uses quota whether or not a pod has it.
            _total(quota_of(claim.requests) for claim, _ in charged if claim.owner),
        )
        holder = occupant.holder
        if is_settled:
            devices = [device for _, allocation in charged for device in allocation.devices]
            holder = self._with_devices(holder, pod, devices, sum(len(each.devices) for each in own))
        elif assigned and pod.slot and (planned := claimed_by(assigned, pod.slot.number)):
            claimed = Claimed(*map(larger, planned, claimed))
        footprint = occupant.footprint._replace(
            cost=_total((occupant.footprint.cost, claimed.devices)), claimed=claimed
        )
        return occupant._replace(footprint=footprint, holder=holder)

    def _with_devices(self, holder: Holder, pod: Pod, claimed: list[Device], own: int) -> Holder:
        if not (claimed or holder.own_claims):
            return holder
        of_plugins, node = self._snapshot.catalog.devices_in(pod.footprint.cost), self._snapshot.node(pod.node or "")
        devices = [*claimed, *(each for each in (node.devices if node else ()) if each.resource in of_plugins)]
        model = one_of(each.name for each in devices) or holder.accelerator
        return holder._replace(accelerator=model, devices=len(claimed) + sum(of_plugins.values()), own_claims=own)

    def _charged_pod(self, claim: ResourceClaim) -> Pod | None:
        """Of the pods that share a claim, the first of Usher's is charged."""
        pods = () if claim.is_for_extended_resource else map(self._pods.get, claim.pods)
        return next((pod for pod in pods if pod and _can_be_charged(pod, claim)), None)

    def _allocation(self, claim: ResourceClaim) -> _Allocation:
        snapshot, where, devices, is_known = self._snapshot, None, [], claim.allocated is not None
        room: dict[str, int] = {}
        for each in () if claim.is_for_extended_resource else claim.allocated or ():
            if found := snapshot.allocated_device(each):
                where = found.node
                devices.append(found.device)
                add(room, {found.device.resource: 1} if found.is_allocatable else {})
            elif each.driver in snapshot.catalog.drivers:
                is_known = False
        return _Allocation(where, devices, room, is_known)

    def _update_all(self, keys: Iterable[_Key], now: float) -> list[str]:
        claims = [self._snapshot.dra.claims[key] for key in keys]
        for claim in claims:
            self._update(claim, now)
        return list(dict.fromkeys(uid for claim in claims for uid in claim.pods))

    def _update(self, claim: ResourceClaim, now: float) -> None:
        snapshot, pod, allocation = self._snapshot, self._charged_pod(claim), self._allocation(claim)
        self._note_template(claim, self._pods.get(claim.owner))
        request = snapshot.dra.charged_to.pop(claim.uid, "")
        if pod and pod.holder:
            snapshot.dra.charged_to[claim.uid] = pod.holder.uid
        has_pod = any((each := self._pods.get(uid)) and not each.ended for uid in claim.pods)
        if has_pod or not allocation.devices:
            self._note_not_leaving(claim)
        elif claim.uid not in self._left and (request or claim.owner or claim.deleting):
            self._left[claim.uid], snapshot.terminating[claim.uid] = _Left(request, now), now
        node, room = (None, {}) if pod else (allocation.node, allocation.room)
        footprint = Footprint(room, claimed=Claimed(room, quota=quota_of(claim.requests)))
        occupant = Occupant(claim.uid, claim.namespace, node, footprint, bound=True, is_claim=True)
        self._put_occupant(claim.uid, None if pod and claim.owner else occupant, has_passed_to_pod=pod is not None)

    def _note_template(self, claim: ResourceClaim, owner: Pod | None) -> None:
        is_gated = owner and owner.state.gated and owner.deleted_at is None and owner.namespace == claim.namespace
        references = owner.footprint.resource_claims if owner and is_gated else ()
        made_from = self._snapshot.dra.made_from
        if name := next((each.template for each in references if each.name == claim.name_in_pod), None):
            key = self._template_of.setdefault(claim.uid, (claim.namespace, name))
            made_from.setdefault(key, {})[claim.uid] = claim.requests
        elif earlier := self._template_of.pop(claim.uid, None):
            del made_from[earlier][claim.uid]
            if not made_from[earlier]:
                del made_from[earlier]

    def _put_occupant(self, uid: str, occupant: Occupant | None, *, has_passed_to_pod: bool = False) -> None:
        if (before := self._snapshot.occupants.get(uid)) == occupant:
            return
        self._snapshot.remove_occupant(uid)
        if occupant:
            self._snapshot.put_occupant(occupant)
        if before and not has_passed_to_pod and (before.footprint.cost or occupant is None):
            self._changes.note_room_freed()
        else:
            self._changes.note_cluster()

    def _note_not_leaving(self, claim: ResourceClaim) -> None:
        if left := self._left.pop(claim.uid, None):
            del self._snapshot.terminating[claim.uid]
            if left.request:
                self._affected[left.request] = None

    def _forget(self, claim: ResourceClaim) -> None:
        self._snapshot.dra.charged_to.pop(claim.uid, None)
        self._note_template(claim, None)
        self._note_not_leaving(claim)
        self._put_occupant(claim.uid, None)

    def _index(self, key: _Key, claim: ResourceClaim, *, is_added: bool) -> None:
        for uid in dict.fromkeys(claim.pods):
            _put_in(self._by_pod, uid, key, is_added)
        for pool in dict.fromkeys((each.driver, each.pool) for each in claim.allocated or ()):
            _put_in(self._by_pool, pool, key, is_added)


def _can_be_charged(pod: Pod, claim: ResourceClaim) -> bool:
    return bool(pod.holder and pod.footprint.resource_claims) and not pod.ended and pod.namespace == claim.namespace


def _put_in(index: dict[Any, dict[_Key, None]], under: object, key: _Key, is_added: bool) -> None:
    if is_added:
        index.setdefault(under, {})[key] = None
    else:
        del index[under][key]
        if not index[under]:
            del index[under]


def _total(amounts: Iterable[Resources]) -> Resources:
    total: dict[str, int] = {}
    for each in amounts:
        add(total, each)
    return total
