"""What a change to each kind of object means for the state. Pods and requests are handled elsewhere."""

from collections.abc import Callable
from typing import Any

from usher.api import names
from usher.model.cluster.catalog import read_catalog
from usher.model.cluster.node import read_node
from usher.model.cluster.storage import (
    read_attachment,
    read_capacity,
    read_claim,
    read_csi_driver,
    read_csi_node,
    read_storage_class,
    read_volume,
)
from usher.model.policies.limit_range import read_maximum
from usher.model.policies.policy import read_policy
from usher.model.policies.resource_quota import read_resource_quota
from usher.scheduling.events import ObjectChanged
from usher.scheduling.pools.stock_outs import read_catalog_status
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.state import State


def _catalog(state: State, event: ObjectChanged) -> None:
    if event.name != names.CATALOG_NAME:
        return
    spec, status = (event.body or {}).get("spec"), read_catalog_status(event.body)
    if spec != state.catalog_spec:
        state.catalog_spec = spec
        state.snapshot.set_catalog(read_catalog(event.body))
        state.pods.groups.catalog_changed()
        state.bad_nodes.review_soon()
        state.changes.note_structure()
    state.catalog_status = status
    # Edited pools and stock-outs must take effect before the next request is placed.
    state.review_now()


def _policy(state: State, event: ObjectChanged) -> None:
    policies = state.snapshot.policies
    before = policies.get(event.name)
    state.changes.note_cluster()
    if _store(state, policies, event.name, event, read_policy):
        versions = (before, policies.get(event.name))
        state.is_order_stale |= any(each and each.max_priority is not None for each in versions)


def _namespace(state: State, event: ObjectChanged) -> None:
    if event.body and "openshift.io/sa.scc.uid-range" in (event.body["metadata"].get("annotations") or {}):
        state.snapshot.namespaces_that_assign_ids.add(event.name)
    else:
        state.snapshot.namespaces_that_assign_ids.discard(event.name)
    if _store(state, state.snapshot.namespaces, event.name, event, lambda body: body["metadata"].get("labels") or {}):
        policies = state.snapshot.policies.values()
        state.is_order_stale |= any(each.max_priority is not None and each.namespace_selector for each in policies)
    _admission_changed(state, event.name)


def _node(state: State, event: ObjectChanged) -> None:
    snapshot = state.snapshot
    before = snapshot.node(event.name)
    node = read_node(event.body, snapshot.catalog, snapshot.dra.devices_on(event.name)) if event.body else None
    state.bad_nodes.node_changed(event.name, event.body, was_cordoned=bool(before and before.cordoned))
    if node == before:
        return
    if node:
        snapshot.put_node(node)
    else:
        snapshot.remove_node(event.name)
    state.changes.note_structure()
    if not (before and node and (before.not_ready_since, before.taints) == (node.not_ready_since, node.taints)):
        state.pods.node_changed(event.name)


def _resource_quota(state: State, event: ObjectChanged) -> None:
    quotas = state.snapshot.resource_quotas.setdefault(event.namespace, {})
    before, quota = quotas.get(event.name), read_resource_quota(event.body) if event.body else None
    if quota:
        quotas[event.name] = quota
    else:
        quotas.pop(event.name, None)
    if not quotas:
        del state.snapshot.resource_quotas[event.namespace]
    if quota != before and any(line.counts_claims for each in (before, quota) if each for line in each.lines):
        state.pods.groups.claim_rules_changed(event.namespace)
    if not before or not quota or before.without_use() != quota.without_use():
        _admission_changed(state, event.namespace)
        state.changes.note_structure()
    elif any(new.used < old.used for new, old in zip(quota.lines, before.lines, strict=True)):
        state.dry_runs.quota_released(event.namespace)
        state.changes.note_room_freed()
    elif quota != before:
        state.changes.note_cluster()


