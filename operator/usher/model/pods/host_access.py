"""Finds the settings of a pod that would let it use its node's accelerators without asking for them."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from usher.accelerators.sources import VISIBLE_DEVICES
from usher.api.names import Json

# A host path gives access if it begins with one of these, or is a directory above one. Each has the vendor whose
# devices it reaches, or None if it may reach any. The last four control the node's containers.
_HOST_PATHS = {
    "/dev/nvidia": "NVIDIA",
    "/dev/kfd": "AMD",
    "/dev/neuron": "AWS",
    **dict.fromkeys(("/dev/dri", "/dev/accel", "/dev/vfio")),
    **dict.fromkeys(("/run/containerd", "/run/crio", "/run/docker.sock", "/run/k3s")),
}
# NVIDIA's container runtime gives a container the GPUs that it mounts in this directory.
_DEVICE_MOUNTS = "/run/nvidia-container-devices"
CDI_ANNOTATION = "cdi.k8s.io/"


class HostAccess(NamedTuple):
    setting: str
    # The setting reaches only this vendor's devices. None stands for every vendor.
    vendor: str | None = None


def host_access(pod: Json) -> Iterator[HostAccess]:
    """Yields such settings of a template that `read_template` has checked."""
    spec = pod["spec"]
    for container in (*spec["containers"], *spec.get("initContainers", ())):
        name = container.get("name")
        if container.get("securityContext", {}).get("privileged"):
            yield HostAccess(f"the privileged container {name}")
        for each in filter(lists_devices, container.get("env", ())):
            yield HostAccess(f"{each['name']} in the container {name}", VISIBLE_DEVICES[each["name"]])
        for each in filter(mounts_devices, container.get("volumeMounts", ())):
            yield HostAccess(f"the mount at {each['mountPath']}", "NVIDIA")
    for volume in spec.get("volumes", ()):
        if isinstance(source := volume.get("hostPath"), dict):
            path = _normalized(source.get("path"))
            for each, vendor in _HOST_PATHS.items():
                if path.startswith(each) or each.startswith(f"{path.rstrip('/')}/"):
                    yield HostAccess(f"the hostPath {source.get('path')}", vendor)
    for key in pod["metadata"].get("annotations", ()):
        if key.startswith(CDI_ANNOTATION):
            yield HostAccess(f"the annotation {key}")


def lists_devices(variable: Json) -> bool:
    """Says whether an entry of a container's `env` has the container runtime add devices."""
    return str(variable.get("name")) in VISIBLE_DEVICES and (
        "valueFrom" in variable or variable.get("value", "") not in ("", "none", "void")
    )


def mounts_devices(mount: Json) -> bool:
    """Says whether an entry of a container's `volumeMounts` has the container runtime add devices."""
    return _normalized(mount.get("mountPath")).startswith(_DEVICE_MOUNTS)


def _normalized(path: object) -> str:
    """On Linux, /var/run is a link to /run."""
    normal = posixpath.normpath(f"/{str(path).lstrip('/')}")
    return "/run" if normal == "/var" else normal.removeprefix("/var") if normal.startswith("/var/run") else normal
