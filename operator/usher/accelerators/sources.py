"""The labels that say which model a node has, how large it is and how it is divided. Earlier rows are trusted more."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from usher.accelerators.resources import AMD, FAMILIES, GAUDI, INTEL, NEURON, NVIDIA, TPU, Family

MIB = 2**20
GIB = 2**30


@dataclass(frozen=True, slots=True)
class ModelLabel:
    key: str
    families: tuple[Family, ...]
    meanings: Mapping[str, str] = field(default_factory=dict)
    """Maps a value, in lower case, to its model, where the value is a code or leaves out the size."""
    spells_models: bool = True
    """False if the values are codes, so that an unknown value is not taken for a model's name."""
    value_in_key: bool = False
    """The label may also be written `<key>.<value>`, with a count as its value."""


@dataclass(frozen=True, slots=True)
class MemoryLabel:
    key: str
    families: tuple[Family, ...]
    unit: int
    """The unit, in bytes, of a value that has no suffix."""


AMD_DEVICE_IDS = {
    device_id: model
    for model, device_ids in {
        "MI25": "6860 686c",
        "MI100": "738c 738e",
        "MI210": "740f 7410",
        "MI250X": "7408 740c",
        "MI300A": "74a0",
        "MI300X": "74a1 74b5 74a9 74bd",
        "MI308X": "74a2 74b6 74a8 74bc",
        "MI325X": "74a5 74b9",
        "MI350P": "75a8 75b8",
        "MI350X": "75a0 75b0",
        "MI355X": "75a3 75b3",
        "V520": "7362",
        "V620": "73a1 73ae",
        "V710": "7460 7461",
        "W7800": "7449 745e",
        "W7900": "7448 744a",
    }.items()
    for device_id in device_ids.split()
}
_GAUDI_DEVICE_IDS = {"1000": "GAUDI", "1010": "GAUDI", "1020": "GAUDI2", "1060": "GAUDI3", "1063": "GAUDI3"}
_GKE_SIZES = {"nvidia-tesla-a100": "A100-40GB", "nvidia-tesla-v100": "V100-16GB"}
_GPUS = (NVIDIA, AMD, GAUDI)

GKE_TPU_MODEL = "cloud.google.com/gke-tpu-accelerator"
GKE_TPU_TOPOLOGY = "cloud.google.com/gke-tpu-topology"
GKE_NODE_POOL = "cloud.google.com/gke-nodepool"

MODEL_LABELS = (
    ModelLabel("nvidia.com/gpu.product", (NVIDIA,)),
    ModelLabel("gpu.nvidia.com/model", (NVIDIA,)),
    ModelLabel("gpu.nvidia.com/class", (NVIDIA,)),
    ModelLabel("cloud.google.com/gke-accelerator", (NVIDIA,), _GKE_SIZES),
    ModelLabel(GKE_TPU_MODEL, (TPU,)),
    ModelLabel("amd.com/gpu.product-name", (AMD,)),
    ModelLabel("amd.com/gpu.device-id", (AMD,), AMD_DEVICE_IDS, spells_models=False),
    ModelLabel("beta.amd.com/gpu.product-name", (AMD,), value_in_key=True),
    ModelLabel("beta.amd.com/gpu.device-id", (AMD,), AMD_DEVICE_IDS, spells_models=False, value_in_key=True),
    ModelLabel("habana.ai/device.type", (GAUDI,)),
    ModelLabel("habana.ai/device.id", (GAUDI,), _GAUDI_DEVICE_IDS, spells_models=False),
    # Often the name of the server's board.
    ModelLabel("habana.ai/product.name", (GAUDI,), spells_models=False),
    ModelLabel("gpu.intel.com/product", (INTEL,)),
    ModelLabel("karpenter.k8s.aws/instance-gpu-name", _GPUS),
    ModelLabel("eks.amazonaws.com/instance-gpu-name", _GPUS),
    ModelLabel("karpenter.k8s.aws/instance-accelerator-name", (NEURON,)),
    ModelLabel("eks.amazonaws.com/instance-accelerator-name", (NEURON,)),
    ModelLabel("karpenter.azure.com/sku-gpu-name", _GPUS),
    ModelLabel("nebius.com/gpu-name", _GPUS),
    ModelLabel("k8s.amazonaws.com/accelerator", FAMILIES),
    ModelLabel("skypilot.co/accelerator", FAMILIES),
    # On AKS it holds only the vendor; elsewhere people put the model in it.
    ModelLabel("accelerator", FAMILIES, spells_models=False),
)

INSTANCE_TYPE_LABELS = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")

MEMORY_LABELS = (
    MemoryLabel("nvidia.com/gpu.memory", (NVIDIA,), MIB),
    MemoryLabel("gpu.nvidia.com/vram", (NVIDIA,), 1000 * MIB),
    MemoryLabel("amd.com/gpu.vram", (AMD,), GIB),
    MemoryLabel("beta.amd.com/gpu.vram", (AMD,), GIB),
    MemoryLabel("karpenter.k8s.aws/instance-gpu-memory", _GPUS, MIB),
    MemoryLabel("eks.amazonaws.com/instance-gpu-memory", _GPUS, MIB),
)

# Labels that say that the family's usual resource counts slices and not whole cards. The value is the profile.
SLICE_LABELS = {
    NVIDIA: ("cloud.google.com/gke-gpu-partition-size",),
    AMD: ("amd.com/gpu.compute-memory-partition", "amd.com/compute-memory-partition"),
}

GKE_SHARING_STRATEGY = "cloud.google.com/gke-gpu-sharing-strategy"
GKE_SHARING_CLIENTS = "cloud.google.com/gke-max-shared-clients-per-gpu"

# GKE refuses a TPU pod that does not select these.
REQUIRED_SELECTORS = {TPU: (GKE_TPU_MODEL, GKE_TPU_TOPOLOGY)}

# GPU Feature Discovery keeps this label while the device plugin is down.
GPU_COUNT_LABEL = "nvidia.com/gpu.count"

# The vendors' container runtimes give a container the devices that these environment variables list.
VISIBLE_DEVICES = {
    "NVIDIA_VISIBLE_DEVICES": NVIDIA.vendor,
    "AMD_VISIBLE_DEVICES": AMD.vendor,
    "HABANA_VISIBLE_DEVICES": GAUDI.vendor,
}
