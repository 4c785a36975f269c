"""How gated pods form groups, and when a group starts."""

import pytest

from tests.unit.builders import catalog, group, node, policy, pool, resource_quota, session
from tests.unit.scheduling.pod_groups.groups import Groups, gated, job

TWO = node("a", "H100", 8), node("b", "H100", 8)


def test_no_pod_is_released_until_all_exist_and_the_status_says_what_is_missing():
    simulation = Groups(*TWO, job(), gated("p0")).run(1000)
    status = simulation.of()
    assert (simulation.released, status.outcome, status.group.size, status.group.gated) == ({}, None, 2, 1)
    assert status.message.startswith("waiting for its pods: 1 of 2 exist")
    simulation.add(gated("p1")).run(1)
    assert simulation.released == {"p0": "a", "p1": "b"}
    assert simulation.assignments.popitem()[1].request.generation == 1


def test_a_group_that_waits_for_its_pods_holds_nothing():
    simulation = Groups(*TWO, job(), gated("p0")).run(1000).add(session(group("w", 2, "H100", count=8))).run(1)
    assert simulation.started == ["train"]


@pytest.mark.parametrize(
    ("spec", "status", "size"),
    [
        ({"pods": 5, "completions": 1}, {}, 1),
        ({"pods": 5, "completions": 9}, {"succeeded": 7}, 2),
        ({"pods": 5, "completions": 9}, {"succeeded": 6, "uncountedTerminatedPods": {"succeeded": ["x"]}}, 2),
        ({"pods": 5, "completions": 9}, {"succeeded": 3, "failedIndexes": "0,4-6"}, 2),
        ({"pods": 2, "completions": None}, {}, 2),
    ],
)
def test_a_job_with_few_completions_left_makes_a_smaller_group(spec, status, size):
    pods = [gated(f"p{number}") for number in range(size)]
    assert len(Groups(*TWO, job(status=status, **spec), *pods).run(1).released) == size


def test_pods_wait_for_their_job_to_be_seen():
    simulation = Groups(*TWO, gated("p0"), gated("p1")).run(1)
    assert not simulation.assignments
    assert len(simulation.add(job()).run(1).released) == 2


def test_labels_group_the_pods_of_several_controllers_and_each_kind_has_its_own_needs():
    wishes = {"labels": {"set": "x"}, "group_by": "set", "group_size": "3", "accelerators": "T4, H100"}
    pods = gated("head", "Job/head", gpus=0, **wishes), gated("w0", "Job/w", **wishes), gated("w1", "Job/w", **wishes)
    simulation = Groups(*TWO, job("head", 1), job("w"), *pods[:2]).run(1)
    assert "2 of 3 exist" in simulation.of("x").message
    assert "have the labels set=x" in simulation.of("x").message
    status = simulation.add(pods[2]).run(1).of("x")
    assert sorted((each.assigned.accelerator, len(each.assigned.nodes)) for each in status.requirements) == [
        ("H100", 2),
        ("cpu", 1),
    ]
    assert {each.name for each in simulation.assignments.popitem()[1].request.owners} == {"head", "w"}


@pytest.mark.parametrize(
    ("annotations", "problem"),
    [
        ({"group_size": "two"}, "usher.dev/group-size must be a whole number from 1 to 2048, and is 'two'"),
        ({"group_by": "job"}, "usher.dev/group-by names the label 'job', which the pod does not have"),
        ({"accelerators": "MI300X"}, "MI300X is by AMD"),
        ({"accelerators": "H100", "gpus": 0}, "usher.dev/accelerators has no effect"),
        ({"accelerator": "H100"}, "usher.dev/accelerator is not known; did you mean usher.dev/accelerators?"),
    ],
)
def test_a_bad_annotation_keeps_the_pods_gated_and_is_reported_once(annotations, problem):
    simulation = Groups(*TWO, job(), gated("p0", **annotations), gated("p1", **annotations)).run(100)
    status = simulation.of()
    assert (simulation.released, status.outcome, status.feasible) == ({}, "OtherFailure", False)
    assert problem in status.message
    assert "spec.requirements" not in status.message


def test_pods_that_are_mended_into_another_group_leave_no_assignment_behind():
    simulation = Groups(*TWO, job(), gated("p0", group_size="two"), gated("p1", group_size="two")).run(1)
    for name in ("p0", "p1"):
        simulation.edit(name, lambda pod: pod["metadata"]["annotations"].update({"usher.dev/group-size": "2"})).run(1)
    assert [each.stored.phase for each in simulation.assignments.values()] == ["Running"]


