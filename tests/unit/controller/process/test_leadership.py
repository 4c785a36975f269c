"""What a replica keeps when its term as leader has ended."""

import asyncio
import gc
import weakref

import pytest

from usher.controller.process import leadership


class Cache:
    """Like the real one, it refers to itself, so only the garbage collector can free it."""

    def __init__(self):
        self.itself = self


def test_a_standby_does_not_keep_the_cache_of_its_last_term(mocker):
    caches = weakref.WeakSet()

    async def term():
        with leadership._without_garbage_collection():
            caches.add(cache := Cache())
        del cache
        raise leadership.LeaseLost("another replica holds it")

    mocker.patch.object(leadership.preflight, "check", mocker.AsyncMock(return_value=()))
    mocker.patch.object(leadership.backoff.RestartBackoff, "wait", mocker.AsyncMock())
    lease = mocker.patch.object(leadership, "Lease", return_value=mocker.AsyncMock()).return_value
    lease.acquire.side_effect = [None, TimeoutError("it stands by")]
    process = leadership.Process(mocker.Mock(), mocker.Mock(), mocker.Mock(), (), mocker.Mock())
    mocker.patch.object(process, "_run_term", term)
    try:
        with pytest.raises(TimeoutError):
            asyncio.run(process._serve())
        assert not caches
    finally:
        gc.freeze()  # The test session keeps what it has imported frozen.
