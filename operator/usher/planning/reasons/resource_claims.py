"""Says what resource claims and DRA drivers have to do with a requirement that has no place."""

from collections.abc import Sequence

from usher.model.requests.request import Candidate, Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import count, listed
from usher.planning.context import PlanContext
from usher.planning.filters.own_claims import Needs, named, needs_of, possible_devices, taken_from
from usher.planning.reasons.rejection import Rejection, kind_of_node
from usher.planning.search.feasible_nodes import FeasibleNodes
from usher.planning.search.options import options_for


def why_own_claims_block(
    context: PlanContext, requirement: Requirement, candidate: Candidate, node_sets: Sequence[FeasibleNodes]
) -> Rejection | None:
    snapshot = context.snapshot
    needs = needs_of(context.request, requirement, snapshot)
    if needs.missing:
        return Rejection("NodesExcluded", needs.missing)
    if node_sets or not needs.asks or not (options := options_for(candidate, snapshot)):
        return None
    offers = [group.traits.published.devices for each in options for group in each.groups]
    offers += [pool.node.published.devices for each in options for pool in each.pools]
    unmet = (ask for ask in needs.asks if not any(taken_from(each, Needs((ask,)), snapshot) for each in offers))
    if (ask := next(unmet, None)) is None:
        return Rejection("NoSuchAccelerator", f"no {kind_of_node(candidate)} publishes all that its claims ask for")
    choice = ask.choices[-1]
    most = max(sum(one.count for one in possible_devices(choice, each, snapshot)) for each in offers)
    what = count(choice.devices, "device") if choice.devices else "devices"
    message = f"no {kind_of_node(candidate)} publishes the {what} of the class {choice.device_class}"
    message += f" that the {named(ask.reference)} asks for"
    if most >= (choice.devices or 1):
        message += ", of the model that its selectors name"
    elif most:
        message += f"; the most on one node is {most}"
    return Rejection("NoSuchAccelerator", message)


def with_skipped_slices(rejection: Rejection, snapshot: Snapshot) -> Rejection:
    """The device that is missing may be in a slice that Usher cannot use."""
    if rejection.reason != "NoSuchAccelerator" or not (skipped := snapshot.dra.skipped):
        return rejection
    name = min(skipped)
    others = f" (and {count(len(skipped) - 1, 'other')})" if len(skipped) > 1 else ""
    return rejection._replace(message=f"{rejection.message}; ResourceSlice {name}{others} is skipped: {skipped[name]}")


def with_quota_of_class(rejection: Rejection, node_sets: Sequence[FeasibleNodes]) -> Rejection:
    """Names the ResourceQuota that closes the plugin's nodes or the driver's, if the pods would fit on those."""
    parts = [each for each in node_sets if each.option.device_class is not None and each.is_suitable()]
    if len(parts) < 2:
        return rejection
    replicas = parts[0].requirement.replicas
    for part in parts:
        if excess := part.over_quota():
            together = [each for each in parts if each.option.model == part.option.model]
            if len(together) > 1 and sum(each.capacity(replicas) for each in together) >= replicas:
                others = listed([_way(each) for each in together if each is not part])
                message = f"{excess.message}, and too little is free or allowed through {others}"
                return Rejection(excess.reason, message, rejection.placed)
    return rejection


def _way(node_set: FeasibleNodes) -> str:
    return f"the DeviceClass {name}" if (name := node_set.option.device_class) else "device plugins"
