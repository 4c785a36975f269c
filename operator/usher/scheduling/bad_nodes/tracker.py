"""Acts on the evidence: steers a workload around its suspects, sets bad nodes aside, and tries them again later."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

from usher.api.names import Json
from usher.api.status import Evidence, RequestStatus
from usher.lifecycle.clock import Clock
from usher.lifecycle.node_verdicts import VERDICT_SECONDS
from usher.lifecycle.observed import NodeVerdict
from usher.model.cluster.bad_nodes import BadNodes, Suspicion
from usher.model.requests.request import Request
from usher.model.requests.workload import program_of, workload_of
from usher.model.snapshot import Snapshot
from usher.scheduling.bad_nodes.attempts import TOGETHER_SECONDS, Attempts, may_be_the_nodes_fault, nodes_of
from usher.scheduling.bad_nodes.comparison import has_lasted, seconds_to_do_well
from usher.scheduling.bad_nodes.records import CLEARED_ANNOTATION, Failure, Stored
from usher.scheduling.bad_nodes.set_aside import LONGEST_SECONDS, SetAsideNodes
from usher.scheduling.bad_nodes.suspects import FEWEST_FAILURES, Suspect, find_suspects
from usher.scheduling.changes import Changes
from usher.scheduling.entry import Entry

# A new failure is weighed at once, before anything more is placed. Other changes are weighed at most this often.
_REVIEW_SECONDS = 1.0
# If all of a sweep's attempts were on the suspect, its next one gets this long to be placed elsewhere.
_SECONDS_FOR_A_COMPARISON = 5.0
# The members of a sweep that fill one node are placed within this time of each other.
_SECONDS_IN_A_WAVE = 2.0
_MOST_DOUBLINGS = 3
_PLACED = ("Starting", "Running")


class BadNodeTracker:
    def __init__(
        self, snapshot: Snapshot, entries: Mapping[str, Entry], changes: Changes, affected_requests: dict[str, None]
    ) -> None:
        self._snapshot, self._entries, self._changes, self._affected = snapshot, entries, changes, affected_requests
        self._attempts = Attempts(snapshot, entries)
        self.set_aside = SetAsideNodes(snapshot)
        # The requests whose failed attempts are still stopping, perhaps because they wait for a verdict.
        self._stopping: dict[Entry, None] = {}
        self._cleared: dict[str, str] = {}
        self._counted_until = 0.0
        self._reviewed_at = -math.inf
        self.wake_at = math.inf
        # This changes whenever there is something new to store.
        self.version = 0

    def observe(self, entry: Entry, before: RequestStatus) -> None:
        """Takes note of a request's new status. Another controller's pods give no evidence, as Usher retries none."""
        status, attempts = entry.status, self._attempts
        if entry.request.is_as_written:
            return
        if (status.phase in _PLACED) != (entry in attempts.key_of):
            (attempts.begin if status.phase in _PLACED else attempts.end)(entry)
        if before.phase in (*_PLACED, "Stopping") and (status.phase, status.stopping) != (
            before.phase,
            before.stopping,
        ):
            self._note_ending(entry, before)
        if attempts.failures or self.set_aside.by_node:
            self.review_soon()

    def node_changed(self, name: str, body: Json | None, *, was_cordoned: bool) -> None:
        """A node starts afresh when it is deleted or uncordoned, or when its annotation gets a new value."""
        value = (body["metadata"].get("annotations") or {}).get(CLEARED_ANNOTATION) if body else None
        is_uncordoned = was_cordoned and body and not (body.get("spec") or {}).get("unschedulable")
        if body is None or is_uncordoned or value not in (None, self._cleared.get(name)):
            self._clear(name)
        if value is None:
            self._cleared.pop(name, None)
        else:
            self._cleared[name] = value

    def verdict(self, request: Request, status: RequestStatus, now: float) -> NodeVerdict | None:
        """Says whether a node is, or may be, to blame for the attempt that is stopping. It changes nothing."""
        evidence, attempts = _failure_in(status, status.attempt), self._attempts
        if not (evidence and status.stopping and (attempts.failures or self.set_aside.by_node) and self._is_on):
            return None
        failure = attempts.failure_of(request, status, evidence, status.stopping.since)
        failures = {**attempts.failures, failure.uid: failure}.values()
        clock = Clock(now)
        return self._verdict_on(request, failure, find_suspects(failures, attempts, clock, among=failure.nodes), clock)

    def review_soon(self) -> None:
        self.wake_at = min(self.wake_at, self._reviewed_at + _REVIEW_SECONDS)

    def review(self, now: float) -> None:
        clock, attempts, earlier = Clock(now), self._attempts, dict(self.set_aside.by_node)
        # This is set first, so that a bug in what follows does not make every cycle due at once.
        self._reviewed_at, self.wake_at = now, math.inf
        if not self._is_on:
            for name in dict.fromkeys(
                (*earlier, *(node for each in attempts.failures.values() for node in each.nodes))
            ):
                self._clear(name)
        self._review_failures(clock)
        self._review_trials(clock)
        suspects = find_suspects(attempts.failures.values(), attempts, clock)
        for name in earlier:
            self.set_aside.close_again(name, attempts.on_node(name), clock)
        for suspect in suspects:
            if suspect.proven and not suspect.companions and self._is_recent(suspect, clock):
                self.set_aside.close(suspect.node, suspect.proven, clock)
        self.version += earlier != self.set_aside.by_node
        self._tell_planner(suspects, clock)
        for entry in self._stopping:
            failure = attempts.failures.get(entry.request.uid)
            verdict = failure and self._verdict_on(entry.request, failure, suspects, clock)
            if not verdict or verdict.is_proven:
                self._affected[entry.request.uid] = None
        self.wake_at = math.inf if clock.wake_at is None else max(clock.wake_at, now + _REVIEW_SECONDS)

    def stored(self, now: float) -> Stored:
        attempts = self._attempts
        named = {*self.set_aside.by_node, *(node for each in attempts.failures.values() for node in each.nodes)}
        return Stored(
            counted_until=now,
            set_aside=tuple(self.set_aside.by_node.values()),
            failures=tuple(attempts.failures.values()),
            tallies=tuple(attempts.tallies.values()),
            cleared={name: value for name, value in self._cleared.items() if name in named},
        )

    def load(self, stored: Stored) -> None:
        """Takes in what the last operator stored. The nodes must be known by now."""
        attempts, self._counted_until = self._attempts, stored.counted_until
        attempts.failures = {each.uid: each for each in stored.failures}
        attempts.tallies = {(each.workload, each.hardware): each for each in stored.tallies}
        self.set_aside.by_node = {each.node: each for each in stored.set_aside}
        for name in dict.fromkeys(
            (*self.set_aside.by_node, *(node for each in stored.failures for node in each.nodes))
        ):
            if not self._snapshot.node(name) or self._cleared.get(name) not in (None, stored.cleared.get(name)):
                self._clear(name)

    def restore(self, now: float) -> None:
        """Adds the attempts that the statuses name, and that ended after the last operator stored its evidence."""
        attempts, since, ended = self._attempts, max(self._counted_until, now - LONGEST_SECONDS), []
        for entry in (each for each in self._entries.values() if not each.request.is_as_written):
            status = entry.status
            if entry in attempts.key_of:
                # Its nodes may have been listed after it.
                attempts.end(entry)
                attempts.begin(entry)
            elif status.stopping and _failure_in(status, status.attempt):
                self._stopping[entry] = None
            if status.placed_at and (time := _ended_at(status)) > since:
                ended.append((time, entry))
        for time, entry in sorted(ended, key=lambda pair: pair[0]):
            if entry.status.phase == "Succeeded":
                attempts.add_success(entry.request, entry.status)
            elif self._is_on and (evidence := _failure_in(entry.status, entry.status.attempt)):
                attempts.add_failure(attempts.failure_of(entry.request, entry.status, evidence, time))
        if attempts.failures or self.set_aside.by_node:
            self.wake_at = -math.inf

    @property
    def _is_on(self) -> bool:
        return self._snapshot.catalog.bad_nodes.max_percent > 0

    def _note_ending(self, entry: Entry, before: RequestStatus) -> None:
        request, status, attempts = entry.request, entry.status, self._attempts
        evidence, listed = _failure_in(status, before.attempt), attempts.failures.get(request.uid)
        if evidence and status.stopping:
            self._stopping[entry] = None
        else:
            self._stopping.pop(entry, None)
        if evidence and self._is_on and not _failure_in(before, before.attempt):
            attempts.add_failure(attempts.failure_of(request, before, evidence, _ended_at(status)))
            self.version, self.wake_at = self.version + 1, -math.inf
        elif not evidence and status.phase and listed and listed.attempt == before.attempt:
            # While the pods stopped, another cause has come to light, such as a drain.
            attempts.forget([listed])
            self.version += 1
        if status.phase == "Succeeded" and self._is_on:
            self.version += attempts.add_success(request, status)
            for name in nodes_of(status) if self.set_aside.by_node else ():
                self.version += self.set_aside.end_trial(name, status)

    def _clear(self, name: str) -> None:
        failures = self._attempts.on_node(name)
        self._attempts.forget(failures)
        if self.set_aside.by_node.pop(name, None) or failures:
            self.version, self.wake_at = self.version + 1, -math.inf

    def _review_failures(self, clock: Clock) -> None:
        """Lets old failures lapse, and acquits the nodes where work has since been running for long enough."""
        attempts = self._attempts
        for failure in list(attempts.failures.values()):
            if clock.passed(failure.failed_at + 2 * LONGEST_SECONDS):
                attempts.retire(failure)
                continue
            seconds, since = seconds_to_do_well([failure]), failure.placed_at - TOGETHER_SECONDS
            working = [
                node
                for node in failure.nodes
                for each in attempts.placed_on(node)
                if attempts.key_of[each][1] == failure.hardware and (each.status.placed_at or 0.0) >= since
                if has_lasted(each.status, seconds, clock)
            ]
            self.version += attempts.acquit(failure, working)
        for name in attempts.acquitted:
            self.set_aside.release_if_unproven(name, len(attempts.on_node(name)), clock)
        attempts.acquitted.clear()

    def _review_trials(self, clock: Clock) -> None:
        """A node that is tried again starts with no failures, and is forgotten once work lasts there."""
        attempts, set_aside = self._attempts, self.set_aside
        for name, record in [pair for pair in set_aside.by_node.items() if clock.passed(pair[1].until)]:
            attempts.forget(each for each in attempts.on_node(name) if each.placed_at < record.until)
            for entry in attempts.placed_on(name):
                if has_lasted(entry.status, record.seconds_to_pass, clock):
                    set_aside.end_trial(name, entry.status)
            if clock.passed(record.until + LONGEST_SECONDS):
                set_aside.by_node.pop(name, None)

    def _verdict_on(
        self, request: Request, failure: Failure, suspects: Sequence[Suspect], clock: Clock
    ) -> NodeVerdict | None:
        if all(each.strict and each.designated.issubset(failure.nodes) for each in request.requirements):
            # It could only run again on the same nodes.
            return None
        if name := self.set_aside.node_to_blame(failure):
            return NodeVerdict((name,), is_proven=True)
        for suspect in suspects:
            if any(each.uid == failure.uid for each in suspect.failures):
                nodes = (suspect.node, *suspect.companions)
                if any(each.uid == failure.uid for each in suspect.proven):
                    return NodeVerdict(nodes, is_proven=True)
                if suspect.is_likely and self._is_verdict_near(request, failure, suspect, clock):
                    return NodeVerdict(nodes, is_proven=False)
        return None

    def _is_verdict_near(self, request: Request, failure: Failure, suspect: Suspect, clock: Clock) -> bool:
        if not self.set_aside.has_others_like(suspect.node):
            return False
        if any(each.uid == failure.uid for each in suspect.awaited):
            return suspect.result_at <= failure.failed_at + VERDICT_SECONDS
        if clock.passed(failure.failed_at + _SECONDS_FOR_A_COMPARISON):
            return False
        others = (each for each in suspect.failures if each.uid != failure.uid and each.program == failure.program)
        came_together = any(abs(each.placed_at - failure.placed_at) < _SECONDS_IN_A_WAVE for each in others)
        return came_together and (request.array is not None or self._has_more_to_come(failure, suspect.node))

    def _has_more_to_come(self, failure: Failure, node: str) -> bool:
        """Says whether other requests of the program are waiting for a place, or are under way on the node."""
        waiting = (each for each in self._entries.values() if each.status.phase == "Pending")
        others = (each.request for each in chain(self._attempts.placed_on(node), waiting))
        return any(each.uid != failure.uid and program_of(workload_of(each)) == failure.program for each in others)

    def _is_recent(self, suspect: Suspect, clock: Clock) -> bool:
        """A suspect is tried again after `retryAfter`. Each further failure there doubles that."""
        doublings = min(len(suspect.failures) - FEWEST_FAILURES, _MOST_DOUBLINGS)
        length = min(self._snapshot.catalog.bad_nodes.retry_after * 2**doublings, LONGEST_SECONDS)
        return not clock.passed(max(each.failed_at for each in suspect.failures) + length)

    def _tell_planner(self, suspects: Sequence[Suspect], clock: Clock) -> None:
        closed = self.set_aside.closed(clock)
        suspicions: dict[str, Suspicion] = {}
        for suspect in suspects:
            if suspect.node in closed or not (suspect.proven or (suspect.is_likely and not suspect.needs_another_try)):
                continue
            held_up = (suspect.proven or suspect.awaited) if self._is_recent(suspect, clock) else ()
            for program in dict.fromkeys(each.program for each in suspect.failures):
                known = suspicions.get(program, Suspicion())
                is_closed = any(each.program == program for each in held_up)
                # Once a companion has run without the suspect, it is known which of them is bad.
                suspicions[program] = Suspicion(
                    known.closed | {suspect.node} if is_closed else known.closed,
                    known.avoided | {suspect.node},
                    known.preferred.union(suspect.companions),
                )
        earlier, self._snapshot.bad_nodes = self._snapshot.bad_nodes, BadNodes(closed, suspicions)
        if earlier != self._snapshot.bad_nodes:
            # Reservations are chosen again, and held places are planned again.
            self._changes.note_structure()


def _failure_in(status: RequestStatus, attempt: int) -> Evidence | None:
    """Returns how an attempt has failed, if a node may be to blame for that."""
    evidence: Evidence | None = None
    if status.stopping and status.attempt == attempt:
        evidence = (
            status.stopping.evidence[0] if status.stopping.evidence and status.stopping.reason != "Completed" else None
        )
    elif status.history and status.history[-1].attempt == attempt:
        evidence = status.history[-1]
    return evidence if evidence and may_be_the_nodes_fault(evidence) else None


def _ended_at(status: RequestStatus) -> float:
    if status.stopping:
        return status.stopping.since
    if status.phase == "Succeeded":
        return status.finished_at or 0.0
    return status.history[-1].time if status.history and status.history[-1].attempt == status.attempt else 0.0
