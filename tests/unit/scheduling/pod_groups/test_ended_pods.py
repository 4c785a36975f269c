"""Which of a group's ended pods have done their work, and which will be made again."""

import pytest

from tests.unit.builders import group, node, policy, session
from tests.unit.scheduling.pod_groups.groups import RIVAL, Groups, gated, job
from tests.unit.scheduling.sharing.teams import sharing, team
from usher.lifecycle.pod_groups.placed import HOLD_SECONDS

A, B, C = (node(name, "A100", 8) for name in "abc")


def of_set(name):
    return gated(name, "StatefulSet/s", group_size="2")


def of_run(name):
    """The pod `a0` belongs to the Job `a`, and the pods of two such Jobs are one group."""
    return gated(name, f"Job/{name[0]}", labels={"run": "x"}, group_by="run", group_size="2")


def exits_with_0_when_deleted(simulation, name):
    simulation.grace = 30
    return simulation.delete(name).end(name, "Succeeded")


def test_the_place_of_a_pod_that_exits_with_0_when_it_is_deleted_is_held():
    simulation = Groups(A, B, of_set("p0"), of_set("p1")).run(1).add(RIVAL).run(1)
    exits_with_0_when_deleted(simulation, "p0").run(40).add(of_set("p2")).run(1)
    assert (simulation.released, simulation.started) == ({"p1": "b", "p2": "a"}, [])


@pytest.mark.parametrize("pod", [of_set, gated])
def test_a_pod_that_exits_with_0_when_it_is_deleted_does_not_make_its_group_smaller(pod):
    simulation = Groups(A, B, job(), pod("p0"), pod("p1")).run(1).delete("b").delete("p1")
    exits_with_0_when_deleted(simulation, "p0").add(pod("p2"), pod("p3")).run(10)
    assert simulation.released == {}
    assert len(simulation.add(B).run(1).released) == 2


def test_a_gated_pod_of_a_job_without_completions_still_starts_after_another_has_succeeded():
    """The Job controller makes no further pod then, but the Job is not complete until those that exist have ended."""
    simulation = Groups(A, B, job(completions=None), gated("p0"), gated("p1")).run(1)
    simulation.delete("b").end("p1").add(gated("p2")).run(1).end("p0", "Succeeded").run(1)
    assert simulation.released == {"p2": "a"}
    assert simulation.end("p2", "Succeeded").run(1).of().phase == "Succeeded"


@pytest.mark.parametrize("restarts", [False, True])
def test_a_retry_does_not_wait_for_the_pods_of_a_job_of_its_group_that_has_finished(restarts):
    simulation = Groups(A, B, of_run("a0"), of_run("b0")).run(1).end("a0", "Succeeded").end("b0").run(1)
    (simulation.restart() if restarts else simulation).add(of_run("b1")).run(1)
    assert [*simulation.released] == ["b1"]
    assert simulation.end("b1", "Succeeded").run(1).of("x").phase == "Succeeded"


def test_a_later_run_with_the_same_labels_is_not_judged_by_the_pods_of_the_earlier_one():
    simulation = Groups(A, B, of_run("a0"), of_run("b0")).run(1).end("a0", "Succeeded").end("b0", "Succeeded").run(1)
    assert simulation.add(of_run("c0")).run(1).released == {}
    assert len(simulation.add(of_run("d0")).run(1).released) == 2
    assert simulation.end("c0").end("d0", "Succeeded").run(1).of("x").phase == "Failed"


def test_a_job_of_short_pods_counts_as_started_although_one_of_them_is_always_starting():
    simulation = Groups(A, B, policy(attemptTimeout={"max": "10h"}), job(completions=100), gated("p0"), gated("p1"))
    simulation.binds = False
    for number in range(40):
        simulation.run(60).end(f"p{number}", "Succeeded").add(gated(f"p{number + 2}"))
    assert (simulation.evicted, simulation.of().phase) == ([], "Running")


def test_pods_whose_success_their_job_no_longer_counts_do_not_keep_a_retry_gated():
    """An Indexed Job that is scaled down forgets the indexes beyond its new size, and keeps their pods."""
    simulation = Groups(A, B, job(), gated("p0"), gated("p1")).run(1).end("p1", "Succeeded").add(job(pods=1)).run(1)
    assert simulation.end("p0").run(1).add(gated("p2")).run(1).released == {"p2": "a"}


@pytest.mark.parametrize("ending", ["Succeeded", "Failed", "deleted"])
def test_the_room_of_a_groups_pod_stays_with_its_guarantee(ending):
    def waiting(name):
        return session(group("w", 1, "A100", count=8), name=name, namespace=name[0])

    simulation = Groups(node("a", "A100", 8), sharing(), team("g", guarantee={"A100": 8}))
    simulation.add(gated("p", None, namespace="g")).run(2).add(waiting("borrower"), waiting("guaranteed")).run(2)
    (simulation.delete("p") if ending == "deleted" else simulation.end("p", ending)).run(HOLD_SECONDS + 5)
    assert (simulation.started[-1:], simulation.evictions) == (["guaranteed"], [])
