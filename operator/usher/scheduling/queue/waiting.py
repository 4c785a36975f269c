"""The one index of the requests that want a place, by class, by subqueue and by the model that they wait for."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import takewhile
from operator import attrgetter

from usher.api.status import Outcome
from usher.model.requests.queue_key import OrderKey, QueueKey
from usher.scheduling.entry import Entry
from usher.scheduling.queue.classes import EquivalenceClass, equivalence_key
from usher.scheduling.queue.fair_order import FairOrder
from usher.scheduling.queue.subqueues import Member, Subqueue, awaited_model, subqueue_for


class WaitingRequests:
    def __init__(self, order: FairOrder) -> None:
        self._order = order
        self.classes: dict[Hashable, EquivalenceClass] = {}
        self.class_of: dict[Entry, EquivalenceClass] = {}
        self.subqueues: dict[Hashable, Subqueue] = {}
        self.subqueue_of: dict[EquivalenceClass, Subqueue] = {}
        # These two leave out dry runs and requests that are not known to be feasible, which have no position.
        self.by_model: dict[str, list[tuple[OrderKey, Entry]]] = {}
        self.model_of: dict[Entry, str] = {}
        # The models whose requests have changed position since their statuses last followed.
        self.moved_models: dict[str, None] = {}
        # Whether any has come or gone since the ranks were last reviewed.
        self.needs_sorting = False
        # The requests with a position whose status has `reservedSince`.
        self.with_reserved_since: dict[Entry, None] = {}
        # By account, the sorted keys of the requests that hold reservations. Equal requests on either side of one may
        # use different nodes, so they are in different classes.
        self._reserving: dict[str, list[QueueKey]] = {}

    @property
    def reserving_count(self) -> int:
        return sum(map(len, self._reserving.values()))

    def set_reserving(self, keys: dict[str, list[QueueKey]]) -> list[Entry]:
        """Returns the requests that are now ahead of more or fewer reservations. Each must be put again."""
        before, self._reserving, moved = self._reserving, keys, []
        for group in self.classes.values() if before != keys else ():
            old, new = (each.get(self._account_of(group.head), []) for each in (before, keys))
            for key, entry in group.members if old != new else ():
                if not any(counts := (_count_behind(old, key), _count_behind(new, key))):
                    break
                if counts[0] != counts[1]:
                    moved.append(entry)
        return moved

    def put(self, entry: Entry, key: QueueKey) -> EquivalenceClass:
        reserving = self._reserving.get(self._account_of(entry), []) if self._reserving else []
        group, class_key = self.class_of.get(entry), (equivalence_key(entry), _count_behind(reserving, key))
        if group is None or group.key != class_key or key != entry.queue_key:
            self.remove(entry)
            group = self.classes.get(class_key) or self._new_class(class_key, entry)
            entry.queue_key, self.class_of[entry] = key, group
            first = group.members[0][0] if group.members else None
            insort(group.members, (key, entry))
            self.subqueue_of[group].refile(group, first)
        has_position = entry.status.feasible and not entry.request.spec.dry_run
        if (model := awaited_model(entry.request) if has_position else None) != self.model_of.get(entry):
            self._remove_from_model(entry)
            if model:
                self.model_of[entry], self.moved_models[model], self.needs_sorting = model, None, True
                entry.position_key = self._order.key_for_position(entry, model)
                insort(self.by_model.setdefault(model, []), (entry.position_key, entry))
        if model and entry.status.reserved_since is not None:
            self.with_reserved_since[entry] = None
        elif self.with_reserved_since:
            self.with_reserved_since.pop(entry, None)
        return group

    def remove(self, entry: Entry) -> None:
        if group := self.class_of.pop(entry, None):
            first, subqueue = group.members[0][0], self.subqueue_of[group]
            del group.members[bisect_left(group.members, (entry.queue_key,))]
            subqueue.refile(group, first)
            group.unanswered.pop(entry, None)
            self.with_reserved_since.pop(entry, None)
            if not group.members:
                del self.classes[group.key], self.subqueue_of[group]
            if not subqueue.classes:
                del self.subqueues[subqueue.key]
            self._remove_from_model(entry)

    def outcome_of(self, entry: Entry) -> Outcome | None:
        """The latest that is known, which its status may not show yet."""
        group = self.class_of.get(entry)
        return group.explanation.decision.outcome if group and group.explanation else entry.status.outcome

    def in_order(self, model: str, keep: Callable[[Entry], bool] | None = None) -> Iterator[Entry]:
        """The requests that wait for a model, in their order as it is now.

        Once a class is explained, `keep` is asked only about its first request, so a long queue costs little.
        """
        if self._order.has_accounts:
            return (entry for _, entry in self._order.in_turns(model, self._members(model, keep)))
        if keep is None:
            return (entry for _, entry in self.by_model.get(model, ()))
        return heapq.merge(*self._members(model, keep), key=attrgetter("queue_key"))

    def first_unheld(self, model: str, keep: Callable[[Subqueue], bool]) -> Entry | None:
        """The first request of some subqueues of a model that holds no room yet."""
        heads = (self._heads(each) for each in self._subqueues_of(model) if keep(each))
        firsts = (next((entry for entry in own if not entry.status.hold), None) for own in heads)
        return min(filter(None, firsts), key=self._order.key, default=None)

    def heads_that_outrank(self, entry: Entry) -> Iterator[Entry]:
        """The classes that are ahead of a request by rank, or within its account, whatever any account has used."""
        own, ahead = self._order.standing(entry), list[Iterable[Entry]]()
        for subqueue in self._subqueues_of(self.model_of[entry]):
            if (its := self._order.standing(subqueue.head)).rank > own.rank:
                ahead.append(self._heads(subqueue))
            elif its.rank == own.rank and its.account == own.account:
                ahead.append(takewhile(lambda other: other.queue_key < entry.queue_key, self._heads(subqueue)))
        return heapq.merge(*ahead, key=self._order.key)

    def models_in_order(self) -> list[str]:
        if len(self.by_model) < 2:
            return list(self.by_model)
        return sorted(self.by_model, key=lambda model: self._order.key(next(self.in_order(model))))

    def note_ages(self) -> None:
        self._order.note_heads(each.oldest_head for each in self.subqueues.values())

    def sort_again(self) -> None:
        """The order between accounts changes with what they use."""
        self.note_ages()
        self._order.forget_turns()
        for model, queue in self.by_model.items():
            if self._order.has_accounts:
                queue[:] = self._order.in_turns(model, self._members(model, keep=None), is_whole_queue=True)
            else:
                queue[:] = sorted((self._order.key(entry), entry) for _, entry in queue)
            for key, entry in queue:
                entry.position_key = key
            self.moved_models[model] = None

    def position_if_added(self, entry: Entry, model: str) -> int:
        return bisect_left(self.by_model.get(model, []), (self._order.key_for_position(entry, model, joins=False),)) + 1

    def position_of(self, entry: Entry) -> int:
        return bisect_left(self.by_model[self.model_of[entry]], (entry.position_key,)) + 1

    def _account_of(self, entry: Entry) -> str:
        return self._order.account_of(entry).name

    def _new_class(self, key: Hashable, entry: Entry) -> EquivalenceClass:
        group, subqueue = self.classes.setdefault(key, EquivalenceClass(key)), subqueue_for(entry.request)
        self.subqueue_of[group] = self.subqueues.setdefault(subqueue.key, subqueue)
        return group

    def _subqueues_of(self, model: str) -> list[Subqueue]:
        return [each for each in self.subqueues.values() if each.model == model]

    def _heads(self, subqueue: Subqueue) -> Iterator[Entry]:
        return (group.head for _, group in subqueue.classes if group.head in self.model_of)

    def _members(self, model: str, keep: Callable[[Entry], bool] | None) -> Iterator[Iterator[Entry]]:
        """For each subqueue, the requests that have a position."""

        def kept(group: EquivalenceClass) -> Iterable[Member]:
            if keep and group.explanation is None:
                # Each request still has the outcome of its own status.
                return (member for member in group.members if keep(member[1]))
            return group.members if keep is None or keep(group.head) else ()

        return (filter(self.model_of.__contains__, each.in_order(kept)) for each in self._subqueues_of(model))

    def _remove_from_model(self, entry: Entry) -> None:
        if model := self.model_of.get(entry):
            del self.by_model[model][self.position_of(entry) - 1], self.model_of[entry]
            self.moved_models[model], self.needs_sorting = None, True
            if not self.by_model[model]:
                del self.by_model[model]


def _count_behind(keys: list[QueueKey], key: QueueKey) -> int:
    """How many of the reservations with these keys do not bind a request."""
    return len(keys) - bisect_left(keys, key)
