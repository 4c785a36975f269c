"""Says what a request that has a place still waits for, from the state and the Events of its slowest pod."""

import re
from collections.abc import Sequence

from usher.api.status import RequestStatus
from usher.lifecycle.attempt import unfinished
from usher.lifecycle.clock import Clock
from usher.lifecycle.observed import Event, Observed, Reads, Subject
from usher.model.pods.pod import Pod
from usher.model.pods.waits import Stage
from usher.model.requests.request import Request
from usher.model.wording import describe_places

# A pod that starts within this time costs no read and no write. kube-scheduler also often calls a pod unschedulable
# for a moment, while another is still ending.
_NOTICE_SECONDS = 5.0
# In a burst, it is normal for pods to queue at kube-scheduler for longer.
_UNBOUND_NOTICE_SECONDS = 10.0
# When many pods wait, their Events are read in turn. After this long, a pod's own state is reported without them.
_WITHOUT_EVENTS_SECONDS = 15.0
# Events are read again after a quarter of the time waited so far, within these limits.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0

_WAITING = "waiting for"
# What a pod waits for while this is the latest of its Events.
_AWAITED = {
    "FailedScheduling": "the scheduler to bind the pod",
    "FailedResourceClaimCreation": "the pod's ResourceClaim to be created",
    "FailedAttachVolume": "a volume to be attached",
    "FailedMount": "a volume to be mounted",
    "FailedMapVolume": "a volume to be mapped",
    "FailedPrepareDynamicResources": "the pod's devices to be prepared",
    "NetworkNotReady": "the node's network",
    "FailedCreatePodSandBox": "the pod's sandbox and network",
    "Pulling": "an image",
}
# The kubelet reports these only once everything before them is done.
_PROGRESS = ("Pulling", "Pulled", "Created", "Started")
# An Event with one of these reasons means that the failure which it is paired with is over.
_MENDS = {"Scheduled": "FailedScheduling", "SuccessfulAttachVolume": "FailedAttachVolume"}
_BEFORE_BINDING = ("FailedScheduling", "FailedResourceClaimCreation")
_NAMED_VOLUME = re.compile(r'for volume "([^"]+)"')
# Some kubelets follow the Event that names a volume's problem with one that names none.
_VAGUE = "timed out waiting for the condition"


def starting_message(request: Request, status: RequestStatus, observed: Observed, clock: Clock) -> str:
    is_reported = bool(status.message and status.message.startswith(_WAITING))
    if (pod := slowest_pod(status, observed)) and (wait := pod.state.wait):
        is_overdue = not (is_reported or observed.delay) and clock.passed(wait.since + _WITHOUT_EVENTS_SECONDS)
        is_explained = pod.state.unschedulable or _are_events_current(pod, observed) or is_overdue
        if pod.state.start_error or (_has_waited(pod, clock) and is_explained):
            return f"{describe_wait(pod, observed)} (pod {pod.name} on {pod.node or pod.pinned or 'no node'})"
    if pod and not observed.delay and status.message and is_reported:
        # The last reason stands until the Events have been read again.
        return status.message
    return observed.delay or describe_places(request, status.requirements)


def slowest_pod(status: RequestStatus, observed: Observed) -> Pod | None:
    """Returns the first waiting pod that has an error, or else the one that is furthest from starting."""
    pods = (observed.pods.get(slot) for slot in unfinished(status))
    return min((pod for pod in pods if pod and pod.state.wait), key=_progress, default=None)


def describe_wait(pod: Pod, observed: Observed) -> str:
    state = pod.state
    if state.start_error:
        return state.start_error.message
    if state.unschedulable:
        return f"the scheduler has not bound a pod: {state.unschedulable.message}"
    assert state.wait is not None, "only a pod that waits is described"
    node = observed.node(pod.node) if pod.node else None
    if node and node.not_ready_since is not None:
        return f"{_WAITING} the pod's node to be Ready"
    events = observed.events.events if observed.events and _are_events_current(pod, observed) else ()
    subjects = subjects_of(pod)
    # kube-scheduler updates the count in its refusal minutes later, which can be after it has bound the pod.
    own = [each for each in events if each.subject in subjects and not (pod.node and each.reason in _BEFORE_BINDING)]
    if (event := _telling_event(own)) is None:
        return f"{_WAITING} {state.wait.what}"
    if event.reason in _AWAITED and state.wait.stage != Stage.INITIALIZING:
        return f"{_WAITING} {_AWAITED[event.reason]}: {event.message}"
    return f"{_WAITING} {state.wait.what}; the last Event is {event.reason}: {event.message}"


def reads_for_wait(status: RequestStatus, observed: Observed, clock: Clock) -> Reads | None:
    pod = slowest_pod(status, observed)
    if not (pod and pod.state.wait and _has_waited(pod, clock)) or pod.state.start_error or pod.state.unschedulable:
        return None
    if read := observed.events:
        waited = read.time - pod.state.wait.since if _are_events_current(pod, observed) else 0.0
        if not clock.passed(round(read.time + min(max(waited / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE), 3)):
            return None
    return Reads(pods=(pod,), events=subjects_of(pod), waiting=pod)


def subjects_of(pod: Pod) -> tuple[Subject, ...]:
    """The objects whose Events may say why a pod waits."""
    wait = pod.state.wait
    # A pod that only waits for its turn has no Events. Such waits come in bursts, when listing Events is slow.
    if wait is None or (wait.stage in (Stage.GATED, Stage.UNBOUND) and not (wait.claims or wait.lacks_resource_claim)):
        return ()
    return (Subject("Pod", pod.name), *(Subject("PersistentVolumeClaim", name) for name in wait.claims))


def _progress(pod: Pod) -> tuple[bool, bool, int]:
    state = pod.state
    return not state.start_error, not state.unschedulable, state.wait.stage if state.wait else 0


def _has_waited(pod: Pod, clock: Clock) -> bool:
    if pod.state.unschedulable:
        return clock.passed(pod.state.unschedulable.since + _NOTICE_SECONDS)
    if (wait := pod.state.wait) is None:
        return False
    return clock.passed(wait.since + (_UNBOUND_NOTICE_SECONDS if wait.stage == Stage.UNBOUND else _NOTICE_SECONDS))


def _are_events_current(pod: Pod, observed: Observed) -> bool:
    then = observed.events.waiting if observed.events else None
    return then is not None and (then.uid, then.state.wait) == (pod.uid, pod.state.wait)


def _telling_event(events: Sequence[Event]) -> Event | None:
    """Returns the latest Event that still applies. A known reason is preferred to a warning that may be harmless."""
    holding: list[Event] = []
    for event in events:
        if event.reason in _PROGRESS or event.reason == "ProvisioningSucceeded":
            holding = [each for each in holding if each.subject != event.subject]
        elif event.reason in _MENDS:
            holding = [each for each in holding if not _mends(event, each)]
        if event.is_warning or event.reason in _AWAITED:
            holding.append(event)
    return max(reversed(holding), key=lambda each: (each.reason in _AWAITED, _VAGUE not in each.message), default=None)


def _mends(event: Event, failure: Event) -> bool:
    """Attaching one volume says nothing about another, and Kubernetes reports a Multi-Attach error only once."""
    volumes = {found[1] for each in (event, failure) if (found := _NAMED_VOLUME.search(each.message))}
    return failure.reason == _MENDS[event.reason] and len(volumes) < 2
