"""Builds the pods of a placed request, and the dry-run pod that shows what admission would make of a template."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import groupby

from usher.api import names
from usher.api.names import Json
from usher.api.status import Assigned, RequestStatus
from usher.manifests.claim_templates import add_claim, template_name
from usher.manifests.defaults import HOME_VOLUME, give_share, with_defaults
from usher.manifests.environment import own_variables, shared_variables, with_variables
from usher.manifests.host_network import own_leader_port, with_port
from usher.manifests.metadata import owned_by
from usher.manifests.visible_devices import hide_unassigned_devices
from usher.model.pods.pod import Slot
from usher.model.pods.pod_rules import REQUIRED
from usher.model.requests import naming
from usher.model.requests.claimed_devices import claim_of
from usher.model.requests.request import Request, Requirement

RELEASE_PATCH = {"spec": {"schedulingGates": [{"$patch": "delete", "name": names.SCHEDULING_GATE}]}}


def build_pods(
    request: Request, status: RequestStatus, slots: Iterable[Slot], assigns_ids: bool = False
) -> Iterator[Json]:
    places = {each.name: each.assigned for each in status.requirements if each.assigned}
    gated = sum(len(assigned.nodes) for assigned in places.values()) > 1
    for name, group in groupby(slots, key=lambda slot: slot.requirement):
        requirement, assigned = request.requirement(name), places[name]
        assert requirement is not None, "the lifecycle withdraws an attempt whose spec has changed"
        # The pods differ in whether they ask a device plugin or have a claim. Each kind is built once.
        base_with = cache(partial(_base, request, requirement, assigned, gated, assigns_ids))
        variables = shared_variables(request, status, requirement, assigned)
        leader_port = own_leader_port(request, requirement, status.attempt)
        for slot in group:
            own = own_variables(request, assigned, slot.number)
            claim = claim_of(assigned, slot.number)
            base = base_with(template_name(request, status.attempt, name, assigned, claim) if claim else None)
            pod = _pod(request, base, slot, assigned.nodes[slot.number], own + variables)
            if leader_port and slot.number == 0:
                pod["spec"]["containers"] = with_port(pod["spec"], leader_port)
            yield pod


def build_dry_run_pod(request: Request, requirement: Requirement, *, assigns_ids: bool = False) -> Json:
    """The pod has no devices and nothing specific to one request, so that equal templates can share the answer."""
    first = requirement.candidates[0].wanted
    image = (
        requirement.image_for(first.variant or "GPU", first.vendor or "NVIDIA")
        if first
        else requirement.image_for(None)
    )
    image = image or next(iter((requirement.images or {}).values()), None)
    pod = with_defaults(request, requirement, image, assigns_ids=assigns_ids)
    for volume in pod["spec"].get("volumes", ()):
        if volume.get("name") == HOME_VOLUME and volume.pop("persistentVolumeClaim", None):
            volume["emptyDir"] = {}
    metadata = pod["metadata"]
    metadata |= {"generateName": "usher-probe-", "namespace": request.namespace}
    metadata["labels"] = metadata.get("labels", {}) | {names.KIND_LABEL: request.kind}
    return pod


def _base(
    request: Request,
    requirement: Requirement,
    assigned: Assigned,
    gated: bool,
    assigns_ids: bool,
    claim_template: str | None,
) -> Json:
    pod, template = with_defaults(request, requirement, assigned.image, assigns_ids=assigns_ids), requirement.template
    spec, annotations = pod["spec"], pod["metadata"]["annotations"]
    annotations[names.USER_ANNOTATION] = request.spec.user or ""
    annotations[names.ACCELERATOR_ANNOTATION] = f"{assigned.count} x {assigned.accelerator}"
    if request.settings.has_maximum:
        annotations[names.UNDER_MAXIMUM_ANNOTATION] = "true"
    if claim_template:
        inits = [spec["initContainers"][index] for index, _ in template.init_devices]
        add_claim(spec, [spec["containers"][template.device_container], *inits], claim_template)
    elif assigned.resource:
        _request_devices(spec["containers"][template.device_container], assigned.resource, assigned.count)
        for index, count in template.init_devices:
            _request_devices(spec["initContainers"][index], assigned.resource, min(count, assigned.count))
    if assigned.resource and assigned.share:
        give_share(spec, template.device_container, assigned.share)
    if not assigned.resource or assigned.hides_devices:
        fell_back_to_cpu = not assigned.resource and requirement.candidates[0].wanted is not None
        hide_unassigned_devices(spec, assigned.resource, fell_back_to_cpu=fell_back_to_cpu)
    for key in assigned.tolerations:
        spec.setdefault("tolerations", []).append(device_toleration(key))
    if assigned.node_selector:
        spec["nodeSelector"] = spec.get("nodeSelector", {}) | assigned.node_selector
    for constraint in spec.get("topologySpreadConstraints", ()):
        if constraint.get("whenUnsatisfiable") == "DoNotSchedule":
            # The planner has kept to these two. With them, kube-scheduler could refuse a pod only because it is pinned.
            constraint.pop("minDomains", None)
            constraint.pop("nodeAffinityPolicy", None)
    # A template that was pasted from a Job may have the gate for other controllers' pods.
    gates = [each for each in spec.pop("schedulingGates", ()) if each.get("name") != names.ASSIGNMENT_GATE]
    if gates := gates + ([{"name": names.SCHEDULING_GATE}] if gated else []):
        spec["schedulingGates"] = gates
    return pod


def device_toleration(key: str) -> Json:
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"}


def _request_devices(container: Json, resource: str, count: int) -> None:
    for side in ("requests", "limits"):
        container.setdefault("resources", {}).setdefault(side, {})[resource] = str(count)


def _pod(request: Request, base: Json, slot: Slot, node: str, variables: list[Json]) -> Json:
    metadata = base["metadata"] | owned_by(request, request.pod_name(slot))
    metadata["labels"] = {
        **base["metadata"].get("labels", {}),
        **(request.array.labels if request.array else {}),
        **request.labels(slot.requirement),
        names.INDEX_LABEL: str(slot.number),
        names.ATTEMPT_LABEL: str(slot.attempt),
    }
    spec = {**base["spec"], "affinity": pinned(base["spec"].get("affinity", {}), node)}
    for field in ("containers", "initContainers"):
        if field in spec:
            spec[field] = [with_variables(request, container, variables) for container in spec[field]]
    if request.session:
        spec["hostname"] = naming.host_name(request.name, slot.requirement, slot.number)
        spec["subdomain"] = naming.session_service(request.name)
    return {**base, "metadata": metadata, "spec": spec}


def pinned(affinity: Json, node: str) -> Json:
    """Pins a pod to a node by node affinity.

    The terms of an affinity are alternatives, so the pin is added to each. Unlike `nodeName`, it still lets
    kube-scheduler check the placement.
    """
    pin = {"key": "metadata.name", "operator": "In", "values": [node]}
    by_node = affinity.get("nodeAffinity", {})
    terms = by_node.get(REQUIRED, {}).get("nodeSelectorTerms") or [{}]
    pinned = [{**term, "matchFields": [*term.get("matchFields", ()), pin]} for term in terms]
    return {**affinity, "nodeAffinity": {**by_node, REQUIRED: {"nodeSelectorTerms": pinned}}}
