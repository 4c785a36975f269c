"""A change to an object, as a diff of its YAML."""

import difflib
from collections.abc import Iterator

import yaml
from rich.text import Text

from usher.api.names import Json
from usher.cli.views.terminal import BAD, GOOD, QUIET, text

_STYLES = {"-": BAD, "+": GOOD, " ": ""}


def spec_diff(before: Json, after: Json) -> Iterator[Text]:
    return body_diff({"spec": before}, {"spec": after})


def body_diff(before: Json, after: Json) -> Iterator[Text]:
    """Yield each changed line below its parent keys, so that the user can find it in their own manifest."""
    lines = list(_marked(_yaml(before), _yaml(after)))
    shown: set[int] = set()
    for index, (mark, _) in enumerate(lines):
        if mark != " ":
            shown.update((index, *_ancestors(lines, index)))
    for index in sorted(shown):
        mark, line = lines[index]
        yield text(f"{mark} {line}", style=_STYLES[mark] or QUIET)


def _yaml(body: Json) -> list[str]:
    return yaml.safe_dump(_names_first(body), sort_keys=False, width=2**30).splitlines()


def _names_first(value: object) -> object:
    """Sort the keys with `name` first, so that each list item starts with the line that identifies it."""
    if isinstance(value, dict):
        return {key: _names_first(value[key]) for key in sorted(value, key=lambda key: (key != "name", key))}
    return [_names_first(item) for item in value] if isinstance(value, list) else value


def _marked(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        yield from ((" " if tag == "equal" else "-", line) for line in before[old_start:old_end])
        if tag != "equal":
            yield from (("+", line) for line in after[new_start:new_end])


def _ancestors(lines: list[tuple[str, str]], index: int) -> Iterator[int]:
    depth = _depth(lines[index][1])
    for earlier in reversed(range(index)):
        if _depth(lines[earlier][1]) < depth:
            depth = _depth(lines[earlier][1])
            yield earlier


def _depth(line: str) -> int:
    """A list item counts as one level deeper than its parent key, although its dash is in the same column."""
    content = line.lstrip(" ")
    return len(line) - len(content) + content.startswith("- ")
