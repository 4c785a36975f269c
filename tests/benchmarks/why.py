"""`usher why` for a pod and a Job on 1,000 nodes with 10,000 pods, from the start of the process to its end."""

import resource
import statistics
import sys
import time

from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.loads import GPU, MODELS, bare_pods, gpu_node, job, other_pod
from usher.sandbox.nodes import ZONE

NODES, PODS, TIMES = 1000, 10_000, 5
_HIGH = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10}


def _node(number):
    return gpu_node(number, model=MODELS[number % len(MODELS)])


def _running_pod(number):
    """Each node with GPUs has half of them taken."""
    pod = other_pod(number, f"node-{number % NODES:04}")
    if MODELS[number % NODES % len(MODELS)] and number < 4 * NODES:
        pod["spec"]["containers"][0]["resources"]["limits"][GPU] = 1
    return pod


def _waiting():
    """Returns the objects that wait, by the name to ask for. None of them fits as it is."""
    (plain,), (ruled,), (gang,) = bare_pods("plain"), bare_pods("ruled", cpu="48"), job("gang", 64)
    for spec in (plain["spec"], ruled["spec"], gang["spec"]["template"]["spec"]):
        spec["containers"][0]["resources"]["limits"][GPU] = 8
        spec["nodeSelector"] = {"nvidia.com/gpu.product": MODELS[0]}
    # This pod may stop any other, but no one node's pods are enough, so every node is tried.
    selector = {"matchExpressions": [{"key": "pod-template-hash", "operator": "Exists"}]}
    apart = {"topologyKey": ZONE, "labelSelector": selector, "namespaces": ["others"]}
    spread = {"topologyKey": ZONE, "labelSelector": selector, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    ruled["spec"] |= {
        "priorityClassName": "high",
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
        "topologySpreadConstraints": [spread],
    }
    return {"pod/plain-0": plain, "pod/ruled-0": ruled, "job/gang": gang}


def _timed(env, command):
    """Returns the result, the seconds that it took, and the CPU seconds of the command and of the API server."""

    def cpu():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime, env.cpu_by_process()["kube-apiserver"]

    before, began = cpu(), time.monotonic()
    done = env.cluster.run_program(command)
    return done, (time.monotonic() - began, *(after - earlier for after, earlier in zip(cpu(), before, strict=True)))


def measure():
    with fresh_environment(map(_node, range(NODES)), operator=False) as env:
        cluster, waiting = env.cluster, _waiting()
        env.add_namespace("others")
        cluster.create_all([_HIGH, *map(_running_pod, range(PODS))], "others")
        env.wait_for(lambda: not cluster.list("pod", "others", fields="status.phase=Pending"), every=5)
        cluster.create_all(waiting.values())
        env.wait_for(lambda: len(cluster.list("pod")) == 66, every=1)
        env.wait_until_quiet()

        commands = {f"usher why {name}": [sys.executable, "-m", "usher", "why", name] for name in waiting}
        commands["kubectl get pods -A"] = [cluster.control_plane.bin / "kubectl", "get", "pods", "-A"]
        times = {name: [] for name in commands}
        for _ in range(TIMES):
            for name, command in commands.items():
                done, figures = _timed(env, command)
                times[name].append(figures)
                if name.startswith("usher"):
                    assert (done.returncode, "To apply remedy 1" in done.stdout) == (1, True), done
                    assert f"nodes and {PODS:,} pods so far" in done.stderr, done.stderr
    units = ("seconds", "CPU seconds", "the API server's CPU seconds")
    found = {
        f"{name}, {unit}": statistics.median(values)
        for name, runs in times.items()
        for unit, values in zip(units, zip(*runs, strict=True), strict=True)
    }
    ratio = found["usher why pod/plain-0, seconds"] / found["kubectl get pods -A, seconds"]
    return found | {"usher why pod/plain-0, as a multiple of kubectl's time": ratio}
