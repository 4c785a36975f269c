"""Counts a cluster's accelerators with the operator's own code, from its nodes, pods and catalog."""

from usher.accelerators import Device
from usher.api import names
from usher.api.catalog import CatalogStatus, PoolStatus
from usher.api.names import Json
from usher.cli.capacity import Capacity, PoolState, WindowState
from usher.cli.cluster.bad_nodes import read_set_aside
from usher.cli.cluster.published_devices import read_published
from usher.cli.cluster.report import ask_for_report
from usher.cli.errors import CommandError
from usher.client.errors import ClientError
from usher.client.lookup import is_installed
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import CATALOGS, NODES, PODS
from usher.model.cluster.bad_nodes import BadNodes
from usher.model.cluster.catalog import read_catalog
from usher.model.cluster.node import read_node
from usher.model.pods.pod import read_pod
from usher.model.snapshot import Snapshot
from usher.planning.inventory import DeviceCounts, inventory
from usher.scheduling.state import State

_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"


async def read_capacity(api: Api, now: float, namespace: str, seconds: float) -> Capacity:
    warnings, has_usher = [], await is_installed(api)
    try:
        catalog = await api.get(CATALOGS, names.CATALOG_NAME) if has_usher else None
    except ApiError as error:
        _raise_unless_forbidden(error)
        catalog = None
        warnings.append(
            "you may not get assignmentcatalogs, so pools and the models that only a catalog names are missing"
        )
    state = State("")
    snapshot = state.snapshot
    snapshot.now = now
    snapshot.set_catalog(read_catalog(catalog))
    if snapshot.catalog.problem:
        warnings.append(f"the catalog cannot be read: {snapshot.catalog.problem}")

    try:
        async for body in api.list(NODES):
            snapshot.put_node(read_node(body, snapshot.catalog))
    except ApiError as error:
        _raise_unless_forbidden(error)
        if not has_usher:
            raise CommandError(
                "you may not list nodes, and Usher's operator is not installed to count for you"
            ) from error
        return await _from_operator(api, namespace, seconds)

    knows_usage = await read_published(api, state, warnings)
    try:
        async for body in api.list(PODS, fieldSelector=_NOT_ENDED):
            if occupant := read_pod(body).occupant():
                snapshot.put_occupant(occupant)
    except ApiError as error:
        _raise_unless_forbidden(error)
        knows_usage = False
        warnings.append("you may not list pods in all namespaces, so only the totals are known, and not what is free")

    set_aside = []
    try:
        set_aside = [each for each in await read_set_aside(api, now) if snapshot.node(each.node)] if has_usher else []
    except ApiError as error:
        _raise_unless_forbidden(error)
        warnings.append("you may not list configmaps in all namespaces, so nodes that are set aside are not shown")
    except CommandError as error:
        warnings.append(f"{error}, so nodes that are set aside are not shown")
    snapshot.bad_nodes = BadNodes({each.node: each.until for each in set_aside})
    pools = _pools(snapshot, catalog or {}, now)
    skipped = [snapshot.dra.slices[name] for name in sorted(snapshot.dra.skipped)]
    return Capacity(inventory(snapshot), pools, knows_usage, warnings, set_aside, _windows(snapshot), skipped)


def _windows(snapshot: Snapshot) -> list[WindowState]:
    nodes = [state.node for _, state in sorted(snapshot.node_index.nodes.items())]
    windows = sorted(
        (each for each in snapshot.catalog.maintenance if each.end > snapshot.now), key=lambda each: each.start
    )
    return [WindowState(window, [each.name for each in nodes if window.covers(each.labels)]) for window in windows]


async def _from_operator(api: Api, namespace: str, seconds: float) -> Capacity:
    try:
        report = await ask_for_report(api, namespace, "", seconds)
    except (ApiError, ClientError) as error:
        raise CommandError(
            f"you may not list nodes, and asking the operator in the namespace {namespace} failed: {error}"
        ) from error
    counts = [
        DeviceCounts(
            Device(each.name, each.identified, each.vendor, each.variant, each.resource, 0, each.memory_bytes),
            each.free,
            each.used,
            each.unavailable,
            most_free_on_a_node=each.most_free_on_a_node,
            unhealthy=each.unhealthy,
            node_count=each.nodes,
            set_aside=each.set_aside,
            in_maintenance=each.in_maintenance,
            stranded=each.stranded,
        )
        for each in report.accelerators
    ]
    return Capacity(counts, [], knows_usage=True, warnings=[])


def _raise_unless_forbidden(error: ApiError) -> None:
    if error.status != 403:
        raise error


def _pools(snapshot: Snapshot, catalog: Json, now: float) -> list[PoolState]:
    reported = {pool.name: pool for pool in CatalogStatus.model_validate(catalog.get("status") or {}).pools}
    states = []
    for pool in snapshot.catalog.pools.values():
        status = reported.get(pool.name) or PoolStatus(name=pool.name)
        device = next(iter(pool.node.devices), None)
        until = status.out_of_stock_until
        states.append(
            PoolState(
                pool.name,
                device.name if device else "cpu",
                device.count if device else 0,
                snapshot.node_index.pool_sizes[pool.name],
                pool.max_nodes,
                until if until and until > now else None,
                status.message,
            )
        )
    return states
