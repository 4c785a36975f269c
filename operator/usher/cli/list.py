"""`usher list`: what runs and waits, where, for how long, and why."""

import gc
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from usher.cli import completion
from usher.cli.options import Context, Format, Kubeconfig, Namespace, Target

if TYPE_CHECKING:
    from usher.kube.client import Api

_REDRAW_SECONDS = 0.5


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def list_requests(
    array: Annotated[
        str | None,
        typer.Argument(
            metavar="ARRAY",
            show_default=False,
            autocompletion=completion.array_names,
            help="List this array's sessions.",
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Also what finished over a day ago.")] = False,
    mine: Annotated[bool, typer.Option("--mine", help="Only your own.")] = False,
    user: Annotated[str | None, typer.Option("--user", "-u", metavar="NAME", help="Only this user's.")] = None,
    phase: Annotated[
        list[str] | None, typer.Option("--phase", metavar="PHASE", help="Only these, such as Pending,Running.")
    ] = None,
    selector: Annotated[
        str | None, typer.Option("--selector", "-l", metavar="LABELS", help="Only with these labels, such as team=a.")
    ] = None,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="In every namespace.")] = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep the list up to date until Ctrl-C.")] = False,
    output: Annotated[
        ListFormat, typer.Option("--output", "-o", case_sensitive=False, help="csv is a trace for usher replay.")
    ] = ListFormat.TEXT,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """List what runs and waits: where, for how long, and why."""
    from usher.cli.invocation import execute, reporting_errors
    from usher.cli.list_filter import ListFilter, read_phases
    from usher.cli.views.request_list import RequestList
    from usher.client.identity import own_name
    from usher.client.listing import Query, list_all, watch_all

    with reporting_errors():
        phases = read_phases(phase or ())
    is_trace = output is ListFormat.CSV
    if is_trace and watch:
        raise typer.BadParameter("it cannot be used with -o csv", param_hint="--watch")

    async def show(api: "Api") -> bool:
        where = namespace or api.login.namespace
        of_array = await _array_name(api, array, where)
        query = Query(None if all_namespaces else where, of_array, selector, is_trace, with_workloads=True)
        wanted = ListFilter(await own_name(api) if mine else user, phases, with_old=everything or bool(array))
        if is_trace:
            from usher.cli.views.request_trace import show_trace

            show_trace([each for each in await list_all(api, query) if wanted.matches(each)])
            return True
        view = RequestList(Format(output), wanted, query.namespace)
        if watch:
            with view.changing() as show_changes:
                await watch_all(api, query, show_changes, _REDRAW_SECONDS)
        else:
            view.show(await list_all(api, query))
        return True

    if not watch:
        gc.disable()  # The command is soon over, and collecting garbage would take a fifth of its time.
    try:
        execute(Target(kubeconfig, context, namespace), show)
    finally:
        gc.enable()


async def _array_name(api: "Api", typed: str | None, namespace: str) -> str | None:
    if typed is None:
        return None
    from usher.client.lookup import find_any
    from usher.kube.kinds import ARRAYS

    return (await find_any(api, typed, namespace, [ARRAYS])).name
