"""`usher ungate`: lets gated pods start without Usher, as after uninstalling it."""

from typing import TYPE_CHECKING, Annotated

import typer

from usher.cli.options import Context, Format, Kubeconfig, Namespace, Output, Target

if TYPE_CHECKING:
    from usher.api.names import Json
    from usher.client.workloads.ungating import Owner
    from usher.kube.client import Api

_PAUSE_SECONDS = 2


def ungate(
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="In every namespace.")] = False,
    templates: Annotated[
        bool,
        typer.Option(
            "--templates",
            help="Also remove the gate from the templates of Kubernetes' own kinds. A Deployment, a StatefulSet or a"
            " DaemonSet then replaces its running pods.",
        ),
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Go on until nothing is left that can make a gated pod.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Lift the gate usher.dev/assignment from every pod, as after uninstalling Usher. Other gates stay.

    The pods then start one by one, wherever their own selectors allow and outside every policy.

    Exits 1 if a gate could not be lifted, or if something is left that can make more gated pods.
    """
    if wait and dry_run:
        raise typer.BadParameter("a dry run changes nothing, so there is nothing to wait for", param_hint="--wait")

    import asyncio

    from usher.cli.invocation import execute
    from usher.cli.views import terminal
    from usher.client.workloads.ungating import Ungating

    async def ungate_all(api: "Api") -> bool:
        where = None if all_namespaces else namespace or api.login.namespace
        work = Ungating(api, where, dry_run)
        ungated: list[Json] = []

        def record(body: "Json", kind: str) -> None:
            ungated.append(entry := _identity(body, kind))
            if output is Format.TEXT:
                verb = "Would remove" if dry_run else "Removed"
                terminal.show(f"{verb} the gate from {kind.lower()}/{entry['name']} in {entry['namespace']}")

        await work.look_at_pods()
        edited = await work.edit_templates() if templates else []
        for owner in edited:
            record(owner.body, owner.kind.name)
        left: list[Owner] = []
        while True:
            # The owners are read before the pods. If there is none, no gated pod can come after those.
            earlier, left = left, await work.owners(without=edited if dry_run else ())
            for pod in await work.lift_gates():
                record(pod, "Pod")
            if output is Format.TEXT and not set(_rows(left)) <= set(_rows(earlier)):
                table = terminal.indented(terminal.table(_rows(left), ("NAMESPACE", "OWNER", "WHAT TO DO")))
                ending = "Waiting for them." if wait else "With --wait, their new pods are ungated as they come."
                terminal.show("These can make more gated pods:", table, ending)
            if not (wait and left):
                break
            await asyncio.sleep(_PAUSE_SECONDS)

        for what, refusal in work.refusals.items():
            terminal.warn(f"{what} may still have the gate: {refusal}")
        is_clean = not left and not work.refusals
        if output is Format.JSON:
            owners = [_identity(each.body, each.kind.name) | {"advice": each.advice} for each in left]
            terminal.show_json({"ungated": ungated, "owners": owners, "refused": work.refusals, "dryRun": dry_run})
        elif is_clean and not (dry_run and ungated):
            terminal.show(f"No pod in {where or 'the cluster'} has the gate, and no template is left to give it one.")
        return is_clean

    execute(Target(kubeconfig, context, namespace), ungate_all)


def _identity(body: "Json", kind: str) -> "Json":
    return {"kind": kind, "namespace": body["metadata"].get("namespace", ""), "name": body["metadata"]["name"]}


def _rows(owners: "list[Owner]") -> list[tuple[str, str, str]]:
    return [(each.namespace, each.reference, each.advice) for each in owners]
