"""How far to trust each group's calibrated intervals."""

import polars as pl

from stats.conformal.baseline import no_model
from stats.conformal.batches import arrange
from stats.conformal.combining import GROUP
from stats.conformal.intervals import all_bounds
from stats.conformal.ranks import known_needed


def diagnose(calibrated: pl.DataFrame) -> pl.DataFrame:
    """One row per dataset and arm of a table from `calibrate`.

    n_questions, n_unanswered, n_known: all questions; those with no valid answer; answered ones with a truth.
    raw_coverage, raw_width: of the stated intervals, on the known questions.
    coverage, width: of their leave-one-out calibrated intervals; null unless the others are enough.
    widening: the median of calibrated over stated width.
    baseline_width: of the leave-one-out intervals that the known answers give alone, with no model.
    baseline_ratio, beats_baseline: the model's interval score over that baseline's; whether it is below 1.
    insufficient, more_needed, possible_level: whether a new question gets no bounded interval; how many
        more known answers it takes; the highest level that the present ones allow, n / (n + 1).

    A width is the median of (upper - lower) / |value|, so that units can mix.
    """
    level = calibrated["level"][0] if calibrated.height else 0.95
    known = arrange(calibrated.drop_nulls("truth"))
    baseline_lower, baseline_upper = all_bounds(known, no_model(known), level)
    known = known.with_columns(baseline_lower=baseline_lower, baseline_upper=baseline_upper)

    def checked(figure: pl.Expr) -> pl.Expr:
        return pl.when(~pl.col("insufficient").any()).then(figure)

    magnitude = pl.when(pl.col("value") != 0).then(pl.col("value").abs())
    figures = known.group_by(GROUP).agg(
        n_known=pl.len().cast(pl.Int64),
        raw_coverage=_coverage(""),
        raw_width=_median_ratio(_width(""), magnitude),
        coverage=checked(_coverage("calibrated_")),
        width=checked(_median_ratio(_width("calibrated_"), magnitude)),
        widening=checked(_median_ratio(_width("calibrated_"), _width(""))),
        baseline_width=checked(_median_ratio(_width("baseline_"), magnitude)),
        baseline_ratio=checked((_score("calibrated_", level) / _score("baseline_", level)).fill_nan(None)),
    )
    n_known = pl.col("n_known")
    return (
        calibrated.group_by(GROUP)
        .agg(pl.col("model").first(), n_questions=pl.len(), n_unanswered=pl.col("value").null_count())
        .join(figures, on=GROUP, how="left")
        .with_columns(n_known.fill_null(0))
        .with_columns(
            beats_baseline=pl.col("baseline_ratio") < 1,
            insufficient=n_known < known_needed(level),
            more_needed=(known_needed(level) - n_known).clip(0),
            possible_level=n_known / (n_known + 1),
        )
        .sort(GROUP)
    )


def _width(prefix: str) -> pl.Expr:
    return pl.col(f"{prefix}upper") - pl.col(f"{prefix}lower")


def _coverage(prefix: str) -> pl.Expr:
    return pl.col("truth").is_between(f"{prefix}lower", f"{prefix}upper").mean()


def _score(prefix: str, level: float) -> pl.Expr:
    """The mean interval score in baseline widths, a unit that owes nothing to the model."""
    truth = pl.col("truth")
    miss = (truth - truth.clip(f"{prefix}lower", f"{prefix}upper")).abs()
    return ((_width(prefix) + 2 / (1 - level) * miss) / _width("baseline_")).mean()


def _median_ratio(above: pl.Expr, below: pl.Expr) -> pl.Expr:
    # Interpolating between two infinite ratios gives NaN.
    ratio = (above / below).fill_nan(None)
    return ratio.median().fill_nan(float("inf"))
