"""`usher why` and `usher fix` on other controllers' pods, in a cluster that has nothing of Usher."""

import json
import shlex
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from tests.cluster.harness import pod
from tests.cluster.harness.cluster import Cluster
from tests.cluster.harness.gated import gated, job, until_running
from tests.cluster.harness.placing import A100, GPU, H100, add_quota, namespaced, occupy, schedulers_verdict
from tests.cluster.harness.pod_owners import owner, work
from tests.cluster.harness.workload_examples import owned_by
from usher.cli.main import app


class Said(NamedTuple):
    code: int
    out: str
    err: str


def usher(cluster, *args, kubeconfig=None):
    result = CliRunner().invoke(
        app, [*args, "--kubeconfig", str(kubeconfig or cluster.kubeconfig)], catch_exceptions=False
    )
    return Said(result.exit_code, result.stdout, result.stderr)


def status(cluster, reference, **options):
    return json.loads(usher(cluster, "why", reference, "-o", "json", **options).out)["status"]


def asking(gpus, **spec):
    return work(requests={GPU: gpus}, gates=(), **spec)


def until_refused(cluster, pods):
    def are_refused():
        verdicts = [schedulers_verdict(each) for each in cluster.pods()]
        return sum(1 for each in verdicts if each and not each[0]) == pods

    cluster.wait_for(are_refused, f"{pods} refused pods")


def until_all_run(cluster, pods):
    cluster.wait_for(lambda: [each["status"]["phase"] for each in cluster.pods()] == ["Running"] * pods, "running pods")


def below(parent, body):
    return body | {"metadata": body["metadata"] | owned_by(parent)}


def define(cluster, kind, group, version="v1", **names):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = f"{kind.lower()}s"
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural, **names}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    cluster.create(definition | {"metadata": {"name": f"{plural}.{group}"}})
    cluster.wait_for(lambda: f"no {kind} called" in usher(cluster, "why", f"{plural}/none").err, f"the kind {kind}")


@pytest.fixture(scope="module")
def shared_plain_cluster():
    with Cluster.start(with_crds=False) as cluster:
        cluster.begin_test()
        cluster.add_node("h100", gpu=H100, gpus=8)
        cluster.add_node("a100", gpu=A100, gpus=8)
        occupy(cluster, "h100", gpus=4)
        yield cluster


@pytest.fixture
def plain(shared_plain_cluster):
    """It has 4 free H100s and 8 free A100s."""
    cluster = shared_plain_cluster
    cluster.begin_test()
    yield cluster
    for kind in ("jobs", "deployments", "replicasets", "pods"):
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        cluster.background.run(cluster.api.call("DELETE", cluster.kind(kind).path(cluster.namespace), options))
    cluster.wait_for(lambda: not cluster.pods(), "the pods to go")


def test_a_job_gets_its_reason_and_a_fix_under_every_name_that_kubectl_takes(plain):
    plain.create(owner("Job", asking(8, nodeSelector={"nvidia.com/gpu.product": H100}), "train"))
    until_refused(plain, 1)
    name = plain.pods()[0]["metadata"]["name"]
    reason = "is waiting: no matching GPU node has 8 GPUs free; the closest node, h100, lacks 4 nvidia.com/gpu"
    with plain.pod_history() as changes:
        for typed in ("job/train", " Jobs.Batch/Train ", "job.v1.batch/train", "train", f"po/{name}"):
            said = usher(plain, "why", typed)
            assert (said.code, said.out.splitlines()[0].partition(" ")[2], said.err) == (1, reason, ""), typed
    assert changes == []
    assert usher(plain, "why", "job", "train").out.startswith(f"job/train {reason}")
    assert [(each["action"], each.get("recreate")) for each in status(plain, "job/train")["remedies"]] == [
        ("UseAccelerator", True),
        ("ReduceResources", True),
        ("Wait", None),
    ]
    assert f"Did you mean {name}?" in usher(plain, "why", "pod/train").err
    assert "Did you mean job?" in usher(plain, "why", "jop/train").err
    assert "To ask about a pod or its owner, say pod/other" in usher(plain, "why", "other").err

    fixed = usher(plain, "fix", "job/train", "--yes")
    assert (fixed.code, f"+         nvidia.com/gpu.product: {A100}" in fixed.out) == (0, True), fixed
    until_all_run(plain, 1)
    assert usher(plain, "why", "job/train")[:1] == (0,)
    assert usher(plain, "accelerators")[::2] == (0, "")


def test_a_suspended_job_is_resumed_with_the_kubectl_command_that_is_printed(plain):
    plain.create(owner("Job", asking(8, nodeSelector={"nvidia.com/gpu.product": H100}), "train", suspend=True))
    said = usher(plain, "why", "job/train").out
    assert said.startswith("job/train is suspended: spec.suspend is true")
    assert plain.kubectl(*shlex.split(said.partition("Or by hand: kubectl ")[2])).returncode == 0, said
    until_all_run(plain, 1)


