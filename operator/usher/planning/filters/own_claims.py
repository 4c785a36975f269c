"""Works out what the `resourceClaims` of a pod's own template need, and which nodes they rule out.

Usher does not evaluate CEL. It goes by each request's class and count, and by the devices of the pod's node.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from usher.accelerators import Device
from usher.accelerators.names import read_type
from usher.model.cluster.device_claims import DeviceChoice, DeviceRequest, ResourceClaim, quota_of
from usher.model.cluster.node import Node
from usher.model.pods.resource_claims import ClaimReference
from usher.model.pods.resources import NOTHING, Resources, add
from usher.model.pods.selectors import NodeAffinity, admits, read_node_affinity
from usher.model.requests.request import Request, Requirement
from usher.model.snapshot import Snapshot

_WORD = re.compile(r"[A-Z0-9]+")
_PROFILE = re.compile(r"\d+G\.\d+GB")


class Ask(NamedTuple):
    """One request of a claim that may be given accelerators."""

    reference: ClaimReference
    choices: DeviceRequest
    # This many pods share its devices. They are all on one node, so each stands for a part of them.
    pods: int = 1


class Needs(NamedTuple):
    asks: tuple[Ask, ...] = ()
    # The accelerators that named claims have been given already, and that no pod is charged for.
    allocated: tuple[Device, ...] = ()
    # Those of them that count as free only because the pod that has them is being replaced by this one.
    carried_over: tuple[Device, ...] = ()
    # The accelerators of named claims that another request is charged for. The pod uses them too.
    shared: tuple[Device, ...] = ()
    # The name of each allocated claim, and the nodes that can reach its devices.
    confined: tuple[tuple[str, NodeAffinity], ...] = ()
    # The drivers of other devices, such as network adapters, that have to be on the pod's node.
    drivers: tuple[str, ...] = ()
    quota: Resources = NOTHING
    # If something that the claims need does not exist, this says what. No node takes the pod until it does.
    missing: str | None = None


class Taken(NamedTuple):
    """What the claims of one pod would take on one kind of node."""

    number: int = 0
    # Each kind of device that they may be given, the likeliest first.
    devices: tuple[Device, ...] = ()
    # What has to be free on the node, so that they fit whichever of those they are given.
    room: tuple[tuple[str, int], ...] = ()
    # What has to be free for a claim that several pods share. With more pods than devices, `room` cannot hold it.
    shared_room: tuple[tuple[str, int], ...] = ()


NO_NEEDS, NOTHING_TAKEN = Needs(), Taken()


def needs_of(request: Request, requirement: Requirement, snapshot: Snapshot) -> Needs:
    needs = NO_NEEDS
    for reference in requirement.profile.footprint.resource_claims if snapshot.dra.is_watched else ():
        claim = snapshot.dra.claims.get((request.namespace, reference.claim))
        key = request.namespace, reference.template
        requests = snapshot.dra.requests_of_template(key, is_gated=request.is_as_written)
        if claim and claim.allocated is not None and not claim.deleting:
            needs = _with_allocated(needs, claim, requirement.replicas, snapshot)
        elif claim and not claim.deleting:
            needs = _with_requests(needs, reference, claim.requests, requirement.replicas, snapshot)
        elif requests is not None:
            needs = _with_requests(needs, reference, requests, 1, snapshot)
            quota = dict(needs.quota)
            add(quota, quota_of(requests))
            needs = needs._replace(quota=quota)
        elif not snapshot.is_emptied:
            return Needs(missing=f"the {named(reference)} {'is being deleted' if claim else 'does not exist'}")
    return needs


def named(reference: ClaimReference) -> str:
    return f"ResourceClaim {reference.claim}" if reference.claim else f"ResourceClaimTemplate {reference.template}"


def exclusion(node: Node, needs: Needs, snapshot: Snapshot) -> str | None:
    for name, affinity in needs.confined:
        if not admits(affinity, node.name, node.labels):
            return f"out of reach of the devices of the ResourceClaim {name}"
    # What the next node of a pool will publish is not known.
    for driver in needs.drivers if snapshot.node(node.name) else ():
        if node.name not in snapshot.dra.nodes_by_driver.get(driver, ()):
            return f"without devices of the driver {driver}"
    return None


def taken_from(published: Sequence[Device], needs: Needs, snapshot: Snapshot) -> Taken | None:
    """Returns None if a node with these devices cannot meet the claims even when it is empty."""
    count, devices = len(needs.allocated), dict.fromkeys(needs.allocated)
    room: dict[str, int] = Counter(each.resource for each in needs.carried_over)
    shared_room: dict[str, int] = {}
    for ask in needs.asks:
        most, own_room = 0, dict[str, int]()
        for choice in ask.choices:
            possible = possible_devices(choice, published, snapshot)
            likely = likely_devices(choice, possible, snapshot)
            offered = sum(each.count for each in likely)
            if 0 < (wanted := choice.devices or offered) <= offered:
                most = max(most, math.ceil((choice.devices or sum(each.count for each in possible)) / ask.pods))
                devices |= dict.fromkeys((*likely, *possible))
                for each in likely:
                    part = min(math.ceil(wanted / ask.pods), each.count // ask.pods)
                    own_room[each.resource] = max(own_room.get(each.resource, 0), part)
                    if ask.pods > 1:
                        shared_room[each.resource] = max(shared_room.get(each.resource, 0), min(wanted, each.count))
        if not most:
            return None
        count += most
        add(room, own_room)
    devices |= dict.fromkeys(needs.shared)
    kept = tuple(sorted(each for each in room.items() if each[1]))
    return Taken(count, tuple(devices), kept, tuple(sorted(shared_room.items())))


def possible_devices(choice: DeviceChoice, published: Sequence[Device], snapshot: Snapshot) -> list[Device]:
    """The devices that the choice's class may contain."""
    if _is_drivers_own(choice.device_class, snapshot):
        return [each for each in published if each.dra and each.dra.device_class == choice.device_class]
    driver = _driver_of(choice.device_class, snapshot)
    return [each for each in published if each.dra and driver in (None, each.dra.driver)]


