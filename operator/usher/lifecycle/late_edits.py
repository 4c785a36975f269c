"""Notices that a finished session has been edited. It does not run again until it has a new `runId`."""

from usher.api.requests import SessionSpec
from usher.api.status import RequestStatus
from usher.model.requests.naming import digest
from usher.model.requests.read import canonical
from usher.model.requests.request import Request

# A finished session acts on these as they change, or they say nothing about how it runs.
_NOT_EDITS = {"suspend", "cancel", "run_id", "cleanup_after"}


def with_late_edit(request: Request, before: RequestStatus, status: RequestStatus) -> RequestStatus:
    if not request.session or request.is_as_written or status.finished_at is None:
        return status
    has_just_finished = status.finished_at != before.finished_at
    if not has_just_finished and status.observed_generation == request.generation:
        return status
    # `request.spec` lacks the templates, unless the request is invalid.
    whole = SessionSpec.model_validate(request.stored_spec) if request.requirements else request.spec
    # Defaults are left out, so that a release which adds one edits nothing.
    fields = whole.model_dump(exclude=_NOT_EDITS, exclude_defaults=True)
    spec = digest(canonical(fields), 16)
    finished_with = spec if has_just_finished else status.finished_spec_hash
    # An edit of the pods during the last attempt has not run either.
    is_edited = finished_with not in (None, spec) or status.pod_spec_hash not in (None, request.hashes.pods)
    return status.but(finished_spec_hash=finished_with, edited=is_edited or None)
