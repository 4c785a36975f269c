"""The chart's policies for gated pods, and the uninstall steps, with a release on a control plane of its own.

Here each controller has its own service account, as in a real cluster, and MutatingAdmissionPolicy is turned on.
"""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.cluster.harness import pod, session
from tests.cluster.harness.audit import USER as OPERATOR
from tests.cluster.harness.audit import Audit
from tests.cluster.harness.cluster import CHART, Cluster
from tests.cluster.harness.operator import Operator
from tests.cluster.harness.pod_owners import GATE, owner, work
from tests.cluster.harness.workload_examples import (
    API_VERSIONS,
    example,
    install_other_kinds,
    owned_by,
    templates_in,
)
from usher.accelerators.resources import FAMILIES, PARTS_OF, SUPERSEDED_BY
from usher.api import names
from usher.kube.client import connect
from usher.kube.errors import ApiError
from usher.sandbox import binaries
from usher.sandbox.control_plane import API_SERVER, CONTROLLER_MANAGER
from usher.sandbox.objects import Objects
from usher.sandbox.operator_process import NAMESPACE

OTHER_GATE = {"name": "example.com/other"}
LINE = "schedulingGates: [{name: usher.dev/assignment}]"
CHOSEN = {"example.com/gpus": "usher"}
BUILT_IN = ("ReplicationController", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet", "Job")
KINDS = ("Pod", *BUILT_IN, "CronJob", "JobSet", "PyTorchJob", "RayCluster", "RayJob")
TF_JOB = {
    "group": "kubeflow.org",
    "kind": "TFJob",
    "resource": "tfjobs",
    "templates": ["spec.tfReplicaSpecs.*.template"],
}
HAS_MUTATING_POLICIES = int(binaries.kubernetes_version(None).split(".")[1]) >= 34


@pytest.fixture(scope="module")
def own_cluster(tmp_path_factory):
    audit = Audit(tmp_path_factory.mktemp("audit"))
    flags = audit.flags | {CONTROLLER_MANAGER: ["--use-service-account-credentials"]}
    if HAS_MUTATING_POLICIES:
        flags[API_SERVER] = [
            *flags[API_SERVER],
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        ]
    with Cluster.start(flags=flags) as cluster:
        cluster.add_namespace(NAMESPACE)
        install_other_kinds(cluster)
        # Other projects give `edit` their kinds in this way.
        rule = {"apiGroups": ["jobset.x-k8s.io", "kubeflow.org", "ray.io"], "verbs": ["*"]}
        rule["resources"] = [f"{kind.lower()}s" for kind in API_VERSIONS]
        cluster.create(role("other-kinds", rule, labels={"rbac.authorization.k8s.io/aggregate-to-edit": "true"}))
        cluster.add_nodes("l4", 2, gpu="NVIDIA-L4", gpus=8)
        cluster.audit, cluster.values = audit, None
        yield cluster


@pytest.fixture
def cluster(own_cluster):
    own_cluster.namespace = own_cluster.add_namespace(labels=CHOSEN)
    with ExitStack() as own_cluster.connections:
        yield own_cluster
    own_cluster.kubectl("delete", "namespace", own_cluster.namespace, "--wait=false")


def role(name, rule, labels=None):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}


def install(cluster, **gate):
    """Installs or upgrades the release, with no replica, and waits until the API server goes by its policies."""
    gate = {"namespaceSelector": {"matchLabels": CHOSEN}, "extraResources": ["example.com/npu"]} | gate
    values = {"replicas": 0, "crds": {"install": False}, "gate": gate}
    if values != cluster.values:
        command = [binaries.helm(), "upgrade", "--install", "usher", CHART, "-n", NAMESPACE, "--values=-"]
        done = cluster.run_program(command, stdin=json.dumps(values))
        assert done.returncode == 0, done.stderr
        cluster.values = values
    ada = person(cluster, "ada")
    theirs = owner("TFJob" if gate.get("extraKinds") else "Job", work(user="bob"))
    cluster.wait_for(lambda: "act-as" in refusal(ada, theirs), "the policy for users")
    refuses_jobs = bool(gate.get("require")) and not gate.get("add") and not gate.get("warnOnly")
    cluster.wait_for(lambda: (LINE in refusal(ada, owner("Job", work(gates=())))) == refuses_jobs, "the gate's policy")
    return ada


