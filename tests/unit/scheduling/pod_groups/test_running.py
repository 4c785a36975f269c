"""What happens to a group that has its place, while its controller ends pods and makes new ones."""

import random
from collections import Counter

import pytest

from tests.unit.builders import group, node, policy, session
from tests.unit.scheduling.pod_groups.groups import RIVAL, Groups, gated, job
from tests.unit.scheduling.sharing.teams import sharing, team
from usher.lifecycle.pod_groups.placed import HOLD_SECONDS
from usher.lifecycle.pod_groups.stuck_pods import PATIENCE_SECONDS

A, B, C = (node(name, "A100", 8) for name in "abc")
H100 = node("h", "H100", 8)
EITHER = {"accelerators": "H100, A100"}


def started(*more, **annotations):
    simulation = Groups(A, B, job(), gated("p0", **annotations), gated("p1", **annotations)).run(1)
    assert simulation.released == {"p0": "a", "p1": "b"}
    return simulation.add(*more).run(1)


def refused_by_scheduler(pod):
    pod["status"]["conditions"] = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_place_of_a_failed_pod_is_held_for_its_replacement(restarts):
    simulation = started(RIVAL, H100, **EITHER).end("p0").run(60)
    assert simulation.of().message.endswith("1 place held for a new pod")
    (simulation.restart() if restarts else simulation).add(gated("p2", **EITHER)).run(1)
    assert (simulation.released, simulation.started, simulation.of().attempt) == ({"p1": "b", "p2": "a"}, [], 1)


def test_the_hold_lapses_and_a_late_replacement_waits_for_the_same_model():
    simulation = started(RIVAL, H100, **EITHER).end("p0").run(HOLD_SECONDS + 1).add(gated("p2", **EITHER)).run(1)
    status = simulation.of()
    assert (simulation.started, simulation.released, status.phase) == (["rival"], {"p1": "b"}, "Running")
    assert status.message.startswith("1 gated pod cannot join yet: ")
    assert not any(each.patch for each in status.remedies)
    assert simulation.delete("rival").run(1).released == {"p1": "b", "p2": "a"}
    assert (simulation.of().update, simulation.of().remedies) == (None, ())


def test_the_place_of_a_pod_that_needs_no_replacement_is_given_back_at_once():
    simulation = started(RIVAL).end("p0", "Succeeded").run(1)
    (requirement,) = simulation.of().requirements
    assert (simulation.started, requirement.assigned.nodes, requirement.succeeded_indexes) == (
        ["rival"],
        ("b", "a"),
        "1",
    )
    status = simulation.end("p1", "Succeeded").run(1).of()
    assert (status.phase, status.devices, status.requirements[0].succeeded_indexes) == ("Succeeded", 16, "0-1")


def test_a_job_with_more_completions_than_pods_keeps_its_places():
    simulation = started(job(completions=3), RIVAL).end("p0", "Succeeded").run(1).add(gated("p2")).run(1)
    assert (simulation.released, simulation.started) == ({"p1": "b", "p2": "a"}, [])


def test_a_failed_job_gives_its_places_back_and_no_pod_is_evicted():
    failed = job(status={"conditions": [{"type": "Failed", "status": "True"}]})
    simulation = started(RIVAL).end("p0").run(1).add(failed).run(1)
    assert (simulation.started, simulation.evicted) == (["rival"], [])
    assert simulation.end("p1").run(1).of().error.message == "its Job has failed"


def test_a_replacement_is_not_pinned_to_a_cordoned_node():
    simulation = started(C, node("a", "A100", 8, cordoned=True)).delete("p0").add(gated("p2")).run(1)
    assert simulation.released == {"p1": "b", "p2": "c"}


def test_a_replacement_waits_for_the_room_of_a_pod_that_is_still_stopping():
    simulation = started(RIVAL)
    simulation.grace = 30
    simulation.delete("p0").add(gated("p2")).run(29)
    assert "p2" not in simulation.released
    assert (simulation.run(2).released, simulation.started) == ({"p1": "b", "p2": "a"}, [])


def test_when_every_pod_has_gone_the_replacements_start_together():
    simulation = started(RIVAL).end("p0").end("p1").run(1).add(gated("p2")).run(1)
    assert simulation.released == {}
    assert (len(simulation.add(gated("p3")).run(1).released), simulation.started) == (2, [])


def test_a_group_with_no_pod_left_and_too_few_places_may_take_another_model():
    simulation = started(H100, node("i", "H100", 8), **EITHER).delete("a").end("p0").end("p1")
    simulation.add(gated("p2", **EITHER), gated("p3", **EITHER)).run(1)
    assert (simulation.released, simulation.of().attempt) == ({"p2": "h", "p3": "i"}, 2)


