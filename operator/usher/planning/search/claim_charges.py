"""Works out what pods are charged for the devices that they get through resource claims."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from usher.model.cluster.node import Node
from usher.model.pods.resource_claims import Claimed, quota_of_class
from usher.model.pods.resources import Resources, add
from usher.model.policies.policy import one_of
from usher.planning.quota import Allowance, Charge
from usher.planning.search.node_fit import NodeFit
from usher.planning.search.options import Option


def with_own_claims(charge: Charge, option: Option, quota: Resources) -> Charge:
    """Adds the claims of the pod's own template. `quota` is what a ResourceQuota counts for them."""
    room, cost, devices = dict(option.taken.room), dict(charge.footprint.cost), dict(charge.devices)
    add(cost, room)
    if option.taken.number:
        add(devices, {one_of(each.name for each in option.taken.devices): option.taken.number})
    footprint = charge.footprint._replace(cost=cost, claimed=Claimed(room, room, quota))
    return Charge(footprint, devices, charge.replicas, without_own_claims=charge)


def through_class(charge: Charge, option: Option, device_class: str | None) -> Charge:
    """Moves the option's devices from a plugin to a claim. With None, no ResourceQuota counts them either way."""
    if device_class == "" or (device := option.asked_device) is None:
        return charge
    claimed = charge.footprint.claimed or Claimed()
    devices, quota = dict(claimed.devices), dict(claimed.quota)
    add(devices, {device.resource: option.count})
    add(quota, quota_of_class(device_class, option.count) if device_class else {})
    return charge._replace(footprint=charge.footprint._replace(claimed=Claimed(devices, claimed.own, quota)))


class MixedCharges:
    """The charges of an option whose pods ask for their devices in several ways, each with a quota of its own."""

    def __init__(self, charge: Charge, option: Option, limits: Sequence[Allowance]) -> None:
        """`charge` is that of pods which all ask a device plugin."""
        self._class_on: Callable[[Node], str] = option.device_class_on
        self.by_class = {name: through_class(charge, option, name) for name in option.mixes}
        self._most_pods = {name: _most_pods(each, limits) for name, each in self.by_class.items()}

    @property
    def most_pods(self) -> int:
        return sum(self._most_pods.values())

    def within_quota(self, node_fits: Iterable[NodeFit], domain_of: Callable[[Node], str | None]) -> Iterator[NodeFit]:
        """Cuts the capacities down, so that no layout within one domain has too many pods of one way."""
        given: Counter[tuple[str | None, str]] = Counter()
        for each in node_fits:
            name = self._class_on(each.state.node)
            key = domain_of(each.state.node), name
            if capacity := min(each.capacity, self._most_pods[name] - given[key]):
                given[key] += capacity
                yield each._replace(capacity=capacity)

    def on(self, nodes: Iterable[Node]) -> list[Charge]:
        """Returns the charges of one pod on each of these nodes."""
        pods = Counter(map(self._class_on, nodes))
        return [self.by_class[name]._replace(replicas=count) for name, count in pods.items()]


def _most_pods(charge: Charge, limits: Sequence[Allowance]) -> int:
    fits = ((each.limit - each.used) // per_pod for each in limits if (per_pod := each.per_pod(charge)))
    return max(min([charge.replicas, *fits]), 0)
