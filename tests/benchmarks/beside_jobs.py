"""Usher, plain Jobs and bare pods, each on fresh clusters of 1,000 nodes and through the same four loads."""

import statistics
import time

from tests.benchmarks.different_requests import NAMESPACES, different_request, mixed_node
from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.loads import WAYS, gpu_node

NODES, BURST, GANG, SINGLES = 1000, 1000, 512, 21
_COMPARED = (
    "burst, bound a second",
    "different burst, bound a second",
    "one request, ms",
    "one request with a new template, ms",
    "512 pods, s",
)


def measure():
    runs = {way: _measure_equal(way) for way in WAYS}
    for way, run in runs.items():
        run |= _measure_different(way)
    figures = {f"{way}: {name}": value for way, run in runs.items() for name, value in run.items()}
    for name in _COMPARED:
        figures[f"usher / jobs: {name.partition(',')[0]}"] = runs["usher"][name] / runs["jobs"][name]
    return figures


def _measure_equal(way):
    make, figures = WAYS[way], {}
    with fresh_environment(map(gpu_node, range(NODES)), operator=way == "usher") as env:
        # Usher asks the API server about each template once, so a new one costs a call more.
        for figure, step in (("one request, ms", 0), ("one request with a new template, ms", 1)):
            latencies = []
            for number in range(1, SINGLES + 1):
                latencies.append(env.time_to_bound(make(f"single-{step}-{number}", cpu=f"{1000 + step * number}m"), 1))
                time.sleep(0.15)
            figures[figure] = statistics.median(latencies) * 1000

        figures |= _measure_burst(env, [each for number in range(BURST) for each in make(f"burst-{number}")])

        figures["512 pods, s"] = env.time_to_bound(make("gang", GANG), GANG)
        if env.operator:
            env.check_sessions(2 * SINGLES + BURST + 1)
    return figures


def _measure_different(way):
    with fresh_environment(map(mixed_node, range(NODES)), operator=way == "usher") as env:
        for namespace in NAMESPACES:
            env.add_namespace(namespace)
        figures = _measure_burst(env, [different_request(way, number) for number in range(BURST)])
        if env.operator:
            env.check_sessions(BURST)
    return {f"different {name}": value for name, value in figures.items()}


def _measure_burst(env, manifests):
    env.wait_until_quiet()
    cpu, writes, began = env.cpu_by_process(), env.operator and env.writes(), time.monotonic()
    figures = {"burst, bound a second": BURST / env.time_to_bound(manifests, BURST)}
    for name, spent in env.cpu_by_process().items():
        figures[f"CPU until bound, ms a request: {name}"] = (spent - cpu[name]) / BURST * 1000
    if env.operator:
        figures["writes until bound, a request"] = (env.writes() - writes) / BURST
    env.wait_until_quiet()
    figures["burst, s until all is quiet"] = time.monotonic() - began - 1
    if env.operator:
        figures["writes a request"] = (env.writes() - writes) / BURST
        figures["operator CPU in all, ms a request"] = (
            (env.cpu_by_process()["operator"] - cpu["operator"]) / BURST * 1000
        )
        figures["peak memory, MB"] = env.megabytes()
    return figures
