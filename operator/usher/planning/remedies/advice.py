"""Writes the remedies that have no patch, such as waiting or asking an administrator."""

import math
from collections.abc import Iterator
from itertools import chain, islice

from usher.api.fields import to_timestamp
from usher.api.names import USER_ANNOTATION
from usher.model.decision import Decision, Proposal
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.model.wording import listed
from usher.planning.context import PlanContext
from usher.planning.filters.own_claims import needs_of
from usher.planning.filters.published_devices import lacks_device_class
from usher.planning.filters.volumes import volumes_of
from usher.planning.limits import limits_on
from usher.planning.quota import Allowance, usages_under
from usher.planning.reasons.attempts import node_sets_at
from usher.planning.remedies.volume_advice import awaited_volume, volume_advice
from usher.planning.search.combinations import Search
from usher.planning.search.options import options_for

_NAMED = 5
_MOST_EXAMINED = 32
# Only the author of the request can fix these.
_SPEC_REASONS = {"DesignatedNodesUnavailable", "IncompatibleArchitecture", "NoSuchAccelerator", "NodesExcluded"}
_POD_RULE_REASONS = {"PodAffinity", "PodAntiAffinity", "TopologySpread"}


def advise(
    request: Request, decision: Decision, feasible: bool, snapshot: Snapshot, *, has_patch: bool = False
) -> Proposal:
    reasons = {each.failure.reason for each in decision.requirements if each.failure}
    subject = "pod" if request.is_as_written else "request"
    if decision.outcome == "Denylisted":
        if "requires the annotation" in decision.message:
            return Proposal("FixSpec", f"Give the pod template the annotation {USER_ANNOTATION}, with your name")
        if "requires spec.user" in decision.message:
            return Proposal("FixSpec", "Delete the request, and create it again with spec.user")
        return Proposal("AskAdministrator", f"Ask an administrator: {decision.message}")
    if decision.outcome == "OtherFailure" and not (feasible and _lacks_claims(request, snapshot)):
        policies = listed([each.policy for each in request.settings.pod_defaults], _NAMED)
        if policies and "the API server refuses" in decision.message:
            return Proposal(
                "FixSpec", f"Correct the request, or the podDefaults of policy {policies}: {decision.message}"
            )
        return Proposal("FixSpec", f"Correct the {subject}: {decision.message}")
    if "StrategyNotAllowed" in reasons:
        return Proposal("AskAdministrator", f"Ask an administrator to allow it: {decision.message}")
    is_quota = decision.outcome in ("TooManyAssignments", "InsufficientQuota")
    if (
        is_quota
        and feasible
        and "BudgetSpent" not in reasons
        and (own := sorted(_own_assignments(request, decision, snapshot)))
    ):
        return Proposal("StopAssignments", f"Suspend or delete what you hold: {listed(own, _NAMED)}")
    if feasible and "SearchLimitReached" in reasons:
        return Proposal("Wait", "Wait for more room, or use fewer different requirements and fallbacks")
    if feasible:
        starts = "It would start" if request.spec.dry_run and not request.is_as_written else "It starts by itself"
        return Proposal("Wait", f"{starts} once {_awaited(request, decision, is_quota, snapshot)}")
    if is_quota:
        wish = "for access" if "NotAllowed" in reasons else "for a higher limit"
        return Proposal("AskAdministrator", f"Ask an administrator {wish}: {decision.message}")
    if advice := volume_advice(decision):
        return advice
    if lacks_device_class(decision.message):
        return Proposal("AskAdministrator", "Ask an administrator to install the DeviceClass of the devices' driver")
    if "KeptForDevices" in reasons:
        return Proposal("AskAdministrator", "Ask an administrator for other nodes, or to lower keepForFreeDevices")
    if reasons & (_SPEC_REASONS | _POD_RULE_REASONS):
        # A patch already says how to change the request. The other way out is other nodes, unless a name is misspelt.
        if has_patch and not _names_unknown_model(decision, snapshot):
            return Proposal("AskAdministrator", f"Ask an administrator for nodes that suit the {subject} as it is")
        return Proposal("FixSpec", f"Change the {subject}: {decision.message}", only_without_patch=True)
    if "NoNodes" in reasons:
        return Proposal("AskAdministrator", "Ask an administrator to add nodes")
    if unknown := _offered_nowhere(request, decision, snapshot):
        return Proposal("FixSpec", f"Change the {subject}: no node offers the resource {listed(unknown, _NAMED)}")
    emptied = Search(PlanContext(request, snapshot.emptied()))
    more = "a higher limit, or for more nodes" if any(_exceeded_limits(emptied)) else "more or larger nodes"
    return Proposal("AskAdministrator", f"Ask an administrator for {more}: it cannot fit even an empty cluster")


def _names_unknown_model(decision: Decision, snapshot: Snapshot) -> bool:
    return any(
        each.wanted and each.wanted.name and not each.wanted.known and not options_for(each, snapshot)
        for each in decision.failed.values()
    )


