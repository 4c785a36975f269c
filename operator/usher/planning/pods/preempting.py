"""Says whether kube-scheduler will make room for a pod by stopping pods of a lower priority.

It stops pods on one node only, so each node is tried with just its own such pods gone.
"""

from dataclasses import replace

from usher.api.names import Json
from usher.model.pods.occupant import Occupant
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.model.wording import count
from usher.planning.context import PlanContext
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Finding, Remedy
from usher.planning.search.combinations import Search

# Only a rule that looks beyond one node can make the first node fail, and each try of such a rule reads every node.
_MOST_NODES = 64


def by_preemption(pod: Json, request: Request, view: SchedulerView, snapshot: Snapshot) -> Finding | None:
    if pod["spec"].get("preemptionPolicy") == "Never" or not (below := view.below(pod)):
        return None
    wait = [Remedy("Wait", "It starts by itself once those pods have ended")]
    nominated = (pod.get("status") or {}).get("nominatedNodeName")
    if nominated in below and _fits_on(nominated, below[nominated], request, snapshot):
        ending = sum(each.is_terminating for each in below[nominated])
        left = f", and {count(ending, 'pod')} of a lower priority {'has' if ending == 1 else 'have'} yet to end"
        message = f"kube-scheduler is clearing {nominated} for it{left if ending else ''}"
        return Finding("Waiting", "Preempting", message, remedies=wait)
    for node in _nodes_worth_trying(below, request, snapshot)[:_MOST_NODES]:
        if _fits_on(node, below[node], request, snapshot):
            message = f"it fits once kube-scheduler has stopped pods of a lower priority, as it can on {node}"
            return Finding("Waiting", "Preempting", message, remedies=wait)
    return None


def _nodes_worth_trying(below: dict[str, list[Occupant]], request: Request, snapshot: Snapshot) -> list[str]:
    """These would have room with the lower pods gone. The rules that look beyond one node are not applied yet."""
    with snapshot.without_occupants([each for pods in below.values() for each in pods]) as cleared:
        search, requirement = Search(PlanContext(request, cleared)), request.requirements[0]
        node_sets = search.node_sets(requirement, 0, next(search.levels(requirement)), grow=False)
        names = [fit.state.node.name for each in node_sets if each.is_viable() for fit in each.node_fits()]
    return [name for name in names if name in below]


def _fits_on(node: str, victims: list[Occupant], request: Request, snapshot: Snapshot) -> bool:
    request = replace(request, preferred_nodes={node: 0})
    with snapshot.without_occupants(victims) as cleared:
        placements = Search(PlanContext(request, cleared)).find(request.requirements) or {}
        return any(each.nodes == [node] for each in placements.values())
