"""Works out what an edit means for a distributed program, which runs one process for each device or CPU-only pod."""

import re
from typing import NamedTuple

from usher.api.names import Json
from usher.model.cluster.catalog import Catalog
from usher.model.requests.as_written import device_limit_of
from usher.model.requests.request import Request, Requirement
from usher.model.wording import listed
from usher.planning.remedies.edits import containers_of

# The options and variables of torchrun, DeepSpeed, Accelerate, Lightning, Megatron, MPI, SGLang and vLLM that fix a
# number of processes or nodes.
_SETTING = re.compile(
    r"(?<![\w-])(?:--|PET_)?"
    r"(?:(?P<devices>nproc(?:[-_]per[-_]node)?|num[-_]gpus|gpus[-_]per[-_]node|(?:(?<=--)|trainer\.)devices"
    r"|tensor[-_](?:model[-_])?parallel[-_]size|--?tp(?:[-_]size)?)"
    r"|(?P<pods>nnodes|num[-_]nodes|num[-_]machines)"
    r"|(?P<processes>world[-_]size|num[-_]processes|-np|mpi(?:run|exec) -n))"
    r"(?:=| {1,8})(?P<quote>['\"]?)(?P<value>[0-9]{1,6})(?P=quote)(?![\w:,])",
    re.IGNORECASE,
)


class Effect(NamedTuple):
    changes_world_size: bool = False
    # Whether the template fixes a number that the edit makes wrong, so that the program would probably fail.
    contradicts_template: bool = False
    warning: str | None = None


class _Layout(NamedTuple):
    pods: int
    devices: int
    processes: int


def effect_of(request: Request, edited: Request) -> Effect:
    resized, split, outdated = [], [], []
    for before, after in zip(request.requirements, edited.requirements, strict=True):
        # An edit of `fallbackAfter` brings back fallbacks that the user chose, so those need no warning.
        pairs = zip(_layouts(before), _layouts(after), strict=False)
        if (changed := next((pair for pair in pairs if pair[0] != pair[1]), None)) is None:
            continue
        old, new = changed
        outdated += _outdated_settings(before.template.pod, old, new)
        whose = f" of {before.name}" if len(request.requirements) > 1 else ""
        if request.session and old.processes != new.processes:
            resized.append(f"the world size{whose} changes from {old.processes} to {new.processes}")
        elif old.pods == 1 < new.pods:
            split.append(f"the program{whose} must be able to run across pods")
    parts = [listed(resized + split, most=3)]
    if outdated:
        parts.append(_must_change(outdated))
    return Effect(bool(resized), bool(outdated), "; ".join(filter(None, parts)) or None)


def warning_for_pod(pod: Json, edited: Json, replicas: int) -> str | None:
    """The same for a whole pod. A requirement that is taken as written has no commands to look at."""
    before, after = ((device_limit_of(each["spec"], Catalog()) or ("", 1))[1] for each in (pod, edited))
    old, new = (_Layout(replicas, devices, replicas * devices) for devices in (before, after))
    return _must_change(outdated) if (outdated := _outdated_settings(pod, old, new)) else None


def _must_change(settings: list[str]) -> str:
    return f"the template sets {listed(list(dict.fromkeys(settings)), most=3)}, which you must change too"


def _layouts(requirement: Requirement) -> list[_Layout]:
    """Returns one layout for each candidate, because an edit may change only the count of a fallback."""
    counts = (each.per_pod or 1 for each in requirement.candidates)
    return [_Layout(requirement.replicas, devices, requirement.replicas * devices) for devices in counts]


def _outdated_settings(pod: Json, old: _Layout, new: _Layout) -> list[str]:
    """Returns the settings in a template's commands and variables that match the old layout, and not the new one."""
    words: list[object] = []
    for container in containers_of(pod):
        words += [
            word for key in ("command", "args") if isinstance(container.get(key), list) for word in container[key]
        ]
        words += [f"{each.get('name')}={each.get('value')}" for each in container.get("env", ())]
    text = " ".join(map(str, words))
    # With this option, torchrun waits for no other pod, so each pod would run the whole program alone.
    alone = ["--standalone"] if old.pods == 1 < new.pods and "--standalone" in text.split() else []
    return alone + [
        setting[0]
        for setting in _SETTING.finditer(text)
        for name, before, after in zip(_Layout._fields, old, new, strict=True)
        if setting[name] and before == int(setting["value"]) != after
    ]
