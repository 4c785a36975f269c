"""What is equal in thousands of requests, statuses and pods is kept once."""

from tests.benchmarks.loads import other_pod, session
from usher.api.shared_values import shared
from usher.api.status import RequestStatus
from usher.model.cluster.catalog import Catalog
from usher.model.pods.footprint import QuotaScope, read_footprint
from usher.model.requests.read import to_request


def test_the_sessions_of_a_sweep_share_their_spec_and_keep_their_own_templates():
    bodies = [session("a", cpu=cpu)[0] | {"metadata": {"name": "a", "namespace": "n", "uid": cpu}} for cpu in "12"]
    first, second = requests = [to_request(body, Catalog()) for body in bodies]
    assert first.spec is second.spec
    assert [each.stored_spec for each in requests] == [body["spec"] for body in bodies]
    assert [each.requirements[0].profile.footprint.cost["cpu"] for each in requests] == [1000, 2000]


def test_statuses_share_their_equal_parts_and_are_written_as_they_were_read():
    attempted = [{"accelerator": "any", "reason": "Assigned", "message": ""}]
    body = {"phase": "Running", "requirements": [{"name": "a", "requested": {"count": 1}, "attempted": attempted}]}
    first, second = (RequestStatus.model_validate(body).but(attempt=2) for _ in range(2))
    assert first.requirements[0].requested is second.requirements[0].requested
    assert first.requirements[0].attempted is second.requirements[0].attempted
    assert (first.to_json()["attempt"], first.to_json()["requirements"][0]["attempted"]) == (2, attempted)


def test_the_pods_of_one_deployment_share_their_labels():
    first, second, other = (read_footprint(other_pod(number, "node"), "n").labels for number in (0, 200, 1))
    assert first is second
    assert other == other_pod(1, "node")["metadata"]["labels"] != first


def test_an_equal_value_of_another_type_is_not_shared():
    assert type(shared(tuple(QuotaScope()))) is tuple
    assert type(shared(QuotaScope())) is QuotaScope
