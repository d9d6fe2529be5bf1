"""The order statistic that gives conformal intervals their finite-sample guarantee."""

from fractions import Fraction
from math import ceil

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


def rank(n: int, level: float) -> int:
    """k = ceil((n + 1) * level), exactly: the k-th smallest of n scores bounds a new one k/(n+1) of the time.

    Where k exceeds n, no finite bound is valid. rank(30, 0.95) is 30.
    """
    return ceil((n + 1) * _exact(level))


def known_needed(level: float) -> int:
    """The fewest known answers that give a bounded interval: 19 at 95%, 9 at 90%."""
    exact = _exact(level)
    return ceil(exact / (1 - exact))


def quantile(scores: Floats, level: float, *, leave_one_out: bool) -> Floats:
    """The conformal quantile of each line; with `leave_one_out`, for each score that of the others."""
    k = rank(scores.shape[1] - leave_one_out, level)
    ordered = np.pad(np.sort(scores, axis=1), ((0, 0), (0, 1)), constant_values=np.inf)
    kth = ordered[:, [k - 1]]
    return np.where(scores <= kth, ordered[:, [k]], kth) if leave_one_out else kth


def _exact(level: float) -> Fraction:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as in 0.95, not {level}")
    return Fraction(level).limit_denominator(10**12)
