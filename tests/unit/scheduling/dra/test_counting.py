"""A device is counted once, whether it shows as an assumed pod, a pod, an allocation, or all three."""

import copy
import os
import random

import pytest

from tests.unit import builders as build
from tests.unit.scheduling.dra.world import DraSimulation, cards, claim, device_request, dra_node
from tests.unit.scheduling.sharing.teams import job, node, notebook, sharing, team
from usher.planning.inventory import inventory
from usher.sandbox import slices

CASES = int(os.environ.get("USHER_DRA_CASES", "4"))


def models(simulation):
    return {each.device.name: (each.free, each.used, each.unavailable) for each in inventory(simulation.state.snapshot)}


def test_a_pods_devices_are_counted_before_its_claim_is_allocated_and_after():
    simulation = DraSimulation(dra_node("n", cards("H100", 8)))
    allocations = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "_allocate", lambda *args: allocations.append(args))
        simulation.add(job("a1", 3)).run(1)
    assert (simulation.free("n"), simulation.restart().free("n")) == (5, 5)
    simulation._allocate(*allocations[0])
    assert (simulation.free("n"), simulation.restart().free("n")) == (5, 5)
    assert simulation.delete("a1").free("n") == 8
    assert not simulation.state.snapshot.occupants


@pytest.mark.parametrize(("result", "free"), [({}, 2), ({"adminAccess": True}, 4)])
def test_the_claims_of_others_take_room_unless_they_only_monitor(result, free):
    theirs = claim("theirs", device_request(2), on="n", devices=["gpu-0", "gpu-1"], **result)
    assert DraSimulation(theirs, dra_node("n", cards("H100", 4))).free("n") == free


def test_a_node_with_a_plugin_and_a_driver_has_each_card_once_and_is_asked_through_the_plugin():
    both = dra_node("n", cards("H100", 4), model="H100", count=4)
    simulation = DraSimulation(both, claim("theirs", device_request(), on="n", devices=["gpu-0"]))
    simulation.add(job("a1", 3), job("a2", 1)).run(1)
    assert (simulation.started, models(simulation)) == (["a1"], {"H100": (0, 4, 0)})
    (pod,) = simulation.pods.values()
    assert "resourceClaims" not in pod["spec"]


@pytest.mark.parametrize(("capacity", "counts"), [("0", (0, 4, 0)), ("4", (0, 0, 4))])
def test_a_driver_takes_over_from_a_plugin_that_has_been_removed_but_not_from_one_that_is_down(capacity, counts):
    body, *published = dra_node("n", cards("H100", 4), model="H100", count=0, labels={"nvidia.com/gpu.count": "4"})
    body["status"]["capacity"] = {build.GPU: capacity}
    simulation = DraSimulation(body, published, job("a1", 4)).run(1)
    assert models(simulation) == {"H100": counts}


def test_the_claim_behind_an_extended_resource_is_not_counted_beside_its_pod():
    made = claim("made", device_request(), on="n", devices=["gpu-0"], namespace="others")
    made["metadata"] |= {
        "annotations": {"resource.kubernetes.io/extended-resource-claim": "true"},
        "ownerReferences": [{"kind": "Pod", "uid": "pod-on-n", "controller": True}],
    }
    assert DraSimulation(dra_node("n", cards("H100", 4)), build.pod("n", gpus=1), made).free("n") == 3


def test_two_models_on_one_node_are_counted_apart_and_together_under_their_resource():
    limit = build.policy(quota={build.GPU: 3}, per="Policy")
    simulation = DraSimulation(dra_node("n", cards("H100", 2), cards("L4", 3)), limit)
    simulation.add(job("a1", 2, "H100"), job("a2", 1, "L4"), job("a3", 1, "L4")).run(1)
    assert models(simulation) == {"H100": (0, 2, 0), "L4": (2, 1, 0)}
    assert "limits nvidia.com/gpu to 3, with 3 in use" in simulation.status("a3").message


def test_a_tainted_device_is_taken_off_once_even_while_a_pod_has_it():
    body, published = dra_node("n", cards("H100", 4))
    simulation = DraSimulation(body, published, job("a1", 1)).run(1)
    for device in published["spec"]["devices"][:2]:
        device["taints"] = [{"key": "xid", "effect": "NoSchedule"}]
    simulation.add(published, job("a2", 3)).run(1)
    assert simulation.free("n") == 2
    status = simulation.status("a2")
    assert status.feasible
    assert "node n offers 2 of its 4 x H100, so the devices are tainted" in status.message


def test_only_the_newest_generation_of_a_pool_counts_and_only_once_it_is_complete():
    (old,), (new,) = (slices.resource_slices("n", cards("H100", size), generation=size) for size in (2, 4))
    new["metadata"]["name"], new["spec"]["pool"]["resourceSliceCount"] = "first-half", 2
    rest = copy.deepcopy(new)
    rest["metadata"]["name"], rest["spec"]["devices"] = "second-half", [rest["spec"]["devices"][0] | {"name": "x"}]
    simulation = DraSimulation(build.node("n"), old, new)
    assert models(simulation) == {"H100": (0, 0, 4)}
    assert models(simulation.add(rest)) == {"H100": (5, 0, 0)}
    assert models(simulation.delete("first-half").delete("second-half")) == {"H100": (2, 0, 0)}


