"""Reads an object together with its owners, and with the pods and controllers below them."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from usher.api.names import Json
from usher.client.errors import ClientError, NotFound
from usher.client.workloads.discovery import (
    DAEMON_SETS,
    DEPLOYMENTS,
    REPLICA_SETS,
    STATEFUL_SETS,
    Discovery,
)
from usher.kube.client import Api
from usher.kube.errors import ApiError
from usher.kube.kinds import JOBS, PODS, Kind
from usher.model.workloads.owners import built_in_kind, makers_among, owner_reference

# These can be without pods while they ought to have some. A custom kind may own any of them.
_CONTROLLERS = (JOBS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS)
_CHILDREN: dict[str | None, tuple[Kind, ...]] = {"Deployment": (REPLICA_SETS,), "CronJob": (JOBS,), None: _CONTROLLERS}
# References can form a circle.
_MOST_OWNERS = 8


@dataclass
class Family:
    subject: Json
    # These are by uid. They include objects that turn out to have nothing to do with the subject.
    controllers: dict[str, Json] = field(default_factory=dict)
    # These are the pods below the subject's highest owner.
    pods: list[Json] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def owners_of(self, body: Json) -> list[Json]:
        owners: list[Json] = []
        while len(owners) < _MOST_OWNERS and (reference := owner_reference(body)):
            if reference["uid"] not in self.controllers:
                break
            owners.append(body := self.controllers[reference["uid"]])
        return owners

    def makers_of(self, body: Json) -> list[Json]:
        return makers_among(body, self.owners_of(body))

    def is_below(self, body: Json, top: Json) -> bool:
        """An object counts as below itself."""
        return any(each["metadata"]["uid"] == top["metadata"]["uid"] for each in (body, *self.owners_of(body)))


async def find_subject(api: Api, discovery: Discovery, reference: str, namespace: str) -> Json:
    word, _, name = (each.strip() for each in reference.lower().partition("/"))
    kind = await discovery.kind_called(word)
    if not kind.namespaced:
        raise ClientError(f"a {kind.name} is not in a namespace, so it is neither a pod nor an owner of pods")
    if body := await api.get(kind, name, namespace):
        return body
    known = [each["metadata"]["name"] for each in await list_if_allowed(api, kind, namespace, metadata_only=True) or ()]
    close = [each for each in known if name and each.startswith(name)] or difflib.get_close_matches(name, known, n=1)
    advice = f" Did you mean {close[0]}?" if close else ""
    raise NotFound(f"there is no {kind.name} called {name!r} in the namespace {namespace}.{advice}")


async def read_family(api: Api, discovery: Discovery, subject: Json) -> Family:
    family, namespace = Family(subject), subject["metadata"]["namespace"]
    family.controllers[subject["metadata"]["uid"]] = subject
    await _read_owners(api, discovery, family)
    # The other Jobs of a CronJob have templates of their own.
    top = [subject, *(each for each in family.makers_of(subject) if built_in_kind(each) != "CronJob")][-1]
    if built_in_kind(top) == "Pod":
        family.pods = [subject]
        return family
    selector = {"labelSelector": labels} if (labels := ",".join(_selected_labels(top))) else {}
    if (pods := await list_if_allowed(api, PODS, namespace, selector)) is None:
        if built_in_kind(subject) != "Pod":
            raise ClientError(f"you may not list the pods in the namespace {namespace}")
        pods = []
    kinds, seen = list(_CHILDREN.get(built_in_kind(top), ())), set[Kind]()
    if built_in_kind(top) is None:
        kinds += await _kinds_of_owners(discovery, pods, family)
    while kinds := [each for each in dict.fromkeys(kinds) if each not in seen]:
        seen.update(kinds)
        found = [body for kind in kinds for body in await list_if_allowed(api, kind, namespace, selector) or ()]
        family.controllers = {each["metadata"]["uid"]: each for each in found} | family.controllers
        kinds = [] if built_in_kind(top) else await _kinds_of_owners(discovery, found, family)
    own = [subject] if built_in_kind(subject) == "Pod" else []
    others = (each for each in pods if each["metadata"]["uid"] != subject["metadata"]["uid"])
    family.pods = [*own, *(each for each in others if family.is_below(each, top))]
    return family


async def list_if_allowed(
    api: Api, kind: Kind, namespace: str, params: Mapping[str, str] = {}, *, metadata_only: bool = False
) -> list[Json] | None:
    """Returns None if the user may not list the kind, or the cluster does not have it."""
    try:
        # The items in a list of one of Kubernetes' own kinds do not say which kind they are.
        named = {"apiVersion": kind.api_version, "kind": kind.name}
        return [each | named async for each in api.list(kind, namespace, metadata_only=metadata_only, **params)]
    except ApiError as error:
        if error.status in (403, 404):
            return None
        raise


async def _read_owners(api: Api, discovery: Discovery, family: Family) -> None:
    body = family.subject
    while (reference := owner_reference(body)) and len(family.controllers) <= _MOST_OWNERS:
        kind = await discovery.kind_of(reference)
        if kind is None and (problem := discovery.problems.get(reference["apiVersion"])):
            unread = f"{reference['kind']} {reference['name']}"
            family.warnings.append(f"Usher cannot read the {unread}, so no fix has a patch for it: {problem}")
        if kind is None or not kind.namespaced or reference["uid"] in family.controllers:
            return
        try:
            owner = await api.get(kind, reference["name"], body["metadata"]["namespace"])
        except ApiError as error:
            if error.status != 403:
                raise
            family.warnings.append(f"you may not get the {kind.name} {reference['name']}, so no fix has a patch for it")
            return
        if owner is None or owner["metadata"]["uid"] != reference["uid"]:
            return
        body = family.controllers[reference["uid"]] = owner


async def _kinds_of_owners(discovery: Discovery, bodies: list[Json], family: Family) -> list[Kind]:
    references = filter(None, map(owner_reference, bodies))
    unknown = {(each["apiVersion"], each["kind"]): each for each in references if each["uid"] not in family.controllers}
    return [kind for each in unknown.values() if (kind := await discovery.kind_of(each)) and kind.namespaced]


def _selected_labels(owner: Json) -> Iterator[str]:
    """The API server has checked these labels, so they hold nothing that means something in a selector."""
    if (kind := built_in_kind(owner)) and (selector := (owner.get("spec") or {}).get("selector")):
        labels = selector if kind == "ReplicationController" else selector.get("matchLabels") or {}
        yield from (f"{key}={value}" for key, value in labels.items())
