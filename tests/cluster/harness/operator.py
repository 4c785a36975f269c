"""The `operator` fixture: `usher run` under the chart's role, watched for exceptions and refusals."""

import http.client
import re
from contextlib import closing

from tests.cluster.harness import report
from tests.cluster.harness.audit import SERVICE_ACCOUNT
from tests.cluster.harness.forked_usher import ForkedUsher
from usher.api.names import LEASE_NAME
from usher.kube.kinds import LEASES
from usher.sandbox.operator_process import NAMESPACE, OperatorProcess
from usher.sandbox.processes import free_port


class Operator(OperatorProcess):
    def __init__(self, cluster, audit, identity="operator"):
        self._token = cluster.control_plane.token_for(SERVICE_ACCOUNT, NAMESPACE)
        self._direct = self._usual = cluster.control_plane.write_kubeconfig(self._token, NAMESPACE)
        super().__init__(cluster.control_plane.processes, self._direct, identity)
        self._cluster = cluster
        self._audit = audit
        self._test_starts_at = len(self.logs())
        self._expected = []
        self._may_exit = False
        self._customised = False
        self._proxy = None

    def start(self, *args, wait=True, env=None):
        self._customised = bool(args or env or not wait) or self.kubeconfig != self._usual
        self.health_port = free_port()
        self.metrics_port = free_port()
        super().start(*args, wait=wait, env=env)

    def _start_usher(self, arguments, environment):
        processes, output = self._processes, {"stdout": self.log_file, "stderr": self.log_file}
        return ForkedUsher(arguments, environment, cwd=processes.directory, process_group=processes.group, **output)

    def restart(self, *args, **options):
        self.stop()
        self.start(*args, **options)

    def replica(self, *args, identity="standby"):
        """Start another replica, which does not go through the proxy, without waiting for it to lead."""
        other = Operator(self._cluster, self._audit, identity)
        self._cluster.operators.append(other)
        other.start(*args, wait=False)
        return other

    def lines(self, **fields):
        """The lines logged during this test that have these values."""
        return [line for line in self.logs()[self._test_starts_at :] if fields.items() <= line.items()]

    def wait_for_log(self, timeout=60, **fields):
        __tracebackhide__ = True
        return self._cluster.wait_for(lambda: self.lines(**fields), f"a log line with {fields}", timeout)[0]

    def http(self, path):
        """The status and text of /healthz, /readyz or /metrics."""
        port = self.metrics_port if path == "/metrics" else self.health_port
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
            link.request("GET", path)
            response = link.getresponse()
            return response.status, response.read().decode()

    def expect_errors(self, pattern=""):
        """In this test, an exception whose line matches the regular expression is no failure."""
        self._expected.append(pattern)

    def expect_exit(self):
        """In this test it may end by itself, as after losing its Lease."""
        self._may_exit = True

    def check_alive(self):
        if self.process and not self.running and not self._may_exit:
            code, self.process = self.process.returncode, None
            log = "\n".join(map(report.log_line, self.lines()[-30:]))
            raise AssertionError(f"{self.identity} exited by itself with {code}:\n{log}")

    def begin_test(self, proxy):
        if proxy is not self._proxy:
            self.kill()
            self._proxy = proxy
            self._usual = proxy.kubeconfig(self._token, NAMESPACE) if proxy else self._direct
        self.kubeconfig = self._usual
        self._test_starts_at = len(self.logs())
        self._expected, self._may_exit = [], False
        self._audit.new_refusals(self._cluster)
        self._cluster.operators = [self]
        if not self.running:
            self._cluster.delete(LEASES, LEASE_NAME, NAMESPACE)  # Whoever held it is dead.
            self.start()

    def end_test(self):
        operators, self._cluster.operators = self._cluster.operators, []
        # After a fault it may be backing off, or about to lose its Lease.
        disturbed = len(operators) > 1 or self._may_exit or (self._proxy and self._proxy.seen(injected=True))
        try:
            for operator in operators:
                operator.check_alive()
        finally:
            for operator in operators:
                if operator._customised or disturbed:
                    operator.kill()
        for operator in operators:
            operator.check_problems()

    def check_problems(self):
        problems = self._unexpected_exceptions()
        problems += [f"refused by RBAC: {message}" for message in self._audit.new_refusals(self._cluster)]
        assert not problems, f"the operator had {len(problems)} problems:\n" + "\n".join(problems[:5])

    def _unexpected_exceptions(self):
        texts = [report.log_line(line) for line in self.lines() if "exception" in line]
        raw = "\n".join(line["msg"] for line in self.lines(level="raw"))
        texts += [raw] if "Traceback" in raw else []
        return [text for text in texts if not any(re.search(pattern, text) for pattern in self._expected)]
