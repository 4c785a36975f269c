import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from usher.cli.main import app
from usher.cli.views import replay_plot
from usher.sandbox import slices

ROOT = Path(__file__).parents[3]
TRACE = """\
name,namespace,submitted,duration,gpus,accelerator
borrower,b,0,2h,8,
owner,a,1h,30m,4,H100
huge,a,1h,1h,9999,
typo,b,1h,1h,1,H1OO
later,a,2d,1h,1,
"""
NODE = """\
apiVersion: v1
kind: Node
metadata: {name: gpu-0, labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}}
status: {capacity: {nvidia.com/gpu: 8}}
"""
POLICY = """\
apiVersion: usher.dev/v1alpha1
kind: AssignmentPolicy
metadata: {name: owners}
spec: {appliesTo: {namespaces: [a]}, per: Namespace, guarantee: {H100: 4}}
"""
CATALOG = """\
apiVersion: usher.dev/v1alpha1
kind: AssignmentCatalog
metadata: {name: default}
spec: {sharing: {preemption: Reclaim}}
"""
FILES = {"trace.csv": TRACE, "node.yaml": NODE, "policy.yaml": POLICY, "catalog.yaml": CATALOG}
ALL = "trace.csv --cluster node.yaml policy.yaml catalog.yaml"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_text(content)


def edit(name, old, new):
    assert old in FILES[name]
    Path(name).write_text(FILES[name].replace(old, new))


def run(arguments=ALL, **options):
    return CliRunner().invoke(app, ["replay", *shlex.split(arguments)], catch_exceptions=False, **options)


