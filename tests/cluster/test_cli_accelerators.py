"""`usher accelerators`, which needs no operator."""

import json
import time

import pytest

from tests.cluster.harness import catalog, pod
from tests.cluster.harness.claims import claim_template, using_template
from usher.api.fields import to_timestamp
from usher.sandbox import slices

GPU = "nvidia.com/gpu"


def pool(name, product, most):
    labels = {"pool": name, "nvidia.com/gpu.product": product}
    return {"name": name, "labels": labels, "allocatable": {"cpu": "64", GPU: "8"}, "maxNodes": most}


def test_it_counts_by_model_and_shows_pools_and_unknown_nodes(cluster):
    cluster.add_nodes("h100", 2, gpu="NVIDIA-H100-80GB-HBM3", gpus=8, labels={"pool": "big"})
    cluster.add_node("h100-cordoned", gpu="NVIDIA-H100-80GB-HBM3", gpus=8, cordoned=True)
    cluster.add_node("named", gpus=2, labels={"rack": "7"})
    cluster.add_node("unlabelled", gpus=4)
    cluster.add_node("cpu")
    cluster.run_pod(pod("busy", node="h100-0", requests={GPU: 6}))
    cluster.create(pod("done", node="h100-1", requests={GPU: 8}, run_seconds=0))
    cluster.wait_for_status("pod", "done", phase="Succeeded")
    pools = [pool("big", "NVIDIA-H100-80GB-HBM3", 5), pool("small", "NVIDIA-L4", 2)]
    cluster.apply(catalog(pools=pools, accelerators=[{"name": "T4", "nodeSelector": {"rack": "7"}}]))
    stock_outs = [
        {"name": "big", "outOfStockUntil": to_timestamp(time.time() - 60)},
        {"name": "small", "outOfStockUntil": to_timestamp(time.time() + 3 * 86400 + 3600)},
    ]
    cluster.patch("assignmentcatalog", "default", {"status": {"pools": stock_outs}}, subresource="status")

    result = cluster.usher("accelerators")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "MODEL           MEMORY  NODES  FREE  TOTAL  IN USE",
        "H100              80Gi      3    10     24  ████▒▒▒▒▒░░░░░░░  8 cordoned or not Ready",
        "T4                16Gi      1     2      2  ░░░░░░░░░░░░░░░░",
        "nvidia.com/gpu       ?      1     4      4  ░░░░░░░░░░░░░░░░",
        "",
        "POOL   EACH NODE  NODES   STATE",
        "big    8 x H100   2 of 5  can add 3 nodes",
        "small  8 x L4     0 of 2  out of stock, skipped for another 3d",
        "",
        "Not identified: nvidia.com/gpu on unlabelled",
        "These serve only requests for any model. An AssignmentCatalog can name them, in spec.accelerators.",
    ]
    h100 = json.loads(cluster.usher("accelerators", "-o", "json").stdout)["accelerators"][0]
    assert [h100[key] for key in ("free", "used", "unavailable", "total", "mostFreeOnANode")] == [10, 6, 8, 24, 8]


def test_it_says_which_rights_are_lacking(cluster):
    cluster.add_node("l4", gpu="NVIDIA-L4", gpus=4)
    alice = cluster.tenant("alice")
    refused = cluster.usher("accelerators", "--timeout=0.2", kubeconfig=alice)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "you may not list nodes" in refused.stderr

    cluster.apply("""
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: list-nodes}
        rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: list-nodes}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: list-nodes}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: alice}]
    """)
    partial = cluster.usher("accelerators", "-o", "json", kubeconfig=alice)
    (l4,) = json.loads(partial.stdout)["accelerators"]
    assert (partial.returncode, l4["total"], l4["free"]) == (0, 4, None)
    assert "you may not list pods in all namespaces" in partial.stderr
    assert "you may not get assignmentcatalogs" in partial.stderr
    assert "you may not list resourceslices" in partial.stderr or not cluster.has_dra


def test_it_counts_the_devices_of_dra_drivers_and_names_what_cannot_be_used(cluster):
    if not cluster.has_dra:
        pytest.skip("needs resource.k8s.io/v1")
    cluster.add_node("plugin", gpu="NVIDIA-H100-80GB-HBM3", gpus=8)
    cluster.add_node("both", gpu="NVIDIA-H100-80GB-HBM3", gpus=4, dra=slices.nvidia(count=4))
    cluster.add_node("driver", dra=[slices.nvidia(count=4), slices.nvidia("NVIDIA L4", 2), slices.mig(count=3)])
    cluster.add_node("gaudi", dra=[slices.gaudi(count=7), slices.gaudi(healthy=False), slices.other("npu.example.com")])
    cluster.delete("deviceclass", "mig.nvidia.com")
    for name in ("far-0", "far-1"):
        (body,) = slices.resource_slices(name, slices.amd())
        cluster.create(body | {"spec": body["spec"] | {"nodeName": None, "allNodes": True}})
    cluster.create(
        claim_template("two", slices.NVIDIA, 2, "device.attributes['gpu.nvidia.com'].productName != 'NVIDIA L4'")
    )
    for node in ("both", "driver"):
        cluster.run_pod(pod(node, spec=using_template("two") | {"nodeSelector": {"kubernetes.io/hostname": node}}))
    cluster.apply(catalog(drivers=[{"name": "npu.example.com", "attributes": {"a": "b"}}, {"name": "npu.exmaple.com"}]))

    result = cluster.usher("accelerators")
    assert result.stdout.splitlines() == [
        "MODEL        MEMORY  NODES  FREE  TOTAL  IN USE",
        "A100/1g.5gb     5Gi      1     3      3  ░░░░░░░░░░░░░░░░  3 through DRA",
        "GAUDI2         96Gi      1     7      8  ▒▒░░░░░░░░░░░░░░  1 unhealthy, 8 through DRA",
        "H100           80Gi      3    12     16  ████░░░░░░░░░░░░  4 through DRA",
        "L4             24Gi      1     2      2  ░░░░░░░░░░░░░░░░  2 through DRA",
        "",
        "Skipped: ResourceSlice far-0-gpu.amd.com-0, far-1-gpu.amd.com-0",
        "  Reason: it belongs to no single node, since spec.nodeName is not set",
    ]
    assert result.stderr.splitlines() == [
        "warning: no device of the driver npu.example.com has the attributes that the catalog requires",
        "warning: no ResourceSlice has the catalog's driver npu.exmaple.com, only gaudi.intel.com, gpu.amd.com,"
        " gpu.nvidia.com, npu.example.com",
        "warning: there is no DeviceClass mig.nvidia.com, so no claim can get the A100/1g.5gb of its driver",
    ]
    shown = json.loads(cluster.usher("accelerators", "-o", "json").stdout)
    assert [(each["resource"], each["throughDra"]) for each in shown["accelerators"][2:]] == [(GPU, 4), (GPU, 2)]
    assert [(each["driver"], each["node"]) for each in shown["skippedSlices"]] == [("gpu.amd.com", None)] * 2
