"""Carries out what a step asks for, in the right order. The step's status has been stored by now."""

from usher.controller.pools.placeholder_writer import PlaceholderWriter
from usher.controller.record import Record
from usher.controller.requests.claim_templates import ClaimTemplates
from usher.controller.requests.group_pod_writer import GroupPodWriter
from usher.controller.requests.pod_writer import PodWriter
from usher.controller.requests.services import Services, pods_wait_for_service
from usher.controller.requests.status_owner import StatusOwner
from usher.kube.errors import KubeError
from usher.lifecycle.observed import Step
from usher.model.requests.request import Request


class Actions:
    def __init__(
        self,
        statuses: StatusOwner,
        pods: PodWriter,
        group_pods: GroupPodWriter,
        services: Services,
        placeholders: PlaceholderWriter,
        claim_templates: ClaimTemplates,
    ) -> None:
        self.services, self._group_pods, self._claim_templates = services, group_pods, claim_templates
        self._statuses, self._pods, self._placeholders = statuses, pods, placeholders

    async def carry_out(self, record: Record, step: Step) -> None:
        """Raises Refused."""
        planned = record.request
        try:
            if step.delete:
                # An idle server can become busy at any moment, so its deletion is not repeated without a new step.
                stopping = step.status.stopping
                is_idle, most = (stopping.reason == "Idle", stopping.max_grace_seconds) if stopping else (False, None)
                if planned.is_as_written:
                    await self._group_pods.evict(step.delete, max_grace_seconds=most)
                else:
                    await self._pods.delete(step.delete, once=is_idle, max_grace_seconds=most)
        except KubeError:
            # An old pod that cannot be deleted does not hold up the new attempt.
            await self._start(record, planned, step)
            raise
        await self._start(record, planned, step)

    async def _start(self, record: Record, planned: Request, step: Step) -> None:
        if step.create:
            await self._placeholders.remove_unbound_placeholders(record.request.uid)
            if self.services.is_missing(record) and pods_wait_for_service(record):
                await self.services.ensure_service(record)
            if record.request is planned:
                await self._claim_templates.create(record)
            # An edit that has come during these calls has not been planned, and gets a step of its own.
            if record.request is planned:
                with self._statuses.creating_pods(record):
                    await self._pods.create(record, step.create)
        elif step.release and planned.is_as_written:
            await self._placeholders.remove_unbound_placeholders(planned.uid)
            if record.request is planned and record.status is step.status:
                with self._statuses.creating_pods(record):
                    await self._group_pods.release(record, step.release)
        elif step.release:
            await self._pods.release(record, step.release)
