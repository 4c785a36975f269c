"""The phrases that the planner and the lifecycle both put into a status."""

from collections.abc import Iterable, Mapping, Sequence

from usher.accelerators import compute_capability, is_device_resource
from usher.api import names
from usher.api.status import Assigned, OwnClaims, RequirementStatus
from usher.model.pods.resources import read_resources
from usher.model.requests.request import ANY, CPU, Request, Requirement


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """Returns "a, b and c", or "a, b and 7 more" if there are more than `most` items."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else items
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def describe_new_nodes(by_pool: Mapping[str, int]) -> str:
    return listed([f"{count(nodes, 'new node')} of pool {pool}" for pool, nodes in by_pool.items()])


def by_requirement(request: Request, texts: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {text}" if names_requirements(request) else text for name, text in texts.items())


def names_requirements(request: Request) -> bool:
    """Nobody has chosen the name of a server's requirement, or of the only one that was made from some pods."""
    is_only = len(request.requirements) + len(request.left_out) == 1
    return request.kind != names.SERVER and not (request.is_as_written and is_only)


def describe_places(request: Request, statuses: Iterable[RequirementStatus]) -> str:
    """A pod group also lists the kinds of pod that have no place any more. Those are left out."""
    placed = ((each, each.assigned) for each in statuses if each.assigned and each.assigned.nodes)
    return by_requirement(request, {each.name: _place(request, each, assigned) for each, assigned in placed})


def _devices(request: Request, name: str, assigned: Assigned) -> str:
    """Names all devices of one pod, including those that Usher did not choose."""
    own = assigned.own_claims or OwnClaims()
    is_asked = assigned.accelerator != CPU and assigned.count and (assigned.resource or not own.count)
    found = [f"{assigned.count} x {assigned.accelerator}"] if is_asked else []
    for resource, amount in read_resources(assigned.resources).items():
        added = amount - (assigned.count if resource == assigned.resource else 0)
        added -= read_resources(own.resources).get(resource, 0)
        if added > 0 and "/" in resource and is_device_resource(resource):
            found.append(f"{added} {resource} added by admission")
    if own.count and len(own.models) == 1:
        found.append(f"{own.count} x {own.models[0]} through resourceClaims")
    elif own.count:
        models = listed(own.models, most=4)
        found.append(f"{count(own.count, 'device')} through resourceClaims (of unknown model, so counted as {models})")
    elif (requirement := request.requirement(name)) and requirement.template.pod["spec"].get("resourceClaims"):
        found.append("the devices of resourceClaims")
    return f"{listed(found)} " if found else ""


def _place(request: Request, status: RequirementStatus, assigned: Assigned) -> str:
    nodes = set(assigned.nodes)
    where = f"on {assigned.nodes[0] if len(nodes) == 1 else f'{len(nodes)} nodes'}"
    devices = _devices(request, status.name, assigned)
    if len(assigned.nodes) > 1:
        text = f"{len(assigned.nodes)} pods {'with ' if devices else ''}{devices}{where}"
    else:
        text = f"{devices or 'CPU only, '}{where}"
    if len(status.attempted) > 1:
        first = status.attempted[0].accelerator
        text += ", as a fallback" if first in (ANY, status.attempted[-1].accelerator) else f", in place of {first}"
    return text + _too_old(request.requirement(status.name), assigned)


def _too_old(requirement: Requirement | None, assigned: Assigned) -> str:
    needed = requirement.candidates[0].least_compute_capability if requirement and assigned.count else 0
    if not needed or (has := compute_capability(assigned.accelerator) or needed) >= needed:
        return ""
    return f"; the image may not be able to use this GPU, which has compute capability {has} and not {needed}"
