"""`usher sandbox`: a local cluster with simulated nodes, and the faults that can be done to it."""

import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from usher.sandbox.cloud import Cloud
from usher.sandbox.endings import Ending
from usher.sandbox.errors import SandboxError

if TYPE_CHECKING:
    from usher.sandbox.faults import Faults
    from usher.sandbox.playground import Playground

sandbox = typer.Typer(invoke_without_command=True)


def _name_of(kind: str, short: str) -> Callable[[str], str]:
    """Make an argument parser that accepts both `a` and `node/a`, the form that kubectl and these commands print."""

    def name(reference: str) -> str:
        word, _, bare = reference.strip().lower().rpartition("/")
        if word not in ("", kind, f"{kind}s", short):
            raise typer.BadParameter(f"{reference!r} is not a {kind}")
        return bare

    return name


NodeName = Annotated[
    str, typer.Argument(metavar="NODE", callback=_name_of("node", "no"), help="A node of the running sandbox.")
]
PodName = Annotated[
    str, typer.Argument(metavar="POD", callback=_name_of("pod", "po"), help="A pod of the running sandbox.")
]

_HOW_TO_USE = """
The sandbox is up: Kubernetes {version} with {nodes} simulated nodes. Pods report as real ones do, but run nothing.
In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={tools}:"$PATH"

  kubectl get nodes
  usher accelerators
  kubectl apply -f examples/notebook.yaml     # in a clone
  kubectl get usher
  usher sandbox lose-node h100-0              # more faults: usher sandbox --help
{log}
Ctrl-C stops it and removes everything."""


@sandbox.callback()
def up(
    ctx: typer.Context,
    kubernetes_version: Annotated[
        str | None,
        typer.Option(
            metavar="X.Y",
            show_default="$USHER_KUBERNETES_VERSION, or 1.34",
            help="From 1.30 to 1.34.",
            rich_help_panel="Kubernetes",
        ),
    ] = None,
    fleet: Annotated[bool, typer.Option(help="Start with a mixed fleet of nodes, or with none.")] = True,
    dra: Annotated[
        bool, typer.Option("--dra", help="Add nodes whose devices DRA drivers publish. Needs 1.34.")
    ] = False,
    operator: Annotated[bool, typer.Option(help="Run the operator, or leave that to you.")] = True,
    boot_seconds: Annotated[
        float, typer.Option(min=0, help="How long a new node of a catalog's pool takes to be Ready.")
    ] = Cloud.boot_seconds,
    stock: Annotated[
        list[str] | None, typer.Option(metavar="POOL=N", help="The cloud has only N machines for this pool.")
    ] = None,
) -> None:
    """Run a local cluster with simulated nodes until Ctrl-C.

    The commands below act on the one that is running.
    """
    if ctx.invoked_subcommand:
        return
    cloud = Cloud(boot_seconds=boot_seconds, stock=dict(map(_stock, stock or ())))
    with _reporting_errors(), _until_signalled():
        from usher.sandbox.locating import linked_from_cache
        from usher.sandbox.playground import playground

        with (
            playground(
                None if fleet else [],
                version=kubernetes_version,
                cloud=cloud,
                with_operator=operator,
                dra=dra,
                on_step=lambda step: typer.echo(f"{step}...", err=True),
            ) as running,
            linked_from_cache(running.cluster.control_plane.directory),
        ):
            typer.echo(_how_to_use(running))
            while True:
                time.sleep(1)
                running.check()


@sandbox.command()
def lose_node(
    node: NodeName,
    noticed: Annotated[
        bool, typer.Option("--noticed/--unnoticed", help="Not Ready at once, or when the control plane misses it.")
    ] = True,
    evict: Annotated[bool, typer.Option("--evict", help="Delete its pods now, not after five minutes.")] = False,
) -> None:
    """Make a node fall silent. Its pods stay Running."""
    with _faults(f"node/{node} lost") as faults:
        faults.lose_node(node, noticed=noticed, evict=evict)