def person(cluster, name, role="edit", groups=()):
    kubeconfig = cluster.tenant(name, role, groups)
    api = cluster.connections.enter_context(cluster.background.enter(connect(str(kubeconfig))))
    caller = Objects(api, cluster.background, cluster.namespace)
    caller.kubeconfig = kubeconfig
    cluster.wait_for(lambda: "cannot create" not in refusal(caller, pod("probe")), f"the rights of {name}")
    return caller


def refusal(caller, body):
    """What the API server says to a dry run of creating it, or "" if it agrees."""
    body = body | {"metadata": body["metadata"] | {"namespace": caller.namespace}}
    return outcome(lambda: caller.background.run(caller.api.create(caller.kind(body["kind"]), body, dry_run=True)))


def outcome(call):
    try:
        call()
    except ApiError as error:
        return str(error)
    return ""


def gates_of(body):
    return body["spec"].get("schedulingGates", [])


def with_metadata(body, metadata):
    return body | {"metadata": body["metadata"] | metadata}


def test_by_default_no_gate_is_needed_and_nobody_can_name_another_user(cluster):
    ada, bob = install(cluster), person(cluster, "bob")
    for kind in KINDS:
        assert 'usher.dev/user is "bob" but you are "ada"' in refusal(ada, owner(kind, work(user="bob"))), kind
        for user in ("Ada", "", None):
            assert refusal(ada, owner(kind, work(user=user, gates=()))) == "", kind
    submitter = example("rayjob")
    submitter["spec"]["submitterPodTemplate"] = work(user="bob")
    assert "act-as" in refusal(ada, submitter)

    # The real controllers may hand the annotation on. Naming one of their objects as the owner does not help a person.
    made = {kind: bob.create(owner(kind, work(user="bob"), kind.lower())) for kind in BUILT_IN}
    wanted = {kind.lower() for kind in BUILT_IN}
    cluster.wait_for(lambda: {each["metadata"]["labels"]["app"] for each in cluster.pods()} == wanted, "their pods")
    assert "act-as" in refusal(ada, with_metadata(owner("Pod", work(user="bob")), owned_by(made["Job"])))

    def edit(kind, name, patch):
        return outcome(lambda: ada.patch(kind, name, patch))

    assert "act-as" in edit("deployment", "deployment", {"spec": {"template": {"spec": {"hostname": "other"}}}})
    # Ray's autoscaler changes such a count under an account of its own.
    for kind, path in [
        ("PyTorchJob", "/spec/pytorchReplicaSpecs/Worker"),
        ("RayJob", "/spec/rayClusterSpec/workerGroupSpecs/1"),
    ]:
        bob.create(owner(kind, work(user="bob")))
        assert edit(kind, "work", [{"op": "add", "path": f"{path}/replicas", "value": 2}]) == ""
        assert "act-as" in edit(kind, "work", [{"op": "add", "path": f"{path}/template/spec/hostname", "value": "a"}])
    assert edit("deployment", "deployment", {"metadata": {"labels": {"a": "b"}}}) == ""
    for user in ("ada", None):
        assert "act-as" in edit("pod", "statefulset-0", {"metadata": {"annotations": {names.USER_ANNOTATION: user}}})
    assert edit("pod", "statefulset-0", {"metadata": {"annotations": {"a": "b"}}}) == ""
    released = {names.KIND_LABEL: names.WORKLOAD, names.UID_LABEL: "1"}
    assert "only Usher may" in refusal(ada, owner("Pod", work(user="bob", labels=released)))
    assert "only Usher may" in edit("pod", "statefulset-0", {"metadata": {"labels": released}})

    hub = person(cluster, "hub")
    cluster.tenant("hub", "usher-act-as")
    cluster.wait_for(lambda: refusal(hub, owner("Job", work(user="bob"))) == "", "the hub to act for Bob")


