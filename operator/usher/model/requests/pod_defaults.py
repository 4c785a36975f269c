"""Reads the `podDefaults` of policies, and applies them and a policy's longest grace period to a request's template."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache

import orjson

from usher.api.requests import PodNeeds, ServerSpec
from usher.model.cluster.catalog import Catalog
from usher.model.policies.settings import PodDefaults, PolicySettings
from usher.model.requests.naming import digest
from usher.model.requests.request import Template
from usher.model.requests.template import Invalid, as_text, read_template, template_digest
from usher.model.requests.template_merge import merged_pod, stands_for_main

PATH = "spec.podDefaults"
GRACE_PERIOD = "terminationGracePeriodSeconds"
_USUAL_GRACE_SECONDS = 30


@lru_cache(maxsize=256)
def read_pod_defaults(defaults: PodDefaults, catalog: Catalog) -> Template | str:
    """Returns the template, or else what is wrong with it in the form `field: problem`."""
    try:
        template = read_template(orjson.loads(defaults.template), {}, PATH, catalog.device_resources)
    except Invalid as error:
        return str(error)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return f"{PATH}: it is nested too deeply, or holds a number that is too large"
    is_for_main = template.device_container == 0 and stands_for_main(template.pod["spec"]["containers"][0])
    if template.device_limit and (template.init_devices or not is_for_main):
        return f"{PATH}.spec: only the entry for the main container may ask for {template.device_limit[0]}"
    return template


def with_settings(own: Template, needs: PodNeeds, settings: PolicySettings, catalog: Catalog) -> Template:
    """Defaults that cannot be read are left out. The planner then refuses the request, and names their policy."""
    pod = written = own.pod
    device_limit = own.device_limit
    home = needs.home if isinstance(needs, ServerSpec) else None
    taken_paths = [posixpath.normpath(home.mount_path)] if home else []
    for each in settings.pod_defaults:
        if isinstance(defaults := read_pod_defaults(each, catalog), Template):
            pod = merged_pod(defaults.pod, pod, own.device_container, taken_paths)
            if not (device_limit or needs.accelerator or needs.variant):
                device_limit = defaults.device_limit
    if needs.version and not own.has_image and pod is not written:
        # The request has chosen its image by naming a runtime version.
        first, *others = pod["spec"]["containers"]
        first = {key: value for key, value in first.items() if key != "image"}
        pod = pod | {"spec": pod["spec"] | {"containers": [first, *others]}}
    grace, longest = pod["spec"].get(GRACE_PERIOD, _USUAL_GRACE_SECONDS), settings.max_grace_seconds
    if settings.has_maximum and longest and isinstance(grace, int | float) and grace > longest:
        pod = pod | {"spec": pod["spec"] | {GRACE_PERIOD: longest}}
    if pod is written:
        return own
    return own._replace(pod_text=as_text(pod), digest=template_digest(pod), device_limit=device_limit)


@lru_cache(maxsize=256)
def defaults_digest(defaults: Sequence[PodDefaults]) -> str | None:
    return digest(b"".join(each.template for each in defaults), 16) if defaults else None
