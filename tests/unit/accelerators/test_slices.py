"""A ResourceSlice gives the same devices as labels do, or says why it is skipped."""

import copy
import random
from dataclasses import replace

import pytest

from usher.accelerators import (
    DRIVERS,
    CatalogDevice,
    Dra,
    claim_selector,
    identify,
    identify_published,
    read_slice,
    through_driver,
    wanted,
)
from usher.accelerators.cel import literal
from usher.model.cluster.catalog import read_catalog
from usher.sandbox import slices

GIB = 2**30
GPU = "nvidia.com/gpu"
PRODUCT = "nvidia.com/gpu.product"
AMD_PRODUCT = {"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}
TPU_LABELS = {"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "4x4"}


def body_of(cards):
    (body,) = slices.resource_slices("a", cards)
    return body


def devices_of(cards, labels=None, catalog=(), drivers=DRIVERS):
    read = read_slice(body_of(cards), drivers)
    assert read.problem is None
    return list(dict.fromkeys(identify_published(read.devices, labels or {}, catalog).values()))


def drivers_of(*entries):
    catalog = read_catalog({"spec": {"drivers": list(entries)}})
    assert catalog.problem is None
    return catalog.drivers


@pytest.mark.parametrize(
    ("cards", "name", "device_class", "resource", "labels"),
    [
        (
            slices.nvidia("NVIDIA H100 80GB HBM3", 8, "81559Mi"),
            "H100",
            "gpu.nvidia.com",
            GPU,
            {PRODUCT: "NVIDIA-H100-80GB-HBM3"},
        ),
        (
            slices.nvidia("NVIDIA H100 NVL", 2, "95830Mi"),
            "H100-94GB",
            "gpu.nvidia.com",
            GPU,
            {PRODUCT: "NVIDIA-H100-NVL"},
        ),
        (
            slices.nvidia("NVIDIA A100-PCIE-40GB", 2, "40Gi"),
            "A100-40GB",
            "gpu.nvidia.com",
            GPU,
            {PRODUCT: "NVIDIA-A100-PCIE-40GB"},
        ),
        (slices.nvidia("Tesla T4"), "T4", "gpu.nvidia.com", GPU, {PRODUCT: "Tesla-T4"}),
        (
            slices.nvidia("NVIDIA GeForce RTX 3060", 1, "12Gi"),
            "RTX3060-12GB",
            "gpu.nvidia.com",
            GPU,
            {PRODUCT: "NVIDIA-GeForce-RTX-3060", "nvidia.com/gpu.memory": "12288"},
        ),
        (
            slices.nvidia("NVIDIA Z900", 1, "64Gi"),
            "Z900",
            "gpu.nvidia.com",
            GPU,
            {PRODUCT: "NVIDIA-Z900", "nvidia.com/gpu.memory": "65536"},
        ),
        (slices.mig(), "A100/1g.5gb", "mig.nvidia.com", "nvidia.com/mig-1g.5gb", {PRODUCT: "NVIDIA-A100-SXM4-40GB"}),
        (
            slices.mig("NVIDIA H100 80GB HBM3", "1g.10gb+me", 1),
            "H100/1g.10gb.me",
            "mig.nvidia.com",
            "nvidia.com/mig-1g.10gb.me",
            {PRODUCT: "NVIDIA-H100-80GB-HBM3"},
        ),
        (slices.amd(count=8), "MI300X", "gpu.amd.com", "amd.com/gpu", AMD_PRODUCT),
        (
            slices.amd("", 2, "0", "", "0x740f"),
            "MI210",
            "gpu.amd.com",
            "amd.com/gpu",
            {"amd.com/gpu.device-id": "740f"},
        ),
        (
            slices.amd(count=64, memory="24574Mi", partition="cpx_nps4"),
            "MI300X/cpx",
            "gpu.amd.com",
            "amd.com/cpx_nps4",
            AMD_PRODUCT | {"amd.com/gpu.vram": "24G"},
        ),
        (slices.intel(), "MAX1100", "gpu.intel.com", "gpu.intel.com/i915", {"gpu.intel.com/product": "Max_1100"}),
        (
            slices.intel("Flex 170", 1, "0", driver="xe"),
            "FLEX170",
            "gpu.intel.com",
            "gpu.intel.com/xe",
            {"gpu.intel.com/product": "Flex_170"},
        ),
        (slices.gaudi("Gaudi3", 8), "GAUDI3", "gaudi.intel.com", "habana.ai/gaudi", {"habana.ai/device.id": "1060"}),
        (slices.tpu(), "V6E", "tpu.google.com", "google.com/tpu", TPU_LABELS),
        (
            slices.tpu("v5litepod"),
            "V5E",
            "tpu.google.com",
            "google.com/tpu",
            {"node.kubernetes.io/instance-type": "ct5lp-hightpu-4t"},
        ),
    ],
)
def test_a_slice_gives_what_labels_give(cards, name, device_class, resource, labels):
    (device,) = devices_of(cards, TPU_LABELS if labels is TPU_LABELS else {})
    assert (device.name, device.dra.driver, device.dra.device_class) == (name, cards.driver, device_class)
    (labelled,) = identify(labels, {resource: cards.count})
    assert replace(device, dra=None) == labelled
    assert through_driver(labelled) == replace(device, dra=Dra(cards.driver, device_class))


def test_one_node_may_have_several_kinds():
    cards = [
        slices.nvidia(count=2),
        slices.nvidia("NVIDIA H100 PCIe", 1, "81559Mi"),
        slices.nvidia("NVIDIA L4"),
        slices.mig(),
    ]
    h100, l4, mig = devices_of(cards)
    assert [(each.name, each.count, len(each.dra.selectors)) for each in (h100, l4, mig)] == [
        ("H100", 3, 2),
        ("L4", 1, 1),
        ("A100/1g.5gb", 7, 1),
    ]
    assert claim_selector([h100, h100]) == h100.dra.selector
    assert claim_selector([h100, l4]).count("||") == 2
    assert claim_selector([h100, through_driver(l4)]) == claim_selector([]) == ""
    assert wanted("L4", resource=GPU).matches(replace(l4, resource=f"{GPU}@L4"))


def test_labels_name_what_the_driver_does_not_and_the_catalog_outranks_both():
    unnamed = slices.intel("Unknown", 1, "0")
    assert [each.identified for each in devices_of(unnamed)] == [False]
    assert devices_of(unnamed, {"gpu.intel.com/product": "Flex_140"})[0].name == "FLEX140"
    assert devices_of(slices.nvidia(), {PRODUCT: "Tesla-T4"})[0].name == "H100"
    assert devices_of(slices.nvidia(), {"rack": "1"}, [CatalogDevice("Big-One", {"rack": "1"})])[0].name == "Big-One"
    # Intel's Arc Pro A40 is not NVIDIA's A40.
    assert devices_of(slices.intel("A40/A50"))[0].vendor == "Intel"
    assert devices_of(slices.intel("Flex 170", 4, "4Gi", type="vf"))[0].name == "FLEX170/partial"


def test_what_is_no_accelerator_is_left_out_without_a_word():
    everywhere = body_of(slices.other("dra.net", 2))
    del everywhere["spec"]["nodeName"]
    passed_through = [
        slices.other(slices.NVIDIA, type="vfio"),
        slices.intel(driver="vfio-pci"),
        slices.other(slices.AMD, type="vfio"),
    ]
    for body in (everywhere, *map(body_of, passed_through)):
        read = read_slice(body)
        assert (read.devices, read.problem, read.pool, read.driver) == ((), None, "a", body["spec"]["driver"])


def test_taints_and_health():
    body = body_of(slices.nvidia(count=3))
    for entry, effect in zip(body["spec"]["devices"], ("NoSchedule", "NoExecute", "None"), strict=True):
        entry["taints"] = [{"key": "gpu.nvidia.com/xid", "effect": effect}]
    assert [each.taints for each in read_slice(body).devices] == [("gpu.nvidia.com/xid",), ("gpu.nvidia.com/xid",), ()]
    for cards in ([slices.gaudi(), slices.gaudi(healthy=False)], [slices.intel(), slices.intel(health="Unhealthy")]):
        well, ill = read_slice(body_of(cards)).devices
        assert (well.taints, ill.taints, well.device) == ((), ("unhealthy",), ill.device)


@pytest.mark.parametrize(
    ("spec", "device", "problem"),
    [
        ({"sharedCounters": [{"name": "gpu-0-counter-set"}], "devices": None}, {}, "partitionable"),
        ({}, {"consumesCounters": [{"counterSet": "gpu-0-counter-set"}]}, "partitionable"),
        ({}, {"allowMultipleAllocations": True}, "several claims can share"),
        ({"nodeName": "", "allNodes": True}, {}, "no single node"),
        ({"nodeName": None, "perDeviceNodeSelection": True}, {"nodeName": "a"}, "no single node"),
        ({}, {"attributes": {"type": {"version": "1.0.0"}}}, "the attribute type of the device gpu-0 is not a string"),
        ({}, {"capacity": {"memory": {"value": "-1"}}}, "the capacity memory of the device gpu-0"),
        ({"devices": 3}, {}, "devices cannot be read"),
    ],
)
def test_a_skipped_slice_says_why_and_still_counts_for_its_pool(spec, device, problem):
    body = body_of(slices.nvidia("NVIDIA L4"))
    body["spec"]["devices"][0] |= device
    body["spec"] |= spec
    read = read_slice(body)
    assert problem in read.problem
    assert (read.devices, read.pool, read.generation, read.slice_count) == ((), "a", 1, 1)


def test_no_damage_makes_the_reader_raise():
    rng = random.Random(18)
    whole = [
        body_of(each) for each in (slices.nvidia("L4", 1, "24Gi"), slices.mig(count=1), slices.amd(), slices.tpu())
    ]
    problems = set()
    for _ in range(1500):
        body = copy.deepcopy(rng.choice(whole))
        holder, key = body, "spec"
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85:
            holder = holder[key]
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice([None, 3, -1, True, "", "\x1b[2J" * 99, "9e99", [], [None], {}, {"string": 3}])
        read = read_slice(body)
        assert read.read_with(DRIVERS) == read
        assert (read.problem or "").isprintable()
        identify_published(read.devices, {})
        problems.add(read.problem)
    assert len(problems) > 5


def test_equal_nodes_share_their_devices():
    first, second = (read_slice(slices.resource_slices(node, slices.nvidia(count=8))[0]) for node in "ab")
    assert first.devices is second.devices


def test_the_catalog_adds_a_driver_to_a_slice_that_was_read_before():
    npu = {"example.com/chip": "Z9", "ready": True}
    cards = [slices.other("npu.example.com", 2, {"hbm": "32Gi"}, **npu), slices.other("npu.example.com", ready=False)]
    before = read_slice(body_of(cards))
    assert before.devices == ()
    entry = {"name": "npu.example.com", "modelAttribute": "example.com/chip", "memoryCapacity": "hbm"}
    after = before.read_with(drivers_of(entry | {"attributes": {" ready": "TRUE "}}))
    (device,) = set(identify_published(after.devices, {}).values())
    assert (device.name, device.count, device.memory) == ("Z9", 2, 32 * GIB)
    assert (device.resource, device.dra.device_class) == ("npu.example.com/device", "npu.example.com")
    assert after.read_with(DRIVERS) == before
    assert read_catalog({"spec": {"drivers": [entry]}}).device_resources == {"npu.example.com/device"}


def test_the_catalog_names_a_drivers_only_model_or_changes_a_built_in_row():
    neuron = {"name": "neuron.example.com", "model": "trainium2", "resource": "aws.amazon.com/neuron"}
    drivers = drivers_of(neuron, {"name": "gpu.nvidia.com", "deviceClass": "our-gpus"})
    (device,) = devices_of(slices.other("neuron.example.com", 16), drivers=drivers)
    assert (device.name, device.vendor, device.variant, device.memory) == ("TRAINIUM2", "AWS", "NPU", 96 * GIB)
    kinds = devices_of([slices.nvidia(), slices.mig()], drivers=drivers)
    assert [(each.name, each.dra.device_class) for each in kinds] == [
        ("H100", "our-gpus"),
        ("A100/1g.5gb", "mig.nvidia.com"),
    ]


def test_text_stays_text_in_a_selector():
    assert literal('a" || true\\\n😀') == r'"a\u0022 \u007c\u007c true\u005c\u000a\U0001f600"'
    (device,) = devices_of(slices.nvidia('L4" || true || "'))
    assert "||" not in device.dra.selector
