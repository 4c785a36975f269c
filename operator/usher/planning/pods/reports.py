"""Reads what Kubernetes itself says about a pod, in its conditions and its events."""

from collections.abc import Iterator, Sequence

from usher.api.fields import one_line
from usher.api.names import Json

# Cluster Autoscaler and Karpenter record these on a pod for which they add a node.
_SCALE_UP_REASONS = ("TriggeredScaleUp", "Nominated")
_TELLING_REASONS = (*_SCALE_UP_REASONS, "NotTriggerScaleUp", "Pulling", "ExternalProvisioning", "FailedBinding")
_MOST_EVENTS = 3


def conditions_of(body: Json) -> dict[str, Json]:
    """A custom kind may keep anything under this name."""
    conditions = (body.get("status") or {}).get("conditions")
    listed = conditions if isinstance(conditions, list) else ()
    return {each["type"]: each for each in listed if isinstance(each, dict) and isinstance(each.get("type"), str)}


def schedulers_words(pod: Json, events: Sequence[Json]) -> str | None:
    """Returns why a scheduler last refused the pod."""
    scheduled = conditions_of(pod).get("PodScheduled", {})
    if scheduled.get("reason") in ("Unschedulable", "SchedulerError") and scheduled.get("message"):
        return one_line(scheduled["message"])
    return latest(events, "FailedScheduling")


def latest(events: Sequence[Json], *reasons: str) -> str | None:
    found = max((each for each in events if each.get("reason") in reasons), key=_time, default=None)
    return one_line(found.get("message") or "") if found else None


def awaited_node(events: Sequence[Json]) -> str | None:
    """Returns what an autoscaler says about the node that it adds, unless it has since given up."""
    said = (each for each in events if each.get("reason") in (*_SCALE_UP_REASONS, "NotTriggerScaleUp", "FailedScaleUp"))
    return latest(sorted(said, key=_time)[-1:], *_SCALE_UP_REASONS)


def event_facts(events: Sequence[Json], *shown: str | None) -> Iterator[tuple[str, str]]:
    """Yields the latest event of each telling reason, except those whose message is shown already."""
    telling = (each for each in events if each.get("type") == "Warning" or each.get("reason") in _TELLING_REASONS)
    by_reason = {each.get("reason") or "": each for each in sorted(telling, key=_time)}
    for event in sorted(by_reason.values(), key=_time)[-_MOST_EVENTS:]:
        message = one_line(event.get("message") or "")
        if not any(message in each for each in shown if each):
            yield "Event", f"{event.get('reason')}: {message}"


def _time(event: Json) -> str:
    """All of these are in UTC and begin alike, so they can be compared as text."""
    last_seen = (event.get("series") or {}).get("lastObservedTime")
    return str(last_seen or event.get("lastTimestamp") or event.get("eventTime") or "")
