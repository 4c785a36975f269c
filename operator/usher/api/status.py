"""The status of a request: one shape for every kind, and all that a new operator process needs to go on."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from usher.api.dependencies import Prerequisites
from usher.api.fields import (
    SHARED,
    Conditions,
    Duration,
    Image,
    Instant,
    Labels,
    Message,
    Model,
    Name,
    Quantities,
    Text,
    items,
)
from usher.api.output import Output
from usher.api.pod_groups import PodGroup
from usher.api.queue import Backfill, Outlook, QueuePosition
from usher.api.report import Report

MAX_PODS = 2048
MAX_REQUIREMENTS = 32
MAX_ATTEMPTED = 24
MAX_HINT_ENTRIES = 10
ACCOUNT_LENGTH = 600
MAX_HISTORY = 10
MAX_REMEDIES = 3
MAX_WARNINGS = 8
MAX_PATCH_LENGTH = 32768
# From `reservedSince`, nodes are held for this long, and then given back for as long.
HOLD_SECONDS = 3600.0

Phase = Literal["Pending", "Starting", "Running", "Stopping", "Suspended", "Succeeded", "Failed", "Evaluated"]
Outcome = Literal[
    "Denylisted",
    "OtherFailure",
    "TooManyAssignments",
    "Assigned",
    "InsufficientQuota",
    "AllAcceleratorsUnavailable",
    "AcceleratorUnavailable",
]
Reason = Literal[
    "Assigned",
    "NoNodes",
    "NoSuchAccelerator",
    "IncompatibleArchitecture",
    "DesignatedNodesUnavailable",
    "NodesExcluded",
    "InsufficientResources",
    "PodLimitExceeded",
    "VolumeUnavailable",
    "VolumeInUse",
    "VolumeNotShareable",
    "VolumeLimitExceeded",
    "QuotaExceeded",
    "NotAllowed",
    "SchedulerRefused",
    "SearchLimitReached",
    "Reserved",
    "Provisioning",
    "ProvisioningTimedOut",
    "PodAffinity",
    "PodAntiAffinity",
    "TopologySpread",
    "Preempting",
    "GuaranteedToOthers",
    "BudgetSpent",
    "Maintenance",
    "NodeSetAside",
    "KeptForDevices",
    "TimeLimitTooLong",
    "StrategyNotAllowed",
]
Action = Literal[
    "UseAccelerator",
    "ReduceResources",
    "ReduceReplicas",
    "SplitPods",
    "ChangeArchitecture",
    "ChangeDesignatedNodes",
    "AllowExcludedNodes",
    "RelaxTopology",
    "RelaxAffinity",
    "RelaxSpread",
    "RelaxNodeSelection",
    "AddToleration",
    "RemoveHostPorts",
    "MakePreemptible",
    "FallBackNow",
    "ShortenTimeLimit",
    "RaiseTimeLimit",
    "ChangeStrategy",
    "RaiseMemory",
    "RaiseRetryLimit",
    "StopAssignments",
    "Wait",
    "FixSpec",
    "AskAdministrator",
]
# In order of precedence: of the causes seen in one attempt, the first here is its cause.
Cause = Literal[
    "Preempted", "Drained", "WorkerDisconnected", "OutOfResources", "Rejected", "StartFailed", "TimedOut", "Exited"
]
ErrorCode = Literal[
    "INTERNAL", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "DEADLINE_EXCEEDED", "UNKNOWN", "CANCELLED"
]
StopReason = Literal[
    "Failure", "Completed", "Suspended", "Idle", "Restarted", "Updated", "Withdrawn", "Preempted", "Cancelled"
]
RankName = Literal["Guaranteed", "Fair", "Borrowed"]
PreemptionReason = Literal["Guarantee", "FairShare", "Priority", "Reservation"]

_Few = Annotated[tuple[Text, ...], items(MAX_HINT_ENTRIES)]


class Requested(Model):
    """The first choice, as it was typed."""

    variant: Text = ""
    """The variant, given or inferred."""
    accelerator: Text = ""
    """The type; empty for any model or for none."""
    count: int | None = None
    """Devices per pod; absent where the node decides, as for a TPU."""
    shape: Text = ""
    """The shape."""
    version: Text = ""
    """The runtime version."""


class Attempted(Model):
    """One candidate that was tried."""

    accelerator: Text
    """The model; `any` for any model and `cpu` for none."""
    reason: Reason
    """What became of it."""
    message: Message = ""
    """The same, for people."""


class Admitted(Model):
    """What a ResourceQuota reads in a pod besides its requests, after LimitRanges and webhooks have changed it."""

    limits: Quantities | None = None
    """Its limits on CPU, memory and ephemeral storage."""
    priority_class_name: Text | None = None
    """Its PriorityClass."""
    terminating: bool = False
    """Whether it has `activeDeadlineSeconds`."""


class DeviceClaim(Model):
    """How pods ask for their devices on nodes that publish them through Dynamic Resource Allocation."""

    device_class: Name
    """The DeviceClass."""
    selector: Annotated[str, Field(max_length=10240)] | None = None
    """The CEL expression that selects the model."""
    pods: Annotated[tuple[int, ...], items(MAX_PODS)] = ()
    """The indexes of these pods, unless they are all of the requirement's."""


