"""Reads an AssignmentPolicy into a value that can say which requesters it applies to."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from usher.accelerators import Device, covers, plugin_resource
from usher.api.fields import explain, seconds
from usher.api.names import Json
from usher.api.policy import AppliesTo, PolicySpec
from usher.api.quantity import to_amount
from usher.model.pods.occupant import Requester
from usher.model.pods.selectors import Labels, Selector, read_selector, selects
from usher.model.policies.settings import NO_SETTINGS, Hold, PolicySettings, read_hold, read_settings

_Number = TypeVar("_Number", int, float)

ALL_DEVICES = "accelerators"
PLAIN_KEYS = ("cpu", "memory", "ephemeral-storage", ALL_DEVICES)
# A quota charges these amounts, those of the built-in shape Standard, for a pod that asks for none of the resource.
DEFAULT_CHARGES = {"cpu": 2000, "memory": 8 * 2**30}
# Quota keys that begin with one of these count no device. The last four are keys of a ResourceQuota, and limit nothing.
_NO_DEVICE_PREFIXES = ("hugepages-", "pods", "count/", "requests.", "limits.")


# A device of which Usher cannot tell the model is charged under the names of all that it may be, joined by this.
_OR = " or "


def one_of(models: Iterable[str]) -> str:
    return _OR.join(sorted({each for joined in models for each in joined.split(_OR)}))


def may_be(key: str, model: str) -> bool:
    """Says whether a key counts a device that is charged under this name, which may come from `one_of`."""
    return covers(key, model) or (_OR in model and any(covers(key, each) for each in model.split(_OR)))


def names_a_resource(key: str) -> bool:
    """Says whether a quota key is an extended resource.

    An accelerator type may have a slash too, but it has no domain name before the slash.
    """
    domain, slash, _ = key.partition("/")
    _, dot, top_level = domain.rpartition(".")
    return bool(slash and dot) and top_level.isalpha()


def _may_name_a_device(key: str) -> bool:
    return key not in PLAIN_KEYS and not key.startswith(_NO_DEVICE_PREFIXES)


class Budget(NamedTuple):
    # In seconds.
    period: float
    hours: Mapping[str, float]


@dataclass(frozen=True)
class Policy:
    name: str
    namespaces: frozenset[str] = frozenset()
    namespace_selector: Selector = ()
    users: frozenset[str] = frozenset()
    except_users: frozenset[str] = frozenset()
    kinds: tuple[str, ...] = ()
    per: str = "User"
    max_assignments: int | None = None
    quota: Mapping[str, int] = field(default_factory=dict)
    allowed: tuple[str, ...] | None = None
    max_priority: int | None = None
    denied_users: frozenset[str] = frozenset()
    denied_namespaces: frozenset[str] = frozenset()
    require_user: bool = False
    allowed_uncounted: tuple[str, ...] = ()
    # If this is False, requests without a user count for every user in their namespace.
    counts_no_user_separately: bool = False
    guarantee: Mapping[str, int] = field(default_factory=dict)
    # The spec has a guarantee that would go to every user. Since a user's name is free text, it is not honoured.
    has_unbounded_guarantee: bool = False
    weight: float | None = None
    budget: Budget | None = None
    unpreemptible_quota: Mapping[str, int] = field(default_factory=dict)
    settings: PolicySettings = NO_SETTINGS
    hold: Hold | None = None
    # If the policy cannot be read, this says why. It then refuses every request that it applies to.
    problem: str | None = None

    def applies_to(self, requester: Requester, namespace_labels: Labels) -> bool:
        return (
            (not self.namespaces or requester.namespace in self.namespaces)
            and (not self.users or requester.user in self.users)
            and requester.user not in self.except_users
            and (not self.kinds or requester.kind in self.kinds)
            and selects(self.namespace_selector, namespace_labels)
        )

    @property
    def has_settings(self) -> bool:
        """Whether it changes how a request is read."""
        return self.settings is not NO_SETTINGS or self.hold is not None

    @property
    def makes_accounts(self) -> bool:
        return bool(self.guarantee) or self.weight is not None

    @property
    def limits_devices(self) -> bool:
        if self.allowed is not None or self.budget or self.unpreemptible_quota:
            return True
        return ALL_DEVICES in self.quota or any(map(_may_name_a_device, self.quota))

    @property
    def counts_own_claims(self) -> bool:
        """Whether it counts the devices that a pod gets through the `resourceClaims` of its own template."""
        return "ResourceClaims" not in self.allowed_uncounted

    @property
    def limits_models(self) -> bool:
        keys = (*self.quota, *(self.budget.hours if self.budget else ()))
        return self.allowed is not None or any(
            _may_name_a_device(key) and not names_a_resource(key) and not key.startswith("rdma/") for key in keys
        )

    def allows(self, model: str) -> bool:
        return self.allowed is None or any(covers(key, model) for key in self.allowed)

    def limits(self, device: Device) -> bool:
        """Says whether the policy forbids this kind of device, or has a quota that counts it."""
        keys = (*self.quota, *self.unpreemptible_quota, *(self.budget.hours if self.budget else ()))
        return not self.allows(device.name) or any(
            key in (ALL_DEVICES, plugin_resource(device.resource)) or covers(key, device.name) for key in keys
        )

    def counts_together(self, requester: Requester, other: Requester) -> bool:
        """Says whether the other's usage is added to the requester's, given that the policy applies to both."""
        if self.per == "User" and (requester.user and other.user):
            return requester.user == other.user
        if self.per == "User" and self.counts_no_user_separately and requester.user != other.user:
            return False
        return self.per == "Policy" or requester.namespace == other.namespace

    def subject(self, requester: Requester) -> str:
        """Names the user, namespace or whole policy under which this requester's usage is added up."""
        if self.per == "Policy":
            return "everyone"
        return f"user {requester.user}" if self.per == "User" and requester.user else f"namespace {requester.namespace}"


