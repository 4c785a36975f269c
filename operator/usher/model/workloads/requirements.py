"""Tells which pods the planner can treat as one requirement, and gives that requirement a name and a template."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from usher.api.names import Json
from usher.model.requests.naming import digest
from usher.model.requests.read import canonical
from usher.model.requests.template import copy_of
from usher.model.workloads.reduced_pod import label_keys_in_rules, reduced_pod

_STEM_LENGTH = 32
# Kubernetes' own controllers give each pod another value of these.
_LABELS_OF_ONE_POD = frozenset(
    ("apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index", "statefulset.kubernetes.io/pod-name")
)


class PodRequirement(NamedTuple):
    # Pods with the same name differ at most in labels that none of their own rules goes by.
    name: str
    template: Json


def requirement_of(pod: Json) -> PodRequirement:
    """The name depends on this pod alone, so a replacement gets the same one. The pod must not have been pinned yet.

    It has at most 41 characters, and begins with the name of the first container, so that people can recognise it.
    """
    template = copy_of(reduced_pod(pod))
    metadata, spec = template["metadata"], template["spec"]
    keys, labels = label_keys_in_rules(spec), metadata.get("labels", {})
    for key in _LABELS_OF_ONE_POD - keys:
        labels.pop(key, None)
    deciding = {key: value for key, value in labels.items() if key in keys}
    identity = digest(canonical([spec, deciding, metadata.get("annotations")]))
    stem = re.sub("[^a-z0-9]+", "-", str(spec["containers"][0].get("name", "")).lower())[:_STEM_LENGTH].strip("-")
    return PodRequirement(f"{stem if stem[:1].isalpha() else 'pods'}-{identity}", template)


def common_template(templates: Sequence[Json]) -> Json:
    """Merges the templates of the pods of one requirement. It keeps the labels that they all have."""
    first, *others = templates
    labels = first["metadata"].get("labels", {}).items()
    for other in others:
        labels &= other["metadata"].get("labels", {}).items()
    return first | {"metadata": first["metadata"] | {"labels": dict(sorted(labels))}}
