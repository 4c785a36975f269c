"""Pods that join a running group: in a rolling update, as it grows, and after its controller was replaced."""

import pytest

from tests.unit.builders import group, node, session
from tests.unit.scheduling.pod_groups.groups import RIVAL, Groups, gated, job
from usher.api.status import MAX_REQUIREMENTS
from usher.model.workloads import group_spec

A, B, C = (node(name, "A100", 8) for name in "abc")


def of_set(name, kind=0, owner="s", size=2, **more):
    """Pods with another number for `kind` are another requirement, as those with another image or claim are."""
    spec = {"terminationGracePeriodSeconds": 30 + kind} | more.pop("spec", {})
    return gated(name, f"StatefulSet/{owner}", group_size=str(size), spec=spec, **more)


def test_the_place_that_is_held_for_a_replacement_is_counted_once():
    simulation = Groups(node("a", "A100", 8), job(), gated("p0", gpus=2), gated("p1", gpus=2)).run(1).end("p0").run(1)
    assert simulation.add(session(group("w", 1, "A100", count=4))).run(1).started == ["train"]


def test_a_group_stays_on_its_model_through_more_rolling_updates_than_it_may_have_kinds_of_pod():
    either = {"accelerators": "H100, A100"}
    simulation = Groups(A, B, of_set("p0", **either), of_set("p1", **either)).run(1).add(node("h", "H100", 8))
    for number in range(2, MAX_REQUIREMENTS + 4):
        simulation.delete(f"p{number - 2}").add(of_set(f"p{number}", number, **either)).run(1)
        assert sorted(simulation.released.values()) == ["a", "b"]
    (tracked,) = simulation.assignments.values()
    assert len(tracked.stored.requirements) == len(tracked.request.requirements) == 2


def test_kinds_of_pod_that_have_gone_make_room_for_new_ones():
    simulation = Groups(node("a", "A100", 64), of_set("head", gpus=0), of_set("p1", gpus=1)).run(1)
    for gpus in range(2, MAX_REQUIREMENTS + 3):
        simulation.delete(f"p{gpus - 1}").add(of_set(f"p{gpus}", gpus=gpus)).run(1)
        assert f"p{gpus}" in simulation.released
    assert simulation.of("stateful").message.count("A100") == 1


def test_a_group_with_the_most_kinds_of_pod_can_be_updated():
    pods = [of_set(f"p{number}", number, size=MAX_REQUIREMENTS, gpus=0) for number in range(MAX_REQUIREMENTS)]
    simulation = Groups(A, *pods).run(1)
    for number in range(3):
        simulation.delete(f"p{number}").run(1).add(of_set(f"q{number}", 100 + number, size=MAX_REQUIREMENTS, gpus=0))
        assert len(simulation.run(1).released) == MAX_REQUIREMENTS


def test_an_updated_pod_takes_over_the_place_on_its_node_and_the_other_stays_held():
    simulation = Groups(A, B, C, *(of_set(f"p{number}", size=3) for number in range(3))).run(1).add(RIVAL).run(1)
    simulation.delete("p0").delete("p1").run(1).add(of_set("q0", 1, size=3)).run(10).add(of_set("q1", 1, size=3)).run(1)
    assert (sorted(simulation.released.values()), simulation.started) == (["a", "b", "c"], [])


def test_pods_beyond_the_most_kinds_keep_no_other_from_joining():
    pods = [of_set(f"p{number:02}", number, gpus=0) for number in range(MAX_REQUIREMENTS + 8)]
    simulation = Groups(A, *pods).run(5)
    assert len(simulation.released) == MAX_REQUIREMENTS
    assert "8 gated pods cannot join yet: a group may have at most 32 kinds of pod" in simulation.of("stateful").message
    assert "again" in simulation.delete("p00").add(of_set("again", 0, gpus=0)).run(1).released


def test_pods_beyond_the_largest_group_keep_no_other_from_joining(monkeypatch):
    monkeypatch.setattr(group_spec, "MAX_PODS", 4)
    simulation = Groups(A, *(of_set(f"p{number}", gpus=0) for number in range(6))).run(5)
    assert len(simulation.released) == 4
    assert simulation.of("stateful").message.endswith("a group may have at most 4 pods, and this one has 6")
    assert len(simulation.delete("p0").run(1).released) == 4


def test_a_pod_with_a_bad_annotation_keeps_no_replacement_from_joining():
    simulation = Groups(A, B, C, of_set("p0"), of_set("p1")).run(1).add(of_set("bad", priority="high")).run(1)
    assert simulation.delete("p0").add(of_set("p2")).run(1).released == {"p1": "b", "p2": "a"}
    assert "1 gated pod cannot join yet: the annotation usher.dev/priority" in simulation.of("stateful").message


def test_a_kind_of_pod_that_fits_nowhere_keeps_no_other_from_joining():
    simulation = Groups(A, B, of_set("p0"), of_set("p1")).run(1)
    simulation.add(of_set("lost", spec={"nodeSelector": {"zone": "none"}})).run(1).add(of_set("p2")).run(1)
    assert simulation.add(C).run(300).released == {"p0": "a", "p1": "b", "p2": "c"}


def test_many_pods_join_in_few_steps_when_there_is_room_for_most():
    nodes = [node(f"n{number}", "A100", 8) for number in range(12)]
    simulation = Groups(*nodes, *(of_set(f"p{number}", gpus=1) for number in range(100))).run(5)
    assert len(simulation.released) == 96
    assert simulation.writes < 40


@pytest.mark.parametrize("restarts", [False, True])
def test_a_replacement_does_not_wait_for_running_pods_that_a_new_controller_has_adopted(restarts):
    """`kubectl delete --cascade=orphan` is the usual way to change a StatefulSet's fixed fields."""
    simulation = Groups(A, B, of_set("p0"), of_set("p1")).run(1)
    adopted = of_set("p2", owner="new")
    for owners in ([], adopted["metadata"]["ownerReferences"]):
        for name in ("p0", "p1"):
            simulation.edit(name, lambda pod, owners=owners: pod["metadata"].update(ownerReferences=owners)).run(1)
    (simulation.restart() if restarts else simulation).delete("p0").add(adopted).run(1)
    assert (simulation.released, simulation.evicted) == ({"p1": "b", "p2": "a"}, [])
