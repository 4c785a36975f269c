"""Lets the many objects that hold equal values hold one and the same, which saves memory in a large cluster."""

from collections.abc import Hashable
from functools import lru_cache
from typing import TypeVar, cast

_Value = TypeVar("_Value", bound=Hashable)


def shared(value: _Value) -> _Value:
    """Returns an equal value that was seen lately, or else the given one. The value must be immutable."""
    return cast(_Value, _first_seen(value))


# Unlike `sys.intern`, this takes any type. It also forgets, where Python 3.12 keeps an interned string for ever.
@lru_cache(maxsize=1024, typed=True)
def _first_seen(value: Hashable) -> Hashable:
    return value
