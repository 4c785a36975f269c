"""`usher fix`: shows a remedy as a diff, and applies it."""

from typing import TYPE_CHECKING, Annotated

import typer

from usher.cli.options import Context, Format, Kubeconfig, Namespace, Output, Subject, Target

if TYPE_CHECKING:
    from usher.client.stored_request import AnyStored
    from usher.kube.client import Api


def fix(
    name: Subject,
    number: Annotated[
        int | None,
        typer.Argument(
            metavar="N", min=1, show_default="the first with a patch", help="The remedy, as `why` lists it."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply it without asking.")] = False,
    output: Output = Format.TEXT,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Show a remedy as a diff, and apply it after asking.

    Where Flux or Argo CD manages the object, it prints the change to make in Git instead.
    Exits 0 if the remedy was applied, and 1 if not.
    """
    from usher.cli.invocation import execute

    target = Target(kubeconfig, context, namespace)
    execute(target, lambda api: _fix(api, target, name, number, yes, output))


async def _fix(api: "Api", target: Target, name: str, number: int | None, yes: bool, output: Format) -> bool:
    from usher.cli.cluster import remedies
    from usher.cli.views import terminal
    from usher.cli.views.diff import spec_diff
    from usher.cli.views.question import confirmed
    from usher.cli.views.result import show_result
    from usher.client import gitops, waiting
    from usher.client.lookup import find_decided, workload_reference
    from usher.client.views.warnings import warning_line

    def show(*lines: terminal.Part) -> None:
        terminal.show(*map(terminal.text, lines), stderr=output is Format.JSON)

    if reference := await workload_reference(api, name, target.namespace):
        from usher.cli import workloads

        return await workloads.fix(api, target, reference, number, yes, output)
    request = await find_decided(api, name, target.namespace)
    is_named, number = number is not None, _chosen(request, number)
    manager = gitops.manager_of(request.body)
    if number is None:
        show_result(request, target, output, in_full=not request.is_satisfied, applied=False)
        show("", "There is nothing to fix." if request.is_satisfied else "No remedy has a patch to apply.")
        return False

    remedy = request.status.remedies[number - 1]
    applied = False
    show(terminal.text((f"Remedy {number}: ", terminal.HEADING), remedy.message))
    if remedy.warning:
        show(warning_line(remedy.warning))
    if remedy.patch is None:
        show("It has no patch to apply.")
    else:
        show("", *spec_diff(request.spec, remedies.patched_spec(request, remedy.patch)), "")
        if manager:
            show(f"{manager} manages {request.name} and would undo an edit. Make this change in Git.")
        elif yes and remedy.contradicts_template and not is_named:
            show(
                "Nothing was applied, because the program would probably fail. "
                f"To apply it anyway, give the remedy's number, {number}, after the name."
            )
        elif not (agreed := yes or await confirmed(f"Apply it to {request.name}?")):
            show("Nothing was applied." + (" To apply it without being asked, add --yes." if agreed is None else ""))
        else:
            request = await waiting.until_current(api, await remedies.apply(api, request, remedy.patch))
            applied = True
            show(("Applied.", terminal.GOOD))
    if applied or output is Format.JSON:
        show_result(request, target, output, in_full=False, applied=applied, remedy=remedy.to_json(), managedBy=manager)
    return applied


def _chosen(request: "AnyStored", number: int | None) -> int | None:
    from usher.cli.errors import CommandError
    from usher.client.views import words

    offered = request.status.remedies
    if number is None or not offered:
        return next((number for number, remedy in enumerate(offered, 1) if remedy.patch), None)
    if number > len(offered):
        raise CommandError(
            f"there is no remedy {number}: {request.name} has {words.count(len(offered), 'remedy', 'remedies')}"
        )
    return number