def figures(arguments=ALL, **options):
    result = run(arguments + " -o json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_figures_as_json():
    found = figures()
    assert [found[key] for key in ("jobs", "finished", "neverFit", "preemptions", "guaranteesMissed")] == [
        5,
        3,
        2,
        1,
        0,
    ]
    assert found["waitSeconds"] == {"median": 0, "p95": 30, "max": 30}
    lost = 8 * 3630 / 3600
    assert found["lostDeviceHours"] == pytest.approx(lost, abs=0.001)
    assert found["utilization"] == pytest.approx((lost + 16 + 2 + 1) / (8 * 49), abs=1e-6)


def test_the_report_says_why_a_job_can_never_fit():
    result = run()
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("3 of 5 jobs finished on 8 devices, in 2.0d.\n")
    assert re.search(r"2 jobs can never fit:\n.*did you mean H100\?\n +typo\n", result.stdout, re.DOTALL)


def test_without_preemption_a_missed_guarantee_is_explained():
    result = run("trace.csv --cluster node.yaml --cluster policy.yaml")
    assert "missed for 1 job; with preemption: Never, a guarantee only orders the queue" in result.stdout
    assert result.stderr.startswith("warning: policy.yaml:1: policy owners: spec.guarantee: it only orders the queue")


def test_with_one_account_the_namespaces_are_compared():
    assert re.search(
        r"NAMESPACE .*\nb +2 +16.0 +0s +0s\na +3 +3.0 +30m +1h\n", run("trace.csv --cluster node.yaml").stdout
    )


def test_a_checkpoint_saves_work():
    assert figures(f"{ALL} --checkpoint 25m")["lostDeviceHours"] == pytest.approx(8 * 630 / 3600, abs=0.001)


def test_a_victim_that_starts_again_at_once_keeps_both_of_its_runs():
    Path("l4.yaml").write_text(NODE.replace("gpu-0", "gpu-1").replace("H100-80GB-HBM3", "L4"))
    edit("trace.csv", "2h,8,", "2h,8,H100|L4")
    found = figures(f"{ALL} l4.yaml")
    assert (found["preemptions"], found["totalWaitSeconds"]["max"]) == (1, 30)
    assert found["deviceHours"] - found["lostDeviceHours"] == pytest.approx(16 + 2 + 1)


def test_a_span_of_days():
    assert [figures(f"{ALL} {days}")["jobs"] for days in ("--to-day 2", "--from-day 2")] == [4, 1]


def test_the_files_may_come_in_any_order_and_any_form():
    expected = figures()
    items = "".join("- " + each.rstrip().replace("\n", "\n  ") + "\n" for each in (CATALOG, POLICY, NODE))
    Path("list").write_bytes(f"apiVersion: v1\nkind: List\nitems:\n{items}".replace("\n", "\r\n").encode("utf-8-sig"))
    for arguments in ("--cluster catalog.yaml node.yaml trace.csv policy.yaml", "trace.csv --cluster ."):
        assert figures(arguments) == expected
    assert figures("- --cluster list", input=TRACE) == expected


def test_a_later_file_replaces_an_object():
    Path("never.yaml").write_text(CATALOG.replace("Reclaim", "Never"))
    result = run(f"{ALL} never.yaml -o json")
    assert json.loads(result.stdout)["preemptions"] == 0
    assert "never.yaml:1: AssignmentCatalog default replaces the one at catalog.yaml:1" in result.stderr


WINDOW = "spec: {maintenance: [{name: w, start: 2026-03-01T00:00:00Z, end: 2026-03-01T02:00:00Z}], "


def test_maintenance_needs_a_trace_with_dates():
    edit("catalog.yaml", "spec: {", WINDOW)
    assert "spec.maintenance is left out, because the trace has no dates" in run().stderr
    Path("trace.csv").write_text("submitted,duration,gpus\n2026-03-01T01:00:00Z,60,1")
    assert figures()["waitSeconds"]["median"] == pytest.approx(3600, abs=1)


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("policy.yaml", "guarantee", "garantee", "spec.garantee: there is no such field; did you mean guarantee?"),
        ("policy.yaml", "appliesTo", "applies_to", "spec.applies_to: there is no such field; did you mean appliesTo?"),
        ("policy.yaml", "namespaces", "namespace", "spec.appliesTo.namespace: there is no such field; did you mean"),
        ("policy.yaml", "spec:", "specs:", "specs: there is no such field; did you mean spec?"),
        ("policy.yaml", "H100: 4", "H100: -4", "spec.guarantee.H100: it must be greater than or equal to 0"),
        ("policy.yaml", "[a]", "a", "spec.appliesTo.namespaces: it must be a list"),
        ("policy.yaml", "per: Namespace", "per: Team", "spec.per: it must be 'User', 'Namespace' or 'Policy'"),
        ("policy.yaml", "guarantee: {H100: 4}", "quota: {memory: 4 GB}", "spec.quota.memory: '4 GB' is not a quantity"),
        ("policy.yaml", "per:", "attemptTimeout: {default: 2h, max: 1h}, per:", "spec.attemptTimeout.default: it must"),
        ("policy.yaml", "per:", "podDefaults: {spec: {containers: 3}}, per:", "spec.podDefaults.spec.containers"),
        (
            "policy.yaml",
            "namespaces: [a]",
            "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
            "matchExpressions[0].values: In and NotIn need values",
        ),
        ("policy.yaml", "AssignmentPolicy", "AssignmentPolicies", "did you mean AssignmentPolicy?"),
        ("policy.yaml", "AssignmentPolicy", "Policy", "kind must be AssignmentPolicy or AssignmentCatalog"),
        ("policy.yaml", "v1alpha1", "v1", "apiVersion must be usher.dev/v1alpha1"),
        ("policy.yaml", "kind:", "Kind:", "kind is missing"),
        ("catalog.yaml", "default", "main", "metadata.name: it must be default"),
        ("catalog.yaml", "Reclaim", "Reclaim, minimumRuntime: 1d", "spec.sharing.minimumRuntime: must be a duration"),
        ("catalog.yaml", "spec: {", WINDOW.replace("T02", "T00"), "spec.maintenance[0].end: it must be after start"),
        (
            "catalog.yaml",
            "spec: {",
            WINDOW.replace("Z", ""),
            "spec.maintenance[0].start: it must be a time with a zone",
        ),
        ("node.yaml", "kind: Node", "kind: node", "did you mean Node?"),
        ("node.yaml", "name: gpu-0, ", "", "Node metadata.name: it is missing"),
        ("node.yaml", "labels", "uid: u, lables", "metadata.lables: there is no such field; did you mean labels?"),
        ("node.yaml", "labels: {", "labels: {spot: true, ", "metadata.labels.spot: it must be text; put it in quotes"),
        ("node.yaml", "capacity", "resources", "status.resources: there is no such field"),
        ("node.yaml", "gpu: 8", "gpu: eight", "status.capacity.nvidia.com/gpu: 'eight' is not a quantity"),
        ("node.yaml", "status:", "spec: {taints: [{key: a}]}\nstatus:", "spec.taints[0].effect: it is missing"),
        ("node.yaml", "labels", "creationTimestamp: [], labels", "metadata.creationTimestamp: must be a time"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_field_is_named_with_its_file(name, old, new, problem):
    edit(name, old, new)
    result = run()
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: {name}:1: ")
    assert problem in result.stderr


def test_a_node_from_a_later_kubernetes_and_fields_with_no_value_are_taken():
    expected = figures()
    Path("node.yaml").write_text(NODE.replace("labels", "uid: u, labels") + "spec: {yetToCome: 1, taints: null}")
    edit("policy.yaml", "per:", "quota: , per:")
    assert figures() == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "warning"),
    [
        (
            "policy.yaml",
            "H100: 4",
            "H1OO: 4",
            "policy.yaml:1: policy owners: spec.guarantee: H1OO matches no known model",
        ),
        ("policy.yaml", "H100: 4", "H100: 9", "the guarantees of all policies add up to 9 H100, and there are 8"),
        ("policy.yaml", "[a]", "[aa]", "policy owners applies to no job of the trace"),
        ("node.yaml", "status:", "spec: {unschedulable: true}\nstatus:", "are not counted: gpu-0 (cordoned)"),
        ("node.yaml", "gpu: 8", "gpu: 8}}\n---\n{kind: Pod, apiVersion: v1, spec: {", "does not use these: 1 Pod"),
        ("node.yaml", "nvidia.com/gpu: 8", "gpu: 8", "no node has a device"),
        (
            "catalog.yaml",
            "spec: {",
            "spec: {pools: [{name: p, labels: {a: b}, allocatable: {cpu: 1}, maxNodes: 1}], ",
            "spec.pools is left out",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_likely_mistake_gets_a_warning(name, old, new, warning):
    edit(name, old, new)
    result = run()
    assert result.exit_code == 0
    assert warning in result.stderr


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("gone.csv --cluster node.yaml", "cannot read gone.csv: No such file"),
        ("trace.csv --cluster policy.yaml", "there is no Node in policy.yaml"),
        ("--cluster node.yaml policy.yaml", "give a trace"),
        (f"{ALL} --from-day 3", "the last is submitted after 2.0 days"),
        (f"{ALL} --checkpoint 30", "'30' is not a length of time"),
        (f"{ALL} --plot use.txt", "must end in one of .png, .svg, .pdf"),
        (f"{ALL} --plot gone/use.png", "there is no folder gone"),
    ],
)
def test_a_bad_argument_is_refused(arguments, problem):
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert problem in result.stderr


def test_without_matplotlib_a_plot_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(replay_plot, "find_spec", lambda name: None)
    assert "pipx inject usher-operator matplotlib" in run(f"{ALL} --plot use.png").stderr


def test_a_plot_names_the_accounts_and_is_the_same_each_time():
    pytest.importorskip("matplotlib")
    edit("policy.yaml", "appliesTo: {namespaces: [a]}, ", "")
    edit("trace.csv", ",b,", ",$\\b$,")
    assert [run(f"{ALL} --plot {name}.svg").exit_code for name in "12"] == [0, 0]
    assert Path("1.svg").read_text() == Path("2.svg").read_text()
    assert ">owners/$\\b$<" in Path("1.svg").read_text()


def test_the_example_gives_the_same_bytes_under_any_hash_seed():
    example = ROOT / "examples/replay"
    command = [sys.executable, "-m", "usher", "replay", "philly.csv", "--to-day", "1", "-o", "json"]
    command += ["--cluster", "nodes.yaml", "guarantees.yaml"]
    first, second = (
        subprocess.run(command, cwd=example, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
        for seed in "12"
    )
    assert (first.stdout, first.stderr) == (second.stdout, b"")
    found = json.loads(first.stdout)
    assert (found["finished"], found["guaranteesMissed"]) == (found["jobs"], 0)
    assert found["preemptions"]


def test_a_dra_node_replays_as_a_labelled_one():
    labelled = run()
    (published,), (shared,) = (slices.resource_slices(node, slices.nvidia(count=8)) for node in ("gpu-0", "gpu-1"))
    shared["spec"]["sharedCounters"] = [{"name": "gpu-0-counter-set"}]
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu-0"}, "status": {}}
    Path("node.yaml").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node, published, shared]}))
    result = run()
    # The job that fits nowhere is also told of the skipped slice.
    assert (result.exit_code, re.sub(r"; ResourceSlice .*", "", result.stdout)) == (0, labelled.stdout)
    assert "ResourceSlice gpu-1-gpu.nvidia.com-0 is skipped: it has partitionable devices" in result.stderr
