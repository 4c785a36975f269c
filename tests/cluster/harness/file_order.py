"""The order in which a parallel run hands out the test files. A long file that starts last leaves the others idle."""

# These take much longer than their size suggests.
_LONG = (
    "test_chaos.py",
    "test_crash_every_write.py",
    "test_crash_preemption.py",
    "test_pod_group_faults.py",
    "test_tutorials.py",
    "test_demo.py",
    "test_upgrade.py",
    "test_sessions_large.py",
    "test_sessions_race.py",
    "test_scheduler_agreement.py",
    "test_pod_rule_agreement.py",
    "test_volume_agreement.py",
    "test_device_agreement.py",
    "test_sandbox_command.py",
    "test_chart.py",
    "test_gate_chart.py",
)


def longest_first(path):
    """A sort key. The size of a file stands for the time that it takes."""
    return _LONG.index(path.name) if path.name in _LONG else len(_LONG), -path.stat().st_size, path
