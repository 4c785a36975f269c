"""Tells whether a parked class is worth trying again after room has come free."""

from collections.abc import Hashable
from typing import NamedTuple

from usher.model.pods.occupant import Requester
from usher.model.snapshot import Snapshot
from usher.planning.limits import limits_on
from usher.planning.quota import Allowance
from usher.planning.shortage import DeviceShortage, Shortage
from usher.scheduling.changes import Changes
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.queue.subqueues import Subqueue


class _Finding(NamedTuple):
    """All classes of a subqueue are still short for as long as these stay as they are."""

    # One shortage of work that is preemptible and one of work that is not, as far as the subqueue has both.
    examples: tuple[Shortage, ...]
    inputs: tuple[Hashable, ...]
    device_shortages: tuple[DeviceShortage, ...]


class QueueingHints:
    def __init__(self, snapshot: Snapshot, changes: Changes) -> None:
        self._snapshot, self._changes = snapshot, changes
        # These hold at one count of changes. The first two are by requester and by whether its work is preemptible.
        self._limits: dict[tuple[Requester, bool], list[Allowance]] = {}
        self._inputs: dict[tuple[Requester, bool], Hashable] = {}
        self._persists: dict[DeviceShortage, bool] = {}
        self._known_at = -1

    def has_shortage(self, group: EquivalenceClass) -> bool:
        """Whether it is known what the class lacked, so that nothing but freed room can help it."""
        is_current = group.shortage_at == self._changes.structure and not group.must_be_planned
        return group.shortage is not None and is_current

    def is_still_short(self, group: EquivalenceClass) -> bool:
        """True only if its first request would get no place, for the same reasons as last time."""
        shortage, snapshot = group.shortage, self._snapshot
        if shortage is None or not self.has_shortage(group):
            return False
        head = group.head
        return shortage.persists(snapshot, self._limits_on(shortage)) and not shortage.may_stop_work(
            head.request.uid, -head.queue_key.negated_priority, snapshot
        )

    def are_still_short(self, subqueue: Subqueue) -> bool:
        """True only if no class of the subqueue would get a place. This does not look at any of them."""
        finding = subqueue.short_while
        return (
            isinstance(finding, _Finding)
            and all(map(self._devices_are_short, finding.device_shortages))
            and finding.inputs == tuple(map(self._inputs_of, finding.examples))
        )

    def note_all_short(self, subqueue: Subqueue) -> None:
        """Remembers why, unless a class lacks something other than devices, or may stop its backfill."""
        examples, device_shortages = {}, dict[DeviceShortage, None]()
        for _, group in subqueue.classes:
            if group.shortage is None or group.head.status.reserved_since:
                return
            examples[group.shortage.request.preemptible] = group.shortage
            device_shortages |= dict.fromkeys(group.shortage.of_devices)
        if all(map(self._devices_are_short, device_shortages)):
            inputs = tuple(map(self._inputs_of, examples.values()))
            subqueue.short_while = _Finding(tuple(examples.values()), inputs, tuple(device_shortages))

    def _forget_if_changed(self) -> None:
        if self._known_at != self._changes.total:
            self._limits, self._inputs, self._persists, self._known_at = {}, {}, {}, self._changes.total

    def _devices_are_short(self, shortage: DeviceShortage) -> bool:
        self._forget_if_changed()
        if (persists := self._persists.get(shortage)) is None:
            persists = self._persists[shortage] = shortage.persists()
        return persists

    def _limits_on(self, shortage: Shortage) -> list[Allowance]:
        self._forget_if_changed()
        if (key := (shortage.request.requester, shortage.request.preemptible)) not in self._limits:
            self._limits[key] = limits_on(shortage.request, shortage.policies, self._snapshot)
        return self._limits[key]

    def _inputs_of(self, shortage: Shortage) -> Hashable:
        """All that `is_still_short` reads besides the free room: the limits, and what gives a right to stop work."""
        self._forget_if_changed()
        snapshot, requester = self._snapshot, shortage.request.requester
        if (key := (requester, shortage.request.preemptible)) not in self._inputs:
            limits = tuple((each.source, each.key, each.limit, each.used) for each in self._limits_on(shortage))
            rights = None
            if snapshot.accounts.rules.preempts:
                snapshot.fair_shares.refresh(snapshot.accounts, snapshot.supply)
                shares = snapshot.fair_shares.version if snapshot.accounts.rules.preemption == "FairShare" else None
                rights = snapshot.work.of(snapshot.accounts.of(requester)).version, shares
            self._inputs[key] = self._changes.structure, tuple(snapshot.reservations.items()), limits, rights
        return self._inputs[key]
