"""Checks at start-up for problems that only a person can fix, which the operator would otherwise retry for ever."""

import asyncio
import logging
from collections.abc import Sequence
from typing import NamedTuple

from usher.api import names
from usher.kube import backoff, kinds
from usher.kube.client import Api
from usher.kube.errors import ApiError, KubeError, Unreachable
from usher.kube.kinds import Kind
from usher.kube.throttle import Throttle

logger = logging.getLogger(__name__)

_ACCESS_REVIEWS = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", False)


class CannotStart(Exception):
    """The message says what is wrong and what to do."""


class _Permission(NamedTuple):
    verb: str
    kind: Kind
    subresource: str = ""
    namespace: str = ""
    name: str = ""

    @property
    def group(self) -> str:
        return self.kind.api_version.rpartition("/")[0]

    @property
    def target(self) -> str:
        resource = f"{self.kind.plural}.{self.group}".rstrip(".") + f"/{self.subresource}".rstrip("/")
        return f"{resource} in the namespace {self.namespace}" if self.namespace else resource


async def check(api: Api, namespace: str, watched: Sequence[Kind]) -> list[Kind]:
    """Returns the optional kinds that the operator may not watch.

    It raises CannotStart if the operator cannot run in this cluster. If the API server is only busy, it waits.
    """
    api = api.but(throttle=Throttle(500, in_flight=4), timeout=10.0)

    async def check_all() -> list[Kind]:
        await _check_cluster(api)
        later = [kind for each in kinds.LATER_FEATURES.values() for kind in each]
        needed = [kind for kind in watched if kind not in (*kinds.OPTIONAL, *kinds.DRA, *later)]
        await _check_kinds(api, needed)
        await _check_permissions(api, namespace, needed)
        await _check_namespace(api, namespace)
        forbidden = await _forbidden(api, [kind for kind in watched if kind in kinds.OPTIONAL])
        if kinds.RESOURCE_SLICES in watched and not await _can_use_dra(api):
            forbidden += kinds.DRA
        for feature, lack in (await lacking_features(api, watched)).items():
            advice = f"Upgrade the Helm chart, or apply its CRDs and its role. The {feature} work a moment later."
            logger.warning(f"cannot run {feature}", extra={"fields": {"error": lack, "advice": advice}})
            forbidden += kinds.LATER_FEATURES[feature]
        return forbidden

    try:
        return await backoff.retry(check_all, backoff.pauses(), when=_warn_if_busy)
    except Unreachable as error:
        raise CannotStart(
            f"{error}. Check that it is up, choose another with --context or --kubeconfig, "
            "or start a local one with `usher sandbox`."
        ) from error
    except ApiError as error:
        if error.status == 401:
            raise CannotStart(
                f"the cluster at {api.login.server} refuses these credentials. "
                "Log in again, or choose others with --context or --kubeconfig."
            ) from error
        raise CannotStart(
            f"{api.login.server} answered {error.status}: {error}. Check the kubeconfig's server and user."
        ) from error


def _warn_if_busy(error: KubeError) -> bool:
    """Returns whether the API server is only busy, so that waiting may help."""
    is_busy = isinstance(error, ApiError) and error.is_transient and error.status != 401
    if is_busy:
        logger.warning("the API server is not ready; waiting", extra={"fields": {"error": str(error)}})
    return is_busy


async def _check_cluster(api: Api) -> None:
    # This tries only twice, because a person may be waiting to hear that the address is wrong.
    if "versions" not in await api.but(tries=2).call("GET", "/api"):
        raise Unreachable(f"{api.login.server} does not answer as a Kubernetes API server does")


async def lacking_features(api: Api, watched: Sequence[Kind]) -> dict[str, str]:
    """Says, for each of the later features that cannot run, what it needs and this cluster lacks."""
    wanted = {feature: needed for feature, needed in kinds.LATER_FEATURES.items() if needed[0] in watched}
    served = await _served(api) if wanted else set()
    return {feature: lack for feature, needed in wanted.items() if (lack := await _lack(api, needed, served))}


async def _lack(api: Api, needed: Sequence[Kind], served: set[str]) -> str | None:
    if needed[0].plural not in served:
        return f"the cluster has no CRD for {needed[0].name}"
    for permission in (_Permission(verb, kind) for kind in needed for verb in ("list", "watch")):
        if not await _allowed(api, permission):
            return f"this account may not {permission.verb} {permission.target}"
    return None


