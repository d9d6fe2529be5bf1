"""Distributions that respect a question's support and hold the stated mass inside its calibrated interval."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special, stats
from scipy.optimize.elementwise import find_root

Floats = NDArray[np.float64]
Parameters = dict[str, Floats]

# Each family, by its name in scipy.stats, with its parameters there.
FAMILIES = {
    "beta": ("a", "b", "loc", "scale"),
    "gamma": ("a", "loc", "scale"),
    "lognorm": ("s", "loc", "scale"),
    "norm": ("loc", "scale"),
    "weibull_max": ("c", "loc", "scale"),
}
_PARAMETERS = ["a", "b", "c", "s", "loc", "scale"]
_FITTED = ["fitted_lower", "fitted_median", "fitted_upper", "mass"]
_MASS_TOLERANCE = 1e-4


def fit_priors(calibrated: pl.DataFrame) -> pl.DataFrame:
    """The rows of a table from `stats.conformal.calibrate`, each with a distribution or the reason for none.

    family, and its parameters in `FAMILIES`: beta between two bounds; log-normal or gamma above one; a
        mirrored Weibull below one; else normal.
    mass: the probability inside the calibrated interval, which is `level`. The rest is split evenly between
        the tails or, if the interval touches a bound, all lies in the other tail.
    fitted_lower, fitted_median, fitted_upper: the distribution's own central interval and median.
    no_prior: null, or why the row has no distribution.
    """
    rows = _with_targets(calibrated.with_row_index("row"))
    fits = [_fit(str(family), part) for (family,), part in rows.drop_nulls("family").group_by("family")]
    empty = pl.DataFrame(
        schema={"row": pl.get_index_type(), "family": pl.String}
        | dict.fromkeys(_PARAMETERS + _FITTED, pl.Float64)
    )
    fitted = pl.concat([empty, *fits], how="diagonal")
    unfit = pl.when(pl.col("family").is_null()).then(
        pl.lit("no distribution of its family fits the interval")
    )
    return (
        rows.select("row", *calibrated.columns, "no_prior")
        .join(fitted, on="row", how="left", maintain_order="left")
        .with_columns(pl.col("no_prior").fill_null(unfit))
        .drop("row")
    )


def parameters(prior: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that scipy takes for a row of `fit_priors`."""
    return {name: prior[name] for name in FAMILIES[prior["family"]]}


def frozen(prior: Mapping[str, Any]) -> Any:
    """The frozen scipy distribution of a row of `fit_priors`, in the question's own unit."""
    return getattr(stats, prior["family"])(**parameters(prior))


def _with_targets(calibrated: pl.DataFrame) -> pl.DataFrame:
    """Choose each row's family, and two quantiles that fix it: mass p1 lies below x1, and p2 below x2."""
    least, most, low, high, level = map(pl.col, ("least", "most", "low", "high", "level"))
    at_least, at_most = low <= least, high >= most
    no_prior = _first(
        ("the model gave no valid answer", pl.col("value").is_null()),
        ("too few known answers", pl.col("insufficient")),
        ("the calibrated interval is unbounded", low.is_infinite() | high.is_infinite()),
        ("the calibrated interval is the whole support", at_least & at_most),
        ("the calibrated interval is a single point", high - low <= 1e-9 * high.abs()),
    )
    # A log-normal would put the median of a wide interval far below its middle.
    family = _first(
        ("beta", least.is_finite() & most.is_finite()),
        ("lognorm", least.is_finite() & (high - least < 2 * (low - least))),
        ("gamma", least.is_finite()),
        ("weibull_max", most.is_finite()),
        ("norm", pl.lit(True)),
    )
    # A bound is no quantile to fit. In its place, the estimate halves the interval's mass.
    position = (pl.col("value") - low) / (high - low)
    near_least, near_most = (low + (high - low) * position.clip(*ends) for ends in ((0.3, 0.5), (0.5, 0.7)))
    below = pl.when(at_least).then(0).when(at_most).then(1 - level).otherwise((1 - level) / 2)
    return (
        calibrated.with_columns(least=pl.col("min").fill_null(-np.inf), most=pl.col("max").fill_null(np.inf))
        .with_columns(low=pl.col("calibrated_lower").clip(least, most))
        .with_columns(high=pl.col("calibrated_upper").clip(least, most))
        .with_columns(
            no_prior=no_prior,
            family=pl.when(no_prior.is_null()).then(family),
            x1=pl.when(at_least).then(near_least).otherwise(low),
            p1=pl.when(at_least).then(level / 2).otherwise(below),
            x2=pl.when(at_most).then(near_most).otherwise(high),
            p2=pl.when(at_most).then(1 - level / 2).otherwise(below + level),
        )
    )


