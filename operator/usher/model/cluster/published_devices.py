"""Adds the devices that DRA drivers publish to a node, so that the planner sees them as a device plugin's.

They are counted under the plugin's resource name. So both kinds of node serve one option, and a gang can span them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from usher.accelerators import CatalogDevice, Device, Driver, identify_published, plugin_resource, through_driver
from usher.accelerators.resources import read_resource
from usher.model.cluster.node import NOT_PUBLISHED, Node, Published, Reported


def without_published(node: Node) -> Node:
    """Returns the node with the amounts that its kubelet reports. Its devices have to be identified again."""
    if node.reported is None:
        return node
    allocatable, healthy = node.reported
    return replace(node, allocatable=allocatable, healthy_allocatable=healthy, reported=None, published=NOT_PUBLISHED)


def with_published(node: Node, named: Sequence[CatalogDevice], *, counts_twice: bool = False) -> Node:
    """Takes a node that has only the devices of its plugins.

    If a plugin and a driver offer the same cards, only the plugin's count, and a claim's are taken from those.
    With `counts_twice`, both count, as they do for kube-scheduler.
    """
    if not node.slice_devices:
        return node
    kinds = identify_published(node.slice_devices, node.labels, named)
    # While a plugin is only down, its pods still have cards that the driver takes for free.
    registered = [*node.devices, *(each for each in node.healthy_devices if each.resource in node.idle_plugins)]
    offered = {each.resource for each in registered}
    counted_as = _counted_as(dict.fromkeys(kinds.values()), () if counts_twice else registered, set(offered))
    tainted = Counter(kinds[each.device] for each in node.slice_devices if each.taints)
    added = {device: tainted[kind] for kind, device in counted_as.items() if device.resource not in offered}
    usable = [replace(device, count=device.count - lost) for device, lost in added.items() if device.count > lost]
    allocatable = {**node.allocatable, **{device.resource: device.count - lost for device, lost in added.items()}}

    # A plugin that a driver has replaced is not down.
    families = {_family(each) for each in added} - {_family(each) for each in registered}
    of_plugins = [each for each in node.healthy_devices or node.devices if _family(each) not in families]
    replaced = {each.resource for each in node.healthy_devices if each not in of_plugins}
    healthy = {**(node.healthy_allocatable or allocatable), **{name: allocatable.get(name, 0) for name in replaced}}
    healthy |= {each.resource: each.count for each in added}
    return replace(
        node,
        allocatable=allocatable,
        devices=_in_order(*node.devices, *usable),
        healthy_allocatable=None if healthy == allocatable else healthy,
        healthy_devices=() if healthy == allocatable else _in_order(*of_plugins, *added),
        reported=Reported(node.allocatable, node.healthy_allocatable),
        published=_published(tuple((entry, counted_as[kind]) for entry, kind in kinds.items())),
    )


def through_drivers(node: Node, drivers: Mapping[str, Driver]) -> Node:
    """Returns a pool's node with its labelled devices as their drivers would publish them."""
    devices = tuple(through_driver(each, drivers) or each for each in node.devices)
    return replace(node, devices=devices, published=Published(tuple(each for each in devices if each.dra)))


def _counted_as(kinds: Iterable[Device], of_plugins: Sequence[Device], taken: set[str]) -> dict[Device, Device]:
    """Gives each kind the resource under which it is counted. Unlike a plugin, a driver can tell models apart."""
    found = {}
    for kind in sorted(kinds, key=lambda each: (-each.count, each.name, each.memory or 0)):
        if same := [each for each in of_plugins if _family(each) == _family(kind)]:
            resource = max(same, key=lambda each: (each.name == kind.name, each.resource == kind.resource)).resource
        else:
            resource = kind.resource
            while resource in taken:
                resource += f"@{kind.name}"
            taken.add(resource)
        found[kind] = replace(kind, resource=resource)
    return found


def _family(device: Device) -> object:
    return kind.family if (kind := read_resource(device.resource)) else plugin_resource(device.resource)


# These two are cached so that equal nodes share one copy.
@lru_cache(maxsize=1024)
def _in_order(*devices: Device) -> tuple[Device, ...]:
    return tuple(sorted(devices, key=lambda each: each.resource))


@lru_cache(maxsize=1024)
def _published(pairs: tuple[tuple[Device, Device], ...]) -> Published:
    return Published(_in_order(*dict.fromkeys(device for _, device in pairs)), dict(pairs))
