"""The names that manifests and scripts depend on. This module imports nothing heavy, so the command line can."""

from typing import Any

Json = dict[str, Any]

GROUP = "usher.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

SERVER = "ServerAssignment"
SESSION = "BatchSession"
ARRAY = "SessionArray"
WORKLOAD = "WorkloadAssignment"
POLICY = "AssignmentPolicy"
CATALOG = "AssignmentCatalog"
# The kinds that become a `Request`.
REQUEST_KINDS = (SERVER, SESSION, WORKLOAD)

CATALOG_NAME = "default"
SERVER_REQUIREMENT = "server"

UID_LABEL = f"{GROUP}/uid"
KIND_LABEL = f"{GROUP}/kind"
NAME_LABEL = f"{GROUP}/name"
REQUIREMENT_LABEL = f"{GROUP}/requirement"
INDEX_LABEL = f"{GROUP}/index"
ATTEMPT_LABEL = f"{GROUP}/attempt"
# On the sessions of an array, and on their pods: the array's name, and the index.
ARRAY_LABEL = f"{GROUP}/array"
ARRAY_INDEX_LABEL = f"{GROUP}/array-index"

# On a pod, so that it is charged to the right account even after its request is gone.
USER_ANNOTATION = f"{GROUP}/user"
ACCELERATOR_ANNOTATION = f"{GROUP}/accelerator"
# On a pod that began under a policy's maximum, so that it is stopped if its request goes and leaves it behind.
UNDER_MAXIMUM_ANNOTATION = f"{GROUP}/under-maximum"

# On a dry run: the request, of the same kind and namespace, whose resources count as free.
STANDS_FOR_ANNOTATION = f"{GROUP}/stands-for"
# On a ServerAssignment that is a dry run: its status gets a report.
REPORT_ANNOTATION = f"{GROUP}/report"
# Beside that one: the report also answers this question of `usher usage`.
USAGE_ANNOTATION = f"{GROUP}/usage"

# With this gate, the pods of another controller are placed by Usher. The annotations are on those pods.
ASSIGNMENT_GATE = f"{GROUP}/assignment"
ACCELERATORS_ANNOTATION = f"{GROUP}/accelerators"
GROUP_BY_ANNOTATION = f"{GROUP}/group-by"
GROUP_SIZE_ANNOTATION = f"{GROUP}/group-size"
PREEMPTIBLE_ANNOTATION = f"{GROUP}/preemptible"
PRIORITY_ANNOTATION = f"{GROUP}/priority"
# On a WorkloadAssignment: a value that can be worked out from any of its pods, so that a pod leads to it.
GROUP_LABEL = f"{GROUP}/group"

SCHEDULING_GATE = f"{GROUP}/all-or-nothing"
GATES = (SCHEDULING_GATE, ASSIGNMENT_GATE)
LEASE_NAME = "usher"
