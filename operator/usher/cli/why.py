"""`usher why`: explains a request, a pod, or the pods of any owner."""

from typing import TYPE_CHECKING

import typer

from usher.cli.options import Context, Format, Kubeconfig, Namespace, Output, Subject, Target

if TYPE_CHECKING:
    from usher.kube.client import Api


def why(
    ctx: typer.Context,
    name: Subject,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Explain a request, an array, any pod or any owner of pods: the exact reason, and the remedies.

    For a pod or its owner, nothing of Usher has to be installed in the cluster, and nothing is changed.
    The first line is the answer. Exits 0 if it has a place or has succeeded, and 1 if not.
    """
    from usher.cli.invocation import execute
    from usher.cli.views.result import show_result
    from usher.client.lookup import find_decided, workload_reference

    if ctx.args[1:]:
        raise typer.BadParameter("give one NAME or KIND/NAME", param_hint="NAME")
    # As in kubectl, a space may stand for the slash.
    name = "/".join((name, *ctx.args))
    target = Target(kubeconfig, context, namespace)

    async def explain(api: "Api") -> bool:
        if reference := await workload_reference(api, name, namespace):
            from usher.cli import workloads

            return await workloads.why(api, target, reference, output)
        request = await find_decided(api, name, namespace)
        show_result(request, target, output, in_full=True)
        return request.is_satisfied

    execute(target, explain)
