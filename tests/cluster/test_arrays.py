"""Arrays, dependencies and kept output, with the operator and a real API server."""

import json
import os
import random
import signal
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.argo_health import health
from tests.cluster.harness import condition, session, template
from tests.cluster.harness.arrays import ArrayRuns, array
from tests.cluster.harness.crash_scenario import respawning
from tests.cluster.harness.gated import gated, is_gated, job, until_running
from usher.sandbox.binaries import kubernetes_version

CRD = Path(__file__).parents[2] / "crds" / "sessionarrays.usher.dev.yaml"
WORKLOAD_CRD = CRD.with_name("workloadassignments.usher.dev.yaml")
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py"\n\x1b[31mValueError\x1b[0m: [bold]bad'


def quick(**script):
    return {"template": template(**{"run_seconds": 0} | script)}


def names_of(cluster, kind="bs"):
    return sorted(each["metadata"]["name"] for each in cluster.list(kind))


def test_a_sweep_runs_after_its_dependency_and_only_its_failed_index_is_run_again(cluster, operator):
    cluster.add_node("a")
    broken = quick(**{"exit_code.array_index_2": 139, "exit_log": TRACEBACK})
    sweep = array("sweep", broken, indexes="1-4", maxRunning=2, keepSucceeded=0, after=[{"name": "prepare"}])
    sweep["metadata"]["labels"] = {"team": "vision", "app.kubernetes.io/instance": "argo"}
    after_sweep = {"name": "sweep", "kind": "SessionArray"}
    cluster.apply(
        [
            sweep,
            session("report", after=[after_sweep]),
            session("tidy", quick(), after=[after_sweep | {"when": "Finished"}]),
        ]
    )
    waiting = cluster.wait_for_status("arr", "sweep", phase="Pending")
    assert waiting["message"] == "waiting for session prepare to succeed (it does not exist yet)"
    assert health(cluster.get("arr", "sweep")) == ("Progressing", waiting["message"])
    cluster.apply(session("prepare", quick()))

    status = cluster.wait_for_status("arr", "sweep", phase="Failed")
    assert (status["succeededIndexes"], status["failedIndexes"]) == ("1,3-4", "2")
    assert health(cluster.get("arr", "sweep"))[0] == "Degraded"
    error = cluster.wait_for_status("bs", "report", phase="Failed")["error"]
    assert error["message"] == "it waited for array sweep to succeed, but that has failed"
    cluster.wait_for_status("bs", "tidy", phase="Succeeded")
    cluster.wait_for(lambda: names_of(cluster) == ["prepare", "report", "sweep-2", "tidy"], "the clean-up")
    labels = cluster.pods("sweep-2")[0]["metadata"]["labels"]
    assert (labels["team"], labels["usher.dev/array"], "app.kubernetes.io/instance" in labels) == (
        "vision",
        "sweep",
        False,
    )
    why = cluster.usher("why", "sweep")
    assert (why.returncode, why.stdout.splitlines()[0]) == (1, "sweep has failed: 1 of 4 indexes failed: 2")
    assert "exited with code 139 (SIGSEGV)" in why.stdout
    assert "│ ValueError: [bold]bad\n" in why.stdout

    cluster.delete("bs", "prepare")
    with cluster.pod_history(cluster.namespace) as events:
        cluster.patch("arr", "sweep", {"spec": {"runId": "b", "session": array("", quick())["spec"]["session"]}})
        assert cluster.wait_for_status("arr", "sweep", phase="Succeeded")["succeeded"] == 4
    assert [pod["metadata"]["labels"]["usher.dev/array-index"] for change, pod in events if change == "ADDED"] == ["2"]


def test_an_array_is_fixed_suspended_resumed_cancelled_and_deleted_as_one(cluster, operator):
    cluster.add_node("a", gpu="NVIDIA-L4", gpus=2, cpu=20, memory="100Gi")
    needs = {"accelerator": {"type": "H100"}, "nodeShare": True}
    cluster.apply(array("sweep", needs, count=5, maxRunning=2, session_spec={"user": "ada"}))
    cluster.wait_for_status(
        "arr", "sweep", remedies=bool, conditions=lambda each: each and each[0]["type"] == "Stalled"
    )
    cluster.usher("fix", "sweep", "--yes").check_returncode()
    cluster.wait_for_status("arr", "sweep", phase="Running", running=2, waiting=0)
    cluster.wait_for_status("bs", "sweep-0", phase="Running")
    (container,) = cluster.pods("sweep-0")[0]["spec"]["containers"]
    assert container["resources"]["requests"] == {"cpu": "9500m", "memory": "47Gi", "nvidia.com/gpu": "1"}
    table = cluster.kubectl("get", "bs/sweep-0").stdout.splitlines()
    assert (table[0].split()[-2:], table[1].split()[-2:]) == (["USER", "GPUS"], ["ada", "1"])

    if tuple(map(int, kubernetes_version().split(".")[:2])) >= (1, 31):
        selectors = ("status.phase=Running,spec.user=ada", "spec.user=bob")
        found = (cluster.kubectl("get", "bs", "-oname", f"--field-selector={each}").stdout for each in selectors)
        assert ["sweep-0" in each for each in found] == [True, False]
    assert health(cluster.get("arr", "sweep"))[0] == "Healthy"

    assert "is suspended" in cluster.usher("suspend", "sweep").stdout
    assert cluster.pods(live=True) == []
    cluster.usher("resume", "arr/sweep").check_returncode()
    for name in ("sweep-0", "sweep-1"):
        cluster.wait_for_status("bs", name, phase="Running", attempt=2)
    cluster.delete("bs", "sweep-0")
    cluster.wait_for_status("arr", "sweep", failedIndexes="0", runningIndexes="1-2")

    cluster.patch("arr", "sweep", {"spec": {"cancel": True}})
    assert cluster.wait_for_status("arr", "sweep", phase="Failed")["error"]["code"] == "CANCELLED"
    cluster.delete("arr", "sweep")
    cluster.wait_for(lambda: not names_of(cluster) and not cluster.pods(), "its sessions and pods to go")


