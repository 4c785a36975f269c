"""A long queue of requests that all differ is served in the right order, and is not planned again and again."""

import random

import pytest

from tests.unit import builders as build
from tests.unit.scheduling.sharing.teams import job, node, sharing, team
from tests.unit.scheduling.simulation import Simulation
from usher.lifecycle.answers import Positioned
from usher.scheduling import explanations, placement, review
from usher.scheduling.explanations import MOST_REFRESHES, REFRESH_SECONDS
from usher.scheduling.forecast.outlook import show_positions
from usher.scheduling.queue.hints import QueueingHints


def different(number, **spec):
    return job(f"{'ab'[number % 2]}{number}", cpu=f"{1000 + number}m", **spec)


def full_cluster(waiting):
    simulation = Simulation(node("n", 8), team("a", 1), team("b", 1), sharing())
    return simulation.add(*map(different, range(8 + waiting))).run(2)


def test_a_freed_device_costs_one_plan_and_no_look_at_the_other_accounts_classes(mocker):
    simulation = full_cluster(40).delete("a0").run(2).delete("a2").run(2)
    plans, looks = mocker.spy(placement, "plan"), mocker.spy(QueueingHints, "is_still_short")
    started = simulation.delete("a4").run(0).started[-1]
    assert {call.args[0].name for call in plans.call_args_list} == {started}
    assert len({id(call.args[1]) for call in looks.call_args_list if call.args[1].key[0][1] != started[0]}) <= 1


def test_only_so_many_are_explained_again_and_the_front_is_among_them():
    simulation = full_cluster(MOST_REFRESHES + 20)
    first = next(simulation.state.waiting.in_order("H100"))
    for number in range(2):
        before, began = simulation.explanations, simulation.now
        simulation.add(build.pod("n", name=f"other-{number}", cpu=1)).run(REFRESH_SECONDS)
        assert simulation.explanations - before == MOST_REFRESHES
        assert simulation.state.waiting.class_of[first].refreshed_at >= began
    # The others have their turns afterwards.
    state = simulation.run(2 * REFRESH_SECONDS).state
    assert {each.explanation.changes.cluster for each in state.waiting.classes.values()} == {state.changes.cluster}


@pytest.mark.parametrize("turns", [6, 3])
def test_the_oldest_explanations_get_turns_however_many_are_more_urgent(turns, mocker):
    mocker.patch.object(explanations, "MOST_REFRESHES", turns)
    simulation = full_cluster(12)
    began = simulation.now
    for number in range(12):
        simulation.add(build.pod("n", name=f"other-{number}", cpu=1)).run(REFRESH_SECONDS)
    assert all(each.refreshed_at > began for each in simulation.state.waiting.classes.values())


def test_the_dry_run_of_a_placed_request_is_soon_forgotten_and_that_of_a_waiting_one_is_not():
    simulation = full_cluster(2).run(90).add(build.pod("n", name="other", cpu=1)).run(2)
    assert sum(map(len, simulation.state.dry_runs._replies.values())) == 2


def test_a_review_that_is_spread_over_cycles_ends_with_the_same_statuses(mocker):
    def play():
        simulation = full_cluster(14).succeed("a0").run(3).delete("b9").add(different(30, priority=90)).run(3)
        statuses = {name: (each.stored.queue, each.stored.sharing) for name, each in simulation.requests.items()}
        return (simulation.started, statuses), simulation.cycles

    at_once, cycles = play()
    mocker.patch.object(review, "_LONG_QUEUE", 1)
    spread, more_cycles = play()
    assert spread == at_once
    assert more_cycles > cycles


def test_a_request_that_moves_back_to_its_stored_position_needs_no_write():
    simulation = full_cluster(14)
    state, last = simulation.state, list(simulation.state.waiting.in_order("H100"))[-1]
    stored = last.stored
    for position in (20, stored.queue.position):
        show_positions(state, [(last, Positioned(stored.queue.but(position=position)))], simulation.now + 60)
    assert last.status == stored


@pytest.mark.parametrize("seed", range(8))
def test_the_same_requests_start_as_if_every_class_were_planned_each_time(seed, mocker):
    def play(requests_per_cycle):
        rng = random.Random(seed)
        limits = ({}, {"quota": {"H100": 4}}, {"quota": {"cpu": "9"}})
        simulation = Simulation(
            *(node(f"n{index}", 4, model, cpu=12) for index, model in enumerate(("H100", "H100", "A100"))),
            *(team(name, rng.choice((None, 2)), **rng.choice(limits)) for name in "ab"),
            build.catalog(sharing={"preemption": rng.choice(("Never", "Reclaim"))}, reserveAfter="20s"),
            requests_per_cycle=requests_per_cycle,
        )
        for number in range(36):
            models = rng.choice((["H100"], ["H100"], ["H100", "A100"]))
            size = {"cpu": f"{rng.choice((1000, 1000, 5000)) + number}m", "priority": rng.choice((10, 10, 20))}
            simulation.add(job(f"{rng.choice('ab')}{number}", rng.choice((1, 1, 2)), *models, **size))
            if number > 16:
                running = sorted(name for name, each in simulation.requests.items() if each.stored.phase == "Running")
                simulation.delete(rng.choice(running))
            simulation.run(2)
        assert not simulation.errors
        # When room is taken, a parked request's reason follows later, and its reservation with it. So times may differ.
        return [(name, nodes) for _, name, nodes in simulation.placements]

    hinted = play(1 if seed % 2 else float("inf"))
    mocker.patch.object(QueueingHints, "has_shortage", return_value=False)
    assert hinted == play(1 if seed % 2 else float("inf"))
