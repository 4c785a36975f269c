"""Works out how much of a policy's budget a subject has used, and when a spent budget eases."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from usher.api import names
from usher.api.fields import to_duration, to_timestamp
from usher.model.pods.occupant import Requester
from usher.model.policies.policy import ALL_DEVICES, Budget, Policy, may_be
from usher.model.sharing.past_use import Balance, KnownBalances
from usher.model.sharing.use_history import HOUR, MINUTE, RETENTION, UseHistory
from usher.model.snapshot import Snapshot
from usher.planning.quota import Allowance, Charge

# However little is left of a budget, it is added up again no more often than this.
_SOONEST_SECONDS = 1.0


def spent_budgets(requester: Requester, policies: Iterable[Policy], snapshot: Snapshot) -> list[Allowance]:
    """A spent budget is a limit of no devices. The one that eases last comes first, so that a message names it."""
    spent = [
        _as_limit(policy, policy.budget, balance, requester)
        for policy in policies
        if policy.budget
        for balance in balances(policy, requester, snapshot)
        if balance.eases_at is not None
    ]
    return sorted(spent, key=lambda each: each.eases_at or 0, reverse=True)


def balances(policy: Policy, requester: Requester, snapshot: Snapshot) -> tuple[Balance, ...]:
    """The balance under each key of the policy's budget. The hours may be a minute old, unless few are left."""
    past_use, subject = snapshot.past_use, subject_of(policy, requester)
    known = past_use.known_balances.get(subject)
    if known and past_use.now < known.good_until:
        return known.balances
    found = current_balances(policy, requester, snapshot, past_use.now)
    least_left = min((each.hours - each.used_hours for each in found if each.eases_at is None), default=math.inf)
    # Hours cannot go faster than by using every device of the cluster.
    seconds = max(least_left * HOUR / max(sum(snapshot.supply.possible.values()), 1), _SOONEST_SECONDS)
    past_use.known_balances[subject] = KnownBalances(found, past_use.now + seconds)
    past_use.has_budget_to_ease |= any(each.eases_at not in (None, math.inf) for each in found)
    past_use.has_changed_budget |= known is not None and spent_keys(known.balances) != spent_keys(found)
    return found


def current_balances(policy: Policy, requester: Requester, snapshot: Snapshot, now: float) -> tuple[Balance, ...]:
    if (budget := policy.budget) is None:
        return ()
    tallies = list(_tallies(policy, requester, snapshot))
    return tuple(
        max(
            (_balance(key, budget, _histories(key, tally, snapshot), now) for tally in tallies),
            key=lambda each: (each.eases_at or 0, each.used_hours),
        )
        for key in budget.hours
    )


def spent_keys(found: Iterable[Balance]) -> list[str]:
    return [each.key for each in found if each.eases_at is not None]


def _as_limit(policy: Policy, budget: Budget, balance: Balance, requester: Requester) -> Allowance:
    key, source = balance.key, f"policy {policy.name}"
    what = f"device-hour{'' if balance.hours == 1 else 's'}{'' if key == ALL_DEVICES else f' of {key}'}"
    message = f"{source} has a budget of no {what}"
    if balance.hours and balance.eases_at:
        message = (
            f"{policy.subject(requester)} has spent the {balance.hours:.12g} {what} that {source} allows in any"
            f" {to_duration(budget.period)}; the budget eases at {to_timestamp(balance.eases_at)}"
            f"{' at the earliest' if balance.is_in_use else ''}"
        )
    charge = partial(_devices_under, policy, key)
    return Allowance(source, f"budget {key}", key, 0, 0, charge, "", "BudgetSpent", message, balance.eases_at)


def subject_of(policy: Policy, requester: Requester) -> tuple[str, ...]:
    """This is equal for the requesters that have the same balances under a policy."""
    parts = {"Policy": (), "Namespace": (requester.namespace,), "User": (requester.namespace, requester.user)}
    return policy.name, *parts[policy.per]


def counts(key: str, model: str) -> bool:
    """Says whether a key of a budget counts the hours of a model."""
    return key == ALL_DEVICES or may_be(key, model)


def _devices_under(policy: Policy, key: str, charge: Charge) -> int:
    return sum(devices for model, devices in charge.under(policy).devices.items() if counts(key, model))


def _tallies(policy: Policy, requester: Requester, snapshot: Snapshot) -> Iterator[list[Requester]]:
    """The requesters whose hours are added up. As for a quota, a request without a user could be anyone's."""
    past_use = snapshot.past_use

    def bound(others: Iterable[Requester]) -> list[Requester]:
        return [each for each in others if policy.applies_to(each, snapshot.namespaces.get(each.namespace, {}))]

    neighbours = past_use.by_namespace.get(requester.namespace, {})
    if policy.per != "User":
        yield bound(past_use.histories if policy.per == "Policy" else neighbours)
        return
    possible = (requester._replace(user="", kind=kind) for kind in names.REQUEST_KINDS)
    unnamed = bound(each for each in possible if each in neighbours)
    if requester.user:
        yield bound(past_use.by_user.get(requester.user, ())) + ([] if policy.counts_no_user_separately else unnamed)
        return
    yield unnamed
    if not policy.counts_no_user_separately:
        for user in dict.fromkeys(each.user for each in bound(neighbours) if each.user):
            yield unnamed + bound(past_use.by_user[user])


def _histories(key: str, tally: Iterable[Requester], snapshot: Snapshot) -> list[UseHistory]:
    histories = snapshot.past_use.histories
    return [history for each in tally for model, history in histories[each].items() if counts(key, model)]


def _balance(key: str, budget: Budget, histories: Sequence[UseHistory], now: float) -> Balance:
    hours, period = budget.hours[key], min(budget.period, RETENTION)

    def used_hours(end_of_period: float) -> float:
        return sum(each.between(end_of_period - period, now) for each in histories) / HOUR

    if (used := used_hours(now)) < hours:
        return Balance(key, hours, used)
    if not hours:
        return Balance(key, hours, used, math.inf)
    # Budgets are looked at on the minute. A whole period from now, none of what has been used counts any more.
    minutes = range(int(now // MINUTE) + 1, int((now + period) // MINUTE) + 2)
    first = bisect_left(minutes, True, key=lambda minute: used_hours(minute * MINUTE) < hours)
    eases_at, is_in_use = minutes[first] * MINUTE, any(each.devices for each in histories)
    if is_in_use and eases_at > now + 2 * HOUR:
        # Running work moves the time on. To the minute, that would rewrite each waiting request's status every minute.
        eases_at -= eases_at % HOUR
    return Balance(key, hours, used, eases_at, is_in_use)
