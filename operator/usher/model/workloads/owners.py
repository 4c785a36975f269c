"""Reads the owners of pods: where they keep their templates, and how many pods they still have to create."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from usher.api.names import Json
from usher.model.pods.owner import controller_reference
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.resources import read_resources
from usher.model.requests.template import copy_of

Path = tuple[str | int, ...]

_BUILT_IN_GROUPS = ("", "apps", "batch")
# JobSet has its templates seven levels down.
_DEEPEST = 12
# Each of Kubernetes' own controllers makes objects of one kind from its template.
_MAKES = {"Deployment": "ReplicaSet", "CronJob": "Job"} | dict.fromkeys(
    ("Job", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"), "Pod"
)


class OwnTemplate(NamedTuple):
    path: Path
    template: Json


def built_in_kind(body: Json) -> str | None:
    """Returns None for a custom kind, even if it has the name of one of Kubernetes' own, as Volcano's Job has."""
    return str(body["kind"]) if body["apiVersion"].rpartition("/")[0] in _BUILT_IN_GROUPS else None


def owner_reference(body: Json) -> Json | None:
    """Returns the reference to an object's controller. Some controllers do not mark their reference as such."""
    references: list[Json] = body["metadata"].get("ownerReferences") or []
    return controller_reference(body["metadata"]) or next(iter(references), None)


def makers_among(body: Json, owners: Sequence[Json]) -> list[Json]:
    """Returns those of an object's owner, that one's owner and so on, whose template it may have come from.

    An object may also name an owner only to be deleted with it, as a Spark executor names the driver's pod. Nothing is
    known of what a custom kind makes, so each of those counts.
    """
    makers, is_unbroken = [], True
    for owned, owner in pairwise((body, *owners)):
        kind = built_in_kind(owner)
        is_controlled = bool(controller_reference(owned["metadata"]))
        is_unbroken &= is_controlled and _MAKES.get(kind or "", "") == built_in_kind(owned)
        if is_unbroken or kind is None:
            makers.append(owner)
    return makers


def reference_to(body: Json) -> str:
    return f"{body['kind'].lower()}/{body['metadata']['name']}"


def templates_in(owner: Json) -> list[OwnTemplate]:
    """Finds every pod template in an object of any kind. A pod is its own template."""
    if built_in_kind(owner) == "Pod":
        return [OwnTemplate((), owner)]
    return list(_templates_below(owner.get("spec"), ("spec",)))


def _templates_below(value: object, path: Path) -> Iterator[OwnTemplate]:
    if isinstance(value, dict) and isinstance(spec := value.get("spec"), dict) and _is_pod_spec(spec):
        yield OwnTemplate(path, value)
    elif isinstance(value, dict | list) and len(path) < _DEEPEST:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _templates_below(item, (*path, key))


def _is_pod_spec(spec: Json) -> bool:
    containers = spec.get("containers")
    return isinstance(containers, list) and bool(containers) and all(isinstance(each, dict) for each in containers)


def templates_of(pod: Json, owner: Json) -> list[OwnTemplate]:
    """Returns the owner's templates that would give a pod like this one. There are none if it has been edited since.

    Where several would, those are preferred whose place has a name that one of the pod's labels has as its value, such
    as the replica type of a PyTorchJob or the group of a RayCluster.
    """
    alike = [each for each in templates_in(owner) if is_made_from(pod, each.template)]
    values = {value.lower() for value in (pod["metadata"].get("labels") or {}).values()}
    return [each for each in alike if not values.isdisjoint(_names_along(owner, each.path))] or alike


def _names_along(owner: Json, path: Path) -> Iterator[str]:
    value = owner["spec"]
    for key in path[1:]:
        value = value[key]
        named = (value.get(field) for field in ("name", "groupName")) if isinstance(value, dict) else ()
        yield from (each.lower().removesuffix("groupspec") for each in (key, *named) if isinstance(each, str))


def is_made_from(pod: Json, template: Json) -> bool:
    """Says whether a pod has all that a template says about its place. Admission may have added more."""
    try:
        return all(_agreements(pod["spec"], template["spec"]))
    except (AttributeError, KeyError, TypeError, ValueError):
        # The API server does not check the templates of most custom kinds.
        return False


