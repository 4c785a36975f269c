"""Follows changes to the accounts, and shows each request its account and its rank."""

from usher.api.status import ACCOUNT_LENGTH, Sharing
from usher.lifecycle.answers import Ranked
from usher.lifecycle.clock import Clock
from usher.model.sharing.accounts import Account
from usher.model.sharing.work import Rank
from usher.planning.standing import rank_of_newest, ranks_in
from usher.scheduling.entry import Entry
from usher.scheduling.queue.fair_order import Standing
from usher.scheduling.state import State
from usher.scheduling.work_tracking import track_work

_UNPLACED = ("Pending", "Evaluated")


def update_accounts(state: State) -> None:
    """Runs before anything is decided, if a policy, a namespace, the catalog or a node has changed."""
    snapshot, were_tracked = state.snapshot, state.snapshot.accounts.are_tracked
    is_first = state.accounts_updated_at is None
    state.accounts_updated_at = state.changes.structure
    if snapshot.update_accounts() and (were_tracked or snapshot.accounts.are_tracked):
        # The policies' statuses and the metrics may have been written since the change, from the old accounts.
        state.changes.note_status()
        for entry in state.entries.values():
            track_work(entry, snapshot)
        state.waiting.sort_again()
        state.active.activate_all()
        state.review_now()
    if (is_first or were_tracked) and not snapshot.accounts.are_shown:
        state.to_rank |= {entry: None for entry in state.entries.values() if entry.status.sharing}


def show_new_ranks(state: State, now: float) -> None:
    """Ranks the requests that have just begun to wait or to run, so that the rank needs no write of its own."""
    entries, state.to_rank, snapshot = state.to_rank, {}, state.snapshot
    for entry in entries:
        if not snapshot.accounts.are_shown:
            state.answer(entry, Ranked(None), now)
        elif work := snapshot.work.by_uid.get(entry.request.uid):
            _show(state, entry, work.account, rank_of_newest(work, snapshot), work.preemptible, now)
        elif entry.status.phase in _UNPLACED:
            _show_waiting(state, entry, state.fair_order.standing(entry), now)
    state.to_rank.clear()


def review_ranks(state: State, clock: Clock) -> None:
    """Sorts the queue again, and corrects the ranks that other requests have changed by coming or going."""
    snapshot, waiting, inputs = state.snapshot, state.waiting, state.fair_order.inputs
    if snapshot.accounts.exist:
        waiting.note_ages()
    if state.is_replay:
        return
    if not snapshot.accounts.are_shown or (inputs == state.ranked_at and not waiting.needs_sorting):
        return
    state.ranked_at = inputs
    if snapshot.accounts.exist:
        waiting.sort_again()
    waiting.needs_sorting = False
    for account, own in list(snapshot.work.by_account.items()):
        ranks = ranks_in(account, snapshot)
        for uid, work in list(own.by_uid.items()):
            _show(state, state.entries[uid], account, ranks[uid], work.preemptible, clock.now)
    for subqueue in list(waiting.subqueues.values()):
        standing = state.fair_order.standing(subqueue.head)
        for entry in [entry for _, group in subqueue.classes for _, entry in group.members]:
            if entry.request.uid not in snapshot.work.by_uid:
                _show_waiting(state, entry, standing, clock.now)


def _show_waiting(state: State, entry: Entry, standing: Standing, now: float) -> None:
    """A request that has a position is counted after those of its account that are ahead of it."""
    rank = standing.rank
    if rank != Rank.BORROWED and state.fair_order.has_accounts and entry in state.waiting.model_of:
        rank = min(rank, Rank(-entry.position_key.negated_rank))
    _show(state, entry, standing.account, rank, entry.request.preemptible, now)


def _show(state: State, entry: Entry, account: Account, rank: Rank, preemptible: bool, now: float) -> None:
    can_be_stopped = preemptible and state.snapshot.accounts.rules.preempts and not account.is_broken
    # A user's name can grow threefold when its case is folded.
    shown, name = entry.status.sharing, account.name[:ACCOUNT_LENGTH]
    if not shown or (shown.account, shown.rank, shown.preemptible) != (name, rank.word, can_be_stopped):
        state.answer(entry, Ranked(Sharing(account=name, rank=rank.word, preemptible=can_be_stopped)), now)
