"""`harness export`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.terminal import printable


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its spec.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .tsv, .parquet or .jsonl file.")],
) -> None:
    """Write the answers table: one row for each call that was tried."""
    from harness.answers.load import load_answers
    from harness.calibration.files import refuse_overwriting
    from harness.tables.write import check_destination, write_table

    check_destination(out)
    answers = load_answers(run)
    refuse_overwriting([out], [run], answers)
    write_table(answers.table, out)
    for note in answers.notes:
        typer.echo(printable(note), err=True)
    print(f"Wrote {answers.table.height:,} rows to {printable(str(out))}")
