"""Explains a request that has no place: whether it could ever fit, what it lacks, and which changes would help.

This is far slower than `plan`, so it is done separately from the decision.
"""

from collections.abc import Iterator

from usher.api.quantity import to_amount
from usher.api.status import Failure, Hint, RequirementStatus
from usher.model.decision import Decision, Diagnosis, Proposal
from usher.model.pods.resources import describe
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.model.wording import listed
from usher.planning.context import PlanContext
from usher.planning.plan import fits, plan
from usher.planning.policy_rules import broken_rules
from usher.planning.reasons.attempts import FALLS_BACK_WITH
from usher.planning.reasons.failed_requirements import failed_requirements
from usher.planning.reasons.hints import obstacles
from usher.planning.reasons.obstacles import merged_hint
from usher.planning.remedies.advice import advise
from usher.planning.remedies.find import find_remedies
from usher.planning.remedies.trials import Trials
from usher.planning.remedies.within_policy import within_policy
from usher.planning.work_limit import WorkLimit


def diagnose(request: Request, decision: Decision, snapshot: Snapshot, *, with_remedies: bool = True) -> Diagnosis:
    """Without `with_remedies`, it gives only advice, and looks for no edit."""
    feasible = decision.fits or is_feasible(request, snapshot)
    requirements = {each.name: each for each in decision.requirements}
    patches: list[Proposal] = []
    # A pod that joins a running group has to stay like the others, so no edit would help it.
    may_be_edited = not (request.is_as_written and request.is_edit)
    if decision.failed:
        requirements.update(_with_hints(request, decision, snapshot))
        patches = find_remedies(Trials(request, snapshot), decision) if with_remedies and may_be_edited else []
    elif may_be_edited and decision.outcome == "InsufficientQuota" and (broken := broken_rules(request, snapshot)):
        patches = within_policy(request, broken, snapshot, diagnose)
    # A temporary obstacle, such as a cordon or a used-up quota, can hide a permanent one. The advice must be about the
    # permanent one, which shows when the request is planned on an empty cluster.
    lasting = decision if feasible else plan(request, snapshot.emptied())
    is_hidden = lasting.reasons_key != decision.reasons_key
    # `has_patch` keeps the advice from suggesting a change of its own.
    has_patch = bool(patches) or not may_be_edited
    advice = advise(request, lasting if is_hidden else decision, feasible, snapshot, has_patch=has_patch)
    return Diagnosis(tuple(requirements.values()), feasible, (*patches, advice), lasting.message if is_hidden else "")


def is_feasible(request: Request, snapshot: Snapshot) -> bool:
    """Says whether the request would fit an empty cluster.

    A search that reaches its work limit proves nothing, so it counts as yes.
    """
    work_limit = WorkLimit()
    return fits(request, snapshot.emptied(), work_limit) is not None or work_limit.cut_short


def _with_hints(request: Request, decision: Decision, snapshot: Snapshot) -> Iterator[tuple[str, RequirementStatus]]:
    failed = [(each, each.failure) for each in decision.requirements if each.failure]
    with failed_requirements(request, decision.requirements, snapshot, decision.domain) as each_failed:
        for (status, failure), (requirement, context, _) in zip(failed, each_failed, strict=True):
            hint = merged_hint(obstacles(context, decision.failed[requirement.name]))
            message = failure.message + _shortage(failure, hint, context)
            yield status.name, status.but(failure=failure.but(hint=hint, message=message))


def _shortage(failure: Failure, hint: Hint | None, context: PlanContext) -> str:
    # The shortage is mentioned only where it is the reason. Next to any other reason, it would read as the cause.
    if (
        failure.reason != "InsufficientResources"
        or FALLS_BACK_WITH in failure.message
        or not (hint and hint.required_reduction)
    ):
        return ""
    lacking = listed([describe(name, to_amount(name, amount)) for name, amount in hint.required_reduction.items()])
    if context.request.single_node and context.domain:
        return f"; the node lacks {lacking}"
    purpose = "another pod" if failure.unplaced_replicas != context.pods else "one pod"
    is_part = context.pods > 1 and not context.request.single_node
    return f"; the closest node, {hint.closest_node}, lacks {lacking}{f' for {purpose}' if is_part else ''}"
