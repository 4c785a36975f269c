"""The simulation with Dynamic Resource Allocation: it also plays the claim controller and the scheduler's allocator."""

import itertools
import math

from tests.unit import builders as build
from tests.unit.scheduling.simulation import Simulation
from usher.accelerators import claim_selector, read_slice
from usher.manifests.claim_templates import build_claim_templates
from usher.sandbox import slices

CLASS = "gpu.nvidia.com"
CLASS_QUOTA = f"{CLASS}.deviceclass.resource.k8s.io/devices"
CLASSES = slices.device_classes([slices.NVIDIA])
_PRODUCTS = {"H100": "NVIDIA H100 80GB HBM3", "L4": "NVIDIA L4", "T4": "Tesla T4"}


def cards(model, count):
    return slices.nvidia(_PRODUCTS[model], count)


def dra_node(name, *published, **settings):
    """A node and its slices. `dra_node("a", cards("H100", 8))`. `settings` are those of `build.node`."""
    return [build.node(name, **settings), *slices.resource_slices(name, published)]


def device_request(count=1, device_class=CLASS, selector=None, **fields):
    selectors = {"selectors": [{"cel": {"expression": selector}}]} if selector else {}
    return {"deviceClassName": device_class, "count": count} | selectors | fields


def claim_template(name, *requests, namespace=build.NAMESPACE):
    metadata = {"name": name, "namespace": namespace, "uid": f"template-{name}"}
    return {"kind": "ResourceClaimTemplate", "metadata": metadata, "spec": {"spec": _claim_spec(requests)}}


def claim(name, *requests, on=None, devices=(), namespace=build.NAMESPACE, **result):
    """With `on`, it has been given these devices of that node."""
    metadata = {"name": name, "namespace": namespace, "uid": f"claim-{name}"}
    status = {"allocation": _allocation(on, devices, **result)} if on else {}
    return {"kind": "ResourceClaim", "metadata": metadata, "spec": _claim_spec(requests), "status": status}


def made_for(pod_uid, body, name_in_pod="own"):
    """Marks a claim as the one that Kubernetes has made for a pod from a template."""
    body["metadata"] |= {
        "annotations": {"resource.kubernetes.io/pod-claim-name": name_in_pod},
        "ownerReferences": [{"kind": "Pod", "uid": pod_uid, "controller": True}],
    }
    return body


def using(template=None, *, claim=None):
    """A pod template with one claim of its own."""
    source = {"resourceClaimName": claim} if claim else {"resourceClaimTemplateName": template}
    return build.template(cpu=1, resourceClaims=[{"name": "own"} | source])


def _claim_spec(requests):
    forms = ({"firstAvailable": each} if isinstance(each, list) else {"exactly": each} for each in requests)
    return {"devices": {"requests": [{"name": f"r{number}"} | each for number, each in enumerate(forms)]}}


def _allocation(node, devices, **result):
    results = [{"driver": slices.NVIDIA, "pool": node, "device": each} | result for each in devices]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    return {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}


def flat(objects):
    return [one for each in objects for one in (each if isinstance(each, list) else [each])]


class DraSimulation(Simulation):
    """A pod's claim is allocated as the pod is created. It fails the test if the node has too few free devices."""

    def __init__(self, *objects):
        # How long a claim outlasts its pod, and when each of those that do will be gone.
        self.claim_lag, self._freed_at, self._numbers = 0, {}, itertools.count()
        super().__init__(*CLASSES, *objects)

    def add(self, *bodies):
        return super().add(*flat(bodies))

    def ask(self, body):
        world = build.World()
        world.snapshot = self.state.snapshot
        return world.ask(body)

    def free(self, node, resource=build.GPU):
        return self.state.snapshot.node_index.nodes[node].free[resource]

    def run(self, seconds=0.0):
        end = self.now + seconds
        while self._freed_at or (self.claim_lag and self.now < end):
            if (due := min(self._freed_at.values(), default=math.inf)) <= self.now:
                name = next(name for name, moment in self._freed_at.items() if moment == due)
                del self._freed_at[name]
                self.delete(name)
            elif self.now >= end:
                break
            else:
                super().run(min(due - self.now, end - self.now, self.claim_lag))
        return super().run(max(end - self.now, 0))

    def _put_pod(self, body):
        is_new = body["metadata"]["name"] not in self.pods
        super()._put_pod(body)
        for reference in body["spec"].get("resourceClaims", ()) if is_new else ():
            if template := reference.get("resourceClaimTemplateName"):
                self._allocate(body, reference["name"], self._template(body["metadata"]["namespace"], template))

    def _remove_pod(self, name):
        uid = self.pods[name]["metadata"]["uid"]
        super()._remove_pod(name)
        for key, body in list(self.objects.items()):
            if uid in (each["uid"] for each in body["metadata"].get("ownerReferences", ())):
                if self.claim_lag:
                    self._freed_at[key[2]] = self.now + self.claim_lag
                else:
                    self.delete(key[2])

    def _template(self, namespace, name):
        made = (one for each in self.requests.values() for one in build_claim_templates(each.request, each.status))
        own = self.objects.get(("ResourceClaimTemplate", namespace, name))
        return own or next(each for each in made if each["metadata"]["name"] == name)

    def _allocate(self, pod, name_in_pod, template):
        node, metadata = pod["spec"]["nodeName"], pod["metadata"]
        (request,) = (each["exactly"] for each in template["spec"]["spec"]["devices"]["requests"])
        free = self._free_devices(node)
        if name_in_pod != "own":
            selector = request["selectors"][0]["cel"]["expression"]
            free = [each for each in free if claim_selector([each.device]) in selector]
        assert len(free) >= request["count"], f"{metadata['name']} is on devices that are not free"
        devices = [each.name for each in free[: request["count"]]]
        made = claim(f"claim-{next(self._numbers)}", request, on=node, devices=devices, namespace=metadata["namespace"])
        self.add(made_for(metadata["uid"], made, name_in_pod))

    def _free_devices(self, node):
        bodies = self.objects.values()
        allocations = (each.get("status", {}).get("allocation") for each in bodies if each["kind"] == "ResourceClaim")
        taken = {(one["pool"], one["device"]) for each in allocations if each for one in each["devices"]["results"]}
        published = (read_slice(each) for each in bodies if each["kind"] == "ResourceSlice")
        devices = (one for each in published if each.node == node for one in each.devices)
        return [each for each in devices if (node, each.name) not in taken and not each.taints]
