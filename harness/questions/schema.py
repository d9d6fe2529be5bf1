"""The columns of a checked question table."""

import polars as pl

# `min` and `max` are the resolved support: 0 and 100 for a percent unless overridden, null if unbounded.
# `published` marks a truth that its source prints as it stands, so that a web search can look it up.
QUESTION_SCHEMA = pl.Schema(
    {
        "dataset": pl.String,
        "question_id": pl.String,
        "question": pl.String,
        "kind": pl.String,
        "unit": pl.String,
        "template": pl.String,
        "min": pl.Float64,
        "max": pl.Float64,
        "truth": pl.Float64,
        "truth_lower": pl.Float64,
        "truth_upper": pl.Float64,
        "n": pl.Int64,
        "published": pl.Boolean,
    }
)
