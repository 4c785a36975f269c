"""The starvation guard and places in the queue. The hour on and the hour off are in unit/controller/test_standings."""

import itertools

from tests.cluster.harness.growing import asks, pool, wait_for_placeholders, whole_nodes
from tests.cluster.harness.manifests import catalog, server, session, template
from tests.cluster.harness.placing import H100, accelerator, ask, assigned, failure, occupy, true_conditions


def small(name, **spec):
    return server(name, accelerator=accelerator("H100"), **spec)


def large(name="large", count=8):
    return server(name, accelerator=accelerator("H100", count=count))


def reserve_after(cluster, duration, **spec):
    ask(cluster, catalog(reserveAfter=duration, **spec), conditions=bool)


def test_an_eight_gpu_request_starts_under_an_endless_stream_of_small_ones(cluster, operator):
    reserve_after(cluster, "2s")
    cluster.add_node("only", gpu=H100, gpus=8)
    serial, running = itertools.count(), []

    def turn_over():
        """The next one comes before the last one goes, so the node is never idle by chance."""
        name = f"short-{next(serial)}"
        status = ask(cluster, session(name, {"accelerator": accelerator("H100"), "template": template()}))
        while running:
            cluster.delete("bs", running.pop())
        if status["outcome"] == "Assigned":
            running.append(name)
            return None
        return status

    turn_over()
    ask(cluster, large(), outcome="AcceleratorUnavailable")
    assert failure(cluster.wait_for(turn_over, "a small one to be held back"))["reason"] == "Reserved"
    cluster.wait_for(lambda: turn_over() and cluster.status("srv", "large")["phase"] == "Running", "the large one")
    assert not {"reservedSince", "queue"} & cluster.status("srv", "large").keys()


def test_what_can_never_fit_reserves_nothing_and_a_reservation_outlasts_a_restart(cluster, operator):
    reserve_after(cluster, "1s")
    cluster.add_nodes("gpu", 2, gpu=H100, gpus=8)
    occupy(cluster, "gpu-0", gpus=2)
    occupy(cluster, "gpu-1", gpus=7)
    assert true_conditions(ask(cluster, large("never", 16))) == {"Stalled"}
    since = ask(cluster, large(), reservedSince=bool)["reservedSince"]
    assert not {"reservedSince", "queue"} & cluster.status("srv", "never").keys()
    assert assigned(ask(cluster, small("elsewhere")))["nodes"] == ["gpu-1"]

    operator.kill()
    cluster.apply(small("behind"))
    operator.start()
    assert failure(cluster.wait_for_status("srv", "behind", outcome=bool))["reason"] == "Reserved"
    assert cluster.status("srv", "large")["reservedSince"] == since
    assert assigned(ask(cluster, small("ahead", priority=50)))["nodes"] == ["gpu-0"]
    cluster.delete("srv", "large")
    cluster.wait_for_status("srv", "behind", outcome="Assigned")


def test_a_request_that_needs_busy_nodes_and_new_ones_reserves_the_busy_ones(cluster, operator):
    reserve_after(cluster, "1s", pools=[pool(maxNodes=2)])
    cluster.add_node("old", gpu=H100, gpus=8, labels=pool()["labels"])
    occupy(cluster, "old", gpus=1)
    ask(cluster, whole_nodes("train", 2), reservedSince=bool)
    wait_for_placeholders(cluster, keepers=1)
    cluster.delete("pod", "on-old")
    cluster.wait_for_status("bs", "train", provisioning=asks(h100=1))
    cluster.start_autoscaler()
    cluster.wait_for_status("bs", "train", phase="Running")
    wait_for_placeholders(cluster)


def test_a_restart_on_a_shared_cluster_leaves_the_keep_node_pods_alone(cluster, operator, proxy):
    reserve_after(cluster, "1s", pools=[pool(maxNodes=2)], sharing={"preemption": "Reclaim"})
    cluster.add_node("old", gpu=H100, gpus=8, labels=pool()["labels"])
    ask(cluster, session("half-done", {"replicas": 2, "accelerator": accelerator("H100")}), phase="Running")
    cluster.faults.end_pod(cluster.pods("half-done")[0])
    ask(cluster, whole_nodes("train", 2), reservedSince=bool)
    wait_for_placeholders(cluster, keepers=1)

    operator.kill()
    proxy.calls.clear()
    # The ended pod is then news to a request that is already known, so the first cycle stops early.
    proxy.delay(1, verb="list", resource="pods")
    operator.start()
    ask(cluster, large("never", 16), feasible=False)
    wait_for_placeholders(cluster, keepers=1)
    assert proxy.seen(verb="delete", resource="pods") == []


def test_when_the_queue_moves_few_statuses_are_written(cluster, operator, proxy):
    cluster.add_node("only", gpu=H100, gpus=1)
    occupy(cluster, "only", gpus=1)
    cluster.create_all(small(f"waiting-{number}") for number in range(60))

    def positions():
        return {
            each["metadata"]["name"]: each["status"].get("queue", {}).get("position", 0) for each in cluster.list("srv")
        }

    def wait_for_queue(length):
        expected = [*range(1, 11), *[11] * 9, *[20] * 30, *[50] * (length - 49)]
        cluster.wait_for(lambda: sorted(positions().values()) == expected, positions)

    wait_for_queue(60)
    proxy.calls.clear()
    cluster.delete("srv", min(shown := positions(), key=shown.get))
    wait_for_queue(59)
    # The first ten, and the one that passes each of 20 and 50.
    assert len({call.name for call in proxy.seen(resource="serverassignments/status", write=True)}) == 12
