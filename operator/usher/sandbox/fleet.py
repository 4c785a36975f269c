"""The nodes of `usher sandbox`, labelled as their providers label them."""

from usher.api.names import Json
from usher.sandbox import slices
from usher.sandbox.nodes import node

_GPU_TAINT = "nvidia.com/gpu=present:NoSchedule"
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"


def mixed_fleet() -> list[Json]:
    def gke(name: str, model: str, gpus: int, cpu: int, memory: str, zone: str, **labels: str) -> Json:
        labels = {f"cloud.google.com/gke-{key}": value for key, value in (labels | {"accelerator": model}).items()}
        return node(name, gpus=gpus, cpu=cpu, memory=memory, zone=zone, labels=labels, taints=[_GPU_TAINT])

    def karpenter(name: str, instance_type: str, model: str, mebibytes: int, gpus: int, cpu: int, memory: str) -> Json:
        facts = {"name": model, "manufacturer": "nvidia", "count": str(gpus), "memory": str(mebibytes)}
        labels = {f"karpenter.k8s.aws/instance-gpu-{key}": value for key, value in facts.items()}
        labels[_INSTANCE_TYPE] = instance_type
        return node(name, gpus=gpus, cpu=cpu, memory=memory, zone="zone-b", labels=labels, taints=[_GPU_TAINT])

    return [
        node("cpu-0", cpu=32, memory="128Gi", zone="zone-a"),
        node("cpu-1", cpu=32, memory="128Gi", zone="zone-b"),
        node("arm-0", cpu=16, memory="64Gi", zone="zone-a", arch="arm64"),
        gke("h100-0", "nvidia-h100-80gb", 8, 208, "1872Gi", "zone-a"),
        gke("h100-1", "nvidia-h100-80gb", 8, 208, "1872Gi", "zone-a"),
        gke("t4-spot-0", "nvidia-tesla-t4", 1, 16, "60Gi", "zone-a", spot="true"),
        karpenter("l4-0", "g6.12xlarge", "l4", 22888, 4, 48, "192Gi"),
        karpenter("l4-1", "g6.12xlarge", "l4", 22888, 4, 48, "192Gi"),
        *(
            node(f"a100-{index}", gpu="NVIDIA-A100-SXM4-80GB", gpus=8, cpu=128, memory="1Ti", zone="zone-b")
            for index in range(4)
        ),
        node("a100-mig-0", gpu="A100-SXM4-40GB-MIG-1g.5gb", gpus=7, cpu=32, memory="128Gi", zone="zone-b"),
        node(
            "a10-0",
            gpus=1,
            cpu=36,
            memory="440Gi",
            zone="zone-c",
            labels={"accelerator": "nvidia", _INSTANCE_TYPE: "Standard_NV36ads_A10_v5"},
        ),
        node("gh200-0", gpu="NVIDIA-GH200-480GB", cpu=72, memory="480Gi", zone="zone-c", arch="arm64"),
        node(
            "mi300x-0",
            cpu=96,
            memory="1850Gi",
            zone="zone-c",
            allocatable={"amd.com/gpu": 8},
            labels={"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM", "amd.com/gpu.vram": "192G"},
        ),
        node(
            "tpu-v5e-0",
            cpu=112,
            memory="192Gi",
            zone="zone-a",
            allocatable={"google.com/tpu": 4},
            labels={
                "cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice",
                "cloud.google.com/gke-tpu-topology": "2x2",
            },
            taints=["google.com/tpu=present:NoSchedule"],
        ),
    ]


def dra_fleet() -> dict[str, list[slices.Cards]]:
    """The devices of nodes that have DRA drivers, and neither labels nor a device plugin."""
    h100 = slices.nvidia("NVIDIA H100 80GB HBM3", 8, "81559Mi")
    a100 = "NVIDIA A100-SXM4-40GB"
    return {
        "dra-h100-0": [h100],
        "dra-h100-1": [h100],
        "dra-a100-0": [slices.nvidia(a100, 1, "40Gi"), slices.mig(a100, "1g.5gb", 7)],
        "dra-mi300x-0": [slices.amd(count=8)],
        "dra-max1100-0": [slices.intel(count=4)],
        "dra-gaudi2-0": [slices.gaudi(count=8)],
        "dra-tpu-v6e-0": [slices.tpu()],
    }
