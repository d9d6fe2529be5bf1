"""Confidence intervals that resample questions, since the answers to one question are not independent."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from stats.rank_tests import Sample

FEWEST_QUESTIONS = 5
_DRAWS = 1000
_MOST_BLOCKS = 500


def ratio_interval(top: Sample, bottom: Sample, seed: int) -> tuple[float | None, float | None]:
    """A 95% interval for sum(top) / sum(bottom), given one non-negative entry of each per question.

    This is Rubin's Bayesian bootstrap: each draw gives every question an exponential weight. Beyond 500
    questions, random blocks of them are weighted, which bounds the cost and leaves the variance as it is.
    Both ends are None with fewer than 5 questions, or if `bottom` is all zero.
    """
    if len(top) < FEWEST_QUESTIONS or not bottom.any():
        return None, None
    blocks = _generator(seed).permutation(len(top)) % _MOST_BLOCKS
    sums = np.array([np.bincount(blocks, top), np.bincount(blocks, bottom)])
    # einsum, because a matrix product this small costs more in waking threads than in arithmetic.
    tops, bottoms = np.einsum("sb,bd->sd", sums, _weights(seed)[: len(top)])
    with np.errstate(over="ignore", divide="ignore"):
        draws = np.sort(tops / bottoms)
    tail = _DRAWS // 40
    return float(draws[tail - 1]), float(draws[-tail])


def mean_intervals(rows: pl.DataFrame, column: str, by: Sequence[str], *, seed: int = 0) -> pl.DataFrame:
    """Per group, `questions` and the 95% interval `<column>_lower`, `<column>_upper` of the column's mean.

    All rows of one question are resampled together. Null rows are left out.
    """
    question = [name for name in ("dataset", "question_id") if name not in by]
    groups = (
        rows.select(*by, *question, column)
        .drop_nulls(column)
        .group_by(*by, *question)
        .agg(top=pl.col(column).sum().cast(pl.Float64), bottom=pl.len().cast(pl.Float64))
        .sort("top", "bottom")  # so that the order of the rows cannot matter
        .group_by(*by)
        .agg("top", "bottom", questions=pl.len())
    )
    ends = [
        ratio_interval(top.to_numpy(), bottom.to_numpy(), seed)
        for top, bottom in zip(groups["top"], groups["bottom"], strict=True)
    ]
    schema = {f"{column}_lower": pl.Float64, f"{column}_upper": pl.Float64}
    return groups.select(*by, "questions").hstack(pl.DataFrame(ends, schema, orient="row")).sort(*by)


@lru_cache(maxsize=1)
def _weights(seed: int) -> Sample:
    return _generator(seed).standard_exponential((_MOST_BLOCKS, _DRAWS))


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed % 2**64)
