"""The simulation, with the operator's part for pod groups. A test plays the pods' own controller."""

import copy

from tests.unit import builders as build
from tests.unit.scheduling.simulation import Simulation
from usher.api import names
from usher.api.fields import to_timestamp
from usher.api.status import RequestStatus
from usher.lifecycle.advance import advance
from usher.lifecycle.observed import Observed
from usher.lifecycle.pod_groups.places import places_of
from usher.manifests.pod_groups import build_assignment, owner_references, release_patch
from usher.model.workloads.group_spec import is_still_needed, wanted_owners, wanted_spec
from usher.scheduling import events
from usher.scheduling.own_claim_checks import unplanned_claims

RIVAL = build.session(build.group("w", 1, "A100", count=8), name="rival", priority=100)


def job(name="train", pods=2, namespace=build.NAMESPACE, status=None, **spec):
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{name}"}
    spec = {"parallelism": pods, "completions": pods} | spec
    return {"kind": "Job", "metadata": metadata, "spec": spec, "status": status or {}}


def gated(name, owner="Job/train", *, namespace=build.NAMESPACE, gpus=8, labels=None, spec=None, **annotations):
    """`gated("a", group_size="2")` has the annotation `usher.dev/group-size`."""
    made = build.template(gpus=gpus, labels=labels, schedulingGates=[{"name": names.ASSIGNMENT_GATE}], **spec or {})
    metadata = made["metadata"] | {"name": name, "namespace": namespace, "uid": f"uid-{name}"}
    metadata["annotations"] = {f"usher.dev/{key.replace('_', '-')}": value for key, value in annotations.items()}
    if owner:
        kind, _, owner_name = owner.partition("/")
        version = "batch/v1" if kind == "Job" else "apps/v1"
        reference = {"apiVersion": version, "kind": kind, "name": owner_name, "uid": f"uid-{owner_name}"}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    return {"kind": "Pod", "metadata": metadata, "spec": made["spec"], "status": {"phase": "Pending"}}


class Groups(Simulation):
    def __init__(self, *objects, trusts_user=False):
        # The names of the pods that were evicted. While `binds` is false, a released pod stays unbound, and while
        # `releases` is a number, only that many more releases get through.
        self.evicted, self.binds, self.releases = [], True, None
        self._trusts_user, self._assignments = trusts_user, 0
        super().__init__(*objects)

    def apply(self, event):
        self.state.pods.groups.trusts_user = self._trusts_user
        super().apply(event)

    def end(self, name, phase="Failed"):
        self._put_pod(self.pods[name] | {"status": {"phase": phase}})
        return self

    def edit(self, name, change):
        change(pod := copy.deepcopy(self.pods[name]))
        self._put_pod(pod)
        return self

    @property
    def assignments(self):
        return {name: each for name, each in self.requests.items() if each.request.is_as_written}

    def of(self, start="job-train"):
        """The status of the one WorkloadAssignment whose name starts so."""
        (found,) = (each for name, each in self.assignments.items() if name.startswith(start))
        return found.stored

    @property
    def released(self):
        """The node of each released pod that has not ended."""
        pods = (each for each in self.pods.values() if not each["spec"].get("schedulingGates"))
        live = [each for each in pods if each["status"]["phase"] in ("Pending", "Running")]
        return {each["metadata"]["name"]: _pin(each) for each in live if _is_of_group(each)}

    def run(self, seconds=0.0):
        # The controller goes on trying a release that has failed.
        for tracked in self.assignments.values():
            self._advance(tracked)
        return super().run(seconds)

    def cycle(self):
        cycle = super().cycle()
        assert not cycle.errors, cycle.errors
        for key in cycle.changed_groups:
            self._record(key)
        return cycle

    def _record(self, key):
        tracked = self.requests.get(key[1])
        request, status = (tracked.request, tracked.status) if tracked else (None, RequestStatus())
        group = self.state.pods.groups.view(key, request)
        spec = wanted_spec(group, request, status)
        owners = wanted_owners(group, request)
        if tracked and not is_still_needed(request, group):
            self.delete(key[1])
        elif tracked and (spec not in (None, request.stored_spec) or owners != request.owners):
            body = copy.deepcopy(tracked.body) | {"spec": spec or request.stored_spec}
            body["metadata"]["ownerReferences"] = owner_references(owners)
            self._put_request(body)
        elif spec and not tracked:
            body = build_assignment(key[0], group.gated[0], owners, spec)
            self._assignments += 1
            body["metadata"]["uid"] = f"assignment-{self._assignments}"
            self._put_request(body)

    def _advance(self, tracked, answers=()):
        request, state = tracked.request, self.state
        if not request.is_as_written:
            super()._advance(tracked, answers)
            return
        if request.uid not in state.entries:
            self.apply(events.RequestChanged(request, tracked.status, tracked.stored))
        group = state.pods.groups.view((request.namespace, request.name), request)
        refusal = unplanned_claims(request, tracked.status, state.pods.claims, state.snapshot, self.now)
        observed = Observed({}, {}, state.snapshot.node, tracked.tried, refusal, group=group)
        step = advance(request, tracked.status, observed, self.now, answers)
        tracked.status, tracked.wake_at = step.status, step.wake_at
        tracked.tried = step.wants_place and not step.provisional
        if not step.provisional and step.status != tracked.stored:
            RequestStatus.model_validate(step.status.to_json())
            tracked.stored, self.writes = step.status, self.writes + 1
        self.apply(events.RequestChanged(request, tracked.status, tracked.stored, step.wants_place, tracked.tried))
        for pod in step.delete:
            self.evicted.append(pod.name)
            self._delete_pod(pod.name)
        places = {each.uid: each for each in places_of(step.status)}
        assigned = {each.name: each.assigned for each in step.status.requirements}
        for pod in step.release[: self.releases]:
            place, gate = places[pod.uid], state.pods.groups.members[pod.uid].gate
            self._release(pod.name, release_patch(request, pod, gate, assigned[place.requirement], place.node))
            self.releases = self.releases and self.releases - 1

    def _release(self, name, patch):
        pod = copy.deepcopy(self.pods[name])
        for field in ("labels", "annotations"):
            pod["metadata"][field] |= patch["metadata"][field]
        pod["spec"] |= patch["spec"] | {"schedulingGates": []}
        if self.binds:
            pod["spec"]["nodeName"], pod["status"] = _pin(pod), {"phase": "Running"}
        self._put_pod(pod)

    def _put_pod(self, body):
        body["metadata"].setdefault("creationTimestamp", to_timestamp(int(self.now)))
        super()._put_pod(body)


def _is_of_group(pod):
    return pod["metadata"].get("labels", {}).get(names.KIND_LABEL) == names.WORKLOAD and "affinity" in pod["spec"]


def _pin(pod):
    required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return required["nodeSelectorTerms"][0]["matchFields"][-1]["values"][0]
