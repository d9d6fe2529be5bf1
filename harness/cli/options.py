"""Arguments that the analysis commands share."""

from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError
from harness.table_options import TableOptions

Source = Annotated[
    Path, typer.Argument(metavar="RUN|TABLE", help="A run folder, its spec, or an answers table.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="OURS=YOURS",
        help="Read a table's column under another name, as in value=estimate, or ignore one, as in n=. Repeatable.",
    ),
]
ArmColumns = Annotated[
    str | None, typer.Option(metavar="A,B", help="The columns of a table that define an arm.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only a table's rows with this value. Repeatable."),
]
QuestionFile = Annotated[
    Path | None,
    typer.Option(
        "--questions", metavar="FILE", help="A question table to take texts, truths and templates from."
    ),
]


def table_options(
    columns: list[str] | None, arm_columns: str | None, where: list[str] | None, questions: Path | None
) -> TableOptions:
    wanted: dict[str, list[str]] = {}
    for column, value in _pairs("--where", where):
        wanted.setdefault(column, []).append(value)
    return TableOptions(
        columns=dict(_pairs("--column", columns)),
        arm_columns=tuple(name.strip() for name in (arm_columns or "").split(",") if name.strip()),
        where=wanted,
        questions=questions,
    )


def _pairs(option: str, texts: list[str] | None) -> list[tuple[str, str]]:
    pairs = []
    for text in texts or ():
        left, equals, right = text.partition("=")
        if not equals:
            raise InputError(f"{option} {text}: write two names joined by '='.")
        pairs.append((left.strip(), right.strip()))
    return pairs
