"""`usher run`: the operator itself."""

import re
import secrets
import socket
from enum import StrEnum
from typing import Annotated

import typer

from usher.controller.settings import Settings


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def _namespace(value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", value):
        raise typer.BadParameter("a namespace's name is up to 63 lower-case letters, digits and hyphens")
    return value


def _identity(value: str | None) -> str | None:
    if value is not None and not (value.isprintable() and len(value) <= 253):
        raise typer.BadParameter("it must be one line of up to 253 characters")
    return value


def _rate(value: float) -> float:
    if not 0 < value < float("inf"):
        raise typer.BadParameter("it must be a number above 0")
    return value


def run(
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            callback=_namespace,
            show_default="the context's or the pod's",
            help="The operator's own namespace, for its Lease and placeholder pods. It serves every namespace.",
        ),
    ] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig context to use.")] = None,
    kubeconfig: Annotated[str | None, typer.Option(help="The kubeconfig file to use.")] = None,
    identity: Annotated[
        str | None,
        typer.Option(
            envvar="USHER_IDENTITY",
            callback=_identity,
            show_default="unique to the process",
            help="This replica's name in the Lease. After a restart under the same name it leads again at once.",
        ),
    ] = None,
    api_qps: Annotated[
        float, typer.Option(callback=_rate, help="The most calls a second to the API server.")
    ] = Settings.api_qps,
    placeholder_image: Annotated[
        str, typer.Option(help="The image of the pods that ask an autoscaler for nodes.", rich_help_panel="Pools")
    ] = Settings.placeholder_image,
    trust_pod_user: Annotated[
        bool,
        typer.Option(
            "--trust-pod-user",
            help="Charge a gated pod to its usher.dev/user. Use this only where admission checks that annotation.",
        ),
    ] = False,
    health_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port of /healthz and /readyz; 0 for none.")
    ] = Settings.health_port,
    metrics_port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port of /metrics; 0 for none.")
    ] = Settings.metrics_port,
    log_level: Annotated[
        LogLevel, typer.Option(case_sensitive=False, help="The least severe lines to log.")
    ] = LogLevel.INFO,
) -> None:
    """Run the operator until it is stopped. It logs one JSON object a line."""
    import asyncio

    from usher.controller.process import logs
    from usher.controller.process.preflight import CannotStart
    from usher.kube.client import connect
    from usher.kube.errors import NoCluster

    async def serve() -> None:
        async with connect(kubeconfig, context) as api:
            from usher.controller.operator import Operator
            from usher.controller.process.leadership import Process
            from usher.controller.router import WATCHED
            from usher.controller.telemetry.metrics import Metrics

            settings = Settings(
                namespace=namespace or api.login.namespace,
                identity=identity or f"{socket.gethostname()}_{secrets.token_hex(4)}",
                api_qps=api_qps,
                placeholder_image=placeholder_image,
                trusts_user_annotation=trust_pod_user,
                health_port=health_port,
                metrics_port=metrics_port,
            )
            metrics = Metrics()
            await Process(api, settings, metrics, WATCHED, lambda leader: Operator(leader, settings, metrics)).run()

    logs.configure(log_level)
    try:
        asyncio.run(serve())
    except (NoCluster, CannotStart) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(2) from None