class OwnClaims(Model):
    """What each pod is charged for the `resourceClaims` of its own template."""

    count: int = 0
    """The accelerators that they take."""
    models: Annotated[tuple[Text, ...], items(16)] = ()
    """Their model. If Usher cannot tell which they will get, they count as each of these until they are allocated."""
    resources: Quantities | None = None
    """The part of `resources` that is kept for them."""
    quota: Quantities | None = None
    """What they count for under each key of a ResourceQuota."""


class Assigned(Model):
    """Where a requirement's pods go, and with what."""

    accelerator: Text
    """The canonical name of the model, or `cpu`. It is valid as a `type`."""
    count: int
    """Devices per pod."""
    nodes: Annotated[tuple[Text, ...], items(MAX_PODS)] = ()
    """The node of each pod, by index. Empty text stands for a node that a pool has yet to add."""
    resources: Quantities | None = None
    """What each pod costs its node, devices included."""
    share: Quantities | None = None
    """The CPU and memory that come with the devices, under `nodeShare`. They are part of `resources`."""
    resource: Name | None = None
    """The resource name under which the pods ask for their devices, except those in `claims`."""
    claims: Annotated[tuple[DeviceClaim, ...], items(8)] = ()
    """The pods that get their devices through a ResourceClaim that Usher gives them."""
    own_claims: OwnClaims | None = None
    """What the template's own claims are charged. If it asks for no other device, `count` is theirs."""
    node_selector: Labels | None = None
    """Labels that the provider requires the pods to select."""
    tolerations: Annotated[tuple[Name, ...], items(8)] = ()
    """The keys of the device's own taints, which the pods tolerate."""
    image: Image | None = None
    """The image, where it comes from the catalog."""
    admitted: Admitted | None = None
    """What else a ResourceQuota counts; only in a namespace that has one."""
    hides_devices: bool | None = None
    """A policy limits the node's devices, so the pod's containers that get none are kept from seeing any."""


class Hint(Model):
    """Facts about what a requirement lacks, for its first choice that the cluster has."""

    closest_node: Text | None = None
    """The node that needs the smallest change."""
    required_reduction: Quantities | None = None
    """All that `closestNode` is short of, for one more pod; with `SingleNode`, for all of them."""
    required_pod_reduction: int | None = None
    """How many pods too many the nearest otherwise fitting node would have."""
    available_architectures: _Few = ()
    """Architectures on which the requirement would fit now."""
    available_nodes: _Few = ()
    """Nodes outside `designatedNodes` on which it would fit now."""
    available_accelerators: _Few = ()
    """Other models on which it would fit now."""


class Failure(Model):
    """Why a requirement has no place."""

    reason: Reason
    """Why, as one word."""
    message: Message = ""
    """Why, for people."""
    unplaced_replicas: int | None = None
    """How many of its pods found no room."""
    hint: Hint | None = None
    """What it lacks, as data."""


