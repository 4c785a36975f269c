"""Pods become requirements that keep what decides their place, and nothing that is private."""

import orjson

from tests.unit.builders import NAMESPACE, apart_from, container
from tests.unit.workloads import pending
from usher.model.pods.footprint import read_profile
from usher.model.pods.host_access import host_access
from usher.model.workloads.reduced_pod import reduced_pod
from usher.model.workloads.requirements import common_template, requirement_of

INDEX = "batch.kubernetes.io/job-completion-index"


def indexed(number, **settings):
    token = {"name": f"kube-api-access-{number}", "projected": {}}
    return pending(f"train-{number}", labels={"job": "train", INDEX: str(number)}, volumes=[token], **settings)


def test_pods_that_differ_only_in_what_does_not_matter_are_one_requirement():
    pods = [indexed(number, gpus=8, hostname=f"train-{number}") for number in range(3)]
    pods[1]["metadata"]["labels"]["role"] = "leader"
    found = [requirement_of(each) for each in pods]
    assert len({each.name for each in found}) == 1
    assert common_template([each.template for each in found[1:]])["metadata"] == {"labels": {"job": "train"}}
    assert found[0].template["metadata"] == {"labels": {"job": "train"}}
    assert requirement_of(indexed(0, gpus=4)).name != found[0].name
    assert pods[0]["metadata"]["labels"][INDEX] == "0"


def test_a_label_that_a_rule_goes_by_tells_pods_apart():
    pods = [pending(labels={"role": role}, affinity=apart_from({"role": "leader"})) for role in ("leader", "peer")]
    assert requirement_of(pods[0]).name != requirement_of(pods[1]).name


def test_nothing_private_is_kept_and_all_that_the_planner_reads_is():
    main = container(
        gpus=2,
        cpu=4,
        command=["private"],
        args=["private"],
        env=[{"name": "TOKEN", "value": "private"}, {"name": "NVIDIA_VISIBLE_DEVICES", "value": "private"}],
        envFrom=[{"secretRef": {"name": "private"}}],
        ports=[{"name": "private", "containerPort": 80, "hostPort": 80}, {"containerPort": 81}],
        securityContext={"privileged": True},
    )
    volumes = [
        {"name": "a", "secret": {"secretName": "private"}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "c", "rbd": {"image": "disk", "monitors": ["m"], "secretRef": {"name": "private"}}},
        {"name": "d", "hostPath": {"path": "/dev"}},
        {"name": "e", "ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": ""}}}},
    ]
    pod = pending(
        containers=[main],
        initContainers=[container("proxy", cpu=1, restartPolicy="Always")],
        volumes=volumes,
        imagePullSecrets=[{"name": "private"}],
        metadata={"annotations": {"note": "private", "cdi.k8s.io/gpu": "private"}},
        affinity=apart_from({"app": "db"}),
        nodeSelector={"disk": "ssd"},
        tolerations=[{"operator": "Exists"}],
        overhead={"cpu": "250m"},
        priorityClassName="high",
    )
    reduced = reduced_pod(pod)
    assert b"private" not in orjson.dumps(reduced)
    assert read_profile(reduced, NAMESPACE) == read_profile(pod, NAMESPACE)
    assert list(host_access(reduced)) == list(host_access(pod))
