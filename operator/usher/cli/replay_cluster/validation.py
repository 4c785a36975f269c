"""Finds the fields of a manifest that the API server would refuse."""

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import cache

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from usher.api import names
from usher.api.fields import Model, seconds, to_instant
from usher.api.names import Json
from usher.api.schema import structural_schema
from usher.cli.replay_cluster import schemas

NODE, NAMESPACE, SLICE = "Node", "Namespace", "ResourceSlice"
SCHEMAS: dict[str, type[Model]] = {
    NAMESPACE: schemas.Object,
    NODE: schemas.Node,
    SLICE: schemas.Object,
    names.CATALOG: schemas.Catalog,
    names.POLICY: schemas.Policy,
}

_ENDS_IN_ZONE = re.compile(r"(Z|[-+][0-9]{2}:[0-9]{2})$")
_IN_QUOTES = "it must be text; put it in quotes"
_PLAIN_WORDS = {
    "missing": "it is missing",
    "string_type": _IN_QUOTES,
    "tuple_type": "it must be a list",
    "dict_type": "it must be a mapping",
    "model_type": "it must be a mapping",
}


def problems(body: Json) -> list[str]:
    """Each problem begins with the path of its field."""
    schema = SCHEMAS[body["kind"]]
    try:
        schema.model_validate(body, extra="forbid", by_alias=True, by_name=False)
    except ValidationError as error:
        # A field that is misspelt is also missing, and the misspelling says more.
        details = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        if found := [problem for each in details if (problem := _problem(each, schema, body))]:
            return found
    return list(_broken_rules(body))


def _problem(error: ErrorDetails, schema: type[Model], body: Json) -> str | None:
    location = [part for part in error["loc"] if part != "[key]"]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")
    if error["type"] != "extra_forbidden":
        needs_quotes = error["type"] == "literal_error" and isinstance(error["input"], bool)
        words = _IN_QUOTES if needs_quotes else _PLAIN_WORDS.get(error["type"], error["msg"])
        return f"{path}: {words.removeprefix('Value error, ').replace('Input should', 'it must')}"
    fields = {name.lower(): name for name in _fields_at(schema, location[:-1])}
    close = difflib.get_close_matches(str(location[-1]).lower(), fields, 1, cutoff=0.75)
    metadata = body.get("metadata")
    # A later Kubernetes may have more fields, and an object with a uid has been through its API server.
    if not close and body["kind"] in (NODE, NAMESPACE) and isinstance(metadata, dict) and "uid" in metadata:
        return None
    return f"{path}: there is no such field" + (f"; did you mean {fields[close[0]]}?" if close else "")


def _fields_at(model: type[Model], location: Sequence[str | int]) -> list[str]:
    schema = _schema_of(model)
    for part in location:
        schema = schema.get("items") or schema.get("properties", {}).get(part) or schema["additionalProperties"]
    return list(schema["properties"])


@cache
def _schema_of(model: type[Model]) -> Json:
    return structural_schema(model, is_spec=False)


def _broken_rules(body: Json) -> Iterator[str]:
    """These rules involve several fields, so the CRDs have them in CEL, which only an API server can run."""
    if body["kind"] == names.CATALOG:
        yield from _broken_catalog_rules(body["metadata"]["name"], body.get("spec", {}))
    elif body["kind"] == names.POLICY:
        yield from _broken_policy_rules(body.get("spec", {}))


def _broken_catalog_rules(name: str, spec: Json) -> Iterator[str]:
    if name != names.CATALOG_NAME:
        yield f"metadata.name: it must be {names.CATALOG_NAME}, since a cluster has one catalog"
    for index, window in enumerate(spec.get("maintenance", ())):
        for field in (unzoned := [each for each in ("start", "end") if not _ENDS_IN_ZONE.search(str(window[each]))]):
            yield f"spec.maintenance[{index}].{field}: it must be a time with a zone, such as 2027-01-09T08:00:00Z"
        if not unzoned and to_instant(window["end"]) <= to_instant(window["start"]):
            yield f"spec.maintenance[{index}].end: it must be after start"


def _broken_policy_rules(spec: Json) -> Iterator[str]:
    expressions = spec.get("appliesTo", {}).get("namespaceSelector", {}).get("matchExpressions", ())
    for index, each in enumerate(expressions):
        if (each["operator"].lower() in ("in", "notin")) != bool(each.get("values")):
            path = f"spec.appliesTo.namespaceSelector.matchExpressions[{index}].values"
            yield f"{path}: In and NotIn need values; Exists and DoesNotExist take none"
    for field in ("attemptTimeout", "idleTimeout"):
        default, most = (spec.get(field, {}).get(each) for each in ("default", "max"))
        if default and most and seconds(most) and not 0 < seconds(default) <= seconds(most):
            yield f"spec.{field}.default: it must not be longer than max, and 0s is no limit"
