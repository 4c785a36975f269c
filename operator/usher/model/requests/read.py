"""Turns a ServerAssignment, a BatchSession or a WorkloadAssignment into a Request."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import orjson
from pydantic import ValidationError

from usher.accelerators import PARTS_OF, covers, is_device_resource, wanted
from usher.api import names
from usher.api.fields import explain, to_instant
from usher.api.names import Json
from usher.api.requests import PodNeeds, RequestSpec, ServerSpec, SessionSpec
from usher.api.shared_values import shared
from usher.api.status import Requested, RequirementStatus
from usher.api.workloads import WorkloadSpec
from usher.model.cluster.catalog import Catalog
from usher.model.pods.occupant import Requester
from usher.model.pods.owner import owners_of
from usher.model.policies.settings import NO_SETTINGS, PolicySettings
from usher.model.requests.array_member import read_array_member
from usher.model.requests.as_written import requirement_as_written
from usher.model.requests.candidates import read_candidates
from usher.model.requests.labels import LabelPairs, labels_to_pass_on
from usher.model.requests.naming import digest
from usher.model.requests.node_share import with_shared_resources
from usher.model.requests.pod_defaults import with_settings
from usher.model.requests.request import ANY, CPU, Hashes, Request, Requirement
from usher.model.requests.template import Invalid, estimate, read_template, with_request_labels
from usher.model.requests.warnings import warnings_about

_PLACEMENT_FIELDS = ("variant", "accelerator", "architecture", "designatedNodes", "designation")
_POD_FIELDS = ("shape", "version", "template", "port", "requirements", "mode", "topologyKey")
# These count only where they are set, so that the hash in a status that an earlier release wrote stays right.
_LATER_FIELDS = ("preferredTopologyKeys", "excludedNodes", "nodeShare")
# The planner reads these too, although they do not change the pods.
_PLANNING_FIELDS = ("user", "strategy", "preemptible", "attemptTimeout", "idleTimeout", "startTimeout", "fallbackAfter")
_KEPT_DEPTH = 100
_SPECS: dict[str, type[ServerSpec | SessionSpec]] = {names.SERVER: ServerSpec, names.WORKLOAD: WorkloadSpec}

# Gives what policies set for the request of a requester that has a name, as `Snapshot.settings_for` does.
SettingsFor = Callable[[Requester, str], PolicySettings]


class _ParsedSpec(NamedTuple):
    spec: RequestSpec
    spec_text: str
    hashes: Hashes
    requirements: tuple[Requirement, ...]
    problem: str | None
    warnings: tuple[str, ...] = ()


def to_request(body: Json, catalog: Catalog, settings_for: SettingsFor | None = None) -> Request:
    """Never raises because of what a user wrote. An invalid request is returned with its `problem` set."""
    metadata = body["metadata"]
    created = metadata.get("creationTimestamp")
    spec, stands_for = body.get("spec") or {}, (metadata.get("annotations") or {}).get(names.STANDS_FOR_ANNOTATION)
    settings, labels = NO_SETTINGS, () if body["kind"] == names.WORKLOAD else labels_to_pass_on(metadata)
    if settings_for:
        requester = Requester(metadata["namespace"], str(spec.get("user") or "").casefold(), body["kind"])
        settings = settings_for(requester, stands_for if stands_for and spec.get("dryRun") else metadata["name"])
    return Request(
        body["kind"],
        metadata["namespace"],
        metadata["name"],
        metadata["uid"],
        metadata.get("generation", 1),
        to_instant(created) if created else 0.0,
        *_read(body["kind"], metadata["namespace"], canonical(spec), catalog, settings, labels),
        settings=settings,
        passed_labels=labels,
        array=read_array_member(metadata) if body["kind"] == names.SESSION else None,
        owners=owners_of(metadata) if body["kind"] == names.WORKLOAD else (),
        deleting="deletionTimestamp" in metadata,
        stands_for=stands_for,
        wants_report=body["kind"] == names.SERVER and names.REPORT_ANNOTATION in (metadata.get("annotations") or ()),
        usage_query=(metadata.get("annotations") or {}).get(names.USAGE_ANNOTATION),
    )


def with_spec(request: Request, spec: Json, catalog: Catalog) -> Request:
    """Returns the same request with another spec."""
    parsed = _read(request.kind, request.namespace, canonical(spec), catalog, request.settings, request.passed_labels)
    return replace(request, **parsed._asdict())


def latest_settings(request: Request, settings_for: SettingsFor) -> PolicySettings:
    """A dry run on behalf of a request gets that request's hold too."""
    stands_for = request.stands_for if request.spec.dry_run else None
    return settings_for(request.requester, stands_for or request.name)


def read_again(request: Request, catalog: Catalog, settings_for: SettingsFor) -> Request:
    """Returns the same request under the latest catalog and policies."""
    return with_spec(replace(request, settings=latest_settings(request, settings_for)), request.stored_spec, catalog)


