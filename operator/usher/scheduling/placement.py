"""The placement step: tries the active classes in their order, and places each, holds a place or parks it."""

from collections.abc import Callable

from usher.lifecycle.answers import Decided, Delayed, NodesOrdered
from usher.model.decision import Decision
from usher.planning.backfill import backfill_terms
from usher.planning.plan import plan
from usher.planning.preemption.preempt import Verdict
from usher.planning.remedies.advice import advise
from usher.planning.remedies.patches import to_remedies
from usher.planning.shortage import shortage_of
from usher.scheduling.admission.dry_runs import REPLY_SECONDS
from usher.scheduling.admission.results import PodCheck
from usher.scheduling.bad_nodes.steering import around_suspects
from usher.scheduling.entry import Entry
from usher.scheduling.explanations import explain_if_needed
from usher.scheduling.pod_check import check_pods
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.refusing_nodes import plan_around_refusals, without_refusing_nodes
from usher.scheduling.sharing.preemption import cancel_hold, near_unpreemptible_work, stop_victims, with_preemption
from usher.scheduling.state import State

# The queue waits longer for a request that holds places. Its room may have come, and others would take it.
_REPLY_SECONDS_WITH_HOLD = 5.0
_REASONS_THAT_A_POD_CAN_END = {"PodAffinity", "TopologySpread"}


def place_active_classes(state: State, now: float, may_continue: Callable[[], bool]) -> None:
    queue = state.active
    queue.begin_cycle(now)
    # The request for which the queue went back to its front. The cycle does not end before it has got there again.
    went_back_for: Entry | None = None
    while group := queue.pop():
        if went_back_for and queue.order.is_ahead(went_back_for, group.head):
            went_back_for = None
        try:
            check, verdict = _decide(state, group, now)
            if verdict is None:
                _wait_for_check(state, group, check, now)
            elif not (decision := verdict.decision).fits or group.head.request.spec.dry_run:
                _park(state, group, check, decision, now)
            elif queue.has_missed_room and not went_back_for:
                # Room has come free during this pass. The requests that were tried before that have the first claim.
                went_back_for = group.head
                queue.activate(group)
                queue.offer_freed_room(skip_cut_short=True)
            elif decision.assigned:
                _assume(state, group, check, Decided(_with_backfill(state, check, decision)), now)
            elif decision.eviction:
                _preempt(state, group, check, verdict, now)
            else:
                _grow_pools(state, group, check, decision, now)
        except Exception as error:
            state.fail(group, error)
        if not went_back_for and not may_continue():
            break
    queue.end_cycle()


def _decide(state: State, group: EquivalenceClass, now: float) -> tuple[PodCheck, Verdict | None]:
    entry = group.head
    is_fresh = group.explanation is None and not entry.tried
    check = check_pods(state, group, now, fresh=is_fresh)
    if not check.can_be_planned:
        return check, None
    with state.snapshot_for(entry) as snapshot:
        preempts = snapshot.accounts.rules.preempts
        request = around_suspects(check.request, snapshot)
        request = near_unpreemptible_work(request, snapshot) if preempts else request
        free = plan_around_refusals(request, entry.status, snapshot) or plan(request, snapshot)
        if preempts and free.fits:
            # It has a place, so nothing is stopped to get it onto a node that refuses its pods.
            request = without_refusing_nodes(request, entry.status, snapshot)
        verdict = with_preemption(state, group, request, free, snapshot, now) if preempts else Verdict(free)
    # A request whose held room has just come does not wait for a fresh answer, or those behind it would take the room.
    is_final = verdict.decision.assigned or verdict.decision.eviction
    needs_fresh_answer = is_final and not is_fresh and not entry.status.hold
    if needs_fresh_answer and (fresh := check_pods(state, group, now, fresh=True)).pending:
        return fresh, None
    return check, verdict


def _with_backfill(state: State, check: PodCheck, decision: Decision) -> Decision:
    if not state.snapshot.reservations:
        return decision
    return decision._replace(backfill=backfill_terms(check.request, decision.requirements, state.snapshot))


def _wait_for_check(state: State, group: EquivalenceClass, check: PodCheck, now: float) -> None:
    namespace, slow = check.request.namespace, state.dry_runs.slow_namespaces
    if check.delay:
        group.explanation = None
        for _, entry in list(group.members):
            state.answer(entry, Delayed(check.delay), now)
    elif namespace not in slow:
        seconds = _REPLY_SECONDS_WITH_HOLD if group.head.status.hold else REPLY_SECONDS
        if not state.active.wait_for_replies(group, check.pending, now, seconds):
            slow.add(namespace)


def _assume(state: State, group: EquivalenceClass, check: PodCheck, answer: Decided, now: float) -> None:
    """Holds the place for the first request of a class. The next one, if there is one, is tried in its turn."""
    entry = group.head
    entry.admitted = check.request
    group.unanswered.pop(entry, None)
    state.answer(entry, answer, now)
    if state.waiting.class_of.get(entry) is not group:
        state.active.activate_unless_short(group)


def _hold(state: State, group: EquivalenceClass, check: PodCheck, decision: Decision, now: float) -> None:
    request = group.head.request
    remedies = to_remedies(request, request.stored_spec, [advise(request, decision, True, state.snapshot)])
    _assume(state, group, check, Decided(decision, remedies=remedies), now)


def _preempt(state: State, group: EquivalenceClass, check: PodCheck, verdict: Verdict, now: float) -> None:
    entry = group.head
    _hold(state, group, check, verdict.decision, now)
    stop_victims(state, entry, verdict.decision.held, verdict.victims, now)


def _grow_pools(state: State, group: EquivalenceClass, check: PodCheck, decision: Decision, now: float) -> None:
    """Holds the places on existing nodes, and orders the nodes that are missing."""
    entry, request = group.head, group.head.request
    _hold(state, group, check, decision, now)
    # Requests that share a new node wait from the same time, so that all of them take it before any other is tried.
    for order in state.snapshot.ordered_nodes.by_request.get(request.uid, ()):
        own, first = entry.status.provisioning, state.entries[order.placed_by].status.provisioning
        if own and first and first.since < own.since:
            state.answer(entry, NodesOrdered(first.since), now)


def _park(state: State, group: EquivalenceClass, check: PodCheck, decision: Decision, now: float) -> None:
    """Leaves a class out of the active queue until something changes, and has the reason worked out if it is new."""
    entry = group.head
    if entry.status.hold and not entry.request.spec.dry_run:
        cancel_hold(state, entry, now)
        return
    failures = (each.failure for each in decision.requirements if each.failure)
    group.was_cut_short = any(failure.reason == "SearchLimitReached" for failure in failures)
    reasons = {one.reason for each in decision.requirements for one in each.attempted}
    group.awaits_pods_since = state.changes.cluster if reasons & _REASONS_THAT_A_POD_CAN_END else None
    _note_shortage(state, group, check)
    explain_if_needed(state, group, check, decision, now)


def _note_shortage(state: State, group: EquivalenceClass, check: PodCheck) -> None:
    """An earlier shortage is replaced even if it persists, as the request may have more choices or other pods now."""
    entry, snapshot = group.head, state.snapshot
    is_plain = not entry.request.spec.dry_run and state.credited_to(entry) is None
    shortage = shortage_of(check.request, snapshot) if is_plain else None
    has_right = shortage and shortage.may_stop_work(entry.request.uid, -entry.queue_key.negated_priority, snapshot)
    group.shortage, group.shortage_at = None if has_right else shortage, state.changes.structure
    group.must_be_planned = False
