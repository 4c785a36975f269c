"""The status of a pod group that has its place, while its controller ends pods and makes new ones.

Usher retries nothing here. It holds the place of a pod that has gone, for a while, and has each new pod planned on the
group's model. A release cannot be undone and a deleted pod counts against its Job, so as few pods as possible are
stopped: a fault of one pod never stops the others.
"""

from collections.abc import Sequence

from usher.api.status import Evidence, RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.evidence import time_limit_passed
from usher.lifecycle.observed import Observed
from usher.lifecycle.pod_groups.joining_pods import with_joining_pods
from usher.lifecycle.pod_groups.places import Place, places_of, pods_by_slot, with_group, with_places
from usher.lifecycle.pod_groups.stuck_pods import can_take_pods, with_stuck_pods_noted
from usher.lifecycle.pod_groups.unplaced import without_place
from usher.lifecycle.transitions import to_stopping
from usher.lifecycle.waits import starting_message
from usher.model.requests.request import Request
from usher.model.requests.time_limits import start_timeout_of
from usher.model.wording import count, describe_places
from usher.model.workloads.group_spec import placed_pods
from usher.model.workloads.pod_group import GroupView, has_done_its_work, is_live, requirement_name

# How long a place is held for a replacement. The Job controller waits 10, 20, 40 and 80 seconds before the first four.
HOLD_SECONDS = 120.0


def with_place(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    group, now = observed.group, clock.now
    if request.is_suspended:
        return to_stopping(status, "Suspended", now)
    if refusal := observed.refusal:
        return to_stopping(status, "Withdrawn", now).but(outcome=refusal.outcome, message=refusal.message)
    if overrun := time_limit_passed(status, clock) or _late_start(request, status, clock):
        status = to_stopping(status, "Failure", now, (overrun,))
        # Their template could not be given a shorter grace period, with which a maximum would mean nothing.
        longest = request.settings.max_grace_seconds if request.settings.has_maximum else None
        return status.but(stopping=status.stopping and status.stopping.but(max_grace_seconds=longest))
    if observed.is_creating_pods:
        return status
    before = places_of(status)
    places = _still_held(status, before, observed, clock)
    succeeded = [each for each in before if has_done_its_work(group.pods.get(each.uid))]
    if _has_lost_its_place(before, places, group):
        status = with_places(status, (), succeeded) if succeeded == before else status
        return without_place(request, status, observed, clock)
    status = _with_hold(with_places(status, places, succeeded), before, places, clock)
    status = with_joining_pods(request, with_stuck_pods_noted(status, observed, clock), observed, clock)
    if status.phase == "Starting" and succeeded:
        # In a Job of many short pods, there may never be a moment at which all have started.
        status = status.but(phase="Running", started_at=now)
    return _with_progress(request, status, observed._replace(pods=pods_by_slot(status, group.pods)), clock)


def _late_start(request: Request, status: RequestStatus, clock: Clock) -> Evidence | None:
    """Other requests reckon with a time limit, and it would never begin for pods that do not start."""
    limit, has_limit = start_timeout_of(request, status), status.terms and status.terms.attempt_timeout
    if has_limit and status.phase == "Starting" and clock.has_lasted(status.placed_at, limit):
        return Evidence(cause="StartFailed", message=f"its pods did not start within {limit}")
    return None


def _still_held(status: RequestStatus, before: Sequence[Place], observed: Observed, clock: Clock) -> list[Place]:
    """Empties the places whose pods have gone, and gives back those that no replacement can or will take."""
    group, places = observed.group, []
    gated = {each.uid: requirement_name(each, placed_pods(status)) for each in group.gated}
    for place in before:
        pod = group.pods.get(place.uid)
        is_released = pod is not None and not pod.state.gated and not pod.ended
        is_usable = can_take_pods(observed.node(place.node))
        is_to_be_released = gated.get(place.uid) == place.requirement
        if (is_released and is_live(pod)) or (is_usable and (is_released or is_to_be_released)):
            places.append(place)
        elif is_usable and (group.job or not has_done_its_work(pod)):
            places.append(place._replace(uid=""))
    held_until = status.group.held_until if status.group else None
    has_lapsed = held_until is not None and _held(places) <= _held(before) and clock.passed(held_until)
    with_pod = [each for each in places if each.uid]
    staying = sum(is_live(group.pods[each.uid]) for each in with_pod)
    to_come = 0 if has_lapsed else max(group.size - staying, len(gated) if not group.job else 0)
    given_back = set([index for index, each in enumerate(places) if not each.uid][to_come:])
    return [each for index, each in enumerate(places) if index not in given_back]


def _held(places: Sequence[Place]) -> int:
    return sum(not each.uid for each in places)


def _has_lost_its_place(before: Sequence[Place], places: Sequence[Place], group: GroupView) -> bool:
    """Without a pod that runs, the group starts again as a whole, and is free to take another model."""
    pods = [group.pods[each.uid] for each in places if each.uid]
    if any(is_live(pod) and not pod.state.gated for pod in pods):
        return False
    if any(map(is_live, pods)) or any(group.pods[each.uid].state.gated for each in before if each.uid in group.pods):
        # No pod runs yet, so it is not too late to look for another place for all of them.
        return sum(map(is_live, pods)) < min(group.size, len(before)) or not group.size
    if group.job and 0 < group.size <= len(places):
        return False
    return bool(group.gated) or not pods


def _with_hold(status: RequestStatus, before: Sequence[Place], places: Sequence[Place], clock: Clock) -> RequestStatus:
    until = status.group.held_until if status.group and _held(places) else None
    if _held(places) > (_held(before) if until else 0):
        until = round(clock.now + HOLD_SECONDS, 3)
    if until:
        clock.passed(until)
    return with_group(status, held_until=until)


def _with_progress(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    pods = [pod for pod in observed.pods.values() if is_live(pod)]
    have_started = all(pod.state.started for pod in pods)
    if status.phase == "Starting" and pods and have_started:
        status = status.but(phase="Running", started_at=clock.now)
    message = describe_places(request, status.requirements)
    if status.update:
        pods_waiting = count(status.group.gated if status.group else 0, "gated pod")
        message = f"{pods_waiting} cannot join yet: {status.update.message}"
    elif not have_started:
        message = starting_message(request, status, observed, clock)
    elif held := _held(places_of(status)):
        message += f"; {count(held, 'place')} held for a new pod"
    return status if message == status.message else status.but(message=message)
