"""Which classes to try next.

A class is active, or it is parked until something happens that may change its answer: room comes free, the API server
answers a dry run in its namespace, or a time comes. Trying the active classes until none is left is called a pass. One
pass can take several cycles.

Freed room is offered to the classes of a subqueue one after another, because the first usually takes it.
"""

import heapq
import math
from bisect import bisect_right
from collections.abc import Hashable
from operator import itemgetter

from usher.model.requests.queue_key import QueueKey
from usher.scheduling.changes import Changes
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.queue.hints import QueueingHints
from usher.scheduling.queue.order import ClassHeap
from usher.scheduling.queue.subqueues import Subqueue
from usher.scheduling.queue.waiting import WaitingRequests


class ActiveQueue:
    def __init__(self, waiting: WaitingRequests, changes: Changes, order: ClassHeap, hints: QueueingHints) -> None:
        self.order, self._hints = order, hints
        self._waiting, self._changes = waiting, changes
        self._is_in_pass = False
        # The count of times that room had come free when every class was last activated.
        self._room_freed = 0
        # The class that each subqueue's offer has reached, and the key that the class had then.
        self._offers: dict[Subqueue, tuple[QueueKey, EquivalenceClass]] = {}
        self._last_popped: Subqueue | None = None
        self._awaiting_reply: dict[str, dict[EquivalenceClass, None]] = {}
        self._timers: list[tuple[float, int, EquivalenceClass]] = []
        self._timer_of: dict[EquivalenceClass, float] = {}
        self._timers_set = 0
        # While the first active class waits for the API server, no other is tried before this time.
        self._waits_until: float | None = None

    @property
    def has_missed_room(self) -> bool:
        """Whether room has come free that the parked classes have not been tried on."""
        return self._room_freed != self._changes.room_freed

    @property
    def wake_at(self) -> float:
        next_timer = self._timers[0][0] if self._timers else math.inf
        if self._waits_until is not None:
            return min(self._waits_until, next_timer)
        has_work = self.order or self._offers or (self.has_missed_room and self._waiting.classes)
        return -math.inf if has_work else next_timer

    def activate(self, group: EquivalenceClass) -> None:
        group.must_be_planned = True
        if subqueue := self._waiting.subqueue_of.get(group):
            subqueue.short_while = None
        self.activate_unless_short(group)

    def activate_unless_short(self, group: EquivalenceClass) -> None:
        if group.members and not group.head.is_paused and not self._hints.is_still_short(group):
            self.order.push(group)
        self._waits_until = None

    def activate_all(self) -> None:
        self._room_freed = self._changes.room_freed
        for group in self._waiting.classes.values():
            self.activate(group)

    def offer_freed_room(self, *, skip_cut_short: bool = False) -> None:
        self._room_freed, self._waits_until, hints = self._changes.room_freed, None, self._hints
        for subqueue in self._waiting.subqueues.values():
            if hints.are_still_short(subqueue):
                continue
            for _, group in subqueue.classes:
                if not (hints.has_shortage(group) or (skip_cut_short and group.was_cut_short)):
                    self.activate_unless_short(group)
            self._offer(subqueue, 0)

    def _offer(self, subqueue: Subqueue, start: int) -> None:
        """Activates the first class from a position on whose shortage may be over."""
        hints, are_all_short = self._hints, True
        self._offers.pop(subqueue, None)
        for key, group in subqueue.classes[start:]:
            if not hints.has_shortage(group) or group.head.is_paused:
                are_all_short = False
            elif not hints.is_still_short(group):
                self.order.push(group)
                self._offers[subqueue] = key, group
                return
        if are_all_short and all(hints.is_still_short(group) for _, group in subqueue.classes[:start]):
            hints.note_all_short(subqueue)

    def _pass_on_offer(self, subqueue: Subqueue) -> None:
        """Goes on to the next class once this one has been tried, or has lost the request that the offer was for."""
        if subqueue not in self._offers:
            return
        key, group = self._offers[subqueue]
        if group not in self.order or not group.members or group.members[0][0] != key:
            del self._offers[subqueue]
            if not self._hints.are_still_short(subqueue):
                self._offer(subqueue, bisect_right(subqueue.classes, key, key=itemgetter(0)))

    def activate_at(self, group: EquivalenceClass, moment: float) -> None:
        if moment < self._timer_of.get(group, math.inf):
            self._timer_of[group] = moment
            self._timers_set += 1
            heapq.heappush(self._timers, (moment, self._timers_set, group))

    def activate_on_reply(self, group: EquivalenceClass) -> None:
        self._awaiting_reply.setdefault(group.head.request.namespace, {})[group] = None

    def replied(self, namespace: str) -> None:
        for group in self._awaiting_reply.pop(namespace, ()):
            self.activate(group)

    def forget(self, group: EquivalenceClass, namespace: str) -> None:
        """Takes note that a class has no members left."""
        self._awaiting_reply.get(namespace, {}).pop(group, None)
        self._waits_until = None

    def wait_for_replies(
        self, group: EquivalenceClass, calls: tuple[Hashable, ...], now: float, seconds: float
    ) -> bool:
        """Keeps a class first in the queue while it waits for some calls. Returns False once it has waited too long."""
        if not all(call in group.awaited_calls for call in calls):
            group.awaited_calls, group.waits_until = calls, now + seconds
        if now < group.waits_until:
            self.order.push(group)
            self._waits_until = group.waits_until
        return now < group.waits_until

    def begin_cycle(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            moment, _, group = heapq.heappop(self._timers)
            if self._timer_of.get(group) == moment:
                del self._timer_of[group]
                self.activate(group)
        if self._waits_until is not None and now >= self._waits_until:
            self._waits_until = None
        for subqueue in list(self._offers):
            self._pass_on_offer(subqueue)
        # If a pass started again whenever room came free, on a busy cluster it would never reach the end of the queue.
        if self.has_missed_room and not self._is_in_pass:
            self.offer_freed_room()

    def pop(self) -> EquivalenceClass | None:
        """Skips the classes for which the room has gone again, as it has if one ahead of them took it."""
        while self._waits_until is None:
            if self._last_popped:
                self._pass_on_offer(self._last_popped)
            if (group := self.order.pop()) is None:
                break
            self._last_popped = subqueue = self._waiting.subqueue_of[group]
            if not self._hints.is_still_short(group):
                subqueue.short_while = None
                return group
        return None

    def end_cycle(self) -> None:
        self._is_in_pass = bool(self.order or self._offers)
