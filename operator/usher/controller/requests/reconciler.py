"""Decides when each request is looked at, and takes it one step further: its status first, and its pods second."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from usher.api.names import Json
from usher.controller.admission.dry_runner import DryRunner
from usher.controller.explaining.after_failure import remedies_after_failure
from usher.controller.record import Record
from usher.controller.requests.actions import Actions
from usher.controller.requests.creating import Refused
from usher.controller.requests.output_reader import OutputReader
from usher.controller.requests.status_owner import StatusOwner
from usher.controller.scheduler import Scheduler
from usher.controller.servers.activity import ActivityWatcher
from usher.controller.servers.tokens import Tokens
from usher.controller.telemetry.metrics import Metrics
from usher.controller.work_queue import WorkQueue
from usher.kube import backoff
from usher.kube.errors import KubeError
from usher.lifecycle.answers import Answer, OutputRead, RemediesFound
from usher.lifecycle.observed import EventsRead, Reads, Step
from usher.lifecycle.output import FailedAttempt, latest_failure, logs_to_read, to_output
from usher.model.pods.occupant import Requester
from usher.model.requests.read import latest_settings
from usher.scheduling.restore import restore

logger = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
# A step looks at every pod of a request. So a large session waits a little, and takes its many events together.
_MANY_PODS, _SECONDS_PER_POD = 64, 0.0002
_STARTED_AT_ONCE = 200


class Reconciler:
    def __init__(
        self,
        scheduler: Scheduler,
        statuses: StatusOwner,
        actions: Actions,
        work_queue: WorkQueue,
        dry_runner: DryRunner,
        output_reader: OutputReader,
        tokens: Tokens,
        metrics: Metrics,
    ) -> None:
        self._state, self._statuses, self._actions = scheduler.state, statuses, actions
        self._work_queue, self._dry_runner, self._metrics = work_queue, dry_runner, metrics
        self._activity = ActivityWatcher(scheduler.state.pods, tokens, self.wake)
        self._output_reader = output_reader
        # Until every kind has been listed, no status moves: a pod whose node is still to be listed would look lost.
        self._is_started = False
        # Each of these is answered with `take_read` or `take_failed_read`.
        self.reads_wanted: asyncio.Queue[tuple[Record, Reads]] = asyncio.Queue()

    async def start(self) -> None:
        """Restores every held place and the whole queue. No cycle may run before this has returned."""
        self._is_started = True
        self.take_answers(restore(self._state, now := time.time()), now)
        # Every request is advanced below, so none has to be woken for the pods and nodes that have been listed.
        self._state.pods.affected_requests.clear()
        for number, record in enumerate(list(self._statuses.records.values()), 1):
            # A new request must not queue behind the thousands that merely go on running.
            if (step := self._try_to_advance(record, time.time())) and self._has_work(record, step):
                self.wake(record)
            if number % _STARTED_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def close(self) -> None:
        self._is_started = False
        for record in self._statuses.records.values():
            self._set_timer(record, None)
        self._statuses.dependencies.close()
        await self._activity.close()

    def request_changed(self, body: Json) -> None:
        if record := self._statuses.receive(body):
            self._changed(record)

    def request_deleted(self, uid: str) -> None:
        if record := self._statuses.remove(uid):
            self._changed(record)

    def release(self, record: Record) -> None:
        """Lets a new session of an array begin."""
        if not record.is_released:
            record.is_released = True
            self._changed(record)

    def catalog_changed(self) -> None:
        for record in self._statuses.records.values():
            self._statuses.read_again(record)
            self._changed(record)

    def settings_changed(self, may_differ: Callable[[Requester], bool]) -> None:
        """Reads a request again only if policies now set something else for it."""
        for record in self._statuses.records.values():
            request = record.request
            if may_differ(request.requester) and (
                latest_settings(request, self._state.snapshot.settings_for) != request.settings
            ):
                self._statuses.read_again(record)
                self._changed(record)

    def service_deleted(self, uid: str) -> None:
        if lost := self._actions.services.remove(uid):
            record, pause = lost
            asyncio.get_running_loop().call_later(pause, self._replace_service, record)

    def take_answers(self, answers: Mapping[str, Sequence[Answer]], now: float) -> None:
        for uid, own in answers.items():
            if (record := self._statuses.records.get(uid)) and (step := self._try_to_advance(record, now, own)):
                if step.wants_place and not _is_urgent(record, step):
                    self._reconcile_later(record)
                else:
                    self.wake(record)

    def take_read(
        self, record: Record, reads: Reads, began: float, events: EventsRead | None, *, has_news: bool
    ) -> None:
        """`has_news` means that the watches had missed something, so there may be room for the request now."""
        record.events = events
        _note_reading(record, reads, False)
        if reads.before_verdict:
            record.read_at = began
        if has_news:
            self._statuses.try_again(record)
        if record.is_live:
            self._changed(record)

    def take_failed_read(self, record: Record, reads: Reads, error: Exception) -> None:
        _note_reading(record, reads, False)
        if record.is_live:
            self.pause(record, error)

    def wake(self, record: Record) -> None:
        if self._is_started:
            self._work_queue.soon(record, partial(self._reconcile, record), record.request.namespace)

    def pause(self, record: Record, error: Exception) -> None:
        """Leaves a request alone for a while after an error, so that what went wrong with it affects no other."""
        fields = record.request.log_fields
        pause = backoff.pause_after(record.errors, _FIRST_PAUSE, _LONGEST_PAUSE)
        if isinstance(error, KubeError):
            logger.warning("cannot go on with a request yet", extra={"fields": fields | {"error": str(error)}})
            pause += error.retry_after or 0
        else:
            logger.error("an error in handling a request", exc_info=error, extra={"fields": fields})
            self._metrics.reconcile_errors.inc()
        record.errors, record.read_at = record.errors + 1, -math.inf
        self._statuses.pause(record, time.time() + pause)
        self._set_timer(record, record.paused_until)

    def _changed(self, record: Record) -> None:
        """This does not wait, because the next cycle must already know of a new, edited or deleted request."""
        if not self._is_started:
            self._statuses.tell_scheduler(record)
        elif self._try_to_advance(record, time.time()):
            self.wake(record)

    def _try_to_advance(self, record: Record, now: float, answers: Iterable[Answer] = ()) -> Step | None:
        try:
            return self._advance(record, now, answers)
        except Exception as error:
            self.pause(record, error)
            return None

    def _advance(self, record: Record, now: float, answers: Iterable[Answer] = ()) -> Step | None:
        """Returns None if there is nothing to write or do: the request is gone, or has yet to be tried."""
        step = self._statuses.advance_in_memory(record, now, answers)
        self._activity.follow(record)
        self._set_timer(record, step and (record.paused_until if now < record.paused_until else step.wake_at))
        return step if step and not step.provisional else None

    def _has_work(self, record: Record, step: Step) -> bool:
        """Whether there is anything to read, write, create or delete."""
        is_unwritten = record.status is not record.stored and record.status != record.stored
        return bool(is_unwritten or step.read or _is_urgent(record, step) or self._actions.services.is_missing(record))

    def _reconcile_later(self, record: Record) -> None:
        self._work_queue.later(record, partial(self._reconcile, record))

    async def _reconcile(self, record: Record, routine: bool) -> None:
        group = record.status.group
        if (pods := group.size if group else len(self._state.pods.of(record.request))) > _MANY_PODS:
            await asyncio.sleep(pods * _SECONDS_PER_POD)
        if record.is_live and time.time() < record.paused_until:
            self._set_timer(record, record.paused_until)
            return
        try:
            await self._step(record, routine)
        except Refused as refused:
            # An edit may have led to a new attempt meanwhile, and that one has not been refused.
            if record.status.attempt == record.stored.attempt:
                record.refusal = refused.refusal
            self.wake(record)
        except KubeError as error:
            self.pause(record, error)
            if record.status == record.stored and record.request.is_as_written:
                record.delay = f"cannot release its pods yet: {error}"
            elif record.status == record.stored and record.status.phase == "Starting":
                record.delay = f"cannot create its pods yet: {error}"
            elif record.stored.phase != record.status.phase == "Starting" or record.status.preemption:
                # A place that cannot be written down must not stay held.
                self._statuses.forget_unwritten(record)
        except Exception as error:
            self.pause(record, error)

    async def _step(self, record: Record, routine: bool) -> None:
        if (step := self._advance(record, time.time())) is None:
            return
        # A fresh read counts for this step only. By the next step it would be out of date.
        record.read_at = -math.inf
        if step.read:
            self._ask_for_reads(record, step.read, routine)
            if step.read.before_verdict:
                return
        if failure := _unread_failure(record):
            await self._add_output(record, failure)
            self.wake(record)
            return
        if _has_just_run_out_of_memory(record):
            await self._add_memory_remedy(record)
            self.wake(record)
            return
        request, status, services = record.request, record.status, self._actions.services
        is_written = status is record.stored or status == record.stored
        if _is_urgent(record, step):
            self._work_queue.note_urgent_write(record)
        elif not routine:
            await self._postpone(record, is_written)
            return
        if services.is_missing(record) and not step.create:
            await services.ensure_service(record)
        if not is_written and record.status is status:
            if status.phase == "Failed" and not _has_remedies(record):
                await self._add_remedies(record)
                status = record.status if record.request is request else status
            if record.status is status:
                await self._write(record)
        is_current = record.request is request and record.status is status and (is_written or record.stored is status)
        # After a slow write, the reason to delete the pods may no longer hold.
        is_late = step.delete and step.wake_at and step.wake_at < time.time()
        if not is_current or is_late:
            self.wake(record)
            return
        await self._actions.carry_out(record, step)
        # The count of errors starts again only here, because a step that returned earlier has not retried what failed.
        record.errors = 0
        if record.delay:
            record.delay = None
            self.wake(record)

    def _ask_for_reads(self, record: Record, reads: Reads, routine: bool) -> None:
        """Reads that only explain a wait can be put off for as long as a burst lasts."""
        if not routine and not reads.before_verdict:
            self._reconcile_later(record)
        elif not (record.is_reading_for_verdict or (record.is_reading_for_wait and not reads.before_verdict)):
            _note_reading(record, reads, True)
            self.reads_wanted.put_nowait((record, reads))

    async def _postpone(self, record: Record, is_written: bool) -> None:
        """A status that only reports can wait for as long as a burst lasts, but a running pod's DNS name cannot."""
        services = self._actions.services
        if services.is_missing(record):
            self._reconcile_later(record)
            if time.time() >= (due := services.due_at(record)):
                await services.ensure_service(record)
            else:
                self._set_timer(record, min(due, record.wake_at or due))
        elif not is_written:
            self._reconcile_later(record)

    async def _add_remedies(self, record: Record) -> None:
        request, status = record.request, record.status
        to_plan = self._state.entries[request.uid].request_to_plan()
        remedies = await remedies_after_failure(to_plan, status, self._state.snapshot, self._dry_runner)
        if record.status is status:
            self._advance(record, time.time(), [Answer(request.generation, status.attempt, RemediesFound(remedies))])

    async def _add_memory_remedy(self, record: Record) -> None:
        """A retry with the same memory is likely to end the same way, so the remedy does not wait for the last one."""
        request, status = record.request, record.status
        record.remedied_attempt = status.history[-1].attempt
        to_plan = self._state.entries[request.uid].request_to_plan()
        found = await remedies_after_failure(to_plan, status, self._state.snapshot, self._dry_runner)
        if record.request is request and (remedies := tuple(each for each in found if each.action == "RaiseMemory")):
            answer = Answer(request.generation, record.status.attempt, RemediesFound(remedies))
            self._advance(record, time.time(), [answer])

    async def _add_output(self, record: Record, failure: FailedAttempt) -> None:
        """The output is stored with the failure itself, so it is there before any pod of the attempt is deleted."""
        request = record.request
        sources = logs_to_read(request, failure, self._statuses.observed(record))
        logs = await self._output_reader.read(request.namespace, sources)
        if record.request is request:
            record.output_read_for = failure
            if output := to_output(failure.attempt, logs, record.status.output):
                self._advance(
                    record, time.time(), [Answer(request.generation, record.status.attempt, OutputRead(output))]
                )

    async def _write(self, record: Record) -> None:
        try:
            await self._statuses.write(record)
        finally:
            if body := self._statuses.take_postponed_event(record):
                self.request_changed(body)

    def _replace_service(self, record: Record) -> None:
        if record.is_live:
            record.service_attempt = 0
            self.wake(record)

    def _set_timer(self, record: Record, moment: float | None) -> None:
        if moment == record.wake_at:
            return
        if record.timer:
            record.timer.cancel()
        record.wake_at, record.timer = moment, None
        if moment is not None:
            delay = max(moment - time.time(), 0) + 0.002
            record.timer = asyncio.get_running_loop().call_later(delay, self._timer_expired, record)

    def _timer_expired(self, record: Record) -> None:
        record.wake_at = record.timer = None
        self.wake(record)


