"""The sentences that open a report. None calls a difference real unless its corrected test does."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from harness.report.analysis import Analysis, Row
from harness.report.labels import with_given_names
from harness.report.wording import (
    Format,
    change,
    counted,
    dollars,
    listed,
    named,
    number,
    p_equals,
    span,
    times,
    whole_percent,
)
from stats.conformal import known_needed
from stats.design import FACTORS, Factor, ladders
from stats.metrics import STATED_LEVEL
from stats.recalibration import COMPARED_METHODS

_SUBJECTS: dict[Factor, str] = {"size": "A larger model", "effort": "More effort", "search": "Web search"}
_STEPS: dict[Factor, str] = {
    "size": "In a family's largest model against its smallest",
    "effort": "At a model's highest effort against its lowest",
    "search": "With search",
}
_VERBS = {"better": "helped", "worse": "hurt"}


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


def _best(analysis: Analysis) -> Iterator[Finding]:
    if analysis.ranking.height < 2:
        return
    ranked = analysis.ranking.drop_nulls("rank")
    if ranked.height < 2:
        yield Finding("ranking", "The arms cannot be ranked.", "They share too few answered questions.")
        return
    leader, second = ranked.head(2).iter_rows(named=True)
    name, unranked = named(leader["arm"]), analysis.arms.height - ranked.height
    if rivals := contenders(analysis)["arm"].to_list()[1:]:
        headline = f"{name} scores best, but its lead may be chance."
        if second["score"] == leader["score"]:
            headline = f"{name} ties for the best score."
        sentences = [f"The tests do not show that it beats {listed(rivals)}."]
        if beaten := ranked.height - 1 - len(rivals):
            sentences.append(f"It clearly beats {counted(beaten, 'other arm')}.")
    else:
        headline = f"{name} is the best {'ranked ' * bool(unranked)}arm, and its lead is real."
        sentences = [f"For the next, {named(second['arm'])}, the interval score is {_estimate(second)}."]
    if leader["answer_rate"] < 0.9:
        sentences.append(f"Only {whole_percent(leader['answer_rate'])} of the leader's replies were valid.")
    if unranked:
        sentences.append(f"{counted(unranked, 'arm')} answered too few of the same questions to be ranked.")
    if better := analysis.ranking.filter(verdict="better")["arm"].to_list():
        sentences.append(f"On the questions that they share, the leader clearly loses to {listed(better)}.")
    yield Finding("ranking", headline, " ".join(sentences))


def _effect(analysis: Analysis, factor: Factor) -> Iterator[Finding]:
    effects = analysis.effects.filter(factor=factor)
    if effects.is_empty():
        return
    score, error = effects.filter(scope="overall").iter_rows(named=True)
    sentences = [
        f"{_STEPS[factor]}, the interval score is {_estimate(score)} and the error {_estimate(error)}, "
        f"on {counted(score['questions'], 'question')}."
    ]
    if effects.filter(scope="pair", measure=score["measure"]).height > 1:
        for verdict, verb in _VERBS.items():
            if groups := effects.filter(verdict=verdict)["group"].drop_nulls().unique().sort().to_list():
                sentences.append(f"In at least one comparison it clearly {verb} {listed(groups)}.")
    if factor == "effort" and (idle := _idle_models(analysis)):
        sentences.append(f"More effort did not raise the median reasoning tokens of {listed(idle)}.")
    yield Finding("effects", f"{_SUBJECTS[factor]} {_outcome(effects)}.", " ".join(sentences))


def _outcome(effects: pl.DataFrame) -> str:
    overall = effects.filter(scope="overall")
    pooled, anywhere = direction(overall), direction(effects)
    if pooled not in _VERBS:
        return "made no clear difference" if anywhere == "unclear" else "had no consistent effect"
    clear = overall.filter(verdict=pooled)["measure"]
    what = "" if len(clear) > 1 else " the intervals" if clear[0] == "interval_score" else " the estimates"
    return _VERBS[pooled] + what + " on average, but not always" * (anywhere == "mixed")


def _idle_models(analysis: Analysis) -> list[str]:
    tokens = pl.col("reasoning_tokens").sort_by("rung")
    rungs = ladders(with_given_names(analysis.arms), "effort")
    idle = rungs.filter((tokens.last() <= tokens.first()).over("ladder"))
    return idle["model"].unique(maintain_order=True).to_list()


def _confidence(analysis: Analysis) -> Finding:
    arms = analysis.arms.drop_nulls("coverage")
    over = arms["overconfident"].sum()
    if not over:
        headline = "The tests do not show overconfidence."
    elif over == arms.height:
        headline = f"Every {'scored ' * (over < analysis.arms.height)}arm is overconfident."
        headline = headline if analysis.arms.height > 1 else "The intervals are overconfident."
    else:
        headline = f"{over} of {arms.height} arms {'is' if over == 1 else 'are'} clearly overconfident."
    low, high = _extremes(arms, "coverage")
    detail = f"Stated 95% intervals held the truth {_range(arms, 'coverage', whole_percent)} of the time"
    if whole_percent(low["coverage"]) != whole_percent(high["coverage"]):
        detail += f", least for {named(low['arm'])} and most for {named(high['arm'])}"
    if arms["paper_widening"].count():
        detail += (
            f". By the paper's method, they need {_range(arms, 'paper_widening', times)} their stated width"
        )
    return Finding("coverage", headline, detail + ".")


def _calibration(analysis: Analysis) -> Finding:
    arms = analysis.arms.drop_nulls("anchored_coverage")
    needed = known_needed(STATED_LEVEL) + 1
    if arms.is_empty():
        most = max(analysis.groups["n_known"].drop_nulls())
        detail = f"It takes {needed} for an arm on one dataset, and the most here is {most}."
        return Finding("coverage", "There are too few known answers to check calibration.", detail)
    anchored, paper = (_range(arms, f"{method}_coverage", whole_percent) for method in COMPARED_METHODS)
    detail = f"That is the anchored method, on held-out questions; the paper's method covers {paper}."
    ratio = pl.col("anchored_widening") / pl.col("paper_widening")
    if width := analysis.groups.select(ratio.filter(ratio.is_finite()).median()).item():
        detail += f" Anchored intervals are typically {whole_percent(width)} as wide as the paper's."
    whole = (pl.col("calibrated_lower") <= pl.col("min")) & (pl.col("calibrated_upper") >= pl.col("max"))
    bounded = pl.col("value").is_not_null() & ~pl.col("insufficient")
    if (share := analysis.calibrated.select(whole.fill_null(False).filter(bounded).mean()).item()) >= 0.05:
        detail += f" But {whole_percent(share)} of them span every possible value, and so say nothing."
    judged = analysis.groups.drop_nulls("beats_baseline")
    if (useless := judged.filter(~pl.col("beats_baseline"))).height:
        detail += (
            f" In {useless.height} of {counted(judged.height, 'group')} (one arm on one dataset), the known "
            f"answers alone, with no model, give intervals at least as narrow: on "
            f"{listed(useless['dataset'].unique(maintain_order=True).to_list())}."
        )
    if small := analysis.arms["insufficient"].sum():
        detail += f" Left out: {counted(int(small), 'group')} with fewer than {needed} known answers."
    return Finding("coverage", f"After calibration, the intervals cover {anchored}.", detail)


def _cost(analysis: Analysis) -> Iterator[Finding]:
    totals, spent = analysis.totals, analysis.answers.spent_usd
    if totals["cost_usd"] is None or not totals["answers"]:
        if analysis.answers.study and totals["answers"]:
            yield Finding("cost", "The cost is unknown.", "No model has a known price. A spec can state one.")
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
    """As in "25% lower (95% CI −40% to −10%; corrected p = 0.003)"."""
    test, size = f"corrected {p_equals(comparison['p_holm'])}", comparison["change"]
    if comparison["change_lower"] is not None:
        test = f"95% CI {span(comparison['change_lower'], comparison['change_upper'], change)}; {test}"
    if comparison["mean_after"] == comparison["mean_before"]:
        return f"the same ({test})"
    if size is None:
        return f"up from zero ({test})"
    if size >= 10:
        return f"{number(size + 1)} times as high ({test})"
    return f"{whole_percent(abs(size))} {'lower' if size < 0 else 'higher'} ({test})"


def _range(arms: pl.DataFrame, column: str, form: Format) -> str:
    low, high = _extremes(arms, column)
    return span(low[column], high[column], form)


def _extremes(arms: pl.DataFrame, column: str) -> tuple[Row, Row]:
    ordered = arms.drop_nulls(column).sort(column, maintain_order=True)
    return ordered.row(0, named=True), ordered.row(-1, named=True)
