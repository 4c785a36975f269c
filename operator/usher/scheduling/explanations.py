"""Tells the requests that got no place why.

An explanation takes about 200 times as long as a decision. So a cycle only asks for one, `explain()` runs between
cycles, and a later cycle gives the result to every member of the class.
"""

import heapq
import math
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from usher.api.queue import FRONT_OF_QUEUE
from usher.lifecycle.answers import Decided
from usher.lifecycle.clock import Clock
from usher.model.decision import Decision, Diagnosis
from usher.model.requests.request import Request
from usher.planning.diagnose import diagnose, is_feasible
from usher.planning.plan import plan
from usher.planning.remedies.patches import to_remedies
from usher.planning.report import report
from usher.scheduling.admission.results import PodCheck
from usher.scheduling.forecast.outlook import outlook_of_dry_run
from usher.scheduling.pod_check import check_pods
from usher.scheduling.queue.classes import EquivalenceClass, Explanation
from usher.scheduling.sharing.preemption import with_preemption
from usher.scheduling.sharing.usage_report import usage_report
from usher.scheduling.state import State

# The figures in a waiting request's status are refreshed this often. Its outcome and reasons can change sooner.
REFRESH_SECONDS = 30.0
# At most this many classes are refreshed in that time, so that a long queue of different requests costs no more.
MOST_REFRESHES = 60
_PART_FOR_OLDEST = 6
_SOONEST_SECONDS = 0.5
_ANSWERS_PER_CYCLE = 200


def explain_if_needed(state: State, group: EquivalenceClass, check: PodCheck, decision: Decision, now: float) -> None:
    """Takes the latest "no" for a class, and asks for an explanation unless the members already have the right one."""
    if state.is_replay:
        _explain_briefly(state, group, check, decision)
    if state.is_replay or group.is_being_explained:
        return
    known = group.explanation
    if (
        known is None
        or (group.unanswered and group not in state.to_answer)
        or group.is_to_be_refreshed
        or known.diagnosis.good_until <= now
        or _summary(known) != (_reasons(decision), _is_feasible(state, group, check), _footprints(check.request))
    ):
        if now < group.explained_at + _SOONEST_SECONDS:
            state.active.activate_at(group, group.explained_at + _SOONEST_SECONDS)
        else:
            group.is_being_explained = True
            state.to_explain.append(group)


def _explain_briefly(state: State, group: EquivalenceClass, check: PodCheck, decision: Decision) -> None:
    """Works out only what later decisions depend on: the outcome, and whether the class is feasible."""
    is_feasible = _is_feasible(state, group, check)
    lasting_cause = "" if is_feasible else plan(check.request, state.snapshot.emptied()).message
    diagnosis = Diagnosis(decision.requirements, is_feasible, lasting_cause=lasting_cause)
    earlier, group.explanation = group.explanation, Explanation(check.request, None, decision, diagnosis, state.changes)
    if earlier and (earlier.diagnosis.feasible, _spent(earlier.decision)) != (is_feasible, _spent(decision)):
        group.unanswered = dict.fromkeys(entry for _, entry in group.members)
    if group.unanswered:
        state.to_answer[group] = None


def _spent(decision: Decision) -> bool:
    return any(one.reason == "BudgetSpent" for each in decision.requirements for one in each.attempted[:1])


def refresh_explanations(state: State, clock: Clock) -> None:
    """If there are too many, those at the front of a queue go first, then those with a patch, and then the oldest."""
    recent = state.refreshes
    while recent and recent[0] + REFRESH_SECONDS <= clock.now:
        recent.popleft()
    if state.is_replay or (len(recent) >= MOST_REFRESHES and not clock.passed(recent[0] + REFRESH_SECONDS)):
        return
    due = [group for group in state.waiting.classes.values() if _is_due_for_refresh(state, group, clock)]
    turns = MOST_REFRESHES - len(recent)
    # A part of the turns goes to the oldest, or they could be left out for ever. A review may have only one turn, so
    # the part is counted across reviews.
    for_oldest = (state.refresh_count % _PART_FOR_OLDEST + turns) // _PART_FOR_OLDEST
    oldest = dict.fromkeys(heapq.nsmallest(for_oldest, due, key=attrgetter("refreshed_at")))
    urgent = heapq.nsmallest(turns - len(oldest), (each for each in due if each not in oldest), key=_urgency)
    for group in (*urgent, *oldest):
        group.is_to_be_refreshed = True
        recent.append(clock.now)
        state.refresh_count += 1
        state.active.activate(group)
    if len(recent) >= MOST_REFRESHES:
        clock.passed(recent[0] + REFRESH_SECONDS)


def _urgency(group: EquivalenceClass) -> tuple[bool, bool, float]:
    status = group.head.status
    is_at_front = status.queue is not None and status.queue.position <= FRONT_OF_QUEUE
    return not is_at_front, not (status.remedies and status.remedies[0].patch), group.refreshed_at


