"""Reads ResourceClaims, their templates and DeviceClasses. Their CEL is kept as text, and is never evaluated."""

import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.model.pods.owner import controller_reference
from usher.model.pods.resource_claims import CLAIM_OBJECTS, CLASS_SUFFIX, MOST_DEVICES_PER_CLAIM
from usher.model.pods.resources import Resources, add
from usher.model.pods.selectors import NodeAffinity, read_node_affinity

_POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"
_FOR_EXTENDED_RESOURCE = "resource.kubernetes.io/extended-resource-claim"
_QUOTED = re.compile(r""""([^"\\]*)"|'([^'\\]*)'""")
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"'\\]+)["']""")
# With any of these, an expression can hold for a device that is not what the expression names.
_NOT_A_PLAIN_CONJUNCTION = re.compile(r"!|\|\||\?|\bfalse\b|//")


class DeviceChoice(NamedTuple):
    """Some devices of one class that would meet a request."""

    device_class: str
    # None stands for all of the node's devices that match.
    devices: int | None
    # The texts that its selectors quote, where they only narrow the choice.
    quoted: tuple[str, ...] = ()
    # It only monitors devices, and takes none from others.
    is_admin_access: bool = False


# One request of a claim. It has several choices if it is a `firstAvailable`.
DeviceRequest = tuple[DeviceChoice, ...]


class DeviceClass(NamedTuple):
    # The driver to which its selectors plainly confine it, if there is one.
    driver: str | None
    quoted: tuple[str, ...] = ()


class DeviceId(NamedTuple):
    driver: str
    pool: str
    device: str


class ResourceClaim(NamedTuple):
    uid: str
    namespace: str
    name: str
    requests: tuple[DeviceRequest, ...]
    # This is None until the scheduler has allocated the claim.
    allocated: tuple[DeviceId, ...] | None = None
    # For a claim that was made from a template, these are the uid of its pod and the pod's name for it.
    owner: str = ""
    name_in_pod: str = ""
    # The uids of the pods for which it is reserved.
    consumers: tuple[str, ...] = ()
    # For any other claim, these are the nodes from which its allocated devices can be reached.
    nodes: NodeAffinity | None = None
    deleting: bool = False
    # The scheduler made it for a pod that asks for an extended resource, so the pod's own cost has its devices.
    is_for_extended_resource: bool = False

    @property
    def pods(self) -> tuple[str, ...]:
        """Another pod can name a claim that was made from a template, and then keeps it after its owner has gone."""
        return tuple(dict.fromkeys((self.owner, *self.consumers))) if self.owner else self.consumers


class ClaimTemplate(NamedTuple):
    uid: str
    requests: tuple[DeviceRequest, ...]
    # If it has the labels that Usher gives its own, these are the uid of the request, and the attempt.
    made_for: tuple[str, int] | None = None


def read_device_class(body: Json) -> DeviceClass:
    expressions = _narrowing((body.get("spec") or {}).get("selectors"))
    drivers = (found[1] for each in expressions if (found := _DRIVER.search(each)))
    return DeviceClass(next(drivers, None), _quoted(expressions))


def read_claim_template(body: Json) -> ClaimTemplate:
    labels = body["metadata"].get("labels") or {}
    uid, attempt = labels.get(names.UID_LABEL), labels.get(names.ATTEMPT_LABEL, "")
    made_for = (uid, int(attempt)) if uid and attempt.isdecimal() else None
    return ClaimTemplate(body["metadata"]["uid"], _requests((body.get("spec") or {}).get("spec") or {}), made_for)


def read_resource_claim(body: Json) -> ResourceClaim:
    metadata, status = body["metadata"], body.get("status") or {}
    annotations, allocation = metadata.get("annotations") or {}, status.get("allocation")
    controller = controller_reference(metadata)
    owner = controller["uid"] if controller.get("kind") == "Pod" else ""
    allocated = tuple(
        DeviceId(*(sys.intern(each[key]) for key in DeviceId._fields))
        for each in ((allocation or {}).get("devices") or {}).get("results") or ()
        if not each.get("adminAccess")
    )
    return ResourceClaim(
        metadata["uid"],
        sys.intern(metadata["namespace"]),
        metadata["name"],
        _requests(body.get("spec") or {}),
        None if allocation is None else allocated,
        owner,
        sys.intern(annotations.get(_POD_CLAIM_NAME, "")),
        tuple(each["uid"] for each in status.get("reservedFor") or ()),
        read_node_affinity(allocation.get("nodeSelector")) if allocation and not owner else None,
        bool(metadata.get("deletionTimestamp")),
        bool(owner) and annotations.get(_FOR_EXTENDED_RESOURCE) == "true",
    )


@lru_cache(maxsize=1024)
def quota_of(requests: tuple[DeviceRequest, ...]) -> Resources:
    """What a ResourceQuota counts for one claim, which is the most that it could be given of each class."""
    total = {CLAIM_OBJECTS: 1}
    for choices in requests:
        most: dict[str, int] = {}
        for each in choices:
            key = each.device_class + CLASS_SUFFIX
            most[key] = max(most.get(key, 0), each.devices or MOST_DEVICES_PER_CLAIM)
        add(total, most)
    return total


def _requests(spec: Json) -> tuple[DeviceRequest, ...]:
    requests = (spec.get("devices") or {}).get("requests") or ()
    given = ([each["exactly"]] if each.get("exactly") else each.get("firstAvailable") or () for each in requests)
    return _shared(tuple(tuple(map(_choice, choices)) for choices in given if choices))


@lru_cache(maxsize=1024)
def _shared(requests: tuple[DeviceRequest, ...]) -> tuple[DeviceRequest, ...]:
    return requests


def _choice(given: Json) -> DeviceChoice:
    devices = None if given.get("allocationMode") == "All" else given.get("count") or 1
    quoted = _quoted(_narrowing(given.get("selectors")))
    return DeviceChoice(given["deviceClassName"], devices, quoted, bool(given.get("adminAccess")))


def _narrowing(selectors: Iterable[Json] | None) -> list[str]:
    expressions = ((each.get("cel") or {}).get("expression") or "" for each in selectors or ())
    return [each for each in expressions if not _NOT_A_PLAIN_CONJUNCTION.search(_QUOTED.sub("", each))]


def _quoted(expressions: Iterable[str]) -> tuple[str, ...]:
    return tuple(first or second for each in expressions for first, second in _QUOTED.findall(each))
