"""Makes sure that each started request has its Service, and that each server has its token."""

import asyncio
import logging
import time
from collections.abc import Mapping

from usher.api import names
from usher.api.names import Json
from usher.controller.record import Record
from usher.controller.requests.creating import LAG_SECONDS, Creator, Refused
from usher.controller.servers.tokens import Tokens
from usher.kube import backoff, kinds
from usher.kube.client import Api
from usher.lifecycle.attempt import pod_count
from usher.lifecycle.observed import Refusal
from usher.manifests.metadata import owner_uid
from usher.manifests.services_and_claims import build_service, build_token_secret

logger = logging.getLogger(__name__)

# Something may delete a Service as fast as it is made, as a controller that prunes does. The pause then grows.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0
_FORGOTTEN_AFTER = 2 * _LONGEST_PAUSE
# How long a pod that does not wait for its Service may be without one.
_DUE_SECONDS = 10.0


def pods_wait_for_service(record: Record) -> bool:
    """A session of one pod does not wait, because creating its Service takes longer than creating the pod."""
    return record.request.session is None or pod_count(record.stored) != 1


class Services:
    def __init__(self, api: Api, creator: Creator, tokens: Tokens, records: Mapping[str, Record]) -> None:
        self._api, self._creator, self._tokens, self._records = api, creator, tokens, records
        # The uid of each Service's request, by the uid of the Service.
        self.owners: dict[str, str] = {}
        self._requests_with_service: set[str] = set()

    def put(self, body: Json) -> None:
        if (owner := owner_uid(body)) and (uid := body["metadata"]["uid"]) not in self.owners:
            self.owners[uid] = owner
            self._requests_with_service.add(owner)

    def remove(self, uid: str) -> tuple[Record, float] | None:
        """Returns the request that has lost its Service, and how long to wait before making another."""
        owner = self.owners.pop(uid, "")
        self._requests_with_service.discard(owner)
        if (record := self._records.get(owner)) is None:
            return None
        now = time.monotonic()
        earlier = record.services_lost if now - record.service_lost_at < _FORGOTTEN_AFTER else 0
        record.services_lost, record.service_lost_at = earlier + 1, now
        return record, backoff.pause_after(earlier, _FIRST_PAUSE, _LONGEST_PAUSE)

    def is_missing(self, record: Record) -> bool:
        if record.request.is_as_written:
            return False
        stored = record.stored
        is_under_way = record.status.phase in ("Starting", "Running") and record.status.attempt == stored.attempt
        if not is_under_way or record.service_attempt == stored.attempt:
            return False
        has_one = record.request.uid in self._requests_with_service
        return stored.phase == "Starting" or (stored.phase == "Running" and not has_one)

    def due_at(self, record: Record) -> float:
        return (record.stored.placed_at or 0) + _DUE_SECONDS

    async def ensure_service(self, record: Record) -> None:
        """Raises Refused, if the pods have been waiting for the Service."""
        attempt = record.stored.attempt
        try:
            await self._create(record)
        except Refused as refused:
            if record.stored.phase == "Starting" and pods_wait_for_service(record):
                raise
            # The pods are already running, and that matters more than their DNS names.
            fields = record.request.log_fields | {"error": str(refused)}
            logger.warning("a running request has no Service", extra={"fields": fields})
        record.service_attempt = attempt

    async def _create(self, record: Record) -> None:
        request = record.request
        if request.server and record.stored.phase == "Starting":
            await self._creator.create(kinds.SECRETS, build_token_secret(request, await self._tokens.of(request.uid)))
        service = build_service(request, record.stored)
        name, deadline = service["metadata"]["name"], time.monotonic() + LAG_SECONDS
        while await self._creator.create(kinds.SERVICES, service) is None:
            found = await self._api.get(kinds.SERVICES, name, request.namespace)
            if found and owner_uid(found) == request.uid:
                if changes := {key: value for key, value in service["spec"].items() if found["spec"].get(key) != value}:
                    await self._api.patch(kinds.SERVICES, name, request.namespace, {"spec": changes})
                return
            if found and _is_restored(found, service):
                await self._adopt(found, service)
                return
            # The garbage collector will soon remove the Service of a deleted request that had the same name.
            is_left_over = found is None or owner_uid(found) not in (None, *self._records)
            if not is_left_over or time.monotonic() > deadline:
                message = (
                    f"metadata.name: the Service {name} exists and is not this request's;"
                    " delete that Service, or create the request under another name"
                )
                raise Refused(Refusal("OtherFailure", message))
            await asyncio.sleep(0.5)

    async def _adopt(self, found: Json, service: Json) -> None:
        metadata = {key: service["metadata"][key] for key in ("labels", "ownerReferences")}
        metadata["resourceVersion"] = found["metadata"]["resourceVersion"]
        name, namespace = found["metadata"]["name"], found["metadata"]["namespace"]
        await self._api.patch(kinds.SERVICES, name, namespace, {"metadata": metadata, "spec": service["spec"]})


def _is_restored(found: Json, service: Json) -> bool:
    """Whether Usher made a Service for a request of this kind and name, and a restore has since dropped its owner."""
    metadata, labels = found["metadata"], service["metadata"]["labels"]
    if metadata.get("ownerReferences") or metadata.get("deletionTimestamp"):
        return False
    return all((metadata.get("labels") or {}).get(key) == labels[key] for key in (names.KIND_LABEL, names.NAME_LABEL))
