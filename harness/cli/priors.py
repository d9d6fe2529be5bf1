"""`harness priors`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.calibrate import Level, Method, Pool
from harness.cli.options import ArmColumns, Columns, QuestionFile, Source, Where, table_options
from harness.errors import InputError
from harness.terminal import console, printable

_BY_SUFFIX = {".py": "pymc", ".stan": "stan"}


def priors(
    source: Source,
    language: Annotated[
        str | None,
        typer.Option("--format", metavar="pymc|stan|json", help="Default: by the name of --out, else json."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    method: Method = "anchored",
    level: Level = 0.95,
    pool: Pool = False,
    arm: Annotated[str | None, typer.Option(help="Use this arm's answers alone.")] = None,
    columns: Columns = None,
    arm_columns: ArmColumns = None,
    where: Where = None,
    questions: QuestionFile = None,
) -> None:
    """Fit a prior to each question that has no truth. It follows the calibrated interval."""
    from harness.answers.load import load_answers
    from harness.calibration import fit_priors
    from harness.calibration.display import show_priors
    from harness.outputs import refuse_overwriting, write_file

    answers = load_answers(source, table_options(columns, arm_columns, where, questions))
    refuse_overwriting([out], [source, questions], answers)
    result = fit_priors(answers, method=method, level=level, pool=pool, arm=arm)
    language = language or _BY_SUFFIX.get(out.suffix.lower() if out else "", "json")
    code = result.code(language).encode()
    show_priors(result, console(stderr=True))
    if result.fitted.is_empty():
        raise InputError(f"{source}: no question could be given a prior, for the reasons above.")
    if out:
        write_file(out, code)
        typer.echo(printable(f"Wrote {out}, in the {language} format"), err=True)
    else:
        typer.echo(code, nl=False)
