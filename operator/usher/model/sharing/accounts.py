"""Says which account each requester's work belongs to. A policy with a guarantee or a weight makes the accounts."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from usher.accelerators import covers, wanted
from usher.api import names
from usher.model.cluster.catalog import SharingRules
from usher.model.pods.occupant import Requester
from usher.model.pods.selectors import Labels, selects
from usher.model.policies.policy import ALL_DEVICES, PLAIN_KEYS, Policy

_WIDEST_FIRST = ("Policy", "Namespace", "User")


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    policy: Policy | None = field(default=None, compare=False)
    guarantee: Mapping[str, int] = field(default_factory=dict, hash=False)
    weight: float = 1.0
    # Its policy has a mistake. Nothing is stopped for its requests, and none of its work is stopped.
    is_broken: bool = False

    def key_of(self, model: str) -> str | None:
        """The key of the guarantee that covers a model. There is at most one, because the keys do not overlap."""
        return next((key for key in self.guarantee if covers(key, model)), None)

    def guaranteed_under(self, key: str) -> int:
        """How many devices it is guaranteed of the models that another key covers."""
        return sum(devices for own, devices in self.guarantee.items() if covers(key, own))


# No policy's name can have parentheses.
DEFAULT_ACCOUNT = Account("(default)")


def guarantee_problem(policy: Policy, models: Collection[str]) -> str | None:
    """Says why a guarantee cannot be honoured as it is written. `models` are those that the cluster can have."""
    for key in policy.guarantee:
        if key.lower() in PLAIN_KEYS:
            return f"spec.guarantee: {key} cannot be guaranteed; name a model, such as H100"
        if not wanted(key).known and not any(covers(key, model) for model in models):
            return f"spec.guarantee: {key} matches no known model"
        if not policy.allows(key) and not any(covers(key, each) for each in policy.allowed or ()):
            return f"spec.guarantee: {key} is not in spec.allowedAccelerators"
    for first, second in combinations(policy.guarantee, 2):
        if covers(first, second) or covers(second, first):
            return f"spec.guarantee: {first} and {second} overlap; keep one of them"
    for key, limit in policy.quota.items():
        under = {own: devices for own, devices in policy.guarantee.items() if key == ALL_DEVICES or covers(key, own)}
        if (total := sum(under.values())) > limit:
            return f"spec.guarantee: {total} of {' and '.join(under)} is above the {limit} of spec.quota.{key}"
    return None


@dataclass(frozen=True)
class Accounts:
    """The accounts under one version of the policies. Two are equal if they were made from equal inputs."""

    rules: SharingRules = field(default_factory=SharingRules)
    policies: Mapping[str, Policy] = field(default_factory=dict)
    namespaces: Mapping[str, Labels] = field(default_factory=dict)
    # The models that the cluster has or can add.
    models: frozenset[str] = frozenset()
    _of: dict[Requester, Account] = field(default_factory=dict, compare=False)

    @cached_property
    def exist(self) -> bool:
        """Whether there is any account but the default one. If not, the queue goes by priority and age alone."""
        return any(each.makes_accounts for each in self.policies.values())

    @cached_property
    def are_shown(self) -> bool:
        """Whether each request's status gives its account and its rank."""
        return self.exist or self.rules.preempts

    @cached_property
    def are_tracked(self) -> bool:
        """Whether anything needs to know what each account holds."""
        return self.are_shown or any(each.unpreemptible_quota for each in self.policies.values())

    @cached_property
    def problems(self) -> dict[str, str]:
        """By the name of each broken policy, what is wrong with it."""
        found = (
            (name, policy.problem or guarantee_problem(policy, self.models))
            for name, policy in sorted(self.policies.items())
        )
        return {name: problem for name, problem in found if problem}

    @cached_property
    def guaranteed(self) -> tuple[Account, ...]:
        """Every account that has a guarantee, whether or not it has any work."""
        found = (
            self.of(requester)
            for _, policy in sorted(self.policies.items())
            if policy.guarantee
            for requester in self._one_requester_per_subject(policy)
        )
        return tuple(dict.fromkeys(account for account in found if account.guarantee))

    @property
    def one_member_of_each(self) -> list[Requester]:
        """A requester of each account that has a guarantee."""
        wanted = set(self.guaranteed)
        return list({account: each for each, account in self._of.items() if account in wanted}.values())

    @cached_property
    def guaranteed_by_key(self) -> dict[str, dict[Account, int]]:
        """For each key of any guarantee, how many devices of the models that it covers each account is guaranteed."""
        keys = dict.fromkeys(
            key for account in self.guaranteed for key, devices in account.guarantee.items() if devices
        )
        return {key: {account: account.guaranteed_under(key) for account in self.guaranteed} for key in keys}

    def of(self, requester: Requester) -> Account:
        if requester not in self._of:
            policy = self._policy_of(requester)
            self._of[requester] = self._account(policy, requester) if policy else DEFAULT_ACCOUNT
        return self._of[requester]

    def limits_of(self, requester: Requester) -> Iterator[Policy]:
        """The policies whose quota limits the requester's whole account, and not only a part of it."""
        own, labels = self.of(requester).policy, self.namespaces.get(requester.namespace, {})
        widest = _WIDEST_FIRST[: _WIDEST_FIRST.index(own.per) + 1] if own else ()
        return (each for each in self._with_quota if each.per in widest and each.applies_to(requester, labels))

    @cached_property
    def _with_quota(self) -> list[Policy]:
        return [each for each in self.policies.values() if each.quota]

    @cached_property
    def _by_precedence(self) -> list[Policy]:
        """A broken policy comes first, so that its work cannot push that of a sound account out of its guarantee."""
        broken = self.problems
        policies = (each for each in self.policies.values() if each.makes_accounts or each.name in broken)
        return sorted(
            policies,
            key=lambda each: (each.name not in broken, not each.guarantee, _WIDEST_FIRST.index(each.per), each.name),
        )

    def _policy_of(self, requester: Requester) -> Policy | None:
        labels = self.namespaces.get(requester.namespace, {})
        return next((each for each in self._by_precedence if each.applies_to(requester, labels)), None)

    def _account(self, policy: Policy, requester: Requester) -> Account:
        user = requester.user or f"(no user in {requester.namespace})"
        subject = {"Policy": "", "Namespace": f"/{requester.namespace}", "User": f"/{user}"}[policy.per]
        weight = 1.0 if policy.weight is None else policy.weight
        is_broken = policy.name in self.problems
        return Account(policy.name + subject, policy, {} if is_broken else policy.guarantee, weight, is_broken)

    def _one_requester_per_subject(self, policy: Policy) -> Iterator[Requester]:
        """Leaves out the subjects all of whose requests belong to the accounts of other policies."""
        namespaces = sorted(policy.namespaces or self.namespaces)
        namespaces = [each for each in namespaces if selects(policy.namespace_selector, self.namespaces.get(each, {}))]
        users = sorted(policy.users) or [""]
        subjects = {
            "Policy": [(namespaces, users)],
            "Namespace": [([each], users) for each in namespaces],
            "User": [(namespaces, [each]) for each in users],
        }
        for own_namespaces, own_users in subjects[policy.per]:
            requesters = (
                Requester(namespace, user, kind)
                for namespace in own_namespaces
                for user in own_users
                for kind in (names.SESSION, names.SERVER, names.WORKLOAD)
            )
            if requester := next((each for each in requesters if self._policy_of(each) is policy), None):
                yield requester
