"""Announces what a written status has changed, with a log line, a Kubernetes Event and the counters."""

import logging
import re
import secrets
import time
from functools import partial

from usher.api import names
from usher.api.fields import one_line, to_timestamp
from usher.api.names import Json
from usher.api.status import RequestStatus, RequirementStatus
from usher.controller.telemetry.evictions import new_eviction
from usher.controller.telemetry.metrics import Metrics
from usher.controller.work_queue import WorkQueue
from usher.kube import kinds
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.model.pods.owner import Owner
from usher.model.requests.naming import dns_label
from usher.model.requests.request import Request

logger = logging.getLogger(__name__)

_LOG_EVENTS = {
    names.SERVER: "assign_server_event",
    names.SESSION: "assign_session_event",
    names.WORKLOAD: "assign_workload_event",
}
# When this much routine work is waiting, new Events are dropped, so that memory stays bounded.
_LONGEST_BACKLOG = 50_000


def outcome_name(outcome: str) -> str:
    word = "Succeeded" if outcome == "Assigned" else outcome
    return "ASSIGNMENT_OUTCOME" + re.sub("([A-Z])", r"_\1", word).upper()


class Announcements:
    def __init__(self, api: Api, work_queue: WorkQueue, metrics: Metrics, identity: str) -> None:
        self._api, self._work_queue, self._metrics, self._identity = api.but(tries=2), work_queue, metrics, identity

    def status_written(self, request: Request, before: RequestStatus, after: RequestStatus) -> None:
        if request.spec.dry_run:
            return
        self._eviction(request, before, after)
        self._runs(request, before, after)
        placed = after.attempt > before.attempt
        if after.outcome and (placed or _is_new_refusal(before, after)):
            self._assignment(request, after, after.outcome, placed)
        if after.preemption and not before.preemption:
            hold = after.preemption
            fields = {"reason": hold.reason, "requests": hold.requests, "devices": hold.devices}
            logger.info("preempting", extra={"fields": _sharing_fields(request, after) | fields})
            self._post(request, "Normal", "Preempting", after.message or "")
        if after.update and after.update.outcome not in (None, "Assigned", before.update and before.update.outcome):
            if after.group:
                self._post(request, "Warning", "PodsWaiting", after.message or "")
            else:
                self._post(request, "Warning", "EditWaiting", f"the edit has not taken effect: {after.update.message}")
        if after.activity and after.activity.warned and not (before.activity and before.activity.warned):
            when = to_timestamp(int(after.activity.stops_at or 0))
            self._post(
                request, "Warning", "IdleWarning", f"it is idle, and will be suspended at {when} unless it is used"
            )
        if after.held_by and after.held_by != before.held_by:
            self._post(request, "Warning", "Held", f"policy {after.held_by.policy} holds it: {after.held_by.reason}")
        elif before.held_by and not after.held_by:
            self._post(request, "Normal", "Released", f"policy {before.held_by.policy} no longer holds it")
        if after.phase != before.phase and (after.phase == "Failed" or after.idle or after.timed_out):
            self._post(
                request, "Warning" if after.phase == "Failed" else "Normal", after.phase or "", after.message or ""
            )

    def status_refused(self, request: Request, why: str) -> None:
        logger.warning("a status cannot be stored", extra={"fields": request.log_fields | {"error": why}})
        self._post(request, "Warning", "StatusNotStored", why)

    def _eviction(self, request: Request, before: RequestStatus, after: RequestStatus) -> None:
        """Announces an eviction as it begins, because the pods may take minutes to stop."""
        if (eviction := new_eviction(before, after)) is None:
            return
        self._metrics.evictions.labels(request.kind, eviction.reason).inc()
        for model, devices in eviction.devices.items():
            self._metrics.evicted_device_hours.labels(model, eviction.reason).inc(devices * eviction.hours)
        fields = {
            "attempt": before.attempt,
            "reason": eviction.reason,
            "devices": eviction.devices,
            "device_hours": round(sum(eviction.devices.values()) * eviction.hours, 3),
        }
        logger.info("evicted", extra={"fields": _sharing_fields(request, before) | fields})
        self._post(request, "Warning", "Preempted", f"attempt {before.attempt}: {eviction.message}")

    def _runs(self, request: Request, before: RequestStatus, after: RequestStatus) -> None:
        # A pod group can have several entries for one attempt, each about one of its pods.
        announced = {(run.attempt, run.pod if after.group else None) for run in before.history}
        for run in after.history:
            if (run.attempt, run.pod if after.group else None) not in announced:
                if not run.preempted_for:
                    fields = {"attempt": run.attempt, "cause": run.cause, "node": run.node}
                    logger.info("a run ended badly", extra={"fields": request.log_fields | fields})
                    self._post(request, "Warning", run.cause, f"attempt {run.attempt}: {run.message}")
                if after.phase not in ("Failed", "Suspended") or run.attempt < after.attempt:
                    self._metrics.retries.labels(request.kind, run.cause).inc()

    def _assignment(self, request: Request, status: RequestStatus, outcome: str, placed: bool) -> None:
        self._metrics.assignments.labels(request.kind, outcome).inc()
        if placed:
            waited = (status.placed_at or 0) - (status.pending_since or status.placed_at or 0)
            self._metrics.time_to_place.labels(request.kind).observe(max(waited, 0))
            if status.had_fallback:
                self._metrics.fallbacks.labels(request.kind).inc()
        parts = [_describe(each) for each in status.requirements]
        # A session's own fields are those of its first requirement that asks for devices.
        main = next((part for part in parts if part["variant"] != "CPU"), parts[0] if parts else _describe(None))
        fields = {
            "event": _LOG_EVENTS[request.kind],
            "namespace": request.namespace,
            "name": request.name,
            "outcome": outcome_name(outcome),
            "had_fallback": bool(status.had_fallback),
            **main,
        }
        if request.session:
            fields["requirements"] = [
                {"name": each.name, **part} for each, part in zip(status.requirements, parts, strict=True)
            ]
        logger.info("decided", extra={"fields": fields})
        # A request that waits for other work to stop gets the Event Preempting, which has the same message.
        if not status.preemption:
            self._post(request, "Normal" if outcome == "Assigned" else "Warning", outcome, status.message or "")

    def about_node(self, name: str, severity: str, reason: str, message: str) -> None:
        """As with the kubelet's Events, the node's name stands for its uid, and the Event is in `default`."""
        self._post_about({"apiVersion": "v1", "kind": "Node", "name": name, "uid": name}, severity, reason, message)

    def about_owner(self, namespace: str, owner: Owner, severity: str, reason: str, message: str) -> None:
        self._post_about(owner.to_json() | {"namespace": namespace}, severity, reason, one_line(message))

    def _post(self, request: Request, severity: str, reason: str, message: str) -> None:
        subject = {"apiVersion": names.API_VERSION, "kind": request.kind, "name": request.name, "uid": request.uid}
        self._post_about(subject | {"namespace": request.namespace}, severity, reason, message)
        # People who made a Job look at that Job, and may not know that a WorkloadAssignment exists.
        for owner in request.owners[:1]:
            self.about_owner(request.namespace, owner, severity, reason, f"{request.kind} {request.name}: {message}")

    def _post_about(self, subject: Json, severity: str, reason: str, message: str) -> None:
        if self._work_queue.routine_backlog < _LONGEST_BACKLOG:
            self._work_queue.later(object(), partial(self._send, subject, severity, reason, message, int(time.time())))

    async def _send(self, subject: Json, severity: str, reason: str, message: str, when: int, routine: bool) -> None:
        name = f"{dns_label(subject['name'])}.{secrets.token_hex(8)}"
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": subject.get("namespace", "default")},
            "involvedObject": subject,
            "type": severity,
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": to_timestamp(when),
            "lastTimestamp": to_timestamp(when),
            "source": {"component": "usher"},
            "reportingComponent": "usher",
            "reportingInstance": self._identity[:128],
        }
        try:
            await self._api.create(kinds.EVENTS, event)
        except KubeError as error:
            logger.debug("cannot post an Event", extra={"fields": {"error": str(error)}})


def _is_new_refusal(before: RequestStatus, after: RequestStatus) -> bool:
    # A dry run's outcome was never announced.
    is_news = after.outcome != before.outcome or before.phase == "Evaluated"
    is_other_problem = after.group is not None and after.outcome == "OtherFailure" and after.message != before.message
    return after.outcome != "Assigned" and (is_news or is_other_problem)


def _sharing_fields(request: Request, status: RequestStatus) -> Json:
    sharing = status.sharing
    return request.log_fields | {"account": sharing.account if sharing else "", "rank": sharing.rank if sharing else ""}


def _describe(status: RequirementStatus | None) -> Json:
    asked = status.requested if status else None
    return {
        "variant": asked.variant if asked else "",
        "accelerator": asked.accelerator if asked else "",
        "shape": asked.shape if asked else "",
        "version": asked.version if asked else "",
        "assigned_accelerator": status.assigned.accelerator if status and status.assigned else "",
        "attempted": [each.accelerator for each in status.attempted] if status else [],
    }
