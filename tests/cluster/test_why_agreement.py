"""`usher why` and the real kube-scheduler are asked about the same random pods, and must agree. Every fix must work.

Each case has a few nodes with neighbours on them, and a pod or an owner of pods. A resource that only those nodes offer
keeps the cases apart, whatever a fix does to selectors and tolerations. `usher why` is asked first while the scheduler
is stopped, so that it also has to recognise the pods that fit. USHER_WHY_CASES and USHER_WHY_SEED ask for more.
"""

import os
import random
from collections import Counter
from functools import partial

from tests.cluster.harness import IMAGE
from tests.cluster.harness.placing import A100, GPU, H100, L4, schedulers_verdict
from tests.cluster.harness.pod_owners import owner
from usher.client.workloads import applying
from usher.client.workloads.discovery import Discovery
from usher.client.workloads.family import find_subject
from usher.client.workloads.investigation import investigate
from usher.sandbox.control_plane import SCHEDULER
from usher.sandbox.nodes import node

SEED, CASES = os.environ.get("USHER_WHY_SEED", "1"), int(os.environ.get("USHER_WHY_CASES", "36"))
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HOSTNAME, PRODUCT = "kubernetes.io/hostname", "nvidia.com/gpu.product"
CORDON = "node.kubernetes.io/unschedulable"
THEMES = (
    *("devices", "resources", "selector", "affinity", "taints", "cordon"),
    *("ports", "anti-affinity", "pod affinity", "spread", "priority", "odd nodes"),
)
KINDS = ("Pod", "Pod", "Job", "Job", "Deployment", "StatefulSet", "ReplicaSet")
CLASSES = [
    {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value} | more
    for name, value, more in (("high", 10, {}), ("patient", 10, {"preemptionPolicy": "Never"}), ("highest", 20, {}))
]


