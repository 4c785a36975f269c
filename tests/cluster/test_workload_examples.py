"""The manifests in examples/workloads form the groups that their comments say, on the sandbox's fleet.

The Job and the Deployment run under their real controllers. For the other kinds, the test makes the pods, with the
labels that the sources named in examples/workloads/README.md give them.
"""

import uuid

from tests.cluster.harness import gated
from tests.cluster.harness.workload_examples import API_VERSIONS, EXAMPLES, example, owned_by, templates_in
from usher.api import names
from usher.sandbox.fleet import mixed_fleet


def parent(kind, name):
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": {"name": name, "uid": str(uuid.uuid4())}}


def pod_from(template, name, owner, labels):
    metadata = template["metadata"] | owned_by(owner) | {"name": name, "labels": labels}
    return template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}


def ray_pods(name):
    spec, owner = example("rayjob")["spec"]["rayClusterSpec"], parent("RayCluster", name)
    groups = [("head", "headgroup", spec["headGroupSpec"])]
    groups += [("worker", each["groupName"], each) for each in spec["workerGroupSpecs"]]
    return [
        pod_from(
            group["template"],
            f"{name}-{role}-{index}",
            owner,
            {"ray.io/cluster": name, "ray.io/node-type": role, "ray.io/group": group_name, "ray.io/is-ray-node": "yes"},
        )
        for role, group_name, group in groups
        for index in range(group.get("replicas", 1))
    ]


def pytorch_pods(name):
    owner, pods = parent("PyTorchJob", name), []
    for role, group in example("pytorchjob")["spec"]["pytorchReplicaSpecs"].items():
        for index in range(group["replicas"]):
            labels = {"job-name": name, "replica-type": role.lower(), "replica-index": str(index)}
            labels = {f"training.kubeflow.org/{key}": value for key, value in labels.items()}
            pods.append(pod_from(group["template"], f"{name}-{role.lower()}-{index}", owner, labels))
    return pods


def jobset_jobs(name):
    """The Jobs of the stage that has the gate."""
    _, stage = example("jobset")["spec"]["replicatedJobs"]
    jobs, uid = [], str(uuid.uuid4())
    for index in range(stage["replicas"]):
        labels = {"jobset-name": name, "jobset-uid": uid, "replicatedjob-name": stage["name"]}
        labels |= {"restart-attempt": "0", "job-index": str(index)}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
        spec = stage["template"]["spec"]
        template = spec["template"] | {"metadata": spec["template"]["metadata"] | {"labels": labels}}
        spec = spec | {"completionMode": "Indexed", "template": template}
        jobs.append({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"{name}-{index}"}, "spec": spec})
    return jobs


def running_groups(cluster):
    """The models of the running pods, by WorkloadAssignment."""
    groups = {}
    for pod in cluster.pods():
        if pod["status"]["phase"] == "Running":
            model = pod["metadata"]["annotations"][names.ACCELERATOR_ANNOTATION].partition(" x ")[2]
            groups.setdefault(pod["metadata"]["labels"][names.NAME_LABEL], []).append(model)
    return sorted(map(sorted, groups.values()))


def test_every_example_is_in_the_readme_and_gates_the_pods_that_have_devices():
    paths = sorted(EXAMPLES.glob("*.yaml"))
    assert [path.stem for path in paths] == ["deployment", "job", "jobset", "pytorchjob", "rayjob"]
    for path in paths:
        assert f"({path.name})" in (EXAMPLES / "README.md").read_text()
        assert all(gated.is_gated(each) for each in templates_in(example(path.stem)) if "nvidia.com/gpu" in str(each))


def test_the_examples_form_their_groups_side_by_side(cluster, operator):
    cluster.create_all(mixed_fleet())
    done = cluster.kubectl("apply", "-f", EXAMPLES / "job.yaml", "-f", EXAMPLES / "deployment.yaml")
    assert (done.returncode, done.stderr) == (0, "")
    expected = [["H100"] * 2, ["L4"], ["L4"], ["L4"]]
    cluster.wait_for(lambda: running_groups(cluster) == expected, lambda: f"other than {running_groups(cluster)}")

    # Two of each kind lack their last part. Together they have enough pods, so a label that they shared would show.
    first = [ray_pods("ray-a"), pytorch_pods("torch-a"), jobset_jobs("set-a")]
    second = [ray_pods("ray-b"), pytorch_pods("torch-b"), jobset_jobs("set-b")]
    cluster.create_all(each for parts in (*first, *second) for each in parts[:-1])
    cluster.wait_for(lambda: sum(bool(each.get("status")) for each in cluster.list("wa")) == 4 + 6, "six more groups")

    # The Job has the H100s, so the groups that need them fall back.
    cluster.create_all(parts[-1] for parts in first)
    expected = sorted([*expected, ["L4", "L4", "cpu"], ["A100-80GB"] * 3, ["A100-80GB"] * 4])
    cluster.wait_for(lambda: running_groups(cluster) == expected, lambda: f"other than {running_groups(cluster)}")
    waiting = [each["metadata"]["name"].split("-")[:2] for each in cluster.pods() if gated.is_gated(each)]
    assert sorted(waiting) == [["ray", "b"]] * 2 + [["set", "b"]] * 2 + [["torch", "b"]] * 2
