"""What the controller keeps of one request."""

import asyncio
import math
from collections.abc import Collection
from dataclasses import dataclass

from usher.api.names import Json
from usher.api.status import RequestStatus
from usher.lifecycle.observed import ActivityReading, EventsRead, Refusal
from usher.lifecycle.output import FailedAttempt
from usher.model.requests.request import Request


@dataclass(slots=True, eq=False)
class Record:
    # Only the StatusOwner assigns the fields of this block.
    request: Request
    # The resource version and the status that the API server has.
    version: str
    stored: RequestStatus
    # The status as it should be. Pods are touched only while it equals the stored one.
    status: RequestStatus
    deleted: bool = False
    wants_place: bool = False
    tried: bool = False
    # After an error, nothing is done for the request before this time. It is 0 once that has passed.
    paused_until: float = 0.0
    # The status of a write that has had no answer yet.
    being_written: RequestStatus | None = None
    # An event that arrives during a write is postponed until the reply shows whether it is news.
    postponed_event: Json | None = None
    # A create that is under way can still succeed after the request is stopped or deleted, so its place stays held.
    is_creating_pods: bool = False

    # What was seen while acting on the status. These go to the lifecycle, and are described in Observed.
    refusal: Refusal | None = None
    delay: str | None = None
    reading: ActivityReading | None = None
    read_at: float = -math.inf
    events: EventsRead | None = None
    oversized: int = 0
    is_released: bool = False

    # These say which reads are under way. The reads for a verdict do not queue behind those that only explain a wait.
    is_reading_for_verdict: bool = False
    is_reading_for_wait: bool = False
    # The last attempt that ran out of memory and has had its remedy worked out.
    remedied_attempt: int = 0
    # The last failure whose output has been read, whether or not that gave anything.
    output_read_for: FailedAttempt | None = None

    # The attempt for which this process has made sure of the Service and the token.
    service_attempt: int = 0
    # How many times in a row its Service has been deleted, and when it last was.
    services_lost: int = 0
    service_lost_at: float = 0.0
    # Until they are released, the resource versions at which only Usher had written to its gated pods.
    untouched_versions: Collection[int] = ()
    # The attempt whose pods could not all be released, and since when.
    release_failing: tuple[int, float] | None = None
    timer: asyncio.TimerHandle | None = None
    wake_at: float | None = None
    errors: int = 0

    @property
    def is_live(self) -> bool:
        return not self.deleted and not self.request.deleting
