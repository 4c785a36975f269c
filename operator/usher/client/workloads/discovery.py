"""Finds a kind of object by any name that kubectl takes for it."""

import asyncio
import difflib
from collections.abc import Iterator

from usher.api.names import Json
from usher.client.errors import ClientError
from usher.kube.client import Api
from usher.kube.errors import ApiError, KubeError
from usher.kube.kinds import JOBS, PODS, WORKLOADS, Kind

CRON_JOBS = Kind("batch/v1", "CronJob", "cronjobs")
DAEMON_SETS = Kind("apps/v1", "DaemonSet", "daemonsets")
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments")
REPLICA_SETS = Kind("apps/v1", "ReplicaSet", "replicasets")
STATEFUL_SETS = Kind("apps/v1", "StatefulSet", "statefulsets")

# These need no discovery, and win over a custom kind of the same name, as they do in kubectl.
_SHORT_NAMES = {
    PODS: ["po"],
    JOBS: [],
    CRON_JOBS: ["cj"],
    DAEMON_SETS: ["ds"],
    DEPLOYMENTS: ["deploy"],
    REPLICA_SETS: ["rs"],
    STATEFUL_SETS: ["sts"],
    Kind("v1", "ReplicationController", "replicationcontrollers"): ["rc"],
    WORKLOADS: ["wa"],
}


class Discovery:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._served: dict[str, dict[Kind, list[str]]] = {}
        # These API versions exist, but have not said which kinds they have. Each comes with the error.
        self.problems: dict[str, str] = {}

    async def kind_called(self, word: str) -> Kind:
        """`word` is in lower case, such as `deploy`, `rayjobs` or `job.batch.volcano.sh`."""
        if known := _called(word, _SHORT_NAMES):
            return known[0]
        groups = (await self._api.call("GET", "/apis")).get("groups") or ()
        # A kind may be missing from the version that its group prefers, as Kubeflow's MPIJob is.
        listed = (one["groupVersion"] for each in groups for one in (each["preferredVersion"], *each["versions"]))
        by_version = await asyncio.gather(*map(self._kinds_in, dict.fromkeys(("v1", *listed))))
        served = {kind: short for each in by_version for kind, short in each.items()}
        preferred: dict[tuple[str, str], Kind] = {}
        for kind in _called(word, served):
            preferred.setdefault((_group(kind), kind.name), kind)
        if len(found := list(preferred.values())) == 1:
            return found[0]
        if found:
            choices = " or ".join(f"{each.plural}.{_group(each)}".rstrip(".") for each in found)
            raise ClientError(f"several kinds are called {word!r}. Say {choices}.")
        close = difflib.get_close_matches(word, [each.name.lower() for each in served if each.namespaced], n=1)
        advice = f" Did you mean {close[0]}?" if close else ""
        if self.problems:
            advice += f" It may be in an API group that does not answer: {', '.join(sorted(self.problems))}."
        raise ClientError(f"the cluster has no kind called {word!r}.{advice}")

    async def kind_of(self, reference: Json) -> Kind | None:
        """`reference` is an object, or a reference to an owner."""
        wanted = reference["apiVersion"], reference["kind"]
        known = next((each for each in _SHORT_NAMES if each[:2] == wanted), None)
        return known or next((each for each in await self._kinds_in(wanted[0]) if each[:2] == wanted), None)

    async def _kinds_in(self, version: str) -> dict[Kind, list[str]]:
        if version not in self._served:
            try:
                path = Kind(version, "", "").path().rstrip("/")
                resources = (await self._api.but(tries=1).call("GET", path)).get("resources") or ()
            except KubeError as error:
                # One group that is down, as that of a metrics server often is, must not hide the others.
                status = error.status if isinstance(error, ApiError) else None
                if status == 401:
                    raise
                if status != 404:
                    self.problems[version] = f"the API group {version} does not answer: {error}"
                resources = ()
            self._served[version] = {
                Kind(version, each["kind"], each["name"], each["namespaced"]): each.get("shortNames") or []
                for each in resources
                if "/" not in each["name"] and "get" in (each.get("verbs") or ())
            }
        return self._served[version]


def _called(word: str, kinds: dict[Kind, list[str]]) -> list[Kind]:
    return [kind for kind, short_names in kinds.items() if word in _words_for(kind, short_names)]


def _words_for(kind: Kind, short_names: list[str]) -> Iterator[str]:
    group, _, version = kind.api_version.rpartition("/")
    for name in (kind.name.lower(), kind.plural, *short_names):
        yield from (name, f"{name}.{group}", f"{name}.{version}.{group}")


def _group(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]
