"""GKE taints its Arm nodes to keep amd64 images away. Usher tolerates that taint for a pod that asks for arm64."""

from usher.model.cluster.node import ARCHITECTURE_LABEL
from usher.model.pods.selectors import Expression, Taint, Toleration
from usher.model.requests.request import Candidate, Requirement

ARM_TAINT = Taint(ARCHITECTURE_LABEL, "arm64", "NoSchedule")
_TOLERATIONS = (Toleration(*ARM_TAINT),)
_SELECTS_ARM = Expression(ARCHITECTURE_LABEL, "In", frozenset(["arm64"]))


def tolerations(requirement: Requirement, candidate: Candidate) -> tuple[Toleration, ...]:
    profile = requirement.profile
    asks_for_arm = (
        requirement.architecture == "arm64"
        or _SELECTS_ARM in profile.selector + candidate.selector
        or (profile.affinity and all(_SELECTS_ARM in term.labels for term in profile.affinity))
    )
    return _TOLERATIONS if asks_for_arm and not requirement.is_as_written else ()
