"""Tests against a real control plane with simulated nodes. Everything is synchronous.

    from tests.cluster.harness import pod, script, server, session, template

    def test_a_lost_node_costs_one_retry(cluster, operator):
        cluster.add_nodes("gpu", 2, gpu="NVIDIA-L4", gpus=1)
        cluster.apply(server("notebook", accelerator={"type": "L4"}, retry={"disconnectAfter": "1s"}))
        cluster.wait_for_status("srv", "notebook", phase="Running")
        (first,) = cluster.pods("notebook")
        cluster.faults.lose_node(first["spec"]["nodeName"])
        assert cluster.wait_for_status("srv", "notebook", phase="Running", attempt=2)["retries"] == 1

`cluster` (harness/cluster.py) has no nodes at first, and a new namespace, `cluster.namespace`, which is the default
of every call and of $KUBECONFIG. Requests, pods, nodes, volumes, policies, the catalog and whatever else the test
applied are removed afterwards. A kind is named as for kubectl: "pod", "srv", "bs", "assignmentpolicy".

    add_node(name, gpu=, gpus=, cpu=64, memory="512Gi", pods=, allocatable=, labels=, taints=, zone=, arch=, ready=)
    add_node(name, dra=slices.nvidia("NVIDIA L4", 4))      with ResourceSlices and classes; see usher/sandbox/slices.py.
                                                           Skip such a test unless `cluster.has_dra`.
    add_nodes(prefix, count, ...)      add_namespace(labels=)     add_storage_class(name, immediate=, default=, zone=)
    apply(dict | dicts | YAML | Path)  create(dict)  create_all(dicts)     a refusal raises usher.kube.errors.ApiError
    get(kind, name)  status(kind, name)  list(kind, labels=)  pods(request, live=)
    patch(kind, name, patch)  delete(kind, name, grace=)
    wait_for(lambda: ...)  wait_for_status(kind, name, phase=...)  wait_until_gone(kind, name)  holds(lambda: ..., 1)
    run_pod(pod("other", node="a", requests={"nvidia.com/gpu": 1}))        someone else's pod, Running on return
    kubectl(*args)  usher(*args, stdin=, kubeconfig=)                      a CompletedProcess; check its returncode
    tenant("alice")                                                        a kubeconfig with the chart's tenant role
    faults.lose_node, restore_node, drain_node, shut_down_node, reboot_node, delete_node, reject_pods,
    faults.end_pod(pod, "exit" | "oom" | "evict" | ..., code=)             see usher/sandbox/faults.py and endings.py
    start_autoscaler(boot_seconds=, device_seconds=, idle_seconds=, stock={"h100": 3})     serves the catalog's pools;
                                                                           it has .ordered, .removed and .cloud
    control_plane.restart_api_server()       background.run(cluster.api.<call>)       for the asynchronous client

A pod runs until it is deleted, unless annotations script it (usher/sandbox/script.py): `template(run_seconds=1)`,
`template(exit_code=3)`, `needs_memory="16Gi"`, `image_error="ErrImagePull"`, `start_seconds=`, `ready_seconds="never"`,
`stop_seconds=5 | "never"`, `sigterm_exit_code=0`, `reject="OutOfcpu"`, `pod_ip="127.0.0.1"`. For some pods only:
`template(**{"exit_code.attempt_1.index_0": 1})`. A Secret or ConfigMap that a pod refers to must really exist.

`operator` (harness/operator.py) is `usher run` in usher-system, with the chart's role and no more. It is shared between
tests unless one stops it, and it does not run during a test that does not ask for it. The test fails if the operator
logs an exception, exits by itself or is refused by RBAC.

    stop()  kill()  start(*options)  restart(*options)  replica()  expect_errors(pattern)
    lines(event="assign_server_event")  wait_for_log(msg=...)  health_port  metrics_port  http("/metrics")

`proxy` (usher/sandbox/proxy.py): in a test that asks for it, the operator reaches the API server through it. For
another client, use `proxy.kubeconfig()`. Choose calls by verb=, resource=, method=, namespace=, name=, write=.

    fail(429 | 500 | 401, times=, rate=, retry_after=, ...)  lose_replies(...)  drop(...)  delay(seconds, ...)  heal()
    silence_watches(resource="pods")      with proxy.watch_gap(resource="pods"): ...      which ends in 410 Gone
    fired = after_write(3, operator.kill)      seen(verb="create", resource="pods")      tally()
"""

import pytest

from tests.cluster.harness import file_order, watch_caches
from tests.cluster.harness.audit import Audit
from tests.cluster.harness.cluster import Cluster
from tests.cluster.harness.operator import Operator
from usher.sandbox.control_plane import API_SERVER
from usher.sandbox.proxy import FaultProxy


@pytest.fixture(scope="session")
def audit(tmp_path_factory):
    return Audit(tmp_path_factory.mktemp("audit"))


@pytest.fixture(scope="session")
def shared_cluster(audit):
    with Cluster.start(flags={API_SERVER: [*audit.flags[API_SERVER], watch_caches.FLAG]}) as cluster:
        cluster.install_roles()
        yield cluster


@pytest.fixture(scope="session")
def shared_operator(shared_cluster, audit):
    return Operator(shared_cluster, audit)


@pytest.fixture(scope="session")
def shared_proxy(shared_cluster):
    with FaultProxy.start(shared_cluster.control_plane, shared_cluster.background) as proxy:
        yield proxy


@pytest.fixture
def cluster(shared_cluster, shared_operator, request, monkeypatch):
    if "operator" not in request.fixturenames:
        shared_operator.kill()
    shared_cluster.begin_test()
    monkeypatch.setenv("KUBECONFIG", str(shared_cluster.kubeconfig))
    yield shared_cluster
    shared_cluster.end_test()


@pytest.fixture
def proxy(cluster, shared_proxy):
    shared_proxy.calls.clear()
    yield shared_proxy
    shared_proxy.heal()


@pytest.fixture
def operator(cluster, shared_operator, request):
    shared_operator.begin_test(request.getfixturevalue("proxy") if "proxy" in request.fixturenames else None)
    yield shared_operator
    shared_operator.end_test()


def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):  # Only a parallel run gains from another order.
        items.sort(key=lambda item: file_order.longest_first(item.path))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and report.failed and (cluster := getattr(item, "funcargs", {}).get("cluster")):
        report.sections.append(("the cluster", cluster.describe()))
    return report
