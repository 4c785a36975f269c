"""A multi-host TPU slice starts only once there is a pod on every one of its nodes.

Each slice is an option of its own, because its devices select its node pool. So a requirement stays within one slice.
"""

from usher.accelerators import Device
from usher.model.requests.request import Requirement

_HOST_VARIABLES = ("TPU_WORKER_HOSTNAMES", "TPU_PROCESS_ADDRESSES", "TPU_PROCESS_BOUNDS", "TPU_HOST_BOUNDS")


def exclusion(requirement: Requirement, device: Device | None) -> str | None:
    if device is None or device.slice_hosts in (1, requirement.replicas):
        return None
    # A template that says which hosts work together may share a slice among requirements, or use a part of one.
    # Of a pod that is taken as written, Usher does not keep the variables that would say so.
    if requirement.is_as_written or requirement.template.mentions(*_HOST_VARIABLES):
        return None
    hosts = device.slice_hosts
    return (
        f"in a TPU slice of {hosts} nodes, which needs a session's requirement with replicas: {hosts}, or a template"
        " that sets TPU_WORKER_HOSTNAMES"
    )
