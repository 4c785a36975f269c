"""All that the scheduling cycle knows and remembers."""

import copy
import math
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from usher.api.catalog import CatalogStatus
from usher.api.names import Json
from usher.lifecycle.answers import Answer, Content, Decided, Evicted, with_answer
from usher.model.pods.occupant import Occupant
from usher.model.requests.assumed_pods import AssumedPodKey
from usher.model.requests.endings import ending_of
from usher.model.snapshot import Snapshot
from usher.scheduling.admission.dry_runs import DryRuns
from usher.scheduling.admission.home_claims import HomeClaims
from usher.scheduling.bad_nodes.tracker import BadNodeTracker
from usher.scheduling.changes import Changes
from usher.scheduling.entry import Entry
from usher.scheduling.errors import CycleError
from usher.scheduling.holds.assumed import update_assumed_pods
from usher.scheduling.holds.reservations import Reservations
from usher.scheduling.pod_groups import GroupKey
from usher.scheduling.pods import Pods
from usher.scheduling.pools.placeholders import Placeholders
from usher.scheduling.pools.timeouts import PoolTimeouts
from usher.scheduling.queue.active import ActiveQueue
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.queue.fair_order import FairOrder
from usher.scheduling.queue.followed_waits import FollowedWaits
from usher.scheduling.queue.hints import QueueingHints
from usher.scheduling.queue.order import ClassHeap, queue_key
from usher.scheduling.queue.waiting import WaitingRequests
from usher.scheduling.usage_meter import UsageMeter
from usher.scheduling.work_tracking import track_work

# The steps that read every waiting request run at most this often, and less often if more requests than this wait.
_REVIEW_SECONDS, _REQUESTS_PER_REVIEW_SECOND = 1.0, 1000
_LONGEST_REVIEW_SECONDS = 5.0


def _is_real(occupant: Occupant) -> bool:
    return not isinstance(occupant.key, AssumedPodKey)


@dataclass
class Review:
    """When the last review began, at what count of changes, and when it asked to run again if nothing changes."""

    time: float = -math.inf
    changes: int = 0
    wake_at: float = math.inf
    # If it is spread over several cycles and has not ended: the number of its next part, and when that is due.
    next_part: int = 0
    next_part_at: float = math.inf


