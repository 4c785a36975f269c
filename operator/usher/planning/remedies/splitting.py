"""Lists the ways to give a session the same number of devices in more, smaller pods."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from usher.api.names import Json
from usher.api.status import MAX_PODS
from usher.model.requests.request import Requirement
from usher.model.wording import count
from usher.planning.context import PlanContext
from usher.planning.reasons.hints import substitutes
from usher.planning.remedies.edits import Where, set_device_count, set_replicas, set_resource
from usher.planning.remedies.reductions import STEPS, requests_by_container
from usher.planning.remedies.substitutions import Substitution
from usher.planning.search.options import devices_of, options_for

# Splitting gives up no device. But the pods must talk over the network, so another model of the same size comes first.
_SIZE = 0.48
_MOST_SIZES = 2


def smaller_pods(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    """Yields the largest pods first. Each size is tried with a pod's CPU and memory as they are, and then divided."""
    request, asked = context.request, requirement.candidates[0].per_pod
    # A fallback with another count would end up with more devices than it asked for.
    if not request.session or not asked or any(each.per_pod != asked for each in requirement.candidates):
        return
    # Only the controller that makes the pods knows what else would have to change with their number.
    if requirement.is_as_written:
        return
    candidates = list(requirement.candidates)
    if not any(options_for(each, context.snapshot) for each in candidates):
        # The cluster may lack the model, and the split can then help together with another one.
        candidates += substitutes(requirement, candidates[0], context)
    # The chips of several TPU nodes work together only if they are one slice, so TPU pods are split only to fill one.
    total, spare_pods = asked * requirement.replicas, MAX_PODS - context.pods + requirement.replicas
    devices = [
        device
        for device in devices_of(context.snapshot)
        if (not device.takes_whole_node or device.count * device.slice_hosts == total)
        and any(each.accepts(device) for each in candidates)
    ]
    largest = min(max((device.count for device in devices), default=0), asked - 1)
    sizes = (size for size in range(largest, 0, -1) if total % size == 0 and total // size <= spare_pods)
    allowed = (size for size in sizes if any(size in (each.fixed_counts or [size]) for each in devices))
    for size in islice(allowed, _MOST_SIZES):
        pods = count(total // size, f"{requirement.name} pod")
        description = f"run {pods} with {count(size, devices[0].variant)} each instead of"
        description += f" {requirement.replicas} with {asked}"
        split = partial(_split, requirement, total // size, size)
        yield Substitution("SplitPods", (requirement.name,), description, _SIZE, partial(split, {}))
        if divided := _divided(requirement, size / asked):
            description += ", dividing their other resources to match"
            yield Substitution("SplitPods", (requirement.name,), description, _SIZE, partial(split, divided))


def _divided(requirement: Requirement, share: float) -> dict[tuple[Where, str], int]:
    """Returns that share of what the pod itself, or the container with the devices, requests."""
    holders = (("", 0), ("containers", requirement.template.device_container))
    # Network interfaces, such as `rdma/ib`, are asked for in proportion to the devices too.
    steps = STEPS | {name: 1 for name in requirement.profile.footprint.cost if "/" in name}
    # A share of the node follows the number of devices by itself.
    steps = {name: step for name, step in steps.items() if name not in requirement.template.shared_resources}
    return {
        (where, resource): max(int(amount * share) // step, 1) * step
        for resource, step in steps.items()
        for where, amount in requests_by_container(requirement, resource).items()
        if where in holders and amount > step
    }


def _split(
    requirement: Requirement, pods: int, devices: int, amounts: Mapping[tuple[Where, str], int], needs: Json
) -> None:
    set_replicas(needs, pods)
    set_device_count(needs, devices, requirement.template.device_resources)
    for (where, resource), amount in amounts.items():
        set_resource(needs, where, resource, amount)
