"""The fixtures of the real-kubelet tests. `tests/node/lane/__init__.py` shows their use."""

import itertools
from contextlib import suppress

import pytest

from tests.node.lane import cluster as lane_cluster
from tests.node.lane import images, isolation
from tests.node.lane.release import Release

_serial = itertools.count(1)


@pytest.fixture(scope="session")
def lane():
    """The cluster, without Usher."""
    if not isolation.is_inside():
        pytest.fail('these tests start a kubelet, so they run only through `make test-node TESTS="..."`', pytrace=False)
    with lane_cluster.running() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def usher(lane):
    """The chart with its default values, in a namespace that enforces the restricted Pod Security standard."""
    lane.load(images.OPERATOR)
    release = Release(lane.new_namespace("usher-system", pod_security="restricted"))
    release.install()
    return release


@pytest.fixture
def namespace(lane):
    """A new namespace, which enforces the baseline standard. What ran in it has ended before the next test begins."""
    namespace = lane.new_namespace(f"test-{next(_serial)}")
    yield namespace
    if lane.admin.get("crd/batchsessions.usher.dev"):
        namespace.kubectl("delete", "serverassignments,batchsessions", "--all", "--wait=false")
    namespace.kubectl("delete", "pods", "--all", "--grace-period=1")
    lane.admin.kubectl("delete", "namespace", namespace.name, "--wait=false")


@pytest.fixture
def gpus(lane):
    """`gpus(count, product="NVIDIA-L4")` has the node advertise that many, for this test."""
    yield lane.advertise_gpus
    lane.advertise_gpus(0)


@pytest.fixture
def home_volume(lane):
    """`home_volume()` adds a local volume to the default StorageClass, and returns its folder, which root owns."""
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    lane.admin.apply(
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "local", "annotations": default},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        }
    )

    def add(size="10Gi"):
        folder = isolation.SCRATCH / "volumes" / f"home-{next(_serial)}"
        folder.mkdir(mode=0o755, parents=True)
        on_the_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [isolation.NODE_NAME]}
        spec = {
            "storageClassName": "local",
            "capacity": {"storage": size},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_the_node]}]}},
        }
        lane.admin.apply(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": folder.name}, "spec": spec}
        )
        return folder

    yield add
    lane.admin.kubectl("delete", "persistentvolumes", "--all", "--wait=false")


@pytest.fixture(scope="session")
def jupyter(lane, usher):
    """Has servers without a template run a real JupyterLab, in a shape of which two fit. It is the image's name."""
    image = lane.load(images.JUPYTER)
    # The chart's own requests come out of the same node, and 100m are left for the tests' small pods.
    cpu = min((lane.spare_cpu() - 100) // 2, 1000)
    assert cpu >= 250, "the node has no room for two JupyterLabs beside the operator"
    lane.admin.apply(
        {
            "apiVersion": "usher.dev/v1alpha1",
            "kind": "AssignmentCatalog",
            "metadata": {"name": "default"},
            "spec": {
                "shapes": {"Standard": {"cpu": f"{cpu}m", "memory": "1Gi"}},
                "defaultVersion": "test",
                "versions": {"test": {"CPU": image, "GPU": image}},
            },
        }
    )
    return image


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The cluster is gone by the time that anyone reads of a failure, so the report says what was in it."""
    report = yield
    if report.failed and (lane := item.funcargs.get("lane")):
        for title, arguments in {
            "pods": "get pods --all-namespaces --output=wide",
            "events": "get events --all-namespaces --field-selector=type=Warning",
            "requests": "get serverassignments,batchsessions --all-namespaces --output=yaml",
            "operator": "logs --namespace=usher-system --selector=app.kubernetes.io/name=usher --tail=40",
        }.items():
            with suppress(RuntimeError):
                report.sections.append((title, lane.admin.kubectl(*arguments.split(), "--request-timeout=20s")))
    return report
