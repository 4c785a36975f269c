"""The planner and the real kube-scheduler must agree on how many pods a set of DRA and device-plugin nodes can take.

Each case has two equal sets of nodes, with neighbours that hold some of their devices. The scheduler fills one set
with plain pods, whose selectors are written here and not by Usher. On the other, Usher must refuse one pod more than
that, and then run a gang of just that many on the right devices. USHER_AGREEMENT_CASES runs more cases.
"""

import os
import random
from collections import Counter
from typing import NamedTuple

import pytest

from tests.cluster.harness import pod, session
from tests.cluster.harness.claims import allocated, claim_template, using_template
from tests.cluster.harness.placing import GPU, all_answered, ask, schedulers_verdict
from usher.api import names
from usher.sandbox import slices
from usher.sandbox.nodes import node

SEED, CASES = 1, int(os.environ.get("USHER_AGREEMENT_CASES", "12"))
HOSTNAME, PRODUCT = "kubernetes.io/hostname", "nvidia.com/gpu.product"
PLAIN, USHERS = "plain", "usher"


class Kind(NamedTuple):
    """A kind of device, as a user asks for it, as its driver publishes it, and as its device plugin offers it."""

    accelerator: dict
    # Each makes that many of the driver's devices. All of them are of this kind.
    forms: list
    device_class: str
    # In this CEL, `a` is the device's attributes.
    test: str
    resource: str
    labels: dict
    # The driver's other devices, which may be on the same node.
    others: list
    # More of those, which a device plugin would offer under the same resource.
    rivals: tuple = ()


