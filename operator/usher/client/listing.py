"""Lists the requests and the arrays of a namespace. It reads no status into a model, which would be slow."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from usher.api import names
from usher.client.errors import NOT_INSTALLED, ClientError
from usher.client.stored import ALL_KINDS, Stored
from usher.client.tasks import beside, raise_if_refused
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.informer import Informer
from usher.kube.kinds import SERVERS, SESSIONS, WORKLOADS, Kind

_PLAN_LABEL = f"{names.GROUP}/plan"


@dataclass(frozen=True)
class Query:
    # None is every namespace.
    namespace: str | None
    # An array whose sessions are listed. Otherwise each array stands for its sessions.
    array: str | None = None
    # A label selector, as for kubectl.
    labels: str | None = None
    # Lists the sessions of every array, and not the arrays.
    expands_arrays: bool = False
    # Lists the WorkloadAssignments too, which can be looked at but not run, stopped or edited.
    with_workloads: bool = False

    @property
    def kinds(self) -> tuple[Kind, ...]:
        if self.array:
            return (SESSIONS,)
        if self.expands_arrays:
            return SERVERS, SESSIONS
        return (*ALL_KINDS, WORKLOADS) if self.with_workloads else ALL_KINDS

    @property
    def selector(self) -> str:
        own = "" if self.expands_arrays else f"!{names.ARRAY_LABEL}"
        if self.array:
            from usher.model.requests.naming import label_value  # It would slow the start of every `usher list`.

            own = f"{names.ARRAY_LABEL}={label_value(self.array)}"
        return ",".join(filter(None, (own, f"!{_PLAN_LABEL}", self.labels)))


async def list_all(api: Api, query: Query) -> list[Stored]:
    """The oldest first. A kind that the user may not list is left out, unless that is true of them all."""
    return in_order(each for listed in (await _by_kind(api, query)).values() for each in listed)


async def watch_all(api: Api, query: Query, on_change: Callable[[list[Stored]], object], pause: float) -> None:
    """Calls `on_change` with the whole list at once, and again after changes, but at most once in `pause` seconds."""
    changed = asyncio.Event()
    informers = [
        Informer(
            api,
            kind,
            lambda _: changed.set(),
            lambda _: changed.set(),
            namespace=query.namespace,
            on_error=raise_if_refused,
            labelSelector=query.selector,
        )
        for kind in await _by_kind(api, query)
    ]

    async def report() -> None:
        for informer in informers:
            await informer.listed.wait()
        while True:
            changed.clear()
            on_change(in_order(Stored(body) for informer in informers for body in informer.by_uid.values()))
            await asyncio.sleep(pause)
            await changed.wait()

    await beside(report(), *(informer.run() for informer in informers))


def in_order(resources: Iterable[Stored]) -> list[Stored]:
    def key(each: Stored) -> tuple[str, int, str]:
        metadata = each.body["metadata"]
        index = metadata.get("labels", {}).get(names.ARRAY_INDEX_LABEL, "")
        return ("", int(index), "") if index.isdecimal() else (metadata["creationTimestamp"], 0, metadata["name"])

    return sorted(resources, key=key)


async def _by_kind(api: Api, query: Query) -> dict[Kind, list[Stored]]:
    refusals: list[ApiError] = []

    async def listed(kind: Kind) -> list[Stored] | None:
        try:
            return [Stored(body) async for body in api.list(kind, query.namespace, labelSelector=query.selector)]
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            refusals.append(error)
            return None

    lists = await asyncio.gather(*map(listed, query.kinds))
    if len(refusals) == len(lists):
        raise ClientError(NOT_INSTALLED) if refusals[0].status == 404 else refusals[0]
    return {kind: found for kind, found in zip(query.kinds, lists, strict=True) if found is not None}
