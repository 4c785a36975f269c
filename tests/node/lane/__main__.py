"""`python -m tests.node.lane [--torch] [PYTEST ARGUMENTS]`: prepare on the host, then run pytest in isolation."""

import fcntl
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.node.lane import images, isolation, programs

# One for the machine, whatever the cache: two runs would share their cgroups.
_LOCK = "/run/usher-lane.lock"
# Starting the cluster and installing the chart can take minutes, which must not count against the first test's time
# limit. Each step of the fixtures has a limit of its own.
_PYTEST = [sys.executable, "-m", "pytest", "--override-ini=timeout_func_only=true"]


def main(arguments: list[str]) -> int:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise SystemExit("The real-kubelet tests need root on Linux. `make test` needs neither.")
    wanted = [images.JUPYTER, images.OPERATOR, images.PYTHON, images.PAUSE]
    if "--torch" in arguments:
        arguments.remove("--torch")
        wanted.insert(0, images.TORCH)

    with open(_LOCK, "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another run of the real-kubelet tests to end", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        programs.install_debian_packages()
        with ThreadPoolExecutor() as pool:
            for job in [pool.submit(programs.download), *(pool.submit(images.build, image) for image in wanted)]:
                job.result()
        return isolation.run([*_PYTEST, *arguments], scratch=images.CACHE / "scratch")


sys.exit(main(sys.argv[1:]))
