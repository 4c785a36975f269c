"""Asks the API server, by dry runs that store nothing, whether it would accept a pod or a fix."""

import re
from typing import NamedTuple

from usher.api.names import Json
from usher.client.workloads.discovery import Discovery
from usher.kube.client import JSON_PATCH, Api
from usher.kube.errors import ApiError
from usher.kube.kinds import PODS
from usher.model.workloads.owners import built_in_kind, owner_reference, pod_from, reference_to, templates_of
from usher.planning.plan import fits
from usher.planning.pods.obstacles import is_over_quota
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Remedy

_DRY_RUN = {"dryRun": "All"}
# These come before the reason in the API server's message, and in the event in which a controller repeats it.
_PREAMBLE = re.compile(
    r'^(?:Error creating: |create Pod \S+ in StatefulSet \S+ failed error: )?(?:pods "[^"]*" is forbidden: )?'
)
_NO_RIGHT = re.compile(r'User ".*" cannot \w+ resource')
_BY_POLICY = re.compile(r"ValidatingAdmissionPolicy '.*' denied request|admission webhook \".*\" denied the request")


class Admission(NamedTuple):
    """Both are None if the user may not ask."""

    admitted: Json | None = None
    refusal: str | None = None


async def admission_of(api: Api, pod: Json) -> Admission:
    return await _dry_run(api, "POST", PODS.path(pod["metadata"]["namespace"]), pod, "application/json")


def reason_in(message: str) -> str:
    return _PREAMBLE.sub("", message)


def may_be_personal(refusal: str) -> bool:
    """A policy or a webhook sees who asks, so it may refuse a person what it allows a controller."""
    return bool(_BY_POLICY.search(refusal))


async def confirmed(api: Api, discovery: Discovery, remedy: Remedy, case: Case, view: SchedulerView) -> Remedy | None:
    """Returns None if the new pods would be refused, as a LimitRange refuses a request below its minimum."""
    if remedy.target is None or remedy.template is None:
        return remedy
    target, template = remedy.target, remedy.template
    admitted, refusal = await admission_of(api, pod_from(template, target))
    if refusal and is_over_quota(refusal):
        if not case.exists:
            return None
        # The pods that wait still hold their quota. Only a Deployment makes the new pod before the old one has gone.
        remedy = _past_quota(remedy, case) if built_in_kind(target) == "Deployment" else remedy
    elif refusal:
        # The template of a custom kind may be no whole pod, and a policy may refuse this user where it lets the
        # controller pass. Either would refuse the pod as it is now, too.
        unedited = next((each.template for each in templates_of(case.pod, target)), template)
        earlier = (await admission_of(api, pod_from(unedited, target))).refusal
        if not earlier or is_over_quota(earlier):
            return None
    elif admitted and not case.exists:
        # A pod that was refused had none of the defaults that admission gives it.
        with view.seen_by(admitted) as snapshot:
            if fits(view.request_for_new([admitted]), snapshot) is None:
                return None
    return remedy if remedy.recreates else await _with_accepted_patch(api, discovery, remedy, target)


async def _with_accepted_patch(api: Api, discovery: Discovery, remedy: Remedy, target: Json) -> Remedy:
    kind = await discovery.kind_of(target)
    assert kind, "the object was read under its kind"
    path = kind.path(target["metadata"]["namespace"], target["metadata"]["name"])
    if not (refusal := (await _dry_run(api, "PATCH", path, list(remedy.patch), JSON_PATCH)).refusal):
        return remedy
    if built_in_kind(target) in ("Pod", "Job") and not owner_reference(target):
        return remedy._replace(recreates=True)
    warning = (
        f"make this change in the manifest, and create {reference_to(target)} again. A patch is refused: {refusal}"
    )
    return Remedy(remedy.action, remedy.message, warning)


def _past_quota(remedy: Remedy, case: Case) -> Remedy:
    replica_set = case.owners[0]
    if any(each["spec"].get("nodeName") for each in case.siblings):
        return remedy.warned("the waiting pods hold the quota that the new ones need, so the rollout may not begin")
    return remedy._replace(deletes=[replica_set])


async def _dry_run(api: Api, method: str, path: str, body: object, content_type: str) -> Admission:
    try:
        return Admission(await api.but(tries=1).call(method, path, body, params=_DRY_RUN, content_type=content_type))
    except ApiError as error:
        if error.status == 401:
            raise
        # A webhook that is down refuses the controller's pods too, and that comes as an internal error.
        says_nothing = (error.is_transient and "webhook" not in error.message) or error.status in (404, 409)
        if says_nothing or _NO_RIGHT.search(error.message) or "does not support dry run" in error.message:
            return Admission()
        return Admission(refusal=reason_in(error.message))
