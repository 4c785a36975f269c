"""Finds what keeps a pod's resource claims from being made or allocated.

kube-scheduler does not look at a pod until all its claims exist, so such a pod has no condition that says why it waits.
"""

import difflib
from collections.abc import Iterable, Iterator

from usher.api.fields import one_line
from usher.api.names import Json
from usher.model.cluster.device_claims import DeviceRequest, quota_of
from usher.model.pods.resource_claims import ClaimReference, present_claims
from usher.model.wording import count, listed
from usher.planning.filters.own_claims import named, published_kinds
from usher.planning.pods.scheduler_view import SchedulerView
from usher.planning.pods.values import Case, Finding, Obstacle, Remedy, State

_UNAVAILABLE = "ClaimUnavailable"
_CANNOT_ALLOCATE = "cannot allocate all claims"
# A name that is this like another is taken for a slip of the keyboard.
_ALIKE = 0.8


def claim_obstacles(case: Case, view: SchedulerView) -> Iterator[Obstacle]:
    dra = view.snapshot.dra
    for reference in present_claims(case.pod):
        kind, kept = ("ResourceClaim", dra.claims) if reference.claim else ("ResourceClaimTemplate", dra.templates)
        if kind in view.unread:
            continue
        name = reference.claim or reference.template
        if (found := kept.get((case.namespace, name))) is None:
            known = (each for namespace, each in kept if namespace == case.namespace)
            message = f"the {kind} {name} does not exist in the namespace {case.namespace}{_meant(name, known)}"
            advice = Remedy("FixSpec", f"Create the {kind} {name}, and the pod starts by itself if it fits")
            yield Obstacle("Stalled", _UNAVAILABLE, message, advice, hides_the_rest=True)
        elif reference.claim and dra.claims[case.namespace, name].deleting:
            advice = Remedy("FixSpec", f"Create the {kind} {name} again once it has gone")
            yield Obstacle("Stalled", _UNAVAILABLE, f"the {kind} {name} is being deleted", advice, hides_the_rest=True)
        else:
            if case.exists and reference.template:
                yield from _not_created(case, reference, found.requests, view)
            if "DeviceClass" not in view.unread:
                yield from _missing_classes(reference, found.requests, view)


def rejected_by_selectors(pod: Json, words: str, view: SchedulerView) -> Finding | None:
    """For a pod that fits by class and count. `words` are those of kube-scheduler, which also evaluates selectors."""
    if not (references := present_claims(pod)) or _CANNOT_ALLOCATE not in words:
        return None
    message = f"no free devices meet the selectors or constraints of the {listed([*map(named, references)], 3)}"
    if models := sorted({each.name for each in published_kinds(view.snapshot)}):
        message += f"; the drivers publish {listed(models)}"
    advice = "Compare them with the devices' attributes, which Usher does not do: kubectl get resourceslices -o yaml"
    return Finding("Waiting", "NoSuchAccelerator", message, remedies=[Remedy("FixSpec", advice)])


def claimed_devices(pod: Json, view: SchedulerView) -> Iterator[str]:
    """Describes what each of a pod's claims asks for."""
    dra, namespace = view.snapshot.dra, pod["metadata"]["namespace"]
    for each in present_claims(pod):
        found = dra.claims.get((namespace, each.claim)) or dra.templates.get((namespace, each.template))
        if found is None:
            yield f"the devices of the {named(each)}"
        for first, *others in found.requests if found else ():
            devices = count(first.devices, "device") if first.devices else "all devices"
            yield f"{devices} of the class {first.device_class}{' or a later choice' if others else ''}"


def _not_created(
    case: Case, reference: ClaimReference, requests: tuple[DeviceRequest, ...], view: SchedulerView
) -> Iterator[Obstacle]:
    lead, needed = f"its claim cannot be made from the {named(reference)}", quota_of(requests)
    for quota in view.snapshot.resource_quotas.get(case.namespace, {}).values():
        for line in quota.lines:
            if (more := needed.get(line.key, 0)) and line.used + more > line.hard:
                in_use = f", with {line.used} in use" if line.used else ""
                message = f"{lead}: ResourceQuota {quota.name} limits {line.key} to {line.hard}{in_use}"
                advice = Remedy("AskAdministrator", "Delete claims of the namespace, or ask an administrator for more")
                if more > line.hard:
                    advice = Remedy("AskAdministrator", "Ask for fewer devices, or ask an administrator for more quota")
                state: State = "Stalled" if more > line.hard else "Waiting"
                yield Obstacle(state, "QuotaExceeded", f"{message}, and this needs {more}", advice, hides_the_rest=True)
                return
    failures = [each for each in case.events if each.get("reason") == "FailedResourceClaimCreation"]
    if failures and "exceeded quota" not in (why := failures[-1].get("message") or "") and "not found" not in why:
        yield Obstacle("Waiting", _UNAVAILABLE, one_line(f"{lead}: {why}"), hides_the_rest=True)


def _missing_classes(
    reference: ClaimReference, requests: tuple[DeviceRequest, ...], view: SchedulerView
) -> Iterator[Obstacle]:
    classes = view.snapshot.dra.classes
    for name in dict.fromkeys(each.device_class for choices in requests for each in choices):
        if name not in classes:
            message = f"the DeviceClass {name}, which the {named(reference)} asks for, does not exist"
            advice = "Name a class from `kubectl get deviceclasses`, or have an administrator install its driver"
            remedy = Remedy("FixSpec", advice)
            yield Obstacle("Stalled", _UNAVAILABLE, message + _meant(name, classes), remedy, hides_the_rest=True)


def _meant(name: str, known: Iterable[str]) -> str:
    return f"; did you mean {meant[0]}?" if (meant := difflib.get_close_matches(name, list(known), 1, _ALIKE)) else ""
