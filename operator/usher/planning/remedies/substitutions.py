"""Lists what a remedy may substitute: other nodes, another architecture, another model, or a smaller TPU node."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from usher.api.names import Json
from usher.api.status import Action
from usher.model.requests.request import Requirement
from usher.model.wording import count, listed
from usher.planning.context import PlanContext
from usher.planning.reasons.hints import substitutes
from usher.planning.remedies.edits import needs_in, set_device_count, set_model, set_replicas
from usher.planning.search.options import devices_of, options_for

_MODEL_SIZE, _ARCHITECTURE_SIZE = 0.45, 0.55


class Substitution(NamedTuple):
    action: Action
    # The requirements that it changes. With none, it changes the spec as a whole.
    requirements: tuple[str, ...]
    description: str
    # The share of the request that this change is considered to give up, so that it can be compared with reductions.
    size: float
    change: Callable[[Json], None]
    # When it has to be worked out again, even if nothing else changes.
    good_until: float = math.inf

    def apply(self, spec: Json, kind: str) -> None:
        for part in [needs_in(spec, kind, name) for name in self.requirements] or [spec]:
            self.change(part)

    def overrides(self, earlier: "Substitution") -> bool:
        return self.action == earlier.action and set(earlier.requirements) <= set(self.requirements)


SubstitutionKind = Callable[[PlanContext, Requirement], Iterator[Substitution]]


def designations(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    strict = [each for each in context.request.requirements if each.strict]
    for names in it_then_all(requirement, strict):
        description = f"allow nodes other than the designated ones{for_requirements(context, names)}"
        yield Substitution(
            "ChangeDesignatedNodes", names, description, 0.1, lambda needs: needs.update(designation="Preferred")
        )


def architectures(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    options = (option for each in requirement.candidates for option in options_for(each, context.snapshot))
    if not (requirement.architecture or requirement.is_as_written) and any(option.has_arm_taint for option in options):
        yield Substitution(
            "ChangeArchitecture",
            (requirement.name,),
            f"run {requirement.name} on arm64",
            _ARCHITECTURE_SIZE,
            partial(_set_architecture, "arm64"),
        )
    for old, new in (("amd64", "arm64"), ("arm64", "amd64")):
        for names in it_then_all(
            requirement, [each for each in context.request.requirements if each.architecture == old]
        ):
            description = f"run on {new} instead of {old}{for_requirements(context, names)}"
            yield Substitution(
                "ChangeArchitecture", names, description, _ARCHITECTURE_SIZE, partial(_set_architecture, new)
            )


def models(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    first = requirement.candidates[0]
    names = tuple(each.name for each in context.request.requirements if each.chain == requirement.chain)
    expected = {option.architecture for option in options_for(first, context.snapshot)} or {"amd64"}
    substitutions = []
    for other in substitutes(requirement, first, context):
        if offered := {option.architecture for option in options_for(other, context.snapshot)}:
            # The planner cannot tell whether the image runs on another architecture, so the user is warned.
            is_surprise = not requirement.architecture and not offered & expected
            note = f" (on {min(offered)} nodes)" if is_surprise else ""
            description = f"use {other.name}{note} instead of {first.name}{for_requirements(context, names)}"
            size = _ARCHITECTURE_SIZE if is_surprise else _MODEL_SIZE
            substitutions.append(
                Substitution("UseAccelerator", names, description, size, partial(set_model, model=other.name))
            )
    yield from sorted(substitutions, key=lambda substitution: substitution.size)


def smaller_nodes(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    """Offers only the counts that a provider allows, such as all the chips of a TPU node and all nodes of a slice."""
    first, names = requirement.candidates[0], (requirement.name,)
    devices = [each for each in devices_of(context.snapshot) if each.fixed_counts and first.accepts(each)]
    for hosts in sorted({each.slice_hosts for each in devices} - {1}, reverse=True):
        if hosts < requirement.replicas:
            description = (
                f"run {hosts} {requirement.name} pods, which is one TPU slice, instead of {requirement.replicas}"
            )
            change = partial(set_replicas, replicas=hosts)
            yield Substitution("ReduceReplicas", names, description, 1 - hosts / requirement.replicas, change)
    sizes = {size for each in devices if not each.shared for size in each.fixed_counts}
    for size in sorted(sizes, reverse=True):
        if first.per_pod and size < first.per_pod:
            description = f"ask for {count(size, 'chip')} instead of {first.per_pod}{for_requirements(context, names)}"
            yield Substitution(
                "ReduceResources", names, description, 1 - size / first.per_pod, partial(set_device_count, devices=size)
            )


def _set_architecture(architecture: str, needs: Json) -> None:
    needs["architecture"] = architecture


def it_then_all(requirement: Requirement, alike: Sequence[Requirement]) -> list[tuple[str, ...]]:
    """Returns the requirement alone, and then all that have the same constraint.

    A requirement may be blocked by a constraint on another one that it has to be placed with.
    """
    own = [(requirement.name,)] if requirement in alike else []
    return list(dict.fromkeys([*own, *([tuple(each.name for each in alike)] if alike else [])]))


def for_requirements(context: PlanContext, names: Sequence[str]) -> str:
    return "" if len(names) == len(context.request.requirements) else f" for {listed(names, most=3)}"