@sandbox.command()
def drain_node(node: NodeName) -> None:
    """Cordon a node and evict its pods."""
    with _faults(f"node/{node} drained") as faults:
        faults.drain_node(node)


@sandbox.command()
def shut_down_node(node: NodeName) -> None:
    """Shut a node down with notice, as a cloud takes back a spot node."""
    with _faults(f"node/{node} shut down") as faults:
        faults.shut_down_node(node)


@sandbox.command()
def reboot_node(node: NodeName) -> None:
    """Reboot a node so fast that it stays Ready. Its pods fail."""
    with _faults(f"node/{node} rebooted") as faults:
        faults.reboot_node(node)


@sandbox.command()
def delete_node(node: NodeName) -> None:
    """Delete a node, and its pods with it."""
    with _faults(f"node/{node} deleted") as faults:
        faults.delete_node(node)


@sandbox.command()
def reject_pods(
    node: NodeName,
    reason: Annotated[
        str, typer.Option(help="OutOf<resource>, UnexpectedAdmissionError, NodeAffinity, NodeShutdown or Evicted.")
    ] = "OutOfnvidia.com/gpu",
) -> None:
    """Make a node's kubelet refuse every new pod."""
    with _faults(f"node/{node} refuses new pods") as faults:
        faults.reject_pods(node, reason)


@sandbox.command()
def fail_pods(node: NodeName) -> None:
    """Make every new pod on a node exit with 1, while the node stays Ready."""
    with _faults(f"node/{node} fails new pods") as faults:
        faults.fail_pods(node)


@sandbox.command()
def restore_node(node: NodeName) -> None:
    """Bring back a node that was lost, drained, shut down, or refusing or failing pods."""
    with _faults(f"node/{node} restored") as faults:
        faults.restore_node(node)


@sandbox.command()
def end_pod(
    ctx: typer.Context,
    pod: PodName,
    how: Annotated[Ending, typer.Argument(metavar="HOW", case_sensitive=False, help="What ends it.")] = Ending.EXIT,
    code: Annotated[int | None, typer.Option(min=0, max=255, help="The exit code. For exit, 0 unless given.")] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", show_default="the context's", help="The pod's namespace.")
    ] = None,
) -> None:
    """End a pod in one of the ways that Kubernetes reports."""
    with _faults(f"pod/{pod} ended: {how}") as faults:
        faults.end_pod(pod, how, code=code, namespace=namespace or ctx.find_root().params.get("namespace"))


def _stock(text: str) -> tuple[str, int]:
    pool, _, count = text.partition("=")
    if not pool.strip() or not count.strip().isdecimal():
        raise typer.BadParameter(f"{text!r} is not a pool and a number, such as h100=3", param_hint="--stock")
    return pool.strip().lower(), int(count)


def _how_to_use(running: "Playground") -> str:
    cluster = running.cluster
    return _HOW_TO_USE.format(
        version=cluster.control_plane.version,
        nodes=len(cluster.list("nodes")),
        kubeconfig=shlex.quote(str(cluster.kubeconfig)),
        tools=shlex.quote(str(running.link_tools())),
        log=f"\nThe operator logs to {running.operator.log_file}" if running.operator.running else "",
    )


@contextmanager
def _faults(done: str) -> Iterator["Faults"]:
    with _reporting_errors():
        from usher.kube.client import connect
        from usher.sandbox.background import Background
        from usher.sandbox.credentials import CONTEXT
        from usher.sandbox.faults import Faults
        from usher.sandbox.locating import find_kubeconfig

        # Name the context, because a cloud's login tool may have added a real cluster to this file as the default.
        with Background() as background, background.enter(connect(str(find_kubeconfig()), CONTEXT)) as api:
            yield Faults(api, background, api.login.namespace)
    typer.echo(done)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    from usher.cli.invocation import fail
    from usher.kube.errors import KubeError

    try:
        yield
    except (SandboxError, KubeError) as error:
        fail(error)


@contextmanager
def _until_signalled() -> Iterator[None]:
    """Treat Ctrl-C and SIGTERM as the normal way to stop a sandbox, and not as errors."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped.", err=True)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