def _first(*cases: tuple[str, pl.Expr]) -> pl.Expr:
    return pl.coalesce(pl.when(condition).then(pl.lit(text)) for text, condition in cases)


def _fit(family: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of one family whose fit, checked against scipy's own distribution, holds the stated mass."""
    low, high, level = rows.select("low", "high", "level").to_numpy().T
    with np.errstate(all="ignore"):
        found = _SOLVERS[family](*rows.select("x1", "p1", "x2", "p2", "least", "most").to_numpy().T)
        fit = frozen({"family": family, **found})
        mass = fit.cdf(high) - fit.cdf(low)
        quantiles = [fit.ppf(p) for p in ((1 - level) / 2, 0.5, (1 + level) / 2)]
    figures = dict(zip(_FITTED, [*quantiles, mass], strict=True))
    return rows.select("row", "family", **found, **figures).filter(abs(mass - level) < _MASS_TOLERANCE)


def _normal(x1: Floats, p1: Floats, x2: Floats, p2: Floats, *_: Floats) -> Parameters:
    scale = (x2 - x1) / (special.ndtri(p2) - special.ndtri(p1))
    return {"loc": x1 - scale * special.ndtri(p1), "scale": scale}


def _lognormal(x1: Floats, p1: Floats, x2: Floats, p2: Floats, least: Floats, _: Floats) -> Parameters:
    logged = _normal(np.log(x1 - least), p1, np.log(x2 - least), p2)
    return {"s": logged["scale"], "loc": least, "scale": np.exp(logged["loc"])}


def _weibull(x1: Floats, p1: Floats, x2: Floats, p2: Floats, _: Floats, most: Floats) -> Parameters:
    c = np.log(np.log(p1) / np.log(p2)) / np.log((most - x1) / (most - x2))
    return {"c": c, "loc": most, "scale": (most - x1) / (-np.log(p1)) ** (1 / c)}


def _gamma(x1: Floats, p1: Floats, x2: Floats, p2: Floats, least: Floats, _: Floats) -> Parameters:
    def excess(a: Floats, ratio: Floats, p1: Floats, p2: Floats) -> Floats:
        below: Floats = special.gammainc(a, ratio * special.gammaincinv(a, p2))
        return below - p1

    a = _solve(excess, 1e4, (x1 - least) / (x2 - least), p1, p2)
    return {"a": a, "loc": least, "scale": (x2 - least) / special.gammaincinv(a, p2)}


def _beta(x1: Floats, p1: Floats, x2: Floats, p2: Floats, least: Floats, most: Floats) -> Parameters:
    def excess(a: Floats, u1: Floats, p1: Floats, u2: Floats, p2: Floats) -> Floats:
        return special.betainc(a, special.btdtrib(a, p2, u2), u1) - p1

    u1, u2 = (x1 - least) / (most - least), (x2 - least) / (most - least)
    a = _solve(excess, 100 * (u2 / (u2 - u1)) ** 2, u1, p1, u2, p2)
    return {"a": a, "b": np.asarray(special.btdtrib(a, p2, u2), float), "loc": least, "scale": most - least}


def _solve(excess: Callable[..., Floats], most: float | Floats, *data: Floats) -> Floats:
    """The shape below `most` at which `excess` is 0, for all rows at once."""
    found = find_root(
        lambda log_shape, *data: excess(np.exp(log_shape), *data),
        (np.log(0.01), np.log(most)),
        args=data,
        tolerances={"fatol": 1e-11},
    )
    shape: Floats = np.exp(found.x)
    return shape


_SOLVERS: dict[str, Callable[..., Parameters]] = {
    "beta": _beta,
    "gamma": _gamma,
    "lognorm": _lognormal,
    "norm": _normal,
    "weibull_max": _weibull,
}
