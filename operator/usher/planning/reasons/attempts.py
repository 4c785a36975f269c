"""Builds the `attempted` list of a requirement's status, which says what became of each candidate."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from usher.accelerators import Device, claim_selector
from usher.api.fields import one_line
from usher.api.status import (
    MAX_ATTEMPTED,
    Admitted,
    Assigned,
    Attempted,
    DeviceClaim,
    Outcome,
    OwnClaims,
    Reason,
    RequirementStatus,
)
from usher.model.pods.resources import to_quantities
from usher.model.requests.request import Candidate, Requirement
from usher.model.wording import listed
from usher.planning.context import NEW_NODE_MARK, PlanContext
from usher.planning.filters import arm_taint, uncharged_devices
from usher.planning.filters.pod_rule import UnmetRule
from usher.planning.quota import exceeded
from usher.planning.reasons.rejection import Rejection
from usher.planning.reasons.why_not import why_not
from usher.planning.search.combinations import FallbackLevel, Placement, Search
from usher.planning.search.feasible_nodes import FeasibleNodes

LIMIT_REACHED = Rejection("SearchLimitReached", "the search for a way to fit all requirements together was cut short")
FALLS_BACK_WITH = "it falls back together with"
# The messages of all candidates share this many characters, which keeps the largest status under 256 KiB.
_MESSAGE_SPACE = 24 * 1024
_NAME_LENGTH = 63
# A status lists at most this many models, and classes, for the claims of a template.
_MOST_MODELS = 16


def attempt(candidate: Candidate, reason: Reason, message: str = "") -> Attempted:
    return Attempted(accelerator=one_line(candidate.name, _NAME_LENGTH), reason=reason, message=message)


def node_sets_at(search: Search, requirement: Requirement, number: int, level: FallbackLevel) -> list[FeasibleNodes]:
    return search.node_sets(requirement, number, level, grow=bool(search.context.snapshot.catalog.pools))


def why_not_alone(search: Search, requirement: Requirement, number: int, level: FallbackLevel) -> Rejection | None:
    node_sets = node_sets_at(search, requirement, number, level)
    if rejection := why_not(search.context, requirement, level[requirement.name], node_sets):
        return rejection
    unmet = search.unmet_alone(node_sets)
    return unmet and _for_unmet_rule(unmet, requirement)


def why_not_together(
    search: Search, requirement: Requirement, number: int, level: FallbackLevel, placed: Mapping[str, Placement]
) -> Rejection | None:
    """Says why a candidate that suits a requirement alone cannot be used along with the placed requirements.

    It checks joint fallback, quota and rules about other pods. It does not check whether the nodes have room.
    """
    node_sets = [each.node_set for name, each in placed.items() if name not in level]
    for each in search.context.request.requirements:
        if each.name not in level or (each.name not in placed and each.name != requirement.name):
            continue
        if each.name != requirement.name and (rejection := why_not_alone(search, each, number, level)):
            return Rejection(rejection.reason, f"{FALLS_BACK_WITH} {each.name}: {rejection.message}")
        viable = [node_set for node_set in node_sets_at(search, each, number, level) if node_set.is_viable()]
        charges = [each.charge for each in node_sets]
        node_sets += sorted(
            viable, key=lambda node_set: bool(exceeded(search.context.allowances, [*charges, node_set.charge]))
        )[:1]
    if excess := exceeded(search.context.allowances, [each.charge for each in node_sets]):
        others = listed([name for name in placed if name != requirement.name], most=3)
        return Rejection(excess.reason, f"{excess.message} together with {others}")
    unmet = search.unmet_together(requirement, level[requirement.name])
    return unmet and _for_unmet_rule(unmet, requirement)


def _for_unmet_rule(unmet: UnmetRule, requirement: Requirement) -> Rejection:
    if unmet.requirement.name != requirement.name:
        return Rejection(unmet.reason, f"together with it, {unmet.requirement.name} does not fit: {unmet.message}")
    so_far = f"{unmet.placed} of {requirement.replicas} pods fit: " if requirement.replicas > 1 else ""
    return Rejection(unmet.reason, so_far + unmet.message, unmet.placed)


def with_circumstances(rejection: Rejection, context: PlanContext, beside: Sequence[str] = ()) -> Rejection:
    """Adds to the message that the reason holds only beside other requirements, or only in one topology domain."""
    circumstances = [f"beside {listed(beside, most=3)}"] if beside else []
    if context.domain is not None:
        key = context.request.topology_key
        circumstances.append(f"on {context.domain}" if context.request.single_node else f"in {key}={context.domain}")
    return rejection._replace(message=f"{' '.join(circumstances)}, {rejection.message}") if circumstances else rejection


def no_room_together(candidate: Candidate) -> Rejection:
    subject = f"on {candidate.name} it" if candidate.wanted else "it"
    return Rejection("InsufficientResources", f"{subject} fits alone, but not together with the other requirements")


def placed_status(search: Search, requirement: Requirement, placed: Mapping[str, Placement]) -> RequirementStatus:
    placement, attempted = placed[requirement.name], []
    for number, level in enumerate(islice(search.levels(requirement), min(placement.level, MAX_ATTEMPTED - 1))):
        rejection = (
            why_not_alone(search, requirement, number, level)
            or why_not_together(search, requirement, number, level, placed)
            or (LIMIT_REACHED if search.context.work_limit.cut_short else no_room_together(level[requirement.name]))
        )
        attempted.append(
            attempt(level[requirement.name], rejection.reason, with_circumstances(rejection, search.context).message)
        )
    attempted.append(attempt(placement.node_set.candidate, "Assigned"))
    return RequirementStatus(
        name=requirement.name,
        requested=requirement.requested,
        attempted=tuple(attempted),
        assigned=_assigned(placement),
    )


def shortened(statuses: Iterable[RequirementStatus]) -> tuple[RequirementStatus, ...]:
    statuses = tuple(statuses)
    messages = [each.message for status in statuses for each in status.attempted]
    if sum(map(len, messages)) <= _MESSAGE_SPACE:
        return statuses
    length = _MESSAGE_SPACE // len(messages)
    return tuple(
        status.but(attempted=tuple(each.but(message=one_line(each.message, length)) for each in status.attempted))
        for status in statuses
    )


def unavailable(requirements: Sequence[Requirement]) -> Outcome:
    has_fallback = any(len(each.candidates) > 1 for each in requirements)
    return "AllAcceleratorsUnavailable" if has_fallback else "AcceleratorUnavailable"


def _admitted(node_set: FeasibleNodes) -> Admitted | None:
    if node_set.context.request.namespace not in node_set.context.snapshot.resource_quotas:
        return None
    scope, limits = node_set.footprint.scope, node_set.footprint.limits
    return Admitted(
        limits=to_quantities({name: limits[name] for name in ("cpu", "memory", "ephemeral-storage") if name in limits}),
        priority_class_name=scope.priority_class or None,
        terminating=scope.terminating,
    )


def _hides_devices(placement: Placement) -> bool:
    """A container beside the one with the devices may see all of its node's, unless that gets round a policy."""
    node_set = placement.node_set
    context, spec = node_set.context, node_set.requirement.template.pod["spec"]
    if node_set.requirement.is_as_written:
        return False
    if not (context.policies and node_set.option.device and (spec["containers"][1:] or spec.get("initContainers"))):
        return False
    nodes = filter(None, map(context.snapshot.node, set(placement.nodes)))
    devices = {device for node in nodes for device in node.devices}
    return any(uncharged_devices.escaped_policy(each, node_set.cost, context.policies) for each in devices)


