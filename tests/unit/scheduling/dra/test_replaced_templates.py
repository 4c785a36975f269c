"""A pod's claim may be missing, or differ from the template that the planner reads."""

import pytest

from tests.unit import builders as build
from tests.unit.builders import group, policy, resource_quota, session
from tests.unit.scheduling.dra.world import (
    CLASS_QUOTA,
    CLASSES,
    DraSimulation,
    cards,
    claim,
    claim_template,
    device_request,
    dra_node,
    made_for,
    using,
)
from tests.unit.scheduling.pod_groups.groups import Groups, gated, job
from usher.sandbox import slices

TWO = claim_template("two", device_request(2))


def pod(name):
    return gated(name, gpus=0, spec={"resourceClaims": using("two")["spec"]["resourceClaims"]})


def claim_of(name, devices=2):
    return made_for(f"uid-{name}", claim(f"claim-of-{name}", device_request(devices)))


def groups(*objects):
    return Groups(*CLASSES, *dra_node("h", cards("H100", 8)), *objects).run(1)


def test_a_group_is_not_released_until_every_pod_has_its_claim():
    simulation = groups(job(pods=2), pod("a"), pod("b"))
    assert "the ResourceClaimTemplate two, which the pod a names and which does not exist" in simulation.of().message
    simulation.add(TWO, claim_of("a")).run(1)
    assert simulation.of().message.endswith("the ResourceClaim of the pod b from the ResourceClaimTemplate two")
    simulation.add(resource_quota({CLASS_QUOTA: 2}, used={CLASS_QUOTA: 2}))
    simulation.cycle()
    assert f"ResourceQuota compute limits {CLASS_QUOTA} to 2" in simulation.of().message
    assert (simulation.restart().run(1).released, simulation.state.snapshot.quota_usage.requesters) == ({}, {})

    simulation.add(resource_quota({CLASS_QUOTA: 4}, used={CLASS_QUOTA: 4})).run(1).add(claim_of("b")).cycle()
    assert simulation.run(1).released == {"a": "h", "b": "h"}


def test_a_gated_pod_is_not_charged_by_a_smaller_template_than_its_claim_came_from():
    simulation = groups(TWO, policy(quota={"H100": 2}), job(pods=1), pod("a"), claim_of("a", 8))
    assert simulation.released == {}
    assert "the ResourceClaimTemplate two was replaced after the pod a got its" in simulation.of().message
    assert simulation.delete("a").add(pod("b"), claim_of("b")).run(1).released == {"b": "h"}


def test_nor_is_one_that_joins_a_running_group():
    simulation = groups(TWO, job(pods=1, completions=3), pod("a"), claim_of("a"))
    simulation.add(job(pods=3), pod("b"), claim_of("b", 4), pod("c"), claim_of("c")).run(5)
    assert sorted(simulation.released) == ["a", "c"]


@pytest.mark.parametrize(("limit", "released"), [(2, {"a": "h"}), (1, {})])
def test_a_pod_whose_template_has_gone_is_planned_by_its_claim(limit, released):
    simulation = groups(TWO, policy(quota={"H100": 0}), job(pods=1), pod("a"), claim_of("a")).delete("two").restart()
    assert simulation.add(policy(quota={"H100": limit})).run(2).released == released
    assert released or "limits H100 to 1, and this needs 2" in simulation.of().message
    assert simulation.delete("a").state.snapshot.dra.made_from == {}


def started_with(devices, *objects, after=1):
    """A session that was planned for 2 H100, and whose claim is then given these devices."""
    node = dra_node("h", cards("H100", 8), slices.mig(count=7))
    simulation = DraSimulation(node, TWO, *objects)
    simulation._allocate = lambda *args: None
    (made,) = simulation.add(session(group(template=using("two")))).run(after).pods.values()
    published = simulation.state.snapshot.dra.devices_on("h")
    given = [each.name for each in published if each.device.name.startswith(devices[0])][: devices[1]]
    simulation.add(made_for(made["metadata"]["uid"], claim("own", device_request(len(given)), on="h", devices=given)))
    return simulation.run(0.5)


@pytest.mark.parametrize(("devices", "words"), [(("H100", 8), "8 devices (H100)"), (("A100", 2), "2 devices (A100")])
def test_an_attempt_whose_claim_gets_more_than_a_policy_counted_is_withdrawn(devices, words):
    simulation = started_with(devices, policy(quota={"H100": 2}))
    status = simulation.status("train")
    assert (status.phase, status.outcome, simulation.pods) == ("Pending", "OtherFailure", {})
    assert f"were given {words}" in status.message
    assert "which policy tier has not counted" in status.message


@pytest.mark.parametrize(
    ("devices", "policies", "after"),
    [
        (2, [policy(quota={"H100": 2})], 1),
        (8, [], 1),
        (8, [policy(quota={"H100": 2}, allowedUncounted=["ResourceClaims"])], 1),
        (8, [policy(quota={"H100": 2})], 600),
    ],
)
def test_any_other_keeps_running_and_is_charged_for_what_it_has(devices, policies, after):
    simulation = started_with(("H100", devices), *policies, after=after)
    assert (simulation.status("train").phase, simulation.free("h", build.GPU)) == ("Running", 8 - devices)
