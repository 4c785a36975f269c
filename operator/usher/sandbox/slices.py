"""The ResourceSlices and DeviceClasses of simulated machines, in the form that each vendor's DRA driver gives them.

This shares no code with `usher.accelerators` on purpose: the simulation is what the reader is tested against.
"""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from usher.api.names import Json
from usher.sandbox.errors import SandboxError

API_VERSION = "resource.k8s.io/v1"
NVIDIA, AMD, INTEL, GAUDI, TPU = "gpu.nvidia.com", "gpu.amd.com", "gpu.intel.com", "gaudi.intel.com", "tpu.google.com"

_MOST_DEVICES_IN_A_SLICE = 128
_NVIDIA_CLASSES = {"gpu.nvidia.com": "gpu", "mig.nvidia.com": "mig", "vfio.gpu.nvidia.com": "vfio"}
_NVIDIA_VERSIONS = {"cudaComputeCapability": "9.0.0", "cudaDriverVersion": "13.0.0", "driverVersion": "580.126.20"}


@dataclass(frozen=True)
class Cards:
    """Equal devices of one driver."""

    driver: str
    count: int
    # Makes the entry of a device from the name of its node and its number there.
    entry: Callable[[str, int], Json]


OfNode = Cards | Sequence[Cards]


def is_served_by(kubernetes_version: str) -> bool:
    return int(kubernetes_version.split(".")[1]) >= 34


def require_dra(kubernetes_version: str) -> None:
    if not is_served_by(kubernetes_version):
        raise SandboxError(f"DRA nodes need Kubernetes 1.34, since {kubernetes_version} has no {API_VERSION}")


def nvidia(product: str = "NVIDIA H100 80GB HBM3", count: int = 1, memory: str | None = None) -> Cards:
    """`product` is the name that nvidia-smi shows. Without `memory`, the driver has failed to read it."""

    def entry(node: str, index: int) -> Json:
        facts = _nvidia_facts(product, index) | {"type": "gpu", "uuid": f"GPU-{_uuid(node, index)}"}
        return device(f"gpu-{index}", facts, {"memory": memory} if memory else {}, _NVIDIA_VERSIONS)

    return Cards(NVIDIA, count, entry)


def mig(
    product: str = "NVIDIA A100-SXM4-40GB", profile: str = "1g.5gb", count: int = 7, memory: str = "4864Mi"
) -> Cards:
    """MIG devices that an administrator has set up. `product` names the whole card."""

    def entry(node: str, index: int) -> Json:
        card, place = divmod(index, 7)
        facts = _nvidia_facts(product, card) | {"type": "mig", "profile": profile}
        facts |= {"uuid": f"MIG-{_uuid(node, index)}", "parentUUID": f"GPU-{_uuid(node, -1 - card)}"}
        capacity = {"memory": memory, "multiprocessors": "14", "copyEngines": "1", f"memorySlice{place}": "1"}
        name = f"gpu-{card}-mig-{''.join(filter(str.isalnum, profile))}-19-{place}"
        return device(name, facts, capacity, _NVIDIA_VERSIONS)

    return Cards(NVIDIA, count, entry)


def amd(
    product: str = "AMD_Instinct_MI300X_OAM",
    count: int = 1,
    memory: str = "196592Mi",
    partition: str = "spx_nps1",
    device_id: str = "0x74a1",
) -> Cards:
    """With a partition such as `cpx_nps4`, `count` and `memory` are those of the parts."""

    def entry(_: str, index: int) -> Json:
        kind = "amdgpu" if partition[:3] in ("spx", "") else "amdgpu-partition"
        facts = {"type": kind, "productName": product, "deviceID": device_id, "numaNode": 0, **_on_the_bus(index)}
        facts |= {"partitionProfile": partition} if partition else {}
        capacity = {"memory": memory, "computeUnits": "304", "simdUnits": "1216"}
        return device(f"gpu-{index}-{128 + index}", facts, capacity, {"driverVersion": "6.12.12"})

    return Cards(AMD, count, entry)


def intel(model: str = "Max 1100", count: int = 1, memory: str = "49136Mi", **attributes: str) -> Cards:
    """The attributes may be `driver="xe"`, `type="vf"` or `health="Unhealthy"`."""

    def entry(_: str, index: int) -> Json:
        facts = {"model": model, "family": "Data Center Max", "driver": "i915", "type": "gpu", "health": "Healthy"}
        more = {"sriov": True, "pciId": "0x0bda", **_on_the_bus(index), **attributes}
        return device(f"0000-{index:02x}-00-0-0x0bda", facts | more, {"memory": memory, "millicores": "1k"})

    return Cards(INTEL, count, entry)