def _agreements(spec: Json, written: Json) -> Iterator[bool]:
    for field in ("containers", "initContainers"):
        containers = {each["name"]: each for each in spec.get(field) or ()}
        for each in written.get(field) or ():
            yield each.get("name") in containers
            for side in ("requests", "limits"):
                asked, has = (_amounts(one, side) for one in (each, containers[each["name"]]))
                yield asked.items() <= has.items()
    yield (written.get("nodeSelector") or {}).items() <= (spec.get("nodeSelector") or {}).items()
    tolerated = {each.get("key") or "" for each in spec.get("tolerations") or ()}
    yield all((each.get("key") or "") in tolerated for each in written.get("tolerations") or ())
    for field in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
        yield not _required(written, field) or bool(_required(spec, field))


def _amounts(container: Json, side: str) -> dict[str, int]:
    return dict(read_resources((container.get("resources") or {}).get(side)))


def _required(spec: Json, field: str) -> object:
    return ((spec.get("affinity") or {}).get(field) or {}).get(REQUIRED)


def is_outdated(pod: Json, owners: Sequence[Json]) -> bool:
    """Says whether the controller's template has been edited since it made the pod, where Kubernetes records that."""
    labels, first = pod["metadata"].get("labels") or {}, owners[0]
    match [built_in_kind(each) for each in owners[:2]]:
        case ["StatefulSet", *_]:
            made, latest = labels.get("controller-revision-hash"), (first.get("status") or {}).get("updateRevision")
        case ["DaemonSet", *_]:
            made = labels.get("pod-template-generation")
            latest = _annotation(first, "deprecated.daemonset.template.generation")
        case ["ReplicaSet", "Deployment"]:
            made, latest = (_annotation(each, "deployment.kubernetes.io/revision") for each in owners[:2])
        case _:
            return False
    return bool(made and latest and made != latest)


def _annotation(body: Json, key: str) -> str | None:
    return (body["metadata"].get("annotations") or {}).get(key)


def wanted_pods(owner: Json) -> int:
    """Returns how many pods one of Kubernetes' own controllers creates itself, and would have at this time."""
    spec, status = owner.get("spec") or {}, owner.get("status") or {}
    match built_in_kind(owner):
        case "ReplicaSet" | "ReplicationController" | "StatefulSet":
            return int(spec.get("replicas", 1))
        case "DaemonSet":
            return int(status.get("desiredNumberScheduled", 0))
        case "Job" if not job_ending(owner):
            parallelism, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
            if spec.get("completions") is None:
                return 0 if succeeded else int(parallelism)
            # A pod that has just ended is listed here before it is counted.
            succeeded += len((status.get("uncountedTerminatedPods") or {}).get("succeeded") or ())
            return int(max(min(parallelism, spec["completions"] - succeeded), 0))
    return 0


def keeps_all_available(owner: Json) -> bool:
    """Says whether the owner is a Deployment whose rollout stops no pod until another is ready in its place."""
    if built_in_kind(owner) != "Deployment" or not (
        rolling := (owner["spec"].get("strategy") or {}).get("rollingUpdate")
    ):
        return False
    most = str(rolling.get("maxUnavailable", 0))
    # A percentage is rounded down.
    return int(most[:-1]) * int(owner["spec"].get("replicas", 1)) < 100 if most.endswith("%") else most == "0"


def job_ending(job: Json) -> Json | None:
    """Returns the condition which says that a Job has ended, or is about to."""
    endings = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
    conditions: list[Json] = (job.get("status") or {}).get("conditions") or []
    return next((each for each in conditions if each["type"] in endings and each["status"] == "True"), None)


def pod_from(template: Json, owner: Json) -> Json:
    """Returns a pod like those that the owner would make from a template. Its name is to be generated."""
    pod = copy_of({"spec": template["spec"]})
    written = template.get("metadata") or {}
    metadata = {key: written[key] for key in ("labels", "annotations") if written.get(key)}
    metadata |= {"generateName": f"{owner['metadata']['name'][:50].rstrip('.-')}-"}
    if built_in_kind(owner) == "StatefulSet":
        for claim in owner["spec"].get("volumeClaimTemplates") or ():
            name, volumes = claim["metadata"]["name"], pod["spec"].get("volumes") or ()
            own = {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim["spec"]}}}
            pod["spec"]["volumes"] = [*(each for each in volumes if each["name"] != name), own]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"namespace": owner["metadata"]["namespace"]},
    } | pod
