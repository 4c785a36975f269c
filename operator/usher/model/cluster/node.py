"""The facts about a node that Usher uses, and how they are read from a Node object."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from usher.accelerators import Device, SliceDevice
from usher.accelerators.resources import NVIDIA, is_device_resource
from usher.accelerators.sources import GPU_COUNT_LABEL
from usher.api.fields import to_instant
from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.cluster.temporary_taints import is_temporary_taint
from usher.model.pods.resources import Resources
from usher.model.pods.selectors import Labels, Taint

ARCHITECTURE_LABEL = "kubernetes.io/arch"
OS_LABEL = "kubernetes.io/os"
LINUX = "linux"

_NOT_READY_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_CORDON_TAINT = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True, slots=True)
class Published:
    """The accelerators that a resource claim can get on a node, tainted or not."""

    devices: tuple[Device, ...] = ()
    # By the `device` of an entry of a ResourceSlice, the one of `devices` that counts it.
    by_entry: Mapping[Device, Device] = field(default_factory=dict, compare=False)


NOT_PUBLISHED = Published()


class Reported(NamedTuple):
    allocatable: Resources
    healthy_allocatable: Resources | None


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: Labels
    allocatable: Resources
    taints: tuple[Taint, ...] = ()
    architecture: str = "amd64"
    cordoned: bool = False
    # This is None while the node is Ready.
    not_ready_since: float | None = None
    # The node still has a not-ready or unreachable taint, even though it may already report Ready.
    settling: bool = False
    devices: tuple[Device, ...] = ()
    pool: str | None = None
    # The node belongs to a pool and is still booting, or its device plugin has advertised nothing yet.
    starting: bool = False
    # The node has been starting for longer than its pool's timeout. It counts against `maxNodes`, and is no longer
    # expected to arrive.
    stuck: bool = False
    # The age is measured at the kubelet's last heartbeat, so it needs no clock. It is left out of comparisons, so that
    # a heartbeat alone does not count as a change.
    age: float = field(default=0.0, compare=False)
    # The kubelet has stopped reporting, so the node is lost rather than booting.
    silent: bool = False
    # The kubelet has announced a shutdown and is stopping its pods.
    shutting_down: bool = False
    operating_system: str = LINUX
    # These are the keys of the taints that the node's pool says will go once the node is set up.
    startup_taints: frozenset[str] = frozenset()
    # If a device plugin is down or reports unhealthy devices, these say what the node would otherwise offer.
    healthy_allocatable: Resources | None = None
    healthy_devices: tuple[Device, ...] = ()
    # The plugins of these resources are still registered with the kubelet, but offer no device now.
    idle_plugins: tuple[str, ...] = ()
    # These are the accelerators in the node's ResourceSlices, and what `with_published` has made of them.
    slice_devices: tuple[SliceDevice, ...] = ()
    published: Published = NOT_PUBLISHED
    # If those devices have been added to the node's amounts, these are the amounts without them.
    reported: Reported | None = None

    @property
    def unavailable(self) -> str | None:
        """Says why the node takes no pods at all, in words that complete "the node is ..."."""
        if self.not_ready_since is not None or self.settling:
            return "not Ready"
        if self.cordoned:
            return "cordoned"
        if self.stuck:
            return "stuck without its devices or with a start-up taint"
        return "still starting up" if self.starting else None

    def missing(self, device: Device) -> int:
        """Returns how many of one of its `healthy_devices` the node does not offer now."""
        return device.count - self.allocatable.get(device.resource, 0)

    def recovered(self) -> Node:
        """Returns the node as it would be once its temporary problems are over."""
        lasting = tuple(
            taint for taint in self.taints if not (is_temporary_taint(taint.key) or taint.key in self.startup_taints)
        )
        if not self.unavailable and lasting == self.taints and not self.healthy_allocatable:
            return self
        node = replace(self, taints=lasting, cordoned=False, not_ready_since=None, settling=False, shutting_down=False)
        if self.healthy_allocatable:
            node = replace(node, allocatable=self.healthy_allocatable, devices=self.healthy_devices)
            node = replace(node, healthy_allocatable=None, healthy_devices=())
        return replace(node, stuck=False, starting=True) if self.stuck else node


class NodeIdentifier(Protocol):
    """The part of a `Catalog` that `read_node` needs. The catalog imports this module, so it cannot be named here."""

    def identified(self, node: Node) -> Node: ...


def read_node(body: Json, catalog: NodeIdentifier, slice_devices: tuple[SliceDevice, ...] = ()) -> Node:
    metadata, spec, status = body["metadata"], body.get("spec") or {}, body.get("status") or {}
    labels = {sys.intern(key): sys.intern(value) for key, value in (metadata.get("labels") or {}).items()}
    taints = [
        Taint(each["key"], each.get("value") or "", each["effect"])
        for each in spec.get("taints") or ()
        if each["effect"] != "PreferNoSchedule"
    ]
    ready: Json = next((each for each in status.get("conditions") or () if each["type"] == "Ready"), {})
    since = ready.get("lastTransitionTime") or metadata.get("creationTimestamp")
    created, heard = metadata.get("creationTimestamp"), ready.get("lastHeartbeatTime")
    allocatable, system = read_allocatable(status.get("allocatable") or {}), status.get("nodeInfo") or {}
    capacity = status.get("capacity") or {}
    node = Node(
        sys.intern(metadata["name"]),
        labels,
        allocatable,
        tuple(sorted(each for each in taints if each.key not in (*_NOT_READY_TAINTS, _CORDON_TAINT))),
        labels.get(ARCHITECTURE_LABEL) or system.get("architecture") or "amd64",
        cordoned=bool(spec.get("unschedulable")) or any(each.key == _CORDON_TAINT for each in taints),
        shutting_down="node is shutting down" in (ready.get("message") or ""),
        not_ready_since=None if ready.get("status") == "True" else to_instant(since) if since else 0.0,
        settling=any(each.key in _NOT_READY_TAINTS for each in taints),
        silent=ready.get("status") == "Unknown",
        age=to_instant(heard) - to_instant(created) if heard and created else 0.0,
        operating_system=labels.get(OS_LABEL) or system.get("operatingSystem") or LINUX,
        healthy_allocatable=_healthy_allocatable(allocatable, capacity, labels),
        idle_plugins=tuple(
            name for name, amount in allocatable.items() if not amount and str(capacity.get(name, 0)) != "0"
        ),
        slice_devices=slice_devices,
    )
    return catalog.identified(node)


def _healthy_allocatable(allocatable: Resources, capacity: Json, labels: Labels) -> Resources | None:
    """The kubelet counts every device of a plugin in `capacity`, and only the healthy ones in `allocatable`."""
    installed = read_allocatable({name: quantity for name, quantity in capacity.items() if "/" in name})
    # Five minutes after a plugin has stopped, the kubelet sets the capacity to zero too.
    is_gone = NVIDIA.usual_resource in installed and not any(
        installed[name] for name in installed if is_device_resource(name)
    )
    if is_gone and GPU_COUNT_LABEL in labels:
        installed |= read_allocatable({NVIDIA.usual_resource: labels[GPU_COUNT_LABEL]})
    restored = {name: amount for name, amount in installed.items() if amount > allocatable.get(name, 0)}
    return {**allocatable, **restored} if restored else None


def read_allocatable(quantities: Mapping[str, object]) -> dict[str, int]:
    amounts = {}
    for name, quantity in quantities.items():
        with suppress(ValueError):  # A resource that cannot be read is one that the node does not offer.
            amounts[sys.intern(name)] = to_amount(name, quantity, round_down=True)
    return amounts
