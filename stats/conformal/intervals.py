"""Calibrated intervals for every question of a table."""

from collections.abc import Callable

import numpy as np
import polars as pl

from stats.conformal.anchored import anchored
from stats.conformal.batches import Predictor, arrange, batches, support
from stats.conformal.combining import GROUP, MEMBERS, every_question
from stats.conformal.paper import paper
from stats.conformal.ranks import Floats, known_needed

METHODS: dict[str, Callable[[pl.DataFrame], Predictor]] = {"anchored": anchored, "paper": paper}


def calibrate(
    answers: pl.DataFrame, *, method: str = "anchored", level: float = 0.95, pool: bool = False
) -> pl.DataFrame:
    """One row per dataset, arm and question: `combine`'s columns, and the calibrated interval.

    A question is calibrated on the `n_known` other questions of its dataset and arm that have a truth and a
    valid answer. If it is exchangeable with them, [`calibrated_lower`, `calibrated_upper`] holds its truth
    with probability at least `level`. Where they are too few, the interval is the whole support and
    `insufficient` is true. A question with no valid answer has `n_answers` 0 and null estimates and bounds.
    """
    questions = every_question(answers, pool=pool)
    table = arrange(questions)
    lower, upper = all_bounds(table, prepare(method, table), level)
    bounded = table.drop("group").with_columns(calibrated_lower=lower, calibrated_upper=upper)
    known = pl.col("truth").is_not_null() & pl.col("value").is_not_null()
    return (
        pl.concat([bounded, questions.filter(pl.col("value").is_null())], how="diagonal")
        .drop(MEMBERS)
        .with_columns(n_known=(known.sum().over(GROUP) - known).cast(pl.Int64))
        .with_columns(
            insufficient=pl.col("n_known") < known_needed(level),
            method=pl.lit(method),
            level=pl.lit(level),
        )
        .sort(*GROUP, "question_id")
    )


def prepare(method: str, table: pl.DataFrame) -> Predictor:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    return METHODS[method](table)


def all_bounds(table: pl.DataFrame, predict: Predictor, level: float) -> tuple[Floats, Floats]:
    """The bounds of each row of an arranged table; its support where too few other rows are known."""
    lower, upper = map(np.array, support(table))
    needed = known_needed(level)
    for known, unknown in batches(table):
        if known.shape[1] > needed:
            lower[known], upper[known] = predict(known, None, level)
        if known.shape[1] >= needed and unknown.size:
            lower[unknown], upper[unknown] = predict(known, unknown, level)
    return lower, upper
