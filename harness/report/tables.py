"""The report's tables. Each is written whole as CSV, and the page shows the columns chosen here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from harness.report import wording as w
from harness.report.analysis import Analysis, Row
from harness.report.recommendations import recommendations

MEASURE_NAMES = {
    "interval_score": "Interval score",
    "relative_error": "Error",
    "nll": "NLL",
    "covered": "Coverage",
    "sharpness": "Sharpness",
    "abs_error": "Absolute error",
}


def _text(value: object) -> str:
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Column:
    """`ends` are the suffixes of two columns shown as a range after this one; `bar` draws its size."""

    title: str
    name: str
    form: Callable[[Any], str] = _text
    ends: tuple[str, str] | None = None
    bar: bool = False

    def span(self, row: Row) -> str:
        """The range, unless it has no width: resampling answers that all agree says nothing."""
        low, high = (row[self.name + end] for end in self.ends) if self.ends else (None, None)
        return "" if low == high else w.span(low, high, self.form)


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    columns: list[Column]

    def filled_columns(self) -> list[Column]:
        return [column for column in self.columns if self.frame[column.name].count()]


_CI, _QUARTILES = ("_lower", "_upper"), ("_q1", "_q3")
_ARM, _GROUP = Column("Arm", "arm"), Column("Group", "group")
_MEASURE = Column("Measure", "measure", lambda name: MEASURE_NAMES[name])
_ANSWERS, _QUESTIONS = Column("Answers", "answers", w.count), Column("Questions", "questions", w.count)
_P, _HOLM = Column("p", "p", w.p_value), Column("p (Holm)", "p_holm", w.p_value)
_STATISTIC = Column("Statistic", "statistic", w.number)
_COVERAGE = Column("Raw coverage", "coverage", w.percent, _CI)
_VERDICT = Column("Verdict", "verdict")
_OUTCOMES = [Column(name.title(), name, w.percent) for name in ("win", "tie", "loss")]
_SPREAD = [
    Column("NLL, binomial", "nll_binomial", w.number, _QUARTILES),
    Column("NLL, Gaussian", "nll_gaussian", w.number, _QUARTILES),
    Column("Sharpness", "sharpness", w.number, _QUARTILES),
]


def tables(analysis: Analysis) -> dict[str, Table]:
    """Every table by the name of its file; the frame of one that does not apply is empty."""
    return {
        **_arm_tables(analysis),
        **_calibration_tables(analysis),
        **_paired_tables(analysis),
        **_paper_tables(analysis),
        "recommendations": Table(
            recommendations(analysis), [Column("Aspect", "aspect"), Column("Advice", "recommendation")]
        ),
    }


def _arm_tables(analysis: Analysis) -> dict[str, Table]:
    arms = analysis.arms
    causes = ["declined", "truncated", "unreadable", "failed"]
    reasoned = arms.filter(
        (pl.col("reasoning_tokens_q3") > 0).any() & pl.col("reasoning_tokens").is_not_null()
    )
    return {
        "table1": Table(
            arms.select(
                *("arm", "model", "effort", "web_search", "variant", "answers", "valid", *causes),
                invalid_percent=100 * pl.col("invalid_share"),
                mdape_percent="mdape",
            ),
            [_ARM, _ANSWERS, *(Column(name.title(), name, w.count) for name in ("valid", *causes))],
        ),
        "arms": Table(arms, [_ARM, Column("Scored", "scored", w.count), *_SPREAD]),
        "invalid_causes": Table(
            analysis.causes,
            [
                Column("Outcome", "outcome"),
                Column("Cause", "reason"),
                Column("Count", "answers", w.count, bar=True),
                Column("Arms", "arms", w.count),
                Column("Most often in", "most_in"),
            ],
        ),
        "usage": Table(
            arms.select("arm", "served_models", "searches", "latency_s", "cost_usd", "usd_per_1000", "mdape"),
            [
                _ARM,
                Column("Served by", "served_models"),
                Column("Median seconds", "latency_s", w.number),
                Column("Searches per answer", "searches", w.number),
                Column("Cost", "cost_usd", w.dollars),
                Column("Per 1,000 answers", "usd_per_1000", w.dollars),
            ],
        ),
        "reasoning_tokens": Table(
            reasoned.select(
                "arm", "model", "effort", "^reasoning_tokens.*$", "no_reasoning", "output_tokens"
            ),
            [
                _ARM,
                Column("Reasoning tokens", "reasoning_tokens", w.count, _QUARTILES, bar=True),
                Column("Replies with none", "no_reasoning", w.whole_percent),
                Column("All output tokens", "output_tokens", w.count),
            ],
        ),
    }


def _calibration_tables(analysis: Analysis) -> dict[str, Table]:
    def methods(ends: tuple[str, str] | None) -> list[Column]:
        return [
            Column("Anchored", "anchored_coverage", w.percent, ends),
            Column("Widening", "anchored_widening", w.times),
            Column("Paper", "paper_coverage", w.percent, ends),
            Column("Widening", "paper_widening", w.times),
        ]

    coverage = analysis.arms.drop_nulls("coverage").select(
        "arm",
        "questions",
        "^(coverage|anchored|paper).*$",
        "overconfident",
        "leave_one_out",
        "insufficient",
        "under_15",
    )
    return {
        "coverage": Table(
            coverage,
            [_ARM, _QUESTIONS, _COVERAGE, Column("p (Holm)", "coverage_p_holm", w.p_value), *methods(None)],
        ),
        "by_dataset": Table(
            analysis.groups,
            [
                Column("Dataset", "dataset"),
                _ARM,
                Column("Known", "n_known", w.count),
                Column("MdAPE %", "mdape", w.tenths),
                Column("Raw", "coverage", w.percent),
                *methods(("_low", "_high")),
                Column("Width over no model", "baseline_ratio", w.hundredths),
                Column("Check", "basis"),
            ],
        ),
        "controls": Table(
            analysis.controls, [Column("Models", "models"), _QUESTIONS, _COVERAGE, _SPREAD[-1]]
        ),
    }


def _paired_tables(analysis: Analysis) -> dict[str, Table]:
    ranking = analysis.ranking.drop("mean_before", "mean_after")
    return {
        "ranking": Table(
            ranking,
            [
                Column("#", "rank", w.count),
                _ARM,
                Column("Valid", "answer_rate", w.whole_percent),
                Column("Interval score", "score", w.hundredths),
                Column("Common score", "common_score", w.hundredths),
                Column("Common error", "common_mdre", w.percent),
                Column("Against the leader", "change", w.change, _CI),
                _HOLM,
                _VERDICT,
            ],
        ),
        "effects": Table(
            analysis.effects.with_columns(
                compared=pl.coalesce(pl.format("{} → {}", "before", "after"), "group", pl.lit("overall"))
            ),
            [
                Column("Factor", "factor"),
                Column("Compared", "compared"),
                _MEASURE,
                _QUESTIONS,
                Column("Change", "change", w.change, _CI),
                _HOLM,
                _VERDICT,
            ],
        ),
        "friedman": Table(
            analysis.friedman,
            [
                Column("Arms", "arms"),
                _QUESTIONS,
                _STATISTIC,
                Column("W", "kendall_w", w.hundredths),
                _P,
                _HOLM,
            ],
        ),
    }


def _paper_tables(analysis: Analysis) -> dict[str, Table]:
    compared, effect = Column("Compared", "compared"), Column("Effect", "effect", w.hundredths)
    by = Column("By", "scope")
    return {
        "by_effort": Table(analysis.by_effort, [Column("Effort", "effort"), *_SPREAD, _COVERAGE]),
        "effort_tests": Table(
            analysis.effort_tests,
            [
                *(_GROUP, Column("Test", "test"), compared, _MEASURE, _ANSWERS, _STATISTIC, effect, _P),
                Column("p (Bonferroni)", "p_bonferroni", w.p_value),
            ],
        ),
        "family_tests": Table(
            analysis.family_tests,
            [
                compared,
                _MEASURE,
                *(Column(name.title(), name, w.number) for name in ("smaller", "larger")),
                effect,
                _P,
            ],
        ),
        "search": Table(
            analysis.search_tests,
            [
                *(by, _GROUP, Column("Pairs", "pairs", w.count)),
                Column("Error without", "error_without", w.number),
                Column("Error with", "error_with", w.number),
                *_OUTCOMES,
                _P,
            ],
        ),
        "fifty_percent": Table(
            analysis.fifty,
            [
                *(by, _GROUP, _QUESTIONS, *_OUTCOMES),
                Column("Median answer", "median_value", w.tenths),
                Column("Median truth", "median_truth", w.tenths),
                Column("Too low", "low", w.whole_percent, _CI),
            ],
        ),
    }
