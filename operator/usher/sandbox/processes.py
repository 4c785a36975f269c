"""Child processes and a scratch folder that cannot outlive this process, even when it is killed with SIGKILL.

They share a process group with a shell that reads from a pipe. However this process ends, the pipe closes, and the
shell kills the group. A second shell then removes the folder: not before, or a program could make it again. Being a
group of their own also keeps Ctrl-C from reaching them.
"""

import os
import random
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from usher.sandbox.errors import SandboxError

_WATCHDOG = 'trap "" HUP; read -r _; kill -s KILL 0'
_REMOVE_FOLDER = 'trap "" HUP; read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


class Processes:
    directory: Path

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="usher-sandbox-"))
        self._children: list[subprocess.Popen[bytes]] = []
        self._watchdog = _shell([_WATCHDOG], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._folder_remover = _shell(
            [_REMOVE_FOLDER, self.directory], stdin=self._watchdog.stdout, stdout=subprocess.DEVNULL
        )
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.wait()
        self._watchdog.communicate()
        self._folder_remover.wait()

    def start(
        self, name: str, command: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """Start a program in the scratch folder. What it prints is appended to `log(name)`."""
        with self.log(name).open("ab") as log:
            child = subprocess.Popen(
                command,
                cwd=self.directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self.group,
            )
        self._children = [*(other for other in self._children if other.poll() is None), child]
        return child

    @property
    def group(self) -> int:
        """The process group whose members end with this process."""
        return self._watchdog.pid

    def log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def tail(self, name: str, lines: int = 15) -> str:
        return "\n".join(self.log(name).read_text(errors="replace").splitlines()[-lines:])


def _shell(script: Sequence[str | Path], stdin: int | IO[bytes] | None, stdout: int) -> subprocess.Popen[bytes]:
    command = ["/bin/sh", "-c", *script]
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, process_group=0)


def free_port() -> int:
    """A free loopback port below the ephemeral range, so that no outgoing connection takes it during a restart."""
    for port in random.SystemRandom().sample(range(15000, 32000), 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise SandboxError("cannot find a free port on 127.0.0.1")


def environment_for(kubeconfig: Path) -> dict[str, str]:
    """The caller's environment, without variables that could lead a client to another cluster or through a proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KUBERNETES_", "HELM_KUBE")) and not name.lower().endswith("_proxy")
    }
    return kept | {"KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": str(kubeconfig.parent / "kubectl-cache")}