def explain(state: State, group: EquivalenceClass, now: float) -> Explanation | None:
    """The slow part. Returns None if the class is empty, has to wait for a dry run, or fits by now."""
    if not group.members or not (check := check_pods(state, group, now, fresh=False)).can_be_planned:
        return None
    request, credited = check.request, state.credited_to(group.head)
    with state.snapshot_for(group.head) as snapshot:
        decision = plan(request, snapshot)
        if snapshot.accounts.rules.preempts and request.spec.dry_run:
            decision = with_preemption(state, group, request, decision, snapshot, now).decision
        elif snapshot.accounts.rules.preempts:
            decision = decision._replace(why_no_preemption=group.last_search.why_nothing)
        if decision.fits and not request.spec.dry_run:
            return None
        diagnosis = (
            Diagnosis(decision.requirements, True) if decision.assigned else diagnose(request, decision, snapshot)
        )
    if request.has_fallbacks_for_later and not decision.fits:
        patience = f"it waits up to {request.spec.fallback_after} for its first choice before it falls back"
        decision = decision._replace(message=f"{decision.message}; {patience}")
    if check.is_transient:
        diagnosis = diagnosis._replace(feasible=True)
    decision = decision._replace(requirements=diagnosis.requirements)
    if request.wants_report and request.spec.dry_run:
        usage = None if request.usage_query is None else usage_report(state, request, now)
        decision = decision._replace(report=report(request.requester, state.snapshot).but(usage=usage))
    return Explanation(request, credited, decision, diagnosis, replace(state.changes))


def store_explanation(
    state: State, group: EquivalenceClass, result: Explanation | Exception | None, now: float
) -> None:
    group.is_being_explained = group.is_to_be_refreshed = False
    # The cluster may have changed while the class was being explained, so it is tried again.
    state.active.activate(group)
    if isinstance(result, Exception):
        state.fail(group, result)
    if not isinstance(result, Explanation):
        return
    earlier, group.explanation, group.explained_at = group.explanation, result, now
    if result.diagnosis.good_until < math.inf:
        # If the remedy is the same as before, no status changes, and so no review would see its new end.
        state.active.activate_at(group, result.diagnosis.good_until)
    if not result.request.problem:
        group.feasibility = (result.diagnosis.feasible, result.changes.structure)
    is_news = earlier is None or _summary(earlier) != _summary(result) or earlier.diagnosis.good_until <= now
    group.has_outdated_members |= is_news or earlier is None or earlier.diagnosis != result.diagnosis
    # If only the figures have changed, only newcomers get them until the next refresh. That saves many writes.
    if is_news or Clock(now).passed(group.refreshed_at + REFRESH_SECONDS):
        if group.has_outdated_members:
            group.unanswered = dict.fromkeys(entry for _, entry in group.members)
        group.refreshed_at, group.has_outdated_members = now, False
    state.to_answer[group] = None


def answer_with_explanations(state: State, now: float) -> None:
    left = _ANSWERS_PER_CYCLE
    while left and state.to_answer:
        group = next(iter(state.to_answer))
        entries = list(islice(group.unanswered, left)) if group.explanation else []
        if len(entries) < left:
            del state.to_answer[group]
        left -= len(entries)
        try:
            for entry in entries:
                del group.unanswered[entry]
                # While its remedies were being checked, the request may have had places held for it.
                if group.explanation and (entry.request.spec.dry_run or not entry.status.hold):
                    state.answer(entry, _as_answer(group.explanation, entry.request), now)
                if entry.request.spec.dry_run and (outlook := outlook_of_dry_run(state, entry, now)):
                    state.answer(entry, outlook, now)
        except Exception as error:
            state.fail(group, error)


def _as_answer(explanation: Explanation, request: Request) -> Decided:
    decision, diagnosis = explanation.decision, explanation.diagnosis
    remedies = to_remedies(request, explanation.request.stored_spec, diagnosis.proposals)
    return Decided(decision._replace(message=diagnosis.message_for(decision)), diagnosis.feasible, remedies)


def _is_due_for_refresh(state: State, group: EquivalenceClass, clock: Clock) -> bool:
    if group.explanation is None or group.is_being_explained or group.is_to_be_refreshed:
        return False
    may_be_outdated = group.has_outdated_members or group.explanation.changes.cluster != state.changes.cluster
    return may_be_outdated and clock.passed(group.refreshed_at + REFRESH_SECONDS)


def _is_feasible(state: State, group: EquivalenceClass, check: PodCheck) -> bool:
    if check.request.problem:
        return check.is_transient
    if group.feasibility is None or group.feasibility[1] != state.changes.structure:
        group.feasibility = (is_feasible(check.request, state.snapshot), state.changes.structure)
    return group.feasibility[0]


def _summary(explanation: Explanation) -> tuple[object, ...]:
    """The members of a class are told at once if any of this changes."""
    return _reasons(explanation.decision), explanation.diagnosis.feasible, _footprints(explanation.request)


def _reasons(decision: Decision) -> object:
    return decision.reasons_key, decision.why_no_preemption


def _footprints(request: Request) -> object:
    return tuple(each.profile.footprint for each in request.requirements)
