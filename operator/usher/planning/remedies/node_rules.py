"""Substitutions for a pod that is taken as written, which chooses its nodes by labels, tolerations and ports.

Usher's own requests name a model or an architecture instead, so none of these is offered for them.
"""

import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from usher.accelerators import by_nearest_strength, covers, wanted
from usher.api.names import Json
from usher.api.status import Action
from usher.model.cluster.node import ARCHITECTURE_LABEL, OS_LABEL
from usher.model.cluster.temporary_taints import is_temporary_taint
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.selectors import Taint
from usher.model.requests.request import Requirement
from usher.model.snapshot import Snapshot
from usher.model.wording import listed
from usher.planning.context import PlanContext
from usher.planning.remedies.edits import containers_of
from usher.planning.remedies.substitutions import Substitution, for_requirements
from usher.planning.search.options import options_for

# Edits the spec of a pod in place.
_Change = Callable[[Json], None]

# These sizes rank a change among the other remedies.
_DEVICE_TAINT, _SPELLING, _OTHER_MODEL, _NO_LABEL, _NO_PORTS, _NO_LABELS, _OTHER_TAINT = (
    0.02,
    0.05,
    0.45,
    0.5,
    0.55,
    0.6,
    0.7,
)
_MOST_MODELS, _MOST_KEYS, _MOST_TAINT_SETS = 6, 4, 4
# A slip of the keyboard is at least this like the right word. The names of two zones are too, so a value counts as
# misspelt only if no node has it.
_ALIKE = 0.75
# These taints keep nodes for the cluster itself.
_CLOSED_TAINTS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "CriticalAddonsOnly")


