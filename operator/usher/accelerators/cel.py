"""The CEL with which a claim selects devices. Every text enters an expression through `literal`."""

import re
from collections.abc import Iterable

Value = str | int | bool

_NEEDS_ESCAPE = re.compile(r"[^A-Za-z0-9 ._/+-]")


def literal(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return f'"{_NEEDS_ESCAPE.sub(_escaped, value)}"'


def _escaped(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def is_of_driver(driver: str) -> str:
    return f"device.driver == {literal(driver)}"


def has_attribute(driver: str, key: str, value: Value, *, equal: bool = True) -> str:
    """A missing attribute counts as empty. To read it plainly would be an error, which fails the whole allocation."""
    return f'{_entry("attributes", driver, key)}.orValue("") {"==" if equal else "!="} {literal(value)}'


def has_capacity(driver: str, key: str, quantity: str) -> str:
    """A missing capacity counts as zero."""
    return f'{_entry("capacity", driver, key)}.orValue(quantity("0")).compareTo(quantity({literal(quantity)})) == 0'


def _entry(table: str, driver: str, key: str) -> str:
    domain, _, name = key.rpartition("/")
    return f"device.{table}[{literal(domain or driver)}][?{literal(name)}]"


def any_of(expressions: Iterable[str]) -> str:
    distinct = sorted(set(expressions))
    return distinct[0] if len(distinct) == 1 else " || ".join(f"({each})" for each in distinct)
