"""`usher why` answers for kube-scheduler, and its fixes are patches for whatever holds the pod's template."""

from copy import deepcopy

import jsonpatch
import pytest

from tests.unit.builders import GPU, NAMESPACE, ZONE, apart_from, container, node, node_affinity, pod, template
from usher.model.workloads.owners import pod_from
from usher.planning.pods.explain import explain
from usher.planning.pods.owner_state import ending_of_owner
from usher.planning.pods.past_scheduling import of_node
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case

PRODUCT, H100, A100 = "nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB"
API_VERSIONS = {"Job": "batch/v1", "CronJob": "batch/v1"} | dict.fromkeys(
    ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"
)


def waiting(name="work", *, owner=None, status=None, **settings):
    made = pod(None, name=name, namespace=NAMESPACE, phase="Pending", **settings) | {"apiVersion": "v1"}
    made["metadata"] |= {"resourceVersion": "1"} | ({"ownerReferences": [reference(owner)]} if owner else {})
    made["status"] |= status or {}
    return made


def owner(kind, *, above=None, status=None, **spec):
    metadata = {"name": kind.lower(), "namespace": NAMESPACE, "uid": kind}
    metadata |= {"ownerReferences": [reference(above)]} if above else {}
    body = {"apiVersion": API_VERSIONS.get(kind, "example.com/v1"), "kind": kind, "metadata": metadata, "spec": spec}
    return body | {"status": status or {}}


def reference(body):
    return {"kind": body["kind"], "name": body["metadata"]["name"], "uid": body["kind"], "controller": True}


def why(pods, *objects, unread=(), **case):
    pods, view = pods if isinstance(pods, list) else [pods], SchedulerView()
    view.unread.update(unread)
    for body in (*objects, *pods, *case.get("siblings", ())):
        (view.add_node if body["kind"] == "Node" else view.add_pod)(body)
    return explain(Case(pods, **case), view)


def fixes(finding):
    return [each for each in finding.remedies if each.changes_something]


def patched(remedy):
    return jsonpatch.apply_patch(remedy.target, list(remedy.patch))


def tolerating(key):
    return [{"key": key, "operator": "Exists"}]


NOT_READY, CORDON = "node.kubernetes.io/not-ready", "node.kubernetes.io/unschedulable"
NEURON = {"aws.amazon.com/neuron": 4, "aws.amazon.com/neurondevice": 4}


@pytest.mark.parametrize(
    ("on", "settings", "fits"),
    [
        (node("a", ready=False), {}, True),
        (node("a", ready=False, taints=[NOT_READY]), {}, False),
        (node("a", ready=False, taints=[NOT_READY]), {"tolerations": tolerating(NOT_READY)}, True),
        (node("a", cordoned=True), {}, False),
        (node("a", cordoned=True, taints=[CORDON]), {"tolerations": tolerating(CORDON)}, True),
        (node("a", labels={"kubernetes.io/os": "windows"}), {}, True),
        (node("a"), {"os": {"name": "windows"}}, True),
        (node("a", "V5E", 4), {"limits": {"google.com/tpu": 1}}, True),
        (node("a", offers=NEURON), {"limits": {"aws.amazon.com/neurondevice": 3}}, True),
        (node("a", "H100", 8, taints=[GPU]), {"gpus": 1}, False),
        (
            node("a", arch="arm64", taints=["kubernetes.io/arch=arm64"]),
            {"nodeSelector": {"kubernetes.io/arch": "arm64"}},
            False,
        ),
    ],
)
def test_none_of_ushers_own_rules_or_tolerations_count(on, settings, fits):
    assert (why(waiting(**settings), on).state == "Fits") == fits


@pytest.mark.parametrize(("priority", "state"), [(0, "Waiting"), (5, "Waiting"), (6, "Fits")])
def test_room_that_is_cleared_for_another_pod_is_taken_unless_that_has_a_lower_priority(priority, state):
    rival = waiting("rival", gpus=8, priority=5, status={"nominatedNodeName": "a"})
    assert why(waiting(gpus=8, priority=priority), node("a", "H100", 8), rival).state == state


def test_a_higher_priority_waits_for_preemption_and_needs_no_fix():
    cluster = node("a", "H100", 8), pod("a", gpus=8, metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})
    finding = why(waiting(gpus=8, priority=1), *cluster)
    assert (finding.reason, fixes(finding)) == ("Preempting", [])
    nominated = why(waiting(gpus=8, priority=1, status={"nominatedNodeName": "a"}), *cluster)
    assert nominated.message == "kube-scheduler is clearing a for it, and 1 pod of a lower priority has yet to end"
    assert why(waiting(gpus=8, priority=1, preemptionPolicy="Never"), *cluster).reason == "InsufficientResources"


