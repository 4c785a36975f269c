"""The `cluster` fixture: a simulated cluster that can wait, describe itself and clean up after a test."""

import asyncio
import itertools
import time
from contextlib import contextmanager
from pathlib import Path

from tests.cluster.harness import report
from tests.cluster.harness.forked_usher import run_usher
from usher.api import names
from usher.kube import kinds
from usher.kube.errors import ApiError, KubeError
from usher.sandbox import binaries, control_plane, volumes
from usher.sandbox.autoscaler import Autoscaler
from usher.sandbox.cloud import Cloud
from usher.sandbox.cluster import SimulatedCluster
from usher.sandbox.operator_process import NAMESPACE
from usher.sandbox.processes import environment_for

CHART = Path(__file__).parents[3] / "charts" / "usher"
TIMEOUT = 60

# Whoever made them. Owners stand before what they own.
_SWEPT = (
    *(
        kinds.SERVERS,
        kinds.ARRAYS,
        kinds.SESSIONS,
        kinds.CATALOGS,
        kinds.POLICIES,
        "jobs",
        "deployments",
        "replicasets",
        "daemonsets",
        kinds.WORKLOADS,
    ),
    *(kinds.NODES, kinds.PODS, kinds.CLAIMS, kinds.VOLUMES, kinds.STORAGE_CLASSES, kinds.RUNTIME_CLASSES),
)
_SWEPT_WITH_DRA = ("resourceclaimtemplates", "resourceclaims", "resourceslices", "deviceclasses")


