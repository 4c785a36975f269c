"""A simulated pool's new node publishes the devices that the pool's labels promise."""

from dataclasses import replace

import pytest

from usher.accelerators import identify, identify_published, read_slice
from usher.model.cluster.catalog import read_catalog
from usher.sandbox import dra_pools, slices

CATALOG = read_catalog(
    {
        "spec": {
            "drivers": [{"name": "npu.example.com", "modelAttribute": "chip", "attributes": {"type": "npu"}}],
            "accelerators": [{"name": "Z9", "nodeSelector": {"npu": "z9"}, "resource": "npu.example.com/device"}],
        }
    }
)


@pytest.mark.parametrize(
    ("resource", "labels"),
    [
        ("nvidia.com/gpu", {"cloud.google.com/gke-accelerator": "nvidia-a100-80gb"}),
        ("nvidia.com/gpu", {"nvidia.com/gpu.product": "NVIDIA-H100-NVL"}),
        ("nvidia.com/gpu", {}),
        ("nvidia.com/mig-1g.10gb.me", {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}),
        ("amd.com/gpu", {"amd.com/gpu.device-id": "740f"}),
        ("amd.com/cpx_nps4", {"amd.com/gpu.device-id": "74a1"}),
        ("gpu.intel.com/xe", {"gpu.intel.com/product": "Flex_170"}),
        ("habana.ai/gaudi", {"habana.ai/device.id": "1020"}),
        ("google.com/tpu", {"cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice"}),
        ("npu.example.com/device", {"npu": "z9"}),
    ],
)
def test_the_slices_say_what_the_labels_do(resource, labels):
    pool = {"labels": labels, "allocatable": {"cpu": "8", resource: "4"}}
    assert dra_pools.cards_of(pool, CATALOG) == {}
    (body,) = slices.resource_slices("a", dra_pools.cards_of(pool | {"dra": True}, CATALOG)[resource])
    (published,) = identify_published(read_slice(body, CATALOG.drivers).devices, {}).values()
    (labelled,) = identify(labels, {resource: 4}, CATALOG.devices)
    assert replace(published, dra=None) == replace(labelled, node_selector=())
