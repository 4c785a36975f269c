"""The forecast step: gives each waiting request its expected start, or says why not, and the work in its way."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

from usher.api.queue import FRONT_OF_QUEUE, ExpectedStart, InTheWay, Outlook, QueuePosition
from usher.lifecycle.answers import Positioned
from usher.lifecycle.clock import Clock
from usher.model.requests.request import Request
from usher.planning.patience import with_patience
from usher.scheduling.entry import Entry
from usher.scheduling.forecast.in_the_way import in_the_way
from usher.scheduling.forecast.time_limits import NO_LIMITS, Start, starts_by_time_limits
from usher.scheduling.queue.subqueues import Subqueue, awaited_model
from usher.scheduling.queue.wait_history import Estimate
from usher.scheduling.state import State

# It takes a moment to see that a limit has passed, and then that the pods have gone.
_REACTION_SECONDS = 5.0
_MINUTE = 60.0
# A time that is shown stays until it no longer holds, or the wait has shrunk to this part of it. That saves writes.
_WORTH_SHOWING = 0.8
_REFRESH_SECONDS = 30.0
_RIVALS = "requests that are ahead of it may fall back to the same devices"
_TOO_FAR_BACK = f"only the first {FRONT_OF_QUEUE} requests in a queue get one"


def review_forecasts(state: State, clock: Clock) -> None:
    models = list(state.waiting.by_model)
    if state.is_replay:
        # Nobody reads a status again, so only a request that has come to the front needs a forecast.
        models, state.waiting.moved_models = list(state.waiting.moved_models), {}
    for model in models:
        forecast_front(state, model, clock)


def forecast_front(state: State, model: str, clock: Clock) -> None:
    front, waits = list(islice(state.waiting.in_order(model), FRONT_OF_QUEUE)), state.followed_waits
    # A request that holds its room already needs no forecast, and takes nothing from the others.
    unheld = [entry for entry in front if not entry.status.hold]
    newcomers = [entry for entry in unheld if entry not in waits.by_entry]
    for entry in newcomers:
        waits.follow(entry, _situation(state, entry, model, front.index(entry) + 1), clock.now)
    to_show = front
    if state.is_replay:
        # A replay records only the first time that a request is shown.
        may_get_one = unheld if state.snapshot.endings.limited else newcomers
        to_show = [entry for entry in may_get_one if not waits.by_entry[entry].has_been_shown]
    starts = dict(zip(unheld, _by_time_limits(state, unheld, model), strict=True)) if to_show else {}
    for entry in to_show:
        shown = entry.status.queue or QueuePosition(position=front.index(entry) + 1, accelerator=model)
        answer = Positioned(shown.but(expected_start=None))
        if entry in starts:
            followed = waits.by_entry[entry]
            waits.note_time(entry, clock.now)
            expected = _expected(starts[entry], followed.estimate, followed.wait.since, clock.now)
            if expected := _worth_showing(shown.expected_start, expected, clock):
                waits.note_shown(entry, expected)
            elif state.is_replay:
                continue
            outlook = (
                None if state.is_replay else _outlook(state, entry, expected, starts[entry], followed.estimate, clock)
            )
            answer = Positioned(shown.but(expected_start=expected), outlook)
        if answer != (entry.status.queue, entry.status.outlook):
            state.answer(entry, answer, clock.now)


def show_positions(state: State, positions: Iterable[tuple[Entry, Positioned]], now: float) -> list[str]:
    """Returns the models whose fronts have changed, and need a forecast."""
    fronts: dict[str, None] = {}
    for entry, answer in positions:
        if (queue := answer.queue) and queue.position > FRONT_OF_QUEUE:
            # Behind the front, the outlook is renewed only now, when the status is written anyway. A request that
            # has moved back to its stored position keeps its stored outlook, so that it needs no write.
            queue, stored = queue.but(expected_start=None), entry.stored
            kept = stored.outlook if queue == stored.queue else None
            answer = Positioned(queue, kept or _further_back(state, entry, now))
        elif queue:
            fronts[queue.accelerator] = None
        state.answer(entry, answer, now)
    return list(fronts)


def outlook_of_dry_run(state: State, entry: Entry, now: float) -> Positioned | None:
    """What a dry run that has no place would be told, if it were real."""
    model, waiting, original = awaited_model(entry.request), state.waiting, state.credited_to(entry)
    if model is None or not entry.status.feasible or entry.status.hold or entry.request.wants_report:
        return None
    if (known := state.entries.get(original or "")) and known.status.phase in ("Pending", "Starting", "Running"):
        queue = known.status.queue
        return Positioned(queue if queue and queue.expected_start else None, known.status.outlook)
    if (position := waiting.position_if_added(entry, model)) > FRONT_OF_QUEUE:
        return Positioned(None, _further_back(state, entry, now))
    ahead = [each for each in islice(waiting.in_order(model), position - 1) if not each.status.hold]
    start = _by_time_limits(state, [*ahead, entry], model)[-1]
    estimate = state.followed_waits.history.estimate(_situation(state, entry, model, position), now)
    expected = _expected(start, estimate, now, now)
    queue = QueuePosition(position=position, accelerator=model, expected_start=expected) if expected else None
    return Positioned(queue, _outlook(state, entry, expected, start, estimate, Clock(now)))


def _further_back(state: State, entry: Entry, now: float) -> Outlook:
    rows, seen_at = in_the_way(state, entry.request, now)
    return Outlook(why_no_expected_start=_TOO_FAR_BACK, in_the_way=rows, seen_at=seen_at)


def _situation(state: State, entry: Entry, model: str, position: int) -> Hashable:
    """Requests in the same situation are taken to wait about as long."""
    devices = sum(each.replicas * (each.candidates[0].per_pod or 1) for each in entry.request.requirements)
    standing = state.fair_order.standing(entry) if state.snapshot.accounts.exist else None
    lacks_quota = state.waiting.outcome_of(entry) in ("InsufficientQuota", "TooManyAssignments")
    quota_of = entry.request.requester if lacks_quota else None
    return model, (devices - 1).bit_length(), position.bit_length(), quota_of, standing and standing.rank


def _by_time_limits(state: State, front: Sequence[Entry], model: str) -> list[Start]:
    snapshot = state.snapshot
    if not (snapshot.endings.limited or any(each.end > snapshot.now for each in snapshot.catalog.maintenance)):
        return [Start(why_not=NO_LIMITS)] * len(front)
    starts = starts_by_time_limits([_as_planned(state, entry) for entry in front], snapshot)
    rivals = list(_rivals(state, front, model))
    return [
        Start(why_not=_RIVALS) if any(state.active.order.is_ahead(rival, entry) for rival in rivals) else start
        for entry, start in zip(front, starts, strict=True)
    ]


def _as_planned(state: State, entry: Entry) -> Request:
    request, group = entry.request_to_plan(), state.waiting.class_of.get(entry)
    admitted = group.explanation.request if group and group.explanation else request
    if len(admitted.requirements) == len(request.requirements):
        request = request.with_profiles([each.profile for each in admitted.requirements])
    return with_patience(request, state.snapshot)


def _rivals(state: State, front: Iterable[Entry], model: str) -> Iterable[Entry]:
    """From each other queue, gives the first request that could use the devices that these wait for."""
    wanted = {one for entry in front for each in entry.request.requirements for one in each.candidates}
    devices = [each for each in state.snapshot.supply.devices if any(one.accepts(each) for one in wanted)]
    could_use: dict[str, bool] = {}

    def is_rival(subqueue: Subqueue) -> bool:
        if subqueue.choices not in could_use:
            candidates = (one for each in subqueue.head.request.requirements for one in each.candidates)
            could_use[subqueue.choices] = any(one.accepts(device) for one in candidates for device in devices)
        return could_use[subqueue.choices]

    others = (each for each in state.waiting.by_model if each != model)
    return filter(None, (state.waiting.first_unheld(each, is_rival) for each in others))


def _expected(start: Start, estimate: Estimate, since: float, now: float) -> ExpectedStart | None:
    """Returns the sooner of the two times that have evidence."""
    by_history = _rounded_up(since + estimate.seconds) if estimate.is_trusted and estimate.seconds is not None else 0
    by_limits = _rounded_up(start.at + _REACTION_SECONDS) if start.at < math.inf else math.inf
    if now < by_history < by_limits:
        return ExpectedStart(by=by_history, basis="History")
    return ExpectedStart(by=by_limits, basis="TimeLimits") if by_limits < math.inf else None


def _rounded_up(moment: float) -> float:
    return math.ceil(moment / _MINUTE) * _MINUTE


def _worth_showing(shown: ExpectedStart | None, new: ExpectedStart | None, clock: Clock) -> ExpectedStart | None:
    if shown and new and shown.basis == new.basis:
        left = shown.by - clock.now
        new = shown if left * _WORTH_SHOWING < new.by - clock.now <= left else new
    if new:
        # It is looked at again when its time has come.
        clock.passed(new.by + 1)
    return new


def _outlook(
    state: State, entry: Entry, expected: ExpectedStart | None, start: Start, estimate: Estimate, clock: Clock
) -> Outlook:
    """The work in the way is brought up to date with any other change, and otherwise now and then."""
    queue = entry.status.queue
    is_unchanged = queue and queue.expected_start == expected and entry.request.uid not in state.answers
    shown = entry.status.outlook if is_unchanged else None
    if shown and not clock.passed(shown.seen_at + _REFRESH_SECONDS):
        return shown
    rows, seen_at = in_the_way(state, entry.request, clock.now)
    why_not = None if expected else _why_none(rows, start, estimate)
    if shown and (rows, why_not) == (shown.in_the_way, shown.why_no_expected_start):
        return shown
    return Outlook(why_no_expected_start=why_not, in_the_way=rows, seen_at=seen_at)


def _why_none(rows: Sequence[InTheWay], start: Start, estimate: Estimate) -> str:
    requests = [each for each in rows if each.whose != "OtherPods"]
    total, without_limit = sum(each.count for each in requests), sum(each.without_limit for each in requests)
    by_limits = start.why_not
    if without_limit == total == 1:
        by_limits = "the request in the way sets no attemptTimeout"
    elif without_limit:
        verb = "sets" if without_limit == 1 else "set"
        by_limits = f"{without_limit} of the {total} requests in the way {verb} no attemptTimeout"
    elif not total:
        by_limits = "only pods that Usher did not create are in the way" if rows else "no running work is in its way"
    if estimate.seconds is None:
        return f"{by_limits}, and too few such requests have started lately to go by their waits"
    if estimate.is_trusted:
        return f"{by_limits}, and it has already waited longer than such requests lately did"
    return f"{by_limits}, and the waits of such requests have lately been too uneven to go by"
