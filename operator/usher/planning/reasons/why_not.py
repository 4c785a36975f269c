"""Says why a candidate gives one requirement no place, by applying checks in turn until no node is left."""

from collections import Counter
from collections.abc import Sequence

from usher.accelerators import Device, compute_capability, covers
from usher.api.quantity import to_quantity
from usher.model.cluster.node import ARCHITECTURE_LABEL
from usher.model.policies.policy import Policy
from usher.model.requests.request import Candidate, Requirement
from usher.model.wording import listed
from usher.planning.context import PlanContext
from usher.planning.quota import Charge, exceeded, forbidding
from usher.planning.reasons.closed_nodes import with_closed_nodes
from usher.planning.reasons.rejection import Rejection, kind_of_node, with_architecture
from usher.planning.reasons.resource_claims import why_own_claims_block, with_quota_of_class, with_skipped_slices
from usher.planning.reasons.scarce_resources import with_scarce_resources
from usher.planning.reasons.shortfall import why_no_room
from usher.planning.reasons.unhealthy_devices import unhealthy_devices
from usher.planning.reasons.volumes import why_volumes_block, with_volume_places
from usher.planning.search.domains import most_pods
from usher.planning.search.feasible_nodes import FeasibleNodes
from usher.planning.search.options import devices_of, likely_meant

_MOST_CORRECTED = 8
_LACKS_NODES = ("NoSuchAccelerator", "NodesExcluded", "InsufficientResources", "DesignatedNodesUnavailable")


def why_not(
    context: PlanContext, requirement: Requirement, candidate: Candidate, node_sets: Sequence[FeasibleNodes]
) -> Rejection | None:
    """Returns None if the requirement would fit when planned alone."""
    if rejection := why_own_claims_block(context, requirement, candidate, node_sets):
        return with_skipped_slices(rejection, context.snapshot)
    rejection = _first_failed_check(context, requirement, candidate, node_sets)
    if rejection is None or rejection.reason not in _LACKS_NODES:
        return rejection
    rejection = with_quota_of_class(rejection, node_sets)
    if not (unhealthy := unhealthy_devices(context.snapshot, requirement, candidate)):
        return with_skipped_slices(rejection, context.snapshot)
    if rejection.reason == "NoSuchAccelerator":
        return Rejection("NodesExcluded", f"no {kind_of_node(candidate)} can be used: {unhealthy}")
    return rejection._replace(message=f"{rejection.message}; {unhealthy}")


def _first_failed_check(
    context: PlanContext, requirement: Requirement, candidate: Candidate, node_sets: Sequence[FeasibleNodes]
) -> Rejection | None:
    if not node_sets:
        return _absent(context, requirement, candidate)
    what = kind_of_node(candidate)
    allowed = [each for each in node_sets if not each.forbidden()]
    if not allowed and (first := node_sets[0].forbidden()):
        return _not_allowed(*first)
    within_quota = [each for each in allowed if not each.over_quota()]
    if not within_quota:
        return _over_quota(allowed[0])
    compatible = [each for each in within_quota if requirement.architecture in (None, each.option.architecture)]
    if not compatible:
        if over_quota := [each for each in allowed if requirement.architecture == each.option.architecture]:
            return _over_quota(over_quota[0])
        others = listed(sorted({each.option.architecture for each in within_quota}))
        return Rejection("IncompatibleArchitecture", f"no {what} is {requirement.architecture}, only {others}")
    runnable = [each for each in compatible if not each.lacks_image]
    if not runnable:
        # If a model that has an image is over quota, that is the more useful reason to report.
        if over_quota := [each for each in allowed if each.over_quota() and not each.lacks_image]:
            return _over_quota(over_quota[0])
        models = listed(sorted({each.option.model for each in compatible}))
        return Rejection("NodesExcluded", f"the runtime version has no image for {models}; name one in the template")
    if waiting := runnable[0].filter.volumes.waiting:
        return Rejection("NodesExcluded", waiting)
    usable = [each for each in runnable if each.suitable_pools() or any(each.eligible())]
    if not usable:
        excluded = with_scarce_resources(_excluded(requirement, what, runnable), runnable)
        return with_closed_nodes(with_volume_places(excluded, runnable[0]), runnable)
    placed, best = max(((most_pods(each), each) for each in usable), key=lambda pair: pair[0])
    if placed >= requirement.replicas:
        return None
    rejection = why_volumes_block(usable, placed) or with_scarce_resources(why_no_room(best, usable, placed), usable)
    rejection = with_closed_nodes(with_volume_places(rejection, best), runnable)
    if best.option.device and best.option.device.slice_hosts > 1:
        rejection = rejection._replace(message=f"{rejection.message}; all pods must be in one TPU slice")
    if forbidden := {each.option.model for each in node_sets} - {each.option.model for each in within_quota}:
        aside = listed(sorted(forbidden), most=3)
        return rejection._replace(message=f"{rejection.message}, leaving aside {aside} (over quota or not allowed)")
    return rejection


