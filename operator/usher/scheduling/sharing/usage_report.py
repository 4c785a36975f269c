"""Answers `usher usage`.

A tenant gets the totals of their own accounts, and the users in their own namespace. Only a dry run in the operator's
namespace gets more. Whoever may create one there can already run a pod as the operator.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from pydantic import ValidationError

from usher.accelerators import covers
from usher.api import names
from usher.api.fields import explain, one_line
from usher.api.usage import MAX_USAGE_ROWS, UsageQuery, UsageReport, UsageRow
from usher.model.pods.occupant import Requester
from usher.model.policies.policy import Policy
from usher.model.requests.request import Request
from usher.model.sharing.accounts import Account
from usher.model.sharing.fair_shares import devices_per_pod
from usher.model.sharing.past_use import Balance
from usher.model.sharing.use_history import HOUR, RETENTION
from usher.model.sharing.work import Rank
from usher.model.snapshot import Snapshot
from usher.planning.budgets import counts, current_balances, subject_of
from usher.planning.standing import ranks_in, wanted_choices
from usher.scheduling.state import State
from usher.scheduling.usage_meter import held_by

# The rows of one page take at most about this much, which keeps the dry run far below etcd's limit.
_PAGE_BYTES = 300_000
_WIDEST_FIRST = ("Policy", "Namespace", "User")

# A requester, a model, the name of a figure, and an amount to add to it.
_Amount = tuple[Requester, str, str, float]


class _Key(NamedTuple):
    """It sorts as `UsageRow.key` does. The row of a whole account has no namespace."""

    account: str
    namespace: str
    user: str
    model: str


@dataclass
class _Sum:
    figures: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    requesters: dict[Requester, None] = field(default_factory=dict)


def usage_report(state: State, request: Request, now: float) -> UsageReport:
    empty = UsageReport(accounting=state.usage.is_on, operator_namespace=state.own_namespace)
    try:
        query = UsageQuery.model_validate_json(request.usage_query or "")
    except ValidationError as error:
        return empty.but(problem=one_line(explain(error, f"metadata.annotations[{names.USAGE_ANNOTATION}]")))
    if query.whole_cluster and request.namespace != state.own_namespace:
        return empty.but(problem=f"only a dry run in the namespace {state.own_namespace} may ask about every account")
    table = _Table(state.snapshot, None if query.whole_cluster else request.requester, now)
    table.add(chain(_present(state), _past(state.snapshot, query, now) if state.usage.is_on else ()))
    table.add_unused()
    keys = sorted(table.sums)
    keys = keys[bisect_right(keys, query.after) :]
    rows, size = [], 0
    for key in keys[:MAX_USAGE_ROWS]:
        if (size := size + 150 + len("".join(key).encode())) > _PAGE_BYTES:
            break
        rows.append(table.row(key))
    return empty.but(rows=tuple(rows), has_more=len(keys) > len(rows))


class _Table:
    def __init__(self, snapshot: Snapshot, tenant: Requester | None, now: float) -> None:
        """Without a tenant, it is that of the whole cluster."""
        self.sums = defaultdict[_Key, _Sum](_Sum)
        self._snapshot, self._tenant, self._now = snapshot, tenant, now
        # A tenant can make requests of any kind, with or without their name. Each may be in another account.
        users = dict.fromkeys((tenant.user, "")) if tenant else {}
        self._own = (
            [Requester(tenant.namespace, user, kind) for user in users for kind in names.REQUEST_KINDS]
            if tenant
            else []
        )
        self._own_accounts = {snapshot.accounts.of(each).name for each in self._own}
        self._with_budget = [each for each in snapshot.policies.values() if each.budget]
        self._balances: dict[tuple[str, ...], tuple[Balance, ...]] = {}

    def add(self, amounts: Iterable[_Amount]) -> None:
        for requester, model, figure, amount in amounts:
            for total in self._sums_of(requester, model) if amount else ():
                total.figures[figure] += amount

    def add_unused(self) -> None:
        """Gives a row to each guarantee and budget under which nothing has been used."""
        accounts, tenant = self._snapshot.accounts, self._tenant
        members = [each for each in self._own if each.user == tenant.user] if tenant else accounts.one_member_of_each
        models: dict[tuple[str, ...], list[str]] = {}
        for key in self.sums:
            models.setdefault(key[:3], []).append(key.model)
        for member in members:
            account = accounts.of(member)
            for model in account.guarantee:
                self._sum(_Key(account.name, "", "", model), member)
            for policy in filter(lambda each: self._applies(each, member), self._with_budget):
                if is_whole := _is_for_whole_account(policy, account, [member]):
                    own, shown = (account.name, "", ""), list(account.guarantee)
                else:
                    own, shown = (account.name, member.namespace, member.user), []
                shown += models.get(own, ())
                for name in policy.budget.hours if policy.budget else ():
                    if (is_whole or tenant) and not any(_limits(name, _Key(*own, one), account) for one in shown):
                        self._sum(_Key(*own, name), member)

    def row(self, key: _Key) -> UsageRow:
        figures, requesters = self.sums[key].figures, list(self.sums[key].requesters)
        account, tenant = self._snapshot.accounts.of(requesters[0]), self._tenant
        may_see_account = tenant is None or key.account in self._own_accounts
        # Another user's budget would show what they use in other namespaces.
        may_see_budget = tenant is None or key.user in ("", tenant.user)
        return UsageRow(
            account=key.account,
            namespace=key.namespace or None,
            user=key.user if key.namespace else None,
            model=key.model,
            guarantee=account.guarantee.get(account.key_of(key.model) or "") if may_see_account else None,
            in_use=int(figures["in_use"]),
            borrowed=int(figures[Rank.FAIR.word] + figures[Rank.BORROWED.word]),
            fair=int(figures[Rank.FAIR.word]),
            waiting=int(figures["waiting"]),
            device_hours=round(figures["hours"], 6),
            budget_left=self._budget_left(key, account, requesters) if may_see_budget else None,
        )

    def _sums_of(self, requester: Requester, model: str) -> Iterator[_Sum]:
        account, tenant = self._snapshot.accounts.of(requester), self._tenant
        if tenant is None or account.name in self._own_accounts:
            yield self._sum(_Key(account.name, "", "", account.key_of(model) or model), requester)
        if tenant is None or requester.namespace == tenant.namespace:
            yield self._sum(_Key(account.name, requester.namespace, requester.user, model), requester)

    def _sum(self, key: _Key, requester: Requester) -> _Sum:
        total = self.sums[key if len(key.model) <= 253 else key._replace(model=key.model[:253])]
        total.requesters[requester] = None
        return total

    def _budget_left(self, key: _Key, account: Account, requesters: list[Requester]) -> float | None:
        left = []
        for policy in self._with_budget:
            bound = [each for each in requesters if self._applies(policy, each)]
            if bound and (key.namespace or (bound == requesters and _is_for_whole_account(policy, account, bound))):
                if (subject := subject_of(policy, bound[0])) not in self._balances:
                    self._balances[subject] = current_balances(policy, bound[0], self._snapshot, self._now)
                left += [
                    each.hours - each.used_hours for each in self._balances[subject] if _limits(each.key, key, account)
                ]
        return max(round(min(left), 6), 0.0) if left else None

    def _applies(self, policy: Policy, requester: Requester) -> bool:
        return policy.applies_to(requester, self._snapshot.namespaces.get(requester.namespace, {}))


def _limits(budget_key: str, row: _Key, account: Account) -> bool:
    """The row of an account is for a key of its guarantee, such as A100. A budget may limit only a part of that."""
    is_for_guarantee = not row.namespace and row.model in account.guarantee
    return counts(budget_key, row.model) or (is_for_guarantee and covers(row.model, budget_key))


def _is_for_whole_account(policy: Policy, account: Account, requesters: list[Requester]) -> bool:
    """A budget for each user is not that of a team's account, even while the team has only one user."""
    if _WIDEST_FIRST.index(policy.per) > _WIDEST_FIRST.index(account.policy.per if account.policy else "Policy"):
        return False
    return all(policy.counts_together(requesters[0], each) for each in requesters)


