"""A real Prometheus scrapes a working operator, with the chart's alert rules and the dashboard's queries."""

import http.client
import json
import math
from contextlib import closing, suppress
from urllib.parse import urlencode

import pytest

from tests.cluster.harness import catalog, pod, policy, server, session, template
from tests.cluster.harness.cluster import CHART
from usher.sandbox import binaries
from usher.sandbox.processes import Processes, free_port

PANELS = json.loads((CHART / "monitoring/dashboard.json").read_text())["panels"]


@pytest.fixture
def query(operator):
    """A query's result, by the values of each series' labels."""
    operator.restart()  # So that it counts from zero.
    port = free_port()
    configuration = {
        "global": {"scrape_interval": "200ms"},
        "rule_files": [str(CHART / "monitoring/alerts.yaml")],
        "scrape_configs": [
            {"job_name": "usher", "static_configs": [{"targets": [f"127.0.0.1:{operator.metrics_port}"]}]}
        ],
    }

    def query(expression):
        with suppress(ConnectionError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
            link.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
            if (reply := link.getresponse()).status != 503:
                series = json.load(reply)["data"]["result"]
                return {"/".join(each["metric"].values()): float(each["value"][1]) for each in series}
        return {}

    with Processes() as processes:
        (processes.directory / "prometheus.yml").write_text(json.dumps(configuration))
        program = binaries.install(["prometheus >=2.34"]) / "prometheus"
        processes.start("prometheus", [program, f"--web.listen-address=127.0.0.1:{port}"], env={})
        yield query


def test_the_metrics_say_what_happened_and_every_panel_has_data(cluster, operator, query):
    cluster.add_node("l4", gpu="NVIDIA-L4", gpus=4)
    cluster.add_node("l4-cordoned", gpu="NVIDIA-L4", gpus=2, cordoned=True)
    cluster.add_node("t4", gpu="Tesla-T4")
    cluster.run_pod(pod("someone-elses", node="t4", requests={"nvidia.com/gpu": 1}))
    cluster.wait_for(lambda: query('usher_devices{model="T4",state="used"} == 1'), "the first scrape")

    cluster.apply(session("dry", {"accelerator": {"type": "T4", "fallback": [{"type": "L4"}]}}, dryRun=True))
    cluster.apply(session("waits", {"accelerator": {"type": "T4"}}))
    cluster.apply(server("falls-back", accelerator={"type": "T4", "fallback": [{"type": "L4"}]}))
    once = template(**{"run_seconds.attempt_1": 0.1, "exit_code.attempt_1": 1})
    worker = {"replicas": 2, "accelerator": {"type": "L4"}, "template": once}
    cluster.apply(session("retries", worker, retry={"onExit": True, "backoff": "1s"}))
    cluster.wait_for_status("bs", "retries", phase="Running", attempt=2)

    wanted = {
        "sum(usher_leader)": {"": 1},
        "sum by (kind, outcome) (usher_assignments_total > 0)": {
            "BatchSession/Assigned": 2,
            "BatchSession/AcceleratorUnavailable": 1,
            "ServerAssignment/Assigned": 1,
        },
        "sum by (kind) (usher_fallbacks_total > 0)": {"ServerAssignment": 1},
        "sum by (cause, kind) (usher_retries_total > 0)": {"Exited/BatchSession": 1},
        "sum by (kind, phase) (usher_requests > 0)": {
            "BatchSession/Pending": 1,
            "BatchSession/Running": 1,
            "ServerAssignment/Running": 1,
        },
        "sum by (kind, outcome) (usher_waiting_requests > 0)": {"BatchSession/AcceleratorUnavailable": 1},
        "sum by (kind) (usher_time_to_place_seconds_count)": {
            "BatchSession": 2,
            "ServerAssignment": 1,
            "WorkloadAssignment": 0,
        },
        "sum by (model, state) (usher_devices > 0)": {"L4/free": 1, "L4/used": 3, "L4/unavailable": 2, "T4/used": 1},
        "sum(usher_reconcile_errors_total)": {"": 0},
        'sum(usher_api_requests_total{method="POST"}) >= bool 5': {"": 1},
    }

    def wrong():
        return {expression: got for expression in wanted if (got := query(expression)) != wanted[expression]}

    cluster.wait_for(lambda: not wrong(), lambda: f"other values than {wrong()}")

    owners = cluster.add_namespace()
    guarantee = policy("owners", appliesTo={"namespaces": [owners]}, per="Policy", guarantee={"L4": 3})
    cluster.apply([guarantee, catalog(sharing={"preemption": "Reclaim"})])
    cluster.apply(session("reclaims", {"accelerator": {"type": "L4", "count": 3}}), owners)
    wanted = {
        "sum by (kind, reason) (usher_evictions_total > 0)": {"BatchSession/Guarantee": 1},
        "count by (model, reason) (usher_evicted_device_hours_total > 0)": {"L4/Guarantee": 1},
        "sum by (account, model) (usher_account_guaranteed_devices)": {"owners/L4": 3},
        "sum by (account, model) (usher_account_fair_share_devices)": {"(default)/L4": 3, "(default)/T4": 1},
        "sum by (account, rank) (usher_account_devices > 0)": {"owners/Guaranteed": 3, "(default)/Fair": 1},
        "sum by (model) (usher_overcommitted_devices)": {"L4": 0},
    }
    cluster.wait_for(lambda: not wrong(), lambda: f"other values than {wrong()}")

    def empty():
        queries = [target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]]
        return [each for each in queries if all(map(math.isnan, query(each).values()))]

    cluster.wait_for(lambda: not empty(), lambda: f"data in {empty()}")
