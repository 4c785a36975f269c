"""What the chart renders. tests/cluster/test_chart.py installs it."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from usher.api import names
from usher.controller.settings import Settings
from usher.sandbox import binaries

ROOT = Path(__file__).parents[3]
CHART = ROOT / "charts/usher"
MONITORING = {kind: {"enabled": True} for kind in ("serviceMonitor", "prometheusRule", "dashboard")}


def template(values, *flags, major=4, release="usher", chart=CHART):
    command = [binaries.helm(major), "template", release, chart, "--kube-version=1.30.4-gke.100", "--values=-", *flags]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(values=None, *flags, **options):
    done = template({"crds": {"install": False}} | (values or {}), *flags, **options)
    assert done.returncode == 0, done.stderr
    return [document for document in yaml.load_all(done.stdout, yaml.CSafeLoader) if document]


def only(kind, objects):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def pod_of(objects):
    return only("Deployment", objects)["spec"]["template"]


@pytest.mark.parametrize("major", [3, 4])
def test_lint_passes(major):
    command = [binaries.helm(major), "lint", "--strict", "--kube-version=1.30.0", CHART]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_helm_3_and_4_render_the_same():
    assert render({"monitoring": MONITORING}, major=3) == render({"monitoring": MONITORING}, major=4)


def test_the_crds_are_those_of_the_crds_folder_and_are_kept():
    crds = [each for each in render({"crds": {"install": True}}) if each["kind"] == "CustomResourceDefinition"]
    files = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in (ROOT / "crds").glob("*.yaml")]
    assert len(files) == 6
    assert {crd["metadata"]["name"]: crd["spec"] for crd in crds} == {f["metadata"]["name"]: f["spec"] for f in files}
    assert {crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in crds} == {"keep"}


def test_the_chart_agrees_with_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    objects = render()
    (container,) = pod_of(objects)["spec"]["containers"]
    assert container["image"] == f"localhost/usher:{version}"
    assert f"--api-qps={Settings.api_qps:.0f}" in container["args"]
    assert f"--placeholder-image={Settings.placeholder_image}" in container["args"]
    assert [names.LEASE_NAME] in [rule.get("resourceNames") for rule in only("Role", objects)["rules"]]


def test_by_default_one_of_two_replicas_is_always_left():
    objects = render()
    budget = only("PodDisruptionBudget", objects)["spec"]
    assert (only("Deployment", objects)["spec"]["replicas"], budget["maxUnavailable"]) == (2, 1)
    assert budget["selector"]["matchLabels"].items() <= pod_of(objects)["metadata"]["labels"].items()


def test_a_new_commit_under_flux_restarts_no_pod(tmp_path):
    """Flux packages the chart anew for each commit, with the commit in its version."""
    package = [binaries.helm(4), "package", CHART, "--version=0.1.0+0123456789ab", "--destination", tmp_path]
    subprocess.run(package, check=True, capture_output=True)
    (packaged,) = tmp_path.iterdir()
    assert pod_of(render(chart=packaged)) == pod_of(render())


def test_values_reach_the_pod():
    placement = {
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
        "imagePullSecrets": [{"name": "registry"}],
    }
    values = placement | {
        "resources": {"limits": {"memory": "4Gi"}},
        "logLevel": "DEBUG",
        "extraEnv": [{"name": "NOTE", "value": 'a: "b"\n{{ c }}'}],
        "podLabels": {"team": "true", "app.kubernetes.io/name": "cannot-break-the-selector"},
    }
    pod = pod_of(render(values))
    (container,) = pod["spec"]["containers"]
    assert placement.items() <= pod["spec"].items()
    assert container["resources"]["limits"] == {"memory": "4Gi"}
    assert "--log-level=debug" in container["args"]
    assert container["env"][-1:] == values["extraEnv"]
    assert {"team": "true", "app.kubernetes.io/name": "usher"}.items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("image", "ending"),
    [
        ({"tag": "v2"}, ":v2"),
        ({"tag": 20261225}, ":20261225"),
        ({"tag": "v2", "digest": "sha256:" + "a" * 64}, "a" * 64),
    ],
)
def test_the_image_is_named_as_it_was_typed(image, ending):
    (container,) = pod_of(render({"image": image}))["spec"]["containers"]
    assert container["image"].endswith(ending)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 3}, "replicaCount"),
        ({"replicas": -1}, "replicas"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"podDisruptionBudget": {"maxUnavailable": "half"}}, "such as 50%"),
        ({"logLevel": "loud"}, "logLevel"),
        ({"admissionPolicy": {"enabled": "false"}}, "enabled"),
        ({"monitoring": {"serviceMonitor": {"interval": "30"}}}, "interval"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    done = template(values)
    assert done.returncode != 0
    assert named in done.stderr
    assert "pattern" not in done.stderr


@pytest.mark.parametrize(("value", "is_granted"), [(True, True), (None, True), (False, False)])
def test_exec_can_be_taken_from_tenants(value, is_granted):
    (role,) = (each for each in render({"rbac": {"tenantExec": value}}) if each["metadata"]["name"] == "usher-tenant")
    assert any("pods/exec" in rule["resources"] for rule in role["rules"]) is is_granted


@pytest.mark.parametrize(("value", "is_granted"), [(None, True), (False, False)])
def test_logs_can_be_taken_from_the_operator(value, is_granted):
    roles = (each for each in render({"rbac": {"readLogs": value}}) if each["kind"] == "ClusterRole")
    (role,) = (each for each in roles if each["metadata"]["name"] == "usher-operator")
    assert any("pods/log" in rule["resources"] for rule in role["rules"]) is is_granted


def test_a_cluster_without_admission_policies_is_refused():
    assert "1.30" in template({}, "--kube-version=1.29.0").stderr


def test_the_longest_release_name_and_a_numeric_namespace_give_valid_names():
    objects = render({"monitoring": MONITORING}, "--namespace=123", release="a" * 53)
    assert max(len(each["metadata"]["name"]) for each in objects) <= 63
    assert {each["metadata"].get("namespace") for each in objects} == {None, "123"}


def test_monitoring_is_optional_and_arrives_whole():
    assert not {each["kind"] for each in render()} & {"ServiceMonitor", "PrometheusRule", "ConfigMap"}
    objects = render({"monitoring": MONITORING})
    monitor, service = only("ServiceMonitor", objects)["spec"], only("Service", objects)
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert only("PrometheusRule", objects)["spec"] == yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())
    assert only("ConfigMap", objects)["data"]["usher.json"] == (CHART / "monitoring/dashboard.json").read_text()


@pytest.mark.parametrize("tool", ["flux", "argocd"])
def test_the_gitops_examples_give_values_that_the_chart_takes(tool):
    objects = list(yaml.safe_load_all((ROOT / f"examples/gitops/{tool}/usher.yaml").read_text()))
    if tool == "flux":
        values = only("HelmRelease", objects)["spec"]["values"]
    else:
        values = objects[0]["spec"]["source"]["helm"]["valuesObject"]
    assert pod_of(render(values))["spec"]["containers"][0]["image"].startswith("registry.example.com/usher:")


def test_the_manual_names_every_value():
    manual = (ROOT / "docs/reference/chart.md").read_text()
    assert [key for key in yaml.safe_load((CHART / "values.yaml").read_text()) if f"`{key}" not in manual] == []
