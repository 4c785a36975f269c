"""The cluster's AssignmentCatalog, merged over the built-in shapes and images."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from usher.accelerators import DRIVERS, CatalogDevice, Driver, identify, is_device_resource, plugin_resource
from usher.accelerators.sources import GKE_NODE_POOL
from usher.api import catalog as api
from usher.api.fields import explain, seconds
from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.cluster.maintenance import Window
from usher.model.cluster.node import ARCHITECTURE_LABEL, LINUX, OS_LABEL, Node, read_allocatable
from usher.model.cluster.published_devices import through_drivers, with_published, without_published
from usher.model.cluster.temporary_taints import is_startup_taint
from usher.model.pods.selectors import Labels, Taint

_JUPYTER_TAG = "2026-10-28"
_BUILT_IN_VERSION = "2026.10"
_BUILT_IN_SHAPES = {"Standard": {"cpu": "2", "memory": "8Gi"}, "HighMem": {"cpu": "8", "memory": "52Gi"}}
# The GPU image needs CUDA, so it is listed under its vendor instead of under the GPU variant.
_BUILT_IN_IMAGES = {
    "cpu": f"quay.io/jupyter/scipy-notebook:{_JUPYTER_TAG}",
    "nvidia": f"quay.io/jupyter/pytorch-notebook:cuda12-{_JUPYTER_TAG}",
}
# PyTorch's builds for CUDA 12.8 run on Turing and later GPUs.
_BUILT_IN_COMPUTE_CAPABILITY = 7.5
_POOL_LABELS = {OS_LABEL: LINUX, ARCHITECTURE_LABEL: "amd64"}
_NO_KEYS = frozenset[str]()


@dataclass(frozen=True, eq=False)
class Pool:
    name: str
    labels: Labels
    max_nodes: int
    timeout: float
    # This describes what a new node of the pool would look like once it is set up.
    node: Node
    # These are the taints as the catalog lists them. Unlike those of `node`, they may include start-up taints.
    listed_taints: tuple[Taint, ...] = ()


@dataclass(frozen=True)
class SharingRules:
    """The catalog's `sharing`, with its durations in seconds."""

    preemption: str = "Never"
    minimum_runtime: float = 600.0
    max_grace_period: float = 300.0
    usage_half_life: float = 168 * 3600.0

    @property
    def preempts(self) -> bool:
        return self.preemption != "Never"


@dataclass(frozen=True)
class BadNodeRules:
    """The catalog's `badNodes`, with its duration in seconds."""

    max_percent: int = 25
    retry_after: float = 3600.0


@dataclass(frozen=True, eq=False)
class Catalog:
    shapes: Mapping[str, Mapping[str, str]] = field(default_factory=lambda: _BUILT_IN_SHAPES)
    # The images are keyed by version, and then by variant or vendor in lower case.
    versions: Mapping[str, Mapping[str, str]] = field(default_factory=lambda: {_BUILT_IN_VERSION: _BUILT_IN_IMAGES})
    default_version: str = _BUILT_IN_VERSION
    fallback_order: tuple[str, ...] = ()
    reserve_after: float = 600.0
    devices: tuple[CatalogDevice, ...] = ()
    pools: Mapping[str, Pool] = field(default_factory=dict)
    # If the cluster's catalog could not be read, this says why, and the other fields have the built-in values.
    problem: str | None = None
    # This is keyed by version in lower case.
    min_compute_capability: Mapping[str, float] = field(default_factory=dict)
    sharing: SharingRules = SharingRules()
    maintenance: tuple[Window, ...] = ()
    bad_nodes: BadNodeRules = BadNodeRules()
    # For CPU and memory, this is the percentage of a free device's even share that is kept for it, unless that is 0.
    kept_for_devices: Mapping[str, int] = field(default_factory=dict)
    drivers: Mapping[str, Driver] = field(default_factory=lambda: DRIVERS)

    @property
    def warning(self) -> str:
        """Names a setting that has no effect, if there is one."""
        unknown = sorted(self.min_compute_capability.keys() - {name.lower() for name in self.versions})
        return f"spec.minComputeCapability: there is no version {unknown[0]!r}" if unknown else ""

    def least_compute_capability(self, version: str, images: Mapping[str, str]) -> float:
        is_built_in = (images.get("nvidia") or images.get("gpu")) == _BUILT_IN_IMAGES["nvidia"]
        return self.min_compute_capability.get(
            version.strip().lower(), _BUILT_IN_COMPUTE_CAPABILITY if is_built_in else 0
        )

    @property
    def device_resources(self) -> set[str]:
        """The extended resources that the catalog's entries and drivers declare to be devices."""
        of_drivers = {each.resource for each in self.drivers.values() if not is_device_resource(each.resource)}
        return of_drivers | {each.resource for each in self.devices if each.resource and "/" in each.resource}

    def devices_in(self, cost: Mapping[str, int]) -> dict[str, int]:
        """Returns the part of a pod's cost that is accelerators."""
        return {
            name: amount
            for name, amount in cost.items()
            if "/" in name and (is_device_resource(name) or plugin_resource(name) in self.device_resources)
        }

    def pool_of(self, labels: Labels) -> Pool | None:
        """Returns the pool whose labels a node has. If several match, the one with the most labels wins."""
        matching = [pool for pool in self.pools.values() if pool.labels.items() <= labels.items()]
        return max(matching, key=lambda pool: len(pool.labels), default=None)

    def identified(self, node: Node) -> Node:
        """Returns the node with what only the catalog can tell: its devices, its pool, and whether it is starting."""
        node = without_published(node)
        devices = identify(node.labels, node.allocatable, self.devices)
        healthy = identify(node.labels, node.healthy_allocatable, self.devices) if node.healthy_allocatable else ()
        node = with_published(replace(node, devices=devices, healthy_devices=healthy), self.devices)
        pool = self.pool_of(node.labels)
        is_up = node.not_ready_since is None
        startup_taints = pool.node.startup_taints if pool else _NO_KEYS
        if pool is None or node.silent:
            starting = False
        elif (is_up and node.settling) or any(_is_for_startup(each, startup_taints) for each in node.taints):
            starting = True
        elif pool.node.devices:
            starting = not node.devices
        else:
            starting = not is_up
        stuck = pool is not None and starting and node.age > pool.timeout
        return replace(
            node,
            pool=pool.name if pool else None,
            startup_taints=startup_taints,
            starting=starting and not stuck,
            stuck=stuck,
        )


