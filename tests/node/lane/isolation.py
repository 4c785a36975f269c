"""Runs a command where a kubelet can do what it likes and leave the host as it was.

`run` works outside the namespaces. It starts this module as their first process, which furnishes them.
"""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

NODE_NAME = "real"
NODE_ADDRESS = "10.244.0.1"
POD_NETWORK = "10.244.0.0/24"
SERVICE_NETWORK = "10.96.0.0/16"
BRIDGE = "cni0"
# A folder on disk, under a path that is short enough for sockets. It exists only inside.
SCRATCH = Path("/run/usher-lane")

_CGROUPS = Path("/sys/fs/cgroup")
_NAMESPACES = ("--pid", "--fork", "--kill-child", "--mount-proc", "--mount", "--net", "--uts", "--ipc", "--cgroup")
_DIES_WITH_US = ("setpriv", "--pdeathsig=KILL")
# No namespace covers these, and the kubelet sets them unless it finds these values.
_KERNEL_SETTINGS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}
# With version 1 of cgroups, all the processes of a cgroup together get as much of a busy CPU as one thread beside it.
# This makes it four threads, or the node would starve while the other tests run.
_CPU_SHARES = 4 * 1024


class _Hierarchy(NamedTuple):
    mount: Path
    type: str
    options: str


def is_inside() -> bool:
    return SCRATCH.is_mount()


def run(command: Sequence[str], scratch: Path) -> int:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    # Ended in this way, the run still cleans up after itself.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _own_cgroups() as cgroups:
            first = subprocess.Popen(
                [*_DIES_WITH_US, "unshare", *_NAMESPACES, sys.executable, "-m", __name__, scratch, *command],
                preexec_fn=lambda: [(cgroup / "cgroup.procs").write_text("0") for cgroup in cgroups],
            )
            try:
                return first.wait()
            except KeyboardInterrupt:
                _end(first)
                return 130
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _end(unshare: subprocess.Popen) -> None:
    """A PID namespace dies with its first process. `unshare` then exits, once the last of them has gone."""
    with suppress(OSError):
        for child in Path(f"/proc/{unshare.pid}/task/{unshare.pid}/children").read_text().split():
            os.kill(int(child), signal.SIGKILL)
    try:
        unshare.wait(30)
    except subprocess.TimeoutExpired:
        unshare.kill()


def _hierarchies() -> list[_Hierarchy]:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return [
        _Hierarchy(Path(mount), type, options)
        for _, mount, type, options, *_ in mounts
        if type in ("cgroup", "cgroup2") and Path(mount).is_relative_to(_CGROUPS)
    ]


@contextmanager
def _own_cgroups() -> Iterator[list[Path]]:
    """A new cgroup in each hierarchy, under which all that the containers make can be found and removed."""
    current = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    cgroups = []
    try:
        for mount, type, options in _hierarchies():
            controllers = next((key for key in current if set(key.split(",")) <= set(options.split(","))), "")
            # In version 2, no cgroup but the root can both hold processes and hand its controllers down.
            parent = mount if type == "cgroup2" else mount / current[controllers].lstrip("/")
            cgroup = parent / "usher-lane"
            cgroup.mkdir(exist_ok=True)
            cgroups.append(cgroup)
            if "cpu" in controllers.split(","):
                (cgroup / "cpu.shares").write_text(str(_CPU_SHARES))
            if "cpuset" in controllers.split(","):
                for setting in ("cpuset.cpus", "cpuset.mems"):
                    (cgroup / setting).write_text((parent / setting).read_text())
        yield cgroups
    finally:
        for cgroup in cgroups:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)


def _call(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def _hide_the_hosts_folders(scratch: Path) -> None:
    _call("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    SCRATCH.mkdir()
    _call("mount", "--bind", scratch, SCRATCH)
    # The kubelet and the CNI plugins have fixed paths in these. Overlays need no mount point to be made on the host.
    for folder in ("/var/lib", "/var/log"):
        upper, work = (Path(f"/run/overlays{folder}/{part}") for part in ("upper", "work"))
        upper.mkdir(parents=True)
        work.mkdir()
        _call("mount", "-t", "overlay", "-o", f"lowerdir={folder},upperdir={upper},workdir={work}", "overlay", folder)
    for name, content in {
        "hosts": f"127.0.0.1 localhost\n{NODE_ADDRESS} {NODE_NAME}\n",
        "resolv.conf": f"nameserver {NODE_ADDRESS}\nsearch svc.cluster.local cluster.local\n",
    }.items():
        (SCRATCH / name).write_text(content)
        target = Path("/etc", name).resolve()
        if target.is_relative_to("/run"):  # As with systemd-resolved.
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch()
        _call("mount", "--bind", SCRATCH / name, target)


def _protect_the_kernel() -> None:
    for folder in ("/proc/sys/vm", "/proc/sys/kernel"):
        _call("mount", "--bind", "-o", "ro", folder, folder)
    for name, value in _KERNEL_SETTINGS.items():
        stand_in = SCRATCH / name.replace("/", ".")
        stand_in.write_text(f"{value}\n")
        _call("mount", "--bind", stand_in, f"/proc/sys/{name}")

    # Mounted again, these show the new network and cgroup namespaces, and not the host's.
    hierarchies = _hierarchies()
    _call("umount", "--lazy", "/sys")
    _call("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    if all(hierarchy.mount != _CGROUPS for hierarchy in hierarchies):
        _call("mount", "-t", "tmpfs", "tmpfs", _CGROUPS)
    for mount, type, options in hierarchies:
        mount.mkdir(exist_ok=True)
        _call("mount", "-t", type, "-o", options, type, mount)
    if (controllers := _CGROUPS / "cgroup.controllers").exists():
        (_CGROUPS / "init").mkdir(exist_ok=True)
        (_CGROUPS / "init/cgroup.procs").write_text("0")
        (_CGROUPS / "cgroup.subtree_control").write_text(" ".join(f"+{c}" for c in controllers.read_text().split()))


def _make_the_network() -> None:
    _call("hostname", NODE_NAME)
    _call("ip", "link", "set", "lo", "up")
    # Without an address of its own a bridge takes one from its ports, and changes it as pods come and go.
    _call("ip", "link", "add", BRIDGE, "address", "02:00:00:00:00:01", "up", "type", "bridge")
    _call("ip", "address", "add", f"{NODE_ADDRESS}/24", "dev", BRIDGE)
    _call("ip", "route", "add", SERVICE_NETWORK, "dev", BRIDGE)


def _be_the_first_process(scratch: Path, command: list[str]) -> int:
    if os.getpid() != 1:
        raise SystemExit("This would change the host. Use `make test-node`.")
    _hide_the_hosts_folders(scratch)
    _protect_the_kernel()
    _make_the_network()
    # `unshare` has cut the mounts off from the host's, so they are shared only among the pods and the kubelet.
    _call("mount", "--make-rshared", "/")

    (SCRATCH / "tmp").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment = kept | {"TMPDIR": str(SCRATCH / "tmp"), "KUBECONFIG": os.devnull}
    environment.pop("KUBERNETES_SERVICE_HOST", None)
    child = os.posix_spawn(command[0], command, environment)
    while True:  # Orphans come here to be reaped.
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_be_the_first_process(Path(sys.argv[1]), sys.argv[2:]))
