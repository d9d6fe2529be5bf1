"""Two-sided rank tests, all corrected for ties.

They are written out because importing scipy.stats takes longer than running every test of a report, and
because samples that are all tied, or empty, must give p = 1 in silence. Formulas: Hollander and Wolfe,
Nonparametric Statistical Methods.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtr, stdtr

Sample = NDArray[np.float64]
_MOST_EXACT = 50


class Result(NamedTuple):
    """A test's statistic, its p-value, and an effect size that each test defines."""

    statistic: float
    p: float
    effect: float


_NO_EVIDENCE = Result(0.0, 1.0, 0.0)


def wilcoxon(differences: Sample) -> Result:
    """Signed-rank test. Zeros are dropped; exact up to 50 differences, normal beyond.

    The statistic is W+, the sum of the positive differences' ranks, and the effect is the rank-biserial
    r = (W+ - W-) / (W+ + W-). Differences 1, 2, 3, 4, -5 give W+ = 10, p = 0.625, r = 1/3.
    """
    differences = differences[differences != 0]
    if not len(differences):
        return _NO_EVIDENCE
    ranks = _ranks(np.abs(differences))
    positive, total = float(ranks[differences > 0].sum()), float(ranks.sum())
    smaller = min(positive, total - positive)
    if len(ranks) <= _MOST_EXACT:
        tail = _signed_rank_distribution(ranks)[: round(2 * smaller) + 1].sum()
    else:
        tail = ndtr((2 * smaller - total) / math.sqrt(np.square(ranks).sum()))
    return Result(positive, min(1.0, 2 * float(tail)), 2 * positive / total - 1)


def mann_whitney(first: Sample, second: Sample) -> Result:
    """Rank-sum test, by the normal approximation with a continuity correction.

    U counts the pairs in which `second` is larger, and the effect is the rank-biserial r = 2U / (mn) - 1,
    negative when `second` tends to be smaller. (3, 4, 5) against (1, 2, 3.5) gives U = 1, r = -7/9.
    """
    m, n = len(first), len(second)
    ranks = _ranks(np.concatenate([first, second]))
    if not m or not n or not ranks.var():
        return _NO_EVIDENCE
    u = float(ranks[m:].sum()) - n * (n + 1) / 2
    z = (abs(u - m * n / 2) - 0.5) / math.sqrt(m * n / (m + n) * ranks.var(ddof=1))
    return Result(u, min(1.0, 2 * float(ndtr(-z))), 2 * u / (m * n) - 1)


def kruskal_wallis(samples: Sequence[Sample]) -> Result:
    """H = (the sum of squares of ranks between samples) / (the ranks' variance), against chi-squared.

    The effect is H / (N - 1), the share of rank variance explained. (1, 2), (3, 4), (5, 6) give H = 32/7.
    """
    samples = [sample for sample in samples if len(sample)]
    if len(samples) < 2 or not (ranks := _ranks(np.concatenate(samples))).var():
        return _NO_EVIDENCE
    parts = np.split(ranks - ranks.mean(), np.cumsum([len(sample) for sample in samples[:-1]]))
    h = float(sum(len(part) * part.mean() ** 2 for part in parts) / ranks.var(ddof=1))
    return Result(h, float(chdtrc(len(samples) - 1, h)), h / (len(ranks) - 1))


def friedman(blocks: Sample) -> Result:
    """Friedman's test on a matrix with a row per question and a column per arm, against chi-squared.

    With r the centred ranks within each row, Q = (k - 1) * sum(column sums of r squared) / sum(r squared).
    The effect is Kendall's W = Q / (n (k - 1)). Four rows that order three arms alike give Q = 8, W = 1.
    """
    n, k = blocks.shape
    cells = pl.DataFrame({"row": np.repeat(np.arange(n), k), "cell": blocks.ravel()})
    centred = cells.select(pl.col("cell").rank().over("row")).to_numpy().reshape(n, k) - (k + 1) / 2
    if not centred.any():
        return _NO_EVIDENCE
    q = float((k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum())
    return Result(q, float(chdtrc(k - 1, q)), q / (n * (k - 1)))


def spearman(x: Sample, y: Sample) -> Result:
    """rho, the correlation of ranks, as statistic and effect; p from t = rho sqrt((n - 2) / (1 - rho^2)).

    (1, 2, 3, 4) against (1, 3, 2, 4) gives rho = 0.8, p = 0.2.
    """
    x, y = _ranks(x), _ranks(y)
    if len(x) < 3 or not x.var() or not y.var():
        return _NO_EVIDENCE
    rho = float(np.corrcoef(x, y)[0, 1])
    t = abs(rho) * math.sqrt((len(x) - 2) / (1 - rho**2)) if abs(rho) < 1 else math.inf
    return Result(rho, 2 * float(stdtr(len(x) - 2, -t)), rho)


def holm(p: Sample, tests: int = 0) -> Sample:
    """Holm's adjusted p-values: the i-th smallest times (m - i + 1), made to rise.

    `tests` is m, if more tests could have been chosen than are given. 0.01, 0.04, 0.03 give 0.03, 0.06, 0.06.
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (max(tests, len(p)) - np.arange(len(p))))
    return np.minimum(adjusted, 1.0)


def _ranks(sample: Sample) -> Sample:
    return pl.Series(sample, dtype=pl.Float64).rank().to_numpy()


def _signed_rank_distribution(ranks: Sample) -> Sample:
    """P(2 W+ = i) under random signs. Doubling makes tied ranks whole."""
    steps = np.rint(2 * ranks).astype(int)
    chances = np.zeros(steps.sum() + 1)
    chances[0] = 1
    for step in steps:
        chances[step:] += chances[:-step].copy()
    return chances / 2.0 ** len(steps)
