"""Keeps the list of which pod has which place.

`assigned.nodes` begins with the places that `group.placed` lists. After those come the nodes of pods that have
succeeded and need no replacement, which hold nothing and which `succeededIndexes` names, as in a session.
"""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from usher.api.indexes import Indexes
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


def with_places(status: RequestStatus, places: Sequence[Place], succeeded: Sequence[Place] = ()) -> RequestStatus:
    """A requirement with no place left stays listed to tell later pods their model, unless one with pods does that."""
    requirements, placed = [], {}
    for each in status.requirements:
        own = [one for one in places if one.requirement == each.name]
        before = each.assigned.nodes if each.assigned else ()
        done = [one.node for one in succeeded if one.requirement == each.name]
        done += before[len(placed_pods(status).get(each.name, ())) :]
        nodes = (*(one.node for one in own), *done[: max(len(before) - len(own), 0)])
        indexes = Indexes.of(range(len(own), len(nodes))).text() or None
        requirements.append(
            each.but(assigned=each.assigned and each.assigned.but(nodes=nodes), succeeded_indexes=indexes)
        )
        placed[each.name] = tuple(one.uid for one in own)
    in_use = {_choice(each) for each in requirements if placed[each.name]}
    requirements = [
        each for each in requirements if (each.assigned and each.assigned.nodes) or _choice(each) not in in_use
    ]
    placed = {each.name: placed[each.name] for each in requirements}
    status = status if tuple(requirements) == status.requirements else status.but(requirements=tuple(requirements))
    return with_group(status, placed=placed)


def _choice(requirement: RequirementStatus) -> object:
    return requirement.requested, requirement.assigned and requirement.assigned.accelerator


def with_first_pods(status: RequestStatus) -> RequestStatus:
    """Gives the places of an attempt that has just begun to the pods that they were found for."""
    return with_group(status, placed=status.group and status.group.waiting, waiting=None, held_until=None)


def with_joined_pods(status: RequestStatus, found: Sequence[RequirementStatus]) -> RequestStatus:
    """Adds the places that were found for the waiting pods."""
    waiting = (status.group.waiting if status.group else None) or {}
    new = [
        Place(each.name, node, uid)
        for each in found
        for node, uid in zip(each.assigned.nodes if each.assigned else (), waiting[each.name], strict=True)
    ]
    places = _in_place_of_held(places_of(status), new)
    # The earlier entry says what was tried at first. The new one has what the release of the new pods needs.
    merged = {each.name: each for each in status.requirements}
    for each in found:
        earlier = merged.get(each.name, each.but(assigned=None))
        nodes = earlier.assigned.nodes if earlier.assigned else ()
        merged[each.name] = earlier.but(assigned=each.assigned and each.assigned.but(nodes=nodes))
    in_use, with_pods = {each.requirement for each in places}, {each.requirement for each in places if each.uid}
    kept = sorted(merged, key=lambda name: (name not in with_pods, name not in in_use))[:MAX_REQUIREMENTS]
    status = status.but(requirements=tuple(each for name, each in merged.items() if name in kept))
    return with_group(with_places(status, places), waiting=None)


def _in_place_of_held(before: Sequence[Place], new: Sequence[Place]) -> list[Place]:
    """Each new place ends the hold on the one that is most like it. After an update, only their node is the same."""
    places = list(before)
    for key in (attrgetter("requirement", "node"), attrgetter("requirement"), attrgetter("node")):
        held, unmatched = defaultdict[object, deque[int]](deque), []
        for index, place in enumerate(places):
            if not place.uid:
                held[key(place)].append(index)
        for place in new:
            if indexes := held[key(place)]:
                places[indexes.popleft()] = place
            else:
                unmatched.append(place)
        new = unmatched
    return [*places, *new]
