"""Writes to pods whose reason lapses while they are under way. The API server is scripted, to fix the order."""

import asyncio
import time
from unittest.mock import AsyncMock, Mock

import pytest

from tests.unit import builders as build
from usher.controller.requests.actions import Actions
from usher.controller.requests.creating import Creator
from usher.controller.requests.pod_writer import PodWriter
from usher.controller.requests.reconciler import Reconciler
from usher.controller.requests.services import Services
from usher.controller.requests.status_owner import StatusOwner
from usher.controller.scheduler import Scheduler
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.lifecycle.answers import Answer, Decided
from usher.lifecycle.attempt import unfinished
from usher.lifecycle.transitions import to_stopping
from usher.manifests.pods import build_pods
from usher.planning.plan import plan
from usher.scheduling.events import ObjectChanged, PodChanged

REFUSED = ApiError(403, "Forbidden", 'pods "x" is forbidden: violates PodSecurity')
OVER_QUOTA = ApiError(403, "Forbidden", 'pods "x" is forbidden: exceeded quota: q')
UNAVAILABLE = ApiError(503, "ServiceUnavailable", "try again")


class Placed:
    """A request whose place is written."""

    @classmethod
    async def start(cls, make=lambda cpu: build.session(build.group(cpu=cpu))):
        self = cls()
        self.make, self.work_queue, self.writes = make, Mock(), []
        api, scheduler = Api(Mock(server=""), Mock(request=self._request)), Scheduler("usher-system")
        self.scheduler, self.snapshot = scheduler, scheduler.state.snapshot
        self.statuses, creator = StatusOwner(api, scheduler, Mock()), Creator(api)
        services = Services(api, creator, Mock(), self.statuses.records)
        actions = Actions(self.statuses, PodWriter(api, creator, scheduler), Mock(), services, AsyncMock(), AsyncMock())
        self.reconciler = Reconciler(scheduler, self.statuses, actions, self.work_queue, Mock(), Mock(), Mock(), Mock())
        await self.reconciler.start()
        scheduler.apply(ObjectChanged("Node", "", "a", build.node("a")))
        self.place(1, {})
        self.record.stored = self.advanced()
        assert self.record.stored.phase == "Starting", self.record.stored.message
        return self

    def receive(self, generation, status):
        body = self.make(generation) | {"status": status}
        body["metadata"] |= {"uid": "u", "generation": generation, "resourceVersion": str(generation)}
        self.reconciler.request_changed(body)
        self.record = self.statuses.records["u"]

    def place(self, generation, status):
        self.receive(generation, status)
        answer = Answer(generation, self.record.status.attempt, Decided(plan(self.record.request, self.snapshot)))
        self.reconciler.take_answers({"u": [answer]}, time.time())

    def advanced(self):
        return self.statuses.advance_in_memory(self.record, time.time()).status

    def add_pods(self):
        for pod in build_pods(self.record.request, self.record.status, unfinished(self.record.status)):
            pod["metadata"] |= {"uid": pod["metadata"]["name"], "resourceVersion": "1"}
            self.scheduler.apply(PodChanged(pod))

    async def step(self, error, meanwhile=lambda: None):
        """Every write is answered with the error."""
        self.error, self.meanwhile = error, meanwhile
        await self.work_queue.soon.call_args.args[1](False)

    def _request(self, method, url, **options):
        if method == "GET":
            raise ApiError(404, "NotFound", "not found")
        self.writes.append(method)
        if len(self.writes) == 1:
            self.meanwhile()
        raise self.error


@pytest.mark.parametrize("error", [OVER_QUOTA, UNAVAILABLE])
def test_a_create_is_not_tried_again_once_its_place_has_been_given_back(error):
    async def main():
        placed = await Placed.start()
        await placed.step(error, lambda: placed.reconciler.request_deleted("u"))
        assert (placed.writes, placed.snapshot.occupants, placed.record.errors) == (["POST"], {}, 0)

    asyncio.run(main())


def server_with(cpu):
    return build.server(template=build.template(cpu=cpu))


@pytest.mark.parametrize(("is_edited", "expected"), [(False, ("Pending", 1)), (True, ("Starting", 2))])
def test_a_refusal_speaks_only_of_the_attempt_that_met_it(is_edited, expected):
    async def main():
        placed = await Placed.start(server_with)
        placed.record.service_attempt = 1
        await placed.step(REFUSED, lambda: is_edited and placed.place(2, placed.record.stored.to_json()))
        placed.advanced()
        status = placed.advanced()
        assert (status.phase, status.attempt) == expected
        assert (status.outcome, placed.record.errors) == ("Assigned" if is_edited else "OtherFailure", 0)

    asyncio.run(main())


@pytest.mark.parametrize("make", [server_with, lambda number: build.session(build.group(f"group-{number}", 2))])
def test_no_pod_is_made_from_an_edit_that_comes_while_the_service_is_being_created(make, monkeypatch):
    async def main():
        placed = await Placed.start(make)
        edit = AsyncMock(side_effect=lambda record: placed.receive(2, record.stored.to_json()))
        monkeypatch.setattr(Services, "ensure_service", edit)
        await placed.step(REFUSED)
        assert (edit.await_count, placed.writes, placed.record.errors) == (1, [], 0)

    asyncio.run(main())


def test_the_deletion_of_an_idle_pod_is_not_repeated_without_a_new_look():
    """After the pause that the API server asks for, a cell may be running."""

    async def main():
        placed = await Placed.start(lambda cpu: build.server(idleTimeout="1h"))
        record = placed.record
        placed.add_pods()
        record.status = to_stopping(record.status, "Idle", round(time.time(), 3))
        record.stored = placed.advanced()
        await placed.step(UNAVAILABLE)
        assert (placed.writes, record.timer is not None) == (["DELETE"], True)

    asyncio.run(main())


def test_an_api_error_that_has_passed_is_no_longer_given_as_the_reason_to_wait(monkeypatch):
    async def main():
        placed = await Placed.start(lambda cpu: build.session(build.group(replicas=2)))
        record, message = placed.record, placed.record.status.message
        record.service_attempt = 1
        placed.add_pods()
        await placed.step(ApiError(409, "Conflict", "the release met a conflict"))
        record.stored, record.paused_until = placed.advanced(), 0.0
        assert "the release met a conflict" in record.status.message
        monkeypatch.setattr(PodWriter, "release", AsyncMock())
        await placed.step(None)
        assert placed.advanced().message == message

    asyncio.run(main())


@pytest.mark.parametrize(("waited", "writes"), [(0, set()), (11, {"POST"})])
def test_a_lone_pods_service_waits_for_a_burst_only_so_long(waited, writes):
    async def main():
        placed = await Placed.start()
        record = placed.record
        record.status = record.stored = record.stored.but(placed_at=time.time() - waited)
        placed.add_pods()
        await placed.step(REFUSED)
        assert set(placed.writes) == writes
        assert waited or record.wake_at == record.stored.placed_at + 10

    asyncio.run(main())


def test_a_deleted_requests_place_is_held_until_the_create_under_way_is_answered():
    async def main():
        placed, held = await Placed.start(), []

        def delete():
            placed.reconciler.request_deleted("u")
            held.append(len(placed.snapshot.occupants))

        await placed.step(UNAVAILABLE, delete)
        assert (held, placed.snapshot.occupants) == ([1], {})

    asyncio.run(main())
