"""Keeps what the snapshot says that each account holds and wants equal to what the statuses name."""

from collections.abc import Sequence

from usher.api.status import RequestStatus, RequirementStatus
from usher.lifecycle.attempt import unfinished_count
from usher.model.pods.resources import add_count
from usher.model.sharing.fair_shares import Demand
from usher.model.sharing.work import Seniority, Work
from usher.model.snapshot import Snapshot
from usher.planning.refusal import effective_priority
from usher.planning.standing import claimed_choices, wanted_choices
from usher.scheduling.entry import Entry

_PLACED = ("Starting", "Running")


def track_work(entry: Entry, snapshot: Snapshot) -> bool:
    """Returns whether the change may help a waiting request, although no pod has gone."""
    request, status, uid = entry.request, entry.status, entry.request.uid
    earlier = snapshot.work.by_uid.get(uid)
    counts = snapshot.accounts.are_tracked and not request.spec.dry_run
    is_stopping = counts and status.phase == "Stopping" and not _moves_to(status)
    if is_stopping:
        snapshot.work.stopping[uid] = None
    else:
        snapshot.work.stopping.pop(uid, None)
    places, is_wanting = _places(status) if counts else (), counts and _is_wanting(status)
    claimed = claimed_choices(request, snapshot) if is_wanting else ()
    source = snapshot.accounts if counts else None, request, places, status.placed_at, is_wanting, claimed
    # The accounts are compared by identity, because comparing their contents is slow.
    if entry.tracked_from is None or source[0] is not entry.tracked_from[0] or source[1:] != entry.tracked_from[1:]:
        entry.tracked_from = source if counts else None
        snapshot.work.put(uid, _work(entry, places, snapshot) if places else None)
        snapshot.fair_shares.put(uid, _demand(entry, snapshot) if is_wanting else None)
    if earlier is None:
        return False
    if is_stopping:
        # Its account now uses less, and whatever else has to stop for a waiting request can stop at the same time.
        return snapshot.accounts.rules.preempts and not (status.stopping and status.stopping.reason == "Preempted")
    return _has_given_way(earlier, snapshot.work.by_uid.get(uid))


def _has_given_way(earlier: Work, later: Work | None) -> bool:
    """Whether the work now has fewer devices, or a lower priority."""
    if later is None or later.priority < earlier.priority:
        return True
    return any(later.devices.get(model, 0) < devices for model, devices in earlier.devices.items())


def _moves_to(status: RequestStatus) -> Sequence[RequirementStatus]:
    return status.update.requirements if status.update and status.update.outcome == "Assigned" else ()


def _places(status: RequestStatus) -> Sequence[RequirementStatus]:
    return status.requirements if status.phase in _PLACED else _moves_to(status) or status.held


def _is_wanting(status: RequestStatus) -> bool:
    """A new request counts once it is known to be feasible. One that has run before counts between its attempts too."""
    if status.phase == "Pending" and any(map(_has_spent_budget, status.requirements)):
        return False
    is_live = status.phase in (*_PLACED, "Pending", "Stopping")
    return is_live and (status.feasible is True or (status.feasible is None and status.attempt > 0))


def _has_spent_budget(requirement: RequirementStatus) -> bool:
    """Whether its first choice cannot start for that reason, so that a share kept for it would go unused."""
    return bool(requirement.attempted) and requirement.attempted[0].reason == "BudgetSpent"


def _demand(entry: Entry, snapshot: Snapshot) -> Demand | None:
    requester, choices = entry.request.requester, wanted_choices(entry.request, snapshot)
    return Demand(snapshot.accounts.of(requester), requester, choices) if choices else None


def _work(entry: Entry, places: Sequence[RequirementStatus], snapshot: Snapshot) -> Work:
    request, status, terms = entry.request, entry.status, entry.status.terms
    devices: dict[str, int] = {}
    for each in places:
        if assigned := each.assigned:
            add_count(devices, assigned.accelerator, assigned.count * unfinished_count(each))
            if assigned.resource and (own := assigned.own_claims) and own.count:
                add_count(devices, own.models[0], own.count * unfinished_count(each))
    if status.phase == "Pending":
        preemptible, placed_at = request.preemptible, None
        held_since = status.preemption.since if status.preemption else None
        since = held_since or (status.provisioning.since if status.provisioning else 0.0)
    else:
        # A server that is moving to an edited spec cannot be stopped again until it has moved.
        preemptible = status.phase in _PLACED and request.preemptible_under(terms.preemptible if terms else None)
        placed_at, held_since = status.placed_at or 0.0, terms.held_since if terms else None
        since = held_since or placed_at
    name = request.namespace, request.name, request.kind
    priority = effective_priority(request, snapshot)
    seniority = Seniority(preemptible, -priority, since, held_since is None, request.created, name)
    nodes = tuple(dict.fromkeys(node for each in places if each.assigned for node in each.assigned.nodes if node))
    account, awaits_new_nodes = snapshot.accounts.of(request.requester), bool(placed_at is None and status.provisioning)
    work = Work(request.uid, request.requester, account, seniority, devices, nodes, placed_at, awaits_new_nodes)
    backfill = terms.backfill if terms else None
    return work._replace(can_be_stopped_for=backfill.reserved_for) if backfill and backfill.can_be_stopped else work
