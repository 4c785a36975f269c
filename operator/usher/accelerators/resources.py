"""The extended resources that are accelerators, and what their names alone say."""

import re
from dataclasses import dataclass
from functools import lru_cache

from usher.accelerators.names import read_label


@dataclass(frozen=True, slots=True)
class Family:
    """The resources of one device plugin."""

    vendor: str
    variant: str
    usual_resource: str
    pattern: str


@dataclass(frozen=True, slots=True)
class DeviceResource:
    family: Family
    slice: str = ""
    shared: bool = False


NVIDIA = Family(
    "NVIDIA",
    "GPU",
    "nvidia.com/gpu",
    r"nvidia\.com/(?:gpu|mig-(?P<slice>(?:\dc\.)?\dg\.\d{1,3}gb(?:[.+-](?:me|all|gfx))*))(?P<shared>\.shared)?",
)
AMD = Family("AMD", "GPU", "amd.com/gpu", r"amd\.com/(?:gpu|spx_nps\d|(?P<slice>[dtqc]px)_nps\d)")
INTEL = Family("Intel", "GPU", "gpu.intel.com/i915", r"gpu\.intel\.com/(?:i915|xe)")
GAUDI = Family("Intel", "NPU", "habana.ai/gaudi", r"habana\.ai/gaudi")
TPU = Family("Google", "TPU", "google.com/tpu", r"google\.com/tpu")
NEURON = Family("AWS", "NPU", "aws.amazon.com/neuron", r"aws\.amazon\.com/neuron(?:device)?")
FAMILIES = (NVIDIA, AMD, INTEL, GAUDI, TPU, NEURON)

# Older names that a plugin advertises beside the current one, for the same devices.
SUPERSEDED_BY = {"aws.amazon.com/neurondevice": "aws.amazon.com/neuron"}
# Resources that count the parts of another's devices. Giving out both would give a chip out twice.
PARTS_OF = {"aws.amazon.com/neuroncore": "aws.amazon.com/neuron"}


def plugin_resource(resource: str) -> str:
    """A DRA node may have several models under one resource. All but one are counted as `<resource>@<model>`."""
    return resource.partition("@")[0]


@lru_cache(maxsize=1024)
def read_resource(resource: str) -> DeviceResource | None:
    for family in FAMILIES:
        if found := re.fullmatch(family.pattern, plugin_resource(resource)):
            parts = found.groupdict()
            profile = read_label(f"gpu/{parts['slice']}").slice if parts.get("slice") else ""
            return DeviceResource(family, profile, bool(parts.get("shared")))
    return None


def unknown_resource(resource: str) -> DeviceResource:
    """A resource that only the catalog declares to be a device."""
    return DeviceResource(Family(vendor="", variant="GPU", usual_resource=resource, pattern=""))


def is_device_resource(resource: str) -> bool:
    return read_resource(resource) is not None
