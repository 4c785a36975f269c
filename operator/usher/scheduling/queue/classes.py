"""Waiting requests that the planner cannot tell apart form one class, so that one "no" answers them all."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from usher.api.status import RequestStatus
from usher.lifecycle.pod_groups.places import waiting_counts
from usher.model.decision import Decision, Diagnosis
from usher.model.requests.queue_key import QueueKey
from usher.model.requests.request import Request
from usher.planning.shortage import Shortage
from usher.scheduling.changes import Changes
from usher.scheduling.entry import Entry


class Explanation(NamedTuple):
    """Why the requests of a class have no place, and what would help."""

    # The member that it was worked out for, with its pods as the API server would admit them.
    request: Request
    # The uid of the request whose room counted as free.
    credited: str | None
    decision: Decision
    diagnosis: Diagnosis
    # The counts of changes at which it was worked out.
    changes: Changes


@dataclass(slots=True)
class VictimSearch:
    """What is remembered of the last search for work to stop."""

    why_nothing: str = ""
    # The class is within its guarantee, and yet nothing that may be stopped would make room for it.
    is_guaranteed: bool = False
    # Other work that starts or ends may change the result, even if no room comes free.
    depends_on_ranks: bool = False
    # The versions of the accounts' work and of the fair shares at the time.
    versions: tuple[int, int] | None = None
    paused_until: float = -math.inf


@dataclass(eq=False)
class EquivalenceClass:
    key: Hashable
    # In the order of the queue.
    members: list[tuple[QueueKey, Entry]] = field(default_factory=list)
    # Whether the last search for its place ran out of steps. Such a class is slow to try.
    was_cut_short: bool = False
    # If a pod that another request or controller adds could let it in: the count of changes when it was last tried.
    awaits_pods_since: int | None = None
    # Whether it could fit an empty cluster, and the count of structural changes at which that was worked out.
    feasibility: tuple[bool, int] | None = None
    # The calls to the API server that it has kept the queue waiting for, and until when it may.
    awaited_calls: tuple[Hashable, ...] = ()
    waits_until: float = -math.inf
    last_search: VictimSearch = field(default_factory=VictimSearch)
    # What it lacked when it was parked, and the count of structural changes then.
    shortage: Shortage | None = None
    shortage_at: int = 0
    # It has been activated since for some other reason than that room may have come free.
    must_be_planned: bool = True

    explanation: Explanation | None = None
    is_being_explained: bool = False
    explained_at: float = -math.inf
    # The members that have yet to be given the explanation. This and other dicts of None are ordered sets.
    unanswered: dict[Entry, None] = field(default_factory=dict)
    # When all members last had the same explanation, and whether only the newcomers have had its figures since.
    refreshed_at: float = -math.inf
    has_outdated_members: bool = False
    # Its turn has come to be explained again, although its reasons may be the same.
    is_to_be_refreshed: bool = False

    @property
    def head(self) -> Entry:
        return self.members[0][1]

    def note_outdated(self) -> None:
        """Makes the class due for a refresh at once, after which every member is told."""
        self.refreshed_at, self.has_outdated_members = -math.inf, True


def keeps_being_preempted(status: RequestStatus) -> bool:
    attempts = [run.attempt for run in status.history[-2:] if run.preempted_for]
    return attempts == [status.attempt - 1, status.attempt]


def _was_only_preempted(status: RequestStatus) -> bool:
    """Such a request has no nodes to avoid."""
    return bool(status.history) and all(run.preempted_for for run in status.history)


def equivalence_key(entry: Entry) -> Hashable:
    request, status = entry.request, entry.status
    if entry.is_paused:
        return request.uid, request.hashes.planning
    # In each of these cases, the planner's answer depends on more than the spec.
    is_unique = (
        request.spec.dry_run
        or status.phase != "Pending"
        or status.hold
        or status.reserved_since
        or status.unsuitable_pools
        or (status.attempt and not _was_only_preempted(status))
        or request.home_claim
        or any(each.profile.footprint.anti_affinity or each.profile.has_pod_rules for each in request.requirements)
    )
    return (
        request.kind,
        request.namespace,
        request.hashes.planning,
        request.problem,
        waiting_counts(status),
        request.uid if is_unique else (entry.is_patient, bool(status.attempt) and keeps_being_preempted(status)),
    )
