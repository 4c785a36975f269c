"""Works out which placeholder pods should exist.

A scale-up pod is unschedulable until its pool has one more node, which makes the autoscaler add one. A keep-node pod
stops the autoscaler from removing an empty node that a request holds.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from usher.manifests.placeholders import PLACEHOLDER_LABEL, POOL_LABEL, ROLE_LABEL, SCALE_UP, scale_up_prefix
from usher.model.cluster.catalog import Pool
from usher.model.cluster.published_devices import through_drivers
from usher.model.pods.pod import Pod
from usher.model.pods.resources import Resources, add, copies_that_fit, read_resources
from usher.model.requests.naming import digest
from usher.model.snapshot import Snapshot
from usher.scheduling.entry import Entry
from usher.scheduling.pods import Pods
from usher.scheduling.pools.blocked_nodes import BlockedNodes


class KeepNodePod(NamedTuple):
    name: str
    uid: str
    pool: Pool
    node: str


class ScaleUpPod(NamedTuple):
    name: str
    uid: str
    pool: Pool
    # The least that the new node must have free.
    load: Resources


class PlaceholderChanges(NamedTuple):
    delete: list[Pod]
    keep_node: list[KeepNodePod]
    scale_up: list[ScaleUpPod]


class Placeholders:
    def __init__(self, snapshot: Snapshot, entries: Mapping[str, Entry], pods: Pods) -> None:
        self._snapshot, self._entries, self._pods = snapshot, entries, pods
        self._blocked = BlockedNodes(snapshot)

    @property
    def are_in_use(self) -> bool:
        """Whether the wanted placeholders can change as time passes, with no event."""
        return bool(self._pods.placeholders or self._snapshot.ordered_nodes.by_request or self._snapshot.reservations)

    def changes(self, now: float) -> PlaceholderChanges:
        existing, snapshot = self._pods.placeholders.values(), self._snapshot
        by_request: dict[str, list[Pod]] = {}
        for pod in existing:
            by_request.setdefault(pod.footprint.labels[PLACEHOLDER_LABEL], []).append(pod)
        self._blocked.observe(existing, now)
        changes, needed = PlaceholderChanges([], [], []), set[str]()
        for uid in dict.fromkeys((*snapshot.ordered_nodes.by_request, *snapshot.reservations, *by_request)):
            if (entry := self._entries.get(uid)) and not entry.request.deleting:
                needed.update(pod.uid for pod in self._add_missing(entry, by_request.get(uid, []), changes, now))
        changes.delete.extend(pod for pod in existing if pod.uid not in needed and pod.deleted_at is None)
        return changes

    def requests_without_scale_up_pods(self) -> list[Entry]:
        """The requests that have ordered more nodes than there are scale-up pods for."""
        snapshot, counts = self._snapshot, Counter[tuple[str, str]]()
        for pod in filter(_is_live, self._pods.placeholders.values()):
            labels = pod.footprint.labels
            uid, pool = labels[PLACEHOLDER_LABEL], snapshot.catalog.pools.get(labels.get(POOL_LABEL, ""))
            if labels.get(ROLE_LABEL) == SCALE_UP and pool and pod.name.startswith(scale_up_prefix(uid, pool)):
                counts[uid, pool.name] += 1
        return [
            self._entries[uid]
            for order in snapshot.ordered_nodes
            if sum(counts[uid, order.pool] for uid in order.requests) < order.nodes
            for uid in order.requests
        ]

    def without_claim_templates(self) -> list[tuple[Pod, Pool]]:
        """The scale-up pods whose claims cannot be made yet. A template comes after its pod, which owns it."""
        snapshot = self._snapshot
        return [
            (pod, self._as_seen(pool))
            for pod in self._pods.placeholders.values()
            if _is_live(pod) and pod.footprint.resource_claims and not pod.node
            if (pod.namespace, pod.name) not in snapshot.dra.templates
            if (pool := snapshot.catalog.pools.get(pod.footprint.labels.get(POOL_LABEL, "")))
        ]

    def _as_seen(self, pool: Pool) -> Pool:
        """If the catalog does not say `dra`, the nodes that a pool already has may show it."""
        snapshot = self._snapshot
        nodes = [each.node for each in snapshot.node_index.nodes.values() if each.node.pool == pool.name]
        devices = [device for node in nodes for device in node.devices]
        if devices and all(each.dra for each in devices):
            return replace(pool, node=through_drivers(pool.node, snapshot.catalog.drivers))
        return pool

    def has_delivered(self, entry: Entry, pool: Pool) -> bool:
        """Says whether every node that a request has ordered from a pool is there, with a scale-up pod bound to it."""
        snapshot = self._snapshot
        (order,) = (each for each in snapshot.ordered_nodes.by_request[entry.request.uid] if each.pool == pool.name)
        prefix = scale_up_prefix(order.placed_by, pool)
        own = (pod for pod in self._pods.placeholders.values() if _is_live(pod) and pod.name.startswith(prefix))
        nodes = (snapshot.node(pod.node or "") for pod in own)
        return sum(1 for node in nodes if node and not node.unavailable) >= order.nodes

    def _add_missing(self, entry: Entry, own: Sequence[Pod], changes: PlaceholderChanges, now: float) -> list[Pod]:
        """Adds the pods that one request lacks to `changes`, and returns those of its own that it still needs."""
        snapshot, uid = self._snapshot, entry.request.uid
        live, names = [pod for pod in own if _is_live(pod)], {pod.name for pod in own}
        orders = [order for order in snapshot.ordered_nodes.by_request.get(uid, ()) if order.placed_by == uid]
        blocked = self._blocked.for_request(live, now, tried=entry.tried) if orders else set()
        to_keep = dict(self._nodes_to_keep(entry, blocked))
        wanted = {f"usher-{digest(uid)}-keep-{digest(node)}": node for node in to_keep}
        changes.keep_node.extend(
            KeepNodePod(name, uid, to_keep[node], node) for name, node in wanted.items() if name not in names
        )
        needed = [pod for pod in live if pod.name in wanted]
        # Nothing is ordered that the stored status does not name, or a crash could lose the start of the timeout.
        stored = {each.name for each in entry.stored.provisioning.pools} if entry.stored.provisioning else set()
        for order in orders:
            if pool := snapshot.catalog.pools.get(order.pool):
                prefix = scale_up_prefix(uid, pool)
                current = (pod for pod in live if pod.name.startswith(prefix) and pod.node not in to_keep)
                useful = sorted(filter(self._is_useful, current), key=lambda pod: (pod.node is not None, pod.name))
                needed += useful[: order.nodes]
                if order.pool in stored and len(useful) < order.nodes:
                    unused = (name for number in itertools.count() if (name := f"{prefix}{number}") not in names)
                    load = load_of(entry, pool)
                    missing = itertools.islice(unused, order.nodes - len(useful))
                    as_seen = self._as_seen(pool)
                    changes.scale_up.extend(ScaleUpPod(name, uid, as_seen, load) for name in missing)
        return needed

    def _is_useful(self, scale_up_pod: Pod) -> bool:
        """A scale-up pod that is bound stands for its node until Usher assumes a pod there or reserves the node."""
        node, snapshot = scale_up_pod.node, self._snapshot
        return node is None or (
            node in snapshot.node_index.nodes
            and all(each.bound for each in snapshot.node_index.occupants_of(node))
            and not any(node in each.nodes for each in snapshot.reservations.values())
        )

    def _nodes_to_keep(self, entry: Entry, blocked: set[str]) -> Iterator[tuple[str, Pool]]:
        """The pool nodes that are held, reserved or blocked for a request, until one of its pods is bound there."""
        snapshot = self._snapshot
        pods = [pod for pod in self._pods.of(entry.request).values() if _is_live(pod)]
        names = {occupant.node for occupant in entry.assumed.values()} | {pod.pinned for pod in pods} | blocked
        if reservation := snapshot.reservations.get(entry.request.uid):
            names |= reservation.nodes
        for name in sorted(filter(None, names - ({pod.node for pod in pods} - blocked))):
            state = snapshot.node_index.nodes.get(name)
            # A keep-node pod takes a pod slot, which the snapshot does not count.
            if state is None or state.node.unavailable or state.free.get("pods", 0) <= 0:
                continue
            pool = snapshot.catalog.pools.get(state.node.pool or "")
            if pool and all(each.effect != "NoExecute" or each in pool.node.taints for each in state.node.taints):
                yield name, pool


def _is_live(pod: Pod) -> bool:
    return pod.deleted_at is None and not pod.ended


def load_of(entry: Entry, pool: Pool) -> Resources:
    """Room for all pods that have no node yet, if one new node can take them all. Otherwise, room for any one."""
    provisioning = entry.status.provisioning
    total: dict[str, int] = {}
    largest: dict[str, int] = {}
    for each in provisioning.held if provisioning else ():
        if each.assigned and (pods := each.assigned.nodes.count("")):
            cost = read_resources(each.assigned.resources)
            if copies_that_fit(cost, pool.node.allocatable):
                add(total, cost, pods)
                largest |= {name: max(amount, largest.get(name, 0)) for name, amount in cost.items()}
    return total if copies_that_fit(total, pool.node.allocatable) else largest
