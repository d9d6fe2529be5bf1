"""`harness export`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.terminal import printable


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its spec.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl file.")],
) -> None:
    """Write the answers table. It has one row for each call that was tried."""
    from harness.answers import load

    answers = load.export(run, out)
    for note in answers.notes:
        typer.echo(printable(note), err=True)
    print(f"Wrote {answers.table.height:,} row(s) to {printable(str(out))}")
