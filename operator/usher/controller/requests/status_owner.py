"""The one owner of every request's status.

A status changes in three ways: a newer object arrives, `advance()` gives the next one, or a write stores it. The
scheduler is told after each, so the places that it holds are always those that the statuses name.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from pydantic import ValidationError

from usher.api import names
from usher.api.names import Json
from usher.api.status import RequestStatus
from usher.controller.dependencies import Dependencies, TargetState
from usher.controller.record import Record
from usher.controller.scheduler import Scheduler
from usher.controller.telemetry.announcements import Announcements
from usher.kube import backoff, kinds
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.lifecycle.advance import advance
from usher.lifecycle.answers import Answer
from usher.lifecycle.observed import Observed, Step
from usher.lifecycle.oversized import TOO_LARGE
from usher.lifecycle.prerequisites import Target, Targets, ending_of, target_of, unmet
from usher.model.requests.array_member import ArrayMember
from usher.model.requests.read import read_again, to_request
from usher.scheduling.events import RequestChanged, RequestRemoved
from usher.scheduling.own_claim_checks import unplanned_claims

logger = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_NO_TARGETS = Targets()


class StatusOwner:
    def __init__(self, api: Api, scheduler: Scheduler, announcements: Announcements) -> None:
        self.records: dict[str, Record] = {}
        self._api, self._scheduler, self._announcements = api, scheduler, announcements
        self.dependencies = Dependencies()
        self.dependencies.finders[names.SESSION] = self.state_of
        # This is called with a session whose dependencies have changed.
        self.on_dependency: Callable[[Record], None] = lambda record: None
        # This is called with a session that has changed, and the uid of the array and the index that it has or had.
        self.on_array_session: Callable[[Record, str, int], None] = lambda record, array, index: None

    def state_of(self, namespace: str, name: str) -> TargetState:
        """Says what has become of a session, going by its stored status."""
        entry = self._scheduler.state.by_name.get((names.SESSION, namespace, name))
        record = self.records.get(entry.request.uid) if entry else None
        return (ending_of(record.request.spec.run_id, record.stored) or "Unfinished") if record else "Missing"

    def receive(self, body: Json) -> Record | None:
        """Takes a request from the API server. If it is news, returns its record, which must then be advanced."""
        metadata = body["metadata"]
        record, version = self.records.get(metadata["uid"]), metadata["resourceVersion"]
        if record and record.being_written:
            _postpone(record, body)
            return None
        if record and int(version) <= int(record.version):
            return None
        snapshot = self._scheduler.state.snapshot
        request, status = to_request(body, snapshot.catalog, snapshot.settings_for), _read_status(body)
        earlier = record.request if record else request
        if record is None:
            record = self.records[request.uid] = Record(request, version, status, status)
        else:
            # What was not written yet was worked out from an older object, and will be worked out again.
            record.request, record.version, record.stored, record.status = request, version, status, status
            record.tried, record.paused_until = False, 0.0
            record.oversized = record.remedied_attempt = 0
            record.output_read_for = None
        if earlier.array != request.array:
            self._tell_array(record, earlier.array)
        self._tell_array(record, request.array)
        if earlier.session and earlier.session.after:
            self._follow_dependencies(record)
        return record

    def remove(self, uid: str) -> Record | None:
        if record := self.records.pop(uid, None):
            record.deleted = True
            self.tell_scheduler(record)
            self._tell_array(record, record.request.array)
        return record

    def read_again(self, record: Record) -> None:
        """Reads a request's spec under a new catalog or new policies. The record must then be advanced."""
        snapshot = self._scheduler.state.snapshot
        record.request, record.tried = read_again(record.request, snapshot.catalog, snapshot.settings_for), False

    def try_again(self, record: Record) -> None:
        """Has a waiting request decided afresh. The record must then be advanced."""
        record.tried = False

    def advance_in_memory(self, record: Record, now: float, answers: Iterable[Answer] = ()) -> Step | None:
        """Moves a status on without writing it. Returns None for a request that is deleted, or is being deleted."""
        step = None
        if record.is_live:
            if record.request.is_as_written and record.request.uid not in self._scheduler.state.entries:
                # The scheduler finds a group's Job through its WorkloadAssignment.
                self.tell_scheduler(record)
            step = advance(record.request, record.status, self.observed(record), now, answers)
            is_same_start = (step.status.phase, step.status.attempt) == ("Starting", record.status.attempt)
            record.status, record.tried = step.status, step.wants_place and not step.provisional
            record.wants_place = step.wants_place
            record.paused_until = record.paused_until if now < record.paused_until else 0.0
            if not is_same_start:
                record.refusal = record.events = None
                # Pods also join a group that runs, and their release can be delayed too.
                record.delay = record.delay if step.release and step.status.phase == "Running" else None
        self.tell_scheduler(record)
        return step

    def pause(self, record: Record, until: float) -> None:
        """Stops a request from being tried after an error."""
        record.paused_until, record.tried = until, False
        self.tell_scheduler(record)

    def forget_unwritten(self, record: Record) -> None:
        record.status = record.stored
        self.tell_scheduler(record)

    @contextmanager
    def creating_pods(self, record: Record) -> Iterator[None]:
        record.is_creating_pods = True
        try:
            yield
        finally:
            record.is_creating_pods = False
            if not record.is_live:
                self.tell_scheduler(record)

    async def write(self, record: Record) -> None:
        """Afterwards the status is stored, or the request is gone, or a newer object waits in `postponed_event`.

        A status that makes the request too large to store is dropped, and the record must then be advanced.
        """
        before, status = record.stored, record.status
        try:
            # A write that got no answer may still be stored. So its places stay held, and it is repeated until the API
            # server has said yes or no.
            self._set_being_written(record, status)
            pauses = backoff.pauses(_FIRST_PAUSE, _LONGEST_PAUSE)
            if await backoff.retry(lambda: self._write_once(record, status), pauses):
                self._announcements.status_written(record.request, before, status)
        except ApiError as error:
            if not error.is_too_large:
                raise
            if not record.oversized:
                self._announcements.status_refused(record.request, TOO_LARGE)
            record.oversized, record.wants_place = record.oversized + 1, False
            self.forget_unwritten(record)
        finally:
            self._set_being_written(record, None)

    def take_postponed_event(self, record: Record) -> Json | None:
        body, record.postponed_event = record.postponed_event, None
        return None if record.deleted else body

    def tell_scheduler(self, record: Record) -> None:
        request = record.request
        if record.is_live:
            event = RequestChanged(
                request,
                record.status,
                record.stored,
                record.wants_place,
                record.tried,
                is_paused=bool(record.paused_until),
                being_written=record.being_written,
            )
            self._scheduler.apply(event)
        elif record.deleted and not record.is_creating_pods:
            self._scheduler.apply(RequestRemoved(request.uid))
        else:
            status = record.stored if record.is_creating_pods else RequestStatus()
            self._scheduler.apply(RequestChanged(request, status, status))
        if session := request.session:
            self.dependencies.changed(request.namespace, request.kind, request.name)
            if session.after:
                self._follow_dependencies(record)

    def _set_being_written(self, record: Record, status: RequestStatus | None) -> None:
        earlier, record.being_written = record.being_written, status
        if any(each and each.phase == "Starting" for each in (earlier, status)):
            self.tell_scheduler(record)

    def _tell_array(self, record: Record, member: ArrayMember | None) -> None:
        if member and member.array_uid:
            self.on_array_session(record, member.array_uid, member.number)

    def _follow_dependencies(self, record: Record) -> None:
        """A dependency matters until the stored status says that it is met."""
        request = record.request
        after = request.session.after if request.session and record.is_live and not request.spec.dry_run else ()
        statuses = (each for each in (record.stored, record.status) if not ending_of(request.spec.run_id, each))
        waits_for = [target for each in statuses for target in unmet(after, each)]
        target, wake = Target(request.kind, request.name), partial(self.on_dependency, record)
        self.dependencies.follow(request.namespace, request.uid, target, waits_for, wake)

    def _targets_of(self, record: Record) -> Targets:
        request = record.request
        if not (request.session and request.session.after):
            return _NO_TARGETS
        after = [target_of(each) for each in request.session.after]
        return self.dependencies.seen_by(request.namespace, Target(request.kind, request.name), after)

    def observed(self, record: Record) -> Observed:
        state = self._scheduler.state
        entry, request = state.entries.get(record.request.uid), record.request
        pods, gone = state.pods.of(record.request), entry.gone if entry else {}
        unplanned = unplanned_claims(request, record.status, state.pods.claims, state.snapshot, time.time())
        refusal = record.refusal or unplanned
        seen = refusal, record.delay, record.reading, record.read_at, record.events, record.oversized
        array = record.request.array
        is_released = record.is_released or not (array and array.array_uid)
        observed = Observed(
            pods,
            gone,
            state.snapshot.node,
            record.tried,
            *seen,
            node_verdict=state.bad_nodes.verdict,
            targets=self._targets_of(record),
            is_released=is_released,
            is_creating_pods=record.is_creating_pods,
            claim_left_since=state.pods.claims.left_since(record.request.uid),
        )
        if request.is_as_written:
            return observed._replace(group=state.pods.groups.view((request.namespace, request.name), request))
        return observed

    async def _write_once(self, record: Record, status: RequestStatus) -> bool:
        """Returns whether the API server has this status now."""
        if record.deleted:
            return False
        request, body = record.request, status.to_json()
        kind = kinds.REQUEST_KINDS[request.kind]
        try:
            reply = await self._api.write_status(kind, request.name, request.namespace, record.version, body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            newer = await self._api.get(kind, request.name, request.namespace)
            if newer is None or newer["metadata"]["uid"] != request.uid:
                self.remove(request.uid)
                return False
            if newer["metadata"]["resourceVersion"] == record.version:
                raise
            _postpone(record, newer)
            # If the reply to an earlier try was lost, the conflict is with that try.
            return bool(newer.get("status") == body)
        record.version, record.stored, record.being_written = reply["metadata"]["resourceVersion"], status, None
        self.tell_scheduler(record)
        self._tell_array(record, request.array)
        return True


def _postpone(record: Record, body: Json) -> None:
    bodies = (body, record.postponed_event or body)
    record.postponed_event = max(bodies, key=lambda each: int(each["metadata"]["resourceVersion"]))


def _read_status(body: Json) -> RequestStatus:
    try:
        return RequestStatus.model_validate(body.get("status") or {})
    except ValidationError as error:
        fields = {"namespace": body["metadata"]["namespace"], "name": body["metadata"]["name"], "error": str(error)}
        logger.warning("a status cannot be read, so its request starts anew", extra={"fields": fields})
        # The attempt is part of the pods' names, so it must never go back.
        attempt = body["status"].get("attempt")
        return RequestStatus(attempt=attempt if isinstance(attempt, int) else 0)