def test_preemption_clears_only_one_node():
    nodes, others = [node(name, zone="z") for name in "ab"], [pod(name, labels={"app": "db"}) for name in "ab"]
    lonely = waiting(priority=1, affinity=apart_from({"app": "db"}, topologyKey=ZONE, namespaces=["others"]))
    assert why(lonely, *nodes, *others).reason == "PodAntiAffinity"
    assert why(lonely, *nodes, others[0]).reason == "Preempting"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nodeSelector": {PRODUCT: "NVIDIA-H100"}}, f"Select {PRODUCT}={H100} instead of NVIDIA-H100"),
        ({"nodeSelector": {"disk": "SSD"}}, "Select disk=ssd instead of SSD"),
        ({"nodeSelector": {"disks": "ssd"}}, "Select disk=ssd instead of disks=ssd"),
        ({"nodeSelector": {"team": "a", "disk": "ssd"}}, "Remove team from the nodeSelector"),
        (
            {"affinity": node_affinity({"matchExpressions": [{"key": PRODUCT, "operator": "In", "values": [A100]}]})},
            f"Let the node affinity accept {PRODUCT}={H100} too",
        ),
        ({"port": 80}, "Do without the hostPort 80"),
        ({"limits": {"example.com/fpga": 3}}, "Ask for 2 example.com/fpga instead of 3"),
        ({"containers": [container("a", gpus=8), container("b", gpus=2)]}, "Ask for at most 6 GPUs in each container"),
        (
            {"gpus": 16, "affinity": apart_from({"app": "db"}, namespaces=["others"])},
            "Do without the required pod anti-affinity, and ask for 8 GPUs instead of 16",
        ),
    ],
)
def test_each_kind_of_fix_makes_the_pod_fit(settings, message):
    cluster = (
        node("a", "H100", 8, labels={"disk": "ssd"}, offers={"example.com/fpga": 2}),
        pod("a", port=80, labels={"app": "db"}),
    )
    fix = fixes(why(waiting(**settings), *cluster))[0]
    assert (fix.message, fix.recreates) == (message, True)
    assert why(patched(fix), *cluster).state == "Fits"


def test_a_toleration_is_added_in_place_and_never_for_the_control_plane_or_a_sick_node():
    closed = (
        node("a", taints=["node-role.kubernetes.io/control-plane"]),
        node("b", taints=["node.kubernetes.io/disk-pressure"]),
    )
    assert fixes(why(waiting(), *closed)) == []
    (fix,) = fixes(why(waiting(), *closed, node("c", taints=["team=a"])))
    assert (fix.message, fix.recreates) == ("Tolerate the taint team=a (if its nodes are meant for such work)", False)


def test_a_fix_makes_room_for_all_waiting_pods_across_models_or_says_that_it_does_not():
    job = owner("Job", template=template(gpus=16, cpu=1))
    pods = [waiting(f"work-{n}", owner=job, gpus=16, cpu=1) for n in range(2)]
    (fix,) = fixes(why(pods, node("a", "H100", 8), node("b", "A100", 8, arch="arm64"), owners=[job]))
    assert (fix.message, fix.warning) == ("Ask for 8 GPUs per pod instead of 16", None)
    (fix,) = fixes(why(pods, node("a", "H100", 1), owners=[job]))
    assert fix.warning == "not all 2 pods then fit at once"


