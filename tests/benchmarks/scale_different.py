"""10,000 requests that all differ, on 5,000 nodes of five models, against a tenth of both."""

from tests.benchmarks.different_requests import NAMESPACES, different_request, mixed_node
from tests.benchmarks.environment import fresh_environment
from tests.benchmarks.scale import NODES, REQUESTS, against_a_tenth, burst, restart


def measure():
    figures = {}
    for nodes, requests in ((NODES // 10, REQUESTS // 10), (NODES, REQUESTS)):
        with fresh_environment(map(mixed_node, range(nodes))) as env:
            for name in NAMESPACES:
                env.add_namespace(name)
            env.wait_until_quiet()
            figures |= burst(env, [different_request("usher", number) for number in range(requests)])
            if nodes == NODES:
                figures |= against_a_tenth(figures) | restart(env, "after-restart", requests)
                figures["Leases lost"] = env.lease_losses()
    return figures
