"""Searches for edits that make the whole request fit.

Each edit is tried with the planner, because fixing what each hint names does not always make the whole fit.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from usher.api.names import Json
from usher.api.status import Action
from usher.model.decision import Decision, Proposal
from usher.model.policies.policy import DEFAULT_CHARGES
from usher.model.requests.request import Requirement
from usher.model.requests.template import copy_of
from usher.model.snapshot import Snapshot
from usher.model.wording import describe_new_nodes
from usher.planning.context import PlanContext
from usher.planning.remedies.node_rules import host_ports, node_affinities, node_selectors, tolerations
from usher.planning.remedies.reductions import Reduction, reductions_for
from usher.planning.remedies.relaxations import affinities, exclusions, patience, preemptibility, spreads, topologies
from usher.planning.remedies.shorter_limits import shorter_limits
from usher.planning.remedies.shrinking import Values, loss, shrink
from usher.planning.remedies.smaller_volumes import smaller_volumes
from usher.planning.remedies.splitting import smaller_pods
from usher.planning.remedies.substitutions import (
    Substitution,
    SubstitutionKind,
    architectures,
    designations,
    models,
    smaller_nodes,
)
from usher.planning.remedies.trials import Trials
from usher.planning.remedies.world_size import Effect, effect_of
from usher.planning.search.node_shares import largest_share

EVERY_KIND: Sequence[SubstitutionKind] = (
    designations,
    architectures,
    models,
    smaller_nodes,
    smaller_volumes,
    tolerations,
    node_selectors,
    node_affinities,
    host_ports,
)
_RELAXATIONS: Sequence[SubstitutionKind] = (
    patience,
    preemptibility,
    topologies,
    affinities,
    spreads,
    exclusions,
    shorter_limits,
)

_MOST_NAMED = 7
# If the best remedy gives up more than this share of the request, mixed kinds of change are tried too.
_DRASTIC = 0.75
# Another world size changes the batch size and the results of a training run, however small the change is. So it is
# ranked as giving up at least this share, which is more than another model does.
_OTHER_WORLD_SIZE = 0.5


class Edit(NamedTuple):
    """An edited spec, with the changes that produced it."""

    spec: Json
    substitutions: tuple[Substitution, ...] = ()
    reduced: tuple[tuple[Reduction, int], ...] = ()
    lost: float = 0.0


def find_remedies(trials: Trials, decision: Decision) -> list[Proposal]:
    """Tries one kind of change at a time, and mixes kinds only if that finds nothing or gives up too much."""
    request, untouched = trials.request, Edit(trials.request.stored_spec)
    failed = [each for each in request.requirements if each.name in decision.failed]
    if any(all(one.wanted for one in each.candidates) for each in failed) and not _has_any_device(trials.snapshot):
        return []
    quotas = trials.snapshot.resource_quotas.get(request.namespace, {}).values()
    limited = {line.resource for quota in quotas for line in quota.lines if line.on_limits}
    context = PlanContext(request, trials.snapshot)
    charged = {key for policy in context.policies for key in DEFAULT_CHARGES if key in policy.quota}
    reductions = [
        reduction
        for each in request.requirements
        for reduction in reductions_for(request, each, limited, charged, largest_share(each, context))
        # To have fewer pods gets none of them a node where they are placed one by one.
        if not (reduction.dimension == "replicas" and trials.snapshot.is_for_kube_scheduler)
    ]
    # `shrink` prefers to leave the earlier amounts unchanged, so those of the failed requirements go last.
    reductions.sort(key=lambda reduction: reduction.requirement in decision.failed)
    substituted = partial(_substituted, trials, context, failed)

    def substituted_and_reduced(kinds: Sequence[SubstitutionKind] = EVERY_KIND) -> Edit | None:
        # If two requirements exclude each other, the one that fits may be the one that has to change.
        edit = substituted(kinds, reductions) or _substituted(trials, context, request.requirements, kinds, reductions)
        failed_first = tuple(sorted(request.requirements, key=lambda each: each not in failed))
        if not edit and failed_first != request.requirements:
            edit = _substituted(trials, context, failed_first, kinds, reductions)
        return edit and _reduced(trials, edit, reductions)

    rounds: list[list[Callable[[], Edit | None]]] = [
        [
            *(partial(substituted, [kind]) for kind in (*EVERY_KIND, smaller_pods)),
            partial(_reduced, trials, untouched, [each for each in reductions if each.dimension == "replicas"]),
            partial(_reduced, trials, untouched, [each for each in reductions if each.dimension != "replicas"]),
        ],
        [partial(_reduced, trials, untouched, reductions), partial(substituted, EVERY_KIND)],
        [partial(substituted, [models, smaller_pods])],
        [substituted_and_reduced],
    ]
    found: list[tuple[Proposal, Effect]] = []
    for searches in rounds:
        best = min((proposal.size for proposal, _ in found), default=math.inf)
        if best > _DRASTIC:
            found += [each for search in searches for each in _checked(trials, search) if each[0].size < best]
    # A rule may be there for a good reason, so loosening it is offered beside the other remedies, not instead.
    found += [each for kind in _RELAXATIONS for each in _checked(trials, partial(substituted, [kind]))]
    if not found and any(next(kind(context, each), None) for kind in _RELAXATIONS for each in request.requirements):
        found += _checked(trials, partial(_substituted, trials, context, request.requirements, _RELAXATIONS))
    if not found and request.is_as_written:
        # Such a pod often has several rules in its way, so a looser rule is tried together with everything else.
        found += _checked(trials, partial(substituted_and_reduced, (*EVERY_KIND, affinities, spreads)))
    proposals = [proposal for proposal, _ in sorted(found, key=lambda each: _rank(*each))]
    # On a large cluster, one search may run out of work and settle for fewer pods than another found room for.
    fewer_pods = [each for each in proposals if each.action == "ReduceReplicas" and len(request.requirements) == 1]
    return [each for each in proposals if each not in fewer_pods[1:]]


def _has_any_device(snapshot: Snapshot) -> bool:
    """No edit takes a pod's last device away. So on a full cluster, which is when most requests wait, none can help."""
    nodes = snapshot.node_index.nodes.values()
    return bool(snapshot.catalog.pools) or any(
        state.free.get(device.resource, 0) > 0 for state in nodes for device in state.node.devices
    )


