"""The `usher` command. Each command imports what it needs when it runs, so that `--help` returns at once."""

import atexit
import gc
from typing import Annotated

import typer

from usher.cli import completion
from usher.cli.accelerators import accelerators
from usher.cli.cancel import cancel
from usher.cli.connect import connect
from usher.cli.demo import demo
from usher.cli.fix import fix
from usher.cli.hold import hold, release
from usher.cli.list import list_requests
from usher.cli.logs import logs
from usher.cli.notebook import notebook
from usher.cli.options import Context, Kubeconfig, Namespace, program
from usher.cli.parsing import OneLineErrors, TakesCommand
from usher.cli.plan import plan
from usher.cli.quota import quota
from usher.cli.replay import replay
from usher.cli.rerun import rerun
from usher.cli.resume import resume
from usher.cli.run import run
from usher.cli.sandbox import sandbox
from usher.cli.shell import shell
from usher.cli.submit import submit
from usher.cli.suspend import suspend
from usher.cli.ungate import ungate
from usher.cli.usage import usage
from usher.cli.wait import wait
from usher.cli.why import why

app = typer.Typer(
    cls=OneLineErrors,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=program() == "usher",  # kubectl completes its plugins by itself, through `complete`.
    context_settings={"help_option_names": ["--help", "-h"]},
    epilog="Commands exit 0 for yes, 1 for no and 2 for an error.",
)

_WORK = "Run your work"
_PLACE, _USE, _RUN = "Find a place", "Use it", "Run Usher"

app.command(rich_help_panel=_WORK, cls=TakesCommand)(submit)
app.command("list", rich_help_panel=_WORK)(list_requests)
app.command(rich_help_panel=_WORK)(logs)
app.command(rich_help_panel=_WORK)(wait)
app.command(rich_help_panel=_WORK)(cancel)
app.command(rich_help_panel=_WORK)(rerun)
app.command(rich_help_panel=_WORK, cls=TakesCommand)(shell)
app.command(rich_help_panel=_WORK)(notebook)
app.command(rich_help_panel=_PLACE)(plan)
app.command(rich_help_panel=_PLACE, context_settings={"allow_extra_args": True})(why)
app.command(rich_help_panel=_PLACE)(fix)
app.command(rich_help_panel=_PLACE)(accelerators)
app.command(rich_help_panel=_PLACE)(quota)
app.command(rich_help_panel=_PLACE)(usage)
app.command(rich_help_panel=_USE)(connect)
app.command(rich_help_panel=_USE)(suspend)
app.command(rich_help_panel=_USE)(resume)
app.command(rich_help_panel=_RUN)(hold)
app.command(rich_help_panel=_RUN)(release)
app.command(rich_help_panel=_RUN)(ungate)
app.command(rich_help_panel=_RUN)(replay)
app.command(rich_help_panel=_RUN)(demo)
app.command(rich_help_panel=_RUN)(run)
app.add_typer(sandbox, name="sandbox", rich_help_panel=_RUN)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"usher {version('usher-operator')}")
        raise typer.Exit


@app.callback()
def usher(
    ctx: typer.Context,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Every request gets a place, or an exact reason and a fix that is known to work."""
    # As with kubectl, these options may also be given before the command's name.
    given = {"namespace": namespace, "context": context, "kubeconfig": kubeconfig}
    ctx.default_map = {ctx.invoked_subcommand or "": {name: value for name, value in given.items() if value}}


def main() -> None:
    # By default, Python walks all that has been imported many times while a command starts, and again as it exits.
    gc.set_threshold(20_000, 10, 10)
    atexit.register(gc.freeze)
    app(prog_name=program())


def complete() -> None:
    completion.complete_for_kubectl(app)
