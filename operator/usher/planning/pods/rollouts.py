"""Finds a rollout whose new pod needs the room of an old one, which stays until the new one is ready."""

from usher.model.workloads.owners import is_outdated, keeps_all_available, owner_reference
from usher.planning.plan import fits
from usher.planning.pods.owner_edits import ONE_UNAVAILABLE
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Finding, Remedy

# Each old pod costs a search.
_MOST_OLD_PODS = 64


def with_stuck_rollout(finding: Finding, case: Case, view: SchedulerView) -> Finding:
    """The Deployment chooses which old pod to stop, so the new pod has to fit in the place of each."""
    if len(case.owners) < 2 or not keeps_all_available(case.owners[1]) or is_outdated(case.pod, case.owners):
        return finding
    replica_set, deployment = case.owners[:2]
    uids = (
        each["metadata"]["uid"]
        for each in case.siblings
        if each["spec"].get("nodeName") and (owner_reference(each) or {}).get("uid") != replica_set["metadata"]["uid"]
    )
    old = [view.snapshot.occupants[uid] for uid in uids if uid in view.snapshot.occupants]
    if not old or deployment["spec"].get("paused"):
        return finding
    request = view.request_for(case.pod, needs_quota=not case.exists)
    with view.seen_by(case.pod) as snapshot:
        for occupant in old[:_MOST_OLD_PODS]:
            with snapshot.without_occupants([occupant]) as freed:
                if fits(request, freed) is None:
                    return finding
    remedy = Remedy(
        "ChangeStrategy",
        "Let the rollout stop an old pod before the new one is ready, with maxUnavailable: 1",
        "one pod fewer serves until the rollout ends",
        deployment,
        [ONE_UNAVAILABLE],
    )
    message = (
        f"{finding.message}; the Deployment keeps its own old pods, which have that room, until a new one is ready"
    )
    return finding._replace(message=message, remedies=[remedy, *finding.remedies])
