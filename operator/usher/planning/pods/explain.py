"""Says why some equal pods do not run, and what would get them a node."""

from collections.abc import Iterator, Sequence

from usher.api.fields import one_line
from usher.api.names import Json
from usher.model.decision import Decision, Diagnosis
from usher.model.pods.resources import describe, pod_requests
from usher.model.pods.volumes import read_pod_volumes
from usher.model.wording import listed
from usher.planning.diagnose import diagnose
from usher.planning.plan import plan
from usher.planning.pods.fixes import fixes_for
from usher.planning.pods.obstacles import OVER_QUOTA, obstacles_of
from usher.planning.pods.past_scheduling import awaits_a_node, past_scheduling
from usher.planning.pods.preempting import by_preemption
from usher.planning.pods.reports import awaited_node, event_facts, schedulers_words
from usher.planning.pods.resource_claims import claimed_devices, rejected_by_selectors
from usher.planning.pods.rollouts import with_stuck_rollout
from usher.planning.pods.scheduler_view import ALL_CLAIMS, SchedulerView, priority_of
from usher.planning.pods.values import Case, Finding, Obstacle, Remedy

_STORAGE = frozenset(("PersistentVolumeClaim", "PersistentVolume", "StorageClass"))
_DRA = frozenset(("ResourceSlice", "DeviceClass", "ResourceClaim", "ResourceClaimTemplate", ALL_CLAIMS))


def explain(case: Case, view: SchedulerView) -> Finding:
    if case.exists and not awaits_a_node(case.pod):
        finding = past_scheduling(case.pod, case.events)
        events = () if finding.state in ("Running", "Succeeded") else event_facts(case.events, finding.message)
        return finding._replace(facts=list(events))
    obstacles = obstacles_of(case, view)
    is_hidden = any(each.hides_the_rest for each in obstacles) or not _can_plan(case, view)
    planned = None if is_hidden else _planned(case, view)
    finding = _behind(obstacles, planned) if obstacles else planned or _as_reported(case)
    if planned and _can_be_fixed(obstacles, planned):
        fixes = fixes_for(case, view, [each.mend for each in obstacles if each.mend])
        # Advice to change the pod only repeats the reason, or a fix that does nothing but remove the obstacle.
        is_repeated = any(each.action == "FixSpec" or not obstacles for each in fixes)
        advice = (each for each in finding.remedies if not (is_repeated and each.action == "FixSpec"))
        finding = finding._replace(remedies=[*fixes, *advice])
        if all(each.reason == OVER_QUOTA for each in obstacles):
            finding = with_stuck_rollout(finding, case, view)
        if "Pod" in view.unread:
            finding = finding._replace(remedies=list(map(_unchecked, finding.remedies)))
    return finding._replace(facts=[*finding.facts, *_facts(case, finding, view)])


def _can_plan(case: Case, view: SchedulerView) -> bool:
    if case.pod["spec"].get("resourceClaims") and not view.unread.isdisjoint(_DRA):
        return False
    return "Node" not in view.unread and (view.unread.isdisjoint(_STORAGE) or not read_pod_volumes(case.pod))


def _planned(case: Case, view: SchedulerView) -> Finding | None:
    """Returns None if the pod fits as far as the user may see, but a scheduler that sees everything has refused it."""
    request = view.request_for(case.pod, needs_quota=not case.exists)
    with view.seen_by(case.pod) as snapshot:
        decision = plan(request, snapshot)
        if decision.assigned:
            rejected = rejected_by_selectors(case.pod, schedulers_words(case.pod, case.events) or "", view)
            return None if "Pod" in view.unread else rejected or _fits(case, decision)
        # Without the pods of other namespaces, there is no telling whether one of them satisfies an affinity.
        terms = (term for each in request.requirements for term in each.profile.pod_affinity)
        if "Pod" in view.unread and any(term.namespaces != {case.namespace} for term in terms):
            return None
        lacks_room = decision.failed and decision.outcome != "InsufficientQuota" and "Pod" not in view.unread
        if lacks_room and (preempting := by_preemption(case.pod, request, view, snapshot)):
            return preempting
        return _unplaced(case, decision, diagnose(request, decision, snapshot, with_remedies=False))