def test_quota_counts_a_pod_once_and_a_fix_gets_past_it_and_past_a_limit_range(plain):
    add_quota(plain, {f"requests.{GPU}": "12"})
    plain.create(owner("Deployment", asking(12), "web"))
    until_refused(plain, 1)
    assert status(plain, "deploy/web")["reason"] == "InsufficientResources"
    plain.create(owner("Job", asking(6), "train"))
    refused = status(plain, "job/train")
    assert (refused["state"], refused["reason"], refused["findings"][0]["missingPods"]) == (
        "Waiting",
        "QuotaExceeded",
        1,
    )

    # The waiting pod holds the quota that its successor needs, so a patch alone would never be rolled out.
    plain.kubectl("delete", "job/train")
    assert "and then deletes replicaset/web-" in usher(plain, "fix", "deploy/web", "--yes").out
    until_all_run(plain, 1)
    plain.wait_for_status("resourcequota", "quota", used={f"requests.{GPU}": "8"})
    plain.create(owner("Job", asking(6), "train"))
    assert status(plain, "job/train")["remedies"][0]["message"] == "Ask for 4 GPUs instead of 6"
    plain.apply(namespaced("LimitRange", "least", limits=[{"type": "Container", "min": {GPU: "5"}}]))
    plain.wait_for(lambda: not any("patch" in each for each in status(plain, "job/train")["remedies"]), "no fix")


def test_what_the_planner_cannot_see_is_named(plain):
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    plain.create(owner("Deployment", asking(1, serviceAccountName="gone"), "refused"))
    plain.create(owner("Pod", asking(1, volumes=[claim]), "claim"))
    plain.create(owner("Pod", asking(1, schedulerName="volcano"), "scheduler"))
    plain.create(owner("Pod", work(), "gated"))
    plain.create(pod("image", image_error="ErrImagePull"))
    plain.create(owner("Pod", asking(1, nodeName="h100-9"), "no-node"))
    expected = {
        "pod/no-node": "NodeUnavailable",
        "deploy/refused": "AdmissionRefused",
        "pod/claim": "VolumeUnavailable",
        "pod/scheduler": "OtherScheduler",
        "pod/gated": "NoOperator",
        "pod/image": "ImageUnavailable",
    }
    for reference, reason in expected.items():
        plain.wait_for(lambda each=reference, wanted=reason: status(plain, each)["reason"] == wanted, reason)
    assert usher(plain, "fix", "pod/scheduler", "--yes").code == 0
    plain.wait_for_status("pod", "scheduler", phase="Running")


def test_a_custom_kind_is_found_by_its_short_name_and_through_the_jobs_below_it(plain):
    define(plain, "Sweep", "example.com", shortNames=["sw"])
    child = owner("Job", asking(16), "rates-0")
    body = {"apiVersion": "example.com/v1", "kind": "Sweep", "metadata": {"name": "rates"}}
    sweep = plain.create(body | {"spec": {"runs": [{"job": child["spec"]}]}})
    assert status(plain, "SW/rates")["reason"] == "NoPods"
    reference = {"apiVersion": "example.com/v1", "kind": "Sweep", "name": "rates", "uid": sweep["metadata"]["uid"]}
    plain.create(child | {"metadata": {"name": "rates-0", "ownerReferences": [reference | {"controller": True}]}})
    until_refused(plain, 1)
    remedy = status(plain, "sweeps.example.com/rates")["remedies"][0]
    assert remedy["targets"][0]["kind"] == "Sweep"
    assert json.loads(remedy["patch"])[0]["path"].startswith("/spec/runs/0/job/template/spec/containers/0/")
    assert usher(plain, "fix", "sw/rates", "--yes").code == 1
    assert usher(plain, "fix", "sw/rates", "1", "--yes").code == 0

    # As with Kubeflow's MPIJob, only a version that its group does not prefer has this kind.
    define(plain, "Trial", "example.com", "v2beta1")
    for name, code, words in [("Succeeded", 0, "has succeeded"), ("Failed", 1, "has failed: no data")]:
        ended = {"conditions": [{"type": name, "status": "True", "message": "no data"}]}
        trial = {"apiVersion": "example.com/v2beta1", "kind": "Trial", "metadata": {"name": name.lower()}}
        plain.kubectl("create", "-f-", stdin=json.dumps(trial | {"status": ended})).check_returncode()
        said = usher(plain, "why", f"trial/{name}")
        assert (said.code, said.out.splitlines()[0]) == (code, f"trial/{name.lower()} {words}")


