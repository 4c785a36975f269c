"""Finds where a request asks for more than a policy's time limits and strategies allow, and the edit that mends it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from usher.api.names import Json
from usher.api.status import Action, Reason
from usher.model.pods.pod_rules import REQUIRED
from usher.model.policies.settings import NO_SETTINGS, TimeRule, length_of
from usher.model.requests.pod_defaults import read_pod_defaults
from usher.model.requests.request import Request, Requirement
from usher.model.requests.template import estimate
from usher.model.snapshot import Snapshot


class BrokenRule(NamedTuple):
    reason: Reason
    message: str
    # These describe the edit, and make it in a copy of the stored spec.
    action: Action
    remedy: str
    mend: Callable[[Json], None]


def blocked_by_administrator(request: Request, snapshot: Snapshot) -> str | None:
    """Says why the request cannot start whatever its owner changes."""
    if hold := request.settings.hold:
        return f"policy {hold.policy} holds it: {hold.reason}"
    for each in () if request.is_as_written else request.settings.pod_defaults:
        if isinstance(problem := read_pod_defaults(each, snapshot.catalog), str):
            return f"policy {each.policy} has podDefaults that no pod could have: {problem}"
    return None


def broken_rules(request: Request, snapshot: Snapshot) -> list[BrokenRule]:
    if (settings := request.settings) is NO_SETTINGS:
        return []
    return [
        *_over_maximum("attemptTimeout", request.spec.attempt_timeout, settings.attempt_timeout),
        *_over_maximum("idleTimeout", request.server.idle_timeout if request.server else None, settings.idle_timeout),
        *_forbidden_strategy(request),
        *_spreading_templates(request, snapshot),
    ]


def _over_maximum(field: str, own: str | None, rule: TimeRule) -> Iterator[BrokenRule]:
    if rule.maximum and rule.is_exceeded_by(own):
        most, policy = rule.maximum
        asked = own if length_of(own) < math.inf else f"{own}, which is no limit"
        message = f"spec.{field} is {asked}, and policy {policy} allows at most {most}"
        remedy = f"set {field} to {most} instead of {own}"
        yield BrokenRule("TimeLimitTooLong", message, "ShortenTimeLimit", remedy, partial(_set, field, most))


def _forbidden_strategy(request: Request) -> Iterator[BrokenRule]:
    own = request.strategy
    if rule := next((each for each in request.settings.allowed_strategies if own not in each.strategies), None):
        other = rule.strategies[0]
        message = f"spec.strategy is {own}, and policy {rule.policy} allows only {other}"
        remedy = f"set strategy to {other} instead of {own}"
        yield BrokenRule("StrategyNotAllowed", message, "ChangeStrategy", remedy, partial(_set, "strategy", other))


def _spreading_templates(request: Request, snapshot: Snapshot) -> Iterator[BrokenRule]:
    """A pod that keeps others off its node spreads as the strategy does. What `podDefaults` adds is not counted."""
    policy = next(
        (each.policy for each in request.settings.allowed_strategies if "Spread" not in each.strategies), None
    )
    for index, requirement in enumerate(request.requirements if policy else ()):
        if not _may_spread(requirement.own_template.pod["spec"]):
            continue
        profile = estimate(requirement.own_template, request.namespace)
        footprint, wants_devices = profile.footprint, requirement.candidates[0].wanted is not None
        has_anti_affinity = footprint.anti_affinity or footprint.domain_anti_affinity
        for is_set, field, words, drop in (
            (has_anti_affinity, "affinity.podAntiAffinity", "required pod anti-affinity", _drop_anti_affinity),
            (profile.spread, "topologySpreadConstraints", "required spread", _drop_spread),
            (footprint.host_ports and wants_devices, "containers", "host ports", _drop_host_ports),
        ):
            if is_set and not _takes_whole_nodes(requirement, snapshot):
                path = "spec" if request.server else f"spec.requirements[{index}]"
                message = (
                    f"{path}.template.spec.{field}: its {words} would spread the pods, and policy {policy} allows"
                    " that only for pods that take all of a node's devices"
                )
                remedy = f"do without the {words}" + (
                    f" of {requirement.name}" if len(request.requirements) > 1 else ""
                )
                mend = partial(_in_template, None if request.server else index, drop)
                yield BrokenRule("StrategyNotAllowed", message, "ChangeStrategy", remedy, mend)


def _may_spread(pod: Json) -> bool:
    """A quick look, which spares most templates a full reading."""
    containers = (*pod["containers"], *pod.get("initContainers", ()))
    return "affinity" in pod or "topologySpreadConstraints" in pod or any("ports" in each for each in containers)


def _takes_whole_nodes(requirement: Requirement, snapshot: Snapshot) -> bool:
    return all(
        candidate.wanted is not None
        and all(
            device.takes_whole_node or (candidate.per_pod or 1) >= device.count
            for device in snapshot.supply.devices
            if candidate.accepts(device)
        )
        for candidate in requirement.candidates
    )


def _set(field: str, value: str, spec: Json) -> None:
    spec[field] = value


def _in_template(index: int | None, change: Callable[[Json], None], spec: Json) -> None:
    change((spec if index is None else spec["requirements"][index])["template"]["spec"])


def _drop_anti_affinity(pod: Json) -> None:
    del pod["affinity"]["podAntiAffinity"][REQUIRED]


def _drop_spread(pod: Json) -> None:
    constraints = pod["topologySpreadConstraints"]
    constraints[:] = [each for each in constraints if each.get("whenUnsatisfiable") != "DoNotSchedule"]


def _drop_host_ports(pod: Json) -> None:
    """On the host's network, every port that is listed is a host port."""
    for container in (*pod["containers"], *(pod.get("initContainers") or ())):
        if pod.get("hostNetwork"):
            container.pop("ports", None)
        for port in container.get("ports") or ():
            port.pop("hostPort", None)
