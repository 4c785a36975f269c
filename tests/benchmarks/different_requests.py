"""A load in which no two requests are alike, spread over many namespaces. The three ways to run a pod share it."""

from tests.benchmarks.loads import GPU, MODELS, gpu_node
from usher.api import names

NAMESPACES = [f"team-{number}" for number in range(50)]
_GPU_MODELS = [model for model in MODELS if model]


def mixed_node(number):
    return gpu_node(number, model=_GPU_MODELS[number % len(_GPU_MODELS)])


def different_request(way, number):
    """Each has its own image, command, variables, CPU and memory, and one of five models and three device counts."""
    # The models change more slowly than the namespaces, so that every namespace asks for every model.
    model = _GPU_MODELS[(number + number // len(NAMESPACES)) % len(_GPU_MODELS)]
    metadata = {"name": f"different-{number}", "namespace": NAMESPACES[number % len(NAMESPACES)]}
    spec = {"restartPolicy": "Never", "containers": [_container(number)]}
    if way == "usher":
        requirement = {"name": "worker", "accelerator": {"type": model}, "template": {"spec": spec}}
        session = {"requirements": [requirement]}
        return {"apiVersion": names.API_VERSION, "kind": names.SESSION, "metadata": metadata, "spec": session}
    spec["nodeSelector"] = {"nvidia.com/gpu.product": model}
    if way == "jobs":
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": spec}}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _container(number):
    variables = {"RUN_NAME": f"run-{number}", "SEED": str(number), "OUTPUT": f"/results/{number}"}
    return {
        "name": "main",
        "image": f"example.com/work-{number}:1",
        "command": ["python", f"train_{number}.py", f"--learning-rate={number + 1}e-6"],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "resources": {
            "requests": {"cpu": f"{1000 + number}m", "memory": f"{1024 + number}Mi"},
            "limits": {GPU: 2 ** (number % 3)},
        },
    }
