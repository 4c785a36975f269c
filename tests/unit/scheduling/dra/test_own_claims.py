"""The `resourceClaims` of a user's own template are placed, charged and explained."""

from functools import partial

import pytest

from tests.unit import builders as build
from tests.unit.builders import GPU, group, policy, resource_quota, session
from tests.unit.scheduling.dra.world import (
    CLASS_QUOTA,
    DraSimulation,
    cards,
    claim,
    claim_template,
    device_request,
    dra_node,
    using,
)
from tests.unit.scheduling.sharing.teams import job, sharing, team
from usher.api import names
from usher.sandbox import slices

TWO = claim_template("two", device_request(2))
H100S = [build.node("cpu"), build.node("plugin", "H100", 8), dra_node("h", cards("H100", 4))]
PRODUCT = "device.attributes['gpu.nvidia.com'].productName"


def claiming(template="two", name="train", pods=1, model=None, **spec):
    return session(group("worker", pods, model, template=using(template)), name=name, **spec)


def device_class(name, expression=None):
    selectors = [{"cel": {"expression": expression}}] if expression else []
    return {"kind": "DeviceClass", "metadata": {"name": name}, "spec": {"selectors": selectors}}


@pytest.mark.parametrize("kind", [names.SESSION, names.WORKLOAD])
def test_it_goes_where_a_driver_has_the_devices(kind):
    answer = DraSimulation(*H100S, TWO).ask(claiming() | {"kind": kind})
    assert answer.message.endswith("2 x H100 through resourceClaims on h")
    assert (answer.requirements[0].assigned.resource, answer.requirements[0].assigned.claims) == (None, ())


@pytest.mark.parametrize("key", ["accelerators", "H100", GPU])
def test_it_is_charged_to_policies_and_counts_against_later_requests(key):
    simulation = DraSimulation(*H100S, TWO, policy(quota={key: 3}), claiming()).run(1)
    for each in (simulation, simulation.restart()):
        for later in (claiming(name="later"), session(group(model="H100", count=2), name="later")):
            assert f"limits {key} to 3, with 2 in use, and this needs 2" in each.ask(later).message
    assert simulation.free("h") == 2


def test_a_policy_that_allows_uncounted_claims_does_not_count_them_but_another_does():
    lenient = policy(quota={"accelerators": 1}, allowedAccelerators=["L4"], allowedUncounted=["ResourceClaims"])
    simulation = DraSimulation(*H100S, build.node("l", "L4"), TWO, lenient, claiming()).run(1)
    assert simulation.started == ["train"]
    assert simulation.ask(session(group(model="L4"), name="later")).outcome == "Assigned"
    simulation.add(policy("strict", quota={"H100": 3}))
    assert "policy strict limits H100 to 3, with 2 in use" in simulation.ask(claiming(name="later")).message


def test_it_is_kept_from_the_models_that_a_policy_forbids():
    simulation = DraSimulation(*H100S, TWO, policy(allowedAccelerators=["L4"]))
    assert simulation.ask(claiming()).failure.message == "policy tier does not allow H100, only L4"
    assert simulation.add(dra_node("l", cards("L4", 8))).ask(claiming()).nodes == ["l"]


def test_devices_of_unknown_model_count_as_each_until_they_are_allocated():
    limits = policy(quota={"H100": 2, "L4": 2, "accelerators": 4})
    simulation = DraSimulation(dra_node("n", cards("H100", 4), cards("L4", 4)), TWO, limits)
    allocations, l4s = [], session(group(model="L4", count=2), name="later")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "_allocate", lambda *args: allocations.append(args))
        simulation.add(claiming()).run(1)
    message = "worker: 2 devices through resourceClaims (of unknown model, so counted as H100 and L4) on n"
    assert simulation.status("train").message == message
    assert "limits L4 to 2, with 2 in use" in simulation.ask(l4s).message
    simulation._allocate(*allocations[0])
    assert simulation.ask(l4s).outcome == "Assigned"
    assert "limits H100 to 2, with 2 in use" in simulation.ask(session(group(model="H100"), name="later")).message


