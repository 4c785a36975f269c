"""kubectl, for one namespace."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from usher.api.names import Json

# The longest that one command of a fixture or a test may take.
COMMAND_SECONDS = 300


def until(check: Callable, what: str, timeout: float = 120):
    """The first true result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.5)
    return result


def is_true(resource: Json, condition: str) -> bool:
    conditions = resource.get("status", {}).get("conditions", [])
    return any(found["type"] == condition and found["status"] == "True" for found in conditions)


@dataclass(frozen=True)
class Namespace:
    name: str
    kubeconfig: Path  # An administrator's, with this namespace as its default.
    program: Path

    @property
    def environment(self) -> dict[str, str]:
        """For a program that is to use the cluster, such as `usher` or `helm`."""
        return os.environ | {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.kubeconfig.parent / "cache")}

    def kubectl(self, *arguments: str, input: str | None = None) -> str:
        command = [self.program, *arguments]
        done = subprocess.run(
            command, input=input, env=self.environment, capture_output=True, text=True, timeout=COMMAND_SECONDS
        )
        if done.returncode:
            raise RuntimeError(f"kubectl {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def apply(self, *manifests: Json) -> None:
        self.kubectl(
            "apply", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
        )

    def get(self, resource: str) -> Json | None:
        """`resource` is KIND/NAME."""
        return json.loads(self.kubectl("get", resource, "--ignore-not-found", "--output=json") or "null")

    def list(self, kind: str, selector: str = "") -> list[Json]:
        return json.loads(self.kubectl("get", kind, f"--selector={selector}", "--output=json"))["items"]

    def wait(self, resource: str, check: Callable[[Json], object], timeout: float = 120) -> Json:
        """The resource, once it exists and passes the check. A check that meets a missing key has not passed yet."""

        def passing() -> Json | None:
            try:
                return found if (found := self.get(resource)) and check(found) else None
            except LookupError:
                return None

        return until(passing, resource, timeout)

    @contextmanager
    def port_forward(self, resource: str, port: int) -> Iterator[int]:
        """A loopback port that leads, through the API server, to a pod's or a Service's."""
        command = [self.program, "port-forward", "--address=127.0.0.1", resource, f":{port}"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True) as forwarder:
            try:
                announced = re.search(r"127\.0\.0\.1:(\d+)", forwarder.stdout.readline())
                assert announced, f"cannot forward to {resource}"
                yield int(announced[1])
            finally:
                forwarder.kill()
