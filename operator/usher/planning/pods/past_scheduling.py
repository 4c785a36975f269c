"""Explains a pod that no scheduler will look at again: one that has a node, has ended or is being deleted."""

from collections.abc import Sequence

from usher.api.fields import one_line
from usher.api.names import Json
from usher.model.pods.containers import ending_of
from usher.model.pods.pod import start_error_of
from usher.model.pods.waits import read_wait
from usher.model.wording import listed
from usher.planning.pods.reports import conditions_of, latest
from usher.planning.pods.values import Finding, Remedy

# The kubelet reports these only as events, while the pod's status says that all is well.
_SETUP_FAILURES = ("FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox")


def awaits_a_node(pod: Json) -> bool:
    is_over = has_ended(pod) or "deletionTimestamp" in pod["metadata"]
    return not (is_over or pod["spec"].get("nodeName"))


def has_ended(pod: Json) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


def past_scheduling(pod: Json, events: Sequence[Json] = ()) -> Finding:
    """The message names no node unless something is wrong there, so that equal pods have equal findings."""
    status = pod.get("status") or {}
    containers = (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ()))
    if status.get("phase") == "Succeeded":
        return Finding("Succeeded", "Succeeded", "")
    if status.get("phase") == "Failed":
        exits = [_exit(each["name"], end) for each in containers if (end := ending_of(each)) and end.get("exitCode")]
        return Finding("Failed", status.get("reason") or "Exited", one_line(status.get("message") or listed(exits, 3)))
    if "deletionTimestamp" in pod["metadata"]:
        finalizers = listed(pod["metadata"].get("finalizers") or (), 3)
        held = f", and has the finalizer {finalizers}" if finalizers else ""
        return Finding("Waiting", "Terminating", f"it is being deleted{held}")
    if error := next(filter(None, map(start_error_of, containers)), None):
        is_image = error.startswith("cannot pull")
        advice = "Correct the image's name, or its imagePullSecrets" if is_image else "Correct what the message names"
        reason = "ImageUnavailable" if is_image else "StartFailed"
        return Finding("Stalled", reason, one_line(error), remedies=[Remedy("FixSpec", advice)])
    for each in containers:
        if ((each.get("state") or {}).get("waiting") or {}).get("reason") == "CrashLoopBackOff":
            ending = (each.get("lastState") or {}).get("terminated") or {}
            advice = f"Read the log of its last run, with kubectl logs --previous -c {each['name']}"
            message = f"{_exit(each['name'], ending)}, and keeps being restarted"
            return Finding("Failed", "CrashLoopBackOff", message, remedies=[Remedy("FixSpec", advice)])
    if status.get("phase") == "Running":
        is_ready = conditions_of(pod).get("Ready", {}).get("status") == "True"
        return Finding("Running", "Running", "") if is_ready else Finding("Running", "NotReady", "it is not ready")
    wait = read_wait(pod, conditions_of(pod), 0)
    has_begun = any("waiting" not in (each.get("state") or {"waiting": {}}) for each in containers)
    if not has_begun and (failure := latest(events, *_SETUP_FAILURES)) and not latest(events, "Pulling", "Pulled"):
        return Finding("Waiting", "SetupFailed", f"it has a node, but the kubelet cannot set it up: {failure}")
    return Finding("Starting", "Starting", one_line(f"it has a node, and waits for {wait.what}") if wait else "")


def waits_for_its_kubelet(pod: Json) -> bool:
    return bool(pod["spec"].get("nodeName")) and past_scheduling(pod).reason in ("Starting", "NotReady", "Terminating")


def of_node(name: str, node: Json | None) -> Finding | None:
    """Returns None if the node is Ready. Otherwise no kubelet reports, and the status of its pods says nothing."""
    if node is None:
        advice = Remedy("FixSpec", "If the manifest sets nodeName, correct that. Kubernetes deletes this pod by itself")
        return Finding("Stalled", "NodeUnavailable", f"its node {name} does not exist", remedies=[advice])
    if conditions_of(node).get("Ready", {}).get("status") == "True":
        return None
    advice = Remedy("AskAdministrator", f"If this lasts, ask an administrator to look at the node {name}")
    return Finding("Waiting", "NodeUnavailable", f"its node {name} is not Ready", remedies=[advice])


def _exit(container: str, ending: Json) -> str:
    reason = f" ({ending['reason']})" if ending.get("reason") else ""
    return f"the container {container} exited with code {ending.get('exitCode', 0)}{reason}"
