"""Remembers what the API server said to a dry-run create of each pod template, and when to ask it again.

The dry run shows whether the pod is admitted, and what it costs once LimitRanges and webhooks have changed it.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from usher.model.pods.footprint import Profile
from usher.model.policies.resource_quota import refused_for_quota
from usher.model.requests.request import Request, Requirement
from usher.scheduling.admission.results import CreateError, PendingCall, PodCheck

# How long the requests behind one wait for its answer, so that the queue keeps its order. A namespace whose answer
# takes longer counts as slow, and nobody waits for it until it has given a quick one.
REPLY_SECONDS = 1.0

# Webhooks and priority classes change with no event that Usher sees, so no pod is placed on an older answer.
_FRESH_SECONDS = 60.0
_FRESH_REFUSAL_SECONDS = 2.0
# After this long, a namespace that is still not ready is given as the reason why a request has no place.
_UNREADY_SECONDS = 10.0
_FIRST_PAUSE, _FIRST_PAUSE_AFTER_REFUSAL, _LONGEST_PAUSE = 0.2, 10.0, 60.0
_UNUSED_SECONDS, _PRUNE_SECONDS = 600.0, 20.0
# Admission learns of a change through watches of its own, so the first answer after a change may not reflect it yet.
_RECHECK_PAUSES = (1.0, 30.0)


class DryRun(NamedTuple):
    """A call that the cycle asks for. Requirements whose pods are admitted alike have the same key."""

    key: Hashable
    request: Request
    requirement: Requirement


@dataclass(slots=True, eq=False)
class _LastReply:
    # At most one of these three is set.
    profile: Profile | None = None
    refusal: str | None = None
    delay: str | None = None
    is_unready: bool = False

    answered_at: float = -math.inf
    retry_at: float = -math.inf
    kept_until: float = 0.0
    failures: int = 0
    failing_since: float = 0.0
    rechecks: tuple[float, ...] = ()

    # When the call that is under way was asked for, and what has happened since that its answer may not reflect.
    asked_at: float | None = None
    admission_changed: bool = False
    quota_released: bool = False

    def is_due(self, now: float, fresh: bool) -> bool:
        is_no = self.refusal or (self.profile and self.profile.over_quota)
        lifetime = _FRESH_REFUSAL_SECONDS if is_no else _FRESH_SECONDS if self.profile else math.inf
        return now >= self.retry_at or (fresh and now - self.answered_at > lifetime)

    def admitted(self, profile: Profile, now: float) -> None:
        self.profile, self.refusal, self.delay, self.is_unready, self.failures = profile, None, None, False, 0
        self._answered(now, math.inf)

    def failed(self, error: CreateError, now: float) -> None:
        is_refused = error.kind == "refused"
        self.profile = None
        self.refusal, self.delay = (error.message, None) if is_refused else (None, error.message)
        self.failing_since = self.failing_since if self.failures else now
        self.is_unready = error.kind == "unready" and now - self.failing_since > _UNREADY_SECONDS
        first = _FIRST_PAUSE_AFTER_REFUSAL if is_refused else _FIRST_PAUSE
        self._answered(now, min(first * 2 ** min(self.failures, 16), _LONGEST_PAUSE))
        self.failures += 1

    def make_stale(self) -> None:
        """The planner then goes by its own count of the quota, and the pod is checked again before it is placed."""
        self.profile, self.answered_at = self.profile and self.profile._replace(over_quota=None), -math.inf

    def _answered(self, now: float, pause: float) -> None:
        self.answered_at, self.retry_at = now, now + min((pause, *self.rechecks[:1]))
        self.rechecks = self.rechecks[1:]


class DryRuns:
    def __init__(self, *, keeps_answers: bool = False) -> None:
        """With `keeps_answers`, an answer never grows old."""
        self._keeps_answers = keeps_answers
        self.wanted: list[DryRun] = []
        self.slow_namespaces: set[str] = set()
        self._replies: dict[str, dict[Hashable, _LastReply]] = {}
        self._pruned_at = 0.0

    def check(self, request: Request, now: float, *, fresh: bool) -> PodCheck:
        """Asks for whatever answer is missing. With `fresh`, an old answer counts as missing too."""
        # The pods of a WorkloadAssignment have been admitted already.
        if request.problem or request.is_as_written:
            return PodCheck(request)
        fresh = fresh and not self._keeps_answers
        keys = [_key(request, requirement) for requirement in request.requirements]
        replies = [
            self._last_reply(DryRun(key, request, requirement), now, fresh)
            for key, requirement in zip(keys, request.requirements, strict=True)
        ]
        pending = tuple(
            PendingCall(key, each.asked_at)
            for key, each in zip(keys, replies, strict=True)
            if each.asked_at is not None
        )
        if pending and (fresh or not all(each.profile or each.refusal or each.delay for each in replies)):
            return PodCheck(request, pending)
        for requirement, reply in zip(request.requirements, replies, strict=True):
            if why := reply.refusal or (reply.delay if reply.is_unready else None):
                subject = "its pod" if request.server else f"the pod of {requirement.name}"
                refused = replace(request, problem=f"the API server refuses {subject}: {why}")
                return PodCheck(refused, is_transient=not reply.refusal, retry_at=_next_check(reply, now))
            if reply.profile is None:
                return PodCheck(request, delay=reply.delay, retry_at=_next_check(reply, now))
        retry_at = min(_next_check(each, now) for each in replies)
        admitted = request.with_profiles([each.profile for each in replies if each.profile])
        return PodCheck(admitted, retry_at=None if retry_at == math.inf else retry_at)

    def take_wanted(self) -> list[DryRun]:
        wanted, self.wanted = self.wanted, []
        return wanted

    def answered(self, dry_run: DryRun, result: Profile | CreateError, now: float) -> None:
        namespace = dry_run.request.namespace
        reply = self._replies[namespace][dry_run.key]
        if isinstance(result, Profile):
            reply.admitted(result, now)
        elif result.kind == "quota":
            if not (reply.profile and reply.profile.over_quota):
                reply.rechecks = _RECHECK_PAUSES
            # Quota is checked last, so the pod is valid. But the reply has no pod in it to read the cost from.
            reply.admitted(refused_for_quota(reply.profile or dry_run.requirement.profile, result.message), now)
        else:
            reply.failed(result, now)
        if reply.admission_changed or (reply.quota_released and reply.profile and reply.profile.over_quota):
            reply.make_stale()
            reply.retry_at = -math.inf
        if reply.asked_at is not None and now - reply.asked_at < REPLY_SECONDS:
            self.slow_namespaces.discard(namespace)
        reply.asked_at = None

    def forget(self, namespace: str | None) -> None:
        """Admission may now answer differently in a namespace, or with None, in all of them."""
        for name in [namespace] if namespace else self._replies:
            for reply in self._replies.get(name, {}).values():
                reply.profile = reply.refusal = reply.delay = None
                reply.retry_at, reply.failures, reply.rechecks = -math.inf, 0, _RECHECK_PAUSES
                reply.admission_changed = True

    def quota_released(self, namespace: str) -> None:
        for reply in self._replies.get(namespace, {}).values():
            if reply.profile and reply.profile.over_quota:
                reply.make_stale()
            reply.quota_released = True

    def note_placed(self, request: Request) -> None:
        """Keeps its answers only while another pod could be placed on them, because a sweep has thousands."""
        replies = self._replies.get(request.namespace, {})
        for reply in filter(None, (replies.get(_key(request, each)) for each in request.requirements)):
            reply.kept_until = reply.answered_at + _FRESH_SECONDS

    def drop_unused(self, now: float) -> None:
        if self._keeps_answers or now - self._pruned_at < _PRUNE_SECONDS:
            return
        self._pruned_at = now
        for namespace, replies in list(self._replies.items()):
            kept = {key: each for key, each in replies.items() if each.asked_at is not None or each.kept_until > now}
            self._replies[namespace] = kept
            if not kept:
                del self._replies[namespace]
                self.slow_namespaces.discard(namespace)

    def _last_reply(self, dry_run: DryRun, now: float, fresh: bool) -> _LastReply:
        replies = self._replies.setdefault(dry_run.request.namespace, {})
        reply = replies.get(dry_run.key) or replies.setdefault(dry_run.key, _LastReply())
        reply.kept_until = now + _UNUSED_SECONDS
        if reply.asked_at is None and reply.is_due(now, fresh):
            reply.asked_at, reply.admission_changed, reply.quota_released = now, False, False
            self.wanted.append(dry_run)
        return reply


def _key(request: Request, requirement: Requirement) -> Hashable:
    server = request.server
    defaults = server and (server.port, server.home and server.home.mount_path)
    images = requirement.images and (tuple(requirement.images.values()), requirement.candidates[0].wanted)
    return request.namespace, requirement.template.digest, defaults, images


def _next_check(reply: _LastReply, now: float) -> float:
    return reply.retry_at if reply.asked_at is None else now + REPLY_SECONDS
