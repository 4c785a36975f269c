"""Reads objects from the API server for the steps that ask for it, and feeds them in as a watch would."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import nullcontext

from usher.api import names
from usher.api.fields import one_line, to_instant
from usher.api.names import Json
from usher.controller.record import Record
from usher.controller.requests.reconciler import Reconciler
from usher.controller.router import WATCHED, Router
from usher.controller.scheduler import Scheduler
from usher.kube import kinds
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.kube.kinds import Kind
from usher.kube.throttle import Throttle
from usher.lifecycle.observed import Event, EventsRead, Reads, Subject
from usher.model.pods.pod import Pod

logger = logging.getLogger(__name__)

_VERDICTS_AT_ONCE, _WAITS_AT_ONCE = 8, 2
# To list the Events of one pod, the API server goes through all those of its namespace.
_WAITS_PER_SECOND = 10
# Anyone who may create an Event chooses its text. These lengths leave room for the rest of a status message.
_REASON_LENGTH, _MESSAGE_LENGTH = 64, 700
# If a watch has missed more objects than this, plus one in every hundred, their whole kind is listed again.
_MOST_SINGLE_READS = 20
# A request's own changes need no read, because its status is written only if it has not changed.
_PLACEMENT_KINDS = tuple(
    kind for kind in WATCHED if kind not in (kinds.SERVICES, kinds.ARRAYS, kinds.JOBS, *kinds.REQUEST_KINDS.values())
)
# After reading the whole cluster, the reader rests for this many times as long as that took.
_REST = 4
# Kubernetes keeps the Events of nodes here.
_NODE_EVENTS_NAMESPACE = "default"


class FreshReader:
    def __init__(self, api: Api, scheduler: Scheduler, router: Router, reconciler: Reconciler) -> None:
        self._api, self._state, self._router, self._reconciler = api, scheduler.state, router, reconciler
        self._limits = {True: asyncio.Semaphore(_VERDICTS_AT_ONCE), False: asyncio.Semaphore(_WAITS_AT_ONCE)}
        self._wait_throttle = Throttle(_WAITS_PER_SECOND)
        # The requests that time out together share one read of the cluster.
        self._cluster_lock = asyncio.Lock()
        self._cluster_read_at = self._cluster_due_at = 0.0
        self._cluster_had_news = False

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._answer(*await self._reconciler.reads_wanted.get()))

    async def _answer(self, record: Record, reads: Reads) -> None:
        began, events, has_news = time.time(), None, False
        try:
            if reads.cluster:
                has_news = await self._read_cluster(began)
            else:
                events = await self._read_in_turn(record, reads)
        except Exception as error:
            self._reconciler.take_failed_read(record, reads, error)
        else:
            self._reconciler.take_read(record, reads, began, events, has_news=has_news)

    async def _read_in_turn(self, record: Record, reads: Reads) -> EventsRead | None:
        async with self._limits[reads.before_verdict]:
            # The pod may have started while this waited for its turn.
            if not record.is_live or not (reads.before_verdict or record.status.phase == "Starting"):
                return None
            async with nullcontext() if reads.before_verdict else self._wait_throttle.slot():
                return await self._read_own(record, reads)

    async def _read_own(self, record: Record, reads: Reads) -> EventsRead:
        request = record.request
        try:
            await self._read_pods(request.namespace, request.uid, reads.pods)
        except KubeError:
            if reads.before_verdict:
                raise
        for target in reads.targets:
            kind = kinds.ARRAYS if target.kind == names.ARRAY else kinds.SESSIONS
            if body := await self._api.get(kind, target.name, request.namespace):
                self._router.changed(kind, body)
        for name in reads.nodes:
            await self._read_object(kinds.NODES, "", name)
        events = [each for subject in reads.events for each in await self._list_events(request.namespace, subject)]
        events.sort(key=lambda each: int(each["metadata"]["resourceVersion"]))
        return EventsRead(time.time(), tuple(map(_read_event, events)), reads.waiting)

    async def _read_pods(self, namespace: str, owner: str, pods: Iterable[Pod]) -> None:
        unread = {pod.uid: pod for pod in pods}
        if len(unread) > 1:
            async for body in self._api.list(kinds.PODS, namespace, labelSelector=f"{names.UID_LABEL}={owner}"):
                unread.pop(body["metadata"]["uid"], None)
                self._router.changed(kinds.PODS, body)
        for uid, pod in unread.items():
            found = await self._api.get(kinds.PODS, pod.name, namespace)
            if found and found["metadata"]["uid"] == uid:
                self._router.changed(kinds.PODS, found)
            else:
                self._router.deleted(kinds.PODS, uid, None)

    async def _read_object(self, kind: Kind, namespace: str, name: str) -> None:
        known = self._router.uid_of(kind, namespace, name)
        # This uses a list, because the operator's role may list these kinds but not get them.
        found = [each async for each in self._api.list(kind, namespace, fieldSelector=f"metadata.name={name}")]
        if not found:
            if known:
                self._router.deleted(kind, known, None)
        # If the watch has reported the object's deletion meanwhile, this read must not bring it back.
        elif found[0]["metadata"]["uid"] != known or self._router.uid_of(kind, namespace, name) == known:
            self._router.changed(kind, found[0])

    async def _read_kind(self, kind: Kind) -> None:
        known = set(self._router.uids(kind))
        found = [each async for each in self._api.list(kind) if self._router.is_news(kind, each["metadata"])]
        deleted_meanwhile = known.difference(self._router.uids(kind))
        for body in found:
            if body["metadata"]["uid"] not in deleted_meanwhile:
                self._router.changed(kind, body)

    async def _list_events(self, namespace: str, subject: Subject) -> list[Json]:
        """Events only add detail, so nothing waits for them if they cannot be read."""
        namespace = _NODE_EVENTS_NAMESPACE if subject.kind == "Node" else namespace
        selector = f"involvedObject.kind={subject.kind},involvedObject.name={subject.name}"
        try:
            return [each async for each in self._api.but(tries=2).list(kinds.EVENTS, namespace, fieldSelector=selector)]
        except KubeError as error:
            logger.warning("cannot read Events", extra={"fields": {"namespace": namespace, "error": str(error)}})
            return []

    async def _read_cluster(self, since: float) -> bool:
        """Returns whether the watches had missed anything."""
        async with self._cluster_lock:
            if self._cluster_read_at < since:
                await asyncio.sleep(self._cluster_due_at - time.time())
                began = time.time()
                # The operator's role does not let it list these kinds either.
                unwatched = self._state.snapshot.storage.unwatched
                allowed = [kind for kind in _PLACEMENT_KINDS if kind.name not in unwatched]
                try:
                    self._cluster_had_news = any([await self._catch_up(kind) for kind in allowed])
                finally:
                    self._cluster_due_at = time.time() + _REST * (time.time() - began)
                self._cluster_read_at = began
            return self._cluster_had_news

    async def _catch_up(self, kind: Kind) -> bool:
        """Lists only the metadata of a kind, and then reads the objects that the watch has not delivered."""
        missing, newer = set(self._router.uids(kind)), []
        async for item in self._api.list(kind, metadata_only=True):
            missing.discard(item["metadata"]["uid"])
            if self._router.is_news(kind, item["metadata"]):
                newer.append(item["metadata"])
        gone = [uid for uid in missing.intersection(self._router.uids(kind)) if not self._is_running_work(uid)]
        for uid in gone:
            self._router.deleted(kind, uid, None)
        if len(newer) > _MOST_SINGLE_READS + len(self._router.uids(kind)) // 100:
            await self._read_kind(kind)
            return True
        for metadata in newer:
            if self._router.is_news(kind, metadata):
                await self._read_object(kind, metadata.get("namespace") or "", metadata["name"])
        return bool(gone or newer)

    def _is_running_work(self, uid: str) -> bool:
        """The watch is left to report the deletion of a request's pod, because only it can say how the pod ended."""
        pod = self._state.pods.by_uid.get(uid)
        entry = self._state.entries.get(pod.holder.uid) if pod and pod.holder else None
        return entry is not None and entry.status.phase in ("Starting", "Running")


def _read_event(body: Json) -> Event:
    subject, series = body["involvedObject"], body.get("series") or {}
    last = series.get("lastObservedTime") or body.get("lastTimestamp") or body.get("eventTime")
    return Event(
        Subject(subject["kind"], subject["name"]),
        one_line(body.get("reason") or "", _REASON_LENGTH),
        one_line(body.get("message") or "", _MESSAGE_LENGTH),
        body.get("type") == "Warning",
        to_instant(last or body["metadata"]["creationTimestamp"]),
    )
