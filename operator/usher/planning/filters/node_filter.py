"""Applies every rule to the pods of one requirement. This is the one place where a rule is wired in.

A rule is called from one of three methods, according to what it reads:

- `group_exclusion`, if it reads only what all nodes of a `NodeGroup` have in common.
- `uncached_exclusion`, if it reads a node's name or labels. Its inputs must also be part of `cache_key`.
- `_conflict`, if it compares two pods on one node. The shortcuts in its two callers must also know of it.

Each returns None if the pod is allowed, and otherwise words for the user. An exclusion completes "the node is ...",
and a conflict completes "... rules out the nodes".

A rule that depends on pods on other nodes is a `PodRule` instead, and is listed in `pod_rules`.
"""

from collections.abc import Sequence

from usher.accelerators import Device
from usher.model.cluster.node import Node
from usher.model.cluster.node_index import NodeState, NodeTraits
from usher.model.pods.footprint import Footprint
from usher.model.pods.selectors import Expression
from usher.model.requests.request import ANY, Candidate, Requirement
from usher.planning.context import PlanContext
from usher.planning.filters import (
    arm_taint,
    excluded_nodes,
    guaranteed_nodes,
    host_ports,
    kept_resources,
    node_affinity,
    own_claims,
    own_volumes,
    pod_affinity,
    pod_anti_affinity,
    published_devices,
    taint_toleration,
    topology_spread,
    tpu_slice,
    uncharged_devices,
    volumes,
)
from usher.planning.filters.closed_nodes import ClosedNodes
from usher.planning.filters.operating_system import OperatingSystem
from usher.planning.filters.pod_rule import PlannedPod, PodRule
from usher.planning.filters.volume_rules import VolumeRoom


