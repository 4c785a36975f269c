"""Turns the attributes that a DRA driver publishes for a device into the same `Device` that labels would give."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from usher.accelerators import cel
from usher.accelerators.cards import belongs_to, names_a_model, read_card
from usher.accelerators.cel import Value
from usher.accelerators.device import CatalogDevice, Device, Dra
from usher.accelerators.drivers import Attribute, Driver
from usher.accelerators.names import PARTIAL, Name, read_label
from usher.accelerators.nodes import describe, entry_for
from usher.accelerators.resources import DeviceResource, read_resource, unknown_resource
from usher.api.quantity import to_amount

UNHEALTHY = "unhealthy"
"""Stands among a device's taints if its attributes say that it is broken."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What the attributes say about a kind of device, before the node's labels and the catalog have their say."""

    device: Device
    dra: Dra
    card: Name
    reported: int | None
    kind: DeviceResource
    entry: CatalogDevice | None


@dataclass(frozen=True, slots=True)
class SliceDevice:
    """One accelerator of a ResourceSlice."""

    name: str
    reading: Reading
    taints: tuple[str, ...] = ()
    """The keys of the taints that keep claims from it."""

    @property
    def device(self) -> Device:
        """Its count is 1. `identify_published` gives that of the node."""
        return self.reading.device


def attribute_names(driver: Driver) -> set[str]:
    """The attributes that `read_attributes` looks at."""
    pairs = (*driver.required, *driver.unhealthy_if, *(attribute for attribute, _ in driver.other_resources))
    of_parts = (driver.parts.marked_by[0], driver.parts.profile_attribute) if driver.parts else ()
    return {driver.model_attribute, driver.code_attribute, *of_parts, *(key for key, _ in pairs)} - {""}


def read_attributes(driver: Driver, attributes: Mapping[str, Value], memory: str) -> Reading | None:
    """Returns None for a device that is no accelerator. Raises ValueError if `memory` is not a quantity."""
    # The selector requires the values that were looked at, so whatever it picks is read in the same way.
    seen: dict[str, Value] = {}

    def look_at(key: str) -> Value:
        return seen.setdefault(key, attributes.get(key, "")) if key else ""

    if not all(_is_among(look_at(key), values) for key, values in driver.required):
        return None
    others = (resource for (key, value), resource in driver.other_resources if look_at(key) == value)
    resource = next(others, driver.resource)
    kind = read_resource(resource) or unknown_resource(resource)
    card = _card(str(look_at(driver.model_attribute)), kind)
    if not card.row and driver.code_attribute:
        code = str(look_at(driver.code_attribute)).lower().removeprefix("0x")
        card = next((_card(model, kind) for each, model in driver.codes if each == code), card)
    is_part = False
    if (parts := driver.parts) and look_at(parts.marked_by[0]) == parts.marked_by[1]:
        is_part = True
        # The device plugin writes the profile `1g.10gb+me` as `1g.10gb.me`.
        own = parts.resource_prefix + str(look_at(parts.profile_attribute)).lower().replace("+", ".")
        if (own_kind := read_resource(own)) and own_kind.slice:
            resource, kind = own, own_kind
        card = replace(card, slice=kind.slice or PARTIAL)
    # The memory that equal cards report differs a little with their settings, so it is left out where it adds nothing.
    needs_memory = driver.memory_capacity and not (card.slice_size if card.slice else card.size)
    return _reading(driver, tuple(seen.items()), memory if needs_memory else None, card, resource, is_part)


def _is_among(value: Value, allowed: tuple[Value, ...]) -> bool:
    """The catalog gives every value as text, also that of a number or a boolean, and in any letter case."""
    return str(value).strip().lower() in (str(each).strip().lower() for each in allowed)


def _card(text: str, kind: DeviceResource) -> Name:
    name = read_label(text)
    return name if names_a_model(name) and (belongs_to(name, kind.family) or not kind.family.vendor) else Name("")


@lru_cache(maxsize=1024)
def _reading(
    driver: Driver, seen: tuple[Attribute, ...], memory: str | None, card: Name, resource: str, is_part: bool
) -> Reading:
    conditions = [
        cel.is_of_driver(driver.name),
        *(cel.has_attribute(driver.name, key, value) for key, value in seen),
        *(cel.has_attribute(driver.name, key, value, equal=False) for key, value in driver.unhealthy_if),
    ]
    reported = None
    if memory is not None:
        # Drivers publish 0 where they cannot tell.
        reported = to_amount("memory", memory) or None
        conditions.append(cel.has_capacity(driver.name, driver.memory_capacity, memory))
    kind = read_resource(resource) or unknown_resource(resource)
    entry = CatalogDevice(driver.model, {}) if driver.model else None
    dra = Dra(driver.name, driver.class_of(part=is_part), (" && ".join(conditions),))
    device = replace(describe(card, reported, resource, kind, 1, {}, entry), dra=dra)
    return Reading(device, dra, card, reported, kind, entry)


def identify_published(
    entries: Iterable[SliceDevice], labels: Mapping[str, str], catalog: Sequence[CatalogDevice] = ()
) -> dict[Device, Device]:
    """Maps the `device` of each of a node's entries to the node's Device, which counts all entries of its kind."""
    counts = Counter(entry.reading for entry in entries)
    # Devices that differ only in what Usher does not tell apart, such as H100 PCIe and H100 SXM, are one kind.
    kinds: dict[Device, list[Reading]] = {}
    for reading in counts:
        kinds.setdefault(_on_node(reading, 1, labels, catalog), []).append(reading)
    found: dict[Device, Device] = {}
    for readings in kinds.values():
        first, count = readings[0], sum(counts[each] for each in readings)
        selectors = tuple(sorted(selector for each in readings for selector in each.dra.selectors))
        dra = first.dra if len(readings) == 1 else replace(first.dra, selectors=selectors)
        device = replace(_on_node(first, count, labels, catalog), dra=dra)
        found |= {each.device: device for each in readings}
    return found


def _on_node(reading: Reading, count: int, labels: Mapping[str, str], catalog: Sequence[CatalogDevice]) -> Device:
    card, resource = reading.card, reading.device.resource
    if not card.model:
        labelled = read_card(labels, reading.kind.family, None)
        card = replace(card, model=labelled.model, size=labelled.size)
    entry = entry_for(resource, labels, catalog) or reading.entry
    device = describe(card, reading.reported, resource, reading.kind, count, labels, entry)
    return replace(device, dra=replace(reading.dra, selectors=()))


def claim_selector(devices: Iterable[Device]) -> str:
    """One CEL expression that picks just these kinds of device. It is empty if only the class is known of one."""
    published = [each.dra.selectors for each in devices if each.dra]
    return cel.any_of(selector for selectors in published for selector in selectors) if all(published) else ""
