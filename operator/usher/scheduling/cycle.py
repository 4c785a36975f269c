"""One scheduling cycle.

It is deterministic, and does no I/O: what it needs from the API server is asked for in its result, and arrives later as
an event. It changes the state that it is given, because its speed comes from the indexes there. To ask "what if?", run
it on `state.fork()`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from usher.api import names
from usher.lifecycle.answers import Answer, Reserved
from usher.lifecycle.clock import Clock
from usher.model.requests.request import Request
from usher.scheduling.admission.dry_runs import DryRun
from usher.scheduling.errors import CycleError
from usher.scheduling.explanations import answer_with_explanations
from usher.scheduling.forecast.outlook import forecast_front, show_positions
from usher.scheduling.placement import place_active_classes
from usher.scheduling.pod_check import start_checks
from usher.scheduling.pod_groups import GroupKey
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.queue.positions import new_position
from usher.scheduling.review import review
from usher.scheduling.sharing.accounting import account_for_usage
from usher.scheduling.sharing.accounts import show_new_ranks, update_accounts
from usher.scheduling.sharing.ended_work import stops_for_ended_work
from usher.scheduling.state import State


class Cycle(NamedTuple):
    """What a cycle has decided, and what it needs."""

    time: float
    # By the uid of the request. The caller passes them to `advance()` before it applies any other event.
    answers: Mapping[str, Sequence[Answer]]
    # The uids of the requests whose pods have changed.
    affected_requests: Sequence[str]
    # The caller answers each of these with an event: DryRunAnswered, HomeClaimAnswered and Explained.
    dry_runs: Sequence[DryRun]
    home_claims: Sequence[Request]
    to_explain: Sequence[EquivalenceClass]
    # The pod groups whose WorkloadAssignments may have to be created, changed or deleted.
    changed_groups: Sequence[GroupKey]
    errors: Sequence[CycleError]
    # When the next cycle is due if no event comes.
    wake_at: float


def schedule(state: State, now: float, may_continue: Callable[[], bool] = lambda: True) -> Cycle:
    """`may_continue` is asked after each request. When it says no, the next cycle goes on where this one stopped."""
    state.snapshot.now = now
    try:
        _run_steps(state, now, may_continue)
    except Exception as error:
        state.errors.append(CycleError("an error in a scheduling cycle", error))
    return _collect(state, now)


def _run_steps(state: State, now: float, may_continue: Callable[[], bool]) -> None:
    # 1. Changes: follow those to pod groups, to the accounts and their past use, and to a policy that caps priorities.
    # If work has just ended, the other steps are left to the next cycle, in which its account no longer holds it.
    if state.pods.groups.changed:
        _follow_pod_groups(state)
    if state.accounts_updated_at != state.changes.structure:
        update_accounts(state)
    account_for_usage(state, now)
    if state.is_order_stale:
        _reorder(state)
    if stops_for_ended_work(state):
        return
    # 2. Review: bad nodes, pools, maintenance, holds, reservations, and stale ranks, positions and explanations.
    if now >= state.bad_nodes.wake_at:
        state.bad_nodes.review(now)
    if now >= state.review_at:
        review(state, now)
    # 3. Explanations: give those that have arrived to the requests that they are for.
    answer_with_explanations(state, now)
    # 4. Admission: ask for the dry runs and home claims that new requests need.
    start_checks(state, now)
    # 5. Placement: give each active class free room, grow a pool for it, stop other work for it, or else park it.
    place_active_classes(state, now, may_continue)
    # 6. Positions: give each request whose status has changed its rank, its position and its expected start.
    if state.to_rank:
        show_new_ranks(state, now)
    _show_positions(state, now)


def _follow_pod_groups(state: State) -> None:
    """This comes first, so that the place of a pod that has gone is held before any other request can take it."""
    keys, state.pods.groups.changed = state.pods.groups.changed, {}
    state.changed_groups += keys
    for entry in filter(None, (state.by_name.get((names.WORKLOAD, *key)) for key in keys)):
        entry.assumed_from = state.pods.affected_requests[entry.request.uid] = None
        state.reindex(entry)


def _reorder(state: State) -> None:
    state.is_order_stale = False
    for entry in list(state.waiting.class_of):
        state.reindex(entry, reorder=True)
    state.active.activate_all()


def _show_positions(state: State, now: float) -> None:
    entries, state.to_position = state.to_position, {}
    if entries and not state.is_replay:
        positions = ((entry, position) for entry in entries if (position := new_position(state.waiting, entry)))
        for model in show_positions(state, positions, now):
            forecast_front(state, model, Clock(now))
    for entry in entries:
        if entry.status.reserved_since and (entry.status.feasible is False or entry.request.spec.dry_run):
            state.answer(entry, Reserved(None), now)
    state.to_position.clear()


def _collect(state: State, now: float) -> Cycle:
    answers, state.answers = state.answers, {}
    to_explain, state.to_explain = state.to_explain, []
    groups, state.changed_groups = state.changed_groups, []
    affected, errors = list(state.pods.affected_requests), list(state.errors)
    state.pods.affected_requests.clear()
    state.errors.clear()
    dry_runs, home_claims = state.dry_runs.take_wanted(), state.home_claims.take_wanted()
    return Cycle(now, answers, affected, dry_runs, home_claims, to_explain, groups, errors, state.wake_at)
