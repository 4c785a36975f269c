"""Reads a requirement whose pods another controller creates.

Such a pod is taken as it is written. Usher can narrow down where it goes, but cannot give it another image, other
resources or another number of devices.
"""

from dataclasses import replace

from usher.accelerators import wanted
from usher.api.names import ACCELERATORS_ANNOTATION, Json
from usher.api.requests import Choice, PodNeeds
from usher.api.status import Requested
from usher.model.cluster.catalog import Catalog
from usher.model.pods.resources import pod_requests
from usher.model.requests.candidates import read_candidates
from usher.model.requests.request import ANY, CPU, Candidate, Requirement, Template
from usher.model.requests.template import Invalid, as_text, checked_pod, estimate, template_digest


def requirement_as_written(
    needs: PodNeeds, name: str, replicas: int, path: str, namespace: str, catalog: Catalog
) -> Requirement:
    template = _template(needs.template, f"{path}.template", catalog)
    candidates = _candidates(needs, template.device_limit, path)
    first = candidates[0]
    requested = Requested(
        variant=first.wanted.variant or "GPU" if first.wanted else "CPU",
        accelerator=(needs.accelerator.type or "") if needs.accelerator else "",
        count=first.per_pod,
    )
    return Requirement(
        name,
        replicas,
        candidates,
        requested,
        template,
        estimate(template, namespace),
        needs.architecture,
        frozenset(node.strip().lower() for node in needs.designated_nodes),
        strict=bool(needs.designated_nodes) and needs.designation == "Strict",
        is_as_written=True,
    )


def device_limit_of(spec: Json, catalog: Catalog) -> tuple[str, int] | None:
    """Returns the resource of a pod's devices, and how many all its containers need.

    Of several kinds, it is the one of which the pod has most. The others are planned and charged as plain resources.
    """
    return max(sorted(catalog.devices_in(pod_requests(spec)).items()), key=lambda pair: pair[1], default=None)


def _template(given: Json | None, path: str, catalog: Catalog) -> Template:
    pod, holders = checked_pod(given, path), []
    spec = pod["spec"]
    try:
        limit = device_limit_of(spec, catalog)
    except (AttributeError, TypeError, ValueError):
        raise Invalid(f"{path}.spec.overhead: must map resources to quantities") from None
    # The digest includes the devices, so that pods which differ only in those are told apart.
    digest = template_digest(pod)
    for field in ("containers", "initContainers") if limit else ():
        for index, container in enumerate(spec.get(field, ())):
            resources = container.get("resources", {})
            taken = [resources.get(side, {}).pop(limit[0], None) for side in ("requests", "limits") if limit]
            if any(taken):
                holders.append(index if field == "containers" else 0)
    return Template(as_text(pod), digest, holders[0] if holders else 0, device_limit=limit, device_holders=len(holders))


def _candidates(needs: PodNeeds, limit: tuple[str, int] | None, path: str) -> tuple[Candidate, ...]:
    if limit is None:
        if needs.accelerator:
            raise Invalid(f"{path}.accelerator: the pod asks for no device, and its resources cannot be changed")
        return (Candidate(CPU),)
    resource, count = limit
    if needs.accelerator is None:
        # The vendor is left open, because the resource alone decides which nodes can serve the pod.
        any_model = replace(wanted(resource=resource), vendor=None)
        return (Candidate(ANY, any_model, count, takes_any_device=True),)
    try:
        for choice in (needs.accelerator, *needs.accelerator.fallback):
            _check_choice(choice, resource, count, path)
        # A choice that names no model takes its variant from the resource, as it does in any other template.
        candidates = read_candidates(needs, limit, path, 0)
    except Invalid as error:
        # The operator has written the spec, so its field would mean nothing to whoever wrote the pod.
        raise Invalid(f"the annotation {ACCELERATORS_ANNOTATION}: {str(error).partition(': ')[2]}") from None
    return tuple(each._replace(wanted=each.wanted and replace(each.wanted, resource=resource)) for each in candidates)


def _check_choice(choice: Choice, resource: str, count: int, path: str) -> None:
    typed = (choice.type or "").strip()
    fixed = f"the pod asks for {resource}: {count}, which cannot be changed"
    if typed.lower() == CPU:
        raise Invalid(f"{path}: {typed} is no choice, since {fixed}")
    model, vendor = wanted(None if typed.lower() == ANY else typed), wanted(resource=resource).vendor
    if vendor and (other := model.vendor or choice.vendor) not in (None, vendor):
        raise Invalid(f"{path}: {typed or 'the choice'} is by {other}, and {fixed}")
    if (other_count := choice.count or model.implied_count) not in (None, count):
        raise Invalid(f"{path}: {typed or 'the choice'} means {other_count} devices, and {fixed}")
