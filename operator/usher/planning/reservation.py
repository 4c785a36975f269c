"""Chooses the nodes to reserve for a request that has waited too long, so that later requests cannot take them."""

import math
from dataclasses import replace

from usher.model.cluster.node_index import NodeState
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.planning.context import NEW_NODE_MARK, PlanContext
from usher.planning.filters.own_claims import needs_of
from usher.planning.refusal import refusal
from usher.planning.search.combinations import Search
from usher.planning.search.options import usual_architecture


def nodes_to_reserve(request: Request, snapshot: Snapshot) -> frozenset[str]:
    """Returns the nodes that will have room for the request soonest, or else those that are closest to fitting it.

    The result is empty if the request is over quota, or would not fit even on empty nodes.
    """
    # Backfill is gone by the time that the request can start, so its room and its quota count as free.
    backfill = (uid for uid, ending in snapshot.endings.items() if ending.is_backfill_for(request.uid))
    with snapshot.without_occupants([each for uid in backfill for each in snapshot.occupants_held_by(uid)]) as freed:
        return _closest_nodes(request, freed)


def _closest_nodes(request: Request, snapshot: Snapshot) -> frozenset[str]:
    emptied = snapshot.emptied()
    excluded = frozenset(name for name, state in snapshot.node_index.nodes.items() if _is_unfit(state, request))
    closed = snapshot.with_closed(excluded | snapshot.nodes_held_for_waiting())
    # Only the nodes are emptied. Quota, pool headroom and the reservations of earlier requests stay as they are now.
    drained = replace(closed, node_index=emptied.node_index, occupants=emptied.occupants)
    resources = {name for each in request.requirements for name in each.profile.footprint.cost} - {"pods"}
    wants_devices, architecture = (
        request.wants_devices or _claims_devices(request, snapshot),
        usual_architecture(snapshot),
    )

    def utilization(state: NodeState) -> tuple[bool, bool, float, float, float, str]:
        """Nodes without devices come first, so that pods which need none take an accelerator node only if they must."""
        node = state.node
        devices = sum(1 - state.free[each.resource] / each.count for each in node.devices) if wants_devices else 0
        rest = sum(1 - state.free[name] / node.allocatable[name] for name in resources if node.allocatable.get(name))
        room_at = _has_room_at(state, request, snapshot) if snapshot.endings.limited else 0.0
        return node.architecture != architecture, bool(node.devices), room_at, devices, rest, node.name

    closest = sorted(snapshot.node_index.nodes.values(), key=utilization)
    request = replace(request, preferred_nodes={state.node.name: place for place, state in enumerate(closest)})
    context = PlanContext(request, drained)
    placements = None if refusal(request, context.policies, drained) else Search(context).find(request.requirements)
    return frozenset(node for each in (placements or {}).values() for node in each.nodes if NEW_NODE_MARK not in node)


def _has_room_at(state: NodeState, request: Request, snapshot: Snapshot) -> float:
    """Estimates by when a node has as many devices free as the request would take there, or else as much CPU."""
    if request.wants_devices and state.node.devices:
        resource, wanted = state.node.devices[0].resource, _devices_of(request)
    else:
        resource = "cpu"
        wanted = sum(each.replicas * each.profile.footprint.cost.get(resource, 0) for each in request.requirements)
    endings, free = [], state.free.get(resource, 0)
    for occupant in state.occupants.values():
        ending = snapshot.endings.get(occupant.holder.uid) if occupant.holder else None
        gone_by = snapshot.terminating.get(occupant.key, ending.by if ending else math.inf)
        if amount := occupant.footprint.cost.get(resource, 0) * (not occupant.is_daemon):
            endings.append((gone_by, amount))
    room_at = 0.0
    for gone_by, amount in sorted(endings):
        if free < wanted:
            room_at, free = gone_by, free + amount
    return room_at


def _claims_devices(request: Request, snapshot: Snapshot) -> bool:
    return any(needs_of(request, each, snapshot).asks for each in request.requirements)


def _devices_of(request: Request) -> int:
    return sum(each.replicas * (each.candidates[0].per_pod or 1) for each in request.requirements)


def with_unwanted_devices(request: Request, nodes: frozenset[str], snapshot: Snapshot) -> frozenset[str]:
    """Returns those of the nodes that have devices, none of which the request could use."""
    if _claims_devices(request, snapshot):
        return frozenset()
    # A GPU that is too old for the image is reserved only by a request that would take it.
    candidates = [one._replace(least_compute_capability=0) for each in request.requirements for one in each.candidates]
    return frozenset(
        node.name
        for node in map(snapshot.node, nodes)
        if node and node.devices and not any(each.accepts(device) for device in node.devices for each in candidates)
    )


def _is_unfit(state: NodeState, request: Request) -> bool:
    """Says whether a node is out of use, or has unhealthy devices that the request may need."""
    node = state.node
    if node.unavailable or not node.healthy_devices:
        return bool(node.unavailable)
    needed = _devices_of(request)
    return any(node.missing(each) and each.count - node.missing(each) < needed for each in node.healthy_devices)