class RequirementStatus(Model):
    """The verdict on one requirement. A server has one, named `server`."""

    name: Text
    """The requirement's name."""
    requested: Annotated[Requested | None, SHARED] = None
    """The first choice, as it was typed."""
    attempted: Annotated[tuple[Attempted, ...], items(MAX_ATTEMPTED), SHARED] = ()
    """Each candidate that was tried, in order."""
    assigned: Assigned | None = None
    """Its place; only where it fits."""
    failure: Failure | None = None
    """What stops it; only where it does not fit."""
    succeeded_indexes: Annotated[str, StringConstraints(max_length=8192)] | None = None
    """The pods that have succeeded in this attempt, as in a Job: `0-3,7`."""


Requirements = Annotated[tuple[RequirementStatus, ...], items(MAX_REQUIREMENTS, key="name")]


class Remedy(Model):
    """Something that would help."""

    action: Action
    """The kind of change."""
    message: Message
    """The change, for people."""
    patch: Annotated[str, StringConstraints(max_length=MAX_PATCH_LENGTH)] | None = None
    """A JSON Patch on the request, checked by the planner to make all of it fit. That of a WorkloadAssignment is for
    each of its gated pods instead."""
    warning: Message | None = None
    """What else the patch changes for the program, such as its world size."""
    contradicts_template: bool | None = None
    """True if the patch makes a setting in the template wrong, such as `--nproc-per-node=8`. The warning names it."""


class Evidence(Model):
    """Something that was seen to go wrong."""

    cause: Cause
    """What kind of thing it was."""
    message: Message = ""
    """What was seen."""
    pod: Text | None = None
    """The pod that it happened to."""
    node: Text | None = None
    """That pod's node."""
    requirement: Text | None = None
    """That pod's requirement."""
    out_of_memory: Text | None = None
    """The container that was killed for its memory."""
    exit_code: int | None = None
    """The exit code, where a container exited by itself."""
    preempted_for: PreemptionReason | None = None
    """Why Usher stopped it, where it made room for other work."""


class PastRun(Evidence):
    """A run that ended badly."""

    attempt: int
    """Which run it was."""
    time: Instant
    """When the first failure was seen."""
    counted: bool
    """Whether it counted toward `retry.limit`."""
    run_id: Text | None = None
    """The `runId` that it ran under."""


class Stopping(Model):
    """Why the pods are being stopped."""

    reason: StopReason
    """Why."""
    since: Instant
    """Since when."""
    evidence: Annotated[tuple[Evidence, ...], items(8)] = ()
    """What has been seen so far, one entry for each cause."""
    max_grace_seconds: int | None = None
    """The longest grace period that its pods get, where they make room for other work."""


class Error(Model):
    """Why a request has failed."""

    code: ErrorCode
    """A gRPC status name."""
    message: Message
    """What was seen."""


class Update(Model):
    """An edit of a running server that has not taken effect yet."""

    outcome: Outcome | None = None
    """The result of trying to place the edited server. Absent until the API server has checked its pod."""
    message: Message = ""
    """The same, for people."""
    had_fallback: bool = False
    """As in the status, for the edited server."""
    requirements: Requirements = ()
    """As in the status, for the edited server. A place named here is held during the move."""
    pod_spec_hash: Text | None = None
    """The spec that was decided on."""


class Activity(Model):
    """What is known of a server's use. Present with `idleTimeout`."""

    last_activity: Instant
    """When it last worked, or else when it started."""
    stops_at: Instant | None = None
    """When it will be suspended if nothing happens. Absent while it is busy or cannot be read."""
    warned: bool = False
    """Whether an Event has warned of that."""
    message: Message = ""
    """Whether it is busy, idle or unreadable, and why."""


class PoolOrder(Model):
    """New nodes that were asked of one pool."""

    name: Text
    """The pool."""
    nodes: int
    """How many nodes."""


class Provisioning(Model):
    """New nodes that a request needs. A dry run asks for none."""

    since: Instant
    """When they were asked for."""
    pools: Annotated[tuple[PoolOrder, ...], items(64, key="name")] = ()
    """How many, of which pools."""
    held: Requirements = ()
    """The places and quota that are held for the request meanwhile."""


