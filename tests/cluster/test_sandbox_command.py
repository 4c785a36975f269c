"""`usher sandbox` as a person runs it, and what it leaves behind."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.cluster.harness import pod
from usher.cli.main import app
from usher.sandbox import binaries
from usher.sandbox.errors import SandboxError
from usher.sandbox.locating import find_kubeconfig, linked_from_cache, marked_as_running

# Its child makes its folder again whenever it goes, as kube-controller-manager does.
PARENT = """
import time
from usher.sandbox.processes import Processes
with Processes() as processes:
    processes.start("child", ["sh", "-c", 'while :; do mkdir -p "$0/again"; done', processes.directory])
    print(processes.directory, flush=True)
    time.sleep(600)
"""


def processes_in(directory):
    """The ids of the processes that were started in this folder, even if it has been removed."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process.name] if os.readlink(process / "cwd").startswith(str(directory)) else []
        except OSError:
            continue
    return found


def sandbox(*args):
    return CliRunner().invoke(app, ["sandbox", *args])


def test_it_serves_its_instructions_and_leaves_nothing_after_ctrl_c(tmp_path):
    own_kubeconfig = tmp_path / "config"
    own_kubeconfig.write_text("the user's own")
    command = [sys.executable, "-m", "usher", "sandbox"]
    environment = os.environ | {"KUBECONFIG": str(own_kubeconfig)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as up:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = up.stdout.readline()
                assert line, printed
                printed += line
            directory = Path(re.search(r"export KUBECONFIG=(.*)", printed)[1]).parent
            assert len(processes_in(directory)) == 5
            steps = [*re.findall(r"export .*", printed), "usher sandbox lose-node h100-0", "kubectl get nodes"]
            steps += ["kubectl usher --help", "kubectl __complete usher acc"]
            shown = subprocess.run(["sh", "-ec", "\n".join(steps)], capture_output=True, text=True)
            assert re.search(r"h100-0 +NotReady.*\nh100-1 +Ready", shown.stdout), shown.stderr
            assert "Usage: kubectl usher" in shown.stdout
            assert "\naccelerators\n" in shown.stdout
            up.send_signal(signal.SIGINT)
            assert (up.stdout.read(), up.wait()) == ("Stopped.\n", 0)
        finally:
            up.kill()
    assert (processes_in(directory), directory.exists()) == ([], False)
    assert own_kubeconfig.read_text() == "the user's own"


def test_nothing_outlives_a_sigkill():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        directory = Path(parent.stdout.readline().strip())
        before = processes_in(directory)
        parent.kill()
    assert before
    deadline = time.monotonic() + 60
    while (processes_in(directory) or directory.exists()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (processes_in(directory), directory.exists()) == ([], False)


def test_each_fault_has_a_command(cluster):
    cluster.add_node("a")
    cluster.run_pod(pod("p", node="a"))
    assert sandbox("end-pod", "p", "EXIT", "--code", "3").output == "pod/p ended: exit\n"
    assert cluster.status("pod", "p")["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    for fault in ("drain-node", "reject-pods", "reboot-node", "shut-down-node", "restore-node"):
        assert sandbox(fault, "a").exit_code == 0
    cluster.run_pod(pod("next"))
    assert sandbox("delete-node", "a").exit_code == 0
    refused = sandbox("lose-node", "a")
    assert (refused.exit_code, "no simulated node 'a'" in refused.output) == (2, True)


def test_a_fault_takes_a_name_as_kubectl_prints_it(cluster):
    cluster.add_node("a")
    cluster.run_pod(pod("p", node="a"))
    assert sandbox("end-pod", "pod/p", "oom").output == "pod/p ended: oom\n"
    assert sandbox("drain-node", " Nodes/A").output == "node/a drained\n"
    refused = sandbox("delete-node", "pod/a")
    assert (refused.exit_code, "'pod/a' is not a node" in refused.output) == (2, True)
    assert cluster.get("node", "a")


def test_a_fault_is_never_aimed_at_a_kubeconfig_from_elsewhere(cluster, tmp_path, monkeypatch):
    cluster.add_node("a")
    (tmp_path / "config").write_text(cluster.kubeconfig.read_text())
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("USHER_CACHE_DIR", str(tmp_path))
    refused = sandbox("delete-node", "a")
    assert (refused.exit_code, "no sandbox is running" in refused.output) == (2, True)
    assert cluster.get("node", "a")


def test_the_only_running_sandbox_is_found_and_two_are_not_guessed_between(tmp_path, monkeypatch):
    monkeypatch.setenv("USHER_CACHE_DIR", str(tmp_path))
    with ExitStack() as stack:
        for name in ("dead", "one"):
            (tmp_path / name).mkdir()
            stack.enter_context(linked_from_cache(tmp_path / name))
        with marked_as_running(tmp_path / "dead"):
            pass
        with marked_as_running(tmp_path / "one"):
            assert find_kubeconfig() == tmp_path / "one" / "kubeconfig"
            (tmp_path / "two").mkdir()
            with (
                marked_as_running(tmp_path / "two"),
                linked_from_cache(tmp_path / "two"),
                pytest.raises(SandboxError, match="2 sandboxes are running"),
            ):
                find_kubeconfig()


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--kubernetes-version", "latest"], "'latest' is not a Kubernetes version"),
        (["--kubernetes-version", "1.20"], "from 1.30 to 1.34"),
        (["--kubernetes-version", "1.33", "--dra"], "DRA nodes need Kubernetes 1.34"),
        (["--stock", "h100"], "--stock"),
    ],
)
def test_bad_options_are_named(args, complaint):
    refused = sandbox(*args)
    assert (refused.exit_code, complaint in refused.output) == (2, True), refused.output


def test_windows_is_told_what_to_use(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SandboxError, match="Use WSL 2"):
        binaries.kubernetes()
