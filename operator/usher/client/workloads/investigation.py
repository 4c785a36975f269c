"""Works out why the pods of an object do not run: it reads what is needed, and has `planning/pods/` explain each."""

from collections.abc import Iterator, Sequence

from usher.api import names
from usher.api.names import Json
from usher.client.workloads.admission import admission_of, confirmed, may_be_personal, reason_in
from usher.client.workloads.assignments import assignment_names, gated_parts
from usher.client.workloads.cluster_reader import ClusterReader, Progress
from usher.client.workloads.discovery import Discovery
from usher.client.workloads.family import Family, list_if_allowed, read_family
from usher.client.workloads.report import Part, Report, merged
from usher.kube.client import Api
from usher.kube.kinds import EVENTS, NODES, PODS
from usher.model.workloads.members import has_gate
from usher.model.workloads.owners import built_in_kind, owner_reference, pod_from, wanted_pods
from usher.model.workloads.requirements import requirement_of
from usher.planning.pods.explain import explain
from usher.planning.pods.owner_state import creates_one_by_one, ending_of_owner, of_owner, without_pods
from usher.planning.pods.past_scheduling import (
    awaits_a_node,
    has_ended,
    of_node,
    past_scheduling,
    waits_for_its_kubelet,
)
from usher.planning.pods.reports import conditions_of, latest
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Finding

# Each kind of pod costs a search and a few calls, and a reader takes in only so many.
_MOST_CASES = 5
# Each of these nodes costs a call.
_MOST_NODES = 16


async def investigate(api: Api, discovery: Discovery, subject: Json, say: Progress) -> Report:
    if subject["kind"] == names.WORKLOAD:
        return await _of_assignment(api, subject)
    if finding := of_owner(subject):
        return Report(subject, [Part(finding)])
    family = await read_family(api, discovery, subject)
    if built_in_kind(subject) is None and all(map(has_ended, family.pods)) and (finding := ending_of_owner(subject)):
        return Report(subject, [Part(finding)], family.warnings)
    investigation = _Investigation(api, discovery, family)
    parts = await investigation.parts(say) or [Part(without_pods(subject), ())]
    return Report(subject, merged(parts), family.warnings)


async def _of_assignment(api: Api, assignment: Json) -> Report:
    namespace, name = assignment["metadata"]["namespace"], assignment["metadata"]["name"]
    listed = await list_if_allowed(api, PODS, namespace, {"fieldSelector": "spec.nodeName="}) or ()
    pods = [each for each in listed if has_gate(each) and name in assignment_names(each)]
    parts = await gated_parts(api, namespace, pods, {each["metadata"]["name"] for each in pods}) if pods else []
    return Report(assignment, parts or [Part(Finding("Running", "Released", "none of its pods has the gate"))])


