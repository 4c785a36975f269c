"""The report in a dry run's status, for users who may read neither nodes nor policies."""

from typing import Annotated

from pydantic import Field

from usher.api.fields import Duration, Message, Model, Text, items
from usher.api.usage import UsageReport

MAX_REPORT_ENTRIES = 128


class AcceleratorReport(Model):
    """The devices of one model, in the whole cluster."""

    name: Text
    """The model, or the resource if the model is not identified."""
    identified: bool
    """Whether the model is identified."""
    vendor: Text
    """The vendor."""
    variant: Text
    """The variant."""
    resource: Text
    """The resource that the nodes advertise."""
    memory_bytes: int | None = None
    """The nominal memory of each device."""
    nodes: int
    """How many nodes have it."""
    free: int
    """How many devices are free."""
    used: int
    """How many are in use by anyone's pods."""
    unavailable: int
    """How many are idle on nodes that take no pods, or are unhealthy."""
    unhealthy: int
    """How many of those the device plugin does not offer."""
    set_aside: int = 0
    """How many of the unavailable ones are on nodes that are set aside as bad."""
    in_maintenance: int = 0
    """How many of the unavailable ones are on nodes under maintenance."""
    stranded: int = 0
    """How many of the free ones have too little CPU or memory left on their node to be of use."""
    most_free_on_a_node: int
    """The most that one node has free."""


class LimitReport(Model):
    """One limit, and how much of it is in use."""

    key: Text
    """What it limits."""
    limit: Text
    """The limit, as a quantity."""
    used: Text
    """How much is in use."""


_Limits = Annotated[tuple[LimitReport, ...], items(MAX_REPORT_ENTRIES)]


class TimeLimitReport(Model):
    """The default and the maximum of a time limit."""

    default: Duration | None = None
    """The limit of a request that sets none."""
    max: Duration | None = None
    """The most that a request may ask for."""


class PolicyReport(Model):
    """One policy that applies to the dry run's user and namespace."""

    name: Text
    """The policy's name."""
    subject: Annotated[str, Field(max_length=512)]
    """Whose usage is added up: `user NAME`, `namespace NAME` or `everyone`, with a note if others count too."""
    kinds: Annotated[tuple[Text, ...], items(3)] = ()
    """The kinds of request that it applies to. Absent, all."""
    limits: _Limits = ()
    """Its `maxAssignments`, under the key `assignments`, and its quota."""
    allowed_accelerators: Annotated[tuple[Text, ...], Field(max_length=256)] | None = None
    """As in the policy."""
    max_priority: int | None = None
    """As in the policy."""
    attempt_timeout: TimeLimitReport | None = None
    """As in the policy."""
    idle_timeout: TimeLimitReport | None = None
    """As in the policy."""
    allowed_strategies: Annotated[tuple[Text, ...], items(2)] = ()
    """As in the policy."""
    denial: Message | None = None
    """Why it refuses every request of this user, if it does."""


class Report(Model):
    """What `usher quota`, `usher usage` and `usher accelerators` show."""

    accelerators: Annotated[tuple[AcceleratorReport, ...], items(MAX_REPORT_ENTRIES)] = ()
    """The cluster's devices, by model."""
    policies: Annotated[tuple[PolicyReport, ...], items(MAX_REPORT_ENTRIES)] = ()
    """The policies that apply."""
    resource_quotas: _Limits = ()
    """The limits on pods in the namespace's ResourceQuotas. Each key begins with the quota's name."""
    usage: UsageReport | None = None
    """Only for a dry run that also has the annotation `usher.dev/usage`."""
