"""Lists the options of a candidate: the kinds of node that could serve it. All pods of a requirement use one option."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from usher.accelerators import Device, by_nearest_strength, covers, suggest
from usher.model.cluster.catalog import Pool
from usher.model.cluster.node import Node
from usher.model.cluster.node_index import NodeGroup, NodeTraits
from usher.model.pods.resources import Resources
from usher.model.policies.policy import Policy
from usher.model.requests.request import CPU, Candidate
from usher.model.snapshot import Snapshot
from usher.planning.filters.arm_taint import ARM_TAINT
from usher.planning.filters.own_claims import NOTHING_TAKEN, Taken
from usher.planning.quota import forbidding

# No model's name is nearly this long, and comparing spellings takes quadratic time.
_LONGEST_TYPO = 48


@dataclass(eq=False)
class Option:
    """One device model on one architecture, with the node groups and pools that offer it."""

    device: Device | None
    count: int
    architecture: str
    groups: list[NodeGroup] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    # Under `nodeShare`, this is the CPU and memory that each pod gets. `node_shares.py` sets these three fields.
    share: Resources = field(default_factory=dict)
    # If this is set, the option has only these nodes of its groups.
    nodes: frozenset[str] | None = None
    mixes_sizes: bool = False
    # `claim_options.py` sets the rest. This is what the claims of the pod's own template take on these nodes.
    taken: Taken = NOTHING_TAKEN
    has_only_own_claims: bool = False
    # If a ResourceQuota tells them apart, an option has one DeviceClass, where "" stands for device plugins. Or it
    # mixes several of those.
    device_class: str | None = None
    mixes: tuple[str, ...] = ()

    @property
    def asked_device(self) -> Device | None:
        """The device that Usher asks for on behalf of the pod."""
        return None if self.has_only_own_claims else self.device

    def device_on(self, node: NodeTraits | Node) -> Device | None:
        """Returns `asked_device` as one of the option's nodes offers it."""
        asked = self.asked_device
        return next((each for each in node.devices if each.resource == asked.resource), None) if asked else None

    def device_class_on(self, node: NodeTraits | Node) -> str:
        return device.dra.device_class if (device := self.device_on(node)) and device.dra else ""

    def members_of(self, group: NodeGroup) -> Collection[str]:
        """Returns the names of the nodes of a group that this option stands for. Of all options, one has each node."""
        if self.mixes_sizes or self.mixes:
            return ()
        return group.members.keys() if self.nodes is None else self.nodes & group.members.keys()

    @property
    def model(self) -> str:
        return self.device.name if self.device else CPU

    @property
    def has_arm_taint(self) -> bool:
        taints = [*(group.traits.taints for group in self.groups), *(pool.node.taints for pool in self.pools)]
        return any(ARM_TAINT in each for each in taints)


def options_for(candidate: Candidate, snapshot: Snapshot) -> list[Option]:
    memo = snapshot.node_index.memo
    limits = candidate.least_compute_capability, candidate.takes_any_device
    key = ("options", candidate.wanted, candidate.per_pod, candidate.model, limits)
    if key not in memo:
        options: dict[tuple[object, ...], Option] = {}
        for group in snapshot.node_index.groups.values():
            for option in _options(options, candidate, group.traits.devices, group.traits.architecture):
                option.groups.append(group)
        for pool in snapshot.catalog.pools.values():
            for option in _options(options, candidate, pool.node.devices, pool.node.architecture):
                option.pools.append(pool)
        every = [options[identity] for identity in sorted(options)]
        if snapshot.is_for_kube_scheduler and every[1:]:
            groups = dict.fromkeys(group for each in every for group in each.groups)
            first = min(every, key=lambda each: bool(each.device and each.device.dra))
            every = [replace(first, groups=list(groups))]
        memo[key] = every if candidate.takes_any_device else _whole_if_any(every)
    found: list[Option] = memo[key]
    return found