H100, A100, RTX = "NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-40GB", "NVIDIA GeForce RTX 3060"
AMD_LABELS = {"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}
KINDS = [
    Kind(
        {"type": "H100"},
        [lambda n: slices.nvidia(H100, n, "81559Mi"), lambda n: slices.nvidia("NVIDIA H100 PCIe", n, "81559Mi")],
        "gpu.nvidia.com",
        "a.productName.contains('H100')",
        GPU,
        {PRODUCT: "NVIDIA-H100-80GB-HBM3"},
        [slices.mig(H100, "1g.10gb", 2, "9984Mi")],
        (slices.nvidia("NVIDIA L4", 3, "23034Mi"),),
    ),
    Kind(
        {"type": "A100/1g.5gb"},
        [lambda n: slices.mig(A100, "1g.5gb", n)],
        "mig.nvidia.com",
        "a.profile == '1g.5gb'",
        "nvidia.com/mig-1g.5gb",
        {PRODUCT: "NVIDIA-A100-SXM4-40GB"},
        [slices.mig(A100, "2g.10gb", 2, "9856Mi"), slices.mig(A100, "1g.5gb+me", 1), slices.nvidia(A100, 2, "40Gi")],
    ),
    Kind(
        {"type": "RTX 3060", "minMemory": "12Gi"},
        [lambda n: slices.nvidia(RTX, n, "12Gi"), lambda n: slices.nvidia(RTX, n, "12044Mi")],
        "gpu.nvidia.com",
        "device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('11Gi'))",
        GPU,
        {PRODUCT: "NVIDIA-GeForce-RTX-3060", "nvidia.com/gpu.memory": "12288"},
        [slices.other(slices.NVIDIA, 2, type="vfio", productName=RTX)],
        (slices.nvidia(RTX, 3, "8Gi"),),
    ),
    Kind(
        {"type": "MI300X"},
        [lambda n: slices.amd(count=n), lambda n: slices.amd("", n, device_id="0x74b5")],
        "gpu.amd.com",
        "a.type == 'amdgpu'",
        "amd.com/gpu",
        AMD_LABELS,
        [slices.amd(count=4, memory="24574Mi", partition="cpx_nps4")],
    ),
    Kind(
        {"type": "MI300X/cpx"},
        [lambda n: slices.amd(count=n, memory="24574Mi", partition="cpx_nps4")],
        "gpu.amd.com",
        "a.partitionProfile == 'cpx_nps4'",
        "amd.com/cpx_nps4",
        AMD_LABELS | {"amd.com/gpu.vram": "24G"},
        [slices.amd(count=2), slices.amd(count=2, memory="98296Mi", partition="dpx_nps2")],
    ),
    Kind(
        {"type": "Max 1100"},
        [lambda n: slices.intel(count=n)],
        "gpu.intel.com",
        "a.model == 'Max 1100' && a.health == 'Healthy' && a.driver == 'i915'",
        "gpu.intel.com/i915",
        {"gpu.intel.com/product": "Max_1100"},
        [slices.intel(health="Unhealthy"), slices.intel(driver="vfio-pci")],
        (slices.intel("Flex 170", 2, "14248Mi"),),
    ),
    Kind(
        {"type": "Gaudi2"},
        [lambda n: slices.gaudi(count=n)],
        "gaudi.intel.com",
        "a.healthy",
        "habana.ai/gaudi",
        {"habana.ai/device.id": "1020"},
        [slices.gaudi(count=2, healthy=False)],
    ),
    Kind(
        {"type": "V6E"},
        [lambda n: slices.tpu(count=n)],
        "tpu.google.com",
        "a.tpuGen == 'v6e'",
        "google.com/tpu",
        {"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "2x2"},
        [],
    ),
]


def template_of(kind, count):
    driver = kind.forms[0](1).driver
    test = f"cel.bind(a, device.attributes['{driver}'], {kind.test})"
    return claim_template(f"kind-{KINDS.index(kind)}-{count}", kind.device_class, count, test)


class Machine:
    """A node that both sets have. It offers its devices through `dra`, a `plugin` or `both`."""

    def __init__(self, name, kind, way, rng, *, is_alone):
        self.name, self.kind, self.way = name, kind, way
        is_tpu = kind.resource == "google.com/tpu"
        self.count = 4 if is_tpu else rng.randint(2, 5)
        self.held = rng.choice((0, 0, 4)) if is_tpu else rng.randint(0, 2)
        # The neighbour on a node with both may have asked in either way.
        self.held_by_claim = way == "dra" or (way == "both" and rng.random() < 0.7)
        first = self.count if is_tpu else rng.randint(1, self.count)
        wanted = [rng.choice(kind.forms)(first), rng.choice(kind.forms)(self.count - first)]
        others = [each for each in (*kind.others, *kind.rivals) if way == "dra" and rng.random() < 0.6]
        # Usher counts a node's second model under a resource of its own, so a gang cannot span that and other nodes.
        others = [each for each in others if is_alone or each not in kind.rivals]
        self.cards = rng.sample(wanted + others, len(wanted + others))
        self._is_wanted = [each in wanted for each in self.cards for _ in range(each.count)]
        self._layout = rng.choice(("one slice", "two slices", "an old generation"))
        # GKE labels a TPU node whichever way it offers its chips.
        self._labels = kind.labels if way != "dra" or is_tpu else {}

    def node(self, side):
        allocatable = {} if self.way == "dra" else {self.kind.resource: self.count}
        return node(f"{self.name}-{side}", labels=self._labels, allocatable=allocatable)

    def slices(self, side):
        if self.way == "plugin":
            return []
        (body,) = slices.resource_slices(f"{self.name}-{side}", self.cards, generation=2)
        spec, second = body["spec"], {"name": f"{self.name}-{side}-second"}
        if self._layout == "two slices":
            spec["pool"]["resourceSliceCount"] = 2
            last = spec["devices"].pop()
            return [body, body | {"metadata": second, "spec": spec | {"devices": [last]}}]
        if self._layout == "an old generation":
            (old,) = slices.resource_slices(f"{self.name}-{side}", self.kind.forms[0](16))
            return [body, old | {"metadata": second}]
        return [body]

    def wanted_devices(self):
        (body,) = slices.resource_slices(f"{self.name}-{USHERS}", self.cards)
        pairs = zip(body["spec"]["devices"], self._is_wanted, strict=True)
        return {(body["spec"]["driver"], body["spec"]["nodeName"], each["name"]) for each, is_so in pairs if is_so}

    def pod(self, name, side, count, *, by_claim):
        spec = {"nodeSelector": {HOSTNAME: f"{self.name}-{side}"}}
        if by_claim:
            return pod(name, spec=spec | using_template(template_of(self.kind, count)["metadata"]["name"]))
        return pod(name, spec=spec, requests={self.kind.resource: count})

    def neighbours(self):
        # The scheduler would give out the cards of a node with both twice, so its own set is asked in one way only.
        by_claim = {PLAIN: self.way == "dra", USHERS: self.held_by_claim}
        sides = by_claim if self.held else ()
        return [self.pod(f"on-{self.name}-{side}", side, self.held, by_claim=by_claim[side]) for side in sides]

    def plain_pods(self, count):
        """One more than the node could ever take."""
        numbers = range(self.count // count + 1)
        return [self.pod(f"{self.name}-{number}", PLAIN, count, by_claim=self.way == "dra") for number in numbers]


class Case:
    def __init__(self, number):
        rng = random.Random(f"{SEED} {number}")
        self.name, self.kind = f"case-{number}", KINDS[number % len(KINDS)]
        self.count = 4 if self.kind.resource == "google.com/tpu" else rng.choice((1, 2, 2, 3))
        ways = ["dra", *rng.choice(([], ["dra"], ["plugin"], ["plugin"], ["both"], ["plugin", "both"]))]
        self.machines = [
            Machine(f"{self.name}-n{n}", self.kind, way, rng, is_alone=len(ways) == 1) for n, way in enumerate(ways)
        ]
        # So that a pod runs on every kind of device, however few the cases are.
        if number < len(KINDS):
            self.machines[0].held, self.count = 0, min(self.count, self.machines[0].count)

    def session(self, replicas, **spec):
        nodes = [f"{each.name}-{USHERS}" for each in self.machines]
        asked = {"replicas": replicas, "accelerator": self.kind.accelerator | {"count": self.count}}
        return session(f"{self.name}-of-{replicas}", asked | {"designatedNodes": nodes}, **spec)

    def __repr__(self):
        nodes = [f"{each.way} {each.held}/{each.count}" for each in self.machines]
        return f"{self.name}: {self.count} x {self.kind.accelerator} on {nodes}"


def test_usher_fits_as_many_pods_as_the_scheduler_and_they_get_the_right_devices(cluster, operator):
    if not cluster.has_dra:
        pytest.skip("needs resource.k8s.io/v1")
    cases = [Case(number) for number in range(CASES)]
    machines = {each.name: each for case in cases for each in case.machines}
    cluster.create_all(slices.device_classes({kind.forms[0](1).driver for kind in KINDS}))
    cluster.create_all(template_of(kind, count) for kind in KINDS for count in (1, 2, 3, 4))
    cluster.create_all(each.node(side) for each in machines.values() for side in (PLAIN, USHERS))
    cluster.create_all(body for each in machines.values() for side in (PLAIN, USHERS) for body in each.slices(side))
    # Once this runs, the scheduler has seen every slice, and allocates from no old generation.
    cluster.add_node("last", dra=slices.nvidia("Tesla T4", 2))
    ask(cluster, session("after-slices", {"accelerator": {"type": "T4"}}), phase="Running")
    cluster.create_all(body for each in machines.values() for body in each.neighbours())
    all_answered(cluster, "pod", lambda body: body["status"]["phase"] == "Running")
    # Once this runs, the operator has seen the neighbours and their claims.
    ask(cluster, session("after-neighbours", {"accelerator": {"type": "T4"}}), phase="Running")

    plain = {case: [body for each in case.machines for body in each.plain_pods(case.count)] for case in cases}
    cluster.create_all(body for bodies in plain.values() for body in bodies)
    verdicts = all_answered(cluster, "pod", schedulers_verdict)
    fitting = {case: sum(verdicts[body["metadata"]["name"]][0] for body in bodies) for case, bodies in plain.items()}

    def answers():
        return all_answered(cluster, "bs", lambda each: "outcome" in each["status"] and each["status"])

    cluster.create_all(case.session(most + 1, dryRun=True) for case, most in fitting.items())
    answers()
    cluster.create_all(case.session(most) for case, most in fitting.items() if most)
    statuses = answers()
    disagreements = [
        (case, f"the scheduler fits {most}, and of {asked} Usher says", status["outcome"], status["message"])
        for case, most in fitting.items()
        for asked in (most, most + 1)
        if asked and ((status := statuses[f"{case.name}-of-{asked}"])["outcome"] == "Assigned") != (asked == most)
    ]
    assert disagreements == []
    assert "OtherFailure" not in {status["outcome"] for status in statuses.values()}

    ways = Counter()
    for case, most in fitting.items():
        if most:
            assert cluster.wait_for_status("bs", f"{case.name}-of-{most}", phase="Running")["attempt"] == 1, case
        for body in cluster.list("pod", labels=f"{names.NAME_LABEL}={case.name}-of-{most}"):
            machine, given = machines[body["spec"]["nodeName"].removesuffix(f"-{USHERS}")], allocated(cluster, body)
            of_plugin = int(body["spec"]["containers"][0]["resources"].get("limits", {}).get(case.kind.resource, 0))
            assert (len(given), of_plugin) == ((case.count, 0) if machine.way == "dra" else (0, case.count)), case
            assert given <= machine.wanted_devices(), case
            ways.update([machine.way, (case.kind.accelerator["type"], machine.way)])
    assert ways["dra"] + ways["plugin"] + ways["both"] == sum(fitting.values())
    assert all(ways[kind.accelerator["type"], "dra"] for kind in KINDS), ways
    assert ways["plugin"] and ways["both"], ways