def read_catalog(body: Json | None) -> Catalog:
    try:
        spec = api.CatalogSpec.model_validate((body or {}).get("spec") or {})
    except ValidationError as error:
        return Catalog(problem=explain(error))
    built_in, bad_nodes = Catalog(), spec.bad_nodes or api.BadNodesSpec()
    devices = tuple(
        CatalogDevice(each.name, each.node_selector, each.resource, to_amount("memory", each.memory or 0) or None)
        for each in spec.accelerators
    )
    drivers = {**DRIVERS, **{each.name: _read_driver(each) for each in spec.drivers}}
    return Catalog(
        _overlaid(built_in.shapes, {name: shape.to_json() for name, shape in (spec.shapes or {}).items()}),
        _overlaid(
            built_in.versions,
            {
                name: {key.lower(): image for key, image in images.items()}
                for name, images in (spec.versions or {}).items()
            },
        ),
        spec.default_version or built_in.default_version,
        spec.fallback_order,
        seconds(spec.reserve_after),
        devices,
        {pool.name: _read_pool(pool, devices, drivers) for pool in spec.pools},
        min_compute_capability={name.lower(): least for name, least in (spec.min_compute_capability or {}).items()},
        sharing=_read_sharing(spec.sharing or api.SharingSpec()),
        maintenance=tuple(
            Window(each.name, each.node_selector or {}, each.start, each.end) for each in spec.maintenance
        ),
        bad_nodes=BadNodeRules(bad_nodes.max_percent, seconds(bad_nodes.retry_after)),
        kept_for_devices=_read_kept(spec.keep_for_free_devices),
        drivers=drivers,
    )


def _read_driver(spec: api.DriverSpec) -> Driver:
    row = DRIVERS.get(spec.name) or Driver(spec.name, spec.name, f"{spec.name}/device")
    required = dict(row.required) | {key.strip(): (value,) for key, value in (spec.attributes or {}).items()}
    return replace(
        row,
        device_class=spec.device_class or row.device_class,
        resource=spec.resource or row.resource,
        model_attribute=spec.model_attribute or row.model_attribute,
        model=(spec.model or "").strip(),
        memory_capacity=spec.memory_capacity or row.memory_capacity,
        required=tuple(required.items()),
    )


def _read_kept(spec: api.KeptForFreeDevices | None) -> dict[str, int]:
    percents = {"cpu": spec.cpu_percent, "memory": spec.memory_percent} if spec else {}
    return {resource: percent for resource, percent in percents.items() if percent}


def _read_sharing(spec: api.SharingSpec) -> SharingRules:
    durations = spec.minimum_runtime, spec.max_grace_period, spec.usage_half_life
    return SharingRules(spec.preemption, *map(seconds, durations))


def _overlaid(
    built_in: Mapping[str, Mapping[str, str]], given: Mapping[str, Mapping[str, str]]
) -> dict[str, Mapping[str, str]]:
    replaced = {name.lower() for name in given}
    return {name: entry for name, entry in built_in.items() if name.lower() not in replaced} | dict(given)


def _read_pool(pool: api.PoolSpec, named: tuple[CatalogDevice, ...], drivers: Mapping[str, Driver]) -> Pool:
    labels = _POOL_LABELS | pool.labels
    allocatable = {"pods": 110} | read_allocatable(pool.allocatable)
    taints = sorted(
        Taint(each.key, each.value, each.effect) for each in pool.taints if each.effect != "PreferNoSchedule"
    )
    startup_taints = frozenset(each.key for each in pool.startup_taints)
    node = Node(
        "",
        labels,
        allocatable,
        tuple(each for each in taints if not _is_for_startup(each, startup_taints)),
        labels[ARCHITECTURE_LABEL],
        devices=identify(labels, allocatable, named),
        pool=pool.name,
        operating_system=labels[OS_LABEL],
        startup_taints=startup_taints,
    )
    if pool.dra:
        node = through_drivers(node, drivers)
    # A node pool that is a multi-host TPU slice never has more nodes than the slice.
    slices = [each.slice_hosts for each in node.devices if each.slice_hosts > 1 and GKE_NODE_POOL in labels]
    return Pool(pool.name, pool.labels, min([pool.max_nodes, *slices]), seconds(pool.timeout), node, tuple(taints))


def _is_for_startup(taint: Taint, pools_own: frozenset[str]) -> bool:
    return taint.key in pools_own or is_startup_taint(taint.key)
