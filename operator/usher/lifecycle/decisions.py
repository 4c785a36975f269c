"""Puts a decision of the scheduling cycle into a status."""

from collections.abc import Sequence

from usher.api.status import (
    PoolOrder,
    Preemption,
    Provisioning,
    Remedy,
    RequestStatus,
    RequirementStatus,
    Terms,
    Update,
)
from usher.lifecycle.equivalent_edits import meaning_of, stored_meaning
from usher.lifecycle.limits import for_next_attempt
from usher.lifecycle.pod_groups.places import with_first_pods, with_joined_pods
from usher.lifecycle.transitions import NOT_WAITING, to_stopping
from usher.model.decision import Decision
from usher.model.requests import naming
from usher.model.requests.endings import grace_period
from usher.model.requests.pod_defaults import defaults_digest
from usher.model.requests.request import Request
from usher.model.wording import describe_places


def decided(
    request: Request,
    status: RequestStatus,
    decision: Decision,
    now: float,
    *,
    feasible: bool = True,
    remedies: tuple[Remedy, ...] = (),
) -> RequestStatus:
    now = round(now, 3)
    update = Update(
        outcome=decision.outcome,
        message=decision.message,
        had_fallback=decision.had_fallback,
        requirements=decision.requirements,
        pod_spec_hash=request.hashes.pods,
    )
    if decision.assigned and not request.spec.dry_run:
        if status.phase != "Pending" and status.group:
            return with_joined_pods(status, decision.requirements).but(**NOT_WAITING)
        if status.phase != "Pending":
            return _moved(request, status, update, now)
        status = with_first_pods(status) if status.group else status
        status, backfill = to_starting(request, _with_defaults_hash(request, status), update, now), decision.backfill
        return status.but(terms=(status.terms or Terms()).but(backfill=backfill)) if backfill else status

    if decision.eviction and status.preemption and is_same_place(status.preemption.held, decision.held):
        # By now its victims are stopping, so only the first decision knew how many they are.
        return status
    status = status.but(
        feasible=None if decision.assigned else feasible,
        remedies=remedies,
        provisioning=_provisioning(request, status, decision, now),
        preemption=_preemption(request, decision, now),
    )
    if status.phase != "Pending":
        return status.but(update=update)
    return status.but(
        phase="Evaluated" if request.spec.dry_run else "Pending",
        outcome=update.outcome,
        message=update.message,
        had_fallback=update.had_fallback,
        requirements=update.requirements,
        report=decision.report,
        pending_since=None if request.spec.dry_run else status.pending_since,
    )


def delayed(request: Request, status: RequestStatus, why: str) -> RequestStatus:
    """Says that the API server has not answered the dry run. The outcome stays as it was."""
    message = f"waiting for the API server to check its pod: {why}"
    if status.phase == "Pending":
        return status.but(message=message)
    if status.update and status.update.pod_spec_hash == request.hashes.pods:
        return status.but(update=status.update.but(message=message))
    update = Update(message=message, pod_spec_hash=request.hashes.pods)
    return status.but(update=update, feasible=True, remedies=())


def to_starting(request: Request, status: RequestStatus, place: Update, now: float) -> RequestStatus:
    url = None
    if server := request.server:
        url = f"http://{naming.server_service(request.name)}.{request.namespace}.svc:{server.port}"
    meaning = meaning_of(request)
    return _in_place(request, status, place).but(
        phase="Starting",
        attempt=status.attempt + 1,
        placed_at=now,
        started_at=None,
        next_attempt_at=None,
        stopping=None,
        activity=None,
        terms=_terms(request, status),
        in_force=for_next_attempt(request),
        url=url,
        meaning_hash="-".join(meaning) if meaning else None,
    )


def is_same_place(first: Sequence[RequirementStatus], second: Sequence[RequirementStatus]) -> bool:
    def places(requirements: Sequence[RequirementStatus]) -> list[object]:
        assigned = ((each.name, each.assigned) for each in requirements if each.assigned)
        return [(name, each.accelerator, each.resources, sorted(each.nodes)) for name, each in assigned]

    return bool(first) and places(first) == places(second)


