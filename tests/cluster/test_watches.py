"""kopf's watches against a real API server, feeding a cache that only records."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager

import pytest

from tests.cluster.harness import server
from tests.cluster.harness.relay import Relay
from tests.cluster.harness.tampering import Tamper, answer, refuse
from usher.api import names
from usher.controller.watching import kopf_setup, watches
from usher.controller.watching.kopf_setup import WatchTiming
from usher.controller.watching.watches import WatchDied, Watches
from usher.kube import kinds
from usher.kube.client import connect

KOPFS_FINALIZER = "kopf.zalando.org/KopfFinalizerMarker"


class Recorder:
    def __init__(self):
        self.bodies = {}
        self.versions = []
        self.gone = {}
        self.calls = []

    def changed(self, kind, body):
        if body["metadata"]["name"] == "poison":
            raise RuntimeError("cannot digest it")
        self.bodies[kind, body["metadata"]["uid"]] = body
        self.versions.append(int(body["metadata"]["resourceVersion"]))

    def deleted(self, kind, uid, body):
        self.bodies.pop((kind, uid), None)
        self.gone[uid] = body

    def uids(self, kind):
        return {uid for other, uid in self.bodies if other == kind}

    def names(self):
        return sorted(body["metadata"]["name"] for body in list(self.bodies.values()))


class ByKindOfCall:
    """Tampers with the lists, later pages and watches of servers, each on its own."""

    def __init__(self):
        self.lists, self.pages, self.watches = Tamper(), Tamper(), Tamper()

    async def __call__(self, request, send):
        if request.url.path != kinds.SERVERS.path():
            return await send(request)
        query = request.url.query
        return await (self.watches if "watch" in query else self.pages if "continue" in query else self.lists)(
            request, send
        )


@pytest.fixture
def tamper():
    return ByKindOfCall()


@pytest.fixture
def cache():
    return Recorder()


@pytest.fixture
def watch(cluster, cache, tamper, monkeypatch):
    """Starts the watches, and returns the cache. `cache.at_first` is what it held when every kind was listed."""
    monkeypatch.setattr(watches, "_CHECK_SECONDS", 0.2)

    @asynccontextmanager
    async def running(watched, kubeconfig, timing, api_timeout):
        async with connect(str(kubeconfig)) as api, AsyncExitStack() as stack:
            session = api.login.session
            api.login.session = lambda *outer, **options: session(*outer, tamper, **options)
            api = api.but(timeout=api_timeout, on_reply=lambda *call: cache.calls.append(call))
            running_watches = Watches(api, watched, cache, lambda: None, timing)

            async def note_when_listed():
                await running_watches.listed()
                cache.at_first = cache.names()

            cache.at_first, cache.task = None, asyncio.create_task(running_watches.run())
            for task in (cache.task, asyncio.create_task(note_when_listed())):
                stack.push_async_callback(asyncio.gather, task, return_exceptions=True)
                stack.callback(task.cancel)
            yield

    def start(*watched, kubeconfig=cluster.kubeconfig, wait=True, api_timeout=15, **timing):
        feeding = running(watched or [kinds.SERVERS], kubeconfig, WatchTiming(**timing), api_timeout)
        started.enter_context(cluster.background.enter(feeding))
        if wait:
            cluster.wait_for(lambda: cache.at_first is not None, "the lists")
        return cache

    with ExitStack() as started:
        yield start


@pytest.fixture
def relay(cluster):
    with cluster.background.enter(Relay(cluster).serving()) as relay:
        yield relay


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(kopf_setup, "PAGE_SIZE", 2)


def uid_of(body):
    return body["metadata"]["uid"]


def ends_with(line):
    """A watch that carries one line and ends."""

    async def fault(request, send):
        response = await answer(200)(request, send)
        response.content = Stream(line)
        return response

    class Stream:
        def __init__(self, content):
            self.content = content

        async def iter_chunked(self, size):
            yield self.content

        def exception(self):
            return True

    return fault


GONE = ends_with(b'{"type": "ERROR", "object": {"code": 410}}\n')


def test_listed_means_every_page_of_every_kind(cluster, watch, tamper, small_pages):
    cluster.create_all(server(name) for name in "abcde")
    cluster.add_node("node")
    tamper.pages.faults = [None, answer(500)]
    cache = watch(kinds.SERVERS, kinds.NODES, kinds.SESSIONS)
    assert cache.at_first == [*"abcde", "node"]
    assert all(type(body) is dict and body["kind"] == kind.name for (kind, _), body in cache.bodies.items())


def test_a_list_that_expires_half_way_starts_again(cluster, watch, tamper, small_pages):
    async def expire(request, send):
        await cluster.api.delete(kinds.SERVERS, "a", cluster.namespace)
        return await answer(410)(request, send)

    cluster.create_all(server(name) for name in "abcde")
    tamper.pages.faults = [expire]
    assert watch().at_first == list("bcde")


def test_the_events_of_a_kind_come_in_order(cluster, watch):
    async def churn(name):
        for turn in range(20):
            await cluster.api.patch(kinds.SERVERS, name, cluster.namespace, {"spec": {"runId": str(turn)}})

    async def churn_all():
        await asyncio.gather(*map(churn, "abcde"))

    cache = watch()
    made = cluster.create_all(server(name) for name in "abcde")
    cluster.background.run(churn_all())
    cluster.delete("srv", "a")
    cluster.wait_for(lambda: cache.gone)
    assert len(cache.versions) == 105
    assert cache.versions == sorted(cache.versions)
    assert cache.gone[uid_of(made[0])]["spec"]["runId"] == "19"


def test_nothing_is_written_and_nobodys_finalizer_is_removed(cluster, watch):
    def held(name):
        return server(name) | {"metadata": {"name": name, "finalizers": [KOPFS_FINALIZER]}}

    before = cluster.create(held("before"))
    cache = watch()
    cluster.create(held("after"))
    cluster.delete("srv", "after")
    cluster.create(server("last"))
    cluster.wait_for(lambda: "last" in cache.names())
    assert cluster.get("srv", "before") == before
    assert cluster.get("srv", "after")["metadata"]["finalizers"] == [KOPFS_FINALIZER]
    assert {method for method, _ in cache.calls} == {"GET"}


def test_an_object_that_the_cache_chokes_on_stops_no_other(cluster, watch, caplog):
    cluster.create_all([server("poison"), server("z")])
    assert watch().at_first == ["z"]
    (record,) = [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert record.fields["name"] == "poison"


def test_an_object_nested_too_deeply_to_parse_stops_no_other(cluster, watch):
    def create_deep(name):
        text = f'{{"apiVersion": "{names.API_VERSION}", "kind": "{names.SERVER}", "metadata": {{"name": "{name}"}},'
        text += '"spec": {"template": {"spec": {"x": ' + "[" * 2000 + "]" * 2000 + "}}}}"
        created = cluster.kubectl("create", "--raw", kinds.SERVERS.path(cluster.namespace), "-f", "-", stdin=text)
        assert created.returncode == 0, created.stderr

    create_deep("listed")
    cache = watch()
    create_deep("watched")
    cluster.create(server("z"))
    cluster.wait_for(lambda: cache.names() == ["listed", "watched", "z"])
    assert cluster.patch("srv", "listed", {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"] == {"a": "b"}


def test_what_vanished_in_a_gap_that_ends_in_410_is_deleted_from_the_store(cluster, watch, relay, tamper):
    made = cluster.create_all(server(name) for name in ("kept", "deleted", "replaced"))
    cache = watch(kubeconfig=relay.kubeconfig)
    relay.cut()
    cluster.delete("srv", "deleted")
    cluster.delete("srv", "replaced")
    replacement = cluster.create(server("replaced"))
    cluster.control_plane.restart_api_server()  # It keeps its history in memory.
    relay.restore()
    cluster.wait_for(lambda: len(cache.gone) == 2)
    assert cache.gone == {uid_of(made[1]): None, uid_of(made[2]): None}
    assert set(cache.bodies) == {(kinds.SERVERS, uid_of(made[0])), (kinds.SERVERS, uid_of(replacement))}
    cluster.create(server("later"))
    cluster.wait_for(lambda: "later" in cache.names())


def test_a_vanished_object_that_a_late_reply_adds_is_deleted_too(cluster, watch, cache, tamper, monkeypatch):
    async def late_replies(request, send):
        cache.changed(kinds.SERVERS, {"metadata": {"name": "vanished", "uid": "u", "resourceVersion": "1"}})
        cache.changed(kinds.SERVERS, await cluster.api.create(kinds.SERVERS, real))
        await asyncio.Event().wait()

    real = server("real") | {"metadata": {"name": "real", "namespace": cluster.namespace}}
    tamper.watches.faults = [GONE, late_replies]
    monkeypatch.setattr(watches, "_RECONNECT_SECONDS", 0)
    watch(api_timeout=1)
    cluster.wait_for(lambda: cache.gone)
    cluster.wait_for(lambda: cache.names() == ["real"])
    assert cache.gone == {"u": None}


def test_a_silent_watch_is_replaced_and_misses_nothing(cluster, watch, relay):
    cache = watch(kubeconfig=relay.kubeconfig, renew_every=1, grace=1)
    doomed = cluster.create(server("doomed"))
    cluster.wait_for(cache.names)
    relay.silence()
    cluster.delete("srv", "doomed")
    cluster.create(server("new"))
    cluster.wait_for(lambda: cache.names() == ["new"])
    assert cache.gone[uid_of(doomed)] is not None


def test_the_shipped_times_replace_a_silent_watch_twice_within_two_minutes():
    timing = WatchTiming()
    assert 2 * (timing.renew_every + timing.grace) < min(120, timing.give_up_after)


@pytest.mark.parametrize(
    ("fault", "lists"),
    [
        pytest.param(refuse, 1, id="no connection"),
        pytest.param(answer(401), 1, id="401"),
        pytest.param(answer(403), 1, id="403"),
        pytest.param(answer(404), 2, id="404"),
        pytest.param(ends_with(b'{"type": "ERROR", "object": {"code": 504}}\n'), 2, id="an error event"),
        pytest.param(ends_with(b'{"type": "ADD'), 2, id="half a line"),
    ],
)
def test_a_watch_outlives(cluster, watch, tamper, caplog, monkeypatch, fault, lists):
    monkeypatch.setattr(watches, "_RECONNECT_SECONDS", 0)
    tamper.watches.faults = [fault]
    cache = watch()
    cluster.wait_for(lambda: len(tamper.watches.times) > 1)
    cluster.create(server("s"))
    cluster.wait_for(cache.names)
    assert len(tamper.lists.times) == lists
    assert not [record for record in caplog.records if record.exc_info]


def test_a_list_obeys_retry_after(watch, tamper):
    tamper.lists.faults = [answer(429, Retry_After="1")]
    watch()
    assert tamper.lists.times[1] - tamper.lists.times[0] >= 1


def test_watches_that_end_at_once_are_not_renewed_in_a_tight_loop(cluster, watch, tamper):
    began, tamper.watches.always = time.monotonic(), ends_with(b"")
    watch()
    cluster.wait_for(lambda: len(tamper.watches.times) > 1)
    assert tamper.watches.times[1] - began >= 0.99


def test_a_kind_that_is_not_served_is_never_taken_for_empty(cluster, watch):
    cache = watch(kinds.NODES, kinds.Kind(names.API_VERSION, "Nothing", "nothings"), wait=False)
    cluster.wait_for(cache.task.done)
    with pytest.raises(WatchDied, match="does not serve nothings"):
        cache.task.result()
    assert cache.at_first is None


def test_a_kind_that_cannot_be_watched_for_long_is_reported(cluster, watch, tamper):
    tamper.watches.always = answer(403)
    cache = watch(give_up_after=1, wait=False)
    cluster.wait_for(cache.task.done)
    with pytest.raises(WatchDied, match="cannot watch serverassignments"):
        cache.task.result()


@pytest.mark.parametrize("calls", [1, 4, 9])
def test_watches_that_are_stopped_as_they_start_leave_no_task_behind(cluster, cache, calls, caplog):
    async def scenario():
        def stop_in_time(*reply):
            cache.calls.append(reply)
            if len(cache.calls) == calls:
                running.cancel()

        async with connect(str(cluster.kubeconfig)) as api:
            running_watches = Watches(api.but(on_reply=stop_in_time), [kinds.SERVERS, kinds.NODES], cache, lambda: None)
            running = asyncio.create_task(running_watches.run())
            await asyncio.wait([running])
            assert running.cancelled()
            return [task for task in asyncio.all_tasks() if "kopf" in repr(task)]

    assert asyncio.run(scenario()) == []
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_watches_that_are_stopped_while_the_login_refreshes_leave_no_task_behind(cluster, cache, monkeypatch):
    async def scenario():
        async def stop_and_hang(*_):
            running.cancel()
            await asyncio.Event().wait()

        monkeypatch.setattr("usher.kube.login._REREAD_SECONDS", 0)
        async with connect(str(cluster.kubeconfig)) as api:
            monkeypatch.setattr("usher.kube.login.read_access", stop_and_hang)
            running = asyncio.create_task(Watches(api, [kinds.SERVERS], cache, lambda: None).run())
            await asyncio.wait([running])
            return [task for task in asyncio.all_tasks() if "kopf" in repr(task)]

    assert asyncio.run(scenario()) == []


def test_only_ushers_own_services_are_fetched(cluster, watch):
    def add(name, labels):
        metadata = {"name": name, "labels": labels}
        cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"clusterIP": "None"}})

    cache = watch(kinds.SERVICES)
    add("theirs", {})
    add("ours", {"usher.dev/uid": "1"})
    cluster.wait_for(lambda: "ours" in cache.names(), "the Service")
    assert not {"kubernetes", "theirs"} & set(cache.names())
