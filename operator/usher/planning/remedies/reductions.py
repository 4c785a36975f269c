"""Lists the amounts of a requirement that a remedy may reduce. No amount is reduced to zero."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.pods.resources import Resources, describe, figure
from usher.model.policies.policy import DEFAULT_CHARGES
from usher.model.requests.request import Request, Requirement
from usher.model.wording import count, names_requirements
from usher.planning.remedies.edits import (
    Where,
    add_request,
    cap_devices,
    cap_limits,
    containers_of,
    needs_in,
    set_replicas,
    set_resource,
)

_MI = 2**20
# A remedy leaves a container at least this much of each resource, and tries sizes in steps of the same amount.
STEPS = {"cpu": 100, "memory": 128 * _MI, "ephemeral-storage": 128 * _MI}

_LIMIT = "limits."


class Reduction(NamedTuple):
    """One amount of one requirement that can be reduced, with functions to apply and to describe a new value."""

    requirement: str
    # This is "replicas", "devices", the name of a resource, or "limits." followed by the name of a resource.
    dimension: str
    asked: int
    step: int
    apply: Callable[[Json, int], None]
    describe_at: Callable[[int], str]

    @property
    def least(self) -> int:
        return min(self.asked, self.step)


def reductions_for(
    request: Request, requirement: Requirement, limited: Collection[str], charged: Collection[str], share: Resources
) -> list[Reduction]:
    """`limited` names the resources whose limits a ResourceQuota counts. Other limits never block a pod.

    `charged` names the resources that a policy counts, with a default for a pod that asks for none. `share` is what the
    container with the devices would get of its node under `nodeShare`.
    """
    name, first = requirement.name, requirement.candidates[0].wanted
    pod = f"{name} pod" if names_requirements(request) else "pod"
    per_pod = f" per {pod}" if names_requirements(request) or requirement.replicas > 1 else ""

    def reduction(
        dimension: str, asked: int, change: Callable[[Json, int], None], describe_at: Callable[[int], str]
    ) -> Reduction:
        def apply(spec: Json, value: int) -> None:
            change(needs_in(spec, request.kind, name), value)

        return Reduction(name, dimension, asked, STEPS.get(dimension.removeprefix(_LIMIT), 1), apply, describe_at)

    def replicas(value: int) -> str:
        return f"run {count(value, pod)} instead of {requirement.replicas}"

    reductions = [reduction("replicas", requirement.replicas, set_replicas, replicas)]
    variant = (first.variant if first else None) or "device"
    # A TPU count must match the size of a node, so `substitutions.smaller_nodes` changes it instead.
    if variant != "TPU":
        counts = [each.per_pod or 1 for each in requirement.candidates if each.wanted] or [0]

        def devices(value: int) -> str:
            if requirement.template.device_holders > 1:
                return f"ask for at most {count(value, variant)} in each container{per_pod.replace(' per ', ' of a ')}"
            if value >= counts[0]:
                return f"let the fallbacks ask for at most {count(value, variant)}{per_pod}"
            return f"ask for {count(value, variant)}{per_pod} instead of {counts[0]}"

        cap = partial(cap_devices, resources=requirement.template.device_resources)
        reductions.append(reduction("devices", max(counts), cap, devices))
    # The other extended resources of a pod that Usher did not write may be devices that it does not know.
    extended = (each for each in requirement.profile.footprint.cost if "/" in each and requirement.is_as_written)
    for resource in (*STEPS, *extended):
        requests = requests_by_container(requirement, resource) or defaulted(requirement, resource)
        if resource in share:
            requests["containers", requirement.template.device_container] = share[resource]
        if requests:
            change, describe_at = (
                partial(_cap_resource, requests, resource),
                partial(_describe_request, requests, resource, per_pod),
            )
            reductions.append(reduction(resource, max(requests.values()), change, describe_at))
        elif resource in charged and resource not in requirement.profile.footprint.cost:
            describe_at = partial(_describe_new_request, resource, per_pod)
            reductions.append(
                reduction(resource, DEFAULT_CHARGES[resource], partial(add_request, resource), describe_at)
            )
        if resource in limited and (highest := _highest_loose_limit(requirement, resource)):
            describe_at = partial(_describe_limit, resource, per_pod)
            reductions.append(reduction(_LIMIT + resource, highest, partial(cap_limits, resource), describe_at))
    return [each for each in reductions if each.asked > each.least]


def _highest_loose_limit(requirement: Requirement, resource: str) -> int:
    """Returns the highest limit that is above its request. A limit that equals its request is reduced with it."""
    limits = (
        (to_amount(resource, each.get("resources", {}).get("limits", {}).get(resource, 0)), request_of(each, resource))
        for each in containers_of(requirement.template.pod)
    )
    return max((limit for limit, request in limits if limit > request), default=0)


def _describe_limit(resource: str, per_pod: str, most: int) -> str:
    return f"limit each container{per_pod.replace(' per ', ' of a ')} to {describe(resource, most)}"


def requests_by_container(requirement: Requirement, resource: str) -> dict[Where, int]:
    """Returns how much of a resource each container requests, and the pod itself if it has pod-level resources.

    A container that `podDefaults` has added is left out, because the request has no entry for it to edit.
    """
    spec, own = requirement.template.pod["spec"], requirement.own_template.pod["spec"]
    holders = {("", 0): spec} | {
        (field, index): each
        for field in ("containers", "initContainers")
        for index, each in enumerate(spec.get(field, ())[: len(own.get(field, ()))])
    }
    return {where: amount for where, holder in holders.items() if (amount := request_of(holder, resource))}


def defaulted(requirement: Requirement, resource: str) -> dict[Where, int]:
    """Returns the amount that a pod's only container gets without requesting it, presumably from a LimitRange."""
    spec, amount = requirement.template.pod["spec"], requirement.profile.footprint.cost.get(resource)
    is_alone = len(spec["containers"]) == 1 and not {"initContainers", "runtimeClassName", "overhead"} & spec.keys()
    return (
        {("containers", 0): amount} if amount and is_alone and not requests_by_container(requirement, resource) else {}
    )


def _cap_resource(requests: Mapping[Where, int], resource: str, needs: Json, most: int) -> None:
    for where, asked in requests.items():
        if asked > most:
            set_resource(needs, where, resource, most)


def _describe_request(requests: Mapping[Where, int], resource: str, per_pod: str, most: int) -> str:
    if len(requests) > 1:
        return f"ask for at most {describe(resource, most)} in each container{per_pod.replace(' per ', ' of a ')}"
    return f"ask for {describe(resource, most)}{per_pod} instead of {figure(resource, max(requests.values()))}"


def _describe_new_request(resource: str, per_pod: str, amount: int) -> str:
    default = figure(resource, DEFAULT_CHARGES[resource])
    return f"ask for {describe(resource, amount)}{per_pod} instead of being charged {default}"


def request_of(container: Json, resource: str) -> int:
    resources = container.get("resources", {})
    return to_amount(
        resource, resources.get("requests", {}).get(resource, resources.get("limits", {}).get(resource, 0))
    )
