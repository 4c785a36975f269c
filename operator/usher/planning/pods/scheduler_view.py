"""The cluster as kube-scheduler sees it, so that the planner gives the answer that kube-scheduler would.

Usher's own requests keep off some nodes that kube-scheduler would use: one that is not Ready but has no taint yet, one
of another operating system, or a TPU node of which they want only a part. None of that holds here.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from usher.accelerators import Device, identify, is_device_resource, read_slice
from usher.api import names
from usher.api.names import Json
from usher.model.cluster.device_claims import read_claim_template, read_device_class, read_resource_claim
from usher.model.cluster.node import LINUX, Node, read_node
from usher.model.cluster.published_devices import with_published
from usher.model.pods.footprint import Footprint, read_footprint, read_profile
from usher.model.pods.occupant import Occupant
from usher.model.pods.resource_claims import present_claims
from usher.model.pods.selectors import Taint, read_tolerations
from usher.model.requests.read import to_request
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.model.workloads.requirements import common_template, requirement_of

# Among the unread kinds, this stands for the resource claims of other namespaces.
ALL_CLAIMS = "ResourceClaim in all namespaces"

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class _UnavailableNode(NamedTuple):
    node: Node
    # A pod that tolerates these may use the node all the same.
    cordons: tuple[Taint, ...]
    not_ready: tuple[Taint, ...]


class SchedulerView:
    def __init__(self) -> None:
        self.snapshot = Snapshot(is_for_kube_scheduler=True)
        # These are the kinds of object of which the user may not list all.
        self.unread: set[str] = set()
        self._unavailable: list[_UnavailableNode] = []
        self._priorities: dict[object, int] = {}
        self._nominated: list[tuple[str, Occupant]] = []

    def add_slice(self, body: Json) -> None:
        """Slices come before nodes, and claims after them."""
        self.snapshot.dra.put_slice(body["metadata"]["name"], read_slice(body))

    def add_device_class(self, body: Json) -> None:
        self.snapshot.dra.classes[body["metadata"]["name"]] = read_device_class(body)

    def add_claim_template(self, body: Json) -> None:
        self.snapshot.dra.templates[body["metadata"]["namespace"], body["metadata"]["name"]] = read_claim_template(body)

    def add_claim(self, body: Json) -> None:
        claim, snapshot = read_resource_claim(body), self.snapshot
        snapshot.dra.claims[claim.namespace, claim.name] = claim
        found = [each for each in map(snapshot.allocated_device, claim.allocated or ()) if each and each.is_allocatable]
        if found and not claim.is_for_extended_resource:
            footprint = Footprint(Counter(each.device.resource for each in found))
            # It is not bound, because kube-scheduler stops no pod to free a claim's devices.
            snapshot.put_occupant(
                Occupant(claim.uid, claim.namespace, found[0].node, footprint, charged=False, is_claim=True)
            )

    def add_node(self, body: Json) -> None:
        node = read_node(body, self.snapshot.catalog)
        if published := self.snapshot.dra.devices_on(node.name):
            node = with_published(replace(node, slice_devices=published), (), counts_twice=True)
        node = replace(node, operating_system=LINUX, devices=tuple(_devices(node)))
        self.snapshot.put_node(node)
        if node.unavailable:
            spec = body.get("spec") or {}
            taints = [Taint(each["key"], each.get("value") or "", each["effect"]) for each in spec.get("taints") or ()]
            hard = [each for each in taints if each.effect != "PreferNoSchedule"]
            cordons = (
                *(each for each in hard if each.key == _CORDON.key),
                *[_CORDON] * bool(spec.get("unschedulable")),
            )
            not_ready = tuple(each for each in hard if each.key in _NOT_READY)
            self._unavailable.append(_UnavailableNode(node, cordons, not_ready))

    def add_pod(self, body: Json) -> None:
        metadata, spec, status = body["metadata"], body["spec"], body.get("status") or {}
        if status.get("phase") in ("Succeeded", "Failed"):
            return
        uid, namespace, node = metadata["uid"], metadata["namespace"], spec.get("nodeName") or None
        occupant = Occupant(
            uid,
            namespace,
            node,
            read_footprint(body, namespace),
            bound=node is not None,
            is_daemon=any(each["kind"] in ("DaemonSet", "Node") for each in metadata.get("ownerReferences") or ()),
            is_terminating="deletionTimestamp" in metadata,
        )
        self._priorities[uid] = priority_of(body)
        if node is None:
            # Until it is bound, a pod takes quota, but neither room nor a volume.
            occupant = occupant._replace(footprint=occupant.footprint._replace(volumes=None), is_daemon=False)
            if nominated := status.get("nominatedNodeName"):
                self._nominated.append((uid, occupant._replace(key=(uid, nominated), node=nominated, charged=False)))
        self.snapshot.put_occupant(occupant)

    @contextmanager
    def seen_by(self, pod: Json, replaced: Collection[str] = ()) -> Iterator[Snapshot]:
        """Room that is being cleared for a pod of the same or a higher priority is taken, unless it is `replaced`."""
        tolerations = read_tolerations(pod["spec"].get("tolerations"))

        def repels(taints: tuple[Taint, ...]) -> bool:
            return not all(any(each.tolerates(taint) for each in tolerations) for taint in taints)

        for node, cordons, not_ready in self._unavailable:
            seen = replace(node, cordoned=repels(cordons), settling=repels(not_ready), not_ready_since=None)
            if seen != self.snapshot.node(node.name):
                self.snapshot.put_node(seen)
        own, priority = {pod["metadata"].get("uid"), *replaced}, priority_of(pod)
        ahead = (each for uid, each in self._nominated if uid not in own and self._priorities[uid] >= priority)
        with self.snapshot.holding(ahead) as snapshot:
            yield snapshot

    def below(self, pod: Json) -> dict[str, list[Occupant]]:
        """Returns the bound pods that have a lower priority, by node."""
        found: dict[str, list[Occupant]] = {}
        priority = priority_of(pod)
        for each in self.snapshot.occupants.values():
            if each.bound and each.node and self._priorities[each.key] < priority:
                found.setdefault(each.node, []).append(each)
        return found

    def request_for_new(self, pods: Sequence[Json], *, needs_quota: bool = False) -> Request:
        """Returns a request for pods like these, which get their own claims from any template for claims."""
        templates: dict[str, list[Json]] = {}
        for name, template in map(requirement_of, pods):
            template["spec"].pop("os", None)
            templates.setdefault(name, []).append(template)
        requirements = [
            {"name": name, "replicas": len(each), "template": common_template(each)} for name, each in templates.items()
        ]
        metadata = {"name": pods[0]["metadata"]["name"], "namespace": pods[0]["metadata"]["namespace"], "uid": ""}
        spec = {"requirements": requirements, "dryRun": needs_quota}
        return to_request({"kind": names.WORKLOAD, "metadata": metadata, "spec": spec}, self.snapshot.catalog)

    def request_for(self, pod: Json, *, needs_quota: bool = False) -> Request:
        """Returns a request for this very pod, with all its labels and the claims that have been made for it."""
        request = self.request_for_new([pod], needs_quota=needs_quota)
        specs = (each.template.pod["spec"] for each in request.requirements)
        profiles, claims = (
            (read_profile(pod | {"spec": spec}, request.namespace) for spec in specs),
            present_claims(pod),
        )
        return request.with_profiles(
            [each._replace(footprint=each.footprint._replace(resource_claims=claims)) for each in profiles]
        )


def priority_of(pod: Json) -> int:
    return int(pod["spec"].get("priority") or 0)


def _devices(node: Node) -> Iterator[Device]:
    """kube-scheduler knows only amounts: neither that two names count the same chips, nor which counts are allowed."""
    named = {each.resource for each in node.devices}
    others = {
        name: amount for name, amount in node.allocatable.items() if name not in named and is_device_resource(name)
    }
    for device in (*node.devices, *identify(node.labels, others)) if others else node.devices:
        is_restricted = device.fixed_counts or device.slice_hosts > 1
        yield replace(device, takes_whole_node=False, allowed_counts=(), slice_hosts=1) if is_restricted else device
