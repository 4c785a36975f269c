"""Sorts the pods that have the gate `usher.dev/assignment`, or had it, into groups, and says whom each is charged to.

Whoever may create a pod can write any label on it. So a pod is charged to a WorkloadAssignment only if that one's
stored status lists its uid.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from usher.api import names
from usher.api.names import Json
from usher.lifecycle.pod_groups.places import places_of
from usher.model.pods.occupant import Holder, Requester
from usher.model.pods.owner import controller_of
from usher.model.pods.pod import Pod, Slot
from usher.model.requests.ownership import with_devices
from usher.model.requests.request import CPU, Request
from usher.model.snapshot import Snapshot
from usher.model.workloads.jobs import Job, read_job
from usher.model.workloads.members import Member, assignment_of_job, has_gate, read_member, under_catalog
from usher.model.workloads.pod_group import GroupView
from usher.scheduling.entry import Entry
from usher.scheduling.own_claim_checks import unready_claim
from usher.scheduling.resource_claims import ResourceClaims

# The namespace and the name of a WorkloadAssignment, whether or not it exists yet.
GroupKey = tuple[str, str]


class _Listing(NamedTuple):
    entry: Entry
    slot: Slot
    node: str


@dataclass(slots=True)
class _Group:
    members: dict[str, Member] = field(default_factory=dict)
    # The namespace and name of the Job that its size follows, and that Job's uid.
    job: tuple[tuple[str, str], str] | None = None
    has_request: bool = False


class PodGroups:
    def __init__(
        self, snapshot: Snapshot, pods: Mapping[str, Pod], entries: Mapping[str, Entry], claims: ResourceClaims
    ) -> None:
        # Whether admission checks that `usher.dev/user` names whoever wrote it.
        self.trusts_user = False
        # The groups whose pods, Job or WorkloadAssignment have changed. The next cycle empties this.
        self.changed: dict[GroupKey, None] = {}
        self.members: dict[str, Member] = {}
        self._snapshot, self._pods, self._entries, self._claims = snapshot, pods, entries, claims
        self._groups: dict[GroupKey, _Group] = {}
        # What the stored statuses list, by the uid of the pod, and the uids of those pods by that of the request.
        self._listings: dict[str, _Listing] = {}
        self._listed: dict[str, tuple[str, ...]] = {}
        self._jobs: dict[tuple[str, str], Job] = {}
        self._groups_of_job: dict[tuple[str, str], dict[GroupKey, None]] = {}

    def view(self, key: GroupKey, request: Request | None) -> GroupView:
        """The pods of another user are left out. Their group could have the same name only if someone forged it."""
        if (group := self._groups.get(key)) is None:
            return GroupView()
        user, listed = (request.requester.user, self._listed.get(request.uid, ())) if request else (None, ())
        members = [each for each in group.members.values() if user in (None, each.user.casefold())]
        members.sort(key=lambda each: (each.created, each.name))
        pods = {uid: pod for uid in (*(each.uid for each in members), *listed) if (pod := self._pods.get(uid))}
        job = self._jobs.get(group.job[0]) if group.job else None
        job = job if job and group.job and job.uid == group.job[1] else None
        claiming = (pods[each.uid] for each in members if each.gate and self._has_claims(each))
        unready = {
            pod.uid: why for pod in claiming if (why := unready_claim(pod, self._claims.of(pod.uid), self._snapshot))
        }
        return GroupView(members, pods, job, request.owners if request else (), unready)

    def put_pod(self, body: Json) -> bool:
        """Returns whether the pod is in a group."""
        metadata = body["metadata"]
        uid, is_gated = metadata["uid"], has_gate(body)
        was_released = (metadata.get("labels") or {}).get(names.KIND_LABEL) == names.WORKLOAD or uid in self._listings
        earlier = self.members.get(uid)
        if earlier and not is_gated and (was_released or not earlier.gate):
            member = self._released(body, earlier)
        elif (is_gated or was_released) and not _is_ushers_own(metadata):
            member = read_member(body, self._snapshot.catalog, trusts_user=self.trusts_user)
        else:
            if earlier:
                self.remove_pod(metadata["namespace"], uid)
            return False
        if member != earlier:
            self._put_member(metadata["namespace"], member, earlier)
        return True

    def remove_pod(self, namespace: str, uid: str) -> None:
        self.note_change(namespace, uid)
        if member := self.members.pop(uid, None):
            del self._groups[key := (namespace, member.assignment)].members[uid]
            self._drop_if_unused(key)

    def note_change(self, namespace: str, uid: str) -> None:
        if member := self.members.get(uid):
            self.changed[namespace, member.assignment] = None
        if listing := self._listings.get(uid):
            self.changed[namespace, listing.entry.request.name] = None

    def put_job(self, namespace: str, name: str, body: Json | None) -> None:
        earlier, job = self._jobs.pop((namespace, name), None), read_job(body) if body else None
        if job:
            self._jobs[namespace, name] = job
        if job != earlier:
            self.changed |= self._groups_of_job.get((namespace, name), {})

    def claim_rules_changed(self, namespace: str) -> None:
        """A ResourceClaimTemplate or a ResourceQuota has changed, which may be what a gated pod's claim waits for."""
        for key, group in self._groups.items():
            if key[0] == namespace and any(each.gate and self._has_claims(each) for each in group.members.values()):
                self.changed[key] = None

    def catalog_changed(self) -> None:
        for member in list(self.members.values()):
            if (latest := under_catalog(member, self._snapshot.catalog)) != member:
                self._put_member(self._pods[member.uid].namespace, latest, member)

    def put_request(self, entry: Entry) -> list[str]:
        """Takes a WorkloadAssignment. Returns the uids of the pods that it has begun to list."""
        request, stored = entry.request, entry.stored
        group = self._groups.setdefault(key := (request.namespace, request.name), _Group())
        for owner in request.owners if group.job is None else ():
            if owner.is_job and assignment_of_job(owner, request.spec.user or "") == request.name:
                self._follow_job(key, owner.name, owner.uid)
        places = [each for each in places_of(stored) if each.uid]
        before = {uid: self._listings.pop(uid, None) for uid in self._listed.pop(request.uid, ())}
        for number, place in enumerate(places):
            listing = _Listing(entry, Slot(stored.attempt, place.requirement, number), place.node)
            self._listings[place.uid] = listing
        if places:
            self._listed[request.uid] = tuple(each.uid for each in places)
        group.has_request, self.changed[key] = True, None
        return [each.uid for each in places if each.uid not in before]

    def remove_request(self, entry: Entry, *, exists: bool) -> list[str]:
        """Returns the uids of the pods that were charged to it. `exists` says that another has its name by now."""
        group = self._groups[key := (entry.request.namespace, entry.request.name)]
        group.has_request, self.changed[key] = exists, None
        self._drop_if_unused(key)
        return [str(each.key) for each in self._snapshot.occupants_held_by(entry.request.uid)]

    def is_in_group(self, uid: str) -> bool:
        return uid in self.members or uid in self._listings

    def charged(self, pod: Pod, earlier: Pod | None) -> Pod:
        """Returns a pod of a group with its holder. While it is gated, an assumed pod is charged in its place."""
        member, catalog = self.members.get(pod.uid), self._snapshot.catalog
        if member and member.gate:
            return pod
        if listing := self._listings.get(pod.uid):
            request, pod = listing.entry.request, replace(pod, slot=listing.slot, pinned=listing.node)
            holder, status = Holder(request.uid, request.name, request.requester), listing.entry.stored
        elif earlier and earlier.holder and earlier.holder.uid in self._entries:
            # It is no longer listed, because it has ended or is being deleted.
            return replace(pod, holder=earlier.holder, slot=earlier.slot)
        elif member:
            # Its WorkloadAssignment is gone, so it stands for itself, and is charged only to whoever made it.
            requester = Requester(pod.namespace, member.user.casefold(), names.WORKLOAD)
            holder, status = Holder(pod.uid, member.assignment, requester, orphaned=True), None
        else:
            return replace(pod, holder=None, slot=None)
        node = self._snapshot.node(pod.node or pod.pinned or "")
        return replace(pod, holder=with_devices(holder._replace(accelerator=CPU), pod, status, node, catalog))

    def _has_claims(self, member: Member) -> bool:
        return bool((pod := self._pods.get(member.uid)) and pod.footprint.resource_claims)

    def _released(self, body: Json, earlier: Member) -> Member:
        """No edit changes whom a released pod is charged to. Only a new controller moves it to another group.

        The pods that this controller makes later then know that it runs, and do not wait for it.
        """
        owner = controller_of(body["metadata"])
        if owner and owner != earlier.owner:
            adopted = read_member(body, self._snapshot.catalog, trusts_user=self.trusts_user)
            if adopted.user == earlier.user:
                return adopted
        return earlier._replace(gate=None)

    def _put_member(self, namespace: str, member: Member, earlier: Member | None) -> None:
        if earlier and earlier.assignment != member.assignment:
            self.remove_pod(namespace, member.uid)
        group = self._groups.setdefault(key := (namespace, member.assignment), _Group())
        # Equal pods share what is kept of them, which saves most of the memory of a large group.
        last = next(reversed(group.members.values()), None)
        if last and last.gate == member.gate:
            member = member._replace(gate=last.gate)
        self.members[member.uid] = group.members[member.uid] = member
        if member.grouping == "Job" and group.job is None:
            self._follow_job(key, member.owner.name, member.owner.uid)
        self.changed[key] = None

    def _follow_job(self, key: GroupKey, name: str, uid: str) -> None:
        self._groups[key].job = ((key[0], name), uid)
        self._groups_of_job.setdefault((key[0], name), {})[key] = None

    def _drop_if_unused(self, key: GroupKey) -> None:
        if (group := self._groups[key]).members or group.has_request:
            return
        del self._groups[key]
        if group.job:
            del self._groups_of_job[group.job[0]][key]
            if not self._groups_of_job[group.job[0]]:
                del self._groups_of_job[group.job[0]]


def _is_ushers_own(metadata: Json) -> bool:
    return (owner := controller_of(metadata)) is not None and owner.api_version == names.API_VERSION
