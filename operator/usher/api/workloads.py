"""The WorkloadAssignment, in which the operator records a group of pods that have the gate `usher.dev/assignment`."""

from usher.api.fields import Message, Text
from usher.api.requests import SessionSpec

# The spec is read as a session's is, so that one planner serves both. Its CRD has only these of the fields.
SPEC_FIELDS = ("user", "priority", "preemptible", "requirements", "problem")
REQUIREMENT_FIELDS = ("name", "replicas", "accelerator", "template")


class WorkloadSpec(SessionSpec):
    """A group of pods that another controller creates, and that start together or not at all. Only the operator writes
    it."""

    user: Text | None = None
    """Whom policies charge: the pods' `usher.dev/user`, where the operator may believe it."""
    preemptible: bool | None = None
    """Whether it may be stopped for other work. It may only if every pod has `usher.dev/preemptible: "true"`."""
    problem: Message | None = None
    """What is wrong with the pods' annotations. Until it is mended, no pod is released."""
