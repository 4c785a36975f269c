"""A simulated node autoscaler with its cloud: it orders machines, boots them and removes the empty ones."""

import asyncio
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from usher.api.names import Json
from usher.kube.client import Api
from usher.kube.errors import ApiError, KubeError
from usher.kube.informer import Informer
from usher.kube.kinds import CATALOGS, DEVICE_CLASSES, NODES, PODS, RESOURCE_CLAIMS, RESOURCE_SLICES, Kind
from usher.model.cluster.catalog import Catalog, read_catalog
from usher.sandbox import dra_pools, scaling, slices
from usher.sandbox.cloud import Cloud
from usher.sandbox.scaling import NodeWithPods

_SCAN_SECONDS = 0.2
_DELETION_TAINT = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}


@dataclass
class _Machine:
    pool: str
    # The Node as it will be once its devices are advertised. It registers without them at first.
    node_with_devices: Json
    # What its DRA drivers will publish.
    cards: list[slices.Cards]
    ordered_at: float
    registered_at: float | None = None
    seen: bool = False
    advertised: bool = False
    seen_with_devices: bool = False
    empty_since: float | None = None


class Autoscaler:
    """Grows and shrinks the catalog's `spec.pools`, or the given `pools`, which have the same form."""

    def __init__(self, api: Api, cloud: Cloud, pools: Sequence[Json] | None = None) -> None:
        self.cloud = cloud
        # How many machines of each pool have been ordered and removed so far.
        self.ordered: Counter[str] = Counter()
        self.removed: Counter[str] = Counter()
        self._api = api
        self._given_pools = pools
        self._machines: dict[str, _Machine] = {}
        self._serial = itertools.count()
        self._catalogs, self._nodes, self._pods = (Informer(api, kind) for kind in (CATALOGS, NODES, PODS))
        self._slices, self._claims = Informer(api, RESOURCE_SLICES), Informer(api, RESOURCE_CLAIMS)
        self._catalog = Catalog()
        self._has_dra = False
        self._installed: set[str] = set()

    async def run(self) -> None:
        groups = (await self._api.call("GET", "/apis"))["groups"]
        self._has_dra = any(each["groupVersion"] == slices.API_VERSION for one in groups for each in one["versions"])
        of_dra = (self._slices, self._claims) if self._has_dra else ()
        async with asyncio.TaskGroup() as group:
            for informer in (self._catalogs, self._nodes, self._pods, *of_dra):
                group.create_task(informer.run())
                await informer.listed.wait()
            while True:
                with suppress(KubeError):  # The next scan starts over.
                    await self._scan()
                await asyncio.sleep(_SCAN_SECONDS)

    def _pools(self) -> Sequence[Json]:
        if self._given_pools is not None:
            return self._given_pools
        catalogs = self._catalogs.by_uid.values()
        return [pool for catalog in catalogs for pool in catalog.get("spec", {}).get("pools") or ()]

    async def _scan(self) -> None:
        pools = self._pools()
        if not pools and not self._machines:
            return
        self._catalog = read_catalog(next(iter(self._catalogs.by_uid.values()), None))
        if self._has_dra:
            await self._install_classes(pools)
        present = {node["metadata"]["name"]: node for node in self._nodes.by_uid.values()}
        for name, machine in list(self._machines.items()):
            if machine.seen and name not in present:
                del self._machines[name]
            machine.seen = name in present
        claims = {
            (each["metadata"]["namespace"], each["metadata"]["name"]): each for each in self._claims.by_uid.values()
        }
        pods = [dra_pools.with_claimed(pod, claims) for pod in self._pods.by_uid.values()]
        hosts = self._hosts(present, pods)
        headroom = {pool["name"]: self._headroom(pool, hosts) for pool in pools}
        waiting = filter(scaling.wants_a_node, pods)
        for pool in scaling.pack(waiting, list(hosts.values()), pools, headroom, self._new_host):
            self._order(pool, present)
        for name, machine in list(self._machines.items()):
            if not machine.advertised:
                await self._boot(name, machine)
            elif name in present:
                await self._remove_if_idle(present[name], machine, hosts[name])

    def _hosts(self, present: dict[str, Json], pods: list[Json]) -> dict[str, NodeWithPods]:
        published = defaultdict(list)
        for each in self._slices.by_uid.values():
            published[each["spec"].get("nodeName")].append(each)
        hosts = {
            name: NodeWithPods(dra_pools.with_published(node, published[name], self._catalog.drivers))
            for name, node in present.items()
        }
        # Count a new node with its devices before they show. Otherwise the pod that waits for it would order another.
        for name, machine in self._machines.items():
            if machine.seen_with_devices:
                continue
            upcoming = self._when_booted(machine)
            promised = upcoming.node["status"]["allocatable"].keys()
            machine.seen_with_devices = name in hosts and promised <= hosts[name].node["status"]["allocatable"].keys()
            if not machine.seen_with_devices:
                hosts[name] = upcoming
        for pod in filter(scaling.is_considered, pods):
            if host := hosts.get(pod["spec"].get("nodeName")):
                host.pods.append(pod)
        return hosts

    def _machine(self, pool: Json, name: str) -> _Machine:
        cards = dra_pools.cards_of(pool, self._catalog)
        node = scaling.new_node(pool, name, without=cards)
        return _Machine(pool["name"], node, list(cards.values()) if self._has_dra else [], time.monotonic())

    def _when_booted(self, machine: _Machine) -> NodeWithPods:
        published = slices.resource_slices(machine.node_with_devices["metadata"]["name"], machine.cards)
        return NodeWithPods(dra_pools.with_published(machine.node_with_devices, published, self._catalog.drivers))

    def _new_host(self, pool: Json) -> NodeWithPods:
        return self._when_booted(self._machine(pool, f"{pool['name']}-template"))

    def _headroom(self, pool: Json, hosts: dict[str, NodeWithPods]) -> int:
        labels = (host.node["metadata"].get("labels") or {} for host in hosts.values())
        size = sum(pool["labels"].items() <= of_node.items() for of_node in labels)
        given = sum(machine.pool == pool["name"] for machine in self._machines.values())
        return int(min(pool["maxNodes"] - size, self.cloud.stock.get(pool["name"], math.inf) - given))

    def _order(self, pool: Json, present: dict[str, Json]) -> None:
        stem = pool["name"][:48]  # The name must also fit the hostname label.
        name = next(name for number in self._serial if (name := f"{stem}-new-{number}") not in present)
        self._machines[name] = self._machine(pool, name)
        self.ordered[pool["name"]] += 1

    async def _boot(self, name: str, machine: _Machine) -> None:
        status = machine.node_with_devices["status"]
        try:
            if machine.registered_at is None and time.monotonic() >= machine.ordered_at + self.cloud.boot_seconds:
                plain = {resource: amount for resource, amount in status["allocatable"].items() if "/" not in resource}
                bare = status | {"capacity": plain, "allocatable": plain}
                await self._api.create(NODES, machine.node_with_devices | {"status": bare})
                machine.registered_at = time.monotonic()
            elif machine.registered_at and time.monotonic() >= machine.registered_at + self.cloud.device_seconds:
                devices = {"capacity": status["capacity"], "allocatable": status["allocatable"]}
                node = await self._api.patch(NODES, name, None, {"status": devices}, subresource="status")
                await self._publish(node, machine.cards)
                machine.advertised = True
        except ApiError as error:
            if error.is_transient:
                raise
            if error.status == 409:  # The reply to an earlier try was lost.
                machine.registered_at = time.monotonic()
            else:  # The Node was deleted, or the pool describes an invalid one. The machine has failed to start.
                del self._machines[name]

    async def _publish(self, node: Json, cards: list[slices.Cards]) -> None:
        for body in slices.resource_slices(node["metadata"]["name"], cards, node["metadata"]["uid"]):
            await self._create_once(RESOURCE_SLICES, body)

    async def _install_classes(self, pools: Sequence[Json]) -> None:
        """A driver's chart is installed before its first node exists, and a claim needs its class to be tried."""
        wanted = {each.driver for pool in pools for each in dra_pools.cards_of(pool, self._catalog).values()}
        for driver in sorted(wanted - self._installed):
            for body in slices.device_classes([driver], {driver: self._catalog.drivers[driver].device_class}):
                await self._create_once(DEVICE_CLASSES, body)
            self._installed.add(driver)

    async def _create_once(self, kind: Kind, body: Json) -> None:
        try:
            await self._api.create(kind, body)
        except ApiError as error:
            if error.status != 409:
                raise

    async def _remove_if_idle(self, node: Json, machine: _Machine, host: NodeWithPods) -> None:
        name, taints = node["metadata"]["name"], node["spec"].get("taints") or []
        if host.is_needed():
            machine.empty_since = None
        elif machine.empty_since is None:
            machine.empty_since = time.monotonic()
        idle = machine.empty_since is not None and time.monotonic() >= machine.empty_since + self.cloud.idle_seconds
        if idle and _DELETION_TAINT in taints:
            if await self._api.delete(NODES, name, uid=node["metadata"]["uid"]):
                self.removed[machine.pool] += 1
        elif idle != (_DELETION_TAINT in taints):
            # Taint the node one scan before deleting it, so that it is kept if a pod is being bound to it right now.
            taints = [*taints, _DELETION_TAINT] if idle else [taint for taint in taints if taint != _DELETION_TAINT]
            guard = {"resourceVersion": node["metadata"]["resourceVersion"]}
            await self._api.patch(NODES, name, None, {"metadata": guard, "spec": {"taints": taints}})
