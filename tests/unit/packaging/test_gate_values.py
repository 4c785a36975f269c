"""What the values under `gate` render. tests/cluster/test_gate_chart.py tries the policies."""

import pytest
from typer.testing import CliRunner

from tests.unit.packaging.test_chart import only, pod_of, render, template
from usher.cli.main import app

BOTH = {"require": True, "add": True, "namespaces": ["research"]}
TF_JOB = {"group": "kubeflow.org", "kind": "TFJob", "resource": "tfjobs"}


def served(*versions):
    return [f"--api-versions=admissionregistration.k8s.io/{each}/MutatingAdmissionPolicy" for each in versions]


@pytest.mark.parametrize("values", [{}, {"gate": None}], ids=["by default", "with the values of an earlier release"])
def test_the_gate_is_neither_required_nor_added(values):
    policies = [each["metadata"]["name"] for each in render(values) if each["kind"].endswith("AdmissionPolicy")]
    assert sorted(policies) == ["usher-own-pods", "usher-own-user", "usher-pod-user"]


@pytest.mark.parametrize("enabled", [True, False])
def test_the_operator_believes_a_pods_user_only_where_a_policy_checks_it(enabled):
    objects = render({"admissionPolicy": {"enabled": enabled}})
    (container,) = pod_of(objects)["spec"]["containers"]
    is_checked = any(each["metadata"]["name"] == "usher-pod-user" for each in objects)
    assert ("--trust-pod-user" in container["args"], is_checked) == (enabled, enabled)
    # An option that the command lacks would keep the operator from starting.
    assert CliRunner().invoke(app, [*container["args"], "--help"]).exit_code == 0


def test_the_mutating_policy_takes_the_newest_version_that_is_served():
    beta = render({"gate": BOTH}, *served("v1beta1"))
    assert beta == render({"gate": BOTH}, *served("v1beta1"), major=3)
    stable = render({"gate": BOTH}, *served("v1beta1", "v1"))
    versions = [only("MutatingAdmissionPolicyBinding", each)["apiVersion"].partition("/")[2] for each in (beta, stable)]
    assert versions == ["v1beta1", "v1"]


def test_a_selector_never_chooses_the_clusters_own_namespaces_or_a_named_one_again():
    selector = {"matchExpressions": [{"key": "example.com/exempt", "operator": "DoesNotExist"}]}
    gate = {"require": True, "namespaces": [" Research", 123], "namespaceSelector": selector}
    objects = render({"gate": gate}, "--namespace=ops")
    labels, named = (
        each["spec"]["matchResources"]["namespaceSelector"]["matchExpressions"]
        for each in objects
        if each["metadata"]["name"].startswith("usher-require-gate-by-")
    )
    name = {"key": "kubernetes.io/metadata.name"}
    assert named == [name | {"operator": "In", "values": ["research", "123"]}]
    others = name | {"operator": "NotIn", "values": ["research", "123", "kube-system", "ops"]}
    assert labels == [*selector["matchExpressions"], others]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"gate": {"require": True, "namespaces": ""}}, "need gate.namespaces"),
        ({"gate": BOTH}, "does not serve"),
        ({"gate": {"warnOnly": True}}, "needs gate.require"),
        ({"gate": BOTH | {"add": False}, "admissionPolicy": {"enabled": False}}, "needs admissionPolicy.enabled"),
        ({"gate": {"namespaces": ["team-*"]}}, "use gate.namespaceSelector"),
        ({"gate": {"namespaceSelector": {"team": "a"}}}, "namespaceSelector"),
        ({"gate": {"extraResources": ['a/b"] || true']}}, "gate.extraResources"),
        ({"gate": {"extraKinds": [TF_JOB | {"kind": "tfjob", "templates": ["spec.template"]}]}}, "api-resources"),
        ({"gate": {"extraKinds": [TF_JOB | {"templates": ["spec.a[].b[].template"]}]}}, "at most one"),
    ],
)
def test_a_value_that_cannot_work_is_refused(values, said):
    done = template(values | {"crds": {"install": False}})
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
