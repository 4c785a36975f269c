"""The rank of running work, and the rank that a waiting request would have."""

from collections.abc import Iterable, Mapping

from usher.accelerators import wanted
from usher.model.pods.resources import add
from usher.model.requests.request import ANY, Candidate, Request
from usher.model.sharing.accounts import Account
from usher.model.sharing.fair_shares import devices_per_pod, first_choices
from usher.model.sharing.ranks import rank_each, rank_of_total
from usher.model.sharing.work import Devices, Rank, Work
from usher.model.snapshot import Snapshot
from usher.planning.filters.own_claims import needs_of


def shares_of(account: Account, snapshot: Snapshot, *, if_it_wanted: bool = False) -> Devices:
    return snapshot.fair_shares.of(account, snapshot.accounts, snapshot.supply, if_it_wanted=if_it_wanted)


def ranks_in(account: Account, snapshot: Snapshot) -> Mapping[str, Rank]:
    """The rank of each piece of an account's work, by uid. It is the same object until something has changed."""
    own, shares = snapshot.work.of(account), shares_of(account, snapshot)
    if own.by_uid and own.ranked_with != (own.version, shares):
        own.ranks, own.ranked_with = rank_each(account, own.by_uid.values(), shares), (own.version, shares)
    return own.ranks


def rank_of_newest(work: Work, snapshot: Snapshot) -> Rank:
    """A quick estimate for work that has just got its room. It may be too low if the work has a high priority."""
    shares = shares_of(work.account, snapshot)
    return rank_of_total(work.account, snapshot.work.of(work.account).devices, work.devices, shares)


def claimed_choices(request: Request, snapshot: Snapshot) -> tuple[tuple[Candidate, int], ...]:
    """The claims of a template want devices of any model. Each comes with its number of pods."""
    return tuple(
        (Candidate(ANY, wanted(), ask.choices[0].devices), requirement.replicas // ask.pods)
        for requirement in request.requirements
        if requirement.profile.has_resource_claims
        for ask in needs_of(request, requirement, snapshot).asks
    )


def wanted_choices(request: Request, snapshot: Snapshot) -> tuple[tuple[Candidate, int], ...]:
    return first_choices(request) + claimed_choices(request, snapshot)


def rank_of_waiting(account: Account, choices: Iterable[tuple[Candidate, int]], snapshot: Snapshot) -> Rank:
    """The rank that a request would have on its first choices, counted after all that its account holds."""
    return rank_after(snapshot.work.of(account).devices, account, choices, snapshot)[0]


def rank_after(
    held: Devices, account: Account, choices: Iterable[tuple[Candidate, int]], snapshot: Snapshot
) -> tuple[Rank, Devices]:
    """The rank of some first choices if their account holds these devices, and the devices that then count ahead.

    Borrowed work takes nothing from a guarantee or a share, so it does not count ahead of later work.
    """
    use, shares = dict(held), shares_of(account, snapshot, if_it_wanted=True)
    models = []
    for candidate, pods in choices:
        options = (
            (each.name, pods * devices_per_pod(candidate, each))
            for each in snapshot.supply.devices
            if candidate.accepts(each)
        )
        ranked = (
            (rank_of_total(account, {**use, model: use.get(model, 0) + devices}, [model], shares), model, devices)
            for model, devices in options
        )
        if (best := max(ranked, default=None)) is None:
            return Rank.BORROWED, held
        _, model, devices = best
        add(use, {model: devices})
        models.append(model)
    rank = rank_of_total(account, use, models, shares)
    return rank, held if rank == Rank.BORROWED else use
