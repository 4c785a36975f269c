"""The classes of one requester that make the same choices of accelerators form a subqueue.

Real requests all differ in something, so there can be thousands of classes. But those of a subqueue have one rank and
one order, whatever the accounts use. So the steps that run often read the subqueues, and only as many classes as they
need.
"""

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from usher.model.requests.naming import digest
from usher.model.requests.queue_key import QueueKey
from usher.model.requests.request import CPU, Request
from usher.scheduling.entry import Entry
from usher.scheduling.queue.classes import EquivalenceClass

Member = tuple[QueueKey, Entry]


@dataclass(eq=False)
class Subqueue:
    key: Hashable
    # The model that its requests wait for, and a digest of all the models that they would take.
    model: str | None
    choices: str
    # Each class is filed under the key of its first request, in order.
    classes: list[tuple[QueueKey, EquivalenceClass]] = field(default_factory=list)
    # If every class was found to lack what it lacked before, this is what that finding rests on. `hints.py` keeps it.
    short_while: object = None

    @property
    def head(self) -> Entry:
        return self.classes[0][1].head

    @property
    def oldest_head(self) -> Entry:
        if self.classes[0][0].negated_priority == self.classes[-1][0].negated_priority:
            return self.head
        return min(self.classes, key=lambda filed: (filed[0].created, filed[0].arrival))[1].head

    def refile(self, group: EquivalenceClass, before: QueueKey | None) -> None:
        """Follows a change to the members of a class. `before` was the key of its first request."""
        after = group.members[0][0] if group.members else None
        if before != after:
            if before is not None:
                del self.classes[bisect_left(self.classes, (before,))]
            if after is not None:
                insort(self.classes, (after, group))
            self.short_while = None

    def in_order(self, members_of: Callable[[EquivalenceClass], Iterable[Member]]) -> Iterator[Entry]:
        """Merges some members of each class. A class is looked at only once its first request could be the next."""
        if len(self.classes) == 1:
            yield from (entry for _, entry in members_of(self.classes[0][1]))
            return
        opened: list[tuple[Member, Iterator[Member]]] = []
        for first_key, group in self.classes:
            if opened:
                yield from _take_before(opened, first_key)
            if len(group.members) == 1:
                yield from (entry for _, entry in members_of(group))
            elif first := next(members := iter(members_of(group)), None):
                heapq.heappush(opened, (first, members))
        yield from _take_before(opened, None)


def _take_before(opened: list[tuple[Member, Iterator[Member]]], key: QueueKey | None) -> Iterator[Entry]:
    while opened and (key is None or opened[0][0][0] < key):
        (_, entry), members = opened[0]
        yield entry
        if following := next(members, None):
            heapq.heapreplace(opened, (following, members))
        else:
            heapq.heappop(opened)


def subqueue_for(request: Request) -> Subqueue:
    """Returns an empty one. Its key says whether the request belongs to one that exists."""
    choices = digest(repr([each.candidates for each in request.requirements]), 16)
    claims = tuple(each.profile.footprint.resource_claims for each in request.requirements)
    key = request.namespace, request.spec.user, request.kind, request.hashes.choices, choices, claims
    return Subqueue(key, awaited_model(request), choices)


def awaited_model(request: Request) -> str | None:
    if not request.requirements:
        return None
    first_choices = (each.candidates[0].name for each in request.requirements)
    return next((name for name in first_choices if name != CPU), CPU)
