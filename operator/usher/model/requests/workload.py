"""Tells which requests do the same work, so that how it goes on one node can be compared with another.

Requests are of one workload if they are in one namespace and their pods run the same thing, but for the numbers in
their commands, variables and volumes. Workloads are of one program if they have the same images and script files. The
members of a sweep over numbers are one workload, and those of a sweep over words are one program.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import orjson

from usher.api.names import Json
from usher.model.requests.naming import digest
from usher.model.requests.request import Request, Requirement

_NUMBER = re.compile(r"[0-9][0-9.]*(e-?[0-9]+)?")
# In a command as JSON, this finds a script's file, or the module after `-m`.
_SCRIPT = re.compile(r'[\w-]{1,64}\.(?:py|sh|ipynb|jl|R)\b|-m[ ",]{1,3}[\w.]+')
# A restart asks about every running request twice, so this is more than a large cluster runs at once.
_MOST_CACHED = 16384


class _Digests(NamedTuple):
    program: str
    settings: str


_by_template: dict[str, _Digests] = {}


def workload_of(request: Request) -> str:
    """Returns `NAMESPACE/PROGRAM/SETTINGS`, where the last two are digests."""
    return _workload(request.namespace, *map(_digests_of, request.requirements))


@lru_cache(maxsize=256)
def _workload(namespace: str, *digests: _Digests) -> str:
    program = digest("".join(each.program for each in digests), 12)
    return f"{namespace}/{program}/{digest(''.join(each.settings for each in digests), 12)}"


def program_of(workload: str) -> str:
    return workload.rpartition("/")[0]


def without_namespace(workload: str) -> str:
    return workload.partition("/")[2]


def _digests_of(requirement: Requirement) -> _Digests:
    key = requirement.template.digest + requirement.version
    if key not in _by_template:
        if len(_by_template) >= _MOST_CACHED:
            _by_template.clear()
        _by_template[key] = _read(requirement.template.pod, requirement.version)
    return _by_template[key]


def _read(pod: Json, version: str) -> _Digests:
    containers = [*pod["spec"]["containers"], *pod["spec"].get("initContainers", ())]

    def text_of(*fields: str) -> str:
        return _text([[each.get(field) for field in fields] for each in containers])

    commands = text_of("command", "args")
    varying = commands + text_of("env", "envFrom", "workingDir") + _text(pod["spec"].get("volumes"))
    # The files that `usher submit` sends along are in annotations, so those must be the same to the letter.
    exact = _text((pod.get("metadata") or {}).get("annotations"))
    program = version + text_of("image") + _text(_SCRIPT.findall(commands))
    return _Digests(digest(program, 12), digest(exact + _NUMBER.sub("0", varying), 12))


def _text(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
