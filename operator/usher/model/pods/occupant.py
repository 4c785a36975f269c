"""An occupant is anything that uses room on a node or quota: a real pod, an assumed pod or a resource claim."""

from collections.abc import Hashable
from typing import NamedTuple

from usher.model.pods.footprint import Footprint


class Requester(NamedTuple):
    """The identity whose usage policies count."""

    namespace: str
    user: str  # Case-folded; empty for none.
    kind: str


class Holder(NamedTuple):
    """The request that an occupant belongs to, and the devices that it was given."""

    uid: str
    name: str
    requester: Requester
    accelerator: str = ""
    devices: int = 0
    # The pod has lost its owner reference, as after `kubectl delete --cascade=orphan`.
    orphaned: bool = False
    # This many of the devices come through the claims of its own template.
    own_claims: int = 0


class Occupant(NamedTuple):
    key: Hashable
    namespace: str
    # An occupant without a node uses quota but no room.
    node: str | None
    footprint: Footprint
    holder: Holder | None = None
    # The pod is bound to its node, so kube-scheduler counts it too.
    bound: bool = False
    # It is a DaemonSet's pod or a static pod, which would be there even in an empty cluster.
    is_daemon: bool = False
    # If this is False, it uses room but no quota, like a deleted pod that lingers on a lost node.
    charged: bool = True
    # Spread constraints do not count a pod that is being deleted.
    is_terminating: bool = False
    # It is an assumed pod in the place of a gated one, which a ResourceQuota counts already.
    stands_for_pod: bool = False
    # It is a resource claim that no pod of Usher's accounts for. Rules about other pods do not see it.
    is_claim: bool = False