@pytest.mark.parametrize(("most", "is_raised"), [("25%", True), ("50%", False), (0, True)])
def test_a_rollout_that_has_no_room_for_an_extra_pod_may_stop_one_first(most, is_raised):
    strategy = {"rollingUpdate": {"maxUnavailable": most}}
    deployment = owner("Deployment", template=template(cpu=4), replicas=2, strategy=strategy)
    replica_set = owner("ReplicaSet", above=deployment, template=template(cpu=4))
    running, pending = (waiting(name, owner=replica_set, cpu=4) for name in ("running", "pending"))
    running["spec"]["nodeName"] = "a"
    (fix,) = fixes(why(pending, node("a", cpu=6), owners=[replica_set, deployment], siblings=[running]))
    assert patched(fix)["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == (1 if is_raised else most)


@pytest.mark.parametrize(
    ("most", "old_nodes", "is_offered"), [(0, "a", True), (0, "ab", True), (1, "a", False), (0, "ac", False)]
)
def test_a_rollout_gets_the_room_of_an_old_pod_only_if_any_of_them_would_do(most, old_nodes, is_offered):
    deployment = owner("Deployment", template=template(gpus=8), strategy={"rollingUpdate": {"maxUnavailable": most}})
    new = owner("ReplicaSet", above=deployment, template=template(gpus=8))
    old = [waiting(name, owner=owner("Earlier"), gpus=4) for name in old_nodes]
    for each in old:
        each["spec"]["nodeName"] = each["metadata"]["name"]
    nodes = [node(name, "H100", 4 if name == "c" else 8) for name in old_nodes]
    finding = why(waiting(owner=new, gpus=8), *nodes, owners=[new, deployment], siblings=old)
    assert fixes(finding)[0].message.startswith("Let the rollout stop") == is_offered
    assert ("its own old pods" in finding.message) == is_offered


def test_a_job_that_has_no_pods_yet_is_not_planned_without_what_the_gate_adds():
    gated = template(gpus=8, schedulingGates=[{"name": "usher.dev/assignment"}])
    job = owner("Job", template=gated, suspend=True)
    missing = pod_from(gated, job)
    missing["metadata"]["name"] = "job"
    view = SchedulerView()
    view.add_node(node("a", "H100", 8, taints=[GPU]))
    finding = explain(Case([missing], [job]), view)
    assert [text for label, text in finding.facts if label == "After that"] == [
        "it has the gate usher.dev/assignment, so Usher's operator decides where it goes"
    ]


@pytest.mark.parametrize(
    ("spec", "status", "state"),
    [
        ({}, {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, "Succeeded"),
        ({}, {"jobDeploymentStatus": "Complete", "jobStatus": "FAILED"}, "Failed"),
        ({}, {"conditions": [{"type": "Failed", "status": "False"}]}, None),
        ({}, {"conditions": {"ready": True}}, None),
        ({"replicas": 1}, {"conditions": [{"type": "Completed", "status": "True"}]}, None),
    ],
)
def test_a_custom_kind_has_ended_only_if_it_makes_no_more_pods(spec, status, state):
    ending = ending_of_owner(owner("Other", status=status, **spec))
    assert (ending and ending.state) == state


def test_one_fix_is_offered_once_though_it_is_found_for_each_pod_of_a_daemon_set():
    daemons = owner("DaemonSet", template=template(cpu=8))
    first, second = (waiting(name, owner=daemons, cpu=8) for name in "ab")
    one, other = (
        fixes(why(each, node("a", cpu=4), owners=[daemons], siblings=[sibling]))
        for each, sibling in ((first, second), (second, first))
    )
    assert one[0].deletes == other[0].deletes == [first, second]


def test_a_node_that_is_not_ready_is_the_reason_for_its_pods():
    assert (of_node("a", node("a")), of_node("a", node("a", ready=False)).message) == (None, "its node a is not Ready")


def test_a_fix_for_a_cron_job_says_that_the_waiting_run_is_lost():
    cron = owner("CronJob", jobTemplate={"spec": {"template": template(gpus=8)}})
    job = owner("Job", above=cron, template=template(gpus=8))
    (fix,) = fixes(why(waiting(owner=job, gpus=8), node("a", "H100", 4), owners=[job, cron]))
    assert fix.warning == "it counts from the next run, and the run job/job is lost"


def test_pods_that_must_follow_each_other_get_no_promise_for_all():
    beside = {"podAffinity": apart_from({"app": "x"})["podAntiAffinity"]}
    job = owner("Job", template=template(gpus=16, affinity=beside))
    pods = [waiting(name, owner=job, gpus=16, affinity=beside, labels={"app": "x"}) for name in "ab"]
    assert fixes(why(pods, node("a", "H100", 8), node("b", "H100", 4), owners=[job]))[0].warning.startswith("not all")


def test_a_patch_goes_by_names_and_leaves_out_what_admission_added():
    written = template(gpus=8, nodeSelector={"disk": "ssd"})
    written["spec"]["containers"][0]["command"] = ["torchrun", "--nproc-per-node=8"]
    job = owner("Job", template=written)
    admitted = waiting(owner=job, **deepcopy(written["spec"]))
    admitted["spec"]["containers"][0]["resources"]["requests"] = {GPU: "8"}
    admitted["spec"]["containers"].insert(0, container("proxy", cpu=1))
    (fix,) = fixes(why(admitted, node("a", "H100", 4, labels={"disk": "ssd"}), owners=[job]))
    path = "/spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu"
    assert fix.patch == [{"op": "replace", "path": path, "value": "4"}]
    assert fix.warning == "the template sets --nproc-per-node=8, which you must change too"
    admitted["spec"]["nodeSelector"]["sandbox"] = "gvisor"
    assert fixes(why(admitted, node("a", "H100", 8, labels={"disk": "ssd"}), owners=[job])) == []


def test_each_kind_of_owner_gets_its_own_steps():
    large, cluster = template(gpus=8), [node("a", "H100", 4)]

    def fix_for(*owners):
        (fix,) = fixes(why(waiting(owner=owners[0], gpus=8), *cluster, owners=owners))
        return fix.target["kind"], fix.recreates, [each["kind"] for each in fix.deletes]

    deployment, cron = owner("Deployment", template=large), owner("CronJob", jobTemplate={"spec": {"template": large}})
    assert fix_for(owner("ReplicaSet", above=deployment, template=large), deployment) == ("Deployment", False, [])
    assert fix_for(owner("Job", above=cron, template=large), cron) == ("CronJob", False, ["Job"])
    assert fix_for(owner("Job", template=large)) == ("Job", True, [])
    for kind in ("StatefulSet", "ReplicaSet", "DaemonSet"):
        assert fix_for(owner(kind, template=large)) == (kind, False, ["Pod"])


def test_a_custom_kind_gets_a_patch_for_the_template_that_the_labels_name():
    roles = {"Master": {"template": template(gpus=8)}, "Worker": {"template": template(gpus=8)}}
    torch = owner("PyTorchJob", pytorchReplicaSpecs=roles)
    worker = waiting(owner=torch, gpus=8, labels={"training.kubeflow.org/replica-type": "worker"})
    (fix,) = fixes(why(worker, node("a", "H100", 4), owners=[torch]))
    assert [each["path"].split("/")[3] for each in fix.patch] == ["Worker"]
    assert "if the PyTorchJob does not replace its pods by itself" in fix.warning


def test_a_pod_from_an_earlier_template_only_has_to_be_deleted():
    edited = owner("StatefulSet", template=template(gpus=4), status={"updateRevision": "new"})
    old = waiting(owner=edited, gpus=8, labels={"controller-revision-hash": "old"})
    (fix,) = fixes(why(old, node("a", "H100", 4), owners=[edited]))
    assert (fix.patch, fix.deletes) == ((), [old])


def test_what_the_planner_cannot_see_comes_first_and_what_follows_is_told_too():
    small = node("a", "H100", 4)
    gated = why(waiting(gpus=8, schedulingGates=[{"name": "example.com/hold"}]), small)
    assert (gated.reason, fixes(gated)) == ("SchedulingGated", [])
    assert dict(gated.facts)["After that"].startswith("no GPU node has 8 GPUs free")
    other = why(waiting(gpus=8, schedulerName="volcano"), small)
    assert fixes(other)[0].message == "Use the default scheduler instead of volcano and ask for 4 GPUs instead of 8"
    refusal = {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "queue is full"}]}
    running = why(waiting(gpus=8, schedulerName="volcano", status=refusal), small)
    assert (running.message, fixes(running)) == ("the scheduler volcano says: queue is full", [])


