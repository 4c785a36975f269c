"""The order of the queue between accounts, and the account and rank that each status shows."""

import pytest

from tests.unit import builders as build
from tests.unit.scheduling.sharing.teams import job, node, notebook, sharing, team
from tests.unit.scheduling.simulation import Simulation
from usher.api import names
from usher.model.pods.occupant import Requester


def started(*objects, past=None, gpus=8):
    """The order in which requests start that have all waited for one node."""
    cluster = node("n", gpus), node("l", 1, "L4"), build.pod("n", gpus=gpus)
    simulation = Simulation(*cluster, *objects, requests_per_cycle=1).run(2)
    use = simulation.state.snapshot.past_use
    use.decayed |= {Requester(*who, names.SESSION): seconds for who, seconds in (past or {}).items()}
    use.version += 1
    return " ".join(simulation.delete("on-n").run(2).started)


def weights(**by_team):
    return [team(name, weight=weight) for name, weight in by_team.items()]


def test_accounts_take_turns_by_their_weights():
    jobs = [job(f"{team_}{number}") for team_ in "ab" for number in range(8)]
    order = started(*weights(a=1, b=3), *jobs).split()
    assert (order[:2], sum(name[0] == "b" for name in order)) == (["a0", "b0"], 6)


def test_a_guarantee_goes_first_even_under_never():
    assert started(team("b", 8), job("a1", 8, priority=100), job("b1", 8), past={("b", ""): {"H100": 1e6}}) == "b1"


def test_priority_does_not_cross_accounts():
    assert started(*weights(a=1, z=1), job("z1", 8), job("a1", 8, priority=100)) == "z1"


def test_less_past_use_goes_first_and_a_scarce_model_weighs_more():
    past = {("a", ""): {"L4": 200}, ("b", ""): {"H100": 800}}
    assert started(*weights(a=1, b=1), job("a1", 8), job("b1", 8), past=past) == "b1"


def test_inside_an_account_it_is_priority_then_the_user_with_least_use_then_age():
    jobs = [job("a1", user="ada"), job("a2", user="ada"), job("a3", user="bo"), job("a4", user="ada", priority=11)]
    assert started(*weights(a=1), *jobs, past={("a", "ada"): {"H100": 1e5}}) == "a4 a3 a1 a2"


def test_a_weight_of_zero_goes_last():
    assert started(*weights(a=0, b=1), job("a1", 8), job("b1", 8), past={("b", ""): {"H100": 1e9}}) == "b1"


def test_positions_show_the_turns():
    jobs = [job(name, 8) for name in ("a1", "a2", "a3", "b1", "b2")]
    simulation = Simulation(node("n"), build.pod("n", gpus=8), *weights(a=1, b=1), *jobs).run(3)
    by_position = sorted(simulation.requests, key=lambda name: simulation.status(name).queue.position)
    assert by_position == ["a1", "b1", "a2", "b2", "a3"]


def ranks_and_positions(simulation):
    waiting = {name: each.stored for name, each in simulation.requests.items() if each.stored.queue}
    return [(name, waiting[name].sharing.rank) for name in sorted(waiting, key=lambda x: waiting[x].queue.position)]


def test_a_waiting_request_is_ranked_after_those_of_its_account_that_are_ahead():
    jobs = [job("a1", 2), job("a2", 4), job("a3", 1), job("a4", 1), job("a5", 1), job("b1", 2), job("b2", 2)]
    simulation = Simulation(node("n"), build.pod("n", gpus=8), team("a", 3), team("b", weight=4), *jobs).run(3)
    # Of the five devices that nobody is guaranteed, the share of a is one and that of b is four.
    assert ranks_and_positions(simulation) == [
        ("a1", "Guaranteed"),
        ("a3", "Guaranteed"),
        ("b1", "Fair"),
        ("b2", "Fair"),
        ("a4", "Fair"),
        ("a2", "Borrowed"),
        ("a5", "Borrowed"),
    ]
    assert simulation.delete("on-n").run(3).started == ["a1", "a3", "b1", "b2", "a4"]


def test_a_newcomer_has_its_rank_in_its_first_status():
    simulation = Simulation(node("n"), build.pod("n", gpus=8), team("a", 1, weight=0), job("a1")).run(3)
    writes = simulation.writes
    assert ranks_and_positions(simulation.add(job("a2")).run(3)) == [("a1", "Guaranteed"), ("a2", "Borrowed")]
    assert simulation.writes == writes + 1


@pytest.mark.parametrize("pods", [1, 2])
def test_the_room_of_work_that_succeeds_stays_with_its_guarantee_and_nothing_is_stopped(pods):
    simulation = Simulation(node("n", pods), sharing(), team("a", pods), job("a1", pods=pods)).run(2)
    simulation.add(job("b1", pods=pods), job("a2", pods=pods)).run(2).succeed("a1").run(2)
    assert (simulation.started, simulation.evictions) == (["a1", "a2"], [])


