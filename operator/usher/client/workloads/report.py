"""What `usher why` has found out about a pod, or about the pods of an owner."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import orjson

from usher.api.names import Json
from usher.client.stored_request import StoredRequest
from usher.model.workloads.owners import built_in_kind, reference_to
from usher.planning.pods.values import Finding, Remedy, State


class Part(NamedTuple):
    """A finding, and the pods that it is true of."""

    finding: Finding
    pods: Sequence[str] = ()
    # This many pods have not been created, and so have no name.
    missing: int = 0
    # For pods that have Usher's gate, this is the record of their group.
    assignment: StoredRequest | None = None

    @property
    def size(self) -> int:
        return len(self.pods) + self.missing


@dataclass(frozen=True)
class Report:
    subject: Json
    # The worst comes first.
    parts: Sequence[Part]
    # Each says what could not be read, and what is missing as a result.
    warnings: Sequence[str] = ()

    @property
    def reference(self) -> str:
        return typed_reference(self.subject)

    @property
    def is_satisfied(self) -> bool:
        return all(each.finding.is_satisfied for each in self.parts)

    @property
    def remedies(self) -> list[Remedy]:
        """They are numbered through all parts."""
        return [remedy for each in self.parts for remedy in each.finding.remedies]

    def to_json(self) -> Json:
        worst = self.parts[0].finding
        findings = [_part_json(each) for each in self.parts]
        status = {"state": worst.state, "reason": worst.reason, "message": worst.message, "findings": findings}
        status |= {"remedies": [remedy_json(each) for each in self.remedies]}
        return _identity(self.subject) | {"status": status, "warnings": list(self.warnings)}


def typed_reference(body: Json) -> str:
    """A custom kind gets its group, because its name alone may mean another kind."""
    plain, group = reference_to(body), body["apiVersion"].rpartition("/")[0]
    return plain if built_in_kind(body) else plain.replace("/", f".{group}/")


def merged(parts: Iterable[Part]) -> list[Part]:
    """Joins the parts that say the same, puts the worst first, and keeps each remedy once."""
    by_words: dict[tuple[str, ...], Part] = {}
    for part in parts:
        key = part.finding[:3]
        if earlier := by_words.get(key):
            part = earlier._replace(pods=[*earlier.pods, *part.pods], missing=earlier.missing + part.missing)
        by_words[key] = part
    return list(
        _with_new_remedies(sorted(by_words.values(), key=lambda each: get_args(State).index(each.finding.state)))
    )


def _with_new_remedies(parts: Iterable[Part]) -> Iterator[Part]:
    seen: list[Json] = []
    for part in parts:
        new = [each for each in part.finding.remedies if remedy_json(each) not in seen]
        seen += map(remedy_json, new)
        yield part._replace(finding=part.finding._replace(remedies=new))


def remedy_json(remedy: Remedy) -> Json:
    found: Json = {"action": remedy.action, "message": remedy.message}
    found |= {"warning": remedy.warning} if remedy.warning else {}
    if remedy.target:
        found["patch"] = orjson.dumps(list(remedy.patch)).decode()
        found["targets"] = [_identity(each) for each in (remedy.target, *remedy.further_targets)]
    if remedy.changes_something:
        deletes = [_identity(each) for each in remedy.deletes]
        found |= {"recreate": remedy.recreates, "delete": deletes, "checked": remedy.is_checked}
    return found


def _part_json(part: Part) -> Json:
    finding = part.finding
    found: Json = {"state": finding.state, "reason": finding.reason, "message": finding.message}
    found |= {"pods": list(part.pods), "missingPods": part.missing}
    found["facts"] = [{"label": label, "text": text} for label, text in finding.facts]
    found |= {"hint": finding.hint.to_json()} if finding.hint else {}
    if part.assignment:
        found["assignment"] = part.assignment.identity() | {"status": part.assignment.raw_status}
    return found


def _identity(body: Json) -> Json:
    metadata = body["metadata"]
    names = {"namespace": metadata["namespace"], "name": metadata["name"]}
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], **names}
