"""Gathers every limit on a request: its budgets and quotas, and those that come from sharing the cluster."""

from collections.abc import Iterator, Sequence
from functools import partial

from usher.accelerators import covers
from usher.model.policies.policy import Policy
from usher.model.requests.request import Request
from usher.model.sharing.work import Devices
from usher.model.snapshot import Snapshot
from usher.planning.budgets import spent_budgets
from usher.planning.quota import Allowance, Charge, allowances, amount_under, policy_allowances, policy_charge


def limits_on(request: Request, policies: Sequence[Policy], snapshot: Snapshot) -> list[Allowance]:
    requester = request.requester
    limits = spent_budgets(requester, policies, snapshot)
    if request.is_as_written and not request.spec.dry_run:
        # Its pods exist, so every ResourceQuota has admitted and counted them already.
        limits += (each for policy in policies for each in policy_allowances(policy, requester, snapshot))
    else:
        limits += allowances(requester, policies, snapshot)
    if snapshot.accounts.are_tracked and not request.preemptible:
        limits += _unpreemptible_quotas(request, policies, snapshot)
        if snapshot.accounts.rules.preempts:
            limits += _guaranteed_to_others(request, snapshot)
    if request.most_devices is not None:
        limits += (
            Allowance("its account's part of the cluster", model, model, most, 0, partial(_of_model, model))
            for model, most in request.most_devices.items()
        )
    return limits


def _of_model(model: str, charge: Charge) -> int:
    return charge.devices.get(model, 0)


def _unpreemptible_quotas(request: Request, policies: Sequence[Policy], snapshot: Snapshot) -> Iterator[Allowance]:
    requester = request.requester
    for policy in policies:
        for key, limit in policy.unpreemptible_quota.items():
            used = sum(
                _under(key, devices)
                for other, devices in snapshot.work.unpreemptible.items()
                if policy.counts_together(requester, other)
                and policy.applies_to(other, snapshot.namespaces.get(other.namespace, {}))
            )
            used -= _under(key, _credited(request, snapshot))
            yield Allowance(f"policy {policy.name}", _words_for(key), key, limit, used, partial(policy_charge, key))


def _guaranteed_to_others(request: Request, snapshot: Snapshot) -> Iterator[Allowance]:
    """Work that cannot be stopped must leave enough devices for every other account to get its guarantee back."""
    accounts, work = snapshot.accounts, snapshot.work
    own = accounts.of(request.requester)
    for key, by_account in accounts.guaranteed_by_key.items():
        guaranteed = by_account.get(own, 0)
        if not (to_others := sum(by_account.values()) - guaranteed):
            continue
        beyond_guarantees = sum(
            max(_under(key, each.unpreemptible) - by_account.get(account, 0), 0)
            for account, each in work.by_account.items()
            if each.unpreemptible and account != own
        )
        left = _under(key, snapshot.supply.possible) - to_others - beyond_guarantees - _foreign(key, snapshot)
        used = _under(key, work.of(own).unpreemptible) - _under(key, _credited(request, snapshot))
        source, charge = "what is guaranteed to other accounts", partial(policy_charge, key)
        yield Allowance(source, _words_for(key), key, max(left, guaranteed), used, charge, reason="GuaranteedToOthers")


def _foreign(key: str, snapshot: Snapshot) -> int:
    return sum(
        occupant.footprint.cost.get(device.resource, 0)
        for occupant in snapshot.foreign.values()
        if (node := snapshot.node(occupant.node or ""))
        for device in node.devices
        if covers(key, device.name)
    )


def _credited(request: Request, snapshot: Snapshot) -> Devices:
    """The unpreemptible devices of the request whose room counts as free."""
    work = snapshot.work.by_uid.get(snapshot.credited or "")
    devices = dict(work.devices) if work and not work.preemptible else {}
    # The pods of a group keep their devices when others join them.
    for occupant in snapshot.occupants_held_by(request.uid) if request.is_as_written and request.is_edit else ():
        if (holder := occupant.holder) and holder.accelerator in devices:
            devices[holder.accelerator] = max(devices[holder.accelerator] - holder.devices, 0)
    return devices


def _under(key: str, devices: Devices) -> int:
    return amount_under(key, {}, devices)


def _words_for(key: str) -> str:
    return f"the {key} of work that is not preemptible"
