"""Runs the operator's process: it checks the cluster, acquires the Lease, and runs the operator while it is the leader.

A term is one unbroken period as leader. Each term gets a new operator and new watches, so that no decision is ever
based on data from an earlier term.
"""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from prometheus_client import CollectorRegistry

from usher.api import names
from usher.controller.process import preflight
from usher.controller.process.health import Health, listening, metrics_handler, probe_handler
from usher.controller.settings import Settings
from usher.controller.tasks import first_to_end, stop
from usher.controller.watching.kopf_setup import WatchTiming
from usher.controller.watching.watches import Store, WatchDied, Watches
from usher.kube import backoff, kinds
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.kube.kinds import Kind
from usher.kube.lease import Lease, LeaseLost, LeaseTiming
from usher.kube.throttle import Throttle

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 3.0


@dataclass(frozen=True)
class Timing:
    lease: LeaseTiming = field(default_factory=LeaseTiming)
    watches: WatchTiming = field(default_factory=WatchTiming)
    # How long the event loop may be blocked before the probes fail.
    stuck_after: float = 30.0
    # How often to look for the CRD and the rights of a later feature, while the cluster lacks them.
    features_check_every: float = 5.0


class Controller(Store, Protocol):
    """What the process needs from the operator. `run` is called once every kind has been listed.

    `finish` is called when a term ends while the Lease is still held, and may make a few last writes.
    """

    async def run(self) -> None: ...

    async def finish(self) -> None: ...

    def stuck(self) -> bool: ...

    def cannot_watch(self, kind: Kind, /) -> None: ...


class ProcessMetrics(Protocol):
    @property
    def registry(self) -> CollectorRegistry: ...

    def api_reply(self, method: str, status: int, /) -> None: ...

    def set_leader(self, leading: bool, /) -> None: ...


