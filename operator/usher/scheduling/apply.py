"""Takes an event into the state. This decides nothing: it only leaves work for the next cycle."""

import operator

from usher.api.status import RequestStatus
from usher.scheduling import events
from usher.scheduling.dra_objects import DRA_HANDLERS, follow_node_or_catalog
from usher.scheduling.entry import Entry
from usher.scheduling.explanations import store_explanation
from usher.scheduling.objects import OBJECT_HANDLERS
from usher.scheduling.state import State


def apply(state: State, event: events.Event, now: float) -> None:
    match event:
        case events.RequestChanged():
            _put_request(state, event)
        case events.RequestRemoved(uid):
            _remove_request(state, uid)
        case events.PodChanged(body):
            state.pods.put(body, now)
            state.usage.pod_changed(body["metadata"]["uid"], now)
        case events.PodDeleted(uid, body):
            state.pods.remove(uid, body, now)
            state.usage.pod_changed(uid, now)
        case events.ObjectChanged() if event.kind in DRA_HANDLERS:
            state.snapshot.dra.is_watched = True
            DRA_HANDLERS[event.kind](state, event, now)
        case events.ObjectChanged():
            structure = state.changes.structure
            OBJECT_HANDLERS[event.kind](state, event)
            if state.snapshot.dra.slices and state.changes.structure != structure:
                follow_node_or_catalog(state, event, now)
        case events.DryRunAnswered(dry_run, result):
            state.dry_runs.answered(dry_run, result, now)
            state.active.replied(dry_run.request.namespace)
        case events.HomeClaimAnswered(request, error):
            state.home_claims.answered(request, error, now)
            state.active.replied(request.namespace)
        case events.Explained(group, result):
            store_explanation(state, group, result, now)
        case events.BadNodesLoaded(stored):
            state.bad_nodes.load(stored)
        case events.UsageLoaded(histories, until):
            state.usage.load(histories, until)
            state.changes.note_structure()
    while state.pods.recharged:
        state.usage.pod_changed(state.pods.recharged.popitem()[0], now)


def _put_request(state: State, event: events.RequestChanged) -> None:
    request = event.request
    entry = state.entries.get(request.uid)
    is_new = entry is None
    if entry is None:
        entry = state.entries[request.uid] = Entry(request, state.arrivals, event.status, event.stored)
        state.by_name[request.kind, request.namespace, request.name] = entry
        state.arrivals += 1
        state.changes.note_cluster()
    elif entry.request is not request:
        state.changes.note_cluster()
    elif not entry.gone and all(map(operator.is_, event, _as_last_reported(entry))):
        return
    has_stored_hold = event.stored.preemption is not None and event.stored.preemption != entry.stored.preemption
    is_news_for_group = request.is_as_written and (
        is_new or entry.request is not request or entry.stored is not event.stored
    )
    before = entry.status
    entry.request, entry.status, entry.stored, entry.wants_place, entry.tried, entry.is_paused, _ = event
    entry.being_written = event.being_written
    state.bad_nodes.observe(entry, before)
    if entry.gone and entry.stored.phase not in ("Starting", "Running", "Stopping"):
        entry.gone.clear()
    if is_news_for_group:
        state.pods.charge_again(state.pods.groups.put_request(entry))
    state.reindex(entry)
    if has_stored_hold and (group := state.waiting.class_of.get(entry)):
        # Its victims may be told to stop now.
        state.active.activate(group)


def _as_last_reported(entry: Entry) -> events.RequestChanged:
    return events.RequestChanged(
        entry.request, entry.status, entry.stored, entry.wants_place, entry.tried, entry.is_paused, entry.being_written
    )


def _remove_request(state: State, uid: str) -> None:
    if entry := state.entries.get(uid):
        request = entry.request
        # With an empty status it holds nothing, and waits for nothing.
        _put_request(state, events.RequestChanged(request, RequestStatus(), RequestStatus()))
        del state.entries[uid]
        if state.by_name.get(name := (request.kind, request.namespace, request.name)) is entry:
            del state.by_name[name]
        if request.is_as_written:
            state.pods.charge_again(state.pods.groups.remove_request(entry, exists=name in state.by_name))
        state.changes.note_cluster()
