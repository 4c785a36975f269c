"""Keeps the list of which pod has which place. `assigned.nodes` and `group.placed` always have the same lengths."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from usher.api.pod_groups import PodGroup
from usher.api.status import MAX_REQUIREMENTS, RequestStatus, RequirementStatus
from usher.model.pods.pod import Pod, Slot
from usher.model.workloads.group_spec import placed_pods


class Place(NamedTuple):
    requirement: str
    node: str
    # The uid of its pod. It is empty while the place is held for a replacement.
    uid: str


def places_of(status: RequestStatus) -> list[Place]:
    placed = placed_pods(status)
    return [
        Place(each.name, node, uid)
        for each in status.requirements
        if each.assigned
        for node, uid in zip(each.assigned.nodes, placed.get(each.name, ()), strict=False)
    ]


def pods_by_slot(status: RequestStatus, pods: Mapping[str, Pod]) -> dict[Slot, Pod]:
    return {
        Slot(status.attempt, name, number): pods[uid]
        for name, uids in placed_pods(status).items()
        for number, uid in enumerate(uids)
        if uid in pods
    }


def waiting_counts(status: RequestStatus) -> tuple[tuple[str, int], ...] | None:
    """All that the planner is asked depends on these numbers, and not on which pods they are."""
    waiting = status.group.waiting if status.group else None
    return None if waiting is None else tuple(sorted((name, len(uids)) for name, uids in waiting.items()))


def with_group(status: RequestStatus, **changes: object) -> RequestStatus:
    group = (status.group or PodGroup()).but(**changes)
    return status if group == status.group else status.but(group=group)


def with_places(status: RequestStatus, places: Iterable[Place]) -> RequestStatus:
    """A requirement stays listed when it has no place left, because its model is that of any pod that joins later."""
    by_name: dict[str, list[Place]] = {each.name: [] for each in status.requirements}
    for place in places:
        by_name[place.requirement].append(place)
    requirements = tuple(
        each.but(assigned=each.assigned and each.assigned.but(nodes=tuple(one.node for one in by_name[each.name])))
        for each in status.requirements
    )
    status = status if requirements == status.requirements else status.but(requirements=requirements)
    return with_group(status, placed={name: tuple(one.uid for one in own) for name, own in by_name.items()})


def with_first_pods(status: RequestStatus) -> RequestStatus:
    """Gives the places of an attempt that has just begun to the pods that they were found for."""
    return with_group(status, placed=status.group and status.group.waiting, waiting=None, held_until=None)


def with_joined_pods(status: RequestStatus, found: Sequence[RequirementStatus]) -> RequestStatus:
    """Adds the places that were found for the waiting pods. Each ends the hold on one place of its requirement."""
    waiting, places = (status.group.waiting if status.group else None) or {}, places_of(status)
    for each in found:
        nodes = each.assigned.nodes if each.assigned else ()
        new = [Place(each.name, node, uid) for node, uid in zip(nodes, waiting[each.name], strict=True)]
        elsewhere = [place for place in new if not _take(places, place, place._replace(uid=""))]
        for place in elsewhere:
            held = next((one for one in places if one.requirement == each.name and not one.uid), None)
            if held is None or not _take(places, place, held):
                places.append(place)
    # The earlier entry says what was tried at first. The new one has what the release of the new pods needs.
    merged = {each.name: each for each in status.requirements}
    merged |= {each.name: merged.get(each.name, each).but(assigned=each.assigned) for each in found}
    in_use = {each.requirement for each in places}
    kept = sorted(merged, key=lambda name: name not in in_use)[:MAX_REQUIREMENTS]
    status = status.but(requirements=tuple(each for name, each in merged.items() if name in kept))
    return with_group(with_places(status, places), waiting=None)


def _take(places: list[Place], new: Place, held: Place) -> bool:
    if is_there := held in places:
        places[places.index(held)] = new
    return is_there