class State:
    def __init__(self, own_namespace: str, *, is_replay: bool = False) -> None:
        """`own_namespace` is where the placeholder pods are.

        A replay makes the same decisions. It leaves out what only a reader of the statuses needs, such as positions,
        ranks and remedies, and it asks only once whether a pod is admitted.
        """
        self.is_replay = is_replay
        self.own_namespace = own_namespace
        self.snapshot = Snapshot()
        self.changes = Changes()
        self.entries: dict[str, Entry] = {}
        self.by_name: dict[tuple[str, str, str], Entry] = {}
        self.arrivals = 0
        self.catalog_spec: Json | None = None
        self.catalog_status = CatalogStatus()
        self.pods = Pods(self.snapshot, self.changes, self.entries, own_namespace)
        self.usage = UsageMeter(self.snapshot, self.entries)
        self.bad_nodes = BadNodeTracker(self.snapshot, self.entries, self.changes, self.pods.affected_requests)

        # What the next cycle will return.
        self.answers: dict[str, list[Answer]] = {}
        self.errors: list[CycleError] = []
        self.to_explain: list[EquivalenceClass] = []
        self.overdue_pools: list[str] = []
        # The name and the problem of each ResourceSlice that is newly skipped. Whoever reports them empties this.
        self.skipped_slices: list[tuple[str, str]] = []
        self.changed_groups: list[GroupKey] = []

        self.fair_order = FairOrder(self.snapshot)
        self.waiting = WaitingRequests(self.fair_order)
        self.hints = QueueingHints(self.snapshot, self.changes)
        self.active = ActiveQueue(self.waiting, self.changes, ClassHeap(self.fair_order), self.hints)
        self.dry_runs = DryRuns(keeps_answers=is_replay)
        self.home_claims = HomeClaims(self.snapshot)
        self.reservations = Reservations(self.snapshot, self.changes, self.waiting, self.dry_runs, self.errors)
        self.pool_timeouts = PoolTimeouts(self.snapshot, self.entries)
        self.placeholders = Placeholders(self.snapshot, self.entries, self.pods)

        # What the next cycle has to do, besides trying the active classes: put the queue in order, ask for the dry runs
        # of new classes, give explanations to their members, and work out the positions and ranks that have changed.
        self.is_order_stale = False
        self.to_check: dict[EquivalenceClass, None] = {}
        self.to_answer: dict[EquivalenceClass, None] = {}
        self.to_position: dict[Entry, None] = {}
        self.to_rank: dict[Entry, None] = {}
        self.last_review = Review()
        # The times of the latest refreshes of explanations, and how many there have been in all.
        self.refreshes: deque[float] = deque()
        self.refresh_count = 0
        self.maintenance_reviewed_at = -math.inf

        self.followed_waits = FollowedWaits()
        # What is in the way of waiting requests, by the nodes that they could use.
        self.holdings: dict[Hashable, Any] = {}
        # The requests whose `fallbackAfter` has yet to pass.
        self.patient: dict[Entry, None] = {}
        # The requests that hold room while other work stops.
        self.preempting: dict[Entry, None] = {}
        # The count of structural changes when the accounts were last read, and the order's inputs at the last review.
        self.accounts_updated_at: int | None = None
        self.ranked_at: tuple[object, ...] = ()
        # Whether the last cycle stopped early, so that requests whose pods had ended could be advanced first.
        self.has_stopped_early = False

    @property
    def review_at(self) -> float:
        if (last := self.last_review).next_part:
            return last.next_part_at
        pause = _REVIEW_SECONDS * max(len(self.waiting.class_of) // _REQUESTS_PER_REVIEW_SECOND, 1)
        return max(
            last.time + min(pause, _LONGEST_REVIEW_SECONDS),
            last.wake_at if last.changes == self.changes.total else -math.inf,
        )

    @property
    def wake_at(self) -> float:
        """When a cycle next has something to do, unless an event comes first. It is infinite if none ever has."""
        has_results = self.pods.affected_requests or self.errors or self.dry_runs.wanted or self.home_claims.wanted
        has_work = self.to_check or self.to_answer or self.to_position or self.to_rank or self.pods.groups.changed
        if has_results or has_work or self.is_order_stale or self.has_stopped_early:
            return -math.inf
        # Past use matters in a replay only when something happens, unless a budget eases with time.
        usage_at = self.usage.wake_at if not self.is_replay or self.snapshot.past_use.known_balances else math.inf
        return min(self.active.wake_at, usage_at, self.bad_nodes.wake_at, self.review_at)

    def review_now(self) -> None:
        self.last_review = Review(wake_at=-math.inf)

    def answer(self, entry: Entry, content: Content, now: float) -> None:
        """Records an answer for a request's owner, and assumes that the owner will put it into the status."""
        request = entry.request
        answer = Answer(request.generation, entry.status.attempt, content)
        status, tried = with_answer(request, entry.status, entry.tried, answer, now)
        if tried == entry.tried and status == entry.status:
            return
        self.answers.setdefault(request.uid, []).append(answer)
        was_pending = entry.status.phase == "Pending"
        entry.status, entry.tried = status, tried
        is_settled = isinstance(content, Decided) and (content.decision.assigned or request.spec.dry_run)
        if is_settled or isinstance(content, Evicted):
            entry.wants_place = False
        if was_pending and isinstance(content, Decided) and self.snapshot.accounts.are_shown and not self.is_replay:
            self.to_rank[entry] = None
        self.reindex(entry)

    def fail(self, group: EquivalenceClass, error: Exception) -> None:
        """Pauses the first request of a class after a bug, so that the next one can be tried."""
        if group.members:
            entry = group.head
            self.errors.append(CycleError("an error in handling a request", error, entry.request, is_paused=True))
            entry.is_paused = True
            self.reindex(entry)
            self.active.activate(group)
        else:
            self.errors.append(CycleError("an error in a scheduling cycle", error))

    def reindex(self, entry: Entry, *, reorder: bool = False) -> None:
        """Brings the holds and the queue in line with an entry that has changed."""
        self.changes.note_status()
        update_assumed_pods(entry, self.snapshot, self.pods, self.changes)
        if self.snapshot.accounts.are_tracked and track_work(entry, self.snapshot):
            self.changes.note_room_freed()
        self.snapshot.endings.put(entry.request.uid, ending_of(entry.request, entry.status, entry.queue_key))
        if entry.status.preemption and entry.status.held:
            self.preempting[entry] = None
        elif self.preempting:
            self.preempting.pop(entry, None)
        waiting = self.waiting
        group, model, key = waiting.class_of.get(entry), waiting.model_of.get(entry), entry.queue_key
        if entry.wants_place:
            keeps_key = group and entry.tried and not reorder
            joined = waiting.put(entry, key if keeps_key else queue_key(entry, self.snapshot))
            is_new = not (entry.tried or entry.is_paused or entry in joined.unanswered)
            if is_new and self.is_replay and joined.explanation and self.hints.is_still_short(joined):
                joined.unanswered[entry] = self.to_answer[joined] = None
            elif is_new:
                joined.unanswered[entry] = self.to_check[joined] = None
                self.active.activate(joined)
            elif joined is not group:
                self.active.activate(joined)
        else:
            waiting.remove(entry)
        if entry.wants_place and entry.is_patient:
            self.patient[entry] = None
        elif self.patient:
            self.patient.pop(entry, None)
        if not entry.wants_place and entry in self.followed_waits.by_entry:
            self.followed_waits.note_left_queue(entry, self.snapshot.now)
        if group and not group.members:
            self.active.forget(group, entry.request.namespace)
            if entry.status.phase == "Starting":
                self.dry_runs.note_placed(entry.request)
        if model and (model, key) != (waiting.model_of.get(entry), entry.queue_key):
            self.reservations.forget(entry, model)
        if entry in waiting.model_of or entry.status.queue or entry.status.reserved_since:
            self.to_position[entry] = None

    def credited_to(self, entry: Entry) -> str | None:
        """The uid of the request whose room and quota count as free when this one is planned."""
        request = entry.request
        if request.spec.dry_run:
            original = self.by_name.get((request.kind, request.namespace, request.stands_for or ""))
            return original.request.uid if original else None
        return request.uid if entry.status.phase != "Pending" or entry.status.hold else None

    def snapshot_for(self, entry: Entry) -> AbstractContextManager[Snapshot]:
        """The cluster as this request is planned in it. The pods of its ended attempts still take their room.

        So do all released pods of a pod group, because the others can only join them.
        """
        stays = _is_real if entry.request.is_as_written else self.is_left_over
        return self.snapshot.without(self.credited_to(entry), stays=stays)

    def is_left_over(self, occupant: Occupant) -> bool:
        """Whether this is a real or assumed pod of an attempt that is over, such as one that hangs or came late."""
        if (owner := self.entries.get(occupant.holder.uid if occupant.holder else "")) is None:
            return False
        key, status = occupant.key, owner.status
        slot = key if isinstance(key, AssumedPodKey) else self.pods.by_uid[str(key)].slot
        last_over = status.attempt - (status.phase in ("Starting", "Running", "Stopping"))
        return slot is not None and slot.attempt is not None and slot.attempt <= last_over

    def fork(self) -> "State":
        """A copy on which cycles can run without changing this state, as for a forecast."""
        return copy.deepcopy(self, {id(value): value for value in self._immutable_values()})

    def _immutable_values(self) -> Iterator[object]:
        """The values that make up most of the state, and that a fork can share because they are never changed."""
        snapshot = self.snapshot
        yield from (snapshot.catalog, *snapshot.catalog.pools.values(), *snapshot.policies.values())
        yield from (snapshot.accounts, *snapshot.work.by_uid.values(), *snapshot.endings.values())
        yield from (state.node for state in snapshot.node_index.nodes.values())
        yield from (*snapshot.dra.slices.values(), *snapshot.dra.claims.values(), *snapshot.dra.templates.values())
        yield from (*snapshot.occupants.values(), *self.pods.by_uid.values())
        for entry in self.entries.values():
            yield from (entry.request, entry.status, entry.stored, entry.being_written, entry.assumed_from)