def test_the_default_policy_lets_ordinary_work_through_and_does_not_mislead_usher_why(cluster):
    ada, bob = install(cluster), person(cluster, "bob")
    kubelet = person(cluster, "kubelet", groups=["system:nodes"])
    assert refusal(kubelet, owner("Pod", work(gates=(), user="bob", nodeName="l4-0"))) == ""
    # A CRD without a schema keeps the nulls that an empty value in YAML gives.
    with_nulls = [
        ("RayCluster", {"headGroupSpec": {"template": {"metadata": {"annotations": None}}}, "workerGroupSpecs": None}),
        ("RayJob", {"rayClusterSpec": None, "submitterPodTemplate": None}),
        ("PyTorchJob", {"pytorchReplicaSpecs": {"Master": None, "Worker": {"template": {"metadata": None}}}}),
        ("PyTorchJob", {"pytorchReplicaSpecs": None}),
        ("JobSet", {"replicatedJobs": None}),
    ]
    assert [said for kind, spec in with_nulls if (said := refusal(ada, owner(kind, work(), **spec)))] == []

    # The policy refuses Ada's dry run of Bob's pod, but it would not refuse the Job controller.
    bob.create(owner("Job", work(user="bob"), suspend=True))
    said = cluster.usher("why", "job/work", "-n", cluster.namespace, kubeconfig=ada.kubeconfig).stdout
    assert (said.startswith("job/work is suspended"), "act-as" in said) == (True, False), said


def test_another_projects_controller_may_hand_on_only_a_user_that_was_checked(cluster):
    ada, controller = install(cluster), person(cluster, "trainer")
    rule = {"apiGroups": ["kubeflow.org"], "resources": ["pytorchjobs/status", "tfjobs/status"], "verbs": ["update"]}
    cluster.create(role("trainer", rule))
    checked, unchecked = (ada.create(owner(kind, work(user="ada"))) for kind in ("PyTorchJob", "TFJob"))

    def refuses_pod_of(parent, caller=controller):
        return "act-as" in refusal(caller, with_metadata(owner("Pod", work(user="ada")), owned_by(parent)))

    # The right in one namespace, which its administrator could have, does not make a controller.
    local = person(cluster, "local")
    cluster.tenant("local", "trainer")
    cluster.kubectl("create", "clusterrolebinding", "trainer", "--clusterrole=trainer", "--user=trainer")
    cluster.wait_for(lambda: not refuses_pod_of(checked), "the controller's rights")
    assert refuses_pod_of(checked, local)
    assert refuses_pod_of(unchecked)
    install(cluster, extraKinds=[TF_JOB])
    assert not refuses_pod_of(unchecked)


