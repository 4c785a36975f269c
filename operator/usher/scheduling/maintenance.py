"""Tries waiting requests again at the times when a maintenance window changes their answer."""

from usher.lifecycle.clock import Clock
from usher.model.cluster.maintenance import Window
from usher.scheduling.queue.classes import EquivalenceClass
from usher.scheduling.state import State

# A time limit that ends exactly at the start of a window is still in time.
_MOMENT = 0.001


def review_maintenance(state: State, clock: Clock) -> None:
    before, state.maintenance_reviewed_at = state.maintenance_reviewed_at, clock.now

    def has_just_passed(moment: float) -> bool:
        return before < moment and clock.passed(moment)

    windows = [each for each in state.snapshot.catalog.maintenance if each.end > before]
    time_limits = _time_limits(state) if windows else ()
    for window in windows:
        has_begun, has_ended = has_just_passed(window.start), has_just_passed(window.end)
        has_changed_nodes = has_begun or has_ended
        for limit in time_limits:
            has_changed_nodes |= has_just_passed(window.start - limit + _MOMENT)
        for group in state.waiting.classes.values() if has_begun or has_ended else ():
            if _mentions(group, window):
                group.note_outdated()
                group.is_to_be_refreshed = True
                state.active.activate(group)
        if has_changed_nodes:
            # Every waiting request is tried again, reservations are chosen again, and held places are planned again.
            state.changes.note_structure()


def _time_limits(state: State) -> list[float]:
    """Those of the waiting requests. Working one out is slow, and most requests have the same few."""
    requests = (group.head.request for group in state.waiting.classes.values())
    examples = {(id(each.settings), each.spec.attempt_timeout): each for each in requests}
    return [each.time_limit for each in examples.values()]


def _mentions(group: EquivalenceClass, window: Window) -> bool:
    if (explanation := group.explanation) is None:
        return False
    messages = (explanation.decision.message, *(each.message for each in explanation.diagnosis.proposals))
    return any(f"maintenance ({window.name})" in each for each in messages)
