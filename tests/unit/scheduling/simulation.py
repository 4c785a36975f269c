"""Drives the scheduling cycle and the lifecycle on a simulated clock, with no event loop and no API server.

It plays the controller's part. Every write succeeds at once, and every pod runs on its node as soon as it is created.
"""

import copy
import itertools
import math
from dataclasses import dataclass, field

from usher.api import names
from usher.api.fields import to_timestamp
from usher.api.status import RequestStatus
from usher.lifecycle.advance import advance
from usher.lifecycle.observed import Observed
from usher.manifests.pods import build_dry_run_pod, build_pods
from usher.model.pods.footprint import read_profile
from usher.model.requests.read import latest_settings, to_request
from usher.scheduling import events
from usher.scheduling.apply import apply
from usher.scheduling.bad_nodes.config_map import read_config_map, to_config_map
from usher.scheduling.cycle import schedule
from usher.scheduling.explanations import explain
from usher.scheduling.own_claim_checks import unplanned_claims
from usher.scheduling.restore import restore
from usher.scheduling.state import State

START = 1_800_000_000.0


@dataclass
class Tracked:
    body: dict
    request: object = None
    status: RequestStatus = field(default_factory=RequestStatus)
    stored: RequestStatus = field(default_factory=RequestStatus)
    tried: bool = False
    is_paused: bool = False
    wake_at: float | None = None


def admit_unchanged(pod):
    return read_profile(pod, pod["metadata"]["namespace"])


