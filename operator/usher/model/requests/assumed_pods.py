"""Assumed pods hold the places that a request was given until its real pods exist, as in kube-scheduler."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from usher.api.status import Admitted, RequirementStatus
from usher.model.cluster.catalog import Catalog
from usher.model.pods.footprint import Footprint
from usher.model.pods.occupant import Holder, Occupant
from usher.model.pods.resources import read_resources
from usher.model.requests.claimed_devices import charged_devices, claimed_by
from usher.model.requests.request import Request

_BUILT_IN = Catalog()


class AssumedPodKey(NamedTuple):
    uid: str
    # This is None if the place is held for an attempt that has not begun.
    attempt: int | None
    requirement: str
    number: int


def assumed_pods(
    request: Request,
    requirements: Iterable[RequirementStatus],
    attempt: int | None = None,
    catalog: Catalog = _BUILT_IN,
) -> Iterator[Occupant]:
    """Yields one occupant for each assigned pod of the requirements. Each key is an `AssumedPodKey`."""
    for each in requirements:
        if (assigned := each.assigned) is None:
            continue
        cost = read_resources(assigned.resources)
        requirement = request.requirement(each.name)
        footprint = requirement.profile.footprint if requirement else Footprint(cost)
        footprint = footprint.labelled(request.labels(each.name))._replace(cost=cost)
        if assigned.admitted:
            footprint = _as_admitted(footprint, assigned.admitted)
        holder = Holder(request.uid, request.name, request.requester, *charged_devices(assigned, catalog))
        if assigned.own_claims:
            holder = holder._replace(own_claims=assigned.own_claims.count)
        if requirement and request.home_claim:
            footprint = footprint._replace(volumes=request.volumes(requirement))
        for index, node in enumerate(assigned.nodes):
            key = AssumedPodKey(request.uid, attempt, each.name, index)
            own = footprint._replace(claimed=claimed) if (claimed := claimed_by(assigned, index)) else footprint
            yield Occupant(key, request.namespace, node or None, own, holder)


def _as_admitted(footprint: Footprint, admitted: Admitted) -> Footprint:
    """After a restart, only the status remembers what admission makes of the template."""
    limits = read_resources(admitted.limits)
    best_effort = not any(name in footprint.cost or name in limits for name in ("cpu", "memory"))
    scope = footprint.scope._replace(
        priority_class=admitted.priority_class_name or "", terminating=admitted.terminating, best_effort=best_effort
    )
    return footprint._replace(limits=limits, scope=scope)
