"""Collects how attempts have gone: those that have failed, those that have succeeded, and those that are under way."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from usher.api.shared_values import shared
from usher.api.status import Evidence, RequestStatus
from usher.model.requests.request import Request
from usher.model.requests.workload import program_of, workload_of
from usher.model.snapshot import Snapshot
from usher.scheduling.bad_nodes.records import Failure, Key, Tally
from usher.scheduling.entry import Entry

# Attempts that were placed within this time of each other met the same node, as far as can be told.
TOGETHER_SECONDS = 5.0
# These bounds keep what is stored well within the size of a ConfigMap.
_MOST_FAILURES, _MOST_NODES_IN_ALL, _MOST_TALLIES, _MOST_NODES_IN_TALLY = 256, 1024, 128, 8
# The failure of an attempt on more nodes than this says too little about any one of them.
_MOST_NODES = 64
# A tally is halved at this size, so that it follows a workload that changes.
_LARGEST_TALLY = 200


def nodes_of(status: RequestStatus) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node for each in status.requirements if each.assigned for node in each.assigned.nodes))


def may_be_the_nodes_fault(evidence: Evidence) -> bool:
    """A lost node shows by itself, a refusal is retried for free, and the other causes are the request's own."""
    return evidence.cause in ("Exited", "StartFailed") and evidence.node is not None


class Attempts:
    def __init__(self, snapshot: Snapshot, entries: Mapping[str, Entry]) -> None:
        self._snapshot, self._entries = snapshot, entries
        # By the uid of the request, oldest first.
        self.failures: dict[str, Failure] = {}
        self.tallies: dict[Key, Tally] = {}
        self.under_way: dict[Key, dict[Entry, None]] = {}
        self.key_of: dict[Entry, Key] = {}
        # The nodes that some failure has turned out not to be the fault of. The tracker empties this.
        self.acquitted: dict[str, None] = {}

    def key(self, request: Request, status: RequestStatus) -> Key:
        assigned = [each.assigned for each in status.requirements if each.assigned]
        node = self._snapshot.node(assigned[0].nodes[0]) if assigned and assigned[0].nodes else None
        models = sorted({each.accelerator for each in assigned})
        return workload_of(request), shared(" ".join([*models, node.architecture if node else ""]))

    def begin(self, entry: Entry) -> None:
        key = self.key_of[entry] = self.key(entry.request, entry.status)
        self.under_way.setdefault(key, {})[entry] = None

    def end(self, entry: Entry) -> None:
        key = self.key_of.pop(entry)
        del self.under_way[key][entry]
        if not self.under_way[key]:
            del self.under_way[key]

    def failure_of(self, request: Request, placed: RequestStatus, evidence: Evidence, failed_at: float) -> Failure:
        """`placed` is a status that still names the attempt's nodes."""
        earlier, key = self.failures.get(request.uid), self.key(request, placed)
        if earlier and earlier.attempt == placed.attempt:
            return earlier
        # One bad node makes every rank exit, and its own pod need not be the first.
        nodes = nodes_of(placed) if evidence.cause == "Exited" else (evidence.node or "",)
        if earlier and earlier.key == key:
            # Only a node that was in each of a request's failures can explain them.
            nodes = tuple(each for each in nodes if each in earlier.nodes)
        placed_at = placed.placed_at or failed_at
        return Failure(
            uid=request.uid,
            attempt=placed.attempt,
            name=f"{request.namespace}/{request.name}",
            workload=key[0],
            hardware=key[1],
            user=f"{request.namespace}/{request.requester.user}",
            nodes=nodes if len(nodes) <= _MOST_NODES else (),
            first_node=evidence.node or "",
            placed_at=placed_at,
            failed_at=failed_at,
            seconds_run=round(failed_at - (placed.started_at or placed_at), 3),
        )

    def add_failure(self, failure: Failure) -> None:
        if earlier := self.failures.pop(failure.uid, None):
            self.acquitted |= dict.fromkeys(each for each in earlier.nodes if each not in failure.nodes)
        self.failures[failure.uid] = failure
        nodes = sum(len(each.nodes) for each in self.failures.values())
        while len(self.failures) > _MOST_FAILURES or nodes > _MOST_NODES_IN_ALL:
            # Those that no node is to blame for go first, so that a broken sweep hides no bad node.
            oldest = min(self.failures.values(), key=lambda each: (bool(each.nodes), each.failed_at))
            nodes -= len(oldest.nodes)
            self.retire(oldest)

    def retire(self, failure: Failure) -> None:
        """Stops listing a failure, and counts it as the workload's own."""
        del self.failures[failure.uid]
        tally = self._take_tally(failure.key)
        self._put_tally(tally.but(failed=tally.failed + 1))

    def add_success(self, request: Request, status: RequestStatus) -> bool:
        """Returns whether it bears on a listed failure."""
        key, nodes, placed_at = self.key(request, status), nodes_of(status), status.placed_at or 0.0
        tally = self._take_tally(key)
        latest = {node: max(placed_at, tally.successes.get(node, 0.0)) for node in nodes[:_MOST_NODES_IN_TALLY]}
        others = {node: time for node, time in tally.successes.items() if node not in latest}
        successes = dict(islice((latest | others).items(), _MOST_NODES_IN_TALLY))
        first = tally.first_success_at or status.finished_at
        self._put_tally(tally.but(succeeded=tally.succeeded + 1, first_success_at=first, successes=successes))
        is_relevant = False
        for failure in [each for each in self.failures.values() if each.nodes and each.hardware == key[1]]:
            is_relevant |= failure.program == program_of(key[0])
            if placed_at >= failure.placed_at - TOGETHER_SECONDS:
                is_relevant |= self.acquit(failure, nodes)
        return is_relevant

    def acquit(self, failure: Failure, nodes: Collection[str]) -> bool:
        """Takes note that some nodes are not to blame for a failure. Returns whether that is news."""
        if cleared := [each for each in failure.nodes if each in nodes]:
            self.failures[failure.uid] = failure.but(nodes=tuple(each for each in failure.nodes if each not in nodes))
            self.acquitted |= dict.fromkeys(cleared)
        return bool(cleared)

    def on_node(self, node: str) -> list[Failure]:
        return [each for each in self.failures.values() if node in each.nodes]

    def forget(self, failures: Iterable[Failure]) -> None:
        for each in failures:
            del self.failures[each.uid]

    def placed_on(self, node: str) -> Iterator[Entry]:
        """Yields the requests whose attempts are under way on a node."""
        holders = (each.holder.uid for each in self._snapshot.node_index.occupants_of(node) if each.holder)
        return (entry for uid in dict.fromkeys(holders) if (entry := self._entries.get(uid)) and entry in self.key_of)

    def _take_tally(self, key: Key) -> Tally:
        return self.tallies.pop(key, None) or Tally(workload=key[0], hardware=key[1])

    def _put_tally(self, tally: Tally) -> None:
        if tally.succeeded + tally.failed > _LARGEST_TALLY:
            tally = tally.but(succeeded=(tally.succeeded + 1) // 2, failed=tally.failed // 2)
        self.tallies[tally.workload, tally.hardware] = tally
        if len(self.tallies) > _MOST_TALLIES:
            del self.tallies[next(iter(self.tallies))]
