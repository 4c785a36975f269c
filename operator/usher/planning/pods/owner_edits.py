"""Turns an edit of a pod into a patch for the object that its template comes from, and says how to apply that."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from usher.api.names import Json
from usher.model.requests.template import copy_of
from usher.model.wording import count
from usher.model.workloads.owners import (
    OwnTemplate,
    built_in_kind,
    is_outdated,
    owner_reference,
    reference_to,
    templates_in,
    templates_of,
)
from usher.planning.pods.values import Case, Remedy
from usher.planning.remedies.patches import differences

# Returns an edited copy of a pod or a template, or None if the edit does not apply to it.
TemplateEdit = Callable[[Json], Json | None]

ONE_UNAVAILABLE = {"op": "replace", "path": "/spec/strategy/rollingUpdate/maxUnavailable", "value": 1}
# A Job that is suspended and has never started accepts edits of these fields of its template.
_BEFORE_START = tuple(
    f"/spec/template/spec/{each}" for each in ("nodeSelector", "tolerations", "affinity/nodeAffinity")
)


class Source(NamedTuple):
    """The object that a person would edit: the highest owner that has the pod's template."""

    body: Json
    templates: list[OwnTemplate]


def source_of(case: Case) -> Source | None:
    """Returns None if the pod's template cannot be read, or has been edited since the pod was made."""
    if not case.owners:
        return None if owner_reference(case.pod) else Source(case.pod, templates_in(case.pod))
    if case.exists and is_outdated(case.pod, case.owners):
        return None
    for owner in reversed(case.owners):
        if templates := templates_of(case.pod, owner):
            return Source(owner, templates)
        if built_in_kind(owner):
            return None
    return None


def replaced_with(case: Case, source: Source) -> list[Json]:
    """Returns the other pods that come from the same templates."""
    paths = {each.path for each in source.templates}
    return [pod for pod in case.siblings if any(each.path in paths for each in templates_of(pod, source.body))]


def with_patch(
    remedy: Remedy, case: Case, source: Source, edit: TemplateEdit, in_owner: Sequence[Callable[[Json], object]]
) -> Remedy | None:
    """`in_owner` are edits of the spec of the pods' own controller."""
    if in_owner and source.body is not case.owners[0]:
        source = Source(case.owners[0], templates_in(case.owners[0]))
    edited, template = copy_of(source.body), None
    for path, written in source.templates:
        if (template := edit(written)) is None:
            return None
        place: Any = edited
        for key in path:
            place = place[key]
        place["spec"] = template["spec"]
    for change in in_owner:
        change(edited["spec"])
    if not (patch := list(differences(source.body["spec"], edited["spec"], "/spec"))):
        return None
    if (above := owner_reference(source.body)) and not in_owner:
        remedy = remedy.warned(
            f"the {above['kind']} {above['name']} owns {reference_to(source.body)}, and may undo this"
        )
    return _with_steps(remedy._replace(target=source.body, patch=patch, template=template), case, source)


def _with_steps(remedy: Remedy, case: Case, source: Source) -> Remedy:
    target, others = source.body, replaced_with(case, source)
    waiting = [each for each in (*case.pods, *others) if case.exists and not each["spec"].get("nodeName")]
    # In one order, the same fix is the same remedy whichever of these pods it was found for.
    waiting.sort(key=lambda each: each["metadata"]["name"])
    running = sum(bool(each["spec"].get("nodeName")) for each in others)
    stops = f"its {count(running, 'running pod')} {'is' if running == 1 else 'are'} replaced too" if running else None
    spec = target["spec"]
    match built_in_kind(target):
        case "Pod":
            # A pod accepts more tolerations, and nothing else that decides its place.
            return remedy._replace(
                recreates=not all(each["path"].startswith("/spec/tolerations") for each in remedy.patch)
            )
        case "Job":
            if all(_job_accepts(target, each["path"]) for each in remedy.patch):
                return remedy
            if above := owner_reference(target):
                where = f"make this change in the {above['kind']} {above['name']}, and create that again"
                return Remedy(remedy.action, remedy.message, f"a Job's template cannot be changed, so {where}")
            remedy = remedy._replace(recreates=True)
            if succeeded := (target.get("status") or {}).get("succeeded"):
                remedy = remedy.warned(f"the work of {count(succeeded, 'finished pod')} is done again")
        case "CronJob":
            job = reference_to(case.owners[0])
            if running:
                return remedy.warned(f"it counts from the next run, since {job} keeps its template")
            lost = f"it counts from the next run, and the run {job} is lost"
            return remedy._replace(deletes=case.owners[:1]).warned(lost)
        case "Deployment":
            if spec.get("paused"):
                remedy = remedy._replace(patch=[*remedy.patch, {"op": "remove", "path": "/spec/paused"}])
                remedy = remedy.warned("the Deployment's paused rollout is resumed")
        case "StatefulSet" | "DaemonSet":
            strategy = spec.get("updateStrategy") or {}
            if (strategy.get("rollingUpdate") or {}).get("partition"):
                remedy = remedy.warned("the pods below the StatefulSet's partition keep the old template")
            # Neither controller can be relied on to replace a pod that has never been ready.
            remedy = remedy._replace(deletes=waiting)
            stops = None if strategy.get("type") == "OnDelete" else stops
        case "ReplicaSet" | "ReplicationController":
            return remedy._replace(deletes=waiting)
        case _:
            return remedy.warned(f"if the {target['kind']} does not replace its pods by itself, create it again")
    return remedy.warned(stops) if stops else remedy


def with_one_unavailable(remedy: Remedy) -> Remedy:
    """Lets a Deployment stop an old pod before its successor is ready, where there is no room for both."""
    warning = "it also sets maxUnavailable to 1, since there is no room for the new pods beside the old"
    return remedy._replace(patch=[*remedy.patch, ONE_UNAVAILABLE]).warned(warning)


def _job_accepts(job: Json, path: str) -> bool:
    has_begun = (job.get("status") or {}).get("startTime") or not job["spec"].get("suspend")
    return not path.startswith("/spec/template") or (not has_begun and path.startswith(_BEFORE_START))
