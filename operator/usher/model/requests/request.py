"""One type for every kind of request, so that they all share one planner and one lifecycle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import orjson

from usher.accelerators import Device, Wanted, compute_capability
from usher.api import names
from usher.api.fields import seconds
from usher.api.names import Json
from usher.api.requests import RequestSpec, ServerSpec, SessionSpec
from usher.api.shared_values import shared
from usher.api.status import Requested
from usher.model.pods.footprint import Profile
from usher.model.pods.occupant import Requester
from usher.model.pods.owner import Owner
from usher.model.pods.pod import Slot
from usher.model.pods.selectors import Selector
from usher.model.pods.volumes import PodVolumes, with_claim
from usher.model.policies.settings import NO_SETTINGS, PolicySettings, length_of
from usher.model.requests import naming
from usher.model.requests.array_member import ArrayMember
from usher.model.requests.labels import LabelPairs
from usher.model.requests.queue_key import QueueKey

CPU = "cpu"
ANY = "any"
_NO_QUEUE_KEY = QueueKey()


class Candidate(NamedTuple):
    """One entry of a fallback chain."""

    name: str
    # None means that no accelerator is wanted.
    wanted: Wanted | None = None
    # None means one device, or all of a node's devices if they cannot be divided.
    per_pod: int | None = None
    selector: Selector = ()
    # This is set for the fallback `any`, which the planner expands into several models.
    expands: bool = False
    # On a candidate that came from such an expansion, this is the exact name of its model.
    model: str | None = None
    # This is what the runtime version's image needs of a GPU. A model that the user names is taken regardless.
    least_compute_capability: float = 0
    # It takes slices and shared cards as well as whole ones, as kube-scheduler does for a pod that names no model.
    takes_any_device: bool = False

    def accepts(self, device: Device) -> bool:
        if self.wanted is None or self.model not in (None, device.name) or not self.wanted.matches(device):
            return False
        least = 0 if self.wanted.name else self.least_compute_capability
        return (compute_capability(device.name) or least) >= least


class Template(NamedTuple):
    """A pod template with the shape filled in and the devices taken out."""

    # This is `pod` as JSON, which takes a fifth of the memory.
    pod_text: str
    digest: str
    # These are the index of the container that gets the devices, and the index and count of each init container that
    # asked for some.
    device_container: int = 0
    init_devices: tuple[tuple[int, int], ...] = ()
    # These are the resource and the count of the device limit that was taken out.
    device_limit: tuple[str, int] | None = None
    # These are the request's own labels. They are kept out of `pod`, because an edit of them must restart nothing.
    request_labels: LabelPairs = ()
    # Under `nodeShare`, these are the resources whose amounts the chosen node decides. Until then, the container that
    # gets the devices has the amounts of a shape.
    shared_resources: tuple[str, ...] = ()
    # In a pod that is taken as written, several containers may ask for devices. `device_limit` is then their total.
    device_holders: int = 1

    @property
    def pod(self) -> Json:
        """It is shared, so it must not be changed."""
        return _parsed(self.pod_text)

    @property
    def labelled_pod(self) -> Json:
        """The pod with the request's labels, over which the template's own win."""
        if not self.request_labels:
            return self.pod
        metadata = self.pod["metadata"]
        return self.pod | {"metadata": metadata | {"labels": dict(self.request_labels) | metadata.get("labels", {})}}

    @property
    def device_resources(self) -> tuple[str, ...]:
        return self.device_limit[:1] if self.device_limit else ()

    @property
    def has_image(self) -> bool:
        return bool(self.pod["spec"]["containers"][0].get("image"))

    @property
    def operating_system(self) -> str:
        return str(self.pod["spec"].get("os", {}).get("name", ""))

    def mentions(self, *texts: str) -> bool:
        """Says whether one of the texts is anywhere in a container, such as in its command, variables or probes."""
        spec = self.pod["spec"]
        containers = str([*spec["containers"], *spec.get("initContainers", ())])
        return any(text in containers for text in texts)

    def sets_variable(self, name: str, value: str | None = None) -> bool:
        """Says whether the `env` of the container that gets the devices has a variable, with `value` if given."""
        variables = self.pod["spec"]["containers"][self.device_container].get("env", ())
        return any(each.get("name") == name and value in (None, each.get("value")) for each in variables)


@dataclass(frozen=True, slots=True, eq=False)
class Requirement:
    name: str
    replicas: int
    candidates: tuple[Candidate, ...]
    requested: Requested
    template: Template
    profile: Profile
    architecture: str | None = None
    designated: frozenset[str] = frozenset()
    strict: bool = False
    # These are the runtime version's images, by variant or vendor in lower case, or None if the template has an image.
    images: Mapping[str, str] | None = None
    # This is the runtime version that was named, or else the catalog's default.
    version: str = ""
    # If policies have changed the template, this is the one that the request itself has.
    written_template: Template | None = None
    # Another controller creates its pods, so the template is one of those pods, and Usher adds nothing to it.
    is_as_written: bool = False
    # These are the names of the candidates. Requirements with the same chain fall back together.
    chain: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "chain", shared(tuple(candidate.name for candidate in self.candidates)))

    @property
    def own_template(self) -> Template:
        """The part of the template that an edit of the request can change or take away."""
        return self.written_template or self.template

    @property
    def gets_device_settings(self) -> bool:
        """Whether Usher gives its pods the tolerations and the node selector that go with their device."""
        first = self.candidates[0]
        return not (first.takes_any_device or (self.is_as_written and first.wanted is None))

    def image_for(self, variant: str | None, vendor: str | None = None) -> str | None:
        images = self.images or {}
        return images.get((vendor or "").lower()) or images.get((variant or CPU).lower())


@lru_cache(maxsize=4096)
def _requester(namespace: str, user: str | None, kind: str) -> Requester:
    return Requester(namespace, (user or "").casefold(), kind)


@lru_cache(maxsize=128)
def _parsed(text: str) -> Json:
    value: Json = orjson.loads(text)
    return value


class Hashes(NamedTuple):
    # This covers the fields that the pods are made from and that decide where they go, as the user typed them.
    pods: str
    # This covers the whole spec except `suspend` and `runId`.
    spec: str
    # This covers every field of the spec that the planner reads.
    planning: str
    # This covers the first choices and the numbers of pods, which are all that its rank depends on.
    choices: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    kind: str
    namespace: str
    name: str
    uid: str
    generation: int
    created: float
    # The requirements in this spec have no templates, which are in `requirements` below.
    spec: RequestSpec
    # This is `stored_spec` as JSON, which takes a fifth of the memory.
    spec_text: str
    hashes: Hashes
    requirements: tuple[Requirement, ...] = ()
    # If the request is invalid, this says why. Its lifecycle fields, such as `suspend`, still apply.
    problem: str | None = None
    # These say what is valid in the spec, but probably a mistake.
    warnings: tuple[str, ...] = ()
    # This is what the policies that apply to the request set for it.
    settings: PolicySettings = NO_SETTINGS
    deleting: bool = False
    # On a dry run, this names the request on whose behalf it asks, whose resources then count as free.
    stands_for: str | None = None
    # The request is a dry run that asks for `status.report`.
    wants_report: bool = False
    # The question of `usher usage` that the report is to answer, as JSON.
    usage_query: str | None = None
    # These are the labels of the request that its pods get too.
    passed_labels: LabelPairs = ()
    # This is set if the session runs an index of an array.
    array: ArrayMember | None = None
    # For a WorkloadAssignment, these are the controllers of its pods.
    owners: tuple[Owner, ...] = ()
    queue_key: QueueKey = _NO_QUEUE_KEY
    # `avoided_nodes` are those where the request has failed. `preferred_nodes` are taken first, lowest number first.
    avoided_nodes: frozenset[str] = frozenset()
    preferred_nodes: Mapping[str, int] | None = None
    # These nodes keep refusing its pods, and are not used at all.
    refusing_nodes: frozenset[str] = frozenset()
    # The requirements that `only` has removed. Rules about other pods still have to reckon with their pods.
    left_out: tuple[Requirement, ...] = ()
    # No node is ordered from these pools, because their nodes have turned out not to take the request's pods.
    unsuitable_pools: tuple[str, ...] = ()
    # Its `fallbackAfter` has not passed yet. The second says that fallbacks have been taken out for that reason.
    is_patient: bool = False
    has_fallbacks_for_later: bool = False
    # It is an edit of a running server, or pods that join a running group. Neither is backfill, which needs new terms.
    is_edit: bool = False
    # It may use nodes that are reserved for other requests, as guaranteed work may.
    passes_reservations: bool = False
    # If this is set, it may take only this many devices of each model, as when it stops work to honour a guarantee.
    most_devices: Mapping[str, int] | None = None

    @property
    def stored_spec(self) -> Json:
        """The spec as the API server stores it. Remedies are patches against it. It must not be changed."""
        return _parsed(self.spec_text)

    @property
    def server(self) -> ServerSpec | None:
        return self.spec if isinstance(self.spec, ServerSpec) else None

    @property
    def session(self) -> SessionSpec | None:
        return self.spec if isinstance(self.spec, SessionSpec) else None

    @property
    def is_as_written(self) -> bool:
        """Whether another controller creates its pods, so that Usher can only choose where they go."""
        return self.kind == names.WORKLOAD

    @property
    def requester(self) -> Requester:
        return _requester(self.namespace, self.spec.user, self.kind)

    @property
    def preemptible(self) -> bool:
        """Whether its next attempt may be stopped for other work."""
        return self.preemptible_under(self.spec.preemptible)

    def preemptible_under(self, setting: bool | None) -> bool:
        return self.kind == names.SESSION if setting is None else setting

    @property
    def strategy(self) -> str:
        """A pod group cannot ask for one, so it is packed unless a policy forbids that."""
        must_spread = self.is_as_written and any(
            "Pack" not in each.strategies for each in self.settings.allowed_strategies
        )
        return "Spread" if must_spread else self.spec.strategy

    @property
    def is_suspended(self) -> bool:
        """Whether its owner or an administrator's hold keeps it from running."""
        return self.spec.suspend or self.settings.hold is not None

    @property
    def attempt_timeout(self) -> str | None:
        """The time limit of its next attempt: its own, or else a policy's."""
        return self.settings.attempt_timeout.in_force(self.spec.attempt_timeout)

    @property
    def time_limit(self) -> float:
        """The same in seconds, or infinity. `time_limits.py` has the limit of an attempt that has begun."""
        return length_of(self.attempt_timeout)

    @property
    def idle_timeout(self) -> str | None:
        return self.settings.idle_timeout.in_force(server.idle_timeout) if (server := self.server) else None

    @property
    def fallback_after(self) -> float:
        return seconds(self.spec.fallback_after or "0")

    @property
    def is_cancelled(self) -> bool:
        return isinstance(self.spec, SessionSpec) and bool(self.spec.cancel)

    @property
    def wants_devices(self) -> bool:
        return any(each.candidates[0].wanted for each in self.requirements)

    @property
    def single_node(self) -> bool:
        return isinstance(self.spec, SessionSpec) and self.spec.mode == "SingleNode"

    @property
    def topology_key(self) -> str | None:
        return self.spec.topology_key if isinstance(self.spec, SessionSpec) else None

    @property
    def preferred_topology_keys(self) -> tuple[str, ...]:
        return self.spec.preferred_topology_keys if isinstance(self.spec, SessionSpec) else ()

    @property
    def may_share_a_new_node(self) -> bool:
        """Says whether the request is a single pod with no host ports or anti-affinity to exclude a neighbour."""
        if len(self.requirements) != 1 or self.requirements[0].replicas != 1:
            return False
        profile = self.requirements[0].profile
        return not (profile.footprint.host_ports or profile.footprint.anti_affinity or profile.has_pod_rules)

    @property
    def home_claim(self) -> str | None:
        if not (server := self.server) or not server.home:
            return None
        # A dry run on behalf of a server uses that server's home, since the home limits where it can go.
        owner = self.stands_for if server.dry_run and self.stands_for else self.name
        return server.home.claim_name or naming.home_claim(owner)

    @property
    def log_fields(self) -> Json:
        return {"kind": self.kind, "namespace": self.namespace, "name": self.name}

    def requirement(self, name: str) -> Requirement | None:
        return next((each for each in self.requirements if each.name == name), None)

    def labels(self, requirement: str | None = None) -> dict[str, str]:
        """The labels that Usher gives the pods."""
        if self.is_as_written:
            return {}
        labels = {
            names.UID_LABEL: self.uid,
            names.KIND_LABEL: self.kind,
            names.NAME_LABEL: naming.label_value(self.name),
        }
        return labels | {names.REQUIREMENT_LABEL: requirement} if requirement else labels

    def volumes(self, requirement: Requirement) -> PodVolumes | None:
        """A profile leaves out the home, so that servers with equal templates can share one dry run."""
        return with_claim(requirement.profile.footprint.volumes, self.home_claim)

    def pod_name(self, slot: Slot) -> str:
        return naming.pod_name(self.name, self.uid, slot if self.kind == names.SESSION else None, slot.attempt)

    def only(self, requirements: Sequence[Requirement]) -> "Request":
        left_out = tuple(each for each in self.requirements if each not in requirements)
        return replace(self, requirements=tuple(requirements), left_out=self.left_out + left_out)

    def with_profiles(self, profiles: Sequence[Profile]) -> "Request":
        pairs = list(zip(self.requirements, profiles, strict=True))
        if all(each.profile == profile for each, profile in pairs):
            return self
        return replace(self, requirements=tuple(replace(each, profile=profile) for each, profile in pairs))
