"""For each phase, a function that gives the next status. Within each, the first condition that holds wins."""

from collections.abc import Callable

from usher.api.fields import seconds
from usher.api.status import Activity, Error, Phase, Remedy, RequestStatus
from usher.lifecycle import idleness
from usher.lifecycle.attempt import is_complete, unfinished, with_successes
from usher.lifecycle.clock import Clock
from usher.lifecycle.decisions import to_starting
from usher.lifecycle.equivalent_edits import with_rewording
from usher.lifecycle.evidence import gather_evidence, time_limit_passed
from usher.lifecycle.node_verdicts import after_failed_attempt
from usher.lifecycle.observed import Observed
from usher.lifecycle.retries import backed_off, recorded
from usher.lifecycle.stopping import grace_periods, waits_for_pods_to_end, with_grace_of_hold
from usher.lifecycle.transitions import (
    NOT_WAITING,
    has_new_run,
    to_cancelled,
    to_failed,
    to_new_run,
    to_pending,
    to_stopping,
    to_succeeded,
    to_suspended,
)
from usher.lifecycle.waits import starting_message
from usher.model.requests.pod_defaults import defaults_digest
from usher.model.requests.request import Request
from usher.model.requests.time_limits import idle_timeout_of, max_idle_timeout_of
from usher.model.wording import describe_places

# How long it waits for their claims to be freed. Without those devices, the next attempt might take a fallback.
_CLAIM_SECONDS = 10.0
# A run of this length ends a series of failures, and so the doubling of the back-off.
STEADY_SECONDS = 600.0


def has_pending_edit(request: Request, status: RequestStatus) -> bool:
    """Whether a request that has a place wants another: for an edited server, or for pods that join a group."""
    if status.group:
        return status.group.waiting is not None
    if request.server is None:
        return False
    if status.phase in ("Starting", "Running"):
        return status.pod_spec_hash != request.hashes.pods
    moving = status.stopping is not None and status.stopping.reason == "Updated"
    return moving and not _has_new_place(request, status)


def _has_new_place(request: Request, status: RequestStatus) -> bool:
    update = status.update
    return update is not None and update.outcome == "Assigned" and update.pod_spec_hash == request.hashes.pods


