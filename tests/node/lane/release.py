"""Usher as its Helm chart installs it: the Dockerfile's image, in pods, with in-cluster credentials."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.node.lane.images import ROOT
from tests.node.lane.kubectl import COMMAND_SECONDS, Namespace, is_true, until
from usher.api.names import LEASE_NAME, Json
from usher.sandbox import binaries

_PODS = "app.kubernetes.io/name=usher"


def helm(namespace: Namespace, *arguments: str | Path, check: bool = True) -> subprocess.CompletedProcess:
    home = str(namespace.kubeconfig.parent / "helm")
    environment = namespace.environment | {f"HELM_{kind}_HOME": home for kind in ("CACHE", "CONFIG", "DATA")}
    command = [binaries.helm(), *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=COMMAND_SECONDS)
    assert not (check and done.returncode), done.stderr
    return done


@dataclass(frozen=True)
class Release:
    namespace: Namespace

    def install(self, *flags: str) -> None:
        """Install or upgrade."""
        chart = ROOT / "charts/usher"
        helm(self.namespace, "upgrade", "--install", "usher", chart, "--wait", "--timeout=3m", *flags)
        self.leader()

    def uninstall(self) -> None:
        helm(self.namespace, "uninstall", "usher", "--wait")
        until(lambda: not self.pods(), "the operator's pods to end")

    def pods(self) -> list[Json]:
        return self.namespace.list("pods", _PODS)

    def leader(self) -> Json:
        """The pod that holds the Lease, once there is one that is ready and is staying."""

        def leading() -> Json | None:
            lease = self.namespace.get(f"lease/{LEASE_NAME}")
            holder = lease and lease["spec"].get("holderIdentity")
            pod = holder and self.namespace.get(f"pod/{holder}")
            return pod if pod and is_true(pod, "Ready") and "deletionTimestamp" not in pod["metadata"] else None

        return until(leading, "a leader")

    def replace_leader(self) -> Json:
        """Delete the leader's pod. The result is the next leader's."""
        self.namespace.kubectl("delete", "pod", self.leader()["metadata"]["name"], "--wait=false")
        return self.leader()

    def log(self, lines: int = -1) -> str:
        return self.namespace.kubectl("logs", f"--selector={_PODS}", f"--tail={lines}", "--ignore-errors")
