"""Finds what keeps a pod from a node and is not a matter of room, which the planner does not look at.

To add a check, write a function that yields obstacles, and list it in `_CHECKS`.
"""

import difflib
from collections.abc import Callable, Iterator

from usher.api.fields import one_line
from usher.api.names import ASSIGNMENT_GATE, Json
from usher.model.pods.volumes import PodVolumes, read_pod_volumes
from usher.model.wording import listed
from usher.planning.filters.volumes import why_not_ready
from usher.planning.pods.reports import schedulers_words
from usher.planning.pods.resource_claims import claim_obstacles
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Mend, Obstacle, Remedy

DEFAULT_SCHEDULER = "default-scheduler"
OVER_QUOTA = "QuotaExceeded"

_KUEUE = "kueue.x-k8s.io/"
_ASK_KUEUE = Remedy("Wait", "Kueue lets it go on once it is admitted. To see why it is not: kubectl describe workloads")
# A name that is this like another is taken for a slip of the keyboard.
_ALIKE = 0.8


def obstacles_of(case: Case, view: SchedulerView) -> list[Obstacle]:
    """Returns them in the order in which the pod meets them."""
    return [obstacle for check in _CHECKS for obstacle in check(case, view)]


def is_over_quota(refusal: str) -> bool:
    return "exceeded quota: " in refusal


def _suspended(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    if case.exists or not case.owners[0]["spec"].get("suspend"):
        return
    if any(key.startswith(_KUEUE) for each in case.owners for key in each["metadata"].get("labels") or ()):
        yield Obstacle("Suspended", "Suspended", "Kueue has not admitted the Job, so it has no pods", _ASK_KUEUE)
    elif len(case.owners) > 1 and case.owners[1]["kind"] != "CronJob":
        above = f"{case.owners[1]['kind']} {case.owners[1]['metadata']['name']}"
        yield Obstacle("Suspended", "Suspended", f"the {above} keeps the Job suspended, so it has no pods")
    else:
        mend = Mend("resume the Job", in_owner=lambda spec: spec.update(suspend=False))
        advice = Remedy("FixSpec", "Set spec.suspend to false")
        yield Obstacle("Suspended", "Suspended", "spec.suspend is true, so the Job has no pods", advice, mend)


def _refused(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    if case.refusal is None:
        return
    message = one_line(f"the API server refuses to create the pod: {case.refusal}")
    if is_over_quota(case.refusal):
        advice = Remedy("AskAdministrator", "Free some of the namespace's quota, or ask an administrator for more")
        yield Obstacle("Waiting", OVER_QUOTA, message, advice)
    else:
        advice = Remedy("FixSpec", "Change the pod template so that it is admitted, or create what it lacks")
        yield Obstacle("Stalled", "AdmissionRefused", message, advice, hides_the_rest=True)


def _gated(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    gates = [each["name"] for each in case.pod["spec"].get("schedulingGates") or ()]
    if ASSIGNMENT_GATE in gates:
        # The pod does not exist yet. The operator will add tolerations and choose a model, which this view does not.
        message = f"it has the gate {ASSIGNMENT_GATE}, so Usher's operator decides where it goes"
        advice = Remedy("Wait", "Ask again once its controller has created it")
        yield Obstacle("Waiting", "SchedulingGated", message, advice, hides_the_rest=True)
    elif gates:
        noun = f"gate{'s' if gates[1:] else ''}"
        message = f"it has the scheduling {noun} {listed(gates, 4)}, so no scheduler looks at it"
        advice = Remedy("Wait", f"Whoever added the {noun} has to remove {'them' if gates[1:] else 'it'}")
        is_kueue = all(each.startswith(_KUEUE) for each in gates)
        yield Obstacle("Waiting", "SchedulingGated", message, _ASK_KUEUE if is_kueue else advice)


def _other_scheduler(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    if (scheduler := case.pod["spec"].get("schedulerName") or DEFAULT_SCHEDULER) == DEFAULT_SCHEDULER:
        return
    if words := schedulers_words(case.pod, case.events):
        advice = Remedy("Wait", f"See the documentation of {scheduler}, whose own rules Usher does not know")
        yield Obstacle("Waiting", "OtherScheduler", f"the scheduler {scheduler} says: {words}", advice)
    elif case.exists and not case.pod["spec"].get("schedulingGates"):
        message = f"its schedulerName is {scheduler}, and no scheduler of that name has said anything about it"
        advice = Remedy("AskAdministrator", f"Ask an administrator whether the scheduler {scheduler} runs")
        mend = Mend(f"use the default scheduler instead of {scheduler}", _use_default_scheduler)
        yield Obstacle("Waiting", "OtherScheduler", message, advice, mend)


def _use_default_scheduler(spec: Json) -> None:
    spec["schedulerName"] = DEFAULT_SCHEDULER


def _volume_claims(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    storage, volumes = view.snapshot.storage, read_pod_volumes(case.pod) or PodVolumes()
    if "PersistentVolumeClaim" in view.unread:
        return
    ephemeral = filter(None, (volumes.ephemeral_claim(name) for name, _ in volumes.ephemeral))
    knows_volumes = view.unread.isdisjoint(("PersistentVolume", "StorageClass"))
    for name in (*volumes.claims, *ephemeral):
        claim = storage.claims.get((case.namespace, name))
        if claim is None and name in volumes.claims:
            yield _missing_claim(name, case, view)
        elif (knows_volumes or claim is None or claim.deleting) and (problem := why_not_ready(claim, storage)):
            is_coming = problem.endswith(" yet")
            advice = f"To see what it waits for: kubectl describe pvc {name} -n {case.namespace}"
            yield Obstacle(
                "Waiting" if is_coming else "Stalled",
                "VolumeUnavailable",
                f"the volume claim {name} {problem}",
                Remedy("Wait" if is_coming else "FixSpec", advice),
                hides_the_rest=True,
            )


def _missing_claim(name: str, case: Case, view: SchedulerView) -> Obstacle:
    message = f"the volume claim {name} does not exist in the namespace {case.namespace}"
    advice = Remedy("FixSpec", f"Create the PersistentVolumeClaim {name}, and the pod starts by itself if it fits")
    known = [each for namespace, each in view.snapshot.storage.claims if namespace == case.namespace]
    # Another claim holds other data, so it is only ever named, and never put in by a patch.
    if meant := difflib.get_close_matches(name, known, 1, _ALIKE):
        message += f"; did you mean {meant[0]}?"
    return Obstacle("Stalled", "VolumeUnavailable", message, advice, hides_the_rest=True)


_CHECKS: tuple[Callable[[Case, SchedulerView], Iterator[Obstacle]], ...] = (
    _suspended,
    _refused,
    _gated,
    _other_scheduler,
    _volume_claims,
    claim_obstacles,
)
