"""Takes the gate `usher.dev/assignment` off pods and templates, for a cluster in which no operator will lift it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from usher.api import names
from usher.api.names import Json
from usher.client import gitops
from usher.client.workloads.discovery import Discovery
from usher.kube import kinds
from usher.kube.client import STRATEGIC_PATCH, Api
from usher.kube.errors import ApiError
from usher.kube.kinds import Kind
from usher.model.pods.owner import controller_reference
from usher.planning.pods.owner_state import ending_of_owner

_WITHOUT_GATE = {"schedulingGates": [{"$patch": "delete", "name": names.ASSIGNMENT_GATE}]}
_REVISIONS = Kind("apps/v1", "ControllerRevision", "controllerrevisions")
_BUILT_IN = (
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("v1", "ReplicationController"),
)
# These are found even while they have no pods. Any other kind is found by way of what it owns.
_WELL_KNOWN = (
    ("jobset.x-k8s.io/v1alpha2", "JobSet"),
    ("kubeflow.org/v1", "PyTorchJob"),
    ("ray.io/v1", "RayCluster"),
    ("ray.io/v1", "RayJob"),
)


@dataclass(frozen=True)
class Owner:
    """An object that can still make gated pods."""

    kind: Kind
    body: Json
    # Where it has a pod spec with the gate, as field names and list positions.
    paths: tuple[tuple[str, ...], ...]

    @property
    def uid(self) -> str:
        return str(self.body["metadata"]["uid"])

    @property
    def namespace(self) -> str:
        return str(self.body["metadata"].get("namespace", ""))

    @property
    def reference(self) -> str:
        return f"{self.kind.name.lower()}/{self.body['metadata']['name']}"

    @property
    def is_rolling_out(self) -> bool:
        """Whether only an earlier revision of a Deployment or a StatefulSet has the gate."""
        return not self.paths or _controller(self.body).get("kind") == "Deployment"

    @property
    def can_be_edited(self) -> bool:
        """Other kinds are left to their users: each controller does something else when a template changes."""
        if self.kind.name == "Job" and self.kind.api_version == "batch/v1":
            return bool(self.body["spec"].get("suspend")) and "startTime" not in self.body.get("status", {})
        is_built_in = (self.kind.api_version, self.kind.name) in _BUILT_IN
        return is_built_in and bool(self.paths) and not _controller(self.body)

    @property
    def advice(self) -> str:
        if self.is_rolling_out:
            return "an earlier revision has the gate until the rollout ends"
        if manager := gitops.manager_of(self.body):
            return f"remove the gate in Git, since {manager} manages it"
        if self.can_be_edited:
            return "--templates removes the gate"
        if self.kind.name == "Job":
            return "its template cannot change now: let it finish, or create it anew"
        return "let it finish, or remove the gate from " + ", ".join(".".join(path) for path in self.paths)


@dataclass
class Ungating:
    """Works in one namespace, or in all with None. A dry run writes nothing."""

    api: Api
    namespace: str | None
    dry_run: bool = False
    # What could not be read or changed, each with the API server's answer. One refusal does not stop the rest.
    refusals: dict[str, str] = field(default_factory=dict)
    # The API version and kind of each sort of owner to look at.
    _sorts: list[tuple[str, str]] = field(default_factory=lambda: [*_BUILT_IN, *_WELL_KNOWN])

    async def look_at_pods(self) -> None:
        """Learns which kinds own gated pods, and pods that Usher has released."""
        released = f"{names.KIND_LABEL}={names.WORKLOAD}"
        async for pod in self.api.list(kinds.PODS, self.namespace, metadata_only=True, labelSelector=released):
            self._note_controller(pod)
        for pod in await self._gated_pods():
            self._note_controller(pod)

    async def lift_gates(self) -> list[Json]:
        """Returns the pods as they were. Their other gates stay."""
        pods = await self._gated_pods()
        for pod in pods:
            self._note_controller(pod)
        return [pod for pod in pods if await self._remove(kinds.PODS, pod, ("spec",))]

    async def edit_templates(self) -> list[Owner]:
        """Returns the owners as they were. One that a GitOps tool manages is left, since the tool would undo it."""
        owners = [each for each in await self._all_owners() if each.can_be_edited and not gitops.manager_of(each.body)]
        return [each for each in owners if await self._remove(each.kind, each.body, each.paths[0])]

    async def owners(self, without: Iterable[Owner] = ()) -> list[Owner]:
        """Also leaves out an object whose own controller is among them, such as a Deployment's ReplicaSet."""
        found = await self._all_owners()
        uids, skipped = {each.uid for each in found}, {each.uid for each in without}
        return [each for each in found if _controller(each.body).get("uid") not in uids and each.uid not in skipped]

    async def _all_owners(self) -> list[Owner]:
        """An API group that is down may be back by the next call, so nothing is remembered of it."""
        found, discovery = [], Discovery(self.api)
        for api_version, name in self._sorts:  # The list grows as the owners of owners are found.
            self.refusals.pop(what := f"a {name} of {api_version}", None)
            try:
                if kind := await discovery.kind_of({"apiVersion": api_version, "kind": name}):
                    found += await self._owners_of_kind(kind)
                elif problem := discovery.problems.get(api_version):
                    self.refusals[what] = problem
            except ApiError as error:
                if error.status == 401:
                    raise
                if error.status != 404:
                    self.refusals[what] = str(error)
        return found

    async def _owners_of_kind(self, kind: Kind) -> list[Owner]:
        found = []
        async for body in self.api.list(kind, self.namespace):
            paths = tuple(_gated_paths(body.get("spec"), ("spec",)))
            if paths:
                self._note_controller(body)
            if not _makes_no_more_pods(kind, body) and (paths or await self._has_gated_revision(kind, body)):
                found.append(Owner(kind, body, paths))
        return found

    async def _has_gated_revision(self, kind: Kind, body: Json) -> bool:
        """During a rolling update, a StatefulSet may replace a pod from the revision that it is leaving."""
        if kind.name != "StatefulSet" or body["spec"].get("updateStrategy", {}).get("type") == "OnDelete":
            return False
        name = body.get("status", {}).get("currentRevision")
        revision = await self.api.get(_REVISIONS, name, body["metadata"]["namespace"]) if name else None
        return any(_gated_paths(revision, ()))

    async def _gated_pods(self) -> list[Json]:
        unbound = self.api.list(kinds.PODS, self.namespace, fieldSelector="spec.nodeName=,status.phase=Pending")
        return [pod async for pod in unbound if _has_gate(pod["spec"])]

    async def _remove(self, kind: Kind, body: Json, path: tuple[str, ...]) -> bool:
        """Returns False if the object has gone, or if the change is refused."""
        patch: Json = _WITHOUT_GATE
        for key in reversed(path):
            patch = {key: patch}
        metadata = body["metadata"]
        # An earlier try may have met a policy that the API server had not yet dropped.
        self.refusals.pop(what := f"{kind.name.lower()}/{metadata['name']} in {metadata['namespace']}", None)
        try:
            if not self.dry_run:
                await self.api.patch(kind, metadata["name"], metadata["namespace"], patch, STRATEGIC_PATCH)
        except ApiError as error:
            if error.status == 401:
                raise
            if error.status != 404:
                self.refusals[what] = str(error)
            return False
        return True

    def _note_controller(self, body: Json) -> None:
        # A pod may own pods, as Spark's driver does, but it holds no template of them.
        if (owner := _controller(body)) and (owner["apiVersion"], owner["kind"]) != kinds.PODS[:2]:
            group = owner["apiVersion"].rpartition("/")[0]
            if not any(name == owner["kind"] and known.rpartition("/")[0] == group for known, name in self._sorts):
                self._sorts.append((owner["apiVersion"], owner["kind"]))


def _controller(body: Json) -> Json:
    return controller_reference(body["metadata"])


def _has_gate(spec: Json) -> bool:
    gates = spec.get("schedulingGates")
    return isinstance(gates, list) and {"name": names.ASSIGNMENT_GATE} in gates


def _gated_paths(value: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and _has_gate(value):
        yield path
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _gated_paths(child, (*path, str(key)))


def _makes_no_more_pods(kind: Kind, body: Json) -> bool:
    return (
        "deletionTimestamp" in body["metadata"]
        or ending_of_owner(body) is not None
        # A Deployment keeps its earlier ReplicaSets, for `kubectl rollout undo`.
        or (kind.name == "ReplicaSet" and bool(_controller(body)) and not body["spec"].get("replicas"))
    )
