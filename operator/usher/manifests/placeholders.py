"""Builds the placeholder pods through which Usher drives an autoscaler.

A scale-up pod makes the autoscaler add a node, and a keep-node pod stops it from removing one. Neither contains
anything from a tenant's template.
"""

from usher.api import names
from usher.api.names import Json
from usher.manifests.claim_templates import add_claim, claim_template, device_request
from usher.manifests.metadata import NO_EVICTION
from usher.model.cluster.catalog import Pool
from usher.model.pods.pod import Pod
from usher.model.pods.pod_rules import REQUIRED
from usher.model.pods.resource_claims import MOST_DEVICES_PER_CLAIM
from usher.model.pods.resources import Resources, to_quantities
from usher.model.pods.selectors import HOSTNAME_LABEL
from usher.model.requests.naming import digest

PLACEHOLDER_LABEL = f"{names.GROUP}/placeholder-for"
POOL_LABEL = f"{names.GROUP}/pool"
ROLE_LABEL = f"{names.GROUP}/role"
# These label values have been released, so they keep the roles' earlier names.
SCALE_UP, KEEP_NODE = "asker", "keeper"

# A scale-up pod requests most of a node but not all, because a catalog's figures are often a little too high.
_NODE_SHARE = 0.75
# A placeholder expires this long after its pool's timeout, which outlasts the longest reservation. One that an
# uninstalled operator left behind then frees its node.
_SPARE_SECONDS = 3900
_LONGEST_DEADLINE = 2**31 - 1


def node_digest(pool: Pool) -> str:
    shape = sorted(pool.labels.items()), pool.listed_taints, sorted(pool.node.allocatable.items())
    return digest(repr((*shape, *(each.dra.device_class for each in pool.node.devices if each.dra))), 4)


def scale_up_prefix(uid: str, pool: Pool) -> str:
    """The prefix depends on what the pool's nodes look like, so that editing the pool replaces its scale-up pods."""
    return f"usher-{digest(uid)}-{pool.name}-{node_digest(pool)}-"


def build_scale_up_pod(
    name: str, namespace: str, uid: str, pool: Pool, image: str, load: Resources, *, assigns_ids: bool = False
) -> Json:
    """Builds a pod that stays unschedulable until the pool adds a node, since no two placeholders may share one."""
    pod = _placeholder(name, namespace, uid, pool, image, SCALE_UP, assigns_ids)
    # The pod requests at least as much of everything as the real pods will. Otherwise it could be scheduled on a node
    # that is too full for them, and no node would be added.
    needs = {resource: amount for resource, amount in load.items() if amount and resource != "pods"}
    for resource in pool.node.allocatable.keys() & {"cpu", "memory"}:
        needs[resource] = max(int(pool.node.allocatable[resource] * _NODE_SHARE), load.get(resource, 0))
    needs |= {device.resource: device.count for device in pool.node.devices}
    claimed = {device.resource for device in pool.node.devices if device.dra}
    quantities = to_quantities({resource: amount for resource, amount in needs.items() if resource not in claimed})
    pod["spec"]["containers"][0]["resources"] = {"requests": quantities, "limits": quantities}
    if claimed:
        add_claim(pod["spec"], pod["spec"]["containers"], name)
    apart = {
        "labelSelector": {"matchExpressions": [{"key": PLACEHOLDER_LABEL, "operator": "Exists"}]},
        "topologyKey": HOSTNAME_LABEL,
    }
    required = {key: value for device in pool.node.devices for key, value in device.node_selector}
    pod["spec"] |= {"nodeSelector": required | dict(pool.labels), "affinity": {"podAntiAffinity": {REQUIRED: [apart]}}}
    return pod


def build_scale_up_template(pod: Pod, pool: Pool) -> Json:
    """Builds the template of a scale-up pod's claim. The pod owns it, so that it goes when the pod does."""
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid, "controller": True}
    labels = {key: pod.footprint.labels[key] for key in (PLACEHOLDER_LABEL, POOL_LABEL)}
    metadata = {"name": pod.name, "namespace": pod.namespace, "labels": labels, "ownerReferences": [owner]}
    requests, left = [], MOST_DEVICES_PER_CLAIM
    for number, device in enumerate(pool.node.devices):
        if device.dra and (count := min(device.count, left)):
            requests.append(device_request(f"devices-{number}", device.dra.device_class, count))
            left -= count
    return claim_template(metadata, requests)


def build_keep_node_pod(
    name: str, namespace: str, uid: str, pool: Pool, image: str, node: str, *, assigns_ids: bool = False
) -> Json:
    """Builds a pod that keeps a node from being removed as empty, and keeps scale-up pods off it."""
    pod = _placeholder(name, namespace, uid, pool, image, KEEP_NODE, assigns_ids)
    # The pod skips the scheduler, so it needs no other toleration. GKE Autopilot refuses a GPU's on a pod without one.
    pod["spec"]["tolerations"] = [each for each in pod["spec"]["tolerations"] if each["effect"] == "NoExecute"]
    pod["spec"]["nodeName"] = node
    return pod


def _placeholder(name: str, namespace: str, uid: str, pool: Pool, image: str, role: str, assigns_ids: bool) -> Json:
    """`assigns_ids` says that admission chooses the user in this namespace, as OpenShift does."""
    user = {} if assigns_ids else {"runAsUser": 65535}
    tolerated = {(taint.key, taint.effect) for taint in pool.listed_taints}
    tolerated |= {(key, "NoSchedule") for device in pool.node.devices for key in device.taint_keys}
    container = {
        "name": "pause",
        "image": image,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": {PLACEHOLDER_LABEL: uid, POOL_LABEL: pool.name, ROLE_LABEL: role},
            "annotations": NO_EVICTION,
        },
        "spec": {
            "containers": [container],
            "tolerations": [{"key": key, "operator": "Exists", "effect": effect} for key, effect in sorted(tolerated)],
            "securityContext": {"runAsNonRoot": True, **user, "seccompProfile": {"type": "RuntimeDefault"}},
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "activeDeadlineSeconds": min(int(pool.timeout) + _SPARE_SECONDS, _LONGEST_DEADLINE),
            # With 0, the scheduler could give out the devices again before the kubelet has released them.
            "terminationGracePeriodSeconds": 1,
        },
    }
