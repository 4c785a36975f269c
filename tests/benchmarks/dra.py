"""The operator's memory with 1,000 DRA nodes of 8 GPUs against labelled ones: empty, and with a session on each."""

from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.loads import gpu_node, session
from usher.sandbox import slices

NODES, GPUS = 1000, 8


def measure():
    labelled, published = _memory(with_dra=False), _memory(with_dra=True)
    figures = {}
    for moment in labelled:
        figures[f"peak memory, MB: labelled, {moment}"] = labelled[moment]
        figures[f"peak memory, MB: DRA, {moment}"] = published[moment]
        figures[f"DRA / labelled: {moment}"] = published[moment] / labelled[moment]
    return figures


def _memory(*, with_dra):
    """The operator starts after the nodes exist, and again once they are full, so that its lists count too."""
    with fresh_environment((), operator=False) as env:
        nodes = env.cluster.create_all(gpu_node(n, model=None) if with_dra else gpu_node(n) for n in range(NODES))
        env.cluster.publish(nodes, slices.nvidia(count=GPUS, memory="81559Mi") if with_dra else ())
        env.start_operator()
        env.wait_until_quiet()
        peaks = {"no requests": env.megabytes()}

        sessions = [each for number in range(NODES) for each in session(f"train-{number}", gpus=GPUS)]
        env.time_to_bound(sessions, NODES)
        env.check_sessions(NODES)
        peaks["all devices in use"] = env.megabytes()
        claims = env.cluster.list("resourceclaims")
        given = sum(len(each["status"]["allocation"]["devices"]["results"]) for each in claims)
        assert given == (NODES * GPUS if with_dra else 0)

        env.operator.kill()
        env.start_operator()
        env.check_sessions(NODES)
        return peaks | {"in use, after a restart": env.megabytes()}
