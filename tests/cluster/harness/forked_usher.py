"""Runs `usher` in a fork of a process that has imported it and done nothing else.

The tests start the operator and the command hundreds of times, and most of a start goes to the imports. A fork is
still a process of its own, with its own signals, streams and exit code.

It cannot show a fault in the imports or at the interpreter's exit, its streams are files and not pipes, and all forks
have one hash seed. So the tutorials, the demo, the chaos run and the real-kubelet tests start `usher` afresh.
"""

import gc
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import usher


def _modules_of(*packages):
    root = Path(usher.__path__[0])
    files = (file for package in packages for file in sorted((root / package).rglob("[!_]*.py")))
    return [".".join(file.relative_to(root.parent).with_suffix("").parts) for file in files]


_CONTEXT = multiprocessing.get_context("forkserver")
# Each fork imports the main script again, which is pytest's.
_CONTEXT.set_forkserver_preload(["pytest", *_modules_of("cli", "client", "controller")])
# An exit code can be read only once, and starting one process polls all the others.
_POLLING = threading.Lock()


class ForkedUsher:
    """It has the methods of `subprocess.Popen` that the tests use. Each stream is a file, and output is appended."""

    def __init__(self, arguments, environment, *, stdin=os.devnull, stdout, stderr, cwd=".", process_group=None):
        self.args = ["usher", *map(str, arguments)]
        settings = self.args, environment, (stdin, stdout, stderr), cwd, process_group
        self._process = _CONTEXT.Process(target=_become_usher, args=settings, daemon=True)
        with _POLLING:
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        with _POLLING:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        multiprocessing.connection.wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_usher(arguments, environment, stdin, timeout):
    """Returns what `subprocess.run` would, with the output as text."""
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, name) for name in ("stdin", "stdout", "stderr")}
        files["stdin"].write_text(stdin)
        process = ForkedUsher(arguments, environment, **files)
        try:
            code = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, code, files["stdout"].read_text(), files["stderr"].read_text())


def _become_usher(argv, environment, files, cwd, process_group):
    from usher.cli.main import main

    if process_group:
        os.setpgid(0, process_group)
    for number, (file, mode) in enumerate(zip(files, "raa", strict=True)):
        with open(file, mode) as opened:
            os.dup2(opened.fileno(), number)
    # Python's own stream objects were made for the parent's files, which may have been a terminal.
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1)
    sys.argv = argv
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    # Otherwise the garbage collector would write to every object that is shared with the parent, and so copy it.
    gc.freeze()
    main()
