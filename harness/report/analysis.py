"""Every number in a report, computed once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from harness.answers.schema import Answers
from harness.report.labels import with_given_names
from stats import fifty, paired, paper_tests
from stats.bootstrap import mean_intervals
from stats.conformal import calibrate, combine, diagnose
from stats.design import FACTORS, describe_arms
from stats.likelihood import nll_spread, with_nll
from stats.metrics import quantile, score, summarise
from stats.overconfidence import with_overconfidence
from stats.ranking import rank_arms
from stats.recalibration import calibration_by_arm, check_calibration

Row = dict[str, Any]


@dataclass(frozen=True)
class Analysis:
    """The results for one answers table. A table that does not apply is empty."""

    answers: Answers
    seed: int
    totals: Row
    arms: pl.DataFrame  # per arm, in reading order: settings, metrics, calibration and usage
    groups: pl.DataFrame  # per dataset and arm: metrics and calibration
    calibrated: pl.DataFrame  # per dataset, arm and question
    ranking: pl.DataFrame
    effects: pl.DataFrame
    friedman: pl.DataFrame
    by_effort: pl.DataFrame
    controls: pl.DataFrame
    effort_tests: pl.DataFrame
    family_tests: pl.DataFrame
    search_tests: pl.DataFrame
    fifty: pl.DataFrame
    fifty_sides: dict[str, str]
    shares: pl.DataFrame  # per percent question: its truth and the median answer
    causes: pl.DataFrame


@np.errstate(over="ignore")  # an answer near the largest float is merely a very bad one
def analyse(answers: Answers, seed: int | None = None) -> Analysis:
    """Run the whole analysis. `seed` draws the splits and the bootstrap; by default it is the run's."""
    seed = answers.seed if seed is None else seed
    table = answers.table
    scored = with_nll(score(table))
    per_arm = summarise(scored, "arm")
    settings = describe_arms(table)
    design = with_given_names(settings)
    questions = paired.per_question(scored)
    thinking = paper_tests.thinking_rows(scored, design)
    shares = fifty.share_answers(table)
    calibrated = calibrate(table)
    checks = check_calibration(combine(table), seed=seed)
    baseline = diagnose(calibrated).select("dataset", "arm", "baseline_ratio", "beats_baseline")
    return Analysis(
        answers=answers,
        seed=seed,
        totals=_totals(scored),
        arms=_joined(
            ["arm"],
            settings,
            per_arm,
            with_overconfidence(_spread(scored, "arm", seed)).drop("sharpness", "coverage"),
            calibration_by_arm(checks),
            _usage(table),
        ),
        groups=_joined(
            ["dataset", "arm"],
            summarise(scored, "dataset", "arm").join(design.select("arm"), on="arm", maintain_order="right"),
            checks,
            baseline,
        ).sort("dataset", maintain_order=True),
        calibrated=calibrated,
        ranking=_joined(
            ["arm"],
            rank_arms(questions, seed=seed),
            per_arm.select("arm", answer_rate=1 - pl.col("invalid_share")),
        ),
        effects=pl.concat(paired.factor_effects(questions, design, factor, seed=seed) for factor in FACTORS),
        friedman=paired.friedman_by_effort(questions, design),
        by_effort=_spread(thinking, "effort", seed),
        controls=_controls(scored, design, seed),
        effort_tests=paper_tests.effort_tests(thinking),
        family_tests=paper_tests.family_tests(scored, design),
        search_tests=paper_tests.search_tests(questions, design),
        fifty=fifty.against_fifty(shares, seed=seed),
        fifty_sides=fifty.clear_sides(shares, seed=seed),
        shares=shares.group_by("dataset", "question_id")
        .agg(quantile(pl.col("value")), pl.col("truth").first())
        .sort("dataset", "question_id"),
        causes=table.filter(pl.col("outcome") != "ok")
        .group_by("outcome", "reason")
        .agg(answers=pl.len(), arms=pl.col("arm").n_unique(), most_in=pl.col("arm").mode().min())
        .sort("answers", "outcome", "reason", descending=[True, False, False]),
    )


def _joined(keys: list[str], first: pl.DataFrame, *others: pl.DataFrame) -> pl.DataFrame:
    for other in others:
        first = first.join(other, on=keys, how="left", maintain_order="left")
    return first


def _totals(scored: pl.DataFrame) -> Row:
    searched = pl.col("web_search") & pl.col("covered").is_not_null()
    counts = scored.select(
        datasets=pl.col("dataset").n_unique(),
        questions=pl.struct("dataset", "question_id").n_unique(),
        repeated=(pl.col("repeat").n_unique() > 1),
        binomial=(pl.col("nll_family") == "binomial").sum(),
        gaussian=(pl.col("nll_family") == "gaussian").sum(),
        published_searches=(searched & pl.col("published")).sum(),
    )
    return counts.row(0, named=True) | summarise(scored).row(0, named=True)


def _spread(scored: pl.DataFrame, by: str, seed: int) -> pl.DataFrame:
    """NLL and sharpness with their quartiles, and coverage with its interval."""
    coverage = scored.select(by, "dataset", "question_id", coverage="covered")
    return _joined(
        [by],
        nll_spread(scored, by),
        coverage.group_by(by).agg(pl.col("coverage").mean()),
        mean_intervals(coverage, "coverage", [by], seed=seed),
    )


def _controls(scored: pl.DataFrame, design: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The non-thinking arms beside the thinking ones; empty unless there are both."""
    thinks = pl.col("thinking").fill_null(pl.col("effort").is_not_null())
    sort = pl.when("control").then(pl.lit("non-thinking")).when(thinks).then(pl.lit("thinking"))
    sorts = design.filter(~pl.col("web_search")).select("arm", models=sort).drop_nulls()
    sorts = sorts.filter(pl.col("models").n_unique() == 2)
    rows = scored.select("arm", "dataset", "question_id", "nll", "nll_family", "sharpness", "covered")
    return _spread(rows.join(sorts, on="arm"), "models", seed).sort("models")


def _usage(table: pl.DataFrame) -> pl.DataFrame:
    reasoning = pl.col("reasoning_tokens")
    replied = pl.col("outcome") != "failed"
    served = pl.col("served_model").drop_nulls().unique().sort().str.join(", ")
    return (
        table.select("arm", "outcome", "served_model", "latency_s", "^.*(_tokens|searches)$")
        .filter(replied)
        .group_by("arm")
        .agg(
            pl.col("reasoning_tokens", "output_tokens", "latency_s").median(),
            pl.col("searches").mean(),
            pl.col("excess_searches").sum(),
            reasoning_tokens_q1=quantile(reasoning.cast(pl.Float64), 0.25),
            reasoning_tokens_q3=quantile(reasoning.cast(pl.Float64), 0.75),
            no_reasoning=(reasoning == 0).mean(),
            served_models=served,
        )
    )
