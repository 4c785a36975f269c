"""Sends each watch event to the part of the controller that keeps objects of its kind."""

from collections.abc import Collection

from usher.api.names import Json
from usher.controller.arrays.reconciler import ArrayReconciler
from usher.controller.requests.reconciler import Reconciler
from usher.controller.requests.services import Services
from usher.controller.requests.status_owner import StatusOwner
from usher.controller.scheduler import Scheduler
from usher.kube import kinds
from usher.kube.kinds import Kind
from usher.scheduling.events import ObjectChanged, PodChanged, PodDeleted

WATCHED = (
    kinds.CATALOGS,
    kinds.POLICIES,
    kinds.NAMESPACES,
    kinds.NODES,
    kinds.PODS,
    kinds.SERVERS,
    kinds.SESSIONS,
    kinds.ARRAYS,
    kinds.WORKLOADS,
    kinds.JOBS,
    kinds.RESOURCE_QUOTAS,
    kinds.LIMIT_RANGES,
    kinds.RUNTIME_CLASSES,
    kinds.CLAIMS,
    kinds.VOLUMES,
    kinds.STORAGE_CLASSES,
    kinds.SERVICES,
    *kinds.OPTIONAL,
    *kinds.DRA,
)


class Router:
    def __init__(
        self,
        scheduler: Scheduler,
        reconciler: Reconciler,
        statuses: StatusOwner,
        services: Services,
        arrays: ArrayReconciler,
    ) -> None:
        self._scheduler, self._reconciler, self._statuses, self._services = scheduler, reconciler, statuses, services
        self._arrays = arrays
        scheduler.state.snapshot.dra.is_watched = True
        # These kinds are kept whole, by name, because their statuses are written.
        self.bodies: dict[Kind, dict[str, Json]] = {kinds.CATALOGS: {}, kinds.POLICIES: {}}
        # The namespace and name of each uid, and the uid that now has each namespace and name.
        self._names: dict[Kind, dict[str, tuple[str, str]]] = {kind: {} for kind in WATCHED}
        self._current: dict[tuple[Kind, str, str], str] = {}
        # A fresh read can be ahead of the watch, whose older events must then be dropped.
        self._versions: dict[tuple[Kind, str, str], int] = {}

    def uids(self, kind: Kind) -> Collection[str]:
        if kind == kinds.PODS:
            return set(self._scheduler.state.pods.by_uid)
        if kind == kinds.SERVICES:
            return set(self._services.owners)
        if kind == kinds.ARRAYS:
            return self._arrays.uids
        if kind.name in kinds.REQUEST_KINDS:
            return {uid for uid, record in self._statuses.records.items() if record.request.kind == kind.name}
        return set(self._names[kind])

    def cannot_watch(self, kind: Kind) -> None:
        if kind in kinds.DRA:
            self._scheduler.state.snapshot.dra.is_watched = False
        if kind != kinds.ARRAYS:
            self._scheduler.state.snapshot.storage.unwatched.add(kind.name)

    def uid_of(self, kind: Kind, namespace: str, name: str) -> str | None:
        """For the kinds other than pods, Services and requests."""
        return self._current.get((kind, namespace, name))

    def is_news(self, kind: Kind, metadata: Json) -> bool:
        """Whether an object is newer than the one that is kept. It is not for Services or requests."""
        version = int(metadata["resourceVersion"])
        if kind == kinds.PODS:
            pod = self._scheduler.state.pods.by_uid.get(metadata["uid"])
            return pod is None or version > pod.version
        return version > self._versions.get((kind, metadata.get("namespace") or "", metadata["name"]), 0)

    def changed(self, kind: Kind, body: Json) -> None:
        if kind == kinds.PODS:
            self._scheduler.apply(PodChanged(body))
        elif kind == kinds.SERVICES:
            self._services.put(body)
        elif kind == kinds.ARRAYS:
            self._arrays.array_changed(body)
        elif kind.name in kinds.REQUEST_KINDS:
            body["kind"] = kind.name
            self._reconciler.request_changed(body)
        elif self.is_news(kind, metadata := body["metadata"]):
            name = self._names[kind][metadata["uid"]] = (metadata.get("namespace") or "", metadata["name"])
            self._current[kind, *name], self._versions[kind, *name] = metadata["uid"], int(metadata["resourceVersion"])
            self._object_changed(kind, *name, body)

    def deleted(self, kind: Kind, uid: str, body: Json | None) -> None:
        if kind == kinds.PODS:
            self._scheduler.apply(PodDeleted(uid, body))
        elif kind == kinds.SERVICES:
            self._reconciler.service_deleted(uid)
        elif kind == kinds.ARRAYS:
            self._arrays.array_deleted(uid)
        elif kind.name in kinds.REQUEST_KINDS:
            self._reconciler.request_deleted(uid)
        # After a gap in a watch, an object that was replaced by another of its name is reported as gone only later.
        elif (name := self._names[kind].pop(uid, None)) and self._current.get((kind, *name)) == uid:
            del self._current[kind, *name], self._versions[kind, *name]
            self._object_changed(kind, *name, None)

    def _object_changed(self, kind: Kind, namespace: str, name: str, body: Json | None) -> None:
        if kind in self.bodies and body:
            self.bodies[kind][name] = body
        elif kind in self.bodies:
            self.bodies[kind].pop(name, None)
        snapshot = self._scheduler.state.snapshot
        catalog, policy, labels = snapshot.catalog, snapshot.policies.get(name), snapshot.namespaces.get(name)
        self._scheduler.apply(ObjectChanged(kind.name, namespace, name, body))
        if snapshot.catalog is not catalog:
            self._reconciler.catalog_changed()
        elif kind == kinds.POLICIES and (latest := snapshot.policies.get(name)) != policy:
            if versions := [each for each in (policy, latest) if each and each.has_settings]:
                self._reconciler.settings_changed(
                    lambda who: any(
                        each.applies_to(who, snapshot.namespaces.get(who.namespace, {})) for each in versions
                    )
                )
        elif (
            kind == kinds.NAMESPACES
            and snapshot.namespaces.get(name) != labels
            and any(each.has_settings and each.namespace_selector for each in snapshot.policies.values())
        ):
            self._reconciler.settings_changed(lambda who: who.namespace == name)