def _new(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    return to_new_run(request, status, clock.now)


def _evaluated(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    is_current = request.spec.dry_run and (observed.tried or status.observed_generation == request.generation)
    return status if is_current else to_new_run(request, status, clock.now).but(outcome=None, had_fallback=None)


def _pending(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    if request.spec.dry_run:
        return status
    if request.is_cancelled:
        return to_cancelled(request, status, clock.now)
    if request.is_suspended:
        return to_suspended(request, status)
    if has_new_run(request, status):
        return to_new_run(request, status, clock.now)
    if status.next_attempt_at:
        if status.observed_generation != request.generation:
            return status.but(next_attempt_at=None, pending_since=clock.now)
        return status.but(next_attempt_at=None) if clock.passed(status.next_attempt_at) else status
    timeout = request.spec.pending_timeout
    if observed.tried and clock.has_lasted(status.pending_since, timeout):
        error = Error(code="DEADLINE_EXCEEDED", message=f"no place within pendingTimeout, {timeout}: {status.message}")
        return to_failed(request, status, error, clock.now)
    return status


def _active(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    status, now = with_rewording(request, with_successes(status, observed)), clock.now
    if is_complete(status):
        return to_stopping(status, "Completed", now)
    if request.is_cancelled:
        return to_stopping(status, "Cancelled", now)
    if request.is_suspended:
        return to_stopping(status, "Suspended", now)
    if has_new_run(request, status):
        return to_stopping(status, "Restarted", now)
    if has_pending_edit(request, status):
        # The time limit does not wait for the answer, or a stream of edits could put it off for ever.
        if not observed.tried and not time_limit_passed(status, clock):
            return status
    elif status.update:
        status = status.but(**NOT_WAITING)
    if refusal := observed.refusal:
        return to_stopping(status, "Withdrawn", now).but(outcome=refusal.outcome, message=refusal.message)
    if evidence := gather_evidence(request, status, observed, clock):
        return to_stopping(status, "Failure", now, evidence)
    return (_starting if status.phase == "Starting" else _running)(request, status, observed, clock)


def _starting(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    pods = [observed.pods.get(slot) for slot in unfinished(status)]
    states = [pod.state for pod in pods if pod]
    planned_with = (status.pod_spec_hash, status.defaults_hash)
    is_as_planned = planned_with == (request.hashes.pods, defaults_digest(request.settings.pod_defaults))
    if len(states) < len(pods) and (request.problem or not is_as_planned):
        # The spec or its defaults have changed, so the missing pods can no longer be made as they were planned.
        return to_stopping(status, "Withdrawn", clock.now)
    if len(states) == len(pods) and all(state.started for state in states):
        return status.but(phase="Running", started_at=clock.now, message=describe_places(request, status.requirements))
    message = starting_message(request, status, observed, clock)
    return status if message == status.message else status.but(message=message)


def _running(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    started, reset_after = status.started_at or clock.now, request.spec.retry.reset_after
    if status.retries and clock.has_lasted(started, reset_after):
        status = status.but(retries=0, consecutive_failures=None)
    if status.consecutive_failures and clock.passed(started + STEADY_SECONDS):
        status = status.but(consecutive_failures=None)

    timeout = seconds(idle_timeout_of(request, status) or "0")
    if not timeout:
        return status.but(activity=None) if status.activity else status
    activity = status.activity or Activity(last_activity=started, message="not read yet")
    if reading := observed.reading:
        maximum = seconds(max_idle_timeout_of(status) or "0")
        was_warned, activity = activity.warned, idleness.updated(activity, reading, timeout, maximum)
        if was_warned and idleness.is_due(activity, reading, clock.now):
            return to_stopping(status.but(activity=activity, spec_hash=request.hashes.spec), "Idle", clock.now)
    return status if activity == status.activity else status.but(activity=activity)


def _stopping(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    # A server that happens to exit with 0 while it is being stopped has not succeeded.
    status = with_rewording(request, status) if request.server else with_successes(status, observed)
    status = with_grace_of_hold(request, _with_reason_reviewed(request, status, observed, clock))
    stopping, now = status.stopping, clock.now
    if stopping is None:
        return to_pending(status, now)
    can_keep_running = stopping.reason == "Idle" and _is_untouched(status, observed)
    if can_keep_running and clock.passed(stopping.since + idleness.FRESH_SECONDS):
        # The operator or the API server was away between the decision and the deletion, so it is read again.
        message = describe_places(request, status.requirements)
        return status.but(phase="Running", stopping=None, spec_hash=None, message=message)
    if waits_for_pods_to_end(request, status, observed, clock):
        return status
    is_last = stopping.reason in ("Completed", "Cancelled")
    if observed.claim_left_since and not (is_last or clock.passed(observed.claim_left_since + _CLAIM_SECONDS)):
        return status

    if stopping.reason == "Completed":
        return to_succeeded(status, now)
    if stopping.evidence:
        if stopping.reason in ("Failure", "Preempted"):
            return after_failed_attempt(request, status, stopping.evidence[0], observed, clock)
        status = recorded(status, stopping.evidence[0], counted=False)
    if stopping.reason == "Cancelled":
        return to_cancelled(request, status, now)
    if stopping.reason in ("Suspended", "Idle"):
        return to_suspended(request, status, idle=stopping.reason == "Idle")
    # The new place was planned with the old pod gone. If that pod hangs, the server is planned again beside it.
    if stopping.reason == "Updated" and status.update and not grace_periods(request, status, observed, clock):
        if _has_new_place(request, status):
            return to_starting(request, status, status.update, now).but(pending_since=now)
        if not observed.tried:
            return status
    if stopping.reason == "Withdrawn" and status.outcome != "Assigned":
        if status.outcome != "OtherFailure":
            return backed_off(request, status, now).but(feasible=True)
        advice = Remedy(action="FixSpec", message=f"Mend the cause: {status.message}")
        return backed_off(request, status, now).but(feasible=False, remedies=(advice,))
    return to_pending(status, now)


def _is_untouched(status: RequestStatus, observed: Observed) -> bool:
    pods = [pod for slot, pod in observed.pods.items() if slot.attempt == status.attempt]
    return any(pod.deleted_at is None and not pod.ended for pod in pods)


def _with_reason_reviewed(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    """Something that happens while the pods stop can replace the reason for which they were stopped."""
    if (stopping := status.stopping) is None or stopping.reason == "Completed":
        return status
    if is_complete(status):
        return to_stopping(status, "Completed", clock.now)
    if request.is_cancelled:
        return status if stopping.reason == "Cancelled" else to_stopping(status, "Cancelled", clock.now)
    if request.is_suspended:
        return status if stopping.reason == "Suspended" else to_stopping(status, "Suspended", clock.now)
    if has_new_run(request, status):
        return status if stopping.reason == "Restarted" else to_stopping(status, "Restarted", clock.now)
    if (
        stopping.reason == "Failure"
        and (evidence := gather_evidence(request, status, observed, clock)) != stopping.evidence
    ):
        return status.but(
            stopping=stopping.but(evidence=evidence), message=f"stopping the attempt: {evidence[0].message}"
        )
    return status


def _suspended(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    if request.is_cancelled:
        return to_cancelled(request, status, clock.now)
    is_untouched = (
        not request.spec.suspend and status.spec_hash == request.hashes.spec and not has_new_run(request, status)
    )
    idle, timed_out = bool(status.idle and is_untouched), bool(status.timed_out and is_untouched)
    if request.is_suspended or idle or timed_out:
        return to_suspended(request, status, idle=idle, timed_out=timed_out)
    return to_pending(status, clock.now)


def _finished(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> RequestStatus:
    edited = status.spec_hash not in (None, request.hashes.spec)
    return to_new_run(request, status, clock.now) if edited or has_new_run(request, status) else status


NEXT_STATUS: dict[Phase | None, Callable[[Request, RequestStatus, Observed, Clock], RequestStatus]] = {
    None: _new,
    "Evaluated": _evaluated,
    "Pending": _pending,
    "Starting": _active,
    "Running": _active,
    "Stopping": _stopping,
    "Suspended": _suspended,
    "Succeeded": _finished,
    "Failed": _finished,
}
