"""Who may do what, under the chart's roles and its admission policy."""

import json

import pytest

from tests.cluster.harness import pod, server, session
from tests.cluster.harness.arrays import array
from tests.cluster.harness.audit import USER as OPERATOR
from tests.cluster.harness.cluster import CHART
from usher.sandbox import binaries

REQUESTS = ("serverassignments.usher.dev", "batchsessions.usher.dev", "sessionarrays.usher.dev")
SETTINGS = ("assignmentpolicies.usher.dev", "assignmentcatalogs.usher.dev")
WORKLOADS = "workloadassignments.usher.dev"
WRITES = ("create", "update", "patch", "delete")
REFUSAL = "you need the verb act-as"

both_kinds = pytest.mark.parametrize("make", [server, session])


@pytest.fixture(scope="module", autouse=True)
def admission_policy(shared_cluster):
    cluster = shared_cluster
    only = "--show-only=templates/admission-policy.yaml"
    policy = cluster.run_program([binaries.helm(), "template", "usher", CHART, "--namespace=usher-system", only]).stdout
    # The API server hears of a policy a moment after it is stored.
    cluster.kubectl("create", "rolebinding", "probe", "-n", "default", "--clusterrole=usher-edit", "--user=probe")

    def refuses():
        probe = ("create", "--as=probe", "--namespace=default", "--dry-run=server", "--filename=-")
        return REFUSAL in cluster.kubectl(*probe, stdin=json.dumps(server("probe", user="other"))).stderr

    cluster.kubectl("apply", "--filename=-", stdin=policy).check_returncode()
    cluster.wait_for(refuses, "the admission policy")
    yield
    cluster.kubectl("delete", "--filename=-", stdin=policy).check_returncode()
    cluster.wait_for(lambda: not refuses(), "the admission policy to go")
    cluster.kubectl("delete", "rolebinding", "probe", "-n", "default")


def may(cluster, user, verb, target, namespace=None, name=""):
    """`target` is written as for `kubectl auth can-i`: RESOURCE[.GROUP][/SUBRESOURCE]."""
    resource, _, subresource = target.partition("/")
    resource, _, group = resource.partition(".")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name}
    attributes["namespace"] = cluster.namespace if namespace is None else namespace
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    call = cluster.api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    return cluster.background.run(call)["status"]["allowed"]


def member(cluster, user, role="usher-tenant", verb="create"):
    kubeconfig = cluster.tenant(user, role)
    cluster.wait_for(lambda: may(cluster, user, verb, REQUESTS[0]), f"{user} to be {role}")
    return kubeconfig


def apply(cluster, kubeconfig, manifest, *flags):
    return cluster.kubectl("apply", "--filename=-", *flags, stdin=json.dumps(manifest), kubeconfig=kubeconfig)


@both_kinds
def test_a_tenant_can_name_themselves_or_nobody(cluster, make):
    ada = member(cluster, "ada@example.com")
    items = [make("own", user="ada@example.com"), make("case", user="Ada@Example.com"), make("none")]
    done = apply(cluster, ada, {"apiVersion": "v1", "kind": "List", "items": items})
    assert done.returncode == 0, done.stderr


@both_kinds
@pytest.mark.parametrize("role", ["usher-tenant", "admin"])
def test_a_tenant_cannot_name_another_user(cluster, make, role):
    manifest = make("theirs", user="grace")
    done = apply(cluster, member(cluster, "ada", role), manifest, "--server-side")
    assert 'spec.user is "grace" but you are "ada"' in done.stderr
    assert cluster.get(manifest["kind"], "theirs") is None


@both_kinds
def test_a_tenant_cannot_edit_or_take_over_anothers_request(cluster, make):
    ada = member(cluster, "ada")
    before = cluster.apply(make("theirs", user="grace"))
    for patch, refusal in [
        ({"spec": {"suspend": True}}, REFUSAL),
        ({"metadata": {"labels": {"a": "b"}}}, REFUSAL),
        ({"spec": {"user": "ada"}}, "user"),
        ({"spec": {"user": None}}, "user"),
        ({"spec": None}, "spec"),
    ]:
        edit = ("patch", before["kind"], "theirs", "--type=merge", f"--patch={json.dumps(patch)}")
        done = cluster.kubectl(*edit, kubeconfig=ada)
        assert done.returncode != 0, patch
        assert refusal in done.stderr
    assert cluster.get(before["kind"], "theirs") == before


@both_kinds
def test_a_holder_of_act_as_can_do_both_in_its_namespace_only(cluster, make):
    hub = member(cluster, "hub")
    member(cluster, "hub", "usher-act-as", verb="act-as")
    assert "created" in apply(cluster, hub, make("theirs", user="grace")).stdout
    assert "configured" in apply(cluster, hub, make("theirs", user="grace", suspend=True)).stdout

    cluster.namespace = cluster.add_namespace()
    assert REFUSAL in apply(cluster, member(cluster, "hub"), make("theirs", user="grace")).stderr


@pytest.mark.parametrize("cascade", ["foreground", "orphan"])
def test_the_policy_blocks_no_deletion(cluster, cascade):
    cluster.apply(session("theirs", user="grace"))
    cluster.kubectl("delete", "bs/theirs", f"--cascade={cascade}", "--wait=false").check_returncode()
    cluster.wait_until_gone("bs", "theirs")


