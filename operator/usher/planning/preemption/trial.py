"""Asks the planner whether a request would fit with some other work gone."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import TracebackType
from typing import NamedTuple, Self

from usher.model.pods.occupant import Occupant
from usher.model.pods.resources import add
from usher.model.policies.quota_usage import QuotaUsage
from usher.model.requests.request import Request
from usher.model.sharing.ranks import NO_SHARES, rank_of_total, room_for
from usher.model.sharing.work import Devices, Rank
from usher.model.snapshot import Snapshot
from usher.planning.context import PlanContext
from usher.planning.preemption.grounds import Victim
from usher.planning.refusal import refusal
from usher.planning.search.combinations import Placement, Search
from usher.planning.standing import shares_of


class Fit(NamedTuple):
    search: Search
    placements: Mapping[str, Placement]

    @property
    def fallbacks(self) -> int:
        """How far down their fallback chains the requirements have gone, in all."""
        return sum(each.level for each in self.placements.values())

    @property
    def devices(self) -> Devices:
        total: dict[str, int] = {}
        for each in self.placements.values():
            add(total, each.node_set.charge.devices, len(each.nodes))
        return total

    @property
    def device_count(self) -> int:
        """Unlike `devices`, this leaves out those that admission adds to a pod."""
        return sum(each.node_set.option.count * len(each.nodes) for each in self.placements.values())


class Trial:
    """Takes occupants out of the snapshot. When its `with` block ends, they are all back."""

    def __init__(self, request: Request, snapshot: Snapshot, leaving: Callable[[], Iterable[Occupant]]) -> None:
        """`leaving` gives the occupants that are on their way out anyway. They are gone for the whole block."""
        self.request, self.snapshot, self.account = request, snapshot, snapshot.accounts.of(request.requester)
        # While this is set, the request fits only if its account's whole use then has this rank.
        self.within: Rank | None = None
        self.plans = 0
        self._leaving = leaving
        self._removed: dict[str, list[Occupant]] = {}
        self._use = dict(snapshot.work.of(self.account).devices)
        # What has been removed from the request's namespace, and what a ResourceQuota's status therefore still counts.
        self._credit = QuotaUsage()
        if (credited := snapshot.work.by_uid.get(snapshot.credited or "")) and credited.account == self.account:
            add(self._use, credited.devices, -1)

    def __enter__(self) -> Self:
        self._take_out("", list(self._leaving()))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        for uid in list(self._removed):
            self._put_back(uid)

    def remove(self, victims: Iterable[Victim]) -> None:
        for victim in victims:
            if victim.uid not in self._removed:
                # A deleted pod that is still here is left from an earlier attempt. Stopping this one would not end it.
                occupants = self.snapshot.occupants_held_by(victim.uid)
                self._take_out(victim.uid, (each for each in occupants if not each.is_terminating))
                self._count(victim, -1)

    def restore(self, victims: Iterable[Victim]) -> None:
        for victim in victims:
            if victim.uid in self._removed:
                self._put_back(victim.uid)
                self._count(victim, 1)

    def occupants_of(self, victim: Victim) -> list[Occupant]:
        """The occupants of a victim that has been removed."""
        return self._removed[victim.uid]

    @property
    def shares(self) -> Devices:
        return shares_of(self.account, self.snapshot) if self.within == Rank.FAIR else NO_SHARES

    def room_by_model(self, also_without: Iterable[Victim] = ()) -> dict[str, int] | None:
        """The most devices of each model that the request may take. None if it need not be within any rank."""
        if self.within is None:
            return None
        use, shares = dict(self._use), self.shares
        for victim in also_without:
            add(use, victim.work.devices, -1)
        return {model: max(room_for(model, self.account, use, shares), 0) for model in self.snapshot.supply.possible}

    def search(self) -> Search:
        """No pool grows in it, because work is stopped only for a place that then exists whole."""
        snapshot, credit = self.snapshot, self._credit if self._credit.scopes or self._credit.claims else None
        passes = self.request.passes_reservations or self.within == Rank.GUARANTEED
        request = replace(self.request, most_devices=self.room_by_model(), passes_reservations=passes)
        pools = set(snapshot.catalog.pools)
        freed = replace(snapshot, out_of_stock=pools, credit=credit or snapshot.credit, taken_out=self._removed)
        # Backfill takes only room that is free now.
        freed.reservations = {uid: each.without_backfill() for uid, each in snapshot.reservations.items()}
        return Search(PlanContext(request, freed))

    def fit(self) -> Fit | None:
        self.plans += 1
        search = self.search()
        context = search.context
        if refusal(context.request, context.policies, context.snapshot):
            return None
        if (placements := search.find(context.request.requirements)) is None:
            return None
        fit = Fit(search, placements)
        return fit if self.allows(fit.devices) else None

    def allows(self, devices: Devices) -> bool:
        """Whether the account's use, with these devices added, has the rank that `within` asks for."""
        if self.within is None:
            return True
        use = dict(self._use)
        add(use, devices)
        return rank_of_total(self.account, use, devices, self.shares) >= self.within

    def _count(self, victim: Victim, sign: int) -> None:
        if victim.work.account == self.account:
            add(self._use, victim.work.devices, sign)

    def _take_out(self, uid: str, occupants: Iterable[Occupant]) -> None:
        removed = self._removed[uid] = []
        for occupant in occupants:
            if self.snapshot.remove_occupant(occupant.key):
                removed.append(occupant)
                self._credit_for(occupant, 1)

    def _put_back(self, uid: str) -> None:
        for occupant in self._removed.pop(uid):
            self.snapshot.put_occupant(occupant)
            self._credit_for(occupant, -1)

    def _credit_for(self, occupant: Occupant, sign: int) -> None:
        if occupant.namespace == self.request.namespace and occupant.charged and occupant.bound:
            self._credit.charge(occupant, sign)