def read_policy(body: Json) -> Policy:
    name, given = body["metadata"]["name"], body.get("spec") or {}
    try:
        spec = PolicySpec.model_validate(given)
        quota = _read_quota(spec.quota or {})
    except ValueError as error:
        scope = AppliesTo()
        with suppress(ValidationError):
            scope = AppliesTo.model_validate(given.get("appliesTo") or {})
        problem = explain(error) if isinstance(error, ValidationError) else f"spec.quota: {error}"
        return replace(_scoped(name, scope), problem=problem)
    is_unbounded = bool(spec.guarantee) and spec.per == "User" and not spec.applies_to.users
    return replace(
        _scoped(name, spec.applies_to),
        per=spec.per,
        max_assignments=spec.max_assignments,
        quota=quota,
        allowed=spec.allowed_accelerators,
        max_priority=spec.max_priority,
        denied_users=frozenset(map(str.casefold, spec.denylist.users if spec.denylist else ())),
        denied_namespaces=frozenset(map(str.lower, spec.denylist.namespaces if spec.denylist else ())),
        require_user=spec.require_user,
        allowed_uncounted=spec.allowed_uncounted,
        counts_no_user_separately=spec.without_user == "CountSeparately",
        guarantee={} if is_unbounded else spec.guarantee or {},
        has_unbounded_guarantee=is_unbounded,
        weight=spec.weight,
        budget=Budget(seconds(spec.budget.period), _device_keys(spec.budget.hours)) if spec.budget else None,
        unpreemptible_quota=_device_keys(spec.unpreemptible_quota or {}),
        settings=read_settings(name, spec),
        hold=read_hold(name, spec.hold),
    )


def _device_keys(given: Mapping[str, _Number]) -> dict[str, _Number]:
    return {ALL_DEVICES if key.lower() == ALL_DEVICES else key: amount for key, amount in given.items()}


def _scoped(name: str, scope: AppliesTo) -> Policy:
    return Policy(
        name,
        frozenset(map(str.lower, scope.namespaces)),
        read_selector(scope.namespace_selector.to_json()) if scope.namespace_selector else (),
        frozenset(map(str.casefold, scope.users)),
        frozenset(map(str.casefold, scope.except_users)),
        scope.kinds,
    )


def _read_quota(given: Mapping[str, str]) -> dict[str, int]:
    quota: dict[str, int] = {}
    for typed, quantity in given.items():
        key = typed.lower() if typed.lower() in PLAIN_KEYS else typed
        amount = to_amount(key, quantity, round_down=True)
        quota[key] = min(amount, quota.get(key, amount))
    return quota
