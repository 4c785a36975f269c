"""The nodes and their free resources, indexed so that a decision does not have to look at every node."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from usher.accelerators import Device
from usher.model.cluster.node import LINUX, NOT_PUBLISHED, Node, Published
from usher.model.pods.occupant import Occupant
from usher.model.pods.resources import Resources, add
from usher.model.pods.selectors import Taint

_MEMO_SIZE = 4096

# A node's sort key: the three free amounts of a `SortOrder`, negated for the Spread strategy, and the node's name.
Fullness = tuple[int, int, int, str]


class NodeState:
    __slots__ = ("anti_affinity_pods", "free", "group", "node", "occupants")

    def __init__(self, node: Node, group: "NodeGroup", occupants: dict[Hashable, Occupant]) -> None:
        self.node = node
        self.group = group
        self.occupants = occupants
        self.free = dict(node.allocatable)
        # This counts the occupants that have anti-affinity, so that the check can skip most nodes.
        self.anti_affinity_pods = 0
        for occupant in occupants.values():
            self.charge(occupant, 1)

    def charge(self, occupant: Occupant, sign: int) -> None:
        add(self.free, occupant.footprint.cost, -sign)
        if occupant.footprint.anti_affinity:
            self.anti_affinity_pods += sign


class SortOrder(NamedTuple):
    """Compares nodes by the free amount of the resource that matters most to the pod, and then of two more."""

    first: str
    second: str
    third: str
    emptiest_first: bool

    @staticmethod
    def of(device_resource: str | None, *, emptiest_first: bool) -> "SortOrder":
        if device_resource:
            return SortOrder(device_resource, "cpu", "memory", emptiest_first)
        return SortOrder("cpu", "memory", "pods", emptiest_first)

    def fullness(self, free: Resources, name: str) -> Fullness:
        sign = -1 if self.emptiest_first else 1
        first, second, third = free.get(self.first, 0), free.get(self.second, 0), free.get(self.third, 0)
        return sign * max(first, 0), sign * max(second, 0), sign * max(third, 0), name


class Ranking:
    """Keeps the nodes of a group sorted in one order. Changed nodes are sorted in when it is next read."""

    def __init__(self, members: dict[str, NodeState], order: SortOrder) -> None:
        self._members = members
        self._order = order
        self._entry_of = {name: order.fullness(state.free, name) for name, state in members.items()}
        self._entries = sorted(self._entry_of.values())
        self.stale: set[str] = set()

    def having(self, cost: Resources) -> Iterator[Fullness]:
        """Yields the nodes that have enough of the order's resources, best first.

        Nodes without a free pod slot are yielded too, so that the caller can report that as the reason.
        """
        self._refresh()
        entries: list[Any] = self._entries
        first, second = cost.get(self._order.first, 0), cost.get(self._order.second, 0)
        third = 0 if self._order.third == "pods" else cost.get(self._order.third, 0)
        if self._order.emptiest_first:
            position = 0
            while position < len(entries) and -(entry := entries[position])[0] >= first:
                if -entry[1] >= second:
                    if -entry[2] >= third:
                        yield entry
                    position += 1
                else:
                    position = bisect_left(entries, (entry[0] + 1,), position)
        else:
            position = bisect_left(entries, (first, second))
            while position < len(entries):
                if (entry := entries[position])[1] >= second:
                    if entry[2] >= third:
                        yield entry
                    position += 1
                else:
                    position = bisect_left(entries, (entry[0], second), position)

    def _refresh(self) -> None:
        while self.stale:
            name = self.stale.pop()
            if old := self._entry_of.pop(name, None):
                del self._entries[bisect_left(self._entries, old)]
            if state := self._members.get(name):
                entry = self._entry_of[name] = self._order.fullness(state.free, name)
                insort(self._entries, entry)


class NodeTraits(NamedTuple):
    devices: tuple[Device, ...]
    architecture: str
    taints: tuple[Taint, ...]
    unavailable: str | None
    operating_system: str = LINUX
    published: Published = NOT_PUBLISHED


class NodeGroup:
    """Nodes that differ only in their names, labels and amounts of resources."""

    def __init__(self, traits: NodeTraits) -> None:
        self.traits = traits
        self.members: dict[str, NodeState] = {}
        self._rankings: dict[SortOrder, Ranking] = {}

    def ranking(self, order: SortOrder) -> Ranking:
        if order not in self._rankings:
            self._rankings[order] = Ranking(self.members, order)
        return self._rankings[order]

    def touch(self, name: str) -> None:
        for ranking in self._rankings.values():
            ranking.stale.add(name)


class NodeIndex:
    def __init__(self) -> None:
        self.nodes: dict[str, NodeState] = {}
        self.groups: dict[NodeTraits, NodeGroup] = {}
        # This counts the nodes of each pool that are no longer starting up.
        self.pool_sizes: Counter[str] = Counter()
        # This counts the changes to the pods of DaemonSets, for results in `memo` that depend on them.
        self.daemon_changes = 0
        # Occupants are kept for unknown nodes too, because a pod may be seen before its node.
        self._occupants: dict[str, dict[Hashable, Occupant]] = {}
        self._memo: dict[Hashable, Any] = {}

    @property
    def memo(self) -> dict[Hashable, Any]:
        """A cache for results that depend on the nodes but not on their occupants. Any node change clears it."""
        if len(self._memo) > _MEMO_SIZE:
            self._memo.clear()
        return self._memo

    def occupants_of(self, node: str) -> list[Occupant]:
        return list(self._occupants.get(node, {}).values())

    def put_node(self, node: Node) -> None:
        self.remove_node(node.name)
        traits = NodeTraits(
            node.devices, node.architecture, node.taints, node.unavailable, node.operating_system, node.published
        )
        group = self.groups.get(traits) or self.groups.setdefault(traits, NodeGroup(traits))
        state = NodeState(node, group, self._occupants.setdefault(node.name, {}))
        self.nodes[node.name] = group.members[node.name] = state
        group.touch(node.name)
        if node.pool and not node.starting:
            self.pool_sizes[node.pool] += 1

    def remove_node(self, name: str) -> None:
        self._memo.clear()
        if (state := self.nodes.pop(name, None)) is None:
            return
        del state.group.members[name]
        state.group.touch(name)
        if not state.group.members:
            del self.groups[state.group.traits]
        if not state.occupants:
            del self._occupants[name]
        if state.node.pool and not state.node.starting:
            self.pool_sizes[state.node.pool] -= 1

    def add(self, occupant: Occupant, node: str) -> None:
        self._occupants.setdefault(node, {})[occupant.key] = occupant
        self.daemon_changes += occupant.is_daemon
        if state := self.nodes.get(node):
            state.charge(occupant, 1)
            state.group.touch(node)

    def remove(self, occupant: Occupant, node: str) -> None:
        del self._occupants[node][occupant.key]
        self.daemon_changes += occupant.is_daemon
        if state := self.nodes.get(node):
            state.charge(occupant, -1)
            state.group.touch(node)
        elif not self._occupants[node]:
            del self._occupants[node]
