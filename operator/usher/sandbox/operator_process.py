"""`usher run` as a child process of a sandbox."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from usher.api.names import Json
from usher.sandbox.errors import SandboxError
from usher.sandbox.processes import Processes, environment_for

NAMESPACE = "usher-system"

_START_SECONDS = 120
_STOP_SECONDS = 60


class OperatorProcess:
    """It can be started again after it has stopped. `logs` holds the lines of all its runs."""

    def __init__(self, processes: Processes, kubeconfig: Path, identity: str = "operator") -> None:
        self.kubeconfig = kubeconfig
        self.identity = identity
        self.health_port = 0
        self.metrics_port = 0
        self.process: subprocess.Popen[bytes] | None = None
        self.log_file = processes.log(identity)
        self._processes = processes
        self._lines: list[Json] = []
        self._read_up_to = 0
        self._run_starts_at = 0

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self, *args: str, wait: bool = True, env: Mapping[str, str] | None = None) -> None:
        """`args` are further options of `usher run`. With `wait`, return once it leads and works."""
        if self.running:
            raise SandboxError(f"{self.identity} is running already")
        self._run_starts_at = len(self.logs())
        ports = "--health-port", str(self.health_port), "--metrics-port", str(self.metrics_port)
        environment = {**environment_for(self.kubeconfig), **(env or {})}
        self.process = self._start_usher(("run", "--identity", self.identity, *ports, *args), environment)
        if wait:
            try:
                self.wait_until_ready()
            except SandboxError:
                self.kill()
                raise

    def _start_usher(self, arguments: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        return self._processes.start(self.identity, (sys.executable, "-m", "usher", *arguments), environment)

    def wait_until_ready(self, timeout: float = _START_SECONDS) -> None:
        self.wait_for_line(lambda line: line["msg"] == "ready", "that it is ready", timeout)

    def wait_for_line(self, matches: Callable[[Json], bool], what: str, timeout: float = _START_SECONDS) -> Json:
        """Return the first matching log line since the operator was last started."""
        deadline = time.monotonic() + timeout
        while True:
            ended = not self.running
            if line := next(filter(matches, self.logs()[self._run_starts_at :]), None):
                return line
            if ended or time.monotonic() > deadline:
                why = "exited before it logged" if ended else f"did not log within {timeout:g} s"
                raise SandboxError(f"{self.identity} {why} {what}:\n{self.tail()}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Signal it, wait for it to end, and return its exit code."""
        if self.process is None:
            return None
        process, self.process = self.process, None
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        try:
            return process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            raise SandboxError(f"{self.identity} was still running {_STOP_SECONDS} s after {how.name}") from None

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def tail(self) -> str:
        return self._processes.tail(self.identity, 30)

    def logs(self) -> list[Json]:
        """The lines so far. One that is not JSON has the level "raw"."""
        if self.log_file.exists():
            with self.log_file.open("rb") as log:
                log.seek(self._read_up_to, os.SEEK_SET)
                whole_lines, newline, _ = log.read().rpartition(b"\n")
            self._read_up_to += len(whole_lines + newline)
            self._lines += map(_parse, whole_lines.splitlines())
        return self._lines


def _parse(line: bytes) -> Json:
    try:
        parsed = json.loads(line)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"level": "raw", "msg": line.decode(errors="replace")}