def test_the_gate_is_required_of_every_kind_and_every_way_to_ask_for_a_device(cluster):
    ada = install(cluster, require=True)
    for kind in KINDS:
        assert LINE in refusal(ada, owner(kind, work(gates=[OTHER_GATE]))), kind
        assert "Remove nodeName" in refusal(ada, owner(kind, work(gates=(), nodeName="l4-0"))), kind
        assert refusal(ada, owner(kind, work(gates=[OTHER_GATE, GATE]))) == "", kind
        for requests in ({"cpu": 1, "rdma/hca": 1}, {"nvidia.com/gpu": 0}):
            assert refusal(ada, owner(kind, work(gates=(), requests=requests))) == "", kind
    empty = work(requests={}, initContainers=None, resourceClaims=None, schedulingGates=None)
    empty["spec"]["containers"][0]["resources"] = {"limits": None}
    assert refusal(ada, owner("RayJob", empty)) == ""
    assert LINE in refusal(ada, owner("RayJob", work(schedulingGates=None)))
    for name in ("job", "deployment", "jobset", "rayjob", "pytorchjob"):
        manifest = example(name)
        assert refusal(ada, manifest) == "", name
        del templates_in(manifest)[-1]["spec"]["schedulingGates"]
        assert LINE in refusal(ada, manifest), name

    known = [family.usual_resource for family in FAMILIES] + [*SUPERSEDED_BY, *PARTS_OF]
    parts = ["nvidia.com/mig-1g.5gb", "nvidia.com/gpu.shared", "amd.com/cpx_nps4", "gpu.intel.com/xe"]
    ways = [work(gates=(), requests={name: 1}) for name in (*known, *parts, "aliyun.com/gpu-mem", "example.com/npu")]
    first = work()["spec"]["containers"][0] | {"name": "first"}
    ways.append(work(gates=(), requests={}, initContainers=[first]))
    if HAS_MUTATING_POLICIES:  # Resource claims are on by default from the same version.
        ways.append(work(gates=(), requests={}, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}]))
    assert [way for way in ways if LINE not in refusal(ada, owner("Pod", way))] == []

    done = cluster.kubectl("apply", "-f-", stdin=json.dumps(owner("Job", work(gates=()))), kubeconfig=ada.kubeconfig)
    assert f"Add this line to spec.template.spec:  {LINE}" in done.stderr
    # An administrator is refused too, and so sees that it works. Other namespaces are left alone.
    assert LINE in refusal(cluster, owner("Job", work(gates=())))
    assert refusal(Objects(cluster.api, cluster.background, "default"), owner("Job", work(gates=()))) == ""
    for policy in ("usher-pod-user", "usher-require-gate"):
        assert (
            cluster.wait_for_status("validatingadmissionpolicy", policy, observedGeneration=bool)["typeChecking"] == {}
        )


def test_there_is_no_way_round_the_gate(cluster):
    chosen, cluster.namespace = cluster.namespace, cluster.add_namespace()
    older = cluster.create(owner("Deployment", work(gates=()), "older", replicas=0))
    cluster.patch("namespace", cluster.namespace, {"metadata": {"labels": CHOSEN}})
    ada = install(cluster, require=True)
    # What is older than the policy can still be scaled, but gets no pod.
    ada.patch("deployment", "older", {"spec": {"replicas": 1}})
    cluster.wait_for(lambda: LINE in json.dumps(cluster.status("deployment", older["metadata"]["name"])), "a refusal")
    cluster.delete("deployment", "older")

    cluster.namespace = chosen
    ada = person(cluster, "ada")
    ada.create(owner("Pod", work(gates=[GATE, OTHER_GATE])))
    assert "only Usher may lift" in outcome(lambda: ada.patch("pod", "work", {"spec": {"schedulingGates": None}}))
    assert gates_of(ada.patch("pod", "work", {"spec": {"schedulingGates": [GATE]}})) == [GATE]
    assert "spec.nodeName: Forbidden" in refusal(ada, owner("Pod", work(nodeName="l4-0"), "both"))

    forged = work(labels={names.KIND_LABEL: names.WORKLOAD, names.UID_LABEL: "1"})
    assert "remove usher.dev/uid and usher.dev/kind" in refusal(ada, owner("Job", forged))
    mistyped = work(annotations={names.ACCELERATOR_ANNOTATION: "H100"})
    assert "write usher.dev/accelerators" in refusal(ada, owner("Job", mistyped))
    restored = owner("Pod", work(gates=(), labels={names.KIND_LABEL: names.SESSION}), "restored")
    assert (LINE in refusal(ada, restored), refusal(cluster, restored)) == (True, "")

    # An administrator's DaemonSet gets its pods, and a pod that only says that it is one of them does not pass.
    daemons = cluster.create(owner("DaemonSet", work(gates=()), "daemons"))
    cluster.wait_for_status("daemonset", "daemons", numberReady=2)
    assert LINE in refusal(ada, with_metadata(owner("Pod", work(gates=()), "copy"), owned_by(daemons)))
    kubelet = person(cluster, "kubelet", groups=["system:nodes"])
    assert refusal(kubelet, owner("Pod", work(gates=(), nodeName="l4-0"), "static")) == ""
    # A placeholder pod is the operator's, and has no label of a request.
    placeholder = json.dumps(owner("Pod", work(gates=()), "placeholder"))
    cluster.kubectl("create", "-n", chosen, f"--as={OPERATOR}", "-f-", stdin=placeholder).check_returncode()


