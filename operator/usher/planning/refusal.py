"""The checks that refuse a request before any node is looked at."""

from collections import Counter
from collections.abc import Sequence

from usher.accelerators import wanted
from usher.api import names
from usher.api.status import Outcome, RequestStatus
from usher.model.pods.occupant import Requester
from usher.model.pods.pod import Pod
from usher.model.pods.resource_claims import USHERS_CLAIM
from usher.model.policies.policy import ALL_DEVICES, Policy
from usher.model.requests.claimed_devices import charged_devices
from usher.model.requests.request import Request, Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import count
from usher.planning.filters.own_claims import named, needs_of
from usher.planning.filters.volumes import foreign_home
from usher.planning.policy_rules import blocked_by_administrator, broken_rules
from usher.planning.quota import fullest_tally


def refusal(request: Request, policies: Sequence[Policy], snapshot: Snapshot) -> tuple[Outcome, str] | None:
    for policy in policies:
        if why := denial(request.requester, request.spec.user or "", policy):
            return "Denylisted", f"policy {policy.name} {why}"
    if why := blocked_by_administrator(request, snapshot):
        return "Denylisted", why
    if problem := request.problem or foreign_home(request, snapshot):
        return "OtherFailure", problem
    if problem := _reserved_claim_name(request) or _shared_claim(request, snapshot):
        return "OtherFailure", problem
    if broken := broken_rules(request, snapshot):
        return "InsufficientQuota", "; ".join(each.message for each in broken)
    for policy in policies:
        if problem := _uncountable(request, policy, snapshot):
            return "OtherFailure", problem
    for policy in policies:
        if policy.max_assignments is None:
            continue
        # The request's own earlier pods, which may still be terminating, do not count against it.
        held, tally = fullest_tally(policy, request.requester, snapshot, but=(request.uid, request.name))
        if held >= policy.max_assignments:
            subject = "each user" if tally.note and not request.spec.user else policy.subject(request.requester)
            limit = count(policy.max_assignments, "assignment")
            return "TooManyAssignments", f"policy {policy.name} allows {limit} at a time for {subject}{tally.note}"
    return None


def unplanned_devices(pod: Pod, status: RequestStatus, snapshot: Snapshot) -> str | None:
    """Says why a new pod must be withdrawn if a webhook gave it devices that the dry run did not show."""
    if not (pod.holder and pod.slot and pod.holder.devices) or not snapshot.policies:
        return None
    assigned = next((each.assigned for each in status.requirements if each.name == pod.slot.requirement), None)
    planned = charged_devices(assigned, snapshot.catalog)[1] if assigned else 0
    policy = next((each for each in snapshot.policies_for(pod.holder.requester) if each.limits_devices), None)
    if policy is None or pod.holder.devices <= planned:
        return None
    return (
        f"admission gave the pod {pod.name} {count(pod.holder.devices, 'device')} instead of {planned}, which policy"
        f" {policy.name} has not counted; ask for that many in accelerator"
    )


def effective_priority(request: Request, snapshot: Snapshot) -> int:
    caps = (policy.max_priority for policy in snapshot.policies_for(request.requester))
    return min([request.spec.priority, *(cap for cap in caps if cap is not None)])


def denial(requester: Requester, user_as_typed: str, policy: Policy) -> str | None:
    if policy.problem:
        return f"cannot be read, so it refuses all that it applies to: {policy.problem}"
    if requester.namespace in policy.denied_namespaces:
        return f"denies namespace {requester.namespace}"
    if requester.user in policy.denied_users:
        return f"denies user {user_as_typed}"
    if policy.require_user and not requester.user.strip():
        if requester.kind == names.WORKLOAD:
            return f"requires the annotation {names.USER_ANNOTATION} on the pods"
        return "requires spec.user, which can be set only when a request is created"
    return None


def _reserved_claim_name(request: Request) -> str | None:
    """A template that was copied from one of Usher's pods has this claim."""
    for index, requirement in enumerate(() if request.is_as_written else request.requirements):
        if any(each.name == USHERS_CLAIM for each in requirement.profile.footprint.resource_claims):
            return (
                f"{'spec' if request.server else f'spec.requirements[{index}]'}.template.spec.resourceClaims: the name"
                f" {USHERS_CLAIM} is that of the claim which Usher adds; rename it, or remove it here and from the"
                " containers' resources.claims, and ask for the devices in accelerator"
            )
    return None


def _shared_claim(request: Request, snapshot: Snapshot) -> str | None:
    """A claim's accelerators are on one node, so all pods that name the claim have to be there too."""
    pods: Counter[str] = Counter()
    for index, requirement in enumerate(() if request.single_node else request.requirements):
        for reference in dict.fromkeys(each.reference for each in needs_of(request, requirement, snapshot).asks):
            pods[reference.claim] += requirement.replicas
            if reference.claim and pods[reference.claim] > 1 and not request.is_as_written:
                return (
                    f"spec.requirements[{index}].template.spec.resourceClaims: several pods would share the"
                    f" {named(reference)}, whose devices are on one node; set mode: SingleNode, or give each pod a"
                    " claim of its own with resourceClaimTemplateName"
                )
    return None


def _uncountable(request: Request, policy: Policy, snapshot: Snapshot) -> str | None:
    """Says why a policy cannot count the devices that the request's pods would use."""
    for index, requirement in enumerate(request.requirements):
        profile, path = requirement.profile, "spec" if request.server else f"spec.requirements[{index}]"
        if profile.has_resource_claims and policy.limits_devices and policy.counts_own_claims:
            lead = (
                f"{path}.template.spec.resourceClaims: policy {policy.name} limits accelerators, and Usher cannot count"
            )
            if not snapshot.dra.is_watched:
                return (
                    f"{lead} those of a claim, since it cannot read resource.k8s.io/v1; ask for them in accelerator, or"
                    " have an administrator add ResourceClaims to the policy's allowedUncounted"
                )
            if missing := needs_of(request, requirement, snapshot).missing:
                return f"{lead} them yet: {missing}"
        if (policy.allowed is not None or ALL_DEVICES in policy.quota) and (
            resource := _unknown_accelerator(requirement, policy, snapshot)
        ):
            return (
                f"{path}.template: policy {policy.name} limits accelerators, and Usher cannot count {resource}; ask for"
                " a device in accelerator, or have an administrator name that resource in the catalog or in that quota"
            )
    return None


def _unknown_accelerator(requirement: Requirement, policy: Policy, snapshot: Snapshot) -> str | None:
    """Finds a resource that is named like an accelerator, such as `aliyun.com/gpu-mem`, but that nothing counts.

    Beside a counted device, such a resource usually only says how much of that device the pod gets.
    """
    if all(each.wanted for each in requirement.candidates):
        return None
    cost = requirement.profile.footprint.cost
    for resource in cost:
        if "/" in resource and resource not in policy.quota and resource not in snapshot.catalog.devices_in(cost):
            name = resource.partition("/")[2]
            if "gpu" in name.lower() or wanted(name).known:
                return resource
    return None
