"""Words the decision on a request that other work has to stop for, and the reasons why none is stopped for another."""

from collections.abc import Mapping

from usher.accelerators import covers
from usher.api.status import Failure, PreemptionReason, RequirementStatus
from usher.model.decision import Decision, Eviction
from usher.model.requests.request import Request
from usher.model.sharing.work import Rank
from usher.model.snapshot import Snapshot
from usher.model.wording import count, listed
from usher.planning.reasons.attempts import placed_status, shortened, unavailable
from usher.planning.search.combinations import Placement, Search
from usher.planning.standing import rank_of_waiting, wanted_choices

_NO_ROOM = ("AcceleratorUnavailable", "AllAcceleratorsUnavailable")
_RIGHTS: dict[PreemptionReason, str] = {
    "Guarantee": "it is within its account's guarantee",
    "FairShare": "it is within its account's fair share",
    "Priority": "it has a higher priority in its account",
    "Reservation": "that work runs on nodes which are reserved for it",
}


def decision(search: Search, placements: Mapping[str, Placement], eviction: Eviction, free: Decision) -> Decision:
    """The message gives only numbers, because the work that stops may be in other namespaces."""
    request = search.context.request
    work = "other work"
    if eviction.requests:
        work = count(eviction.requests, "request") + (
            f" with {count(eviction.devices, 'device')}" * bool(eviction.devices)
        )
    action = f"it would stop {work}" if request.spec.dry_run else f"waiting for {work} to stop"
    if request.spec.dry_run and not eviction.requests:
        action = "it would take room that other work is giving up"
    message = f"{action}, because {_RIGHTS[eviction.reason]}"
    now = {each.name: each for each in free.requirements}
    held = shortened(
        _with_reasons_of(now.get(each.name), placed_status(search, each, placements)) for each in request.requirements
    )
    statuses = tuple(
        each.but(
            attempted=(*each.attempted[:-1], each.attempted[-1].but(reason="Preempting", message=message)),
            assigned=None,
            failure=Failure(reason="Preempting", message=message),
        )
        for each in held
    )
    had_fallback = any(each.level for each in placements.values())
    return Decision(unavailable(request.requirements), message, statuses, had_fallback, held=held, eviction=eviction)


def with_reasons_of(free: Decision, assigned: Decision) -> Decision:
    now = {each.name: each for each in free.requirements}
    requirements = shortened(_with_reasons_of(now.get(each.name), each) for each in assigned.requirements)
    return assigned._replace(requirements=requirements)


def _with_reasons_of(now: RequirementStatus | None, placed: RequirementStatus) -> RequirementStatus:
    """The choices that were passed over keep the reasons that they have on the cluster as it is."""
    known = {each.accelerator: each for each in (now.attempted if now else ()) if each.reason != "Assigned"}
    *passed_over, taken = placed.attempted
    return placed.but(attempted=(*(known.get(each.accelerator, each) for each in passed_over), taken))


def why_not(
    request: Request, free: Decision, snapshot: Snapshot, *, is_within_guarantee: bool, is_too_young: bool
) -> str:
    """The guarantee is mentioned only if room is what the request lacks. Beside a quota, it would read as the cause."""
    account, lacks_room = snapshot.accounts.of(request.requester), free.outcome in _NO_ROOM
    if is_within_guarantee and lacks_room:
        return "it is within its account's guarantee, but stopping all borrowed work would not make room for it"
    if is_too_young:
        return "work that it could stop has not yet run for the catalog's minimumRuntime"
    models = [candidate.name for each in request.requirements for candidate in each.candidates]
    keys = [key for key in account.guarantee if any(covers(key, model) or covers(model, key) for model in models)]
    if keys and lacks_room and rank_of_waiting(account, wanted_choices(request, snapshot), snapshot) < Rank.GUARANTEED:
        guarantee = listed([f"{account.guarantee[key]} {key}" for key in keys], most=3)
        return f"its account is guaranteed {guarantee}, and stops other work only to stay within that"
    return ""