def test_pods_that_are_seen_before_the_catalog_that_declares_their_device_are_placed():
    pod = gated("p", None, gpus=0, accelerators="X1")
    pod["spec"]["containers"][0]["resources"] = {"limits": {"example.com/chip": 1}}
    chip = {"name": "X1", "resource": "example.com/chip", "nodeSelector": {"chip": "x1"}}
    host = node("x", labels={"chip": "x1"}, offers={"example.com/chip": 1})
    assert Groups(host, pod).run(1).add(catalog(accelerators=[chip])).run(1).released == {"p": "x"}


def test_a_deployment_whose_rolling_update_cannot_fill_a_group_is_told_so():
    simulation = Groups(*TWO, gated("p0", "ReplicaSet/web", group_size="4")).run(1)
    assert "a rolling update makes only some at a time" in simulation.of("replicaset").message


def test_pods_that_disagree_about_the_size_of_their_group_stay_gated():
    pods = gated("p0", "StatefulSet/s", group_size="1"), gated("p1", "StatefulSet/s", group_size="2")
    simulation = Groups(*TWO, *pods).run(1)
    assert simulation.of("stateful").message.endswith("group-size is 1 on some pods and 2 on others")
    assert not simulation.released


def test_a_group_that_is_too_large_says_so():
    simulation = Groups(*TWO, job(pods=5000), gated("p0")).run(1)
    assert simulation.of().message == "a group may have at most 2048 pods, and this one has 5000"


def test_a_resource_quota_counts_a_gated_pod_once():
    quota = resource_quota({"requests.nvidia.com/gpu": 24})
    simulation = Groups(*TWO, node("c", "H100", 8), quota, job(), gated("p0"), gated("p1"))
    simulation.releases = 0
    simulation.run(1).add(session(group("w", 1, "H100", count=8))).run(1)
    assert (simulation.of().phase, simulation.started) == ("Starting", ["train"])


def test_a_pool_grows_for_a_group():
    simulation = Groups(catalog(pools=[pool("h100", "H100", 8)]), job(), gated("p0"), gated("p1")).run(1)
    assert [(each.name, each.nodes) for each in simulation.of().provisioning.pools] == [("h100", 2)]
    simulation.add(*(node(name, "H100", 8, labels={"pool": "h100"}) for name in "ab")).run(1)
    assert sorted(simulation.released.values()) == ["a", "b"]


def test_a_policy_for_other_kinds_does_not_apply():
    only_sessions = policy(appliesTo={"kinds": ["BatchSession"]}, quota={"H100": 0})
    assert Groups(*TWO, only_sessions, gated("p", None)).run(1).released
    only_groups = policy(appliesTo={"kinds": ["workloadassignment"]}, quota={"H100": 0})
    assert Groups(*TWO, only_groups, gated("p", None)).run(1).of("pod-p").outcome == "InsufficientQuota"


def test_a_policy_asks_nothing_of_a_group_that_it_cannot_give():
    broken_defaults = {"spec": {"containers": "none"}}
    pods = gated("p0", gpus=1), gated("p1", gpus=1)
    simulation = Groups(*TWO, policy(allowedStrategies=["Spread"], podDefaults=broken_defaults), job(), *pods).run(1)
    assert simulation.released == {"p0": "a", "p1": "b"}
    status = Groups(*TWO, policy(requireUser=True), job(), *pods).run(1).of()
    assert status.message == "policy tier requires the annotation usher.dev/user on the pods"
    assert status.remedies[0].message == "Give the pod template the annotation usher.dev/user, with your name"


def test_a_long_grace_period_does_not_get_round_a_maximum():
    pod = gated("p", None, spec={"terminationGracePeriodSeconds": 86400})
    simulation = Groups(*TWO, policy(attemptTimeout={"max": "1h"}), pod)
    simulation.grace = 100
    assert simulation.run(3601).of("pod-p").stopping.max_grace_seconds == 300


def test_a_suspended_job_leaves_the_queue_and_comes_back():
    simulation = Groups(TWO[0], job(), gated("p0"), gated("p1")).run(1)
    simulation.add(job(suspend=True)).delete("p0").delete("p1").run(1)
    assert (simulation.of().phase, simulation.of().message) == ("Suspended", "its Job is suspended")
    simulation.add(job(pods=1), gated("p2")).run(1)
    assert (simulation.released, simulation.evicted) == ({"p2": "a"}, [])


def test_a_session_whose_template_has_the_gate_is_no_pod_group():
    requirement = group()
    requirement["template"]["spec"]["schedulingGates"] = [{"name": "usher.dev/assignment"}]
    simulation = Groups(*TWO, session(requirement)).run(1)
    assert (simulation.status("train").phase, simulation.assignments) == ("Running", {})
