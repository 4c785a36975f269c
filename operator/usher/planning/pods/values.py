"""What `usher why` knows about some equal pods, and what it concludes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from usher.api.names import Json
from usher.api.status import Action, Hint

# These are in the order in which they are reported, the worst first.
State = Literal["Stalled", "Failed", "Waiting", "Unknown", "Suspended", "Fits", "Starting", "Running", "Succeeded"]


@dataclass(frozen=True)
class Case:
    """Some pods that wait for the same thing."""

    # The first stands for them all. Pods that their controller has not been able to create are made from its template.
    pods: Sequence[Json]
    # These are the pods' controller, then the controller of that, and so on, as far as the user may read them.
    owners: Sequence[Json] = ()
    # These are the owners' other pods that have not ended. An edit of their template would replace them too.
    siblings: Sequence[Json] = ()
    events: Sequence[Json] = ()
    # If the API server refuses to create the pods, this is its message.
    refusal: str | None = None

    @property
    def pod(self) -> Json:
        return self.pods[0]

    @property
    def namespace(self) -> str:
        return str(self.pod["metadata"]["namespace"])

    @property
    def exists(self) -> bool:
        return "resourceVersion" in self.pod["metadata"]


class Remedy(NamedTuple):
    action: Action
    message: str
    warning: str | None = None
    # The edit is a JSON Patch on `target`, which is the pod or one of its owners. Advice has neither.
    target: Json | None = None
    patch: Sequence[Json] = ()
    # A patch for a gated pod is for the others of its group too.
    further_targets: Sequence[Json] = ()
    # The target does not accept the patch, and has to be deleted and created again with it.
    recreates: bool = False
    # These objects have to be deleted afterwards, so that their pods are made again.
    deletes: Sequence[Json] = ()
    # This is the template that the new pods are made from, for the API server to check.
    template: Json | None = None
    # It is False if the user may not read all that decides whether the new pods fit.
    is_checked: bool = True

    @property
    def changes_something(self) -> bool:
        return bool(self.patch or self.deletes)

    def warned(self, warning: str) -> "Remedy":
        return self._replace(warning="; ".join(filter(None, (self.warning, warning))))


class Mend(NamedTuple):
    """An edit that removes an obstacle."""

    # This is an instruction that begins in lower case, such as "resume the Job".
    description: str
    # The first edits the spec of a pod or of a template in place, and the second that of the pods' controller.
    in_pod: Callable[[Json], object] | None = None
    in_owner: Callable[[Json], object] | None = None


class Obstacle(NamedTuple):
    """Something that keeps a pod from a node, whatever room there is."""

    state: State
    reason: str
    message: str
    advice: Remedy | None = None
    mend: Mend | None = None
    # With this, the planner has nothing to add until the obstacle has gone.
    hides_the_rest: bool = False


class Finding(NamedTuple):
    state: State
    reason: str
    message: str
    # These are further lines for people, each with a label.
    facts: Sequence[tuple[str, str]] = ()
    remedies: Sequence[Remedy] = ()
    hint: Hint | None = None

    @property
    def is_satisfied(self) -> bool:
        return self.state in ("Starting", "Running", "Succeeded")
