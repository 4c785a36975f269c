"""Identifies a node's devices from its labels or ResourceSlices, and matches a typed name against them."""

from usher.accelerators.compute_capability import compute_capability
from usher.accelerators.device import CatalogDevice, Device, Dra
from usher.accelerators.drivers import DRIVERS, Driver, through_driver
from usher.accelerators.matching import Wanted, covers, wanted
from usher.accelerators.nodes import identify
from usher.accelerators.processes import processes_for
from usher.accelerators.published import SliceDevice, claim_selector, identify_published
from usher.accelerators.resource_slices import ResourceSlice, read_slice
from usher.accelerators.resources import PARTS_OF, is_device_resource, plugin_resource
from usher.accelerators.strength import by_nearest_strength
from usher.accelerators.suggestions import suggest
from usher.accelerators.tpu_slices import slice_hosts

__all__ = [
    "DRIVERS",
    "PARTS_OF",
    "CatalogDevice",
    "Device",
    "Dra",
    "Driver",
    "ResourceSlice",
    "SliceDevice",
    "Wanted",
    "by_nearest_strength",
    "claim_selector",
    "compute_capability",
    "covers",
    "identify",
    "identify_published",
    "is_device_resource",
    "plugin_resource",
    "processes_for",
    "read_slice",
    "slice_hosts",
    "suggest",
    "through_driver",
    "wanted",
]
