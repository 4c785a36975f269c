"""What people write in a gated pod's annotations."""

import pytest

from usher.model.workloads.annotations import GateAnnotations, read_annotations


def read(annotations, labels=None):
    return read_annotations({"annotations": annotations, "labels": labels})


@pytest.mark.parametrize(
    "text",
    [
        "H100,A100",
        " H100 , A100 ,",
        "H100;A100",
        "H100\r\nA100\r\n",
        "[H100, A100]",
        '["H100", "A100"]',
        "- H100\n- A100",
    ],
)
def test_a_list_may_be_written_in_any_usual_way(text):
    assert read({"usher.dev/accelerators": text}) == GateAnnotations(accelerators=("H100", "A100"))


def test_letter_case_spaces_and_empty_values_do_not_matter():
    annotations = {"usher.dev/Preemptible": " TRUE ", "usher.dev/Group-Size": "04\n", "usher.dev/priority": ""}
    assert read(annotations) == GateAnnotations(group_size=4, preemptible=True)


def test_the_order_of_label_names_does_not_matter():
    labels = {"a": "1", "b": "2"}
    found = {read({"usher.dev/group-by": text, "usher.dev/group-size": "2"}, labels) for text in ("a,b", "b, a", "b a")}
    assert found == {GateAnnotations(group_by=(("a", "1"), ("b", "2")), group_size=2)}


def test_a_copy_of_a_released_pod_is_read_as_the_original_was():
    assert read({"usher.dev/accelerator": "8 x H100", "usher.dev/under-maximum": "true"}) == GateAnnotations()


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("group-size", "0", "group-size must be a whole number from 1 to 2048, and is '0'"),
        ("group-size", "\u0663", "group-size must be a whole number"),
        ("group-by", "app", "group-size is needed beside usher.dev/group-by"),
        ("group-by", "app=x", "group-by names the label 'app=x', which the pod does not have"),
        ("priority", "-1", "priority must be a whole number from 0 to 100"),
        ("preemptible", "\x1b[2J", 'preemptible must be "true" or "false", and is \'\\x1b[2J\''),
        ("accelerators", ",".join(map(str, range(18))), "accelerators may name at most 17 models"),
        ("accelerators", "x" * 200_000, "accelerators may have at most 4096 characters"),
        ("accelerators", ",", "accelerators must be models with commas between them"),
        ("groupsize", "2", "groupsize is not known; did you mean usher.dev/group-size?"),
        ("User", "ada", "User is not known; did you mean usher.dev/user?"),
        ("queue", "a", "queue is not known; the known ones are usher.dev/accelerators, "),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_value_is_named(key, value, problem):
    assert read({f"usher.dev/{key}": value}, {"app": "x"}).problem.startswith(f"the annotation usher.dev/{problem}")
