"""A full cluster on which one pod ends and one request comes each second, while 5,000 wait in 50 namespaces.

Usher has guarantees, preemption, time limits, pod defaults, maintenance windows and expected starts on.
"""

import os
import random
import statistics
import time

from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.loads import ACCOUNTS, GPU, MODELS, admin_objects, gpu_node, template
from usher.api import names
from usher.kube import kinds

NODES, _GUARANTEED = 200, 20
WAITING = int(os.environ.get("STEADY_WAITING", 5000))
SECONDS = int(os.environ.get("STEADY_SECONDS", 100))
_MODELS = tuple(filter(None, MODELS))
_WAYS = ("identical", "different", "jobs")


def measure():
    runs = {way: _measure(way) for way in os.environ.get("STEADY_WAYS", ",".join(_WAYS)).split(",")}
    figures = {f"{way}: {name}": value for way, run in runs.items() for name, value in run.items()}
    if {"identical", "different"} <= runs.keys():
        cpu = "operator, % of a core"
        figures["different / identical: operator's CPU"] = runs["different"][cpu] / runs["identical"][cpu]
    return figures


def _measure(way):
    """Each node has one GPU, so that every pod that ends makes room for exactly one other."""
    nodes = (gpu_node(number, model=_model(way, number), gpus=1) for number in range(NODES))
    with fresh_environment(nodes, operator=way != "jobs") as env:
        cluster, rng = env.cluster, random.Random(1)
        for account in range(ACCOUNTS):
            env.add_namespace(f"team-{account}")
        if env.operator:
            cluster.create_all(_settings())
        env.time_to_bound([_request(way, number) for number in range(NODES)], NODES)
        cluster.create_all(_request(way, number) for number in range(NODES, NODES + WAITING))
        if env.operator:
            env.wait_for(lambda: env.metric("usher_waiting_requests") == WAITING, every=2)
        env.wait_until_quiet()
        running = cluster.background.run(_running_pods(cluster.api))

        cpu, writes, began, delays = env.cpu_by_process(), env.operator and env.writes(), time.monotonic(), []
        while (second := len(delays)) < SECONDS and time.monotonic() < began + SECONDS + 20:
            time.sleep(max(began + second + rng.random() / 2 - time.monotonic(), 0))
            known, pod = len(env.bound), running.pop(rng.randrange(len(running)))
            freed = time.monotonic()
            cluster.faults.end_pod(pod)
            env.wait_for(lambda known=known: len(env.bound) > known, every=0.005, timeout=400)
            delays.append(max(env.bound.copy().values()) - freed)
            cluster.create(_request(way, NODES + WAITING + second))
        seconds = time.monotonic() - began
        figures = {
            "a GPU frees, ms until bound": statistics.median(delays) * 1000,
            "a GPU frees, ms until bound, 99th percentile": sorted(delays)[(len(delays) * 99 - 1) // 100] * 1000,
            "pods ended a second": len(delays) / seconds,
        }
        for name, spent in env.cpu_by_process().items():
            figures[f"{name}, % of a core"] = (spent - cpu[name]) / seconds * 100
        if env.operator:
            figures["writes a second"] = (env.writes() - writes) / seconds
            figures["peak memory, MB"] = env.megabytes()
    return figures


def _model(way, number):
    return _MODELS[0 if way == "identical" else (number + number // ACCOUNTS) % len(_MODELS)]


def _request(way, number):
    metadata = {"name": f"work-{number}", "namespace": f"team-{number % ACCOUNTS}"}
    pod = template(cpu="1" if way == "identical" else f"{1000 + number}m")
    if way != "identical":
        own = {"command": ["python", f"train-{number}.py"], "env": [{"name": "SEED", "value": str(number)}]}
        pod["spec"]["containers"][0] |= own | {"image": f"example.com/work:{number}"}
    if way == "jobs":
        pod["spec"]["nodeSelector"] = {f"{GPU}.product": _model(way, number)}
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": pod}}
    requirement = {"name": "worker", "accelerator": {"type": _model(way, number)}, "template": pod}
    spec = {"requirements": [requirement]}
    return {"apiVersion": names.API_VERSION, "kind": names.SESSION, "metadata": metadata, "spec": spec}


def _settings():
    defaults, catalog = admin_objects()
    catalog["spec"]["sharing"] = {"preemption": "Reclaim"}
    # No window is near, so that all nodes stay open.
    del catalog["spec"]["maintenance"][0]
    for account in range(ACCOUNTS):
        guarantee = {"H100": 1} if account < _GUARANTEED else {}
        spec = {"appliesTo": {"namespaces": [f"team-{account}"]}, "weight": 1, "guarantee": guarantee}
        yield defaults | {"metadata": {"name": f"team-{account}"}, "spec": spec}
    yield from (defaults, catalog)


async def _running_pods(api):
    return [each async for each in api.list(kinds.PODS, fieldSelector="status.phase=Running")]
