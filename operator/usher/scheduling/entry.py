"""What the scheduling cycle knows of one request."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from usher.api.status import RequestStatus
from usher.lifecycle.retries import failed_nodes
from usher.model.pods.occupant import Occupant
from usher.model.pods.pod import Pod, Slot
from usher.model.requests.queue_key import OrderKey, QueueKey
from usher.model.requests.request import Request
from usher.model.workloads.joining import for_joining_pods


@dataclass(slots=True, eq=False)
class Entry:
    request: Request
    # The order in which the requests were first seen.
    arrival: int
    # The status that the request's owner last reported, with the answers of the current cycle assumed on top.
    # It is a working copy, and is never written to the API server.
    status: RequestStatus
    # The status that the API server has.
    stored: RequestStatus
    # A status that has been sent to the API server, and may take the place of the stored one at any moment.
    being_written: RequestStatus | None = None
    wants_place: bool = False
    # Whether it has had a decision since it began to want a place, or was last edited.
    tried: bool = False
    # After an error it is not tried for a while, but it keeps its position and its reservation.
    is_paused: bool = False
    queue_key: QueueKey = field(default_factory=QueueKey)
    # What it is sorted by among the requests that wait for the same model.
    position_key: OrderKey = field(default_factory=OrderKey)

    # The request with its pods as the API server would admit them, for as long as it has assumed pods.
    admitted: Request | None = None
    # Its assumed pods, and the parts of its statuses that they were made from.
    assumed: dict[Hashable, Occupant] = field(default_factory=dict)
    assumed_from: object = None
    # The last that was seen of the current attempt's deleted pods.
    gone: dict[Slot, Pod] = field(default_factory=dict)
    # What its work and its demand in the snapshot were made from.
    tracked_from: tuple[object, ...] | None = None
    # The uids of the requests that are to stop once its hold is stored.
    victims: tuple[str, ...] = ()
    # The uids of those that were last told to stop for it, and when.
    evicted: tuple[str, ...] = ()
    evicted_at: float = -math.inf

    # The last `falls_back_at` that has passed.
    fell_back_at: float | None = None

    @property
    def falls_back_at(self) -> float:
        return (self.status.pending_since or 0) + self.request.fallback_after

    @property
    def is_patient(self) -> bool:
        """Whether it still waits for its first choices alone."""
        if self.request.spec.fallback_after is None or self.status.phase != "Pending":
            return False
        return self.status.pending_since is not None and self.falls_back_at != self.fell_back_at

    @property
    def key_for_reservations(self) -> QueueKey:
        """A retry keeps its age in the queue. But one that has used up a time limit goes behind existing reservations.

        Otherwise no time limit would say when reserved nodes come free.
        """
        last = self.status.history[-1] if self.status.history else None
        has_timed_out = last and (last.cause, last.attempt) == ("TimedOut", self.status.attempt)
        return self.queue_key._replace(created=last.time) if last and has_timed_out else self.queue_key

    def request_to_plan(self) -> Request:
        """The request, set to avoid the nodes where it has failed and to prefer those that it already holds."""
        status = self.status
        running = status.requirements if status.phase != "Pending" else ()
        nodes = [node for each in (*running, *status.held) if each.assigned for node in each.assigned.nodes if node]
        request = replace(
            self.request,
            queue_key=self.key_for_reservations,
            avoided_nodes=failed_nodes(status),
            preferred_nodes=dict.fromkeys(nodes, 0) or None,
            unsuitable_pools=tuple(each.name for each in status.unsuitable_pools),
            is_edit=status.phase != "Pending",
            is_patient=self.is_patient,
            passes_reservations=bool(status.preemption and status.held),
        )
        return for_joining_pods(request, status) if request.is_as_written and request.is_edit else request
