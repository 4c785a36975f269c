"""The sandbox's DRA nodes: what their kubelets check, and how the autoscaler adds and removes them."""

import pytest

from tests.cluster.harness import pod
from tests.cluster.harness.claims import claim_template, using_template
from usher.accelerators import read_slice
from usher.sandbox import slices

POOL = {
    "name": "h100",
    "labels": {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"},
    "allocatable": {"cpu": "200", "memory": "1800Gi", "nvidia.com/gpu": "8"},
    "maxNodes": 4,
    "dra": True,
}


@pytest.fixture(autouse=True)
def _needs_dra(cluster):
    if not cluster.has_dra:
        pytest.skip("needs resource.k8s.io/v1")


def test_a_pod_starts_only_with_an_allocated_claim_and_all_of_a_nodes_tpu_chips(cluster):
    cluster.add_nodes("tpu", 2, dra=slices.tpu(count=4))
    cluster.create_all([claim_template("some", slices.TPU, 2), claim_template("all", slices.TPU, 4)])
    cluster.create(pod("unscheduled", node="tpu-0", spec=using_template("all")))
    cluster.create_all(pod(name, spec=using_template(name)) for name in ("some", "all"))
    cluster.wait_for_status("pod", "all", phase="Running")

    def told(name, words):
        events = cluster.list("event", fields=f"involvedObject.name={name},reason=FailedPrepareDynamicResources")
        return any(words in each["message"] for each in events)

    cluster.wait_for(lambda: told("some", "all 4 chips") and told("unscheduled", "is not allowed to use"))
    assert {cluster.status("pod", name)["phase"] for name in ("some", "unscheduled")} == {"Pending"}


def test_the_autoscaler_packs_claims_and_its_nodes_take_their_slices_with_them(cluster):
    autoscaler = cluster.start_autoscaler([POOL])
    cluster.wait_for(lambda: cluster.get("deviceclass", slices.NVIDIA))
    cluster.create_all([claim_template("half", slices.NVIDIA, 4), claim_template("too-many", slices.NVIDIA, 9)])
    cluster.create(pod("too-many", spec=using_template("too-many")))
    cluster.create(pod("plugin", requests={"nvidia.com/gpu": 1}))
    cluster.create_all(pod(f"p{index}", spec=using_template("half")) for index in range(3))
    for index in range(3):
        cluster.wait_for_status("pod", f"p{index}", phase="Running")
    assert autoscaler.ordered == {"h100": 2}
    assert not any("nvidia.com/gpu" in node["status"]["allocatable"] for node in cluster.list("node"))
    assert [each.device.name for body in cluster.list("resourceslice") for each in read_slice(body).devices] == [
        "H100"
    ] * 16
    autoscaler.cloud.idle_seconds = 0
    for index in range(3):
        cluster.faults.end_pod(f"p{index}")
    cluster.wait_for(lambda: not cluster.list("resourceslice"), "the slices to go with their nodes")
