"""Keeps a store of objects in step with the cluster, with one informer for each kind on top of kopf's watches."""

import asyncio
import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack
from typing import Any, Protocol
from urllib.parse import urlsplit
from weakref import WeakSet

import aiohttp

from usher.api.names import Json
from usher.controller.tasks import stop
from usher.controller.watching import kopf_setup
from usher.controller.watching.kopf_patches import LISTED, LISTING
from usher.controller.watching.kopf_setup import WatchTiming
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.kube.kinds import Kind

logger = logging.getLogger(__name__)

# The shortest time between two watches of a kind. kopf alone would reconnect in a tight loop if they ended at once.
_RECONNECT_SECONDS = 1.0
_CHECK_SECONDS = 1.0
# How many objects of a list the store gets in one turn of the event loop.
_LISTED_AT_ONCE = 16


class Store(Protocol):
    """Receives the changes. `deleted` gets no body when the deletion was found by a list and not by a watch."""

    def changed(self, kind: Kind, body: Json, /) -> None: ...

    def deleted(self, kind: Kind, uid: str, body: Json | None, /) -> None: ...

    def uids(self, kind: Kind, /) -> Collection[str]: ...


class WatchDied(Exception):
    """The store is no longer being kept up to date."""


class Watches:
    def __init__(
        self,
        api: Api,
        kinds: Sequence[Kind],
        store: Store,
        reclaim_signals: Callable[[], None],
        timing: WatchTiming | None = None,
    ) -> None:
        """kopf takes over SIGTERM and SIGINT when it starts. `reclaim_signals` is called straight afterwards."""
        self._api = api
        prefix = urlsplit(api.login.server).path
        self._informers = {prefix + kind.path(): _Informer(api, kind, store) for kind in kinds}
        self._reclaim_signals = reclaim_signals
        self._timing = timing or WatchTiming()
        self._callers: WeakSet[asyncio.Task[Any]] = WeakSet()

    async def listed(self) -> None:
        """Waits until the store has been given every object of every kind."""
        for informer in self._informers.values():
            await informer.listed.wait()

    async def run(self) -> None:
        """Passes each kind's events to the store in order, until it is cancelled or raises WatchDied."""
        async with AsyncExitStack() as sessions:
            starting = asyncio.create_task(self._start_kopf(sessions))
            supervisor = asyncio.create_task(self._supervise())
            try:
                tasks = [*await asyncio.shield(starting), supervisor]
                ended = (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0].pop()
                cause = None if ended.cancelled() else ended.exception()
                raise WatchDied(str(cause or f"kopf's {ended.get_name()} has ended")) from cause
            finally:
                # When kopf is stopped during API discovery it leaves those calls running, so they are stopped here.
                await stop([*await starting, supervisor, *self._callers])
                while left := [task for task in self._callers if not task.done()]:
                    await stop(left)
                for informer in self._informers.values():
                    informer.release_store()

    async def _start_kopf(self, sessions: AsyncExitStack) -> Collection[asyncio.Task[Any]]:
        async def new_session() -> aiohttp.ClientSession:
            # Connections are not pooled. A fault that kills a watch's connection also kills the idle ones, and each
            # of those would have to time out before a new one was opened.
            session = self._api.login.session(self._send_for_kopf, pooled=False, on_request=self._note_caller)
            return await sessions.enter_async_context(session)

        handlers = {informer.kind: informer.on_event for informer in self._informers.values()}
        tasks = await kopf_setup.start(self._api.login.server, new_session, handlers, self._timing)
        self._reclaim_signals()
        return tasks

    def _note_caller(self) -> None:
        if caller := asyncio.current_task():
            self._callers.add(caller)

    async def _send_for_kopf(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """The middleware for kopf's requests. It spaces out reconnections, and records each reply."""
        informer = self._informers.get(request.url.path)
        if informer and "watch" in request.url.query:
            await asyncio.sleep(informer.watched_at + _RECONNECT_SECONDS - time.monotonic())
            informer.watched_at = time.monotonic()
            # If all watches ended together, their new connections would hold up everything else for a moment.
            longest = self._timing.renew_every
            request.url = request.url.update_query(timeoutSeconds=longest - random.randint(0, longest // 4))
        # Compressing a page costs the API server about half as much again as encoding it, and a restart waits for that.
        request.headers["Accept-Encoding"] = "identity"
        try:
            response = await send(request)
        except (aiohttp.ClientError, OSError) as error:
            self._api.on_reply(request.method, 0)
            # kopf would log the repr of the original error, which can contain a proxy's password.
            raise aiohttp.ClientConnectionError(str(error) or "no answer in time") from None
        self._api.on_reply(request.method, response.status)
        if response.status == 401:  # On a 401, kopf would close every watch to log in. Login refreshes itself.
            response.close()
            raise aiohttp.ClientConnectionError("the API server refuses the credentials")
        if informer and response.status == 200:
            informer.answered_at = time.monotonic()
        return response

    async def _supervise(self) -> None:
        informers = self._informers.values()
        while True:
            # kopf discovers the kinds once and starts their watches together. It only warns about a missing kind.
            started = any(informer.started for informer in informers)
            await asyncio.sleep(_CHECK_SECONDS)
            for informer in informers:
                if started and not informer.started:
                    raise WatchDied(f"the cluster does not serve {informer.kind.plural}")
                if time.monotonic() - informer.answered_at > self._timing.give_up_after:
                    raise WatchDied(f"cannot watch {informer.kind.plural}")
                await informer.relist_if_due()


class _Informer:
    """Passes one kind's events to the store. After each list, it also reports what was deleted while no watch ran."""

    def __init__(self, api: Api, kind: Kind, store: Store) -> None:
        self.kind = kind
        self.started = False
        self.listed = asyncio.Event()
        self.answered_at = time.monotonic()
        self.watched_at = -math.inf
        self._api = api
        self._store = store
        self._stored_before_list: set[str] = set()
        # The UIDs of the objects that exist, according to the latest list and the events since.
        self._live: set[str] = set()
        self._relist_at = math.inf
        # The objects of the latest page of a list that the store has yet to get.
        self._page: deque[Json] = deque()
        self._next_turn: asyncio.Handle | None = None

    async def on_event(self, event: Json, **_: Any) -> None:
        type_ = event["type"]
        if type_ is None:
            # kopf asks for the next page only when this returns. So the objects are put by, and the API server can
            # prepare that page while the store takes them in.
            self._page.append(event["object"])
            self._deliver_listed(len(self._page) - kopf_setup.PAGE_SIZE)
            self._next_turn = self._next_turn or asyncio.get_running_loop().call_soon(self._take_turn)
            return
        self._deliver_listed(len(self._page))
        if type_ == LISTING:
            self.started, self._relist_at = True, math.inf
            self._stored_before_list, self._live = set(self._store.uids(self.kind)), set()
        elif type_ == LISTED:
            self._delete_missing(self._stored_before_list)
            self._stored_before_list = set()
            if self.listed.is_set():
                # The reply to a create can arrive after this list, and add an object that was deleted while no watch
                # ran. No event would ever remove it, so check again when every such reply must have arrived.
                self._relist_at = time.monotonic() + self._api.timeout
            self.listed.set()
        else:
            uid = event["object"]["metadata"]["uid"]
            if type_ == "DELETED":
                self._live.discard(uid)
            else:
                self._live.add(uid)
            self._deliver(uid, event["object"], gone=type_ == "DELETED")

    async def relist_if_due(self) -> None:
        if time.monotonic() < self._relist_at:
            return
        self._relist_at = math.inf
        unconfirmed = set(self._store.uids(self.kind)) - self._live
        if not unconfirmed:
            return
        try:
            async for item in self._api.list(self.kind, metadata_only=True):
                unconfirmed.discard(item["metadata"]["uid"])
        except KubeError as error:
            logger.warning("a sweep failed", extra={"fields": {"kind": self.kind.name, "error": str(error)}})
            self._relist_at = time.monotonic() + self._api.timeout
        else:
            self._delete_missing(unconfirmed)

    def release_store(self) -> None:
        """kopf's cancelled timers still refer to this informer, and must not keep the whole store in memory."""
        self._page.clear()
        del self._store

    def _take_turn(self) -> None:
        self._deliver_listed(_LISTED_AT_ONCE)
        self._next_turn = asyncio.get_running_loop().call_soon(self._take_turn) if self._page else None

    def _deliver_listed(self, most: int) -> None:
        for _ in range(min(most, len(self._page))):
            body = self._page.popleft()
            self._live.add(uid := body["metadata"]["uid"])
            self._deliver(uid, body, gone=False)

    def _delete_missing(self, candidates: set[str]) -> None:
        if missing := candidates - self._live:
            for uid in missing.intersection(self._store.uids(self.kind)):
                self._deliver(uid, None, gone=True)

    def _deliver(self, uid: str, body: Json | None, *, gone: bool) -> None:
        try:
            if gone or body is None:
                self._store.deleted(self.kind, uid, body)
            else:
                self._store.changed(self.kind, body)
        except Exception:
            metadata = body["metadata"] if body else {}
            fields = {"kind": self.kind.name, "uid": uid} | {key: metadata.get(key) for key in ("namespace", "name")}
            logger.exception("could not take in a change", extra={"fields": fields})
