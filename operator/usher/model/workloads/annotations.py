"""Reads what a gated pod's annotations ask of Usher."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from usher.api import names
from usher.api.fields import one_line
from usher.api.names import Json
from usher.api.status import MAX_PODS

DEFAULT_PRIORITY = 10
_MOST_MODELS, _MOST_LABELS, _LONGEST_NAME, _LONGEST_VALUE = 17, 8, 253, 4096
_KNOWN = (
    names.ACCELERATORS_ANNOTATION,
    names.GROUP_BY_ANNOTATION,
    names.GROUP_SIZE_ANNOTATION,
    names.PREEMPTIBLE_ANNOTATION,
    names.PRIORITY_ANNOTATION,
    names.USER_ANNOTATION,
)
# Usher writes this on a pod that it releases, so a copy of such a pod has it too.
_ASSIGNED_DEVICES = re.compile(r"\d+ x .+")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


class GateAnnotations(NamedTuple):
    accelerators: tuple[str, ...] = ()
    # The labels that `usher.dev/group-by` names, each with the pod's value, sorted.
    group_by: tuple[tuple[str, str], ...] = ()
    group_size: int | None = None
    priority: int = DEFAULT_PRIORITY
    preemptible: bool = False
    # The first thing that is wrong, beginning with its annotation. That annotation is read as if it were not there.
    problem: str | None = None
    # Whether one of the problems leaves it open which pods belong together.
    is_grouping_unclear: bool = False

    @property
    def accelerator(self) -> Json | None:
        """The accelerators in the form that a spec has."""
        if not self.accelerators:
            return None
        first, *others = ({"type": each} for each in self.accelerators)
        return first | ({"fallback": others} if others else {})


class _BadValue(Exception):
    pass


def read_annotations(metadata: Json) -> GateAnnotations:
    """Never raises. Keys may be in any letter case, and an empty value counts as none."""
    own = {key: value for key, value in (metadata.get("annotations") or {}).items() if _is_ushers(key)}
    given, labels = {key.lower(): value.strip() for key, value in own.items()}, metadata.get("labels") or {}
    readers = {
        names.GROUP_BY_ANNOTATION: lambda text: _labels(text, labels),
        names.GROUP_SIZE_ANNOTATION: lambda text: _number(text, 1, MAX_PODS),
        names.ACCELERATORS_ANNOTATION: lambda text: _list(text, _MOST_MODELS, "models"),
        names.PRIORITY_ANNOTATION: lambda text: _number(text, 0, 100),
        names.PREEMPTIBLE_ANNOTATION: _truth,
    }
    values: dict[str, Any] = {}
    problems = dict(_unknown_keys(own))
    for key, read in readers.items():
        try:
            if len(text := given.get(key, "")) > _LONGEST_VALUE:
                raise _BadValue(f"may have at most {_LONGEST_VALUE} characters")
            if text:
                values[key] = read(text)
        except _BadValue as error:
            problems[key] = str(error)
    if values.get(names.GROUP_BY_ANNOTATION) and not given.get(names.GROUP_SIZE_ANNOTATION):
        problems[names.GROUP_SIZE_ANNOTATION] = f"is needed beside {names.GROUP_BY_ANNOTATION}, to say how many pods"
    return GateAnnotations(
        values.get(names.ACCELERATORS_ANNOTATION, ()),
        values.get(names.GROUP_BY_ANNOTATION, ()),
        values.get(names.GROUP_SIZE_ANNOTATION),
        values.get(names.PRIORITY_ANNOTATION, DEFAULT_PRIORITY),
        values.get(names.PREEMPTIBLE_ANNOTATION, False),
        next((one_line(f"the annotation {key} {problem}") for key, problem in problems.items()), None),
        names.GROUP_BY_ANNOTATION in problems or names.GROUP_SIZE_ANNOTATION in problems,
    )


def _is_ushers(key: str) -> bool:
    return key.lower().startswith(f"{names.GROUP}/")


def _unknown_keys(annotations: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A misspelt annotation that was passed over would let the pods start on any model, or one by one."""
    for key, value in sorted(annotations.items()):
        # The admission policy checks the user under its exact key, so no other spelling may stand for it.
        is_known = key in _KNOWN or (key.lower() in _KNOWN and key.lower() != names.USER_ANNOTATION)
        is_copied = key == names.UNDER_MAXIMUM_ANNOTATION or (
            key == names.ACCELERATOR_ANNOTATION and _ASSIGNED_DEVICES.fullmatch(value)
        )
        if not (is_known or is_copied):
            near = difflib.get_close_matches(key.lower().partition("/")[2], [each.partition("/")[2] for each in _KNOWN])
            advice = f"did you mean {names.GROUP}/{near[0]}?" if near else f"the known ones are {', '.join(_KNOWN)}"
            yield key, f"is not known; {advice}"


def _list(text: str, most: int, noun: str) -> tuple[str, ...]:
    """An annotation is text, so people also write a list there as they would in YAML or JSON."""
    parts = (each.strip().removeprefix("- ").strip("\"' \t") for each in re.split("[,;\r\n]", text.strip("[]")))
    items = tuple(dict.fromkeys(filter(None, parts)))
    if len(items) > most:
        raise _BadValue(f"may name at most {most} {noun}")
    if not items or any(len(each) > _LONGEST_NAME for each in items):
        raise _BadValue(f"must be {noun} with commas between them, each of at most {_LONGEST_NAME} characters")
    return items


def _labels(text: str, labels: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    keys = [key for each in _list(text, _MOST_LABELS, "label names") for key in each.split()]
    if missing := [key for key in keys if key not in labels]:
        raise _BadValue(f"names the label {missing[0]!r}, which the pod does not have; it takes names with no values")
    return tuple(sorted({(key, labels[key]) for key in keys}))


def _number(text: str, least: int, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,9}", text) and least <= int(text) <= most):
        raise _BadValue(f"must be a whole number from {least} to {most}, and is {text[:40]!r}")
    return int(text)


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise _BadValue(f'must be "true" or "false", and is {text[:40]!r}')
    return _TRUTH[text.lower()]
