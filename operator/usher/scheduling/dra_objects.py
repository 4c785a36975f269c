"""What a change to a ResourceSlice, a DeviceClass, a ResourceClaim or a ResourceClaimTemplate means for the state."""

from collections.abc import Callable
from dataclasses import replace

from usher.accelerators import ResourceSlice, read_slice
from usher.api import names
from usher.manifests.placeholders import PLACEHOLDER_LABEL
from usher.model.cluster.device_claims import read_claim_template, read_device_class, read_resource_claim
from usher.scheduling.events import ObjectChanged
from usher.scheduling.state import State


def follow_node_or_catalog(state: State, event: ObjectChanged, now: float) -> None:
    """A node decides under which name its devices are counted. The catalog also decides how slices are read."""
    dra = state.snapshot.dra
    if event.kind == "Node":
        state.pods.devices_changed(dra.pools_on(event.name), now)
    elif event.kind == names.CATALOG:
        for each in dra.read_with(state.snapshot.catalog.drivers):
            _put_slice(state, each.name, each, now)
        state.pods.devices_changed([(each.driver, each.pool) for each in dra.slices.values()], now)


def _slice(state: State, event: ObjectChanged, now: float) -> None:
    _put_slice(state, event.name, read_slice(event.body, state.snapshot.catalog.drivers) if event.body else None, now)


def _put_slice(state: State, name: str, new: ResourceSlice | None, now: float) -> None:
    snapshot, dra = state.snapshot, state.snapshot.dra
    if (old := dra.slices.get(name)) == new:
        return
    if new and new.problem and new.problem != dra.skipped.get(name):
        state.skipped_slices.append((name, new.problem))
    # A slice that comes or goes can matter to claims for other devices than accelerators.
    has_changed = not (old and new) or old.problem != new.problem
    for node in filter(None, map(snapshot.node, dra.put_slice(name, new))):
        if (devices := dra.devices_on(node.name)) != node.slice_devices:
            snapshot.put_node(snapshot.catalog.identified(replace(node, slice_devices=devices)))
            has_changed = True
    state.pods.devices_changed([(each.driver, each.pool) for each in (old, new) if each], now)
    if has_changed:
        _note_structure(state)


def _device_class(state: State, event: ObjectChanged, now: float) -> None:
    classes = state.snapshot.dra.classes
    before = classes.pop(event.name, None)
    if event.body:
        classes[event.name] = read_device_class(event.body)
    if classes.get(event.name) != before:
        _note_structure(state)


def _claim(state: State, event: ObjectChanged, now: float) -> None:
    key, body = (event.namespace, event.name), event.body
    # Like a scale-up pod, its claim takes no room, because it is deleted for any pod that Usher places.
    if body and event.namespace == state.own_namespace and PLACEHOLDER_LABEL in (body["metadata"].get("labels") or ()):
        body = None
    before, claim = state.snapshot.dra.claims.get(key), read_resource_claim(body) if body else None
    state.pods.claim_changed(key, claim, now)
    # A pod's template can name any claim that does not belong to a pod.
    old, new = (each._replace(consumers=()) if each and not each.owner else None for each in (before, claim))
    if old != new:
        state.changes.note_structure()


def _template(state: State, event: ObjectChanged, now: float) -> None:
    templates, key = state.snapshot.dra.templates, (event.namespace, event.name)
    before = templates.pop(key, None)
    if event.body:
        templates[key] = read_claim_template(event.body)
    if (after := templates.get(key)) != before and not all(each.made_for for each in (before, after) if each):
        state.changes.note_structure()
        state.pods.groups.claim_rules_changed(event.namespace)


def _note_structure(state: State) -> None:
    state.snapshot.node_index.memo.clear()
    state.snapshot.only_daemons.memo.clear()
    state.changes.note_structure()


DRA_HANDLERS: dict[str, Callable[[State, ObjectChanged, float], None]] = {
    "ResourceSlice": _slice,
    "DeviceClass": _device_class,
    "ResourceClaim": _claim,
    "ResourceClaimTemplate": _template,
}
