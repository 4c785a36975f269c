"""Reads from a status which devices each pod gets through resource claims, and what it is charged for in all."""

from usher.api.status import Assigned, DeviceClaim
from usher.model.cluster.catalog import Catalog
from usher.model.pods.resource_claims import Claimed, quota_of_class
from usher.model.pods.resources import NOTHING, add, read_resources
from usher.model.policies.policy import one_of


def claim_of(assigned: Assigned, index: int) -> DeviceClaim | None:
    """Returns None if the pod asks a device plugin for its devices."""
    return next((each for each in assigned.claims if not each.pods or index in each.pods), None)


def claimed_by(assigned: Assigned, index: int) -> Claimed | None:
    claim, own_claims = claim_of(assigned, index), assigned.own_claims
    if not (claim or own_claims):
        return None
    own = read_resources(own_claims.resources) if own_claims else NOTHING
    devices, quota = dict(own), dict(read_resources(own_claims.quota if own_claims else None))
    if claim and assigned.resource:
        add(devices, {assigned.resource: assigned.count})
        add(quota, quota_of_class(claim.device_class, assigned.count))
    return Claimed(devices, own, quota)


def charged_devices(assigned: Assigned, catalog: Catalog) -> tuple[str, int]:
    """Returns the model and the number of one pod's devices. Admission may have added some, even to a CPU pod."""
    cost, own = dict(read_resources(assigned.resources)), assigned.own_claims
    add(cost, read_resources(own.resources if own else None), -1)
    devices = {name: amount for name, amount in catalog.devices_in(cost).items() if amount}
    asked = assigned.count if assigned.resource or not (own and own.count) else 0
    model = assigned.accelerator if asked else next(iter(devices), assigned.accelerator)
    count = max(asked, sum(devices.values()))
    if own and own.count:
        return one_of((*own.models, *([model] if count else ()))), count + own.count
    return model, count
