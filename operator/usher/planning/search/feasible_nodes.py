"""Finds the nodes that can take the pods of one requirement with one option, best first.

The nodes are found lazily, so a decision usually looks at only a few of them.
"""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice

from usher.model.cluster.catalog import Pool
from usher.model.cluster.node_index import NodeGroup, NodeState, SortOrder
from usher.model.pods.resources import NOTHING, Resources, copies_that_fit
from usher.model.policies.policy import Policy
from usher.model.requests.node_share import with_share
from usher.model.requests.request import Candidate, Requirement
from usher.planning.context import PlanContext, new_node
from usher.planning.filters import kept_resources, own_claims
from usher.planning.filters.node_filter import NodeFilter
from usher.planning.quota import Excess, charge_of, exceeded, forbidding, unknown_model
from usher.planning.search.claim_charges import MixedCharges, through_class, with_own_claims
from usher.planning.search.node_fit import NOT_PREFERRED, NodeFit, Preference
from usher.planning.search.options import Option

_TOO_SMALL = "too small"
# These obstacles are keys of `FeasibleNodes.blocked`, along with the pod conflicts that `NodeFilter` reports.
RESERVATION, POD_SLOTS, OWN_PODS, KEPT = "reservation", "pod slots", "own pods", "kept resources"


# Nearly all nodes have one of a few preferences, so the objects are shared.
_preference = lru_cache(maxsize=64)(Preference)
_DEFAULT_PREFERENCES = {False: Preference(), True: Preference(wastes_devices=True)}


