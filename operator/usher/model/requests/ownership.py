"""Checks what a pod says about the request that it belongs to. Whoever may create a pod can write anything in it."""

from usher.api.status import Assigned, RequestStatus
from usher.model.cluster.catalog import Catalog
from usher.model.cluster.node import Node
from usher.model.pods.occupant import Holder
from usher.model.pods.pod import Pod
from usher.model.requests import naming
from usher.model.requests.claimed_devices import charged_devices
from usher.model.requests.request import CPU, Request


def checked_holder(pod: Pod, request: Request | None) -> Holder | None:
    """Returns None if Usher did not make the pod. `request` is the one whose uid the pod names, if it still exists."""
    holder, slot = pod.holder, pod.slot
    if holder is None or slot is None:
        return None
    if request is None:
        # Only the pod is left to say whom it is charged to. The chart's admission policy protects what it says.
        return holder if pod.name.endswith(naming.pod_suffix(holder.uid, slot.attempt)) else None
    if (pod.namespace, pod.name) != (request.namespace, request.pod_name(slot)):
        return None
    return holder._replace(name=request.name, requester=request.requester)


def assigned_to(pod: Pod, status: RequestStatus | None) -> Assigned | None:
    """What a status says that one of its request's pods gets, unless the pod is of another attempt."""
    if not (status and pod.slot and status.attempt == pod.slot.attempt):
        return None
    return next((each.assigned for each in status.requirements if each.name == pod.slot.requirement), None)


def with_devices(holder: Holder, pod: Pod, status: RequestStatus | None, node: Node | None, catalog: Catalog) -> Holder:
    """Charges the devices that the pod really has, which include any that admission has added."""
    assigned = assigned_to(pod, status)
    model, count = (assigned.accelerator, assigned.count) if assigned else (holder.accelerator, 0)
    if assigned and assigned.own_claims and assigned.own_claims.count:
        model, count = charged_devices(assigned, catalog)
        holder = holder._replace(own_claims=assigned.own_claims.count)
    if held := catalog.devices_in(pod.footprint.cost):
        if not count:
            offered = (device.name for device in (node.devices if node else ()) if device.resource in held)
            model = next(offered, next(iter(held)) if model in ("", CPU) else model)
        count = max(count, sum(held.values()))
    return holder._replace(accelerator=model, devices=count)