def likely_devices(choice: DeviceChoice, devices: Sequence[Device], snapshot: Snapshot) -> Sequence[Device]:
    """If the selectors quote a model or a MIG profile that the cluster has, only such devices are worth trying.

    This decides where the pod goes, and never what it is charged.
    """
    of_class = snapshot.dra.classes.get(choice.device_class)
    text = " ".join((*choice.quoted, *(of_class.quoted if of_class else ()))).upper()
    words = {*_WORD.findall(text), *_PROFILE.findall(text)}
    known = possible_devices(choice, published_kinds(snapshot), snapshot)
    for part in (_model_of, _profile_of):
        if quoted := words.intersection(map(part, known)):
            devices = [each for each in devices if part(each) in quoted]
    return devices


def published_kinds(snapshot: Snapshot) -> list[Device]:
    """Every kind of device that a driver publishes, or would on a pool's new node."""
    memo = snapshot.node_index.memo
    if "published" not in memo:
        present = (device for traits in snapshot.node_index.groups for device in traits.published.devices)
        future = (device for pool in snapshot.catalog.pools.values() for device in pool.node.published.devices)
        memo["published"] = list(dict.fromkeys((*present, *future)))
    found: list[Device] = memo["published"]
    return found


def _model_of(device: Device) -> str:
    return read_type(device.name).model.upper()


def _profile_of(device: Device) -> str:
    return read_type(device.name).slice.upper()


def _with_allocated(needs: Needs, claim: ResourceClaim, pods: int, snapshot: Snapshot) -> Needs:
    found = [each for each in map(snapshot.allocated_device, claim.allocated or ()) if each]
    devices, nodes = [each.device for each in found], claim.nodes
    if nodes is None and found:
        on_node = {"key": "metadata.name", "operator": "In", "values": [found[0].node]}
        nodes = read_node_affinity({"nodeSelectorTerms": [{"matchFields": [on_node]}]})
    if nodes is not None:
        needs = needs._replace(confined=(*needs.confined, (claim.name, nodes)))
    if (charged_to := snapshot.dra.charged_to.get(claim.uid)) not in (None, snapshot.credited):
        return needs._replace(shared=(*needs.shared, *devices))
    part = tuple(devices[: math.ceil(len(devices) / pods)])
    return needs._replace(allocated=needs.allocated + part, carried_over=needs.carried_over + part * bool(charged_to))


def _with_requests(
    needs: Needs, reference: ClaimReference, requests: Sequence[DeviceRequest], pods: int, snapshot: Snapshot
) -> Needs:
    for choices in requests:
        if absent := [each.device_class for each in choices if each.device_class not in snapshot.dra.classes]:
            missing = f"the DeviceClass {absent[0]}, which the {named(reference)} asks for, does not exist"
            return needs._replace(missing=missing)
        if accelerators := tuple(each for each in choices if _may_take_accelerators(each, snapshot)):
            needs = needs._replace(asks=(*needs.asks, Ask(reference, accelerators, pods)))
        elif len(choices) == 1 and (driver := _driver_of(choices[0].device_class, snapshot)):
            if (nodes := snapshot.dra.nodes_by_driver.get(driver)) is None and not snapshot.catalog.pools:
                missing = f"the driver {driver} publishes no devices, and the {named(reference)} asks for some"
                return needs._replace(missing=missing)
            if nodes and "" not in nodes:
                needs = needs._replace(drivers=(*needs.drivers, driver))
    return needs


def _may_take_accelerators(choice: DeviceChoice, snapshot: Snapshot) -> bool:
    if choice.is_admin_access:
        return False
    driver = _driver_of(choice.device_class, snapshot)
    return driver in snapshot.catalog.drivers if driver else bool(published_kinds(snapshot))


def _is_drivers_own(device_class: str, snapshot: Snapshot) -> bool:
    return any(device_class in each.device_classes for each in snapshot.catalog.drivers.values())


def _driver_of(device_class: str, snapshot: Snapshot) -> str | None:
    """Returns None if the class may contain the devices of any driver."""
    rows = (each.name for each in snapshot.catalog.drivers.values() if device_class in each.device_classes)
    return next(rows, None) or (found.driver if (found := snapshot.dra.classes.get(device_class)) else None)
