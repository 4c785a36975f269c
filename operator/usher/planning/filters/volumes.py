"""A pod's volume claims must be ready, and its node must be able to reach their volumes.

The rules that also depend on other pods are in `volume_rules.py`.
"""

from typing import NamedTuple

from usher.model.cluster.node import Node
from usher.model.cluster.storage import Storage, VolumeClaim
from usher.model.pods.selectors import NodeAffinity, admits
from usher.model.pods.volumes import ClaimSpec, read_size
from usher.model.requests.request import Request, Requirement
from usher.model.snapshot import Snapshot
from usher.planning.filters.free_volumes import free_volumes, suits
from usher.planning.filters.volume_mounts import Mount, Mounts, future_mount, mounts_of

OUT_OF_REACH = "out of reach of a volume"


class Volumes(NamedTuple):
    # This is None for a pod that has no volume to which a rule applies.
    mounts: Mounts | None = None
    # These are the claims that only certain nodes can use, and the affinity that each gives the pod.
    confined: tuple[Mount, ...] = ()
    affinities: tuple[NodeAffinity, ...] = ()
    # If a claim is not ready, this says why. No node takes the pod until it is.
    waiting: str | None = None


_NO_VOLUMES = Volumes()


def exclusion(node: Node, affinities: tuple[NodeAffinity, ...]) -> str | None:
    return None if all(admits(each, node.name, node.labels) for each in affinities) else OUT_OF_REACH


def volumes_of(request: Request, requirement: Requirement, snapshot: Snapshot) -> Volumes:
    if (volumes := request.volumes(requirement)) is None:
        return _NO_VOLUMES
    storage, ready, home = snapshot.storage, [], None
    for name in volumes.claims:
        claim = storage.claims.get((request.namespace, name))
        if claim is None and request.spec.dry_run and name == request.home_claim:
            home = _future_home(request, name, storage)
        elif not (waiting := why_not_ready(claim, storage)):
            ready.append(name)
        elif not snapshot.is_emptied:
            return Volumes(waiting=f"the volume claim {name} {waiting}")
    mounts = mounts_of(volumes._replace(claims=tuple(ready)), request.namespace, storage)
    confined = [(mount, affinity) for mount in mounts.claims if (affinity := _affinity(mount, snapshot)) is not None]
    if home:
        mounts = mounts._replace(claims=(*mounts.claims, home))
    return Volumes(mounts, tuple(mount for mount, _ in confined), tuple(affinity for _, affinity in confined))


def why_not_ready(claim: VolumeClaim | None, storage: Storage) -> str | None:
    if claim is None:
        return "does not exist yet"
    if claim.deleting:
        return "is being deleted"
    if claim.phase == "Lost":
        return f"has lost its volume {claim.volume}"
    if claim.phase == "Bound":
        return None if claim.volume in storage.volumes else "has no volume"
    if claim.volume:
        return f"is not bound to its volume {claim.volume} yet"
    named = claim.spec.storage_class
    if storage_class := storage.classes.get(named or ""):
        return None if storage_class.waits_for_pod else "is not bound yet"
    return "is not bound, and " + (f"there is no storage class {named}" if named else "has no storage class")


def _future_home(request: Request, name: str, storage: Storage) -> Mount | None:
    """A dry run does not create its home claim, but the real request would. With no class, nothing is known of it."""
    assert request.server and request.server.home
    home = request.server.home
    spec = ClaimSpec(home.storage_class_name, read_size(home.size), frozenset(["ReadWriteOnce"]))
    mount = future_mount(name, (request.namespace, name), spec, storage)
    return mount if mount.class_name else None


def _affinity(mount: Mount, snapshot: Snapshot) -> NodeAffinity | None:
    if mount.volume:
        return mount.volume.affinity
    if mount.key is None or not (made_by := mount.storage_class) or not made_by.topology or made_by.provisioner is None:
        return None
    # A class limits only the volumes that it makes, and an existing volume may be elsewhere.
    free = free_volumes(mount.class_name, snapshot)
    return None if free.kept_for(mount) or any(suits(each, mount) for each in free.available) else made_by.topology


def foreign_home(request: Request, snapshot: Snapshot) -> str | None:
    """Returns a message if the request would mount a home that Usher made for another user."""
    for requirement in request.requirements:
        for name in _claims(request, requirement):
            claim = snapshot.storage.claims.get((request.namespace, name))
            if claim and claim.user not in (None, request.requester.user):
                field = "spec.home.claimName" if name == request.home_claim else "template.spec.volumes"
                return f"{field}: the claim {name} is the home of another user"
    return None


def _claims(request: Request, requirement: Requirement) -> tuple[str, ...]:
    volumes = request.volumes(requirement)
    return volumes.claims if volumes else ()