def test_a_replacement_follows_pods_whose_accelerators_were_edited():
    simulation = started(H100, accelerators="A100").end("p0").add(gated("p2", accelerators="H100")).run(1)
    assert simulation.released == {"p1": "b", "p2": "a"}


def test_further_pods_join_as_far_as_there_is_room():
    pods = [gated(f"p{number}", "StatefulSet/s", group_size="1") for number in range(5)]
    simulation = Groups(A, B, C, pods[0]).run(1).add(*pods[1:]).run(5)
    assert sorted(simulation.released.values()) == ["a", "b", "c"]
    assert simulation.of("stateful").message.startswith("2 gated pods cannot join yet")


@pytest.mark.parametrize("limit", [{"quota": {"A100": 16}}, {"unpreemptibleQuota": {"A100": 16}}])
def test_growing_does_not_get_round_a_quota(limit):
    simulation = started(C, policy(**limit), sharing()).add(job(pods=3), gated("p2")).run(1)
    assert (len(simulation.released), simulation.of().update.outcome) == (2, "InsufficientQuota")


def test_half_a_release_is_finished_by_the_next_operator_and_its_room_stays_held():
    simulation = Groups(A, B, job(), gated("p0"), gated("p1"))
    simulation.releases = 1
    simulation.run(1).add(RIVAL).run(1000).restart().run(1)
    assert (simulation.released, simulation.started) == ({"p0": "a"}, [])
    simulation.releases = None
    assert simulation.restart().run(1).released == {"p0": "a", "p1": "b"}


@pytest.mark.parametrize(
    ("releases", "released", "attempt"), [(0, {"p0": "a", "p1": "c"}, 2), (1, {"p0": "a", "p1": "c"}, 1)]
)
def test_a_node_that_is_lost_before_the_release_costs_no_pod(releases, released, attempt):
    simulation = Groups(A, B, C, job(), gated("p0"), gated("p1"))
    simulation.releases = releases
    simulation.run(1).delete("b").releases = None
    assert (simulation.run(1).released, simulation.evicted, simulation.of().attempt) == (released, [], attempt)


def test_a_pinned_pod_takes_its_room_until_it_is_bound_and_is_evicted_if_its_node_goes():
    simulation = Groups(A, B, job(), gated("p0"), gated("p1"))
    simulation.binds = False
    simulation.run(1).add(RIVAL).run(1).restart().run(1)
    assert (simulation.started, simulation.evicted) == ([], [])
    assert simulation.delete("b").run(1).evicted == ["p1"]
    assert simulation.of().history[0].message == "pod p1 is evicted, because it is pinned to b and that node is gone"


def test_a_pod_that_the_scheduler_keeps_refusing_is_evicted_and_its_replacement_goes_elsewhere():
    simulation = Groups(A, B, job(pods=1), gated("p0"))
    simulation.binds = False
    simulation.run(1).edit("p0", refused_by_scheduler).run(PATIENCE_SECONDS - 1)
    assert not simulation.evicted
    assert simulation.run(2).evicted == ["p0"]
    assert simulation.add(gated("p1")).run(1).released == {"p1": "b"}


def test_a_stateful_sets_pod_avoids_each_node_on_which_it_was_stuck():
    pods = [gated(name, "StatefulSet/s", group_size="2", gpus=gpus) for name, gpus in (("head", 0), ("p", 8))]
    simulation = Groups(A, B, C, *pods)
    simulation.binds = False
    for number in range(2):
        simulation.run(1).edit("p", refused_by_scheduler).run(PATIENCE_SECONDS + 1)
        simulation.add(pods[1] | {"metadata": pods[1]["metadata"] | {"uid": f"again-{number}"}})
    assert (simulation.run(1).evicted, simulation.released["p"]) == (["p", "p"], "c")


def test_a_pod_with_no_controller_is_not_evicted_for_being_stuck():
    simulation = Groups(A, gated("p", None))
    simulation.binds = False
    assert not simulation.run(1).delete("a").run(1000).evicted


def test_a_policys_time_limit_and_a_hold_evict_the_released_pods_only():
    limited = Groups(A, B, policy(attemptTimeout={"max": "1h"}), job(), gated("p0"), gated("p1")).run(3601)
    assert (limited.evicted, limited.of().phase, limited.of().history[0].cause) == (["p0", "p1"], "Pending", "TimedOut")
    held = started(job(pods=3), gated("p2"), policy(hold={"reason": "it floods the file server"}))
    assert (held.evicted, held.of().phase) == (["p0", "p1"], "Suspended")


@pytest.mark.parametrize(("preemptible", "evicted"), [("true", ["p0", "p1"]), ("", [])])
def test_a_guarantee_is_taken_back_only_from_pods_that_allow_it(preemptible, evicted):
    simulation = started(sharing(), team("g", guarantee={"A100": 8}), preemptible=preemptible)
    simulation.add(session(group("w", 1, "A100", count=8), namespace="g")).run(5)
    assert (simulation.evicted, simulation.started) == (evicted, ["train"] if evicted else [])


