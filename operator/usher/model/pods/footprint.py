"""Reads what a pod uses of a node and of its namespace's quota, and which constraints it puts on its node."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from usher.api.names import Json
from usher.api.shared_values import shared
from usher.model.pods.pod_rules import REQUIRED, PodAffinityTerm, SpreadConstraint, read_spread_constraints, read_terms
from usher.model.pods.resource_claims import Claimed, ClaimReference, read_claim_references
from usher.model.pods.resources import NOTHING, Resources, extended_resources, pod_limits, pod_requests
from usher.model.pods.selectors import (
    HOSTNAME_LABEL,
    Labels,
    NodeAffinity,
    Selector,
    Toleration,
    equalities,
    read_node_affinity,
    read_tolerations,
)
from usher.model.pods.volumes import PodVolumes, read_pod_volumes

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NO_LABELS: Labels = {}
_NO_EXTENDED_RESOURCES: Mapping[str, Resources] = {}


class HostPort(NamedTuple):
    port: int
    protocol: str
    address: str  # Empty for every address.

    def clashes(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (self.address == other.address or not self.address or not other.address)


class QuotaScope(NamedTuple):
    """The facts about a pod that the scopes of a ResourceQuota can select on."""

    priority_class: str = ""
    terminating: bool = False
    best_effort: bool = False
    cross_namespace: bool = False


class Footprint(NamedTuple):
    """What a pod uses, and the facts about it that affect other pods. `cost` is its resource requests."""

    cost: Resources
    limits: Resources = NOTHING
    labels: Labels = _NO_LABELS
    host_ports: tuple[HostPort, ...] = ()
    # The terms of its required anti-affinity by host name.
    anti_affinity: tuple[PodAffinityTerm, ...] = ()
    scope: QuotaScope = QuotaScope()
    # The terms by any other label, such as the zone.
    domain_anti_affinity: tuple[PodAffinityTerm, ...] = ()
    volumes: PodVolumes | None = None
    resource_claims: tuple[ClaimReference, ...] = ()
    # This is set once the devices of its claims have been added to `cost`.
    claimed: Claimed | None = None

    def labelled(self, own: Labels) -> "Footprint":
        """Adds Usher's own labels, and resolves the label keys of anti-affinity terms as the API server would."""
        labels = {**self.labels, **own}
        if not (self.anti_affinity or self.domain_anti_affinity):
            return Footprint(self.cost, self.limits, labels, *self[3:])
        return self._replace(
            labels=labels,
            anti_affinity=tuple(term.resolved(labels) for term in self.anti_affinity),
            domain_anti_affinity=tuple(term.resolved(labels) for term in self.domain_anti_affinity),
        )


class Profile(NamedTuple):
    """The footprint and node constraints of a requirement's pod, without its devices.

    It comes from the API server's dry run where there is one, and is otherwise estimated from the template.
    """

    footprint: Footprint
    selector: Selector = ()
    affinity: NodeAffinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    # This is the API server's message if it would refuse even one such pod because of quota.
    over_quota: str | None = None
    pod_affinity: tuple[PodAffinityTerm, ...] = ()
    spread: tuple[SpreadConstraint, ...] = ()
    # These are the extended resources of each container that has any, by the container's name.
    extended_resources: Mapping[str, Resources] = _NO_EXTENDED_RESOURCES

    @property
    def has_resource_claims(self) -> bool:
        return bool(self.footprint.resource_claims)

    @property
    def has_pod_rules(self) -> bool:
        """Whether it has a hard rule about other pods that reaches beyond its own node."""
        return bool(self.pod_affinity or self.spread or self.footprint.domain_anti_affinity)


def read_footprint(pod: Json, namespace: str) -> Footprint:
    spec = pod["spec"]
    cost, limits = pod_requests(spec, pod.get("status")), pod_limits(spec)
    affinity = spec.get("affinity") or {}
    scope = QuotaScope(
        spec.get("priorityClassName") or "",
        spec.get("activeDeadlineSeconds") is not None,
        not any(name in cost or name in limits for name in ("cpu", "memory")),
        bool(affinity) and _crosses_namespaces(affinity),
    )
    labels = _read_labels(pod["metadata"].get("labels") or _NO_LABELS)
    terms = read_terms(apart, namespace) if (apart := affinity.get("podAntiAffinity")) else ()
    by_host = tuple(term for term in terms if term.topology_key == HOSTNAME_LABEL) if terms else ()
    by_domain = tuple(term for term in terms if term not in by_host) if terms else ()
    volumes, claims = read_pod_volumes(pod), read_claim_references(spec) if "resourceClaims" in spec else ()
    return Footprint(cost, limits, labels, _host_ports(spec), by_host, shared(scope), by_domain, volumes, claims)


def _read_labels(labels: Labels) -> Labels:
    """The pods of one Deployment share the result. Raises TypeError for a value that is a list or a mapping."""
    return _shared_labels(tuple(labels.items()))


@lru_cache(maxsize=256)
def _shared_labels(pairs: tuple[tuple[str, str], ...]) -> Labels:
    return {sys.intern(key): shared(value) for key, value in pairs}


def read_profile(pod: Json, namespace: str) -> Profile:
    spec = pod["spec"]
    return Profile(
        read_footprint(pod, namespace),
        equalities(spec.get("nodeSelector")),
        read_node_affinity(((spec.get("affinity") or {}).get("nodeAffinity") or {}).get(REQUIRED)),
        read_tolerations(spec.get("tolerations")),
        pod_affinity=read_terms((spec.get("affinity") or {}).get("podAffinity"), namespace),
        spread=read_spread_constraints(spec),
        extended_resources=extended_resources(spec) or _NO_EXTENDED_RESOURCES,
    )


def _host_ports(spec: Json) -> tuple[HostPort, ...]:
    sidecars = [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]
    return tuple(
        HostPort(number, port.get("protocol") or "TCP", "" if address == "0.0.0.0" else address)
        for container in (*spec["containers"], *sidecars)
        for port in container.get("ports") or ()
        if (number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")))
        for address in [port.get("hostIP") or ""]
    )


def _crosses_namespaces(affinity: Json) -> bool:
    return any(
        term.get("namespaces") or term.get("namespaceSelector") is not None
        for rules in (affinity.get("podAffinity") or {}, affinity.get("podAntiAffinity") or {})
        for term in (*(rules.get(REQUIRED) or ()), *(each["podAffinityTerm"] for each in rules.get(_PREFERRED) or ()))
    )
