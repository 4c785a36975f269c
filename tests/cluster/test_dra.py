"""The operator on nodes whose devices a DRA driver publishes. The real scheduler allocates every claim."""

import os
import signal
from functools import partial

import pytest

from tests.cluster.harness.crash_scenario import fail_once_and_succeed, respawning
from tests.cluster.harness.gated import assignment, gated, job, until_running
from tests.cluster.harness.growing import pool, wait_for_placeholders, whole_nodes
from tests.cluster.harness.manifests import catalog, pod, policy, server, session, template
from tests.cluster.harness.placing import (
    GPU,
    H100,
    accelerator,
    add_quota,
    ask,
    assigned,
    attempted,
    schedulers_verdict,
)
from tests.cluster.test_why import usher
from usher.sandbox import slices
from usher.sandbox.operator_process import NAMESPACE

CLASS_QUOTA = "gpu.nvidia.com.deviceclass.resource.k8s.io/devices"
TEMPLATES, CLAIMS = "resourceclaimtemplates", "resourceclaims"


@pytest.fixture(autouse=True)
def _with_dra(cluster, request):
    if cluster.has_dra == request.node.name.startswith("test_without_the_api"):
        pytest.skip(f"this Kubernetes has {'' if cluster.has_dra else 'no '}resource.k8s.io/v1")


def h100s(count):
    return slices.nvidia("NVIDIA H100 80GB HBM3", count)


def claim_template(name, count, device_class="gpu.nvidia.com"):
    request = {"name": "gpus", "exactly": {"deviceClassName": device_class, "count": count}}
    body = {"metadata": {"name": name}, "spec": {"spec": {"devices": {"requests": [request]}}}}
    return {"apiVersion": slices.API_VERSION, "kind": "ResourceClaimTemplate"} | body


