"""Builds the report that a dry run can ask for. It holds only totals, so it names no node and no other workload."""

from collections.abc import Iterator
from itertools import islice

from usher.accelerators import plugin_resource
from usher.api import names
from usher.api.fields import to_duration
from usher.api.report import MAX_REPORT_ENTRIES, AcceleratorReport, LimitReport, PolicyReport, Report, TimeLimitReport
from usher.model.pods.occupant import Requester
from usher.model.pods.resources import to_quantities
from usher.model.policies.policy import Policy
from usher.model.policies.settings import TimeRule
from usher.model.snapshot import Snapshot
from usher.planning.budgets import current_balances
from usher.planning.inventory import inventory
from usher.planning.quota import Allowance, fullest_tally, policy_allowances, resource_quota_allowances
from usher.planning.refusal import denial


def report(requester: Requester, snapshot: Snapshot) -> Report:
    accelerators = (
        AcceleratorReport(
            name=each.device.name[:253],
            identified=each.device.identified,
            vendor=each.device.vendor,
            variant=each.device.variant,
            resource=plugin_resource(each.device.resource)[:253],
            memory_bytes=each.device.memory,
            nodes=each.node_count,
            free=each.free,
            used=each.used,
            unavailable=each.unavailable,
            unhealthy=each.unhealthy,
            set_aside=each.set_aside,
            in_maintenance=each.in_maintenance,
            stranded=each.stranded,
            most_free_on_a_node=each.most_free_on_a_node,
        )
        for each in inventory(snapshot)
    )
    return Report(
        accelerators=tuple(islice(accelerators, MAX_REPORT_ENTRIES)),
        policies=tuple(islice(_policies(requester, snapshot), MAX_REPORT_ENTRIES)),
        resource_quotas=tuple(
            _limit(each, f"{each.source.partition(' ')[2]}: {each.key}")
            for each in resource_quota_allowances(requester, snapshot)[:MAX_REPORT_ENTRIES]
        ),
    )


def _policies(requester: Requester, snapshot: Snapshot) -> Iterator[PolicyReport]:
    """Yields the policies that apply to this user and namespace, for any kind of request."""
    found: dict[str, tuple[Policy, Requester]] = {}
    for kind in names.REQUEST_KINDS:
        of_kind = requester._replace(kind=kind)
        found |= {policy.name: (policy, of_kind) for policy in snapshot.policies_for(of_kind)}
    for name in sorted(found):
        policy, of_kind = found[name]
        limits = [_limit(each, each.key) for each in policy_allowances(policy, of_kind, snapshot)]
        limits += _budgets(policy, of_kind, snapshot)
        held, tally = fullest_tally(policy, of_kind, snapshot)
        if policy.max_assignments is not None:
            limits.insert(0, LimitReport(key="assignments", limit=str(policy.max_assignments), used=str(held)))
        yield PolicyReport(
            name=name,
            subject=(policy.subject(of_kind) + tally.note)[:512],
            kinds=policy.kinds,
            limits=tuple(limits[:MAX_REPORT_ENTRIES]),
            allowed_accelerators=policy.allowed,
            max_priority=policy.max_priority,
            attempt_timeout=_time_limit(policy.settings.attempt_timeout),
            idle_timeout=_time_limit(policy.settings.idle_timeout),
            allowed_strategies=tuple(one for each in policy.settings.allowed_strategies for one in each.strategies),
            denial=denial(of_kind, of_kind.user, policy) or _hold_on_all(policy),
        )


def _time_limit(rule: TimeRule) -> TimeLimitReport | None:
    default, maximum = (each and each.value for each in rule)
    return TimeLimitReport(default=default, max=maximum) if default or maximum else None


def _hold_on_all(policy: Policy) -> str | None:
    hold = policy.hold
    return f"holds every request: {hold.reason.rstrip('.')}" if hold and not (hold.names or hold.arrays) else None


def _budgets(policy: Policy, requester: Requester, snapshot: Snapshot) -> Iterator[LimitReport]:
    period = to_duration(policy.budget.period) if policy.budget else ""
    for each in current_balances(policy, requester, snapshot, snapshot.past_use.now):
        key, used = f"{each.key} hours in {period}"[:253], round(each.used_hours, 3)
        yield LimitReport(key=key, limit=f"{each.hours:.12g}", used=f"{used:.12g}")


def _limit(allowance: Allowance, key: str) -> LimitReport:
    resource = allowance.resource
    limit, used = (to_quantities({resource: amount})[resource] for amount in (allowance.limit, allowance.used))
    return LimitReport(key=key[:253], limit=limit, used=used)
