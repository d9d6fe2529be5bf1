"""The sentences that open a report. None calls a difference real unless its corrected test does."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from harness.report.analysis import Analysis, Row
from harness.report.wording import (
    change,
    counted,
    dollars,
    listed,
    p_equals,
    span,
    tenths,
    times,
    whole_percent,
)
from stats.conformal import known_needed
from stats.design import FACTORS, Factor, ladders
from stats.metrics import STATED_LEVEL

_SUBJECTS: dict[Factor, str] = {"size": "A larger model", "effort": "More effort", "search": "Web search"}
UNMATCHED: dict[Factor, str] = {
    "size": "No two sizes of one model family answered the same questions with the same settings.",
    "effort": "No model answered the same questions at two efforts with its other settings unchanged.",
    "search": "No model answered the same questions with and without search, its other settings unchanged.",
}
_STEPS: dict[Factor, str] = {
    "size": "From the smallest to the largest model of a family",
    "effort": "From a model's lowest effort to its highest",
    "search": "With search",
}
_FEWEST_FOR_A_LEAN = 10


class Finding(NamedTuple):
    """`section` is the id of the page's section that holds the evidence."""

    section: str
    headline: str
    detail: str


def findings(analysis: Analysis) -> list[Finding]:
    """What the data show, most important first. A factor that was not varied is not mentioned."""
    if reason := why_unscored(analysis):
        return [Finding("validity", "Nothing can be scored.", reason), *_cost(analysis)]
    effects = (finding for factor in FACTORS for finding in _effect(analysis, factor))
    return [*_best(analysis), *effects, _confidence(analysis), _calibration(analysis), *_cost(analysis)]


def why_unscored(analysis: Analysis) -> str | None:
    totals = analysis.totals
    if not totals["answers"]:
        return "Every call failed." if totals["failed"] else "No call has been answered yet."
    if not totals["valid"]:
        return "No reply held a valid estimate with an interval."
    return None if totals["scored"] else "No question with a valid answer has a known truth."


def contenders(analysis: Analysis) -> pl.DataFrame:
    """The leader, and then the ranked arms that it does not clearly beat."""
    return analysis.ranking.drop_nulls("rank").filter(pl.col("verdict").ne_missing("worse"))


def direction(effects: pl.DataFrame) -> str:
    """Over these comparisons: "better", "worse", "mixed" if there are both, or else "unclear"."""
    clear = set(effects["verdict"]) - {"unclear"}
    return "mixed" if len(clear) > 1 else min(clear, default="unclear")


def too_few_known(analysis: Analysis) -> pl.DataFrame:
    return analysis.groups.filter(basis="insufficient").filter(pl.col("n_known") > 0)


def anchoring(analysis: Analysis) -> str:
    """A paragraph on the percent questions: against a guess of 50%, and any lean to one side."""
    if analysis.fifty.is_empty():
        return ""
    row = analysis.fifty.row(0, named=True)
    win, tie, loss = (whole_percent(row[name]) for name in ("win", "tie", "loss"))
    skill = ("clearly worse than", "not clearly different from", "clearly better than")[_side(row, "edge")]
    lean = ("They lean high", "They show no clear lean", "They lean low")[_side(row, "low")]
    return (
        f"On {counted(row['questions'], 'percent question')}, the answers are {skill} always guessing 50%: "
        f"{win} are closer to the truth, {tie} tie and {loss} are further. {lean}: {whole_percent(row['low'])} "
        f"are under the truth, and the median answer is {tenths(row['median_value'])}% against a median truth "
        f"of {tenths(row['median_truth'])}%."
    )


def _side(row: Row, share: str) -> int:
    """0, 1 or 2 as the share's interval lies below one half, across it, or above it."""
    low, high = row[f"{share}_lower"], row[f"{share}_upper"]
    return 1 if row["questions"] < _FEWEST_FOR_A_LEAN else 1 + (low > 0.5) - (high < 0.5)


def _best(analysis: Analysis) -> Iterator[Finding]:
    if analysis.ranking.height < 2:
        return
    ranked = analysis.ranking.drop_nulls("rank")
    if ranked.height < 2:
        yield Finding("ranking", "The arms cannot be ranked.", "They share too few answered questions.")
        return
    leader, second = ranked.head(2).iter_rows(named=True)
    rivals = contenders(analysis)["arm"].to_list()[1:]
    if rivals:
        tied = second["score"] == leader["score"]
        headline = "No arm leads." if tied else f"{leader['arm']} scores best, but its lead may be chance."
        detail = f"The tests do not show that {leader['arm']} beats {listed(rivals)}."
        if beaten := ranked.height - 1 - len(rivals):
            detail += f" It clearly beats the other {counted(beaten, 'ranked arm')}."
    else:
        headline = f"{leader['arm']} is the best arm, and its lead is real."
        detail = f"The next, {second['arm']}, has a worse interval score: {_estimate(second)}."
    if leader["answer_rate"] < 0.95:
        detail += f" Only {whole_percent(leader['answer_rate'])} of the leader's replies were valid."
    if unranked := analysis.arms.height - ranked.height:
        detail += f" {counted(unranked, 'arm')} answered too few of the same questions to be ranked."
    yield Finding("ranking", headline, detail)


