"""The kinds of object that Usher reads or writes, and their URLs."""

from typing import NamedTuple
from urllib.parse import quote

from usher.api import names


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str
    namespaced: bool = True

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if namespace and self.namespaced:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name:
            parts.append(quote(name, safe=""))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


SERVERS = Kind(names.API_VERSION, names.SERVER, "serverassignments")
SESSIONS = Kind(names.API_VERSION, names.SESSION, "batchsessions")
ARRAYS = Kind(names.API_VERSION, names.ARRAY, "sessionarrays")
WORKLOADS = Kind(names.API_VERSION, names.WORKLOAD, "workloadassignments")
POLICIES = Kind(names.API_VERSION, names.POLICY, "assignmentpolicies", namespaced=False)
CATALOGS = Kind(names.API_VERSION, names.CATALOG, "assignmentcatalogs", namespaced=False)
REQUEST_KINDS = {kind.name: kind for kind in (SERVERS, SESSIONS, WORKLOADS)}

_RESOURCE_API = "resource.k8s.io/v1"

CLAIMS = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
CLAIM_TEMPLATES = Kind(_RESOURCE_API, "ResourceClaimTemplate", "resourceclaimtemplates")
CONFIG_MAPS = Kind("v1", "ConfigMap", "configmaps")
CSI_DRIVERS = Kind("storage.k8s.io/v1", "CSIDriver", "csidrivers", namespaced=False)
CSI_NODES = Kind("storage.k8s.io/v1", "CSINode", "csinodes", namespaced=False)
DEVICE_CLASSES = Kind(_RESOURCE_API, "DeviceClass", "deviceclasses", namespaced=False)
EVENTS = Kind("v1", "Event", "events")
JOBS = Kind("batch/v1", "Job", "jobs")
LEASES = Kind("coordination.k8s.io/v1", "Lease", "leases")
LIMIT_RANGES = Kind("v1", "LimitRange", "limitranges")
NAMESPACES = Kind("v1", "Namespace", "namespaces", namespaced=False)
NODES = Kind("v1", "Node", "nodes", namespaced=False)
PODS = Kind("v1", "Pod", "pods")
RESOURCE_CLAIMS = Kind(_RESOURCE_API, "ResourceClaim", "resourceclaims")
RESOURCE_QUOTAS = Kind("v1", "ResourceQuota", "resourcequotas")
RESOURCE_SLICES = Kind(_RESOURCE_API, "ResourceSlice", "resourceslices", namespaced=False)
RUNTIME_CLASSES = Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
SECRETS = Kind("v1", "Secret", "secrets")
SERVICES = Kind("v1", "Service", "services")
STORAGE_CAPACITIES = Kind("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities")
STORAGE_CLASSES = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
VOLUME_ATTACHMENTS = Kind("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", namespaced=False)
VOLUMES = Kind("v1", "PersistentVolume", "persistentvolumes", namespaced=False)

# A cluster that was set up for an earlier release lacks the CRD or the rights of these features, at first.
LATER_FEATURES = {"arrays": (ARRAYS,), "pod groups": (WORKLOADS, JOBS)}
# The operator runs without these kinds if its role does not cover them, and leaves their rules to kube-scheduler.
OPTIONAL = (CSI_DRIVERS, CSI_NODES, STORAGE_CAPACITIES, VOLUME_ATTACHMENTS)
# The kinds of Dynamic Resource Allocation. The operator watches all of them or none.
DRA = (RESOURCE_SLICES, DEVICE_CLASSES, RESOURCE_CLAIMS, CLAIM_TEMPLATES)
