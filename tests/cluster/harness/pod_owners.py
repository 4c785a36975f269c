"""A gated pod template, and an object of any kind that holds it."""

from copy import deepcopy

from tests.cluster.harness import template
from tests.cluster.harness.gated import GATE
from tests.cluster.harness.workload_examples import API_VERSIONS
from usher.api import names

GPU = {"nvidia.com/gpu": 1}


def work(*, requests=GPU, gates=(GATE,), user=None, labels=None, annotations=None, script=None, **spec):
    made = template(requests=requests, **script or {})
    made["metadata"]["annotations"] |= (annotations or {}) | ({} if user is None else {names.USER_ANNOTATION: user})
    made["metadata"]["labels"] = labels or {}
    made["spec"] |= {"schedulingGates": list(gates)} | spec
    return made


def owner(kind, pods, name="work", **spec):
    """An object of that kind, whose pods have this template. A second template, if it has one, is harmless."""
    pods, harmless, app = deepcopy(pods), template(), {"app": name}
    if kind == "Pod":
        return pods | {"apiVersion": "v1", "kind": kind, "metadata": pods["metadata"] | {"name": name}}
    pods["metadata"]["labels"] |= app
    once = {"template": pods | {"spec": pods["spec"] | {"restartPolicy": "Never"}}}
    ray = {"headGroupSpec": {"template": harmless}, "workerGroupSpecs": [{"template": harmless}, {"template": pods}]}
    replicas = {"Master": {"template": harmless}, "Worker": {"template": pods}}
    api_version, base = {
        "ReplicationController": ("v1", {"template": pods}),
        "Job": ("batch/v1", once),
        "CronJob": ("batch/v1", {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": once}}),
        "JobSet": ("", {"replicatedJobs": [{"template": {"spec": each}} for each in ({"template": harmless}, once)]}),
        "PyTorchJob": ("", {"pytorchReplicaSpecs": replicas}),
        "TFJob": ("", {"tfReplicaSpecs": replicas}),
        "RayCluster": ("", ray | {"headGroupSpec": {"template": pods}, "workerGroupSpecs": []}),
        "RayJob": ("", {"rayClusterSpec": ray}),
    }.get(kind, ("apps/v1", {"selector": {"matchLabels": app}, "template": pods}))
    base |= {"serviceName": name} if kind == "StatefulSet" else {}
    return {
        "apiVersion": api_version or API_VERSIONS[kind],
        "kind": kind,
        "metadata": {"name": name},
        "spec": base | spec,
    }
