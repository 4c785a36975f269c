"""What is known of one pod group at one moment, and how many pods it needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from usher.api.names import UID_LABEL
from usher.model.pods.owner import Owner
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
    # The owners of its WorkloadAssignment, which are the controllers of the group's latest run.
    owners: Collection[Owner] = ()
    # By uid, why a gated pod's resource claims keep it from being planned.
    unready: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def gated(self) -> list[Member]:
        return [each for each in self.members if each.gate and is_live(self.pods[each.uid])]

    @cached_property
    def released(self) -> list[Member]:
        return [each for each in self.members if not each.gate and is_live(self.pods[each.uid])]

    @cached_property
    def size(self) -> int:
        """How many pods should be active. Those that have succeeded are not made again, so they do not count."""
        succeeded = [each for each in self.members if has_done_its_work(self.pods[each.uid])]
        live = [*self.gated, *self.released]
        if self.job:
            return self.job.pods_wanted(len(succeeded), len(live))
        if not live or live[0].grouping == "Job":
            return 0
        # The labels of `group-by` may also be on the pods of an earlier run. A new controller begins a new run.
        of_live_pods, recorded = {each.owner for each in live}, set(self.owners)
        of_this_run = recorded if of_live_pods <= recorded else of_live_pods
        return max((live[0].annotations.group_size or 1) - sum(each.owner in of_this_run for each in succeeded), 1)

    def needed_to_start(self, uid: str) -> int:
        """Pods that an earlier WorkloadAssignment released are not waited for. `uid` is that of the present one."""
        running = sum(not was_released_by(self.pods[each.uid], uid) for each in self.released)
        return max(self.size - running, 1) if self.size else 0


def is_live(pod: Pod | None) -> bool:
    return pod is not None and not pod.ended and pod.deleted_at is None


def has_done_its_work(pod: Pod | None) -> bool:
    """A pod that exits with 0 because it is deleted or evicted has the phase Succeeded too, but it is made again."""
    if pod is None or pod.phase != "Succeeded" or pod.state.reason or pod.state.disruption:
        return False
    return pod.deleted_at is None or pod.state.ended_before_deletion


def was_released_by(pod: Pod, uid: str) -> bool:
    return not pod.state.gated and pod.footprint.labels.get(UID_LABEL) == uid


def requirement_name(member: Member, placed: Collection[str]) -> str:
    """A replacement joins the requirement of the pods that it is like, even if their accelerators had been edited."""
    assert member.gate
    own: str = member.gate.requirement["name"]
    return own if own in placed else next((each for each in placed if each.startswith(member.gate.kind_of_pod)), own)
