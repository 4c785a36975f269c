"""Configures kopf as a source of watch events and nothing else. It never writes, and it retries for ever."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import kopf

from usher.api import names
from usher.controller.watching import kopf_patches
from usher.kube import backoff
from usher.kube.kinds import SERVICES, Kind

# Reading a page of this many ordinary pods takes about 25 MB of memory.
PAGE_SIZE = 250


@dataclass(frozen=True)
class WatchTiming:
    # The API server is asked to end each watch after this many seconds or a few less, and kopf then resumes it.
    renew_every: int = 30
    # A watch that is still open this much later has a dead connection, and is replaced.
    grace: float = 10.0
    # The time allowed for one page of a list.
    list_timeout: float = 60.0
    # If no call for a kind succeeds for this long, its data is too stale for decisions, and the watches stop.
    give_up_after: float = 120.0


async def start(
    server: str,
    new_session: Callable[[], Awaitable[aiohttp.ClientSession]],
    handlers: Mapping[Kind, kopf_patches.Handler],
    timing: WatchTiming,
) -> Collection[asyncio.Task[Any]]:
    """Starts kopf and returns its tasks, which run until cancelled. kopf takes over SIGTERM and SIGINT."""
    kopf_patches.apply()
    registry, settings = kopf.OperatorRegistry(), _settings(timing)

    # kopf's own login cannot be given a context, and it prefers a pod's service account to the kubeconfig.
    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=server, aiohttp_session=await new_session())

    for kind, handler in handlers.items():
        group, _, version = kind.api_version.rpartition("/")
        kopf.on.event(group=group, version=version, plural=kind.plural, id=kind.plural, registry=registry)(handler)
        settings.handlers[group, kind.plural] = handler
    # kopf.operator() is not used, because when it exits it cancels every task that was started after it.
    # The identity is unused, as peering is off. Without one, kopf would look up this host in DNS to make its own.
    identity: Any = "usher"
    return await kopf.spawn_tasks(registry=registry, settings=settings, clusterwide=True, identity=identity)


def _settings(timing: WatchTiming) -> kopf_patches.KopfSettings:
    settings = kopf_patches.KopfSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.peering.standalone = True
    # With the default name, kopf would remove the finalizers of other kopf operators from the objects that it sees.
    settings.persistence.finalizer = f"{names.GROUP}/unused"
    # Otherwise kopf kills the process ten minutes after a term as leader has ended.
    settings.process.ultimate_exiting_timeout = None
    settings.watching.label_selectors["", SERVICES.api_version, SERVICES.plural] = names.UID_LABEL
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = timing.renew_every
    settings.watching.client_timeout = timing.renew_every + timing.grace
    settings.networking.connect_timeout = timing.grace
    settings.networking.request_timeout = timing.list_timeout
    settings.networking.error_backoffs = _EndlessBackoffs()
    return settings


class _EndlessBackoffs:
    def __iter__(self) -> Iterator[float]:
        return backoff.pauses()
