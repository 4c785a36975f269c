"""The steps that depend on time passing or read every waiting request. They run at most once a second."""

import math
from itertools import chain

from usher.api.status import UnsuitablePool
from usher.lifecycle.answers import NodesOrdered, PoolsSkipped
from usher.lifecycle.clock import Clock
from usher.model.requests.queue_key import QueueKey
from usher.scheduling.entry import Entry
from usher.scheduling.errors import CycleError
from usher.scheduling.explanations import refresh_explanations
from usher.scheduling.forecast.outlook import review_forecasts, show_positions
from usher.scheduling.maintenance import review_maintenance
from usher.scheduling.pools.stock_outs import update_stock_outs
from usher.scheduling.pools.unsuitable_pools import has_too_small_nodes, still_unsuitable, with_unsuitable
from usher.scheduling.queue.positions import moved_positions
from usher.scheduling.sharing.accounts import review_ranks
from usher.scheduling.sharing.preemption import review_preemptions
from usher.scheduling.state import Review, State

# The review of so long a queue takes longer than starting a request does. So it runs one part in a cycle, and the
# parts begin this far apart.
_LONG_QUEUE = 1000
_REST_SECONDS = 0.15


def review(state: State, now: float) -> None:
    """The first review after a start or a change of settings is never spread, because placing depends on it."""
    last, clock = state.last_review, Clock(now)
    is_spread = len(state.waiting.class_of) >= _LONG_QUEUE and last.time > -math.inf and not state.is_replay
    current = last if last.next_part else Review(now, state.changes.total)
    end = current.next_part + 1 if is_spread else len(_PARTS)
    for step in chain(*_PARTS[current.next_part : end]):
        try:
            step(state, clock)
        except Exception as error:
            state.errors.append(CycleError("an error in a scheduling cycle", error))
    wake_at = min(current.wake_at, math.inf if clock.wake_at is None else clock.wake_at)
    state.last_review = Review(current.time, current.changes, wake_at, end % len(_PARTS), now + _REST_SECONDS)


def _expire_pools(state: State, clock: Clock) -> None:
    update_stock_outs(state.catalog_status, state.snapshot, state.changes, clock)
    for entry in state.pool_timeouts.restart_for_edited_pools():
        state.answer(entry, NodesOrdered(clock.now), clock.now)
    # A request that skips a pool is in a class of its own.
    for entry in [each.head for each in state.waiting.classes.values() if each.head.status.unsuitable_pools]:
        _skip_pools(state, entry, still_unsuitable(entry, state.snapshot, clock), clock.now)
    out_of_stock = set()
    for name, entries in state.pool_timeouts.overdue(clock).items():
        pool = state.snapshot.catalog.pools[name]
        for entry in entries:
            if state.placeholders.has_delivered(entry, pool) or has_too_small_nodes(entry, pool, state.snapshot):
                _skip_pools(state, entry, with_unsuitable(entry, pool, clock.now), clock.now)
            else:
                out_of_stock.add(name)
    state.overdue_pools = sorted(out_of_stock)


def _skip_pools(state: State, entry: Entry, pools: tuple[UnsuitablePool, ...], now: float) -> None:
    if pools != entry.status.unsuitable_pools:
        state.answer(entry, PoolsSkipped(pools), now)
        _decide_again(state, entry)


def _decide_again(state: State, entry: Entry) -> None:
    if group := state.waiting.class_of.get(entry):
        group.unanswered[entry] = None
        state.active.activate(group)


def _reserve_nodes(state: State, clock: Clock) -> None:
    for entry, answer in state.reservations.review(clock):
        state.answer(entry, answer, clock.now)
    keys: dict[str, list[QueueKey]] = {}
    for each in sorted(state.snapshot.reservations.values(), key=lambda each: each.queue_key):
        keys.setdefault(each.account or "", []).append(each.queue_key)
    if state.waiting.reserving_count != len(state.snapshot.reservations):
        # Remedies must not count on nodes that are now reserved, and may count on those that no longer are.
        for group in state.waiting.classes.values():
            group.note_outdated()
    for entry in state.waiting.set_reserving(keys):
        state.reindex(entry)
        _decide_again(state, entry)


def _move_positions(state: State, clock: Clock) -> None:
    if not state.is_replay:
        show_positions(state, moved_positions(state.waiting), clock.now)


def _end_patience(state: State, clock: Clock) -> None:
    for entry in list(state.patient):
        if clock.passed(entry.falls_back_at):
            entry.fell_back_at = entry.falls_back_at
            state.reindex(entry)
            state.reservations.choose_again(entry)
            _decide_again(state, entry)


def _retry_after_new_pods(state: State, clock: Clock) -> None:
    """A new pod frees no room, but it may be the one that a pod affinity or a spread constraint waits for."""
    for group in state.waiting.classes.values():
        if group.awaits_pods_since not in (None, state.changes.cluster):
            state.active.activate(group)


def _forget_unused_dry_runs(state: State, clock: Clock) -> None:
    state.dry_runs.drop_unused(clock.now)


_PARTS = (
    (_expire_pools, review_maintenance, review_preemptions),
    (review_ranks,),
    (_end_patience, _reserve_nodes),
    # These two change the same statuses, which then need only one write.
    (_move_positions, review_forecasts),
    (_retry_after_new_pods, refresh_explanations, _forget_unused_dry_runs),
)
