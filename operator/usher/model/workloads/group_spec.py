"""Works out the spec that a WorkloadAssignment should have for its pods.

The spec changes as seldom as possible, because each change costs a write and a new decision. Pods that have yet to be
created are taken to be like those that exist, and a group that has its place keeps its spec while pods come and go.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from usher.api import names
from usher.api.names import Json
from usher.api.status import MAX_PODS, MAX_REQUIREMENTS, RequestStatus
from usher.model.pods.owner import Owner
from usher.model.requests.request import Request
from usher.model.workloads.members import Member
from usher.model.workloads.pod_group import GroupView, requirement_name
from usher.model.workloads.requirements import common_template

_MOST_OWNERS = 256


def placed_pods(status: RequestStatus) -> Mapping[str, Sequence[str]]:
    """By requirement, the uid of the pod in each place that the group holds."""
    is_placed = status.phase in ("Starting", "Running", "Stopping")
    return (status.group.placed if status.group and is_placed else None) or {}


def pods_without_place(group: GroupView, status: RequestStatus) -> list[Member]:
    listed = {uid for uids in placed_pods(status).values() for uid in uids}
    return [each for each in group.gated if each.uid not in listed]


def pods_that_may_join(waiting: Sequence[Member], placed: Mapping[str, Sequence[str]]) -> list[Member]:
    """Leaves out those with a bad annotation and those beyond a group's limits, so that they hold up no other."""
    counts, chosen = _pods_in_places(placed), list[Member]()
    room = MAX_PODS - counts.total()
    held = {name for name, uids in placed.items() if "" in uids}
    for member in sorted(waiting, key=lambda each: requirement_name(each, placed) not in held):
        name = requirement_name(member, placed)
        if len(chosen) < room and (name in counts or len(counts) < MAX_REQUIREMENTS) and not member.annotations.problem:
            counts[name] += 1
            chosen.append(member)
    return chosen


def _pods_in_places(placed: Mapping[str, Sequence[str]]) -> Counter[str]:
    return Counter(name for name, uids in placed.items() for uid in uids if uid)


def is_still_needed(request: Request, group: GroupView) -> bool:
    """A Job's WorkloadAssignment outlasts its pods, unless it only reports a problem of pods that have left it."""
    return bool(group.pods or (group.job and "problem" not in request.stored_spec))


def wanted_spec(group: GroupView, request: Request | None, status: RequestStatus) -> Json | None:
    """Returns None if no pod calls for a spec, so that one which exists stays as it is."""
    stored, waiting = request.stored_spec if request else {}, pods_without_place(group, status)
    if request and (placed := placed_pods(status)):
        return _while_placed(stored, waiting, placed)
    if not (size := group.needed_to_start(request.uid if request else "")) or not waiting:
        return None
    first = waiting[:size]
    replicas = _filled_up(Counter(requirement_name(each, ()) for each in first), size, stored)
    spec = {
        "user": stored.get("user") or first[0].user,
        "priority": first[0].annotations.priority,
        "preemptible": all(each.annotations.preemptible for each in first),
        "requirements": _requirements(replicas, stored, first, ()),
        "problem": _problem(waiting, replicas) or _unclear_size(waiting) or _unused_accelerators(first, size),
    }
    return {key: value for key, value in spec.items() if value not in (None, "")}


def _while_placed(stored: Json, waiting: Sequence[Member], placed: Mapping[str, Sequence[str]]) -> Json:
    """A problem stops all planning, so it is given only once no other pod is left to join."""
    joining, running = pods_that_may_join(waiting, placed), _pods_in_places(placed)
    replicas = running + Counter(requirement_name(each, placed) for each in joining)
    known = {each["name"]: each["replicas"] for each in stored["requirements"]}
    # A kind with no pod left stays while there is room for it, since it tells later pods the group's model.
    unused = sorted((name for name in placed if name in known), key=lambda name: not placed[name])
    kept = list(dict.fromkeys((*replicas, *unused)))[:MAX_REQUIREMENTS]
    # The number of pods of a known kind is left as it is, because the status says which pods are to be placed.
    wanted = {name: known.get(name) or replicas[name] for name in kept}
    spec = stored | {"requirements": _requirements(wanted, stored, joining, placed), "problem": None}
    if waiting and not joining:
        spec["problem"] = _problem(waiting, running + Counter(requirement_name(each, placed) for each in waiting))
    return {key: value for key, value in spec.items() if value is not None}


def _filled_up(replicas: Counter[str], size: int, stored: Json) -> Counter[str]:
    for each in stored.get("requirements", ()):
        if each["name"] in replicas:
            replicas[each["name"]] += max(min(each["replicas"] - replicas[each["name"]], size - replicas.total()), 0)
    replicas[replicas.most_common(1)[0][0]] += size - replicas.total()
    return replicas


def _requirements(
    replicas: Mapping[str, int], stored: Json, members: Iterable[Member], placed: Collection[str]
) -> list[Json]:
    """A group that is too large is cut down to what can be stored. Its problem says so."""
    entries = {each["name"]: each for each in stored.get("requirements", ())}
    new: dict[str, list[Json]] = {}
    for member in members:
        if member.gate and (name := requirement_name(member, placed)) not in entries:
            new.setdefault(name, []).append(member.gate.requirement)
    for name, alike in new.items():
        entries[name] = alike[0] | {"name": name, "template": common_template([each["template"] for each in alike])}
    in_use = [name for name in entries if name in replicas]
    return [entries[name] | {"replicas": min(replicas[name], MAX_PODS)} for name in sorted(in_use[:MAX_REQUIREMENTS])]


def _problem(waiting: Sequence[Member], replicas: Counter[str]) -> str | None:
    if problem := next((each.annotations.problem for each in waiting if each.annotations.problem), None):
        return problem
    if replicas.total() > MAX_PODS:
        return f"a group may have at most {MAX_PODS} pods, and this one has {replicas.total()}"
    if len(replicas) > MAX_REQUIREMENTS:
        return (
            f"a group may have at most {MAX_REQUIREMENTS} kinds of pod, and pods that differ in their resources, their"
            " rules for nodes or their volume claims are of different kinds"
        )
    return None


def _unclear_size(waiting: Sequence[Member]) -> str | None:
    if len(sizes := sorted({each.annotations.group_size or 0 for each in waiting})) > 1:
        return f"the annotation {names.GROUP_SIZE_ANNOTATION} is {sizes[0]} on some pods and {sizes[-1]} on others"
    return None


def _unused_accelerators(first: Sequence[Member], size: int) -> str | None:
    """A launcher may have the same annotation as its workers. But if no pod can use it, a limit was forgotten."""
    is_used = any(each.gate and "accelerator" in each.gate.requirement for each in first)
    if is_used or len(first) < size or not any(each.annotations.accelerators for each in first):
        return None
    return (
        f"the annotation {names.ACCELERATORS_ANNOTATION} has no effect, since no container has a limit on a device,"
        " such as nvidia.com/gpu: 1"
    )


def wanted_owners(group: GroupView, request: Request | None) -> tuple[Owner, ...]:
    """The controllers of a group can be replaced, as a JobSet's Jobs are. It must not be deleted with the old ones."""
    known = request.owners if request else ()
    live = sorted({each.owner for each in (*group.gated, *group.released)})[:_MOST_OWNERS]
    return tuple(live) if group.gated and not set(live) <= set(known) else known
