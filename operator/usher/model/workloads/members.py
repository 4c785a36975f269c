"""Says which pod group a pod belongs to, and keeps what is needed to place and release it."""

import re
from typing import Literal, NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.model.cluster.catalog import Catalog
from usher.model.pods.owner import Owner, controller_of
from usher.model.pods.pod_rules import REQUIRED
from usher.model.requests.as_written import device_limit_of
from usher.model.requests.naming import digest, dns_label
from usher.model.workloads.annotations import GateAnnotations, read_annotations
from usher.model.workloads.requirements import requirement_of

Grouping = Literal["Labels", "Job", "Controller", "Alone"]

_STEM_LENGTH = 45
_USER_LENGTH = 253


class Gate(NamedTuple):
    """What matters about a pod only while it has Usher's gate."""

    # The start of the name of its requirement, which is the same whatever accelerators it names.
    kind_of_pod: str
    # The pod as an entry of `spec.requirements`, without `replicas`.
    requirement: Json
    # A patch replaces these two lists whole, so the release has to repeat them.
    node_selector_terms: list[Json]
    tolerations: list[Json]


class Member(NamedTuple):
    """A pod that has the gate, or that Usher has released."""

    uid: str
    name: str
    created: str
    # The name of its WorkloadAssignment, and the value of the label `usher.dev/group` there.
    assignment: str
    group_label: str
    grouping: Grouping
    # Its controller, or the pod itself if it has none.
    owner: Owner
    # This is empty unless the operator may believe the pod's annotation.
    user: str
    names_a_user: bool
    annotations: GateAnnotations
    gate: Gate | None

    @property
    def is_replaced(self) -> bool:
        """Whether a controller is there to make another pod in its place."""
        return self.owner.uid != self.uid


def has_gate(pod: Json) -> bool:
    return any(gate["name"] == names.ASSIGNMENT_GATE for gate in pod["spec"].get("schedulingGates") or ())


def read_member(pod: Json, catalog: Catalog, *, trusts_user: bool) -> Member:
    metadata = pod["metadata"]
    annotations, owner = read_annotations(metadata), _owner(metadata)
    grouping, stem, label = _group(metadata, owner, annotations)
    named = (metadata.get("annotations") or {}).get(names.USER_ANNOTATION, "")
    user = named[:_USER_LENGTH] if trusts_user else ""
    return Member(
        metadata["uid"],
        metadata["name"],
        metadata.get("creationTimestamp") or "",
        _assignment_name(stem, label, user),
        label,
        grouping,
        owner,
        user,
        bool(named),
        annotations,
        _gate(pod, annotations, catalog) if has_gate(pod) else None,
    )


def group_label(pod: Json) -> str:
    """Returns the value of the label `usher.dev/group` on the WorkloadAssignment of a pod."""
    metadata = pod["metadata"]
    return _group(metadata, _owner(metadata), read_annotations(metadata))[2]


def assignment_of_job(job: Owner, user: str) -> str:
    """Returns the name of the WorkloadAssignment whose size follows this Job."""
    return _assignment_name(f"job-{job.name}", _label("Job", job.uid), user)


def _owner(metadata: Json) -> Owner:
    return controller_of(metadata) or Owner("v1", "Pod", metadata["name"], metadata["uid"])


def _group(metadata: Json, owner: Owner, annotations: GateAnnotations) -> tuple[Grouping, str, str]:
    """Returns how the pod is grouped, the start of its WorkloadAssignment's name, and that one's label.

    Annotations win over a Job's parallelism, because the pods of a JobSet belong to several Jobs. The pods of one
    controller stay together if their grouping is unclear, so that the problem is reported once.
    """
    is_unclear = annotations.is_grouping_unclear
    if annotations.group_by and not is_unclear:
        return "Labels", "-".join(value for _, value in annotations.group_by), _label("Labels", annotations.group_by)
    if owner.is_job and (is_unclear or annotations.group_size is None):
        return "Job", f"job-{owner.name}", _label("Job", owner.uid)
    if is_unclear or annotations.group_size:
        return "Controller", f"{owner.kind}-{owner.name}", _label("Controller", owner.uid)
    return "Alone", f"pod-{metadata['name']}", _label("Alone", metadata["uid"])


def _label(grouping: Grouping, key: object) -> str:
    return digest(repr((grouping, key)), 24)


def _assignment_name(stem: str, label: str, user: str) -> str:
    """Pods of different users never share a group, or one user could have pods charged to another."""
    plain = re.sub("[^a-z0-9]+", "-", stem.lower())[:_STEM_LENGTH].strip("-")
    return dns_label(
        plain if plain[:1].isalpha() else f"group-{plain}".rstrip("-"), f"-{digest(label + user.casefold())}"
    )


def under_catalog(member: Member, catalog: Catalog) -> Member:
    """Reads a gated pod again, since the catalog can declare that one of its resources is a device."""
    if (gate := member.gate) is None:
        return member
    requirement = _requirement(gate.kind_of_pod, gate.requirement["template"], member.annotations, catalog)
    return member._replace(gate=gate._replace(requirement=requirement))


def _gate(pod: Json, annotations: GateAnnotations, catalog: Catalog) -> Gate:
    spec = pod["spec"]
    kind_of_pod, template = requirement_of(pod)
    requirement = _requirement(kind_of_pod, template, annotations, catalog)
    required = ((spec.get("affinity") or {}).get("nodeAffinity") or {}).get(REQUIRED) or {}
    return Gate(kind_of_pod, requirement, required.get("nodeSelectorTerms") or [], spec.get("tolerations") or [])


def _requirement(kind_of_pod: str, template: Json, annotations: GateAnnotations, catalog: Catalog) -> Json:
    # A launcher that has no device may have the same annotation as its workers.
    if not (annotations.accelerator and device_limit_of(template["spec"], catalog)):
        return {"name": kind_of_pod, "template": template}
    name = f"{kind_of_pod}-{digest(repr(annotations.accelerators), 4)}"
    return {"name": name, "template": template, "accelerator": annotations.accelerator}
