"""Short ways to write the claims of pods that are not Usher's."""

from usher.sandbox.slices import API_VERSION


def claim_template(name, device_class, count=1, selector=""):
    """`count` may be "All"."""
    amount = {"allocationMode": "All"} if count == "All" else {"count": count}
    selectors = [{"cel": {"expression": selector}}] if selector else []
    request = {"name": "devices", "exactly": {"deviceClassName": device_class, "selectors": selectors} | amount}
    spec = {"spec": {"devices": {"requests": [request]}}}
    return {"apiVersion": API_VERSION, "kind": "ResourceClaimTemplate", "metadata": {"name": name}, "spec": spec}


def using_template(*names):
    """The part of a pod's spec that makes a claim from each of these templates."""
    return {
        "resourceClaims": [{"name": f"claim-{n}", "resourceClaimTemplateName": name} for n, name in enumerate(names)]
    }


def allocated(cluster, pod):
    """The devices that the scheduler has given to a pod's claims, as (driver, pool, device)."""
    names = [each["resourceClaimName"] for each in pod["status"].get("resourceClaimStatuses", ())]
    statuses = [cluster.status("resourceclaim", name, pod["metadata"]["namespace"]) for name in names]
    results = [each for status in statuses for each in status["allocation"]["devices"]["results"]]
    return {(each["driver"], each["pool"], each["device"]) for each in results}