def node_selectors(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    if not requirement.is_as_written:
        return
    offer, selector = partial(_offer, context, requirement), requirement.template.pod["spec"].get("nodeSelector", {})
    keys = _likeliest_first(selector, context.snapshot)
    for key in keys:
        for action, size, new_key, value in _other_labels(key, selector[key], context.snapshot):
            old = selector[key] if new_key == key else f"{key}={selector[key]}"
            description = f"select {new_key}={value} instead of {old}"
            yield offer(action, description, size, partial(_select, key, new_key, value))
    for key in keys:
        description = f"remove {key} from the nodeSelector{_caveat([key])}"
        yield offer("RelaxNodeSelection", description, _NO_LABEL, partial(_unselect, [key]))
    if len(every := [key for key in selector if key != OS_LABEL]) > 1:
        description = f"remove {listed(every, most=3)} from the nodeSelector{_caveat(every)}"
        yield offer("RelaxNodeSelection", description, _NO_LABELS, partial(_unselect, every))


def node_affinities(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    if not requirement.is_as_written:
        return
    offer, spec = partial(_offer, context, requirement), requirement.template.pod["spec"]
    expressions = [each for term in _terms(spec) for each in term.get("matchExpressions", ())]
    keys = list(dict.fromkeys(each["key"] for each in expressions if each["key"] != OS_LABEL))
    for key in keys[:_MOST_KEYS]:
        values = [
            one for each in expressions if (each["key"], each["operator"]) == (key, "In") for one in each["values"]
        ]
        for action, size, new_key, value in _other_labels(key, values[0], context.snapshot) if values else ():
            if new_key == key and value not in values:
                description = f"let the node affinity accept {key}={value} too"
                yield offer(action, description, size, partial(_accept, key, value))
    for key in keys[:_MOST_KEYS]:
        description = f"remove {key} from the required node affinity{_caveat([key])}"
        yield offer("RelaxNodeSelection", description, _NO_LABEL, partial(_without_expressions, [key]))
    if len(keys) > 1:
        description = f"remove {listed(keys, most=3)} from the required node affinity{_caveat(keys)}"
        yield offer("RelaxNodeSelection", description, _NO_LABELS, partial(_without_expressions, keys))
    if any("matchFields" in term for term in _terms(spec)):
        yield offer("RelaxNodeSelection", "do without the required node affinity", _NO_LABELS, _without_affinity)


def tolerations(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    """Only the taint that goes with the pod's device is surely meant to be tolerated, so any other comes last."""
    if not requirement.is_as_written:
        return
    nodes_with, of_devices = Counter[tuple[Taint, ...]](), set[str]()
    for option in (one for each in requirement.candidates for one in options_for(each, context.snapshot)):
        own = option.device.taint_keys if option.device else ()
        of_devices.update(own)
        given = own if requirement.gets_device_settings else ()
        for group in option.groups:
            taints = tuple(
                taint
                for taint in group.traits.taints
                if not any(each.tolerates(taint) for each in requirement.profile.tolerations)
                and not (taint.key in given and taint.effect == "NoSchedule")
            )
            if taints and not any(is_temporary_taint(each.key) or each.key in _CLOSED_TAINTS for each in taints):
                nodes_with[taints] += len(group.members)

    def is_foreign(taints: Iterable[Taint]) -> bool:
        return any(each.key not in of_devices for each in taints)

    for taints in sorted(nodes_with, key=lambda each: (is_foreign(each), -nodes_with[each], each))[:_MOST_TAINT_SETS]:
        named = listed([f"{each.key}={each.value}".removesuffix("=") for each in taints], most=3)
        description = f"tolerate the taint{'s' if taints[1:] else ''} {named}"
        description += " (if its nodes are meant for such work)" if is_foreign(taints) else ""
        size = _OTHER_TAINT if is_foreign(taints) else _DEVICE_TAINT
        yield _offer(context, requirement, "AddToleration", description, size, partial(_tolerate, taints))


def host_ports(context: PlanContext, requirement: Requirement) -> Iterator[Substitution]:
    """A pod on the host's network would use its ports even if it did not list them."""
    ports = requirement.profile.footprint.host_ports
    if requirement.is_as_written and ports and not requirement.template.pod["spec"].get("hostNetwork"):
        numbers = listed([str(number) for number in sorted({each.port for each in ports})], most=3)
        description = f"do without the hostPort {numbers}"
        yield _offer(context, requirement, "RemoveHostPorts", description, _NO_PORTS, _without_host_ports)


def _offer(
    context: PlanContext, requirement: Requirement, action: Action, description: str, size: float, change: _Change
) -> Substitution:
    names = (requirement.name,)
    description += for_requirements(context, names)
    return Substitution(action, names, description, size, lambda needs: change(needs["template"]["spec"]))


def _caveat(keys: Iterable[str]) -> str:
    return " (if the image runs on other architectures)" if ARCHITECTURE_LABEL in keys else ""


def _label_values(snapshot: Snapshot) -> dict[str, set[str]]:
    memo = snapshot.node_index.memo
    if "label values" not in memo:
        values: dict[str, set[str]] = {}
        existing = (state.node for state in snapshot.node_index.nodes.values())
        for node in (*existing, *(pool.node for pool in snapshot.catalog.pools.values())):
            for key, value in node.labels.items():
                values.setdefault(key, set()).add(value)
        memo["label values"] = values
    found: dict[str, set[str]] = memo["label values"]
    return found


def _likeliest_first(selector: Json, snapshot: Snapshot) -> list[str]:
    """A label that no node has is surely in the way. The operating system is never changed."""
    keys = (key for key in selector if key != OS_LABEL)
    return sorted(keys, key=lambda key: selector[key] in _label_values(snapshot).get(key, ()))[:_MOST_KEYS]


def _other_labels(key: str, value: str, snapshot: Snapshot) -> Iterator[tuple[Action, float, str, str]]:
    """Yields the labels that were probably meant, and for a label that names a model, those of the other models."""
    known = _label_values(snapshot)
    values = known.get(key, set())
    if not values:
        for other in _spelt_like(key, [each for each in known if value in known[each]]):
            yield "RelaxNodeSelection", _SPELLING, other, value
    elif (model := wanted(value)).known:
        models = {each: wanted(each) for each in values - {value}}
        alike = [each for each, other in models.items() if other.known and other.vendor == model.vendor]
        for other in by_nearest_strength(value, alike)[:_MOST_MODELS]:
            is_meant = value not in values and covers(model.name, models[other].name)
            yield "UseAccelerator", _SPELLING if is_meant else _OTHER_MODEL, key, other
    elif value not in values and key != ARCHITECTURE_LABEL:
        for other in _spelt_like(value, values):
            yield "RelaxNodeSelection", _SPELLING, key, other


def _spelt_like(typed: str, words: Iterable[str]) -> list[str]:
    by_lower_case = {word.lower(): word for word in sorted(words)}
    return [by_lower_case[each] for each in difflib.get_close_matches(typed.lower(), by_lower_case, 1, _ALIKE)]


def _select(old_key: str, key: str, value: str, spec: Json) -> None:
    spec["nodeSelector"].pop(old_key, None)
    spec["nodeSelector"][key] = value


def _unselect(keys: Iterable[str], spec: Json) -> None:
    for key in keys:
        spec["nodeSelector"].pop(key, None)


def _terms(spec: Json) -> list[Json]:
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {})
    return list(required.get("nodeSelectorTerms", ()))


def _accept(key: str, value: str, spec: Json) -> None:
    for expression in (each for term in _terms(spec) for each in term.get("matchExpressions", ())):
        if (expression["key"], expression["operator"]) == (key, "In"):
            expression["values"].append(value)


def _without_expressions(keys: list[str], spec: Json) -> None:
    for term in _terms(spec):
        expressions = term.pop("matchExpressions", ())
        if kept := [each for each in expressions if each["key"] not in keys]:
            term["matchExpressions"] = kept
        elif expressions and not term.get("matchFields"):
            # An empty term would match no node, while this one was to match them all.
            _without_affinity(spec)
            return


def _without_affinity(spec: Json) -> None:
    spec["affinity"]["nodeAffinity"].pop(REQUIRED, None)


def _tolerate(taints: Iterable[Taint], spec: Json) -> None:
    for key, value, effect in taints:
        which = {"operator": "Equal", "value": value} if value else {"operator": "Exists"}
        spec.setdefault("tolerations", []).append({"key": key, **which, "effect": effect})


def _without_host_ports(spec: Json) -> None:
    for container in containers_of({"spec": spec}):
        container.pop("ports", None)
