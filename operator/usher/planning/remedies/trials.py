"""Runs edited specs through the planner, within one work limit for the whole diagnosis."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from usher.api.names import Json
from usher.model.pods.footprint import Profile
from usher.model.pods.resources import Resources, add
from usher.model.pods.volumes import with_sizes_of
from usher.model.requests.read import with_spec
from usher.model.requests.request import Request, Requirement
from usher.model.requests.template import estimate
from usher.model.snapshot import Snapshot
from usher.planning.patience import with_patience
from usher.planning.plan import fits
from usher.planning.remedies.reductions import defaulted
from usher.planning.work_limit import SEARCH_STEPS, WorkLimit

DIAGNOSIS_STEPS = 5 * SEARCH_STEPS
_STEPS_PER_TRIAL = SEARCH_STEPS // 10
# Parsing one requirement again takes about as long as this many steps of a search.
_STEPS_PER_PARSE = 40
_BYTES_PER_STEP = 50
_DEFAULTABLE = ("cpu", "memory", "ephemeral-storage")


class Trials:
    def __init__(self, request: Request, snapshot: Snapshot) -> None:
        self.request = request
        self.snapshot = snapshot
        self.work_limit = WorkLimit(DIAGNOSIS_STEPS)
        # This caches the answers for whole specs, except where the search reached its work limit.
        self._answers: dict[bytes, dict[str, int] | None] = {}

    @contextmanager
    def sharing(self, parts: int) -> Iterator[None]:
        """Limits the trials inside the block to one of `parts` equal shares of the remaining work."""
        whole = self.work_limit
        with whole.share(parts) as self.work_limit:
            yield
        self.work_limit = whole

    def fit(self, spec: Json, only: Collection[str] | None = None) -> bool:
        """Says whether the spec is known to fit. If `only` is given, just those requirements are planned."""
        is_whole = only is None or len(only) == len(self.request.requirements)
        key = orjson.dumps(spec)
        if is_whole and key in self._answers:
            return self._answers[key] is not None
        if not self.work_limit.spend(_STEPS_PER_PARSE * len(self.request.requirements) + len(key) // _BYTES_PER_STEP):
            return False
        edited = self.edited(spec)
        if only is not None:
            edited = edited.only([each for each in edited.requirements if each.name in only])
        work_limit = WorkLimit(_STEPS_PER_TRIAL)
        new_nodes = fits(edited, self.snapshot, work_limit)
        self.work_limit.spend(_STEPS_PER_TRIAL - work_limit.left + work_limit.nodes_seen)
        if is_whole and not work_limit.cut_short:
            self._answers[key] = new_nodes
        return new_nodes is not None

    def new_nodes(self, spec: Json) -> dict[str, int] | None:
        """Plans a spec with the full work limit that a real request gets, and answers as `fits` does."""
        key = orjson.dumps(spec)
        return self._answers[key] if key in self._answers else fits(self.edited(spec), self.snapshot)

    def edited(self, spec: Json) -> Request:
        edited = with_spec(self.request, spec, self.snapshot.catalog)
        if edited.problem:
            return edited
        pairs = zip(self.request.requirements, edited.requirements, strict=True)
        edited = edited.with_profiles([self._carried_over(before, after) for before, after in pairs])
        return with_patience(edited, self.snapshot)

    def _carried_over(self, before: Requirement, after: Requirement) -> Profile:
        """Estimates the admitted profile of an edited template, by applying what admission added to the old one.

        The controller checks the remedy with the API server afterwards.
        """
        if before.template.digest == after.template.digest:
            return before.profile
        if after.is_as_written:
            return after.profile
        admitted, old, new = before.profile.footprint, estimate(before.template, self.request.namespace), after.profile
        # A default from a LimitRange no longer applies once the template sets that resource itself.
        replaced = [name for name in new.footprint.cost if name in _DEFAULTABLE and defaulted(before, name)]
        footprint = admitted._replace(
            cost=_shifted(admitted.cost, old.footprint.cost, new.footprint.cost, replaced),
            limits=_shifted(admitted.limits, old.footprint.limits, new.footprint.limits, replaced),
            volumes=with_sizes_of(admitted.volumes, new.footprint.volumes),
        )
        # A rule about other pods that the edit has changed is taken from the new template.
        footprint = footprint._replace(
            **_changed(old.footprint, new.footprint, "anti_affinity", "domain_anti_affinity")
        )
        return before.profile._replace(
            footprint=footprint, over_quota=None, **_changed(old, new, "pod_affinity", "spread")
        )


def _changed(old: object, new: object, *fields: str) -> dict[str, Any]:
    return {field: getattr(new, field) for field in fields if getattr(old, field) != getattr(new, field)}


def _shifted(amounts: Resources, old: Resources, new: Resources, replaced: Collection[str]) -> Resources:
    shifted = {name: amount for name, amount in amounts.items() if name not in replaced}
    add(shifted, new)
    add(shifted, old, -1)
    return {name: amount for name, amount in shifted.items() if amount > 0}
