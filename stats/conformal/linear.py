"""Full conformal prediction, in closed form, on a Gaussian linear model with grouped effects.

The residuals have covariance K = I + the sum over effects of F F' within each of the effect's groups. A
question's score is its standardised leave-one-out residual, |(K^-1 r)_i| / sqrt((K^-1)_ii), among the known
questions and the new one. The model only shapes the intervals: their coverage holds even if it is wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stats.conformal.ranks import Floats, Rows, known_needed, quantile, rank

FULL_LIMIT = 500  # known answers; the full method's cost per question grows with their number
_FOLDS = 3
_PAIRS_AT_ONCE = 32_000  # stays in the processor's cache


class Effect(NamedTuple):
    """Each column of `features` times a standard normal coefficient that the rows of one `group` share."""

    features: Floats
    group: Rows


class _Fit(NamedTuple):
    """The posterior of the effects' sum. Its covariance adds up F F' within each factor's groups."""

    mean: Floats
    variance: Floats
    factors: list[Effect]


@dataclass(frozen=True)
class LinearModel:
    """Residuals in units of their noise. Each effect's groups must lie within those of every later effect."""

    residual: Floats
    effects: Sequence[Effect]

    def bounds(self, known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        """Conformal bounds on residuals, with the arguments of a `Predictor`."""
        if known.shape[1] > max(FULL_LIMIT, _FOLDS * (known_needed(level) + 1)):
            return self._split(known, new, level)
        return self._full(known, new, level)

    def _fit(self, rows: Rows, n: int) -> _Fit:
        """Condition on the first n columns of `rows`: Gram-Schmidt over the effects, in linear time."""
        columns: list[tuple[Floats, Rows]] = []
        factors = []

        def total(values: Floats, group: Rows) -> Floats:
            sums = np.bincount(group[:, :n].ravel(), values[:, :n].ravel(), group.max() + 1)
            return np.asarray(sums, float)[group]

        def smooth(values: Floats) -> Floats:
            return sum((f * total(f * values, group) for f, group in columns), np.zeros(rows.shape))

        for features, shared in self.effects:
            group = shared[rows] - shared[rows].min(axis=1, keepdims=True)
            group += np.arange(len(rows))[:, None] * (group.max() + 1)  # no two lines share a group
            for feature in (column[rows] for column in features.T):
                rest = feature - smooth(feature)
                columns.append((rest / np.sqrt(1 + total(feature * rest, group)), group))
            factors.append(Effect(np.stack([f for f, _ in columns[-features.shape[1] :]], axis=-1), group))
        return _Fit(smooth(self.residual[rows]), np.sum([f * f for f, _ in columns], axis=0), factors)

    def _full(self, known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        """Let z be the target's standardised residual, so that its score is |z|.

        A known answer then scores |a - g z| / norm with |g| < norm, and outscores the target between
        a / (g + norm) and a / (g - norm). The hull of the conformal set is an order statistic of those ends.
        """
        n = known.shape[1]
        fit = self._fit(known if new is None else np.hstack([known, new]), n)
        error, precision = self.residual[known] - fit.mean[:, :n], 1 - fit.variance[:, :n]
        if new is None:
            centre, spread, first = self.residual[known] - error / precision, precision**-0.5, 0
            weight = spread
        else:
            centre, spread, first = fit.mean[:, n:], np.sqrt(1 + fit.variance[:, n:]), n
            weight = 1 / spread
        others = n - (new is None)
        outscoring = others + 1 - rank(others, level)

        low, high = np.empty_like(centre), np.empty_like(centre)
        for lines, targets in _blocks(len(centre), centre.shape[1], n):
            g = _covariance(fit.factors, lines, first + targets, n)
            g *= weight[lines, targets, None]
            a, squared_norm = error[lines, None], precision[lines, None]
            if new is None:  # take the target's own truth back out of the fit
                a = a + g * (error[lines, targets] * spread[lines, targets])[..., None]
                own = (slice(None), np.arange(len(targets)), targets)
                a[own] = g[own] = 0
            else:
                squared_norm = squared_norm + g * g
            norm = np.sqrt(squared_norm)
            one, other = a / (g + norm), a / (g - norm)
            left, right = np.minimum(one, other), np.maximum(one, other)
            left.partition(outscoring - 1)
            right.partition(n - outscoring)
            low[lines, targets], high[lines, targets] = left[..., outscoring - 1], right[..., n - outscoring]
        return centre + spread * low, centre + spread * high

    def _split(self, known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        """Fit on two random thirds and calibrate on the last: for a known row, its own."""
        folds = np.array_split(np.random.default_rng(0).permutation(known.shape[1]), _FOLDS)
        if new is not None:
            return self._held_out(known, folds[0], new, level)
        low, high = np.empty(known.shape), np.empty(known.shape)
        for fold in folds:
            low[:, fold], high[:, fold] = self._held_out(known, fold, None, level)
        return low, high

    def _held_out(self, known: Rows, fold: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        fitted, held = np.delete(known, fold, axis=1), known[:, fold]
        n, m = fitted.shape[1], len(fold)
        fit = self._fit(np.hstack([fitted, held] if new is None else [fitted, held, new]), n)
        centre, spread = fit.mean[:, n:], np.sqrt(1 + fit.variance[:, n:])
        q = quantile(
            abs(self.residual[held] - centre[:, :m]) / spread[:, :m], level, leave_one_out=new is None
        )
        if new is not None:
            centre, spread = centre[:, m:], spread[:, m:]
        return centre - q * spread, centre + q * spread


def _blocks(lines: int, targets: int, n: int) -> list[tuple[slice, Rows]]:
    at_once = max(1, _PAIRS_AT_ONCE // n)
    step = max(1, at_once // targets)
    return [
        (slice(line, line + step), np.arange(target, min(target + at_once, targets)))
        for line in range(0, lines, step)
        for target in range(0, targets, at_once)
    ]


def _covariance(factors: list[Effect], lines: slice, targets: Rows, n: int) -> Floats:
    """Posterior covariance, indexed by line, target and known row."""
    covariance: Floats | float = 0.0
    for features, group in factors:
        covariance += features[lines, targets] @ features[lines, :n].mT
        covariance *= group[lines, targets, None] == group[lines, None, :n]
    return np.asarray(covariance)