@pytest.mark.parametrize(
    ("asked", "node"),
    [
        (device_request(selector=f"{PRODUCT} == 'NVIDIA H100 80GB HBM3'"), "h"),
        (device_request(selector=f"{PRODUCT}.lowerAscii().matches('^.*h100.*$')"), "h"),
        (device_request(selector=f"{PRODUCT} != 'NVIDIA H100 80GB HBM3'"), "l"),
        (device_request(device_class="big"), "h"),
        (device_request(device_class="mig.nvidia.com", selector="profile == '3g.20gb'"), "large"),
        (device_request(device_class="mig.nvidia.com", selector="profile == '1g.5gb'"), "small"),
        ([device_request(16), device_request(3)], "h"),
    ],
)
def test_what_a_selector_quotes_guides_the_choice_of_node(asked, node):
    big = device_class("big", f"device.driver == 'gpu.nvidia.com' && {PRODUCT}.contains('H100')")
    migs = dra_node("small", slices.mig(count=7)), dra_node("large", slices.mig(profile="3g.20gb", count=2))
    simulation = DraSimulation(*H100S, dra_node("l", cards("L4", 1)), *migs, big, claim_template("t", asked))
    assert simulation.ask(claiming("t")).nodes == [node]


def test_a_selector_that_quotes_a_cheap_model_is_still_charged_for_every_model_of_its_node():
    cheap = claim_template("t", device_request(selector=f"{PRODUCT} == 'L4' == (1 > 2)"))
    simulation = DraSimulation(dra_node("n", cards("H100", 1), cards("L4", 1)), cheap, policy(quota={"H100": 0}))
    assert simulation.ask(claiming("t")).outcome == "InsufficientQuota"


def test_all_devices_are_those_of_the_node():
    everything = claim_template("t", {"deviceClassName": "gpu.nvidia.com", "allocationMode": "All"})
    assert (
        DraSimulation(*H100S, everything).ask(claiming("t")).message == "worker: 4 x H100 through resourceClaims on h"
    )


def test_a_claim_beside_an_accelerator_adds_to_it():
    simulation = DraSimulation(*H100S, TWO, policy(quota={"H100": 3}))
    assert simulation.ask(claiming(model="H100")).message == "worker: 1 x H100 and 2 x H100 through resourceClaims on h"
    assert simulation.add(claiming(model="H100")).run(1).free("h") == 1
    assert "with 3 in use" in simulation.ask(session(group(model="H100"), name="later")).message


def test_a_claim_for_other_devices_is_not_charged_and_needs_a_node_with_their_driver():
    nics = slices.other("dra.net", 2)
    given = claim_template("nic", device_request(1, "dra.net")), slices.device_classes(["dra.net"])
    simulation = DraSimulation(*H100S, *given, policy(quota={"accelerators": 1}))
    assert "the driver dra.net publishes no devices" in simulation.ask(claiming("nic", model="H100")).message
    simulation.add(dra_node("fast", nics, model="H100", count=16))
    assert simulation.ask(claiming("nic", model="H100")).nodes == ["fast"]


@pytest.mark.parametrize(
    ("objects", "message", "feasible"),
    [
        ([], "the ResourceClaimTemplate t does not exist", True),
        (
            [claim_template("t", device_request(1, "gpu.nvidia.org"))],
            "the DeviceClass gpu.nvidia.org, which the ResourceClaimTemplate t asks for, does not exist",
            False,
        ),
        (
            [claim_template("t", device_request(8))],
            "no node publishes the 8 devices of the class gpu.nvidia.com that the ResourceClaimTemplate t asks for;"
            " the most on one node is 4",
            False,
        ),
        (
            [claim_template("t", device_request(2, selector=f"{PRODUCT} == 'L4'")), dra_node("l", cards("L4", 1))],
            "no node publishes the 2 devices of the class gpu.nvidia.com that the ResourceClaimTemplate t asks for,"
            " of the model that its selectors name",
            False,
        ),
        (
            [claim_template("t", device_request(2)), resource_quota({CLASS_QUOTA: 1})],
            f"ResourceQuota compute limits {CLASS_QUOTA} to 1, and this needs 2",
            False,
        ),
        (
            [claim_template("t", device_request(4)), claim("x", device_request(), on="h", devices=["gpu-0"])],
            "no node has 4 GPUs free",
            True,
        ),
    ],
)
def test_what_is_missing_is_named(objects, message, feasible):
    answer = DraSimulation(*H100S, *objects).ask(claiming("t"))
    assert (answer.message, answer.feasible) == (f"worker: {message}", feasible)


@pytest.mark.parametrize("policies", [[], [policy(quota={"H100": 8})]])
def test_it_starts_when_its_template_arrives(policies):
    simulation = DraSimulation(*H100S, *policies, claiming()).run(1)
    assert "the ResourceClaimTemplate two does not exist" in simulation.status("train").message
    assert [each.action for each in simulation.status("train").remedies] == ["Wait"]
    assert simulation.add(TWO).run(2).started == ["train"]


