"""Keeps a container from seeing devices that it was not given.

The container runtimes of NVIDIA, AMD and Intel Gaudi add the devices that an environment variable lists, whatever the
pod requested. CUDA images set that variable to `all`. A device plugin sets it only for a container that gets devices.
"""

import re

from usher.accelerators.sources import VISIBLE_DEVICES
from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.pods.resource_claims import USHERS_CLAIM

_NO_DEVICES = "void"
# Plugins that Usher does not know use the same variables, for resources such as `aliyun.com/gpu-mem`.
_MAY_BE_A_DEVICE = re.compile(r"gpu|nvidia\.com/|amd\.com/|habana\.ai/", re.IGNORECASE)


def hide_unassigned_devices(spec: Json, resource: str | None, *, fell_back_to_cpu: bool) -> None:
    """Changes the spec of a pod whose containers already request their devices, under `resource`.

    A template's own value is kept, because the policies decide where such a pod may run. But after a fallback to CPU,
    that value was meant for devices that the pod did not get.
    """
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        if _has_devices(container, resource):
            continue
        own = [
            each
            for each in container.get("env", ())
            if not (fell_back_to_cpu and str(each.get("name")) in VISIBLE_DEVICES)
        ]
        named = [each.get("name") for each in own]
        container["env"] = [
            *({"name": name, "value": _NO_DEVICES} for name in VISIBLE_DEVICES if name not in named),
            *own,
        ]


def _has_devices(container: Json, resource: str | None) -> bool:
    resources = container.get("resources", {})
    if {"name": USHERS_CLAIM} in resources.get("claims", ()):
        return True
    limits = resources.get("limits", {})
    return resource in limits or any(
        _MAY_BE_A_DEVICE.search(name) and to_amount(name, amount) for name, amount in limits.items()
    )
