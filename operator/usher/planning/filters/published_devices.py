"""Keeps a pod off the nodes whose devices a DRA driver publishes, if it cannot be given a claim for them."""

import re
from collections.abc import Sequence

from usher.accelerators import Device, plugin_resource
from usher.model.pods.resource_claims import MOST_DEVICES_PER_CLAIM
from usher.model.requests.request import Requirement
from usher.model.snapshot import Snapshot

_THROUGH_CLASS = "through the DeviceClass"


def lacks_device_class(message: str) -> bool:
    return re.search(rf"{_THROUGH_CLASS} \S+, which does not exist", message) is not None


def exclusion(
    offered: Sequence[Device], requirement: Requirement, asked: tuple[str, int] | None, snapshot: Snapshot
) -> str | None:
    """`asked` is the resource and the number of the devices that Usher has chosen for the pod."""
    for device in offered:
        if device.dra is None:
            continue
        count = asked[1] if asked and asked[0] == device.resource else 0
        if device.resource in requirement.profile.footprint.cost or (count and requirement.is_as_written):
            resource = plugin_resource(device.resource)
            return (
                f"offering {device.name} only to a ResourceClaim, and not as the resource {resource} that the pod has"
            )
        if count and device.dra.device_class not in snapshot.dra.classes:
            return f"offering {device.name} {_THROUGH_CLASS} {device.dra.device_class}, which does not exist"
        if count > MOST_DEVICES_PER_CLAIM:
            return f"offering {device.name} to a ResourceClaim, which can have at most {MOST_DEVICES_PER_CLAIM} devices"
    return None