def test_a_session_that_only_claims_to_be_the_arrays_is_not_counted_or_touched(cluster, operator):
    cluster.add_node("a")
    made = cluster.create(array("sweep", quick(), count=2, suspend=True, session_spec={"user": "ada"}))
    forged = session("sweep-0", quick(), user="bob")
    owner = {"apiVersion": made["apiVersion"], "kind": made["kind"], "name": "sweep", "uid": made["metadata"]["uid"]}
    forged["metadata"] |= {"labels": {"usher.dev/array-index": "0"}, "ownerReferences": [owner]}
    cluster.create(forged)
    cluster.patch("arr", "sweep", {"spec": {"suspend": False}})
    status = cluster.wait_for_status("arr", "sweep", succeededIndexes="1", running=0)
    assert (condition(status, "Stalled")["reason"], cluster.get("bs", "sweep-0")["spec"]["user"]) == (
        "NameTaken",
        "bob",
    )
    cluster.delete("bs", "sweep-0")
    cluster.wait_for_status("arr", "sweep", phase="Succeeded")
    assert cluster.get("bs", "sweep-0")["spec"]["user"] == "ada"


def test_a_cycle_is_named_and_an_edit_ends_it(cluster, operator):
    cluster.add_node("a")
    cluster.apply(session("first", quick(), after=[{"name": "second", "kind": "SessionArray"}]))
    cluster.apply(array("second", quick(), count=1, after=[{"name": "first"}]))
    for kind, name, cycle in (
        ("bs", "first", "first -> second -> first"),
        ("arr", "second", "second -> first -> second"),
    ):
        status = cluster.wait_for_status(kind, name, prerequisites=lambda each: each and each.get("inCycle"))
        assert cycle in condition(status, "Stalled")["message"]
    cluster.patch("bs", "first", {"spec": {"after": None}})
    cluster.wait_for_status("arr", "second", phase="Succeeded")


def test_the_output_of_the_failed_pod_and_of_rank_zero_outlives_them_and_stays_in_the_status(cluster, operator):
    cluster.add_node("a")
    script = {"log.index_0": "step 7", "exit_log.index_0": "got SIGTERM", "exit_log.index_2": TRACEBACK}
    cluster.apply(session("train", {"replicas": 3, "template": template(**script)}, cleanupAfter="0s"))
    cluster.wait_for_status("bs", "train", phase="Running")
    cluster.faults.end_pod(cluster.pods("train")[2], "exit", code=1)
    status = cluster.wait_for_status("bs", "train", phase="Failed")
    cluster.wait_for(lambda: not cluster.pods(), "the pods to go")
    failed, first = status.pop("output")["pods"]
    assert (failed["text"].splitlines()[-1], first["text"], first["isRankZero"]) == (
        "ValueError: [bold]bad",
        "step 7",
        True,
    )
    assert "ValueError" not in json.dumps([status, cluster.list("event"), operator.lines()])


def test_each_index_runs_once_while_the_operator_is_killed_again_and_again(cluster, proxy, operator):
    cluster.add_node("a")
    chance, runs = random.Random(1), ArrayRuns(cluster, cluster.namespace)
    made = array("sweep", quick(**{"exit_code.array_index_5": 1}), count=8, maxRunning=3, keepSucceeded=0, keepFailed=0)

    def kill():
        os.kill(operator.lines(msg="forked")[-1]["pid"], signal.SIGKILL)

    with respawning(cluster, operator):
        cluster.apply(made)
        for resource in ("batchsessions", "sessionarrays/status", "pods", "batchsessions/status"):
            assert proxy.after_write(chance.randint(1, 2), kill, resource=resource).wait(60), resource
        status = cluster.wait_for_status("arr", "sweep", phase="Failed")
    cluster.wait_for(lambda: runs.finished == 8, "the last events")
    runs.check(made["spec"], failed=[5])
    assert (status["succeeded"], status["failedIndexes"]) == (7, "5")


def test_the_operator_runs_without_the_later_crds_and_takes_each_up_when_it_comes(cluster, operator):
    def install(crd):
        manifest = json.dumps(yaml.load(crd.read_text(), yaml.CSafeLoader))
        cluster.kubectl("create", "--filename=-", stdin=manifest).check_returncode()
        cluster.kubectl("wait", "--for=condition=Established", "--filename", crd).check_returncode()

    cluster.add_node("a")
    operator.kill()
    with ExitStack() as missing:
        for crd in (WORKLOAD_CRD, CRD):
            cluster.kubectl("delete", "--filename", crd).check_returncode()
            missing.callback(install, crd)
        operator.start()
        cluster.apply([session("train"), job("gated", gated(0))])
        cluster.wait_for_status("bs", "train", phase="Running")
        assert "no CRD for SessionArray" in operator.wait_for_log(msg="cannot run arrays")["error"]
        assert "no CRD for WorkloadAssignment" in operator.wait_for_log(msg="cannot run pod groups")["error"]
        assert is_gated(cluster.wait_for(lambda: cluster.pods("gated"))[0])
    cluster.apply(array("sweep", quick(), count=1))
    cluster.wait_for_status("arr", "sweep", phase="Succeeded")
    until_running(cluster, "gated", 1)
    assert cluster.status("bs", "train")["attempt"] == 1