class FeasibleNodes:
    """The nodes for one requirement and one option. Variables of this type are called `node_set`."""

    def __init__(
        self, context: PlanContext, requirement: Requirement, candidate: Candidate, option: Option, grow: bool
    ) -> None:
        self.context, self.requirement, self.candidate = context, requirement, candidate
        self.option, self.grow = option, grow
        request, device, profile = context.request, option.device, requirement.profile
        footprint = profile.footprint.labelled(request.labels(requirement.name))
        # Under `nodeShare`, this is what the container with the devices gets.
        self.share: Resources = NOTHING
        if option.share:
            footprint, self.share = with_share(footprint, requirement.template, option.share)
        self.charge = charge_of(requirement, footprint, option.asked_device, option.count, context.snapshot.catalog)
        self.claims = own_claims.needs_of(request, requirement, context.snapshot)
        if self.claims is not own_claims.NO_NEEDS:
            self.charge = with_own_claims(self.charge, option, self.claims.quota)
        self.mixed = MixedCharges(self.charge, option, context.allowances) if option.mixes else None
        if option.device_class or self.mixed:
            self.charge = through_class(self.charge, option, option.device_class)
        footprint = self.charge.footprint
        self.footprint, self.cost = footprint, footprint.cost
        self.order = SortOrder.of(device.resource if device else None, emptiest_first=context.spread)
        self.image = requirement.image_for(device.variant, device.vendor) if device else requirement.image_for(None)
        asked = (device.resource, option.count) if device and option.asked_device else None
        self.filter = NodeFilter(context, requirement, candidate, device, footprint, self.claims, asked)
        self.one_per_node = self.conflict_with(self) is not None
        # For each obstacle, this records the nodes that have the resources, and how many pods it keeps off each.
        self.blocked: dict[str, dict[NodeState, int]] = {}
        self.open_groups = dict.fromkeys(
            group for group in option.groups if not self.filter.group_exclusion(group.traits)
        )

        self._found: list[NodeFit] = []
        self._found_in: dict[str, list[NodeFit]] = {}
        self._capacity = 0
        self._stream: Iterator[NodeFit] | None = None

    def over_quota(self) -> Excess | None:
        snapshot = self.context.snapshot
        if excess := exceeded(self.context.allowances, [self.charge]):
            return excess
        if self.mixed and self.mixed.most_pods < self.requirement.replicas:
            return exceeded(self.context.allowances, [*self.mixed.by_class.values()][:1])
        message = unknown_model(self.context.policies, self.charge, self.option.device)
        if not (message or snapshot.is_emptied or snapshot.credit):
            message = self.requirement.profile.over_quota
        return Excess("QuotaExceeded", message) if message else None

    @property
    def lacks_image(self) -> bool:
        return self.requirement.images is not None and self.image is None

    def forbidden(self) -> tuple[Policy, str] | None:
        """Returns a model that the pods may get and that a policy does not allow, with that policy."""
        policies, asked = self.context.policies, self.option.asked_device
        if asked and (policy := forbidding(policies, asked.name)):
            return policy, asked.name
        for device in self.option.taken.devices:
            if policy := forbidding((each for each in policies if each.counts_own_claims), device.name):
                return policy, device.name
        return None

    @property
    def looked_at(self) -> int:
        return len(self._found)

    def is_suitable(self) -> bool:
        """Says whether the requirement may use this kind of node at all."""
        return (
            self.requirement.architecture in (None, self.option.architecture)
            and not self.lacks_image
            and not self.filter.volumes.waiting
            and not self.claims.missing
            and not self.forbidden()
        )

    def is_viable(self) -> bool:
        """Says whether the requirement would fit alone, ignoring topology domains."""
        replicas = self.requirement.replicas
        return self.is_suitable() and not self.over_quota() and self.capacity(replicas) >= replicas

    def capacity(self, enough: int) -> int:
        """Returns how many pods fit. Counting stops once it reaches `enough`."""
        while self._capacity < enough and self._find_more(1):
            pass
        return self._capacity

    def node_fits(self, most: int | None = None) -> list[NodeFit]:
        if most is None or most > len(self._found):
            self._find_more(None if most is None else most - len(self._found))
        return self._found[:most]

    def node_fits_in(self, domain: str) -> list[NodeFit]:
        if domain not in self._found_in:
            existing = self._sorted(self.context.domains.get(domain, ()))
            self._found_in[domain] = list(self._within_quota(existing + self.new_node_fits.get(domain, [])))
        return self._found_in[domain]

    def capacity_in(self, domain: str) -> int:
        if self.mixed:
            return sum(each.capacity for each in self.node_fits_in(domain))
        states = filter(self._is_open, self.context.domains.get(domain, ()))
        return sum(map(self._capacity_of, states)) + sum(each.capacity for each in self.new_node_fits.get(domain, ()))

    @cached_property
    def new_node_fits(self) -> dict[str, list[NodeFit]]:
        """Lists the nodes that pools could add, by domain."""
        node_fits: dict[str, list[NodeFit]] = {}
        for node_fit in self._in_new_nodes():
            node_fits.setdefault(self.context.domain_of(node_fit.state.node) or "", []).append(node_fit)
        return node_fits

    def conflict_with(self, other: "FeasibleNodes") -> str | None:
        return self.filter.own_conflict(other.footprint)

    def is_reserved(self, name: str) -> bool:
        return any(name in nodes for nodes in self.context.reserved)

    def pool_exclusion(self, pool: Pool) -> str | None:
        # A node with devices is not started for pods that need none, unless the whole session must share one node.
        if pool.node.devices and self.option.device is None and not self.context.request.single_node:
            return "accelerator nodes, which are not started for CPU work"
        if exclusion := self.filter.group_exclusion(pool.node) or self.filter.uncached_exclusion(new_node(pool, 0)):
            return exclusion
        if pool.name in self.context.request.unsuitable_pools and not self.context.snapshot.is_emptied:
            return "like its earlier ones, which could not take the pod"
        if self.context.domain not in (None, self.context.domain_of(pool.node)):
            return "elsewhere"
        if not copies_that_fit(self.cost, pool.node.allocatable):
            return _TOO_SMALL
        if not kept_resources.most_pods(self.filter.kept_percents, self.cost, pool.node, pool.node.allocatable):
            return "too small to leave its other devices what the catalog keeps for them"
        return self.filter.closed.maintenance_on_arrival(pool.node, pool.timeout)

    def suitable_pools(self) -> list[Pool]:
        """Returns the pools whose new nodes would take a pod, whether or not they can grow now."""
        return [] if self.requirement.strict else [pool for pool in self.option.pools if not self.pool_exclusion(pool)]

    def next_nodes(self) -> list[NodeState]:
        """Returns one new node of each pool that can grow and would take a pod if its nodes were large enough."""
        pools = [] if self.requirement.strict else self.option.pools
        open_pools = (pool for pool in pools if self.pool_exclusion(pool) in (None, _TOO_SMALL))
        return [state for pool in open_pools for state in self.context.new_nodes(pool)[:1]]

    def eligible(self) -> Iterator[NodeState]:
        """Yields the existing nodes that would take a pod if they were empty and large enough."""
        if (only := self._only_nodes()) is not None:
            return filter(self.is_eligible, only)
        states = chain.from_iterable(group.members.values() for group in self.open_groups)
        return (
            filter(self.is_eligible, states) if self.filter.has_node_rules or self.option.nodes is not None else states
        )

    def is_eligible(self, state: NodeState) -> bool:
        return self._is_open(state) and not self.filter.node_exclusion(state.node)

    def _is_open(self, state: NodeState) -> bool:
        requirement = self.requirement
        if self.option.nodes is not None and state.node.name not in self.option.nodes:
            return False
        return state.group in self.open_groups and (not requirement.strict or state.node.name in requirement.designated)

    def _only_nodes(self) -> Iterable[NodeState] | None:
        """Returns the nodes of the chosen domain or the strictly designated ones, or None if any node may be used."""
        if self.context.domain is not None:
            return self.context.domains.get(self.context.domain, ())
        return self._states_of(self.requirement.designated) if self.requirement.strict else None

    def _find_more(self, most: int | None) -> bool:
        self._stream = self._stream or self._within_quota(self._best_first())
        before = len(self._found)
        for node_fit in islice(self._stream, most):
            self._found.append(node_fit)
            self._capacity += node_fit.capacity
        return len(self._found) > before

    def _within_quota(self, node_fits: Iterable[NodeFit]) -> Iterator[NodeFit]:
        return self.mixed.within_quota(node_fits, self.context.domain_of) if self.mixed else iter(node_fits)

    def _states_of(self, names: Iterable[str]) -> Iterator[NodeState]:
        return filter(None, map(self.context.snapshot.node_index.nodes.get, names))

    def _wastes_devices(self, group: NodeGroup) -> bool:
        return len(group.traits.devices) > (self.option.device is not None)

    def _sorted(self, states: Iterable[NodeState]) -> list[NodeFit]:
        request, designated = self.context.request, self.requirement.designated
        preferred_nodes, node_fits = request.preferred_nodes or {}, []
        for state in filter(self._is_open, states):
            if capacity := self._capacity_of(state):
                name = state.node.name
                place, failed_before = preferred_nodes.get(name, NOT_PREFERRED), name in self.context.avoided_nodes
                preference = _preference(
                    0, name not in designated, place, failed_before, self._wastes_devices(state.group)
                )
                node_fits.append(NodeFit(preference, self.order.fullness(state.free, name), state, capacity))
        return sorted(node_fits)

    def _best_first(self) -> Iterator[NodeFit]:
        request = self.context.request
        if (only := self._only_nodes()) is not None:
            yield from self._sorted(only)
        elif named := self.requirement.designated.union(self.context.avoided_nodes, request.preferred_nodes or ()):
            # Only the few nodes that the request names are sorted here. The rest come sorted from the node index.
            yield from heapq.merge(self._sorted(self._states_of(named)), self._from_index(named))
        else:
            yield from self._from_index(named)
        yield from self._in_new_nodes()

    def _from_index(self, named: frozenset[str]) -> Iterator[NodeFit]:
        nodes, only = self.context.snapshot.node_index.nodes, self.option.nodes
        for wasteful, preference in _DEFAULT_PREFERENCES.items():
            streams = [
                group.ranking(self.order).having(self.cost)
                for group in self.open_groups
                if self._wastes_devices(group) == wasteful
            ]
            for fullness in streams[0] if len(streams) == 1 else heapq.merge(*streams):
                if only is not None and fullness[3] not in only:
                    continue
                if fullness[3] not in named and (capacity := self._capacity_of(state := nodes[fullness[3]])):
                    yield NodeFit(preference, fullness, state, capacity)

    def _in_new_nodes(self) -> Iterator[NodeFit]:
        order = self.order._replace(emptiest_first=False)
        places = list(self.context.snapshot.catalog.pools)
        for pool in self.suitable_pools() if self.grow else ():
            preference = Preference(new=places.index(pool.name) + 1)
            for state in self.context.new_nodes(pool):
                if capacity := self._with_volumes(
                    state, self._leaving_kept(state, copies_that_fit(self.cost, state.free))
                ):
                    fullness = order.fullness(state.free, state.node.name)
                    yield NodeFit(preference, fullness, state, 1 if self.one_per_node else capacity)

    def _capacity_of(self, state: NodeState) -> int:
        """Returns how many pods fit on a node, and records what blocks any more. It runs per node, so keep it cheap."""
        self.context.work_limit.nodes_seen += 1
        if self.filter.has_node_rules and self.filter.node_exclusion(state.node):
            return 0
        if (shared := self.option.taken.shared_room) and not copies_that_fit(dict(shared), state.free):
            return 0
        capacity = copies_that_fit(self.cost, state.free)
        if capacity < self.requirement.replicas and state.free.get("pods", 0) <= capacity and not self.one_per_node:
            with_slots = copies_that_fit(self.cost, {**state.free, "pods": self.requirement.replicas})
            self._block(POD_SLOTS, state, with_slots - capacity)
        elif not capacity and self.one_per_node:
            self._block(POD_SLOTS, state, copies_that_fit(self.cost, {**state.free, "pods": 1}))
        if not capacity or (self.filter.volume_room and not (capacity := self._with_volumes(state, capacity))):
            return 0
        obstacle = self.filter.neighbour_conflict(state)
        if not obstacle and self.context.reserved and self.is_reserved(state.node.name):
            obstacle, self.context.met_reservation = RESERVATION, True
        if obstacle:
            self._block(obstacle, state, 1 if self.one_per_node else capacity)
            return 0
        if self.filter.kept_percents and (allowed := self._leaving_kept(state, capacity)) < capacity:
            self._block(KEPT, state, int(not allowed) if self.one_per_node else capacity - allowed)
            capacity = allowed
        if self.one_per_node and capacity > 1:
            self._block(OWN_PODS, state, capacity - 1)
            return 1
        return capacity

    def _leaving_kept(self, state: NodeState, capacity: int) -> int:
        return min(capacity, kept_resources.most_pods(self.filter.kept_percents, self.cost, state.node, state.free))

    def _with_volumes(self, state: NodeState, capacity: int) -> int:
        return self.filter.volume_room.on(state.node, capacity) if capacity and self.filter.volume_room else capacity

    def _block(self, obstacle: str, state: NodeState, pods: int) -> None:
        if pods > 0:
            self.blocked.setdefault(obstacle, {})[state] = pods
