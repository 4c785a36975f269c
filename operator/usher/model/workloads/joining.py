"""Narrows the request of a running pod group down to the pods that are to join it."""

from dataclasses import replace

from usher.accelerators import wanted
from usher.api.status import RequestStatus
from usher.model.requests.request import Request, Requirement


def for_joining_pods(request: Request, status: RequestStatus) -> Request:
    waiting, placed = (status.group.waiting or {}, status.group.placed or {}) if status.group else ({}, {})
    joining = [
        _on_model_of_group(replace(each, replicas=len(waiting[each.name])), request, status)
        for each in request.requirements
        if each.name in waiting
    ]
    # A replacement may take the place that is held for it, even on a node that has been reserved since.
    only_replaces = all(len(uids) <= placed.get(name, ()).count("") for name, uids in waiting.items())
    preferred = {node: 0 for node in request.preferred_nodes or () if node not in request.avoided_nodes}
    return replace(
        request, requirements=tuple(joining), passes_reservations=only_replaces, preferred_nodes=preferred or None
    )


def _on_model_of_group(requirement: Requirement, request: Request, status: RequestStatus) -> Requirement:
    """A new kind of pod goes by the pods that had the same choices, as requirements fall back together."""
    first = requirement.candidates[0]
    alike = [each.name for each in request.requirements if _choices(each) == _choices(requirement)]
    models = {each.name: each.assigned.accelerator for each in status.requirements if each.assigned}
    model = next((models[name] for name in (requirement.name, *alike) if name in models), None)
    if first.wanted is None or model is None:
        return requirement
    any_model = replace(wanted(resource=first.wanted.resource), vendor=None)
    return replace(requirement, candidates=(first._replace(name=model, model=model, wanted=any_model, expands=False),))


def _choices(requirement: Requirement) -> object:
    return requirement.chain, requirement.template.device_resources