class Preemption(Model):
    """Other work that is being stopped to make room for a request. A dry run stops none."""

    since: Instant
    """When the room was first held."""
    reason: PreemptionReason
    """What gives the request the right to the room."""
    requests: int
    """How many requests have to stop. Those that were already stopping are not counted."""
    devices: int
    """How many devices those requests hold."""
    held: Requirements = ()
    """The places and quota that are held for the request meanwhile."""


class Sharing(Model):
    """Where a request stands among the accounts that share the cluster."""

    account: Annotated[str, StringConstraints(max_length=ACCOUNT_LENGTH)]
    """`POLICY/NAMESPACE`, `POLICY/USER`, `POLICY` or `(default)`."""
    rank: RankName
    """Whether it lies within its account's guarantee, within its fair share, or within neither. For a request that
    waits, this is about its first choice, counted after its account's requests that are ahead of it."""
    preemptible: bool
    """Whether it can be stopped for other work. While it is `Guaranteed`, its account never loses by that."""


class UnsuitablePool(Model):
    """A pool whose nodes turned out not to take a request's pods."""

    name: Text
    """The pool."""
    until: Instant
    """Until when the request orders nothing from it."""
    digest: Text
    """A digest of the pool and the pods. If either is edited, the pool is tried again at once."""


class Terms(Model):
    """The parts of the spec that hold for this attempt, whatever is edited meanwhile."""

    completes_with: Annotated[tuple[Text, ...], items(MAX_REQUIREMENTS)] = ()
    """As in the spec."""
    attempt_timeout: Duration | None = None
    """As in the spec, or else a policy's default. It can be raised."""
    max_attempt_timeout: Duration | None = None
    """The maximum that a policy set. It counts from the placement."""
    grace_seconds: int | None = None
    """With a time limit: the longest `terminationGracePeriodSeconds` of its pods."""
    first_placed_at: Instant | None = None
    """For a server that an edit has restarted: the placement from which the maximum counts."""
    preemptible: bool | None = None
    """As in the spec."""
    held_since: Instant | None = None
    """When its room was first held, where other work had to stop for it."""
    backfill: Backfill | None = None
    """Present if it runs on nodes that were reserved for other requests."""


class LimitInForce(Model):
    """One time limit, after policies have been applied."""

    value: Duration | None = None
    """The limit. Absent, there is none."""
    set_by: Text | None = None
    """The policy that the value comes from. Absent, it is the request's own."""
    max: Duration | None = None
    """The most that the request may ask for."""


class InForce(Model):
    """The time limits and the defaults that hold for the current attempt, or else for the next."""

    attempt_timeout: LimitInForce | None = None
    """The longest time for one run."""
    ends_at: Instant | None = None
    """When the running attempt reaches that limit."""
    idle_timeout: LimitInForce | None = None
    """The longest time that a server may be idle."""
    pod_defaults_from: _Few = ()
    """The policies whose `podDefaults` lie under its template."""


class HeldBy(Model):
    """An administrator's hold."""

    policy: Text
    """The policy that holds the request."""
    reason: Message
    """The administrator's reason."""


