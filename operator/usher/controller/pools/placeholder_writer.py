"""Creates and deletes placeholder pods, until they are those that the scheduler wants."""

import time
from contextlib import suppress

from usher.api.names import Json
from usher.controller.admission.refusals import classify
from usher.controller.scheduler import Scheduler
from usher.controller.settings import Settings
from usher.kube import kinds
from usher.kube.client import Api
from usher.kube.errors import ApiError, KubeError
from usher.manifests.placeholders import POOL_LABEL, build_keep_node_pod, build_scale_up_pod, build_scale_up_template
from usher.model.pods.pod import Pod
from usher.scheduling.events import PodChanged, PodDeleted

# How often to start again when the cluster changes during the writes.
_TRIES = 8
# How long a pool gets no new placeholder after the API server has refused one, or one has ended on its node.
_PAUSE_SECONDS = 5.0


class PlaceholderWriter:
    def __init__(self, api: Api, scheduler: Scheduler, settings: Settings) -> None:
        self._api, self._scheduler, self._state, self._settings = api, scheduler, scheduler.state, settings
        # By pool, why the API server refuses its placeholders.
        self.problems: dict[str, str] = {}
        self._paused_until: dict[str, float] = {}

    async def reconcile(self) -> None:
        for _ in range(_TRIES):
            if await self._write_changes():
                return

    async def remove_unbound_placeholders(self, uid: str) -> None:
        """Call this before a request's pods take a pool's node. The scale-up pod for that node would order another."""
        state = self._state
        if not state.pods.placeholders or uid not in state.entries:
            return
        nodes = (state.snapshot.node(each.node or "") for each in state.entries[uid].assumed.values())
        pools, unbound = (
            {node.pool for node in nodes if node},
            (pod for pod in state.pods.placeholders.values() if not pod.node),
        )
        if any(pod.footprint.labels.get(POOL_LABEL) in pools for pod in unbound):
            with suppress(KubeError):  # The request's pods matter more, and `reconcile` will try again.
                for _ in range(_TRIES):
                    if await self._delete_those_unbound(state.placeholders.changes(time.time()).delete):
                        return

    async def _write_changes(self) -> bool:
        """Returns False if it stopped because the cluster changed.

        The order matters. An autoscaler must never see more unbound scale-up pods than nodes are needed. Nor may it see
        an empty node that is held, because Karpenter may remove that at once.
        """
        namespace, image = self._settings.namespace, self._settings.placeholder_image
        assigns_ids = namespace in self._state.snapshot.namespaces_that_assign_ids
        room_freed, changes = self._state.changes.room_freed, self._state.placeholders.changes(time.time())
        if not await self._delete_those_unbound(changes.delete):
            return False
        for name, uid, pool, node in changes.keep_node:
            await self._create(build_keep_node_pod(name, namespace, uid, pool, image, node, assigns_ids=assigns_ids))
        for pod in changes.delete:
            if pod.node is not None:
                await self._delete_bound(pod)
        for name, uid, pool, load in changes.scale_up:
            if room_freed != self._state.changes.room_freed:
                return False
            await self._create(build_scale_up_pod(name, namespace, uid, pool, image, load, assigns_ids=assigns_ids))
        for pod, pool in self._state.placeholders.without_claim_templates():
            await self._create_template(build_scale_up_template(pod, pool), pool.name)
        return True

    async def _create_template(self, template: Json, pool: str) -> None:
        if time.monotonic() < self._paused_until.get(pool, 0):
            return
        try:
            await self._api.create(kinds.CLAIM_TEMPLATES, template)
        except ApiError as error:
            # The watch has yet to report it, or it is that of an earlier pod and is about to be collected.
            if error.reason != "AlreadyExists":
                self._note_refusal(pool, error, "the claim templates of its placeholder pods")

    async def _delete_those_unbound(self, pods: list[Pod]) -> bool:
        return all([await self._delete_unbound(pod) for pod in pods if pod.node is None])

    async def _delete_unbound(self, pod: Pod) -> bool:
        """Deletes a pod only if it is unchanged. If it has been bound since, it may be all that keeps its node."""
        options = {"preconditions": {"uid": pod.uid, "resourceVersion": str(pod.version)}}
        try:
            await self._api.call("DELETE", kinds.PODS.path(pod.namespace, pod.name), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            newer = await self._api.get(kinds.PODS, pod.name, pod.namespace)
            if newer and newer["metadata"]["uid"] == pod.uid:
                self._scheduler.apply(PodChanged(newer))
                return False
        self._scheduler.apply(PodDeleted(pod.uid))
        return True

    async def _delete_bound(self, pod: Pod) -> None:
        if pod.ended:
            self._pause(pod.footprint.labels.get(POOL_LABEL, ""))
        reply = await self._api.delete(kinds.PODS, pod.name, pod.namespace, uid=pod.uid)
        if reply and reply.get("kind") == "Pod" and not pod.ended:
            self._scheduler.apply(PodChanged(reply))
        else:
            self._scheduler.apply(PodDeleted(pod.uid))

    async def _create(self, manifest: Json) -> None:
        pool = manifest["metadata"]["labels"][POOL_LABEL]
        if time.monotonic() < self._paused_until.get(pool, 0):
            return
        try:
            self._scheduler.apply(PodChanged(await self._api.create(kinds.PODS, manifest)))
            self.problems.pop(pool, None)
        except ApiError as error:
            self._note_refusal(pool, error, "its placeholder pods")

    def _note_refusal(self, pool: str, error: ApiError, what: str) -> None:
        if (failure := classify(error)).kind == "transient":
            raise error
        self._pause(pool)
        self.problems[pool] = f"the API server refuses {what}: {failure.message}"

    def _pause(self, pool: str) -> None:
        self._paused_until[pool] = time.monotonic() + _PAUSE_SECONDS
