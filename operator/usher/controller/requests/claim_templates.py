"""Creates the ResourceClaimTemplates of an attempt before its pods, and deletes them once the attempt is over."""

from usher.api.names import Json
from usher.controller.record import Record
from usher.controller.requests.creating import Creator, Refused
from usher.kube import kinds
from usher.kube.client import Api
from usher.kube.errors import ApiError, KubeError
from usher.lifecycle.observed import Refusal
from usher.manifests.claim_templates import build_claim_templates
from usher.manifests.metadata import owner_uid
from usher.model.requests import naming
from usher.scheduling.state import State


class ClaimTemplates:
    def __init__(self, api: Api, creator: Creator, state: State) -> None:
        self._api, self._creator, self._state = api, creator, state
        # The uids of the templates that have been deleted, until the watch reports that.
        self._deleted: set[str] = set()

    async def create(self, record: Record) -> None:
        """Raises Refused."""
        for template in build_claim_templates(record.request, record.stored):
            if await self._creator.create(kinds.CLAIM_TEMPLATES, template) is None:
                await self._check_existing(template)

    async def delete_unused(self) -> None:
        """It goes by the templates that exist, so it also finds those that an earlier operator left."""
        templates = self._state.snapshot.dra.templates
        self._deleted &= {each.uid for each in templates.values()}
        # One namespace that refuses, as through a webhook, must not keep the templates of the others.
        errors: dict[str, KubeError] = {}
        for (namespace, name), template in list(templates.items()):
            is_due = template.uid not in self._deleted and namespace not in errors
            if is_due and template.made_for and self._is_unused(name, *template.made_for):
                try:
                    await self._api.delete(kinds.CLAIM_TEMPLATES, name, namespace, uid=template.uid)
                    self._deleted.add(template.uid)
                except KubeError as error:
                    errors[namespace] = error
        if errors:
            raise next(iter(errors.values()))

    def _is_unused(self, name: str, uid: str, attempt: int) -> bool:
        # A copy that someone has made under another name has the same labels.
        if not name.endswith(naming.pod_suffix(uid, attempt)):
            return False
        entry = self._state.entries.get(uid)
        statuses = (entry.stored, entry.status) if entry else ()
        return not any(each.attempt == attempt and each.phase in ("Starting", "Running") for each in statuses)

    async def _check_existing(self, template: Json) -> None:
        name, namespace = template["metadata"]["name"], template["metadata"]["namespace"]
        if (found := await self._api.get(kinds.CLAIM_TEMPLATES, name, namespace)) is None:
            raise ApiError(409, "Conflict", f"the ResourceClaimTemplate {name} went as it was being created")
        if owner_uid(found) != owner_uid(template) or found["spec"]["spec"] != template["spec"]["spec"]:
            raise Refused(Refusal("OtherFailure", f"the ResourceClaimTemplate {name} exists and is not this request's"))
