"""The autoscaler's view of DRA: the slices of a pool's new node, and claims as amounts that it can pack."""

from collections import Counter
from collections.abc import Iterable, Mapping

from usher.accelerators import Device, Driver, identify, through_driver
from usher.accelerators.names import read_type
from usher.api.names import Json
from usher.model.cluster.catalog import Catalog
from usher.sandbox import fitting, slices
from usher.sandbox.preparing import claim_names


def cards_of(pool: Json, catalog: Catalog) -> dict[str, slices.Cards]:
    """What the drivers of a pool with `dra: true` publish, by the resource of its `allocatable` that each replaces."""
    labelled = (
        identify(pool["labels"], fitting.amounts(pool["allocatable"]), catalog.devices) if pool.get("dra") else ()
    )
    published = (through_driver(each, catalog.drivers) for each in labelled)
    return {each.resource: _cards(each, catalog.drivers[each.dra.driver]) for each in published if each and each.dra}


def _cards(device: Device, driver: Driver) -> slices.Cards:
    name, count, memory = read_type(device.name), device.count, str(device.memory or 0)
    model = device.name.partition("/")[0] if device.identified else ""
    match driver.name:
        case slices.NVIDIA if "." in name.slice:
            return slices.mig(f"NVIDIA {model}", name.slice, count, memory)
        case slices.NVIDIA:
            return slices.nvidia(f"NVIDIA {model}", count, memory)
        case slices.AMD:
            mode = device.resource.removeprefix("amd.com/") if "_" in device.resource else f"{name.slice or 'spx'}_nps1"
            return slices.amd(f"AMD_{model}", count, memory, mode, device_id="")
        case slices.INTEL:
            return slices.intel(model, count, memory, driver=device.resource.rpartition("/")[2])
        case slices.GAUDI:
            return slices.gaudi(model.title(), count)
        case slices.TPU:
            return slices.tpu(model.lower(), count)
    attributes = {key: values[0] for key, values in driver.required} | {driver.model_attribute or "model": model}
    return slices.other(driver.name, count, {driver.memory_capacity: memory}, **attributes)


def with_published(node: Json, of_node: Iterable[Json], drivers: Mapping[str, Driver]) -> Json:
    """Returns the node with the number of its slices' devices of each class among its allocatable resources."""
    counts: Counter[str] = Counter()
    for spec in (each["spec"] for each in of_node):
        driver = drivers.get(spec["driver"])
        for device in spec.get("devices") or ():
            is_mig = (device.get("attributes") or {}).get("type") == {"string": "mig"}
            counts[_resource(driver.class_of(part=is_mig) if driver else spec["driver"])] += 1
    if not counts:
        return node
    return node | {"status": node["status"] | {"allocatable": {**node["status"].get("allocatable", {}), **counts}}}


def with_claimed(pod: Json, claims: Mapping[tuple[str, str], Json]) -> Json:
    """Returns the pod with a container that requests what its claims ask of each class. Selectors are not read."""
    counts: Counter[str] = Counter()
    for name in claim_names(pod):
        claim = claims.get((pod["metadata"]["namespace"], name)) or {"spec": {}}
        for request in (claim["spec"].get("devices") or {}).get("requests") or ():
            asked = request.get("exactly") or request["firstAvailable"][0]
            counts[_resource(asked["deviceClassName"])] += asked.get("count", 1)
    if not counts:
        return pod
    containers = [*pod["spec"]["containers"], {"resources": {"requests": counts}}]
    return pod | {"spec": pod["spec"] | {"containers": containers}}


def _resource(device_class: str) -> str:
    return f"{device_class}.deviceclass.resource.k8s.io/devices"
