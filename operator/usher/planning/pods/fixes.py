"""Finds the edits that get some waiting pods a node, as remedies for the object that they come from."""

from collections.abc import Iterator, Sequence
from functools import partial

from usher.api.names import Json
from usher.api.status import MAX_PODS, MAX_REMEDIES
from usher.model.decision import Proposal
from usher.model.pods.selectors import selects
from usher.model.requests.request import Request, Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import listed
from usher.model.workloads.owners import built_in_kind, keeps_all_available, pod_from, reference_to, templates_in
from usher.model.workloads.template_edits import carried_over
from usher.planning.plan import fits, plan
from usher.planning.pods.owner_edits import (
    Source,
    TemplateEdit,
    replaced_with,
    source_of,
    with_one_unavailable,
    with_patch,
)
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Mend, Remedy
from usher.planning.remedies.find import find_remedies
from usher.planning.remedies.trials import Trials
from usher.planning.remedies.world_size import warning_for_pod


def fixes_for(case: Case, view: SchedulerView, mends: Sequence[Mend]) -> list[Remedy]:
    """Every fix includes the mends. Those that make room for all of the owner's pods at once come first."""
    source = source_of(case)
    others = replaced_with(case, source) if source else []
    replaced = [each["metadata"].get("uid") for each in (*case.pods, *others)]
    with view.seen_by(case.pod, replaced) as snapshot:
        if source is None and (deletion := _made_anew(case, view, snapshot)):
            return [deletion]
        found: list[tuple[bool, Remedy]] = []
        for pods in (case.pods[:MAX_PODS], case.pods[:1])[: 1 + (len(case.pods) > 1)]:
            request = view.request_for_new(pods, needs_quota=not case.exists)
            for proposal in _proposals(request, snapshot, mends):
                edit = partial(_edited, request, proposal, mends)
                if remedy := _remedy(case, source, proposal, edit, mends):
                    found.append(_for_all_pods(remedy, case, others, edit, view, snapshot))
            if found:
                break
    return [remedy for _, remedy in sorted(found, key=lambda each: not each[0])][:MAX_REMEDIES]


def _proposals(request: Request, snapshot: Snapshot, mends: Sequence[Mend]) -> Iterator[Proposal]:
    if not (decision := plan(request, snapshot)).assigned:
        yield from find_remedies(Trials(request, snapshot), decision) if decision.failed else ()
    elif mends:
        yield Proposal("FixSpec", "", request.stored_spec)


def _edited(request: Request, proposal: Proposal, mends: Sequence[Mend], template: Json) -> Json | None:
    assert proposal.spec is not None
    before, after = (each["requirements"][0]["template"] for each in (request.stored_spec, proposal.spec))
    edited = carried_over(before, after, template)
    for mend in mends:
        if edited and mend.in_pod:
            mend.in_pod(edited["spec"])
    return edited


def _remedy(
    case: Case, source: Source | None, proposal: Proposal, edit: TemplateEdit, mends: Sequence[Mend]
) -> Remedy | None:
    own = proposal.message[:1].lower() + proposal.message[1:]
    message = listed([*(each.description for each in mends), *filter(None, [own])])
    # The planner's own warning comes from a template without commands, so it is worked out again from the pod.
    effect = warning_for_pod(case.pod, edit(case.pod) or case.pod, len(case.pods))
    remedy = Remedy(proposal.action, message[0].upper() + message[1:], effect)
    if source is None:
        if case.owners and built_in_kind(case.owners[0]):
            return remedy.warned("the template has been edited since this pod was made, so there is no patch")
        return remedy.warned("Usher cannot find the template that this pod was made from, so there is no patch")
    return with_patch(remedy, case, source, edit, [each.in_owner for each in mends if each.in_owner])


def _for_all_pods(
    remedy: Remedy, case: Case, others: Sequence[Json], edit: TemplateEdit, view: SchedulerView, snapshot: Snapshot
) -> tuple[bool, Remedy]:
    """Also returns whether all pods fit. The running ones are made again too, so they ask for their room anew."""
    pods = [*case.pods, *others]
    if len(pods) == 1:
        return True, remedy
    request = view.request_for_new([edit(each) or each for each in pods[:MAX_PODS]], needs_quota=not case.exists)
    if request.problem:
        # There are more kinds of pod than one request can have.
        return False, remedy.warned(f"not all {len(pods)} pods have been checked")
    bound = (each["metadata"]["uid"] for each in others if each["spec"].get("nodeName"))
    running = [snapshot.occupants[uid] for uid in bound if uid in snapshot.occupants]
    with snapshot.without_occupants(running) as freed:
        if fits(request, freed) is None:
            return False, remedy.warned(f"not all {len(pods)} pods then fit at once")
    if running and remedy.target and keeps_all_available(remedy.target) and fits(request, snapshot) is None:
        remedy = with_one_unavailable(remedy)
    if any(_follow_each_other(each) for each in request.requirements):
        return False, remedy.warned("not all of its pods may find room beside the first, wherever that goes")
    return True, remedy


def _follow_each_other(requirement: Requirement) -> bool:
    """The planner chooses a domain that has room for all such pods, but kube-scheduler sees only one at a time."""
    profile = requirement.profile
    return any(selects(term.selector, profile.footprint.labels) for term in profile.pod_affinity)


def _made_anew(case: Case, view: SchedulerView, snapshot: Snapshot) -> Remedy | None:
    """A pod from an earlier template may only have to go, so that one is made from the present template."""
    owner = case.owners[0] if case.owners and case.exists else None
    if owner is None or built_in_kind(owner) not in ("StatefulSet", "ReplicaSet") or len(case.owners) > 1:
        return None
    template = templates_in(owner)[0].template
    pod = pod_from(template, owner)
    pod["metadata"]["name"] = case.pod["metadata"]["name"]
    if built_in_kind(owner) == "StatefulSet":
        # The new pod gets the claims of the old one.
        old = {each["name"]: each for each in case.pod["spec"].get("volumes") or ()}
        claimed = {each["metadata"]["name"] for each in owner["spec"].get("volumeClaimTemplates") or ()}
        volumes = pod["spec"].get("volumes") or ()
        pod["spec"]["volumes"] = [old.get(each["name"], each) if each["name"] in claimed else each for each in volumes]
    if fits(view.request_for_new([pod] * len(case.pods[:MAX_PODS])), snapshot) is None:
        return None
    message = f"Delete the pod, which is from an earlier template: {reference_to(owner)} then makes one that fits"
    return Remedy("FixSpec", message, deletes=case.pods, template=template)
