"""A control plane with its simulation running, behind plain blocking calls."""

import subprocess
import sys
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from usher.api.crd import all_crds
from usher.api.names import Json
from usher.kube.client import Api, connect
from usher.sandbox import nodes, slices
from usher.sandbox.background import Background
from usher.sandbox.control_plane import ControlPlane
from usher.sandbox.errors import SandboxError
from usher.sandbox.faults import Faults
from usher.sandbox.locating import marked_as_running
from usher.sandbox.objects import Objects
from usher.sandbox.pod_logs import serving_logs
from usher.sandbox.processes import environment_for
from usher.sandbox.simulation import simulate

KUBELETS = "kubelets"


class SimulatedCluster(Objects):
    """Usher's CRDs are installed. There are no nodes yet, and no operator."""

    def __init__(self, control_plane: ControlPlane, api: Api, background: Background) -> None:
        super().__init__(api, background)
        self.control_plane = control_plane
        self.kubeconfig = control_plane.kubeconfig
        self._parts: list[Future[None]] = []

    @classmethod
    @contextmanager
    def start(
        cls,
        *,
        version: str | None = None,
        node_grace: int = 50,
        flags: Mapping[str, Sequence[str]] | None = None,
        own_process: bool = False,
        with_crds: bool = True,
    ) -> Iterator[Self]:
        """A node that stops reporting turns not Ready after `node_grace` seconds, which is five Lease renewals.

        With `own_process` the kubelets run in a child process, and not in a thread of this one.
        """
        with ExitStack() as stack:
            crds = all_crds() if with_crds else []
            control_plane = ControlPlane(version=version, crds=crds, node_grace=node_grace, flags=flags)
            stack.enter_context(control_plane)
            stack.enter_context(marked_as_running(control_plane.directory))
            background = stack.enter_context(Background())
            api = stack.enter_context(background.enter(connect(str(control_plane.kubeconfig))))
            cluster = cls(control_plane, api.but(timeout=60), background)
            stack.callback(cluster._stop_parts)
            logs = serving_logs(api, control_plane.kubelet_socket, control_plane.directory)
            stack.enter_context(background.enter(logs))
            if own_process:
                command = [
                    sys.executable,
                    "-m",
                    "usher.sandbox.simulation",
                    str(cluster.kubeconfig),
                    str(node_grace / 5),
                ]
                environment = environment_for(cluster.kubeconfig)
                control_plane.running[KUBELETS] = control_plane.processes.start(KUBELETS, command, environment)
            else:
                cluster.keep_running(simulate(api, node_grace / 5))
            yield cluster

    def keep_running(self, part: Coroutine[Any, Any, None]) -> Future[None]:
        """Run a coroutine until the cluster ends or the future is cancelled. If it fails, `check` raises."""
        self._parts.append(self.background.start(part))
        return self._parts[-1]

    @property
    def faults(self) -> Faults:
        return Faults(self.api, self.background, self.namespace)

    @property
    def has_dra(self) -> bool:
        return slices.is_served_by(self.control_plane.version)

    def add_node(self, name: str, *, dra: slices.OfNode = (), **traits: Any) -> Json:
        """See `nodes.node` for the traits. `dra` gives the devices that drivers publish, such as `slices.nvidia()`."""
        node = self.create(nodes.node(name, **traits))
        self.publish([node], dra)
        return node

    def add_nodes(self, prefix: str, count: int, *, dra: slices.OfNode = (), **traits: Any) -> list[str]:
        """Add identical nodes, named `<prefix>-0` and so on."""
        names = [f"{prefix}-{index}" for index in range(count)]
        self.publish(self.create_all(nodes.node(name, **traits) for name in names), dra)
        return names

    def publish(self, on_nodes: Sequence[Json], dra: slices.OfNode) -> None:
        """Do what DRA drivers do when they start on these nodes, and install their classes if those are missing."""
        owners = [node["metadata"] for node in on_nodes]
        bodies = [body for each in owners for body in slices.resource_slices(each["name"], dra, each["uid"])]
        if not bodies:
            return
        slices.require_dra(self.control_plane.version)
        classes = slices.device_classes({body["spec"]["driver"]: None for body in bodies})
        self.create_all([each for each in classes if not self.get("deviceclass", each["metadata"]["name"])])
        self.create_all(bodies)

    def kubectl(
        self, *args: str | Path, stdin: str = "", kubeconfig: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        return self.run_program([self.control_plane.bin / "kubectl", *args], stdin=stdin, kubeconfig=kubeconfig)

    def run_program(
        self,
        command: Sequence[str | Path],
        *,
        stdin: str = "",
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 180,
    ) -> subprocess.CompletedProcess[str]:
        """Run a client of this cluster to its end. The caller checks the exit code."""
        environment = {**environment_for(kubeconfig or self.kubeconfig), **(env or {})}
        return subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=timeout)

    def check(self) -> None:
        """Raise if a part of the cluster has died."""
        self.control_plane.check()
        for part in self._parts:
            if part.done() and not part.cancelled():
                raise SandboxError(f"the simulation has stopped: {part.exception()!r}") from part.exception()

    def _stop_parts(self) -> None:
        for part in self._parts:
            part.cancel()
