"""The next status of a request, what to do to its pods, and when to look again."""

from collections.abc import Iterable

from usher.api.fields import seconds
from usher.api.status import MAX_WARNINGS, RequestStatus
from usher.lifecycle.answers import Answer, with_answer
from usher.lifecycle.attempt import device_count, has_succeeded, unfinished
from usher.lifecycle.clock import Clock
from usher.lifecycle.conditions import with_conditions
from usher.lifecycle.fresh_reads import reads_before_verdict
from usher.lifecycle.held_sessions import is_held_back, with_prerequisites
from usher.lifecycle.late_edits import with_late_edit
from usher.lifecycle.limits import limit_warnings, with_limits
from usher.lifecycle.observed import Observed, PodActions, Step
from usher.lifecycle.oversized import step_when_oversized
from usher.lifecycle.phases import NEXT_STATUS, has_pending_edit
from usher.lifecycle.pod_groups import steps as pod_groups
from usher.lifecycle.pod_groups.places import pods_by_slot, waiting_counts
from usher.lifecycle.retries import with_memory_remedy
from usher.lifecycle.waits import reads_for_wait
from usher.model.pods.pod import Pod, Slot
from usher.model.policies.resource_quota import blames_pod_objects
from usher.model.requests.request import Request

# How long the pods of `completesWith` are left running after another has exited with an error.
COMPLETION_SECONDS = 10.0


def advance(
    request: Request, status: RequestStatus, observed: Observed, now: float, answers: Iterable[Answer] = ()
) -> Step:
    """`answers` are what the scheduling cycle has said about the request since the last call."""
    clock = Clock(now)
    if status.phase is None and not observed.is_released:
        return Step(status, provisional=True)
    if observed.oversized:
        return step_when_oversized(request, status, observed, clock)
    for answer in answers:
        answered, tried = with_answer(request, status, observed.tried, answer, now)
        status, observed = with_memory_remedy(request, status, answered), observed._replace(tried=tried)
    step = _next_step(request, status, observed, clock)
    if clock.deadline is not None and clock.deadline > observed.read_at and _is_verdict(status, step):
        # A watch may have missed the very change that makes this verdict wrong, so nothing moves until that is known.
        wants_place = _wants_place(request, status)
        pods = pods_by_slot(status, observed.group.pods) if request.is_as_written else observed.pods
        reads = reads_before_verdict(request, status, observed._replace(pods=pods))
        return Step(status, wants_place, provisional=wants_place and not observed.tried, read=reads)
    return step


def _is_verdict(before: RequestStatus, step: Step) -> bool:
    return bool(step.delete) or (before.phase, before.stopping) != (step.status.phase, step.status.stopping)


def _wants_place(request: Request, status: RequestStatus) -> bool:
    if status.phase == "Pending":
        lacks_pods = status.group is not None and status.group.waiting is None
        return status.next_attempt_at is None and not is_held_back(status) and not lacks_pods
    return has_pending_edit(request, status)


