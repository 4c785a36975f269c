"""The facts about a pod that Usher uses: the footprint of every pod, and the state of Usher's own pods."""

import re
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

from usher.api import names
from usher.api.fields import to_instant
from usher.api.names import Json
from usher.api.shared_values import shared
from usher.model.pods.containers import added_after_success, ending_of, sidecars, to_be_restarted
from usher.model.pods.footprint import Footprint, read_footprint
from usher.model.pods.occupant import Holder, Occupant, Requester
from usher.model.pods.owner import controller_reference
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.waits import Wait, read_wait

_REQUEST_KINDS = (names.SERVER, names.SESSION)
# These match the ends of the names that `naming.pod_name` gives, and the hash that it adds to a name that it shortens.
_SERVER_POD = re.compile(r"-(\d+)-[0-9a-f]{5}$")
_SESSION_POD = re.compile(r"-(.+)-(\d+)-(\d+)-[0-9a-f]{5}")
_SHORTENED = re.compile(r"(^|-)[0-9a-f]{8}$")
_START_ERRORS = frozenset(
    (
        "ErrImagePull",
        "ImagePullBackOff",
        "InvalidImageName",
        "ErrImageNeverPull",
        "ImageInspectError",
        "RegistryUnavailable",
        "CreateContainerConfigError",
        "CreateContainerError",
        "RunContainerError",
    )
)
# The reasons of a container whose command could not be run.
CANNOT_RUN = ("StartError", "ContainerCannotRun")


class Slot(NamedTuple):
    """Identifies one of a request's pods."""

    attempt: int
    requirement: str
    number: int


class Exit(NamedTuple):
    container: str
    code: int
    reason: str
    message: str
    # This comes from the node's clock, which may be behind.
    time: float | None
    # The exit was reported before anyone deleted the pod. This goes by the order of events, not by clocks.
    before_deletion: bool


class Problem(NamedTuple):
    message: str
    # This is when the operator first saw the problem, because Kubernetes does not record when it began.
    since: float


@dataclass(frozen=True, slots=True)
class PodState:
    reason: str = ""
    message: str = ""
    # These are the reason and the time of a DisruptionTarget condition.
    disruption: tuple[str, float] | None = None
    gated: bool = False
    ready: bool = False
    # `started` means that every main container has started, `ran` that some container has, and `stopped` that none is
    # left running.
    started: bool = False
    ran: bool = False
    stopped: bool = False
    exits: tuple[Exit, ...] = ()
    unschedulable: Problem | None = None
    start_error: Problem | None = None
    # The pod was seen to have ended before anyone deleted it.
    ended_before_deletion: bool = False
    grace: float = 30.0
    address: str | None = None
    # The template's containers have all exited with 0, so those that a webhook added no longer matter.
    only_added_left: bool = False
    # Whether the kubelet has reported on the containers. That is the one step of a start that wakes the request,
    # because the wait itself is left out of comparisons.
    accepted: bool = False
    began_under_maximum: bool = False
    wait: Wait | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Pod:
    uid: str
    name: str
    namespace: str
    version: int
    footprint: Footprint
    phase: str = "Pending"
    node: str | None = None
    # Until the pod is bound, this is the node that Usher has pinned it to, or that kube-scheduler is clearing for it.
    pinned: str | None = None
    deleted_at: float | None = None
    is_daemon: bool = False
    # These three fields are set only for Usher's own pods, and for those of pod groups.
    holder: Holder | None = None
    slot: Slot | None = None
    state: PodState = PodState()

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    def grace_cut_to(self, most: int | None) -> int | None:
        """The grace period to delete it with, or None if its own is short enough."""
        return most if most and self.state.grace > most else None

    def occupant(self, *, node_lost: bool = False) -> Occupant | None:
        if self.ended:
            return None
        charged = not (node_lost and self.deleted_at is not None)
        where, bound, is_terminating = self.node or self.pinned, self.node is not None, self.deleted_at is not None
        return Occupant(
            self.uid, self.namespace, where, self.footprint, self.holder, bound, self.is_daemon, charged, is_terminating
        )


