"""AssignmentCatalog: shapes, runtime versions, extra accelerators and pools."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from usher.api.fields import (
    AnyCase,
    Conditions,
    DnsLabel,
    DnsName,
    Duration,
    Image,
    Instant,
    LabelKey,
    Labels,
    LabelValue,
    Message,
    Model,
    Name,
    Quantities,
    Quantity,
    ShortName,
    Size,
    Text,
    items,
    rules,
)
from usher.api.formats import MustBe

MAX_POOLS = 64

_Percent = Annotated[int, Field(ge=0, le=100)]
_AttributeName = Annotated[
    str,
    StringConstraints(max_length=96, pattern=r"^([a-z0-9.-]+/)?[A-Za-z_][A-Za-z0-9_]*$"),
    MustBe("a name as a ResourceSlice has it, such as productName or example.com/model"),
]
_ExtendedResource = Annotated[
    str,
    StringConstraints(max_length=253, pattern=r"^[a-z0-9.-]+/[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"),
    MustBe("a name with a domain, such as example.com/npu"),
]


class Shape(Model):
    """A named size."""

    cpu: Quantity | None = None
    """The CPU request and limit."""
    memory: Size | None = None
    """The memory request and limit."""


class NamedAccelerator(Model):
    """Names the devices of nodes that their labels do not identify. It outranks the labels."""

    name: ShortName
    """The model, as a request's `type` would give it."""
    node_selector: Annotated[Labels, Field(min_length=1)]
    """The labels of the nodes that have it."""
    resource: LabelKey | None = None
    """The resource that the nodes advertise. Unset, the vendor's usual one."""
    memory: Size | None = None
    """Memory per device."""


class DriverSpec(Model):
    """A DRA driver whose devices are accelerators. For a built-in driver, it changes only the fields that are set."""

    name: DnsName
    """The driver, as in its ResourceSlices' `spec.driver`."""
    device_class: DnsName | None = None
    """The DeviceClass that claims ask for. Unset, the driver's name."""
    model_attribute: _AttributeName | None = None
    """The attribute that names a device's model."""
    model: ShortName | None = None
    """The model of all of its devices, as a request's `type` would give it. It outranks `modelAttribute`."""
    memory_capacity: _AttributeName | None = None
    """The capacity that gives a device's memory. Unset, `memory`."""
    attributes: Annotated[dict[str, Annotated[str, Field(max_length=64)]], Field(max_length=8)] | None = None
    """Only devices with these values count, such as `type: npu`. Put a number or a boolean in quotes."""
    resource: _ExtendedResource | None = None
    """The name under which requests and quotas know the devices: that of the vendor's device plugin, if there is one.
    Unset, `<name>/device`."""


class PoolTaint(Model):
    """A taint of a pool's nodes."""

    key: LabelKey
    """The key."""
    value: LabelValue = ""
    """The value."""
    effect: Annotated[Literal["NoSchedule", "PreferNoSchedule", "NoExecute"], AnyCase()]
    """`NoSchedule`, `PreferNoSchedule` or `NoExecute`."""


class PoolSpec(Model):
    """A node pool that an autoscaler can grow: what a new node would look like."""

    name: DnsLabel
    """The pool's name."""
    labels: Annotated[Labels, Field(min_length=1)]
    """Labels of every node of the pool. They identify its accelerator, and its nodes among all others."""
    taints: Annotated[tuple[PoolTaint, ...], items(16)] = ()
    """Taints of every node of the pool."""
    startup_taints: Annotated[tuple[PoolTaint, ...], items(16)] = ()
    """Taints that a new node has only until it is set up, matched by key. The well-known ones need not be listed."""
    allocatable: Quantities
    """What a new node has free, after its DaemonSets. `pods` is 110 if unset."""
    dra: bool | None = None
    """A DRA driver publishes the accelerators. `allocatable` still counts them as a device plugin would."""
    max_nodes: Annotated[int, Field(ge=0, le=15000)]
    """The most nodes that the pool may have."""
    timeout: Duration = "10m"
    """How long to wait for new nodes before the pool counts as out of stock."""


class SharingSpec(Model):
    """When running work may be stopped for other work, and how long past use is remembered."""

    preemption: Annotated[Literal["Never", "Reclaim", "FairShare"], AnyCase()] = "Never"
    """`Reclaim` stops work to honour a guarantee, or for a higher priority in the same account. `FairShare` also stops
    borrowed work for an account that has less than its share."""
    minimum_runtime: Duration = "10m"
    """An attempt that is younger than this is stopped only to honour a guarantee."""
    max_grace_period: Duration = "5m"
    """The longest `terminationGracePeriodSeconds` that the pods of stopped work get."""
    usage_half_life: Duration = "168h"
    """After this long, past use counts half as much in the order of the queue."""


