"""An autoscaler's decisions. Where Cluster Autoscaler and Karpenter differ, it does what helps a pod less."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from usher.api.names import Json
from usher.sandbox import fitting, nodes, pod_status
from usher.sandbox.script import PREFIX

POOL = f"{PREFIX}pool"

# Cluster Autoscaler's --expendable-pods-priority-cutoff. A pod below it neither brings a node nor keeps one.
_PRIORITY_CUTOFF = -10
_KEEPS_A_NODE = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")


@dataclass
class NodeWithPods:
    """A node that exists or is on its way, with the pods that are, or would be, on it."""

    node: Json
    pods: list[Json] = field(default_factory=list)

    def takes(self, pod: Json) -> bool:
        if self.node["spec"].get("unschedulable") or not fitting.selects(pod, self.node):
            return False
        used: Counter[str] = sum(map(fitting.requests_of, self.pods), Counter())
        allocatable = fitting.amounts(self.node["status"].get("allocatable"))
        return (
            fitting.tolerates(pod, self.node)
            and not fitting.first_shortage(fitting.requests_of(pod), used, allocatable)
            and not any(
                fitting.has_anti_affinity_to(pod, other) or fitting.has_anti_affinity_to(other, pod)
                for other in self.pods
            )
        )

    def is_needed(self) -> bool:
        is_protected = any(nodes.annotation(self.node, key) == "true" for key in _KEEPS_A_NODE)
        return is_protected or not all(map(fitting.is_daemon, self.pods))


def new_node(pool: Json, name: str, without: Container[str] = ()) -> Json:
    """A node of a pool, which is given as in the catalog. It lacks the resources in `without`."""
    allocatable = {resource: amount for resource, amount in pool["allocatable"].items() if resource not in without}
    labels = pool["labels"] | {POOL: pool["name"]}
    arch = labels.get("kubernetes.io/arch", "amd64")
    return nodes.node(name, labels=labels, taints=pool.get("taints") or (), allocatable=allocatable, arch=arch)


def is_considered(pod: Json) -> bool:
    return not pod_status.has_ended(pod) and pod["spec"].get("priority", 0) >= _PRIORITY_CUTOFF


def wants_a_node(pod: Json) -> bool:
    """Whether the pod makes an autoscaler add a node. A gated pod does not, since it is not marked Unschedulable."""
    return (
        is_considered(pod)
        and any(
            condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable"
            for condition in pod["status"].get("conditions") or ()
        )
        and not pod["spec"].get("nodeName")
        and not pod["status"].get("nominatedNodeName")
        and "deletionTimestamp" not in pod["metadata"]
        and not fitting.is_daemon(pod)
        and not fitting.is_pinned_by_name(pod)
    )


def pack(
    waiting: Iterable[Json],
    hosts: list[NodeWithPods],
    pools: Sequence[Json],
    headroom: Mapping[str, int],
    new_host: Callable[[Json], NodeWithPods],
) -> list[Json]:
    """Put each pod, largest first, on the first node where it fits. Returns the pool of each node to add."""
    orders: list[Json] = []
    for pod in sorted(waiting, key=_size, reverse=True):
        if host := next((host for host in hosts if host.takes(pod)), None):
            host.pods.append(pod)
            continue
        for pool in pools:
            host = new_host(pool)
            if orders.count(pool) < headroom[pool["name"]] and host.takes(pod):
                host.pods.append(pod)
                hosts.append(host)
                orders.append(pool)
                break
    return orders


def _size(pod: Json) -> tuple[int, int, int]:
    requests = fitting.requests_of(pod)
    return sum(amount for name, amount in requests.items() if "/" in name), requests["cpu"], requests["memory"]
