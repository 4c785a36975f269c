"""Short ways to write the pods of other controllers, and the WorkloadAssignment of some pods."""

from tests.unit.builders import NAMESPACE, accelerator, pod
from usher.api import names
from usher.model.workloads.requirements import common_template, requirement_of


def pending(name="train-0", **settings):
    """`settings` are those of `builders.pod`."""
    return pod(None, name=name, namespace=NAMESPACE, phase="Pending", **settings)


def workload(pods, *models, **spec):
    """`workload([pending(gpus=8)], "H100", "A100")`. Keywords are fields of the spec."""
    templates = {}
    for name, template in map(requirement_of, pods):
        templates.setdefault(name, []).append(template)
    choice = {"accelerator": accelerator(*models)} if models else {}
    requirements = [
        {"name": name, "replicas": len(each), "template": common_template(each)} | choice
        for name, each in templates.items()
    ]
    metadata = {"name": "train", "namespace": NAMESPACE, "uid": "uid-train", "generation": 1, "labels": {"a": "b"}}
    spec = {"requirements": requirements} | spec
    return {"apiVersion": names.API_VERSION, "kind": names.WORKLOAD, "metadata": metadata, "spec": spec}
