"""Names the nodes that have what a candidate needs, but whose device plugin or driver does not offer it now."""

from usher.model.cluster.node import Node
from usher.model.requests.request import Candidate, Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import listed


def unhealthy_devices(snapshot: Snapshot, requirement: Requirement, candidate: Candidate) -> str | None:
    facts = [
        f"node {node.name} offers {device.count - node.missing(device)} of its {device.count} x {device.name}"
        for node in _unhealthy_nodes(snapshot)
        if not requirement.strict or node.name in requirement.designated
        for device in node.healthy_devices
        if node.missing(device)
        and candidate.accepts(device)
        and (not device.fixed_counts or candidate.per_pod in (None, *device.fixed_counts))
    ]
    if not facts:
        return None
    if any(
        each.dra and candidate.accepts(each) for node in _unhealthy_nodes(snapshot) for each in node.healthy_devices
    ):
        return (
            f"{listed(facts, most=3)}, so the devices are tainted or unhealthy, or their driver or plugin is not ready"
        )
    return f"{listed(facts, most=3)}, so the device plugin is down or the devices are unhealthy"


def _unhealthy_nodes(snapshot: Snapshot) -> list[Node]:
    """A node that is still starting is left out, because it is not expected to offer its devices yet."""
    memo = snapshot.node_index.memo
    if "unhealthy" not in memo:
        nodes = (state.node for state in snapshot.node_index.nodes.values() if state.node.healthy_devices)
        known = (node for node in nodes if not node.starting)
        memo["unhealthy"] = sorted(known, key=lambda node: node.name)
    found: list[Node] = memo["unhealthy"]
    return found
