"""A release cannot be undone. These tests kill the operator, and have the API server refuse, while one is under way."""

import os
import signal
import threading
from collections import Counter
from contextlib import contextmanager

from tests.cluster.harness.crash_scenario import respawning
from tests.cluster.harness.gated import assignment, gated, is_gated, job, replicated, running, until_running

L4 = "NVIDIA-L4"


@contextmanager
def killed_after_each_write(operator, proxy, namespace):
    is_over = threading.Event()

    def kill():
        os.kill(operator.lines(msg="forked")[-1]["pid"], signal.SIGKILL)

    def keep_killing():
        while not is_over.is_set():
            forks, killed = len(operator.lines(msg="forked")), proxy.after_write(1, kill, namespace=namespace)
            while not (killed.is_set() and len(operator.lines(msg="forked")) > max(forks, 1)) and not is_over.wait(
                0.02
            ):
                pass

    thread = threading.Thread(target=keep_killing)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        proxy.heal()


def test_a_kill_after_every_write_leaves_no_group_half_released_and_spends_no_retry(cluster, proxy, operator):
    cluster.add_nodes("gpu", 2, gpu=L4, gpus=1)
    pair = gated(annotations={"group-size": "2"})
    owners = [
        job("job", gated(), 2),
        replicated("StatefulSet", "set", pair, 2, podManagementPolicy="Parallel"),
        replicated("Deployment", "web", pair, 2),
    ]

    def owner_of(pod):
        return pod["metadata"]["name"][:3]

    def whole_group():
        counts = Counter(owner_of(pod) for pod in running(cluster, None))
        return next((name for name, pods in counts.items() if pods == 2), None)

    with (
        respawning(cluster, operator),
        killed_after_each_write(operator, proxy, cluster.namespace),
        cluster.pod_history(cluster.namespace) as history,
    ):
        cluster.create_all(owners)
        finished = []
        for _ in owners:
            name = cluster.wait_for(lambda: (found := whole_group()) not in finished and found, timeout=240)
            finished.append(name)
            if name == "job":
                for pod in running(cluster, "job"):
                    cluster.faults.end_pod(pod)
            else:
                cluster.patch("statefulset" if name == "set" else "deployment", name, {"spec": {"replicas": 0}})
        done = cluster.wait_for_status("job", "job", succeeded=2)

    assert "failed" not in done
    # Each group takes a create, a status and two releases, and each of those was the last thing that an operator did.
    assert len(operator.lines(msg="forked")) > 12
    active = {}
    for kind, pod in history:
        is_active = kind != "DELETED" and not is_gated(pod) and pod["status"]["phase"] in ("Pending", "Running")
        active[pod["metadata"]["uid"]] = owner_of(pod) if is_active else None
        assert len(set(filter(None, active.values()))) <= 1, "two groups had released pods in the room for one"
    assert len(active) == 6


def test_a_refusal_for_one_kind_of_pod_releases_none_and_errors_withdraw_nothing(cluster, proxy, operator):
    cluster.add_nodes("gpu", 2, gpu=L4, gpus=1)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods"]}
    stays_gated = "!object.metadata.name.startsWith('work') || has(object.spec.schedulingGates)"
    start = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "frozen"}}
    validations = [{"expression": stays_gated, "message": "workers are frozen"}]
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": validations}
    cluster.apply(start | {"kind": "ValidatingAdmissionPolicy", "spec": spec})
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    cluster.apply(start | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    annotations = {"group-by": "run", "group-size": "3"}
    head, workers = job("head", gated(0, annotations=annotations)), job("work", gated(annotations=annotations), 2)
    for each in (head, workers):
        each["spec"]["template"]["metadata"]["labels"] = {"run": "one"}
    cluster.create(workers)
    (first, _) = cluster.wait_for(lambda: len(pods := cluster.pods("work")) == 2 and pods)
    lift = "patch", "pod", first["metadata"]["name"], "--dry-run=server", '--patch={"spec":{"schedulingGates":null}}'
    cluster.wait_for(lambda: "frozen" in cluster.kubectl(*lift).stderr, "the policy to take effect")

    cluster.create(head)
    (name,) = cluster.wait_for(lambda: [each["metadata"]["name"] for each in cluster.list("wa")])
    status = cluster.wait_for_status("wa", name, phase="Pending", outcome="OtherFailure")
    assert "workers are frozen" in status["message"]
    assert all(map(is_gated, cluster.pods(live=True)))

    proxy.fail(500, times=12, verb="patch", resource="pods")
    cluster.delete("validatingadmissionpolicybinding", "frozen")
    until_running(cluster, None, 3)
    assert len(cluster.pods()) == 3
    owners = cluster.get("wa", name)["metadata"]["ownerReferences"]
    assert assignment(cluster, owners[0]["name"], phase="Running")
    assert sorted(each["name"] for each in owners) == ["head", "work"]

    # The refusal of a pod that joins later is reported too, and stops none of those that run.
    cluster.add_node("more", gpu=L4, gpus=1)
    proxy.fail(403, times=1000, verb="patch", resource="pods")
    cluster.create(workers | {"metadata": {"name": "late"}, "spec": workers["spec"] | {"parallelism": 1}})
    cluster.wait_for_status("wa", name, message=lambda text: text.startswith("cannot release its pods yet: "))
    proxy.heal()
    until_running(cluster, None, 4)
    assert len(cluster.pods()) == 4
