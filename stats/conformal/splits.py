"""The paper's evaluation: calibrate on 30% of the questions and test on the rest, over many random splits."""

from typing import TypeVar

import numpy as np
import polars as pl

from stats.conformal.batches import Predictor, arrange, batches
from stats.conformal.combining import GROUP, every_question
from stats.conformal.intervals import prepare
from stats.conformal.linear import FULL_LIMIT
from stats.conformal.ranks import Floats, Rows, known_needed

Count = TypeVar("Count", int, pl.Expr)

_FIGURES = ["coverage", "coverage_low", "coverage_high", "width", "widening"]
_FEWEST_SPLITS = 3
_WORK = 30_000_000  # pairs of a test and a calibration question, over all groups and splits


def evaluate_splits(
    answers: pl.DataFrame, *, method: str, level: float = 0.95, splits: int = 200, seed: int = 0
) -> pl.DataFrame:
    """One row per dataset and arm, from the questions that have a truth and a valid answer.

    n_calibration, n_test: the sizes of a split.
    n_splits: `splits`, or fewer on a large table; the same for every method.
    raw_coverage: of the stated intervals.
    coverage, coverage_low, coverage_high: the mean, 5th and 95th percentile of test coverage over the splits.
    width, widening: the calibrated width over |value|, and over the stated width (2q for `paper`); each is
        the median over splits of the median over test questions.
    insufficient: 30% of the questions are too few for `level`; the calibrated figures are then null.
    """
    questions = every_question(answers, pool=False)
    table = arrange(questions)
    predict = prepare(method, table)
    n_known, n_calibration = pl.col("truth").count().cast(pl.Int64), pl.col("n_calibration")
    groups = table.group_by(GROUP, maintain_order=True).agg(
        n_calibration=_calibrating(n_known),
        n_test=n_known - _calibrating(n_known),
        raw_coverage=pl.col("truth").is_between("lower", "upper").mean(),
    )
    enough = n_calibration >= known_needed(level)
    pairs = groups.select((enough * pl.col("n_test") * n_calibration.clip(0, FULL_LIMIT)).sum()).item()
    splits = min(splits, max(_FEWEST_SPLITS, _WORK // max(pairs, 1)))

    figures = np.full((groups.height, len(_FIGURES)), np.nan)
    group = table["group"].to_numpy()
    columns = [table[name].to_numpy() for name in ("truth", "value", "lower", "upper")]
    for known, _ in batches(table, copies=splits):
        if _calibrating(known.shape[1]) >= known_needed(level):
            figures[group[known[:, 0]]] = _evaluate(columns, predict, known, level, splits, seed)
    groups = groups.hstack(pl.DataFrame(figures, schema=_FIGURES, orient="row").fill_nan(None))
    return (
        questions.group_by(GROUP)
        .agg(pl.col("model").first())
        .join(groups, on=GROUP, how="left")
        .with_columns(pl.col("n_calibration", "n_test").fill_null(0))
        .with_columns(n_splits=enough * splits, insufficient=~enough)
        .sort(GROUP)
    )


def _calibrating(n: Count) -> Count:
    return (3 * n + 5) // 10


def _evaluate(
    columns: list[Floats], predict: Predictor, known: Rows, level: float, splits: int, seed: int
) -> Floats:
    groups, n = known.shape
    orders = np.random.default_rng(abs(seed)).permuted(np.tile(np.arange(n), (splits, 1)), axis=1)
    calibration, test = np.hsplit(known[:, orders].reshape(-1, n), [_calibrating(n)])
    low, high = predict(calibration, test, level)
    truth, value, lower, upper = (column[test] for column in columns)
    coverage = ((low <= truth) & (truth <= high)).mean(axis=1).reshape(groups, splits)
    with np.errstate(all="ignore"):
        ratios = (high - low) / np.where(value == 0, np.nan, abs(value)), (high - low) / (upper - lower)
    medians = [_median(_median(ratio).reshape(groups, splits)) for ratio in ratios]
    return np.column_stack([coverage.mean(axis=1), *np.quantile(coverage, [0.05, 0.95], axis=1), *medians])


def _median(lines: Floats) -> Floats:
    """The median of each line's numbers, NaN left out; numpy's nanmedian is slow on many short lines."""
    count = (~np.isnan(lines)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(np.sort(lines, axis=1), np.hstack([(count - 1) // 2, count // 2]), axis=1)
    median: Floats = middle.mean(axis=1)
    return median
