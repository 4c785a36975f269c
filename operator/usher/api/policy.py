"""AssignmentPolicy: who may have how much."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from usher.api.fields import (
    AnyCase,
    Conditions,
    Duration,
    LabelKey,
    Labels,
    LabelValue,
    Message,
    Model,
    Name,
    Quantities,
    items,
    rules,
)
from usher.api.requests import Template

MAX_USAGE_ENTRIES = 100

_Names = Annotated[tuple[Name, ...], items(4096)]
_Kind = Annotated[Literal["ServerAssignment", "BatchSession", "WorkloadAssignment"], AnyCase()]
_Devices = Annotated[dict[str, Annotated[int, Field(ge=0)]], Field(max_length=64)]
_Strategy = Annotated[Literal["Pack", "Spread"], AnyCase()]
_Uncounted = Annotated[Literal["ResourceClaims", "HostAccess"], AnyCase()]


class SelectorExpression(Model):
    """One test of a label."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            {
                "rule": "(self.operator.lowerAscii() in ['in', 'notin'])"
                " == (has(self.values) && size(self.values) > 0)",
                "message": "In and NotIn need values; Exists and DoesNotExist take none",
                "fieldPath": ".values",
            }
        )
    )

    key: LabelKey
    """The label."""
    operator: Annotated[Literal["In", "NotIn", "Exists", "DoesNotExist"], AnyCase()]
    """`In`, `NotIn`, `Exists` or `DoesNotExist`."""
    values: Annotated[tuple[LabelValue, ...], items(256)] = ()
    """The values, for `In` and `NotIn`."""


class LabelSelector(Model):
    """A standard label selector."""

    match_labels: Labels | None = None
    """Labels that must have these values."""
    match_expressions: Annotated[tuple[SelectorExpression, ...], items(32)] = ()
    """Tests that must all hold."""


class AppliesTo(Model):
    """The requests that a policy binds. Every part that is given must match; with none given, all do."""

    namespaces: _Names = ()
    """Requests in these namespaces."""
    namespace_selector: LabelSelector | None = None
    """Requests in namespaces with these labels."""
    users: _Names = ()
    """Requests of these users. Case is ignored."""
    except_users: _Names = ()
    """Not the requests of these users."""
    kinds: Annotated[tuple[_Kind, ...], items(3)] = ()
    """Any of `ServerAssignment`, `BatchSession` and `WorkloadAssignment`."""


class Denylist(Model):
    """Who gets nothing."""

    users: _Names = ()
    """Denied users. Case is ignored."""
    namespaces: _Names = ()
    """Denied namespaces."""


class Budget(Model):
    """How many device-hours each subject may use. Once they are spent, no new attempt starts. Nothing is stopped."""

    period: Duration
    """The hours are added up over this much time, counting back from now."""
    hours: Annotated[dict[str, Annotated[float, Field(ge=0)]], Field(min_length=1, max_length=64)]
    """Device-hours by type, or by `accelerators` for all devices."""


