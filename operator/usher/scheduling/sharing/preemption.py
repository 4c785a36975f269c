"""The preemption step: holds the room that other work is to give up, and only then tells that work to stop.

A request that holds room is planned again like any other, so a hold that no longer gives it a place simply ends.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from usher.api.status import Evidence, PreemptionReason, RequirementStatus
from usher.lifecycle.answers import Evicted, HoldCancelled
from usher.lifecycle.clock import Clock
from usher.lifecycle.decisions import is_same_place
from usher.lifecycle.stopping import STOPPING_SECONDS
from usher.model.decision import Decision
from usher.model.pods.occupant import Occupant
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.planning.preemption.grounds import Victim
from usher.planning.preemption.preempt import Situation, Verdict, preempt
from usher.scheduling.entry import Entry
from usher.scheduling.queue.classes import EquivalenceClass, keeps_being_preempted
from usher.scheduling.state import State

# A pod that is still there this long after its grace period hangs, and its room is no longer counted on.
_HUNG_SECONDS = 30.0
# A request that holds the room of pods which have yet to be deleted looks at them again after this long.
_RECHECK_SECONDS = 5.0
# After a search that has found nothing, the next one waits. The more work it looked at, the longer the pause is.
_PAUSE_PER_WORK, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.2, 4.0

_WHY: dict[PreemptionReason, str] = {
    "Guarantee": "to give another account what it is guaranteed",
    "FairShare": "to give another account its fair share",
    "Priority": "for a higher priority in its account",
    "Reservation": "to give reserved nodes back to the request that they were reserved for",
}


def near_unpreemptible_work(request: Request, snapshot: Snapshot) -> Request:
    """Packs the work that cannot be stopped, so that it blocks few nodes when a guarantee is reclaimed."""
    is_free_to_choose = request.preferred_nodes is None and request.strategy == "Pack"
    if request.preemptible or not (is_free_to_choose and request.wants_devices and snapshot.accounts.guaranteed):
        return request
    nodes = (node for node in snapshot.work.unpreemptible_nodes if node not in request.avoided_nodes)
    return replace(request, preferred_nodes=dict.fromkeys(nodes, 0) or None)


def with_preemption(
    state: State, group: EquivalenceClass, request: Request, free: Decision, snapshot: Snapshot, now: float
) -> Verdict:
    """Returns `free`, the decision on the room that is free now, unless other work is to stop for the request."""
    entry, search = group.head, group.last_search
    status, hold = entry.status, entry.status.preemption
    if status.phase != "Pending":
        return Verdict(_place_for_edit(request, free, snapshot, now))
    if now < search.paused_until and not free.fits and not status.held:
        state.active.activate_at(group, search.paused_until)
        return Verdict(free._replace(why_no_preemption=search.why_nothing))
    situation = Situation(now, lambda: _leaving(state, group, now), keeps_being_preempted=keeps_being_preempted(status))
    if hold:
        situation = situation._replace(held=hold.held, held_for=hold.reason)
    verdict = preempt(request, free, snapshot, situation)
    has_failed, pause = not verdict.decision.fits, min(verdict.looked_at * _PAUSE_PER_WORK, _LONGEST_PAUSE)
    search.paused_until = now + pause if has_failed and pause >= _SHORTEST_PAUSE else -math.inf
    search.why_nothing = verdict.decision.why_no_preemption
    search.is_guaranteed = has_failed and verdict.is_within_guarantee
    search.depends_on_ranks = verdict.is_within_share or verdict.decision.eviction is not None
    search.versions = _versions(state)
    if verdict.more_at:
        state.active.activate_at(group, verdict.more_at)
    return verdict


def stop_victims(
    state: State, entry: Entry, held: Sequence[RequirementStatus], victims: Sequence[Victim], now: float
) -> None:
    """Only notes the victims until the API server has the hold. The request is then planned again, and they stop."""
    stored = entry.stored.preemption
    if not (stored and is_same_place(stored.held, held)):
        entry.victims = tuple(each.uid for each in victims)
        return
    entry.victims = ()
    longest_grace = max(math.ceil(state.snapshot.accounts.rules.max_grace_period), 1)
    for victim in victims:
        other = state.entries[victim.uid]
        if victim.work.placed_at is None:
            cancel_hold(state, other, now)
        else:
            message = f"it was stopped {_WHY[victim.reason]}"
            if other.request.namespace == entry.request.namespace:
                message += f", to make room for {entry.request.kind} {entry.request.name}"
            evidence = Evidence(cause="Preempted", message=message, preempted_for=victim.reason)
            state.answer(other, Evicted(evidence, longest_grace), now)
    if victims:
        entry.evicted, entry.evicted_at = tuple(each.uid for each in victims), now


def cancel_hold(state: State, entry: Entry, now: float) -> None:
    entry.victims = ()
    state.answer(entry, HoldCancelled(), now)
    if group := state.waiting.class_of.get(entry):
        state.active.activate(group)


def review_preemptions(state: State, clock: Clock) -> None:
    """Ends the holds that have lasted too long, and tries again the requests that a change of ranks may have helped."""
    rules = state.snapshot.accounts.rules
    for entry in list(state.preempting):
        # A hold normally ends sooner, when a plan finds that its victim hangs. But a paused request is not planned.
        since = max(entry.status.preemption.since if entry.status.preemption else 0.0, entry.evicted_at)
        if not rules.preempts or clock.passed(since + rules.max_grace_period + STOPPING_SECONDS):
            cancel_hold(state, entry, clock.now)
    if not rules.preempts:
        return
    work, shares = _versions(state)
    for group in state.waiting.classes.values():
        if (search := group.last_search).versions is not None:
            has_new_shares = rules.preemption == "FairShare" and search.versions[1] != shares
            if has_new_shares or (search.depends_on_ranks and search.versions[0] != work):
                state.active.activate(group)


def _place_for_edit(request: Request, free: Decision, snapshot: Snapshot, now: float) -> Decision:
    """An edit of a running server stops nothing. But within its guarantee, it may take free room that is reserved."""
    if not (snapshot.reservations and snapshot.accounts.of(request.requester).guarantee):
        return free
    decision = preempt(request, free, snapshot, Situation(now)).decision
    return decision if decision.assigned else free


def _versions(state: State) -> tuple[int, int]:
    snapshot = state.snapshot
    snapshot.fair_shares.refresh(snapshot.accounts, snapshot.supply)
    return snapshot.work.version, snapshot.fair_shares.version


def _leaving(state: State, group: EquivalenceClass, now: float) -> Iterator[Occupant]:
    """The pods that will go without any further eviction, and no later than those of a new victim would."""
    snapshot = state.snapshot
    marked = (uid for other in state.preempting if other is not group.head for uid in other.victims)
    for uid in (*snapshot.work.stopping, *marked):
        not_deleted = [each for each in snapshot.occupants_held_by(uid) if not each.is_terminating]
        if not_deleted and group.head.status.held:
            # Only their deletion will show how long they may take.
            state.active.activate_at(group, now + _RECHECK_SECONDS)
        yield from not_deleted
    if left_over := list(_left_over(state, group.head)):
        state.active.activate_at(group, now + _RECHECK_SECONDS)
        yield from left_over
    # The extra time allows for an API server whose clock is ahead.
    longest_wait = snapshot.accounts.rules.max_grace_period + _HUNG_SECONDS
    for key, gone_by in snapshot.terminating.items():
        if now < gone_by + _HUNG_SECONDS and (occupant := snapshot.occupants.get(key)):
            is_soon = now >= gone_by - longest_wait
            state.active.activate_at(group, gone_by + _HUNG_SECONDS if is_soon else gone_by - longest_wait)
            if is_soon:
                yield occupant


def _left_over(state: State, holder: Entry) -> Iterator[Occupant]:
    """What is left of ended attempts on a request's held nodes, and of its own and its victims', which hold quota.

    A victim with no known pod is Pending again at once. Its place is still assumed until that status is stored, and a
    pod whose creation got no answer is seen later still.
    """
    snapshot, held = state.snapshot, holder.status.held
    nodes = dict.fromkeys(node for each in held if each.assigned for node in each.assigned.nodes)
    elsewhere = map(snapshot.occupants_held_by, (holder.request.uid, *holder.evicted) if held else ())
    for occupant in chain(*map(snapshot.node_index.occupants_of, nodes), *elsewhere):
        if not occupant.is_terminating and state.is_left_over(occupant):
            yield occupant