def as_requested(request: Request) -> tuple[RequirementStatus, ...]:
    """Returns a status for each requirement that shows only its first choice. It works for invalid requests too."""
    if request.requirements:
        return tuple(RequirementStatus(name=each.name, requested=each.requested) for each in request.requirements)
    groups: dict[str, PodNeeds] = {names.SERVER_REQUIREMENT: request.server} if request.server else {}
    groups |= {each.name: each for each in (request.session.requirements if request.session else ())}
    return tuple(RequirementStatus(name=name, requested=_as_typed(needs)) for name, needs in groups.items())


def _as_typed(needs: PodNeeds) -> Requested:
    choice = needs.accelerator
    typed = (choice.type or "") if choice else ""
    model = typed.strip().lower()
    inferred = "CPU" if choice is None or model == CPU else wanted(None if model in ("", ANY) else typed).variant
    return Requested(
        variant=needs.variant or inferred or "GPU",
        accelerator=typed,
        count=choice.count if choice else None,
        shape=needs.shape or "",
        version=needs.version or "",
    )


def canonical(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        # The value is too deep, or a number too large, for orjson. No valid pod is like that, so the API server will
        # refuse the truncated value and name the field.
        return orjson.dumps(_cut_off(value, _KEPT_DEPTH), option=orjson.OPT_SORT_KEYS)


def _cut_off(value: object, depth: int) -> object:
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return float(value)
    if isinstance(value, dict):
        return {key: _cut_off(item, depth - 1) for key, item in value.items() if depth}
    return [_cut_off(item, depth - 1) for item in value if depth] if isinstance(value, list) else value


# Equal specs are parsed once and share the result, which saves time and memory in a burst.
@lru_cache(maxsize=256)
def _read(
    kind: str, namespace: str, text: bytes, catalog: Catalog, settings: PolicySettings, labels: LabelPairs
) -> _ParsedSpec:
    stored: Json = orjson.loads(text)
    spec_text = text.decode()
    model = _SPECS.get(kind, SessionSpec)
    try:
        spec = model.model_validate(stored)
    except ValidationError as error:
        return _ParsedSpec(_readable_part(model, stored, error), spec_text, _hashes(stored), (), explain(error))
    if isinstance(spec, WorkloadSpec) and spec.problem:
        return _ParsedSpec(spec, spec_text, _hashes(stored), (), spec.problem)
    try:
        if isinstance(spec, ServerSpec):
            requirements = [
                _requirement(spec, names.SERVER_REQUIREMENT, 1, "spec", namespace, catalog, settings, labels)
            ]
        elif isinstance(spec, WorkloadSpec):
            requirements = [
                requirement_as_written(
                    each, each.name, each.replicas, f"spec.requirements[{index}]", namespace, catalog
                )
                for index, each in enumerate(spec.requirements)
            ]
        else:
            requirements = [
                _requirement(
                    each, each.name, each.replicas, f"spec.requirements[{index}]", namespace, catalog, settings, labels
                )
                for index, each in enumerate(spec.requirements)
            ]
    except Invalid as error:
        return _ParsedSpec(spec, spec_text, _hashes(stored), (), str(error))
    hashes = _hashes(stored)._replace(
        choices=digest(repr([(each.replicas, each.candidates[0]) for each in requirements]), 16)
    )
    if labels:
        # The rules of other pods, and admission, can tell requests apart by their labels.
        hashes = hashes._replace(planning=digest(repr((hashes.planning, labels)), 16))
    # The warnings are about templates that people write for Usher.
    warnings = () if kind == names.WORKLOAD else warnings_about(spec, requirements, catalog)
    if isinstance(spec, SessionSpec):
        bare = [{key: value for key, value in each.items() if key != "template"} for each in stored["requirements"]]
        spec = _shared_spec(model, canonical(stored | {"requirements": bare}))
    return _ParsedSpec(spec, spec_text, hashes, tuple(requirements), None, warnings)


# The sessions of a sweep differ only in their templates, and so they share the rest of their specs.
@lru_cache(maxsize=256)
def _shared_spec(model: type[ServerSpec | SessionSpec], text: bytes) -> ServerSpec | SessionSpec:
    return model.model_validate(orjson.loads(text))


def _readable_part(model: type[ServerSpec | SessionSpec], stored: Json, error: ValidationError) -> RequestSpec:
    broken = {each["loc"][0] for each in error.errors() if each["loc"]}
    readable = {key: value for key, value in stored.items() if key not in broken}
    return model.model_validate({"requirements": [{"name": "unreadable"}]} | readable)


def _hashes(stored: Json) -> Hashes:
    def of(value: object) -> str:
        return digest(canonical(value), 16)

    home = stored.get("home")
    # The size and storage class of a home matter only when its claim is created, so they do not affect the pods.
    mount = home and [home.get("claimName"), home.get("mountPath")]
    added = {field: stored[field] for field in _LATER_FIELDS if stored.get(field)}
    pods = of([*map(stored.get, _POD_FIELDS + _PLACEMENT_FIELDS), mount, *([added] if added else [])])
    whole = {key: value for key, value in stored.items() if key not in ("suspend", "runId")}
    return Hashes(pods, of(whole), of([pods, home, *map(stored.get, _PLANNING_FIELDS)]))


def _requirement(
    needs: PodNeeds,
    name: str,
    replicas: int,
    path: str,
    namespace: str,
    catalog: Catalog,
    settings: PolicySettings,
    labels: LabelPairs,
) -> Requirement:
    shape = _entry(catalog.shapes, needs.shape, f"{path}.shape", "shape", catalog) if needs.shape else {}
    written = read_template(needs.template, shape, f"{path}.template", catalog.device_resources)
    if needs.node_share and any(each.wanted for each in read_candidates(needs, written.device_limit, path, 0)):
        unshaped = read_template(needs.template, {}, f"{path}.template", catalog.device_resources)
        written = with_shared_resources(written, unshaped, shape)
    template = written if settings is NO_SETTINGS else with_settings(written, needs, settings, catalog)
    written_template, template = None if template is written else written, with_request_labels(template, labels)
    version = needs.version or catalog.default_version
    images = None
    if needs.version or not template.has_image:
        images = _entry(catalog.versions, version, f"{path}.version", "version", catalog)
    least = 0 if template.has_image else catalog.least_compute_capability(version, images or {})
    candidates = read_candidates(needs, template.device_limit, path, least)
    first = candidates[0]
    variant = needs.variant or (first.wanted.variant or "GPU" if first.wanted else "CPU")
    requested = Requested(
        variant=variant,
        accelerator=(needs.accelerator.type or "") if needs.accelerator else "",
        count=first.per_pod or (1 if first.wanted and variant != "TPU" else None),
        shape=needs.shape or "",
        version=needs.version or "",
    )
    requirement = Requirement(
        name,
        replicas,
        shared(candidates),
        shared(requested),
        template,
        estimate(template, namespace),
        needs.architecture,
        shared(frozenset(node.strip().lower() for node in needs.designated_nodes)),
        strict=bool(needs.designated_nodes) and needs.designation == "Strict",
        images=None if template.has_image else images,
        version=version,
        written_template=written_template,
    )
    _check_parts(requirement, path)
    _check_catalog_limit(requirement, path, catalog)
    _check_images(requirement, version, path)
    return requirement


def _entry(
    entries: Mapping[str, Mapping[str, str]], typed: str, path: str, noun: str, catalog: Catalog
) -> Mapping[str, str]:
    for name, entry in entries.items():
        if name.lower() == typed.strip().lower():
            return entry
    unreadable = f" (the catalog cannot be read: {catalog.problem})" if catalog.problem else ""
    raise Invalid(f"{path}: there is no {noun} {typed!r}; the valid ones are {', '.join(entries)}{unreadable}")


def _check_parts(requirement: Requirement, path: str) -> None:
    """Refuses a resource that counts part of a device, because as a plain resource it would escape every policy."""
    for part, whole in PARTS_OF.items():
        if part in requirement.profile.footprint.cost:
            raise Invalid(
                f"{path}.template: {part} counts the same chips as {whole}; ask for that,"
                f" or have an administrator name {part} in the catalog"
            )


def _check_catalog_limit(requirement: Requirement, path: str, catalog: Catalog) -> None:
    """Refuses a limit on a catalog device's resource when the request names another model.

    Otherwise the limit would be dropped silently, and its number would become the count of the other model.
    """
    first, limit = requirement.candidates[0].wanted, requirement.template.device_limit
    if not (first and first.name and limit) or is_device_resource(limit[0]):
        return
    models = [each.name for each in catalog.devices if each.resource == limit[0]]
    if not any(covers(first.name, name) or covers(name, first.name.partition("/")[0]) for name in models):
        raise Invalid(
            f"{path}.accelerator.type: {first.name} contradicts the template's {limit[0]}, which the catalog"
            f" names {models[0]}; a pod gets devices of one kind"
        )


def _check_images(requirement: Requirement, version: str, path: str) -> None:
    if requirement.images is None:
        return
    for candidate in requirement.candidates:
        variant, vendor = (candidate.wanted.variant, candidate.wanted.vendor) if candidate.wanted else ("CPU", None)
        # If no vendor is named, this is not an error, because the planner skips the devices that have no image.
        is_open = (
            candidate.wanted and not vendor and (variant in (None, "GPU") or _has_vendor_image(requirement, variant))
        )
        if not is_open and not requirement.image_for(variant or "GPU", vendor):
            raise Invalid(
                f"{path}.template.spec.containers[0].image: name an image, since runtime version {version} has none"
                f" for {' '.join(filter(None, (vendor, variant or 'accelerator')))}s"
            )


def _has_vendor_image(requirement: Requirement, variant: str | None) -> bool:
    vendors = {"TPU": ("google",), "NPU": ("intel", "aws")}.get(variant or "", ())
    return any(vendor in (requirement.images or {}) for vendor in vendors)