def gaudi(model: str = "Gaudi2", count: int = 1, *, healthy: bool = True) -> Cards:
    def entry(_: str, index: int) -> Json:
        facts = {"model": model, "healthy": healthy, "serial": "", "pciRoot": f"{index:02x}"}
        return device(f"0000-{index:02x}-00-0-0x1020", facts)

    return Cards(GAUDI, count, entry)


def tpu(generation: str = "v6e", count: int = 4, topology: str = "2x2") -> Cards:
    def entry(node: str, index: int) -> Json:
        facts = {"tpuGen": generation, "brand": "Google", "accelerator": f"tpu-{generation}-slice", "index": index}
        return device(str(index), facts | {"uuid": f"tpu-{_uuid(node, 0)}", "chipCount": count, "topology": topology})

    return Cards(TPU, count, entry)


def other(driver: str, count: int = 1, capacity: Mapping[str, str] | None = None, **attributes: object) -> Cards:
    """The devices of any other driver. Its class has the driver's name."""
    return Cards(driver, count, lambda _, index: device(f"device-{index}", attributes, capacity))


def device(
    name: str,
    attributes: Mapping[str, object],
    capacity: Mapping[str, str] | None = None,
    versions: Mapping[str, str] | None = None,
) -> Json:
    forms = {str: "string", int: "int", bool: "bool"}
    typed = {key: {forms[type(value)]: value} for key, value in attributes.items()}
    typed |= {key: {"version": value} for key, value in (versions or {}).items()}
    amounts = {key: {"value": value} for key, value in (capacity or {}).items()}
    return {"name": name, "attributes": typed, "capacity": amounts}


def resource_slices(node: str, cards: OfNode, uid: str = "", generation: int = 1) -> list[Json]:
    """Each driver has one pool, named after the node. With the node's `uid`, the slices are deleted with it."""
    pools: dict[str, list[Json]] = {}
    for each in [cards] if isinstance(cards, Cards) else cards:
        entries = pools.setdefault(each.driver, [])
        entries += [each.entry(node, index) for index in range(len(entries), len(entries) + each.count)]
    owners = [{"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid, "controller": True}] if uid else []
    bodies = []
    for driver, entries in pools.items():
        starts = range(0, max(len(entries), 1), _MOST_DEVICES_IN_A_SLICE)
        for number, start in enumerate(starts):
            pool = {"name": node, "generation": generation, "resourceSliceCount": len(starts)}
            devices = entries[start : start + _MOST_DEVICES_IN_A_SLICE]
            metadata = {"name": f"{node}-{driver}-{number}", "ownerReferences": owners}
            spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
            bodies.append({"apiVersion": API_VERSION, "kind": "ResourceSlice", "metadata": metadata, "spec": spec})
    return bodies


def device_classes(drivers: Iterable[str], renamed: Mapping[str, str] | None = None) -> list[Json]:
    """The classes that the drivers' charts install. `renamed` gives other names to some."""
    expressions = {}
    for driver in drivers:
        own = f"device.driver == '{driver}'"
        if driver == NVIDIA:
            for name, kind in _NVIDIA_CLASSES.items():
                expressions[name] = f"{own} && device.attributes['{driver}'].type == '{kind}'"
        else:
            expressions[driver] = own
    return [
        {
            "apiVersion": API_VERSION,
            "kind": "DeviceClass",
            "metadata": {"name": (renamed or {}).get(name, name)},
            "spec": {"selectors": [{"cel": {"expression": expression}}]},
        }
        for name, expression in expressions.items()
    ]


def _nvidia_facts(product: str, index: int) -> Json:
    return {"productName": product, "brand": "Nvidia", "architecture": "Hopper", **_on_the_bus(index)}


def _on_the_bus(index: int) -> Json:
    bus = f"0000:{index:02x}"
    return {"resource.kubernetes.io/pciBusID": f"{bus}:00.0", "resource.kubernetes.io/pcieRoot": f"pci{bus}"}


def _uuid(node: str, index: int) -> uuid.UUID:
    return uuid.uuid5(uuid.NAMESPACE_DNS, f"{index}.{node}")
