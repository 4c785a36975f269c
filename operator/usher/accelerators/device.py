"""What a node offers, and what an administrator says that it offers."""

from collections.abc import Mapping
from dataclasses import dataclass

from usher.accelerators import cel


@dataclass(frozen=True, slots=True)
class Dra:
    """How a claim asks for devices that a DRA driver publishes."""

    driver: str
    device_class: str
    selectors: tuple[str, ...] = ()
    """CEL expressions, of which one holds for each of these devices and none for any other."""

    @property
    def selector(self) -> str:
        return cel.any_of(self.selectors)


@dataclass(frozen=True, slots=True)
class Device:
    """The devices of one node under one resource."""

    name: str
    """The model's canonical name, which is valid as a `type`. If the model is not identified, the resource's name."""
    identified: bool
    vendor: str
    """Empty only for a catalog entry whose model and resource are both unknown."""
    variant: str
    resource: str
    count: int
    memory: int | None = None
    """Nominal bytes per device."""
    whole: bool = True
    """Whether each device is a whole card that one pod has to itself."""
    shared: bool = False
    takes_whole_node: bool = False
    """Whether a pod must ask for all of the node's devices, as with TPUs."""
    node_selector: tuple[tuple[str, str], ...] = ()
    """Labels that the provider requires a pod to select."""
    taint_keys: tuple[str, ...] = ()
    """Keys of the taints that only say that the node has this device."""
    allowed_counts: tuple[int, ...] = ()
    """The only numbers of devices that a container can be given, if the provider restricts them."""
    slice_hosts: int = 1
    """The number of nodes in a TPU's slice."""
    dra: Dra | None = None
    """None if a device plugin offers the devices."""

    @property
    def fixed_counts(self) -> tuple[int, ...]:
        """The counts that a pod may ask for. Empty if it may ask for any."""
        return (self.count,) if self.takes_whole_node else self.allowed_counts


@dataclass(frozen=True, slots=True)
class CatalogDevice:
    """A catalog entry: the model on the nodes that it selects."""

    name: str
    node_selector: Mapping[str, str]
    resource: str | None = None
    memory: int | None = None

    def __hash__(self) -> int:
        return hash((self.name, frozenset(self.node_selector.items()), self.resource, self.memory))
