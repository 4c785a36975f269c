"""Makes sure that an account no longer counts as holding the devices of its ended pods when they are given away.

Their room is free as soon as they end, but what an account holds follows from the statuses. Until those have moved on,
the room could go to a lower rank, and be reclaimed a moment later.
"""

from usher.scheduling.state import State

# So that pods which end all the time cannot keep everything from being placed.
_MOST_STOPS_IN_A_ROW = 3
# Advancing a request looks at all its pods. So one with more pods than this is not advanced for each of their events.
MANY_PODS = 64


def stops_for_ended_work(state: State) -> bool:
    """Returns whether this cycle is to stop, so that its caller can first advance requests whose pods have ended."""
    ended = [uid for uid in state.pods.affected_requests if _has_ended_pods(state, uid)]
    for uid in ended:
        # The caller advances every request that is listed among the answers before it runs the next cycle.
        state.answers.setdefault(uid, [])
    stops = bool(ended) and state.stops_in_a_row < _MOST_STOPS_IN_A_ROW
    state.stops_in_a_row = state.stops_in_a_row + 1 if stops else 0
    return stops


def _has_ended_pods(state: State, uid: str) -> bool:
    if uid not in state.snapshot.work.by_uid:
        return False
    pods = state.pods.of(state.entries[uid].request).values()
    return (all if len(pods) > MANY_PODS else any)(pod.ended for pod in pods)
