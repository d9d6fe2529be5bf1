"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import ArmColumns, Columns, QuestionFile, Source, Where, table_options
from harness.terminal import console, printable


def report(
    source: Source,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. Default: the run folder, or TABLE-report."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For the splits and the bootstrap. Default: the run's seed, or 0.")
    ] = None,
    columns: Columns = None,
    arm_columns: ArmColumns = None,
    where: Where = None,
    questions: QuestionFile = None,
) -> None:
    """Write report.html, figures and tables for a run, finished or not, or for any answers table."""
    from harness.report.write import write_report

    page = write_report(source, out, options=table_options(columns, arm_columns, where, questions), seed=seed)
    console().print(printable(f"Wrote {page}, with figures/ and tables/ beside it."), soft_wrap=True)
