"""Amounts of resources, and a pod's total requests as kube-scheduler computes them."""

import sys
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import TypeVar

from usher.api.names import Json
from usher.api.quantity import is_bytes, to_amount, to_quantity

# CPU is counted in thousandths and everything else in whole units. Pod slots are the resource "pods".
Resources = Mapping[str, int]

NOTHING: Resources = {}

_Key = TypeVar("_Key", bound=Hashable)

_MI = 2**20
# Amounts are capped at this, so that a sum of huge amounts is still a quantity that Kubernetes can read.
_LARGEST = 2**62


def read_resources(quantities: Mapping[str, object] | None) -> Resources:
    """Raises ValueError for an invalid quantity. The result is cached and shared, so it must not be changed."""
    return _read(tuple(quantities.items())) if quantities else NOTHING


@lru_cache(maxsize=4096)
def _read(quantities: tuple[tuple[str, object], ...]) -> Resources:
    return {sys.intern(name): to_amount(name, quantity) for name, quantity in quantities}


@lru_cache(maxsize=4096)
def _shared(amounts: tuple[tuple[str, int], ...]) -> Resources:
    return {name: amount for name, amount in amounts if amount}


def to_quantities(amounts: Resources) -> dict[str, str]:
    return {name: to_quantity(name, min(amount, _LARGEST)) for name, amount in amounts.items()}


def describe(resource: str, amount: int) -> str:
    """Describes an amount for people, such as "1.5 CPUs" or "16Gi of memory"."""
    if resource == "cpu":
        return f"{figure(resource, amount)} CPU{'' if amount == 1000 else 's'}"
    if resource == "pods":
        return f"{amount} pod slot{'' if amount == 1 else 's'}"
    if is_bytes(resource) and figure(resource, amount).isdecimal():
        return f"{amount} byte{'' if amount == 1 else 's'} of {resource}"
    return f"{figure(resource, amount)} {'of ' if is_bytes(resource) else ''}{resource}"


def figure(resource: str, amount: int) -> str:
    """Formats an amount without naming its resource. Bytes above 1Mi are rounded up to a whole Mi."""
    if resource == "cpu":
        return f"{amount // 1000}.{amount % 1000:03}".rstrip("0").removesuffix(".")
    if is_bytes(resource) and amount > _MI and amount % _MI:
        return f"about {to_quantity(resource, amount - amount % _MI + _MI)}"
    return to_quantity(resource, amount)


def add(total: dict[str, int], amounts: Resources, times: int = 1) -> None:
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + amount * times


def add_count(counts: dict[_Key, int], key: _Key, change: int) -> None:
    """A key whose count reaches zero is removed."""
    counts[key] = counts.get(key, 0) + change
    if not counts[key]:
        del counts[key]


def copies_that_fit(cost: Resources, free: Resources) -> int:
    copies = sys.maxsize
    for name, amount in cost.items():
        fit = free.get(name, 0) // amount
        if fit <= 0:
            return 0
        if fit < copies:
            copies = fit
    return copies


def pod_requests(spec: Json, status: Json | None = None) -> Resources:
    total = _sum_containers(spec, "requests", status)
    add(total, read_resources(spec.get("overhead")))
    total["pods"] = 1
    return _shared(tuple(total.items()))


def pod_limits(spec: Json) -> Resources:
    total = _sum_containers(spec, "limits", None)
    add(total, {name: amount for name, amount in read_resources(spec.get("overhead")).items() if name in total})
    return _shared(tuple(total.items()))


def extended_resources(spec: Json) -> dict[str, Resources]:
    """Returns the extended resources of each container that has any, by the container's name."""
    return {
        str(container.get("name")): extended
        for container in (*spec["containers"], *(spec.get("initContainers") or ()))
        if (extended := {name: amount for name, amount in _declared(container, "requests").items() if "/" in name})
    }


def _sum_containers(spec: Json, side: str, status: Json | None) -> dict[str, int]:
    total: dict[str, int] = {}
    # A container that is being resized in place holds the larger of its old and new size.
    allocated = {each["name"]: each.get("allocatedResources") for each in (status or {}).get("containerStatuses") or ()}
    for container in spec.get("containers") or ():
        amounts = _declared(container, side)
        if held := allocated.get(container.get("name")):
            amounts = larger(amounts, read_resources(held))
        add(total, amounts)

    sidecars: dict[str, int] = {}
    peak: Resources = NOTHING
    for container in spec.get("initContainers") or ():
        amounts = _declared(container, side)
        if container.get("restartPolicy") == "Always":
            add(total, amounts)
            add(sidecars, amounts)
        else:
            meanwhile = dict(sidecars)
            add(meanwhile, amounts)
            peak = larger(peak, meanwhile)
    if peak:
        total = larger(total, peak)

    if whole_pod := spec.get("resources"):
        if side == "requests":
            total = {**read_resources(whole_pod.get("limits")), **total}
        total.update(read_resources(whole_pod.get(side)))
    return total


def _declared(container: Json, side: str) -> Resources:
    resources = container.get("resources") or {}
    amounts = read_resources(resources.get(side))
    # The API server copies the limit into a missing request. That has not happened to a template yet.
    if side == "requests" and (limits := resources.get("limits")) and not limits.keys() <= amounts.keys():
        return {**read_resources(limits), **amounts}
    return amounts


def larger(first: Resources, second: Resources) -> dict[str, int]:
    return {name: max(first.get(name, 0), second.get(name, 0)) for name in (*first, *second)}
