"""Several pods name one ResourceClaim."""

from tests.unit.builders import GPU, group, policy, session
from tests.unit.scheduling.dra.world import DraSimulation, cards, claim, claim_template, device_request, dra_node, using


def naming(claim_name, name, **spec):
    return session(group(template=using(claim=claim_name)), name=name, **spec)


def reserve(simulation, body):
    body["status"]["reservedFor"] = [{"uid": each["metadata"]["uid"]} for each in simulation.pods.values()]
    return simulation.add(body)


def with_first_user(**node):
    shared = claim("shared", device_request(2), on="h", devices=["gpu-0", "gpu-1"])
    simulation = DraSimulation(dra_node("h", cards("H100", 4), **node), shared, naming("shared", "first", user="ada"))
    return reserve(simulation.run(1), shared)


def test_a_second_pod_tolerates_the_taint_of_the_devices_and_is_not_charged():
    simulation = with_first_user(taints=[GPU]).add(policy(quota={"H100": 0}, appliesTo={"users": ["bob"]}))
    status = simulation.add(naming("shared", "second", user="bob")).run(1).status("second")
    assert (status.phase, status.message) == ("Running", "worker: the devices of resourceClaims on h")
    assert simulation.free("h") == 2


def test_sharing_gives_no_model_that_a_policy_forbids():
    simulation = with_first_user().add(policy(allowedAccelerators=["L4"], appliesTo={"users": ["bob"]}))
    status = simulation.add(naming("shared", "second", user="bob")).run(1).status("second")
    assert status.message == "worker: policy tier does not allow H100, only L4"


def test_a_pod_that_names_another_pods_claim_goes_to_its_node_and_pays_once_that_pod_has_gone():
    nodes = [dra_node(name, cards("H100", 2)) for name in "ah"]
    owner = session(group(template=using("two"), designatedNodes=["h"]), name="owner")
    simulation = DraSimulation(*nodes, claim_template("two", device_request(2)), policy(quota={"H100": 2}), owner).run(
        1
    )
    made = simulation.objects["ResourceClaim", owner["metadata"]["namespace"], "claim-0"]
    simulation.add(naming("claim-0", "guest", strategy="Spread")).run(1)
    assert [nodes for _, _, nodes in simulation.placements] == [["h"], ["h"]]

    # Its finalizer keeps the claim for as long as it is reserved.
    reserve(simulation, made).claim_lag = 1000
    simulation.delete("owner").run(60)
    for each in (simulation, simulation.restart()):
        assert "with 2 in use" in each.ask(session(group(model="H100"), name="later")).message
        assert each.free("h") == 0


def test_more_pods_than_devices_wait_for_a_free_device():
    theirs = claim("theirs", device_request(2), on="h", devices=["gpu-0", "gpu-1"])
    pods = session(group(replicas=4, template=using(claim="shared")), mode="SingleNode")
    simulation = DraSimulation(dra_node("h", cards("H100", 2)), theirs, claim("shared", device_request()), pods).run(1)
    assert (simulation.started, simulation.status("train").feasible) == ([], True)
    assert simulation.delete("theirs").run(2).started == ["train"]