class Simulation:
    def __init__(self, *objects, requests_per_cycle=math.inf, is_replay=False):
        self.now, self.state = START, State("usher-system", is_replay=is_replay)
        self.objects, self.requests, self.pods = {}, {}, {}
        # Each placement, as the seconds since the start, the request's name and its nodes.
        self.placements = []
        # Answers a dry run with a Profile or a CreateError. None leaves it in `unanswered`.
        self.admission, self.unanswered = admit_unchanged, []
        self.home_claims, self.errors = [], []
        # Each eviction, as the seconds since the start, the victim's name and the reason.
        self.evictions = []
        # How long a deleted pod lingers, and when each of those that do will be gone. Pods of `hanging` never go.
        self.grace, self.dying, self.hanging = 0, {}, set()
        # This is called before each cycle's answers take effect.
        self.on_cycle = lambda cycle: None
        self.cycles = self.dry_runs = self.explanations = self.writes = 0
        self._requests_per_cycle, self._versions = requests_per_cycle, itertools.count(1)
        self.add(*objects)

    # What happens in the cluster. Nothing is decided until `run` is called.

    def add(self, *bodies):
        """Creates objects, or replaces those of the same name."""
        for body in map(copy.deepcopy, bodies):
            metadata = body["metadata"]
            if body["kind"] == "Pod":
                self._put_pod(body)
            elif body["kind"] in (names.SERVER, names.SESSION):
                self._put_request(body)
            else:
                self.objects[body["kind"], metadata.get("namespace", ""), metadata["name"]] = body
                self._object_changed(body["kind"], metadata.get("namespace", ""), metadata["name"], body)
        return self

    def delete(self, name):
        """Deletes whatever has this name. A request's pods go with it."""
        if tracked := self.requests.pop(name, None):
            self.apply(events.RequestRemoved(tracked.request.uid))
            for pod in list(self.state.pods.of(tracked.request).values()):
                self._delete_pod(pod.name)
        elif name in self.pods:
            self._delete_pod(name)
        for key in [key for key in self.objects if key[2] == name]:
            del self.objects[key]
            self._object_changed(*key, None)
        return self

    def succeed(self, name):
        """Every pod of a request exits with 0."""
        pods = self.state.pods.of(self.requests[name].request).values()
        return self.add(*(self.pods[pod.name] | {"status": {"phase": "Succeeded"}} for pod in pods))

    def apply(self, event):
        apply(self.state, event, self.now)

    # The operator.

    def run(self, seconds=0.0):
        """Lets time pass. A cycle runs only when the last one asked for it or an event calls for it."""
        end = round(self.now + seconds, 3)
        for _ in range(100_000):
            timers = {name: each.wake_at for name, each in self.requests.items() if each.wake_at is not None}
            if (due := min([self.state.wake_at, *timers.values(), *self.dying.values()])) > end:
                self.now = end
                return self
            self.now = max(self.now, due)
            for name in [name for name, moment in self.dying.items() if moment <= self.now]:
                self._remove_pod(name)
            for name, moment in timers.items():
                if moment <= self.now:
                    self._advance(self.requests[name])
            self.cycle()
        raise AssertionError("the cycle does not come to rest")

    def cycle(self):
        tried = itertools.count(1)
        cycle = schedule(self.state, self.now, lambda: next(tried) < self._requests_per_cycle)
        self.cycles += 1
        self.on_cycle(cycle)
        self.errors += cycle.errors
        by_uid = {each.request.uid: each for each in self.requests.values()}
        for error in filter(lambda each: each.is_paused, cycle.errors):
            by_uid[error.request.uid].is_paused = True
        for uid in dict.fromkeys((*cycle.answers, *cycle.affected_requests)):
            if uid in by_uid:
                self._advance(by_uid[uid], cycle.answers.get(uid, ()))
        self.dry_runs += len(cycle.dry_runs)
        self.unanswered += cycle.dry_runs
        self.answer_dry_runs()
        self.home_claims += cycle.home_claims
        for group in cycle.to_explain:
            self.explanations += 1
            self.apply(events.Explained(group, explain(self.state, group, self.now)))
        return cycle

    def answer_dry_runs(self):
        asked, self.unanswered = self.unanswered, []
        for dry_run in asked:
            if (result := self.admission(build_dry_run_pod(dry_run.request, dry_run.requirement))) is None:
                self.unanswered.append(dry_run)
            else:
                self.apply(events.DryRunAnswered(dry_run, result))
        return self

    def pause(self, name, is_paused=True):
        """As the controller does for a while after an error."""
        self.requests[name].is_paused = is_paused
        self._advance(self.requests[name])
        return self

    def restart(self):
        """A new operator, which knows only what is stored. As the API server does, this lists by name."""
        bad_nodes = read_config_map(to_config_map(self.state.bad_nodes.stored(self.now), "usher-system"))
        self.state, self.unanswered = State("usher-system", is_replay=self.state.is_replay), []
        for key, body in sorted(self.objects.items()):
            self.apply(events.ObjectChanged(*key, body))
        listed = [each for _, each in sorted(self.requests.items())]
        for each in listed:
            each.request = self._to_request(each.body)
            each.status, each.tried = RequestStatus.model_validate(each.stored.to_json()), False
            self.apply(events.RequestChanged(each.request, each.status, each.status))
        for _, body in sorted(self.pods.items()):
            self.apply(events.PodChanged(body))
        self.apply(events.BadNodesLoaded(bad_nodes))
        answers = restore(self.state, self.now)
        for each in listed:
            self._advance(each, answers.get(each.request.uid, ()))
        return self

    # What can be seen.

    def status(self, name):
        return self.requests[name].stored

    @property
    def started(self):
        return [name for _, name, _ in self.placements]

    @property
    def reservations(self):
        reservations = self.state.snapshot.reservations.items()
        return {self.state.entries[uid].request.name: sorted(each.nodes) for uid, each in reservations}

    def summaries(self):
        return {name: summary(each.stored.to_json()) for name, each in sorted(self.requests.items())}

    def _object_changed(self, kind, namespace, name, body):
        catalog = self.state.snapshot.catalog
        self.apply(events.ObjectChanged(kind, namespace, name, body))
        snapshot = self.state.snapshot
        for each in self.requests.values() if kind in (names.CATALOG, names.POLICY, "Namespace") else ():
            if (
                snapshot.catalog is not catalog
                or latest_settings(each.request, snapshot.settings_for) != each.request.settings
            ):
                self._read(each)

    def _to_request(self, body):
        return to_request(body, self.state.snapshot.catalog, self.state.snapshot.settings_for)

    def _put_request(self, body):
        metadata = body["metadata"]
        tracked = self.requests.setdefault(metadata["name"], Tracked({"metadata": {"generation": 0}}))
        earlier = tracked.body["metadata"]
        metadata["generation"] = earlier["generation"] + 1
        metadata["creationTimestamp"] = earlier.get("creationTimestamp") or to_timestamp(int(self.now))
        tracked.body, tracked.status = body, tracked.stored
        self._read(tracked)

    def _read(self, tracked):
        tracked.request, tracked.tried = self._to_request(tracked.body), False
        self._advance(tracked)

    def _advance(self, tracked, answers=()):
        request, state = tracked.request, self.state
        gone = state.entries[request.uid].gone if request.uid in state.entries else {}
        observed = Observed(
            state.pods.of(request),
            gone,
            state.snapshot.node,
            tracked.tried,
            unplanned_claims(request, tracked.status, state.pods.claims, state.snapshot, self.now),
            node_verdict=state.bad_nodes.verdict,
            claim_left_since=state.pods.claims.left_since(request.uid),
        )
        step = advance(request, tracked.status, observed, self.now, answers)
        tracked.status, tracked.wake_at = step.status, step.wake_at
        tracked.tried = step.wants_place and not step.provisional
        if not step.provisional and step.status != tracked.stored:
            if step.status.attempt > tracked.stored.attempt:
                self.placements.append((round(self.now - START, 3), request.name, _nodes(step.status.to_json())))
            stopping = step.status.stopping
            if stopping and stopping.reason == "Preempted" and tracked.stored.phase != "Stopping":
                self.evictions.append((round(self.now - START, 3), request.name, stopping.evidence[0].preempted_for))
            tracked.stored, self.writes = step.status, self.writes + 1
        self.apply(
            events.RequestChanged(
                request, tracked.status, tracked.stored, step.wants_place, tracked.tried, tracked.is_paused
            )
        )
        for pod in step.delete:
            self._delete_pod(pod.name)
        nodes = {each.name: each.assigned.nodes for each in step.status.requirements if each.assigned}
        for slot, pod in zip(step.create, build_pods(request, step.status, step.create), strict=True):
            spec = pod["spec"] | {"nodeName": nodes[slot.requirement][slot.number], "schedulingGates": []}
            self._put_pod(pod | {"spec": spec, "status": {"phase": "Running"}})

    def _put_pod(self, body):
        version = next(self._versions)
        body["metadata"] = {"uid": f"pod-{version}"} | body["metadata"] | {"resourceVersion": str(version)}
        self.pods[body["metadata"]["name"]] = body
        self.apply(events.PodChanged(body))

    def _delete_pod(self, name):
        if not self.grace:
            self._remove_pod(name)
        elif name not in self.dying:
            pod = copy.deepcopy(self.pods[name])
            deletion = {
                "deletionTimestamp": to_timestamp(self.now + self.grace),
                "deletionGracePeriodSeconds": self.grace,
            }
            self._put_pod(pod | {"metadata": pod["metadata"] | deletion})
            is_hanging = pod["metadata"]["labels"].get(names.NAME_LABEL) in self.hanging
            self.dying[name] = math.inf if is_hanging else round(self.now + self.grace, 3)

    def _remove_pod(self, name):
        self.dying.pop(name, None)
        self.apply(events.PodDeleted(self.pods.pop(name)["metadata"]["uid"]))


def summary(status):
    """What a status says, without its times and without the figures that are only refreshed now and then."""
    found = {
        "phase": status.get("phase"),
        "outcome": status.get("outcome"),
        "nodes": _nodes(status) if status.get("outcome") == "Assigned" else None,
        "reasons": [one["reason"] for each in status.get("requirements", ()) for one in each.get("attempted", ())],
        "feasible": status.get("feasible"),
        "position": status.get("queue", {}).get("position"),
        "reserved": "reservedSince" in status or None,
        "ordered": {each["name"]: each["nodes"] for each in status.get("provisioning", {}).get("pools", ())},
    }
    return {key: value for key, value in found.items() if value not in (None, [], {})}


def _nodes(status):
    return [node for each in status.get("requirements", ()) for node in each.get("assigned", {}).get("nodes", ())]
