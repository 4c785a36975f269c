"""Explains the pods that have Usher's gate by their WorkloadAssignment, since only the operator decides on them."""

import asyncio
from collections.abc import Iterator, Sequence

import orjson

from usher.api import names
from usher.api.names import Json
from usher.client.stored_request import StoredRequest
from usher.client.workloads.report import Part
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import WORKLOADS
from usher.model.cluster.catalog import Catalog
from usher.model.wording import listed
from usher.model.workloads.members import read_member
from usher.planning.pods.values import Finding, Remedy, State

_PAUSES = (0.25, 0.75, 1.0)
_GATED = f"it has the gate {names.ASSIGNMENT_GATE}"
_UNGATE = Remedy("FixSpec", "Or let the pods go without Usher: remove the gate from the template, and run usher ungate")


async def gated_parts(api: Api, namespace: str, pods: Sequence[Json], shown: set[str]) -> list[Part]:
    """`pods` are all the gated pods that a patch has to reach. The parts name those whose name is in `shown`."""
    names_shown = [name for each in pods if (name := each["metadata"]["name"]) in shown]
    try:
        assignments = await _once_answered(api, namespace, pods[0])
    except ApiError as error:
        if error.status == 403:
            message = f"{_GATED}, and you may not list workloadassignments, which say what it waits for"
            return [Part(Finding("Unknown", "SchedulingGated", message), names_shown)]
        if error.status != 404:
            raise
        advice = Remedy("AskAdministrator", "Ask an administrator to install Usher, or to upgrade its CRDs")
        message = f"{_GATED}, and no operator can answer: the cluster does not know the kind {names.WORKLOAD}"
        return [Part(Finding("Stalled", "NoOperator", message, (), [advice, _UNGATE]), names_shown)]
    groups: dict[str | None, list[Json]] = {}
    for pod in pods:
        groups.setdefault(next((each for each in assignment_names(pod) if each in assignments), None), []).append(pod)
    parts = (_part(assignments.get(name or ""), members) for name, members in groups.items())
    return [each._replace(pods=own) for each in parts if (own := [name for name in each.pods if name in shown])]


async def _once_answered(api: Api, namespace: str, pod: Json) -> dict[str, Json]:
    """Lists the WorkloadAssignments by name. The pod may be new, so the operator gets a moment to answer for it."""
    for pause in (*_PAUSES, 0):
        found = {each["metadata"]["name"]: each async for each in api.list(WORKLOADS, namespace)}
        if any(StoredRequest(found[name]).is_current for name in assignment_names(pod) if name in found):
            break
        await asyncio.sleep(pause)
    return found


def assignment_names(pod: Json) -> Iterator[str]:
    """Only the operator knows whether it may believe the user that a pod names."""
    return (read_member(pod, Catalog(), trusts_user=each).assignment for each in (True, False))


def _part(body: Json | None, pods: Sequence[Json]) -> Part:
    pod_names = [each["metadata"]["name"] for each in pods]
    if body is None or (assignment := StoredRequest(body)).phase is None:
        advice = Remedy("AskAdministrator", "If this lasts, ask an administrator whether Usher's operator runs")
        message = f"{_GATED}, and no operator has answered"
        return Part(Finding("Waiting", "NoOperator", message, (), [advice, _UNGATE]), pod_names)
    status = assignment.status
    state: State = "Stalled" if assignment.is_stalled else "Suspended" if status.phase == "Suspended" else "Waiting"
    failure = next((each.failure for each in status.requirements if each.failure), None)
    facts = [("Assignment", f"wa/{assignment.name}, which is {status.phase}")]
    gates = (each["name"] for each in pods[0]["spec"]["schedulingGates"])
    if others := [each for each in gates if each != names.ASSIGNMENT_GATE]:
        facts.append(("Other gates", listed(others, 4)))
    remedies = [
        Remedy(each.action, each.message, each.warning)._replace(**_for_each(pods, each.patch) if each.patch else {})
        for each in status.remedies
    ]
    reason = failure.reason if failure else status.outcome or "SchedulingGated"
    finding = Finding(state, reason, status.message or _GATED, facts, remedies)
    return Part(finding, pod_names, assignment=assignment)


def _for_each(pods: Sequence[Json], patch: str) -> Json:
    return {"target": pods[0], "further_targets": pods[1:], "patch": orjson.loads(patch)}
