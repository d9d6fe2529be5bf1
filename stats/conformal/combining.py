"""One answer for each question, because the question, not the reply, is the exchangeable unit."""

import polars as pl

GROUP = ["dataset", "arm"]
ESTIMATE = ["value", "lower", "upper"]
POOLED = "pooled"
MEMBERS = pl.selectors.starts_with("member_")

_MOST_MEMBERS = 24  # with more arms than this, learning a weight for each gains nothing
_KEY = [*GROUP, "question_id"]
_DEFAULTS = {
    "dataset": pl.lit("answers"),
    "model": pl.lit("model"),
    "arm": pl.col("model"),
    "question_id": pl.int_range(pl.len()).cast(pl.String),
    "outcome": pl.lit("ok"),
    "kind": pl.lit("number"),
    "unit": pl.lit(None, pl.String),
    "template": pl.lit(None, pl.String),
    "min": pl.when(pl.col("kind") == "percent").then(0.0),
    "max": pl.when(pl.col("kind") == "percent").then(100.0),
    "truth": pl.lit(None, pl.Float64),
}
_QUESTION = ["question", "kind", "unit", "template", "min", "max", "truth", "truth_lower", "truth_upper", "n"]


def combine(answers: pl.DataFrame, *, pool: bool = False) -> pl.DataFrame:
    """One row per dataset, arm and question with a valid answer: the medians of value, lower and upper.

    With `pool`, the arms' medians are then combined likewise into one arm, "pooled". `n_answers` counts the
    replies behind a row. `answers` needs only value, lower and upper; its other columns have defaults.
    """
    return every_question(answers, pool=pool).drop(MEMBERS).drop_nulls("value").sort(_KEY)


def every_question(answers: pl.DataFrame, *, pool: bool) -> pl.DataFrame:
    """As `combine`, but in no order, and a question with no valid answer keeps its row, with null estimates.

    Pooled rows keep each arm's own value in the columns `MEMBERS`.
    """
    for name, default in _DEFAULTS.items():
        if name not in answers.columns:
            answers = answers.with_columns(default.alias(name))
    question = [name for name in _QUESTION if name in answers.columns]
    valid = (pl.col("outcome") == "ok") & pl.all_horizontal(pl.col(ESTIMATE).cast(pl.Float64).is_finite())
    replies = answers.select(
        *_KEY,
        "model",
        *question,
        *(pl.when(valid).then(pl.col(name).cast(pl.Float64)) for name in ESTIMATE),
        n_answers=valid.cast(pl.Int64),
    ).with_columns(pl.col("min", "max", "truth").cast(pl.Float64).fill_nan(None))
    combined = _medians(replies, question)
    if pool:
        pooled = _medians(combined.with_columns(arm=pl.lit(POOLED), model=pl.lit(POOLED)), question)
        combined = pooled.join(_members(combined), on=["dataset", "question_id"], how="left")
    return combined


def _medians(rows: pl.DataFrame, question: list[str]) -> pl.DataFrame:
    if rows.n_unique(_KEY) < rows.height:
        rows = rows.group_by(_KEY).agg(
            pl.col("model", *question).first(ignore_nulls=True),
            pl.col("n_answers").sum(),
            pl.col(ESTIMATE).median(),
        )
    return rows.select(*GROUP, "model", "question_id", *question, "n_answers", *ESTIMATE)


def _members(combined: pl.DataFrame) -> pl.DataFrame:
    number = pl.col("number")
    return (
        combined.drop_nulls("value")
        .with_columns(number=pl.col("arm").rank("dense").over("dataset"))
        .filter(number.max().over("dataset") <= _MOST_MEMBERS)
        .with_columns(member=pl.format("member_{}", number))
        .pivot("member", index=["dataset", "question_id"], values="value", sort_columns=True)
    )