class TimeLimit(Model):
    """The default and the maximum of one of a request's time limits."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            {
                "rule": "!has(self.default) || !has(self.max) || duration(self.max) == duration('0s')"
                " || (duration(self.default) > duration('0s') && duration(self.default) <= duration(self.max))",
                "message": "must not be longer than max, and 0s is no limit",
                "fieldPath": ".default",
            }
        )
    )

    default: Duration | None = None
    """The limit of a request that sets none. Unset, it is `max`."""
    max: Duration | None = None
    """A request that asks for more, or for no limit, waits. `0s` is no maximum."""


class AdminHold(Model):
    """Keeps requests suspended, whatever their owners do."""

    reason: Annotated[str, StringConstraints(min_length=1, max_length=512)]
    """Why, for the owners to read."""
    names: _Names = ()
    """Only the requests with these names. With neither this nor `arrays`, all that the policy applies to."""
    arrays: _Names = ()
    """Only the sessions of the SessionArrays with these names."""


class PolicySpec(Model):
    """Who may have how much. Every policy that applies must allow a request."""

    applies_to: AppliesTo = AppliesTo()
    """The requests that it binds. Every part that is given must match; with none given, all do."""
    per: Annotated[Literal["User", "Namespace", "Policy"], AnyCase()] = "User"
    """Whose usage is added up: each `User`'s, each `Namespace`'s, or all under the `Policy`."""
    without_user: Annotated[Literal["CountForEveryone", "CountSeparately"], AnyCase()] | None = None
    """How `per: User` counts requests without a user. `CountForEveryone`, the default, adds them to each user in their
    namespace, since they could be anyone's. `CountSeparately` gives them limits of their own in each namespace."""
    max_assignments: Annotated[int, Field(ge=0)] | None = None
    """How many requests may hold nodes at one time."""
    quota: Quantities | None = None
    """Limits by `cpu`, `memory`, `accelerators` (all devices), an extended resource, or a type: `A100` covers both
    sizes, and no slice."""
    guarantee: _Devices | None = None
    """The devices that each subject can always get back, by type. The types must not overlap, and must be within
    `quota`. With `per: User`, it is honoured only for the users in `appliesTo.users`."""
    weight: Annotated[float, Field(ge=0, le=1_000_000)] | None = None
    """Each subject's part of the devices that nobody is guaranteed, compared with other accounts. Unset, it is 1."""
    budget: Budget | None = None
    """How many device-hours each subject may use."""
    unpreemptible_quota: _Devices | None = None
    """Limits on the devices of work that cannot be stopped, by type, or by `accelerators` for all devices."""
    allowed_accelerators: Annotated[tuple[Name, ...], Field(max_length=256)] | None = None
    """The types that may be used. Absent: all. Empty: CPU only."""
    allowed_uncounted: Annotated[tuple[_Uncounted, ...], items(2)] = ()
    """Ways of getting devices that Usher cannot count, and that this policy allows although it limits devices:
    `ResourceClaims`, and `HostAccess`, such as a privileged container."""
    max_priority: Annotated[int, Field(ge=0, le=100)] | None = None
    """A higher priority is treated as this."""
    denylist: Denylist | None = None
    """Who gets nothing."""
    require_user: bool = False
    """Whether a request without `spec.user` is denied."""
    attempt_timeout: TimeLimit | None = None
    """The default and the maximum of `attemptTimeout`. Of several policies, the shortest of each counts."""
    idle_timeout: TimeLimit | None = None
    """The default and the maximum of a server's `idleTimeout`. Of several policies, the shortest of each counts."""
    allowed_strategies: Annotated[tuple[_Strategy, ...], Field(min_length=1, max_length=2)] | None = None
    """The values of `strategy` that may be used. Without `Spread`, a template may not spread its pods either."""
    pod_defaults: Template | None = None
    """A pod template that lies under each request's own, whose values win. A container without a name stands for the
    request's main container."""
    hold: AdminHold | None = None
    """Keeps the requests suspended until it is removed. Those that run are stopped."""


class SubjectUsage(Model):
    """What one subject holds."""

    subject: Annotated[str, Field(max_length=512)]
    """`user NAME`, `namespace NAME` or `everyone`."""
    assignments: int
    """Its requests that hold nodes."""
    used: Quantities | None = None
    """Its `cpu`, `memory` and `accelerators`, and its use of each other quota key."""


class PolicyStatus(Model):
    """What is held under a policy."""

    observed_generation: int = -1
    """The generation that this status speaks of."""
    warning: Message | None = None
    """All that is wrong with the policy, or probably a mistake."""
    usage: Annotated[tuple[SubjectUsage, ...], items(MAX_USAGE_ENTRIES, key="subject")] = ()
    """The subjects that hold the most."""
    conditions: Conditions = ()
    """`Ready`, which is false if the policy cannot be read or its guarantee is wrong, and two warnings:
    `UnknownAccelerator`, for a likely typo, and `Overcommitted`, for guarantees that exceed the cluster."""
