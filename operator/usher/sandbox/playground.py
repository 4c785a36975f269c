"""Starts a complete sandbox in one `with` block: a cluster with nodes, disks, an autoscaler and the operator."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import EntryPoint, distribution
from pathlib import Path

from usher.api.names import Json
from usher.sandbox import binaries, slices, volumes
from usher.sandbox.autoscaler import Autoscaler
from usher.sandbox.cloud import Cloud
from usher.sandbox.cluster import SimulatedCluster
from usher.sandbox.errors import SandboxError
from usher.sandbox.fleet import dra_fleet, mixed_fleet
from usher.sandbox.operator_process import NAMESPACE, OperatorProcess


@dataclass(frozen=True)
class Playground:
    cluster: SimulatedCluster
    operator: OperatorProcess

    def link_tools(self) -> Path:
        """A folder for the PATH, with this cluster's kubectl and this installation's usher."""
        plane = self.cluster.control_plane
        tools = plane.directory / "bin"
        tools.mkdir(exist_ok=True)
        kubectl = ["env", f"KUBECACHEDIR={plane.directory / 'kubectl-cache'}", str(plane.bin / "kubectl")]
        ours = distribution("usher-operator").entry_points.select(group="console_scripts")
        for name, command in {"kubectl": kubectl, **{each.name: _command(each) for each in ours}}.items():
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (tools / name).chmod(0o755)
        return tools

    def check(self) -> None:
        """Raise if any part has died."""
        self.cluster.check()
        if self.operator.process and not self.operator.running:
            raise SandboxError(f"the operator has exited:\n{self.operator.tail()}")


def _command(script: EntryPoint) -> list[str]:
    """The command that runs a console script without knowing its path. -P prevents imports from the current folder."""
    program = f"import sys; sys.argv[0] = {script.name!r}; from {script.module} import {script.attr}; {script.attr}()"
    return [sys.executable, "-P", "-c", program]


@contextmanager
def playground(
    nodes: Sequence[Json] | None = None,
    *,
    version: str | None = None,
    cloud: Cloud | None = None,
    with_operator: bool = True,
    dra: bool = False,
    on_step: Callable[[str], object] = lambda _: None,
) -> Iterator[Playground]:
    """`nodes` are made with `nodes.node`; by default, the mixed fleet. `on_step` is told what is being waited for.

    `dra` adds the nodes whose devices DRA drivers publish.
    """
    if dra:
        slices.require_dra(binaries.kubernetes_version(version))
    on_step("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler")
    with SimulatedCluster.start(version=version) as cluster:
        plane = cluster.control_plane
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        operator = OperatorProcess(plane.processes, plane.write_kubeconfig(plane.admin_token, NAMESPACE))
        cluster.create_all(
            [*(mixed_fleet() if nodes is None else nodes), volumes.storage_class("standard", default=True)]
        )
        for name, cards in dra_fleet().items() if dra else ():
            cluster.add_node(name, dra=cards, cpu=128, memory="1Ti", zone="zone-a")
        cluster.keep_running(Autoscaler(cluster.api, cloud or Cloud()).run())
        if with_operator:
            on_step("Starting the operator")
            operator.start()
        yield Playground(cluster, operator)
