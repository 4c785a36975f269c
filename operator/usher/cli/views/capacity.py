"""The report of `usher accelerators`."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from usher.accelerators import ResourceSlice, plugin_resource
from usher.api.fields import to_timestamp
from usher.cli.capacity import Capacity, PoolState, WindowState
from usher.cli.views.terminal import BAD, GOOD, HEADING, QUIET, WAITING, Part, table, text
from usher.client.views import words
from usher.planning.inventory import DeviceCounts
from usher.scheduling.bad_nodes.records import CLEARED_ANNOTATION, SetAside

_BAR_WIDTH = 16


def report(capacity: Capacity, now: float) -> Iterator[RenderableType]:
    stocks = sorted(capacity.stocks, key=lambda stock: not stock.device.identified)
    if stocks:
        headers = ("MODEL", "MEMORY", "NODES", "FREE", "TOTAL", "IN USE", "")
        yield table((_row(stock, capacity.knows_usage) for stock in stocks), headers, right=(1, 2, 3, 4))
    else:
        yield "No node advertises an accelerator."
    if capacity.pools:
        yield ""
        yield table((_pool(pool, now) for pool in capacity.pools), ("POOL", "EACH NODE", "NODES", "STATE"))
    if capacity.windows:
        yield ""
        yield table((_window(each, now) for each in capacity.windows), ("MAINTENANCE", "NODES", "START", "STATE"))
    if capacity.set_aside:
        yield from _set_aside(capacity.set_aside, now)
    if capacity.knows_usage and (stranded := [stock for stock in stocks if stock.stranded]):
        yield from _stranded(stranded)
    if capacity.skipped_slices:
        yield from _skipped(capacity.skipped_slices)
    unknown = [stock for stock in stocks if not stock.device.identified]
    if unknown:
        yield ""
        for stock in unknown:
            where = words.some(stock.nodes, most=8) if stock.nodes else words.count(stock.node_count, "node")
            yield text(("Not identified: ", WAITING), f"{plugin_resource(stock.device.resource)} on {where}")
        yield "These serve only requests for any model. An AssignmentCatalog can name them, in spec.accelerators."


def _row(stock: DeviceCounts, knows_usage: bool) -> Sequence[Part]:
    device = stock.device
    facts = ((device.name, HEADING), words.size(device.memory) if device.memory else "?", f"{stock.node_count:,}")
    if not knows_usage:
        return *facts, "?", f"{stock.total:,}", "?"
    others = {"unhealthy": stock.unhealthy, "set aside": stock.set_aside, "under maintenance": stock.in_maintenance}
    causes = {"cordoned or not Ready": stock.unavailable - sum(others.values()), **others}
    causes["of the free stranded"] = stock.stranded
    causes["through DRA"] = stock.through_dra or 0
    away = ", ".join(f"{devices:,} {cause}" for cause, devices in causes.items() if devices)
    return *facts, (f"{stock.free:,}", GOOD if stock.free else BAD), f"{stock.total:,}", _bar(stock), (away, QUIET)


def _bar(stock: DeviceCounts) -> Text:
    """Every amount above zero gets at least one cell of the bar, so that a single free device is still visible."""
    amounts = (stock.used, stock.unavailable, stock.free)
    cells = [max(round(_BAR_WIDTH * amount / stock.total), 1) if amount else 0 for amount in amounts]
    cells[cells.index(max(cells))] += _BAR_WIDTH - sum(cells)
    used, unavailable, free = cells
    return text(("█" * used, WAITING if stock.free else BAD), ("▒" * unavailable, QUIET), ("░" * free, GOOD))


def _pool(pool: PoolState, now: float) -> Sequence[Part]:
    state: Part
    if pool.out_of_stock_until:
        state = f"out of stock, skipped for another {words.span(pool.out_of_stock_until - now)}", BAD
    elif pool.message:
        state = pool.message, WAITING
    elif pool.nodes >= pool.max_nodes:
        state = "at its maximum", WAITING
    else:
        state = f"can add {words.count(pool.max_nodes - pool.nodes, 'node')}", GOOD
    each = f"{pool.per_node} x {pool.accelerator}" if pool.per_node else "no accelerator"
    return (pool.name, HEADING), each, f"{pool.nodes:,} of {pool.max_nodes:,}", state


def _window(state: WindowState, now: float) -> Sequence[Part]:
    window = state.window
    when: Part = (
        f"begins in {words.span(window.start - now)}, and lasts {words.span(window.end - window.start)}",
        WAITING,
    )
    if now >= window.start:
        when = f"under way for another {words.span(window.end - now)}", BAD
    return (window.name, HEADING), f"{len(state.nodes):,}", to_timestamp(window.start), when


def _set_aside(records: Sequence[SetAside], now: float) -> Iterator[RenderableType]:
    yield ""
    for each in records:
        yield text(("Set aside: ", BAD), f"{each.node}, for another {words.span(each.until - now)}. {each.message}")
    yield f"After a repair: kubectl annotate node {records[0].node} {CLEARED_ANNOTATION}={int(now)} --overwrite"


def _skipped(slices: Sequence[ResourceSlice]) -> Iterator[RenderableType]:
    names_by_problem: dict[str | None, list[str]] = {}
    for each in slices:
        names_by_problem.setdefault(each.problem, []).append(each.name)
    yield ""
    for problem, names in names_by_problem.items():
        yield text(("Skipped: ", WAITING), f"ResourceSlice {words.some(names, most=4)}")
        yield text(f"  Reason: {problem}")


def _stranded(stocks: Sequence[DeviceCounts]) -> Iterator[RenderableType]:
    yield ""
    for stock in stocks:
        where = f" on {words.some(stock.stranded_on, most=8)}" if stock.stranded_on else ""
        yield text(("Stranded: ", WAITING), f"{stock.stranded:,} x {stock.device.name}{where}")
    yield "Other pods have left too little CPU or memory for these. The catalog's keepForFreeDevices prevents that."
