"""What `usher run` was told. This module imports nothing heavy, so the command line can show its defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The operator's own namespace, which holds its Lease and its placeholder pods.
    namespace: str
    # This process's name in the Lease.
    identity: str
    api_qps: float = 500.0
    placeholder_image: str = "registry.k8s.io/pause:3.10"
    # Whether admission checks that `usher.dev/user` on a gated pod names whoever wrote it.
    trusts_user_annotation: bool = False
    # 0 turns a listener off.
    health_port: int = 8081
    metrics_port: int = 8080
