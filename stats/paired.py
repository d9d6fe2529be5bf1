"""Comparisons of arms question by question, which the paper's unpaired tests forgo."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stats.bootstrap import ratio_interval
from stats.design import Factor, ladders, matched_pairs
from stats.metrics import quantile
from stats.rank_tests import Sample, friedman, holm, wilcoxon

ALPHA = 0.05
MEASURES = ("interval_score", "relative_error")
_COMPARISON = {
    "questions": pl.Int64,
    **dict.fromkeys(("mean_before", "mean_after", "change", "change_lower", "change_upper"), pl.Float64),
    **dict.fromkeys(("wins", "ties", "losses"), pl.Int64),
    **dict.fromkeys(("rank_biserial", "p"), pl.Float64),
}


def per_question(scored: pl.DataFrame) -> pl.DataFrame:
    """One row per arm and question with a scored answer: `MEASURES` averaged over its repeats.

    `abs_error` is their median, and `key` numbers the questions.
    """
    question = ("dataset", "question_id")
    return (
        scored.select("arm", *question, *MEASURES, "abs_error")
        .drop_nulls("interval_score")
        .group_by("arm", *question)
        # Rounding keeps the order of a sum from breaking a tie.
        .agg(pl.col(MEASURES).mean().round(12), quantile(pl.col("abs_error")))
        .sort(*question, "arm")
        .with_columns(key=pl.struct(question).rle_id())
    )


def side_by_side(questions: pl.DataFrame, pairs: pl.DataFrame, *measures: str) -> pl.DataFrame:
    """For each pair and `measure`, the questions that both arms answered, with their values `a` and `b`."""
    rows = questions.with_row_index("row")
    matched = pairs.join(
        rows.select("dataset", "key", before="arm", a="row"), on="before", maintain_order="left_right"
    ).join(rows.select("key", after="arm", b="row"), on=["after", "key"], maintain_order="left")
    return pl.concat(
        matched.with_columns(
            measure=pl.lit(name), a=questions[name][matched["a"]], b=questions[name][matched["b"]]
        )
        for name in measures
    )


def compare(sides: pl.DataFrame, by: Sequence[str], *, seed: int = 0) -> pl.DataFrame:
    """Per group of `side_by_side`'s rows, how `b` differs from `a`.

    `change` is mean(b) / mean(a) - 1, with a 95% interval over questions: means of 8 and 6 give -0.25.
    `wins` counts the questions where b is lower, and `p` is from Wilcoxon's signed-rank test.
    """
    groups = sides.group_by(*by, maintain_order=True).agg("a", "b")
    rows = [_compare(a.to_numpy(), b.to_numpy(), seed) for a, b in zip(groups["a"], groups["b"], strict=True)]
    return groups.select(*by).hstack(pl.DataFrame(rows, _COMPARISON, orient="row"))


def with_verdicts(comparisons: pl.DataFrame, tests: int = 0) -> pl.DataFrame:
    """Adds `p_holm`, corrected over all rows (or over `tests`, if more), and a `verdict` on `b`.

    It is "better" or "worse" only if the corrected test is significant and the interval of the change lies
    wholly on the same side. Ranks alone would favour an arm that wins small and often, and loses big.
    """
    significant, ranks = pl.col("p_holm") < ALPHA, pl.col("rank_biserial")
    rose = (pl.col("change_lower") > 0) | (pl.col("mean_before") == 0)
    return comparisons.with_columns(p_holm=holm(comparisons["p"].to_numpy(), tests)).with_columns(
        verdict=pl.when(significant & (ranks < 0) & (pl.col("change_upper") < 0))
        .then(pl.lit("better"))
        .when(significant & (ranks > 0) & rose)
        .then(pl.lit("worse"))
        .otherwise(pl.lit("unclear"))
    )


def factor_effects(
    questions: pl.DataFrame, arms: pl.DataFrame, factor: Factor, *, seed: int = 0
) -> pl.DataFrame:
    """What more size, more effort or search does to each of `MEASURES`, with verdicts corrected together.

    `scope` is "pair" for two matched arms. "group" compares the ends of all ladders of a family or model,
    and "overall" those of every ladder; each first averages its pairs within a question. The overall tests
    get half of the 5% error rate, so that many pairs do not drown them, and the others share the rest.
    """
    sides = side_by_side(questions, matched_pairs(arms, factor), *MEASURES)

    def pooled(*by: str) -> pl.DataFrame:
        means = sides.filter("ends").group_by(*by, "key", maintain_order=True).agg(pl.col("a", "b").mean())
        return compare(means.with_columns(pl.col("a", "b").round(12)), by, seed=seed)

    scopes = {
        "overall": pooled("measure"),
        "group": pooled("measure", "group"),
        "pair": compare(sides, ["measure", "group", "before", "after"], seed=seed),
    }
    effects = pl.concat(
        (table.with_columns(scope=pl.lit(scope)) for scope, table in scopes.items()), how="diagonal"
    ).select(pl.lit(factor).alias("factor"), "scope", "group", "before", "after", "measure", *_COMPARISON)
    # A pool of one repeats the test below it, and must not be counted twice in the correction.
    same_test = ["measure", "questions", "mean_before", "mean_after", "p"]
    distinct = effects.unique(same_test, maintain_order=True)
    overall, rest = distinct.filter(scope="overall"), distinct.filter(pl.col("scope") != "overall")
    shares = 2 if rest.height else 1
    judged = pl.concat(with_verdicts(part, shares * part.height) for part in (overall, rest))
    return effects.join(judged.select(*same_test, "p_holm", "verdict"), on=same_test, maintain_order="left")


def common_questions(questions: pl.DataFrame, arms: Sequence[str]) -> pl.DataFrame:
    """The rows of `per_question` for these arms, on the questions that all of them answered."""
    return questions.filter(pl.col("arm").is_in(arms)).filter(pl.len().over("key") == len(arms))


def friedman_by_effort(questions: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """Friedman's test of the interval score across each model's efforts, on the questions they share."""
    rows = []
    rungs = ladders(arms, "effort").select("arm", "model", "ladder")
    answered = questions.join(rungs, on="arm", maintain_order="left").partition_by("ladder", as_dict=True)
    for number, ladder in rungs.partition_by("ladder", as_dict=True).items():
        shared = common_questions(answered.get(number, questions.clear()), ladder["arm"].to_list())
        if shared.height:
            blocks = shared["interval_score"].to_numpy().reshape(-1, ladder.height)
            rows.append((", ".join(ladder["arm"]), ladder["model"][0], len(blocks), *friedman(blocks)))
    schema = {"arms": pl.String, "model": pl.String, "questions": pl.Int64}
    tests = pl.DataFrame(
        rows, schema | dict.fromkeys(("statistic", "p", "kendall_w"), pl.Float64), orient="row"
    )
    return tests.with_columns(p_holm=holm(tests["p"].to_numpy()))


def _compare(a: Sample, b: Sample, seed: int) -> tuple[float | None, ...]:
    mean_a, mean_b = float(a.mean()), float(b.mean())
    ratios = (mean_b / mean_a if mean_a else None, *ratio_interval(b, a, seed))
    changes = (None if ratio is None else ratio - 1 for ratio in ratios)
    counts = (int(np.sum(outcome)) for outcome in (b < a, b == a, b > a))
    test = wilcoxon(b - a)
    return len(a), mean_a, mean_b, *changes, *counts, test.effect, test.p
