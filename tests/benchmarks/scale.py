"""10,000 requests on 5,000 nodes, against a tenth of both. Then 1,000 more beside 20,000 pods of others."""

import compileall
import time

import usher
from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.loads import gpu_node, other_pod, session

NODES, REQUESTS, OTHERS = 5000, 10_000, 20_000
_UNTIL_BOUND, _OPERATOR_CPU = "ms a request until bound", "operator CPU, ms a request"


def measure():
    figures = {}
    with fresh_environment(map(gpu_node, range(NODES // 10))) as env:
        figures |= burst(env, _sessions("first", REQUESTS // 10))
    with fresh_environment(map(gpu_node, range(NODES))) as env:
        figures |= burst(env, _sessions("first", REQUESTS))
        figures |= against_a_tenth(figures) | restart(env, "first-restart", REQUESTS)

        # The restarted operator goes on, because a second burst of 10,000 would double the time of a round.
        env.add_namespace("others")
        env.cluster.create_all((other_pod(number, f"node-{number % NODES:04}") for number in range(OTHERS)), "others")
        env.wait_until_quiet()
        running, more = REQUESTS + 1, REQUESTS // 10
        crowded = burst(env, _sessions("second", more), running) | restart(env, "second-restart", running + more)
        figures |= {f"with other pods, {name}": value for name, value in crowded.items()}
        figures["Leases lost"] = env.lease_losses()
    return figures


def burst(env, sessions, running=0):
    """`running` is the number of sessions that run already. The CPU time includes reporting that all of them run."""
    size, cpu = len(sessions), env.cpu_by_process()["operator"]
    seconds = env.time_to_bound(sessions, size)
    env.check_sessions(running + size)
    return {
        f"{_UNTIL_BOUND}: burst of {size}": seconds / size * 1000,
        f"{_OPERATOR_CPU}: burst of {size}": (env.cpu_by_process()["operator"] - cpu) / size * 1000,
        f"peak memory, MB: {running + size} requests": env.megabytes(),
    }


def against_a_tenth(figures):
    return {
        f"{name}, against a tenth": figures[f"{name}: burst of {REQUESTS}"]
        / figures[f"{name}: burst of {REQUESTS // 10}"]
        for name in (_UNTIL_BOUND, _OPERATOR_CPU)
    }


def restart(env, name, running):
    """Kills the operator, starts it again, and waits until it has placed a new session with this name."""
    # An installed operator has its bytecode, which a clone lacks if Python is told not to write any.
    compileall.compile_dir(usher.__path__[0], quiet=1)
    cpu_before = env.cpu_by_process() | {"operator": 0}
    env.operator.kill()
    began = time.monotonic()
    env.start_operator()
    figures = {"restart, s until all is listed": time.monotonic() - began}
    env.time_to_bound(session(name), 1)
    figures["restart, s until a new request is bound"] = time.monotonic() - began
    for process, cpu in env.cpu_by_process().items():
        figures[f"restart, CPU s until then: {process}"] = cpu - cpu_before[process]
    env.check_sessions(running + 1)
    return figures | {"restart, writes": env.writes(), "restart, peak memory, MB": env.megabytes()}


def _sessions(prefix, count):
    return [each for number in range(count) for each in session(f"{prefix}-{number}")]