async def _can_use_dra(api: Api) -> bool:
    """A cluster before Kubernetes 1.34 has no such API, which is nothing to warn about."""
    if not {kind.plural for kind in kinds.DRA} <= await _served(api, kinds.RESOURCE_SLICES.api_version):
        return False
    needed = [
        *(_Permission(verb, kind) for kind in kinds.DRA for verb in ("list", "watch")),
        *(_Permission(verb, kinds.CLAIM_TEMPLATES) for verb in ("get", "create", "delete")),
    ]
    if missing := [f"{each.verb} {each.target}" for each in needed if not await _allowed(api, each)]:
        advice = "Grant these, as the Helm chart's role does, and restart the operator."
        message = "cannot use Dynamic Resource Allocation, so only the devices of device plugins are seen"
        logger.warning(message, extra={"fields": {"missing": missing, "advice": advice}})
    return not missing


async def _served(api: Api, api_version: str = names.API_VERSION) -> set[str]:
    try:
        return {resource["name"] for resource in (await api.call("GET", f"/apis/{api_version}"))["resources"]}
    except ApiError as error:
        if error.status != 404:
            raise
        return set()


async def _check_kinds(api: Api, watched: Sequence[Kind]) -> None:
    served = await _served(api)
    missing = [kind.name for kind in watched if kind.api_version == names.API_VERSION and kind.plural not in served]
    if missing:
        raise CannotStart(
            f"the cluster at {api.login.server} has no CRD for {', '.join(missing)}. "
            "Install Usher's CRDs with `kubectl apply -f crds` in a clone, or install the Helm chart."
        )


async def _check_permissions(api: Api, namespace: str, watched: Sequence[Kind]) -> None:
    needed = [
        *(_Permission(verb, kind) for kind in watched for verb in ("list", "watch")),
        *(_Permission(verb, kinds.PODS) for verb in ("create", "patch", "delete")),
        *(_Permission("patch", kind, "status") for kind in (kinds.SERVERS, kinds.SESSIONS)),
        *(_Permission(verb, kinds.LEASES, "", namespace, names.LEASE_NAME) for verb in ("get", "update")),
        _Permission("create", kinds.LEASES, "", namespace),
    ]
    missing: dict[str, list[str]] = {}
    answers = await asyncio.gather(*(_allowed(api, permission) for permission in needed), return_exceptions=True)
    for permission, allowed in zip(needed, answers, strict=True):
        if isinstance(allowed, BaseException):
            raise allowed
        if not allowed:
            missing.setdefault(permission.target, []).append(permission.verb)
    if missing:
        lines = "".join(f"\n  {', '.join(verbs)}: {target}" for target, verbs in missing.items())
        raise CannotStart(
            f"this account lacks rights that the operator needs:{lines}\n"
            "Grant them, as the Helm chart's roles do, or choose another account with --context."
        )


async def _forbidden(api: Api, optional: Sequence[Kind]) -> list[Kind]:
    """A role that was written for an earlier release lacks these kinds, and must not stop an upgrade."""
    forbidden = [
        kind
        for kind in optional
        if not (await _allowed(api, _Permission("list", kind)) and await _allowed(api, _Permission("watch", kind)))
    ]
    if forbidden:
        advice = "Grant list and watch on them, as the Helm chart's role does, and restart the operator."
        fields = {"kinds": [_Permission("watch", kind).target for kind in forbidden], "advice": advice}
        logger.warning("cannot watch some storage kinds, so their rules are not checked", extra={"fields": fields})
    return forbidden


async def _allowed(api: Api, permission: _Permission) -> bool:
    attributes = {
        "verb": permission.verb,
        "group": permission.group,
        "resource": permission.kind.plural,
        "subresource": permission.subresource,
        "namespace": permission.namespace,
        "name": permission.name,
    }
    review = await api.call("POST", _ACCESS_REVIEWS.path(), {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])


async def _check_namespace(api: Api, namespace: str) -> None:
    # This uses a list, because the operator's role may list namespaces but not get one.
    found = await api.call("GET", kinds.NAMESPACES.path(), params={"fieldSelector": f"metadata.name={namespace}"})
    if not found["items"]:
        raise CannotStart(
            f"there is no namespace {namespace} to keep the Lease in. "
            f"Create it with `kubectl create namespace {namespace}`, or choose another with --namespace."
        )