@pytest.mark.parametrize("pods", [2, 70])
def test_the_room_of_one_pod_that_succeeds_stays_with_its_guarantee(pods):
    simulation = Simulation(node("n", pods), sharing(), team("a", pods), job("a1", pods=pods, cpu="100m")).run(2)
    simulation.add(job("b1", cpu="100m"), job("a2", cpu="100m")).run(2)
    simulation.add(pod_of(simulation, "a1") | {"status": {"phase": "Succeeded"}}).run(2)
    assert (simulation.started, simulation.evictions) == (["a1", "a2"], [])


@pytest.mark.parametrize("ending", ["fails", "is deleted"])
@pytest.mark.parametrize("pods", [1, 2, 70])
def test_the_room_of_work_that_loses_a_pod_stays_with_its_guarantee(pods, ending):
    first = job("a1", pods=pods, cpu="100m", retry={"backoff": "1m"})
    simulation = Simulation(node("n", pods), sharing(), team("a", pods), first).run(2)
    pod = pod_of(simulation.add(job("b1", cpu="100m"), job("a2", pods=pods, cpu="100m")).run(2), "a1")
    if ending == "fails":
        simulation.add(pod | {"status": {"phase": "Failed"}})
    else:
        simulation.delete(pod["metadata"]["name"])
    assert (simulation.run(5).started, simulation.evictions) == (["a1", "a2"], [])


def pod_of(simulation, request):
    return next(pod for name, pod in simulation.pods.items() if name.startswith(f"{request}-"))


def test_work_that_ends_before_every_cycle_does_not_keep_others_from_being_placed():
    simulation = Simulation(node("n", 4), team("a", 1), *(job(f"a{number}") for number in range(5))).run(2)
    for number in range(4):
        simulation.succeed(f"a{number}").cycle()
    assert simulation.started[-1] == "a4"


def test_a_request_that_holds_room_counts_once_for_the_rank_of_the_next():
    cluster = node("n", 1), node("m", 1), build.pod("m", gpus=1)
    simulation = Simulation(*cluster, sharing(), team("a", 2), job("b1")).run(2)
    simulation.grace = 60
    simulation.add(job("a1")).run(2).add(job("a2")).run(3)
    assert simulation.status("a1").preemption
    assert ranks_and_positions(simulation) == [("a1", "Guaranteed"), ("a2", "Guaranteed")]


@pytest.mark.parametrize("part", range(1, 5))
def test_a_request_that_leaves_between_two_parts_of_a_review_passes_its_rank_on(part, mocker):
    mocker.patch("usher.scheduling.review._LONG_QUEUE", 1)
    cluster = node("n"), build.pod("n", gpus=8), team("a", 1, weight=0)
    simulation = Simulation(*cluster, job("a1"), job("a2"), job("b1")).run(5).add(job("a3"))
    while simulation.state.last_review.next_part != part:
        simulation.run(0.05)
    assert ranks_and_positions(simulation.delete("a1").run(5))[0] == ("a2", "Guaranteed")


@pytest.mark.parametrize(
    ("policies", "account"),
    [
        ([team("x", 1)], "(default)"),
        ([team("a", weight=1), build.policy("all", per="Policy", weight=1)], "all"),
        ([team("a", 1), build.policy("all", per="Policy", weight=1)], "team-a/a"),
        ([build.policy("y", weight=1), build.policy("z", weight=1)], "y/ada"),
    ],
)
def test_a_guarantee_wins_then_the_widest_policy_then_the_first_name(policies, account):
    assert Simulation(node("n"), *policies, job("a1", user="Ada")).run().status("a1").sharing.account == account


def test_ranks_follow_what_else_runs_and_go_when_sharing_does():
    simulation = Simulation(node("n"), sharing(), team("a", 2), team("b", 2), team("c", weight=1))
    for each in (job("a1", 2), job("a2", 2), job("a3", 2), notebook("b1"), job("c1", 8)):
        simulation.add(each).run(2)

    def shown():
        found = {name: each.stored.sharing for name, each in simulation.requests.items()}
        return {name: each and (each.rank, each.preemptible) for name, each in found.items() if name != "c1"}

    assert shown() == {
        "a1": ("Guaranteed", True),
        "a2": ("Fair", True),
        "a3": ("Borrowed", True),
        "b1": ("Guaranteed", False),
    }
    simulation.delete("a1").run(2)
    assert (shown()["a2"], shown()["a3"]) == (("Guaranteed", True), ("Fair", True))
    simulation.delete("default").delete("team-a").delete("team-b").delete("team-c").run(2)
    assert set(shown().values()) == {None}


def test_showing_a_rank_costs_no_write():
    plain, shared = (Simulation(node("n"), *more, job("a1")).run(60) for more in ([], [sharing(), team("a", 8)]))
    assert (plain.status("a1").sharing, shared.status("a1").sharing.rank) == (None, "Guaranteed")
    assert plain.writes == shared.writes
