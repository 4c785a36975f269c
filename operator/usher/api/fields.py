"""The base model and the field types that all kinds share."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, Self, get_args

import durationpy
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from usher.api import quantity
from usher.api.durations import to_duration as to_duration
from usher.api.formats import MustBe, one_of
from usher.api.names import Json
from usher.api.shared_values import shared
from usher.api.unsafe_characters import UNSAFE_CHARACTERS as UNSAFE_CHARACTERS

MESSAGE_LENGTH = 1024
_LONGEST_SECONDS = 100 * 365 * 86400.0


class Model(BaseModel):
    """Immutable, camelCase on the wire, and described by its docstrings."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def model_post_init(self, context: Any, /) -> None:
        # Nothing asks which fields were given, and the set of their names would take more memory than the values.
        self.model_fields_set.clear()

    def but(self, **changes: Any) -> Self:
        if changes.get("message"):
            changes["message"] = one_line(changes["message"])
        changed = self.model_copy(update=changes)
        changed.model_fields_set.clear()
        return changed

    def to_json(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def explain(error: ValidationError, root: str = "spec") -> str:
    """The first thing wrong, with the path of its field."""
    first = error.errors(include_url=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    return f"{root}{path}: {first['msg'].removeprefix('Value error, ')}"


def one_line(text: str, length: int = MESSAGE_LENGTH) -> str:
    """Text that is safe to print and short enough to store."""
    text = UNSAFE_CHARACTERS.sub(" ", text)
    return text if len(text) <= length else text[: length - 1] + "…"


@lru_cache(maxsize=1024)
def seconds(duration: str) -> float:
    return min(float(durationpy.from_str(duration).total_seconds()), _LONGEST_SECONDS)


def to_instant(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp.upper()).timestamp()


def to_timestamp(instant: float) -> str:
    precision = "milliseconds" if instant % 1 else "seconds"
    # Half a millisecond keeps a float just below its value from being cut to the one before.
    return datetime.fromtimestamp(instant + 0.0005, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


class AnyCase:
    """Marks a Literal whose values may be typed in any letter case, or by another name."""

    def __init__(self, *, in_every_request: bool = False, **aliases: str) -> None:
        """A rule runs on every write, the status's too. So a field that every request has gets no rule."""
        self._in_every_request, self._aliases = in_every_request, aliases

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        self._names = [*get_args(source), *self._aliases]
        canonical = {name.lower(): self._aliases.get(name, name) for name in self._names}
        validator = BeforeValidator(lambda value: canonical.get(str(value).lower(), value))
        return validator.__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Json:
        pattern = f"^(?i)({'|'.join(self._names)})$"
        # A value that is too long would be refused for that alone, with no word of the right ones.
        text = {"type": "string", "maxLength": 63}
        if self._in_every_request:
            return text | one_of(self._names, {"pattern": pattern})
        return MustBe(f"{', '.join(self._names[:-1])} or {self._names[-1]}").marked(text | {"pattern": pattern})


def rules(*validations: Json) -> Json:
    return {"x-kubernetes-validations": list(validations)}


def items(most: int, *, key: str | None = None) -> Any:
    """A bounded list, left out when it is empty. With a key it is a map-list, whose keys must differ."""
    listing: Json = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]} if key else {}
    return Field(max_length=most, json_schema_extra=listing, exclude_if=lambda value: not value)


@lru_cache(maxsize=8192)
def _readable_quantity(value: str) -> str:
    quantity.to_amount("", value)
    return value


def _readable_instant(value: object) -> float:
    if not isinstance(value, (str, float, int)):
        raise ValueError("must be a time, such as 2027-01-09T08:00:00Z")
    return round(to_instant(value) if isinstance(value, str) else value, 3)


# This marks a field whose value is equal in many objects. The value must be hashable.
SHARED = AfterValidator(shared)

Text = Annotated[str, StringConstraints(max_length=253)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=253)]
ShortName = Annotated[str, StringConstraints(min_length=1, max_length=63)]
DnsLabel = Annotated[
    str,
    StringConstraints(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"),
    MustBe("lower-case letters and digits, with '-' only between them, such as gpu-worker"),
]
DnsName = Annotated[
    str,
    StringConstraints(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"),
    MustBe("lower-case letters and digits, with '-' or '.' only between them, such as fast-ssd"),
]
LabelKey = Annotated[
    str,
    StringConstraints(max_length=317, pattern=r"^([a-z0-9.-]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"),
    MustBe("a name with an optional prefix, and no value, such as topology.kubernetes.io/zone or nvidia.com/gpu"),
]
LabelValue = Annotated[
    str,
    # A rule's estimated cost grows with its pattern's length, and a session can hold 32,768 of these.
    StringConstraints(max_length=63, pattern=r"^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$"),
    MustBe("a label value: letters and digits, with '-', '_' or '.' only between them, such as us-east1-b"),
]
Labels = Annotated[dict[str, LabelValue], Field(max_length=64)]
Image = Annotated[str, StringConstraints(min_length=1, max_length=512)]
Message = Annotated[str, StringConstraints(max_length=MESSAGE_LENGTH), BeforeValidator(lambda text: one_line(text))]
Duration = Annotated[
    str,
    StringConstraints(max_length=32, pattern=r"^(0|([0-9]{1,9}(\.[0-9]+)?(ms|s|m|h))+)$"),
    MustBe("a duration in h, m, s or ms, such as 90s or 1h30m; a day is 24h"),
]
_Amount = Annotated[str, BeforeValidator(str), AfterValidator(_readable_quantity)]
_INT_OR_STRING = WithJsonSchema(
    {
        "x-kubernetes-int-or-string": True,
        "anyOf": [{"type": "integer"}, {"type": "string"}],
        "pattern": quantity.PATTERN,
        "maxLength": 64,
        "minimum": 0,
    }
)
Quantity = Annotated[
    _Amount,
    _INT_OR_STRING,
    MustBe("a quantity with no space and no B, such as 2, 500m or 80Gi; put a fraction in quotes"),
]
# Memory or storage. As in Kubernetes, a bare number is a number of bytes.
Size = Annotated[
    _Amount,
    _INT_OR_STRING,
    MustBe("a size in Ki, Mi, Gi or Ti (or k, M, G or T), with no space and no B, such as 80Gi"),
]
Quantities = Annotated[dict[str, Quantity], Field(max_length=64)]
# Seconds since 1970 in the code, RFC 3339 on the wire.
Instant = Annotated[
    float,
    BeforeValidator(_readable_instant),
    PlainSerializer(to_timestamp),
    WithJsonSchema({"type": "string", "format": "date-time", "maxLength": 40}),
]


class Condition(Model):
    """A standard Kubernetes condition."""

    type: ShortName
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: ShortName
    """Why, as one word."""
    message: Message = ""
    """Why, for people."""
    last_transition_time: Instant
    """When `status` last changed."""
    observed_generation: int | None = None
    """The generation that it speaks of."""


Conditions = Annotated[tuple[Condition, ...], items(8, key="type")]
