"""What is known of one pod group at one moment, and how many pods it needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from usher.api.names import UID_LABEL
from usher.model.pods.pod import Pod
from usher.model.workloads.jobs import Job
from usher.model.workloads.members import Member


@dataclass(frozen=True)
class GroupView:
    # Oldest first.
    members: Sequence[Member] = ()
    # By uid, the pods of the members and any other that the status lists.
    pods: Mapping[str, Pod] = field(default_factory=dict)
    # The Job that the size follows, for as long as it exists.
    job: Job | None = None

    @cached_property
    def gated(self) -> list[Member]:
        return [each for each in self.members if each.gate and is_live(self.pods[each.uid])]

    @cached_property
    def released(self) -> list[Member]:
        return [each for each in self.members if not each.gate and is_live(self.pods[each.uid])]

    @cached_property
    def size(self) -> int:
        """How many pods should be active. Those that have succeeded are not made again, so they do not count."""
        succeeded = [each for each in self.members if self.pods[each.uid].phase == "Succeeded"]
        if self.job:
            # An index can succeed twice, but only the Job's own count could show that.
            return self.job.pods_wanted(len(succeeded))
        if not (live := self.gated or self.released) or live[0].grouping == "Job":
            return 0
        # The labels of `group-by` may also be on the pods of an earlier run, which had another controller.
        owners = {each.owner.uid for each in live}
        return max((live[0].annotations.group_size or 1) - sum(each.owner.uid in owners for each in succeeded), 1)

    def needed_to_start(self, uid: str) -> int:
        """Pods that an earlier WorkloadAssignment released are not waited for. `uid` is that of the present one."""
        running = sum(not was_released_by(self.pods[each.uid], uid) for each in self.released)
        return max(self.size - running, 1) if self.size else 0


def is_live(pod: Pod | None) -> bool:
    return pod is not None and not pod.ended and pod.deleted_at is None


def was_released_by(pod: Pod, uid: str) -> bool:
    return not pod.state.gated and pod.footprint.labels.get(UID_LABEL) == uid


def requirement_name(member: Member, placed: Collection[str]) -> str:
    """A replacement joins the requirement of the pods that it is like, even if their accelerators had been edited."""
    assert member.gate
    own: str = member.gate.requirement["name"]
    return own if own in placed else next((each for each in placed if each.startswith(member.gate.kind_of_pod)), own)