def _effect(analysis: Analysis, factor: Factor) -> Iterator[Finding]:
    effects = analysis.effects.filter(factor=factor)
    if effects.is_empty():
        return
    overall = effects.filter(scope="overall")
    score, error = overall.iter_rows(named=True)
    pooled, anywhere = direction(overall), direction(effects)
    if pooled in ("better", "worse"):
        verb = "helped" if pooled == "better" else "hurt"
        only = " the point estimates" if score["verdict"] == "unclear" else ""
        only = " the intervals" if error["verdict"] == "unclear" else only
        outcome = f"{verb}{only}{' on average, but not always' * (anywhere == 'mixed')}"
    else:
        outcome = "made no clear difference" if anywhere == "unclear" else "had no consistent effect"
    detail = (
        f"{_STEPS[factor]}, the interval score changed by {_estimate(score)} and the error by "
        f"{_estimate(error)}, on {counted(score['questions'], 'question')}. Lower is better."
    )
    if effects.filter(scope="pair").height > overall.height:
        for verdict in ("better", "worse"):
            groups = effects.filter(verdict=verdict)["group"].drop_nulls().unique(maintain_order=True)
            detail += (
                f" A step up was clearly {verdict} for {listed(groups.to_list())}." if len(groups) else ""
            )
    if factor == "effort" and (idle := _idle_models(analysis)):
        detail += f" More effort did not raise the reasoning tokens of {listed(idle)}."
    yield Finding("effects", f"{_SUBJECTS[factor]} {outcome}.", detail)


def _idle_models(analysis: Analysis) -> list[str]:
    tokens = pl.col("reasoning_tokens").sort_by("rung")
    rungs = ladders(analysis.arms, "effort").filter((tokens.last() <= tokens.first()).over("ladder"))
    return rungs["model"].unique(maintain_order=True).to_list()


def _confidence(analysis: Analysis) -> Finding:
    arms = analysis.arms.drop_nulls("coverage")
    over = arms.filter(pl.col("coverage_upper") < STATED_LEVEL).height
    if not over:
        headline = "No arm is clearly overconfident."
    elif over == arms.height:
        headline = "Every arm is overconfident." if over > 1 else "The intervals are overconfident."
    else:
        headline = f"{over} of {arms.height} arms {'is' if over == 1 else 'are'} overconfident."
    low, high = _extremes(arms, "coverage")
    detail = f"Stated 95% intervals held the truth {span(low['coverage'], high['coverage'], whole_percent)}"
    detail += " of the time"
    if whole_percent(low["coverage"]) != whole_percent(high["coverage"]):
        detail += f", least for {low['arm']} and most for {high['arm']}"
    if arms["coverage_upper"].null_count() == arms.height:
        headline = "Too few questions to judge the intervals."
    if arms["paper_widening"].count():
        factors = (row["paper_widening"] for row in _extremes(arms, "paper_widening"))
        detail += f". To reach 95%, they need {span(next(factors), next(factors), times)} their stated width"
    return Finding("coverage", headline, detail + ".")


def _calibration(analysis: Analysis) -> Finding:
    arms = analysis.arms.drop_nulls("anchored_coverage")
    needed = known_needed(STATED_LEVEL) + 1
    if arms.is_empty():
        most = analysis.groups.select(pl.max("n_known")).item()
        detail = f"It takes {needed} for an arm on one dataset, and the most here is {most}."
        return Finding("coverage", "There are too few known answers to check calibration.", detail)
    anchored, paper = (
        span(low[name], high[name], whole_percent)
        for name in ("anchored_coverage", "paper_coverage")
        for low, high in [_extremes(arms, name)]
    )
    detail = f"That is the anchored method, on held-out questions; the paper's method covers {paper}."
    ratio = (pl.col("anchored_widening") / pl.col("paper_widening")).fill_nan(None).median()
    if width := analysis.groups.select(ratio).item():
        detail += f" Anchored intervals are typically {whole_percent(width)} as wide as the paper's."
    judged = analysis.groups.drop_nulls("beats_baseline")
    if (useless := judged.filter(~pl.col("beats_baseline"))).height:
        detail += (
            f" In {useless.height} of {counted(judged.height, 'group')} (one arm on one dataset), the known "
            f"answers alone, with no model, give intervals at least as narrow: on "
            f"{listed(useless['dataset'].unique(maintain_order=True).to_list())}."
        )
    if small := too_few_known(analysis).height:
        detail += f" Left out: {counted(small, 'group')} with fewer than {needed} known answers."
    return Finding("coverage", f"After calibration, the intervals cover {anchored}.", detail)


def _cost(analysis: Analysis) -> Iterator[Finding]:
    totals, spent = analysis.totals, analysis.answers.spent_usd
    if totals["cost_usd"] is None or not totals["answers"]:
        return
    headline = f"The answers cost {'at least ' * bool(totals['unpriced'])}{dollars(totals['cost_usd'])}."
    sentences = []
    if (priced := analysis.arms.drop_nulls("usd_per_1000")).height:
        low, high = _extremes(priced, "usd_per_1000")
        if (cheap := dollars(low["usd_per_1000"])) != (dear := dollars(high["usd_per_1000"])):
            sentences.append(
                f"A thousand answers cost from {cheap} ({low['arm']}) to {dear} ({high['arm']})."
            )
    if totals["unpriced"]:
        sentences.append(f"The price of {counted(totals['unpriced'], 'answer')} is unknown.")
    if spent and spent > totals["cost_usd"] + 0.005:
        sentences.append(f"With retries and answers no longer used, the run spent {dollars(spent)}.")
    yield Finding("cost", headline, " ".join(sentences))


def _estimate(comparison: Row) -> str:
    test = p_equals(comparison["p_holm"])
    if comparison["change"] is None:
        return f"an undefined share, from a perfect score ({test})"
    if comparison["change_lower"] is not None:
        test = f"95% CI {span(comparison['change_lower'], comparison['change_upper'], change)}, {test}"
    return f"{change(comparison['change'])} ({test})"


def _extremes(arms: pl.DataFrame, column: str) -> tuple[Row, Row]:
    ordered = arms.drop_nulls(column).sort(column, maintain_order=True)
    return ordered.row(0, named=True), ordered.row(-1, named=True)
