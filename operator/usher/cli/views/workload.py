"""The report of `usher why` on a pod, or on an owner of pods. The one-line answer comes first."""

import shlex
from collections.abc import Iterator
from itertools import count

import orjson
from rich.console import RenderableType
from rich.text import Text

from usher.cli.options import Target
from usher.cli.views.terminal import BAD, COMMAND, GOOD, HEADING, QUIET, WAITING, indented, table, text
from usher.cli.views.terminal import Part as Cell
from usher.client.views import words
from usher.client.views.requirements import requirements
from usher.client.views.waiting import facts_of_wait, in_the_way
from usher.client.views.warnings import warning_line
from usher.client.workloads.report import Part, Report, typed_reference
from usher.model.workloads.owners import reference_to
from usher.planning.pods.values import Remedy, State

# For each state, these are the words for one pod or an owner, the words for several pods, and the colour.
_STATES: dict[State, tuple[str, str, str]] = {
    "Stalled": ("cannot start", "cannot start", BAD),
    "Failed": ("has failed", "have failed", BAD),
    "Waiting": ("is waiting", "are waiting", WAITING),
    "Unknown": ("is not running", "are not running", WAITING),
    "Suspended": ("is suspended", "are suspended", QUIET),
    "Fits": ("fits now", "fit now", WAITING),
    "Starting": ("is starting", "are starting", WAITING),
    "Running": ("is running", "are running", GOOD),
    "Succeeded": ("has succeeded", "have succeeded", GOOD),
}


def answer(report: Report) -> Text:
    worst, total = report.parts[0], sum(each.size for each in report.parts)
    state, _, colour = _STATES[worst.finding.state]
    subject = text((reference_to(report.subject), "bold"), " ")
    if worst.size < total:
        subject = text((reference_to(report.subject), "bold"), f": {worst.size:,} of {total:,} pods ")
        state = _state_of(worst)
    return text(subject, (state, f"bold {colour}"), f": {worst.finding.message}" if worst.finding.message else "")


def explanation(report: Report, target: Target, now: float) -> Iterator[RenderableType]:
    yield answer(report)
    is_pod = report.subject["kind"] == "Pod"
    for number, part in enumerate(report.parts):
        finding = part.finding
        if number:
            state = (_state_of(part), f"bold {_STATES[finding.state][2]}")
            yield ""
            yield text(f"{words.count(part.size, 'pod')} ", state, f": {finding.message}" if finding.message else "")
        facts = [] if finding.is_satisfied else [("Reason", finding.reason)]
        facts += [] if is_pod or not part.size else [("Pods" if part.size > 1 else "Pod", _pods(part))]
        facts += [*finding.facts, *(facts_of_wait(part.assignment, now) if part.assignment else ())]
        if facts:
            yield indented(table(((label, QUIET), fact) for label, fact in facts))
        if part.assignment:
            yield from requirements(part.assignment, part.assignment.status.requirements)
            yield from in_the_way(part.assignment.status, now)
    yield from _remedies(report, target)


def steps_of(remedy: Remedy) -> str:
    """Says what applying a remedy does to the cluster, in words that follow "It"."""
    steps = []
    if remedy.target and remedy.recreates:
        fixed = "a pod cannot be changed" if remedy.target["kind"] == "Pod" else "a Job's template cannot be changed"
        steps.append(f"deletes {reference_to(remedy.target)} and creates it again, since {fixed}")
    elif remedy.target:
        steps.append(
            f"patches {words.some([reference_to(each) for each in (remedy.target, *remedy.further_targets)], 2)}"
        )
    if remedy.deletes:
        steps.append(f"deletes {words.some([reference_to(each) for each in remedy.deletes], 2)}")
    return ", and then ".join(steps)


def _state_of(part: Part) -> str:
    return _STATES[part.finding.state][part.size != 1]


def _pods(part: Part) -> str:
    missing = f"{part.missing:,} not created" if part.missing else ""
    return ", and ".join(filter(None, (words.some(part.pods, 3), missing)))


def _remedies(report: Report, target: Target) -> Iterator[RenderableType]:
    if not (offered := list(zip(count(1), report.remedies, strict=False))):
        return
    rows: list[tuple[Cell, Cell, Cell]] = []
    for number, remedy in offered:
        rows.append(((str(number), HEADING), (remedy.action, QUIET), remedy.message))
        rows += [("", "", warning_line(remedy.warning))] if remedy.warning else []
    yield from ("", text(("Remedies", HEADING)), indented(table(rows)))
    for number, remedy in [pair for pair in offered if pair[1].changes_something][:1]:
        yield ""
        yield text(f"To apply remedy {number}: ", (target.command("fix", report.reference, str(number)), COMMAND))
        yield text((f"That shows the change and asks first. It {steps_of(remedy)}.", QUIET))
        if remedy.target and not (remedy.recreates or remedy.deletes or remedy.further_targets):
            patch = orjson.dumps(list(remedy.patch)).decode()
            arguments = ["patch", typed_reference(remedy.target), *target.flags, "--type=json", "-p", patch]
            yield text("Or by hand: ", (f"kubectl {shlex.join(arguments)}", COMMAND))
