"""Splits options where resource claims make a pod cost more on some of their nodes than on others."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from usher.model.cluster.node import Node
from usher.model.cluster.node_index import NodeTraits
from usher.model.requests.request import Candidate, Requirement
from usher.planning.context import PlanContext
from usher.planning.filters.own_claims import Taken, needs_of, taken_from
from usher.planning.search.node_shares import options_with_shares
from usher.planning.search.options import Option

_Key = TypeVar("_Key", bound=Hashable)


def options_with_claims(candidate: Candidate, requirement: Requirement, context: PlanContext) -> list[Option]:
    options = options_with_shares(candidate, requirement, context)
    if not context.snapshot.dra.is_watched:
        return options
    if requirement.profile.footprint.resource_claims:
        options = list(_by_own_claims(options, requirement, context))
    if requirement.is_as_written or context.request.namespace not in context.snapshot.resource_quotas:
        return options
    return [each for option in options for each in _by_device_class(option, requirement, context)]


def _by_own_claims(options: Sequence[Option], requirement: Requirement, context: PlanContext) -> Iterator[Option]:
    """If the requirement asks for no other device, those of its claims become the option's."""
    snapshot = context.snapshot
    needs = needs_of(context.request, requirement, snapshot)
    if needs.missing or not (needs.asks or needs.allocated or needs.shared):
        yield from options
        return

    def kind_of(node: NodeTraits | Node) -> Hashable:
        """Nodes that differ only in how many devices they have are of one kind."""
        if (taken := taken_from(node.published.devices, needs, snapshot)) is None:
            return None
        return taken._replace(devices=tuple(replace(each, count=1, dra=None) for each in taken.devices))

    for option in options:
        for taken, part in _split(option, kind_of):
            if isinstance(taken, Taken) and option.device:
                yield replace(part, taken=taken)
            elif isinstance(taken, Taken):
                yield replace(part, taken=taken, device=taken.devices[0], count=taken.number, has_only_own_claims=True)


def _by_device_class(option: Option, requirement: Requirement, context: PlanContext) -> list[Option]:
    """A ResourceQuota counts a plugin's devices under one key, and a claim's under that of their class."""
    if (device := option.asked_device) is None:
        return [option]
    quotas = context.snapshot.resource_quotas[context.request.namespace].values()
    if not any(line.counts_claims or line.resource == device.resource for each in quotas for line in each.lines):
        return [option]
    by_class = dict(_split(option, option.device_class_on))
    parts = [replace(part, device_class=name) for name, part in by_class.items()]
    if len(parts) > 1 and requirement.replicas > 1:
        # If the pods fit in no one way, each way takes as many as its quota allows.
        parts.append(replace(option, mixes=tuple(by_class)))
    return parts


def _split(option: Option, key: Callable[[NodeTraits | Node], _Key]) -> Iterator[tuple[_Key, Option]]:
    parts: dict[_Key, Option] = {}
    for group in option.groups:
        parts.setdefault(key(group.traits), replace(option, groups=[], pools=[])).groups.append(group)
    for pool in option.pools:
        parts.setdefault(key(pool.node), replace(option, groups=[], pools=[])).pools.append(pool)
    return iter(parts.items())
