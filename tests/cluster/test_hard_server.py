"""An API server that fails, throttles and loses replies changes no outcome, and a bug in one request harms no other."""

from datetime import datetime
from itertools import pairwise

import pytest

from tests.cluster.harness import pod, server, session, template
from tests.cluster.harness.crash_scenario import fail_once_and_succeed, respawning
from usher.api import names
from usher.kube import kinds
from usher.model.pods.pod import Slot
from usher.model.requests.naming import pod_name

pytestmark = pytest.mark.usefixtures("proxy", "operator")

WRITES = [
    {"verb": "patch", "resource": "batchsessions/status", "times": 3},
    {"verb": "create", "resource": "services", "times": 1},
    {"verb": "patch", "resource": "services", "times": 1},
    {"verb": "create", "resource": "pods", "write": True, "times": 1},
    {"verb": "create", "resource": "pods", "dry_run": True, "times": 1},
    {"verb": "patch", "resource": "pods", "times": 1},
    {"verb": "delete", "resource": "pods", "times": 1},
]


def add_quota(cluster, **hard):
    cluster.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "tight"}, "spec": {"hard": hard}})
    cluster.wait_for_status("resourcequota", "tight", used=bool)


@pytest.mark.parametrize("fault", ["lost reply", 500, 409])
def test_a_fault_on_every_kind_of_write_changes_nothing(cluster, proxy, operator, fault):
    cluster.add_nodes("gpu", 2, gpu="NVIDIA-L4", gpus=1)
    rules = [proxy.lose_replies(**each) if fault == "lost reply" else proxy.fail(fault, **each) for each in WRITES]
    fail_once_and_succeed(cluster)
    assert all(rule.hits for rule in rules)
    decisions = operator.lines(event="assign_session_event")
    assert [line["outcome"] for line in decisions] == ["ASSIGNMENT_OUTCOME_SUCCEEDED"] * 2


def test_retry_after_is_obeyed_for_as_long_as_it_is_given(cluster, proxy):
    cluster.add_node("cpu")
    other = cluster.add_namespace()
    # More often than one call tries.
    throttled = [
        {"resource": "batchsessions/status", "namespace": cluster.namespace},
        {"resource": "pods", "verb": "create", "write": True, "namespace": other},
    ]
    for calls in throttled:
        proxy.fail(429, times=4, retry_after=1, **calls)
        cluster.apply(session("train"), calls["namespace"])
    for calls in throttled:
        cluster.wait_for_status("bs", "train", calls["namespace"], phase="Running", attempt=1, retries=0)
        assert min(b.time - a.time for a, b in pairwise(proxy.seen(**calls)[:5])) >= 1


def test_lost_replies_do_not_use_up_a_quota_that_is_just_enough(cluster, proxy):
    cluster.add_node("cpu")
    add_quota(cluster, pods="2", services="1")
    proxy.lose_replies(verb="create", resource={"pods", "services"}, write=True, times=3)
    cluster.apply(session("train", {"replicas": 2}))
    assert cluster.wait_for_status("bs", "train", phase="Running")["attempt"] == 1


def test_a_retry_needs_no_more_quota_than_the_first_run(cluster):
    cluster.add_node("cpu")
    add_quota(cluster, pods="1", services="1", secrets="1")
    cluster.apply(server("notebook", retry={"backoff": "100ms"}))
    cluster.wait_for_status("srv", "notebook", phase="Running")
    cluster.faults.end_pod(*cluster.pods("notebook"), "oom")
    cluster.wait_for_status("srv", "notebook", phase="Running", attempt=2, retries=1)


def test_an_edit_that_overtakes_a_status_write_is_a_conflict_and_wins(cluster, proxy):
    cluster.add_node("cpu")
    writes = {"resource": "batchsessions/status"}
    held = proxy.fail(503, **writes)
    cluster.apply(session("train"))
    cluster.wait_for(lambda: held.hits)
    cluster.patch("bs", "train", {"spec": {"suspend": True}})
    held.end()
    assert "attempt" not in cluster.wait_for_status("bs", "train", phase="Suspended")
    assert proxy.seen(status=409, **writes)
    assert not proxy.seen(verb="create", resource="pods", write=True)


def test_pods_that_go_in_a_gap_of_the_watch_give_their_capacity_back(cluster, proxy):
    cluster.add_node("gpu", gpu="NVIDIA-L4", gpus=2)
    cluster.run_pod(pod("other", node="gpu", requests={"nvidia.com/gpu": 1}))
    cluster.apply(session("own", {"accelerator": {"type": "L4"}}, retry={"limit": 0}))
    cluster.wait_for_status("bs", "own", phase="Running")
    cluster.apply(server("notebook", accelerator={"type": "L4", "count": 2}))
    cluster.wait_for_status("srv", "notebook", outcome="AcceleratorUnavailable")
    with proxy.watch_gap(resource="pods"):
        for each in cluster.pods():
            cluster.faults.end_pod(each, "force-delete")
    cluster.wait_for_status("srv", "notebook", phase="Running")
    assert [run["cause"] for run in cluster.wait_for_status("bs", "own", phase="Failed")["history"]] == [
        "WorkerDisconnected"
    ]


