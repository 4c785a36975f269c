"""The devices that a node offers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from usher.accelerators.cards import belongs_to, read_card, reported_memory, with_reported_size
from usher.accelerators.device import CatalogDevice, Device
from usher.accelerators.memory import likely_size, size_among
from usher.accelerators.names import Name, normalized, read_label, read_type
from usher.accelerators.resources import (
    NEURON,
    NVIDIA,
    SUPERSEDED_BY,
    TPU,
    DeviceResource,
    read_resource,
    unknown_resource,
)
from usher.accelerators.sharing import Sharing, read_sharing
from usher.accelerators.sources import GIB, GKE_NODE_POOL, REQUIRED_SELECTORS, SLICE_LABELS
from usher.accelerators.tpu_slices import slice_hosts

# The chips of a Trn1 node form a torus, and Neuron gives a container only these numbers of them.
_TRAINIUM_COUNTS = (1, 4, 8, 16)
_NOT_SHARED = Sharing()


def identify(
    labels: Mapping[str, str], allocatable: Mapping[str, int], catalog: Sequence[CatalogDevice] = ()
) -> tuple[Device, ...]:
    """One Device for each accelerator resource that the node has any of, in the order of the resources' names."""
    entries = [entry for entry in catalog if entry.node_selector.items() <= labels.items()]
    devices = []
    for resource, count in sorted(allocatable.items()):
        if count <= 0:
            continue
        kind = read_resource(resource)
        entry = entry_for(resource, labels, entries)
        if entry is None and resource in SUPERSEDED_BY and allocatable.get(SUPERSEDED_BY[resource], 0) > 0:
            continue
        if kind is None and entry:
            kind = unknown_resource(resource)
        if kind:
            devices.append(_device(labels, allocatable, resource, kind, entry))
    return tuple(devices)


def entry_for(resource: str, labels: Mapping[str, str], catalog: Sequence[CatalogDevice]) -> CatalogDevice | None:
    """The first entry of the catalog that names a node's devices under this resource."""
    selecting = (entry for entry in catalog if entry.node_selector.items() <= labels.items())
    return next((entry for entry in selecting if _applies_to(entry, resource, read_resource(resource))), None)


def _applies_to(entry: CatalogDevice, resource: str, kind: DeviceResource | None) -> bool:
    if entry.resource:
        # Only an extended resource, which has a domain, can be a device.
        return entry.resource == resource and "/" in resource
    if kind is None or resource in SUPERSEDED_BY:
        return False
    return belongs_to(read_type(entry.name), kind.family)


def _device(
    labels: Mapping[str, str],
    allocatable: Mapping[str, int],
    resource: str,
    kind: DeviceResource,
    entry: CatalogDevice | None,
) -> Device:
    family = kind.family
    # If the node also has `<resource>.shared`, the sharing labels describe that resource and not this one.
    may_be_shared = family is NVIDIA and allocatable.get(f"{resource}.shared", 0) <= 0
    sharing = read_sharing(labels, resource, allocatable[resource]) if may_be_shared else _NOT_SHARED
    card = _labelled_card(labels, resource, kind)
    card = replace(card, shared=card.shared or sharing.shared)
    return describe(
        card, reported_memory(labels, family), resource, kind, allocatable[resource], labels, entry, sharing
    )


def describe(
    card: Name,
    reported: int | None,
    resource: str,
    kind: DeviceResource,
    count: int,
    labels: Mapping[str, str],
    entry: CatalogDevice | None,
    sharing: Sharing = _NOT_SHARED,
) -> Device:
    """The Device for a card and its reported memory, whether labels or a driver's attributes gave them."""
    family = kind.family
    card = normalized(_named_by_catalog(card, entry, reported) if entry else with_reported_size(card, reported))
    maker = card.row or family
    memory = _memory(card, reported)
    if entry and entry.memory and (entry.resource or not kind.slice):
        memory = entry.memory
    elif memory:
        memory //= sharing.memory_parts
    name = _canonical(card, entry)
    hosts = slice_hosts(labels, count) if family is TPU else 1
    # Each multi-host slice is a node pool of its own.
    selected = (*REQUIRED_SELECTORS.get(family, ()), *([GKE_NODE_POOL] if hosts > 1 else ()))
    is_trainium = family is NEURON and card.model == "TRAINIUM"
    return Device(
        name=name or resource,
        identified=bool(name),
        vendor=maker.vendor,
        variant=maker.variant,
        resource=resource,
        count=count,
        memory=memory,
        whole=not (card.slice or card.shared),
        shared=card.shared,
        takes_whole_node=family is TPU,
        node_selector=tuple((key, labels[key]) for key in selected if key in labels),
        taint_keys=tuple(dict.fromkeys((resource, family.usual_resource))),
        allowed_counts=(1,) if sharing.one_per_container else _TRAINIUM_COUNTS if is_trainium else (),
        slice_hosts=hosts,
    )


def _labelled_card(labels: Mapping[str, str], resource: str, kind: DeviceResource) -> Name:
    if kind.slice:
        # A slice that has its own resource also has its own labels. The node's labels only supply the model.
        product = labels.get(f"{resource.removesuffix('.shared')}.product", "")
        card = read_card(labels, kind.family, product)
        return replace(card, slice=kind.slice, shared=kind.shared or read_label(product).shared)
    card = read_card(labels, kind.family, None)
    profiles = (read_label(f"gpu/{labels[key]}").slice for key in SLICE_LABELS.get(kind.family, ()) if key in labels)
    return replace(card, slice=card.slice or next(filter(None, profiles), ""), shared=card.shared or kind.shared)


def _named_by_catalog(card: Name, entry: CatalogDevice, reported: int | None) -> Name:
    """Take the model from the catalog, but keep the slicing and sharing, which the device plugin decides."""
    name = read_type(entry.name)
    size = name.size
    if size is None and (memory := entry.memory or reported):
        size = size_among(memory, name.row.sizes) if name.row else likely_size(memory)
    if size is None and name.model == card.model and not entry.memory:
        size = card.size
    return Name(name.model, size, name.slice or card.slice, name.shared or card.shared)


def _memory(card: Name, reported: int | None) -> int | None:
    size = card.size or (card.row.usual_size if card.row else None)
    if not card.slice:
        return size * GIB if size else None
    if card.slice_size:
        return card.slice_size * GIB
    # The slice's name has no size, and the memory label may describe either the slice or the whole card.
    smallest = size or (card.row.sizes[0] if card.row else 0)
    return likely_size(reported) * GIB if reported and reported <= smallest * GIB / 2 else None


def _canonical(card: Name, entry: CatalogDevice | None) -> str:
    if card.row:
        return str(card.without_size() if card.size == card.row.usual_size else card)
    if entry:
        # An administrator's own name keeps its spelling, unless a suffix would change how it reads.
        given = read_type(entry.name)
        added = ("" if given.slice or given.shared else card.slice, "shared" if card.shared > given.shared else "")
        spelled = "/".join(filter(None, (entry.name.strip(), *added)))
        if read_type(spelled).model == card.model:
            return spelled
    return str(card.without_size()) if card.model else ""
