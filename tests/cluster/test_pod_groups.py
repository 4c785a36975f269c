"""The gate `usher.dev/assignment`, under the real Job, Deployment and StatefulSet controllers."""

from tests.cluster.harness import catalog, condition, policy, session
from tests.cluster.harness.gated import (
    GATE,
    assignment,
    events_about,
    gated,
    is_gated,
    job,
    replicated,
    running,
    until_running,
)

H100, A100 = "NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB"
IGNORES_EVICTIONS = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


def nodes_of(pods):
    return sorted(pod["spec"]["nodeName"] for pod in pods)


def test_two_jobs_that_each_need_the_whole_cluster_finish_one_after_the_other(cluster, operator):
    cluster.add_nodes("gpu", 3, gpu=H100, gpus=8)
    # The quota is exactly what the gated pods use, so it would refuse them if they were counted twice.
    quota = {"hard": {"requests.nvidia.com/gpu": "48"}}
    cluster.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all"}, "spec": quota})
    cluster.wait_for_status("resourcequota", "all", hard=quota["hard"])
    with cluster.pod_history(cluster.namespace) as history:
        cluster.create_all([job(name, gated(8), 3) for name in ("a", "b")])
        first = cluster.wait_for(lambda: next((each for each in "ab" if len(running(cluster, each)) == 3), None))
        second = "a" if first == "b" else "b"
        waiting = assignment(cluster, second, phase="Pending", outcome="AcceleratorUnavailable")
        assert (waiting["status"]["feasible"], waiting["status"]["devices"]) == (True, 24)
        assert waiting["metadata"]["ownerReferences"][0]["kind"] == "Job"
        for name in (first, second):
            for pod in until_running(cluster, name, 3):
                cluster.faults.end_pod(pod)
            done = cluster.wait_for_status("job", name, conditions=lambda all: len(all or ()) == 2)
            assert (done["succeeded"], done.get("failed")) == (3, None)
            assert condition(assignment(cluster, name, phase="Succeeded")["status"], "Complete")

    active = {}
    for _, pod in history:
        is_active = not is_gated(pod) and pod["status"]["phase"] in ("Pending", "Running")
        active[pod["metadata"]["name"]] = pod["metadata"]["labels"]["job-name"] if is_active else None
        assert len(set(filter(None, active.values()))) <= 1, "both Jobs had released pods"
    assert len(active) == 6


def test_a_job_falls_back_and_a_replacement_joins_it_on_the_same_model(cluster, operator):
    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule", "value": "present"}
    cluster.add_nodes("h100", 1, gpu=H100, gpus=8)
    cluster.add_nodes("a100", 2, gpu=A100, gpus=8, taints=[taint])
    pod = gated(8, annotations={"accelerators": "h100, A100"})
    cluster.create(job("train", pod, 2, podFailurePolicy=IGNORES_EVICTIONS, podReplacementPolicy="Failed"))
    first, second = until_running(cluster, "train", 2)
    status = assignment(cluster, "train", phase="Running", hadFallback=True)["status"]
    assert [each["accelerator"] for each in status["requirements"][0]["attempted"]] == ["H100", "A100"]
    assert first["metadata"]["annotations"]["usher.dev/accelerator"] == "8 x A100-80GB"

    # The Job controller waits before it replaces a pod, and a request of a higher priority must not get in meanwhile.
    cluster.apply(session("rival", {"accelerator": {"type": "A100", "count": 8}}, priority=90))
    cluster.wait_for_status("bs", "rival", outcome="AcceleratorUnavailable")
    cluster.faults.end_pod(first, "evict")
    assignment(cluster, "train", group=lambda group: "heldUntil" in group)
    operator.restart()
    pods = until_running(cluster, "train", 2, but=[first["metadata"]["name"]])
    assert nodes_of(pods) == ["a100-0", "a100-1"]
    assert second["metadata"]["uid"] in [each["metadata"]["uid"] for each in pods]
    assert cluster.status("bs", "rival")["phase"] == "Pending"

    cluster.delete("job", "train")
    cluster.kubectl("delete", "pods", "--selector=job-name=train", "--wait=false").check_returncode()
    cluster.wait_for_status("bs", "rival", phase="Running")


def test_a_deployments_pods_are_placed_one_by_one_under_the_policy(cluster, operator):
    cluster.add_nodes("gpu", 2, gpu=H100, gpus=2)
    cluster.apply(policy("team", quota={"H100": 2}))
    # These labels claim that the pods are released already, and the annotation that they are someone else's.
    deployment = replicated("Deployment", "serve", gated(annotations={"user": "mallory"}), 3)
    deployment["spec"]["template"]["metadata"]["labels"] |= {"usher.dev/kind": "WorkloadAssignment"}
    cluster.create(deployment)

    def outcomes():
        return sorted((each["status"].get("phase", ""), each["status"].get("outcome")) for each in cluster.list("wa"))

    full = [("Pending", "InsufficientQuota"), ("Running", "Assigned"), ("Running", "Assigned")]
    cluster.wait_for(lambda: outcomes() == full, outcomes)
    for each in cluster.list("wa"):
        assert (each["metadata"]["ownerReferences"][0]["kind"], each["spec"].get("user")) == ("ReplicaSet", None)
        assert each["status"]["warnings"][0].startswith("usher.dev/user: it is ignored")
    cluster.apply(session("own", {"accelerator": {"type": "H100"}}))
    cluster.wait_for_status("bs", "own", outcome="InsufficientQuota")

    cluster.patch("deployment", "serve", {"spec": {"replicas": 1}})
    cluster.wait_for_status("bs", "own", phase="Running")
    cluster.wait_for(lambda: outcomes() == [("Running", "Assigned")], outcomes)


