"""The manifests of examples/workloads, and stand-ins for the CRDs of other projects."""

from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parents[3] / "examples/workloads"
API_VERSIONS = {
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "PyTorchJob": "kubeflow.org/v1",
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "TFJob": "kubeflow.org/v1",
}


def example(name):
    return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())


def templates_in(value):
    """Every pod template in a manifest, in order."""
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        return [value]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [template for child in children for template in templates_in(child)]


def install_other_kinds(cluster):
    """These CRDs have the real names and no schema. No controller serves them."""
    for kind, api_version in API_VERSIONS.items():
        group, version = api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
        cluster.apply(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{kind.lower()}s.{group}"},
                "spec": spec | {"versions": [served]},
            }
        )
    cluster.kubectl("wait", "crd", "--all", "--for=condition=Established").check_returncode()


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}
