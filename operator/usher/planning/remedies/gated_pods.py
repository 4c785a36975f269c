"""Words the remedies of a WorkloadAssignment for those who own its pods, since only the operator writes its spec.

What a gated pod accepts becomes a patch for each of the group's pods. Any other change needs new pods, and becomes
advice that says what to change.
"""

from collections.abc import Iterator

from usher.api import names
from usher.api.names import Json
from usher.model.decision import Proposal

ONLY_THESE_PODS = "a pod that replaces one of these is made from the template, so change that too"


def pod_patch(base: Json, edited: Json) -> list[Json] | None:
    """Returns the operations that make the edit in every gated pod of the group, or None if there are none such."""
    pairs = list(zip(base["requirements"], edited["requirements"], strict=True))
    if _but(base, "requirements", "preemptible") != _but(edited, "requirements", "preemptible"):
        return None
    if any(_fixed_part(old) != _fixed_part(new) for old, new in pairs):
        return None
    # One patch goes to all pods, so it is offered only where they all need the same change.
    chains = {_annotation(new) for _, new in pairs if "accelerator" in new}
    added = [_tolerations(new)[len(_tolerations(old)) :] for old, new in pairs]
    operations = []
    if any(old.get("accelerator") != new.get("accelerator") for old, new in pairs):
        if len(chains) > 1 or any("accelerator" not in new for _, new in pairs):
            return None
        operations.append(_annotate(names.ACCELERATORS_ANNOTATION, chains.pop()))
    if base.get("preemptible") != edited.get("preemptible"):
        # A JSON Patch cannot add to annotations that a pod may not have.
        if any("accelerator" not in old for old, _ in pairs):
            return None
        operations.append(_annotate(names.PREEMPTIBLE_ANNOTATION, "true"))
    if any(added):
        if any(each != added[0] for each in added) or not all(_tolerations(old) for old, _ in pairs):
            return None
        operations += ({"op": "add", "path": "/spec/tolerations/-", "value": each} for each in added[0])
    return operations or None


def as_advice(base: Json, proposal: Proposal) -> str:
    assert proposal.spec is not None
    places = " and ".join(dict.fromkeys(_places(base, proposal.spec)))
    return f"{proposal.message}: change {places}" if places else proposal.message


def _places(base: Json, edited: Json) -> Iterator[str]:
    for old, new in zip(base["requirements"], edited["requirements"], strict=True):
        if old.get("template") != new.get("template"):
            yield "the pod template (a Job must be created again)"
        if old.get("accelerator") != new.get("accelerator"):
            yield f"the annotation {names.ACCELERATORS_ANNOTATION}"
        if old.get("replicas") != new.get("replicas"):
            yield f"the Job's parallelism, or {names.GROUP_SIZE_ANNOTATION} and the number of pods"
    if base.get("preemptible") != edited.get("preemptible"):
        yield f"the annotation {names.PREEMPTIBLE_ANNOTATION}"


def _but(value: Json, *fields: str) -> Json:
    return {key: item for key, item in value.items() if key not in fields}


def _fixed_part(requirement: Json) -> Json:
    template = requirement.get("template") or {}
    return _but(requirement, "accelerator") | {"template": _but(template.get("spec") or {}, "tolerations")}


def _tolerations(requirement: Json) -> list[Json]:
    return list(((requirement.get("template") or {}).get("spec") or {}).get("tolerations") or ())


def _annotation(requirement: Json) -> str:
    first = requirement["accelerator"]
    return ", ".join(each.get("type") or "any" for each in (first, *first.get("fallback", ())))


def _annotate(key: str, value: str) -> Json:
    return {"op": "add", "path": f"/metadata/annotations/{key.replace('/', '~1')}", "value": value}