def test_a_driver_that_restarts_frees_nothing_and_stops_nothing():
    body, published = dra_node("n", cards("H100", 4))
    simulation = DraSimulation(body, published, build.policy(quota={"H100": 3}), job("a1", 3)).run(1)
    simulation.delete(published["metadata"]["name"]).add(node("m"), job("a2", 1)).run(5)
    assert simulation.status("a2").outcome == "InsufficientQuota"
    assert (simulation.add(published).run(5).free("n"), simulation.status("a1").attempt) == (1, 1)


def test_a_slice_that_cannot_be_used_is_reported_once_and_named_in_the_reason():
    body, published = dra_node("bad", cards("L4", 1))
    published["spec"]["sharedCounters"] = [{"name": "gpu-0", "counters": {}}]
    simulation = DraSimulation(body, published, dra_node("n", cards("H100", 1)), job("a1"), job("a2", 1, "L4")).run(1)
    published["spec"]["pool"]["generation"] += 1
    simulation.add(published, build.catalog(reserveAfter="1h")).run(1)
    assert [name for name, _ in simulation.state.skipped_slices] == ["bad-gpu.nvidia.com-0"]
    assert simulation.started == ["a1"]
    assert "ResourceSlice bad-gpu.nvidia.com-0 is skipped: it has partitionable" in simulation.status("a2").message


def test_a_driver_that_the_catalog_adds_later_brings_its_devices_and_their_claims():
    published = dra_node("n", slices.other("npu.example.com", 2))
    theirs = claim("theirs", device_request(), on="n", devices=["device-0"], driver="npu.example.com")
    simulation = DraSimulation(published, theirs)
    assert models(simulation) == {}
    simulation.add(build.catalog(drivers=[{"name": "npu.example.com", "model": "Wave"}]))
    assert models(simulation) == {"Wave": (1, 1, 0)}


@pytest.mark.parametrize("restarts", [False, True])
def test_preemption_waits_for_the_victims_claim_and_takes_no_second_victim(restarts):
    nodes = [dra_node(name, cards("H100", 4)) for name in "nm"]
    simulation = DraSimulation(*nodes, sharing(), team("a", 4), job("b1", 4), job("b2", 4)).run(1)
    simulation.claim_lag = 20
    simulation.add(job("a1", 4)).run(10)
    if restarts:
        simulation.restart()
    assert simulation.run(5).status("a1").preemption
    assert simulation.run(10).status("a1").phase == "Running"
    assert len(simulation.evictions) == 1


def test_a_retry_waits_for_its_own_claim_instead_of_falling_back():
    simulation = DraSimulation(dra_node("n", cards("H100", 1)), node("m", 1, "L4"), job("a1", 1, "H100", "L4")).run(1)
    simulation.claim_lag = 2
    simulation.add(job("a1", 1, "H100", "L4", suspend=True)).run(0.5).add(job("a1", 1, "H100", "L4")).run(5)
    assert [nodes for _, _, nodes in simulation.placements] == [["n"], ["n"]]


def play(seed, is_published):
    """The same cluster and the same events, where `is_published` says which nodes have a driver."""
    dice, nodes = random.Random(seed), []
    for number in range(dice.randint(2, 5)):
        name, model, count = f"n{number}", dice.choice(["H100", "H100", "L4"]), dice.choice([2, 4, 8])
        nodes.append(dra_node(name, cards(model, count)) if is_published(number) else node(name, count, model))
    teams = team("a", 4), team("b", 2, quota={"H100": 6}), team("c", quota={build.GPU: 5})
    simulation = DraSimulation(*nodes, sharing(dice.choice(["Never", "Reclaim", "FairShare"])), *teams)
    simulation.grace, seen = dice.choice([0, 3]), []
    for number in range(25):
        name, chain = f"{dice.choice('abc')}{number}", dice.choice([["H100"], ["L4"], ["H100", "L4"]])
        if (roll := dice.random()) < 0.55:
            simulation.add(job(name, dice.randint(1, 4), *chain, pods=dice.randint(1, 3), priority=dice.randint(0, 1)))
        elif roll < 0.7:
            simulation.add(notebook(name, dice.randint(1, 2), *chain))
        elif roll < 0.92 and simulation.requests:
            simulation.delete(dice.choice(sorted(simulation.requests)))
        else:
            simulation.restart()
        simulation.run(dice.choice([1, 30, 400]))
        seen.append((simulation.summaries(), models(simulation)))
    for name in list(simulation.requests):
        simulation.delete(name)
    snapshot = simulation.run(10).state.snapshot
    assert not (simulation.errors or snapshot.occupants or snapshot.terminating or snapshot.quota_usage.claims)
    return seen, simulation.placements, simulation.evictions


@pytest.mark.parametrize("seed", range(CASES))
def test_a_cluster_decides_the_same_whichever_of_its_nodes_have_a_driver(seed):
    with_plugins = play(seed, lambda number: False)
    assert with_plugins[1]
    assert play(seed, lambda number: True) == with_plugins
    assert play(seed, lambda number: number % 2) == with_plugins
