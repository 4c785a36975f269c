"""What a session's pods look like, where they go, and how the session ends."""

import pytest
import yaml

from tests.cluster.harness import IMAGE, policy, server, session, template
from tests.cluster.harness.placing import (
    A100,
    GPU,
    H100,
    L4,
    accelerator,
    ask,
    assigned,
    namespaced,
    occupy,
    true_conditions,
)
from usher.api import names
from usher.sandbox.nodes import ZONE

pytestmark = pytest.mark.usefixtures("operator")


def by_host(cluster, name):
    return {pod["spec"]["hostname"]: pod for pod in cluster.pods(name)}


def variables(container):
    return {each["name"]: each.get("value") for each in container["env"]}


def nodes_of(cluster, name):
    return sorted(pod["spec"]["nodeName"] for pod in cluster.pods(name))


def test_pods_have_dns_names_and_know_their_peers(cluster):
    cluster.add_nodes("l4", 2, gpu=L4, gpus=2)
    own = template()
    own["spec"]["containers"][0]["env"] = [{"name": "PET_MASTER_PORT", "value": "1"}, {"name": "X", "value": "$(Y)"}]
    own["spec"]["initContainers"] = [{"name": "init", "image": IMAGE}]
    workers = {"name": "gpu-worker", "replicas": 2, "accelerator": accelerator("L4", count=2), "template": own}
    status = ask(cluster, session("train", {"name": "head"}, workers), phase="Running")

    pods = by_host(cluster, "train")
    assert sorted(pods) == ["train-gpu-worker-0", "train-gpu-worker-1", "train-head-0"]
    assert [pods[f"train-gpu-worker-{index}"]["spec"]["nodeName"] for index in (0, 1)] == assigned(status, 1)["nodes"]
    assert not any("managedFields" in pod["metadata"] for pod in pods.values())
    spec = pods["train-gpu-worker-1"]["spec"]
    given = {
        "USHER_ACCELERATOR": "L4",
        "USHER_ACCELERATOR_COUNT": "2",
        "USHER_ATTEMPT": "1",
        "USHER_INDEX": "1",
        "USHER_REPLICAS": "2",
        "USHER_LEADER": "train-gpu-worker-0.train",
        "USHER_LEADER_HEAD": "train-head-0.train",
        "USHER_HOSTS_HEAD": "train-head-0.train",
        "USHER_LEADER_GPU_WORKER": "train-gpu-worker-0.train",
        "USHER_HOSTS_GPU_WORKER": "train-gpu-worker-0.train,train-gpu-worker-1.train",
        "PET_NNODES": "2",
        "PET_NODE_RANK": "1",
        "PET_NPROC_PER_NODE": "2",
        "PET_MASTER_ADDR": "train-gpu-worker-0.train",
        "PET_MASTER_PORT": "29500",
    }
    assert variables(spec["initContainers"][0]) == given
    assert variables(spec["containers"][0]) == given | {"PET_MASTER_PORT": "1", "X": "$(Y)"}
    assert spec["containers"][0]["env"][-1]["name"] == "X"

    service = cluster.get("service", spec["subdomain"])["spec"]
    assert (spec["subdomain"], service["clusterIP"], service["publishNotReadyAddresses"]) == ("train", "None", True)
    assert len(cluster.list("pod", labels=",".join(map("=".join, service["selector"].items())))) == 3