def test_with_warn_only_a_person_is_told_and_not_refused(cluster):
    ada = install(cluster, require=True, warnOnly=True, namespaces=f" {cluster.namespace.upper()}, other")
    manifest = json.dumps(owner("Job", work(gates=())))
    cluster.wait_for(
        lambda: cluster.kubectl("create", "--dry-run=server", "-n", ada.namespace, "-f-", stdin=manifest).stderr
    )
    done = cluster.kubectl("apply", "-f-", stdin=manifest, kubeconfig=ada.kubeconfig)
    assert (done.returncode, done.stderr.count("Warning:"), done.stderr.count(LINE)) == (0, 1, 1)
    cluster.wait_for_status("job", "work", ready=1)


@pytest.mark.skipif(not HAS_MUTATING_POLICIES, reason="MutatingAdmissionPolicy is beta from Kubernetes 1.34")
def test_the_gate_is_added_to_the_pods_that_need_it(cluster):
    ada = install(cluster, require=True, add=True)
    cluster.wait_for(lambda: refusal(ada, owner("Pod", work(gates=()))) == "", "the mutating policy")
    cluster.wait_for(lambda: "Remove nodeName" in refusal(ada, owner("Pod", work(gates=(), nodeName="l4-0"))))
    for name, pods, gates in [
        ("none", work(gates=()), [GATE]),
        ("other", work(gates=[OTHER_GATE]), [OTHER_GATE, GATE]),
        ("already", work(), [GATE]),
        ("cpu", work(gates=(), requests={"cpu": 1}), []),
    ]:
        assert gates_of(ada.create(owner("Pod", pods, name))) == gates, name
    assert gates_of(ada.create(owner("Job", work(gates=())))["spec"]["template"]) == []
    assert [gates_of(each) for each in cluster.wait_for(lambda: cluster.pods("work"))] == [[GATE]]
    assert LINE in refusal(ada, owner("DaemonSet", work(gates=())))
    cluster.create(owner("DaemonSet", work(gates=()), "daemons"))
    cluster.wait_for_status("daemonset", "daemons", numberReady=2)