def _over_quota(node_set: FeasibleNodes) -> Rejection | None:
    excess = node_set.over_quota()
    return excess and Rejection(*excess)


def _not_allowed(policy: Policy, model: str) -> Rejection:
    only = f"only {listed(policy.allowed)}" if policy.allowed else "or any other accelerator"
    return Rejection("NotAllowed", f"policy {policy.name} does not allow {model}, {only}")


def _absent(context: PlanContext, requirement: Requirement, candidate: Candidate) -> Rejection:
    wanted, snapshot = candidate.wanted, context.snapshot
    if wanted and wanted.known:
        policy = forbidding(context.policies, wanted.name)
        if policy and not any(covers(wanted.name, key) for key in policy.allowed or ()):
            return _not_allowed(policy, wanted.name)
        charge = Charge(requirement.profile.footprint, {wanted.name: candidate.per_pod or 1}, requirement.replicas)
        if excess := exceeded(context.allowances, [charge]):
            return Rejection(*excess)
    if wanted is None or not (snapshot.node_index.nodes or snapshot.catalog.pools):
        return Rejection("NoNodes", "the cluster has no nodes")
    devices = devices_of(snapshot)
    near = [each for each in devices if wanted.matches_but_for_memory(each) and candidate.model in (None, each.name)]
    if accepted := [device for device in near if candidate.accepts(device)]:
        return Rejection("NoSuchAccelerator", _wrong_count(candidate, accepted))
    if too_old := [device for device in near if wanted.matches(device)]:
        return Rejection("NoSuchAccelerator", _too_old(requirement, candidate, too_old))
    if near:
        least = to_quantity("memory", wanted.min_memory or 0)
        facts = {
            f"{device.name} has {to_quantity('memory', device.memory)}"
            if device.memory
            else f"the memory size of {device.name} is unknown"
            for device in near
        }
        return Rejection("NoSuchAccelerator", f"no device is known to meet minMemory {least}: {listed(sorted(facts))}")
    models = list(dict.fromkeys(device.name for device in devices))
    asked = wanted.name or wanted.resource or " ".join(filter(None, (wanted.vendor, wanted.variant))) or "accelerator"
    if not (wanted.name or wanted.resource) and any(not each.whole for each in devices):
        asked = f"whole {asked}"
    kinds = {word.lower() for each in devices for word in (each.variant, each.vendor, each.resource) if word}
    if wanted.name.lower() in kinds:
        return Rejection(
            "NoSuchAccelerator", f"{asked} names no model; leave out the type, or choose from {listed(models)}"
        )
    if wanted.name and (meant := _correction(context, wanted.name)):
        return Rejection("NoSuchAccelerator", f"the cluster has no {asked}; did you mean {meant}?")
    message = f"the cluster has no {asked}" + (f"; it has {listed(models)}" if models else "")
    for_any = [each for each in requirement.candidates if each.expands]
    if skipped := [
        device
        for device in devices
        if any(each.wanted and each.wanted.matches(device) and not each.accepts(device) for each in for_any)
    ]:
        message += f"; as for the fallback any, {_too_old(requirement, for_any[0], skipped)}"
    return Rejection("NoSuchAccelerator", message)