def test_the_name_of_ushers_claim_is_refused():
    copied = build.template(resourceClaims=[{"name": "usher-devices", "resourceClaimTemplateName": "two"}])
    answer = DraSimulation(*H100S, TWO).ask(session(group(model="H100", template=copied)))
    assert answer.message.startswith("spec.requirements[0].template.spec.resourceClaims: the name usher-devices is")


def test_a_named_claim_that_is_allocated_confines_the_pod_and_is_charged_once():
    shared = claim("shared", device_request(2), on="far", devices=["gpu-0", "gpu-1"])
    simulation = DraSimulation(*H100S, dra_node("far", cards("H100", 2)), shared, policy(quota={"H100": 2}))
    first, second = (session(group(template=using(claim="shared")), name=name) for name in ("first", "second"))
    (pod,) = simulation.add(first).run(1).pods.values()
    shared["status"]["reservedFor"] = [{"uid": pod["metadata"]["uid"]}]
    simulation.add(shared, second).run(1)
    assert ([nodes for _, _, nodes in simulation.placements], simulation.free("far")) == ([["far"], ["far"]], 0)

    shared["status"]["reservedFor"] = [{"uid": each["metadata"]["uid"]} for each in simulation.pods.values()]
    simulation.add(shared).delete("first")
    assert "with 2 in use" in simulation.ask(session(group(model="H100"), name="later")).message
    assert simulation.free("far") == 0


def test_an_edit_of_a_server_still_pays_for_the_named_claim_that_it_keeps():
    shared = claim("shared", device_request(2), on="h", devices=["gpu-0", "gpu-1"])
    notebook = partial(build.server, template=using(claim="shared"))
    simulation = DraSimulation(*H100S, shared, policy(quota={"H100": 3}), notebook()).run(1)
    shared["status"]["reservedFor"] = [{"uid": each["metadata"]["uid"]} for each in simulation.pods.values()]
    status = simulation.add(shared, notebook("H100", count=2)).run(2).status("notebook")
    assert (status.attempt, status.update.outcome) == (1, "InsufficientQuota")


def test_a_pod_that_is_taken_as_written_gets_no_toleration_for_its_claims_devices():
    simulation = DraSimulation(dra_node("h", cards("H100", 4), taints=[GPU]), TWO)
    assert simulation.ask(claiming()).nodes == ["h"]
    assert "tainted nvidia.com/gpu" in simulation.ask(claiming() | {"kind": names.WORKLOAD}).message


def test_pods_that_share_a_named_claim_must_be_on_one_node():
    simulation = DraSimulation(*H100S, claim("shared", device_request(4)))
    pods = group(replicas=2, template=using(claim="shared"))
    assert "set mode: SingleNode" in simulation.ask(session(pods)).message
    assert simulation.ask(session(pods, mode="SingleNode")).nodes == ["h", "h"]


def test_it_reclaims_its_guarantee():
    own = claim_template("two", device_request(2), namespace="a")
    simulation = DraSimulation(dra_node("n", cards("H100", 2)), own, sharing(), team("a", 2), job("b1", 2)).run(1)
    simulation.add(claiming(namespace="a")).run(5)
    assert (simulation.started, [name for _, name, _ in simulation.evictions]) == (["b1", "train"], ["b1"])


def test_it_waits_ahead_of_borrowers_while_it_is_within_its_guarantee():
    own = claim_template("two", device_request(2), namespace="a")
    simulation = DraSimulation(dra_node("n", cards("H100", 2)), own, sharing("Never"), team("a", 2), job("b1", 2))
    simulation.run(1).add(job("c1", 2)).run(1).add(claiming(namespace="a")).run(1)
    assert simulation.delete("b1").run(2).started == ["b1", "train"]


def test_it_gets_its_fair_share():
    own, teams = claim_template("two", device_request(2), namespace="a"), [team(name, weight=1) for name in "ab"]
    simulation = DraSimulation(dra_node("n", cards("H100", 4)), own, sharing("FairShare"), teams)
    simulation.add(job("b1", 2), job("b2", 2)).run(1).add(claiming(namespace="a")).run(10)
    assert (simulation.started[-1], [reason for *_, reason in simulation.evictions]) == ("train", ["FairShare"])