def uninstall_steps():
    page = (CHART.parents[1] / "docs/tasks/install.md").read_text()
    block = re.search(r"^## Uninstall$.*?^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    return [shlex.split(line, comments=True) for line in block.splitlines()]


def test_the_documented_uninstall_leaves_no_pod_gated(cluster):
    ada = install(cluster, require=True, add=HAS_MUTATING_POLICIES)
    operator = Operator(cluster, cluster.audit)
    cluster.operators = [operator]
    operator.start("--trust-pod-user")
    # Under every policy, the operator still runs its own requests, and releases other pods.
    ada.create(session("own", {"accelerator": {"type": "L4"}}, user="ada"))
    ada.create(owner("Job", work(user="Ada"), "released"))
    cluster.wait_for_status("bs", "own", phase="Running")
    cluster.wait_for_status("job", "released", ready=1)
    (assignment,), (released,) = ada.list("workloadassignment"), cluster.pods("released")
    assert assignment["spec"]["user"].lower() == "ada"
    assert "cannot delete" in outcome(lambda: ada.delete("workloadassignment", assignment["metadata"]["name"]))
    for change in ({"labels": {names.UID_LABEL: None}}, {"annotations": {names.USER_ANNOTATION: "bob"}}):
        edit = partial(ada.patch, "pod", released["metadata"]["name"], {"metadata": change})
        assert "only Usher may" in outcome(edit)
    cluster.faults.end_pod(released["metadata"]["name"])
    cluster.wait_for_status("job", "released", succeeded=1)
    operator.stop()
    operator.end_test()

    ada.create(owner("Pod", work(gates=[OTHER_GATE, GATE]), "two-gates"))
    ada.create(owner("Deployment", work(user="ada"), "deployment", replicas=2))
    # Until its partition is lowered, it would replace a pod from the revision that has the gate.
    partition = {"rollingUpdate": {"partition": 1}}
    ada.create(owner("StatefulSet", work(), "statefulset", replicas=2, updateStrategy=partition))
    in_git = {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}
    ada.create(with_metadata(owner("CronJob", work(), "in-git"), in_git))
    ada.create(owner("CronJob", work(), "cronjob"))
    ada.create(owner("Job", work(), "suspended", suspend=True))
    # This Job's template cannot change, so its second pod is gated too.
    ada.create(owner("Job", work(script={"run_seconds": 0.1}), "twice", completions=2))
    # No controller serves this kind here. It is found only by way of its pod.
    unknown = ada.create(owner("TFJob", work(), "unknown"))
    ada.create(with_metadata(owner("Pod", work(), "unknown-0"), owned_by(unknown)))
    cluster.wait_for(lambda: sum(GATE in gates_of(each) for each in cluster.pods()) == 6, "the gated pods")

    here = ("ungate", "-n", cluster.namespace)
    done = cluster.usher(*here, kubeconfig=ada.kubeconfig)
    assert (done.returncode, done.stderr.count("only Usher may lift")) == (1, 6), done.stderr
    assert "remove the gate from spec.tfReplicaSpecs.Worker.template.spec" in done.stdout
    planned = json.loads(cluster.usher(*here, "--dry-run", "--templates", "-o", "json").stdout)
    assert ({each["name"] for each in planned["owners"]}, len(planned["ungated"])) == (
        {"in-git", "twice", "unknown"},
        10,
    )
    assert sum(GATE in gates_of(each) for each in cluster.pods()) == 6

    (helm, *uninstall), (usher, *ungate) = uninstall_steps()
    assert (helm, usher) == ("helm", "usher")
    notes = cluster.run_program([binaries.helm(), "get", "notes", "usher", "-n", NAMESPACE]).stdout
    assert shlex.join([usher, *ungate]) in notes
    cluster.run_program([binaries.helm(), *uninstall]).check_returncode()
    cluster.values = None
    with ThreadPoolExecutor() as pool:
        running = pool.submit(cluster.usher, *ungate)
        cluster.wait_for_status("job", "twice", succeeded=2)
        assert gates_of(templates_in(cluster.get("cronjob", "in-git"))[0]) == [GATE]
        cluster.delete("cronjob", "in-git")
        cluster.patch("tfjob", "unknown", {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}})
        left = json.loads(cluster.usher(*here, "--dry-run", "-o", "json").stdout)["owners"]
        assert not running.done()
        cluster.patch("statefulset", "statefulset", {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}})
        assert running.result().returncode == 0, running.result()
    assert "until the rollout ends" in {each["name"]: each["advice"] for each in left}["statefulset"]

    ada.patch("job", "suspended", {"spec": {"suspend": False}})
    cluster.wait_for_status("job", "suspended", ready=1)
    for kind in ("deployment", "statefulset"):
        cluster.wait_for_status(kind, kind, readyReplicas=2, updatedReplicas=2)
    assert gates_of(templates_in(cluster.get("cronjob", "cronjob"))[0]) == []
    assert gates_of(ada.create(owner("Pod", work(gates=()), "later"))) == []
    gated = {each["metadata"]["name"]: gates_of(each) for each in cluster.list("pod", "*") if gates_of(each)}
    assert gated == {"two-gates": [OTHER_GATE]}
