"""The client for the Kubernetes API. It works with plain dicts, times out every call and retries transient errors.

The `kubernetes` library is used only to log in. Its generated methods refuse valid manifests, and take several times
the CPU.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import aiohttp
import orjson

from usher.api.names import Json
from usher.kube import backoff, decoding
from usher.kube.errors import ApiError, Unreachable, WritesForbidden
from usher.kube.kinds import Kind
from usher.kube.login import Login
from usher.kube.refusals import without_expressions
from usher.kube.throttle import Throttle

JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_PAGE_SIZE = 500
_LONGEST_RETRY_AFTER = 60.0


@dataclass(frozen=True)
class Api:
    login: Login
    session: aiohttp.ClientSession
    timeout: float = 15.0
    tries: int = 4
    throttle: Throttle | None = None
    may_write: Callable[[], bool] = lambda: True
    # This is called with the method and the HTTP status of every try. The status is 0 when no answer came.
    on_reply: Callable[[str, int], None] = lambda method, status: None

    def but(self, **changes: Any) -> "Api":
        """Returns a copy with some settings changed, which shares this client's connections."""
        return replace(self, **changes)

    async def get(self, kind: Kind, name: str, namespace: str | None = None) -> Json | None:
        try:
            return await self.call("GET", _path(kind, namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def list(
        self, kind: Kind, namespace: str | None = None, *, metadata_only: bool = False, **params: str
    ) -> AsyncIterator[Json]:
        """Yields every object of a kind, fetched in pages. `params` are query parameters, such as labelSelector."""
        params["limit"] = str(_PAGE_SIZE)
        accept = _METADATA_LIST if metadata_only else "application/json"
        while True:
            page = await self.call("GET", kind.path(namespace), params=params, accept=accept)
            for item in page.get("items") or ():
                yield item
            if not page["metadata"].get("continue"):
                return
            params["continue"] = page["metadata"]["continue"]

    async def create(self, kind: Kind, body: Json, *, dry_run: bool = False) -> Json:
        params = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        return await self.call("POST", kind.path(body["metadata"].get("namespace")), body, params=params)

    async def update(self, kind: Kind, body: Json, subresource: str | None = None) -> Json:
        metadata = body["metadata"]
        return await self.call("PUT", _path(kind, metadata.get("namespace"), metadata["name"], subresource), body)

    async def patch(
        self,
        kind: Kind,
        name: str,
        namespace: str | None,
        patch: object,
        content_type: str = MERGE_PATCH,
        subresource: str | None = None,
    ) -> Json:
        return await self.call("PATCH", _path(kind, namespace, name, subresource), patch, content_type=content_type)

    async def write_status(self, kind: Kind, name: str, namespace: str | None, version: str, status: Json) -> Json:
        """Replaces the status. It fails with a 409 if the object has changed since `version`."""
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "add", "path": "/status", "value": status},
        ]
        return await self.patch(kind, name, namespace, patch, JSON_PATCH, "status")

    async def delete(
        self, kind: Kind, name: str, namespace: str | None = None, *, uid: str | None = None, grace: int | None = None
    ) -> Json | None:
        """Deletes an object. Returns None if it was already gone, or if its name now belongs to another UID."""
        options: Json = {"preconditions": {"uid": uid}} if uid else {}
        if grace is not None:
            options["gracePeriodSeconds"] = grace
        try:
            reply = await self.call("DELETE", _path(kind, namespace, name), options)
        except ApiError as error:
            if error.status == 404 or (uid and error.status == 409):
                return None
            raise
        # If another delete overtakes this one, the API server answers with its last copy, which has no version.
        is_overtaken = reply.get("kind") == kind.name and "resourceVersion" not in reply["metadata"]
        return None if is_overtaken else reply

    async def watch(
        self, kind: Kind, namespace: str | None = None, *, seconds: int = 300, **params: str
    ) -> AsyncIterator[tuple[str, Json]]:
        """Yields the events of one watch connection as (type, object), and ends after `seconds`."""
        params |= {"watch": "true", "timeoutSeconds": str(seconds)}
        timeout = aiohttp.ClientTimeout(total=seconds + self.timeout, sock_connect=self.timeout)
        try:
            url = self.login.server + kind.path(namespace)
            async with self.session.get(url, params=params, timeout=timeout) as response:
                if response.status >= 400:
                    raise _error(response.status, await response.read(), response.headers)
                async for line in _lines(response.content):
                    event = decoding.loads(line)
                    if event["type"] == "ERROR":
                        raise _error(event["object"].get("code", 500), orjson.dumps(event["object"]), {})
                    yield event["type"], event["object"]
        except (aiohttp.ClientError, OSError, orjson.JSONDecodeError) as error:
            raise self._unreachable(error) from error

    async def stream(self, path: str, params: Mapping[str, str]) -> AsyncGenerator[bytes, None]:
        """Yields the bytes of a reply as they come, such as those of a log. The caller limits the time."""
        timeout = aiohttp.ClientTimeout(sock_connect=self.timeout)
        try:
            async with self.session.get(self.login.server + path, params=params, timeout=timeout) as response:
                if response.status >= 400:
                    raise _error(response.status, await response.read(), response.headers)
                async for chunk in response.content.iter_any():
                    yield chunk
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error) from error

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Json:
        """Makes one call, with retries. A write may therefore be sent twice, and must be safe to repeat."""
        data = None if body is None else orjson.dumps(body)
        headers = {"Content-Type": content_type, "Accept": accept}
        return await backoff.retry(
            lambda: self._send(method, path, data, params, headers),
            self.retry_pauses(),
            lambda error: error.is_transient and not isinstance(error, WritesForbidden),
        )

    def retry_pauses(self) -> Iterator[float]:
        """The pauses between this client's tries of one call."""
        return islice(backoff.pauses(), self.tries - 1)

    async def _send(
        self, method: str, path: str, data: bytes | None, params: Mapping[str, str] | None, headers: Mapping[str, str]
    ) -> Json:
        async with self.throttle.slot() if self.throttle else nullcontext():
            if method != "GET" and not self.may_write():
                raise WritesForbidden("the Lease has not been renewed in time")
            try:
                async with (
                    asyncio.timeout(self.timeout),
                    self.session.request(
                        method, self.login.server + path, data=data, params=params, headers=headers
                    ) as response,
                ):
                    content = await response.read()
            except (aiohttp.ClientError, OSError) as error:
                self.on_reply(method, 0)
                raise self._unreachable(error) from error
        self.on_reply(method, response.status)
        if response.status >= 400:
            raise _error(response.status, content, response.headers)
        with suppress(orjson.JSONDecodeError):
            if isinstance(reply := decoding.loads(content), dict):
                return reply
        raise Unreachable(f"{self.login.server} does not answer as a Kubernetes API server does")

    def _unreachable(self, error: Exception) -> Unreachable:
        return Unreachable(f"cannot reach the cluster at {self.login.server}: {str(error) or 'no answer in time'}")


