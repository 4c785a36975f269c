"""Carries an edit of a reduced pod over to the template that the pod was made from, or to the pod itself.

The two differ. The template has fields that were left out, and lacks what admission and its controller added. So each
change is found again by names and keys, and an edit of something that the template does not have is refused.
"""

from collections.abc import Callable, Iterator

from usher.api.names import Json
from usher.model.pods.pod_rules import REQUIRED
from usher.model.requests.template import copy_of

_SIDES = ("requests", "limits")


class _NotInTemplate(Exception):
    pass


def carried_over(before: Json, after: Json, template: Json) -> Json | None:
    """Returns an edited copy of the template, or None if the edit is of something that was added to the pod later."""
    edited = copy_of(template)
    try:
        for carry in _PARTS:
            carry(before["spec"], after["spec"], edited["spec"])
    except _NotInTemplate:
        return None
    return edited


def _changed_by_name(before: Json, after: Json, target: Json, field: str) -> Iterator[tuple[Json, Json, Json]]:
    for old, new in zip(before.get(field) or (), after.get(field) or (), strict=True):
        if old != new:
            own = next((each for each in target.get(field) or () if each.get("name") == old.get("name")), None)
            if own is None:
                raise _NotInTemplate
            yield old, new, own


def _containers(before: Json, after: Json, target: Json) -> None:
    for field in ("containers", "initContainers"):
        for old, new, own in _changed_by_name(before, after, target, field):
            _resources(old, new, own)
            for port in (own.get("ports") or ()) if old.get("ports") and not new.get("ports") else ():
                port.pop("hostPort", None)
                port.pop("hostIP", None)


def _resources(before: Json, after: Json, target: Json) -> None:
    old, new = before.get("resources") or {}, after.get("resources") or {}
    if old == new:
        return
    written = target.get("resources") or {}
    own = {side: dict(written.get(side) or {}) for side in _SIDES}
    for side in _SIDES:
        for name, amount in (new.get(side) or {}).items():
            # A request that the template leaves to follow its limit still follows it.
            follows = name in own["limits"] and name not in own[side] and amount == new.get("limits", {}).get(name)
            if amount != (old.get(side) or {}).get(name) and not (side == "requests" and follows):
                own[side][name] = str(amount)
    target["resources"] = written | {side: amounts for side, amounts in own.items() if amounts}


def _node_selector(before: Json, after: Json, target: Json) -> None:
    old, new = before.get("nodeSelector") or {}, after.get("nodeSelector") or {}
    if old == new:
        return
    own = target.pop("nodeSelector", None) or {}
    if any(key not in own for key, _ in old.items() - new.items()):
        raise _NotInTemplate
    kept = {key: value for key, value in own.items() if key in new or key not in old}
    if selector := kept | dict(sorted(new.items() - old.items())):
        target["nodeSelector"] = selector


def _tolerations(before: Json, after: Json, target: Json) -> None:
    if added := (after.get("tolerations") or [])[len(before.get("tolerations") or ()) :]:
        target["tolerations"] = [*(target.get("tolerations") or ()), *added]


def _affinity(before: Json, after: Json, target: Json) -> None:
    for field in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
        old, new, own = ((each.get("affinity") or {}).get(field) or {} for each in (before, after, target))
        if old.get(REQUIRED) == new.get(REQUIRED):
            continue
        # The pod of a DaemonSet has another node affinity than its template.
        if not own.get(REQUIRED) or (field == "nodeAffinity" and own[REQUIRED] != old.get(REQUIRED)):
            raise _NotInTemplate
        if new.get(REQUIRED):
            own[REQUIRED] = new[REQUIRED]
        else:
            del own[REQUIRED]
            _remove_if_empty(target["affinity"], field)
            _remove_if_empty(target, "affinity")


def _spread(before: Json, after: Json, target: Json) -> None:
    field = "topologySpreadConstraints"
    if before.get(field) == after.get(field):
        return
    # A pod may have only one constraint for each such pair.
    old, new, own = (
        {(one.get("topologyKey"), one.get("whenUnsatisfiable")): one for one in each.get(field) or ()}
        for each in (before, after, target)
    )
    for key, constraint in old.items():
        if key not in own and constraint != new.get(key):
            raise _NotInTemplate
        if key not in new:
            del own[key]
        elif constraint != new[key]:
            own[key].update({name: value for name, value in new[key].items() if constraint.get(name) != value})
    target[field] = list(own.values())
    _remove_if_empty(target, field)


def _volumes(before: Json, after: Json, target: Json) -> None:
    for _, new, own in _changed_by_name(before, after, target, "volumes"):
        if "ephemeral" not in new or "ephemeral" not in own:
            raise _NotInTemplate
        resources = new["ephemeral"]["volumeClaimTemplate"]["spec"]["resources"]
        own["ephemeral"]["volumeClaimTemplate"]["spec"]["resources"] = resources


def _remove_if_empty(parent: Json, key: str) -> None:
    if not parent[key]:
        del parent[key]


# Each takes the spec before the edit, the spec after it, and the spec to change.
_PARTS: tuple[Callable[[Json, Json, Json], None], ...] = (
    _containers,
    _resources,
    _node_selector,
    _tolerations,
    _affinity,
    _spread,
    _volumes,
)
