"""Builds the controller for one term as leader, and runs its loops.

watch event -> Router -> Scheduler.apply() -> schedule() -> Reconciler -> advance() -> status write -> pod writes
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from usher.controller.admission.dry_runner import DryRunner
from usher.controller.admission.home_claim_writer import HomeClaimWriter
from usher.controller.arrays.reconciler import ArrayReconciler
from usher.controller.bad_nodes.store import BadNodeStore
from usher.controller.explaining.explainer import Explainer
from usher.controller.fresh_reads import FreshReader
from usher.controller.pod_groups.assignment_writer import AssignmentWriter
from usher.controller.policies.pod_defaults_check import PodDefaultsCheck
from usher.controller.policies.policy_status import PolicyStatusWriter
from usher.controller.pools.catalog_status import CatalogStatusWriter
from usher.controller.pools.placeholder_writer import PlaceholderWriter
from usher.controller.requests.actions import Actions
from usher.controller.requests.claim_templates import ClaimTemplates
from usher.controller.requests.creating import Creator
from usher.controller.requests.group_pod_writer import GroupPodWriter
from usher.controller.requests.output_reader import OutputReader
from usher.controller.requests.pod_writer import PodWriter
from usher.controller.requests.reconciler import Reconciler
from usher.controller.requests.services import Services
from usher.controller.requests.status_owner import StatusOwner
from usher.controller.requests.unmanaged_pods import UnmanagedPods
from usher.controller.router import Router
from usher.controller.scheduler import Scheduler
from usher.controller.servers.tokens import Tokens
from usher.controller.settings import Settings
from usher.controller.telemetry.announcements import Announcements
from usher.controller.telemetry.bad_nodes import BadNodeAnnouncer
from usher.controller.telemetry.metrics import Metrics
from usher.controller.usage.usage_store import UsageStore
from usher.controller.work_queue import WorkQueue
from usher.kube import backoff, kinds
from usher.kube.client import Api
from usher.kube.errors import KubeError
from usher.planning.inventory import inventory
from usher.scheduling.cycle import Cycle
from usher.scheduling.errors import CycleError

logger = logging.getLogger(__name__)

_STUCK_SECONDS = 60.0
_LONGEST_PAUSE = 30.0
# A request that ends an idle time gets its pods before the jobs that follow changes run, as some read every node.
_HEAD_START_SECONDS = 0.05


class Operator:
    def __init__(self, api: Api, settings: Settings, metrics: Metrics) -> None:
        self._api, self._metrics = api, metrics
        scheduler = self._scheduler = Scheduler(settings.namespace)
        scheduler.state.pods.groups.trusts_user = settings.trusts_user_annotation
        work_queue = self._work_queue = WorkQueue()
        tokens, creator = Tokens(api, settings.namespace), Creator(api)

        self._dry_runner = DryRunner(api, scheduler)
        self._home_claims = HomeClaimWriter(api, scheduler)
        self._explainer = Explainer(scheduler, self._dry_runner)
        self._placeholders = PlaceholderWriter(api, scheduler, settings)
        self._usage_store = UsageStore(api, scheduler, settings.namespace)
        self._bad_node_store = BadNodeStore(api, scheduler, settings.namespace)

        announcements = Announcements(api, work_queue, metrics, settings.identity)
        self._bad_node_announcer = BadNodeAnnouncer(scheduler.state, announcements, metrics)
        statuses = self._statuses = StatusOwner(api, scheduler, announcements)
        services = Services(api, creator, tokens, statuses.records)
        pod_writer = PodWriter(api, creator, scheduler)
        self._unmanaged_pods = UnmanagedPods(scheduler.state, pod_writer)
        self._claim_templates = ClaimTemplates(api, creator, scheduler.state)
        actions = Actions(
            statuses,
            pod_writer,
            GroupPodWriter(api, scheduler, pod_writer),
            services,
            self._placeholders,
            self._claim_templates,
        )
        self._reconciler = Reconciler(
            scheduler, statuses, actions, work_queue, self._dry_runner, OutputReader(api), tokens, metrics
        )
        statuses.on_dependency = self._reconciler.wake
        self._assignments = AssignmentWriter(api, scheduler, self._reconciler, work_queue, announcements, metrics)
        self._arrays = ArrayReconciler(api, statuses, self._reconciler, work_queue, metrics)

        router = Router(scheduler, self._reconciler, statuses, services, self._arrays)
        self.changed, self.deleted, self.uids = router.changed, router.deleted, router.uids
        self._reader = FreshReader(api, scheduler, router, self._reconciler)
        pod_defaults = PodDefaultsCheck(api, settings.namespace, settings.placeholder_image)
        self._policies = PolicyStatusWriter(api, router.bodies[kinds.POLICIES], scheduler.state.snapshot, pod_defaults)
        self.cannot_watch = router.cannot_watch
        self._catalog = CatalogStatusWriter(api, scheduler, router.bodies[kinds.CATALOGS], self._placeholders.problems)
        self._counted_at: int | None = None

    def stuck(self) -> bool:
        since = self._scheduler.busy_since
        return since is not None and time.monotonic() - since > _STUCK_SECONDS

    async def run(self) -> None:
        try:
            await self._bad_node_store.load()
            await self._reconciler.start()
            self._arrays.start()
            await self._usage_store.load_if_needed()
            # The first cycle restores the reservations. Without them, their keep-node pods would be deleted.
            self._run_cycle()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._run_cycles())
                tasks.create_task(self._work_queue.run())
                tasks.create_task(self._explainer.run())
                tasks.create_task(self._reader.run())
                tasks.create_task(self._after_changes(self._placeholders.reconcile, at_most_every=0.2))
                tasks.create_task(self._after_changes(self._catalog.reconcile, at_most_every=1.0))
                tasks.create_task(self._after_changes(self._policies.write_edited, at_most_every=0.2))
                tasks.create_task(self._policies.retry_failed())
                tasks.create_task(self._after_changes(self._unmanaged_pods.reconcile, at_most_every=1.0))
                tasks.create_task(self._after_changes(self._claim_templates.delete_unused, at_most_every=0.5))
                tasks.create_task(self._after_changes(self._usage_store.keep_saved, at_most_every=1.0))
                tasks.create_task(self._after_changes(self._bad_node_store.save, at_most_every=1.0))
                tasks.create_task(self._after_changes(self._report_usage, at_most_every=2.0))
        finally:
            self._arrays.close()
            self._assignments.close()
            await self._reconciler.close()
            await self._dry_runner.close()
            await self._home_claims.close()

    async def finish(self) -> None:
        """Stores what would otherwise be lost with this term."""
        try:
            await self._bad_node_store.save()
        except KubeError as error:
            logger.warning("cannot store the latest evidence about nodes", extra={"fields": {"error": str(error)}})
        try:
            await self._usage_store.save()
        except KubeError as error:
            logger.warning("cannot store the latest usage", extra={"fields": {"error": str(error)}})

    async def _run_cycles(self) -> None:
        while True:
            await self._scheduler.until_due()
            await self._usage_store.load_if_needed()
            self._run_cycle()

    def _run_cycle(self) -> None:
        self._hand_out(self._scheduler.run_cycle())
        # A cycle that stopped for ended work has left its other steps to the next. That one runs before anything else
        # can happen, such as the end of another pod.
        if self._scheduler.state.has_stopped_early:
            self._hand_out(self._scheduler.run_cycle())

    def _hand_out(self, cycle: Cycle) -> None:
        for error in cycle.errors:
            self._report_error(error)
        while skipped := self._scheduler.state.skipped_slices:
            name, problem = skipped.pop(0)
            logger.warning("a ResourceSlice is skipped", extra={"fields": {"name": name, "problem": problem}})
        self._reconciler.take_answers(cycle.answers, cycle.time)
        for uid in cycle.affected_requests:
            if record := self._statuses.records.get(uid):
                self._reconciler.wake(record)
        self._assignments.wake(cycle.changed_groups)
        self._dry_runner.start(cycle.dry_runs)
        self._home_claims.start(cycle.home_claims)
        self._explainer.add(cycle.to_explain)
        self._bad_node_announcer.after_cycle(cycle.time)

    def _report_error(self, error: CycleError) -> None:
        if error.request and error.is_paused and (record := self._statuses.records.get(error.request.uid)):
            self._reconciler.pause(record, error.exception)
        else:
            fields = error.request.log_fields if error.request else {}
            logger.error(error.message, exc_info=error.exception, extra={"fields": fields})
            self._metrics.reconcile_errors.inc()

    async def _after_changes(self, job: Callable[[], Awaitable[None]], *, at_most_every: float) -> None:
        """Runs a job whenever the state has changed. It also repeats while the job fails or a pool is growing."""
        changed, failures = self._scheduler.subscribe(), 0
        while True:
            changed.clear()
            try:
                await job()
                failures = 0
            except KubeError as error:
                fields = {"job": job.__qualname__, "error": str(error)}
                logger.warning("cannot finish a round", extra={"fields": fields})
                failures += 1
            except Exception:
                logger.exception("an error in a round", extra={"fields": {"job": job.__qualname__}})
                self._metrics.reconcile_errors.inc()
                failures += 1
            await asyncio.sleep(max(at_most_every, backoff.pause_after(failures, at_most_every, _LONGEST_PAUSE)))
            if not failures and not self._scheduler.state.placeholders.are_in_use and not changed.is_set():
                await changed.wait()
                await asyncio.sleep(_HEAD_START_SECONDS)

    async def _report_usage(self) -> None:
        state = self._scheduler.state
        if (changes := state.changes.total) != self._counted_at:
            self._metrics.update_gauges(self._statuses.records.values(), inventory(state.snapshot))
            self._metrics.update_accounts(state.snapshot)
            self._metrics.count_expected_starts(state.followed_waits.results)
            state.followed_waits.results.clear()
            await self._policies.write_all()
            self._counted_at = changes
