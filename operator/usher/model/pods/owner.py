"""An object that owns another, as an owner reference names it."""

from typing import NamedTuple

from usher.api.names import Json


class Owner(NamedTuple):
    api_version: str
    kind: str
    name: str
    uid: str

    @property
    def is_job(self) -> bool:
        return (self.api_version, self.kind) == ("batch/v1", "Job")

    def to_json(self) -> Json:
        return {"apiVersion": self.api_version, "kind": self.kind, "name": self.name, "uid": self.uid}


def owners_of(metadata: Json) -> tuple[Owner, ...]:
    return tuple(map(_read, metadata.get("ownerReferences") or ()))


def controller_reference(metadata: Json) -> Json:
    """It is empty if the object has no controller."""
    return next((each for each in metadata.get("ownerReferences") or () if each.get("controller")), {})


def controller_of(metadata: Json) -> Owner | None:
    return _read(reference) if (reference := controller_reference(metadata)) else None


def _read(reference: Json) -> Owner:
    return Owner(reference["apiVersion"], reference["kind"], reference["name"], reference["uid"])
