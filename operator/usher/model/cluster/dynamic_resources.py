"""The objects of Dynamic Resource Allocation, and the devices that they give each node."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from usher.accelerators import Driver, ResourceSlice, SliceDevice
from usher.model.cluster.device_claims import ClaimTemplate, DeviceClass, DeviceId, DeviceRequest, ResourceClaim

# The name of a driver, and that of one of its pools.
PoolKey = tuple[str, str]
# This stands among the taints of a device while some slices of its pool are missing.
_INCOMPLETE = ("incomplete pool",)


class DynamicResources:
    def __init__(self) -> None:
        # Without this, the cluster has no such API, or the operator may not read it.
        self.is_watched = False
        self.classes: dict[str, DeviceClass] = {}
        # These two are by namespace and name.
        self.claims: dict[tuple[str, str], ResourceClaim] = {}
        self.templates: dict[tuple[str, str], ClaimTemplate] = {}
        # By the namespace and name of a template, and by their uids, what the claims of its gated pods ask for.
        self.made_from: dict[tuple[str, str], dict[str, tuple[DeviceRequest, ...]]] = {}
        # By the uid of a claim, that of the request to whose pod it is charged.
        self.charged_to: dict[str, str] = {}
        self.slices: dict[str, ResourceSlice] = {}
        # Why each slice that has a problem is skipped, by its name.
        self.skipped: dict[str, str] = {}
        # This counts the slices of each driver by node. The empty name stands for those of no single node.
        self.nodes_by_driver: dict[str, Counter[str]] = {}
        self._pools: dict[PoolKey, tuple[ResourceSlice, ...]] = {}
        self._by_node: dict[str, tuple[ResourceSlice, ...]] = {}

    def requests_of_template(self, key: tuple[str, str], *, is_gated: bool) -> tuple[DeviceRequest, ...] | None:
        """Gated pods no longer need a template once their claims have been made from it."""
        if template := self.templates.get(key):
            return template.requests
        return next(iter(self.made_from.get(key, {}).values()), None) if is_gated else None

    def put_slice(self, name: str, new: ResourceSlice | None) -> list[str]:
        """Replaces or removes a slice. Returns the nodes whose devices may have changed."""
        old = self.slices.pop(name, None)
        self.skipped.pop(name, None)
        if old:
            self._index(old, -1)
        if new:
            self.slices[name] = new
            self._index(new, 1)
            if new.problem:
                self.skipped[name] = new.problem
        changed = [each for each in (old, new) if each]
        in_pools = (other for each in changed for other in self._pools.get((each.driver, each.pool), ()))
        return list(dict.fromkeys(each.node for each in (*changed, *in_pools) if each.node))

    def read_with(self, drivers: Mapping[str, Driver]) -> list[ResourceSlice]:
        """Returns the slices that read differently with these drivers."""
        return [new for old in self.slices.values() if (new := old.read_with(drivers)) != old]

    def devices_on(self, node: str) -> tuple[SliceDevice, ...]:
        found = []
        for key in dict.fromkeys((each.driver, each.pool) for each in self._by_node.get(node, ()) if each.devices):
            slices, is_complete = _current(self._pools[key])
            if len(slices) == 1 and is_complete:
                found.append(slices[0].devices if slices[0].node == node else ())
            else:
                by_name = {device.name: device for each in slices if each.node == node for device in each.devices}
                found.append(tuple(d if is_complete else replace(d, taints=_INCOMPLETE) for d in by_name.values()))
        # The usual node has one slice, whose devices it shares with all nodes of its type.
        return found[0] if len(found) == 1 else tuple(device for devices in found for device in devices)

    def pools_on(self, node: str) -> list[PoolKey]:
        return [(each.driver, each.pool) for each in self._by_node.get(node, ())]

    def find(self, wanted: DeviceId) -> tuple[str, SliceDevice] | None:
        """Returns the node and the entry of an accelerator that a claim has been given."""
        slices = _current(pool)[0] if (pool := self._pools.get(wanted[:2])) else ()
        return next(((each.node, d) for each in slices for d in each.devices if d.name == wanted.device), None)

    def _index(self, one: ResourceSlice, sign: int) -> None:
        key = one.driver, one.pool
        self._pools[key] = _with(self._pools.get(key, ()), one, sign)
        self._by_node[one.node] = _with(self._by_node.get(one.node, ()), one, sign)
        nodes = self.nodes_by_driver.setdefault(one.driver, Counter())
        nodes[one.node] += sign
        if not self._pools[key]:
            del self._pools[key]
        if not self._by_node[one.node]:
            del self._by_node[one.node]
        if not nodes[one.node]:
            del nodes[one.node]
        if not nodes:
            del self.nodes_by_driver[one.driver]


def _with(slices: tuple[ResourceSlice, ...], one: ResourceSlice, sign: int) -> tuple[ResourceSlice, ...]:
    if sign < 0:
        return tuple(each for each in slices if each is not one)
    return tuple(sorted((*slices, one), key=lambda each: each.name))


def _current(pool: Sequence[ResourceSlice]) -> tuple[Sequence[ResourceSlice], bool]:
    """Returns the slices of the newest generation, and whether all are there. kube-scheduler uses no older one."""
    generation = max(each.generation for each in pool)
    newest = [each for each in pool if each.generation == generation]
    return newest, len(newest) >= newest[0].slice_count
