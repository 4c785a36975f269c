"""Teams share a cluster: who is stopped for whom, what each of them is told, and which policies are reported."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from tests.argo_health import health
from tests.cluster.harness import catalog, condition, policy, server, session, template
from tests.cluster.harness.placing import GPU, H100, L4, accelerator, add_quota, ask, assigned, failure, phases
from usher.sandbox.fleet import mixed_fleet

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/policies/sharing.yaml"


def job(name, gpus, *fallback, pods=1, pod=None, **spec):
    worker = {"replicas": pods, "accelerator": accelerator("H100", *fallback, count=gpus)}
    return session(name, worker | ({"template": pod} if pod else {}), **spec)


def team(name, namespace, **spec):
    return policy(name, appliesTo={"namespaces": [namespace]}, per="Namespace", **spec)


def share(cluster, *policies, preemption="Reclaim", **rules):
    """Returns once the operator has seen the catalog and the policies."""
    cluster.apply([catalog(sharing={"preemption": preemption, "minimumRuntime": "0s"} | rules), *policies])
    cluster.wait_for_status("assignmentcatalog", "default")
    for each in policies:
        cluster.wait_for_status("assignmentpolicy", each["metadata"]["name"])


def ranked(rank):
    return lambda sharing: bool(sharing) and sharing["rank"] == rank


def starts_with(beginning):
    return lambda text: (text or "").startswith(beginning)


def first_grace_periods(history):
    """The grace period with which each pod was told to stop. The kubelet later deletes it again, with none."""
    graces = {}
    for _, pod in history:
        if "deletionTimestamp" in pod["metadata"]:
            graces.setdefault(pod["metadata"]["name"], pod["metadata"]["deletionGracePeriodSeconds"])
    return list(graces.values())


def events(cluster, reason, namespace=None):
    found = cluster.wait_for(lambda: cluster.list("event", namespace, fields=f"reason={reason},source=usher"), reason)
    return [(each["involvedObject"]["name"], each["type"], each["message"]) for each in found]


def metric(operator, series):
    values = dict(line.rsplit(" ", 1) for line in operator.http("/metrics")[1].splitlines() if line[0] != "#")
    return float(values[series]) if series in values else None


def words(result):
    return " ".join(result.stdout.split())


def test_the_gpu_of_a_deleted_pod_is_not_lent_out_while_its_team_waits(cluster, operator):
    borrower = cluster.add_namespace()
    cluster.add_node("h", gpu=H100, gpus=1)
    share(cluster, team("owners", cluster.namespace, guarantee={"H100": 1}))
    ask(cluster, job("first", 1, retry={"backoff": "1m"}), phase="Running")
    ask(cluster, job("borrowed", 1), borrower, phase="Pending")
    ask(cluster, job("second", 1), phase="Pending")

    cluster.delete("pod", cluster.pods("first")[0]["metadata"]["name"], grace=0)
    cluster.wait_for_status("bs", "second", phase="Running")
    assert "attempt" not in cluster.status("bs", "borrowed", borrower)


def test_a_team_gets_its_gpus_back_from_a_whole_session(cluster, operator):
    borrower = cluster.add_namespace()
    cluster.add_nodes("h", 2, gpu=H100, gpus=4)
    cluster.add_node("l", gpu=L4, gpus=8)
    share(cluster, team("owners", cluster.namespace, guarantee={"H100": 4}), maxGracePeriod="1s")
    slow = template(**{"stop_seconds.attempt_1.index_1": 300})
    slow["spec"]["terminationGracePeriodSeconds"] = 600
    before = ask(cluster, job("pretrain", 4, "L4", pods=2, pod=slow, priority=100), borrower, phase="Running")
    evictions = 'usher_evictions_total{kind="BatchSession",reason="Guarantee"}'
    lost = 'usher_evicted_device_hours_total{model="H100",reason="Guarantee"}'
    counted, hours = metric(operator, evictions), metric(operator, lost) or 0

    with cluster.pod_history(borrower) as history:
        mine = ask(cluster, job("finetune", 4), phase="Running")
        after = cluster.wait_for_status("bs", "pretrain", borrower, phase="Running", attempt=2)

    assert mine["sharing"] == {"account": f"owners/{cluster.namespace}", "rank": "Guaranteed", "preemptible": True}
    assert "preemption" not in mine
    exits = {}
    for _, pod in history:
        for container in pod["status"].get("containerStatuses", ()):
            if ended := container["state"].get("terminated"):
                exits[pod["metadata"]["name"]] = ended["exitCode"]
    assert first_grace_periods(history) == [1, 1]
    assert sorted(exits.values()) == [137, 143], "one pod obeys SIGTERM, and the other is killed"
    (run,) = after["history"]
    assert (run["cause"], run["preemptedFor"], run["counted"]) == ("Preempted", "Guarantee", False)
    assert (after["retries"], after["hadFallback"], assigned(after)["accelerator"]) == (0, True, "L4")

    stopped = "attempt 1: it was stopped to give another account what it is guaranteed"
    waiting = "waiting for 1 request with 8 devices to stop, because it is within its account's guarantee"
    assert events(cluster, "Preempted", borrower) == [("pretrain", "Warning", stopped)]
    assert events(cluster, "Preempting") == [("finetune", "Normal", waiting)]
    assert "finetune" not in str(after)
    assert "pretrain" not in str(mine)
    (line,) = operator.lines(msg="evicted")
    assert (line["name"], line["reason"], line["devices"]) == ("pretrain", "Guarantee", {"H100": 8})
    assert metric(operator, evictions) == counted + 1
    ran_for = datetime.fromisoformat(run["time"]) - datetime.fromisoformat(before["placedAt"])
    assert metric(operator, lost) - hours == pytest.approx(8 * ran_for.total_seconds() / 3600, abs=1e-5)


def test_a_dry_run_stops_nothing_and_a_server_that_is_stopped_keeps_its_home(cluster, operator):
    borrower = cluster.add_namespace()
    cluster.add_node("h", gpu=H100, gpus=2)
    cluster.add_storage_class(default=True)
    share(cluster, team("owners", cluster.namespace, guarantee={"H100": 2}))
    notebook = server("nb", accelerator=accelerator("H100"), home={}, preemptible=True)
    ask(cluster, notebook, borrower, phase="Running", sharing=ranked("Borrowed"))
    home = cluster.get("persistentvolumeclaim", "nb-home", borrower)["metadata"]["uid"]
    why = words(cluster.usher("why", "nb", "-n", borrower))
    assert "Account (default) Rank Borrowed; it can be stopped for another account" in why

    dry = ask(cluster, job("train", 2, dryRun=True), phase="Evaluated")
    assert dry["preemption"] | {"since": 0} == {"since": 0, "reason": "Guarantee", "requests": 1, "devices": 1}
    assert health(cluster.get("bs", "train")) == ("Healthy", dry["message"])
    plan = cluster.usher("plan", "-f", "-", "--require", "ever", stdin=json.dumps(job("other", 2)))
    assert plan.returncode == 0
    assert "other would fit by preemption: it would stop 1 request with 1 device, because" in words(plan)
    untouched = cluster.status("srv", "nb", borrower)
    assert (untouched["phase"], untouched["attempt"], operator.lines(msg="evicted")) == ("Running", 1, [])

    ask(cluster, job("train", 2, dryRun=False), phase="Running")
    cluster.wait_for_status("srv", "nb", borrower, phase="Pending", retries=0)
    cluster.delete("bs", "train")
    cluster.wait_for_status("srv", "nb", borrower, phase="Running", attempt=2, retries=0)
    (pod,) = cluster.pods("nb", borrower, live=True)
    assert {"claimName": "nb-home"} in [each.get("persistentVolumeClaim") for each in pod["spec"]["volumes"]]
    assert cluster.get("persistentvolumeclaim", "nb-home", borrower)["metadata"]["uid"] == home


def test_a_priority_stops_no_more_than_its_resource_quota_needs(cluster, operator):
    cluster.add_node("h", gpu=H100, gpus=8)
    add_quota(cluster, {f"requests.{GPU}": "3"})
    share(cluster)
    for name, priority in {"lowest": 1, "low": 2, "equal": 50}.items():
        cluster.apply(job(name, 1, priority=priority))
    cluster.wait_for(lambda: list(phases(cluster, "bs").values()) == ["Running"] * 3, "all three to run")

    with cluster.pod_history(cluster.namespace) as history:
        ask(cluster, job("urgent", 1, priority=50), phase="Running")

    assert first_grace_periods(history) == [30], "a grace period under the cap is kept"
    (run,) = cluster.wait_for_status("bs", "lowest", outcome="InsufficientQuota")["history"]
    assert run["preemptedFor"] == "Priority"
    assert run["message"].endswith("to make room for BatchSession urgent")
    assert [line["name"] for line in operator.lines(msg="evicted")] == ["lowest"]
    assert phases(cluster, "bs") == {"lowest": "Pending", "low": "Running", "equal": "Running", "urgent": "Running"}


def test_an_account_gets_its_fair_share_and_no_more(cluster, operator):
    early = cluster.add_namespace()
    cluster.add_node("h", gpu=H100, gpus=3)
    share(cluster, team("early", early, weight=1), team("late", cluster.namespace, weight=2), preemption="FairShare")
    for namespace in (early, cluster.namespace):
        running = 3 if namespace == early else 2
        cluster.create_all([job(f"job-{number}", 1) for number in range(3)], namespace)
        cluster.wait_for(lambda n=namespace, r=running: len(cluster.pods(namespace=n, live=True)) == r, "its pods")

    def standing(namespace):
        statuses = [each["status"] for each in cluster.list("bs", namespace)]
        return sorted((each.get("phase", ""), each.get("sharing", {}).get("rank", "")) for each in statuses)

    waits, runs = ("Pending", "Borrowed"), ("Running", "Fair")
    wanted = [[waits, waits, runs], [waits, runs, runs]]
    cluster.wait_for(lambda: [standing(early), standing(cluster.namespace)] == wanted, "one and two devices")
    assert [(line["namespace"], line["reason"]) for line in operator.lines(msg="evicted")] == [(early, "FairShare")] * 2


def test_unpreemptible_work_stays_off_what_others_are_guaranteed_until_it_is_fixed(cluster, operator):
    cluster.add_node("h", gpu=H100, gpus=4)
    share(cluster, team("owners", cluster.add_namespace(), guarantee={"H100": 3}))
    ask(cluster, server("first", accelerator=accelerator("H100")), phase="Running")

    status = ask(cluster, server("second", accelerator=accelerator("H100")), remedies=bool)
    assert (status["outcome"], failure(status)["reason"]) == ("InsufficientQuota", "GuaranteedToOthers")
    assert status["remedies"][0]["action"] == "MakePreemptible"
    assert "it cannot be stopped for other work" in words(cluster.usher("why", "second"))

    fixed = cluster.usher("fix", "second", "--yes")
    assert fixed.returncode == 0, fixed.stderr
    assert cluster.wait_for_status("srv", "second", phase="Running")["sharing"]["preemptible"] is True


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"weight": -1}, "spec.weight"),
        ({"guarantee": {"H100": -1}}, "spec.guarantee.H100"),
        ({"guarantee": {"H100": "many"}}, "spec.guarantee.H100"),
        ({"guarantees": {"H100": 1}}, "spec.guarantees"),
    ],
)
def test_the_api_server_refuses_a_policy_and_names_the_field(shared_cluster, spec, field):
    result = shared_cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(policy("p", **spec)))
    assert result.returncode == 1
    assert field in result.stderr


def test_a_wrong_guarantee_is_reported_on_its_policy_and_stops_nothing(cluster, operator):
    borrower = cluster.add_namespace()
    cluster.add_node("h", gpu=H100, gpus=2)
    share(
        cluster,
        team("above", cluster.namespace, guarantee={"H100": 2}, quota={"H100": 1}),
        team("typo", "elsewhere", guarantee={"H1OO": 1}),
        policy("anyone", appliesTo={"namespaces": ["elsewhere"]}, guarantee={"H100": 1}),
    )
    wanted = {
        "above": ("False", "spec.guarantee: 2 of H100 is above the 1 of spec.quota.H100"),
        "typo": ("False", "spec.guarantee: H1OO matches no known model (did you mean H100?)"),
        "anyone": ("True", "spec.guarantee: it is not honoured, because every user would get it"),
    }
    for name, (ready, warning) in wanted.items():
        status = cluster.wait_for_status("assignmentpolicy", name, warning=starts_with(warning))
        assert condition(status, "Ready")["status"] == ready

    ask(cluster, job("borrows", 2), borrower, phase="Running")
    status = ask(cluster, job("mine", 1))
    assert (status["outcome"], status.get("preemption")) == ("AcceleratorUnavailable", None)

    cluster.patch("assignmentpolicy", "above", {"spec": {"quota": {"H100": 2}}})
    cluster.wait_for_status("bs", "mine", phase="Running")


def test_guarantees_above_the_cluster_are_reported_as_policies_and_nodes_change(cluster, operator):
    cluster.add_node("h", gpu=H100, gpus=4)
    share(cluster, team("first", cluster.namespace, guarantee={"H100": 3}))
    cluster.wait_for_status("assignmentpolicy", "first", warning=None)

    cluster.apply(team("second", "elsewhere", guarantee={"H100": 3}))
    warning = "spec.guarantee: the guarantees of all policies add up to 6 H100, and there are 4"
    for name in ("first", "second"):
        status = cluster.wait_for_status("assignmentpolicy", name, warning=warning)
        assert [condition(status, each)["status"] for each in ("Ready", "Overcommitted")] == ["True", "True"]
    excess = 'usher_overcommitted_devices{model="H100"}'
    cluster.wait_for(lambda: metric(operator, excess) == 2, "the metric")

    cluster.add_node("more", gpu=H100, gpus=2)
    for name in ("first", "second"):
        assert not condition(cluster.wait_for_status("assignmentpolicy", name, warning=None), "Overcommitted")
    cluster.wait_for(lambda: metric(operator, excess) == 0, "the metric")


def test_the_guide_takes_three_teams_to_a_shared_cluster_in_under_40_lines(cluster, operator):
    text, guide = EXAMPLE.read_text(), (ROOT / "docs/tasks/share-a-cluster.md").read_text()
    assert len(text.splitlines()) < 40
    assert f"```yaml\n{text}```" in guide
    cluster.create_all(mixed_fleet())
    result = cluster.kubectl("apply", "-f", EXAMPLE)
    assert (result.returncode, result.stderr) == (0, "")
    cluster.wait_for_status("assignmentcatalog", "default")
    for name in ("small-teams", "large-teams"):
        cluster.wait_for_status("assignmentpolicy", name, warning=None)

    cluster.kubectl("apply", "-n", "speech", "-f", ROOT / "examples/training.yaml")
    cluster.wait_for_status("bs", "training", "speech", phase="Running", sharing=ranked("Borrowed"))
    finetune = ("-n", "vision", "-f", ROOT / "examples/tutorials/finetune.yaml")
    answer = "finetune would fit by preemption: it would stop 1 request with 32 devices"
    assert answer in words(cluster.usher("plan", *finetune))
    assert answer in guide
    cluster.kubectl("apply", *finetune)
    status = cluster.wait_for_status("bs", "finetune", "vision", phase="Running")
    assert status["sharing"] == {"account": "small-teams/vision", "rank": "Guaranteed", "preemptible": True}
    cluster.wait_for_status("bs", "training", "speech", phase="Pending", retries=0)


def test_a_victim_keeps_its_place_while_the_status_that_gives_it_is_on_its_way(cluster, proxy, operator):
    borrower = cluster.add_namespace()
    cluster.add_node("h", gpu=H100, gpus=4)
    share(cluster, team("owners", cluster.namespace, guarantee={"H100": 4}))
    slow_write = proxy.delay(2, times=1, resource="batchsessions/status", name="pretrain")
    cluster.apply(job("pretrain", 4), borrower)
    cluster.wait_for(lambda: slow_write.hits, "the borrower's first status")

    ask(cluster, job("finetune", 4), phase="Running")

    stored = cluster.get("bs", "pretrain", borrower).get("status", {})
    assert (stored.get("phase"), stored.get("attempt")) in (("Stopping", 1), ("Pending", 1))
