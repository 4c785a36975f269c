"""Adds the devices of DRA drivers to what `usher accelerators` counts, and finds those that cannot be used."""

from collections.abc import Iterator

from usher.accelerators import DRIVERS
from usher.client.views.words import some
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import DEVICE_CLASSES, RESOURCE_CLAIMS, RESOURCE_SLICES, Kind
from usher.model.snapshot import Snapshot
from usher.scheduling.apply import apply
from usher.scheduling.events import ObjectChanged
from usher.scheduling.state import State


async def read_published(api: Api, state: State, warnings: list[str]) -> bool:
    """The state must have the catalog and the nodes. Returns False if it is not known which devices are in use."""
    snapshot = state.snapshot
    if not await _read(api, RESOURCE_SLICES, state):
        warnings.append("you may not list resourceslices, so any devices of DRA drivers are missing")
        return True
    warnings += _unused_drivers(snapshot)
    if not any(each.devices for each in snapshot.dra.slices.values()):
        return True
    if await _read(api, DEVICE_CLASSES, state):
        warnings += _missing_classes(snapshot)
    if not await _read(api, RESOURCE_CLAIMS, state):
        warnings.append(
            "you may not list resourceclaims in all namespaces, so only the totals are known, and not what is free"
        )
        return False
    return True


async def _read(api: Api, kind: Kind, state: State) -> bool:
    """Returns False if the user may not list the kind. A cluster that does not serve it has none."""
    try:
        async for body in api.list(kind):
            metadata = body["metadata"]
            event = ObjectChanged(kind.name, metadata.get("namespace", ""), metadata["name"], body)
            apply(state, event, state.snapshot.now)
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return error.status == 404
    return True


def _unused_drivers(snapshot: Snapshot) -> Iterator[str]:
    """A driver's name or attributes that are mistyped in the catalog would otherwise just give no devices."""
    slices = snapshot.dra.slices.values()
    for name in sorted(name for name, driver in snapshot.catalog.drivers.items() if driver != DRIVERS.get(name)):
        if not (own := [each for each in slices if each.driver == name]):
            others = sorted({each.driver for each in slices})
            yield f"no ResourceSlice has the catalog's driver {name}" + (f", only {some(others)}" if others else "")
        elif not any(each.devices or each.problem for each in own):
            yield f"no device of the driver {name} has the attributes that the catalog requires"


def _missing_classes(snapshot: Snapshot) -> Iterator[str]:
    models: dict[str, set[str]] = {}
    for state in snapshot.node_index.nodes.values():
        for device in state.node.devices:
            if device.dra and device.dra.device_class not in snapshot.dra.classes:
                models.setdefault(device.dra.device_class, set()).add(device.name)
    for name, of_class in sorted(models.items()):
        yield f"there is no DeviceClass {name}, so no claim can get the {some(sorted(of_class))} of its driver"
