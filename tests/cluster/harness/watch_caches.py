"""The kinds that the shared API server does not keep a watch cache for.

etcd tells each cache its revision every second, which is more than half of what an idle control plane does. Usher
watches none of these kinds. They are still served as usual, straight from etcd.
"""

_UNCACHED = {
    "": ("endpoints", "podtemplates", "replicationcontrollers", "secrets", "serviceaccounts"),
    "admissionregistration.k8s.io": (
        "mutatingwebhookconfigurations",
        "validatingadmissionpolicies",
        "validatingadmissionpolicybindings",
        "validatingwebhookconfigurations",
    ),
    "apiregistration.k8s.io": ("apiservices",),
    "apps": ("controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"),
    "autoscaling": ("horizontalpodautoscalers",),
    "batch": ("cronjobs",),
    "certificates.k8s.io": ("certificatesigningrequests",),
    "discovery.k8s.io": ("endpointslices",),
    "flowcontrol.apiserver.k8s.io": ("flowschemas", "prioritylevelconfigurations"),
    "networking.k8s.io": ("ingressclasses", "ingresses", "ipaddresses", "networkpolicies", "servicecidrs"),
    "policy": ("poddisruptionbudgets",),
    "rbac.authorization.k8s.io": ("clusterrolebindings", "clusterroles", "rolebindings", "roles"),
    "scheduling.k8s.io": ("priorityclasses",),
    "storage.k8s.io": ("volumeattributesclasses",),
}

FLAG = "--watch-cache-sizes=" + ",".join(
    f"{plural}.{group}".rstrip(".") + "#0" for group, plurals in _UNCACHED.items() for plural in plurals
)
