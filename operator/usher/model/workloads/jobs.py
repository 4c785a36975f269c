"""The part of a Job that says how many of its pods have to start together."""

from typing import Literal, NamedTuple

from usher.api.names import Json

JobEnding = Literal["Succeeded", "Failed"]

# The Job controller sets the second of each pair first, while it still stops the Job's pods.
_ENDINGS: dict[str, JobEnding] = {
    "Complete": "Succeeded",
    "SuccessCriteriaMet": "Succeeded",
    "Failed": "Failed",
    "FailureTarget": "Failed",
}


class Job(NamedTuple):
    uid: str
    parallelism: int
    completions: int | None = None
    succeeded: int = 0
    # The indexes that have used up their `backoffLimitPerIndex`, and get no further pod.
    failed_indexes: int = 0
    is_suspended: bool = False
    ending: JobEnding | None = None

    def pods_wanted(self, seen_to_succeed: int, active: int) -> int:
        """Returns how many pods the Job controller keeps active.

        Its count of successes follows the pods' own. But it passes over some, such as the second success of one index,
        so the pods' own count is never taken to mean that an active pod is not wanted.
        """
        by_its_count = self._wanted(self.succeeded, active)
        return max(self._wanted(max(self.succeeded, seen_to_succeed), active), min(by_its_count, active))

    def _wanted(self, succeeded: int, active: int) -> int:
        if self.is_suspended or self.ending:
            return 0
        if self.completions is None:
            # In such a Job, the first success ends the making of pods. Those that exist still have to run.
            return active if succeeded else self.parallelism
        return max(min(self.parallelism, self.completions - succeeded - self.failed_indexes), 0)


def read_job(body: Json) -> Job:
    spec, status = body["spec"], body.get("status") or {}
    holding = (each["type"] for each in status.get("conditions") or () if each["status"] == "True")
    uncounted = (status.get("uncountedTerminatedPods") or {}).get("succeeded") or ()
    failed = (each.split("-") for each in (status.get("failedIndexes") or "").split(",") if each)
    return Job(
        body["metadata"]["uid"],
        spec.get("parallelism", 1),
        spec.get("completions"),
        status.get("succeeded", 0) + len(uncounted),
        sum(int(span[-1]) - int(span[0]) + 1 for span in failed),
        bool(spec.get("suspend")),
        next((_ENDINGS[each] for each in holding if each in _ENDINGS), None),
    )