def _present(state: State) -> Iterator[_Amount]:
    snapshot = state.snapshot
    for held in filter(None, map(held_by, snapshot.occupants.values())):
        yield held.requester, held.model, "in_use", held.devices
    for account, own in snapshot.work.by_account.items() if snapshot.accounts.exist else ():
        for uid, rank in ranks_in(account, snapshot).items():
            if rank != Rank.GUARANTEED and (work := own.by_uid[uid]).placed_at is not None:
                for model, devices in work.devices.items():
                    yield work.requester, model, rank.word, devices
    yield from _borrowed_while_stopping(snapshot) if snapshot.accounts.exist else ()
    for entry in state.waiting.model_of:
        for candidate, pods in wanted_choices(entry.request, snapshot):
            accepted = list(filter(candidate.accepts, snapshot.supply.devices))
            model = accepted[0].name if len({each.name for each in accepted}) == 1 else candidate.name
            per_pod = devices_per_pod(candidate, accepted[0]) if accepted else candidate.per_pod or 1
            yield entry.request.requester, model, "waiting", pods * per_pod


def _borrowed_while_stopping(snapshot: Snapshot) -> Iterator[_Amount]:
    """The pods of an ended attempt have no rank. They are borrowed as far as the guarantee has no room for them."""
    left: dict[tuple[Account, str | None], int] = {}
    for occupant in snapshot.occupants.values():
        if not (occupant.holder and (held := held_by(occupant))):
            continue
        if (work := snapshot.work.by_uid.get(occupant.holder.uid)) and work.placed_at is not None:
            continue
        account = snapshot.accounts.of(held.requester)
        if (key := (account, account.key_of(held.model))) not in left:
            left[key] = _unused_guarantee(*key, snapshot)
        within = min(held.devices, left[key])
        left[key] -= within
        yield held.requester, held.model, Rank.BORROWED.word, held.devices - within


def _unused_guarantee(account: Account, key: str | None, snapshot: Snapshot) -> int:
    if key is None:
        return 0
    ranks, works = ranks_in(account, snapshot), snapshot.work.of(account).by_uid.values()
    running = (each for each in works if each.placed_at is not None and ranks[each.uid] == Rank.GUARANTEED)
    used = sum(devices for each in running for model, devices in each.devices.items() if covers(key, model))
    return account.guarantee[key] - used


def _past(snapshot: Snapshot, query: UsageQuery, now: float) -> Iterator[_Amount]:
    since, until = max(query.since, now - RETENTION), min(query.until, now)
    for requester, by_model in snapshot.past_use.histories.items():
        for model, history in by_model.items():
            yield requester, model, "hours", history.between(since, until) / HOUR
