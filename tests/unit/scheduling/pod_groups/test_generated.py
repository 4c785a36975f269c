"""Groups of several kinds of pod are updated, scaled, preempted and held at random, and all end up running."""

import os
import random
from collections import Counter

import pytest

from tests.unit.builders import group, node, policy, session
from tests.unit.scheduling.pod_groups.groups import Groups, gated
from tests.unit.scheduling.sharing.teams import sharing, team

CASES = int(os.environ.get("USHER_POD_GROUP_CASES", "6"))
SIZE = 2


def new_pod(owner, number, version):
    wishes = {"group_size": str(SIZE), "accelerators": "H100, A100", "preemptible": "true"}
    spec = {"terminationGracePeriodSeconds": version}
    return gated(f"{owner}-{number}", f"StatefulSet/{owner}", gpus=2, spec=spec, **wishes)


@pytest.mark.parametrize("seed", range(CASES))
def test_no_node_is_over_booked_no_group_starts_in_part_and_every_pod_runs_in_the_end(seed):
    rng = random.Random(seed)
    nodes = [node(f"n{number}", "A100" if number % 2 else "H100", 8) for number in range(4)]
    simulation = Groups(*nodes, sharing(), team("g", guarantee={"A100": 16, "H100": 16}))
    simulation.grace = rng.choice((0, 5))
    replicas, versions, made = dict.fromkeys("st", SIZE), dict.fromkeys("st", 1), 0
    guaranteed = session(group("w", 2, rng.choice(("A100", "H100")), count=8), namespace="g")
    held = policy("held", hold={"reason": "a test"})

    def live(owner=""):
        pods = (name for name in simulation.pods if name[1] == "-" and name.startswith(owner))
        return [name for name in pods if name not in simulation.dying]

    def toggle(body, is_there):
        return simulation.delete(body["metadata"]["name"]) if is_there else simulation.add(body)

    for turn in range(36):
        owner, chance = rng.choice("st"), rng.random() if turn < 30 else 1
        if chance < 0.1:
            simulation.restart()
        elif chance < 0.25:
            replicas[owner] = rng.randint(SIZE, 4)
        elif chance < 0.4:
            toggle(guaranteed, "train" in simulation.requests)
        elif chance < 0.45:
            toggle(held, any(key[2] == "held" for key in simulation.objects))
        elif chance < 0.55:
            simulation.add(rng.choice(nodes) | {"spec": {"unschedulable": rng.random() < 0.5}})
        elif chance < 0.9 and live(owner):
            versions[owner] += rng.random() < 0.5
            simulation.delete(rng.choice(live(owner)))
        elif turn == 30:
            simulation.delete("train").delete("held").add(*nodes)
        simulation.run(rng.choice((0, 1)))
        for owner, wanted in replicas.items():
            for name in live(owner)[wanted:]:
                simulation.delete(name)
            for _ in range(wanted - len(live(owner))):
                simulation.add(new_pod(owner, made := made + 1, versions[owner]))
        before = set(simulation.released)
        simulation.run(rng.choice((1, 10, 40)))
        assert max(Counter(simulation.released.values()).values(), default=0) <= 4
        for owner in replicas:
            running = {name: where for name, where in simulation.released.items() if name in live(owner)}
            assert len({int(where[1]) % 2 for where in running.values()}) <= 1, "a group is on two models"
            if not any(name.startswith(owner) for name in before):
                assert len(running) not in range(1, SIZE), "a group has started in part"
    assert sorted(simulation.run(200).released) == sorted(live())
    writes = simulation.writes
    assert simulation.run(200).writes == writes