def devices_of(snapshot: Snapshot) -> list[Device]:
    """Returns every kind of device that the cluster has or that a pool can add."""
    memo = snapshot.node_index.memo
    if "devices" not in memo:
        present = [device for traits in snapshot.node_index.groups for device in traits.devices]
        future = [device for pool in snapshot.catalog.pools.values() for device in pool.node.devices]
        memo["devices"] = sorted(dict.fromkeys(present + future), key=lambda device: (device.name, device.count))
    devices: list[Device] = memo["devices"]
    return devices


def usual_architecture(snapshot: Snapshot) -> str:
    """Returns the architecture of most nodes, which is the one that a user's image is most likely built for."""
    memo = snapshot.node_index.memo
    if "architecture" not in memo:
        nodes = Counter({"amd64": 0})
        for traits, group in snapshot.node_index.groups.items():
            nodes[traits.architecture] += len(group.members)
        memo["architecture"] = min(nodes, key=lambda architecture: (-nodes[architecture], architecture))
    return str(memo["architecture"])


def likely_meant(typed: str, snapshot: Snapshot) -> str | None:
    memo, key = snapshot.node_index.memo, ("meant", typed)
    if key not in memo:
        models = [device.name for device in devices_of(snapshot)]
        memo[key] = suggest(typed, models) if len(typed) <= _LONGEST_TYPO else None
    meant: str | None = memo[key]
    return meant


def other_models(
    chain: Sequence[Candidate], like: Candidate, policies: Sequence[Policy], snapshot: Snapshot
) -> list[str]:
    """Returns the allowed models that `like` accepts and that the chain does not already name.

    They have the vendor and variant of the chain's first choice, unless `like` gives its own.
    """
    devices, first = devices_of(snapshot), chain[0]
    if like.wanted is None or first.wanted is None:
        return []
    # For a model that Usher does not know, the vendor comes from the nodes that have it. A typo has no vendor.
    seen = next((device for device in devices if first.wanted.matches_but_for_memory(device)), None)
    vendor = like.wanted.vendor or first.wanted.vendor or (seen.vendor if seen else None)
    variant = like.wanted.variant or first.wanted.variant or (seen.variant if seen else None)
    like = like._replace(least_compute_capability=first.least_compute_capability)
    named = [each for each in chain if each.wanted and each.wanted.name]
    # A choice that is held to one resource accepts slices and shared cards too, but those are no match for a whole one.
    has_whole = any(device.whole and like.accepts(device) for device in devices)
    models = {
        device.name
        for device in devices
        if device.vendor == vendor
        and variant in (None, device.variant)
        and like.accepts(device)
        and (device.whole or not has_whole)
        and not any(each.accepts(device) for each in named)
        and not forbidding(policies, device.name)
    }
    order = snapshot.catalog.fallback_order
    # The image is likely built for the architecture of the first choice's nodes.
    expected = {option.architecture for option in options_for(first, snapshot)} or {usual_architecture(snapshot)}
    familiar = {option.model for option in options_for(like, snapshot) if option.architecture in expected}

    def rank(model: str) -> tuple[int, bool]:
        return next((place for place, key in enumerate(order) if covers(key, model)), len(order)), model not in familiar

    return sorted(by_nearest_strength(first.name, sorted(models)), key=rank)


def _whole_if_any(options: list[Option]) -> list[Option]:
    """Prefers whole devices.

    Slices and shared cards may also be offered as `nvidia.com/gpu`, but a template that asks for that resource means
    whole cards.
    """
    return [each for each in options if each.device and each.device.whole] or options


def _options(
    options: dict[tuple[object, ...], Option], candidate: Candidate, devices: tuple[Device, ...], architecture: str
) -> Iterator[Option]:
    if candidate.wanted is None:
        yield options.setdefault((architecture,), Option(None, 0, architecture))
    for device in filter(candidate.accepts, devices):
        count = candidate.per_pod or (device.count if device.takes_whole_node else 1)
        if not device.fixed_counts or count in device.fixed_counts:
            identity = (architecture, device.name, device.resource, count, device.node_selector, device.taint_keys)
            yield options.setdefault(identity, Option(device, count, architecture))
