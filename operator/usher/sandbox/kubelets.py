"""Simulates the kubelets of all nodes. No container is run: pods only get the status that a kubelet would report."""

import asyncio
import ipaddress
import itertools
import math
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from usher.api.names import Json
from usher.kube.client import APPLY_PATCH, STRATEGIC_PATCH, Api
from usher.kube.informer import Informer
from usher.kube.kinds import LEASES, NODES, PODS
from usher.sandbox import admission, events, fitting, nodes, pod_lifecycle, pod_status
from usher.sandbox.pod_lifecycle import NextStatus, Times
from usher.sandbox.preparing import unprepared_claim
from usher.sandbox.references import CONFIG_ERROR, Missing, missing_reference
from usher.sandbox.script import Script, read_script
from usher.sandbox.worklist import Worklist

_FIRST_ADDRESS = ipaddress.IPv4Address("127.64.0.1")
_REFERENCE_SECONDS = 1.0


@dataclass(slots=True)
class _Admitted:
    requests: Counter[str]
    address: str
    times: Times
    last_notice: events.Notice | None = None
    # Its node was failing every pod when it started.
    fails: bool = False


class Kubelets:
    def __init__(self, api: Api, lease_seconds: float = 10) -> None:
        self._api = api.but(tries=1)
        self._lease_seconds = lease_seconds
        self._nodes: dict[str, Json] = {}
        self._renew_at: dict[str, float] = {}
        self._newly_cordoned: set[str] = set()
        self._pods_on: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._admitted: dict[str, _Admitted] = {}
        self._addresses = (str(_FIRST_ADDRESS + offset) for offset in itertools.count())
        self._node_watch = Informer(api, NODES, self._node_changed, self._node_gone)
        self._pod_watch = Informer(api, PODS, self._pod_changed, self._pod_gone, fieldSelector="spec.nodeName!=")
        self._node_work = Worklist(self._sync_node, workers=8)
        self._pod_work = Worklist(self._sync_pod, workers=32)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for part in (self._node_watch, self._pod_watch, self._node_work, self._pod_work):
                group.create_task(part.run())

    def _powered(self, name: str) -> Json | None:
        node = self._nodes.get(name)
        return node if node and nodes.annotation(node, nodes.POWER) == "on" else None

    def _node_changed(self, node: Json) -> None:
        name = node["metadata"]["name"]
        was_on = self._powered(name)
        if was_on and node["spec"].get("unschedulable") and not was_on["spec"].get("unschedulable"):
            self._newly_cordoned.add(name)
        self._nodes[name] = node
        self._node_work.add(name)
        if not was_on:
            for uid in self._pods_on.get(name, ()):
                self._pod_work.add(uid)

    def _node_gone(self, node: Json) -> None:
        self._nodes.pop(node["metadata"]["name"], None)
        self._renew_at.pop(node["metadata"]["name"], None)

    def _pod_changed(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        self._pods_on[pod["spec"]["nodeName"]][uid] = None
        if pod_status.has_ended(pod):
            self._release(pod)
        elif "startTime" in pod["status"] and uid not in self._admitted:  # An earlier process admitted it.
            self._admit(pod, fitting.requests_of(pod))
        self._pod_work.add(uid)

    def _pod_gone(self, pod: Json) -> None:
        self._release(pod)
        self._pods_on[pod["spec"]["nodeName"]].pop(pod["metadata"]["uid"])
        self._pod_work.add(pod["metadata"]["uid"])  # This cancels the pod's timer.

    def _admit(self, pod: Json, requests: Counter[str]) -> None:
        address = pod["status"].get("podIP") or next(self._addresses)
        self._admitted[pod["metadata"]["uid"]] = _Admitted(requests, address, Times(time.monotonic()))
        self._used[pod["spec"]["nodeName"]] += requests

    def _release(self, pod: Json) -> None:
        if admitted := self._admitted.pop(pod["metadata"]["uid"], None):
            self._used[pod["spec"]["nodeName"]] -= admitted.requests

    async def _sync_node(self, name: str) -> float:
        node = self._nodes.get(name)
        if node is None or not nodes.annotation(node, nodes.POWER):
            return math.inf
        if name in self._newly_cordoned:
            self._newly_cordoned.remove(name)
            notice = events.Notice("Normal", "NodeNotSchedulable", f"Node {name} status is now: NodeNotSchedulable")
            await events.post(self._api, NODES.name, node, notice)
        guard = {"resourceVersion": node["metadata"]["resourceVersion"]}
        if not self._powered(name):
            if not nodes.annotation(node, nodes.SILENT):
                await self._api.patch(NODES, name, None, {"metadata": guard | {"annotations": {nodes.SILENT: "true"}}})
            return math.inf
        if nodes.readiness(node) == "Unknown":
            patch = {"metadata": guard, "status": {"conditions": [nodes.ready_condition("True")]}}
            await self._api.patch(NODES, name, None, patch, STRATEGIC_PATCH, "status")
        # The first renewal is at a random time, so that nodes that were created together do not all renew together.
        due = self._renew_at.setdefault(name, time.monotonic() + random.uniform(0, self._lease_seconds))
        if due <= time.monotonic():
            await self._renew_lease(node)
            due = self._renew_at[name] = time.monotonic() + self._lease_seconds
        return due - time.monotonic()

    async def _renew_lease(self, node: Json) -> None:
        name = node["metadata"]["name"]
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
        lease = {
            "apiVersion": LEASES.api_version,
            "kind": LEASES.name,
            "metadata": {"name": name, "ownerReferences": [owner]},
            "spec": {
                "holderIdentity": name,
                "leaseDurationSeconds": math.ceil(4 * self._lease_seconds),
                "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            },
        }
        path, params = LEASES.path("kube-node-lease", name), {"fieldManager": "kubelet", "force": "true"}
        await self._api.call("PATCH", path, lease, params=params, content_type=APPLY_PATCH)

    async def _sync_pod(self, uid: str) -> float:
        pod = self._pod_watch.by_uid.get(uid)
        if pod is None or not (node := self._powered(pod["spec"]["nodeName"])):
            return math.inf
        metadata = pod["metadata"]
        if pod_status.has_ended(pod):
            if metadata.get("deletionGracePeriodSeconds"):
                await self._api.delete(PODS, metadata["name"], metadata["namespace"], uid=uid, grace=0)
            return math.inf
        status, delay, notice = await self._next(pod, node)
        if notice and (admitted := self._admitted.get(uid)) and notice != admitted.last_notice:
            admitted.last_notice = notice
            await events.post(self._api, PODS.name, pod, notice)
        if status != pod["status"] and self._powered(pod["spec"]["nodeName"]):
            written = await self._api.update(PODS, pod | {"status": status}, "status")
            # The watch event of this write queues the pod again. A write that changed nothing has no event.
            if written["metadata"]["resourceVersion"] != metadata["resourceVersion"]:
                return math.inf
        return delay

    async def _next(self, pod: Json, node: Json) -> NextStatus:
        try:
            script, mistake = read_script(pod), ""
        except ValueError as error:
            script, mistake = Script(), str(error)
        uid, pending = pod["metadata"]["uid"], pod["status"]["phase"] == "Pending"
        if uid not in self._admitted and (rejection := await self._try_to_admit(pod, node, script)):
            return NextStatus(pod_status.rejected(pod, *rejection))
        if not (admitted := self._admitted.get(uid)):
            return NextStatus(pod["status"])
        if "deletionTimestamp" in pod["metadata"]:
            return pod_lifecycle.stop(pod, script, admitted.times, time.monotonic())
        if pending and mistake:
            return NextStatus(pod_status.waiting(pod, CONFIG_ERROR, mistake))
        if pending and (held_up := pod_lifecycle.start(pod, script, admitted.times, time.monotonic())):
            return held_up
        if pending and (missing := await self._missing(pod, script)):
            return NextStatus(
                pod_status.waiting(pod, missing.reason, missing.message), _REFERENCE_SECONDS, missing.notice
            )
        if pending and nodes.FAIL in (node["metadata"].get("annotations") or {}):
            admitted.fails = True
        script = replace(script, run_seconds=0, exit_code=1) if admitted.fails else script
        status, delay, _ = pod_lifecycle.run(pod, script, admitted.times, time.monotonic())
        return NextStatus(pod_status.with_addresses(status, script.pod_ip or admitted.address), delay)

    async def _missing(self, pod: Json, script: Script) -> Missing | None:
        return await missing_reference(self._api, pod, script.needs_secret) or await unprepared_claim(self._api, pod)

    async def _try_to_admit(self, pod: Json, node: Json, script: Script) -> admission.Rejection | None:
        if script.reject:
            return admission.rejection_for(script.reject)
        name, wanted = node["metadata"]["name"], fitting.requests_of(pod)
        if admission.rejection(pod, wanted, node, self._used[name]):
            # The scheduler may have seen a change to the node that our watch has not delivered yet.
            node = await self._api.get(NODES, name) or node
            if rejection := admission.rejection(pod, wanted, node, self._used[name]):
                return rejection
        if self._pod_watch.by_uid.get(pod["metadata"]["uid"]) is pod:
            self._admit(pod, wanted)
        return None
