"""Explains an owner of pods where its own state is the answer, such as a Job that has ended."""

from usher.api.fields import one_line
from usher.api.names import Json
from usher.model.workloads.owners import built_in_kind, job_ending, templates_in
from usher.planning.pods.reports import conditions_of
from usher.planning.pods.values import Finding, Remedy

_ENDINGS = ("Complete", "Completed", "Succeeded", "Failed")


def of_owner(owner: Json) -> Finding | None:
    """Returns None if the answer lies with its pods."""
    if built_in_kind(owner) == "Job" and (ending := job_ending(owner)):
        if ending["type"] in ("Complete", "SuccessCriteriaMet"):
            return Finding("Succeeded", "Succeeded", "")
        return Finding("Failed", ending.get("reason") or "Failed", one_line(ending.get("message") or ""))
    if built_in_kind(owner) is None and (field := _suspending_field(owner)):
        advice = Remedy("FixSpec", f"Set {field} to false, unless a queue such as Kueue is to do that")
        return Finding("Suspended", "Suspended", f"{field} is true, so it has no pods", remedies=[advice])
    return None


def ending_of_owner(owner: Json) -> Finding | None:
    """Says how an owner of any kind has ended, if it has. A RayJob keeps that in a field, and others in a condition."""
    spec, status = owner.get("spec"), owner.get("status") or {}
    if isinstance(spec, dict) and "replicas" in spec:
        # Such an owner goes on making pods. On an Argo Rollout, Completed means only that an update is over.
        return None
    conditions = {name: each for name, each in conditions_of(owner).items() if each.get("status") == "True"}
    for name in _ENDINGS:
        if (said := status if status.get("jobDeploymentStatus") == name else conditions.get(name)) is None:
            continue
        if name != "Failed" and status.get("jobStatus") not in ("FAILED", "STOPPED"):
            return Finding("Succeeded", "Succeeded", "")
        return Finding("Failed", str(said.get("reason") or "Failed"), one_line(str(said.get("message") or "")))
    return None


def without_pods(owner: Json) -> Finding:
    """Explains an owner that has no pod, and no controller below it that lacks one."""
    spec, kind = owner.get("spec") or {}, built_in_kind(owner)
    if kind == "CronJob":
        if spec.get("suspend"):
            advice = Remedy("FixSpec", "Set spec.suspend to false")
            return Finding("Suspended", "Suspended", "spec.suspend is true, so it starts no Job", remedies=[advice])
        return Finding("Waiting", "NotDue", f"it has no Job now, and its schedule is {spec.get('schedule')}")
    if kind == "DaemonSet":
        advice = Remedy("FixSpec", "Check its nodeSelector, its node affinity and its tolerations")
        return Finding("Stalled", "NodesExcluded", "no node suits its template", remedies=[advice])
    if kind and 0 in (spec.get("replicas"), spec.get("parallelism")):
        field = "replicas" if "replicas" in spec else "parallelism"
        return Finding("Suspended", "ScaledToZero", f"spec.{field} is 0, so it has no pods")
    if kind == "Deployment" and spec.get("paused"):
        advice = Remedy("FixSpec", "Resume it, with kubectl rollout resume")
        return Finding("Suspended", "Suspended", "spec.paused is true, so it has no pods", remedies=[advice])
    facts = [
        ("Condition", one_line(f"{name} is {each.get('status')}: {each['message']}"))
        for name, each in list(conditions_of(owner).items())[-3:]
        if each.get("message")
    ]
    if not templates_in(owner):
        return Finding("Unknown", "NoPods", "it owns no pods, and has no pod template", facts)
    advice = Remedy("AskAdministrator", f"If this lasts, check that the controller of the {owner['kind']} runs")
    return Finding("Unknown", "NoPods", "its controller has made no pods for it", facts, [advice])


def creates_one_by_one(owner: Json) -> bool:
    """Says whether a controller makes a pod only once those before it are ready."""
    return built_in_kind(owner) == "StatefulSet" and owner["spec"].get("podManagementPolicy") != "Parallel"


def _suspending_field(owner: Json) -> str | None:
    """JobSet and KubeRay have the first of these, and Kubeflow's training operator the second."""
    spec = owner.get("spec")
    if not isinstance(spec, dict):
        return None
    policy = spec.get("runPolicy")
    if spec.get("suspend") is True:
        return "spec.suspend"
    return "spec.runPolicy.suspend" if isinstance(policy, dict) and policy.get("suspend") is True else None
