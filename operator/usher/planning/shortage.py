"""What a request lacked when it was last tried, in a form that is far quicker to check again than a plan is to make.

Room comes free all the time on a busy cluster, and nearly every waiting request still lacks the same thing afterwards.
kube-scheduler's queueing hints serve the same purpose.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from usher.model.cluster.node_index import NodeGroup, SortOrder
from usher.model.pods.occupant import Occupant
from usher.model.pods.resources import Resources, add, copies_that_fit
from usher.model.policies.policy import Policy
from usher.model.requests.request import Request
from usher.model.sharing.ranks import NO_SHARES, room_for
from usher.model.snapshot import Reservation, Snapshot
from usher.planning.context import PlanContext
from usher.planning.quota import Allowance, Charge, exceeded
from usher.planning.search.combinations import Search
from usher.planning.standing import shares_of

_Lack = Literal["quota", "room", "unreserved room"]


def _lack_of_room(
    groups: Iterable[NodeGroup], order: SortOrder, cost: Resources, pods: int, reserved: Sequence[frozenset[str]]
) -> _Lack | None:
    anywhere = unreserved = 0
    for group in groups:
        for _, _, _, name in group.ranking(order).having(cost):
            copies = copies_that_fit(cost, group.members[name].free)
            anywhere += copies
            unreserved += 0 if any(name in nodes for nodes in reserved) else copies
            if unreserved >= pods:
                return None
    return "room" if anywhere < pods else "unreserved room"


class DeviceShortage(NamedTuple):
    """What some pods lack if only their devices are counted. It is the same for requests of any CPU and memory."""

    groups: tuple[NodeGroup, ...]
    order: SortOrder
    devices: tuple[tuple[str, int], ...]
    pods: int
    reserved: tuple[frozenset[str], ...]
    lack: _Lack

    def persists(self) -> bool:
        cost = {"pods": 1, **dict(self.devices)}
        return _lack_of_room(self.groups, self.order, cost, self.pods, self.reserved) == self.lack


class _Option(NamedTuple):
    """One kind of node that the request could use."""

    groups: tuple[NodeGroup, ...]
    order: SortOrder
    cost: Resources
    charge: Charge

    def lack(self, limits: Sequence[Allowance], reserved: Sequence[frozenset[str]]) -> _Lack | None:
        """This leaves out every rule but resources, so None does not mean that the request fits."""
        if limits and exceeded(limits, [self.charge]):
            return "quota"
        return _lack_of_room(self.groups, self.order, self.cost, self.charge.replicas, reserved)

    def may_fit_without(self, occupants: Iterable[Occupant]) -> bool:
        free: dict[str | None, dict[str, int]] = {}
        for group in self.groups:
            free |= {name: dict(group.members[name].free) for *_, name in group.ranking(self.order).having(self.cost)}
        for occupant in occupants:
            for group in self.groups:
                if state := group.members.get(occupant.node or ""):
                    add(free.setdefault(occupant.node, dict(state.free)), occupant.footprint.cost)
        return sum(copies_that_fit(self.cost, each) for each in free.values()) >= self.charge.replicas


class Shortage(NamedTuple):
    """It holds only while the nodes, the policies and the catalog stay the same."""

    request: Request
    policies: Sequence[Policy]
    reservations: dict[str, Reservation]
    reserved: Sequence[frozenset[str]]
    lacks: Sequence[tuple[_Option, _Lack | None]]

    @property
    def of_devices(self) -> Iterator[DeviceShortage]:
        """A lack of quota is left out, because no amount of room ends it."""
        for option, lack in self.lacks:
            if lack and lack != "quota":
                devices = tuple(each for each in option.cost.items() if "/" in each[0])
                reserved = () if lack == "room" else tuple(self.reserved)
                yield DeviceShortage(option.groups, option.order, devices, option.charge.replicas, reserved, lack)

    def persists(self, snapshot: Snapshot, limits: Sequence[Allowance]) -> bool:
        """If it does, a plan would fail for the same reasons. `limits` are those on the request as they are now."""
        reserved = self.reserved if snapshot.reservations == self.reservations else ()
        return all(option.lack(limits, reserved) == lack for option, lack in self.lacks)

    def may_stop_work(self, uid: str, priority: int, snapshot: Snapshot) -> bool:
        """False only if nothing that a request of this kind has a right to stop could help it."""
        if not snapshot.accounts.rules.preempts:
            return False
        account = snapshot.accounts.of(self.request.requester)
        own = snapshot.work.of(account)
        if min(own.priorities, default=priority) < priority:
            return True
        if backfill := snapshot.work.backfill.get(uid):
            leaving = {key: each for key in snapshot.terminating if (each := snapshot.occupants.get(key))}
            for other in (*backfill, *snapshot.work.stopping):
                leaving |= {each.key: each for each in snapshot.occupants_held_by(other)}
            if any(lack != "room" or option.may_fit_without(leaving.values()) for option, lack in self.lacks):
                return True
        shares = shares_of(account, snapshot) if snapshot.accounts.rules.preemption == "FairShare" else NO_SHARES
        return any(
            devices * option.charge.replicas <= room_for(model, account, own.devices, shares)
            for option, _ in self.lacks
            for model, devices in option.charge.devices.items()
        )


def shortage_of(request: Request, snapshot: Snapshot) -> Shortage | None:
    """Returns None unless the request has one requirement, and lacks quota or room on every kind of node."""
    if len(request.requirements) != 1:
        return None
    (requirement,), search = request.requirements, Search(context := PlanContext(request, snapshot))
    node_sets = [
        node_set
        for number, level in enumerate(search.levels(requirement))
        for node_set in search.node_sets(requirement, number, level, grow=False)
        if node_set.is_suitable()
    ]
    options = (_Option(tuple(each.open_groups), each.order, each.cost, each.charge) for each in node_sets)
    lacks = [(each, each.lack(context.allowances, context.reserved)) for each in options]
    if not lacks or any(each.option.pools for each in node_sets) or not all(lack for _, lack in lacks):
        return None
    return Shortage(request, context.policies, dict(snapshot.reservations), context.reserved, lacks)
