"""The part of a namespace's ResourceQuota that limits pods and their resource claims."""

import re
from contextlib import suppress
from typing import NamedTuple

from usher.api.names import Json
from usher.api.quantity import to_amount
from usher.model.pods.footprint import Profile, QuotaScope
from usher.model.pods.resource_claims import CLAIM_OBJECTS, CLASS_SUFFIX
from usher.model.pods.selectors import Expression, Selector, read_expressions, selects

# Unlike `pods`, this key also counts the pods that have ended.
POD_OBJECTS = "count/pods"
_BARE_KEYS = ("cpu", "memory", "ephemeral-storage", "pods")
_REQUESTED = re.compile(r"requested: (\S+), used: ")


class QuotaLine(NamedTuple):
    key: str
    resource: str
    on_limits: bool
    hard: int
    # This is the usage that the quota's own status reports.
    used: int

    @property
    def counts_claims(self) -> bool:
        return _is_for_claims(self.key)


class ResourceQuota(NamedTuple):
    name: str
    scopes: Selector
    lines: tuple[QuotaLine, ...]
    # These are the limits in the quota's status. Admission enforces them, and they lag behind an edit of the spec.
    enforced: tuple[tuple[str, str], ...] = ()

    def without_use(self) -> "ResourceQuota":
        return self._replace(lines=tuple(line._replace(used=0) for line in self.lines))

    def covers(self, scope: QuotaScope) -> bool:
        if not self.scopes:
            return True
        facts = {
            "Terminating" if scope.terminating else "NotTerminating": "",
            "BestEffort" if scope.best_effort else "NotBestEffort": "",
        }
        if scope.priority_class:
            facts["PriorityClass"] = scope.priority_class
        if scope.cross_namespace:
            facts["CrossNamespacePodAffinity"] = ""
        return selects(self.scopes, facts)


def read_resource_quota(body: Json) -> ResourceQuota:
    spec, status = body.get("spec") or {}, body.get("status") or {}
    lines = []
    for key, hard in (spec.get("hard") or {}).items():
        side, _, resource = key.partition(".")
        if key in _BARE_KEYS or key.startswith("hugepages-") or key == POD_OBJECTS:
            side, resource = "requests", key.removeprefix("count/")
        if _is_for_claims(key):
            # No scope matches a claim.
            side, resource = "" if spec.get("scopes") or spec.get("scopeSelector") else "requests", key
        # Kubernetes counts limits only for these; a line such as limits.nvidia.com/gpu has no effect.
        if side == "requests" or (side == "limits" and resource in _BARE_KEYS):
            with suppress(ValueError):
                used = to_amount(resource, (status.get("used") or {}).get(key, 0))
                lines.append(QuotaLine(key, resource, side == "limits", to_amount(resource, hard), used))
    scopes = tuple(Expression(scope, "Exists") for scope in spec.get("scopes") or ())
    scopes += read_expressions((spec.get("scopeSelector") or {}).get("matchExpressions"), "scopeName")
    return ResourceQuota(body["metadata"]["name"], scopes, tuple(lines), tuple((status.get("hard") or {}).items()))


def _is_for_claims(key: str) -> bool:
    return key == CLAIM_OBJECTS or key.endswith(CLASS_SUFFIX)


def refused_for_quota(profile: Profile, message: str) -> Profile:
    """Updates a profile with the amounts in the API server's quota refusal.

    For each exceeded limit, the message gives what the admitted pod would use, including sidecars and overhead.
    """
    cost, limits = dict(profile.footprint.cost), dict(profile.footprint.limits)
    for figure in found[1].split(",") if (found := _REQUESTED.search(message)) else ():
        key, _, quantity = figure.partition("=")
        amounts = limits if key.startswith("limits.") else cost
        resource = re.sub(r"^(requests\.|limits\.|count/)", "", key)
        with suppress(ValueError):
            amounts[resource] = max(amounts.get(resource, 0), to_amount(resource, quantity))
    return profile._replace(footprint=profile.footprint._replace(cost=cost, limits=limits), over_quota=message)


def blames_pod_objects(message: str) -> bool:
    """Says whether a quota message, Usher's or the API server's, is about the limit that counts ended pods too."""
    return f"limits {POD_OBJECTS} to" in message or f"{POD_OBJECTS}=" in message
