"""Finds the obstacles that make up the hint of one failed requirement, with one function for each kind of obstacle."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from usher.accelerators import wanted
from usher.api.status import MAX_HINT_ENTRIES
from usher.model.cluster.node_index import NodeState
from usher.model.pods.resources import to_quantities
from usher.model.requests.request import Candidate, Requirement
from usher.planning.context import NEW_NODE_MARK, PlanContext
from usher.planning.reasons.obstacles import Obstacle, PodLimit, Shortage, WrongArchitecture, WrongModel, WrongNodes
from usher.planning.search.claim_options import options_with_claims
from usher.planning.search.combinations import Search
from usher.planning.search.domains import by_domain, most_pods
from usher.planning.search.feasible_nodes import FeasibleNodes
from usher.planning.search.options import likely_meant, options_for, other_models


@dataclass(frozen=True)
class FailedCandidate:
    context: PlanContext
    requirement: Requirement
    candidate: Candidate

    @cached_property
    def shortages(self) -> list[tuple[FeasibleNodes, NodeState, dict[str, int]]]:
        return list(_shortages(self))

    def node_sets(self) -> list[FeasibleNodes]:
        options = options_with_claims(self.candidate, self.requirement, self.context)
        return [FeasibleNodes(self.context, self.requirement, self.candidate, option, grow=True) for option in options]

    def node_sets_that_fit(self) -> list[FeasibleNodes]:
        search, replicas = Search(self.context), self.requirement.replicas
        viable = (each for each in self.node_sets() if each.is_viable() and most_pods(each) >= replicas)
        return [each for each in viable if not search.unmet_alone([each])]


def obstacles(context: PlanContext, candidate: Candidate) -> list[Obstacle]:
    """The request in `context` must have only the failed requirement."""
    failed = FailedCandidate(context, context.request.requirements[0], candidate)
    finders: list[Callable[[FailedCandidate], Obstacle | None]] = [
        _pod_limit,
        _shortage,
        _architectures,
        _nodes,
        _models,
    ]
    return [found for finder in finders if (found := finder(failed))]


def substitutes(requirement: Requirement, candidate: Candidate, context: PlanContext) -> Iterator[Candidate]:
    """Yields the candidate with each other model of the same vendor and variant, the nearest in strength first."""
    if (asked := candidate.wanted) is None or not asked.name:
        return
    alike = partial(wanted, min_memory=asked.min_memory, resource=asked.resource)
    like = Candidate("", alike(vendor=asked.vendor), candidate.per_pod, candidate.selector)
    chain = [candidate, *requirement.candidates]
    if not asked.vendor and not options_for(candidate, context.snapshot):
        # An unknown name has no vendor, so the vendor is taken from the name that the user probably meant.
        from_typo = wanted(likely_meant(candidate.name, context.snapshot))
        like = like._replace(wanted=alike(vendor=from_typo.vendor))
        chain[0] = candidate._replace(name=from_typo.name or candidate.name)
    for model in other_models(chain, like, context.policies, context.snapshot):
        yield like._replace(name=model, model=model)


def _shortages(failed: FailedCandidate) -> Iterator[tuple[FeasibleNodes, NodeState, dict[str, int]]]:
    """Yields each eligible node, with the resources that it lacks for the first pod that found no room."""
    context, replicas, single_node = failed.context, failed.requirement.replicas, failed.context.request.single_node
    for node_set in failed.node_sets():
        if not node_set.is_suitable() or most_pods(node_set) >= replicas:
            continue
        # In SingleNode mode, a node must hold all the pods. Otherwise the domain with the most room is filled first,
        # and the shortage is that of one more pod there.
        domains = {} if single_node else by_domain(node_set)
        capacities = {name: sum(node_fit.capacity for node_fit in node_fits) for name, node_fits in domains.items()}
        most = max(capacities.values(), default=0)
        largest = {name for name, pods in capacities.items() if pods == most}
        taken = {node_fit.state: node_fit.capacity for name in largest for node_fit in domains[name]}
        is_confined, cost = bool(largest) and context.chooses_domain, node_set.cost.items()
        for state in (*node_set.eligible(), *node_set.next_nodes()):
            if (is_confined and context.domain_of(state.node) not in largest) or node_set.filter.neighbour_conflict(
                state
            ):
                continue
            if (node_set.one_per_node and (state in taken or (single_node and replicas > 1))) or (
                context.reserved and node_set.is_reserved(state.node.name)
            ):
                continue
            if node_set.filter.volume_room and node_set.filter.volume_room.blocks(state.node):
                continue
            pods, free = replicas if single_node else taken.get(state, 0) + 1, state.free
            lacking = {name: short for name, amount in cost if (short := amount * pods - max(free.get(name, 0), 0)) > 0}
            if lacking:
                yield node_set, state, lacking


def _shortage(failed: FailedCandidate) -> Obstacle | None:
    pods = failed.requirement.replicas if failed.context.request.single_node else 1

    def distance(found: tuple[FeasibleNodes, NodeState, dict[str, int]]) -> tuple[bool, bool, float, str]:
        node_set, state, lacking = found
        device = node_set.option.device
        takes_last_device = device is not None and lacking.get(device.resource, 0) >= node_set.option.count * pods
        share = sum([short / node_set.cost[name] for name, short in lacking.items()])
        return "pods" in lacking, takes_last_device, share, state.node.name

    closest = min(failed.shortages, key=distance, default=None)
    # A node that lacks only pod slots is closer to fitting than this one, and `_pod_limit` reports it.
    if closest and "pods" in closest[2] and _pod_limit(failed):
        return None
    return Shortage(_name(closest[1]), to_quantities(closest[2])) if closest else None


def _name(state: NodeState) -> str:
    return f"pool/{state.node.pool}" if NEW_NODE_MARK in state.node.name else state.node.name


def _pod_limit(failed: FailedCandidate) -> Obstacle | None:
    full = [
        (lacking["pods"] - min(state.free.get("pods", 0), 0), _name(state))
        for _, state, lacking in failed.shortages
        if lacking.keys() == {"pods"}
    ]
    return PodLimit(min(full)[1], min(full)[0]) if full else None


def _architectures(failed: FailedCandidate) -> Obstacle | None:
    if (asked := failed.requirement.architecture) is None:
        return None
    node_sets = replace(failed, requirement=replace(failed.requirement, architecture=None)).node_sets_that_fit()
    return WrongArchitecture(tuple(sorted({each.option.architecture for each in node_sets} - {asked})))


def _nodes(failed: FailedCandidate) -> Obstacle | None:
    if not failed.requirement.strict:
        return None
    designated = failed.requirement.designated
    node_sets = replace(failed, requirement=replace(failed.requirement, strict=False)).node_sets_that_fit()
    node_fits = [
        node_fit for node_set in node_sets for node_fit in node_set.node_fits(len(designated) + MAX_HINT_ENTRIES)
    ]
    names = (
        node_fit.state.node.name
        for node_fit in sorted(node_fits, key=lambda node_fit: node_fit[:2])
        if not node_fit.preference.new
    )
    return WrongNodes(tuple(name for name in dict.fromkeys(names) if name not in designated))


def _models(failed: FailedCandidate) -> Obstacle | None:
    others: Sequence[Candidate] = list(substitutes(failed.requirement, failed.candidate, failed.context))
    return WrongModel(tuple(other.name for other in others if replace(failed, candidate=other).node_sets_that_fit()))
