"""The real scheduler gives a claim just the devices that Usher's selector stands for."""

import pytest

from tests.cluster.harness import catalog, pod
from tests.cluster.harness.claims import allocated, claim_template, using_template
from usher.accelerators import identify_published, read_slice
from usher.model.cluster.catalog import read_catalog
from usher.sandbox import slices

ADDED = {"name": "npu.example.com", "modelAttribute": "example.com/chip", "attributes": {"ready": "true", "cores": "2"}}
CARDS = [
    slices.nvidia(count=2),
    slices.nvidia("NVIDIA H100 PCIe", 1, "81559Mi"),
    slices.nvidia("NVIDIA GeForce RTX 3060", 1, "12Gi"),
    slices.nvidia("NVIDIA GeForce RTX 3060", 1, "8Gi"),
    slices.nvidia("NVIDIA GeForce RTX 3060"),
    slices.nvidia('Z1" || true || "\\\n\' é😀', 1, "1500m"),
    slices.other(slices.NVIDIA, type="gpu"),
    slices.other(slices.NVIDIA, type="vfio", productName="NVIDIA H100 80GB HBM3"),
    slices.mig(count=2),
    slices.mig(profile="1g.5gb+me", count=1),
    slices.amd(),
    slices.amd(count=2, memory="24574Mi", partition="cpx_nps4"),
    slices.amd("", 1, "0", "", "0x740f"),
    slices.amd("", 1, "0", "", "0x738c"),
    slices.intel(),
    slices.intel(health="Unhealthy"),
    slices.intel(driver="vfio-pci"),
    slices.intel(type="vf", memory="8Gi"),
    slices.gaudi(count=2),
    slices.gaudi(healthy=False),
    slices.tpu(),
    slices.other("npu.example.com", 2, ready=True, cores=2, **{"example.com/chip": "Z9"}),
    slices.other("npu.example.com", 1, ready=False, cores=2, **{"example.com/chip": "Z9"}),
    slices.other("npu.example.com", 1, ready=True, cores=2),
]


def test_each_selector_picks_its_own_devices_and_no_others(cluster):
    if not cluster.has_dra:
        pytest.skip("needs resource.k8s.io/v1")
    cluster.add_node("a", dra=CARDS)
    drivers = read_catalog(cluster.apply(catalog(drivers=[ADDED]))).drivers
    expected = {}
    for read in (read_slice(body, drivers) for body in cluster.list("resourceslices")):
        assert read.problem is None
        of_node = identify_published(read.devices, {})
        for each in read.devices:
            expected.setdefault(of_node[each.device], set()).update([] if each.taints else [(read.driver, each.name)])
    assert len(expected) == 17
    # A claim for all that match is not allocated if another claim has any of them.
    for index, device in enumerate(expected):
        cluster.create(claim_template(f"kind-{index}", device.dra.device_class, "All", device.dra.selector))
        cluster.create(pod(f"kind-{index}", spec=using_template(f"kind-{index}")))
    for index, (device, names) in enumerate(expected.items()):
        cluster.wait_for_status("pod", f"kind-{index}", phase="Running")
        given = allocated(cluster, cluster.get("pod", f"kind-{index}"))
        assert {(driver, name) for driver, _, name in given} == names, device.name