def _note_reading(record: Record, reads: Reads, is_reading: bool) -> None:
    if reads.before_verdict:
        record.is_reading_for_verdict = is_reading
    else:
        record.is_reading_for_wait = is_reading


def _has_remedies(record: Record) -> bool:
    """The failure of another controller's pods gets none, because Usher does not know its cause."""
    is_current = record.stored.phase == "Failed" and record.stored.observed_generation == record.request.generation
    return is_current or record.oversized > 0 or record.request.is_as_written


def _unread_failure(record: Record) -> FailedAttempt | None:
    """Returns a failure that the stored status does not have yet, unless its output has been read."""
    failure = None if record.request.is_as_written else latest_failure(record.status)
    return failure if failure and failure not in (record.output_read_for, latest_failure(record.stored)) else None


def _has_just_run_out_of_memory(record: Record) -> bool:
    """Whether a run that will be retried has run out of memory, and the stored status does not say so yet."""
    status = record.status
    if not status.history or (last := status.history[-1]).out_of_memory is None:
        return False
    is_news = last.attempt > record.remedied_attempt and last not in record.stored.history
    return is_news and bool(status.consecutive_failures) and status.phase in ("Pending", "Starting")


def _is_urgent(record: Record, step: Step) -> bool:
    """Whether the step starts or stops something. Any other step only reports."""
    status, stored = record.status, record.stored
    if step.create or step.release or step.delete or status.hold != stored.hold:
        return True
    if stored.prerequisites and status.prerequisites != stored.prerequisites:
        # Only the status remembers that a dependency was met, once that is deleted.
        return True
    return status.phase != stored.phase and status.phase not in ("Pending", "Running")
