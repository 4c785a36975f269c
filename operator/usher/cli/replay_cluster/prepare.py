"""Fits the cluster's objects to a trace, and finds what is probably a mistake before the replay begins."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.cli.errors import CommandError
from usher.cli.manifest_files import Manifest
from usher.cli.replay_cluster.files import namespace_of
from usher.cli.replay_cluster.validation import NAMESPACE, SLICE
from usher.client.views.words import some
from usher.controller.policies.policy_warnings import all_warnings
from usher.controller.pools.catalog_warnings import catalog_warnings
from usher.kube.kinds import DEVICE_CLASSES
from usher.model.pods.occupant import Requester
from usher.model.requests.pod_defaults import read_pod_defaults
from usher.model.snapshot import Snapshot
from usher.replay.jobs import Job
from usher.replay.simulation import DEFAULT_START, replay


class Prepared(NamedTuple):
    objects: list[Json]
    # The Unix time that stands for second 0 of the trace.
    start: float
    warnings: list[str]


def prepare(manifests: Sequence[Manifest], jobs: Sequence[Job], trace_start: float | None) -> Prepared:
    """`trace_start` is None for a trace without dates."""
    requesters = dict.fromkeys(Requester(job.namespace, job.user.casefold(), names.SESSION) for job in jobs)
    given = {each.name for each in manifests if each.body["kind"] == NAMESPACE}
    objects = [namespace_of(name) for name in sorted({each.namespace for each in requesters} - given)]
    objects += (each.body for each in manifests)
    # Only maintenance depends on the date. Without it, a trace gives one result whether it has dates or seconds.
    start, warnings = DEFAULT_START, list[str]()
    for catalog in (each for each in manifests if each.body["kind"] == names.CATALOG):
        warnings += (f"{catalog.source}: {each}" for each in _fit_catalog(catalog.body, trace_start is not None))
        if trace_start is not None and catalog.body.get("spec", {}).get("maintenance"):
            start = trace_start
    snapshot = replay([], objects, start=start).snapshot
    snapshot.update_accounts()
    if snapshot.dra.slices:
        objects += _device_classes(snapshot)
    warnings += _node_warnings(snapshot)
    for manifest in manifests:
        warnings += (f"{manifest.source}: {each}" for each in _warnings_of(manifest, snapshot, list(requesters)))
    return Prepared(objects, start, warnings)


def _device_classes(snapshot: Snapshot) -> list[Json]:
    """A replay takes it that every driver's classes are installed."""
    classes = (name for driver in snapshot.catalog.drivers.values() for name in driver.device_classes)
    return [{"kind": DEVICE_CLASSES.name, "metadata": {"name": name}} for name in classes]


def _fit_catalog(body: Json, has_dates: bool) -> Iterator[str]:
    """Takes out of the catalog what cannot be replayed, and says so."""
    spec = body.get("spec", {})
    yield from catalog_warnings(spec)
    if spec.pop("pools", None):
        yield "spec.pools is left out, because a replay adds no nodes; list the nodes that the pools would add"
    if not has_dates and spec.pop("maintenance", None):
        yield "spec.maintenance is left out, because the trace has no dates"


def _node_warnings(snapshot: Snapshot) -> Iterator[str]:
    nodes = [state.node for state in snapshot.node_index.nodes.values()]
    if closed := [f"{node.name} ({node.unavailable})" for node in nodes if node.unavailable and node.devices]:
        yield f"these nodes take no job for the whole replay, and their devices are not counted: {some(closed)}"
    if not any(node.devices for node in nodes):
        yield "no node has a device, such as nvidia.com/gpu, in status.allocatable or in a ResourceSlice"


def _warnings_of(manifest: Manifest, snapshot: Snapshot, requesters: Sequence[Requester]) -> Iterator[str]:
    """Raises CommandError for an object that the operator could not read."""
    if manifest.body["kind"] == names.CATALOG:
        if problem := snapshot.catalog.problem:
            raise CommandError(f"{manifest.source}: {names.CATALOG} {problem}")
        yield from filter(None, [snapshot.catalog.warning])
    elif manifest.body["kind"] == SLICE:
        if problem := snapshot.dra.skipped.get(manifest.name):
            yield f"{SLICE} {manifest.name} is skipped: {problem}"
    elif manifest.body["kind"] == names.POLICY:
        policy = snapshot.policies[manifest.name]
        templates = (read_pod_defaults(each, snapshot.catalog) for each in policy.settings.pod_defaults)
        if problem := policy.problem or next((each for each in templates if isinstance(each, str)), None):
            raise CommandError(f"{manifest.source}: {names.POLICY} {problem}")
        yield from (f"policy {policy.name}: {each}" for each in all_warnings(policy, manifest.body, snapshot))
        if not any(policy.applies_to(each, snapshot.namespaces[each.namespace]) for each in requesters):
            yield f"policy {policy.name} applies to no job of the trace"
