"""The API client against a real API server."""

import asyncio
import itertools

import pytest

from tests.cluster.harness import pod, server
from tests.cluster.harness.tampering import Tamper, answer, hang, lose_reply, refuse
from usher.kube import client, kinds
from usher.kube.errors import ApiError, Unreachable, WritesForbidden
from usher.kube.throttle import Throttle

CONFIG_MAPS = kinds.Kind("v1", "ConfigMap", "configmaps")


@pytest.fixture
def run(cluster):
    return cluster.background.run


@pytest.fixture
def tampered(cluster):
    def call(tamper, work, **changes):
        async def within():
            async with tamper.on(cluster.api, **changes) as api:
                return await work(api)

        return cluster.background.run(within())

    return call


def config_map(cluster, name, **data):
    return {"metadata": {"name": name, "namespace": cluster.namespace, "labels": {"ours": "yes"}}, "data": data}


def get_namespace(api):
    return api.get(kinds.NAMESPACES, "default")


async def collect(items):
    return [item async for item in items]


def test_a_pod_is_judged_by_the_server_and_not_by_generated_models(cluster, run):
    body = pod("p", requests={"cpu": 2})
    body["metadata"]["namespace"] = cluster.namespace
    admitted = run(cluster.api.create(kinds.PODS, body, dry_run=True))
    assert admitted["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "2"}
    assert cluster.get(kinds.PODS, "p") is None

    body["spec"]["node_selector"] = {"a": "b"}
    with pytest.raises(ApiError, match=r'unknown field "spec\.node_selector"') as raised:
        run(cluster.api.create(kinds.PODS, body))
    assert (raised.value.status, raised.value.is_transient) == (400, False)


def test_a_status_replaces_the_old_one_unless_the_object_has_changed(cluster, run):
    def write(version, status):
        return run(cluster.api.write_status(kinds.SERVERS, "s", cluster.namespace, version, status))

    first = cluster.create(server("s"))["metadata"]["resourceVersion"]
    second = write(first, {"phase": "Pending", "message": "waiting"})["metadata"]["resourceVersion"]
    with pytest.raises(ApiError) as raised:
        write(first, {"phase": "Failed"})
    assert (raised.value.status, raised.value.reason) == (409, "Conflict")
    status = write(second, {"phase": "Running"})["status"]
    assert (status["phase"], status.get("message", "")) == ("Running", "")


def test_a_delete_by_uid_spares_a_namesake(cluster, run):
    def delete(uid):
        return run(cluster.api.delete(CONFIG_MAPS, "c", cluster.namespace, uid=uid))

    old = run(cluster.api.create(CONFIG_MAPS, config_map(cluster, "c")))["metadata"]["uid"]
    assert delete(old) is not None
    assert delete(old) is None
    run(cluster.api.create(CONFIG_MAPS, config_map(cluster, "c")))
    assert delete(old) is None
    assert cluster.get(CONFIG_MAPS, "c")


def test_a_delete_that_another_overtakes_returns_no_pod_without_a_version(cluster, run):
    async def delete_at_once(name):
        return await asyncio.gather(*(cluster.api.delete(kinds.PODS, name, cluster.namespace, grace=0) for _ in "abc"))

    # A delete is overtaken halfway in about every second try.
    for each in cluster.create_all(pod(f"p{number}", node="none") for number in range(20)):
        replies = filter(None, run(delete_at_once(each["metadata"]["name"])))
        assert {"resourceVersion" in reply["metadata"] for reply in replies} == {True}


def test_an_odd_name_addresses_nothing_else(cluster, run):
    run(cluster.api.create(CONFIG_MAPS, config_map(cluster, "c")))
    for name in ("", ".", "..", "../configmaps/c", "c?x=1", "c#"):
        assert run(cluster.api.get(CONFIG_MAPS, name, cluster.namespace)) is None
        assert run(cluster.api.delete(CONFIG_MAPS, name, cluster.namespace)) is None
    assert cluster.get(CONFIG_MAPS, "c")


@pytest.mark.parametrize("metadata_only", [False, True])
def test_a_list_comes_in_pages(cluster, run, tampered, monkeypatch, metadata_only):
    monkeypatch.setattr(client, "_PAGE_SIZE", 2)
    for name in "abcde":
        run(cluster.api.create(CONFIG_MAPS, config_map(cluster, name, key="value")))
    options, tamper = {"metadata_only": metadata_only, "labelSelector": "ours=yes"}, Tamper()
    items = tampered(tamper, lambda api: collect(api.list(CONFIG_MAPS, cluster.namespace, **options)))
    assert [item["metadata"]["name"] for item in items] == list("abcde")
    assert {"data" in item for item in items} == {not metadata_only}
    assert len(tamper.times) >= 3


def test_a_watch_carries_the_largest_object_and_ends_by_itself(cluster, run):
    text = "<" * 1_000_000  # Six bytes each in the API server's JSON.
    run(cluster.api.create(CONFIG_MAPS, config_map(cluster, "c", text=text)))
    events = run(collect(cluster.api.watch(CONFIG_MAPS, cluster.namespace, seconds=2, labelSelector="ours=yes")))
    assert [(type_, body["data"]["text"] == text) for type_, body in events] == [("ADDED", True)]


def test_a_watch_from_a_forgotten_version_raises_410(cluster, run):
    with pytest.raises(ApiError) as raised:
        run(collect(cluster.api.watch(kinds.SERVERS, seconds=5, resourceVersion="1")))
    assert raised.value.status == 410


def test_what_may_pass_is_tried_again_after_growing_pauses(tampered):
    tamper, replies = Tamper(answer(503), refuse), []
    assert tampered(tamper, get_namespace, on_reply=lambda *reply: replies.append(reply))
    assert replies == [("GET", 503), ("GET", 0), ("GET", 200)]
    first, second = (later - earlier for earlier, later in itertools.pairwise(tamper.times))
    assert first >= 0.19
    assert second >= 0.39


def test_retry_after_is_obeyed(tampered):
    tamper = Tamper(answer(429, Retry_After="1"))
    assert tampered(tamper, get_namespace)
    assert tamper.times[1] - tamper.times[0] >= 1


@pytest.mark.parametrize(("status", "tries"), [(500, 2), (429, 2), (403, 1), (409, 1), (422, 1)])
def test_the_tries_end_with_the_last_error(tampered, status, tries):
    tamper = Tamper()
    tamper.always = answer(status, Retry_After="not a number")
    with pytest.raises(ApiError, match="injected") as raised:
        tampered(tamper, get_namespace, tries=2)
    assert (raised.value.status, len(tamper.times)) == (status, tries)


def test_a_call_with_no_answer_times_out(tampered):
    with pytest.raises(Unreachable, match="no answer in time"):
        tampered(Tamper(hang), get_namespace, timeout=0.1, tries=1)


def test_a_web_page_is_no_answer(tampered):
    with pytest.raises(Unreachable, match="does not answer as a Kubernetes API server does"):
        tampered(Tamper(answer(200, b"<html>")), get_namespace, tries=1)


def test_a_create_whose_reply_was_lost_meets_its_own_object(cluster, tampered):
    with pytest.raises(ApiError) as raised:
        tampered(Tamper(lose_reply), lambda api: api.create(CONFIG_MAPS, config_map(cluster, "c")))
    assert raised.value.reason == "AlreadyExists"


def test_leave_to_write_is_asked_before_every_try(cluster, tampered):
    tamper = Tamper(refuse)
    with pytest.raises(WritesForbidden):
        tampered(
            tamper, lambda api: api.create(CONFIG_MAPS, config_map(cluster, "c")), may_write=lambda: not tamper.times
        )
    assert cluster.get(CONFIG_MAPS, "c") is None
    assert tampered(Tamper(), get_namespace, may_write=lambda: False)


def test_leave_to_write_is_asked_after_the_wait_for_a_turn(cluster, tampered):
    tamper = Tamper()

    async def two_writes(api):
        writes = (api.create(CONFIG_MAPS, config_map(cluster, name)) for name in "ab")
        return await asyncio.gather(*writes, return_exceptions=True)

    throttle = Throttle(100, in_flight=1)
    first, second = tampered(tamper, two_writes, throttle=throttle, may_write=lambda: not tamper.times)
    assert first["metadata"]["name"] == "a"
    assert isinstance(second, WritesForbidden)