def test_a_group_takes_its_guarantee_back_from_a_session():
    simulation = Groups(A, sharing(), team("g", guarantee={"A100": 8}), RIVAL).run(1)
    simulation.add(gated("p", None, namespace="g")).run(5)
    assert ([name for _, name, _ in simulation.evictions], simulation.released) == (["rival"], {"p": "a"})


def charges(simulation):
    usage = simulation.state.snapshot.quota_usage.requesters
    return {requester.user: each.devices for requester, each in usage.items()}


@pytest.mark.parametrize("restarts", [False, True])
def test_forged_labels_and_owners_charge_nobody_else(restarts):
    simulation = Groups(A, B, C, job(pods=1), gated("ada", user="ada"), trusts_user=True).run(1)
    copy = simulation.pods["ada"] | {"spec": simulation.pods["ada"]["spec"] | {"nodeName": "b"}}
    copy["metadata"] = copy["metadata"] | {"name": "copy", "uid": "copy", "annotations": {"usher.dev/user": "eve"}}
    simulation.add(copy, gated("sibling", user="eve", labels=copy["metadata"]["labels"])).run(1)
    simulation.edit("ada", lambda pod: pod["metadata"].update(labels={}, annotations={}, ownerReferences=[])).run(1)
    simulation = simulation.restart().run(1) if restarts else simulation
    assert (charges(simulation), simulation.evicted) == ({"ada": {"A100-80GB": 8}, "eve": {"A100-80GB": 16}}, [])


def test_pods_stay_charged_if_their_assignment_is_deleted_and_a_replacement_does_not_wait_for_them():
    simulation = started()
    simulation.delete(next(iter(simulation.assignments))).run(1)
    assert charges(simulation) == charges(simulation.restart().run(1)) == {"": {"A100-80GB": 16}}
    assert simulation.end("p0").add(gated("p2")).run(1).released == {"p1": "b", "p2": "a"}


def test_nothing_is_left_once_the_pods_and_their_job_are_gone():
    simulation = started(gated("alone", None, gpus=0))
    for name in ("p0", "p1", "alone", "train"):
        simulation.delete(name).run(1)
    groups = simulation.state.pods.groups
    assert not (simulation.assignments or simulation.state.snapshot.occupants)
    assert not any(value for name, value in vars(groups).items() if isinstance(value, dict) and name != "_pods")


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_no_node_is_over_booked_and_every_job_finishes(seed):
    rng = random.Random(seed)
    nodes = {f"n{number}": node(f"n{number}", "A100" if number % 2 else "H100", 8) for number in range(4)}
    jobs = {f"j{number}": (rng.randint(1, 4), rng.choice((2, 4))) for number in range(5)}
    simulation = Groups(*nodes.values(), *(job(name, pods, completions=pods + 1) for name, (pods, _) in jobs.items()))
    simulation.grace, made = rng.choice((0, 5)), Counter()

    def pods_of(name, *phases):
        own = [each for key, each in simulation.pods.items() if key.startswith(name) and key not in simulation.dying]
        return [each["metadata"]["name"] for each in own if each["status"]["phase"] in phases]

    for turn in range(400):
        for name, (pods, gpus) in jobs.items():
            wanted = min(pods, pods + 1 - len(pods_of(name, "Succeeded")))
            if len(pods_of(name, "Pending", "Running")) < wanted and rng.random() < 0.8:
                made[name] += 1
                simulation.add(gated(f"{name}-{made[name]}", f"Job/{name}", gpus=gpus, **EITHER))
        live, chance = sorted(set(simulation.released) - set(simulation.dying)), rng.random() if turn < 40 else 1
        simulation.releases = rng.choice((0, 1)) if chance < 0.1 else None
        if chance < 0.2:
            simulation.restart()
        elif chance < 0.3 or turn == 40:
            for name, body in nodes.items():
                simulation.add(body | {"spec": {"unschedulable": turn < 40 and name == rng.choice([*nodes])}})
        elif live and chance < 0.6:
            rng.choice((simulation.end, simulation.delete))(rng.choice(live))
        elif live:
            simulation.end(rng.choice(live), "Succeeded")
        simulation.run(rng.choice((1, 1, 10, 150)))
        used, models = Counter(), {}
        for name, where in simulation.released.items():
            used[where] += jobs[name[:2]][1]
            if name not in simulation.dying:
                assert models.setdefault(name[:2], int(where[1]) % 2) == int(where[1]) % 2, "a Job is on two models"
        assert max(used.values(), default=0) <= 8
        if all(len(pods_of(name, "Succeeded")) > pods for name, (pods, _) in jobs.items()):
            break
    assert [each.stored.phase for each in simulation.run(10).assignments.values()] == ["Succeeded"] * len(jobs)
    assert not simulation.evicted
