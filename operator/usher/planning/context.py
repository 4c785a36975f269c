"""Holds what every part of a search needs to know about one request and one snapshot, so that it is worked out once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from usher.model.cluster.catalog import Pool
from usher.model.cluster.node import Node
from usher.model.cluster.node_index import NodeGroup, NodeState, NodeTraits
from usher.model.pods.resources import Resources
from usher.model.pods.selectors import HOSTNAME_LABEL, Labels
from usher.model.requests.request import Request, Requirement
from usher.model.snapshot import Snapshot
from usher.planning.backfill import binding_reservations, can_be_stopped_for, ends_in_time
from usher.planning.limits import limits_on
from usher.planning.work_limit import WorkLimit

# This marks the name of a node that a pool has yet to add. No real node's name can contain it.
NEW_NODE_MARK = "+"


def new_node(pool: Pool, number: int) -> Node:
    name = f"{pool.name}{NEW_NODE_MARK}{number:04}"
    return replace(pool.node, name=name, labels={**pool.node.labels, HOSTNAME_LABEL: name})


class PlanContext:
    def __init__(
        self, request: Request, snapshot: Snapshot, work_limit: WorkLimit | None = None, domain: str | None = None
    ) -> None:
        """If `domain` is given, the search sees only the nodes in that topology domain."""
        self.request = request
        self.snapshot = snapshot
        self.work_limit = work_limit or WorkLimit()
        requester = request.requester
        self.policies = snapshot.policies_for(requester)
        self.allowances = limits_on(request, self.policies, snapshot)
        # These are the nodes that are reserved for requests ahead of this one in the queue, and closed to it.
        self.reserved: list[frozenset[str]] = []
        # These are reserved too, but open to it as backfill.
        self.open_to_backfill: list[frozenset[str]] = []
        # These are used only if no others will do. On reserved nodes that are open to it, it could be stopped.
        self.avoided_nodes = request.avoided_nodes
        for _, reservation in () if request.passes_reservations else binding_reservations(request, snapshot):
            if ends_in_time(request, reservation, snapshot):
                self.open_to_backfill.append(reservation.closed_to(request))
            elif can_be_stopped_for(request, reservation, snapshot):
                self.open_to_backfill.append(reservation.closed_to(request))
                self.avoided_nodes |= reservation.closed_to(request)
            else:
                self.reserved.append(reservation.closed_to(request))
        self.met_reservation = False
        # Without this, nodes are open even if they are under maintenance or set aside.
        self.sees_closed_nodes = not snapshot.is_emptied
        # These are the unknown model names for which a spelling correction has been looked up.
        self.corrected: set[str] = set()
        self.domain = domain
        self._single_node, self._topology_key = request.single_node, request.topology_key
        self.chooses_domain = domain is None and bool(self._single_node or self._topology_key)
        self.pods = sum(requirement.replicas for requirement in request.requirements)
        self.spread = request.strategy == "Spread"
        self._new_nodes: dict[str, list[NodeState]] = {}

    def node(self, name: str) -> Node:
        """Returns a node of a layout, which may be one that a pool has yet to add."""
        return self.snapshot.node(name) or self.snapshot.catalog.pools[name.partition(NEW_NODE_MARK)[0]].node

    def domain_of(self, node: Node) -> str | None:
        if self._single_node:
            return node.name
        return node.labels.get(self._topology_key) if self._topology_key else None

    @cached_property
    def domains(self) -> dict[str, list[NodeState]]:
        """Lists the existing nodes of each topology domain."""
        memo, key = self.snapshot.node_index.memo, ("domains", self._single_node, self._topology_key)
        if key not in memo:
            memo[key] = {}
            for state in self.snapshot.node_index.nodes.values():
                if (domain := self.domain_of(state.node)) is not None:
                    memo[key].setdefault(domain, []).append(state)
        found: dict[str, list[NodeState]] = memo[key]
        return found

    def labels_of_pods_left_out(self, placing: Sequence[Requirement]) -> list[Labels]:
        """The labels of the request's other pods, when only some of its requirements are being placed."""
        request, names = self.request, {each.name for each in placing}
        others = (each for each in (*request.requirements, *request.left_out) if each.name not in names)
        return [{**each.profile.footprint.labels, **request.labels(each.name)} for each in others]

    def new_nodes(self, pool: Pool) -> list[NodeState]:
        """Returns the nodes that a pool could add now, but no more of them than this request could use."""
        if pool.name not in self._new_nodes:
            group = NodeGroup(NodeTraits(pool.node.devices, pool.node.architecture, pool.node.taints, None))
            self._new_nodes[pool.name] = [
                NodeState(replace(new_node(pool, number), allocatable=free), group, {})
                for number, free in enumerate(self._new_room(pool))
            ]
        return self._new_nodes[pool.name]

    def _new_room(self, pool: Pool) -> Sequence[Resources]:
        snapshot = self.snapshot
        if pool.name in snapshot.out_of_stock:
            return []
        if headroom := snapshot.headroom(pool):
            return [pool.node.allocatable] * min(headroom, 1 if self._single_node else self.pods)
        if snapshot.node_index.pool_sizes[pool.name] >= pool.max_nodes or not self.request.may_share_a_new_node:
            return []
        # The pool cannot grow further, but the nodes that other requests have ordered may have room left.
        return snapshot.ordered_nodes.spare(pool, snapshot.credited)
