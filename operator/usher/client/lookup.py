"""Finds the request that a user names."""

import asyncio
import difflib
from collections.abc import Sequence
from contextlib import suppress

from usher.api import names
from usher.api.names import Json
from usher.client import waiting
from usher.client.errors import NOT_INSTALLED as NOT_INSTALLED
from usher.client.errors import ClientError, NotFound
from usher.client.stored import ALL_KINDS, NOUNS, SHORT_NAMES
from usher.client.stored_request import AnyStored, StoredRequest, stored
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import ARRAYS, JOBS, PODS, SERVERS, SESSIONS, WORKLOADS, Kind

_KINDS = {
    word: kind
    for kind in ALL_KINDS
    for word in (SHORT_NAMES[kind.name], NOUNS[kind.name], kind.name.lower(), kind.plural)
}


def kind_called(word: str) -> Kind | None:
    return _KINDS.get(word.lower().removesuffix(f".{names.GROUP}"))


async def workload_reference(api: Api, reference: str, namespace: str | None) -> str | None:
    """Returns `KIND/NAME` if a reference means a pod or another controller's object, and None if it means a request.

    A name alone means one of Usher's objects, except in a cluster that cannot have any.
    """
    word, slash, _ = reference.strip().partition("/")
    if slash:
        return None if not word or kind_called(word) else reference.strip()
    if await is_installed(api):
        return f"wa/{word}" if await _assignment_called(api, word.lower(), namespace or api.login.namespace) else None
    if found := await _pod_or_job_called(api, word.lower(), namespace or api.login.namespace):
        return found
    raise ClientError(f"{NOT_INSTALLED}. To ask about a pod or its owner, say pod/{word} or deployment/{word}.")


async def is_installed(api: Api) -> bool:
    """Says whether the cluster knows Usher's kinds. Everyone may ask this, whatever their rights on those kinds."""
    try:
        await api.call("GET", f"/apis/{names.API_VERSION}")
    except ApiError as error:
        return error.status != 404
    return True


async def find(
    api: Api, reference: str, namespace: str | None, kinds: Sequence[Kind] = (SERVERS, SESSIONS)
) -> StoredRequest:
    """Like `find_any`, for a server or a session."""
    found = await find_any(api, reference, namespace, kinds)
    return StoredRequest(found.body, found.typed)


async def find_any(api: Api, reference: str, namespace: str | None, kinds: Sequence[Kind] = ALL_KINDS) -> AnyStored:
    """`reference` is a name, or a kind and a name as kubectl takes and prints them."""
    namespace = namespace or api.login.namespace
    name, kinds = split_reference(reference, kinds)
    found = await all_called(api, name, namespace, kinds)
    if len(found) > 1:
        nouns = " and ".join(f"{'an' if each.is_array else 'a'} {each.noun}" for each in found)
        choices = " or ".join(f"{SHORT_NAMES[each.kind.name]}/{name}" for each in found)
        raise ClientError(f"{'both ' if len(found) == 2 else ''}{nouns} are called {name}. Say {choices}.")
    if found:
        return stored(found[0].body, reference.strip().lower())
    wanted = " or ".join(kind.name for kind in kinds)
    advice = await _suggestion(api, name, namespace, kinds)
    raise NotFound(f"there is no {wanted} called {name!r} in the namespace {namespace}.{advice}")


def split_reference(reference: str, kinds: Sequence[Kind]) -> tuple[str, Sequence[Kind]]:
    """The name in a reference, and which of the kinds it can mean."""
    word, _, name = reference.strip().lower().rpartition("/")
    if not word:
        return name, kinds
    kind = kind_called(word)
    if kind is None or kind not in kinds:
        raise ClientError(f"{word!r} is not {' or '.join(f'a {kind.name}' for kind in kinds)}")
    return name, [kind]


async def all_called(api: Api, name: str, namespace: str, kinds: Sequence[Kind] = ALL_KINDS) -> list[AnyStored]:
    replies = await asyncio.gather(*(api.get(kind, name, namespace) for kind in kinds), return_exceptions=True)
    found = [stored(reply) for reply in replies if isinstance(reply, dict)]
    for kind, reply in zip(kinds, replies, strict=True):
        # Someone may have rights on one kind only, or a role of their own that was written before there were arrays.
        can_do_without = found or (kind is ARRAYS and len(kinds) > 1)
        if isinstance(reply, BaseException) and not (
            can_do_without and isinstance(reply, ApiError) and reply.status == 403
        ):
            raise reply
    return found


async def find_decided(api: Api, reference: str, namespace: str | None) -> AnyStored:
    """Like `find_any`, but waits briefly for the operator if the request has only just been created or edited."""
    return await waiting.until_decided(api, await find_any(api, reference, namespace))


async def _assignment_called(api: Api, name: str, namespace: str) -> Json | None:
    with suppress(ApiError):
        return await api.get(WORKLOADS, name, namespace)
    return None


async def _pod_or_job_called(api: Api, name: str, namespace: str) -> str | None:
    for kind in (PODS, JOBS):
        with suppress(ApiError):
            if await api.get(kind, name, namespace):
                return f"{kind.name.lower()}/{name}"
    return None


async def _suggestion(api: Api, name: str, namespace: str, kinds: Sequence[Kind]) -> str:
    if assignment := await _assignment_called(api, name, namespace):
        owners = [
            f"{each['kind'].lower()}/{each['name']}" for each in assignment["metadata"].get("ownerReferences", ())
        ]
        owner = owners[0] if owners else "its pods"
        return f" That is a {names.WORKLOAD}, which only why and fix take. Use kubectl on {owner}."
    known: set[str] = set()
    for kind in kinds:
        try:
            known |= {body["metadata"]["name"] async for body in api.list(kind, namespace, metadata_only=True)}
        except ApiError as error:
            if error.status == 404 and kind is kinds[0]:
                raise ClientError(NOT_INSTALLED) from error
    close = difflib.get_close_matches(name, known, n=1)
    if not close and (other := await _pod_or_job_called(api, name, namespace)):
        return f" Did you mean usher why {other}?"
    return f" Did you mean {close[0]}?" if close else ""
