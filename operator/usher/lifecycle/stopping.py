"""How long the pods of an attempt are given to stop, and whether its request still waits for them."""

from usher.api.status import RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.evidence import lost_node
from usher.lifecycle.observed import Observed
from usher.model.requests.request import Request

# How long past their grace period Usher waits for pods to end, before it goes on without them.
STOPPING_SECONDS = 120.0


def waits_for_pods_to_end(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> bool:
    graces, since = grace_periods(request, status, observed, clock), status.stopping.since if status.stopping else 0.0
    return observed.is_creating_pods or (bool(graces) and not clock.expired(since + max(graces) + STOPPING_SECONDS))


def grace_periods(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> list[float]:
    """Those of the attempt's pods that have yet to end, on nodes that can still report it."""
    longest = status.stopping.max_grace_seconds if status.stopping else None
    return [
        min(pod.state.grace, longest or pod.state.grace)
        for slot, pod in observed.pods.items()
        if slot.attempt == status.attempt and not pod.ended and not lost_node(request, pod, observed, clock)
    ]


def with_grace_of_hold(request: Request, status: RequestStatus) -> RequestStatus:
    stopping, settings = status.stopping, request.settings
    if not (stopping and settings.hold) or stopping.max_grace_seconds:
        return status
    message = f"stopping its pods, since an administrator holds it: {settings.hold.reason}"
    return status.but(stopping=stopping.but(max_grace_seconds=settings.max_grace_seconds), message=message)
