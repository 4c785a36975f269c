"""What `usher accelerators` reports about a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

from usher.accelerators import ResourceSlice, plugin_resource
from usher.api.fields import to_timestamp
from usher.api.names import Json
from usher.model.cluster.maintenance import Window
from usher.planning.inventory import DeviceCounts
from usher.scheduling.bad_nodes.records import SetAside


@dataclass(frozen=True)
class PoolState:
    name: str
    accelerator: str
    per_node: int
    nodes: int
    max_nodes: int
    out_of_stock_until: float | None
    message: str | None

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "accelerator": self.accelerator,
            "perNode": self.per_node,
            "nodes": self.nodes,
            "maxNodes": self.max_nodes,
            "outOfStockUntil": to_timestamp(self.out_of_stock_until) if self.out_of_stock_until else None,
            "message": self.message,
        }


@dataclass(frozen=True)
class WindowState:
    window: Window
    nodes: list[str]

    def to_json(self) -> Json:
        times = {"start": to_timestamp(self.window.start), "end": to_timestamp(self.window.end)}
        return {"name": self.window.name, **times, "nodes": self.nodes}


@dataclass(frozen=True)
class Capacity:
    stocks: list[DeviceCounts]
    pools: list[PoolState]
    # False if the pods could not be listed.
    knows_usage: bool
    # Each says what could not be read, and what is missing as a result.
    warnings: list[str]
    set_aside: Sequence[SetAside] = ()
    # The maintenance windows that have not ended.
    windows: Sequence[WindowState] = ()
    skipped_slices: Sequence[ResourceSlice] = ()

    def to_json(self) -> Json:
        return {
            "accelerators": [self._stock_json(stock) for stock in self.stocks],
            "pools": [pool.to_json() for pool in self.pools],
            "setAside": [
                {
                    "node": each.node,
                    "since": to_timestamp(each.since),
                    "until": to_timestamp(each.until),
                    "message": each.message,
                }
                for each in self.set_aside
            ],
            "maintenance": [each.to_json() for each in self.windows],
            "skippedSlices": [
                {"name": each.name, "driver": each.driver, "node": each.node or None, "message": each.problem}
                for each in self.skipped_slices
            ],
            "warnings": self.warnings,
        }

    def _stock_json(self, stock: DeviceCounts) -> Json:
        device = stock.device
        usage = {
            "free": stock.free,
            "used": stock.used,
            "unavailable": stock.unavailable,
            "setAside": stock.set_aside,
            "inMaintenance": stock.in_maintenance,
            "stranded": stock.stranded,
            "mostFreeOnANode": stock.most_free_on_a_node,
        }
        return {
            "name": device.name,
            "identified": device.identified,
            "vendor": device.vendor,
            "variant": device.variant,
            "resource": plugin_resource(device.resource),
            "memoryBytes": device.memory,
            "total": stock.total,
            "throughDra": stock.through_dra,
            **(usage if self.knows_usage else dict.fromkeys(usage)),
            "nodes": stock.nodes,
            "nodeCount": stock.node_count,
        }
