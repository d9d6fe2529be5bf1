"""Which question each row of an outside answers table belongs to, and what is known about it."""

import polars as pl

from harness.answers.schema import ANSWER_SCHEMA
from harness.errors import InputError
from harness.questions import columns
from harness.questions.files import other_columns, refuse_repeated
from harness.questions.schema import QUESTION_SCHEMA
from harness.tables.table import Table, quoted

_QUESTION = ("dataset", "question_id")
_FACTS = [*columns.DESCRIPTION, "in_percent"]


def question_columns(table: Table, answers: pl.DataFrame, questions: Table | None, stem: str) -> pl.DataFrame:
    """QUESTION_SCHEMA for each row of `table`, whose triplets, arms and repeats are in `answers`."""
    frame = columns.stated(table)
    if all(name in table for name in ANSWER_SCHEMA):
        # Our own tables hold the resolved support, where a blank is unbounded even for a percent.
        frame = frame.with_columns(
            pl.col("min").fill_null(-float("inf")), pl.col("max").fill_null(float("inf"))
        )
    else:
        columns.refuse_respelled(frame["dataset"], table)
    if questions is not None:
        frame = _looked_up(frame, table, questions)
    if not frame["dataset"].is_null().all():
        table.refuse(frame["dataset"].is_null(), "the dataset is blank. Fill it in on every row, or on none.")
    frame = frame.with_columns(pl.col("dataset").fill_null(stem))
    if frame["question_id"].is_null().all() and frame["question"].is_null().all():
        frame = frame.with_columns(question_id=_row_ids(frame, answers, table))
    else:
        frame = columns.identified(frame)
        table.refuse(frame["question_id"].is_null(), "the question's id is blank. Give every row one.")
        frame = _agreed(frame, table)
    return columns.resolved(_scaled(frame, answers, table), table).select(QUESTION_SCHEMA.names())


def _looked_up(frame: pl.DataFrame, table: Table, questions: Table) -> pl.DataFrame:
    """`frame` with what the question table states, which overrides it."""
    other_columns(questions)
    known = columns.identified(columns.stated(questions))
    by_id = "question_id" in table and ("question_id" in questions or "question" not in table)
    by = "question_id" if by_id else "question"
    if by not in table or known[by].is_null().all():
        raise InputError(
            f"{table.source} and {questions.source} share no column of ids or of question texts. "
            "Name the ids' column with --column question_id=NAME."
        )
    questions.refuse(known[by].is_null(), "this row names no question. Fill it in, or remove the row.")
    columns.resolved(known, questions)
    on = [by] if frame["dataset"].has_nulls() or known["dataset"].has_nulls() else ["dataset", by]
    scope = known if "dataset" in on else known.with_columns(dataset=pl.lit(""))
    refuse_repeated(scope, by, questions, "Remove one, or give both tables a column 'dataset'.")
    found = frame.select(on).join(known.with_columns(found=True), on=on, how="left", maintain_order="left")
    table.refuse(
        found["found"].is_null(),
        lambda at: (
            f"{', '.join(f'{name} {quoted(frame[name][at])}' for name in on)} is not in {questions.source}. "
            "Add it there, with or without a truth."
        ),
    )
    return frame.with_columns(
        *(frame[name].fill_null(found[name]) for name in _QUESTION),
        *(found[name].fill_null(frame[name]) for name in _FACTS),
    )


def _row_ids(frame: pl.DataFrame, answers: pl.DataFrame, table: Table) -> pl.Series:
    """Ids such as "12 [10, 15]" for rows that are each their own question, whatever the rows' order."""
    if answers["repeat"].n_unique() > 1:
        raise InputError(
            f"{table.source}: '{table.header('repeat')}' counts repeats, but no column names the question. "
            "Name it with --column question_id=NAME. If each row is its own question, add --column repeat="
        )
    shown = [pl.col(name).cast(pl.String).str.strip_suffix(".0") for name in ("value", "lower", "upper")]
    rows = frame.with_columns(answers.select("arm", pl.format("{} [{}, {}]", *shown).alias("question_id")))
    rows = rows.with_row_index().with_columns(pl.col("question_id").fill_null("no estimate"))
    twins = rows.filter(pl.col("question_id").is_duplicated()).sort("arm", "dataset", *columns.DESCRIPTION)
    number = pl.col("index").cum_count().over("question_id")
    numbered = twins.select(pl.format("{} #{}", "question_id", number)).to_series()
    return rows["question_id"].scatter(twins["index"], numbered)


def _agreed(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Each question described alike on all its rows. What only some of them state fills the others."""
    given = [name for name in _FACTS if frame[name].null_count() < len(frame)]
    agreed = frame.with_columns(pl.col(given).min().over(_QUESTION))
    for name in ("truth", "kind", "min", "max"):
        mine, least = frame[name], agreed[name]
        differs = mine != least if name == "kind" else (mine != least) & ~mine.is_close(least)
        if differs.any():
            at = differs.arg_true()[0]
            same = (frame["dataset"] == frame["dataset"][at]) & (
                frame["question_id"] == frame["question_id"][at]
            )
            other = (same & (mine == least)).arg_true()[0]
            raise table.error(
                at,
                f"the {name} of question {quoted(frame['question_id'][at])} is {mine[at]} here and "
                f"{mine[other]} in {table.row(other)}. Correct one. If they are different questions, give "
                "them different ids, or name what sets them apart with --column dataset=NAME.",
            )
    return agreed


def _scaled(frame: pl.DataFrame, answers: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Proportions on the scale, 0 to 1 or 0 to 100, that their truths and answers agree on."""
    frame = frame.with_columns(answers["value"], answers["upper"], bare=columns.bare_percent())
    if not frame["bare"].any():
        return frame
    truths, values, uppers = (pl.col(name).filter("bare") for name in ("truth", "value", "upper"))
    frame = frame.with_columns(
        small_truths=(truths.max() <= 1).fill_null(True).over("dataset"),
        small_answers=(values.median() <= 1).over("dataset"),
        answers_are_fractions=((uppers.max() <= 1) & (truths.median() > 5)).over("dataset"),
    )
    table.refuse(
        frame["bare"] & frame["answers_are_fractions"],
        "the truths are percents, but the answers look like fractions. Put both on one scale.",
    )
    table.refuse(
        columns.seeming_fractions(frame) & ~frame["small_answers"],
        lambda at: f"beside the answers, the truth {frame['truth'][at]:g} {columns.FRACTION_CURE}",
    )
    return columns.as_fractions(frame, pl.col("bare") & pl.col("small_truths") & pl.col("small_answers"))
