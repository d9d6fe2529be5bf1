"""The paper's Table II, drawn from the user's own results and costs."""

from collections.abc import Iterator

import polars as pl

from harness.report.analysis import Analysis
from harness.report.findings import contenders, direction, why_unscored
from harness.report.wording import dollars, listed, named, times, whole_percent
from stats.conformal import known_needed
from stats.design import Factor
from stats.metrics import STATED_LEVEL

_ADVICE: dict[Factor, tuple[str, dict[str, str]]] = {
    "size": (
        "Model size",
        {
            "better": "Prefer the larger models of a family.",
            "worse": "Prefer the smaller models of a family: the larger ones did worse here.",
            "unclear": "These data give no reason to pay for a larger model.",
        },
    ),
    "effort": (
        "Reasoning effort",
        {
            "better": "Use more effort where its cost is acceptable.",
            "worse": "Use the lowest effort: more did worse here.",
            "unclear": "These data give no reason to pay for more effort.",
        },
    ),
    "search": (
        "Web search",
        {
            "better": "Turn search on where its cost is acceptable.",
            "worse": "Leave search off: it did worse here.",
            "unclear": "These data give no reason to pay for search.",
        },
    ),
}
_DEPENDS = "It depends on the model: see the matched pairs before choosing."


def recommendations(analysis: Analysis) -> pl.DataFrame:
    """Rows of `aspect` and `recommendation`; only on what the study can speak to."""
    rows = [*_truncation(analysis)]
    if not why_unscored(analysis):
        rows = [*_arm(analysis), *_factors(analysis), *_calibration(analysis), *rows]
    if analysis.totals["valid"]:
        rows.append(("Known answers", _known_answers(analysis)))
    return pl.DataFrame(rows, {"aspect": pl.String, "recommendation": pl.String}, orient="row")


def _arm(analysis: Analysis) -> Iterator[tuple[str, str]]:
    if analysis.ranking["rank"].count() < 2:
        return
    close = contenders(analysis).select("arm").join(analysis.arms, on="arm", maintain_order="left")
    leader, price = close.select("arm", "usd_per_1000").row(0)
    advice = f"Use {named(leader)}."
    if close.height > 1 or "better" in analysis.ranking["verdict"]:
        advice = f"{named(leader)} is the best guess, not a proven winner."
    if price and (cheaper := close.filter(pl.col("usd_per_1000") < price)).height:
        name, less = cheaper.sort("usd_per_1000", "arm").select("arm", "usd_per_1000").row(0)
        advice += f" {named(name)} was not clearly worse, and costs {dollars(less)} a thousand answers"
        advice += f" against {dollars(price)}."
    yield "Model choice", advice


def _factors(analysis: Analysis) -> Iterator[tuple[str, str]]:
    for factor, (aspect, advice) in _ADVICE.items():
        if (effects := analysis.effects.filter(factor=factor)).height:
            pooled = direction(effects.filter(scope="overall"))
            yield aspect, advice.get(pooled, _DEPENDS) if pooled == direction(effects) else _DEPENDS


def _calibration(analysis: Analysis) -> Iterator[tuple[str, str]]:
    leader = analysis.arms.row(by_predicate=pl.col("arm") == analysis.ranking["arm"][0], named=True)
    advice = (
        "Calibrate before use, with known answers from the same domain. As stated, the intervals of "
        f"{named(leader['arm'])} cover {whole_percent(leader['coverage'])}"
    )
    if leader["anchored_coverage"] is not None:
        advice += f"; calibrated, {whole_percent(leader['anchored_coverage'])}"
        advice += f", at {times(leader['anchored_widening'])} the width"
    yield "Calibration", advice + "."
    datasets = analysis.groups.drop_nulls("beats_baseline").filter(
        ~pl.col("beats_baseline").any().over("dataset")
    )
    if names := datasets["dataset"].unique(maintain_order=True).to_list():
        yield "No model", f"On {listed(names)}, no arm gave narrower intervals than the known answers alone."


def _truncation(analysis: Analysis) -> Iterator[tuple[str, str]]:
    if names := analysis.arms.filter(pl.col("truncated") > 0.05 * pl.col("answers"))["arm"].to_list():
        yield "Token limit", f"Raise it for {listed(names)}: over 5% of the replies were cut off."


def _known_answers(analysis: Analysis) -> str:
    needed = known_needed(STATED_LEVEL)
    rule = f"A 95% interval needs at least {needed} for each arm and dataset"
    short = analysis.groups.filter(pl.col("n_known") < needed, pl.col("valid") > 0)
    if short.is_empty():
        return f"{rule}, and this study has them."
    datasets = listed(short["dataset"].unique(maintain_order=True).to_list())
    missing = needed - short.select(pl.min("n_known")).item()
    return f"{rule}. Collect more for {datasets}: up to {missing} more."
