"""`harness calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import ArmColumns, Columns, QuestionFile, Source, Where, table_options
from harness.terminal import console, printable

Method = Annotated[str, typer.Option(metavar="anchored|paper", help="The conformal method.")]
Level = Annotated[float, typer.Option(help="The share of truths that the intervals must cover.")]
Pool = Annotated[bool, typer.Option("--pool", help="Combine the arms into one answer per question.")]


def calibrate(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the intervals: .csv, .tsv, .parquet or .jsonl.")
    ] = None,
    method: Method = "anchored",
    level: Level = 0.95,
    pool: Pool = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the calibration, for `ask`.")
    ] = None,
    diagnostics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each group's coverage, width and baseline.")
    ] = None,
    columns: Columns = None,
    arm_columns: ArmColumns = None,
    where: Where = None,
    questions: QuestionFile = None,
) -> None:
    """Turn stated intervals into calibrated ones. It learns from the questions whose truth is known."""
    from harness import calibration
    from harness.answers.load import load_answers
    from harness.calibration.display import show_calibration
    from harness.outputs import refuse_overwriting
    from harness.tables.write import check_destination, write_table

    for path in filter(None, [out, diagnostics]):
        check_destination(path)
    answers = load_answers(source, table_options(columns, arm_columns, where, questions))
    refuse_overwriting([out, diagnostics, save], [source, questions], answers)
    result = calibration.calibrate(answers, method=method, level=level, pool=pool)
    if save:
        result.save(save)
    if out:
        write_table(result.table, out)
    if diagnostics:
        write_table(result.diagnostics, diagnostics)

    show_calibration(result, console())
    if save and result.study is None:
        print("A calibration saved from a plain table has no models, so `ask` cannot use it.")
    written = [str(path) for path in (out, diagnostics, save) if path]
    print(printable(f"Wrote {', '.join(written)}") if written else "Add --out FILE to write every interval.")
