"""Which devices a request, a quota key or an allowed type means."""

from dataclasses import dataclass
from functools import lru_cache

from usher.accelerators.device import Device
from usher.accelerators.names import read_type, squash
from usher.accelerators.resources import FAMILIES, plugin_resource, read_resource
from usher.accelerators.sources import GIB

_VENDORS = {family.vendor.upper(): family.vendor for family in FAMILIES}


@dataclass(frozen=True, slots=True)
class Wanted:
    """The devices that would serve one choice of accelerator."""

    name: str
    """The canonical spelling; as typed for an unknown model; empty for any model."""
    vendor: str | None
    variant: str | None
    implied_count: int | None
    known: bool
    """Whether the type is a model in the table, in a size that it comes in."""
    min_memory: int | None
    resource: str | None

    def matches(self, device: Device) -> bool:
        return self.matches_but_for_memory(device) and (device.memory or 0) >= (self.min_memory or 0)

    def matches_but_for_memory(self, device: Device) -> bool:
        if (
            self.vendor not in (None, device.vendor)
            or self.variant not in (None, device.variant)
            or self.resource not in (None, plugin_resource(device.resource))
        ):
            return False
        if not self.name:
            return device.whole or self.resource is not None
        return covers(self.name, device.name) and (self.known or self._has_size_of_unknown_model(device))

    def _has_size_of_unknown_model(self, device: Device) -> bool:
        """The name of a model that is not in the table carries no size, so the device's memory has to show it."""
        size = read_type(self.name).size
        if size is None or read_type(device.name).size == size or not device.whole:
            return True
        return device.memory == size * GIB


@lru_cache(maxsize=4096)
def wanted(
    type: str | None = None,
    *,
    vendor: str | None = None,
    variant: str | None = None,
    min_memory: int | None = None,
    resource: str | None = None,
) -> Wanted:
    """Read one choice. A known type overrides the given vendor and variant. A resource only fills in missing ones."""
    typed = (type or "").strip()
    name = read_type(typed)
    kind = read_resource(typed.lower())
    row = None if kind else name.row
    if kind is None and resource:
        kind = read_resource(resource)
    if row:
        vendor, variant = row.vendor, row.variant
    elif kind:
        vendor, variant = vendor or kind.family.vendor, variant or kind.family.variant
    known = row is not None and name.size in (None, *row.sizes)
    if row and known:
        typed = str(name if len(row.sizes) > 1 else name.without_size())
    return Wanted(
        name=typed,
        vendor=_VENDORS.get(vendor.upper(), vendor) if vendor else None,
        variant=variant.upper() if variant else None,
        implied_count=name.chips,
        known=known,
        min_memory=min_memory,
        resource=resource or None,
    )


@lru_cache(maxsize=16384)
def covers(key: str, device_name: str) -> bool:
    """Whether a type means the device of this canonical name."""
    if squash(key) == squash(device_name) and (squash(key) or key.strip() == device_name.strip()):
        return True
    asked, offered = read_type(key), read_type(device_name)
    if not asked.model or read_resource(key.strip().lower()) or read_resource(device_name):
        return False
    if (asked.model, asked.slice, asked.shared) != (offered.model, offered.slice, offered.shared):
        return False
    row = offered.row
    size = offered.size or (row.usual_size if row else asked.size)
    return asked.size in (None, size)
