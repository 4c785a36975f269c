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
# Routine jobs wait while an urgent job writes, unless it takes longer than this, as it may with a slow webhook.
_URGENT_WRITE_SECONDS = 0.2
# They also wait this long afterwards. There are short gaps between the writes of a burst, and a pod that has just been
# created has yet to be bound.
_IDLE_SECONDS = 0.02
# Routine jobs that are under way slow down the next urgent write. So they get more slots only as they pile up.
_FEWEST_ROUTINE_SLOTS, _MOST_ROUTINE_SLOTS, _BACKLOG_PER_SLOT = 2, 8, 100
# During a burst, routine jobs get a slot once the oldest has waited this long, and another after twice as long.
_MAX_ROUTINE_WAIT = 10.0
# They get no more than this many slots in that way.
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
        # When each urgent job that is under way began to write, and when the last one ended.
        self._writing_since: dict[Hashable, float] = {}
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
        """Holds back routine jobs until the job that runs with this key has ended, or has turned out to be slow."""
        self._writing_since[key] = time.monotonic()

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
            if self._routine and (self._is_idle(now) or self._is_routine_overdue(now)):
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
        if self._urgent or now - self._last_urgent_write < _IDLE_SECONDS:
            return False
        if any(now - since < _URGENT_WRITE_SECONDS for since in self._writing_since.values()):
            return False
        slots = min(_FEWEST_ROUTINE_SLOTS + len(self._routine) // _BACKLOG_PER_SLOT, _MOST_ROUTINE_SLOTS)
        return self._routine_slots_taken < slots and len(self._slots.holders) < _MOST_ROUTINE_SLOTS

    @property
    def _routine_slots_taken(self) -> int:
        return len(self._slots.holders.keys() & self._running_routine)

    def _is_routine_overdue(self, now: float) -> bool:
        _, oldest_since = next(iter(self._routine.values()))
        taken = self._routine_slots_taken
        return taken < _ROUTINE_SHARE and now - oldest_since > _MAX_ROUTINE_WAIT * (taken + 1)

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
            if self._writing_since.pop(key, None) is not None:
                self._last_urgent_write = time.monotonic()
            self._slots.release(key)
            self._running_routine.discard(key)
            self._wakeup.set()
