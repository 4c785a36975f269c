"""The ResourceClaims that a pod names, and the part of its footprint that comes through them."""

from typing import NamedTuple

from usher.api.names import Json
from usher.model.pods.resources import NOTHING, Resources

# A pod's name for the claim that Usher gives it. Any other claim is the template's own.
USHERS_CLAIM = "usher-devices"
# These are keys of a ResourceQuota.
CLAIM_OBJECTS = "count/resourceclaims.resource.k8s.io"
CLASS_SUFFIX = ".deviceclass.resource.k8s.io/devices"
# Kubernetes allocates no more devices than this to one claim.
MOST_DEVICES_PER_CLAIM = 32


class ClaimReference(NamedTuple):
    """One entry of a pod's `resourceClaims`. It names either a claim or a template."""

    name: str
    claim: str = ""
    template: str = ""


class Claimed(NamedTuple):
    """A claimed device is part of a pod's cost, under the name that a device plugin would give it."""

    # The part of the cost that comes through claims. A ResourceQuota on the plugin's resource does not count it.
    devices: Resources = NOTHING
    # The part of `devices` that comes through the template's own claims.
    own: Resources = NOTHING
    # What the claims count for under each key of a ResourceQuota.
    quota: Resources = NOTHING


def quota_of_class(device_class: str, devices: int) -> Resources:
    """What a ResourceQuota counts for one claim on some devices of one class."""
    return {CLAIM_OBJECTS: 1, device_class + CLASS_SUFFIX: devices}


def read_claim_references(spec: Json) -> tuple[ClaimReference, ...]:
    return tuple(
        ClaimReference(
            str(each.get("name") or ""),
            str(each.get("resourceClaimName") or ""),
            str(each.get("resourceClaimTemplateName") or ""),
        )
        for each in spec.get("resourceClaims") or ()
    )


def present_claims(pod: Json) -> tuple[ClaimReference, ...]:
    """The entries of a pod that exists. One names a template only until Kubernetes has made its claim from that."""
    statuses = (pod.get("status") or {}).get("resourceClaimStatuses") or ()
    made = {each.get("name"): each.get("resourceClaimName") for each in statuses}
    return tuple(
        ClaimReference(each.name, claim) if (claim := made.get(each.name)) else each
        for each in read_claim_references(pod["spec"])
        # An entry in the status that names no claim says that none is needed.
        if made.get(each.name, True)
    )
