"""The facts about a ResourceSlice that Usher uses, and how they are read from the object."""

import json
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from usher.accelerators.cel import Value
from usher.accelerators.drivers import DRIVERS, Driver
from usher.accelerators.published import UNHEALTHY, SliceDevice, attribute_names, read_attributes
from usher.api.fields import one_line
from usher.api.names import Json

# A device's taint with any other effect only informs.
_KEEPS_CLAIMS_AWAY = ("NoSchedule", "NoExecute")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


@dataclass(frozen=True, slots=True)
class ResourceSlice:
    name: str
    driver: str = ""
    node: str = ""
    """Empty if it belongs to no single node."""
    pool: str = ""
    generation: int = 0
    slice_count: int = 1
    """How many slices this generation of the pool has."""
    devices: tuple[SliceDevice, ...] = ()
    """Its accelerators. There are none if it has a problem, or if its driver is not known to publish any."""
    problem: str | None = None
    """Completes "ResourceSlice ... is skipped: "."""
    # The spec, compressed. The catalog may later add its driver, or change how that is read.
    packed: bytes = field(default=b"", repr=False)

    def read_with(self, drivers: Mapping[str, Driver]) -> "ResourceSlice":
        return _with_devices(self, json.loads(zlib.decompress(self.packed)), drivers) if self.packed else self


class _Skipped(Exception):
    pass


def read_slice(body: Json, drivers: Mapping[str, Driver] = DRIVERS) -> ResourceSlice:
    name = body["metadata"]["name"]
    try:
        spec, pool = body["spec"], body["spec"]["pool"]
        found = ResourceSlice(
            name,
            sys.intern(spec["driver"]),
            sys.intern(spec.get("nodeName") or ""),
            sys.intern(pool["name"]),
            int(pool.get("generation", 0)),
            int(pool["resourceSliceCount"]),
            packed=zlib.compress(json.dumps(spec, separators=(",", ":"), sort_keys=True).encode()),
        )
    except _MALFORMED:
        return ResourceSlice(name, problem="its driver or its pool cannot be read")
    return _with_devices(found, spec, drivers)


def _with_devices(found: ResourceSlice, spec: Json, drivers: Mapping[str, Driver]) -> ResourceSlice:
    driver = drivers.get(found.driver)
    try:
        return replace(found, devices=_devices(spec, driver) if driver else (), problem=None)
    except _Skipped as reason:
        return replace(found, devices=(), problem=one_line(str(reason), 256))
    except _MALFORMED:
        return replace(found, devices=(), problem="its list of devices cannot be read")


def _devices(spec: Json, driver: Driver) -> tuple[SliceDevice, ...]:
    listed = spec.get("devices") or ()
    if spec.get("sharedCounters") or any(each.get("consumesCounters") for each in listed):
        raise _Skipped("it has partitionable devices, which Usher cannot count")
    if any(each.get("allowMultipleAllocations") for each in listed):
        raise _Skipped(
            "it has devices that several claims can share (allowMultipleAllocations), which Usher cannot count"
        )
    names = attribute_names(driver)
    devices = tuple(filter(None, (_device(each, driver, names) for each in listed)))
    if devices and not spec.get("nodeName"):
        raise _Skipped("it belongs to no single node, since spec.nodeName is not set")
    return _shared(devices)


def _device(listed: Json, driver: Driver, names: set[str]) -> SliceDevice | None:
    name, attributes = listed["name"], {}
    for key in sorted(names):
        if (typed := _entry(listed.get("attributes"), driver, key)) is not None:
            attributes[key] = _value(typed, f"the attribute {key} of the device {name}")
    memory = (_entry(listed.get("capacity"), driver, driver.memory_capacity) or {}).get("value", "0")
    try:
        reading = read_attributes(driver, attributes, str(memory))
    except ValueError as error:
        raise _Skipped(f"the capacity {driver.memory_capacity} of the device {name} is wrong: {error}") from error
    if reading is None:
        return None
    taints = {each["key"] for each in listed.get("taints") or () if each["effect"] in _KEEPS_CLAIMS_AWAY}
    if any(attributes.get(key) == value for key, value in driver.unhealthy_if):
        taints.add(UNHEALTHY)
    return SliceDevice(sys.intern(name), reading, tuple(sorted(taints)))


def _entry(table: Json | None, driver: Driver, key: str) -> Json | None:
    """A name with no domain is in the driver's, so `model` and `gpu.intel.com/model` are the same attribute."""
    bare = key.removeprefix(f"{driver.name}/")
    return next((table[each] for each in (bare, f"{driver.name}/{bare}") if each in table), None) if table else None


def _value(typed: Json, what: str) -> Value:
    for form, expected in (("string", str), ("int", int), ("bool", bool)):
        if type(typed.get(form)) is expected:
            value: Value = typed[form]
            return value
    raise _Skipped(f"{what} is not a string, an int or a bool")


@lru_cache(maxsize=1024)
def _shared(devices: tuple[SliceDevice, ...]) -> tuple[SliceDevice, ...]:
    """Returns the first of all equal lists. Nodes of one type list the same devices under the same names."""
    return devices