class Cluster(SimulatedCluster):
    def __init__(self, *args):
        super().__init__(*args)
        self.operators = []
        self._serial = itertools.count(1)
        self._made = []
        self._cleanups = []

    def install_roles(self):
        """The operator's namespace, and the service account and roles of the chart."""
        self.add_namespace(NAMESPACE)
        templates = [f"--show-only=templates/{name}.yaml" for name in ("operator-rbac", "user-roles")]
        rendered = self.run_program([binaries.helm(), "template", "usher", CHART, "-n", NAMESPACE, *templates])
        assert rendered.returncode == 0, rendered.stderr
        self.apply(rendered.stdout)
        self._made.clear()

    def add_namespace(self, name=None, *, labels=None):
        """A namespace that is ready for pods. Returns its name."""
        name = name or f"test-{next(self._serial)}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})
        self.wait_for(lambda: self.get("serviceaccount", "default", name), f"the service account of {name}")
        return name

    def add_storage_class(self, name="standard", **traits):
        return self.apply(volumes.storage_class(name, **traits))

    def start_autoscaler(self, pools=None, **cloud):
        """Until the test ends. By default it serves the catalog's pools, with a quick cloud that keeps empty nodes."""
        settings = {"boot_seconds": 0.2, "device_seconds": 0.2, "idle_seconds": 3600} | cloud
        autoscaler = Autoscaler(self.api, Cloud(**settings), pools)
        self._cleanups.append(self.keep_running(autoscaler.run()).cancel)
        return autoscaler

    def run_pod(self, manifest):
        made = self.create(manifest)["metadata"]
        self.wait_for_status("pod", made["name"], made["namespace"], phase="Running")
        return self.get("pod", made["name"], made["namespace"])

    def tenant(self, user, role="usher-tenant", groups=()):
        """The kubeconfig of a user who has this ClusterRole in the test's namespace, and nothing else."""
        binding = {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": f"tenant-{next(self._serial)}"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
        }
        self.create(binding)
        return self.control_plane.kubeconfig_for_user(user, groups, self.namespace)

    def usher(self, *args, stdin="", kubeconfig=None, env=None, timeout=180):
        return run_usher(args, environment_for(kubeconfig or self.kubeconfig) | (env or {}), stdin, timeout)

    def status(self, kind, name, namespace=None):
        return (self.get(kind, name, namespace) or {}).get("status", {})

    def pods(self, request=None, namespace=None, *, live=False):
        """The pods, by name, of the namespace or of one request. `live` leaves out the ended and the terminating."""
        pods = self.list(kinds.PODS, namespace)
        if request:
            pods = [pod for pod in pods if request in (o["name"] for o in pod["metadata"].get("ownerReferences", ()))]
        if live:
            pods = [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
            pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        return pods

    def pod_history(self, namespace=None):
        return self.history(kinds.PODS, namespace)

    @contextmanager
    def history(self, kind, namespace=None):
        """Fills a list with every change of a kind, as (type, object) in order. By default it covers all namespaces."""
        events = []
        since = self.background.run(self.api.call("GET", kind.path(namespace)))["metadata"]["resourceVersion"]

        async def record():
            async for event in self.api.watch(kind, namespace, resourceVersion=since):
                events.append(event)

        watch = self.keep_running(record())
        try:
            yield events
        finally:
            watch.cancel()

    def wait_for(self, probe, what="the condition", timeout=TIMEOUT):
        """Return the first true value of `probe()`."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        pause = 0.02
        while not (value := probe()):
            self.check()
            if time.monotonic() > deadline:
                raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
            time.sleep(pause)
            pause = min(pause * 1.3, 0.25)
        return value

    def wait_for_status(self, kind, name, namespace=None, *, timeout=TIMEOUT, **wanted):
        """Return the status once it speaks of the latest spec and has these values. A value may be a predicate."""
        __tracebackhide__ = True
        seen = {}

        def probe():
            body = self.get(kind, name, namespace) or {}
            status = body.get("status", {})
            seen.update({field: status.get(field) for field in wanted})
            ours = body.get("apiVersion") == names.API_VERSION
            if ours and status.get("observedGeneration") != body["metadata"]["generation"]:
                return None
            matches = all(want(seen[key]) if callable(want) else seen[key] == want for key, want in wanted.items())
            return matches and status

        return self.wait_for(probe, lambda: f"{kind} {name} to have {wanted}; it has {seen}", timeout)

    def wait_until_gone(self, kind, name, namespace=None, timeout=TIMEOUT):
        __tracebackhide__ = True
        self.wait_for(lambda: self.get(kind, name, namespace) is None, f"{kind} {name} to go", timeout)

    def holds(self, probe, seconds=1.0, what="the condition"):
        """Check that something stays true. Prefer to wait for a later event that proves it."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            assert probe(), f"{what} stopped holding"
            time.sleep(0.1)

    def describe(self):
        try:
            return report.describe(self)
        except KubeError as error:
            return f"cannot be read: {error}"

    def check(self):
        super().check()
        for operator in self.operators:
            operator.check_alive()

    def begin_test(self):
        self.namespace = self.add_namespace()
        self.kubeconfig = self.control_plane.write_kubeconfig(self.control_plane.admin_token, self.namespace)

    def end_test(self):
        while self._cleanups:
            self._cleanups.pop()()
        for program in (control_plane.API_SERVER, control_plane.CONTROLLER_MANAGER, control_plane.SCHEDULER):
            if program not in self.control_plane.running:
                self.control_plane.start(program)
        # A long agreement run leaves thousands of volumes and claims, whose finalizers are removed one at a time.
        patience = TIMEOUT + len(self._made) // 10
        swept = [self.kind(kind) for kind in (*_SWEPT, *(_SWEPT_WITH_DRA if self.has_dra else ()))]
        # Namespaces stay, since deleting one costs a hundred calls and an empty one harms nobody.
        while self._made:
            kind, metadata = self._made.pop()
            if kind != kinds.NAMESPACES and kind not in swept:
                self.delete(kind, metadata["name"], metadata.get("namespace"))
        self.wait_for(lambda: not self.background.run(self._sweep(swept)), "the cluster to be empty", patience)
        self.check()

    def _address(self, body, namespace):
        kind, body = super()._address(body, namespace)
        if "name" in body["metadata"]:
            self._made.append((kind, body["metadata"]))
        return kind, body

    async def _sweep(self, swept):
        """Delete every object of these kinds, and say whether there was any."""

        async def metadata_of(kind):
            return [item["metadata"] async for item in self.api.list(kind, metadata_only=True)]

        found = await asyncio.gather(*map(metadata_of, swept))
        for kind, objects in zip(swept, found, strict=True):
            for namespace in {metadata.get("namespace") for metadata in objects}:
                options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
                await self._unless_gone(self.api.call("DELETE", kind.path(namespace), options))
            for metadata in objects:
                if metadata.get("finalizers"):
                    patch = {"metadata": {"finalizers": None}}
                    await self._unless_gone(self.api.patch(kind, metadata["name"], metadata.get("namespace"), patch))
        return any(found)

    async def _unless_gone(self, call):
        try:
            await call
        except ApiError as error:
            if error.status not in (404, 409):
                raise
