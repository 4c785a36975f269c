"""The status of a pod group that holds no place: it waits for its pods or for room, or is suspended, or has ended."""

from usher.api import names
from usher.api.status import Error, RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.observed import Observed
from usher.lifecycle.pod_groups.places import with_group
from usher.lifecycle.transitions import NOT_WAITING, to_failed, to_pending, to_succeeded, to_suspended
from usher.model.requests.read import as_requested
from usher.model.requests.request import Request
from usher.model.workloads.group_spec import wanted_spec
from usher.model.workloads.jobs import JobEnding
from usher.model.workloads.pod_group import GroupView, has_done_its_work, requirement_name


def without_place(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    group, now = observed.group, clock.now
    status = with_group(status, gated=len(group.gated), placed=None, held_until=None)
    if ending := _ending(group):
        return _ended(request, with_group(status, waiting=None), ending, group, now)
    if request.is_suspended:
        return to_suspended(request, with_group(status, waiting=None))
    if group.job and group.job.is_suspended:
        return to_suspended(request, with_group(status, waiting=None)).but(message="its Job is suspended")
    if status.phase != "Pending":
        status = to_pending(status, now).but(outcome=None, had_fallback=None)
    if status.next_attempt_at and clock.passed(status.next_attempt_at):
        status = status.but(next_attempt_at=None)
    return _pending(request, with_group(status, size=group.needed_to_start(request.uid)), group)


def _ending(group: GroupView) -> JobEnding | None:
    if job := group.job:
        return job.ending or ("Succeeded" if not group.size and job.parallelism and not job.is_suspended else None)
    members = [each for each in group.members if not group.owners or each.owner in group.owners]
    of_this_run = [group.pods[each.uid] for each in members] or group.pods.values()
    ended = [each for each in of_this_run if each.ended and each.deleted_at is None]
    if group.gated or not ended:
        return None
    # A Job keeps the pods that have failed, also when their replacements have succeeded.
    size = max((each.annotations.group_size or 1 for each in members), default=len(ended))
    return "Succeeded" if sum(map(has_done_its_work, ended)) >= min(size, len(ended)) else "Failed"


def _ended(request: Request, status: RequestStatus, ending: JobEnding, group: GroupView, now: float) -> RequestStatus:
    if status.phase == ending:
        return status
    if ending == "Succeeded":
        return to_succeeded(status.but(error=None), now)
    message = "its Job has failed" if group.job else "a pod has failed, and no other has been made in its place"
    return to_failed(request, status, Error(code="UNKNOWN", message=message), now)


def _pending(request: Request, status: RequestStatus, group: GroupView) -> RequestStatus:
    """The group asks for a place once all its pods exist and its spec describes them."""
    size = group.needed_to_start(request.uid)
    is_described = wanted_spec(group, request, status) == request.stored_spec
    if is_described and request.problem:
        # The planner refuses it, with the problem as the reason, so it need not wait for the rest of its pods.
        return with_group(status, waiting={})
    unready = next((group.unready[each.uid] for each in group.gated[:size] if each.uid in group.unready), None)
    if is_described and len(group.gated) >= size and not unready:
        waiting: dict[str, list[str]] = {}
        for member in group.gated[:size]:
            waiting.setdefault(requirement_name(member, ()), []).append(member.uid)
        return with_group(status, waiting={name: tuple(uids) for name, uids in sorted(waiting.items())})
    status = with_group(status, waiting=None)
    if status.next_attempt_at:
        return status
    cleared = NOT_WAITING | {"outcome": None, "had_fallback": None, "requirements": as_requested(request)}
    return status.but(message=unready or _missing_pods(group, size), **cleared)


def _missing_pods(group: GroupView, size: int) -> str:
    exist = len(group.gated)
    if not size:
        return "it has no pod to place"
    if exist >= size:
        return "its pods have changed, and are being read again"
    start = f"waiting for its pods: {exist} of {size} exist, and they start together"
    if group.job:
        return f"{start}; if no more come, the Job's Events say why, and a ResourceQuota counts gated pods too"
    first = group.gated[0]
    labels = ", ".join(f"{key}={value}" for key, value in first.annotations.group_by)
    if first.owner.kind == "ReplicaSet" and not labels:
        return (
            f"{start}; {names.GROUP_SIZE_ANNOTATION} counts the gated pods of the ReplicaSet {first.owner.name}, and a"
            " rolling update makes only some at a time: give the Deployment the strategy Recreate, or group its pods by"
            f" a label with {names.GROUP_BY_ANNOTATION}"
        )
    which = f"have the labels {labels}" if labels else f"belong to the {first.owner.kind} {first.owner.name}"
    return (
        f"{start}; {names.GROUP_SIZE_ANNOTATION} counts the gated pods that {which}, so pods that are made only after"
        " others have started need a group of their own"
    )
