"""Works out what a pod that has not started is waiting for, from its spec and its status."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.model.pods.containers import ending_of, sidecars
from usher.model.pods.resource_claims import present_claims

_DEFAULT_SCHEDULER = "default-scheduler"
_MOST_CLAIMS = 3
# The kubelet gives these reasons while nothing is known to be wrong.
_PLAIN_REASONS = (None, "", "ContainerCreating", "PodInitializing")


class Stage(IntEnum):
    """How far a pod has come."""

    GATED = 0
    OTHER_SCHEDULER = 1
    UNBOUND = 2
    BOUND = 3
    SANDBOX = 4
    CREATING = 5
    INITIALIZING = 6


class Wait(NamedTuple):
    stage: Stage
    # The rest of a sentence that begins with "waiting for".
    what: str
    # When the operator first saw the pod wait for anything.
    since: float
    # The volume claims that may keep the scheduler from binding the pod.
    claims: tuple[str, ...] = ()
    # A resource claim of the pod does not exist. The scheduler then ignores the pod, and only an Event says why.
    lacks_resource_claim: bool = False


def read_wait(pod: Json, conditions: Mapping[str, Json], since: float) -> Wait | None:
    """Returns None for a pod that only Usher's own scheduling gate holds back."""
    spec, status = pod["spec"], pod.get("status") or {}
    if gates := [gate["name"] for gate in spec.get("schedulingGates") or ()]:
        others = ", ".join(name for name in gates if name not in names.GATES)
        return Wait(Stage.GATED, f"the scheduling gate {others} to be removed", since) if others else None
    if not spec.get("nodeName"):
        if "resourceClaims" in spec and (missing := [each for each in present_claims(pod) if each.template]):
            what = f"a ResourceClaim to be made from the template {missing[0].template}"
            return Wait(Stage.UNBOUND, what, since, lacks_resource_claim=True)
        return _for_scheduler(pod["metadata"]["name"], spec, since)
    containers = (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ()))
    if not containers:
        return Wait(Stage.BOUND, "the kubelet to accept the pod", since)
    if (conditions.get("PodReadyToStartContainers") or {}).get("status") == "False":
        return Wait(Stage.SANDBOX, "the pod's volumes, network and image to be set up", since)
    restartable, inits = sidecars(spec), len(status.get("initContainerStatuses") or ())
    for index, container in enumerate(containers):
        noun = "container" if index >= inits else "sidecar" if container["name"] in restartable else "init container"
        if found := _for_container(container, noun):
            return Wait(*found, since)
    return Wait(Stage.CREATING, "the kubelet to start the containers", since)


def _describe_exit(ending: Json) -> str:
    detail = f": {ending['message'][:256]}" if ending.get("message") else ""
    return f"exited with code {ending.get('exitCode', 0)} ({ending.get('reason') or 'no reason'}){detail}"


def _for_scheduler(pod: str, spec: Json, since: float) -> Wait:
    if (scheduler := spec.get("schedulerName") or _DEFAULT_SCHEDULER) != _DEFAULT_SCHEDULER:
        what = f"the scheduler {scheduler} to bind the pod; check that the template's schedulerName names one that runs"
        return Wait(Stage.OTHER_SCHEDULER, what, since)
    volumes = spec.get("volumes") or ()
    # Ephemeral volumes come first, because their claims are always new and so still need a volume.
    ephemeral = (f"{pod}-{each['name']}" for each in volumes if each.get("ephemeral"))
    named = (claim["claimName"] for each in volumes if (claim := each.get("persistentVolumeClaim")))
    claims = (*ephemeral, *named)[:_MOST_CLAIMS]
    condition = f", which it does once there is a volume for the claim {', '.join(claims)}" if claims else ""
    return Wait(Stage.UNBOUND, f"the scheduler to bind the pod{condition}", since, claims)


def _for_container(container: Json, noun: str) -> tuple[Stage, str] | None:
    """Returns None for a container that holds nothing up."""
    state, subject = container.get("state") or {}, f"the {noun} {container['name']}"
    if "running" in state:
        if noun == "init container":
            return Stage.INITIALIZING, f"{subject} to finish"
        is_probed = noun == "sidecar" and container.get("started") is False
        return (Stage.INITIALIZING, f"{subject} to pass its startup probe") if is_probed else None
    if ending := ending_of(container) or (container.get("lastState") or {}).get("terminated"):
        is_done = noun == "container" or (noun == "init container" and not ending.get("exitCode"))
        return None if is_done else (Stage.INITIALIZING, f"{subject} to restart; it {_describe_exit(ending)}")
    waiting = state.get("waiting") or {}
    if waiting.get("reason") in _PLAIN_REASONS:
        return Stage.CREATING, f"{subject} to be created"
    return Stage.CREATING, f"{subject} ({waiting['reason']}): {waiting.get('message') or ''}".removesuffix(": ")
