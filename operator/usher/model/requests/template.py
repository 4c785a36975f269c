"""Reads a pod template. It checks only the parts that Usher itself changes, and leaves the rest to the API server."""

from collections.abc import Collection, Mapping
from typing import Any

import orjson

from usher.accelerators import is_device_resource
from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.pods.footprint import Footprint, Profile, read_profile
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.volumes import PodVolumes
from usher.model.requests.labels import LabelPairs
from usher.model.requests.naming import digest
from usher.model.requests.request import Template

# A template that was pasted from elsewhere may have these fields. They mean nothing for a new pod.
_IGNORED_METADATA = ("name", "generateName", "namespace", "creationTimestamp")
# A status lists the resources that a pod uses and lacks, and those maps have a size limit.
_MOST_RESOURCES = 32
_RESOURCES: Json = {"requests": {}, "limits": {}}
_CONTAINER: Json = {
    "resources": _RESOURCES,
    "env": [{}],
    "envFrom": [{"configMapRef": {}, "secretRef": {}}],
    "volumeMounts": [{}],
    "ports": [{}],
    "securityContext": {},
}
_STRUCTURE: Json = {
    "metadata": {"labels": {}, "annotations": {}},
    "spec": {
        "containers": [_CONTAINER],
        "initContainers": [_CONTAINER],
        "resources": _RESOURCES,
        "volumes": [{}],
        "tolerations": [{}],
        "schedulingGates": [{}],
        "nodeSelector": {},
        "os": {},
        "securityContext": {},
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchFields": [{}]}]}}},
    },
}


class Invalid(Exception):
    """An error in a spec. Its message has the form `field: problem`."""


def copy_of(value: Json) -> Json:
    copy: Json = orjson.loads(orjson.dumps(value))
    return copy


def as_text(pod: Json) -> str:
    return orjson.dumps(pod).decode()


def read_template(given: Json | None, shape: Mapping[str, str], path: str, devices: Collection[str]) -> Template:
    """`devices` names the resources that count as devices, in addition to those of the known device plugins."""
    pod = checked_pod(given, path)
    holder, limit, init_devices = _take_devices(pod["spec"], f"{path}.spec", devices)
    _apply_shape(pod["spec"], shape)
    return Template(as_text(pod), template_digest(pod), holder, init_devices, limit)


def checked_pod(given: Json | None, path: str) -> Json:
    """Returns a copy of a template that has at least one container, and whose resources can be read."""
    pod = _without_nulls(given or {})
    _check_structure(pod, _STRUCTURE, path)
    _check_keys(pod, ("metadata", "spec"), path)
    metadata = {key: value for key, value in pod.get("metadata", {}).items() if key not in _IGNORED_METADATA}
    _check_keys(metadata, ("labels", "annotations", "finalizers"), f"{path}.metadata")
    spec = pod.get("spec", {})
    if spec.pop("nodeName", None):
        raise Invalid(f"{path}.spec.nodeName: Usher chooses the node; name it in designatedNodes instead")
    spec["restartPolicy"] = "Never"
    spec["containers"] = spec.get("containers") or [{}]
    spec["containers"][0].setdefault("name", "main")
    _check_quantities(spec, f"{path}.spec")
    return {"metadata": metadata, "spec": spec}


def template_digest(pod: Json) -> str:
    return digest(orjson.dumps(pod, option=orjson.OPT_SORT_KEYS), 24)


def with_request_labels(template: Template, labels: LabelPairs) -> Template:
    """Admission and the rules of other pods can depend on labels, so they count for the template's digest."""
    if not labels:
        return template
    return template._replace(request_labels=labels, digest=digest(repr((template.digest, labels)), 24))


def estimate(template: Template, namespace: str) -> Profile:
    """Returns the profile that a template has before admission changes it."""
    try:
        profile = read_profile(template.labelled_pod, namespace)
        _check_types(profile)
        return profile
    except (AttributeError, KeyError, TypeError, ValueError):
        # The template is malformed. The API server will refuse it and name the field.
        return Profile(Footprint({"pods": 1}))


