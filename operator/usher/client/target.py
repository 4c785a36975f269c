"""The cluster and the namespace that a user has named."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """The cluster and the namespace, as far as the user has named them."""

    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None

    @property
    def flags(self) -> list[str]:
        """The flags that select the same cluster and namespace, for `usher` and for kubectl alike."""
        flags = {"-n": self.namespace, "--context": self.context, "--kubeconfig": self.kubeconfig}
        return [word for flag, value in flags.items() if value for word in (flag, value)]

    def command(self, *words: str) -> str:
        """An `usher` command to suggest."""
        return f"{program()} {shlex.join([*words, *self.flags])}"


def program() -> str:
    return "kubectl usher" if Path(sys.argv[0]).stem == "kubectl-usher" else "usher"
