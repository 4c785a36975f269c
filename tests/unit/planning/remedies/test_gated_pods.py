"""The remedies of a WorkloadAssignment are patches that a gated pod accepts, or advice that says what to change."""

from dataclasses import replace

import jsonpatch

from tests.unit.builders import GPU, World, node
from tests.unit.workloads import pending, workload
from usher.planning.diagnose import diagnose
from usher.planning.plan import plan
from usher.planning.remedies.patches import to_remedies

ANNOTATION = "usher.dev/accelerators"
LOST_NODES = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}


def test_another_model_is_a_patch_of_the_annotation():
    pod = pending(gpus=8, metadata={"annotations": {ANNOTATION: "H100, T4"}})
    remedy = World(node("a", "A100", 8)).ask(workload([pod], "H100", "T4")).remedies[0]
    assert remedy.message == "Use A100-80GB instead of H100"
    assert jsonpatch.apply_patch(pod, remedy.patch)["metadata"]["annotations"] == {ANNOTATION: "A100-80GB, T4"}


def test_a_toleration_is_a_patch_after_which_the_pods_fit():
    world, pod = World(node("a", "A100", 8, taints=[GPU])), pending(gpus=4, tolerations=[LOST_NODES])
    remedy = world.ask(workload([pod, pod])).remedies[0]
    assert (remedy.action, remedy.message) == ("AddToleration", f"Tolerate the taint {GPU}")
    assert world.ask(workload([jsonpatch.apply_patch(pod, remedy.patch)] * 2)).nodes == ["a", "a"]


def test_what_needs_new_pods_is_advice():
    answer = World(node("a", "A100", 8)).ask(workload([pending(gpus=8)] * 2))
    assert [each.patch for each in answer.remedies] == [None] * 3
    assert [message for _, message in answer.advice[:2]] == [
        "Run 1 pod instead of 2: change the Job's parallelism, or usher.dev/group-size and the number of pods",
        "Ask for 4 GPUs per pod instead of 8: change the pod template (a Job must be created again)",
    ]


def test_a_pod_that_joins_a_running_group_gets_no_edit():
    world = World(node("a", "A100", 8))
    request = replace(world.request(workload([pending(gpus=8)], "H100")), is_edit=True)
    proposals = diagnose(request, plan(request, world.snapshot), world.snapshot).proposals
    assert [each.action for each in to_remedies(request, request.stored_spec, proposals)] == ["AskAdministrator"]
