"""Answers to percent questions against a constant guess of 50%, and their lean to low values (IV-D)."""

import polars as pl

from stats.bootstrap import mean_intervals
from stats.metrics import is_share, quantile
from stats.paired import compare, with_verdicts

_value, _truth = pl.col("value"), pl.col("truth")
_gain = ((50 - _truth).abs() - (_value - _truth).abs()).round(9)
_SHARES = {"edge": (_gain.sign() + 1) / 2, "low": ((_truth - _value).sign() + 1) / 2}


def share_answers(answers: pl.DataFrame) -> pl.DataFrame:
    """The valid answers to questions whose truth is a known share between 0 and 100%."""
    return answers.filter(is_share() & _value.is_not_null()).select(
        "dataset", "question_id", "arm", "value", "truth"
    )


def against_fifty(shares: pl.DataFrame, *, seed: int = 0) -> pl.DataFrame:
    """How `share_answers` fare against 50%: overall, and by dataset, band of the truth and arm (`scope`).

    `win`, `tie` and `loss` are the shares with |v - y| below, at and above |50 - y|: for y = 40, v = 35
    wins, 30 and 50 tie, and 20 loses. `edge` is win + tie / 2, which is 0.5 for no skill, and `low` is
    likewise the share of answers under the truth. Both have 95% intervals over questions.
    """
    rows = shares.with_columns(**_SHARES)
    band = (
        pl.when(_truth < 20)
        .then(pl.lit("under 20%"))
        .when(_truth > 50)
        .then(pl.lit("over 50%"))
        .otherwise(pl.lit("20% to 50%"))
    )
    scopes = {"overall": pl.lit("all"), "dataset": pl.col("dataset"), "truth": band, "arm": pl.col("arm")}
    return pl.concat(
        _summarise(rows.with_columns(group=group), seed)
        .sort("median_truth" if scope == "truth" else "group")
        .select(pl.lit(scope).alias("scope"), pl.all())
        for scope, group in scopes.items()
    )


def clear_sides(shares: pl.DataFrame, *, seed: int = 0) -> dict[str, str]:
    """Which of `edge` and `low` is clearly "above" or "below" one half, by a paired verdict over questions."""
    means = shares.group_by("dataset", "question_id").agg(**{k: share.mean() for k, share in _SHARES.items()})
    sides = means.unpivot(list(_SHARES), value_name="b").sort(pl.all()).with_columns(a=0.5)
    clear = with_verdicts(compare(sides, ["variable"], seed=seed)).filter(pl.col("verdict") != "unclear")
    return {name: "above" if change > 0 else "below" for name, change in clear["variable", "change"].rows()}


def _summarise(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    edge = pl.col("edge")
    return (
        rows.group_by("group")
        .agg(
            answers=pl.len(),
            win=(edge == 1).mean(),
            tie=(edge == 0.5).mean(),
            loss=(edge == 0).mean(),
            median_value=quantile(_value),
            median_truth=_truth.median(),
            edge=edge.mean(),
            low=pl.col("low").mean(),
        )
        .join(mean_intervals(rows, "edge", ["group"], seed=seed), on="group")
        .join(mean_intervals(rows, "low", ["group"], seed=seed).drop("questions"), on="group")
    )
