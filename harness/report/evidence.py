"""The questions and replies that the page lets a reader browse, bounded in size."""

import numpy as np
import polars as pl

from harness.report.analysis import Analysis, Row
from stats.metrics import quantile, score

MOST_QUESTIONS = 1000
MOST_ANSWERS = 15_000
_TEXT_BUDGET = 3_000_000  # characters, over all replies
_LONGEST_TEXT = 4000
_EXAMPLES_PER_CAUSE, _MOST_CAUSES = 3, 50
_KEY = ["dataset", "question_id"]


def evidence(analysis: Analysis) -> Row:
    """What the page's script needs, as JSON types. A question's figures count all of its answers."""
    table = analysis.answers.table
    questions = _sample(table, analysis.seed).with_row_index("index")
    arms = analysis.arms.select("arm").with_row_index("arm_index")
    rows = score(table.join(questions, on=_KEY)).join(arms, on="arm").sort("index", "arm_index", "repeat")
    summary = rows.group_by("index", maintain_order=True).agg(
        pl.col("dataset", "question_id", "question", "unit", "truth").first(),
        median=quantile(pl.col("value")),
        error=quantile(pl.col("ape")),
        coverage=pl.col("covered").mean(),
        invalid=(~pl.col("outcome").is_in(["ok", "failed"])).sum(),
    )
    rows = rows.filter(pl.int_range(pl.len()).over("index") < MOST_ANSWERS)  # one question may have more
    longest = min(_LONGEST_TEXT, _TEXT_BUDGET // max(rows.height, 1))
    answers = rows.select(
        *("index", "arm_index", "outcome", _cut("reason", 200), "value", "lower", "upper"),
        _cut("text", longest),
    )
    return {
        "arms": arms["arm"].to_list(),
        "questions": summary.with_columns(_cut("question", 1000)).drop("index").to_dicts(),
        "answers": answers.rows(),
    }


def _sample(table: pl.DataFrame, seed: int) -> pl.DataFrame:
    """All questions if they fit. Else examples of the causes of invalid replies, then a random draw."""
    examples = (
        table.filter(pl.col("outcome") != "ok")
        .select("outcome", "reason", *_KEY)
        .sort(pl.all())
        .group_by("outcome", "reason", maintain_order=True)
        .head(_EXAMPLES_PER_CAUSE)
        .head(_EXAMPLES_PER_CAUSE * _MOST_CAUSES)
        .select(*_KEY, example=True)
        .unique()
    )
    questions = table.group_by(_KEY).len().join(examples, on=_KEY, how="left").sort(_KEY)
    return (
        questions.with_columns(draw=np.random.default_rng(seed % 2**64).random(questions.height))
        .sort("example", "draw", nulls_last=True)
        .head(MOST_QUESTIONS)
        .filter((pl.col("len").cum_sum() <= MOST_ANSWERS) | (pl.int_range(pl.len()) == 0))
        .select(_KEY)
        .sort(_KEY)
    )


def _cut(name: str, longest: int) -> pl.Expr:
    """A long text without its middle: the estimate is usually at the end."""
    text = pl.col(name)
    ends = text.str.head(longest // 3) + " […] " + text.str.tail(longest - longest // 3)
    return pl.when(text.str.len_chars() > longest).then(ends).otherwise(text)
