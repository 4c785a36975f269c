"""The DRA drivers that publish accelerators, and the attributes in which they say what each device is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from usher.accelerators.cel import Value
from usher.accelerators.device import Device, Dra
from usher.accelerators.names import read_type
from usher.accelerators.resources import AMD, GAUDI, INTEL, NVIDIA, TPU, read_resource
from usher.accelerators.sources import AMD_DEVICE_IDS

Attribute = tuple[str, Value]
"""An attribute's name and value."""


@dataclass(frozen=True, slots=True)
class Parts:
    """How a driver publishes the parts of a card."""

    marked_by: Attribute
    profile_attribute: str = ""
    resource_prefix: str = ""
    """With the profile after it, this is the device plugin's name for such parts."""
    device_class: str = ""
    """Empty if parts have the class of whole cards."""


@dataclass(frozen=True, slots=True)
class Driver:
    name: str
    device_class: str
    resource: str
    """The device plugin's name for the same devices. Quotas and requests use it for both kinds of node."""
    model_attribute: str = ""
    model: str = ""
    """The model of all of its devices, if an administrator has given one."""
    code_attribute: str = ""
    """An attribute whose values `codes` maps to models. It is read if `model_attribute` names no known model."""
    codes: tuple[tuple[str, str], ...] = ()
    memory_capacity: str = "memory"
    required: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    """The values that attributes must have for a device to be an accelerator. "" stands for a missing attribute."""
    parts: Parts | None = None
    other_resources: tuple[tuple[Attribute, str], ...] = ()
    unhealthy_if: tuple[Attribute, ...] = ()
    """Unless the feature DRADeviceTaints is on, the API server drops taints, and only these show a broken device."""

    @property
    def device_classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.device_class, self.class_of(part=True))))

    def class_of(self, *, part: bool) -> str:
        return (self.parts.device_class if part and self.parts else "") or self.device_class


_ROWS = (
    # The third type, `vfio`, is a card that is passed through to a virtual machine.
    Driver(
        "gpu.nvidia.com",
        "gpu.nvidia.com",
        NVIDIA.usual_resource,
        "productName",
        required=(("type", ("gpu", "mig")),),
        parts=Parts(("type", "mig"), "profile", "nvidia.com/mig-", "mig.nvidia.com"),
    ),
    Driver(
        "gpu.amd.com",
        "gpu.amd.com",
        AMD.usual_resource,
        "productName",
        code_attribute="deviceID",
        codes=tuple(AMD_DEVICE_IDS.items()),
        required=(("type", ("amdgpu", "amdgpu-partition")),),
        parts=Parts(("type", "amdgpu-partition"), "partitionProfile", "amd.com/"),
    ),
    # The attribute `driver` is the kernel's. With any other, the card is passed through to a virtual machine.
    Driver(
        "gpu.intel.com",
        "gpu.intel.com",
        INTEL.usual_resource,
        "model",
        required=(("driver", ("i915", "xe", "")),),
        parts=Parts(("type", "vf")),
        other_resources=((("driver", "xe"), "gpu.intel.com/xe"),),
        unhealthy_if=(("health", "Unhealthy"), ("healthy", False)),
    ),
    Driver(
        "gaudi.intel.com",
        "gaudi.intel.com",
        GAUDI.usual_resource,
        "model",
        memory_capacity="",
        unhealthy_if=(("healthy", False),),
    ),
    Driver("tpu.google.com", "tpu.google.com", TPU.usual_resource, "tpuGen", memory_capacity=""),
)
DRIVERS: Mapping[str, Driver] = MappingProxyType({row.name: row for row in _ROWS})


def through_driver(device: Device, drivers: Mapping[str, Driver] = DRIVERS) -> Device | None:
    """Returns a labelled device as its driver would offer it, or None if no driver publishes such devices.

    It has no selector, since its attributes are not known before a node exists.
    """
    kind = read_resource(device.resource)
    for driver in drivers.values():
        own = read_resource(driver.resource)
        if driver.resource == device.resource or (kind and own and kind.family is own.family):
            return replace(device, dra=Dra(driver.name, driver.class_of(part="." in _profile_of(device))))
    return None


def _profile_of(device: Device) -> str:
    kind = read_resource(device.resource)
    return (kind.slice if kind else "") or read_type(device.name).slice
