"""The reference page, written from the CRDs' schemas."""

import json
from collections.abc import Iterator

from usher.api import names
from usher.api.crd import NOT_IN_WORKLOAD_STATUS, SERVER_ONLY_STATUS, all_crds
from usher.api.names import Json

_INTRODUCTION = f"""# API reference

<!-- Written by `make generate` from operator/usher/api. -->

The group and version are `{names.API_VERSION}`, and `kubectl get usher` lists every kind. A duration is Go's
(`90s`, `1h30m`; a day is `24h`). A quantity is Kubernetes' (`2`, `500m`, `16Gi`); put a fraction in quotes. A size
is a quantity of bytes (`80Gi`, not `80GB`; a bare `80` is 80 bytes). Names from a fixed list may be typed in
any letter case.
"""


def reference_page() -> str:
    sections = [_INTRODUCTION]
    for crd in all_crds():
        kind = crd["spec"]["names"]["kind"]
        root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        short_names = "".join(f" Short name: `{name}`." for name in crd["spec"]["names"].get("shortNames", ()))
        sections.append(f"## {kind}\n\n{root['description']} Scope: {crd['spec']['scope']}.{short_names}\n")
        if kind == names.ARRAY:
            session = root["properties"]["spec"]["properties"]["session"]
            del session["properties"]
            session["description"] += f" Its fields are those of a {names.SESSION}'s `spec`."
        sections.append(_table("spec", root))
        if kind == names.SESSION:
            missing = ", ".join(f"`{field}`" for field in SERVER_ONLY_STATUS)
            sections.append(f"The status is that of a {names.SERVER}, without {missing}.\n")
        elif kind == names.WORKLOAD:
            missing = ", ".join(f"`{field}`" for field in NOT_IN_WORKLOAD_STATUS)
            sections.append(f"The status is that of a {names.SERVER}, without {missing}, and with these fields.\n")
            status = root["properties"]["status"]
            status["properties"] = {"group": status["properties"]["group"]}
            sections.append(_table("status", root))
        else:
            sections.append(_table("status", root))
    return "\n".join(sections)


def _table(part: str, root: Json) -> str:
    rows = ["| Field | Type | Default | Meaning |", "|---|---|---|---|", *_rows(part, root["properties"][part], {})]
    return "\n".join(rows) + "\n"


def _rows(path: str, parent: Json, listed: dict[str, str]) -> Iterator[str]:
    # Direct fields first, so that a shape that recurs is listed where it is nearest the top.
    for name, field in parent["properties"].items():
        if inner := _inner(field)[1].get("properties"):
            listed.setdefault(json.dumps(inner), f"{path}.{name}")
    for name, field in parent["properties"].items():
        suffix, inner = _inner(field)
        meaning = field["description"]
        if "enum" in field:
            meaning += " One of " + ", ".join(f"`{value}`" for value in field["enum"]) + "."
        first = listed.get(json.dumps(inner.get("properties")))
        if first not in (None, f"{path}.{name}"):
            meaning += f" Its fields are those of `{first}`."
        yield f"| `{path}.{name}` | {_type(field)} | {_default(name, field, parent)} | {meaning} |"
        if first == f"{path}.{name}":
            yield from _rows(f"{path}.{name}{suffix}", inner, listed)


def _inner(field: Json) -> tuple[str, Json]:
    if "items" in field:
        return "[]", field["items"]
    if "additionalProperties" in field:
        return ".*", field["additionalProperties"]
    return "", field


def _default(name: str, field: Json, parent: Json) -> str:
    if name in parent.get("required", ()):
        return "required"
    default = field.get("default", {})
    return "" if default in ({}, "") else "`" + json.dumps(default).replace('"', "") + "`"


def _type(field: Json) -> str:
    if "items" in field:
        return f"list of {_type(field['items'])}, at most {field['maxItems']}"
    if "additionalProperties" in field:
        return f"map of {_type(field['additionalProperties'])}"
    if "x-kubernetes-int-or-string" in field:
        return "size" if "must be a size" in json.dumps(field) else "quantity"
    if field.get("format") == "date-time":
        return "time"
    expression = field.get("pattern") or field.get("x-kubernetes-validations", [{}])[0].get("rule", "")
    if "ms|s|m|h" in expression:
        return "duration"
    if "maximum" in field:
        return f"{field['type']} {field['minimum']} to {field['maximum']}"
    return str(field["type"])