def _limit_range(state: State, event: ObjectChanged) -> None:
    maximums = state.snapshot.limit_ranges.setdefault(event.namespace, {})
    _store(state, maximums, event.name, event, read_maximum)
    if not maximums:
        del state.snapshot.limit_ranges[event.namespace]
    _admission_changed(state, event.namespace)


def _claim(state: State, event: ObjectChanged) -> None:
    if _store(state, state.snapshot.storage.claims, (event.namespace, event.name), event, read_claim):
        # It may be the home that a server at the front of the queue waits for.
        state.active.replied(event.namespace)


def _volume(state: State, event: ObjectChanged) -> None:
    _store(state, state.snapshot.storage.volumes, event.name, event, read_volume)


def _storage_class(state: State, event: ObjectChanged) -> None:
    _store(state, state.snapshot.storage.classes, event.name, event, read_storage_class)


def _csi_driver(state: State, event: ObjectChanged) -> None:
    _store_csi(state, state.snapshot.storage.drivers, event.name, event, read_csi_driver)


def _csi_node(state: State, event: ObjectChanged) -> None:
    _store_csi(state, state.snapshot.storage.node_drivers, event.name, event, read_csi_node)


def _storage_capacity(state: State, event: ObjectChanged) -> None:
    _store_csi(state, state.snapshot.storage.capacities, (event.namespace, event.name), event, read_capacity)


def _volume_attachment(state: State, event: ObjectChanged) -> None:
    _store_csi(state, state.snapshot.storage.attachments, event.name, event, read_attachment)


def _admission_changed(state: State, namespace: str | None) -> None:
    state.dry_runs.forget(namespace)
    for group in state.waiting.classes.values():
        if namespace in (None, group.head.request.namespace):
            state.active.activate(group)


def _store(
    state: State, values: dict[Any, Any], key: object, event: ObjectChanged, read: Callable[[Any], object]
) -> bool:
    """Keeps an object that can matter to any request. Returns whether anything changed."""
    if has_changed := _put(state, values, key, event, read):
        state.changes.note_structure()
    return has_changed


def _store_csi(
    state: State, values: dict[Any, Any], key: object, event: ObjectChanged, read: Callable[[Any], object]
) -> None:
    """Keeps an object of a CSI driver. These change often, so only requests with volumes make them count as news."""
    if _put(state, values, key, event, read) and any(map(_may_have_volumes, state.waiting.classes.values())):
        state.changes.note_structure()


def _may_have_volumes(group: EquivalenceClass) -> bool:
    """Only an explanation has the pods as they would be admitted, with any volume that a webhook adds."""
    request = group.explanation.request if group.explanation else None
    return request is None or any(map(request.volumes, request.requirements))


def _put(
    state: State, values: dict[Any, Any], key: object, event: ObjectChanged, read: Callable[[Any], object]
) -> bool:
    """Keeps what `read` makes of an object, or drops it if the object is gone. Returns whether anything changed."""
    if event.body is None:
        has_changed = key in values
        values.pop(key, None)
    else:
        value = read(event.body)
        has_changed = key not in values or values[key] != value
        values[key] = value
    if has_changed:
        state.snapshot.storage.memo.pop(event.kind, None)
    return has_changed


OBJECT_HANDLERS: dict[str, Callable[[State, ObjectChanged], None]] = {
    names.CATALOG: _catalog,
    names.POLICY: _policy,
    "Namespace": _namespace,
    "Node": _node,
    "Job": lambda state, event: state.pods.groups.put_job(event.namespace, event.name, event.body),
    "ResourceQuota": _resource_quota,
    "LimitRange": _limit_range,
    "RuntimeClass": lambda state, event: _admission_changed(state, None),
    "PersistentVolumeClaim": _claim,
    "PersistentVolume": _volume,
    "StorageClass": _storage_class,
    "CSIDriver": _csi_driver,
    "CSINode": _csi_node,
    "CSIStorageCapacity": _storage_capacity,
    "VolumeAttachment": _volume_attachment,
}
