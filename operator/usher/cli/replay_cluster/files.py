"""Reads the nodes, slices, namespaces, policies and catalog in some files, and completes them as a cluster would."""

import difflib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.cli import manifest_files, yaml_documents
from usher.cli.errors import CommandError
from usher.cli.manifest_files import Document, Manifest
from usher.cli.replay_cluster.validation import NAMESPACE, NODE, SCHEMAS, SLICE, problems
from usher.kube.kinds import RESOURCE_SLICES

_MOST_PROBLEMS = 5
_OTHER_KINDS = (names.SERVER, names.SESSION, names.ARRAY)
_API_VERSIONS = {NODE: "v1", NAMESPACE: "v1", SLICE: RESOURCE_SLICES.api_version}
_READY = {"type": "Ready", "status": "True"}
# This is the kubelet's default.
_PODS_PER_NODE = 110


class ClusterFiles(NamedTuple):
    # By kind and then by name, so that the order of the files does not matter.
    manifests: list[Manifest]
    warnings: list[str]


def read_cluster(paths: Sequence[str]) -> ClusterFiles:
    """As with `kubectl apply`, an object replaces an earlier one of the same kind and name."""
    found: dict[tuple[str, str], Manifest] = {}
    warnings, skipped = [], Counter[str]()
    for document in manifest_files.read_documents(paths):
        if not _is_used(document):
            skipped[document.kind] += 1
            continue
        manifest = _checked(document)
        if (earlier := found.get(key := (document.kind, manifest.name))) and earlier.body != manifest.body:
            warnings.append(f"{manifest.source}: {' '.join(key)} replaces the one at {earlier.source}")
        found[key] = manifest
    if not any(kind == NODE for kind, _ in found):
        raise CommandError(f"there is no Node in {', '.join(paths)}; `kubectl get nodes -o yaml` writes them")
    if skipped:
        kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(skipped.items()))
        warnings.append(f"a replay does not use these: {kinds}")
    return ClusterFiles([found[key] for key in sorted(found)], warnings)


def namespace_of(name: str) -> Json:
    return _completed({"apiVersion": "v1", "kind": NAMESPACE, "metadata": {"name": name}})


def _is_used(document: Document) -> bool:
    """A misspelt kind or apiVersion is an error, since the replay would otherwise run without that object."""
    kind, api_version, place = document.kind, document.api_version, document.place
    if not kind:
        raise CommandError(f"{place}: kind is missing")
    if "." in api_version and "usher" not in api_version.lower() and kind not in _API_VERSIONS:
        return False
    kinds = {each.lower(): each for each in SCHEMAS}
    if not (close := difflib.get_close_matches(kind.lower(), kinds, 1, cutoff=0.75)):
        if "usher" in api_version.lower() and kind not in _OTHER_KINDS:
            raise CommandError(f"{place}: kind must be {names.POLICY} or {names.CATALOG}, not {kind!r}")
        return False
    if kind != (meant := kinds[close[0]]):
        raise CommandError(f"{place}: there is no kind {kind!r}; did you mean {meant}?")
    if api_version != (expected := _API_VERSIONS.get(kind, names.API_VERSION)):
        raise CommandError(f"{place}: apiVersion must be {expected}, not {api_version!r}")
    return True


def _checked(document: Document) -> Manifest:
    body = _without_nulls(yaml_documents.to_json(document.node, document.source))
    if found := problems(body):
        raise CommandError("\n".join(f"{document.place}: {document.kind} {each}" for each in found[:_MOST_PROBLEMS]))
    return Manifest(_completed(body), document.place)


def _without_nulls(value: Any) -> Any:
    """The API server treats a field with no value as absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _completed(body: Json) -> Json:
    metadata = body["metadata"]
    metadata.pop("namespace", None)
    if body["kind"] == NAMESPACE:
        metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]
    elif body["kind"] == NODE:
        # A node that is written by hand needs only its labels and its devices.
        status = body["status"]
        status.setdefault("allocatable", status.get("capacity", {})).setdefault("pods", _PODS_PER_NODE)
        if not any(each["type"] == "Ready" for each in status.setdefault("conditions", [])):
            status["conditions"].append(_READY)
    else:
        # The status tells of the real cluster's present, such as a pool that is out of stock.
        body.pop("status", None)
    return body
