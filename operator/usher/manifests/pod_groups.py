"""Builds the WorkloadAssignment of a pod group, and the patch that releases one of its pods."""

from collections.abc import Sequence

from usher.api import names
from usher.api.names import Json
from usher.api.status import Assigned
from usher.manifests.pods import device_toleration, pinned
from usher.model.pods.owner import Owner
from usher.model.pods.pod import Pod
from usher.model.pods.pod_rules import REQUIRED
from usher.model.requests.request import Request
from usher.model.workloads.members import Gate, Member


def build_assignment(namespace: str, first: Member, owners: Sequence[Owner], spec: Json) -> Json:
    metadata = {
        "name": first.assignment,
        "namespace": namespace,
        "labels": {names.GROUP_LABEL: first.group_label},
        "ownerReferences": owner_references(owners),
    }
    return {"apiVersion": names.API_VERSION, "kind": names.WORKLOAD, "metadata": metadata, "spec": spec}


def owner_references(owners: Sequence[Owner]) -> list[Json]:
    """Kubernetes deletes it once all of these are gone. Only one reference may be the controller."""
    return [each.to_json() | ({} if number else {"controller": True}) for number, each in enumerate(owners)]


def release_patch(request: Request, pod: Pod, gate: Gate, assigned: Assigned, node: str) -> Json:
    """Returns a strategic merge patch that pins the pod and lifts Usher's gate, if the pod has not changed since.

    Kubernetes lets a gated pod's placement be narrowed and tolerations be added, and nothing else.
    """
    annotations = {names.ACCELERATOR_ANNOTATION: f"{assigned.count} x {assigned.accelerator}"}
    if request.settings.has_maximum:
        annotations[names.UNDER_MAXIMUM_ANNOTATION] = "true"
    labels = {names.UID_LABEL: request.uid, names.KIND_LABEL: request.kind, names.NAME_LABEL: request.name}
    spec: Json = {
        "affinity": pinned({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": gate.node_selector_terms}}}, node),
        "schedulingGates": [{"$patch": "delete", "name": names.ASSIGNMENT_GATE}],
    }
    if added := [each for each in map(device_toleration, assigned.tolerations) if each not in gate.tolerations]:
        spec["tolerations"] = [*gate.tolerations, *added]
    if assigned.node_selector:
        spec["nodeSelector"] = assigned.node_selector
    metadata = {"resourceVersion": str(pod.version), "labels": labels, "annotations": annotations}
    return {"metadata": metadata, "spec": spec}
