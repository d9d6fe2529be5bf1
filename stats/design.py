"""The design of a study: its arms, and the pairs of them that differ in one factor alone."""

from typing import Literal, get_args

import polars as pl

Factor = Literal["size", "effort", "search"]
FACTORS: tuple[Factor, ...] = get_args(Factor)
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

_effort = pl.col("effort").str.to_lowercase()
_budget = _effort.cast(pl.UInt32, strict=False)
# Each factor's column of rungs, the column that names its groups, and what else must be the same.
_LADDERS: dict[Factor, tuple[str, str, list[pl.Expr]]] = {
    "size": ("model_size", "model_family", [pl.col("effort"), pl.col("web_search"), pl.col("variant")]),
    "effort": ("effort_rank", "model", [pl.col("web_search"), pl.col("variant"), _budget.is_null()]),
    "search": ("web_search", "model", [pl.col("effort"), pl.col("variant")]),
}


def describe_arms(answers: pl.DataFrame) -> pl.DataFrame:
    """One row per arm with its settings, in reading order: by family, size, model, search and effort.

    `effort_rank` orders the usual names of efforts, and token budgets; it is null for any other effort.
    `control` marks an arm that is known not to think.
    """
    settings = ("model", "effort", "web_search", "variant", "model_family", "model_size", "thinking")
    named = _effort.replace_strict(EFFORTS, range(len(EFFORTS)), default=None, return_dtype=pl.Int64)
    return (
        answers.group_by("arm")
        .agg(pl.col(settings).min())
        .with_columns(
            effort_rank=pl.coalesce(named, _budget),
            control=(~pl.col("thinking") | (_effort == "none")).fill_null(False),
        )
        .sort(
            pl.coalesce("model_family", "model"),
            *("model_size", "model", "web_search", "variant", "effort_rank", "arm"),
        )
    )


def ladders(arms: pl.DataFrame, factor: Factor) -> pl.DataFrame:
    """The arms that have a match which differs only in `factor`.

    Matching arms share a `ladder` number, and `rung` counts up from 1: from the smallest model, the least
    effort, or no search. `group` is their family, for size, and otherwise their model.
    """
    level, group, same = _LADDERS[factor]
    key = pl.struct(column.alias(str(i)) for i, column in enumerate([pl.col(group), *same]))
    return (
        arms.drop_nulls([level, group])
        .with_row_index("ladder")
        .with_columns(pl.col("ladder").min().over(key), group=pl.col(group))
        .with_columns(rung=pl.col(level).cast(pl.Float64).rank("dense").over("ladder"))
        .with_columns(rungs=pl.col("rung").max().over("ladder"))
        .filter(pl.col("rungs") > 1)
    )


def matched_pairs(arms: pl.DataFrame, factor: Factor) -> pl.DataFrame:
    """The arms `before` and `after` each step up a ladder, and its two ends, which `ends` marks."""
    rungs = ladders(arms, factor).select("ladder", "group", "arm", "rung", "rungs")
    step = pl.col("rung_right").cast(pl.Int64) - pl.col("rung")
    return (
        rungs.join(rungs, on="ladder", maintain_order="left_right")
        .with_columns(ends=step == pl.col("rungs") - 1)
        .filter((step == 1) | pl.col("ends"))
        .select("group", before="arm", after="arm_right", ends="ends")
    )
