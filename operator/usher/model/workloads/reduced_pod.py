"""Reduces a pod to what decides where it can go, and what it is charged for.

The result is stored where people can read it who may not read the pod. So it is built from a list of what to keep, and
has no command, no value of a variable and no reference to a Secret.
"""

from collections.abc import Iterator

from usher.api.names import Json
from usher.model.pods.host_access import CDI_ANNOTATION, lists_devices, mounts_devices
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.volumes import BUILT_IN_DISKS, CLASS_ANNOTATION

_POD_FIELDS = (
    "activeDeadlineSeconds",
    "affinity",
    "hostNetwork",
    "nodeSelector",
    "os",
    "overhead",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "terminationGracePeriodSeconds",
    "tolerations",
    "topologySpreadConstraints",
)
_CONTAINER_FIELDS = ("name", "image", "resources", "restartPolicy")
_PORT_FIELDS = ("containerPort", "hostPort", "hostIP", "protocol")
_CLAIM_FIELDS = ("accessModes", "resources", "selector", "storageClassName", "volumeAttributesClassName", "volumeMode")


def reduced_pod(pod: Json) -> Json:
    """Returns a template with all of the pod's labels. It shares its parts with the pod, so neither may be changed."""
    metadata, spec = pod.get("metadata") or {}, pod["spec"]
    reduced = _picked(spec, _POD_FIELDS)
    for field in ("containers", "initContainers"):
        reduced[field] = [_container(each, bool(spec.get("hostNetwork"))) for each in spec.get(field) or ()]
    reduced["volumes"] = [kept for each in spec.get("volumes") or () if (kept := _volume(each))]
    annotations = {key: "" for key in metadata.get("annotations") or () if key.startswith(CDI_ANNOTATION)}
    kept_metadata = {"labels": metadata.get("labels"), "annotations": annotations}
    return {"metadata": _without_empty(kept_metadata), "spec": _without_empty(reduced)}


def label_keys_in_rules(spec: Json) -> set[str]:
    """Returns the keys of the labels that the pod's own hard rules about other pods go by."""
    return {key for rule in _pod_rules(spec) for key in _label_keys(rule)}


def _pod_rules(spec: Json) -> Iterator[Json]:
    for field in ("podAffinity", "podAntiAffinity"):
        yield from ((spec.get("affinity") or {}).get(field) or {}).get(REQUIRED) or ()
    constraints = spec.get("topologySpreadConstraints") or ()
    yield from (each for each in constraints if each.get("whenUnsatisfiable") == "DoNotSchedule")


def _label_keys(rule: Json) -> Iterator[str]:
    selector = rule.get("labelSelector") or {}
    yield from selector.get("matchLabels") or ()
    yield from (each["key"] for each in selector.get("matchExpressions") or ())
    yield from (*(rule.get("matchLabelKeys") or ()), *(rule.get("mismatchLabelKeys") or ()))


def _container(container: Json, is_on_host_network: bool) -> Json:
    ports = (each for each in container.get("ports") or () if is_on_host_network or each.get("hostPort"))
    mounts = filter(mounts_devices, container.get("volumeMounts") or ())
    # The last three say only that the container can reach devices that it does not ask for, which policies look at.
    kept = {
        "ports": [_picked(each, _PORT_FIELDS) for each in ports],
        "env": [{"name": each["name"], "value": "all"} for each in container.get("env") or () if lists_devices(each)],
        "volumeMounts": [_picked(each, ("name", "mountPath")) for each in mounts],
        "securityContext": _picked(container.get("securityContext") or {}, ("privileged",)),
    }
    return _picked(container, _CONTAINER_FIELDS) | _without_empty(kept)


def _volume(volume: Json) -> Json | None:
    """Returns None for a volume that any node can mount, such as a Secret or the token with its random name."""
    name = {"name": volume.get("name")}
    if claim := volume.get("persistentVolumeClaim"):
        return name | {"persistentVolumeClaim": _picked(claim, ("claimName",))}
    if path := volume.get("hostPath"):
        return name | {"hostPath": _picked(path, ("path",))}
    if template := (volume.get("ephemeral") or {}).get("volumeClaimTemplate"):
        annotations = _picked((template.get("metadata") or {}).get("annotations") or {}, (CLASS_ANNOTATION,))
        # An empty class has a meaning of its own, so empty values stay here.
        kept: Json = {"spec": {key: value for key, value in template["spec"].items() if key in _CLAIM_FIELDS}}
        kept |= {"metadata": {"annotations": annotations}} if annotations else {}
        return name | {"ephemeral": {"volumeClaimTemplate": kept}}
    for kind, (field, _) in BUILT_IN_DISKS.items():
        if disk := volume.get(kind):
            return name | {kind: _picked(disk, (field, "monitors", "pool", "readOnly"))}
    return None


def _picked(source: Json, fields: tuple[str, ...]) -> Json:
    return _without_empty({field: source.get(field) for field in fields})


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not False and value not in (None, "", [], {})}
