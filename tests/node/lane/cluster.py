"""The sandbox's control plane, with a real node beside it."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.node.lane import images, programs
from tests.node.lane.isolation import BRIDGE, NODE_ADDRESS, NODE_NAME, POD_NETWORK, SCRATCH
from tests.node.lane.kubectl import COMMAND_SECONDS, Namespace, is_true, until
from usher.api.quantity import to_amount
from usher.sandbox.control_plane import API_SERVER, CONTROLLER_MANAGER, ControlPlane

_SOCKET = "/run/containerd/containerd.sock"
_FLAGS = {
    # Pods reach it as they do anywhere: through the Service `kubernetes`.
    API_SERVER: [
        "--bind-address=0.0.0.0",
        f"--advertise-address={NODE_ADDRESS}",
        "--endpoint-reconciler-type=lease",
        "--kubelet-preferred-address-types=InternalIP",
    ],
    CONTROLLER_MANAGER: ["--controllers=*"],
}

_CONTAINERD = f"""
version = 2
root = "{SCRATCH}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{programs.CNI_PLUGINS}"
conf_dir = "{SCRATCH}/cni"
"""
_CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": BRIDGE,
            "isDefaultGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "subnet": POD_NETWORK, "gateway": NODE_ADDRESS},
        }
    ],
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{_SOCKET}",
    # Nothing outside this network namespace can reach it.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "featureGates": {"KubeletInUserNamespace": True},
    "clusterDNS": [NODE_ADDRESS],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "volumePluginDir": f"{SCRATCH}/volume-plugins",
    "nodeStatusUpdateFrequency": "2s",
    # The host's disk may be nearly full, and an image that is removed cannot be pulled again.
    "evictionHard": {"memory.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
}
_KUBE_PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    "clientConnection": {"kubeconfig": "kubeconfig"},
    "clusterCIDR": POD_NETWORK,
    "oomScoreAdj": 0,
    # Zero leaves the kernel's settings alone; the table's size is the whole host's.
    "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
}
_COREDNS = f"""
.:53 {{
    bind {NODE_ADDRESS}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig kubeconfig usher-sandbox
    }}
}}
"""


class Cluster:
    def __init__(self, control_plane: ControlPlane) -> None:
        self.control_plane = control_plane
        self.admin = self._in("default")
        self._loaded: set[str] = set()

    def new_namespace(self, name: str, pod_security: str = "baseline") -> Namespace:
        labels = {"pod-security.kubernetes.io/enforce": pod_security}
        self.admin.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        namespace = self._in(name)
        namespace.wait("serviceaccount/default", bool)
        return namespace

    def load(self, image: str) -> str:
        """Put one of `images` on the node."""
        if image not in self._loaded:
            command = ["ctr", "--namespace=k8s.io", "images", "import", images.archive(image)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=COMMAND_SECONDS)
            self._loaded.add(image)
        return image

    def advertise_gpus(self, count: int, product: str = "NVIDIA-L4") -> None:
        """The scheduler and the kubelet count these as they would real ones. No device stands behind them."""
        node = f"node/{NODE_NAME}"
        self.admin.kubectl("label", "--overwrite", node, f"nvidia.com/gpu.product={product}")
        patch = {"status": {"capacity": {"nvidia.com/gpu": str(count)}}}
        self.admin.kubectl("patch", node, "--subresource=status", "--type=merge", f"--patch={json.dumps(patch)}")
        self.admin.wait(node, lambda node: node["status"]["allocatable"]["nvidia.com/gpu"] == str(count))

    def spare_cpu(self) -> int:
        """Thousandths of a core that no pod has asked for. The node has the host's cores, which may be only two."""
        allocatable = self.admin.get(f"node/{NODE_NAME}")["status"]["allocatable"]["cpu"]
        requests = "--output=jsonpath={.items[*].spec.containers[*].resources.requests.cpu}"
        asked = self.admin.kubectl("get", "pods", "--all-namespaces", requests).split()
        return to_amount("cpu", allocatable) - sum(to_amount("cpu", each) for each in asked)

    def _in(self, namespace: str) -> Namespace:
        plane = self.control_plane
        return Namespace(namespace, plane.write_kubeconfig(plane.admin_token, namespace), plane.bin / "kubectl")

    def _start_node(self) -> None:
        plane = self.control_plane
        (SCRATCH / "cni").mkdir()
        (SCRATCH / "cni/pods.conflist").write_text(json.dumps(_CNI))
        self._start("containerd", "containerd", "--config", _CONTAINERD)
        self._start("kube-proxy", plane.bin / "kube-proxy", "--config", json.dumps(_KUBE_PROXY))
        self._start("coredns", programs.coredns(), "-conf", _COREDNS)
        until(lambda: plane.check() or Path(_SOCKET).exists(), "containerd")
        self._start(
            *("kubelet", plane.bin / "kubelet", "--config", json.dumps(_KUBELET)),
            f"--kubeconfig={plane.kubeconfig_for_user(f'system:node:{NODE_NAME}', ['system:nodes'])}",
            f"--node-ip={NODE_ADDRESS}",
            f"--root-dir={SCRATCH}/kubelet",
        )
        self.load(images.PAUSE)
        self.load(images.PYTHON)
        until(lambda: plane.check() or self._node_is_ready(), "the node")

    def _node_is_ready(self) -> bool:
        return any(is_true(node, "Ready") and not node["spec"].get("taints") for node in self.admin.list("nodes"))

    def _start(self, name: str, program: str | Path, flag: str, configuration: str, *arguments: str) -> None:
        plane = self.control_plane
        file = plane.directory / f"{name}.conf"
        file.write_text(configuration)
        command = [program, flag, file, *arguments]
        plane.running[name] = plane.processes.start(name, command, env={"PATH": os.environ["PATH"]})


@contextmanager
def running() -> Iterator[Cluster]:
    with ControlPlane(flags=_FLAGS, hosts=[NODE_ADDRESS]) as control_plane:
        try:
            cluster = Cluster(control_plane)
            cluster._start_node()
            yield cluster
        finally:
            if folder := os.environ.get("USHER_LANE_LOGS"):
                os.makedirs(folder, exist_ok=True)
                for log in control_plane.directory.glob("*.log"):
                    shutil.copy(log, folder)
