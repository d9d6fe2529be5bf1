"""The paper's negative log-likelihood (III-D)."""

import math

import numpy as np
import polars as pl
from scipy.special import gammaln, ndtri

from stats.metrics import STATED_LEVEL, is_share, quantile

_SIGMAS_PER_WIDTH = 2 * float(ndtri((1 + STATED_LEVEL) / 2))
_LEAST_PROBABILITY = 1e-6


def with_nll(answers: pl.DataFrame) -> pl.DataFrame:
    """An answers table with `nll` and `nll_family`, null without a valid answer or a truth.

    "binomial", for a share whose sample size n is known: -log Binomial(round(y n); n, v), with y and v as
    fractions and v kept off 0 and 1. It ignores the interval. v = 30%, y = 40%, n = 10 gives 1.609.

    "gaussian", for the rest: -log Normal(y; v, sigma = w / 3.92). It depends on the unit. 30 in [24, 36]
    with y = 40 gives 7.374. At w = 0 it is infinite: positive for a miss, negative for an exact answer.
    """
    scored = pl.col("value").is_not_null() & pl.col("truth").is_not_null()
    counted = is_share() & (pl.col("n") > 0)
    return answers.with_columns(
        nll=pl.when(counted).then(_binomial()).otherwise(_gaussian()).fill_nan(math.inf),
        nll_family=pl.when(scored & counted).then(pl.lit("binomial")).when(scored).then(pl.lit("gaussian")),
    )


def nll_spread(scored: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The median and quartiles, per group, of each family's NLL apart, of both pooled, and of sharpness."""
    nll, family = pl.col("nll"), pl.col("nll_family")
    measures = {
        "nll_binomial": pl.when(family == "binomial").then(nll),
        "nll_gaussian": pl.when(family == "gaussian").then(nll),
        "nll": nll,
        "sharpness": pl.col("sharpness"),
    }
    return (
        scored.select(*by, **measures)
        .group_by(*by, maintain_order=True)
        .agg(
            quantile(pl.col(name), share).alias(name + suffix)
            for name in measures
            for suffix, share in (("", 0.5), ("_q1", 0.25), ("_q3", 0.75))
        )
    )


def _binomial() -> pl.Expr:
    n = pl.col("n").cast(pl.Float64)
    k = (pl.col("truth") / 100 * n).round()
    p = (pl.col("value") / 100).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    ways = _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)
    return -(ways + k * p.log() + (n - k) * (-p).log1p())


def _log_factorial(count: pl.Expr) -> pl.Expr:
    return count.map_batches(
        lambda counts: pl.Series(gammaln(np.asarray(counts) + 1), nan_to_null=True), pl.Float64
    )


def _gaussian() -> pl.Expr:
    sigma = (pl.col("upper") - pl.col("lower")) / _SIGMAS_PER_WIDTH
    error = pl.col("truth") - pl.col("value")
    z = pl.when(error == 0).then(0.0).otherwise(error / sigma)
    return sigma.log() + (z * z + math.log(2 * math.pi)) / 2
