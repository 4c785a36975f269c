"""The steps of `usher why` and `usher fix` for a pod, or for any other controller's owner of pods."""

import time

from usher.api import names
from usher.api.names import Json
from usher.cli.errors import CommandError
from usher.cli.options import Format, Target
from usher.cli.views import terminal
from usher.cli.views.diff import body_diff
from usher.cli.views.question import confirmed
from usher.cli.views.result import show_result
from usher.cli.views.workload import answer, explanation, steps_of
from usher.client import gitops, waiting
from usher.client.lookup import find_decided
from usher.client.stored_request import StoredRequest
from usher.client.views import words
from usher.client.views.warnings import warning_line
from usher.client.workloads import applying
from usher.client.workloads.discovery import Discovery
from usher.client.workloads.family import find_subject
from usher.client.workloads.investigation import investigate
from usher.client.workloads.report import Report, remedy_json
from usher.kube.client import Api
from usher.model.workloads.owners import owner_reference, reference_to
from usher.planning.pods.past_scheduling import awaits_a_node


async def why(api: Api, target: Target, reference: str, output: Format) -> bool:
    discovery = Discovery(api)
    subject = await find_subject(api, discovery, reference, target.namespace or api.login.namespace)
    if subject["kind"] == names.WORKLOAD:
        assignment = await waiting.until_decided(api, StoredRequest(subject, f"wa/{subject['metadata']['name']}"))
        show_result(assignment, target, output, in_full=True)
        return assignment.is_satisfied
    if own := _request_behind(subject):
        request = await find_decided(api, own, target.namespace)
        show_result(request, target, output, in_full=True)
        return request.is_satisfied
    report = await _investigated(api, discovery, subject)
    _show(report, target, output)
    return report.is_satisfied


async def fix(api: Api, target: Target, reference: str, number: int | None, yes: bool, output: Format) -> bool:
    def show(*lines: terminal.Part) -> None:
        terminal.show(*map(terminal.text, lines), stderr=output is Format.JSON)

    discovery = Discovery(api)
    subject = await find_subject(api, discovery, reference, target.namespace or api.login.namespace)
    if own := _request_behind(subject):
        raise CommandError(f"Usher made this pod, so it is its request that can be fixed: {target.command('fix', own)}")
    report = await _investigated(api, discovery, subject)
    is_named, number = number is not None, _chosen(report, number)
    if number is None:
        _show(report, target, output, applied=False)
        show("", "There is nothing to fix." if report.is_satisfied else "No remedy has a patch to apply.")
        return False

    remedy, applied = report.remedies[number - 1], False
    manager = remedy.target and gitops.manager_of(remedy.target)
    show(terminal.text((f"Remedy {number}: ", terminal.HEADING), remedy.message))
    if remedy.warning:
        show(warning_line(remedy.warning))
    if not remedy.changes_something:
        show("It has no patch to apply.")
    else:
        if remedy.target:
            show("", *body_diff(remedy.target, applying.patched(remedy)), "")
        show(f"It {steps_of(remedy)}.")
        if manager and remedy.target:
            show(f"{manager} manages {reference_to(remedy.target)} and would undo an edit. Make this change in Git.")
        elif yes and not is_named and remedy.warning:
            show(f"Nothing was applied, because of the warning. To apply it anyway, give its number, {number}.")
        elif not (agreed := yes or await confirmed("Apply it?")):
            show("Nothing was applied." + (" To apply it without being asked, add --yes." if agreed is None else ""))
        else:
            await applying.apply(api, discovery, remedy)
            applied = True
            show(("Applied.", terminal.GOOD))
    if output is Format.JSON:
        _show(report, target, output, applied=applied, remedy=remedy_json(remedy), managedBy=manager)
    return applied


def _request_behind(subject: Json) -> str | None:
    """A pod that Usher made waits for what its request says."""
    owner = owner_reference(subject) or {}
    is_own = owner.get("apiVersion") == names.API_VERSION and owner["kind"] in (names.SERVER, names.SESSION)
    return (
        f"{owner['kind']}/{owner['name']}" if is_own and subject["kind"] == "Pod" and awaits_a_node(subject) else None
    )


async def _investigated(api: Api, discovery: Discovery, subject: Json) -> Report:
    with terminal.spinner("Reading the cluster", log=True) as say:
        return await investigate(api, discovery, subject, say)


def _show(report: Report, target: Target, output: Format, **more: object) -> None:
    if output is Format.JSON:
        terminal.show_json(report.to_json() | {"answer": answer(report).plain} | more)
    else:
        terminal.show(*explanation(report, target, time.time()))
    for warning in report.warnings:
        terminal.warn(warning)


def _chosen(report: Report, number: int | None) -> int | None:
    offered = report.remedies
    if number is None or not offered:
        return next((number for number, remedy in enumerate(offered, 1) if remedy.changes_something), None)
    if number > len(offered):
        has = words.count(len(offered), "remedy", "remedies")
        raise CommandError(f"there is no remedy {number}: {reference_to(report.subject)} has {has}")
    return number