def _fits(case: Case, decision: Decision) -> Finding:
    node = next(node for each in decision.requirements if each.assigned for node in each.assigned.nodes)
    message = f"there is room for it on {node}"
    if not case.exists:
        return Finding("Fits", "NotCreated", f"{message}, but its controller has not created it yet")
    if schedulers_words(case.pod, case.events):
        advice = (
            "kube-scheduler tries it again within five minutes. If it is refused again, the scheduler has a plugin or"
            " a setting that Usher does not know"
        )
        return Finding(
            "Fits", "Fits", f"{message}, though there was none at the last try", (), [Remedy("Wait", advice)]
        )
    advice = "It is bound in a moment, or once its volumes are made. If not, check that kube-scheduler runs"
    return Finding("Fits", "Fits", message, remedies=[Remedy("Wait", advice)])


def _unplaced(case: Case, decision: Decision, diagnosis: Diagnosis) -> Finding:
    failure = next((each.failure for each in diagnosis.requirements if each.failure), None)
    if failure is None:
        return Finding("Unknown", "Unreadable", f"Usher cannot read the pod: {decision.message}")
    message = diagnosis.message_for(decision._replace(message=failure.message))
    if awaited_node(case.events):
        advice = [Remedy("Wait", "An autoscaler is adding a node for it")]
        return Finding("Waiting", "Provisioning", message, remedies=advice, hint=failure.hint)
    advice = [Remedy(each.action, each.message) for each in diagnosis.proposals]
    return Finding("Waiting" if diagnosis.feasible else "Stalled", failure.reason, message, (), advice, failure.hint)


def _as_reported(case: Case) -> Finding:
    if words := schedulers_words(case.pod, case.events):
        return Finding("Waiting", "Unschedulable", f"kube-scheduler says: {words}")
    if not case.exists:
        return Finding("Waiting", "NotCreated", "its controller has not created the pod yet")
    return Finding("Unknown", "NotScheduled", "no scheduler has said anything about it yet")


def _behind(obstacles: Sequence[Obstacle], planned: Finding | None) -> Finding:
    """The first obstacle is the reason. What the pod would meet next is told too, to save a second round."""
    first, *others = obstacles
    later = [each.message for each in others]
    state, advice = first.state, [first.advice] if first.advice else []
    if planned and planned.reason == first.reason == OVER_QUOTA:
        state, advice = planned.state, list(planned.remedies)
    elif planned and planned.reason != OVER_QUOTA:
        later.append(planned.message.partition(", ")[0] if planned.state == "Fits" else planned.message)
    return Finding(state, first.reason, first.message, [("After that", each) for each in later], advice)


def _can_be_fixed(obstacles: Sequence[Obstacle], planned: Finding) -> bool:
    """A fix has to remove every obstacle. The planner itself finds the edits that get a pod within quota."""
    if not all(each.mend or each.reason == planned.reason == OVER_QUOTA for each in obstacles):
        return False
    return bool(obstacles) or (planned.state in ("Waiting", "Stalled") and planned.reason != "Preempting")


def _unchecked(remedy: Remedy) -> Remedy:
    if not remedy.changes_something:
        return remedy
    return remedy._replace(is_checked=False).warned("pods in other namespaces may have taken the room that this needs")


def _facts(case: Case, finding: Finding, view: SchedulerView) -> Iterator[tuple[str, str]]:
    yield "Asks for", _asked(case.pod, view)
    words = schedulers_words(case.pod, case.events)
    if words and words not in finding.message:
        yield "Scheduler", words
    others = [each for each in case.events if each.get("reason") not in ("FailedScheduling", "FailedCreate")]
    yield from event_facts(others if words or case.refusal else case.events, finding.message)


def _asked(pod: Json, view: SchedulerView) -> str:
    amounts = sorted(pod_requests(pod["spec"]).items(), key=lambda pair: ("/" not in pair[0], pair[0]))
    described = (describe(name, amount) for name, amount in amounts if name != "pods")
    asked = listed([*claimed_devices(pod, view), *described]) or "no resources"
    return one_line(f"{asked}, at priority {priority_of(pod)}" if priority_of(pod) else asked)
