"""What `kubectl apply` refuses, accepts and fills in."""

from pathlib import Path

import pytest
import yaml

from tests.cluster.harness import catalog, policy, server, session
from tests.cluster.harness.arrays import array
from tests.cluster.harness.placing import L4, ask
from usher.kube.errors import ApiError

ROOT = Path(__file__).parents[2]
POOL = {"name": "p", "labels": {"pool": "p"}, "allocatable": {"cpu": 1}, "maxNodes": 1}


def groups(count, replicas=1):
    return [{"name": f"g{index}", "replicas": replicas} for index in range(count)]


def selecting(**expression):
    return policy("x", appliesTo={"namespaceSelector": {"matchExpressions": [{"key": "a", **expression}]}})


REFUSED = [
    (server("x", acelerator={}), "spec.acelerator"),
    (server("x", accelerator="H100"), "spec.accelerator"),
    (server("x", accelerator={"count": 0}), "spec.accelerator.count"),
    (server("x", accelerator={"count": 1.5}), "spec.accelerator.count"),
    (server("x", accelerator={"minMemory": "80 GB"}), "spec.accelerator.minMemory"),
    (server("x", accelerator={"minMemory": -1}), "spec.accelerator.minMemory"),
    (server("x", accelerator={"vendor": "3dfx"}), "spec.accelerator.vendor"),
    (server("x", accelerator={"type": "x" * 254}), "spec.accelerator.type"),
    (server("x", accelerator={"fallback": ["L4"]}), "spec.accelerator.fallback[0]"),
    (server("x", accelerator={"fallback": [{"type": "L4"}] * 17}), "spec.accelerator.fallback"),
    (server("x", accelerator={"nodeSelector": {"spot": True}}), "spec.accelerator.nodeSelector.spot"),
    (server("x", variant="FPGA"), "spec.variant"),
    (server("x", variant="GPU\n"), "spec.variant"),
    (server("x", architecture="riscv"), "spec.architecture"),
    (server("x", version=2026.10), "spec.version"),
    (server("x", strategy="BinPacking"), 'Unsupported value: "BinPacking": supported values: "Pack", "Spread"'),
    (server("x", priority=101), "spec.priority"),
    (server("x", port=0), "spec.port"),
    (server("x", pendingTimeout="1d"), "spec.pendingTimeout"),
    (server("x", idleTimeout=30), "spec.idleTimeout"),
    (server("x", startTimeout="-5m"), "spec.startTimeout"),
    (server("x", retry={"limit": -1}), "spec.retry.limit"),
    (server("x", retry={"uncounted": ["Boredom"]}), "spec.retry.uncounted[0]"),
    (server("x", retry={"onExit": True}), "spec.retry.onExit"),
    (server("x", home={"mountPath": "home"}), "spec.home.mountPath"),
    (server("x", template=[]), "spec.template"),
    (session("x", requirements=[]), "spec.requirements"),
    (session("x", {"name": "a"}, {"name": "a"}), "spec.requirements[1]"),
    (session("x", {"name": "my_worker"}), "spec.requirements[0].name"),
    (session("x", {"replicas": 0}), "spec.requirements[0].replicas"),
    (session("x", {"replicas": 2049}), "spec.requirements[0].replicas"),
    (session("x", *groups(3, 683)), "spec.requirements: Invalid value"),
    (session("x", *groups(33)), "spec.requirements: Too many"),
    (session("x", after=[{"name": "Prepare"}]), "spec.after[0].name"),
    (session("x", after=[{"name": "a", "when": "Done"}]), "must be Succeeded, Finished or Failed"),
    (session("x", startAfter="tonight"), "spec.startAfter"),
    (array("x"), "set either count"),
    (array("x", count=3, indexes="0-2"), "set either count"),
    (array("x", count=100_001), "spec.count"),
    (array("x", indexes="1-100000"), "must be indexes from 0 to 99999"),
    (array("x", count=1, session_spec={"dryRun": True}), "spec.session.dryRun"),
    (session("x", completesWith=["nobody"]), "spec.completesWith"),
    (session("x", mode="Cluster"), "spec.mode"),
    (session("x", topologyKey="a zone"), "spec.topologyKey"),
    (session("x", retry={"finalExitCodes": [0]}), "spec.retry.finalExitCodes[0]"),
    ({key: value for key, value in session("x").items() if key != "spec"}, "spec: Required"),
    (policy("x", per="Team"), "spec.per"),
    (policy("x", maxAssignments=-1), "spec.maxAssignments"),
    (policy("x", quota={"H100": "many"}), "spec.quota.H100"),
    (policy("x", quota={"H100": -1}), "spec.quota.H100"),
    (policy("x", appliesTo={"kinds": ["Pod"]}), "spec.appliesTo.kinds[0]"),
    (selecting(operator="In"), "matchExpressions[0].values"),
    (selecting(operator="Exists", values=["b"]), "matchExpressions[0].values"),
    (catalog() | {"metadata": {"name": "x"}}, "metadata.name must be 'default'"),
    (catalog(shapes={"Big": {"cpu": "lots"}}), "spec.shapes.Big.cpu"),
    (catalog(accelerators=[{"name": "H100", "nodeSelector": {}}]), "spec.accelerators[0].nodeSelector"),
    (catalog(pools=[POOL, POOL]), "spec.pools[1]"),
]


def test_kubectl_apply_refuses_what_a_schema_can_catch_and_names_the_field(cluster):
    result = cluster.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(body for body, _ in REFUSED))
    assert (result.returncode, result.stdout) == (1, "")
    errors = result.stderr.split("Error from server")[1:]
    assert len(errors) == len(REFUSED), result.stderr
    for error, (_, field) in zip(errors, REFUSED, strict=True):
        assert field in error
        assert "should match" not in error


