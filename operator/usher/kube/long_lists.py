"""Lists many objects quickly, by having the API server write the next page while this one is being parsed."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

import orjson

from usher.api.names import Json
from usher.kube import decoding
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.kube.kinds import Kind

_PAGE_SIZE = 500
# In a list of one of Kubernetes' own kinds, the token for the next page comes before the items.
_TOKEN = re.compile(rb'"continue":"([\w=-]+)"')
# This lets the event loop send the next call before parsing blocks it.
_SENDING_SECONDS = 0.002


async def list_ahead(api: Api, kind: Kind, namespace: str | None, params: Mapping[str, str]) -> AsyncIterator[Json]:
    """Yields what `Api.list` does."""
    path = kind.path(namespace)

    def query(token: str) -> dict[str, str]:
        return {**params, "limit": str(_PAGE_SIZE)} | ({"continue": token} if token else {})

    token, fetch = "", asyncio.create_task(_content(api, path, query("")))
    try:
        while True:
            content, guess = await fetch, ""
            if found := _TOKEN.search(content, 0, max(content.find(b'"items":'), 0)):
                guess = found[1].decode()
                fetch = asyncio.create_task(_content(api, path, query(guess)))
                await asyncio.sleep(_SENDING_SECONDS)
            # An ordinary call has the retries, and raises the right error.
            page = _parsed(content) or await api.call("GET", path, params=query(token))
            for item in page.get("items") or ():
                yield item
            if not (token := page["metadata"].get("continue")):
                return
            if token != guess:
                fetch.cancel()
                fetch = asyncio.create_task(_content(api, path, query(token)))
    finally:
        fetch.cancel()


async def _content(api: Api, path: str, params: Mapping[str, str]) -> bytes:
    """Returns nothing if the call fails."""
    with suppress(KubeError, TimeoutError):
        async with asyncio.timeout(api.timeout):
            return b"".join([chunk async for chunk in api.stream(path, params)])
    return b""


def _parsed(content: bytes) -> Json | None:
    with suppress(orjson.JSONDecodeError):
        if isinstance(page := decoding.loads(content), dict):
            return page
    return None
