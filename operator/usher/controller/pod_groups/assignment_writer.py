"""Creates a WorkloadAssignment for each pod group, keeps its spec equal to the pods, and deletes it after them.

From there on it is a request like any other. A name follows from the pods alone, so every write can be repeated.
"""

import asyncio
import logging
from collections.abc import Iterable
from functools import partial

from usher.api import names
from usher.api.names import Json
from usher.api.status import RequestStatus
from usher.controller.requests.reconciler import Reconciler
from usher.controller.scheduler import Scheduler
from usher.controller.telemetry.announcements import Announcements
from usher.controller.telemetry.metrics import Metrics
from usher.controller.work_queue import WorkQueue
from usher.kube import backoff, kinds
from usher.kube.client import JSON_PATCH, Api
from usher.kube.errors import ApiError, KubeError
from usher.manifests.pod_groups import build_assignment, owner_references
from usher.model.requests.request import Request
from usher.model.workloads.group_spec import is_still_needed, wanted_owners, wanted_spec
from usher.model.workloads.pod_group import GroupView
from usher.scheduling.pod_groups import GroupKey

logger = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_WATCH_SECONDS = 5.0


class AssignmentWriter:
    def __init__(
        self,
        api: Api,
        scheduler: Scheduler,
        reconciler: Reconciler,
        work_queue: WorkQueue,
        announcements: Announcements,
        metrics: Metrics,
    ) -> None:
        self._api, self._state, self._work_queue = api, scheduler.state, work_queue
        self._reconciler, self._announcements, self._metrics = reconciler, announcements, metrics
        self._errors: dict[GroupKey, int] = {}
        # The groups that are left alone for now, and those of them that only wait for the watch to show a create.
        self._created: set[GroupKey] = set()
        self._timers: dict[GroupKey, asyncio.TimerHandle] = {}

    def wake(self, keys: Iterable[GroupKey]) -> None:
        for key in () if names.WORKLOAD in self._state.snapshot.storage.unwatched else keys:
            if key in self._created and (names.WORKLOAD, *key) in self._state.by_name:
                self._timers[key].cancel()
                self._resume(key)
            elif key not in self._timers:
                self._work_queue.soon(key, partial(self._reconcile, key), key[0])

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def _reconcile(self, key: GroupKey, routine: bool) -> None:
        if key in self._timers:
            return
        entry = self._state.by_name.get((names.WORKLOAD, *key))
        group = self._state.pods.groups.view(key, entry.request if entry else None)
        try:
            if entry is None:
                await self._create(key, group)
            elif not entry.request.deleting:
                await self._update(entry.request, entry.status, group)
            self._errors.pop(key, None)
        except Exception as error:
            self._pause(key, group, error)

    async def _create(self, key: GroupKey, group: GroupView) -> None:
        if (spec := wanted_spec(group, None, RequestStatus())) is None:
            return
        body = build_assignment(key[0], group.gated[0], wanted_owners(group, None), spec)
        try:
            # The reply is not taken in, since it can come after the watch has reported the object's deletion.
            await self._api.create(kinds.WORKLOADS, body)
        except ApiError as error:
            # If it exists, the watch is about to deliver it, and the group is then looked at again.
            if error.reason != "AlreadyExists":
                raise
        if (names.WORKLOAD, *key) not in self._state.by_name:
            self._created.add(key)
            self._timers[key] = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._resume, key)

    async def _update(self, request: Request, status: RequestStatus, group: GroupView) -> None:
        if not is_still_needed(request, group):
            await self._api.delete(kinds.WORKLOADS, request.name, request.namespace, uid=request.uid)
            self._reconciler.request_deleted(request.uid)
            return
        changes: Json = {}
        if (spec := wanted_spec(group, request, status)) not in (None, request.stored_spec):
            changes["/spec"] = spec
        if (owners := wanted_owners(group, request)) != request.owners:
            changes["/metadata/ownerReferences"] = owner_references(owners)
        if changes:
            patch = [{"op": "test", "path": "/metadata/uid", "value": request.uid}]
            patch += [{"op": "add", "path": path, "value": value} for path, value in changes.items()]
            reply = await self._api.patch(kinds.WORKLOADS, request.name, request.namespace, patch, JSON_PATCH)
            # If the watch has reported its deletion meanwhile, the reply must not bring it back.
            if request.uid in self._state.entries:
                self._reconciler.request_changed(reply)

    def _pause(self, key: GroupKey, group: GroupView, error: Exception) -> None:
        errors, fields = self._errors.get(key, 0), {"kind": names.WORKLOAD, "namespace": key[0], "name": key[1]}
        if isinstance(error, KubeError):
            logger.warning("cannot record a pod group yet", extra={"fields": fields | {"error": str(error)}})
        else:
            logger.error("an error in recording a pod group", exc_info=error, extra={"fields": fields})
            self._metrics.reconcile_errors.inc()
        # With no WorkloadAssignment to hold a status, only an Event can say why the pods stay gated.
        if isinstance(error, ApiError) and error.status in (400, 403, 413, 422) and not errors and group.gated:
            message = f"its pods stay gated, because their {names.WORKLOAD} cannot be written: {error}"
            self._announcements.about_owner(key[0], group.gated[0].owner, "Warning", "AssignmentNotStored", message)
        self._errors[key] = errors + 1
        pause = backoff.pause_after(errors, _FIRST_PAUSE, _LONGEST_PAUSE)
        self._timers[key] = asyncio.get_running_loop().call_later(pause, self._resume, key)

    def _resume(self, key: GroupKey) -> None:
        del self._timers[key]
        self._created.discard(key)
        self.wake([key])