class Process:
    def __init__(
        self,
        api: Api,
        settings: Settings,
        metrics: ProcessMetrics,
        watched: Sequence[Kind],
        new_operator: Callable[[Api], Controller],
        timing: Timing | None = None,
    ) -> None:
        self._timing = timing or Timing()
        self._api = api.but(on_reply=metrics.api_reply)
        self._settings = settings
        self._metrics = metrics
        self._watched = watched
        self._forbidden: Sequence[Kind] = ()
        self._new_operator = new_operator
        # The Lease has its own session. In a shared pool of dead connections, it would expire before a live one opened.
        self._lease_session = api.login.session()
        lease_api = self._api.but(session=self._lease_session)
        self._lease = Lease(lease_api, settings.namespace, names.LEASE_NAME, settings.identity, self._timing.lease)
        self._health = Health(self._timing.stuck_after)
        self._stopping = asyncio.Event()

    async def run(self) -> None:
        """Runs until SIGTERM or SIGINT. Raises CannotStart."""
        self._handle_signals()
        self._metrics.set_leader(False)
        async with self._lease_session:
            await self._run_with_listeners()
        logger.info("stopped")

    async def _run_with_listeners(self) -> None:
        with (
            listening(self._settings.health_port, "--health-port", probe_handler(self._health)),
            listening(self._settings.metrics_port, "--metrics-port", metrics_handler(self._metrics.registry)),
        ):
            tasks = [
                asyncio.create_task(job) for job in (self._serve(), self._health.heartbeat(), self._stopping.wait())
            ]
            try:
                await first_to_end(tasks)
            finally:
                await stop(tasks)

    def _handle_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)

    async def _serve(self) -> None:
        self._forbidden = await preflight.check(self._api, self._settings.namespace, self._watched)
        fields = {"identity": self._settings.identity, "namespace": self._settings.namespace}
        logger.info("started", extra={"fields": fields | {"server": self._api.login.server}})
        restarts = backoff.RestartBackoff(first=2, longest=30)
        try:
            while True:
                self._health.readiness_check = lambda: None if self._lease.readable() else "cannot read the Lease"
                await self._lease.acquire()
                began = time.monotonic()
                try:
                    await self._run_term()
                except LeaseLost as error:
                    logger.warning("lost the Lease", extra={"fields": {"error": str(error)}})
                except WatchDied as error:
                    logger.warning("stopped leading", extra={"fields": {"error": str(error)}})
                    await self._check_for_features()
                except Exception:
                    logger.exception("stopped leading after an error")
                await self._lease.release()
                if self._stopping.is_set():
                    return
                self._health.readiness_check = lambda: "about to campaign again"
                await restarts.wait(began)
                # This replica may now stand by for a long time.
                _free_last_cache()
        finally:
            await self._lease.release()

    @property
    def _lacking_features(self) -> set[str]:
        return {feature for feature, needed in kinds.LATER_FEATURES.items() if needed[0] in self._forbidden}

    async def _check_for_features(self) -> None:
        """The CRD of a later feature may be installed after the operator has started, or removed by a rollback."""
        with suppress(KubeError):
            lacking = await preflight.lacking_features(self._api.but(tries=1, timeout=5.0), self._watched)
            for feature, needed in kinds.LATER_FEATURES.items():
                others = [kind for kind in self._forbidden if kind not in needed]
                self._forbidden = [*others, *needed] if feature in lacking else others

    async def _end_term_for_features(self) -> None:
        """Ends the term once more kinds can be watched, because the watches of a term start together."""
        lacking = self._lacking_features
        while not (gained := lacking - self._lacking_features):
            await asyncio.sleep(self._timing.features_check_every)
            await self._check_for_features()
        logger.info(f"{' and '.join(sorted(gained))} can be run now, so the watches start again")

    async def _run_term(self) -> None:
        """Runs one term. Whether it ends by an error or is cancelled, none of its work is left running."""
        logger.info("leading", extra={"fields": {"identity": self._settings.identity}})
        # Whatever is left of the previous term must go before a new cache is filled and frozen.
        _free_last_cache()
        throttle = Throttle(self._settings.api_qps)
        is_leader = True
        operator = self._new_operator(
            self._api.but(throttle=throttle, may_write=lambda: is_leader and self._lease.held())
        )
        for kind in self._forbidden:
            operator.cannot_watch(kind)
        watched = [kind for kind in self._watched if kind not in self._forbidden]
        watches = Watches(self._api, watched, operator, self._handle_signals, self._timing.watches)

        async def run_operator() -> None:
            with _without_garbage_collection():
                await watches.listed()
            self._health.operator_stuck = operator.stuck
            self._health.readiness_check = lambda: None
            logger.info("ready")
            await operator.run()
            raise RuntimeError("the reconcile loop has ended")

        async def end_term() -> None:
            nonlocal is_leader
            self._health.readiness_check = lambda: "standing down"
            if self._lease.held():
                with suppress(TimeoutError):
                    await asyncio.wait_for(operator.finish(), _DRAIN_SECONDS)
                # Let the writes in flight finish. A cancelled one could still land after the next leader has listed.
                with suppress(TimeoutError):
                    await asyncio.wait_for(throttle.drain(), _DRAIN_SECONDS)
            is_leader = False
            await stop(tasks)
            self._health.operator_stuck = lambda: False
            self._metrics.set_leader(False)

        self._health.readiness_check = lambda: "listing the cluster"
        self._metrics.set_leader(True)
        tasks = [asyncio.create_task(job) for job in (self._lease.keep_renewing(), watches.run(), run_operator())]
        if self._lacking_features:
            tasks.append(asyncio.create_task(self._end_term_for_features()))
        try:
            await first_to_end(tasks)
        finally:
            ending = asyncio.create_task(end_term())
            try:
                await asyncio.shield(ending)
            finally:  # Even if a signal cancels this task, the term must end before the Lease is released.
                await ending


def _free_last_cache() -> None:
    gc.unfreeze()
    gc.collect()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """While the cluster is listed, the collector would walk each page and the growing cache, and find nothing.

    What has been listed is then frozen for this term, or the first decision would wait for a walk through all of it.
    A frozen object is still freed when nothing refers to it.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
