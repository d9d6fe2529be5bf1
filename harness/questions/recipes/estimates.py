"""A share or a mean with its 95% interval, for every group at once.

Each function takes rows with a column `y` (0 or 1 for a share) and the columns named by `keys`, and gives one
row a group: the keys, `truth`, `lower`, `upper` and `n`.
"""

from collections.abc import Sequence
from statistics import NormalDist

import polars as pl

Z = NormalDist().inv_cdf(0.975)

_TRUTH = pl.col("truth")


def simple(rows: pl.LazyFrame, keys: Sequence[str], *, share: bool) -> pl.LazyFrame:
    """Rows that count equally: Wilson's interval for a share, mean +/- z SD / sqrt(n) for a mean."""
    groups = rows.group_by(keys).agg(truth=pl.col("y").mean(), sd=pl.col("y").std(), n=pl.len())
    half = Z * pl.col("sd") / pl.col("n").sqrt()
    lower, upper = _wilson(pl.col("n").cast(pl.Float64)) if share else (_TRUTH - half, _TRUTH + half)
    return groups.select(*keys, "truth", "n", lower=lower, upper=upper)


def weighted(
    rows: pl.LazyFrame, keys: Sequence[str], *, share: bool, strata: pl.DataFrame, bands: Sequence[float]
) -> pl.LazyFrame:
    """sum(w y) / sum(w) +/- t SE, by Taylor linearisation with units drawn with replacement.

    Rows also have `w`, `stratum`, `unit` and `band`. `strata` counts the `units` of each `stratum` in the
    whole survey, so a unit in which a group has no row counts as a zero without taking up a row here.
    The estimates of the bands are averaged in the proportions `bands`; a group that lacks a band is left out.
    A share whose interval would reach 0 or 1 gets Wilson's interval at its effective sample size.
    """
    from scipy.special import stdtrit

    w, wy = pl.col("w"), pl.col("wy")
    band = [*keys, "band"]
    cells = rows.group_by(*band, "stratum", "unit").agg(
        w.sum(), wy=(w * pl.col("y")).sum(), ww=(w * w).sum(), n=pl.len()
    )
    proportion = pl.lit(pl.Series(bands, dtype=pl.Float64) / sum(bands)).gather("band")
    scale = proportion / w.sum().over(band)
    cells = cells.with_columns(
        truth=scale * wy,
        score=scale * (wy - w * (wy.sum() / w.sum()).over(band)),
        ww=scale**2 * pl.col("ww"),
    )
    cells = cells.collect().lazy()  # used twice below
    groups = (
        cells.group_by(keys)
        .agg(pl.col("truth", "ww", "n").sum(), pl.col("band", "unit").n_unique())
        .filter(pl.col("band") == len(bands))
        .join(_variance(cells, keys, strata), on=keys)
    )
    degrees = int(strata["units"].sum()) - strata.height
    half = float(stdtrit(degrees, 0.975)) * pl.col("variance").sqrt()
    lower, upper = _TRUTH - half, _TRUTH + half
    if share:
        groups = groups.with_columns(_TRUTH.round(14))
        kish = 1 / pl.col("ww")
        spread = _TRUTH * (1 - _TRUTH)
        size = pl.when(spread > 0).then(pl.min_horizontal(kish, spread / pl.col("variance"))).otherwise(kish)
        inside = (spread > 0) & (lower > 0) & (upper < 1)
        low, high = _wilson(size)
        lower, upper = pl.when(inside).then(lower).otherwise(low), pl.when(inside).then(upper).otherwise(high)
    measurable = pl.when(pl.col("unit") > 1)  # one unit says nothing of the variation between units
    return groups.select(*keys, "truth", "n", lower=measurable.then(lower), upper=measurable.then(upper))


def _variance(cells: pl.LazyFrame, keys: Sequence[str], strata: pl.DataFrame) -> pl.LazyFrame:
    """The sum over strata of m / (m - 1) times the squared deviations of the m units' total scores."""
    score, units = pl.col("score"), pl.col("units")
    deviations = (pl.col("squares") - score**2 / units).clip(0)
    return (
        cells.group_by(*keys, "stratum", "unit")
        .agg(score.sum())
        .group_by(*keys, "stratum")
        .agg(score.sum(), squares=(score**2).sum())
        .join(strata.lazy(), on="stratum")
        .group_by(keys)
        .agg(variance=(deviations * units / (units - 1)).sum())
    )


def _wilson(size: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    centre = _TRUTH * size + Z**2 / 2
    half = Z * (size * _TRUTH * (1 - _TRUTH) + Z**2 / 4).sqrt()
    # At 0 and 1 the formula is off by a rounding error, which would differ between machines.
    return (
        pl.when(_TRUTH > 0).then((centre - half) / (size + Z**2)).otherwise(0.0),
        pl.when(_TRUTH < 1).then((centre + half) / (size + Z**2)).otherwise(1.0),
    )
