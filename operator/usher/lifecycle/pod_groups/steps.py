"""For each phase of a pod group, the function that gives the next status, and what is then done to its pods."""

from collections.abc import Callable

from usher.api import names
from usher.api.status import Phase, Remedy, RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.observed import Observed, PodActions
from usher.lifecycle.pod_groups.placed import with_place
from usher.lifecycle.pod_groups.places import places_of, pods_by_slot, with_group
from usher.lifecycle.pod_groups.stuck_pods import stuck_pods
from usher.lifecycle.pod_groups.unplaced import without_place
from usher.lifecycle.retries import backed_off, recorded
from usher.lifecycle.stopping import waits_for_pods_to_end, with_grace_of_hold
from usher.lifecycle.transitions import to_pending
from usher.lifecycle.waits import reads_for_wait
from usher.model.requests.request import Request
from usher.model.workloads.pod_group import GroupView, is_live, was_released_by


def _stopping(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    status = with_group(with_grace_of_hold(request, status), waiting=None, held_until=None)
    released = {slot: pod for slot, pod in pods_by_slot(status, observed.group.pods).items() if not pod.state.gated}
    if (stopping := status.stopping) is None:
        return to_pending(status, clock.now)
    if waits_for_pods_to_end(request, status, observed._replace(pods=released), clock):
        return status
    if stopping.evidence:
        status = recorded(status, stopping.evidence[0], counted=False)
    if stopping.reason == "Withdrawn":
        advice = Remedy(action="AskAdministrator", message=f"Have the cause mended: {status.message}")
        return backed_off(request, status, clock.now).but(feasible=False, remedies=(advice,))
    return to_pending(status, clock.now)


NEXT_STATUS: dict[Phase | None, Callable[[Request, RequestStatus, Observed, Clock], RequestStatus]] = {
    None: without_place,
    "Pending": without_place,
    "Starting": with_place,
    "Running": with_place,
    "Stopping": _stopping,
    "Suspended": without_place,
    "Succeeded": without_place,
    "Failed": without_place,
}


def pod_actions(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> PodActions:
    """A gated pod is never deleted, since that would count against its Job."""
    group, places = observed.group, places_of(status)
    listed = [pod for each in places if (pod := group.pods.get(each.uid)) and is_live(pod)]
    uids = {each.uid for each in places}
    # A release whose answer was lost can take effect after the place was given up.
    late = [
        pod for uid, pod in group.pods.items() if uid not in uids and is_live(pod) and was_released_by(pod, request.uid)
    ]
    if status.phase not in ("Starting", "Running"):
        return PodActions(delete=(*late, *(pod for pod in listed if not pod.state.gated)))
    observed = observed._replace(pods=pods_by_slot(status, group.pods))
    return PodActions(
        release=tuple(pod for pod in listed if pod.state.gated),
        delete=(*late, *(pod for _, pod, _ in stuck_pods(status, observed, clock))),
        read=reads_for_wait(status, observed, clock) if status.phase == "Starting" else None,
        are_ready=len(listed) == len(places) and all(pod.state.ready for pod in listed),
    )


def warnings_about(group: GroupView) -> tuple[str, ...]:
    if not any(each.names_a_user and not each.user for each in group.members):
        return ()
    return (
        f"{names.USER_ANNOTATION}: it is ignored, since nothing checks who wrote it; an administrator can turn on the"
        " chart's admissionPolicy",
    )
