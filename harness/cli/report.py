"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import ArmColumns, Columns, QuestionFile, Source, Where, table_options
from harness.terminal import printable


def report(
    source: Source,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. Default: the run folder, or TABLE-report."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For the splits and the bootstrap. Default: the run's seed, or 0.")
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also write the figures as PDF, for LaTeX.")] = False,
    columns: Columns = None,
    arm_columns: ArmColumns = None,
    where: Where = None,
    questions: QuestionFile = None,
) -> None:
    """Write report.html, figures and tables. It takes a run, finished or not, or any answers table."""
    from harness.report.write import write_report

    options = table_options(columns, arm_columns, where, questions)
    page = write_report(source, out, options=options, seed=seed, pdf=pdf)
    print(printable(f"Wrote {page}, with figures/ and tables/ beside it."))