def test_a_stateful_set_starts_together_grows_and_outlives_a_node(cluster, operator):
    cluster.add_nodes("a100", 3, gpu=A100, gpus=1)
    pod = gated(annotations={"group-size": "2", "accelerators": "H100, A100"})
    cluster.create(replicated("StatefulSet", "ranks", pod, 1, podManagementPolicy="Parallel"))
    status = assignment(cluster, "ranks", phase="Pending", message=lambda text: "1 of 2 exist" in (text or ""))[
        "status"
    ]
    assert condition(status, "Reconciling")["reason"] == "WaitingForPods"

    cluster.patch("statefulset", "ranks", {"spec": {"replicas": 2}})
    until_running(cluster, "ranks", 2)
    cluster.add_nodes("h100", 2, gpu=H100, gpus=1)
    cluster.patch("statefulset", "ranks", {"spec": {"replicas": 4}})
    status = assignment(cluster, "ranks", phase="Running", devices=3, update=bool)["status"]
    assert status["message"].startswith("1 gated pod cannot join yet: ")

    cluster.patch("statefulset", "ranks", {"spec": {"replicas": 3}})
    lost = until_running(cluster, "ranks", 3)[0]
    cluster.add_node("a100-new", gpu=A100, gpus=1)
    cluster.faults.drain_node(lost["spec"]["nodeName"])
    cluster.wait_for(lambda: "a100-new" in nodes_of(running(cluster, "ranks")))
    assert assignment(cluster, "ranks", devices=3, update=None)["status"]["attempt"] == 1


def test_a_bad_annotation_is_reported_and_another_gate_is_left_alone(cluster, operator):
    cluster.add_nodes("gpu", 1, gpu=H100, gpus=2)
    other = {"name": "example.com/approval"}
    cluster.create(job("train", gated(annotations={"priority": "high"}, spec={"schedulingGates": [other, GATE]}), 2))
    status = assignment(cluster, "train", outcome="OtherFailure", feasible=False)["status"]
    problem = "the annotation usher.dev/priority must be a whole number from 0 to 100, and is 'high'"
    assert status["message"] == problem
    (event,) = cluster.wait_for(lambda: [each for each in events_about(cluster, "train") if each["type"] == "Warning"])
    assert (event["involvedObject"]["kind"], event["message"].endswith(problem)) == ("Job", True)
    assert all(map(is_gated, cluster.pods("train")))

    cluster.kubectl("annotate", "pods", "--all", "--overwrite", "usher.dev/priority=50").check_returncode()
    cluster.wait_for(lambda: [pod["spec"].get("schedulingGates") for pod in cluster.pods("train")] == [[other]] * 2)
    assert assignment(cluster, "train", phase="Starting")["spec"]["priority"] == 50
    # The pinned pods are not bound, and still nothing else gets their room.
    cluster.apply(session("rival", {"accelerator": {"type": "H100"}}))
    cluster.wait_for_status("bs", "rival", outcome="AcceleratorUnavailable")
    for pod in cluster.pods("train"):
        cluster.patch("pod", pod["metadata"]["name"], {"spec": {"schedulingGates": []}})
    assignment(cluster, "train", phase="Running")


def test_only_a_group_that_allows_it_is_preempted_and_by_eviction(cluster, operator):
    cluster.add_nodes("gpu", 2, gpu=H100, gpus=2)
    cluster.apply(catalog(sharing={"preemption": "Reclaim", "minimumRuntime": "0s"}))
    cluster.create(job("firm", gated(), 2))
    until_running(cluster, "firm", 2)
    pod = gated(annotations={"preemptible": "True"})
    cluster.create(job("soft", pod, 2, completionMode="Indexed", backoffLimit=1, podFailurePolicy=IGNORES_EVICTIONS))
    until_running(cluster, "soft", 2)
    # A budget that refuses the eviction of one pod does not save it.
    selector = {"matchLabels": {"job-name": "soft", "batch.kubernetes.io/job-completion-index": "0"}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep"}}
    cluster.apply(budget | {"spec": {"minAvailable": 1, "selector": selector}})
    cluster.wait_for_status("poddisruptionbudget", "keep", currentHealthy=1)

    cluster.create(job("urgent", gated(2, annotations={"priority": "90"})))
    (urgent,) = until_running(cluster, "urgent", 1)
    (run,) = assignment(cluster, "soft", phase="Pending")["status"]["history"]
    assert (run["cause"], run["preemptedFor"]) == ("Preempted", "Priority")
    assert len(running(cluster, "firm")) == 2

    cluster.faults.end_pod(urgent)
    until_running(cluster, "soft", 2)
    assert assignment(cluster, "soft", phase="Running")["status"]["attempt"] == 2
    assert cluster.status("job", "soft")["failed"] == 1, "only the pod under the budget may count as failed"
