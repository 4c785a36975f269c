"""Releases and evicts the pods of a pod group. Each of these can be repeated."""

from collections.abc import Iterable, Sequence

from usher.api.names import Json
from usher.controller.admission.refusals import classify
from usher.controller.record import Record
from usher.controller.requests.creating import Refused
from usher.controller.requests.pod_writer import PodWriter, for_each
from usher.controller.scheduler import Scheduler
from usher.kube import kinds
from usher.kube.client import STRATEGIC_PATCH, Api
from usher.kube.errors import ApiError
from usher.lifecycle.observed import Refusal
from usher.lifecycle.pod_groups.places import places_of
from usher.manifests.pod_groups import release_patch
from usher.model.pods.pod import Pod
from usher.scheduling.events import PodChanged, PodDeleted


class GroupPodWriter:
    def __init__(self, api: Api, scheduler: Scheduler, pods: PodWriter) -> None:
        self._api, self._scheduler, self._pods = api, scheduler, pods

    async def release(self, record: Record, pods: Sequence[Pod]) -> None:
        """Raises Refused if the API server will not let the group start. Any other error is tried again for ever.

        A release cannot be undone. So if the pods differ, the API server is first asked about one of each kind.
        """
        request, status = record.request, record.stored
        places = {each.uid: each for each in places_of(status)}
        assigned = {each.name: each.assigned for each in status.requirements if each.assigned}
        members = self._scheduler.state.pods.groups.members
        patches = {
            pod.uid: release_patch(request, pod, gate, assigned[places[pod.uid].requirement], places[pod.uid].node)
            for pod in pods
            if (member := members.get(pod.uid)) and (gate := member.gate)
        }
        gated = [pod for pod in pods if pod.uid in patches]
        try:
            if len(one_of_each := {places[pod.uid].requirement: pod for pod in gated}) > 1:
                await for_each(one_of_each.values(), lambda pod: self._patch(pod, patches[pod.uid], dry_run=True))
            await for_each(gated, lambda pod: self._patch(pod, patches[pod.uid]))
        except ApiError as error:
            # Pods that run are not stopped because another cannot join them.
            if classify(error).kind == "transient" or status.phase != "Starting":
                raise
            raise Refused(Refusal("OtherFailure", f"the API server refuses to release a pod: {error}")) from error

    async def evict(self, pods: Iterable[Pod], *, max_grace_seconds: int | None) -> None:
        """An eviction marks a pod as disrupted, which a Job's `podFailurePolicy` can ignore. A deletion does not."""

        async def evict_one(pod: Pod) -> None:
            options: Json = {"preconditions": {"uid": pod.uid}}
            if grace := pod.grace_cut_to(max_grace_seconds):
                options["gracePeriodSeconds"] = grace
            metadata = {"name": pod.name, "namespace": pod.namespace}
            body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
            try:
                await self._api.but(tries=1).call("POST", kinds.PODS.path(pod.namespace, pod.name, "eviction"), body)
            except ApiError as error:
                if "disruption budget" in error.message.lower() or "PodDisruptionBudget" in error.message:
                    # Otherwise a budget would let its owner get round a guarantee, a time limit or a hold.
                    await self._pods.delete([pod], max_grace_seconds=max_grace_seconds)
                    return
                if error.status not in (404, 409):
                    raise
            await self._read_again(pod)

        await for_each(pods, evict_one)

    async def _patch(self, pod: Pod, patch: Json, *, dry_run: bool = False) -> None:
        path, params = kinds.PODS.path(pod.namespace, pod.name), {"dryRun": "All"} if dry_run else None
        try:
            reply = await self._api.call("PATCH", path, patch, params=params, content_type=STRATEGIC_PATCH)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            # The pod has changed or gone. If it still needs releasing, a later step does that with what it has now.
            await self._read_again(pod)
            if (latest := self._scheduler.state.pods.by_uid.get(pod.uid)) is None or latest.state.gated:
                raise ApiError(409, "Conflict", f"the pod {pod.name} changed as it was being released") from error
        else:
            if not dry_run:
                self._scheduler.apply(PodChanged(reply))

    async def _read_again(self, pod: Pod) -> None:
        found = await self._api.get(kinds.PODS, pod.name, pod.namespace)
        self._scheduler.apply(
            PodChanged(found) if found and found["metadata"]["uid"] == pod.uid else PodDeleted(pod.uid)
        )
