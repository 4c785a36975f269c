"""Builds the ResourceClaimTemplates from which Kubernetes makes a claim for each pod on a DRA node.

A claim that is made from a template belongs to its pod and goes with it. One with a name of its own would keep its
quota after the pod has ended.
"""

from usher.api import names
from usher.api.names import Json
from usher.api.status import Assigned, DeviceClaim, RequestStatus
from usher.manifests.metadata import owned_by
from usher.model.pods.resource_claims import USHERS_CLAIM
from usher.model.requests import naming
from usher.model.requests.request import Request


def template_name(request: Request, attempt: int, requirement: str, assigned: Assigned, claim: DeviceClaim) -> str:
    """Each attempt has templates of its own, because a template cannot be changed."""
    stem = f"{request.name}-{requirement}" if request.session else request.name
    number = assigned.claims.index(claim) or ""
    return naming.dns_label(stem, f"-devices{number}{naming.pod_suffix(request.uid, attempt)}")


def build_claim_templates(request: Request, status: RequestStatus) -> list[Json]:
    templates = []
    for each in status.requirements:
        for claim in each.assigned.claims if each.assigned else ():
            assert each.assigned
            labels = request.labels(each.name) | {names.ATTEMPT_LABEL: str(status.attempt)}
            metadata = owned_by(request, template_name(request, status.attempt, each.name, each.assigned, claim))
            requests = [device_request("devices", claim.device_class, each.assigned.count, claim.selector)]
            templates.append(claim_template(metadata | {"labels": labels}, requests))
    return templates


def device_request(name: str, device_class: str, count: int, selector: str | None = None) -> Json:
    exactly: Json = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    if selector:
        exactly["selectors"] = [{"cel": {"expression": selector}}]
    return {"name": name, "exactly": exactly}


def claim_template(metadata: Json, requests: list[Json]) -> Json:
    """The claims get the template's labels."""
    spec = {"metadata": {"labels": metadata["labels"]}, "spec": {"devices": {"requests": requests}}}
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": metadata, "spec": spec}


def add_claim(spec: Json, containers: list[Json], template: str) -> None:
    """Gives a pod a claim from a template, and some of its containers the devices."""
    spec.setdefault("resourceClaims", []).append({"name": USHERS_CLAIM, "resourceClaimTemplateName": template})
    for container in containers:
        container.setdefault("resources", {}).setdefault("claims", []).append({"name": USHERS_CLAIM})
