"""The state of the cluster that a decision reads.

The controller keeps one snapshot up to date, and the planner reads it between events. A question such as "what if these
pods were gone?" is asked inside a `with` block, which restores the snapshot when it ends.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from usher.accelerators import Device
from usher.model.cluster.bad_nodes import BadNodes
from usher.model.cluster.catalog import Catalog, Pool
from usher.model.cluster.device_claims import DeviceId
from usher.model.cluster.dynamic_resources import DynamicResources
from usher.model.cluster.node import Node
from usher.model.cluster.node_index import NodeIndex
from usher.model.cluster.ordered_nodes import OrderedNodes
from usher.model.cluster.placed_pods import PlacedPods
from usher.model.cluster.storage import Storage
from usher.model.cluster.supply import Supply, supply_of
from usher.model.cluster.volume_users import VolumeUsers
from usher.model.pods.occupant import Occupant, Requester
from usher.model.pods.resources import Resources
from usher.model.pods.selectors import Labels
from usher.model.policies.policy import Policy
from usher.model.policies.quota_usage import QuotaUsage
from usher.model.policies.resource_quota import ResourceQuota
from usher.model.policies.settings import PolicySettings
from usher.model.requests.applied_settings import applied_settings
from usher.model.requests.endings import Endings
from usher.model.requests.queue_key import QueueKey
from usher.model.requests.request import Request
from usher.model.sharing.accounts import Accounts
from usher.model.sharing.fair_shares import FairShares
from usher.model.sharing.past_use import PastUse
from usher.model.sharing.work import WorkIndex

# A snapshot replaces this with an index of its own occupants. A copy made with `replace` shares that index.
_NO_PLACED_PODS = PlacedPods({})


class Reservation(NamedTuple):
    """Nodes that are kept for a request that has waited long. No request behind it in the queue may use them."""

    queue_key: QueueKey
    nodes: frozenset[str]
    # The request has no use for the devices of these nodes, so they stay open to requests that want devices.
    with_unwanted_devices: frozenset[str] = frozenset()
    # The name of the request's account. Priority does not cross accounts, so no request of another is ahead of it.
    account: str | None = None
    # When the time limits on the nodes will have made room for the request.
    starts_at: float | None = None
    # Preemptible work may use the nodes, because the request can stop it again.
    may_stop: bool = False

    def binds(self, queue_key: QueueKey, account: str) -> bool:
        return self.queue_key < queue_key or self.account not in (None, account)

    def closed_to(self, request: Request) -> frozenset[str]:
        has_open_nodes = self.with_unwanted_devices and request.wants_devices
        return self.nodes - self.with_unwanted_devices if has_open_nodes else self.nodes

    def without_backfill(self) -> "Reservation":
        return self._replace(starts_at=None, may_stop=False)


class AllocatedDevice(NamedTuple):
    node: str
    device: Device
    # A tainted device is missing from its node's allocatable ones already, so a claim on it takes no more room.
    is_allocatable: bool


@dataclass(eq=False)
class Snapshot:
    catalog: Catalog = field(default_factory=Catalog)
    policies: dict[str, Policy] = field(default_factory=dict)
    namespaces: dict[str, Labels] = field(default_factory=dict)
    resource_quotas: dict[str, dict[str, ResourceQuota]] = field(default_factory=dict)
    storage: Storage = field(default_factory=Storage)
    dra: DynamicResources = field(default_factory=DynamicResources)
    # Reservations are keyed by the uid of their request.
    reservations: dict[str, Reservation] = field(default_factory=dict)
    # The attempts that have a time limit, are stopping, or are backfill.
    endings: Endings = field(default_factory=Endings)
    # By the uid of the pod, when each of Usher's deleted pods should be gone. So are claims that outlast a pod.
    terminating: dict[Hashable, float] = field(default_factory=dict)
    ordered_nodes: OrderedNodes = field(default_factory=OrderedNodes)
    out_of_stock: set[str] = field(default_factory=set)
    # The maximums of each LimitRange, by namespace and name.
    limit_ranges: dict[str, dict[str, Resources]] = field(default_factory=dict)
    # In these namespaces, admission gives each pod its user and group ids, as OpenShift does.
    namespaces_that_assign_ids: set[str] = field(default_factory=set)
    bad_nodes: BadNodes = field(default_factory=BadNodes)
    # This is the time of the current cycle.
    now: float = 0.0
    # In a search for victims, this is how much later than now the request may start.
    start_delay: float = 0.0

    accounts: Accounts = field(default_factory=Accounts)
    past_use: PastUse = field(default_factory=PastUse)
    # These two are kept only while `accounts.are_tracked`.
    work: WorkIndex = field(default_factory=WorkIndex)
    fair_shares: FairShares = field(default_factory=FairShares)

    node_index: NodeIndex = field(default_factory=NodeIndex)
    quota_usage: QuotaUsage = field(default_factory=QuotaUsage)
    volume_users: VolumeUsers = field(default_factory=VolumeUsers)
    # Inside `without`, this is the usage of the removed pods, which a ResourceQuota's status still counts.
    credit: QuotaUsage | None = None
    # Inside `without`, this is the uid of the request whose pods were removed.
    credited: str | None = None
    # Inside `without`, these are the keys of the removed pods.
    removed: frozenset[Hashable] = frozenset()
    # In a search for victims, these are the pods that have been taken out, by the uid of their request.
    taken_out: Mapping[str, Sequence[Occupant]] = field(default_factory=dict)
    is_emptied: bool = False
    # The question is what kube-scheduler would do. It takes pods one by one, and cares for no model or architecture.
    is_for_kube_scheduler: bool = False
    # A ResourceQuota's status counts pods for a moment after they have gone. If this is set, only the occupants count.
    ignores_quota_status: bool = False
    occupants: dict[Hashable, Occupant] = field(default_factory=dict)
    # The occupants with extended resources that belong to no request, and that Usher therefore cannot stop.
    foreign: dict[Hashable, Occupant] = field(default_factory=dict)
    placed_pods: PlacedPods = _NO_PLACED_PODS
    _emptied_node_index: NodeIndex = field(default_factory=NodeIndex)
    _keys_by_holder: dict[str, set[Hashable]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.placed_pods is _NO_PLACED_PODS:
            self.placed_pods = PlacedPods(self.occupants)

    def node(self, name: str) -> Node | None:
        state = self.node_index.nodes.get(name)
        return state.node if state else None

    def allocated_device(self, allocated: DeviceId) -> AllocatedDevice | None:
        """Returns None unless a claim's device is an accelerator that one of the nodes publishes."""
        name, entry = self.dra.find(allocated) or ("", None)
        if not (entry and (node := self.node(name)) and (device := node.published.by_entry.get(entry.device))):
            return None
        is_of_plugin = any(each.resource == device.resource and not each.dra for each in node.devices)
        return AllocatedDevice(name, device, is_of_plugin or not entry.taints)

    def policies_for(self, requester: Requester) -> list[Policy]:
        labels = self.namespaces.get(requester.namespace, {})
        return [policy for _, policy in sorted(self.policies.items()) if policy.applies_to(requester, labels)]

    def settings_for(self, requester: Requester, name: str) -> PolicySettings:
        labels, longest_grace = self.namespaces.get(requester.namespace, {}), self.catalog.sharing.max_grace_period
        return applied_settings(self.policies.values(), requester, name, labels, longest_grace)

    @property
    def only_daemons(self) -> NodeIndex:
        """The nodes with nothing on them but the pods of DaemonSets."""
        return self.node_index if self.is_emptied else self._emptied_node_index

    @property
    def supply(self) -> Supply:
        return supply_of(self.node_index, self.catalog)

    def update_accounts(self) -> bool:
        """Follows the policies, the namespaces and the catalog. Returns whether the accounts may have changed."""
        if not (self.policies or self.catalog.sharing.preempts):
            accounts = Accounts()
        else:
            models = frozenset(self.supply.possible)
            accounts = Accounts(self.catalog.sharing, dict(self.policies), dict(self.namespaces), models)
        if has_changed := accounts != self.accounts:
            self.accounts = accounts
        return has_changed

    def is_held_by(self, uid: str) -> bool:
        return uid in self._keys_by_holder

    def occupants_held_by(self, uid: str) -> list[Occupant]:
        return [self.occupants[key] for key in self._keys_by_holder.get(uid, ())]

    def headroom(self, pool: Pool) -> int:
        """Returns how many more nodes may be ordered from a pool."""
        ordered = self.ordered_nodes.count(pool, self.credited)
        return max(pool.max_nodes - self.node_index.pool_sizes[pool.name] - ordered, 0)

    def nodes_held_for_waiting(self) -> set[str]:
        """Returns the existing nodes that are held for requests which still wait for new nodes, or for work to stop."""
        holds = (uid for uid, work in self.work.by_uid.items() if work.placed_at is None)
        uids = (*self.ordered_nodes.by_request, *holds)
        return {each.node for uid in uids for each in self.occupants_held_by(uid) if each.node}

    def put_node(self, node: Node) -> None:
        self.node_index.put_node(node)
        self._emptied_node_index.put_node(node.recovered())

    def remove_node(self, name: str) -> None:
        self.node_index.remove_node(name)
        self._emptied_node_index.remove_node(name)

    def set_catalog(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.node_index.memo.clear()
        self._emptied_node_index.memo.clear()
        for state in list(self.node_index.nodes.values()):
            if (node := catalog.identified(state.node)) != state.node:
                self.put_node(node)

    def put_occupant(self, occupant: Occupant) -> None:
        self.remove_occupant(occupant.key)
        self.occupants[occupant.key] = occupant
        if occupant.holder:
            self._keys_by_holder.setdefault(occupant.holder.uid, set()).add(occupant.key)
        if (occupant.holder is None or occupant.holder.orphaned) and "/" in "".join(occupant.footprint.cost):
            self.foreign[occupant.key] = occupant
        if occupant.charged:
            self.quota_usage.charge(occupant, 1)
        if occupant.footprint.volumes:
            self.volume_users.add(occupant)
        if occupant.node:
            self.node_index.add(occupant, occupant.node)
            if not occupant.is_claim:
                self.placed_pods.count(occupant, occupant.node, 1)
            if occupant.is_daemon:
                self._emptied_node_index.add(occupant, occupant.node)

    def remove_occupant(self, key: Hashable) -> Occupant | None:
        if (occupant := self.occupants.pop(key, None)) is None:
            return None
        self.foreign.pop(key, None)
        if occupant.holder:
            keys = self._keys_by_holder[occupant.holder.uid]
            keys.discard(key)
            if not keys:
                del self._keys_by_holder[occupant.holder.uid]
        if occupant.charged:
            self.quota_usage.charge(occupant, -1)
        if occupant.footprint.volumes:
            self.volume_users.remove(occupant)
        if occupant.node:
            self.node_index.remove(occupant, occupant.node)
            if not occupant.is_claim:
                self.placed_pods.count(occupant, occupant.node, -1)
            if occupant.is_daemon:
                self._emptied_node_index.remove(occupant, occupant.node)
        return occupant

    def emptied(self) -> "Snapshot":
        """Returns the cluster with only daemon pods, and with no temporary node problems.

        A request that does not fit this snapshot is stalled: waiting will not help it.
        """
        return Snapshot(
            self.catalog,
            self.policies,
            self.namespaces,
            self.resource_quotas,
            self.storage,
            self.dra,
            accounts=self.accounts,
            node_index=self._emptied_node_index,
            limit_ranges=self.limit_ranges,
            is_emptied=True,
            is_for_kube_scheduler=self.is_for_kube_scheduler,
        )

    @contextmanager
    def without(self, uid: str | None, stays: Callable[[Occupant], bool] = lambda _: False) -> Iterator["Snapshot"]:
        """Removes the real and assumed pods of one request for the duration of the block, except those that stay."""
        if uid is None or uid not in self._keys_by_holder:
            yield self
            return
        taken = [each for each in self.occupants_held_by(uid) if not stays(each)]
        credit = QuotaUsage()
        for occupant in taken:
            self.remove_occupant(occupant.key)
            if occupant.charged and occupant.bound:
                credit.charge(occupant, 1)
        try:
            yield replace(self, credit=credit, credited=uid, removed=frozenset(each.key for each in taken))
        finally:
            for occupant in taken:
                self.put_occupant(occupant)

    @contextmanager
    def without_occupants(self, occupants: Iterable[Occupant]) -> Iterator["Snapshot"]:
        """Removes some occupants for the duration of the block."""
        removed = [each for each in occupants if self.remove_occupant(each.key)]
        try:
            yield replace(self, ignores_quota_status=True) if removed else self
        finally:
            for occupant in removed:
                self.put_occupant(occupant)

    def with_closed(self, nodes: frozenset[str]) -> "Snapshot":
        """Returns a view in which no request may use these nodes, and no reserved node is open to backfill."""
        reservations = {uid: each.without_backfill() for uid, each in self.reservations.items()}
        return replace(self, reservations=reservations | ({"": Reservation(QueueKey(-1000), nodes)} if nodes else {}))

    @contextmanager
    def holding(self, occupants: Iterable[Occupant]) -> Iterator["Snapshot"]:
        """Adds some occupants for the duration of the block."""
        keys = []
        try:
            for occupant in occupants:
                self.put_occupant(occupant)
                keys.append(occupant.key)
            yield self
        finally:
            for key in keys:
                self.remove_occupant(key)