def test_an_exception_in_one_request_is_logged_backs_off_and_touches_no_other(cluster, operator):
    operator.expect_errors("a planted bug")
    cluster.add_nodes("gpu", 2, gpu="NVIDIA-L4", gpus=1)
    broken, elsewhere = ["break-advance", "break-plan", "break-build-pods"], cluster.add_namespace()

    def times_of(name):
        lines = operator.lines(msg="an error in handling a request", name=name, namespace=elsewhere)
        assert all("a planted bug" in line["exception"] for line in lines)
        return [datetime.fromisoformat(line["time"]).timestamp() for line in lines]

    with respawning(cluster, operator):
        # They are equal, and so stand in one line with the sound one, ahead of it.
        cluster.apply([*(session(name, priority=100) for name in broken), session("sound")], elsewhere)
        cluster.wait_for_status("bs", "sound", elsewhere, phase="Running")
        fail_once_and_succeed(cluster)
        cluster.wait_for(lambda: all(len(times_of(name)) >= 5 for name in broken))
    for name in broken:
        # The pauses are at least 0.25, 0.5, 1 and 2 seconds.
        assert times_of(name)[4] - times_of(name)[3] >= 1.9, name
    assert len(operator.lines(msg="forked")) == 1


def test_a_session_that_cannot_be_released_whole_is_withdrawn_for_free(cluster, proxy):
    cluster.add_node("cpu")
    cluster.apply(session("train", {"replicas": 2}, suspend=True))
    uid = cluster.get("bs", "train")["metadata"]["uid"]
    proxy.fail(500, verb="patch", resource="pods", name=pod_name("train", uid, Slot(1, "worker", 1), 1))
    cluster.patch("bs", "train", {"spec": {"suspend": False}})
    status = cluster.wait_for_status("bs", "train", phase="Running", timeout=120)
    assert (status["attempt"], status["retries"], status["outcome"]) == (2, 0, "Assigned")
    assert {each["metadata"]["labels"]["usher.dev/attempt"] for each in cluster.pods("train", live=True)} == {"2"}


def test_a_release_keeps_the_record_of_what_another_controller_has_applied(cluster, proxy):
    cluster.add_node("cpu")
    slow_release = proxy.delay(2, times=2, verb="patch", resource="pods")
    cluster.apply(session("train", {"replicas": 2}))
    cluster.wait_for(lambda: slow_release.hits == 2)
    name = cluster.pods("train")[0]["metadata"]["name"]
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"mesh": "on"}}})
    assert cluster.wait_for_status("bs", "train", phase="Running")["attempt"] == 1
    # An apply removes a field that it leaves out only if the API server still knows who had set it.
    reapplied = cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}})
    assert "mesh" not in reapplied["metadata"]["labels"]


def test_an_old_pod_that_cannot_be_deleted_does_not_hold_up_the_next_run(cluster, proxy):
    cluster.add_node("cpu")
    cluster.apply(session("train", {"template": template(run_seconds=0.1)}))
    cluster.wait_for_status("bs", "train", phase="Succeeded")
    proxy.fail(403, verb="delete", resource="pods")
    cluster.patch("bs", "train", {"spec": {"runId": "again"}})
    cluster.wait_for_status("bs", "train", phase="Succeeded", attempt=2)
    assert len(cluster.pods("train")) == 2


def test_an_edited_server_starts_no_second_pod_while_its_first_is_being_created(cluster, proxy):
    cluster.add_node("gpu", gpu="NVIDIA-L4", gpus=1)
    slow_create = proxy.delay(2, times=1, verb="create", resource="pods", write=True)
    with cluster.history(kinds.PODS, cluster.namespace) as history:
        cluster.apply(server("notebook", accelerator={"type": "L4"}, template=template(stop_seconds=1)))
        cluster.wait_for(lambda: slow_create.hits, "the first pod's create")
        cluster.patch("srv", "notebook", {"spec": {"port": 9000}})
        cluster.wait_for_status("srv", "notebook", phase="Running", attempt=2)
    changes = [(change, each["metadata"]["labels"][names.ATTEMPT_LABEL]) for change, each in history]
    assert [each for each in changes if each[0] != "MODIFIED"] == [("ADDED", "1"), ("DELETED", "1"), ("ADDED", "2")]
