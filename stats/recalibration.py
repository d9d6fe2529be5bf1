"""How well each conformal method repairs an arm's intervals, per dataset and over all of them."""

import numpy as np
import polars as pl

from stats.conformal import calibrate, diagnose, evaluate_splits
from stats.metrics import quantile

COMPARED_METHODS = ("anchored", "paper")
PAPER_SUFFICIENT = 15
SPLITS = 100
_GROUP = ["dataset", "arm"]


@np.errstate(over="ignore")
def check_calibration(combined: pl.DataFrame, *, splits: int = SPLITS, seed: int = 0) -> pl.DataFrame:
    """One row per dataset and arm of `combine`'s table, with each method's held-out coverage and widening.

    `basis` is "splits" where 30% of the known answers can calibrate the rest, as in the paper; else
    "leave-one-out" where all the others can calibrate each one; else "insufficient", with null figures.
    `<method>_coverage_low` and `_high` are the 5th and 95th percentile over the splits.
    """
    groups = combined.group_by(_GROUP).agg(n_known=pl.col("truth").count()).sort(_GROUP)
    for method in COMPARED_METHODS:
        split = evaluate_splits(combined, method=method, splits=splits, seed=seed)
        figures = split.select(*_GROUP, "coverage", "coverage_low", "coverage_high", "widening")
        if (small := split.filter("insufficient")).height:
            rows = combined.join(small, on=_GROUP, how="semi")
            loo = diagnose(calibrate(rows, method=method)).select(*_GROUP, "coverage", "widening")
            figures = figures.update(loo, on=_GROUP)
        figures = figures.select(*_GROUP, pl.exclude(_GROUP).name.prefix(f"{method}_"))
        groups = groups.join(figures, on=_GROUP, maintain_order="left")
    sizes = split.select(*_GROUP, "n_calibration", "n_splits")
    return groups.join(sizes, on=_GROUP, maintain_order="left").with_columns(
        basis=pl.when(pl.col("n_splits") > 0)
        .then(pl.lit("splits"))
        .when(pl.col("paper_coverage").is_not_null())
        .then(pl.lit("leave-one-out"))
        .otherwise(pl.lit("insufficient"))
    )


def calibration_by_arm(groups: pl.DataFrame) -> pl.DataFrame:
    """`check_calibration` over an arm's datasets: coverage weighted by known answers, and median widening.

    `leave_one_out` and `insufficient` count its datasets of that basis, and `under_15` those with fewer
    calibration points than the paper asks for. A dataset without truths is none of these.
    """
    weight = pl.when(pl.col("basis") != "insufficient").then("n_known")
    coverages = [f"{method}_coverage" for method in COMPARED_METHODS]
    return (
        groups.filter(pl.col("n_known") > 0)
        .group_by("arm", maintain_order=True)
        .agg(
            *(((pl.col(name) * weight).sum() / weight.sum()).fill_nan(None) for name in coverages),
            *(quantile(pl.col(f"{method}_widening")) for method in COMPARED_METHODS),
            leave_one_out=(pl.col("basis") == "leave-one-out").sum(),
            insufficient=(pl.col("basis") == "insufficient").sum(),
            under_15=(pl.col("n_calibration") < PAPER_SUFFICIENT).sum(),
        )
    )
