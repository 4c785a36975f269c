"""The Prometheus metrics. No label holds a user's text."""

from collections import Counter as Tally
from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from usher.api import names
from usher.api.queue import Basis
from usher.api.status import Cause, Outcome, Phase, PreemptionReason
from usher.controller.record import Record
from usher.controller.telemetry.account_gauges import AccountGauges, account_gauges
from usher.model.snapshot import Snapshot
from usher.planning.inventory import DeviceCounts

_WAIT_BUCKETS = (0.1, 0.5, 1, 2, 5, 15, 60, 300, 900, 3600, 14400, 86400)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"usher_{name}", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"usher_{name}", text, labels, registry=registry)

        self.assignments = counter("assignments", "Placements, and changes of outcome.", "kind", "outcome")
        self.fallbacks = counter("fallbacks", "Placements on other than the first choice.", "kind")
        self.retries = counter("retries", "Runs that ended badly and were retried, counted or not.", "kind", "cause")
        self.evictions = counter("evictions", "Attempts that Usher stopped for other work.", "kind", "reason")
        self.evicted_device_hours = counter(
            "evicted_device_hours", "Device-hours that those attempts had run for.", "model", "reason"
        )
        self._expected_starts = counter("expected_starts", "Expected starts that have been judged.", "basis", "result")
        self.reconcile_errors = counter("reconcile_errors", "Unexpected errors in handling a request.")
        self.time_to_place = Histogram(
            "usher_time_to_place_seconds",
            "How long a request waited for its place.",
            ["kind"],
            registry=registry,
            buckets=_WAIT_BUCKETS,
        )
        self._api_requests = counter("api_requests", "Calls to the API server.", "method")
        self._api_errors = counter("api_errors", "Calls that failed, by HTTP status; 0 is no answer.", "code")
        self._requests = gauge("requests", "Requests, dry runs aside.", "kind", "phase")
        self._waiting = gauge("waiting_requests", "Requests that wait for a place.", "kind", "outcome")
        self._devices = gauge(
            "devices", "Devices by model: free, used, or idle on an unavailable node.", "model", "state"
        )
        self._stranded = gauge("stranded_devices", "Free devices that lack the CPU or memory to be of use.", "model")
        self.nodes_set_aside = gauge("nodes_set_aside", "1 for each node that is set aside as bad.", "node")
        # These are in the order of the fields of AccountGauges.
        self._account_gauges = (
            gauge("account_guaranteed_devices", "Devices that an account can always get back.", "account", "model"),
            gauge("account_fair_share_devices", "Its part of what nobody is guaranteed.", "account", "model"),
            gauge("account_devices", "Devices that an account's work holds, by rank.", "account", "model", "rank"),
            gauge("overcommitted_devices", "How far all guarantees exceed what the cluster can have.", "model"),
        )
        self._account_series: AccountGauges | None = None
        self._leader = gauge("leader", "1 while this replica holds the Lease.")
        self._models: set[str] = set()
        # A counter that is first seen at 1 shows no increase.
        self.count_expected_starts(Tally())
        for kind in names.REQUEST_KINDS:
            self.fallbacks.labels(kind)
            self.time_to_place.labels(kind)
            for outcome in get_args(Outcome):
                self.assignments.labels(kind, outcome)
            for cause in get_args(Cause):
                self.retries.labels(kind, cause)
            for reason in get_args(PreemptionReason):
                self.evictions.labels(kind, reason)

    def api_reply(self, method: str, status: int) -> None:
        self._api_requests.labels(method).inc()
        if not 200 <= status < 400:
            self._api_errors.labels(str(status)).inc()

    def set_leader(self, leading: bool) -> None:
        self._leader.set(leading)
        if not leading:
            for gauge in (
                self._requests,
                self._waiting,
                self._devices,
                self._stranded,
                self.nodes_set_aside,
                *self._account_gauges,
            ):
                gauge.clear()
            self._models, self._account_series = set(), None

    def count_expected_starts(self, results: Tally[tuple[Basis, bool]]) -> None:
        for basis in get_args(Basis):
            self._expected_starts.labels(basis, "held").inc(results[basis, True])
            self._expected_starts.labels(basis, "missed").inc(results[basis, False])

    def update_accounts(self, snapshot: Snapshot) -> None:
        earlier, self._account_series = self._account_series, account_gauges(snapshot)
        for index, (gauge, series) in enumerate(zip(self._account_gauges, self._account_series, strict=True)):
            for labels, value in series.items():
                gauge.labels(*labels).set(value)
            for labels in earlier[index].keys() - series.keys() if earlier else ():
                gauge.remove(*labels)
        for model in snapshot.supply.possible if snapshot.accounts.rules.preempts else ():
            for reason in get_args(PreemptionReason):
                self.evicted_device_hours.labels(model, reason)

    def update_gauges(self, records: Iterable[Record], inventory: Iterable[DeviceCounts]) -> None:
        states = Tally(
            (record.request.kind, record.status.phase, record.status.outcome)
            for record in records
            if not record.request.spec.dry_run
        )
        for kind in names.REQUEST_KINDS:
            for phase in get_args(Phase):
                self._requests.labels(kind, phase).set(sum(n for key, n in states.items() if key[:2] == (kind, phase)))
            for outcome in get_args(Outcome):
                if outcome != "Assigned":
                    self._waiting.labels(kind, outcome).set(states[kind, "Pending", outcome])
        gone, self._models = self._models, set()
        for devices in inventory:
            self._models.add(devices.device.name)
            self._stranded.labels(devices.device.name).set(devices.stranded)
            for state, count in (("free", devices.free), ("used", devices.used), ("unavailable", devices.unavailable)):
                self._devices.labels(devices.device.name, state).set(count)
        for model in gone - self._models:
            self._stranded.remove(model)
            for state in ("free", "used", "unavailable"):
                self._devices.remove(model, state)