class _Investigation:
    def __init__(self, api: Api, discovery: Discovery, family: Family) -> None:
        self._api, self._discovery, self._family = api, discovery, family
        self._namespace = family.subject["metadata"]["namespace"]
        self._live = [each for each in family.pods if not (has_ended(each) or "deletionTimestamp" in each["metadata"])]
        self._is_about_a_pod = built_in_kind(family.subject) == "Pod"
        below = [each for each in family.pods if family.is_below(each, family.subject)]
        own = [family.subject] if self._is_about_a_pod else below
        live = {each["metadata"]["uid"] for each in self._live}
        self._own = [each for each in own if each["metadata"]["uid"] in live]
        # Pods that are over are worth telling of only where there are no others, and they are not of an earlier run.
        if not self._own and built_in_kind(family.subject) != "CronJob":
            self._own = own
        self._shown = {each["metadata"]["name"] for each in self._own}

    async def parts(self, say: Progress) -> list[Part]:
        waiting = [each for each in self._live if awaits_a_node(each)]
        gated, parts = list(filter(has_gate, waiting)), await self._past_scheduling()
        if any(each["metadata"]["name"] in self._shown for each in gated):
            parts += await gated_parts(self._api, self._namespace, gated, self._shown)
        groups = list(self._equal_pods([each for each in waiting if not has_gate(each)]))
        cases = [await self._waiting_case(each) for each in groups[:_MOST_CASES]]
        cases += [await self._missing_case(*each) for each in list(self._short_of_pods())[:_MOST_CASES]]
        if rest := [name for each in groups[_MOST_CASES:] for name in self._names(each)]:
            message = f"only {_MOST_CASES} kinds of pod are explained at a time; ask about pod/{rest[0]}"
            parts.append(Part(Finding("Unknown", "NotExplained", message), rest))
        if cases:
            reader = ClusterReader(self._api, self._namespace, say)
            await reader.read_for([each.pod for each in cases])
            self._family.warnings += reader.warnings
            parts += [await self._explained(each, reader.view) for each in cases]
        return parts

    async def _explained(self, case: Case, view: SchedulerView) -> Part:
        finding = explain(case, view)
        checked = [await confirmed(self._api, self._discovery, each, case, view) for each in finding.remedies]
        finding = finding._replace(remedies=list(filter(None, checked)))
        return Part(finding, self._names(case.pods)) if case.exists else Part(finding, missing=len(case.pods))

    async def _past_scheduling(self) -> list[Part]:
        groups: dict[tuple[str, ...], list[Json]] = {}
        parts, unavailable = [], await self._unavailable_nodes()
        for pod in self._own:
            if waits_for_its_kubelet(pod) and (of_its_node := unavailable.get(pod["spec"]["nodeName"])):
                parts.append(Part(of_its_node, self._names([pod])))
            elif not awaits_a_node(pod):
                groups.setdefault(past_scheduling(pod)[:3], []).append(pod)
        for number, (key, pods) in enumerate(groups.items()):
            events = (
                await self._events(pods[0]) if number < _MOST_CASES and key[0] not in ("Running", "Succeeded") else []
            )
            finding = explain(Case(pods, events=events), SchedulerView())
            nodes = sorted({node for each in pods if (node := each["spec"].get("nodeName"))})
            facts = [("Node", nodes[0])] if len(nodes) == 1 else []
            parts.append(Part(finding._replace(facts=[*facts, *finding.facts]), self._names(pods)))
        return parts

    async def _unavailable_nodes(self) -> dict[str, Finding]:
        """It lists each node by its name, so that the right to list nodes is enough."""
        found = {}
        for name in sorted({each["spec"]["nodeName"] for each in filter(waits_for_its_kubelet, self._own)})[
            :_MOST_NODES
        ]:
            nodes = await list_if_allowed(self._api, NODES, "", {"fieldSelector": f"metadata.name={name}"})
            if nodes is not None and (finding := of_node(name, next(iter(nodes), None))):
                found[name] = finding
        return found

    def _equal_pods(self, pods: Sequence[Json]) -> Iterator[list[Json]]:
        """Yields the groups that have a pod which was asked about. Such a pod comes first, since `Family` has it so."""
        groups: dict[object, list[Json]] = {}
        for pod in pods:
            spec, owner = pod["spec"], (owner_reference(pod) or {}).get("uid")
            gates = tuple(each["name"] for each in spec.get("schedulingGates") or ())
            nominated = (pod.get("status") or {}).get("nominatedNodeName")
            key = owner, requirement_of(pod).name, gates, spec.get("schedulerName"), nominated
            groups.setdefault(key, []).append(pod)
        return (each for each in groups.values() if self._names(each))

    async def _waiting_case(self, pods: list[Json]) -> Case:
        uids = {each["metadata"]["uid"] for each in pods}
        siblings = [each for each in self._live if each["metadata"]["uid"] not in uids]
        return Case(pods, self._family.makers_of(pods[0]), siblings, await self._events(pods[0]))

    def _short_of_pods(self) -> Iterator[tuple[Json, int]]:
        """Yields each controller that has fewer pods than it should, with how many are missing."""
        if self._is_about_a_pod:
            return
        family = self._family
        made: dict[object, list[Json]] = {}
        for pod in self._live:
            made.setdefault((owner_reference(pod) or {}).get("uid"), []).append(pod)
        for uid, owner in family.controllers.items():
            if family.is_below(owner, family.subject) and "deletionTimestamp" not in owner["metadata"]:
                own = made.get(uid, [])
                is_held = creates_one_by_one(owner) and not all(map(_is_ready, own))
                if (missing := wanted_pods(owner) - len(own)) > 0 and not is_held:
                    yield owner, 1 if creates_one_by_one(owner) else missing

    async def _missing_case(self, owner: Json, missing: int) -> Case:
        # A suspended Job has not tried, so any event of a refusal is from before.
        events = [] if owner["spec"].get("suspend") else await self._events(owner)
        pod = pod_from(owner["spec"]["template"], owner)
        admitted, refusal = await admission_of(self._api, pod)
        if not admitted and (not refusal or may_be_personal(refusal)):
            # The user cannot ask in the controller's place, so the controller's own report has to do.
            reported = conditions_of(owner).get("ReplicaFailure", {}).get("message") or latest(events, "FailedCreate")
            if refusal and not reported:
                self._family.warnings.append(f"a dry run of the pod under your own name is refused: {refusal}")
            refusal = reported and reason_in(reported)
        pod = admitted or pod | {"metadata": pod["metadata"] | {"name": owner["metadata"]["name"]}}
        return Case([pod] * missing, [owner, *self._family.makers_of(owner)], self._live, events, refusal)

    async def _events(self, body: Json) -> list[Json]:
        selector = f"involvedObject.uid={body['metadata']['uid']}"
        return await list_if_allowed(self._api, EVENTS, self._namespace, {"fieldSelector": selector}) or []

    def _names(self, pods: Sequence[Json]) -> list[str]:
        return [name for each in pods if (name := each["metadata"]["name"]) in self._shown]


def _is_ready(pod: Json) -> bool:
    return conditions_of(pod).get("Ready", {}).get("status") == "True"
