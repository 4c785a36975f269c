"""Decides whether other work is stopped for a request, and which. It is asked after the request has been planned."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import NamedTuple

from usher.api.status import PreemptionReason, RequirementStatus
from usher.model.decision import Decision, Eviction
from usher.model.pods.occupant import Occupant
from usher.model.pods.resources import add
from usher.model.requests.request import Request
from usher.model.sharing.ranks import rank_each
from usher.model.sharing.work import Devices, Rank, Seniority, Work
from usher.model.snapshot import Snapshot
from usher.planning.plan import plan
from usher.planning.preemption.grounds import RECLAIM, Candidates, Grounds, Victim, grounds_after_reclaim
from usher.planning.preemption.order import usable_node_sets, victims_in_order
from usher.planning.preemption.trial import Fit, Trial
from usher.planning.preemption.victims import fewest_victims
from usher.planning.reasons import preempting
from usher.planning.refusal import effective_priority
from usher.planning.search.feasible_nodes import FeasibleNodes

_MOST_REPLACEMENTS_TRIED = 8
_MOST_COMBINATIONS_TRIED = 256
# No eviction can change these outcomes.
_HOPELESS = ("Denylisted", "OtherFailure")


class Situation(NamedTuple):
    """What the scheduling cycle knows that the snapshot does not."""

    now: float
    # Gives the occupants that are on their way out. Their room can be had without stopping anything.
    leaving: Callable[[], Iterable[Occupant]] = tuple
    # The places that are already held for the request while other work stops, and why.
    held: Sequence[RequirementStatus] = ()
    held_for: PreemptionReason = "Guarantee"
    # The request's last two attempts were both stopped for other work.
    keeps_being_preempted: bool = False


@dataclass
class Verdict:
    # The decision that was given, unless other work is to stop for the request.
    decision: Decision
    victims: Sequence[Victim] = ()
    # The rest describe a search that has found nothing. The request had the right to stop other accounts' work, either
    # for its guarantee, or for its guarantee and its fair share together.
    is_within_guarantee: bool = False
    is_within_share: bool = False
    # When work that is too young now may be stopped.
    more_at: float | None = None
    # How many pieces of work the search looked at.
    looked_at: int = 0


def preempt(request: Request, free: Decision, snapshot: Snapshot, situation: Situation) -> Verdict:
    """`free` is the decision on the room that is free now."""
    verdict, account = Verdict(free), snapshot.accounts.of(request.requester)
    if account.is_broken or free.outcome in _HOPELESS or (free.assigned and not free.had_fallback):
        return verdict
    grounds: list[Grounds] = list(RECLAIM) if account.guarantee else []
    if not free.fits:
        is_often_stopped, has_backfill = situation.keeps_being_preempted, request.uid in snapshot.work.backfill
        grounds += grounds_after_reclaim(snapshot, keeps_being_preempted=is_often_stopped, has_backfill=has_backfill)
    possible = [Candidates(request, each, snapshot, situation.now) for each in grounds]
    if situation.held:
        request = replace(request, preferred_nodes=dict.fromkeys(_nodes_of(situation.held), 0))
    tried_on = replace(snapshot, ignores_quota_status=True) if situation.held else snapshot
    if snapshot.catalog.maintenance and not situation.held:
        # Nothing is stopped for a place that a maintenance window may have closed by the time that it is free.
        tried_on = replace(snapshot, start_delay=snapshot.accounts.rules.max_grace_period)
    trial = Trial(request, tried_on, situation.leaving)
    search = _Search(trial, verdict, situation)
    if situation.held or any(map(search.may_apply, possible)):
        now, lacks_quota = situation.now, _lacks_quota(free)
        with trial:
            search.run([Candidates(request, each, snapshot, now, lacks_quota=lacks_quota) for each in grounds])
        if search.fit and not verdict.victims and (placed := _placed_at_once(search.fit, snapshot)):
            verdict.decision = preempting.with_reasons_of(free, placed)
    else:
        search.take_note_of(possible)
    if not verdict.decision.fits:
        why = preempting.why_not(
            request, free, snapshot, is_within_guarantee=verdict.is_within_guarantee, is_too_young=bool(verdict.more_at)
        )
        verdict.decision = free._replace(why_no_preemption=why)
    return verdict


def _lacks_quota(free: Decision) -> bool:
    reasons = (one.reason for each in free.requirements for one in each.attempted)
    return free.outcome == "TooManyAssignments" or "QuotaExceeded" in reasons


def _placed_at_once(fit: Fit, snapshot: Snapshot) -> Decision | None:
    """A fit with no victims may be on room that is free already, such as a reserved node. It then needs no hold."""
    decision = plan(fit.search.context.request, replace(snapshot, out_of_stock=set(snapshot.catalog.pools)))
    return decision if decision.assigned and _fallbacks(decision.requirements) <= fit.fallbacks else None


class _Search:
    def __init__(self, trial: Trial, verdict: Verdict, situation: Situation) -> None:
        self._trial, self._verdict, self._situation = trial, verdict, situation
        free = self._free = verdict.decision
        self.fit: Fit | None = None
        # A place is worth stopping work for if it is on a better choice than the free one, or spares a new node.
        self._most_fallbacks = (
            _fallbacks(free.requirements) - 1 if free.assigned else _fallbacks(free.held) if free.fits else math.inf
        )

    def may_apply(self, candidates: Candidates) -> bool:
        """A quick test, so that a request with no right to any room costs next to nothing."""
        grounds, trial = candidates.grounds, self._trial
        if grounds.own_up_to is not None and not candidates.own:
            return False
        trial.within = grounds.within
        if (room := trial.room_by_model(candidates.own)) is None:
            return True
        devices = [each for each in trial.snapshot.supply.devices if room[each.name]]
        if devices and any(each.profile.has_resource_claims for each in trial.request.requirements):
            return True
        wishes = ((each.replicas, candidate) for each in trial.request.requirements for candidate in each.candidates)
        return any(
            candidate.accepts(device) and pods * (candidate.per_pod or 1) <= room[device.name]
            for pods, candidate in wishes
            for device in devices
        )

    def take_note_of(self, tried: Iterable[Candidates]) -> None:
        verdict = self._verdict
        for candidates in tried:
            verdict.looked_at += candidates.looked_at
            verdict.more_at = min(filter(None, (verdict.more_at, candidates.more_at)), default=None)

    def run(self, possible: Sequence[Candidates]) -> None:
        held = self._situation.held
        if held:
            self._trial.within = None
            fit = self._trial.fit()
            # A request that has been edited to take more devices has to show its right to them again.
            is_as_held = fit and fit.device_count <= _devices_in(held)
            if fit and is_as_held and fit.fallbacks <= min(_fallbacks(held), self._most_fallbacks):
                self._found(self._situation.held_for, fit, [])
                return
        # The victims of a hold are found again from its nodes, so a crash loses nothing.
        for only_nodes in (_nodes_of(held), None) if held else (None,):
            if any(self._try(candidates, level, only_nodes) for candidates, level in self._in_order(possible)):
                return
        self.take_note_of(possible)

    def _in_order(self, possible: Sequence[Candidates]) -> Iterator[tuple[Candidates, int]]:
        """Yields each rule with each level of the fallback chain. Reclaiming any level comes before other rules."""
        search = self._trial.search()
        longest = max(sum(1 for _ in search.levels(each)) for each in self._trial.request.requirements)
        levels = range(int(min(longest, self._most_fallbacks + 1)))
        usable = [each for each in possible if self.may_apply(each)]
        reclaims = [each for each in usable if each.grounds in RECLAIM]
        for level in levels:
            yield from ((each, level) for each in reclaims if each.grounds == RECLAIM[0] or each.can_have_replacements)
        yield from ((each, level) for each in usable if each not in reclaims for level in levels)

    def _try(self, candidates: Candidates, level: int, only_nodes: Collection[str] | None) -> bool:
        """Returns whether the search is over."""
        trial, verdict, grounds = self._trial, self._verdict, candidates.grounds
        trial.within = grounds.within
        if not all(node_sets := usable_node_sets(trial, candidates, level)):
            return False
        if grounds.within and grounds.own_up_to is None and any(map(trial.allows, _devices_of_each_choice(node_sets))):
            verdict.is_within_guarantee |= grounds.within == Rank.GUARANTEED
            verdict.is_within_share = True

        def is_good(fit: Fit) -> bool:
            is_at_level = all(each.level <= level for each in fit.placements.values())
            return is_at_level and fit.fallbacks <= self._most_fallbacks

        for _ in range(_MOST_REPLACEMENTS_TRIED):
            ordered = victims_in_order(node_sets, candidates, only_nodes)
            if ordered is None or (victims := fewest_victims(trial, ordered, is_good)) is None:
                return False
            fit = trial.fit()
            if fit and self._keeps_its_rank(fit, victims) and not candidates.rule_out_irreplaceable(victims):
                # Room that is coming free anyway goes by the order of the queue, unless it is guaranteed.
                if victims or grounds.reason == "Guarantee" or self._situation.held:
                    self._found(grounds.reason, fit, victims)
                return True
            trial.restore(victims)
            if grounds.others_up_to != Rank.GUARANTEED:
                break
        return False

    def _keeps_its_rank(self, fit: Fit, victims: Sequence[Victim]) -> bool:
        """Work with several models can make an account's use look Fair in total, and yet leave the request Borrowed."""
        trial = self._trial
        if trial.within != Rank.FAIR:
            return True
        request, snapshot, gone = trial.request, trial.snapshot, {trial.snapshot.credited, *(v.uid for v in victims)}
        seniority = Seniority(request.preemptible, -effective_priority(request, snapshot), math.inf)
        new = Work("", request.requester, trial.account, seniority, fit.devices, (), None)
        staying = (work for uid, work in snapshot.work.of(trial.account).by_uid.items() if uid not in gone)
        return rank_each(trial.account, (*staying, new), trial.shares)[""] >= Rank.FAIR

    def _found(self, reason: PreemptionReason, fit: Fit, victims: Sequence[Victim]) -> None:
        running = [each.work for each in victims if each.work.placed_at is not None]
        eviction = Eviction(reason, len(running), sum(sum(work.devices.values()) for work in running))
        self._verdict.decision = preempting.decision(fit.search, fit.placements, eviction, self._free)
        self._verdict.victims, self.fit = victims, fit


def _devices_of_each_choice(node_sets: Sequence[Sequence[FeasibleNodes]]) -> Iterator[Devices]:
    """What the whole request takes, for each way to choose one kind of node for every requirement."""
    for chosen in islice(product(*node_sets), _MOST_COMBINATIONS_TRIED):
        devices: dict[str, int] = {}
        for each in chosen:
            add(devices, each.charge.devices, each.requirement.replicas)
        yield devices


def _devices_in(placed: Iterable[RequirementStatus]) -> int:
    return sum(each.assigned.count * len(each.assigned.nodes) for each in placed if each.assigned)


def _fallbacks(placed: Iterable[RequirementStatus]) -> int:
    return sum(len(each.attempted) - 1 for each in placed)


def _nodes_of(placed: Iterable[RequirementStatus]) -> list[str]:
    return sorted({node for each in placed if each.assigned for node in each.assigned.nodes})
