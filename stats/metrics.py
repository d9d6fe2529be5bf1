"""Scores of single answers, and their summaries.

Throughout, v, l and u are an answer's value and bounds, w = u - l, and y is the truth.
"""

import polars as pl

STATED_LEVEL = 0.95
INVALID_OUTCOMES = ("declined", "truncated", "unreadable")
# One unit slip would otherwise decide every mean. Both caps stand for a miss by 2.5 times the truth.
ERROR_CAP = 2.5
SCORE_CAP = 100.0

_value, _lower, _upper, _truth = (pl.col(name) for name in ("value", "lower", "upper", "truth"))
_width = _upper - _lower
_error = (_value - _truth).abs()


def is_share() -> pl.Expr:
    """True for a percent that lies between 0 and 100, which a growth rate need not."""
    bounded = (pl.col("min") >= 0) & (pl.col("max") <= 100) & _truth.is_between(0, 100)
    return (pl.col("kind") == "percent") & bounded.fill_null(False)


def percentage_error() -> pl.Expr:
    """|v - y| / |y|, as a fraction; at y = 0 it is 0 if exact, else infinite. v = 30, y = 40 gives 0.25."""
    return pl.when(_error == 0).then(0.0).otherwise(_error / _truth.abs())


def covered() -> pl.Expr:
    """l <= y <= u: equation 1 of the paper, before the mean."""
    return (_lower <= _truth) & (_truth <= _upper)


def sharpness() -> pl.Expr:
    """w / |v| (the paper, III-D), null at v = 0. 30 in [24, 36] gives 0.4."""
    return pl.when(_value != 0).then(_width / _value.abs())


def interval_score() -> pl.Expr:
    """Winkler's proper score for a 95% interval: w + 40 * (the distance of y outside). Lower is better.

    [24, 36] with y = 40 gives 12 + 40 * 4 = 172.
    """
    miss = (_lower - _truth).clip(0) + (_truth - _upper).clip(0)
    return _width + round(2 / (1 - STATED_LEVEL)) * miss


def score(answers: pl.DataFrame) -> pl.DataFrame:
    """An answers table with each row's scores, which are null without a valid answer or a truth.

    Adds `abs_error`, `ape`, `covered`, `sharpness` and `winkler`, and two measures that can be averaged
    over questions of any unit: `relative_error` and `interval_score`. These are the absolute error and the
    Winkler score divided by |y|, and capped. Where y = 0, the dataset's median non-zero |y| stands in.
    """
    size = pl.when(_truth != 0).then(_truth.abs())
    scale = pl.coalesce(size, size.median().over("dataset"), 1.0)
    return answers.with_columns(
        abs_error=_error,
        ape=percentage_error(),
        covered=covered(),
        sharpness=sharpness(),
        winkler=interval_score(),
        relative_error=(_error / scale).clip(upper_bound=ERROR_CAP),
        interval_score=(interval_score() / scale).clip(upper_bound=SCORE_CAP),
    )


def quantile(column: pl.Expr, share: float = 0.5) -> pl.Expr:
    """The interpolated quantile, the median by default, which is infinite beside an infinite value."""
    return column.quantile(share, "linear").fill_nan(column.quantile(share, "higher"))


def summarise(scored: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Counts and metrics of `score`'s rows per group, or in all. Shares are fractions; `mdape` is a percent.

    `answers` counts replies, valid or not. Failed calls are counted apart and enter nothing else.
    """
    outcome, replied = pl.col("outcome"), pl.col("outcome") != "failed"
    cost = pl.col("cost_usd")
    aggregate = scored.group_by(*by, maintain_order=True).agg if by else scored.select
    return aggregate(
        replied.sum().alias("answers"),
        (outcome == "ok").sum().alias("valid"),
        *((outcome == name).sum().alias(name) for name in (*INVALID_OUTCOMES, "failed")),
        invalid_share=(outcome != "ok").filter(replied).mean(),
        scored=pl.col("covered").count(),
        mdape=100 * quantile(pl.col("ape")),
        coverage=pl.col("covered").mean(),
        sharpness=quantile(pl.col("sharpness")),
        interval_score=pl.col("interval_score").mean(),
        capped=(pl.col("interval_score") == SCORE_CAP).sum(),
        zero_width=(_width == 0).sum(),
        zero_value=(_value == 0).sum(),
        outside_own_interval=((_value < _lower) | (_value > _upper)).sum(),
        cost_usd=pl.when(cost.count() > 0).then(cost.sum()),
        unpriced=(cost.is_null() & replied).sum(),
        usd_per_1000=1000 * cost.filter(replied).mean(),
    )
