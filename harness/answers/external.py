"""Answer tables from files and data frames: our own exports, other tools' and people's."""

from pathlib import Path

import polars as pl

from harness.answers.external_arms import arm_columns, refuse_duplicates
from harness.answers.external_questions import question_columns
from harness.answers.schema import ANSWER_SCHEMA
from harness.errors import InputError, nearest
from harness.questions.columns import with_synonyms
from harness.questions.files import HEADERS
from harness.table_options import TableOptions
from harness.tables.headers import key
from harness.tables.read import Table, as_table
from harness.tables.table import quoted

_TRIPLET = ("value", "lower", "upper")
_AS_WRITTEN = ("text", "served_model", "sources")
_OUTCOMES = ("ok", "declined", "truncated", "unreadable", "failed")


def read_answers(source: str | Path | pl.DataFrame, options: TableOptions) -> pl.DataFrame:
    """Any table with `value`, `lower` and `upper`, in ANSWER_SCHEMA's columns and invariants.

    Rows keep their order. One without a usable interval becomes `unreadable`, with the reason. Raises
    InputError, with the row, for text in a number column, several rows for one answer, and a question
    whose rows disagree about it.
    """
    table, questions = _tables(source, options)
    needed = _TRIPLET if questions is not None or "truth" in options.columns else (*_TRIPLET, "truth")
    if absent := [name for name in needed if name not in table]:
        cures = " ".join(f"--column {name}=NAME" for name in absent)
        only_questions = "question" in table and set(_TRIPLET) <= set(absent)
        unasked = " If it holds only questions, name it in a spec and `harness run` that." * only_questions
        raise InputError(
            f"{table.source}: there is no column {' or '.join(map(quoted, absent))}. Give your own headers "
            f"with {cures}. The columns are {', '.join(map(quoted, table.names[:40]))}.{unasked}"
        )
    if not len(table):
        raise InputError(f"{table.source}: there are no answers under the header.")
    frame = pl.concat([_estimates(table), arm_columns(table, options.arm_columns)], how="horizontal")
    frame = frame.with_columns(table.optional("repeat", pl.Int64()).fill_null(0))
    stem = "answers" if isinstance(source, pl.DataFrame) else Path(source).stem
    frame = pl.concat([frame, question_columns(table, frame, questions, stem)], how="horizontal")
    refuse_duplicates(frame, table, options.arm_columns)
    frame = frame.with_columns(table.verbatim(name).alias(name) for name in _AS_WRITTEN if name in table)
    rest = [table.optional(name, dtype) for name, dtype in ANSWER_SCHEMA.items() if name not in frame.columns]
    return frame.with_columns(rest).select(ANSWER_SCHEMA.names())


def _tables(source: str | Path | pl.DataFrame, options: TableOptions) -> tuple[Table, Table | None]:
    """The chosen answer rows and the question table, with their columns known by our names."""
    theirs = [name for name in options.columns.values() if name]
    table = as_table(source, expect=[*ANSWER_SCHEMA, *theirs])
    questions = as_table(options.questions, expect=[*HEADERS, *theirs]) if options.questions else None
    for ours, name in options.columns.items():
        if ours not in ANSWER_SCHEMA:
            raise InputError(
                f"--column {ours}={name}: '{ours}' is not a column of an answers table. Ours comes first, "
                f"as in value=estimate. {nearest(ours, ANSWER_SCHEMA)}"
            )
        if name and not (questions is not None and name in questions):
            table.header(name)
    mapped = _mapped(table, options)
    if "repeat" not in mapped and "repeat" not in mapped.aliases and "trial" in mapped:
        mapped = mapped.aliased({"repeat": mapped.find("trial")})
    for name, wanted in options.where.items():
        mapped = _selected(mapped, name, [wanted] if isinstance(wanted, str) else list(map(str, wanted)))
    return mapped, None if questions is None else _mapped(questions, options)


def _mapped(table: Table, options: TableOptions) -> Table:
    """With lower=min, their `min` is our `lower`, and so no longer our `min`. With n=, there is no `n`."""
    found = {
        ours: table.find(name) if name else None
        for ours, name in options.columns.items()
        if not name or name in table
    }
    taken = {key(name) for ours, name in found.items() if name and ours != "question_id"}
    return with_synonyms(table.aliased({ours: None for ours in ANSWER_SCHEMA if key(ours) in taken} | found))


def _selected(table: Table, name: str, wanted: list[str]) -> Table:
    """The rows that hold one of the wanted values; 0.5 is also 0.50, and "" is a blank."""
    cells = table.text(name).fill_null("")
    present = cells.unique().to_list()
    chosen = []
    for value in wanted:
        if not (same := [value] if value in present else [c for c in present if _plain(c) == _plain(value)]):
            raise InputError(f"{table.source}: no row has {name}={value}. {nearest(value, present)}")
        chosen += same
    return table.filter(cells.is_in(chosen))


def _plain(text: str) -> float | str:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text.casefold()


def _estimates(table: Table) -> pl.DataFrame:
    """`outcome`, `reason` and the triplet, which is null unless the outcome is ok."""
    given = table.labels("outcome").str.to_lowercase().fill_null("ok")
    table.refuse_cells(
        "outcome",
        ~given.is_in(_OUTCOMES),
        f"must be one of {', '.join(_OUTCOMES)}. If this column means something else, add --column outcome=",
    )
    numbers = pl.col(_TRIPLET)
    fault = (
        pl.when(pl.col("outcome") != "ok")
        .then(None)
        .when(pl.all_horizontal(numbers.is_null()))
        .then(pl.lit("no numbers"))
        .when(pl.any_horizontal(numbers.is_null()))
        .then(pl.lit("a number is missing"))
        .when(pl.any_horizontal(numbers.is_infinite()))
        .then(pl.lit("a number is infinite"))
        .when(pl.col("lower") > pl.col("upper"))
        .then(pl.lit("lower is above upper"))
    )
    reason = table.verbatim("reason").alias("reason") if "reason" in table else table.labels("reason")
    frame = pl.DataFrame([given, reason, *(table.numbers(name).alias(name) for name in _TRIPLET)])
    _refuse_mixed_scales(table)
    return frame.with_columns(
        outcome=pl.when(fault.is_null()).then("outcome").otherwise(pl.lit("unreadable")),
        reason=pl.coalesce(fault, "reason"),
    ).with_columns(pl.when(pl.col("outcome") == "ok").then(numbers).name.keep())


def _refuse_mixed_scales(table: Table) -> None:
    """Beside 12.5%, a bare 0.1 may be 10%: in a spreadsheet, a cell that lacks the percent format."""
    signs = {name: table.percent_signs(name) for name in (*_TRIPLET, "truth") if name in table}
    if (signed := pl.select(pl.any_horizontal(signs.values())).to_series()).any():
        for name, sign in signs.items():
            sizes, bare = table.numbers(name).abs(), signed & ~sign.fill_null(False)
            complaint = "has no % sign, unlike others in its row, so it may be a fraction. Write it with one."
            table.refuse_cells(name, bare & (sizes > 0) & (sizes.filter(bare) <= 1).all(), complaint)
