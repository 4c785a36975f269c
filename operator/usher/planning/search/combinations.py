"""Chooses a candidate and an option for every requirement: the first combination, in the user's order, that fits.

Requirements with the same fallback chain form a fallback group, and move down that chain together.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

from usher.model.requests.request import Candidate, Requirement
from usher.planning.context import PlanContext
from usher.planning.filters.node_filter import may_have_pod_rules
from usher.planning.filters.pod_rule import UnmetRule
from usher.planning.quota import exceeded
from usher.planning.search.claim_options import options_with_claims
from usher.planning.search.feasible_nodes import FeasibleNodes
from usher.planning.search.greedy import Layout
from usher.planning.search.old_gpus import with_old_gpus_if_no_others
from usher.planning.search.options import other_models, usual_architecture
from usher.planning.search.packing import pack, tightened

# One position in a fallback chain. It gives the candidate for each requirement of a fallback group, by name.
FallbackLevel = dict[str, Candidate]
# For each of several requirements, these are the node sets that could hold it alone, best first.
Choices = list[list[FeasibleNodes]]


class Placement(NamedTuple):
    node_set: FeasibleNodes
    nodes: list[str]
    # The position in the fallback chain that was used, where 0 is the first choice.
    level: int


class Search:
    def __init__(self, context: PlanContext) -> None:
        self.context = context
        self._node_sets: dict[tuple[str, int, bool], list[FeasibleNodes]] = {}
        self._viable: dict[tuple[str, int, bool], list[FeasibleNodes]] = {}
        self._level_of: dict[FeasibleNodes, int] = {}
        self._layouts: dict[tuple[FeasibleNodes, ...], Layout | UnmetRule | None] = {}
        self._levels: dict[tuple[str, ...], tuple[list[FallbackLevel], Iterator[FallbackLevel]]] = {}

    def find(self, requirements: Sequence[Requirement]) -> dict[str, Placement] | None:
        groups: dict[tuple[str, ...], list[Requirement]] = {}
        for requirement in requirements:
            groups.setdefault(requirement.chain, []).append(requirement)
        if not groups or (
            len(groups) > 1 and not all(next(self._viable_levels(group), None) for group in groups.values())
        ):
            return None
        # The first choices of all requirements nearly always fit together. So they are packed once, at the end, and the
        # slower search that packs at every choice runs only if that fails.
        first_choices = self._first_combination(list(groups.values()), [], [], must_pack=False)
        if first_choices is None:
            return None
        if (found := self._placed(first_choices)) or not any(map(self._has_choice, groups.values())):
            return found
        combination = self._first_combination(list(groups.values()), [], [], must_pack=True)
        return self._placed(combination) if combination else None

    def has_room_for(self, requirement: Requirement) -> bool:
        """Says whether some candidate could hold the requirement alone, ignoring topology domains."""
        return next(self._viable_levels([requirement]), None) is not None

    def unmet_alone(self, node_sets: Sequence[FeasibleNodes]) -> UnmetRule | None:
        """The rule about other pods that keeps a requirement out of all these node sets, even when it is alone."""
        viable = [each for each in node_sets if each.is_viable()] if may_have_pod_rules(self.context) else []
        if any(self._pack([each]) for each in viable):
            return None
        return _closest(self._layouts[each,] for each in viable)

    def unmet_together(self, requirement: Requirement, candidate: Candidate) -> UnmetRule | None:
        """A rule about other pods that alone has kept a requirement from being placed together with others."""
        return _closest(
            result
            for node_sets, result in self._layouts.items()
            if len(node_sets) > 1
            and any((each.requirement, each.candidate) == (requirement, candidate) for each in node_sets)
        )

    def levels(self, requirement: Requirement) -> Iterator[FallbackLevel]:
        """Yields the levels of the fallback chain lazily, with `any` expanded into one level for each model."""
        if requirement.chain not in self._levels:
            self._levels[requirement.chain] = ([], self._expand_chain(requirement.chain))
        known, rest = self._levels[requirement.chain]
        for number in count():
            if number == len(known):
                if (level := next(rest, None)) is None:
                    return
                known.append(level)
            yield known[number]

    def node_sets(self, requirement: Requirement, number: int, level: FallbackLevel, grow: bool) -> list[FeasibleNodes]:
        key = (requirement.name, number, grow)
        if key not in self._node_sets:
            candidate = level[requirement.name]
            options = options_with_claims(candidate, requirement, self.context)
            self._node_sets[key] = [
                FeasibleNodes(self.context, requirement, candidate, option, grow) for option in options
            ]
        return self._node_sets[key]

    def _expand_chain(self, chain: tuple[str, ...]) -> Iterator[FallbackLevel]:
        group = [each for each in self.context.request.requirements if each.chain == chain]
        for place in range(len(chain)):
            level = {each.name: each.candidates[place] for each in group}
            if not group[0].candidates[place].expands:
                yield {each.name: with_old_gpus_if_no_others(self.context, each, level[each.name]) for each in group}
                continue
            models = (
                model
                for each in group
                for model in other_models(
                    each.candidates, level[each.name], self.context.policies, self.context.snapshot
                )
            )
            for model in dict.fromkeys(models):
                yield {name: candidate._replace(name=model, model=model) for name, candidate in level.items()}

    def _viable_node_sets(
        self, requirement: Requirement, number: int, level: FallbackLevel, grow: bool
    ) -> list[FeasibleNodes]:
        key = (requirement.name, number, grow)
        if key not in self._viable:
            node_sets = [each for each in self.node_sets(requirement, number, level, grow) if each.is_viable()]
            self._level_of.update(dict.fromkeys(node_sets, number))
            self._viable[key] = sorted(node_sets, key=_option_sort_key) if len(node_sets) > 1 else node_sets
        return self._viable[key]

    def _viable_levels(self, group: Sequence[Requirement]) -> Iterator[Choices]:
        """Yields the choices at each level where every member of the group would fit alone.

        Each level is offered with existing nodes first, and then with new nodes from pools, before the next level.
        """
        for number, level in enumerate(self.levels(group[0])):
            for grow in (False, True) if self.context.snapshot.catalog.pools else (False,):
                choices = []
                for member in group:
                    choices.append(self._viable_node_sets(member, number, level, grow))
                    if not choices[-1]:
                        break
                else:
                    if not grow or any(node_set.option.pools for node_sets in choices for node_set in node_sets):
                        yield choices

    def _has_choice(self, group: Sequence[Requirement]) -> bool:
        first, *later = islice(self._viable_levels(group), 2)
        return bool(later) or any(len(node_sets) > 1 for node_sets in first)

    def _first_combination(
        self, groups: Sequence[Sequence[Requirement]], offered: Choices, chosen: list[FeasibleNodes], *, must_pack: bool
    ) -> list[FeasibleNodes] | None:
        """Extends `chosen` with a node set for each requirement of the remaining fallback groups.

        `offered` holds the choices from which `chosen` was picked. With `must_pack`, a combination is accepted only if
        its pods can be packed onto nodes together.
        """
        if not groups:
            return chosen
        for choices in self._viable_levels(groups[0]):
            if chosen and not self.context.work_limit.spend():
                return None
            more = self._node_sets_for(offered, choices, chosen, must_pack=must_pack)
            if more and (found := self._first_combination(groups[1:], offered + choices, more, must_pack=must_pack)):
                return found
        return None

    def _node_sets_for(
        self, offered: Choices, choices: Choices, chosen: list[FeasibleNodes], *, must_pack: bool
    ) -> list[FeasibleNodes] | None:
        if not chosen and len(choices) == 1:
            return next(([each] for each in choices[0] if not must_pack or self._pack([each])), None)
        whole = self.context.work_limit
        with whole.share(2) as self.context.work_limit:
            found = self._one_of_each(choices, chosen, must_pack=must_pack)
            # Before this group falls back, the earlier ones try other sizes or architectures of their candidates.
            if not found and any(len(node_sets) > 1 for node_sets in offered):
                found = self._one_of_each(offered + choices, [], must_pack=must_pack)
        self.context.work_limit = whole
        return found

    def _one_of_each(
        self, choices: Choices, chosen: list[FeasibleNodes], *, must_pack: bool
    ) -> list[FeasibleNodes] | None:
        if not choices:
            return chosen
        for node_set in choices[0]:
            node_sets = [*chosen, node_set]
            # A partial combination is checked only if the next requirement has several choices that it could save.
            if len(choices) == 1 or len(choices[1]) > 1:
                if not self.context.work_limit.spend(1 + len(node_sets) * (1 + len(self.context.allowances)) // 4):
                    return None
                if exceeded(self.context.allowances, [each.charge for each in node_sets]):
                    continue
                if must_pack and not self._pack(node_sets):
                    continue
            if found := self._one_of_each(choices[1:], node_sets, must_pack=must_pack):
                return found
        return None

    def _pack(self, node_sets: Sequence[FeasibleNodes]) -> Layout | None:
        if (key := tuple(node_sets)) not in self._layouts:
            self._layouts[key] = pack(node_sets)
            if len(node_sets) > 1:
                # This avoids `spend`, which could mark the search as cut short although the packing was finished.
                self.context.work_limit.left -= sum(min(each.looked_at, self.context.pods) for each in node_sets) // 4
        layout = self._layouts[key]
        if isinstance(layout, UnmetRule) or (layout and self._mixes_past_quota(node_sets, layout)):
            return None
        return layout

    def _mixes_past_quota(self, node_sets: Sequence[FeasibleNodes], layout: Layout) -> bool:
        """If pods ask for devices in several ways, only their nodes show which quotas they share with the others."""
        if len(node_sets) == 1 or not any(each.mixed for each in node_sets):
            return False
        charges = []
        for node_set, names in zip(node_sets, layout, strict=True):
            nodes = map(self.context.node, names)
            charges += node_set.mixed.on(nodes) if node_set.mixed else [node_set.charge]
        return exceeded(self.context.allowances, charges) is not None

    def _placed(self, node_sets: Sequence[FeasibleNodes]) -> dict[str, Placement] | None:
        if (layout := self._pack(node_sets)) is None:
            return None
        if self.context.request.preferred_topology_keys and self.context.pods > 1:
            layout = tightened(node_sets, layout)
        return {
            node_set.requirement.name: Placement(node_set, nodes, self._level_of[node_set])
            for node_set, nodes in zip(node_sets, layout, strict=True)
        }


def _closest(results: Iterable[Layout | UnmetRule | None]) -> UnmetRule | None:
    unmet = [each for each in results if isinstance(each, UnmetRule)]
    return max(unmet, key=lambda each: each.placed) if unmet and all(each.is_proven for each in unmet) else None


def _option_sort_key(node_set: FeasibleNodes) -> tuple[object, ...]:
    """Compares options by the worst node that they would need, and then by their best node."""
    left = node_set.requirement.replicas
    node_fits = node_set.node_fits(left)
    worst = next(each for each in node_fits if (left := left - each.capacity) <= 0)
    # Most images run only on the cluster's usual architecture. Only the nodes that the request names count for more.
    is_unusual = node_set.option.architecture != usual_architecture(node_set.context.snapshot)
    named = worst.preference.undesignated, worst.preference.preferred_place
    return (
        named,
        is_unusual,
        bool(node_set.option.device and not node_set.option.device.whole),
        node_set.option.mixes_sizes,
        bool(node_set.option.mixes),
        worst.preference,
        node_fits[0].preference,
        node_fits[0].fullness,
    )
