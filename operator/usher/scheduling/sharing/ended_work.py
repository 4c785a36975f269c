"""Makes sure that an account no longer counts as holding the devices of its ended pods when they are given away.

Their room is free as soon as they end or go, but what an account holds follows from the statuses. Until those have
moved on, the room could go to a lower rank, and be reclaimed a moment later. A pod group needs none of this, because
the place of its pod stays held until its status has moved on.

If no watch saw a pod's deletion, its status first waits for a fresh read. Its room can then still go to a lower rank.
"""

from usher.scheduling.state import State


def stops_for_ended_work(state: State) -> bool:
    """Returns whether this cycle is to stop, so that its caller can first advance requests whose pods have ended."""
    # Advancing a request looks at all its pods. While nothing waits, a large one may take its endings together later.
    with_endings = state.pods.requests_with_endings if state.waiting.class_of else ()
    ended = [uid for uid in with_endings if uid in state.snapshot.work.by_uid]
    state.pods.requests_with_endings.clear()
    for uid in ended:
        # The caller advances every request that is listed among the answers before it runs the next cycle.
        state.answers.setdefault(uid, [])
    # No two cycles in a row stop, so pods that end all the time cannot keep everything from being placed.
    state.has_stopped_early = bool(ended) and not state.has_stopped_early
    return state.has_stopped_early
