"""`harness run` and `harness status`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.errors import InputError
from harness.own_files import refuse_as_run
from harness.terminal import printable

if TYPE_CHECKING:
    from harness.runner import RunResult

_QUICK_SUMMARY_CALLS = 20_000


def run(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="The TOML file that describes the run.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: runs/<spec's name>/ beside it."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the calls, cost and time; send nothing.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="Make at most N new calls.")] = None,
    no_report: Annotated[
        bool,
        typer.Option(
            "--no-report", help=f"Skip the report and, past {_QUICK_SUMMARY_CALLS:,} calls, the scores."
        ),
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Make the calls on a Ray cluster; 'local' starts one."),
    ] = None,
    same_service: Annotated[
        bool,
        typer.Option("--same-service", help="A provider's new address is the service that answered before."),
    ] = False,
    abandon_batches: Annotated[
        bool, typer.Option("--abandon-batches", help="Give up open batches and ask their calls again.")
    ] = False,
) -> None:
    """Run a spec, or resume it. Exits 0 when finished, 1 when there is more to do, 130 when interrupted."""
    refuse_as_run(spec)
    if dry_run:
        from harness import forecast
        from harness.report.forecast import forecast_lines

        print("\n".join(forecast_lines(forecast.dry_run(spec, out, limit=limit))))
        return
    from harness import runner
    from harness.report.status import closing_lines

    result = runner.run(
        spec, out, limit=limit, ray=ray, same_service=same_service, abandon_batches=abandon_batches
    )
    progress = result.progress
    too_many_to_score = no_report and progress.done > _QUICK_SUMMARY_CALLS
    try:
        if progress.done and not progress.interrupted and not too_many_to_score:
            _analyse(result, report=not no_report)
    except InputError as error:  # the exit status is the run's
        print(f"No report: {printable(str(error))}")
    finally:
        print("\n".join(closing_lines(progress)))
        print(f"Run folder: {printable(str(result.folder))}")
    if progress.interrupted or not progress.finished:
        raise typer.Exit(130 if progress.interrupted else 1)


def _analyse(result: "RunResult", *, report: bool) -> None:
    from harness.answers.load import load_answers
    from harness.report.summary import print_summary
    from harness.terminal import console

    answers = load_answers(result.folder)
    print_summary(answers, console())
    if report:
        from harness.report.write import write_report

        print(f"Report: {printable(str(write_report(answers)))}")


def status(run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its spec.")]) -> None:
    """Show progress, outcomes, spend and what is blocking. It also works while the run goes on."""
    from harness.report.status import status_lines
    from harness.store import inspect

    refuse_as_run(run)
    print("\n".join(status_lines(inspect.status(run))))
