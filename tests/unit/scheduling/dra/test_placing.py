"""Unchanged manifests on DRA nodes: the pods, ResourceQuotas, reasons and remedies."""

import pytest

from tests.unit import builders as build
from tests.unit.builders import GPU, container, group, resource_quota, server, session, template
from tests.unit.scheduling.dra.world import CLASS, CLASS_QUOTA, DraSimulation, cards, claim, device_request, dra_node
from usher.api import names
from usher.manifests.claim_templates import build_claim_templates
from usher.manifests.placeholders import build_scale_up_pod
from usher.sandbox import slices

MIXED = [build.node("plugin", "H100", 4), dra_node("driver", cards("H100", 4))]
CLAIM = [{"name": "usher-devices"}]


def gang(pods, count=1, **spec):
    return session(group("worker", pods, "H100", count=count), **spec)


def test_each_pod_of_a_gang_asks_in_the_way_of_its_node():
    simulation = DraSimulation(*MIXED, gang(2, 4)).run(1)
    specs = {each["spec"]["nodeName"]: each["spec"] for each in simulation.pods.values()}
    assert (specs["plugin"]["containers"][0]["resources"]["limits"], "resourceClaims" in specs["plugin"]) == (
        {GPU: "4"},
        False,
    )
    assert specs["driver"]["containers"][0]["resources"] == {"claims": CLAIM}
    for spec in specs.values():
        assert {"name": "PET_NPROC_PER_NODE", "value": "4"} in spec["containers"][0]["env"]
    tracked = simulation.requests["train"]
    (made,) = build_claim_templates(tracked.request, tracked.status)
    assert specs["driver"]["resourceClaims"][0]["resourceClaimTemplateName"] == made["metadata"]["name"]
    assert made["metadata"]["ownerReferences"][0]["uid"] == tracked.request.uid


def test_a_templates_device_limit_becomes_a_claim_for_just_the_containers_that_had_it():
    containers = [container("proxy"), container("main", gpus=2)]
    given = {"spec": {"containers": containers, "initContainers": [container("warm", gpus=1)]}}
    limit = build.policy(quota={"H100": 8})
    simulation = DraSimulation(dra_node("n", cards("H100", 4)), limit, session(group(template=given))).run(1)
    ((proxy, main), (warm,)) = (next(iter(simulation.pods.values()))["spec"][each] for each in given["spec"])
    assert [each["resources"].get("claims") for each in (proxy, main, warm)] == [None, CLAIM, CLAIM]
    hidden = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}
    assert (hidden in proxy["env"], hidden in main["env"], simulation.free("n")) == (True, False, 2)


@pytest.mark.parametrize(
    ("hard", "pods", "nodes"),
    [
        ({f"requests.{GPU}": 0}, 2, ["driver"] * 2),
        ({CLASS_QUOTA: 0}, 2, ["plugin"] * 2),
        ({"count/resourceclaims.resource.k8s.io": 1}, 5, ["driver", *["plugin"] * 4]),
        ({CLASS_QUOTA: 2, f"requests.{GPU}": 1}, 3, ["driver", "driver", "plugin"]),
        ({CLASS_QUOTA: 2, f"requests.{GPU}": 1}, 4, None),
        ({CLASS_QUOTA: 0}, 5, None),
    ],
)
def test_a_resource_quota_counts_each_pod_under_the_key_of_its_way(hard, pods, nodes):
    answer = DraSimulation(*MIXED, resource_quota(hard)).ask(gang(pods))
    if nodes:
        assert sorted(answer.nodes) == nodes
    else:
        assert (answer.outcome, answer.feasible) == ("InsufficientQuota", False)
        assert "ResourceQuota compute limits" in answer.message
        assert [each["spec"]["requirements"][0]["replicas"] for each in answer.patched()][:1] == [pods - 1]


def test_requirements_that_mix_both_ways_share_the_quotas():
    two = session(group("a", 3, "H100"), group("b", 1, "H100", count=2))
    hard = {CLASS_QUOTA: 2, f"requests.{GPU}": 2}
    assert DraSimulation(*MIXED, resource_quota(hard)).ask(two).outcome != "Assigned"


def test_the_quota_of_a_class_counts_pods_to_come_and_claims_that_no_pod_has():
    quota = resource_quota({CLASS_QUOTA: 4}, used={CLASS_QUOTA: 1})
    simulation = DraSimulation(dra_node("n", cards("H100", 8)), quota, claim("idle", device_request(1)))
    simulation.add(gang(1, 2, name="first"), gang(1, 2, name="second")).run(1)
    assert simulation.started == ["first"]
    assert f"limits {CLASS_QUOTA} to 4, with 3 in use, and this needs 2" in simulation.status("second").message
    assert simulation.delete("idle").run(2).started == ["first", "second"]


def test_a_quota_with_a_scope_counts_no_claim():
    quota = resource_quota({CLASS_QUOTA: 0}, scopes=["NotTerminating"])
    assert DraSimulation(dra_node("n", cards("H100", 1)), quota).ask(gang(1)).outcome == "Assigned"


def test_remedies_reach_the_devices_of_a_driver():
    simulation = DraSimulation(dra_node("n", cards("H100", 4)), dra_node("m", cards("L4", 8)))
    answer = simulation.ask(server("H100", count=8))
    patched = [simulation.ask(each) for each in answer.patched()]
    assert sorted(each.message for each in patched) == ["4 x H100 on n", "8 x L4 on m"]


def test_a_missing_class_is_named_and_its_arrival_starts_the_request():
    simulation = DraSimulation(dra_node("n", cards("H100", 1))).delete(CLASS).add(gang(1)).run(1)
    assert f"through the DeviceClass {CLASS}, which does not exist" in simulation.status("train").message
    assert [each.action for each in simulation.status("train").remedies] == ["AskAdministrator"]
    assert simulation.add(slices.device_classes([slices.NVIDIA])).run(2).started == ["train"]


def test_a_pod_that_cannot_be_changed_is_never_planned_on_a_node_with_only_a_driver():
    body = session(group(template=template(gpus=1))) | {"kind": names.WORKLOAD}
    simulation = DraSimulation(dra_node("driver", cards("H100", 4)))
    assert (
        "offering H100 only to a ResourceClaim, and not as the resource nvidia.com/gpu" in simulation.ask(body).message
    )
    assert simulation.add(build.node("plugin", "H100", 8)).ask(body).nodes == ["plugin"]


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_pool_of_dra_nodes_is_grown_by_a_pod_with_a_claim(is_declared):
    pool = build.pool("h100", "H100", 8) | ({"dra": True} if is_declared else {})
    existing = [] if is_declared else dra_node("n", cards("H100", 8), labels=pool["labels"])
    simulation = DraSimulation(build.catalog(pools=[pool]), existing, gang(2, 8)).run(1)
    name, uid, as_seen, load = simulation.state.placeholders.changes(simulation.now).scale_up[0]
    resources = build_scale_up_pod(name, "usher-system", uid, as_seen, "pause", load)["spec"]["containers"][0][
        "resources"
    ]
    assert (resources["claims"], GPU in resources["limits"]) == (CLAIM, False)

    # A new node is not ready until its driver has published its devices.
    arrivals = [dra_node(name, cards("H100", 8), labels=pool["labels"]) for name in "nm"]
    assert simulation.add(*(body for body, _ in arrivals)).run(2).status("train").provisioning
    assert simulation.add(*arrivals).run(2).status("train").phase == "Running"