def _check_types(profile: Profile) -> None:
    """Raises TypeError now for values that the planner could not hash, sort or match later."""
    footprint = profile.footprint
    selectors = [profile.selector, *(selector for term in profile.affinity or () for selector in term)]
    selectors += [
        selector or () for each in footprint.anti_affinity for selector in (each.selector, each.namespace_selector)
    ]
    texts = [text for selector in selectors for each in selector for text in (each.key, *each.values)]
    texts += [*footprint.labels.values(), *(footprint.volumes or PodVolumes()).texts(), footprint.scope.priority_class]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("not text")
    hash((profile.affinity, profile.tolerations, footprint.host_ports, footprint.anti_affinity))


def _without_nulls(value: Any, depth: int = 0) -> Any:
    if depth > 32:
        return value
    if isinstance(value, dict):
        return {key: _without_nulls(item, depth + 1) for key, item in value.items() if item is not None}
    return [_without_nulls(item, depth + 1) for item in value] if isinstance(value, list) else value


def _check_structure(value: object, expected: Any, path: str) -> None:
    if isinstance(expected, list):
        if not isinstance(value, list):
            raise Invalid(f"{path}: must be a list")
        for index, item in enumerate(value):
            _check_structure(item, expected[0], f"{path}[{index}]")
    elif not isinstance(value, dict):
        raise Invalid(f"{path}: must be a mapping")
    else:
        for key in expected:
            if key in value:
                _check_structure(value[key], expected[key], f"{path}.{key}")


def _check_keys(value: Json, known: tuple[str, ...], path: str) -> None:
    for key in value:
        if key not in known:
            raise Invalid(f"{path}.{key}: unknown field; the valid ones are {', '.join(known[:-1])} and {known[-1]}")


def _containers(spec: Json, path: str) -> list[tuple[str, int, Json]]:
    return [
        (f"{path}.{field}[{index}]", index, container)
        for field in ("containers", "initContainers")
        for index, container in enumerate(spec.get(field, ()))
    ]


def _check_quantities(spec: Json, path: str) -> None:
    named: set[str] = set()
    for where, _, holder in (*_containers(spec, path), (path, 0, spec)):
        for side in _RESOURCES:
            for resource, quantity in holder.get("resources", {}).get(side, {}).items():
                try:
                    to_amount(resource, quantity)
                except ValueError as error:
                    raise Invalid(f"{where}.resources.{side}.{resource}: {error}") from None
                named.add(resource)
                if len(named) > _MOST_RESOURCES:
                    raise Invalid(f"{where}.resources: a pod may ask for at most {_MOST_RESOURCES} kinds of resource")


def _take_devices(
    spec: Json, path: str, devices: Collection[str]
) -> tuple[int, tuple[str, int] | None, tuple[tuple[int, int], ...]]:
    holder, limit, init_devices = 0, None, []
    for where, index, container in _containers(spec, path):
        asked: dict[str, int] = {}
        for side in _RESOURCES:
            amounts = container.get("resources", {}).get(side, {})
            for resource in [name for name in amounts if is_device_resource(name) or name in devices]:
                quantity = amounts.pop(resource)
                count = to_amount(resource, quantity)
                if count != to_amount(resource, quantity, round_down=True) or count > 1024:
                    raise Invalid(f"{where}.resources.{side}.{resource}: must be a whole number, at most 1024")
                if asked.setdefault(resource, count) != count:
                    raise Invalid(f"{where}.resources.requests.{resource}: must equal the limit")
        for resource, count in asked.items():
            if not count:
                continue
            is_init = ".initContainers[" in where
            if is_init and container.get("restartPolicy") != "Always":
                init_devices.append((index, count))
                limit = limit or (resource, count)
            elif limit or is_init:
                raise Invalid(f"{where}.resources: only one of the main containers may ask for devices, of one kind")
            else:
                holder, limit = index, (resource, count)
    return holder, limit, tuple(init_devices)


def _apply_shape(spec: Json, shape: Mapping[str, str]) -> None:
    first = spec["containers"][0]
    for resource, quantity in shape.items():
        if not any(
            resource in each.get("resources", {}).get(side, {}) for each in (first, spec) for side in _RESOURCES
        ):
            for side in _RESOURCES:
                first.setdefault("resources", {}).setdefault(side, {})[resource] = quantity