def _path(kind: Kind, namespace: str | None, name: str, subresource: str | None = None) -> str:
    # These names would address something else. An empty name, for example, means every object of the kind.
    if name in ("", ".", "..") or "/" in name or namespace in (".", "..") or "/" in (namespace or ""):
        raise ApiError(404, "NotFound", f"{kind.plural} {name!r} not found")
    return kind.path(namespace, name, subresource)


async def _lines(stream: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Splits a stream into lines. aiohttp's own line reader refuses lines that are longer than its buffer."""
    rest = b""
    async for chunk in stream.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in filter(None, lines):
            yield line


def _error(status: int, content: bytes, headers: Mapping[str, str]) -> ApiError:
    try:
        body = orjson.loads(content)
        reason, message = str(body.get("reason", "")), without_expressions(str(body["message"]))
    except (orjson.JSONDecodeError, KeyError, AttributeError):
        reason, message = "", content[:200].decode(errors="replace").strip() or f"HTTP {status}"
    wait = headers.get("Retry-After", "")
    return ApiError(status, reason, message, min(float(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else None)


@asynccontextmanager
async def connect(kubeconfig: str | None = None, context: str | None = None) -> AsyncIterator[Api]:
    login = await Login.load(kubeconfig, context)
    async with login.session() as session:
        yield Api(login, session)
