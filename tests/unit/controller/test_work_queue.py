import asyncio

from usher.controller.work_queue import WorkQueue


def ran(schedule, count):
    """The first `count` jobs to run. `schedule` gets the work queue and a function that makes jobs."""
    order = []

    async def main():
        work_queue, done = WorkQueue(), asyncio.Event()

        def job(name, then=lambda: None):
            async def run(routine):
                then()
                for _ in range(3):
                    await asyncio.sleep(0)
                order.append((name, routine))
                if len(order) == count:
                    done.set()

            return run

        schedule(work_queue, job)
        running = asyncio.create_task(work_queue.run())
        await asyncio.wait_for(done.wait(), 30)
        running.cancel()

    asyncio.run(main())
    return order[:count]


def test_urgent_work_goes_first_and_a_key_is_queued_once():
    def schedule(work_queue, job):
        work_queue.later("report", job("report"))
        for key in "aab":
            work_queue.soon(key, job(key))

    assert ran(schedule, 3) == [("a", False), ("b", False), ("report", True)]


def report_during_urgent_write(rest_of_write):
    """A schedule in which a report is queued while an urgent job writes."""

    def schedule(work_queue, job):
        async def write(routine):
            work_queue.note_urgent_write("pods")
            work_queue.later("report", job("report"))
            await rest_of_write(job("pods"), routine)

        work_queue.soon("pods", write)

    return schedule


def test_routine_work_waits_until_an_urgent_write_has_ended(monkeypatch):
    monkeypatch.setattr("usher.controller.work_queue._IDLE_SECONDS", 0)
    monkeypatch.setattr("usher.controller.work_queue._URGENT_WRITE_SECONDS", 60)

    async def ends_later(finish, routine):
        for _ in range(50):
            await asyncio.sleep(0)
        await finish(routine)

    assert ran(report_during_urgent_write(ends_later), 2) == [("pods", False), ("report", True)]


def test_a_slow_urgent_write_does_not_hold_back_routine_work(monkeypatch):
    monkeypatch.setattr("usher.controller.work_queue._URGENT_WRITE_SECONDS", 0.01)
    monkeypatch.setattr("usher.controller.work_queue._MAX_ROUTINE_WAIT", 600)
    monkeypatch.setattr("usher.kube.slots.SLOT_SECONDS", 600)

    async def never_ends(finish, routine):
        await asyncio.Event().wait()

    assert ran(report_during_urgent_write(never_ends), 1) == [("report", True)]


def test_a_key_that_is_woken_while_it_runs_runs_again_afterwards():
    def schedule(work_queue, job):
        work_queue.soon("a", job("first", lambda: work_queue.soon("a", job("second"))))

    assert ran(schedule, 2) == [("first", False), ("second", False)]


def test_slow_jobs_give_up_their_slots(monkeypatch):
    monkeypatch.setattr("usher.kube.slots.SLOT_SECONDS", 0.01)

    def schedule(work_queue, job):
        for number in range(100):
            work_queue.soon(number, lambda routine: asyncio.Event().wait())
        work_queue.soon("quick", job("quick"))

    assert ran(schedule, 1) == [("quick", False)]


def test_a_backlog_in_one_namespace_delays_no_other():
    def schedule(work_queue, job):
        for number in range(200):
            work_queue.soon(number, job(number), "crowded")
        work_queue.soon("other", job("other"), "quiet")

    assert [name for name, _ in ran(schedule, 4)] == [0, "other", 1, 2]


def test_a_backlog_of_overdue_routine_work_and_urgent_work_both_move(monkeypatch):
    monkeypatch.setattr("usher.controller.work_queue._MAX_ROUTINE_WAIT", -1e-9)

    def schedule(work_queue, job):
        for number in range(500):
            work_queue.later(("report", number), job("report"))
            work_queue.soon(("pods", number), job("pods"))

    names = [name for name, _ in ran(schedule, 96)]
    assert names.count("pods") > names.count("report") >= 96 // 8
