"""The part of a status that only a WorkloadAssignment has: which pod has which place."""

from typing import Annotated

from pydantic import Field

from usher.api.fields import Instant, Model, Text, items

# These are the limits of a session, which `status.py` cannot lend because it imports this module.
_PodsByRequirement = Annotated[dict[str, Annotated[tuple[Text, ...], items(2048)]], Field(max_length=32)]


class PodGroup(Model):
    """The pods of a WorkloadAssignment. A pod is named by its uid, which nobody can forge."""

    size: int = 0
    """How many pods have to exist before any is released."""
    gated: int = 0
    """How many gated pods have no place."""
    waiting: _PodsByRequirement | None = None
    """By requirement, the gated pods for which a place is being looked for."""
    placed: _PodsByRequirement | None = None
    """By requirement, the pod in each place of `assigned.nodes` that has not been given back. Empty text stands for
    a place that is held for a replacement."""
    held_until: Instant | None = None
    """When the places that are held for replacements are given back."""
