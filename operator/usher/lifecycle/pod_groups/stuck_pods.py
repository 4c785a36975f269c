"""Finds the released pods that will never be bound. A pin cannot be changed, so only a replacement can go elsewhere."""

from collections.abc import Iterator

from usher.api.status import MAX_HISTORY, PastRun, RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.evidence import UNSCHEDULABLE_SECONDS
from usher.lifecycle.observed import Observed
from usher.lifecycle.pod_groups.places import Place, places_of
from usher.model.cluster.node import Node
from usher.model.pods.pod import Pod
from usher.model.workloads.pod_group import is_live

# An eviction can cost a Job one of its retries, so a pod whose node is in order gets longer than a session's pod does.
PATIENCE_SECONDS = 120.0


def can_take_pods(node: Node | None) -> bool:
    return node is not None and node.not_ready_since is None and not node.cordoned


def stuck_pods(status: RequestStatus, observed: Observed, clock: Clock) -> Iterator[tuple[Place, Pod, str]]:
    """Yields each with the reason. A pod that has no controller is left alone, because nothing would replace it."""
    group = observed.group
    replaced = {each.uid for each in group.released if each.is_replaced}
    for place in places_of(status):
        if place.uid not in replaced or not is_live(pod := group.pods[place.uid]) or pod.node:
            continue
        if (node := observed.node(place.node)) is None:
            yield place, pod, "that node is gone"
            continue
        patience = PATIENCE_SECONDS if can_take_pods(node) else UNSCHEDULABLE_SECONDS
        if (refusal := pod.state.unschedulable) and clock.expired(refusal.since + patience):
            yield place, pod, f"the scheduler refuses it: {refusal.message}"


def with_stuck_pods_noted(status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    """The history tells the owner why the pod was evicted, and has its replacement avoid the node."""
    # The pods of a StatefulSet have the same name each time.
    noted = {(run.pod, run.node) for run in status.history if run.attempt == status.attempt}
    runs = [
        PastRun(
            cause="Rejected",
            message=f"pod {pod.name} is evicted, because it is pinned to {place.node} and {why}",
            pod=pod.name,
            node=place.node,
            requirement=place.requirement,
            attempt=status.attempt,
            time=clock.now,
            counted=False,
        )
        for place, pod, why in list(stuck_pods(status, observed, clock))[:MAX_HISTORY]
        if (pod.name, place.node) not in noted
    ]
    return status.but(history=(*status.history, *runs)[-MAX_HISTORY:]) if runs else status