class Case:
    def __init__(self, number):
        self._random = random.Random(f"{SEED} {number}")
        self.name, self.theme = f"case-{number}", THEMES[number % len(THEMES)]
        self._on = {self.theme, *(theme for theme in THEMES[:-2] if self._chance(0.12))}
        self._own, self._zone = f"example.com/{self.name}", f"example.com/zone-{number}"
        self.nodes = [self._node(f"{self.name}-{index}") for index in range(self._one(1, 2, 3))]
        self.neighbours = [self._neighbour(each["metadata"]["name"]) for each in self.nodes if self._chance(0.8)]
        # A kubelet may refuse a pod on an odd node, and an owner would then make one after another.
        self.kind = "Pod" if self.theme in ("priority", "odd nodes") else self._one(*KINDS)
        self.replicas = 1 if self.kind == "Pod" else self._one(1, 2, 3)
        sizes = {"Pod": {}, "Job": {"parallelism": self.replicas}}.get(self.kind, {"replicas": self.replicas})
        order = {"podManagementPolicy": "Parallel"} if self.kind == "StatefulSet" else {}
        self.body = owner(self.kind, self._template(), self.name, **sizes, **order)

    def _chance(self, share=0.5):
        return self._random.random() < share

    def _one(self, *choices):
        return self._random.choice(choices)

    def _node(self, name):
        labels = {self._zone: self._one("a", "b"), "disk": self._one("ssd", "hdd")}
        if self.theme == "odd nodes":
            shared = {"nvidia.com/gpu.sharing-strategy": "time-slicing", f"{GPU}.replicas": "2"}
            labels |= self._one({"kubernetes.io/os": "windows"}, shared, {"nvidia.com/gpu.sharing-strategy": "mps"})
        taints = (f"{GPU}=present:NoSchedule", "team=a:NoSchedule", "team=b:NoExecute", "team=a:PreferNoSchedule")
        made = node(
            name,
            gpu=self._one(H100, A100, L4),
            gpus=self._one(4, 8),
            cpu=self._one(4, 6, 8) if self._on & {"resources", "priority"} else 64,
            memory=self._one("8Gi", "16Gi") if "resources" in self._on else "64Gi",
            allocatable={self._own: 100, "google.com/tpu": 4} if self.theme == "odd nodes" else {self._own: 100},
            labels=labels,
            taints=[self._one(*taints)] if "taints" in self._on else [],
            arch=self._one("amd64", "amd64", "arm64"),
        )
        if "cordon" in self._on and self._chance(0.7):
            made["spec"] |= {"unschedulable": True}
        return made

    def _neighbour(self, on):
        resources = {"requests": {"cpu": self._one("1", "3"), "memory": "2Gi"}, "limits": {GPU: self._one(1, 2, 4)}}
        container = {"name": "main", "image": IMAGE, "resources": resources}
        container |= {"ports": [{"containerPort": 80, "hostPort": 80}]} if "ports" in self._on else {}
        spec = {"containers": [container], "nodeName": on, "tolerations": [{"operator": "Exists"}]}
        spec |= self._one({}, {}, {"priorityClassName": "highest"}) if self.theme == "priority" else {}
        metadata = {"name": f"on-{on}", "labels": {self.name: self._one("x", "x", "y")}}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def _container(self, name, gpus):
        sizes = {"cpu": "100m"}
        if self._on & {"resources", "priority"}:
            sizes = {"cpu": self._one("1", "2500m", "4", "6"), "memory": self._one("1Gi", "1Gi", "7Gi", "12G")}
        resources = {self._one("requests", "limits"): sizes}
        resources.setdefault("limits", {}).update({GPU: gpus} if gpus else {})
        return {"name": name, "image": IMAGE, "resources": resources}

    def _template(self):
        main = self._container("main", self._one(2, 4, 6, 8) if "devices" in self._on else self._one(0, 1))
        main["resources"]["limits"][self._own] = 1
        spec, affinity = {"containers": [main]}, {}
        if self._on & {"devices", "resources"} and self._chance(0.4):
            field, more = self._one(
                ("containers", {}), ("initContainers", {}), ("initContainers", {"restartPolicy": "Always"})
            )
            spec.setdefault(field, []).append(self._container("other", self._one(0, 1, 3)) | more)
        if self.theme == "odd nodes":
            main["resources"]["limits"] |= self._one({GPU: 2}, {GPU: 7}, {"google.com/tpu": 2}, {"google.com/tpu": 8})
        if "selector" in self._on:
            labels = [{PRODUCT: each} for each in (H100, A100, "NVIDIA-H100")] + [
                {"disk": each} for each in ("ssd", "SSD")
            ]
            spec["nodeSelector"] = self._one(*labels) | self._one({}, {}, {"disks": "hdd"}, {self._zone: "a"})
        if "affinity" in self._on:
            terms = [
                {"matchExpressions": [self._node_test() for _ in range(self._one(1, 2))]}
                for _ in range(self._one(1, 2))
            ]
            affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        if self._on & {"taints", "cordon"}:
            keys = self._one([], [], [GPU], ["team"], [CORDON], [CORDON, "team"])
            spec["tolerations"] = [{"key": key, "operator": "Exists"} for key in keys]
        if "ports" in self._on:
            main["ports"] = [{"containerPort": 80, "hostPort": self._one(80, 80, 81)}]
        for theme, field in (("anti-affinity", "podAntiAffinity"), ("pod affinity", "podAffinity")):
            if theme in self._on:
                affinity[field] = {REQUIRED: [self._pod_rule()]}
        if "spread" in self._on:
            rule = self._pod_rule() | {"topologyKey": self._zone, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [rule | self._one({}, {"minDomains": 3}, {"nodeTaintsPolicy": "Honor"})]
        if self.theme == "priority":
            spec["priorityClassName"] = self._one("high", "high", "patient")
        metadata = {"labels": {self.name: self._one("x", "z"), "case": self.name}}
        return {"metadata": metadata, "spec": spec | ({"affinity": affinity} if affinity else {})}

    def _node_test(self):
        key, values = self._one((PRODUCT, (H100, A100)), ("disk", ("ssd", "hdd")), (self._zone, ("a", "c")))
        return {"key": key, "operator": self._one("In", "In", "NotIn"), "values": [self._one(*values)]}

    def _pod_rule(self):
        selector = {"matchLabels": {self.name: self._one("x", "x", "y")}}
        return {"topologyKey": self._one(HOSTNAME, self._zone), "labelSelector": selector}


def why(cluster, case):
    async def ask():
        discovery = Discovery(cluster.api)
        subject = await find_subject(cluster.api, discovery, f"{case.kind}/{case.name}", cluster.namespace)
        return await investigate(cluster.api, discovery, subject, lambda _: None)

    return cluster.background.run(ask())


def pods_by_case(cluster):
    found = {}
    for pod in cluster.list("pod", labels="case"):
        found.setdefault(pod["metadata"]["labels"]["case"], []).append(pod)
    return found


def settled(cluster, cases, is_done, what):
    """Waits until each case has all its pods, none is going, and `is_done(case, pods)`. Returns the pods by case."""
    late = []

    def probe():
        pods = pods_by_case(cluster)
        late[:] = [
            case
            for case in cases
            if len(own := pods.get(case.name, [])) != case.replicas
            or any("deletionTimestamp" in each["metadata"] for each in own)
            or not is_done(case, own)
        ]
        return not late and [pods]

    return cluster.wait_for(probe, lambda: f"{what}: {[(each.name, each.body) for each in late[:3]]}", 60 + CASES)[0]


def is_bound(pod):
    return "nodeName" in pod["spec"]


def are_bound(case, pods):
    return all(map(is_bound, pods))


def have_verdicts(case, pods):
    """A nominated pod is about to be bound, so it has none yet."""
    is_open = any("nominatedNodeName" in each["status"] and not is_bound(each) for each in pods)
    return all(map(schedulers_verdict, pods)) and not is_open


def test_why_agrees_with_the_scheduler_and_every_fix_gets_the_pods_bound(cluster):
    cases = [Case(number) for number in range(CASES)]
    cluster.apply(CLASSES)
    cluster.create_all(each for case in cases for each in case.nodes)
    cluster.create_all(each for case in cases for each in case.neighbours)
    cluster.wait_for(lambda: all(each["status"]["phase"] != "Pending" for each in cluster.list("pod")), "neighbours")
    cordoned = [each for each in cluster.list("node") if each["spec"].get("unschedulable")]
    for name in (each["metadata"]["name"] for each in cordoned):
        cluster.wait_for(lambda name=name: CORDON in str(cluster.get("node", name)["spec"].get("taints")), "a taint")

    cluster.control_plane.stop(SCHEDULER)
    cluster.create_all(case.body for case in cases)
    settled(cluster, cases, lambda *_: True, "the pods")
    foreseen = {case.name: why(cluster, case).parts[0].finding for case in cases}
    cluster.control_plane.start(SCHEDULER)

    def gets_a_node(case):
        return foreseen[case.name].state == "Fits" or foreseen[case.name].reason == "Preempting"

    def is_as_foreseen(case, pods):
        """A preempting pod is refused once before it is nominated, so only a wait shows that it is never bound."""
        return have_verdicts(case, pods) and any(map(is_bound, pods)) == gets_a_node(case)

    pods = settled(cluster, cases, is_as_foreseen, "the scheduler to do as foreseen")
    tally = Counter("fits" if gets_a_node(case) else "waits" for case in cases)
    tally["preempts"] = sum(each.reason == "Preempting" for each in foreseen.values())

    waiting, number = [case for case in cases if not all(map(is_bound, pods[case.name]))], 0
    while waiting:
        fixes = {}
        for case in waiting:
            report = why(cluster, case)
            if number == 0:
                assert report.parts[0].finding.state in ("Waiting", "Stalled"), (case.body, report.parts[0])
                assert report.parts[0].finding.reason != "Preempting", (case.body, report.parts[0])
            fixes[case.name] = [each for each in report.remedies if each.changes_something][number:]
        waiting = [case for case in waiting if fixes[case.name]]
        for case in waiting:
            cluster.background.run(applying.apply(cluster.api, Discovery(cluster.api), fixes[case.name][0]))
            tally[fixes[case.name][0].action] += 1

        partly = [case for case in waiting if "not all" in (fixes[case.name][0].warning or "")]
        settled(cluster, [each for each in waiting if each not in partly], are_bound, f"fix {number + 1} to work")
        for case in partly:
            tally["for some pods"] += 1
            cluster.wait_for(partial(has_new_bound_pod, cluster, case, pods), f"a pod of {case.body}")
        waiting, number = [case for case in waiting if fixes[case.name][1:]], number + 1
        pods = start_again(cluster, waiting)
    print(dict(tally))
    # Which fixes come up depends a little on the nodes that the scheduler has chosen for an owner's other pods.
    fixed = [number for name, number in tally.items() if name[0].isupper()]
    assert min(tally["fits"], tally["waits"], sum(fixed)) >= 8 and len(fixed) >= 3, tally


def has_new_bound_pod(cluster, case, earlier):
    known = {each["metadata"]["uid"] for each in earlier[case.name]}
    return any(
        is_bound(each) and each["metadata"]["uid"] not in known for each in pods_by_case(cluster).get(case.name, ())
    )


def start_again(cluster, cases):
    """Puts the cases back as they were before a fix."""
    for case in cases:
        path = cluster.kind(case.kind).path(cluster.namespace, case.name)
        cluster.background.run(cluster.api.call("DELETE", path, {"propagationPolicy": "Background"}))
    cluster.wait_for(lambda: pods_by_case(cluster).keys().isdisjoint(each.name for each in cases), "the pods to go")
    cluster.create_all(case.body for case in cases)
    return settled(cluster, cases, have_verdicts, "the scheduler's verdicts")
