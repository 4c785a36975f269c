"""Other controllers' workloads with the gate `usher.dev/assignment`, and what can be seen of their pods."""

from tests.cluster.harness.manifests import template
from usher.api import names

GATE = {"name": names.ASSIGNMENT_GATE}


def gated(gpus=1, *, annotations=None, spec=None, **settings):
    """A pod template. The keys of `annotations` are without `usher.dev/`, and `settings` are its script."""
    made = template(requests={"nvidia.com/gpu": gpus} if gpus else {}, **settings)
    made["metadata"]["annotations"] |= {f"usher.dev/{key}": value for key, value in (annotations or {}).items()}
    made["spec"] |= {"schedulingGates": [GATE]} | (spec or {})
    return made


def job(name, pod, pods=1, **spec):
    pod = pod | {"spec": pod["spec"] | {"restartPolicy": "Never"}}
    spec = {"parallelism": pods, "completions": pods, "backoffLimit": 0, "template": pod} | spec
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def replicated(kind, name, pod, replicas=1, **spec):
    """A Deployment or a StatefulSet."""
    pod = pod | {"metadata": pod["metadata"] | {"labels": {"app": name}}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod} | spec
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def is_gated(pod):
    return GATE in pod["spec"].get("schedulingGates", ())


def running(cluster, owner):
    return [pod for pod in cluster.pods(owner, live=True) if pod["status"]["phase"] == "Running"]


def until_running(cluster, owner, count, but=()):
    def probe():
        pods = [pod for pod in running(cluster, owner) if pod["metadata"]["name"] not in but]
        return pods if len(pods) == count else None

    return cluster.wait_for(probe, f"{count} running pods of {owner}")


def assignment(cluster, owner, **wanted):
    """Waits for the one WorkloadAssignment of an owner to have this status, and returns the whole object."""

    def find():
        return [each for each in cluster.list("wa") if each["metadata"]["ownerReferences"][0]["name"] == owner]

    (found,) = cluster.wait_for(find, f"the WorkloadAssignment of {owner}")
    return found | {"status": cluster.wait_for_status("wa", found["metadata"]["name"], **wanted)}


def events_about(cluster, name):
    return [each for each in cluster.list("event") if each["involvedObject"]["name"] == name]
