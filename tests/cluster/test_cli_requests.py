"""`usher why`, `fix`, `suspend`, `resume` and the way to `connect`, as processes, with the operator at work."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.cluster.harness import server, session, template
from tests.fake_jupyter import FakeJupyter
from usher.sandbox.processes import environment_for

L4 = {"type": "L4"}


def too_large(cluster, name="train", **metadata):
    """A session of three pods on two GPUs, once it has a remedy."""
    manifest = session(name, {"replicas": 3, "accelerator": L4})
    cluster.apply(manifest | {"metadata": manifest["metadata"] | metadata})
    cluster.wait_for_status("bs", name, remedies=lambda remedies: any("patch" in each for each in remedies or ()))


def replicas(cluster, name="train"):
    return cluster.get("bs", name)["spec"]["requirements"][0]["replicas"]


@contextmanager
def at_the_question(cluster, *arguments):
    command = [sys.executable, "-m", "usher", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment_for(cluster.kubeconfig), text=True, **pipes) as process:
        try:
            question = "Apply it to train? [y/N] "
            assert process.stderr.read(len(question)) == question
            yield process
        finally:
            process.kill()


def test_from_why_through_fix_to_a_lost_node(cluster, operator):
    cluster.add_nodes("l4", 2, gpu="NVIDIA-L4")
    too_large(cluster)
    alice = cluster.tenant("alice")

    why = cluster.usher("why", "train", kubeconfig=alice)
    assert why.returncode == 1
    assert why.stdout.splitlines()[0] == f"train cannot start: {cluster.status('bs', 'train')['message']}"
    assert "To apply remedy 1: usher fix train 1" in why.stdout

    unasked = cluster.usher("fix", "train", kubeconfig=alice)
    assert (unasked.returncode, replicas(cluster)) == (1, 3)
    assert "-     replicas: 3\n+     replicas: 2\n" in unasked.stdout
    assert "add --yes" in unasked.stdout

    # A thread reads the answer, which must not disturb the exit of a real interpreter.
    fix = [sys.executable, "-m", "usher", "fix", "bs/train", "1", "-o", "json"]
    fixed = cluster.run_program(fix, stdin="Y\r\n", kubeconfig=alice)
    result = json.loads(fixed.stdout)
    assert (fixed.returncode, result["applied"], result["status"]["outcome"]) == (0, True, "Assigned")
    cluster.wait_for_status("bs", "train", phase="Running")

    cluster.add_node("spare", gpu="NVIDIA-L4")
    cluster.patch("bs", "train", {"spec": {"retry": {"disconnectAfter": "1s", "backoff": "100ms"}}})
    cluster.faults.lose_node("l4-0")
    cluster.wait_for_status("bs", "train", phase="Running", attempt=2)
    why = cluster.usher("why", "batchsession.usher.dev/train", kubeconfig=alice)
    heading, first, second = why.stdout[why.stdout.index("Runs") :].splitlines()
    assert (why.returncode, heading) == (0, "Runs  1 of 3 retries spent")
    assert {"1", "WorkerDisconnected", "(counted)"} <= set(first.split())
    assert "l4-0" in first
    assert {"2", "Running"} <= set(second.split())


def test_fix_changes_nothing_that_it_should_not(cluster, operator):
    cluster.add_nodes("l4", 2, gpu="NVIDIA-L4")
    too_large(cluster)
    too_large(cluster, "synced", labels={"kustomize.toolkit.fluxcd.io/name": "apps"})

    with at_the_question(cluster, "fix", "train") as process:
        cluster.patch("bs", "train", {"spec": {"priority": 11}})
        assert "train has changed since this remedy was checked" in process.communicate("y\n", 60)[1]
        assert process.returncode == 2

    too_large(cluster)
    with at_the_question(cluster, "fix", "train") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130

    synced = cluster.usher("fix", "synced", "--yes")
    assert synced.returncode == 1
    assert "+     replicas: 2" in synced.stdout
    assert "Flux (Kustomization apps) manages synced and would undo an edit. Make this change in Git." in synced.stdout

    unknown = cluster.usher("fix", "train", "4", "--yes")
    assert (unknown.returncode, "there is no remedy 4" in unknown.stderr) == (2, True)
    assert (replicas(cluster), replicas(cluster, "synced")) == (3, 3)


def test_fix_applies_a_patch_that_contradicts_the_command_only_by_its_number(cluster, operator):
    cluster.add_nodes("l4", 2, gpu="NVIDIA-L4")
    main = {"name": "main", "image": "example.com/work:1", "args": ["--nnodes=3"]}
    cluster.apply(session("train", {"replicas": 3, "accelerator": L4, "template": {"spec": {"containers": [main]}}}))
    cluster.wait_for_status("bs", "train", remedies=bool)

    unnamed = cluster.usher("fix", "train", "--yes")
    assert (unnamed.returncode, replicas(cluster)) == (1, 3)
    assert "Nothing was applied, because the program would probably fail" in unnamed.stdout
    assert (cluster.usher("fix", "train", "1", "--yes").returncode, replicas(cluster)) == (0, 2)


def test_suspend_gives_the_gpu_to_the_next_in_line_and_resume_asks_again(cluster, operator):
    cluster.add_node("l4", gpu="NVIDIA-L4")
    cluster.apply(server("first", accelerator=L4))
    cluster.wait_for_status("srv", "first", phase="Running")
    cluster.apply(server("second", accelerator=L4))
    cluster.wait_for_status("srv", "second", queue=bool)
    assert "1st in line for L4" in cluster.usher("why", "second").stdout

    suspended = cluster.usher("suspend", "first")
    assert (suspended.returncode, suspended.stdout.startswith("first is suspended")) == (0, True)
    cluster.wait_for_status("srv", "second", phase="Running")

    refused = cluster.usher("connect", "first", "--port", "0")
    assert (refused.returncode, "usher resume first" in refused.stdout) == (1, True)

    resumed = cluster.usher("resume", "first")
    assert (resumed.returncode, resumed.stdout.startswith("first is waiting")) == (0, True)
    impatient = cluster.usher("connect", "first", "--port", "0", "--timeout", "1s")
    assert (impatient.returncode, impatient.stdout.startswith("first is waiting")) == (1, True)
    assert "first is not ready after 1s" in impatient.stderr


def test_connect_says_why_a_server_cannot_start(cluster, operator):
    cluster.add_node("h100", gpu="NVIDIA-H100-80GB-HBM3")
    cluster.apply(server("typo", accelerator={"type": "H1OO [/b]\x1b[2J"}))
    result = cluster.usher("connect", "typo", "--port", "0")
    assert (result.returncode, result.stdout.startswith("typo cannot start")) == (1, True)
    assert "H1OO [/b]" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cluster.usher("connect", "typo", "--port", str(taken.getsockname()[1]))
    assert (result.returncode, "Choose another --port" in result.stderr) == (2, True)


def test_connect_wakes_an_idle_server(cluster, operator):
    cluster.add_node("cpu")
    with FakeJupyter() as jupyter:
        cluster.apply(server("nb", port=jupyter.port, template=template(pod_ip="127.0.0.1"), idleTimeout="1s"))
        cluster.wait_for_status("srv", "nb", phase="Suspended", idle=True)
        jupyter.set_kernel("busy")
        result = cluster.usher("connect", "nb")
        assert "Waking nb" in result.stderr
        assert (result.returncode, "on a simulated node" in result.stderr) == (2, True)
        cluster.wait_for_status("srv", "nb", phase="Running", attempt=2)


def test_names_are_found_suggested_and_completed(cluster):
    cluster.apply([server("train"), session("train"), server("notebook")])

    both = cluster.usher("why", "train")
    assert (both.returncode, "Say srv/train or bs/train" in both.stderr) == (2, True)
    typo = cluster.usher("-n", cluster.namespace, "why", "notbook", kubeconfig=cluster.control_plane.kubeconfig)
    assert (typo.returncode, "Did you mean notebook?" in typo.stderr) == (2, True)

    for typed, choices in {"why no": ["notebook"], "why bs/": ["bs/train"], "connect bs/": []}.items():
        words = {"_USHER_COMPLETE": "complete_bash", "COMP_WORDS": f"usher {typed}", "COMP_CWORD": "2"}
        assert cluster.usher(env=words).stdout.split() == choices
