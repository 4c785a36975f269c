"""Works out which card a node has, by reading every label that may name it and combining the results."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from usher.accelerators.instance_types import read_instance_type
from usher.accelerators.memory import likely_size, read_memory, size_among
from usher.accelerators.names import PARTIAL, Name, read_label, read_type
from usher.accelerators.resources import Family
from usher.accelerators.sources import GIB, INSTANCE_TYPE_LABELS, MEMORY_LABELS, MODEL_LABELS, ModelLabel

_NOT_MODEL_NAMES = frozenset(
    ("TRUE", "FALSE", "YES", "NO", "NONE", "NULL", "NA", "UNKNOWN", "DEFAULT", "PRESENT", "GRAPHICS", "ANY", "CPU")
)


def read_card(labels: Mapping[str, str], family: Family, product: str | None) -> Name:
    """Take the first known model that a label names, or else the first unknown one. `product` is read first."""
    found = [name for name in _names_in_labels(labels, family, product) if belongs_to(name, family)]
    named = [name for name in found if names_a_model(name)]
    model = next((name.model for name in named if name.row), named[0].model if named else "")
    agreeing = [name for name in found if name.model == model]
    return Name(
        model,
        size=next((name.size for name in agreeing if name.size), None),
        slice=next((name.slice for name in found if name.slice), ""),
        shared=any(name.shared for name in found),
    )


def reported_memory(labels: Mapping[str, str], family: Family) -> int | None:
    for label in MEMORY_LABELS:
        if label.key in labels and family in label.families and (amount := read_memory(labels[label.key], label.unit)):
            return amount
    return None


def with_reported_size(card: Name, reported: int | None) -> Name:
    """Fill in the size of a card whose name does not give it. Half of the model's memory or less is a slice."""
    if card.size or card.slice or reported is None:
        return card
    row = card.row
    if row is None:
        return replace(card, size=likely_size(reported))
    if size := size_among(reported, row.sizes):
        return replace(card, size=size)
    if reported <= row.sizes[0] * GIB / 2:
        return replace(card, slice=PARTIAL)
    # A figure above the model's largest size may be the sum over all cards, so ignore it. Trust a smaller one.
    return replace(card, size=likely_size(reported)) if reported < row.sizes[-1] * GIB else card


def _names_in_labels(labels: Mapping[str, str], family: Family, product: str | None) -> Iterator[Name]:
    if product:
        yield read_label(product)
    for label in MODEL_LABELS:
        if family in label.families and (value := _value_of(label, labels)):
            meaning = label.meanings.get(value.lower().removeprefix("0x"))
            name = read_label(meaning or value)
            if meaning or label.spells_models or name.row:
                yield name
    for key in INSTANCE_TYPE_LABELS:
        if key in labels and (implied := read_instance_type(labels[key])):
            yield implied


def _value_of(label: ModelLabel, labels: Mapping[str, str]) -> str | None:
    if label.key in labels or not label.value_in_key:
        return labels.get(label.key)
    prefix = f"{label.key}."
    values = [key.removeprefix(prefix) for key in labels if key.startswith(prefix)]
    # If one resource covers several models, a pod may get any of them, so the label identifies none.
    return values[0] if len(values) == 1 else None


def belongs_to(name: Name, family: Family) -> bool:
    row = name.row
    return row is None or (row.vendor, row.variant) == (family.vendor, family.variant)


def names_a_model(name: Name) -> bool:
    if name.row:
        return True
    is_a_word = len(name.model) > 1 and name.model.isascii() and not name.model.isdigit()
    # A name must mean the same when a user types it back.
    return is_a_word and name.model not in _NOT_MODEL_NAMES and read_type(name.model) == Name(name.model)