def _claims(placement: Placement) -> tuple[DeviceClaim, ...]:
    """One claim for each DeviceClass. Its selector covers the devices of all its pods' nodes."""
    node_set = placement.node_set
    by_class: dict[str, dict[int, Device]] = {}
    for index, name in enumerate(placement.nodes):
        if (device := node_set.option.device_on(node_set.context.node(name))) and device.dra:
            by_class.setdefault(device.dra.device_class, {})[index] = device
    return tuple(
        DeviceClaim(
            device_class=device_class,
            selector=claim_selector(dict.fromkeys(devices.values())) or None,
            pods=() if len(devices) == len(placement.nodes) else tuple(devices),
        )
        for device_class, devices in by_class.items()
    )


def _own_claims(node_set: FeasibleNodes) -> OwnClaims | None:
    taken, quota = node_set.option.taken, node_set.claims.quota
    if not (taken.number or quota):
        return None
    return OwnClaims(
        count=taken.number,
        models=tuple(sorted({each.name for each in taken.devices}))[:_MOST_MODELS],
        resources=to_quantities(dict(taken.room)) or None,
        quota=to_quantities(dict(islice(quota.items(), _MOST_MODELS))) or None,
    )


def _assigned(placement: Placement) -> Assigned:
    node_set = placement.node_set
    device = node_set.option.device
    selector = {each.key: next(iter(each.values)) for each in node_set.candidate.selector}
    for_arm = arm_taint.tolerations(node_set.requirement, node_set.candidate) if node_set.option.has_arm_taint else ()
    settings_of = device if node_set.requirement.gets_device_settings else None
    return Assigned(
        accelerator=node_set.option.model,
        count=node_set.option.count,
        nodes=tuple("" if NEW_NODE_MARK in node else node for node in placement.nodes),
        resources=to_quantities(node_set.cost),
        share=to_quantities(node_set.share) or None,
        resource=device.resource if device and node_set.option.asked_device else None,
        claims=_claims(placement) if node_set.context.snapshot.dra.is_watched else (),
        own_claims=_own_claims(node_set),
        node_selector=(selector | dict(settings_of.node_selector if settings_of else ())) or None,
        tolerations=(*(settings_of.taint_keys if settings_of else ()), *(each.key for each in for_arm)),
        image=node_set.image,
        admitted=_admitted(node_set),
        hides_devices=_hides_devices(placement) or None,
    )
