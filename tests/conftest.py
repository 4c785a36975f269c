"""Set-up that every test shares."""

import gc
import os
import signal

from hypothesis import HealthCheck, settings

# No test may reach the caller's own cluster, by a kubeconfig or as a pod.
os.environ["KUBECONFIG"] = os.devnull
for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
    os.environ.pop(name, None)

# Many of Kubernetes' programs run at once. With several threads each, they would spend more time on waking each other.
os.environ.setdefault("GOMAXPROCS", "1")
# They also spend much of their time collecting garbage. More memory for them makes the tests quicker.
os.environ.setdefault("GOGC", "400")
# The same goes for Python. This is the setting of the operator and the command.
gc.set_threshold(20_000, 10, 10)

# A shell starts a background job with Ctrl-C ignored, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The same examples in every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The modules and the collected tests stay to the end, so the garbage collector need not walk them again."""
    gc.freeze()
