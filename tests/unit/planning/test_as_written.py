"""The planner takes the pods of a WorkloadAssignment as they are written."""

import pytest

from tests.unit.builders import GPU, World, apart_from, container, node, policy, resource_quota
from tests.unit.workloads import pending, workload

SHARED = node("shared", "T4", 4, labels={"nvidia.com/gpu.sharing-strategy": "time-slicing", f"{GPU}.replicas": "4"})


def test_a_pod_that_names_no_model_takes_a_shared_card_and_is_charged_for_it():
    world = World(node("whole", "H100", 1), SHARED)
    assert world.ask(workload([pending(gpus=1)])).nodes == ["whole"]
    world.add(pending("other", gpus=1) | {"spec": pending(gpus=1)["spec"] | {"nodeName": "whole"}})
    answer = world.ask(workload([pending(gpus=1)]))
    assert (answer.models, answer.message) == (["T4/shared"], "1 x T4/shared on shared")
    world.add(policy(allowedAccelerators=["H100"]))
    assert not world.ask(workload([pending(gpus=1)])).decision.assigned


def test_only_a_pod_that_names_a_model_gets_the_toleration_of_its_device():
    world = World(node("a", "H100", 8, taints=[GPU]))
    assert world.ask(workload([pending(gpus=8)])).message == f"no GPU node can be used: 1 is tainted {GPU}"
    assert world.ask(workload([pending(gpus=8)], "H100")).requirements[0].assigned.tolerations == (GPU,)
    tolerant = pending(gpus=8, tolerations=[{"key": GPU, "operator": "Exists"}])
    assigned = world.ask(workload([tolerant])).requirements[0].assigned
    assert (assigned.nodes, assigned.tolerations, assigned.image) == (("a",), (), None)


def test_fallback_stays_within_the_resource_and_takes_whole_cards():
    mig = node("mig", "A100", 0, offers={"nvidia.com/mig-1g.10gb": 7})
    world = World(node("amd", "MI300X", 8), mig, SHARED, node("a100", "A100", 2))
    assert world.ask(workload([pending(gpus=2)], "H100", "any")).nodes == ["a100"]
    assert not world.ask(workload([pending(gpus=4)], "H100", "any")).decision.assigned
    assert not world.ask(workload([pending(gpus=1)], "A100/1g.10gb")).decision.assigned
    assert world.ask(workload([pending(limits={"nvidia.com/mig-1g.10gb": 1})])).nodes == ["mig"]


@pytest.mark.parametrize(
    ("models", "problem"),
    [
        (("H100", "MI300X"), "the annotation usher.dev/accelerators: MI300X is by AMD"),
        (("H100", "cpu"), "the annotation usher.dev/accelerators: cpu is no choice"),
        (("H100", {"type": "A100", "count": 4}), "the annotation usher.dev/accelerators: A100 means 4 devices"),
    ],
)
def test_a_choice_that_would_change_the_pod_is_refused(models, problem):
    answer = World(node("a", "H100", 8)).ask(workload([pending(gpus=8)], *models))
    assert answer.outcome == "OtherFailure"
    assert problem in answer.message
    assert f"the pod asks for {GPU}: 8, which cannot be changed" in answer.message


def test_several_containers_may_ask_for_devices():
    pod = pending(
        containers=[container("a", gpus=2), container("b", gpus=3)],
        initContainers=[container("side", gpus=1, restartPolicy="Always"), container("init", gpus=4)],
    )
    assigned = World(node("small", "H100", 5), node("large", "H100", 6)).ask(workload([pod])).requirements[0].assigned
    assert (assigned.nodes, assigned.count) == (("large",), 6)


def test_a_pod_that_exists_is_not_counted_against_a_resource_quota_again():
    pod, key = pending(gpus=8), f"requests.{GPU}"
    world = World(node("a", "H100", 8), resource_quota({key: 8}, used={key: 8}), pod)
    assert world.ask(workload([pod])).nodes == ["a"]
    assert world.ask(workload([pod], dryRun=True)).outcome == "InsufficientQuota"


def test_it_gets_neither_defaults_nor_labels():
    world = World(node("a", "H100", 8), policy(podDefaults={"spec": {"nodeSelector": {"no": "where"}}}))
    keeps_away = apart_from({}, labelSelector={"matchExpressions": [{"key": "usher.dev/kind", "operator": "Exists"}]})
    pods = [pending(name, gpus=1, affinity=keeps_away) for name in "ab"]
    assert world.ask(workload(pods)).nodes == ["a", "a"]
    assert world.request(workload(pods)).requirements[0].profile.footprint.labels == {}


def test_a_problem_with_the_annotations_makes_it_invalid():
    answer = World(node("a")).ask(workload([pending()], problem="usher.dev/group-size: must be a number"))
    assert (answer.outcome, answer.message) == ("OtherFailure", "usher.dev/group-size: must be a number")
