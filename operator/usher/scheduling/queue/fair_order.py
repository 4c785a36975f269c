"""The order between accounts: by the request's rank, and then by its account's recent use for its weight.

Inside an account, the order is by priority, then by the user's recent use, and then by age.
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from usher.model.requests.queue_key import OrderKey
from usher.model.sharing.accounts import Account
from usher.model.sharing.fair_shares import devices_per_pod
from usher.model.sharing.work import AccountWork, Devices, Rank
from usher.model.snapshot import Snapshot
from usher.planning.standing import claimed_choices, rank_after, rank_of_waiting, wanted_choices
from usher.scheduling.entry import Entry

# Past use is brought up to date once a minute. So what an account holds now counts as a minute of use, or the account
# that is first would take everything that is free.
_STEP_SECONDS = 60.0
_MOST_STANDINGS = 20_000


class Standing(NamedTuple):
    account: Account
    rank: Rank
    account_use: float
    user_use: float
    # What the request would add to its account's use if it got its first choices.
    added_use: float


class _Ahead(NamedTuple):
    """What an account would have once some of its waiting requests had started."""

    added_use: float
    devices: Devices


class _Next(NamedTuple):
    """The next request of a subqueue, and those that follow it. No two have the same key."""

    key: OrderKey
    entry: Entry
    standing: Standing
    rest: Iterator[Entry]


class FairOrder:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._past_from: tuple[object, ...] = ()
        self._past_of_account: dict[str, float] = {}
        self._past_of_user: dict[tuple[str, str], float] = {}
        # Each standing is kept with the versions of its account's work and of the past use that it is for.
        self._standings: dict[Hashable, tuple[Standing, int, int]] = {}
        self._standings_from = -1
        # The age of each account's oldest waiting request, and by model and account, what is ahead of a newcomer.
        self._oldest: dict[str, tuple[float, int]] = {}
        self._queued: dict[tuple[str, str], _Ahead] = {}

    @property
    def has_accounts(self) -> bool:
        return self._snapshot.accounts.exist

    @property
    def inputs(self) -> tuple[object, ...]:
        """The order stays the same for as long as this does."""
        snapshot = self._snapshot
        if not snapshot.accounts.are_tracked:
            return ()
        snapshot.fair_shares.refresh(snapshot.accounts, snapshot.supply)
        return snapshot.fair_shares.version, snapshot.past_use.version, snapshot.work.version

    def account_of(self, entry: Entry) -> Account:
        return self._snapshot.accounts.of(entry.request.requester)

    def standing(self, entry: Entry) -> Standing:
        """It is worked out again only when the account's work, the shares or the past use have changed."""
        request, snapshot = entry.request, self._snapshot
        snapshot.fair_shares.refresh(snapshot.accounts, snapshot.supply)
        if snapshot.fair_shares.version != self._standings_from or len(self._standings) > _MOST_STANDINGS:
            self._standings_from, self._standings = snapshot.fair_shares.version, {}
        claimed = claimed_choices(request, snapshot)
        key = request.namespace, request.spec.user, request.kind, request.hashes.choices, claimed
        standing, work_version, use_version = self._standings.get(key) or (None, 0, 0)
        if standing is None or (held := snapshot.work.of(standing.account)).version != work_version:
            standing = self._without_use(entry)
            held, use_version = snapshot.work.of(standing.account), -1
        if use_version != snapshot.past_use.version:
            standing = self._with_use(standing, request.requester.user, held)
            self._standings[key] = standing, held.version, snapshot.past_use.version
        return standing

    def key(self, entry: Entry) -> OrderKey:
        if not self._snapshot.accounts.exist:
            return OrderKey(queue_key=entry.queue_key)
        return self._key(entry, self.standing(entry))

    def key_for_position(self, entry: Entry, model: str, *, joins: bool = True) -> OrderKey:
        """As `key`, for a request that comes after all that its account already has waiting for the model."""
        if not self._snapshot.accounts.exist:
            return self.key(entry)
        standing = self.standing(entry)
        queue = model, standing.account.name
        ahead = self._queued.get(queue) or _Ahead(0.0, self._snapshot.work.of(standing.account).devices)
        rank, devices = self._rank_after(ahead.devices, entry, standing)
        if joins:
            self._queued[queue] = _Ahead(ahead.added_use + standing.added_use, devices)
        return self._key(entry, standing._replace(rank=rank, account_use=standing.account_use + ahead.added_use))

    def in_turns(
        self, model: str, subqueues: Iterable[Iterable[Entry]], *, is_whole_queue: bool = False
    ) -> Iterator[tuple[OrderKey, Entry]]:
        """Merges the requests of some subqueues lazily, so that the front of a long queue is quick to find.

        Each request that starts adds to its account's use, so the requests of two accounts come to take turns. It
        also uses up a part of its account's guarantee or share, so those behind it may have a lower rank. With
        `is_whole_queue`, the totals are kept for `key_for_position`.
        """
        by_account: dict[Account, list[_Next]] = {}
        for rest in map(iter, subqueues):
            if first := next(rest, None):
                standing = self.standing(first)
                by_account.setdefault(standing.account, []).append(
                    _Next(self._key(first, standing), first, standing, rest)
                )
        totals = self._queued if is_whole_queue else {}
        return heapq.merge(*(self._in_turn(model, account, heads, totals) for account, heads in by_account.items()))

    def forget_turns(self) -> None:
        """Comes before every queue is put in turns again, because some accounts may have left a queue."""
        self._queued = {}

    def note_heads(self, heads: Iterable[Entry]) -> None:
        """Takes the oldest of each subqueue's first requests, from which the age of each account's oldest follows."""
        self._oldest = {}
        for entry in heads:
            name, age = self.account_of(entry).name, entry.queue_key[1:]
            self._oldest[name] = min(age, self._oldest.get(name, age))

    def _in_turn(
        self, model: str, account: Account, heads: list[_Next], totals: dict[tuple[str, str], _Ahead]
    ) -> Iterator[tuple[OrderKey, Entry]]:
        """Yields one account's requests in order, each with a key that counts those before it."""
        added_use = 0.0
        held: Devices = self._snapshot.work.of(account).devices
        heapq.heapify(heads)
        while heads:
            key, entry, standing, rest = heapq.heappop(heads)
            rank, devices = self._rank_after(held, entry, standing)
            following: Entry | None = entry
            if rank < standing.rank:
                # Those ahead have used up the guarantee or the share, so the rest of this subqueue moves back.
                standing = standing._replace(rank=rank)
            else:
                yield OrderKey(key.negated_rank, key.account_use + added_use, *key[2:]), entry
                added_use, held, following = added_use + standing.added_use, devices, next(rest, None)
            if following:
                heapq.heappush(heads, _Next(self._key(following, standing), following, standing, rest))
        totals[model, account.name] = _Ahead(added_use, held)

    def _rank_after(self, held: Devices, entry: Entry, standing: Standing) -> tuple[Rank, Devices]:
        # The room that a request holds while it waits is already among its account's devices.
        if standing.rank == Rank.BORROWED or entry.request.uid in self._snapshot.work.by_uid:
            return standing.rank, held
        return rank_after(held, standing.account, wanted_choices(entry.request, self._snapshot), self._snapshot)

    def _key(self, entry: Entry, standing: Standing) -> OrderKey:
        own = entry.queue_key
        # Accounts with equal use go by their oldest requests, so that priority never decides between them.
        oldest = self._oldest.setdefault(standing.account.name, (own.created, own.arrival))
        return OrderKey(-standing.rank, standing.account_use, oldest, own.negated_priority, standing.user_use, own)

    def _without_use(self, entry: Entry) -> Standing:
        snapshot, account, added = self._snapshot, self.account_of(entry), 0.0
        choices = wanted_choices(entry.request, snapshot)
        for candidate, pods in choices:
            if device := next(filter(candidate.accepts, snapshot.supply.devices), None):
                added += _STEP_SECONDS * self._weighed({device.name: pods * devices_per_pod(candidate, device)})
        return Standing(account, rank_of_waiting(account, choices, snapshot), 0.0, 0.0, added / (account.weight or 1))

    def _with_use(self, standing: Standing, user: str, held: AccountWork) -> Standing:
        self._add_up_past_use()
        account = standing.account
        use = self._past_of_account.get(account.name, 0) + _STEP_SECONDS * self._weighed(held.devices)
        held_by_user = self._weighed(held.devices_by_user.get(user, {}))
        user_use = self._past_of_user.get((account.name, user), 0) + _STEP_SECONDS * held_by_user
        per_weight = use / account.weight if account.weight else math.inf
        return Standing(account, standing.rank, per_weight, user_use, standing.added_use)

    def _add_up_past_use(self) -> None:
        snapshot = self._snapshot
        if (source := (snapshot.fair_shares.version, snapshot.past_use.version)) == self._past_from:
            return
        self._past_from, self._past_of_account, self._past_of_user = source, {}, {}
        for requester, seconds in snapshot.past_use.decayed.items():
            name, use = snapshot.accounts.of(requester).name, self._weighed(seconds)
            self._past_of_account[name] = self._past_of_account.get(name, 0) + use
            self._past_of_user[name, requester.user] = self._past_of_user.get((name, requester.user), 0) + use

    def _weighed(self, amounts: Devices | dict[str, float]) -> float:
        """A device counts as its part of all devices of its model, so a scarce model weighs more."""
        supply = self._snapshot.supply.possible
        return math.fsum([amount / total for model, amount in amounts.items() if (total := supply.get(model))])
