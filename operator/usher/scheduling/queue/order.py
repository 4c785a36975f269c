"""The order in which waiting requests are tried: by priority and then by age, unless accounts share the cluster."""

import heapq

from usher.model.requests.queue_key import OrderKey, QueueKey
from usher.model.snapshot import Snapshot
from usher.planning.refusal import effective_priority
from usher.scheduling.entry import Entry
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.queue.fair_order import FairOrder

_SortKey = tuple[bool, float, OrderKey]
_NOT_ITS_DOING = ("Preempted", "Drained", "WorkerDisconnected", "Rejected")


def queue_key(entry: Entry, snapshot: Snapshot) -> QueueKey:
    return QueueKey(-effective_priority(entry.request, snapshot), _waits_since(entry), entry.arrival)


def _waits_since(entry: Entry) -> float:
    """Under a maximum `attemptTimeout`, a request that has had its turn goes behind those that already wait.

    Otherwise its age would let it take its nodes straight back after each time limit, suspension or new `runId`.
    """
    request, status = entry.request, entry.status
    if not (request.settings.attempt_timeout.maximum and status.attempt and status.phase == "Pending"):
        return request.created
    last = status.history[-1] if status.history else None
    was_cut_short = last and last.attempt == status.attempt and last.cause in _NOT_ITS_DOING
    return request.created if was_cut_short else status.pending_since or request.created


class ClassHeap:
    """A heap of classes, each ordered by its first member."""

    def __init__(self, fair_order: FairOrder) -> None:
        self._fair_order = fair_order
        self._heap: list[tuple[_SortKey, int, EquivalenceClass]] = []
        # An item of the heap whose key differs from this one is out of date, and is skipped.
        self._keys: dict[EquivalenceClass, _SortKey] = {}
        self._pushes = 0

    def __bool__(self) -> bool:
        return bool(self._keys)

    def __contains__(self, group: EquivalenceClass) -> bool:
        return group in self._keys

    def push(self, group: EquivalenceClass) -> None:
        if group.members and (key := self._sort_key(group.head)) != self._keys.get(group):
            self._keys[group] = key
            self._pushes += 1
            heapq.heappush(self._heap, (key, self._pushes, group))

    def pop(self) -> EquivalenceClass | None:
        while self._heap:
            key, _, group = heapq.heappop(self._heap)
            if self._keys.get(group) == key:
                del self._keys[group]
                if not group.members:
                    continue
                if self._sort_key(group.head) == key:
                    return group
                self.push(group)
        return None

    def is_ahead(self, first: Entry, second: Entry) -> bool:
        return self._sort_key(first) < self._sort_key(second)

    def _sort_key(self, entry: Entry) -> _SortKey:
        """Requests that hold places go first, so that a new node or freed room goes to the request that it is for."""
        hold = entry.status.hold
        return hold is None, hold.since if hold else 0, self._fair_order.key(entry)
