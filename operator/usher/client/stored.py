"""What a server, a session and an array have in common, as the API server returned them.

It imports none of the models, so that `usher list` can start quickly.
"""

from dataclasses import dataclass

from usher.api import names
from usher.api.names import Json
from usher.kube.kinds import ARRAYS, SERVERS, SESSIONS, WORKLOADS, Kind

ALL_KINDS = (SERVERS, SESSIONS, ARRAYS)
# What people call each kind, and its short name in kubectl.
NOUNS = {names.SERVER: "server", names.SESSION: "session", names.ARRAY: "array", names.WORKLOAD: "workload"}
SHORT_NAMES = {names.SERVER: "srv", names.SESSION: "bs", names.ARRAY: "arr", names.WORKLOAD: "wa"}

_BY_NAME = {kind.name: kind for kind in (*ALL_KINDS, WORKLOADS)}


@dataclass(frozen=True)
class Stored:
    body: Json
    # The reference that the user typed, which may include the kind, as in `bs/train`.
    typed: str | None = None

    @property
    def kind(self) -> Kind:
        return _BY_NAME[self.body["kind"]]

    @property
    def is_server(self) -> bool:
        return self.kind is SERVERS

    @property
    def is_array(self) -> bool:
        return self.kind is ARRAYS

    @property
    def noun(self) -> str:
        return NOUNS[self.kind.name]

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def reference(self) -> str:
        return self.typed or self.name

    @property
    def namespace(self) -> str:
        return str(self.body["metadata"]["namespace"])

    @property
    def uid(self) -> str:
        return str(self.body["metadata"]["uid"])

    @property
    def spec(self) -> Json:
        return self.body.get("spec") or {}

    @property
    def request_spec(self) -> Json:
        """Its own spec, or for an array, that of each of its sessions."""
        return (self.spec.get("session") or {}) if self.is_array else self.spec

    @property
    def is_suspended(self) -> bool:
        """Whether its spec says so. An array's can say so in two places."""
        return bool(self.spec.get("suspend") or self.request_spec.get("suspend"))

    @property
    def raw_status(self) -> Json:
        return self.body.get("status") or {}

    @property
    def phase(self) -> str | None:
        return self.raw_status.get("phase")

    @property
    def is_current(self) -> bool:
        """Whether the operator wrote the status for the latest generation of the spec."""
        observed: int = self.raw_status.get("observedGeneration", -1)
        return self.phase is not None and observed >= self.body["metadata"]["generation"]

    @property
    def has_new_run(self) -> bool:
        """Whether `runId` has a value that the operator has yet to act on."""
        return bool(self.spec.get("runId")) and self.spec["runId"] != self.raw_status.get("runId")

    @property
    def is_finished(self) -> bool:
        """Whether it has succeeded or failed, and no edit is about to start it again."""
        return self.is_current and self.phase in ("Succeeded", "Failed")

    @property
    def is_stalled(self) -> bool:
        conditions = self.raw_status.get("conditions") or ()
        return any(each["type"] == "Stalled" and each["status"] == "True" for each in conditions)

    def identity(self) -> Json:
        return {"kind": self.kind.name, "namespace": self.namespace, "name": self.name}
