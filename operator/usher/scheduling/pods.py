"""Every pod in the cluster. Keeps the snapshot's occupants equal to them, and notes which requests they affect."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from usher.api import names
from usher.api.names import Json
from usher.manifests.placeholders import PLACEHOLDER_LABEL
from usher.model.cluster.device_claims import ResourceClaim
from usher.model.cluster.dynamic_resources import PoolKey
from usher.model.pods.occupant import Occupant
from usher.model.pods.pod import Pod, PodState, Slot, read_pod
from usher.model.requests.assumed_pods import AssumedPodKey
from usher.model.requests.ownership import assigned_to, checked_holder, with_devices
from usher.model.requests.request import Request
from usher.model.snapshot import Snapshot
from usher.scheduling.changes import Changes
from usher.scheduling.entry import Entry
from usher.scheduling.pod_groups import PodGroups
from usher.scheduling.resource_claims import ResourceClaims

# The reply to a write can arrive after the watch has reported the pod's deletion. It must not bring the pod back.
_REMEMBERED_DELETIONS = 4096
_NO_PODS: Mapping[Slot, Pod] = {}


class Pods:
    def __init__(self, snapshot: Snapshot, changes: Changes, entries: Mapping[str, Entry], own_namespace: str) -> None:
        self.by_uid: dict[str, Pod] = {}
        # These take no room in the snapshot, because they are deleted for any pod that Usher places.
        self.placeholders: dict[str, Pod] = {}
        # The uids of the requests whose pods have changed in a way that can change their status.
        self.affected_requests: dict[str, None] = {}
        # The uids of the requests of which a pod has ended or gone since the last cycle.
        self.requests_with_endings: dict[str, None] = {}
        # The uids of the pods whose claims or WorkloadAssignment have changed, until the usage meter has been told.
        self.recharged: dict[str, None] = {}
        self.claims = ResourceClaims(snapshot, changes, self.by_uid, self.affected_requests)
        self.groups = PodGroups(snapshot, self.by_uid, entries, self.claims)
        self._snapshot, self._changes, self._entries, self._own_namespace = snapshot, changes, entries, own_namespace
        self._by_owner: dict[tuple[str, str], dict[Slot, Pod]] = {}
        self._deleted: OrderedDict[str, None] = OrderedDict()

    def of(self, request: Request) -> Mapping[Slot, Pod]:
        return self._by_owner.get((request.namespace, request.uid), _NO_PODS)

    def put(self, body: Json, now: float) -> None:
        """Takes a watch event or the reply to a write, in either order."""
        metadata = body["metadata"]
        uid = metadata["uid"]
        earlier = self.by_uid.get(uid)
        if uid in self._deleted or (earlier and earlier.version >= int(metadata["resourceVersion"])):
            return
        is_in_group = self.groups.put_pod(body)
        pod = read_pod(body, earlier, now, is_in_group=is_in_group)
        if pod.namespace == self._own_namespace and PLACEHOLDER_LABEL in pod.footprint.labels:
            self.by_uid[uid] = self.placeholders[uid] = pod
            return
        # A pod's holder is settled when it is first seen, so that no later edit of the pod can change it.
        if is_in_group:
            pod = self.groups.charged(pod, earlier)
        elif pod.holder and not (earlier and earlier.holder):
            pod = self._checked(pod)
        if pod.holder and pod.deleted_at is not None:
            self._snapshot.terminating[uid] = pod.deleted_at + (metadata.get("deletionGracePeriodSeconds") or 0)
        self._store(pod, earlier, now)

    def claim_changed(self, key: tuple[str, str], claim: ResourceClaim | None, now: float) -> None:
        uids = self.claims.put(key, claim, now)
        self._update_occupants(uids)
        for uid in uids:
            if (member := self.groups.members.get(uid)) and member.gate:
                self.groups.note_change(key[0], uid)

    def devices_changed(self, pools: Iterable[PoolKey], now: float) -> None:
        """Takes note that the devices of these pools may now be tainted, unknown, or counted under another name."""
        self._update_occupants(self.claims.pools_changed(pools, now))

    def check_holders(self) -> None:
        """Checks every pod again, because after a restart a pod may be listed before its request or its node."""
        self._by_owner.clear()
        for pod in [each for each in self.by_uid.values() if each.holder and each.uid not in self.placeholders]:
            is_in_group = self.groups.is_in_group(pod.uid)
            self._store(self.groups.charged(pod, pod) if is_in_group else self._checked(pod), pod, self._snapshot.now)

    def charge_again(self, uids: Iterable[str]) -> None:
        """Follows a change to the WorkloadAssignment that lists these pods."""
        for pod in filter(None, map(self.by_uid.get, uids)):
            self._store(self.groups.charged(pod, pod), pod, self._snapshot.now)
            self.recharged[pod.uid] = None

    def remove(self, uid: str, body: Json | None, now: float) -> None:
        self._deleted[uid] = None
        if len(self._deleted) > _REMEMBERED_DELETIONS:
            self._deleted.popitem(last=False)
        if (pod := self.by_uid.pop(uid, None)) is None:
            return
        self._count_ended(pod, -1)
        self.placeholders.pop(uid, None)
        self._snapshot.terminating.pop(uid, None)
        if self._snapshot.remove_occupant(uid) or (pod.ended and pod.namespace in self._snapshot.resource_quotas):
            self._note_freed(pod)
        self._update_occupants(self.claims.pod_changed(uid, now))
        if self.groups.is_in_group(uid):
            self.groups.remove_pod(pod.namespace, uid)
        elif pod.holder and pod.holder.requester.kind != names.WORKLOAD:
            last = replace(read_pod(body, pod, now), holder=pod.holder, slot=pod.slot) if body else pod
            self._remove_from_owner(last)

    def node_changed(self, name: str) -> None:
        """Takes note that a node was added or removed, or that it became Ready or stopped being so."""
        for occupant in self._snapshot.node_index.occupants_of(name):
            if pod := self.by_uid.get(occupant.key) if isinstance(occupant.key, str) else None:
                self._update_occupant(pod)
                if entry := self._owner(pod):
                    self.affected_requests[entry.request.uid] = None
            elif (entry := self._entries.get(occupant.holder.uid if occupant.holder else "")) and entry.status.group:
                # A pod must not be released onto a node that is lost, and its place there is of no use any more.
                self.affected_requests[entry.request.uid] = None

    def _checked(self, pod: Pod) -> Pod:
        entry = self._entries.get(pod.holder.uid) if pod.holder else None
        if (holder := checked_holder(pod, entry.request if entry else None)) is None:
            return replace(pod, holder=None, slot=None, state=PodState())
        node = self._snapshot.node(pod.node or pod.pinned or "")
        holder = with_devices(holder, pod, entry.stored if entry else None, node, self._snapshot.catalog)
        return pod if holder == pod.holder else replace(pod, holder=holder)

    def _store(self, pod: Pod, earlier: Pod | None, now: float) -> None:
        self.by_uid[pod.uid] = pod
        self._count_ended(earlier, -1)
        self._count_ended(pod, 1)
        self._update_occupant(pod)
        self._update_occupants(self.claims.pod_changed(pod.uid, now))
        if self.groups.is_in_group(pod.uid):
            if earlier is None or _progress(earlier) != _progress(pod):
                self.groups.note_change(pod.namespace, pod.uid)
        elif pod.holder and pod.slot:
            self._by_owner.setdefault((pod.namespace, pod.holder.uid), {})[pod.slot] = pod
            if entry := self._owner(pod):
                self._confirm(entry, AssumedPodKey(pod.holder.uid, *pod.slot), pod)
                if earlier is None or _progress(earlier) != _progress(pod):
                    self.affected_requests[pod.holder.uid] = None
                if pod.ended and not (earlier and earlier.ended):
                    self.requests_with_endings[pod.holder.uid] = None

    def _count_ended(self, pod: Pod | None, sign: int) -> None:
        if pod and pod.ended and pod.uid not in self.placeholders:
            self._snapshot.quota_usage.count_ended_pod(pod.namespace, pod.footprint.scope, sign)

    def _confirm(self, entry: Entry, key: AssumedPodKey, pod: Pod) -> None:
        """The real pod takes the place of the assumed one."""
        if assumed := entry.assumed.pop(key, None):
            self._snapshot.remove_occupant(key)
            real = self._snapshot.occupants.get(pod.uid)
            if real is None or (assumed.footprint.cost, assumed.holder) != (real.footprint.cost, real.holder):
                self._changes.note_room_freed()

    def _update_occupants(self, uids: Iterable[str]) -> None:
        for uid in uids:
            if (pod := self.by_uid.get(uid)) and pod.holder and uid not in self.placeholders:
                self._update_occupant(pod)
                self.recharged[uid] = None

    def _update_occupant(self, pod: Pod) -> None:
        node = self._snapshot.node(pod.node) if pod.node and pod.deleted_at is not None else None
        occupant = pod.occupant(node_lost=pod.node is not None and (node is None or node.not_ready_since is not None))
        if occupant and pod.holder and pod.footprint.resource_claims:
            entry = self._owner(pod)
            occupant = self.claims.added_to(occupant, pod, assigned_to(pod, entry.stored if entry else None))
        before = self._snapshot.occupants.get(pod.uid)
        if occupant == before:
            return
        if occupant:
            self._snapshot.put_occupant(occupant)
        else:
            self._snapshot.remove_occupant(pod.uid)
        if before and not (occupant and _holds_as_much(occupant, before)):
            self._note_freed(pod)
        else:
            self._changes.note_cluster()

    def _note_freed(self, pod: Pod) -> None:
        if pod.is_daemon:
            self._changes.note_structure()
        else:
            self._changes.note_room_freed()

    def _owner(self, pod: Pod) -> Entry | None:
        entry = self._entries.get(pod.holder.uid) if pod.holder else None
        return entry if entry and entry.request.namespace == pod.namespace else None

    def _remove_from_owner(self, pod: Pod) -> None:
        assert pod.holder and pod.slot
        key = (pod.namespace, pod.holder.uid)
        own = self._by_owner.get(key, {})
        if (current := own.get(pod.slot)) is None or current.uid != pod.uid:
            return
        del own[pod.slot]
        if not own:
            del self._by_owner[key]
        if entry := self._owner(pod):
            if pod.slot.attempt == entry.status.attempt:
                entry.gone[pod.slot] = pod
                self.requests_with_endings[pod.holder.uid] = None
            self.affected_requests[pod.holder.uid] = None


def _holds_as_much(occupant: Occupant, before: Occupant) -> bool:
    """A pod that is not bound yet can lose the node that kube-scheduler had nominated for it."""
    has_stayed = before.node in (None, occupant.node)
    return has_stayed and occupant.footprint == before.footprint and occupant.charged >= before.charged


def _progress(pod: Pod) -> object:
    """Everything about a pod that can change its request's status. Being bound to a node cannot."""
    return pod.phase, pod.deleted_at, pod.state
