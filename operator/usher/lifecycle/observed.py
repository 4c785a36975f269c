"""What the lifecycle is told of the world, and what it answers."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from usher.api.status import Outcome, RequestStatus
from usher.lifecycle.prerequisites import Target, Targets
from usher.model.cluster.node import Node
from usher.model.pods.pod import Pod, Slot
from usher.model.requests.request import Request
from usher.model.workloads.pod_group import GroupView

_NO_GROUP = GroupView()


class Refusal(NamedTuple):
    """The API server has refused, for good, something that the attempt needs, or a policy refuses what it got."""

    outcome: Outcome
    message: str


class ActivityReading(NamedTuple):
    """What a Jupyter server said about its activity at one time."""

    time: float
    last_activity: float | None = None
    busy: bool = False
    # Why it could not be read.
    problem: str | None = None


class Subject(NamedTuple):
    """The object that an Event is about."""

    kind: str
    name: str


class Event(NamedTuple):
    subject: Subject
    reason: str
    message: str = ""
    is_warning: bool = False
    # When it last happened.
    time: float = 0.0


class Reads(NamedTuple):
    """What a step wants to have read from the API server, because a watch can be silent for 40 seconds."""

    pods: tuple[Pod, ...] = ()
    nodes: tuple[str, ...] = ()
    events: tuple[Subject, ...] = ()
    # The sessions and arrays that the request waits for.
    targets: tuple[Target, ...] = ()
    # Everything that a placement depends on.
    cluster: bool = False
    # The pod, as it was then, whose wait the Events are to explain.
    waiting: Pod | None = None
    # Whether a verdict is held back until the answer comes. Such a step is neither written nor carried out.
    before_verdict: bool = False


class EventsRead(NamedTuple):
    """The Events that a step asked for, oldest first."""

    time: float
    events: tuple[Event, ...] = ()
    waiting: Pod | None = None


class NodeVerdict(NamedTuple):
    """One of these nodes is to blame for a failed attempt, or may soon turn out to be."""

    nodes: tuple[str, ...]
    is_proven: bool


class Observed(NamedTuple):
    # The request's pods of every attempt.
    pods: Mapping[Slot, Pod]
    # The last that was seen of its deleted pods. After a restart of the operator this is empty.
    gone: Mapping[Slot, Pod]
    node: Callable[[str], Node | None]
    # Whether the scheduling cycle has answered for this generation since the request began to want a place.
    tried: bool = True
    refusal: Refusal | None = None
    # Why the pods could not be created so far, if the error is transient.
    delay: str | None = None
    reading: ActivityReading | None = None
    # When the reads before a verdict began, if they have just been answered. The default trusts every view.
    read_at: float = math.inf
    events: EventsRead | None = None
    # How many statuses the API server has refused because they make the request too large to store.
    oversized: int = 0
    # This is asked about an attempt that is stopping, at a time. The answer rests on how other requests have fared.
    node_verdict: Callable[[Request, RequestStatus, float], NodeVerdict | None] = lambda request, status, now: None
    targets: Targets = Targets()
    # A new session of an array does nothing until the array's stored status lists its index as running.
    is_released: bool = True
    # Whether the API server has yet to answer a create or a release, so that a pod may run which `pods` lacks.
    is_creating_pods: bool = False
    # Since when Kubernetes has been due to free the resource claim of one of its ended pods.
    claim_left_since: float | None = None
    # The pods of a WorkloadAssignment. Its status says which slot each has, so `pods` is worked out from the two.
    group: GroupView = _NO_GROUP


class PodActions(NamedTuple):
    create: tuple[Slot, ...] = ()
    release: tuple[Pod, ...] = ()
    delete: tuple[Pod, ...] = ()
    read: Reads | None = None
    are_ready: bool = False


class Step(NamedTuple):
    """The status is written first, and the pods are touched second."""

    status: RequestStatus
    wants_place: bool = False
    # Whether the status still lacks the scheduling cycle's answer. Such a status is not written.
    provisional: bool = False
    create: tuple[Slot, ...] = ()
    release: tuple[Pod, ...] = ()
    delete: tuple[Pod, ...] = ()
    wake_at: float | None = None
    read: Reads | None = None