def test_a_new_run_id_runs_again_under_the_same_dns_names(cluster):
    cluster.add_node("a")
    ask(cluster, session("s", {"replicas": 2}), phase="Running")
    before = by_host(cluster, "s")
    ask(cluster, session("s", {"replicas": 2}, runId="two"), phase="Running", attempt=2)
    cluster.wait_for(lambda: len(cluster.pods("s")) == 2)
    after = by_host(cluster, "s")
    assert after.keys() == before.keys()
    assert all(
        cluster.get("service", "s")["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        for pod in after.values()
    )


def test_deleting_a_session_takes_all_that_it_had(cluster):
    cluster.add_node("a")
    ask(cluster, session("s", {"replicas": 2}), phase="Running")
    made = cluster.get("bs", "s")["metadata"]
    assert not {"finalizers", "annotations"} & made.keys()
    cluster.delete("bs", "s")
    ask(cluster, session("s", {"replicas": 2}), phase="Running", attempt=1)
    cluster.delete("bs", "s")
    cluster.wait_for(lambda: not cluster.pods() and not cluster.list("service"))


def test_a_service_of_someone_elses_is_not_adopted(cluster):
    cluster.add_node("a")
    theirs = cluster.apply(namespaced("Service", "s", ports=[{"port": 80}]))
    status = ask(cluster, session("s", {"replicas": 2}), phase="Pending", outcome="OtherFailure")
    assert "the Service s exists" in status["message"]
    assert (cluster.get("service", "s"), cluster.pods(), true_conditions(status)) == (theirs, [], {"Stalled"})


JOB = f"""
apiVersion: batch/v1
kind: Job
metadata: {{name: old}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: train
          image: {IMAGE}
          resources:
            limits: {{nvidia.com/gpu: 2, cpu: 0.5}}
"""


def test_a_template_pasted_from_a_live_job_runs_and_is_charged(cluster):
    cluster.add_node("a", gpu=L4, gpus=8)
    cluster.apply([yaml.safe_load(JOB), policy("p", quota={"L4": 3})])
    pasted = cluster.get("job", "old")["spec"]["template"]
    pasted["metadata"]["creationTimestamp"] = None
    assert assigned(ask(cluster, session("s", {"template": pasted}), phase="Running"))["count"] == 2
    (pod,) = cluster.pods("s")
    assert (pod["spec"]["restartPolicy"], pod["spec"]["containers"][0]["resources"]["limits"][GPU]) == ("Never", "2")
    assert ask(cluster, session("second", {"template": pasted}))["outcome"] == "InsufficientQuota"


def test_long_dotted_and_numeric_names_all_run(cluster):
    cluster.add_node("ip-10-0-0-1." + "n" * 60 + ".internal")
    titles = ["x" * 252 + "a", "x" * 252 + "b", "llama-3.1", "llama-3-1", "7b", "y" * 53 + "--" + "z" * 20]
    groups = [{"name": "g" * 62 + last, "replicas": 2} for last in "ab"]
    cluster.create_all([*(session(name, *groups) for name in titles), *(server(name) for name in titles)])
    for name in titles:
        cluster.wait_for_status("bs", name, phase="Running")
        cluster.wait_for_status("srv", name, phase="Running")
    specs = [pod["spec"] for pod in cluster.list("pod", labels=f"{names.KIND_LABEL}={names.SESSION}")]
    addresses = {f"{spec['hostname']}.{spec['subdomain']}" for spec in specs}
    assert len(addresses) == 4 * len(titles)
    assert {variables(spec["containers"][0])["USHER_LEADER"] for spec in specs} < addresses
    cluster.wait_for(lambda: len(cluster.list("event", fields="reason=Assigned")) == 2 * len(titles), "their Events")


def test_the_pin_holds_in_every_term_and_the_templates_own_gate_stays(cluster):
    cluster.add_node("a", zone="one")
    cluster.add_node("b", zone="two")
    own = template()
    terms = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]} for zone in ("one", "two")]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    own["spec"] |= {"affinity": {"nodeAffinity": required}, "schedulingGates": [{"name": "example.com/data"}]}
    ask(cluster, session("s", {"replicas": 4, "designatedNodes": ["b"], "template": own}), phase="Starting")

    def gates():
        return [pod["spec"]["schedulingGates"] for pod in cluster.pods("s")]

    cluster.wait_for(lambda: gates() == [[{"name": "example.com/data"}]] * 4)
    for pod in cluster.pods("s"):
        cluster.patch("pod", pod["metadata"]["name"], {"spec": {"schedulingGates": None}})
    cluster.wait_for_status("bs", "s", phase="Running")
    assert nodes_of(cluster, "s") == ["b"] * 4


def test_requirements_with_the_same_chain_fall_back_together(cluster):
    cluster.add_node("h", gpu=H100)
    cluster.add_node("a", gpu=A100, gpus=2)
    groups = [{"name": name, "accelerator": accelerator("H100", "A100")} for name in ("actor", "critic")]
    status = ask(cluster, session("s", *groups), phase="Running")
    assert (nodes_of(cluster, "s"), status["hadFallback"]) == (["a", "a"], True)


@pytest.mark.parametrize(
    ("spec", "needs", "nodes"),
    [
        ({}, {}, ["a", "a", "b"]),
        ({"strategy": "spread"}, {}, ["b", "c", "c"]),
        ({"mode": "singlenode"}, {}, ["b", "b", "b"]),
        ({"topologyKey": ZONE}, {"designatedNodes": ["a", "c"]}, ["c", "c", "c"]),
        ({}, {"architecture": "AARCH64"}, ["c", "c", "c"]),
        ({}, {"designatedNodes": ["gone", "B"], "designation": "preferred"}, ["b", "b", "b"]),
    ],
)
def test_pods_go_where_the_spec_says(cluster, spec, needs, nodes):
    cluster.add_node("a", cpu=4, zone="one")
    cluster.add_node("b", cpu=6, zone="two")
    cluster.add_node("c", cpu=6, zone="three", arch="arm64" if "architecture" in needs else "amd64")
    if "strategy" in spec:
        occupy(cluster, "a", requests={"cpu": 2})
        occupy(cluster, "b", requests={"cpu": 1})
    ask(
        cluster,
        session("s", {"replicas": 3, "template": template(requests={"cpu": 2})} | needs, **spec),
        phase="Running",
    )
    assert nodes_of(cluster, "s") == nodes


def test_completes_with_stops_the_others_and_cleanup_leaves_the_resource(cluster):
    cluster.add_node("a")
    groups = [{"name": "trainer", "template": template(run_seconds=0.2)}, {"name": "store", "replicas": 2}]
    status = ask(cluster, session("s", *groups, completesWith=["trainer"]), phase="Succeeded")
    assert ("history" in status, cluster.pods("s", live=True)) == (False, [])
    assert by_host(cluster, "s")["s-trainer-0"]["status"]["phase"] == "Succeeded"
    cluster.patch("bs", "s", {"spec": {"cleanupAfter": "1s"}})
    cluster.wait_for(lambda: not cluster.pods("s"))
    cluster.wait_for_status("bs", "s", phase="Succeeded", attempt=1)
