"""The metadata that marks an object as belonging to one request."""

from usher.api import names
from usher.api.names import Json
from usher.model.pods.owner import controller_reference
from usher.model.requests.request import Request

# These annotations stop Cluster Autoscaler and Karpenter from removing the pod's node when they consolidate.
NO_EVICTION = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}


def owned_by(request: Request, name: str) -> Json:
    # blockOwnerDeletion is left out, because some clusters allow it only to those who may set the owner's finalizers.
    owner = {
        "apiVersion": names.API_VERSION,
        "kind": request.kind,
        "name": request.name,
        "uid": request.uid,
        "controller": True,
    }
    return {"name": name, "namespace": request.namespace, "labels": request.labels(), "ownerReferences": [owner]}


def owner_uid(body: Json) -> str | None:
    """Returns the uid of the request that Usher made an object for, or None if Usher did not make it."""
    controller = controller_reference(body["metadata"])
    return controller["uid"] if controller.get("apiVersion") == names.API_VERSION else None
