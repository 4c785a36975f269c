"""Cancellation, final time limits, and what is kept of a failed attempt."""

import pytest

from tests.unit.lifecycle.world import session
from usher.api.output import MAX_OUTPUT_LENGTH, MAX_OUTPUT_LINES
from usher.lifecycle.observed import Observed
from usher.lifecycle.output import LogSource, last_lines, latest_failure, logs_to_read, to_output


@pytest.mark.parametrize("before", ["running", "waiting", "suspended", "backing off"])
def test_a_cancelled_session_fails_and_runs_again_only_under_a_new_run_id(before):
    world = session(9 if before == "waiting" else 2, suspend=before == "suspended")
    if before in ("running", "backing off"):
        world.run()
    if before == "backing off":
        world.exit(0, 137, "OOMKilled").finish_stopping()
    status = world.edit(cancel=True).finish_stopping().status
    assert (status.phase, status.error.code, world.live) == ("Failed", "CANCELLED", [])
    assert world.restart().edit(cancel=None, suspend=False).status.phase == "Failed"
    assert world.edit(runId="b").status.phase == ("Pending" if before == "waiting" else "Starting")


def test_cancelling_a_finished_session_changes_nothing():
    assert session().run().exit(0).edit(cancel=True).status.phase == "Succeeded"


def test_a_finished_session_says_when_it_no_longer_reads_as_it_ran():
    world = session().run().exit(0)
    assert world.edit(cleanupAfter="1h", suspend=True).status.edited is None
    assert world.edit(attemptTimeout="2h").restart().status.edited
    assert world.edit(attemptTimeout=None).status.edited is None
    assert world.edit_template(image="other").edit(suspend=False, runId="b").run().exit(0).status.edited is None
    assert session().run().edit_template(image="other").exit(0).status.edited


def test_a_session_that_never_ran_says_that_its_template_has_been_edited():
    world = session(9).edit(cancel=True)
    assert (world.status.phase, world.status.edited) == ("Failed", None)
    assert world.edit_template(image="other").status.edited


def test_the_hash_of_a_finished_spec_is_the_one_that_earlier_releases_stored():
    assert session().run().exit(0).status.finished_spec_hash == "1cb3bec434a13096"


@pytest.mark.parametrize(("retry", "phase"), [({}, "Pending"), ({"onTimeout": False}, "Failed")])
def test_a_time_limit_is_retried_unless_it_is_final(retry, phase):
    assert session(attemptTimeout="4h", retry=retry).run().wait(4 * 3600).finish_stopping().status.phase == phase


def test_a_final_time_limit_stays_final_if_a_node_is_lost_while_the_pods_stop():
    world = session(2, attemptTimeout="1h", retry={"onTimeout": False}).run().wait(3600).lose_node(1)
    status = world.finish_stopping().wait(60).status
    assert (world.causes, status.phase, status.error.code) == (["WorkerDisconnected"], "Failed", "DEADLINE_EXCEEDED")


def test_a_final_time_limit_leaves_other_failures_their_retries():
    world = session(attemptTimeout="1h", retry={"onTimeout": False}).run().exit(0, 137, "OOMKilled")
    assert world.status.phase == "Pending"


@pytest.mark.parametrize(("code", "words"), [(1, "code 1 in"), (139, "code 139 (SIGSEGV) in"), (255, "code 255 in")])
def test_an_exit_code_names_its_signal(code, words):
    assert f"exited with {words}" in session().run().exit(0, code).status.message


def sources(world):
    failure = latest_failure(world.status)
    found = logs_to_read(world.request, failure, Observed(world._seen, {}, world.snapshot.node)) if failure else []
    return [(each.pod.split("-")[2], each.is_rank_zero) for each in found]


def test_the_logs_to_read_are_those_of_the_failed_pod_and_of_rank_zero():
    assert sources(session(3).run().exit(2, 1)) == [("2", False), ("0", True)]
    assert sources(session(3).run().exit(0, 1)) == [("0", True)]
    assert sources(session(3, attemptTimeout="1m").run().wait(60)) == [("0", True)]
    assert sources(session(3).run().lose_node(2).wait(30)) == [("0", True)]
    assert sources(session(3).run().delete(2, "EvictionByEvictionAPI")) == []
    assert sources(session(3, keepOutput=False).run().exit(2, 1)) == []


@pytest.mark.parametrize(
    ("log", "kept"),
    [
        ("a\r\n\tb\r\n\n", "a\n    b"),
        (" 10%\r 50%\r100%\ndone", "100%\ndone"),
        ("\x1b[1;31mError\x1b[0m: \x1b]0;title\x07x", "Error: x"),
        ("a\x1bc\x9b2J\x00\u202eb", "a c 2J b"),
        ("x" * 9000 + "\nend", "x" * 499 + "…\nend"),
    ],
)
def test_a_log_is_kept_as_a_terminal_shows_it(log, kept):
    assert last_lines(log) == kept


@pytest.mark.parametrize("width", [1, 400])
def test_only_whole_last_lines_are_kept(width):
    lines = last_lines("".join(f"{'x' * width} {n}\n" for n in range(1000))).split("\n")
    assert (lines[-1].split()[1], {len(line) for line in lines}) == ("999", {width + 4})
    assert len(lines) == min(MAX_OUTPUT_LINES, MAX_OUTPUT_LENGTH // (width + 5))


def test_when_another_pod_turns_out_to_be_the_cause_rank_zero_keeps_its_first_output():
    zero, one, two = (LogSource(f"pod-{n}", "main", n == 0) for n in range(3))
    first = to_output(1, {one: "reset by peer", zero: "step 7"}, None)
    second = to_output(1, {two: "Killed", zero: "got SIGTERM"}, first)
    assert [each.text for each in second.pods] == ["Killed", "step 7"]
    assert to_output(1, {two: "", zero: ""}, first) == first
    assert to_output(2, {two: ""}, first) is None