def test_the_operator_needs_no_act_as_and_edits_only_the_sessions_of_arrays(cluster, operator):
    cluster.add_node("a")
    ada = member(cluster, "ada")
    apply(cluster, ada, session("own", user="ada")).check_returncode()
    apply(cluster, ada, array("sweep", count=1, session_spec={"user": "ada"})).check_returncode()
    for name in ("own", "sweep-0"):
        cluster.wait_for_status("bs", name, phase="Running")
    apply(cluster, ada, array("sweep", count=1, suspend=True, session_spec={"user": "ada"})).check_returncode()
    cluster.wait_for_status("arr", "sweep", phase="Suspended")
    assert cluster.get("bs", "sweep-0")["spec"]["user"] == "ada"
    assert not may(cluster, OPERATOR, "act-as", REQUESTS[1])
    done = cluster.kubectl("annotate", "bs/own", "a=b", f"--as={OPERATOR}")
    assert "only the sessions of an array" in done.stderr


def test_a_tenant_cannot_charge_an_array_to_another_user(cluster):
    ada = member(cluster, "ada")
    theirs = array("theirs", count=1, session_spec={"user": "grace"})
    assert 'spec.session.user is "grace" but you are "ada"' in apply(cluster, ada, theirs).stderr
    cluster.apply([theirs, array("nobodys", count=1)])
    for name, spec, refusal in [
        ("theirs", {"count": 1000}, REFUSAL),
        ("theirs", {"session": {"user": "ada"}}, "cannot be set, changed or removed"),
        ("nobodys", {"session": {"user": "grace"}}, "cannot be set, changed or removed"),
    ]:
        edit = ("patch", "arr", name, "--type=merge", f"--patch={json.dumps({'spec': spec})}")
        assert refusal in cluster.kubectl(*edit, kubeconfig=ada).stderr


@pytest.mark.parametrize("role", ["view", "edit", "admin", "usher-tenant"])
def test_no_users_role_writes_a_status_or_a_policy_or_acts_as_another(cluster, role):
    # Bound in the whole cluster, or the cluster-scoped kinds would be out of reach whatever the role says.
    user = f"holder-of-{role}"
    cluster.create(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": user},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
        }
    )
    cluster.wait_for(lambda: may(cluster, user, "watch", REQUESTS[0]), "the role to be aggregated")

    assert may(cluster, user, "list", WORKLOADS)
    kinds = (*REQUESTS, *SETTINGS, WORKLOADS)
    targets = [*kinds, *(f"{kind}/status" for kind in kinds)]
    held = {(verb, kind) for verb in (*WRITES, "act-as") for kind in targets if may(cluster, user, verb, kind, "")}
    assert held == (set() if role == "view" else {(verb, kind) for verb in WRITES for kind in REQUESTS})


def test_the_tenant_role_gives_no_other_way_to_run_a_pod(cluster):
    member(cluster, "ada")
    ways = ("pods", "pods/ephemeralcontainers", "jobs.batch", "deployments.apps", "serviceaccounts/token")
    assert [(verb, way) for verb in WRITES for way in (*ways, "secrets") if may(cluster, "ada", verb, way)] == []
    assert not may(cluster, "ada", "list", "nodes", "")


def test_a_tenant_can_do_what_the_docs_say_in_their_own_namespace_only(cluster):
    member(cluster, "ada")
    claims = "persistentvolumeclaims"
    for verb, target in [("create", "pods/exec"), ("delete", claims), ("patch", claims), ("list", "resourcequotas")]:
        assert (may(cluster, "ada", verb, target), may(cluster, "ada", verb, target, "default")) == (True, False)
    assert not may(cluster, "ada", "list", "pods", "")


def test_only_usher_says_whom_a_pod_is_charged_to(cluster, operator):
    cluster.add_node("a")
    mallory = member(cluster, "mallory", "edit")
    cluster.apply(server("notebook", user="ada"))
    cluster.wait_for_status("srv", "notebook", phase="Running")
    (metadata,) = (each["metadata"] for each in cluster.pods())
    assert "only Usher may" in apply(cluster, mallory, pod("copy", labels=metadata["labels"])).stderr
    for verb, edit, is_allowed in [
        ("annotate", "usher.dev/user=bob", False),
        ("annotate", "usher.dev/accelerator-", False),
        ("label", "usher.dev/uid-", False),
        ("label", "team=vision", True),
    ]:
        done = cluster.kubectl(verb, "pod", metadata["name"], edit, "--overwrite", kubeconfig=mallory)
        assert (done.returncode == 0, "only Usher may" in done.stderr) == (is_allowed, not is_allowed), edit
    assert apply(cluster, mallory, pod("plain")).returncode == 0


def test_the_operator_reads_one_secret_and_edits_no_spec_but_those_of_sessions(cluster):
    assert may(cluster, OPERATOR, "get", "secrets", "usher-system", "usher-token-key")
    assert not may(cluster, OPERATOR, "get", "secrets", "usher-system", "sh.helm.release.v1.usher.v1")
    assert not may(cluster, OPERATOR, "get", "secrets", name="usher-token-key")
    # The reply to a patch or a deletion would show the Secret too.
    verbs = ("list", "watch", "update", "patch", "delete")
    assert [v for v in verbs for ns in ("", "usher-system") if may(cluster, OPERATOR, v, "secrets", ns)] == []
    targets = (*REQUESTS, *SETTINGS, "nodes", "pods/exec", "leases.coordination.k8s.io")
    held = [(verb, target) for verb in WRITES for target in targets if may(cluster, OPERATOR, verb, target)]
    # These are for the sessions of arrays.
    assert held == [(verb, REQUESTS[1]) for verb in ("create", "patch", "delete")]
    assert not may(cluster, OPERATOR, "delete", "persistentvolumeclaims")
