"""Runs jobs concurrently, but never two with the same key.

Urgent jobs (`soon`), such as starting pods, go ahead of routine jobs (`later`), which only report.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

from usher.controller.tasks import stop
from usher.kube.slots import Slots

# A job's argument says whether it may do routine work now. If it may not, it can queue itself again with `later`.
Job = Callable[[bool], Coroutine[Any, Any, None]]

_SLOTS = 24
# Routine jobs start once no urgent job has been writing for this long. There are short gaps between the writes of a
# burst, and a pod that has just been created has yet to be bound.
_IDLE_SECONDS = 0.02
# An urgent write that comes meanwhile shares the API server with them. So they get more slots only as they pile up.
_FEWEST_ROUTINE_SLOTS, _MOST_ROUTINE_SLOTS, _BACKLOG_PER_SLOT = 2, 8, 100
# During a burst, routine jobs get one slot for each such period that the oldest has waited, up to _ROUTINE_SHARE.
_MAX_ROUTINE_WAIT = 10.0
_ROUTINE_SHARE = 3


class WorkQueue:
    def __init__(self) -> None:
        # Namespaces are served round-robin, so that a backlog in one does not delay the others.
        self._urgent: OrderedDict[str, OrderedDict[Hashable, Job]] = OrderedDict()
        self._routine: OrderedDict[Hashable, tuple[Job, float]] = OrderedDict()
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self._running_routine: set[Hashable] = set()
        # A job that reaches the front while its key is running is kept here, and runs straight afterwards.
        self._rerun: dict[Hashable, tuple[Job, bool]] = {}
        self._writing_urgently: set[Hashable] = set()
        self._last_urgent_write = 0.0
        self._wakeup = asyncio.Event()
        self._slots = Slots(_SLOTS, self._wakeup.set)

    def soon(self, key: Hashable, job: Job, namespace: str = "") -> None:
        if namespace not in self._urgent:
            self._urgent[namespace] = OrderedDict()
        self._urgent[namespace].setdefault(key, job)
        self._wakeup.set()

    def later(self, key: Hashable, job: Job) -> None:
        if key not in self._routine:
            self._routine[key] = (job, time.monotonic())
            self._wakeup.set()

    def note_urgent_write(self, key: Hashable) -> None:
        """Holds back routine jobs until the job that runs with this key has ended, or has lost its slot."""
        self._writing_urgently.add(key)

    @property
    def routine_backlog(self) -> int:
        return len(self._routine)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while True:
                self._wakeup.clear()
                self._start_jobs()
                timer = loop.call_later(_IDLE_SECONDS, self._wakeup.set) if self._urgent or self._routine else None
                await self._wakeup.wait()
                if timer:
                    timer.cancel()
        finally:
            await stop(list(self._running.values()))

    def _start_jobs(self) -> None:
        now = time.monotonic()
        while self._slots.has_free():
            waited = now - next(iter(self._routine.values()))[1] if self._routine else -1.0
            if self._routine and (self._is_idle(now) or self._is_routine_overdue(waited)):
                key, (job, _) = self._routine.popitem(last=False)
                self._start(key, job, True)
            elif self._urgent:
                namespace, jobs = self._urgent.popitem(last=False)
                key, job = jobs.popitem(last=False)
                if jobs:
                    self._urgent[namespace] = jobs
                self._start(key, job, False)
            else:
                return

    def _is_idle(self, now: float) -> bool:
        holders = self._slots.holders
        if self._urgent or now - self._last_urgent_write < _IDLE_SECONDS or holders.keys() & self._writing_urgently:
            return False
        return len(holders) < min(_FEWEST_ROUTINE_SLOTS + len(self._routine) // _BACKLOG_PER_SLOT, _MOST_ROUTINE_SLOTS)

    def _is_routine_overdue(self, waited: float) -> bool:
        taken = len(self._slots.holders.keys() & self._running_routine)
        return taken < _ROUTINE_SHARE and waited > _MAX_ROUTINE_WAIT * (taken + 1)

    def _start(self, key: Hashable, job: Job, routine: bool) -> None:
        if key in self._running:
            self._rerun[key] = (job, routine or (key in self._rerun and self._rerun[key][1]))
            return
        self._slots.take(key)
        if routine:
            self._running_routine.add(key)
        self._running[key] = asyncio.create_task(self._run_job(key, job, routine))

    async def _run_job(self, key: Hashable, job: Job, routine: bool) -> None:
        try:
            await job(routine)
            while key in self._rerun:
                job, routine = self._rerun.pop(key)
                await asyncio.sleep(0)
                await job(routine)
        finally:
            del self._running[key]
            if key in self._writing_urgently:
                self._writing_urgently.remove(key)
                self._last_urgent_write = time.monotonic()
            self._slots.release(key)
            self._running_routine.discard(key)
            self._wakeup.set()