def using(name):
    made = template()
    made["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": name}]
    made["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
    return made


def allocated(cluster, namespace=None):
    allocations = (each["status"].get("allocation") for each in cluster.list(CLAIMS, namespace))
    return sorted(one["pool"] for each in allocations if each for one in each["devices"]["results"])


def wait_for_no_claims(cluster, namespace=None):
    __tracebackhide__ = True
    cluster.wait_for(lambda: not any(cluster.list(kind, namespace) for kind in (TEMPLATES, CLAIMS)), "no claim")


def test_a_gang_spans_both_kinds_of_node_within_each_quota_and_the_next_request_falls_back(cluster, operator):
    cluster.add_node("plugin", gpu=H100, gpus=4)
    cluster.add_node("driver", dra=[h100s(4), slices.nvidia("NVIDIA L4", 1)])
    (bad,) = slices.resource_slices("nowhere", h100s(1))
    bad["spec"] |= {"nodeName": None, "allNodes": True}
    bad["spec"]["pool"]["name"], bad["spec"]["driver"] = "fabric", slices.NVIDIA
    bad["spec"]["devices"][0]["attributes"]["productName"] = {"string": "NVIDIA H200"}
    cluster.apply(bad)
    add_quota(cluster, {CLASS_QUOTA: 5, f"requests.{GPU}": 2})

    status = ask(
        cluster, session("train", {"replicas": 3, "accelerator": accelerator("H100", count=2)}), phase="Running"
    )
    assert (sorted(assigned(status)["nodes"]), allocated(cluster)) == (["driver", "driver", "plugin"], ["driver"] * 4)
    status = ask(cluster, server("notebook", accelerator=accelerator("H100", "L4")), phase="Running")
    assert attempted(status) == [("H100", "QuotaExceeded"), ("L4", "Assigned")]
    assert (
        "is skipped: it belongs to no single node"
        in ask(cluster, server("h200", accelerator={"type": "H200"}))["message"]
    )
    assert len(operator.lines(msg="a ResourceSlice is skipped")) == 1

    cluster.delete("bs", "train")
    cluster.patch("srv", "notebook", {"spec": {"suspend": True}})
    wait_for_no_claims(cluster)


@pytest.mark.usefixtures("operator")
def test_a_templates_own_claim_is_explained_and_charged(cluster):
    cluster.add_node("cpu")
    cluster.add_node("driver", dra=h100s(8))
    assert (
        ask(cluster, server("first", template=using("two")))["message"]
        == "the ResourceClaimTemplate two does not exist"
    )
    ask(cluster, policy("p", quota={"H100": 3}), conditions=bool)
    cluster.apply(claim_template("two", 2))
    assert (
        cluster.wait_for_status("srv", "first", phase="Running")["message"]
        == "2 x H100 through resourceClaims on driver"
    )
    assert "limits H100 to 3, with 2 in use" in ask(cluster, server("second", template=using("two")))["message"]
    cluster.apply(job("gated", gated(0, spec=using("two")["spec"])))
    assignment(cluster, "gated", outcome="InsufficientQuota")
    cluster.delete("srv", "second")
    cluster.delete("srv", "first")
    until_running(cluster, "gated", 1)
    assert "limits H100 to 3, with 2 in use" in ask(cluster, server("third", template=using("two")))["message"]
    assert [each["metadata"]["name"] for each in cluster.list(TEMPLATES)] == ["two"]


@pytest.mark.usefixtures("operator")
def test_a_guarantee_is_reclaimed_once_the_victims_claim_is_freed(cluster):
    cluster.add_node("driver", dra=h100s(2))
    ask(cluster, catalog(sharing={"preemption": "Reclaim"}), conditions=bool)
    ask(cluster, policy("owner", appliesTo={"users": ["owner"]}, guarantee={"H100": 2}), conditions=bool)
    both = {"accelerator": accelerator("H100", count=2)}
    ask(cluster, session("borrower", both), phase="Running")
    status = ask(cluster, session("owner", both, user="owner"), phase="Running")
    assert (status["attempt"], status.get("history"), allocated(cluster)) == (1, None, ["driver"] * 2)
    assert cluster.wait_for_status("bs", "borrower", phase="Pending")["history"][0]["cause"] == "Preempted"
    cluster.wait_for(lambda: len(cluster.list(TEMPLATES)) == 1, "the victim's template to go")


@pytest.mark.usefixtures("operator")
def test_a_pool_of_dra_nodes_grows_from_zero(cluster):
    cluster.apply(slices.device_classes([slices.NVIDIA]))
    ask(cluster, catalog(pools=[pool(dra=True)]), pools=bool)
    autoscaler = cluster.start_autoscaler()
    status = ask(cluster, whole_nodes("train", 2), phase="Running")
    assert (status["attempt"], len(allocated(cluster)), autoscaler.ordered) == (1, 16, {"h100": 2})
    wait_for_placeholders(cluster)
    wait_for_no_claims(cluster, NAMESPACE)


def test_with_the_role_of_an_earlier_release_it_warns_and_uses_device_plugins(cluster, operator):
    rules = cluster.get("clusterrole", "usher-operator")["rules"]
    cluster.add_node("a-driver", dra=h100s(1))
    cluster.add_node("plugin", gpu=H100, gpus=8)
    try:
        operator.stop()
        earlier = [each for each in rules if each["apiGroups"] != ["resource.k8s.io"]]
        cluster.patch("clusterrole", "usher-operator", {"rules": earlier})
        # An option makes the fixture replace this operator after the test.
        operator.start("--api-qps=50")
        assert ask(cluster, server("nb", accelerator={"type": "H100"}))["message"] == "1 x H100 on plugin"
        (warning,) = (each for each in operator.lines(level="warning") if "Dynamic Resource" in each["msg"])
        assert "watch resourceslices.resource.k8s.io" in warning["missing"]
    finally:
        cluster.patch("clusterrole", "usher-operator", {"rules": rules})


def test_without_the_api_nothing_is_said_about_it(cluster, operator):
    cluster.add_node("plugin", gpu=H100, gpus=8)
    ask(cluster, server("nb", accelerator={"type": "H100"}), phase="Running")
    # Before this verdict, the operator reads again every kind that it watches.
    ask(cluster, server("too-big", accelerator=accelerator("H100", count=8), pendingTimeout="1s"), phase="Failed")
    assert [each for each in operator.logs() if each["level"] != "info"] == []
    cluster.create(pod("plain", requests={GPU: 8}))
    said = usher(cluster, "why", "pod/plain")
    assert ("8 GPUs free" in said.out, said.err) == (True, "")


def test_why_names_what_a_plain_pods_claim_lacks(cluster):
    def why(name, **options):
        said = usher(cluster, "why", f"pod/{name}", **options)
        assert said.code == 1, said.err
        return " ".join(said.out.split())

    cluster.add_node("driver", dra=h100s(4))
    add_quota(cluster, {CLASS_QUOTA: 8})
    templates = claim_template("three", 3), claim_template("nine", 9), claim_template("typo", 1, "gpu.nvidia.org")
    cluster.apply(list(templates))
    cluster.run_pod(pod("first", spec=using("three")["spec"]))
    for name in ("three", "nine", "typo"):
        cluster.create(pod(name, spec=using(name)["spec"]))
    cluster.create(pod("missing", spec=using("threes")["spec"]))
    cluster.wait_for(lambda: all(schedulers_verdict(cluster.get("pod", name)) for name in ("three", "typo")))

    assert "no node has 3 GPUs free; the closest node, driver, lacks 2" in why("three")
    assert f"limits {CLASS_QUOTA} to 8, with 6 in use, and this needs 9" in why("nine")
    assert "does not exist; did you mean gpu.nvidia.com?" in why("typo")
    assert "the ResourceClaimTemplate threes does not exist" in why("missing", kubeconfig=cluster.tenant("ada"))


@pytest.mark.timeout(900)
def test_no_claim_or_template_is_left_after_a_retry_and_a_kill(cluster, proxy, operator):
    """With USHER_DRA_KILLS=all, the operator is also killed after each write of another kind."""
    cluster.add_nodes("gpu", 2, dra=slices.nvidia("NVIDIA L4", 1))
    writes = [("create", TEMPLATES, 2), ("delete", TEMPLATES, 1)]
    if os.environ.get("USHER_DRA_KILLS") == "all":
        most = {("create", TEMPLATES): 2, ("delete", TEMPLATES): 2, ("patch", "batchsessions/status"): 7}
        most |= {("create", "pods"): 4, ("patch", "pods"): 4, ("delete", "pods"): 1, ("create", "services"): 1}
        writes = [(*kind, number + 1) for kind, count in most.items() for number in range(count)]
    with respawning(cluster, operator):
        for kills, (verb, resource, count) in enumerate(writes):
            fork = cluster.wait_for(lambda kills=kills: operator.lines(msg="forked")[kills:])[0]
            cluster.namespace = cluster.add_namespace()
            calls = {"verb": verb, "resource": resource, "namespace": cluster.namespace, "write": True}
            killed = proxy.after_write(count, partial(os.kill, fork["pid"], signal.SIGKILL), **calls)
            fail_once_and_succeed(cluster)
            assert killed.wait(60)
            wait_for_no_claims(cluster)
