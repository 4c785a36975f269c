"""What the kubelet and a DRA driver check before a pod's containers get the devices of its claims."""

from collections.abc import Iterator

from usher.api.names import Json
from usher.kube.client import Api
from usher.kube.kinds import RESOURCE_CLAIMS, RESOURCE_SLICES
from usher.sandbox import slices
from usher.sandbox.events import Notice
from usher.sandbox.references import CREATING, Missing


def claim_names(pod: Json) -> Iterator[str]:
    """A claim that has yet to be made from its template has an empty name."""
    made = {each["name"]: each.get("resourceClaimName") for each in pod["status"].get("resourceClaimStatuses") or ()}
    for each in pod["spec"].get("resourceClaims") or ():
        yield each.get("resourceClaimName") or made.get(each["name"]) or ""


async def unprepared_claim(api: Api, pod: Json) -> Missing | None:
    for name in claim_names(pod):
        if problem := await _problem(api, pod, name):
            message = f"Failed to prepare dynamic resources: {problem}"
            return Missing(CREATING, notice=Notice("Warning", "FailedPrepareDynamicResources", message))
    return None


async def _problem(api: Api, pod: Json, name: str) -> str | None:
    metadata = pod["metadata"]
    claim = await api.get(RESOURCE_CLAIMS, name, metadata["namespace"]) if name else None
    if claim is None:
        return f'ResourceClaim "{name}" not found' if name else "ResourceClaim not created yet"
    status = claim.get("status") or {}
    if all(each["uid"] != metadata["uid"] for each in status.get("reservedFor") or ()):
        return f"pod {metadata['name']} ({metadata['uid']}) is not allowed to use ResourceClaim {name}"
    if taken := sum(each["driver"] == slices.TPU for each in status["allocation"]["devices"].get("results") or ()):
        of_node = api.list(RESOURCE_SLICES, fieldSelector=f"spec.nodeName={pod['spec']['nodeName']}")
        specs = [each["spec"] async for each in of_node if each["spec"]["driver"] == slices.TPU]
        newest = max((spec["pool"]["generation"] for spec in specs), default=0)
        chips = sum(len(spec.get("devices") or ()) for spec in specs if spec["pool"]["generation"] == newest)
        if taken < chips:
            return f"invalid TPU chip count request, you must request all {chips} chips on this node together"
    return None