def _terms(request: Request, status: RequestStatus) -> Terms | None:
    session, preemptible = request.session, request.spec.preemptible
    completes_with, attempt_timeout = session.completes_with if session else (), request.attempt_timeout
    held_since = status.preemption.since if status.preemption else None
    maximum = request.settings.attempt_timeout.maximum
    # A server that an edit restarts has not been through the queue again, so its time under a maximum runs on.
    earlier = status.terms if status.terms and status.terms.max_attempt_timeout else None
    if not (completes_with or attempt_timeout or held_since) and preemptible is None:
        return None
    return Terms(
        completes_with=completes_with,
        attempt_timeout=attempt_timeout,
        max_attempt_timeout=maximum and maximum.value,
        grace_seconds=grace_period(request) if attempt_timeout else None,
        first_placed_at=(earlier.first_placed_at or status.placed_at) if earlier and maximum else None,
        preemptible=preemptible,
        held_since=held_since,
    )


def _with_defaults_hash(request: Request, status: RequestStatus) -> RequestStatus:
    digest = defaults_digest(request.settings.pod_defaults)
    return status if digest == status.defaults_hash else status.but(defaults_hash=digest)


def _in_place(request: Request, status: RequestStatus, place: Update) -> RequestStatus:
    return status.but(
        outcome="Assigned",
        message=describe_places(request, place.requirements),
        had_fallback=place.had_fallback,
        requirements=place.requirements,
        pod_spec_hash=place.pod_spec_hash,
        **NOT_WAITING,
    )


def _moved(request: Request, status: RequestStatus, place: Update, now: float) -> RequestStatus:
    """Takes in an edit of a running server that fits. If it would give the very same pod, nothing restarts."""
    old, new = stored_meaning(status), meaning_of(request)
    had, gets = status.requirements[0].assigned, place.requirements[0].assigned
    if status.phase != "Stopping" and old and new and had and gets:
        is_same_place = (had.accelerator, had.count, had.nodes) == (gets.accelerator, gets.count, gets.nodes)
        if is_same_place and new.has_pod_of(old) and (new.has_version_of(old) or had.image == gets.image):
            # What the pod was made with stays, even if the catalog has changed since.
            kept = place.but(requirements=(place.requirements[0].but(assigned=had),))
            return _in_place(request, status, kept).but(meaning_hash=new.for_pod_of(old))
    return to_stopping(_with_defaults_hash(request, status), "Updated", now).but(update=place)


def _preemption(request: Request, decision: Decision, now: float) -> Preemption | None:
    if decision.eviction is None:
        return None
    return Preemption(since=now, held=() if request.spec.dry_run else decision.held, **decision.eviction._asdict())


def _provisioning(request: Request, status: RequestStatus, decision: Decision, now: float) -> Provisioning | None:
    if not decision.new_nodes:
        return None
    pools = tuple(PoolOrder(name=name, nodes=nodes) for name, nodes in decision.new_nodes.items())
    earlier, new = (
        status.provisioning,
        Provisioning(since=now, pools=pools, held=() if request.spec.dry_run else decision.held),
    )
    # A request that orders other nodes gets a new timeout. It also goes behind the requests that have ordered nodes
    # meanwhile, or it would take theirs.
    return new if earlier is None or _is_new_order(earlier, new) else new.but(since=earlier.since)


def _is_new_order(before: Provisioning, after: Provisioning) -> bool:
    """The number of nodes alone does not tell, because one node may have arrived while another was lost."""
    ordered = {each.name: each.nodes for each in before.pools}
    return (
        any(each.nodes > ordered.get(each.name, 0) for each in after.pools)
        or not _held_nodes(before) <= _held_nodes(after)
        or _costs(before) != _costs(after)
    )


def _held_nodes(provisioning: Provisioning) -> set[str]:
    return {node for each in provisioning.held if each.assigned for node in each.assigned.nodes if node}


def _costs(provisioning: Provisioning) -> list[object]:
    return [each.assigned.resources for each in provisioning.held if each.assigned]