class MaintenanceWindow(Model):
    """A time during which nothing starts on some nodes. Work that is running then is left alone."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            {"rule": "self.end > self.start", "message": "must be after start", "fieldPath": ".end"},
            {
                "rule": "self.start >= timestamp('1970-01-01T00:00:00Z')",
                "message": "must be after 1969",
                "fieldPath": ".start",
            },
            {"rule": "self.end <= timestamp('9999-12-31T23:59:59Z')", "message": "is too far off", "fieldPath": ".end"},
        )
    )

    name: ShortName
    """The window's name, which waiting requests show."""
    node_selector: Labels | None = None
    """The labels of its nodes, those that a pool has yet to add included. Unset, every node."""
    start: Instant
    """When it begins, such as `2027-01-09T08:00:00Z`. Before that, only work whose time limit ends in time starts."""
    end: Instant
    """When the nodes are open again."""


class BadNodesSpec(Model):
    """How nodes are set aside when work fails there that does well elsewhere."""

    max_percent: _Percent = 25
    """The most nodes of each model that are set aside at once. One always may be, and one always stays. With 0, none
    is, and no exit is blamed on a node."""
    retry_after: Duration = "1h"
    """How long a node is set aside at first. This doubles each time that it fails again, up to 24 hours."""


class KeptForFreeDevices(Model):
    """How much of its even share of its node is kept for a device that is free."""

    cpu_percent: _Percent = 100
    """With 50, a node with 64 CPUs and 8 GPUs keeps 4 CPUs for each free GPU."""
    memory_percent: _Percent = 100
    """The same for memory."""


class CatalogSpec(Model):
    """Shapes, runtime versions, extra accelerators and pools. Entries add to the built-in ones or replace them."""

    shapes: Annotated[dict[str, Shape], Field(max_length=128)] | None = None
    """Sizes by name. Built in: `Standard` (2 CPUs, 8Gi) and `HighMem` (8 CPUs, 52Gi)."""
    default_version: ShortName | None = None
    """The runtime version of requests that name none."""
    versions: Annotated[dict[str, Annotated[dict[str, Image], Field(max_length=16)]], Field(max_length=128)] | None = (
        None
    )
    """Images by runtime version, then by variant (`CPU`, `GPU`, `TPU`, `NPU`) or, outranking that, by vendor."""
    min_compute_capability: (
        Annotated[dict[str, Annotated[float, Field(ge=0, le=100)]], Field(max_length=128)] | None
    ) = None
    """By runtime version, the least compute capability that its NVIDIA image runs on, such as `7.5`. A choice that
    names no model skips older GPUs. The built-in image has 7.5."""
    fallback_order: Annotated[tuple[Name, ...], items(256)] = ()
    """The order in which `any` tries models. Those not listed come last."""
    reserve_after: Duration = "10m"
    """How long the first request for a model waits before nodes are held for it."""
    accelerators: Annotated[tuple[NamedAccelerator, ...], items(256)] = ()
    """Names for the devices of nodes that their labels do not identify. The first entry that matches wins."""
    drivers: Annotated[tuple[DriverSpec, ...], items(32, key="name")] = ()
    """DRA drivers, beside the built-in ones of NVIDIA, AMD, Intel and Google."""
    pools: Annotated[tuple[PoolSpec, ...], items(MAX_POOLS, key="name")] = ()
    """Node pools that an autoscaler can grow, in order of preference."""
    sharing: SharingSpec | None = None
    """When running work may be stopped for other work. Unset, it never is."""
    maintenance: Annotated[tuple[MaintenanceWindow, ...], items(64, key="name")] = ()
    """Planned downtimes."""
    bad_nodes: BadNodesSpec | None = None
    """How nodes on which work keeps failing are set aside. Unset, the defaults hold."""
    keep_for_free_devices: KeptForFreeDevices | None = None
    """Keeps CPU and memory for free devices, so that other pods cannot strand them. Unset, nothing is kept."""


class PoolStatus(Model):
    """The state of one pool."""

    name: Text
    """The pool's name."""
    accelerator: Text = ""
    """The model that its labels identify, or `cpu`."""
    nodes: int = 0
    """The nodes that it has."""
    out_of_stock_until: Instant | None = None
    """Until when requests skip it, after one waited for it in vain."""
    message: Message | None = None
    """What is wrong with it, if anything."""


class CatalogStatus(Model):
    """What Usher made of the catalog."""

    observed_generation: int = -1
    """The generation that this status speaks of."""
    pools: Annotated[tuple[PoolStatus, ...], items(MAX_POOLS, key="name")] = ()
    """The state of each pool."""
    conditions: Conditions = ()
    """`Ready`, which is false if the catalog cannot be read, and `LikelyMistake`, a warning of a wrong unit or of a
    maintenance window that covers no node."""
