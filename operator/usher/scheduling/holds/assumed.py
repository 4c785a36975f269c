"""Keeps the snapshot's assumed pods and ordered nodes equal to what each request's status names.

A place is assumed when it is decided. It is confirmed when its pod appears, and forgotten when no status names it.
"""

from collections.abc import Iterator, Sequence

from usher.api.status import MAX_PODS, RequestStatus, RequirementStatus
from usher.lifecycle.attempt import unfinished
from usher.lifecycle.pod_groups.places import Place, places_of
from usher.model.cluster.catalog import Catalog
from usher.model.pods.occupant import Occupant
from usher.model.requests.assumed_pods import AssumedPodKey, assumed_pods
from usher.model.snapshot import Snapshot
from usher.scheduling.changes import Changes
from usher.scheduling.entry import Entry
from usher.scheduling.pods import Pods

# An attempt, or None for one that has not begun, with its places.
_Places = tuple[int | None, tuple[RequirementStatus, ...]]


def update_assumed_pods(entry: Entry, snapshot: Snapshot, pods: Pods, changes: Changes) -> None:
    provisioning, groups = entry.status.provisioning, _placed_groups(entry)
    places = tuple(_named_places(entry))
    # The pools count too, because the same places can be ordered from another pool.
    source = (places, provisioning.pools if provisioning else None, groups)
    if source == entry.assumed_from:
        return
    # This is set first, so that a bug in what follows is met once and not again while it is being handled.
    entry.assumed_from = source
    if entry.request.is_as_written:
        found = _places_of_group(entry, groups, pods, snapshot.catalog)
    else:
        found = _pods_to_come(entry, places, pods, snapshot.catalog)
    before, wanted = entry.assumed, {each.key: each for each in found}
    entry.assumed, entry.admitted = wanted, entry.admitted if wanted else None
    released = [key for key, occupant in before.items() if wanted.get(key) != occupant]
    for key in released:
        snapshot.remove_occupant(key)
    for key, occupant in wanted.items():
        if before.get(key) != occupant:
            snapshot.put_occupant(occupant)
            changes.note_cluster()
    if _update_ordered_nodes(entry, snapshot) or released:
        changes.note_room_freed()


def _starting_statuses(entry: Entry) -> list[RequestStatus]:
    """Oldest first. A place that has been sent to the API server stays held until another status is stored over it."""
    return [each for each in (entry.stored, entry.being_written, entry.status) if each and each.phase == "Starting"]


def _named_places(entry: Entry) -> Iterator[_Places]:
    status = entry.status
    if entry.request.spec.dry_run:
        return
    yield from {each.attempt: each.requirements for each in _starting_statuses(entry)}.items()
    if status.update and status.update.outcome == "Assigned":
        yield None, status.update.requirements
    elif status.held:
        yield None, status.held


def _pods_to_come(entry: Entry, places: Sequence[_Places], pods: Pods, catalog: Catalog) -> Iterator[Occupant]:
    request, existing = entry.request, pods.of(entry.request)
    if entry.admitted and entry.admitted.hashes.pods == request.hashes.pods:
        request = entry.admitted
    for attempt, requirements in places:
        starting = [each for each in _starting_statuses(entry) if each.attempt == attempt]
        missing = [
            {
                AssumedPodKey(request.uid, *slot)
                for slot in unfinished(each)
                if slot not in existing and slot not in entry.gone
            }
            for each in starting
        ]
        if all(missing):
            for occupant in assumed_pods(request, requirements, attempt, catalog):
                if all(occupant.key in keys for keys in missing):
                    yield occupant


def _placed_groups(entry: Entry) -> tuple[RequestStatus, ...]:
    """Newest first. A pod group can have places without pods for as long as it runs."""
    statuses = (entry.status, entry.being_written, entry.stored) if entry.status.group else ()
    return tuple(each for each in statuses if each and each.phase in ("Starting", "Running"))


def _places_of_group(entry: Entry, placed: Sequence[RequestStatus], pods: Pods, catalog: Catalog) -> Iterator[Occupant]:
    """Yields an assumed pod for each place whose pod is still gated, or is to be replaced.

    Of a status that has been overtaken, only the gated pods count, which another operator would go on to release.
    """
    request, seen = entry.request, set[str]()
    for age, status in enumerate(placed):
        # Once the newest status is stored, the same object is listed twice.
        is_newest = age == 0 and status is entry.status
        untaken: dict[int, Place] = {}
        for number, place in enumerate(places_of(status)):
            pod = pods.by_uid.get(place.uid)
            is_gated, is_empty = bool(pod and pod.state.gated), pod is None or pod.ended
            if place.uid not in seen and (is_gated or (is_empty and is_newest)):
                untaken[number] = place
            if place.uid:
                seen.add(place.uid)
        # This runs whenever one pod changes, and in a large group that runs there is nothing to build.
        if not untaken:
            continue
        held = {AssumedPodKey(request.uid, *slot) for slot in unfinished(status)}
        every = assumed_pods(request, status.requirements, status.attempt, catalog)
        occupants = [each for each in every if each.key in held]
        for number, place in untaken.items():
            key = AssumedPodKey(request.uid, status.attempt, place.requirement, number + age * MAX_PODS)
            yield occupants[number]._replace(key=key, stands_for_pod=True)
    for occupant in assumed_pods(request, entry.status.held, None, catalog):
        yield occupant._replace(stands_for_pod=True)


def _update_ordered_nodes(entry: Entry, snapshot: Snapshot) -> bool:
    """Returns whether the request has given up a node that it had ordered."""
    request, provisioning = entry.request, entry.status.provisioning
    nodes = {each.name: each.nodes for each in provisioning.pools} if provisioning and entry.assumed else {}
    pool = snapshot.catalog.pools.get(next(iter(nodes))) if nodes else None
    costs = [each.footprint.cost for each in entry.assumed.values() if each.node is None] if pool else []
    if pool and len(costs) == 1 and request.may_share_a_new_node:
        return snapshot.ordered_nodes.share(request.uid, pool, costs[0])
    return snapshot.ordered_nodes.order(request.uid, nodes)