def test_an_owner_that_holds_no_template_of_the_pod_is_never_edited(plain):
    """A launcher names itself as the owner of what it starts, so that this is deleted with it."""
    plain.create(owner("Job", work(requests={}, gates=()), "launcher"))
    driver = plain.create(owner("Pod", work(requests={}, gates=()), "driver"))
    (launcher,) = plain.wait_for(lambda: plain.pods("launcher"))
    plain.create(below(driver, owner("Pod", asking(16), "executor")))
    plain.create(below(launcher, owner("Pod", asking(16), "helper")))
    plain.create(below(driver, owner("Job", asking(16), "of-pod")))
    plain.create(below(plain.get("job", "launcher"), owner("Job", asking(16), "of-job")))
    until_refused(plain, 4)
    for reference in ("pod/executor", "pod/helper", "job/of-pod", "job/of-job"):
        found = status(plain, reference)
        assert (found["reason"], found["findings"][0]["missingPods"]) == ("InsufficientResources", 0), reference
        assert [each for each in found["remedies"] if "targets" in each] == [], reference
        assert "has been edited" not in str(found), reference
    assert usher(plain, "why", f"pod/{launcher['metadata']['name']}").code == 0


def test_a_rollout_that_waits_for_the_room_of_its_own_old_pod_is_let_through(plain):
    plain.create(owner("Deployment", asking(8), "web"))
    until_all_run(plain, 1)
    plain.kubectl("rollout", "restart", "deploy/web")
    until_refused(plain, 1)
    (old,) = (each["metadata"]["name"] for each in plain.pods() if each["spec"].get("nodeName"))
    found = status(plain, "deploy/web")
    assert "its own old pods" in found["message"]
    assert [each["path"] for each in json.loads(found["remedies"][0]["patch"])] == [
        "/spec/strategy/rollingUpdate/maxUnavailable"
    ]
    assert usher(plain, "fix", "deploy/web", "1", "--yes").code == 0
    plain.wait_until_gone("pod", old)
    until_all_run(plain, 1)


def test_an_api_group_that_is_down_is_named_and_not_taken_for_one_that_is_absent(plain):
    # No Service has this name, so the API server calls nobody.
    spec = {"group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": plain.namespace, "name": "none"}
    body = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": spec}
    plain.create(body | {"metadata": {"name": "v1.down.example.com"}})
    try:
        plain.wait_for(lambda: "down.example.com/v1" in usher(plain, "why", "run/a").err, "the group to be named")
        run = {"apiVersion": "down.example.com/v1", "kind": "Run", "metadata": {"name": "a", "uid": "1"}}
        plain.create(below(run, owner("Pod", work(), "a-0")))
        assert "cannot read the Run a" in usher(plain, "why", "pod/a-0").err
        said = usher(plain, "ungate", "-n", plain.namespace)
        assert (said.code, "a Run of down.example.com/v1 may still" in said.err) == (1, True), said
        assert "Removed the gate from pod/a-0" in said.out
    finally:
        plain.kubectl("delete", "apiservice", "v1.down.example.com")


def test_someone_with_few_rights_gets_what_they_may_see_and_is_told_what_is_missing(plain):
    plain.create(owner("Job", asking(16), "train"))
    until_refused(plain, 1)
    viewer = plain.tenant("viewer", "view")
    said = usher(plain, "why", "job/train", kubeconfig=viewer)
    assert said.out.startswith("job/train is waiting: kube-scheduler says: 0/2 nodes are available")
    assert (said.code, "you may not list nodes" in said.err) == (1, True)
    assert "operator is not installed" in usher(plain, "accelerators", kubeconfig=viewer).err

    plain.kubectl("create", "clusterrole", "nodes", "--verb=list", "--resource=nodes")
    plain.kubectl("create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user=viewer")
    plain.wait_for(lambda: status(plain, "job/train", kubeconfig=viewer)["state"] == "Stalled", "the right to count")
    assert status(plain, "job/train", kubeconfig=viewer)["remedies"][0]["checked"] is False
    assert "you may not list pods in all namespaces" in usher(plain, "why", "job/train", kubeconfig=viewer).err


def test_gated_pods_are_explained_and_fixed_through_their_assignment(cluster, operator):
    cluster.add_node("a100", gpu=A100, gpus=8)
    cluster.create(job("train", gated(4, annotations={"accelerators": "H100"}), 2))
    cluster.wait_for(lambda: "patch" in str(status(cluster, "job/train")["remedies"]), "a remedy")
    said = usher(cluster, "why", "job/train")
    assert said.out.startswith("job/train cannot start: the cluster has no H100"), said
    (name,) = (each["metadata"]["name"] for each in cluster.list("wa"))
    assert f"{name}  workload  Pending" in usher(cluster, "list").out
    assert f"To apply remedy 1: usher fix wa/{name} 1" in usher(cluster, "why", name).out
    assert "Did you mean usher why job/train?" in usher(cluster, "why", "train").err
    assert "Use kubectl on job/train" in usher(cluster, "cancel", name).err
    assert usher(cluster, "fix", f"wa/{name}", "1", "--yes").code == 0
    until_running(cluster, "train", 2)
