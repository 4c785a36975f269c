"""Turns proposals into the remedies of one request: JSON Patches that apply only to its current generation."""

from collections.abc import Iterable, Iterator

import orjson

from usher.api.fields import one_line
from usher.api.names import Json
from usher.api.status import MAX_PATCH_LENGTH, MAX_REMEDIES, Remedy
from usher.model.decision import Proposal
from usher.model.requests.naming import digest
from usher.model.requests.request import Request
from usher.planning.remedies.gated_pods import ONLY_THESE_PODS, as_advice, pod_patch


def to_remedies(
    request: Request, base: Json, proposals: Iterable[Proposal], *, rerun: bool = False
) -> tuple[Remedy, ...]:
    """`base` is the spec that the proposals were made from. It may belong to another request with an equal spec.

    The proposals with an edit come before those without.
    """
    patches: list[Remedy] = []
    advice = []
    for proposal in proposals:
        if proposal.spec is None:
            if not (patches and proposal.only_without_patch):
                advice.append(Remedy(action=proposal.action, message=proposal.message))
            continue
        if request.is_as_written:
            # A pod that joins a running group has to stay like the others.
            if not request.is_edit:
                patches.append(_for_gated_pods(base, proposal))
            continue
        operations = [{"op": "test", "path": "/metadata/generation", "value": request.generation}]
        operations += differences(base, proposal.spec, "/spec")
        if rerun:
            run_id = f"fix-{digest(f'{request.uid}{request.generation}', 6)}"
            operations.append({"op": "add", "path": "/spec/runId", "value": run_id})
        patch = orjson.dumps(operations).decode()
        if len(patch) <= MAX_PATCH_LENGTH and all(patch != each.patch for each in patches):
            remedy = Remedy(action=proposal.action, message=proposal.message, patch=patch, warning=proposal.warning)
            patches.append(remedy.but(contradicts_template=proposal.contradicts_template or None))
    # Nothing else tells the user which requests to stop, so a slot is always kept for that advice.
    most_patches = MAX_REMEDIES - any(remedy.action == "StopAssignments" for remedy in advice)
    return tuple([*patches[:most_patches], *advice][:MAX_REMEDIES])


def _for_gated_pods(base: Json, proposal: Proposal) -> Remedy:
    assert proposal.spec is not None
    if (operations := pod_patch(base, proposal.spec)) is None:
        return Remedy(action=proposal.action, message=one_line(as_advice(base, proposal)), warning=proposal.warning)
    patch = orjson.dumps(operations).decode()
    return Remedy(action=proposal.action, message=proposal.message, patch=patch, warning=ONLY_THESE_PODS)


def differences(old: object, new: object, path: str) -> Iterator[Json]:
    """Yields only `add`, `replace` and `remove` operations.

    A general diff library may also produce `move` and `copy`, which are harder to review.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in (old | new).items():
            where = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in new:
                yield {"op": "remove", "path": where}
            elif old.get(key) is not None:
                yield from differences(old[key], value, where)
            elif value is not None:
                yield {"op": "add", "path": where, "value": value}
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, f"{path}/{index}")
    elif isinstance(old, list) and isinstance(new, list) and old and new[: len(old)] == old:
        yield from ({"op": "add", "path": f"{path}/-", "value": each} for each in new[len(old) :])
    elif old != new:
        yield {"op": "replace", "path": path, "value": new}
