"""The CustomResourceDefinitions, built from the models."""

from usher.api import names
from usher.api.arrays import ArraySpec, ArrayStatus
from usher.api.catalog import CatalogSpec, CatalogStatus
from usher.api.fields import Model, rules
from usher.api.names import Json
from usher.api.policy import PolicySpec, PolicyStatus
from usher.api.requests import ServerSpec, SessionSpec
from usher.api.schema import structural_schema
from usher.api.status import RequestStatus
from usher.api.workloads import REQUIREMENT_FIELDS, SPEC_FIELDS, WorkloadSpec

SERVER_ONLY_STATUS = ("report", "url", "update", "activity", "idle", "timedOut", "meaningHash", "specHash")
WORKLOAD_ONLY_STATUS = ("group",)
# A workload uses `update` for a pod that joins it, and has no use for these.
NOT_IN_WORKLOAD_STATUS = (*(each for each in SERVER_ONLY_STATUS if each != "update"), "prerequisites", "output")
_STATUS_TRAITS: Json = {
    # A resource that the operator has not seen yet must never look healthy.
    "default": {"observedGeneration": -1},
    # It has one writer. Tracking an owner for each field would cost the API server a third more for every write.
    "x-kubernetes-map-type": "atomic",
}


def _column(name: str, path: str, type_: str = "string", *, wide: bool = False) -> Json:
    return {"name": name, "type": type_, "jsonPath": path} | ({"priority": 1} if wide else {})


_AGE = _column("Age", ".metadata.creationTimestamp", "date")
_READY = _column("Ready", '.status.conditions[?(@.type=="Ready")].status')
_REQUEST_COLUMNS = [
    _column("Phase", ".status.phase"),
    _column("Outcome", ".status.outcome"),
    _column("Accelerator", ".status.requirements[*].assigned.accelerator"),
    _column("Retries", ".status.retries", "integer"),
    _AGE,
    _column("User", ".spec.user"),
    _column("GPUs", ".status.devices", "integer"),
    _column("Node", ".status.requirements[*].assigned.nodes[0]", wide=True),
    # kubectl shows a column of the type date as an age, which a time to come does not have.
    _column("Starts by", ".status.queue.expectedStart.by", wide=True),
    _column("Message", ".status.message", wide=True),
]
_WORKLOAD_COLUMNS = [
    _column("Pods", ".status.group.size", "integer") if each["name"] == "Retries" else each for each in _REQUEST_COLUMNS
]
_ARRAY_COLUMNS = [
    _column("Phase", ".status.phase"),
    *(_column(name, f".status.{name.lower()}", "integer") for name in ("Total", "Running", "Succeeded", "Failed")),
    _AGE,
    _column("User", ".spec.session.user"),
    _column("Message", ".status.message", wide=True),
]
# The namespaced kinds, and what `--field-selector` can name. Kubernetes 1.30 accepts this list and ignores it.
_SELECTABLE = {
    names.SERVER: (".status.phase", ".spec.user"),
    names.SESSION: (".status.phase", ".spec.user"),
    names.WORKLOAD: (".status.phase", ".spec.user"),
    names.ARRAY: (".status.phase", ".spec.session.user"),
}


def _root_schema(spec: type[Model], status: type[Model]) -> Json:
    spec_schema = structural_schema(spec, is_spec=True)
    schema: Json = {
        "description": spec_schema["description"],
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string", "description": f"Always `{names.API_VERSION}`."},
            "kind": {"type": "string", "description": "The kind."},
            "metadata": {"type": "object"},
            "spec": spec_schema,
            "status": structural_schema(status, is_spec=False) | _STATUS_TRAITS,
        },
    }
    if "required" in spec_schema:
        schema["required"] = ["spec"]
    else:  # A parent's default must satisfy its rules by itself.
        spec_schema["default"] = {"dryRun": False} if "dryRun" in spec_schema["properties"] else {}
    return schema


def _crd(kind: str, plural: str, schema: Json, columns: list[Json], short_name: str | None = None) -> Json:
    selectable = [{"jsonPath": path} for path in _SELECTABLE.get(kind, ())]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{names.GROUP}"},
        "spec": {
            "group": names.GROUP,
            "scope": "Namespaced" if kind in _SELECTABLE else "Cluster",
            "names": {"kind": kind, "plural": plural, "singular": kind.lower(), "categories": ["usher"]}
            | ({"shortNames": [short_name]} if short_name else {}),
            "versions": [
                {
                    "name": names.VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": schema},
                }
                | ({"selectableFields": selectable} if selectable else {})
            ],
        },
    }


def _request_schema(spec: type[Model], without_status: tuple[str, ...]) -> Json:
    schema = _root_schema(spec, RequestStatus)
    for field in without_status:
        del schema["properties"]["status"]["properties"][field]
    return schema


def _workload_schema() -> Json:
    schema = _request_schema(WorkloadSpec, NOT_IN_WORKLOAD_STATUS)
    spec = schema["properties"]["spec"]
    for part, kept in ((spec["properties"]["requirements"]["items"], REQUIREMENT_FIELDS), (spec, SPEC_FIELDS)):
        part["properties"] = {field: part["properties"][field] for field in kept}
    del spec["x-kubernetes-validations"]
    return schema


def all_crds() -> list[Json]:
    server = _request_schema(ServerSpec, WORKLOAD_ONLY_STATUS)
    session = _request_schema(SessionSpec, (*SERVER_ONLY_STATUS, *WORKLOAD_ONLY_STATUS))
    catalog = _root_schema(CatalogSpec, CatalogStatus) | rules(
        {
            "rule": f"self.metadata.name == '{names.CATALOG_NAME}'",
            "message": f"metadata.name must be '{names.CATALOG_NAME}': a cluster has one catalog",
        }
    )
    policy_columns = [
        _column("Per", ".spec.per"),
        _column("Max-Assignments", ".spec.maxAssignments", "integer"),
        _READY,
        _AGE,
        _column("Warning", ".status.warning"),
    ]
    return [
        _crd(names.SERVER, "serverassignments", server, _REQUEST_COLUMNS, "srv"),
        _crd(names.SESSION, "batchsessions", session, _REQUEST_COLUMNS, "bs"),
        _crd(names.ARRAY, "sessionarrays", _root_schema(ArraySpec, ArrayStatus), _ARRAY_COLUMNS, "arr"),
        _crd(names.WORKLOAD, "workloadassignments", _workload_schema(), _WORKLOAD_COLUMNS, "wa"),
        _crd(names.POLICY, "assignmentpolicies", _root_schema(PolicySpec, PolicyStatus), policy_columns),
        _crd(names.CATALOG, "assignmentcatalogs", catalog, [_READY, _AGE]),
    ]
