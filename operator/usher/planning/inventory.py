"""Counts the free, used and unavailable devices of each model."""

from dataclasses import dataclass, field

from usher.accelerators import Device
from usher.model.cluster.device_shares import stranded
from usher.model.snapshot import Snapshot


@dataclass
class DeviceCounts:
    # Any one device of the model. It supplies the name, vendor, memory and resource.
    device: Device
    free: int = 0
    used: int = 0
    # These devices are idle, but their node takes no pods, or they are unhealthy.
    unavailable: int = 0
    # The device plugin does not offer these. They count as unavailable too.
    unhealthy: int = 0
    most_free_on_a_node: int = 0
    nodes: list[str] = field(default_factory=list)
    # A tenant is told this number, but not the names.
    node_count: int = 0
    # These two count as unavailable too.
    set_aside: int = 0
    in_maintenance: int = 0
    # These count as free, but their node has too little CPU or memory left for them.
    stranded: int = 0
    stranded_on: list[str] = field(default_factory=list)
    # This many of the total are published by a DRA driver. A tenant is not told.
    through_dra: int | None = None

    @property
    def total(self) -> int:
        return self.free + self.used + self.unavailable


def inventory(snapshot: Snapshot) -> list[DeviceCounts]:
    by_model: dict[str, DeviceCounts] = {}
    windows = [each for each in snapshot.catalog.maintenance if each.start <= snapshot.now < each.end]
    for name, state in sorted(snapshot.node_index.nodes.items()):
        for device in state.node.healthy_devices or state.node.devices:
            counts = by_model.get(device.name) or by_model.setdefault(device.name, DeviceCounts(device))
            idle = max(state.free.get(device.resource, 0), 0)
            counts.nodes.append(name)
            counts.node_count += 1
            counts.through_dra = (counts.through_dra or 0) + (device.count if device.dra else 0)
            unhealthy = state.node.missing(device)
            counts.used += device.count - unhealthy - idle
            counts.unhealthy += unhealthy
            counts.unavailable += unhealthy
            if state.node.unavailable:
                counts.unavailable += idle
            elif any(each.covers(state.node.labels) for each in windows):
                counts.unavailable += idle
                counts.in_maintenance += idle
            elif name in snapshot.bad_nodes.set_aside:
                counts.unavailable += idle
                counts.set_aside += idle
            else:
                counts.free += idle
                if idle and (useless := stranded(state.node, state.free, device)):
                    counts.stranded += useless
                    counts.stranded_on.append(name)
                counts.most_free_on_a_node = max(counts.most_free_on_a_node, idle)
    return [by_model[name] for name in sorted(by_model)]