MISTYPED = [
    (server("x", idleTimeout="1d"), "spec.idleTimeout", "24h"),
    (server("x", retry={"backoff": "5 min"}), "spec.retry.backoff", "1h30m"),
    *(
        (server("x", accelerator={"minMemory": typed}), "spec.accelerator.minMemory", "80Gi")
        for typed in ("80GB", "80 GB", "80GiB", "80gi", "80g", "80 Gi", "80K")
    ),
    (session("x", {"accelerator": {"fallback": [{"minMemory": "80GB"}]}}), "fallback[0].minMemory", "80Gi"),
    (server("x", home={"size": "20GB"}), "spec.home.size", "80Gi"),
    (server("x", home={"mountPath": "~/work"}), "spec.home.mountPath", "/home/jovyan"),
    (server("x", home={"claimName": "My_Home"}), "spec.home.claimName", "lower-case"),
    (server("x", variant="Graphics"), "spec.variant", "CPU, GPU, TPU or NPU"),
    (server("x", architecture="x86"), "spec.architecture", "amd64, arm64, x86_64 or aarch64"),
    (policy("x", per="Department"), "spec.per", "User, Namespace or Policy"),
    (server("x", accelerator={"nodeSelector": {"gpu": "Tesla T4"}}), "spec.accelerator.nodeSelector", "label value"),
    (session("x", {"name": "my_worker"}), "spec.requirements[0].name", "gpu-worker"),
    (session("x", topologyKey="zone=a"), "spec.topologyKey", "topology.kubernetes.io/zone"),
    (catalog(shapes={"Big": {"memory": "1TB"}}), "spec.shapes.Big.memory", "80Gi"),
    (catalog(pools=[POOL | {"timeout": "10"}]), "spec.pools[0].timeout", "90s"),
]


def test_a_mistyped_value_gets_a_sentence_with_a_right_one(cluster):
    for body, field, example in MISTYPED:
        with pytest.raises(ApiError) as caught:
            cluster.create(body)
        before, _, sentence = str(caught.value).partition("must be ")
        assert (field in before, example in sentence, "should match" in before + sentence) == (True, True, False), body


def test_a_quantity_that_may_be_a_number_is_shown_examples(cluster):
    with pytest.raises(ApiError, match=r"spec.quota.memory: Unsupported value.* such as 2, 500m or 80Gi"):
        cluster.create(policy("x", quota={"memory": "1TB"}))


def test_the_limits_themselves_are_accepted(cluster):
    largest = session("x", *groups(32, 64), completesWith=[f"g{index}" for index in range(32)], user="u" * 253)
    assert len(cluster.apply(largest)["spec"]["requirements"]) == 32


@pytest.mark.parametrize("make", [server, session])
@pytest.mark.parametrize(
    ("before", "edit", "words"),
    [
        ({}, {"user": "ada"}, "spec.user"),
        ({"user": "ada"}, {"user": "bob"}, "spec.user"),
        ({"user": "ada"}, {"user": None}, "spec.user"),
        ({}, {"dryRun": True}, "spec.dryRun"),
    ],
)
def test_some_edits_are_refused(cluster, make, before, edit, words):
    made = cluster.apply(make("x", **before))
    with pytest.raises(ApiError, match=words):
        cluster.patch(made["kind"], "x", {"spec": edit})


def test_removing_the_whole_spec_does_not_remove_the_user(cluster):
    cluster.apply(server("x", user="ada"))
    with pytest.raises(ApiError, match=r"spec\.user"):
        cluster.patch("srv", "x", {"spec": None})


def test_a_bare_server_gets_its_defaults_and_does_not_look_healthy(cluster):
    made = cluster.apply({key: value for key, value in server("x").items() if key != "spec"})
    assert cluster.status("srv", "x") == {"observedGeneration": -1}
    retry = {"limit": 3, "backoff": "5s", "disconnectAfter": "30s", "uncounted": ["Preempted", "Drained"]}
    assert made["spec"] == {
        "shape": "Standard",
        "designation": "Strict",
        "priority": 10,
        "dryRun": False,
        "suspend": False,
        "strategy": "Pack",
        "startTimeout": "30m",
        "port": 8888,
        "retry": retry | {"resetAfter": "1h"},
    }


def test_the_crds_folder_applies_client_side_and_explains_itself(cluster):
    result = cluster.kubectl("apply", "-f", ROOT / "crds")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 6), result.stderr
    assert "tried in order" in cluster.kubectl("explain", "bs.spec.requirements.accelerator.fallback").stdout


def test_any_letter_case_works_and_kubectl_get_shows_the_result(cluster, operator):
    cluster.add_node("a", gpu=L4, gpus=2)
    cluster.apply(selecting(operator="doesnotexist") | {"metadata": {"name": "p"}})
    needs = {"variant": "gpu", "architecture": "X86_64", "shape": "HIGHMEM", "designation": "PREFERRED"}
    needs["accelerator"] = {"type": "h100", "vendor": "nvidia", "fallback": [{"type": "ANY"}, {"type": "CPU"}]}
    both = {"strategy": "SPREAD", "retry": {"uncounted": ["drained"]}}
    ask(cluster, server("s", **needs, **both), phase="Running")
    ask(cluster, session("b", needs, mode="singleNode", **both), phase="Running")

    rows = [line.split() for line in cluster.kubectl("get", "usher", "-o", "wide").stdout.splitlines()]
    assert "NAME PHASE OUTCOME ACCELERATOR RETRIES AGE USER GPUS NODE STARTS BY MESSAGE" in map(" ".join, rows)
    shown = {row[0].rpartition("/")[2]: row[1:5] + row[6:8] for row in rows if row}
    assert shown["s"] == shown["b"] == ["Running", "Assigned", "L4", "0", "1", "a"]