class RequestStatus(Model):
    """What Usher decided and saw."""

    observed_generation: int = -1
    """The generation that this status speaks of."""
    phase: Phase | None = None
    """Where the request is in its life."""
    outcome: Outcome | None = None
    """The result of the latest try at placing it."""
    message: Message | None = None
    """The state of things in one line."""
    had_fallback: bool | None = None
    """When assigned: some requirement got other than its first choice. Otherwise: more than one was tried."""
    feasible: bool | None = None
    """For a request without a place: whether it would get one once others have freed what they hold."""
    devices: int | None = None
    """How many accelerators all its pods have together, or else ask for as their first choice. Absent for none."""
    prerequisites: Prerequisites | None = None
    """The state of `after` and `startAfter`; only where one of them is set."""
    requirements: Requirements = ()
    """Every requirement, placed or not."""
    group: PodGroup | None = None
    """The pods of a WorkloadAssignment."""
    remedies: Annotated[tuple[Remedy, ...], items(MAX_REMEDIES)] = ()
    """What would help, the smallest change first."""
    warnings: Annotated[tuple[Message, ...], items(MAX_WARNINGS)] = ()
    """What is valid in the spec but probably a mistake, such as `memory: 64m`. Each starts with its field."""
    report: Report | None = None
    """The cluster's devices and the user's limits; only for a dry run with the annotation `usher.dev/report`."""
    queue: QueuePosition | None = None
    """Its place in the queue and its expected start, while it waits."""
    outlook: Outlook | None = None
    """The work in its way, while it waits."""
    provisioning: Provisioning | None = None
    """The new nodes that it waits for."""
    preemption: Preemption | None = None
    """The work that it waits to see stopped."""
    sharing: Sharing | None = None
    """Its account and its rank; only where accounts exist or preemption is on."""
    in_force: InForce | None = None
    """Its time limits and pod defaults; only where a policy sets any."""
    held_by: HeldBy | None = None
    """The hold that keeps it suspended. Only an administrator can lift it."""
    unsuitable_pools: Annotated[tuple[UnsuitablePool, ...], items(64, key="name")] = ()
    """The pools that it skips for now, because their nodes could not take its pods."""
    reserved_since: Instant | None = None
    """When nodes were first reserved for it."""
    reserved_until_placed: bool | None = None
    """True if that reservation does not lapse after an hour, because other work can fill the nodes meanwhile."""
    attempt: Annotated[int, Field(exclude_if=lambda value: not value)] = 0
    """The current or last run, from 1. It never goes back."""
    retries: int = 0
    """Counted retries spent."""
    history: Annotated[tuple[PastRun, ...], items(MAX_HISTORY)] = ()
    """The last runs that ended badly, oldest first."""
    output: Output | None = None
    """The last lines that the latest failed attempt printed. They stay when its pods are gone."""
    error: Error | None = None
    """Why it failed; only in phase `Failed`."""
    conditions: Conditions = ()
    """`Reconciling`, `Stalled`, `Assigned`, `Ready`, `Complete` and `Failed`, as kstatus reads them."""
    url: Annotated[str, StringConstraints(max_length=512)] | None = None
    """A server's address inside the cluster."""
    update: Update | None = None
    """An edit of a running server that has not taken effect yet."""
    activity: Activity | None = None
    """What is known of a server's use."""
    idle: bool | None = None
    """Whether a server was suspended for being idle."""
    timed_out: bool | None = None
    """Whether a server was suspended because it reached its `attemptTimeout`."""
    stopping: Stopping | None = None
    """Why the pods are being stopped."""
    run_id: Text | None = None
    """The `runId` that this run belongs to."""
    pending_since: Instant | None = None
    """When it began to wait for a place."""
    placed_at: Instant | None = None
    """When this attempt got its place."""
    started_at: Instant | None = None
    """When all pods of this attempt had started."""
    next_attempt_at: Instant | None = None
    """When the back-off ends."""
    finished_at: Instant | None = None
    """When it succeeded or failed."""
    edited: bool | None = None
    """True if a finished session's spec is no longer the one that it ran with. A new `runId` runs the new spec."""
    finished_spec_hash: Text | None = None
    """A digest of the spec with which a session finished."""
    consecutive_failures: int | None = None
    """Failures in a row, counted or not. They set the back-off."""
    terms: Terms | None = None
    """The parts of the spec that hold for this attempt."""
    pod_spec_hash: Text | None = None
    """A digest of what the pods were made from."""
    meaning_hash: Text | None = None
    """Digests of what that meant, for a server. An edit that means the same restarts nothing."""
    defaults_hash: Text | None = None
    """A digest of the `podDefaults` that the pods were planned with."""
    spec_hash: Text | None = None
    """A digest of the spec with which a server failed or went idle. An edit starts it again."""

    @property
    def hold(self) -> Provisioning | Preemption | None:
        """What the request waits for while places are held for it: new nodes, or other work to stop."""
        return self.provisioning or self.preemption

    @property
    def held(self) -> tuple[RequirementStatus, ...]:
        return self.hold.held if self.hold else ()
