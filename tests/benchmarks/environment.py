"""A fresh cluster with the operator as its own process, and the means to measure both."""

import os
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from usher.api import names
from usher.kube import kinds
from usher.sandbox.cluster import SimulatedCluster
from usher.sandbox.operator_process import NAMESPACE, OperatorProcess
from usher.sandbox.processes import free_port

# Nodes then renew their Leases every 10 minutes. At the usual pace that alone would fill a small machine.
_NODE_GRACE = 3000
_METADATA_WATCH = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


class BenchmarkEnvironment:
    def __init__(self, cluster):
        self.cluster = cluster
        self.operator = None
        # When each pod was first seen bound, by its name. No benchmark uses one name in two namespaces.
        self.bound = {}
        # When each bound pod was first seen to be deleted.
        self.told_to_stop = {}

    def start_operator(self):
        plane = self.cluster.control_plane
        if self.operator is None:
            self.cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
            self.operator = OperatorProcess(plane.processes, plane.write_kubeconfig(plane.admin_token, NAMESPACE))
            self.operator.metrics_port = free_port()
        self.operator.start(wait=False)
        self.operator.wait_until_ready(timeout=600)

    def add_namespace(self, name):
        self.cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self.wait_for(lambda: self.cluster.get("serviceaccount", "default", name))

    def wait_for(self, probe, *, every=0.02, timeout=1800):
        deadline = time.monotonic() + timeout
        while not (value := probe()):
            self.cluster.check()
            assert time.monotonic() < deadline, "the benchmark is stuck"
            time.sleep(every)
        return value

    def time_to_bound(self, manifests, pods):
        """Seconds from the first create until that many more pods are bound."""
        expected, began = len(self.bound) + pods, time.monotonic()
        self.cluster.create_all(manifests)
        self.wait_for(lambda: len(self.bound) >= expected)
        return max(self.bound.values()) - began

    def wait_until_quiet(self):
        """Until all processes together use under a quarter of a core, so that the last measurement's work is over."""
        processes = [*self.cluster.control_plane.running.values(), *([self.operator.process] if self.operator else [])]

        def is_quiet():
            before = sum(cpu_seconds(each.pid) for each in processes)
            time.sleep(1)
            return sum(cpu_seconds(each.pid) for each in processes) - before < 0.25

        self.wait_for(is_quiet, every=0)

    def check_sessions(self, running):
        """That many sessions run, each with every pod bound on the node that its status names."""
        self.wait_for(lambda: self.metric("usher_requests", phase="Running") == running, every=0.5)
        self.wait_until_quiet()

        async def read():
            api, places, count = self.cluster.api, {}, 0
            async for pod in api.list(kinds.PODS, labelSelector=names.UID_LABEL):
                labels = pod["metadata"]["labels"]
                places[labels[names.UID_LABEL], int(labels[names.INDEX_LABEL])] = pod["spec"].get("nodeName")
            async for session in api.list(kinds.SESSIONS):
                status = session["status"]
                if status["phase"] == "Running":
                    count += 1
                    assert (status["outcome"], status["attempt"]) == ("Assigned", 1), status
                    for index, node in enumerate(status["requirements"][0]["assigned"]["nodes"]):
                        assert places.pop((session["metadata"]["uid"], index)) == node, status
            assert (count, places) == (running, {})

        self.cluster.background.run(read())

    def metric(self, name, **labels):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.operator.metrics_port}/metrics", timeout=60) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def writes(self):
        """The operator's writes, the renewals of its Lease aside: nothing else of its is a PUT."""
        return sum(self.metric("usher_api_requests_total", method=method) for method in ("POST", "PATCH", "DELETE"))

    def cpu_by_process(self):
        processes = self.cluster.control_plane.running | ({"operator": self.operator.process} if self.operator else {})
        return {name: cpu_seconds(each.pid) for name, each in processes.items()} | {"load": cpu_seconds(os.getpid())}

    def megabytes(self, field="VmHWM"):
        lines = Path(f"/proc/{self.operator.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    def lease_losses(self):
        return sum(line["msg"] == "lost the Lease" for line in self.operator.logs())

    def check_log(self):
        errors = [line for line in self.operator.logs() if line["level"] in ("error", "raw")]
        assert not errors, errors[0]

    async def _watch_bindings(self):
        api = self.cluster.api
        url = api.login.server + kinds.PODS.path(None)
        params = {"watch": "true", "fieldSelector": "spec.nodeName!=", "timeoutSeconds": "86400"}
        while True:
            async with api.session.get(url, params=params, headers={"Accept": _METADATA_WATCH}, timeout=None) as reply:
                async for line in reply.content:
                    # Parsing each event would take CPU from what is being measured.
                    if line.startswith(b'{"type":"ADDED"'):
                        self.bound.setdefault(_name_in(line), time.monotonic())
                    elif b'"deletionTimestamp"' in line:
                        self.told_to_stop.setdefault(_name_in(line), time.monotonic())


def _name_in(event):
    return event.partition(b'"name":"')[2].partition(b'"')[0].decode()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def fresh_environment(nodes, *, operator=True):
    with SimulatedCluster.start(node_grace=_NODE_GRACE, own_process=True) as cluster:
        env = BenchmarkEnvironment(cluster)
        cluster.create_all(nodes)
        cluster.keep_running(env._watch_bindings())
        if operator:
            env.start_operator()
        env.wait_until_quiet()
        yield env
        if env.operator:
            env.check_log()
