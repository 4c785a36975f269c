"""Applies a remedy to a pod or to its owner."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import jsonpatch
import yaml

from usher.api.names import Json
from usher.client.errors import ClientError
from usher.client.workloads.discovery import Discovery
from usher.kube.client import JSON_PATCH, Api
from usher.kube.errors import ApiError, KubeError
from usher.kube.kinds import Kind
from usher.model.workloads.owners import built_in_kind, reference_to
from usher.planning.pods.obstacles import is_over_quota
from usher.planning.pods.values import Remedy

_WAIT_SECONDS, _PAUSE_SECONDS = 30.0, 0.1
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
# The API server gives a Job these labels, and refuses a new Job that has another one's.
_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def patched(remedy: Remedy) -> Json:
    assert remedy.target
    try:
        body: Json = jsonpatch.apply_patch(remedy.target, list(remedy.patch))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException) as error:
        raise ClientError(f"the remedy's patch does not apply to {reference_to(remedy.target)}: {error}") from error
    return body


async def apply(api: Api, discovery: Discovery, remedy: Remedy) -> None:
    async def kind_of(body: Json) -> Kind:
        kind = await discovery.kind_of(body)
        assert kind, "the object was read under its kind"
        return kind

    # A write is not sent twice, since a patch that adds to a list would then add twice.
    once = api.but(tries=1)
    if remedy.target and remedy.recreates:
        await _recreate(once, await kind_of(remedy.target), remedy.target, _as_new(patched(remedy)))
    elif remedy.target:
        kind = await kind_of(remedy.target)
        for target in (remedy.target, *remedy.further_targets):
            edited = await _patch(once, kind, target, list(remedy.patch))
        if remedy.deletes and built_in_kind(edited) != "CronJob":
            # A controller that has not seen the patch yet would make the pods again as they were.
            generation = edited["metadata"]["generation"]
            await _until(api, kind, edited, lambda body: not body or _observed(body) >= generation)
    for each in remedy.deletes:
        await _delete(api, await kind_of(each), each)


def _observed(body: Json) -> int:
    return int((body.get("status") or {}).get("observedGeneration", 0))


async def _patch(api: Api, kind: Kind, target: Json, patch: list[Json]) -> Json:
    metadata = target["metadata"]
    keys = [key for key in ("uid", "generation") if key in metadata]
    tests = [{"op": "test", "path": f"/metadata/{key}", "value": metadata[key]} for key in keys]
    try:
        return await api.patch(kind, metadata["name"], metadata["namespace"], tests + patch, JSON_PATCH)
    except ApiError as error:
        if error.status == 422:  # A failed `test` is a plain 422.
            await _raise_if_changed(api, kind, target)
        raise


async def _raise_if_changed(api: Api, kind: Kind, target: Json) -> None:
    latest = await api.get(kind, target["metadata"]["name"], target["metadata"]["namespace"])
    if not latest or latest["metadata"]["uid"] != target["metadata"]["uid"] or latest["spec"] != target["spec"]:
        raise ClientError(
            f"{reference_to(target)} has changed since this remedy was checked. Run the command again for a fresh one."
        )


async def _recreate(api: Api, kind: Kind, old: Json, new: Json) -> None:
    """Nothing is deleted unless the new object passes a dry run, in which only its name and the quota may be taken."""
    try:
        await api.create(kind, new, dry_run=True)
    except ApiError as error:
        if error.status != 409 and not is_over_quota(error.message):
            raise
    await _raise_if_changed(api, kind, old)
    await _delete(api, kind, old)
    try:
        await _until(api, kind, old, lambda body: body is None)
        await _create_once_quota_is_free(api, kind, new)
    except (KubeError, asyncio.CancelledError) as error:
        raise ClientError(
            f"{reference_to(old)} was deleted, but not created again: {str(error) or 'interrupted'}. Its manifest is:\n"
            + yaml.safe_dump(new)
        ) from error


async def _create_once_quota_is_free(api: Api, kind: Kind, body: Json) -> None:
    """A ResourceQuota counts a pod for a moment after it has gone."""
    for left in reversed(range(int(_WAIT_SECONDS))):
        try:
            await api.create(kind, body)
            return
        except ApiError as error:
            if not (left and is_over_quota(error.message)):
                raise
        await asyncio.sleep(1)


async def _delete(api: Api, kind: Kind, body: Json) -> None:
    """Without this policy, the pods of a Job would outlive it."""
    metadata = body["metadata"]
    options = {"propagationPolicy": "Background", "preconditions": {"uid": metadata["uid"]}}
    try:
        await api.call("DELETE", kind.path(metadata["namespace"], metadata["name"]), options)
    except ApiError as error:
        if error.status not in (404, 409):
            raise


async def _until(api: Api, kind: Kind, body: Json, is_done: Callable[[Json | None], bool]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            while not is_done(await api.get(kind, body["metadata"]["name"], body["metadata"]["namespace"])):
                await asyncio.sleep(_PAUSE_SECONDS)


def _as_new(body: Json) -> Json:
    metadata = {key: value for key, value in body["metadata"].items() if key in _KEPT_METADATA}
    spec = body["spec"]
    if body["kind"] == "Job" and not spec.get("manualSelector"):
        spec.pop("selector", None)
        for labels in (metadata.get("labels") or {}, spec["template"]["metadata"].get("labels") or {}):
            for key in _JOB_LABELS:
                labels.pop(key, None)
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata, "spec": spec}
