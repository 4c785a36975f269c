"""`fallbackAfter` keeps a request waiting for its first choice."""

import jsonpatch
import pytest

from tests.unit import builders as build
from tests.unit.scheduling.sharing.teams import job, node
from tests.unit.scheduling.sharing.test_preemption import play, running

BUSY = [node("h"), node("l", 8, "L4"), job("a0", 8)]


def patient(name, first="H100", **spec):
    return job(name, 1, first, "L4", **{"fallbackAfter": "30m"} | spec)


def test_each_request_falls_back_when_its_own_time_is_up():
    simulation = play({0: BUSY, 10: [patient("a1")], 70: [patient("a2")]}).run(1)
    assert simulation.status("a1").message.endswith("it waits up to 30m for its first choice before it falls back")
    assert simulation.run(3600).placements[1:] == [(1810, "a1", ["l"]), (1870, "a2", ["l"])]


def test_it_takes_its_first_choice_if_that_comes_in_time():
    assert play({0: BUSY, 10: [patient("a1")], 900: ["a0"]}).placements[1:] == [(900, "a1", ["h"])]


def test_a_first_choice_that_can_never_fit_is_not_waited_for():
    assert play({0: BUSY, 10: [patient("a1", "B200")]}).placements[1:] == [(10, "a1", ["l"])]


def test_only_the_requirements_whose_first_choice_can_fit_wait_for_it():
    groups = build.group("x", 1, "H100", "L4"), build.group("y", 1, "B200", "L4")
    session = build.session(*groups, name="a1", namespace="a", fallbackAfter="30m")
    assert play({0: BUSY, 10: [session], 900: ["a0"]}).placements[1:] == [(900, "a1", ["h", "l"])]


def test_an_equal_request_without_patience_falls_back_at_once():
    assert running(play({0: BUSY, 10: [patient("a1"), patient("a2", fallbackAfter="0s")]})) == "a0 a2"


def test_the_wait_outlasts_a_restart():
    simulation = play({0: BUSY, 10: [patient("a1")]}).run(900).restart().run(3600)
    assert simulation.placements[1:] == [(1810, "a1", ["l"])]


def test_every_remedy_starts_it_now_and_the_first_only_drops_the_wait():
    remedies = play({0: BUSY, 10: [patient("a1")]}).run(1).status("a1").remedies
    assert remedies[0].action == "FallBackNow"
    for remedy in filter(lambda each: each.patch, remedies):
        simulation = play({0: BUSY, 10: [patient("a1")]}).run(1)
        assert (
            running(simulation.add(jsonpatch.apply_patch(simulation.requests["a1"].body, remedy.patch)).run())
            == "a0 a1"
        )


def test_a_dry_run_says_that_it_would_wait():
    status = play({0: BUSY, 10: [patient("a1", dryRun=True)]}).run(1).status("a1")
    assert (status.outcome, status.feasible) == ("AcceleratorUnavailable", True)


def test_raising_it_after_it_has_passed_makes_the_request_wait_again():
    timeline = {0: [*BUSY, job("a2", 8, "L4")], 10: [patient("a1")], 2000: [patient("a1", fallbackAfter="1h")]}
    assert play(timeline | {2100: ["a2"]}).run(3600).placements[2:] == [(3610, "a1", ["l"])]


@pytest.mark.parametrize("reserve_after", ["1s", "24h"])
def test_it_takes_a_fallback_that_comes_free_after_its_time_is_up(reserve_after):
    """A request that holds a reservation stays in the same class when its patience ends."""
    cluster = [build.catalog(reserveAfter=reserve_after), *BUSY, job("a2", 8, "L4")]
    simulation = play({0: cluster, 10: [patient("a1")], 1815: ["a2"]}).run(60)
    assert simulation.placements[2:] == [(1815, "a1", ["l"])]