def read_pod(body: Json, earlier: Pod | None = None, now: float = 0.0, *, is_in_group: bool = False) -> Pod:
    """A pod of a pod group has a state, as Usher's own have. Its holder cannot be read from it, and is left out."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status") or {}
    namespace, phase = shared(metadata["namespace"]), shared(status.get("phase") or "Pending")
    owner = controller_reference(metadata)
    deleted_at = _deleted_at(metadata, phase, earlier) if metadata.get("deletionTimestamp") else None
    footprint = read_footprint(body, namespace)
    if earlier and earlier.footprint == footprint:
        footprint = earlier.footprint
    holder, slot = (None, None) if is_in_group else _own(metadata, owner, earlier)
    node = sys.intern(spec.get("nodeName") or "") or None
    return Pod(
        metadata["uid"],
        metadata["name"],
        namespace,
        int(metadata.get("resourceVersion") or 0),
        footprint,
        phase,
        node,
        None if node else _pin(spec) if holder else status.get("nominatedNodeName") or None,
        deleted_at,
        owner.get("kind") in ("DaemonSet", "Node"),
        holder,
        slot,
        _state(body, deleted_at, earlier.state if earlier else _NO_STATE, now) if holder or is_in_group else _NO_STATE,
    )


_NO_STATE = PodState()


def _deleted_at(metadata: Json, phase: str, earlier: Pod | None) -> float:
    """Returns when the pod was first told to stop.

    The earliest value is kept, because the kubelet's final delete moves the timestamp to after the containers' exits.
    """
    if earlier and earlier.deleted_at is not None:
        return earlier.deleted_at
    grace = metadata.get("deletionGracePeriodSeconds") or 0
    if not grace and phase in ("Succeeded", "Failed") and metadata.get("creationTimestamp"):
        # The first delete was not seen, so it may have come at any time since the pod was created.
        return to_instant(metadata["creationTimestamp"])
    return to_instant(metadata["deletionTimestamp"]) - grace


def _own(metadata: Json, owner: Json, earlier: Pod | None) -> tuple[Holder | None, Slot | None]:
    """Reads what the pod says of its request. `checked_holder` decides whether to believe it."""
    is_owned = owner.get("kind") in _REQUEST_KINDS and owner["apiVersion"].startswith(f"{names.GROUP}/")
    if earlier and (holder := earlier.holder):
        return holder._replace(orphaned=not is_owned) if holder.orphaned == is_owned else holder, earlier.slot
    labels = metadata.get("labels") or {}
    if is_owned:
        uid, kind, name = owner["uid"], owner["kind"], owner["name"]
    elif labels.get(names.KIND_LABEL) in _REQUEST_KINDS and names.UID_LABEL in labels:
        uid, kind, name = labels[names.UID_LABEL], labels[names.KIND_LABEL], labels.get(names.NAME_LABEL, "")
    else:
        return None, None
    if (slot := _slot_in_name(metadata["name"], kind, name) or slot_in_labels(labels)) is None:
        return None, None
    annotations = metadata.get("annotations") or {}
    requester = Requester(metadata["namespace"], annotations.get(names.USER_ANNOTATION, "").casefold(), kind)
    count, _, accelerator = annotations.get(names.ACCELERATOR_ANNOTATION, "").partition(" x ")
    devices = int(count) if count.isdecimal() and len(count) < 10 else 0
    return Holder(uid, name, shared(requester), accelerator, devices, orphaned=not is_owned), shared(slot)


def slot_in_labels(labels: Json) -> Slot | None:
    try:
        return Slot(int(labels[names.ATTEMPT_LABEL]), labels[names.REQUIREMENT_LABEL], int(labels[names.INDEX_LABEL]))
    except (KeyError, ValueError):
        return None


def _slot_in_name(pod: str, kind: str, request: str) -> Slot | None:
    """Unlike its labels, a pod's name cannot be edited. Returns None for a session's pod whose name was shortened."""
    if kind == names.SERVER:
        found = _SERVER_POD.search(pod)
        return Slot(int(found[1]), names.SERVER_REQUIREMENT, 0) if found else None
    found = _SESSION_POD.fullmatch(pod, len(request)) if pod.startswith(request) else None
    if found is None or _SHORTENED.search(found[1]):
        return None
    return Slot(int(found[3]), found[1], int(found[2]))


def _pin(spec: Json) -> str | None:
    try:
        return str(spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchFields"][-1]["values"][0])
    except (KeyError, IndexError):
        return None


def _state(body: Json, deleted_at: float | None, earlier: PodState, now: float) -> PodState:
    spec, status = body["spec"], body.get("status") or {}
    conditions = {each["type"]: each for each in status.get("conditions") or ()}
    disruption = unschedulable = None
    if (target := conditions.get("DisruptionTarget")) and target["status"] == "True":
        since = target.get("lastTransitionTime")
        disruption = (target.get("reason") or "", to_instant(since) if since else now)
    scheduled = conditions.get("PodScheduled") or {}
    if scheduled.get("reason") in ("Unschedulable", "SchedulerError") and not spec.get("nodeName"):
        unschedulable = _lasting(scheduled.get("message") or "", earlier.unschedulable, now)

    main = status.get("containerStatuses") or ()
    containers = (*(status.get("initContainerStatuses") or ()), *main)
    has_ended = status.get("phase") in ("Succeeded", "Failed")
    started = all(map(_has_run, main)) if main else status.get("phase") in ("Running", "Succeeded")
    all_are_restarting = (conditions.get("AllContainersRestarting") or {}).get("status") == "True"
    restarting = set() if has_ended else to_be_restarted(spec, containers, all_are_restarting=all_are_restarting)
    added = added_after_success(spec, main, restarting)
    # These are killed when the pod is done, so their exits say nothing about its result.
    helpers = sidecars(spec) | added
    exits, start_error = [], None
    for container in containers:
        name = container["name"]
        if (ending := ending_of(container)) and name not in helpers and name not in restarting:
            exits.append(_exit(name, ending, deleted_at, earlier))
        elif not start_error and not (started and name in helpers) and (error := start_error_of(container)):
            start_error = _lasting(error, earlier.start_error, now)
    init_failed = any(each.code for each in exits) and not any(map(_has_run, main))
    all_exited = all(ending_of(each) and each["name"] not in restarting for each in main)
    return PodState(
        status.get("reason") or "",
        status.get("message") or "",
        disruption,
        gated=any(gate["name"] in names.GATES for gate in spec.get("schedulingGates") or ()),
        ready=(conditions.get("Ready") or {}).get("status") == "True",
        started=started,
        ran=earlier.ran or any(map(_has_run, containers)),
        stopped=bool(main) and (all_exited or init_failed),
        exits=tuple(exits),
        unschedulable=unschedulable,
        start_error=start_error,
        ended_before_deletion=earlier.ended_before_deletion or (has_ended and deleted_at is None),
        grace=spec.get("terminationGracePeriodSeconds", 30),
        address=status.get("podIP"),
        only_added_left=bool(added),
        accepted=bool(main),
        began_under_maximum=names.UNDER_MAXIMUM_ANNOTATION in (body["metadata"].get("annotations") or ()),
        wait=None if started or has_ended else read_wait(body, conditions, earlier.wait.since if earlier.wait else now),
    )


def _exit(container: str, ending: Json, deleted_at: float | None, earlier: PodState) -> Exit:
    time = to_instant(ending["finishedAt"]) if ending.get("finishedAt") else None
    reason, message = ending.get("reason") or "", ending.get("message") or ""
    before_deletion = deleted_at is None or any(
        each.before_deletion for each in earlier.exits if each.container == container
    )
    return Exit(container, ending.get("exitCode", 0), reason, message[:256], time, before_deletion)


def _has_run(container: Json) -> bool:
    state = container.get("state") or {}
    ended = state.get("terminated") or (container.get("lastState") or {}).get("terminated")
    # The kubelet reports the containers of a pod that it refused as terminated, with an unknown status.
    return "running" in state or bool(ended and (ended.get("startedAt") or "Unknown" not in ended.get("reason", "")))


def start_error_of(container: Json) -> str | None:
    waiting = (container.get("state") or {}).get("waiting") or {}
    # A container that the kubelet restarts shows its error as its last state while it backs off.
    ending = ending_of(container) or (waiting and (container.get("lastState") or {}).get("terminated")) or {}
    if waiting.get("reason") in _START_ERRORS:
        reason, detail = waiting["reason"], waiting.get("message") or ""
    elif ending.get("reason") in CANNOT_RUN:
        reason, detail = ending["reason"], ending.get("message") or ""
    else:
        return None
    if reason.startswith(("Create", "Run", *CANNOT_RUN)):
        return f"container {container['name']} cannot start ({reason}): {detail}"
    return f"cannot pull the image {container.get('image')} ({reason}): {detail}".removesuffix(": ")


def _lasting(message: str, earlier: Problem | None, now: float) -> Problem:
    return Problem(message, earlier.since if earlier else now)
