"""Reads what kube-scheduler goes by: the nodes, every pod, and whatever else the pods in question refer to."""

import asyncio
import gc
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from usher.api.names import Json
from usher.kube import kinds
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import Kind
from usher.kube.long_lists import list_ahead
from usher.model.cluster import storage
from usher.model.pods.resources import pod_requests
from usher.model.pods.volumes import read_pod_volumes
from usher.model.policies.resource_quota import read_resource_quota
from usher.planning.pods.scheduler_view import ALL_CLAIMS, SchedulerView

Progress = Callable[[str], None]

_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"
_PODS_PER_MESSAGE = 2000
# For each kind, this is the field of `Storage` that keeps it, and what is kept of it.
_STORAGE: dict[Kind, tuple[str, Callable[[Json], object]]] = {
    # Usher keeps its own requests from the homes of other users, and kube-scheduler does not.
    kinds.CLAIMS: ("claims", lambda body: storage.read_claim(body)._replace(user=None)),
    kinds.VOLUMES: ("volumes", storage.read_volume),
    kinds.STORAGE_CLASSES: ("classes", storage.read_storage_class),
    kinds.CSI_DRIVERS: ("drivers", storage.read_csi_driver),
    kinds.CSI_NODES: ("node_drivers", storage.read_csi_node),
    kinds.STORAGE_CAPACITIES: ("capacities", storage.read_capacity),
    kinds.VOLUME_ATTACHMENTS: ("attachments", storage.read_attachment),
}


class ClusterReader:
    def __init__(self, api: Api, namespace: str, say: Progress) -> None:
        self._api, self._namespace, self._say = api, namespace, say
        self._counts = Counter[Kind]()
        self.view = SchedulerView()
        # Each says what could not be read, and what follows from that.
        self.warnings: list[str] = []

    async def read_for(self, pods: Sequence[Json]) -> None:
        reads = [self._nodes(pods), self._pods(), self._namespaces(), self._quotas()]
        if any(map(read_pod_volumes, pods)):
            reads.append(self._storage())
        gc.disable()  # Parsing makes no circles of references, and looking for them would slow it a great deal.
        try:
            results = await asyncio.gather(*reads, return_exceptions=True)
        finally:
            gc.enable()
        for result in results:
            if isinstance(result, BaseException):
                raise result
        by_namespace_labels = any("namespaceSelector" in str(each["spec"].get("affinity")) for each in pods)
        if by_namespace_labels and kinds.NAMESPACES.name in self.view.unread:
            self.warnings.append("you may not list namespaces, so the pod's namespaceSelector is not fully checked")
        if kinds.NODES.name in self.view.unread:
            self.warnings = [
                "you may not list nodes, so this is only what the pod and its events say. For the exact reason and a"
                " checked fix, ask for the right to list nodes, and pods in all namespaces"
            ]

    async def _nodes(self, pods: Sequence[Json]) -> None:
        """Slices also show why a pod that asks for a plugin's resource cannot have a driver's devices."""
        has_claims = any(each["spec"].get("resourceClaims") for each in pods)
        if has_claims or any(self.view.snapshot.catalog.devices_in(pod_requests(each["spec"])) for each in pods):
            await self._read(kinds.RESOURCE_SLICES, None, self.view.add_slice)
        await self._read(kinds.NODES, None, self.view.add_node)
        if has_claims:
            await self._resource_claims()

    async def _resource_claims(self) -> None:
        view = self.view
        view.snapshot.dra.is_watched = True
        await self._read(kinds.DEVICE_CLASSES, None, view.add_device_class)
        await self._read(kinds.CLAIM_TEMPLATES, self._namespace, view.add_claim_template)
        has_all = await self._read(kinds.RESOURCE_CLAIMS, None, view.add_claim)
        if missing := [kind.plural for kind in kinds.DRA if kind.name in view.unread]:
            self.warnings.append(
                f"you may not list all {', '.join(missing)}, so the pod's claims are not fully checked"
            )
        if not has_all and await self._read(kinds.RESOURCE_CLAIMS, self._namespace, view.add_claim):
            view.unread ^= {kinds.RESOURCE_CLAIMS.name, ALL_CLAIMS}

    async def _pods(self) -> None:
        if not await self._read(kinds.PODS, None, self.view.add_pod, fieldSelector=_NOT_ENDED):
            await self._read(kinds.PODS, self._namespace, self.view.add_pod, fieldSelector=_NOT_ENDED)
            self.warnings.append(
                "you may not list pods in all namespaces, so Usher knows what the nodes have, but not what is free"
            )

    async def _namespaces(self) -> None:
        def put(body: Json) -> None:
            self.view.snapshot.namespaces[body["metadata"]["name"]] = body["metadata"].get("labels") or {}

        if not await self._read(kinds.NAMESPACES, None, put):
            put({"metadata": {"name": self._namespace, "labels": {"kubernetes.io/metadata.name": self._namespace}}})

    async def _quotas(self) -> None:
        def put(body: Json) -> None:
            quotas = self.view.snapshot.resource_quotas.setdefault(self._namespace, {})
            quotas[body["metadata"]["name"]] = read_resource_quota(body)

        await self._read(kinds.RESOURCE_QUOTAS, self._namespace, put)

    async def _storage(self) -> None:
        def put(kind: Kind, body: Json) -> None:
            (field, read), metadata = _STORAGE[kind], body["metadata"]
            key = (metadata["namespace"], metadata["name"]) if kind.namespaced else metadata["name"]
            getattr(self.view.snapshot.storage, field)[key] = read(body)

        missing = []
        for kind in _STORAGE:
            # The claims of other namespaces matter only for how many volumes their nodes have attached.
            if not await self._read(kind, None, partial(put, kind)):
                if kind is kinds.CLAIMS and await self._read(kind, self._namespace, partial(put, kind)):
                    self.view.unread.discard(kind.name)
                else:
                    self.view.snapshot.storage.unwatched.add(kind.name)
                    missing.append(kind.plural)
        if missing:
            self.warnings.append(f"you may not list {', '.join(missing)}, so the pod's volumes are not fully checked")

    async def _read(self, kind: Kind, namespace: str | None, put: Callable[[Json], None], **params: str) -> bool:
        """Returns False, and notes the kind as unread, if the user may not list it or the cluster lacks it."""
        try:
            async for body in list_ahead(self._api, kind, namespace, params):
                put(body)
                self._counts[kind] += 1
                if kind is kinds.PODS and self._counts[kind] % _PODS_PER_MESSAGE == 0:
                    self._say(f"Read {self._counts[kinds.NODES]:,} nodes and {self._counts[kind]:,} pods so far")
        except ApiError as error:
            if error.status != 403 and not (error.status == 404 and kind in kinds.DRA):
                raise
            self.view.unread.add(kind.name)
            return False
        return True