class NodeFilter:
    def __init__(
        self,
        context: PlanContext,
        requirement: Requirement,
        candidate: Candidate,
        device: Device | None,
        pod: Footprint,
        claims: own_claims.Needs = own_claims.NO_NEEDS,
        asked: tuple[str, int] | None = None,
    ) -> None:
        """`asked` is the resource and the number of the pod's devices, unless its own claims bring them."""
        request, snapshot = context.request, context.snapshot
        self._requirement, self._candidate = requirement, candidate
        self._snapshot, self._claims, self._asked = snapshot, claims, asked
        self._profile, self._pod = requirement.profile, pod
        self._tolerated_device = device if requirement.gets_device_settings else None
        self._namespace, self._namespaces = request.namespace, snapshot.namespaces
        self._selector = self._profile.selector + candidate.selector
        if request.topology_key:
            self._selector += (Expression(request.topology_key, "Exists"),)
        self._tolerations = self._profile.tolerations + arm_taint.tolerations(requirement, candidate)
        self._operating_system = OperatingSystem(requirement, candidate, snapshot)
        self._slice_exclusion = tpu_slice.exclusion(requirement, device)
        self._policies, self._access = context.policies, uncharged_devices.access_of(requirement, context.policies)
        self._closed_keys = guaranteed_nodes.closed_keys(request, requirement, device, snapshot)
        self.volumes = volumes.volumes_of(request, requirement, snapshot)
        self.volume_room = self.volumes.mounts and VolumeRoom(self.volumes.mounts, requirement.replicas, snapshot)
        self.closed = ClosedNodes(context, requirement)
        self.kept_percents = kept_resources.percents_for(request, requirement, snapshot)

        # Requests with the same rules share their answers until a node changes. Most have no such rules at all.
        cache_key = (self._selector, self._profile.affinity, self.volumes.affinities, claims.confined, claims.drivers)
        named = self._refusing, self._excluded = request.refusing_nodes, excluded_nodes.names_in(request)
        self.has_node_rules = cache_key != ((), None, (), (), ()) or any(named) or bool(self.closed)
        self._exclusions: dict[str, str | None] = (
            snapshot.node_index.memo.setdefault(("exclusions", cache_key, named, *self.closed.windows), {})
            if self.has_node_rules
            else {}
        )

    def group_exclusion(self, traits: NodeTraits | Node) -> str | None:
        return (
            self._slice_exclusion
            or self._operating_system.exclusion(traits)
            or uncharged_devices.exclusion(self._access, traits.devices, self._pod.cost, self._policies)
            or guaranteed_nodes.exclusion(self._closed_keys, traits.devices)
            or traits.unavailable
            or published_devices.exclusion(traits.devices, self._requirement, self._asked, self._snapshot)
            or taint_toleration.exclusion(traits.taints, self._tolerations, self._tolerated_device)
        )

    def node_exclusion(self, node: Node) -> str | None:
        if not self.has_node_rules:
            return None
        if node.name not in self._exclusions:
            self._exclusions[node.name] = self.uncached_exclusion(node)
        return self._exclusions[node.name] or self.closed.bad.get(node.name)

    def uncached_exclusion(self, node: Node) -> str | None:
        if node.name in self._excluded:
            return excluded_nodes.EXCLUDED
        if node.name in self._refusing:
            return "refusing this request's pods"
        if self._claims is not own_claims.NO_NEEDS and (
            why := own_claims.exclusion(node, self._claims, self._snapshot)
        ):
            return why
        mismatch = node_affinity.exclusion(node, self._selector, self._profile.affinity)
        return mismatch or volumes.exclusion(node, self.volumes.affinities) or self.closed.maintenance(node)

    def neighbour_conflict(self, state: NodeState) -> str | None:
        """Says why the pod cannot join the pods that are on a node."""
        if self._pod.host_ports or self._pod.anti_affinity or state.anti_affinity_pods:
            for occupant in state.occupants.values():
                if found := self._conflict(occupant.footprint, occupant.namespace):
                    return found
        return None

    def own_conflict(self, other: Footprint) -> str | None:
        """Says why the pod cannot share a node with another pod of the same request."""
        if self._pod.host_ports or self._pod.anti_affinity or other.anti_affinity:
            return self._conflict(other, self._namespace)
        return None

    def planned_pod(self) -> PlannedPod:
        return PlannedPod(self._requirement, self._pod, self._selects, lambda node: not self.group_exclusion(node))

    def _selects(self, node: Node) -> bool:
        """A named model, an architecture and designated nodes count as node affinity, as they would in a plain pod."""
        requirement, candidate = self._requirement, self._candidate
        return (
            not node_affinity.exclusion(node, self._selector, self._profile.affinity)
            and requirement.architecture in (None, node.architecture)
            and (not requirement.strict or node.name in requirement.designated)
            and (not candidate.wanted or candidate.name == ANY or any(map(candidate.accepts, node.devices)))
        )

    def _conflict(self, other: Footprint, other_namespace: str) -> str | None:
        return host_ports.conflict(self._pod, other) or pod_anti_affinity.conflict(
            self._pod, self._namespace, other, other_namespace, self._namespaces
        )


def may_have_pod_rules(context: PlanContext) -> bool:
    if context.snapshot.catalog.kept_for_devices and len(context.request.requirements) > 1:
        return True
    return bool(context.snapshot.placed_pods.anti_affinity) or any(
        each.profile.has_pod_rules or (context.pods > 1 and each.profile.footprint.volumes)
        for each in context.request.requirements
    )


def pod_rules(context: PlanContext, filters: Sequence[NodeFilter]) -> list[PodRule]:
    """The rules that depend on where other pods are, for the requirements that are being placed together."""
    pods = [each.planned_pod() for each in filters]
    mounts = [(each.volumes.mounts, pod.requirement.replicas) for each, pod in zip(filters, pods, strict=True)]
    rules: list[PodRule] = [
        *pod_affinity.rules(context, pods),
        *pod_anti_affinity.rules(context, pods),
        *topology_spread.rules(context, pods),
        *own_volumes.rules(mounts, context.snapshot),
        *kept_resources.rules(context.request, pods, context.snapshot),
    ]
    # Setting a rule up reads every node.
    context.work_limit.nodes_seen += len(rules) * len(context.snapshot.node_index.nodes)
    return rules
