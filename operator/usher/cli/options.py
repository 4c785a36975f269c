"""The options and arguments that several commands share."""

import math
import re
from enum import StrEnum
from typing import Annotated

import typer

from usher.api.durations import read_duration
from usher.cli import completion
from usher.client.target import Target as Target
from usher.client.target import program as program


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def to_seconds(duration: str, option: str) -> float:
    """Parse a duration such as `90s`, `1h30m` or `04:00:00`. A number without a unit means seconds."""
    text = duration.strip().lower()
    try:
        seconds = float(text) if re.fullmatch(r"[\d.]+", text) else read_duration(text)
    except (ValueError, OverflowError):
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise typer.BadParameter(f"{duration!r} is not a length of time, such as 30s or 10m", param_hint=option)
    return seconds


_CLUSTER = "Cluster"

Namespace = Annotated[
    str | None,
    typer.Option("--namespace", "-n", show_default="the context's", help="The namespace.", rich_help_panel=_CLUSTER),
]
Context = Annotated[str | None, typer.Option(help="The kubeconfig context to use.", rich_help_panel=_CLUSTER)]
Kubeconfig = Annotated[str | None, typer.Option(help="The kubeconfig file to use.", rich_help_panel=_CLUSTER)]
Output = Annotated[Format, typer.Option("--output", "-o", case_sensitive=False, help="How to print the result.")]
AnyName = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        autocompletion=completion.any_names,
        help="A session, an array or a server. Where several have the name: bs/NAME, arr/NAME or srv/NAME.",
    ),
]
Subject = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        autocompletion=completion.any_names,
        help="A session, an array or a server; or pod/NAME, job/NAME, deployment/NAME or any other owner of pods.",
    ),
]
