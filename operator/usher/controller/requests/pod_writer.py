"""Creates, releases and deletes a request's pods. Each of these can be repeated."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from usher.api.names import Json
from usher.controller.admission.refusals import classify
from usher.controller.record import Record
from usher.controller.requests.creating import Creator, NoLongerWanted, Refused
from usher.controller.scheduler import Scheduler
from usher.kube import kinds
from usher.kube.client import STRATEGIC_PATCH, Api
from usher.kube.errors import ApiError, KubeError
from usher.lifecycle.observed import Refusal
from usher.manifests.metadata import owner_uid
from usher.manifests.pods import RELEASE_PATCH, build_pods
from usher.model.pods.pod import Pod, Slot, slot_in_labels
from usher.planning.refusal import unplanned_devices
from usher.scheduling.events import PodChanged, PodDeleted

_Item = TypeVar("_Item")

_AT_ONCE = 8
_RELEASE_SECONDS = 15.0


class PodWriter:
    """Each reply goes to the scheduler at once, so that the next step does not have to wait for the watch."""

    def __init__(self, api: Api, creator: Creator, scheduler: Scheduler) -> None:
        self._api, self._once, self._creator, self._scheduler = api, api.but(tries=1), creator, scheduler

    async def create(self, record: Record, slots: Sequence[Slot]) -> None:
        """Raises Refused. It stops early if the request changes or its attempt is stopped meanwhile."""
        request, attempt = record.request, record.stored.attempt
        untouched = set[int]()
        record.untouched_versions = untouched if len(slots) > 1 else ()

        def is_wanted() -> bool:
            is_starting = (record.status.phase, record.status.attempt) == ("Starting", attempt)
            return record.request is request and record.is_live and is_starting

        async def create_one(item: tuple[Slot, Json]) -> None:
            slot, pod = item
            name = pod["metadata"]["name"]
            made = await self._creator.create(kinds.PODS, pod, is_wanted)
            made = made or await self._api.get(kinds.PODS, name, request.namespace)
            if made is None:
                raise ApiError(409, "Conflict", f"the pod {name} went as it was being created")
            if owner_uid(made) != request.uid:
                raise Refused(Refusal("OtherFailure", f"the pod {name} exists and is not this request's"))
            self._scheduler.apply(PodChanged(made))
            if len(made["metadata"].get("managedFields", ())) == 1:
                untouched.add(int(made["metadata"]["resourceVersion"]))
            if slot_in_labels(made["metadata"].get("labels") or {}) != slot:
                raise Refused(Refusal("OtherFailure", f"something changes the usher.dev labels of the pod {name}"))
            state = self._scheduler.state
            if (seen := state.pods.by_uid.get(made["metadata"]["uid"])) and (
                why := unplanned_devices(seen, record.stored, state.snapshot)
            ):
                raise Refused(Refusal("OtherFailure", why))

        assigns_ids = request.namespace in self._scheduler.state.snapshot.namespaces_that_assign_ids
        pods = build_pods(request, record.stored, slots, assigns_ids)
        with suppress(NoLongerWanted):
            await for_each(zip(slots, pods, strict=True), create_one)

    async def release(self, record: Record, pods: Iterable[Pod]) -> None:
        """Removes the scheduling gate. Raises Refused, also if errors keep only some pods released for too long."""
        untouched, record.untouched_versions = record.untouched_versions, ()

        async def release_one(pod: Pod) -> None:
            try:
                self._scheduler.apply(PodChanged(await self._remove_gate(pod, is_untouched=pod.version in untouched)))
            except ApiError as error:
                if error.status == 404:
                    self._scheduler.apply(PodDeleted(pod.uid))
                elif classify(error).kind == "transient":
                    raise
                else:
                    raise Refused(
                        Refusal("OtherFailure", f"the API server refuses to release a pod: {error}")
                    ) from error

        try:
            await for_each(pods, release_one)
        except KubeError as error:
            attempt, now = record.stored.attempt, time.monotonic()
            if record.release_failing is None or record.release_failing[0] != attempt:
                record.release_failing = (attempt, now)
            if now - record.release_failing[1] < _RELEASE_SECONDS:
                raise
            # The outcome stays Assigned, because an error of the API server says nothing about the request.
            raise Refused(Refusal("Assigned", f"withdrawing its pods, as not all can be released: {error}")) from error

    async def _remove_gate(self, pod: Pod, *, is_untouched: bool) -> Json:
        """If nobody else has written to the pod, this also clears its managedFields.

        The API server then stops tracking who owns each of the pod's fields, which is half of the cost of this write.
        The resource version makes sure that no other controller loses its record of what it has applied.
        """
        patch = partial(self._api.patch, kinds.PODS, pod.name, pod.namespace, content_type=STRATEGIC_PATCH)
        if is_untouched:
            try:
                return await patch(
                    RELEASE_PATCH | {"metadata": {"resourceVersion": str(pod.version), "managedFields": [{}]}}
                )
            except ApiError as error:
                if error.status != 409:
                    raise
        return await patch(RELEASE_PATCH)

    async def delete(self, pods: Iterable[Pod], *, once: bool = False, max_grace_seconds: int | None = None) -> None:
        api = self._once if once else self._api

        async def delete_one(pod: Pod) -> None:
            grace = pod.grace_cut_to(max_grace_seconds)
            reply = await api.delete(kinds.PODS, pod.name, pod.namespace, uid=pod.uid, grace=grace)
            if reply is None:
                # A conflict gives the same reply. If this took the pod for gone, its later events would be ignored.
                found = await self._api.get(kinds.PODS, pod.name, pod.namespace)
                if found and found["metadata"]["uid"] == pod.uid:
                    raise ApiError(409, "Conflict", f"the pod {pod.name} could not be deleted")
                self._scheduler.apply(PodDeleted(pod.uid))
            elif reply.get("kind") == "Pod":
                self._scheduler.apply(PodChanged(reply))

        await for_each(pods, delete_one)


async def for_each(items: Iterable[_Item], act: Callable[[_Item], Awaitable[None]]) -> None:
    """Acts on a few at a time. After an error it begins no more, but lets those under way finish and be recorded."""
    remaining, errors = iter(items), list[Exception]()

    async def work(first: _Item) -> None:
        try:
            await act(first)
            while not errors and (item := next(remaining, None)) is not None:
                await act(item)
        except Exception as error:
            errors.append(error)

    firsts = [item for _, item in zip(range(_AT_ONCE), remaining, strict=False)]
    await (work(firsts[0]) if len(firsts) == 1 else asyncio.gather(*map(work, firsts)))
    if errors:
        raise errors[0]