def _offered_nowhere(request: Request, decision: Decision, snapshot: Snapshot) -> list[str]:
    """Returns the resources that a failed requirement asks for and no node offers. These are often misspellings."""
    failed = (each for each in request.requirements if each.name in decision.failed)
    asked = {name for each in failed for name, amount in each.profile.footprint.cost.items() if amount}
    future = (pool.node for pool in snapshot.catalog.pools.values())
    for node in chain((state.node for state in snapshot.node_index.nodes.values()), future):
        if not (asked := {name for name in asked if not node.allocatable.get(name)}):
            break
    return sorted(asked)


def _lacks_claims(request: Request, snapshot: Snapshot) -> bool:
    return any(needs_of(request, each, snapshot).missing for each in request.requirements)


def _awaited(request: Request, decision: Decision, is_quota: bool, snapshot: Snapshot) -> str:
    if decision.new_nodes:
        return "the new nodes are there"
    if decision.eviction:
        return "the other work has stopped"
    if is_quota and any(each.failure and each.failure.reason == "BudgetSpent" for each in decision.requirements):
        spent = _exceeded_limits(Search(PlanContext(request, snapshot)))
        soonest = min((each.eases_at for each in spent if each.eases_at), default=math.inf)
        return "the budget eases" + (f", at {to_timestamp(soonest)} at the earliest" if soonest < math.inf else "")
    if is_quota:
        return "other assignments end" if decision.outcome == "TooManyAssignments" else "quota is free"
    if any(volumes_of(request, each, snapshot).waiting for each in request.requirements):
        return "its volume claims are ready"
    if _lacks_claims(request, snapshot):
        return "its resource claims can be made"
    if awaited := awaited_volume(decision):
        return awaited
    reasons = {one.reason for each in decision.requirements if each.failure for one in each.attempted}
    if "Maintenance" in reasons:
        return f"the maintenance is over{_end_of_maintenance(decision, snapshot)}, or other nodes have room"
    if "NodeSetAside" in reasons:
        return "other nodes have room, or those that are closed are tried again"
    if "Reserved" in reasons:
        return "the request ahead of it has its place"
    if reasons & _POD_RULE_REASONS:
        return "other pods come or go so that its rules allow it"
    return "a suitable node is available" if reasons & _SPEC_REASONS else "room is free"


def _end_of_maintenance(decision: Decision, snapshot: Snapshot) -> str:
    """Says when the windows end that the decision names."""
    messages = [one.message for each in decision.requirements if each.failure for one in each.attempted]
    named = (each for each in snapshot.catalog.maintenance if any(each.describe(snapshot.now) in m for m in messages))
    ends = sorted({each.end for each in named})
    return f", at {to_timestamp(ends[0])}{' at the earliest' if ends[1:] else ''}" if ends else ""


def _own_assignments(request: Request, decision: Decision, snapshot: Snapshot) -> Iterator[str]:
    """Yields the user's other requests that count against a limit which blocks this one.

    Only the request's own namespace is searched, because a status must reveal nothing about other namespaces.
    """
    quota_usage, requester, policies = snapshot.quota_usage, request.requester, snapshot.policies_for(request.requester)
    own = sorted(
        (other.kind, name, uid)
        for other in quota_usage.by_namespace.get(request.namespace, ())
        if other.user == requester.user
        for uid, name in quota_usage.requesters[other].requests
        if uid != request.uid
    )
    if decision.outcome == "TooManyAssignments":
        counted: set[tuple[str, str]] = set()
        for policy in policies:
            held = {each for usage in usages_under(policy, requester, snapshot) for each in usage.requests}
            if policy.max_assignments is not None and len(held) >= policy.max_assignments:
                counted |= held
        yield from (_held(kind, name, uid, snapshot) for kind, name, uid in own if (uid, name) in counted)
        return
    used = {(limit.source, limit.key): limit.used for limit in _exceeded_limits(Search(PlanContext(request, snapshot)))}
    for kind, name, uid in islice(own, _MOST_EXAMINED):
        with snapshot.without(uid) as freed:
            after = limits_on(request, policies, freed)
        # If no exceeded limit is known, the API server has refused the pod because of a ResourceQuota. Any of the
        # user's pods may count toward that, so all are listed.
        if not used or any(limit.used < used.get((limit.source, limit.key), 0) for limit in after):
            yield _held(kind, name, uid, snapshot)


def _held(kind: str, name: str, uid: str, snapshot: Snapshot) -> str:
    if uid in snapshot.quota_usage.orphans:
        return f"the orphaned pods of {kind} {name} (an administrator can delete them)"
    return f"{kind} {name}"


def _exceeded_limits(search: Search) -> Iterator[Allowance]:
    """Yields the limits that at least one choice of candidates would exceed."""
    charges = [
        [
            node_set.charge
            for number, level in enumerate(search.levels(each))
            for node_set in node_sets_at(search, each, number, level)
        ]
        for each in search.context.request.requirements
    ]
    for limit in search.context.allowances:
        most = sum(max((limit.per_pod(one) * one.replicas for one in own), default=0) for own in charges)
        if most and limit.used + most > limit.limit:
            yield limit