def test_someone_who_sees_only_their_own_pods_gets_no_promise():
    refusal = {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "0/1 nodes"}]}
    assert why(waiting(gpus=4, status=refusal), node("a", "H100", 4), unread=["Pod"]).reason == "Unschedulable"
    too_large = why(waiting(gpus=8, status=refusal), node("a", "H100", 4), unread=["Pod"])
    assert (too_large.state, [each.is_checked for each in fixes(too_large)]) == ("Stalled", [False])


def test_a_pod_for_which_an_autoscaler_adds_a_node_only_waits():
    ordered = {
        "reason": "TriggeredScaleUp",
        "message": "pod triggered scale-up",
        "lastTimestamp": "2026-01-01T00:00:00Z",
    }
    gave_up = {
        "reason": "FailedScaleUp",
        "type": "Warning",
        "message": "no stock",
        "lastTimestamp": "2026-01-01T00:01:00Z",
    }
    assert why(waiting(gpus=8), node("a"), events=[ordered])[:2] == ("Waiting", "Provisioning")
    assert why(waiting(gpus=8), node("a"), events=[gave_up, ordered]).state == "Stalled"


@pytest.mark.parametrize(
    ("state", "events", "expected"),
    [
        ({"waiting": {"reason": "ImagePullBackOff"}}, [], ("Stalled", "ImageUnavailable")),
        ({"waiting": {"reason": "CreateContainerConfigError"}}, [], ("Stalled", "StartFailed")),
        ({"waiting": {"reason": "CrashLoopBackOff"}}, [], ("Failed", "CrashLoopBackOff")),
        ({"waiting": {"reason": "ContainerCreating"}}, [{"reason": "Pulling"}], ("Starting", "Starting")),
        (
            {"waiting": {"reason": "ContainerCreating"}},
            [{"reason": "FailedMount", "message": "x"}],
            ("Waiting", "SetupFailed"),
        ),
    ],
)
def test_a_pod_that_has_a_node_says_what_it_waits_for_there(state, events, expected):
    bound = waiting(status={"containerStatuses": [{"name": "main", "state": state}]})
    bound["spec"]["nodeName"] = "a"
    assert why(bound, events=events)[:2] == expected