def _rank(proposal: Proposal, effect: Effect) -> tuple[bool, float, float]:
    """`usher fix` applies the first remedy by default, so those that would probably break the program go last."""
    size = max(proposal.size, _OTHER_WORLD_SIZE) if effect.changes_world_size else proposal.size
    return effect.contradicts_template, size, proposal.size


def _checked(trials: Trials, search: Callable[[], Edit | None]) -> Iterator[tuple[Proposal, Effect]]:
    with trials.sharing(2):
        edit = search()
    if edit is None or not (edit.substitutions or edit.reduced) or (new_nodes := trials.new_nodes(edit.spec)) is None:
        return
    action: Action = "ReduceResources"
    if edit.substitutions:
        action = max(edit.substitutions, key=lambda substitution: substitution.size).action
    elif all(reduction.dimension == "replicas" for reduction, _ in edit.reduced):
        action = "ReduceReplicas"
    order = [each.name for each in trials.request.requirements]
    reduced = sorted(edit.reduced, key=lambda pair: order.index(pair[0].requirement))
    changes = [
        *(each.description for each in edit.substitutions),
        *(reduction.describe_at(value) for reduction, value in reduced),
    ]
    if len(changes) > _MOST_NAMED + 1:
        changes[_MOST_NAMED:] = [f"make {len(changes) - _MOST_NAMED} more changes"]
    message = ", and ".join(filter(None, (", ".join(changes[:-1]), changes[-1])))
    message += f" (needs {describe_new_nodes(new_nodes)})" if new_nodes else ""
    kept = math.prod(
        1 - size for size in {substitution.action: substitution.size for substitution in edit.substitutions}.values()
    ) * (1 - edit.lost)
    effect = effect_of(trials.request, trials.edited(edit.spec))
    message = message[0].upper() + message[1:]
    proposal = Proposal(action, message, edit.spec, 1 - kept, effect.warning, effect.contradicts_template)
    yield proposal._replace(good_until=min((each.good_until for each in edit.substitutions), default=math.inf)), effect


def _substituted(
    trials: Trials,
    context: PlanContext,
    failed: Sequence[Requirement],
    kinds: Sequence[SubstitutionKind],
    reductions: Sequence[Reduction] = (),
) -> Edit | None:
    """Finds substitutions for the failed requirements, one requirement at a time.

    If `reductions` are given, the request only has to fit with each of those amounts at its minimum.
    """
    edit = Edit(trials.request.stored_spec)
    must_fit = {each.name for each in trials.request.requirements} - {each.name for each in failed}
    for requirement in failed:
        must_fit.add(requirement.name)
        for combination in _combinations(context, requirement, kinds):
            if trials.work_limit.left < 0 or not (combination or edit.substitutions or reductions):
                continue
            spec = copy_of(edit.spec)
            for substitution in combination:
                substitution.apply(spec, trials.request.kind)
            if trials.fit(_with_amounts(spec, reductions, tuple(each.least for each in reductions)), must_fit):
                kept = (
                    old
                    for old in edit.substitutions
                    if not any(substitution.overrides(old) for substitution in combination)
                )
                edit = Edit(spec, (*kept, *combination))
                break
        else:
            return None
    return edit if edit.substitutions else None


def _combinations(
    context: PlanContext, requirement: Requirement, kinds: Sequence[SubstitutionKind]
) -> list[list[Substitution]]:
    """Returns every combination of at most one substitution of each kind, the shortest first."""
    combinations: list[list[Substitution]] = [[]]
    for kind in kinds:
        substitutions = list(kind(context, requirement))
        combinations += [[*combination, substitution] for combination in combinations for substitution in substitutions]
    return sorted(combinations, key=len)


def _with_amounts(spec: Json, reductions: Sequence[Reduction], values: Values) -> Json:
    edited = copy_of(spec)
    for reduction, value in zip(reductions, values, strict=True):
        if value != reduction.asked:
            reduction.apply(edited, value)
    return edited


def _reduced(trials: Trials, base: Edit, reductions: Sequence[Reduction]) -> Edit | None:
    answers: dict[Values, bool] = {}

    def fits(values: Values) -> bool:
        if values not in answers:
            answers[values] = trials.work_limit.left >= 0 and trials.fit(_with_amounts(base.spec, reductions, values))
        return answers[values]

    if (values := shrink(reductions, fits)) is None:
        return None
    reduced = tuple(
        (reduction, value) for reduction, value in zip(reductions, values, strict=True) if value != reduction.asked
    )
    return Edit(_with_amounts(base.spec, reductions, values), base.substitutions, reduced, loss(reductions, values))
