"""Compares a pod's own claims with its plan. The planner reads their templates, which can be replaced at any time."""

from collections.abc import Sequence

from usher.api.status import RequestStatus
from usher.lifecycle.observed import Refusal
from usher.model.cluster.device_claims import ResourceClaim, quota_of
from usher.model.pods.pod import Pod
from usher.model.pods.resource_claims import USHERS_CLAIM
from usher.model.requests.ownership import assigned_to
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.model.wording import count, listed
from usher.scheduling.resource_claims import ResourceClaims

# A claim is allocated before its pod starts, but the watch may report that later. After this long, a difference from
# the plan comes from a change to the catalog or a policy, and that stops no running pod.
_CHECKED_SECONDS = 60.0


def unready_claim(pod: Pod, claims: Sequence[ResourceClaim], snapshot: Snapshot) -> str | None:
    """Says why a gated pod cannot be planned yet. Kubernetes makes its claims when it is created, gate or no gate."""
    made = {each.name_in_pod: each for each in claims if each.owner == pod.uid}
    for reference in pod.footprint.resource_claims if snapshot.dra.is_watched else ():
        if not reference.template:
            continue
        claim = made.get(reference.name)
        requests = snapshot.dra.requests_of_template((pod.namespace, reference.template), is_gated=claim is not None)
        source = f"the ResourceClaimTemplate {reference.template}"
        if requests is None:
            return f"waiting for {source}, which the pod {pod.name} names and which does not exist"
        if claim is None:
            waiting = f"waiting for Kubernetes to make the ResourceClaim of the pod {pod.name} from {source}"
            needed = quota_of(requests)
            for quota in snapshot.resource_quotas.get(pod.namespace, {}).values():
                for line in quota.lines:
                    if (more := needed.get(line.key)) and line.used + more > line.hard:
                        limit = f"ResourceQuota {quota.name} limits {line.key} to {line.hard}"
                        return f"{waiting}; {limit}, and counts the claims of gated pods too"
            return waiting
        if claim.requests != requests:
            return (
                f"{source} was replaced after the pod {pod.name} got its ResourceClaim, which asks for other devices;"
                " delete that pod, so that a new one gets its claim from the present template"
            )
    return None


def unplanned_claims(
    request: Request, status: RequestStatus, claims: ResourceClaims, snapshot: Snapshot, now: float
) -> Refusal | None:
    """Withdraws an attempt whose claims were given more devices, or other models, than its policies have counted."""
    is_recent = now < (status.started_at or 0) + _CHECKED_SECONDS
    is_new = status.phase == "Starting" or (status.phase == "Running" and is_recent)
    if not (is_new and any(each.assigned and each.assigned.own_claims for each in status.requirements)):
        return None
    policies = snapshot.policies_for(request.requester)
    if (policy := next((each for each in policies if each.limits_devices and each.counts_own_claims), None)) is None:
        return None
    for pod in claims.pods_held_by(request.uid):
        if not ((assigned := assigned_to(pod, status)) and (planned := assigned.own_claims)):
            continue
        own = (each for each in claims.of(pod.uid) if each.owner == pod.uid and each.name_in_pod != USHERS_CLAIM)
        found = (snapshot.allocated_device(one) for each in own for one in each.allocated or ())
        models = [each.device.name for each in found if each]
        if len(models) > planned.count or not set(models) <= set(planned.models):
            return Refusal(
                "OtherFailure",
                f"the resourceClaims of the pod {pod.name} were given {count(len(models), 'device')}"
                f" ({listed(sorted(set(models)))}), which policy {policy.name} has not counted; a ResourceClaimTemplate"
                " was replaced as the pod started, or its selectors take other devices than they name",
            )
    return None
