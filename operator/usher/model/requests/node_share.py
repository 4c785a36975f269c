"""Prepares the template of a requirement with `nodeShare`, and gives its pod the share once a node is chosen."""

from collections.abc import Mapping

from usher.api.quantity import to_amount
from usher.model.pods.footprint import Footprint
from usher.model.pods.resources import Resources
from usher.model.requests.request import Template
from usher.model.requests.template import as_text, copy_of, template_digest

_MI, _GI = 2**20, 2**30
# A share is rounded down to a multiple of these, and is never less.
_STEPS = {"cpu": 100, "memory": 128 * _MI}
SHARED_RESOURCES = tuple(_STEPS)
# A pod that falls back to the CPU keeps these amounts if it names no shape. They are those of the built-in Standard.
_WITHOUT_SHAPE = {"cpu": "2", "memory": "8Gi"}
_SIDES = ("requests", "limits")


def with_shared_resources(template: Template, unshaped: Template, shape: Mapping[str, str]) -> Template:
    """Marks the CPU and memory that the user has left unset as the node's to decide.

    They get the shape's amounts meanwhile, because a ResourceQuota can refuse the dry run of a pod that has none.
    """
    spec = unshaped.pod["spec"]
    holders = (spec["containers"][unshaped.device_container], spec)
    given = {name for each in holders for side in _SIDES for name in each.get("resources", {}).get(side, {})}
    if not (shared := tuple(name for name in SHARED_RESOURCES if name not in given)):
        return template
    pod = copy_of(template.pod)
    resources = pod["spec"]["containers"][template.device_container].setdefault("resources", {})
    for side in _SIDES:
        resources.setdefault(side, {}).update({name: shape.get(name, _WITHOUT_SHAPE[name]) for name in shared})
    return template._replace(pod_text=as_text(pod), digest=template_digest(pod), shared_resources=shared)


def with_share(footprint: Footprint, template: Template, share: Resources) -> tuple[Footprint, Resources]:
    """Returns the pod's footprint with its share of a node, and the part of that for the container with the devices.

    Sidecars and a runtime's overhead come out of the share, so that a node's devices can all be used.
    """
    interim = template.pod["spec"]["containers"][template.device_container]["resources"]["requests"]
    cost, limits, own = dict(footprint.cost), dict(footprint.limits), {}
    for name in template.shared_resources:
        replaced = to_amount(name, interim[name])
        others = max(cost.get(name, 0) - replaced, 0)
        own[name] = _rounded(name, share[name] - others)
        cost[name] = others + own[name]
        limits[name] = max(limits.get(name, 0) - replaced, 0) + own[name]
    return footprint._replace(cost=cost, limits=limits), own


def _rounded(resource: str, amount: int) -> int:
    step = _GI if resource == "memory" and amount >= 16 * _GI else _STEPS[resource]
    return max(amount // step * step, _STEPS[resource])