def _wrong_count(candidate: Candidate, devices: Sequence[Device]) -> str:
    counts = " or ".join(map(str, sorted({each for device in devices for each in device.fixed_counts})))
    if all(device.takes_whole_node for device in devices):
        return f"a pod must take every chip of its {kind_of_node(candidate)}: {counts}, not {candidate.per_pod}"
    models = listed(sorted({device.name for device in devices}), most=3)
    return f"the provider gives a container only {counts} of {models}, not {candidate.per_pod}"


def _too_old(requirement: Requirement, candidate: Candidate, devices: Sequence[Device]) -> str:
    facts = listed(sorted({f"{device.name} has {compute_capability(device.name)}" for device in devices}), most=4)
    return (
        f"the image of runtime version {requirement.version} needs compute capability"
        f" {candidate.least_compute_capability}, and {facts}; name an image that runs on it in the template"
    )


def _correction(context: PlanContext, typed: str) -> str | None:
    """Suggests a spelling for only the first few unknown names, since it is slow and a request may have hundreds."""
    if len(context.corrected) < _MOST_CORRECTED:
        context.corrected.add(typed)
    return likely_meant(typed, context.snapshot) if typed in context.corrected else None


def _excluded(requirement: Requirement, what: str, node_sets: Sequence[FeasibleNodes]) -> Rejection:
    context, what = node_sets[0].context, with_architecture(requirement, what)
    if requirement.strict:
        return _designated(requirement, node_sets)
    tally: Counter[str] = Counter()
    for node_set in node_sets:
        for group in node_set.option.groups:
            names = node_set.option.members_of(group)
            members = [group.members[name] for name in names]
            if context.domain is not None:
                members = [state for state in context.domains[context.domain] if state.node.name in names]
            if members and (exclusion := node_set.filter.group_exclusion(group.traits)):
                tally[exclusion] += len(members)
            else:
                tally.update(node_set.filter.node_exclusion(state.node) or "" for state in members)
    parts = [f"{nodes} {'is' if nodes == 1 else 'are'} {reason}" for reason, nodes in sorted(tally.items())]
    parts += [
        f"new nodes of pool {pool.name} would be {node_set.pool_exclusion(pool)}"
        for node_set in node_sets
        for pool in node_set.option.pools
    ]
    if not parts:
        return Rejection("NodesExcluded", f"there is no {what}")
    too_small = not tally and all(part.endswith("too small") for part in parts)
    message = f"no {what} can be used: {listed(parts)}"
    is_open = not (requirement.architecture or requirement.is_as_written)
    if any(part.endswith(f"tainted {ARCHITECTURE_LABEL}") for part in parts) and is_open:
        message += "; if the image runs on Arm, set architecture: arm64"
    return Rejection("InsufficientResources" if too_small else "NodesExcluded", message)


def _designated(requirement: Requirement, node_sets: Sequence[FeasibleNodes]) -> Rejection:
    nodes = node_sets[0].context.snapshot.node_index.nodes
    by_group = {group: node_set for node_set in node_sets for group in node_set.option.groups}

    def problem(name: str) -> str:
        if (state := nodes.get(name)) is None:
            return "does not exist"
        if (node_set := by_group.get(state.group)) is None:
            if requirement.architecture not in (None, state.node.architecture):
                return f"is {state.node.architecture}"
            has = listed([device.name for device in state.node.devices], most=3)
            return f"has {f'only {has}' if has else 'no accelerator'}"
        exclusion = node_set.filter.group_exclusion(state.node) or node_set.filter.node_exclusion(state.node)
        return f"is {exclusion or 'elsewhere'}"

    parts = [f"{name} {problem(name)}" for name in sorted(requirement.designated)]
    return Rejection("DesignatedNodesUnavailable", f"no designated node can be used: {listed(parts, most=4)}")
