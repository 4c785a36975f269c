"""The conditions that a status implies, as kstatus reads them."""

from collections.abc import Iterable

from usher.api.fields import Condition
from usher.api.shared_values import shared
from usher.api.status import RequestStatus
from usher.lifecycle.prerequisites import reason_for_waiting
from usher.lifecycle.retries import keeps_being_rejected

# A condition's type, whether it holds, its reason and its message.
Implied = tuple[str, bool, str, str]


def with_conditions(status: RequestStatus, generation: int, *, ready: bool, now: float) -> RequestStatus:
    conditions = updated_conditions(status.conditions, _implied(status, ready), generation, now)
    if status.observed_generation == generation and conditions == status.conditions:
        return status
    return status.but(observed_generation=generation, conditions=conditions)


def updated_conditions(
    stored: Iterable[Condition], implied: Iterable[Implied], generation: int, now: float
) -> tuple[Condition, ...]:
    earlier = {each.type: each for each in stored}
    conditions = []
    for kind, holds, reason, message in implied:
        value, before = "True" if holds else "False", earlier.get(kind)
        unmoved = before if before and before.status == value else None
        if unmoved and (unmoved.reason, unmoved.message, unmoved.observed_generation) == (reason, message, generation):
            conditions.append(unmoved)
            continue
        condition = Condition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=unmoved.last_transition_time if unmoved else int(now),
            observed_generation=generation,
        )
        # Requests that become ready in the same second have equal conditions.
        conditions.append(shared(condition))
    return tuple(conditions)


def _implied(status: RequestStatus, ready: bool) -> list[Implied]:
    message = status.message or ""
    reason: str = status.phase or "Pending"
    # Where nothing is under way, Ready is left out: kstatus would read Ready=False as "in progress".
    match status.phase:
        case "Suspended":
            return []
        case "Succeeded":
            return [("Complete", True, reason, message)]
        case "Evaluated" if status.outcome == "Assigned" or status.hold:
            return []
        case "Failed":
            return [("Failed", True, reason, message), ("Stalled", True, reason, message), ("Ready", False, reason, "")]
        case "Running" if not status.update:
            if ready:
                return [("Assigned", True, "Assigned", message), ("Ready", True, reason, "")]
            waiting = ("PodsNotReady", "not every pod is ready")
            return [
                ("Assigned", True, "Assigned", message),
                ("Reconciling", True, *waiting),
                ("Ready", False, *waiting),
            ]

    if status.update and status.update.outcome != "Assigned":
        reason = status.update.outcome or "EditWaiting"
        message = message if status.group else f"the edit has not taken effect: {status.update.message}"
    elif status.phase in ("Pending", "Evaluated") and status.outcome not in (None, "Assigned"):
        reason = status.outcome or reason
    elif status.next_attempt_at:
        reason = "BackingOff"
    elif status.phase == "Pending" and status.group:
        reason = "WaitingForPods"
    stalled = status.phase == "Evaluated" or status.feasible is False
    if status.phase == "Pending" and status.prerequisites and status.prerequisites.waiting:
        stalled, reason = bool(status.prerequisites.in_cycle), reason_for_waiting(status.prerequisites)
    elif keeps_being_rejected(status):
        stalled, reason, message = True, "SchedulerRefused", status.history[-1].message
    return [("Stalled" if stalled else "Reconciling", True, reason, message), ("Ready", False, reason, "")]
