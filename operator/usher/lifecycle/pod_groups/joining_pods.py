"""Chooses the gated pods for which a group that has its place asks the planner next.

The planner places all the pods that it is asked about, or none, and a group has one question in the queue at a time.
"""

from collections import Counter
from collections.abc import Sequence

from usher.api.status import RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.observed import Observed
from usher.lifecycle.pod_groups.places import places_of, with_group
from usher.lifecycle.transitions import NOT_WAITING
from usher.model.requests.request import Request
from usher.model.workloads.group_spec import placed_pods, pods_that_may_join, pods_without_place, wanted_spec
from usher.model.workloads.members import Member
from usher.model.workloads.pod_group import is_live, requirement_name

# While not even one pod fits, each kind of pod is asked about for this long, so that none holds up the others.
TURN_SECONDS = 30.0


def with_joining_pods(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    group, placed = observed.group, placed_pods(status)
    without = pods_without_place(group, status)
    is_releasing = len(without) < len(group.gated)
    waiting: dict[str, tuple[str, ...]] | None = None
    if without and not is_releasing and wanted_spec(group, request, status) == request.stored_spec:
        uids: dict[str, list[str]] = {}
        ready = [each for each in pods_that_may_join(without, placed) if each.uid not in group.unready]
        for member in _next_to_join(status, ready, observed, clock):
            uids.setdefault(requirement_name(member, placed), []).append(member.uid)
        # A problem is reported by the planner, which refuses the request without looking at any pod.
        waiting = {name: tuple(each) for name, each in uids.items()} if uids or request.problem else None
    status = with_group(status, gated=len(without), waiting=waiting)
    return status.but(**NOT_WAITING) if status.update and waiting is None else status


def _next_to_join(status: RequestStatus, pods: Sequence[Member], observed: Observed, clock: Clock) -> Sequence[Member]:
    """Replacements go first. They are tried together, and after each refusal half as many are."""
    group = observed.group
    if not (running := sum(is_live(group.pods.get(each.uid)) for each in places_of(status))):
        return pods[: group.size] if len(pods) >= group.size else ()
    if group.job:
        # The Job controller is about to delete any pod beyond its parallelism.
        pods = pods[: max(group.size - running, 0)]
    pods = _replacements(status, pods) or pods
    if not (status.update and pods):
        return pods
    uids = {uid for each in (status.group.waiting or {}).values() for uid in each} if status.group else set()
    if not (asked := [each for each in pods if each.uid in uids]):
        return pods
    if status.hold or not observed.tried:
        return asked
    return asked[: len(asked) // 2] or [_in_turn(status, pods, clock)]


def _replacements(status: RequestStatus, pods: Sequence[Member]) -> list[Member]:
    held, found = Counter(each.requirement for each in places_of(status) if not each.uid), []
    for member in pods:
        if held[name := requirement_name(member, placed_pods(status))]:
            held[name] -= 1
            found.append(member)
    return found


def _in_turn(status: RequestStatus, pods: Sequence[Member], clock: Clock) -> Member:
    """Returns the oldest pod of the kind whose turn it is."""
    oldest: dict[str, Member] = {}
    for member in pods:
        oldest.setdefault(requirement_name(member, placed_pods(status)), member)
    turn = int(clock.now // TURN_SECONDS)
    if len(oldest) > 1:
        clock.passed((turn + 1) * TURN_SECONDS)
    return list(oldest.values())[turn % len(oldest)]
