"""`usher why` on a plain pod with resource claims, or one that asks for a plugin's resource on DRA nodes."""

import pytest

from tests.unit.builders import NAMESPACE, pod, resource_quota
from tests.unit.planning.pods.test_explain import waiting
from tests.unit.scheduling.dra.world import (
    CLASS_QUOTA,
    CLASSES,
    cards,
    claim,
    claim_template,
    device_request,
    dra_node,
    flat,
)
from usher.model.policies.resource_quota import read_resource_quota
from usher.planning.pods.explain import explain
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case

NODE = dra_node("n", cards("H100", 4))
TWO = claim_template("two", device_request(2))
TAKEN = claim("theirs", device_request(3), on="n", devices=["gpu-0", "gpu-1", "gpu-2"], namespace="others")
MADE = {"resourceClaimStatuses": [{"name": "gpus", "resourceClaimName": "made"}]}
REFUSAL = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
REFUSED = {"conditions": [REFUSAL | {"message": "0/1 nodes are available: 1 cannot allocate all claims."}]}


def claiming(status=None, **settings):
    return waiting(resourceClaims=[{"name": "gpus", "resourceClaimTemplateName": "two"}], status=status, **settings)


def why(waiter, *objects, unread=()):
    view = SchedulerView()
    view.snapshot.dra.is_watched = True
    view.unread.update(unread)
    in_order = {
        "ResourceSlice": view.add_slice,
        "Node": view.add_node,
        "DeviceClass": view.add_device_class,
        "ResourceClaimTemplate": view.add_claim_template,
        "ResourceClaim": view.add_claim,
        "Pod": view.add_pod,
        "ResourceQuota": lambda body: view.snapshot.resource_quotas.update(
            {NAMESPACE: {"q": read_resource_quota(body)}}
        ),
    }
    for kind, add in in_order.items():
        for body in flat([CLASSES, *objects, waiter]):
            if body["kind"] == kind:
                add(body)
    return explain(Case([waiter]), view)


@pytest.mark.parametrize(
    ("status", "objects", "state", "message"),
    [
        (None, [TWO], "Fits", "there is room for it on n"),
        (None, [claim_template("twos", device_request())], "Stalled", "two does not exist in the namespace team; did"),
        (MADE, [TWO], "Stalled", "the ResourceClaim made does not exist"),
        (MADE, [claim("made", device_request(2))], "Fits", "there is room for it on n"),
        (MADE, [claim("made", device_request(1, "gpu"))], "Stalled", "the DeviceClass gpu, which the ResourceClaim"),
        (MADE, [claim("made", device_request(5))], "Stalled", "no node publishes the 5 devices of the class gpu.nv"),
        (None, [TWO, TAKEN], "Waiting", "no node has 2 GPUs free; the closest node, n, lacks 1 nvidia.com/gpu"),
        (None, [TWO, resource_quota({CLASS_QUOTA: 1})], "Stalled", "devices to 1, and this needs 2"),
        (None, [TWO, resource_quota({CLASS_QUOTA: 2}, used={CLASS_QUOTA: 1})], "Waiting", "to 2, with 1 in use"),
        (
            REFUSED,
            [TWO],
            "Waiting",
            "selectors or constraints of the ResourceClaimTemplate two; the drivers publish H100",
        ),
    ],
)
def test_it_names_the_claim_the_class_or_the_device(status, objects, state, message):
    finding = why(claiming(status), NODE, *objects)
    assert (finding.state, message in finding.message) == (state, True), finding.message


def test_it_says_what_the_claims_ask_for():
    assert ("Asks for", "2 devices of the class gpu.nvidia.com and 1 CPU") in why(claiming(cpu=1), NODE, TWO).facts


def test_no_pod_is_stopped_to_free_a_claim():
    assert why(claiming(priority=10), NODE, TWO, TAKEN, pod("n", cpu=1)).reason == "InsufficientResources"


def test_without_the_slices_it_gives_the_schedulers_words():
    assert why(claiming(REFUSED), NODE[0], TWO, unread=["ResourceSlice"]).message.startswith("kube-scheduler says")


def test_a_plugins_resource_does_not_fit_a_node_with_only_a_driver():
    finding = why(waiting(gpus=1), NODE)
    assert (finding.state, "offering H100 only to a ResourceClaim" in finding.message) == ("Stalled", True)


def test_kube_scheduler_counts_a_plugin_and_a_driver_apart():
    both = dra_node("n", cards("H100", 4), model="H100", count=4)
    assert why(waiting(gpus=4), both, TAKEN).state == "Fits"
    assert why(claiming(), both, TWO, pod("n", gpus=4)).state == "Fits"
    assert why(claiming(), both, TWO, TAKEN).state == "Waiting"