def _next_step(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> Step:
    before, status = status, with_limits(request, status)
    next_status = pod_groups.NEXT_STATUS if request.is_as_written else NEXT_STATUS
    for _ in next_status:
        earlier, status = status, next_status[status.phase](request, status, observed, clock)
        if status.group and waiting_counts(status) != waiting_counts(earlier):
            observed = observed._replace(tried=False)
        if status.phase == earlier.phase:
            break
        # What was seen during one attempt says nothing about the next.
        if status.attempt != earlier.attempt:
            observed = observed._replace(refusal=None, reading=None, delay=None)
        if status.phase == "Pending":
            observed = observed._replace(tried=False)

    if status.phase != before.phase:
        status = with_limits(request, status)
    status = with_memory_remedy(request, before, with_prerequisites(request, status, observed, clock))
    wants_place = _wants_place(request, status)
    if wants_place and (not observed.tried or before.next_attempt_at is not None):
        return Step(status, wants_place, provisional=True, wake_at=clock.wake_at)

    actions = (pod_groups.pod_actions if request.is_as_written else _pod_actions)(request, status, observed, clock)
    warnings = (*limit_warnings(request, status), *request.warnings, *pod_groups.warnings_about(observed.group))
    if status.warnings != warnings[:MAX_WARNINGS]:
        status = status.but(warnings=warnings[:MAX_WARNINGS])
    if status.devices != (devices := device_count(request, status) or None):
        status = status.but(devices=devices)
    status = with_late_edit(request, before, status)
    status = with_conditions(status, request.generation, ready=actions.are_ready, now=clock.now)
    create, release, delete, read, _ = actions
    return Step(status, wants_place, False, create, release, delete, clock.wake_at, read)


def _pod_actions(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> PodActions:
    create: tuple[Slot, ...] = ()
    release: tuple[Pod, ...] = ()
    ready, read = False, None
    if status.phase == "Starting":
        slots = list(unfinished(status))
        create = tuple(slot for slot in slots if slot not in observed.pods)
        release = () if create else tuple(observed.pods[slot] for slot in slots if observed.pods[slot].state.gated)
        read = reads_for_wait(status, observed, clock)
    elif status.phase == "Running":
        ready = all((pod := observed.pods.get(slot)) and pod.state.ready for slot in unfinished(status))
    delete = tuple(
        pod
        for slot, pod in observed.pods.items()
        if pod.deleted_at is None and not _is_kept(request, status, slot, pod, clock)
    )
    return PodActions(create, release, delete, read, ready)


def _is_kept(request: Request, status: RequestStatus, slot: Slot, pod: Pod, clock: Clock) -> bool:
    if slot.attempt > status.attempt:
        return True
    is_current = slot.attempt == status.attempt
    if is_current and status.phase in ("Starting", "Running"):
        # A container that a webhook added would hold the pod's devices for ever.
        return pod.ended or pod.state.stopped or not has_succeeded(pod)
    if is_current and status.phase == "Stopping":
        # A pod whose containers have all ended will soon be reported as ended. Deleting it would lose its logs.
        return pod.ended or pod.state.stopped or _may_yet_complete(status, slot, clock)
    if not pod.ended or status.phase == "Suspended":
        return False
    if status.phase in ("Succeeded", "Failed"):
        cleanup_after = request.session.cleanup_after if request.session else None
        if cleanup_after and clock.passed((status.finished_at or 0) + seconds(cleanup_after)):
            return False
        if is_current:
            return True
    # The pod that failed last is kept for its logs, unless it holds the quota or a volume that the next attempt needs.
    failed_last = bool(status.history) and status.history[-1].pod == pod.name
    return failed_last and not _lacks_pod_objects(status) and not _lacks_volume_of(pod, status)


def _lacks_volume_of(pod: Pod, status: RequestStatus) -> bool:
    """A pod that has ended keeps its ephemeral volumes until it is deleted."""
    volumes, reasons = pod.footprint.volumes, (one.reason for each in status.requirements for one in each.attempted)
    return status.phase == "Pending" and bool(volumes and volumes.ephemeral) and "VolumeUnavailable" in reasons


def _lacks_pod_objects(status: RequestStatus) -> bool:
    messages = (status.message or "", *(one.message for each in status.requirements for one in each.attempted))
    return (
        status.phase == "Pending" and status.outcome == "InsufficientQuota" and any(map(blames_pod_objects, messages))
    )


def _may_yet_complete(status: RequestStatus, slot: Slot, clock: Clock) -> bool:
    """Workers often exit with an error as their leader finishes, and their kubelets may be the first to report."""
    stopping, deciding = status.stopping, status.terms.completes_with if status.terms else ()
    if stopping is None or stopping.reason != "Failure" or slot.requirement not in deciding:
        return False
    first = stopping.evidence[0]
    is_other_pod = first.cause == "Exited" and first.requirement not in deciding
    return is_other_pod and not clock.expired(stopping.since + COMPLETION_SECONDS)
