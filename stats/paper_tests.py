"""The paper's significance tests (IV-B, IV-D, IV-E), run as it runs them: every row counts as independent.

Rows are not independent, so these p-values are for comparison with the paper. `stats.paired` has the tests
to rely on.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from stats.design import ladders, matched_pairs
from stats.metrics import quantile
from stats.paired import side_by_side
from stats.rank_tests import Result, Sample, kruskal_wallis, mann_whitney, spearman, wilcoxon

_MEASURES = ("nll", "covered", "sharpness", "abs_error")
_TESTS = {
    **dict.fromkeys(("test", "group", "compared", "measure"), pl.String),
    "answers": pl.Int64,
    **dict.fromkeys(("statistic", "p", "effect", "p_bonferroni"), pl.Float64),
}
_Row = tuple[str, str, str, str, int, float, float, float, float | None]


def thinking_rows(scored: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """The rows that the paper pools by effort: of thinking models, without search, at two efforts or more."""
    rungs = ladders(arms.filter(~pl.col("control") & ~pl.col("web_search")), "effort")
    return (
        scored.drop_nulls("nll")
        .select("arm", "dataset", "question_id", "nll_family", *_MEASURES)
        .join(rungs.select("arm", "ladder", "model", "variant", "effort", "effort_rank"), on="arm")
        .sort("effort_rank", "ladder")
    )


def effort_tests(thinking: pl.DataFrame) -> pl.DataFrame:
    """Tests of effort on `thinking_rows`.

    Pooled: Kruskal-Wallis on NLL, coverage and sharpness, and Spearman's trend in NLL and absolute error.
    Per model: Kruskal-Wallis on NLL, and Mann-Whitney for each two efforts, Bonferroni-corrected.
    """
    rows = list(_pooled_tests(thinking))
    for _, model in sorted(thinking.partition_by("ladder", as_dict=True).items()):
        rows += _model_tests(model)
    return pl.DataFrame(rows, _TESTS, orient="row")


def family_tests(scored: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """Mann-Whitney on NLL and coverage between two sizes of a family, pooled over the efforts of both.

    `smaller` and `larger` are each model's median NLL, or its coverage.
    """
    model = dict(arms.select("arm", "model").iter_rows())
    pairs = (
        matched_pairs(arms.filter(~pl.col("web_search")), "size")
        .group_by(
            "group", pl.col("before", "after").replace(model).name.prefix("model_"), maintain_order=True
        )
        .agg(pl.col("before", "after").unique())
    )
    known = scored.select("arm", "nll", "covered").drop_nulls()
    rows = []
    for family, small, large, *sides in pairs.iter_rows():
        a, b = (known.filter(pl.col("arm").is_in(side)) for side in sides)
        if a.is_empty() or b.is_empty():
            continue
        for measure, centre in (("nll", quantile(pl.col("nll"))), ("covered", pl.col("covered").mean())):
            samples = [_sample(side, measure) for side in (a, b)]
            test = _row(
                "Mann-Whitney", family, f"{small} → {large}", measure, samples, mann_whitney(*samples)
            )
            rows.append((*test, a.select(centre).item(), b.select(centre).item()))
    schema = _TESTS | {"smaller": pl.Float64, "larger": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row").drop("p_bonferroni")


def search_tests(questions: pl.DataFrame, arms: pl.DataFrame) -> pl.DataFrame:
    """Absolute error with search against without, on matched questions: overall, per model and per dataset.

    Gives both medians, the shares that search wins, ties and loses, and Wilcoxon's signed-rank test.
    """
    sides = side_by_side(questions, matched_pairs(arms, "search"), "abs_error")
    a, b = pl.col("a"), pl.col("b")
    scopes = {"overall": pl.lit("all"), "model": pl.col("group"), "dataset": pl.col("dataset")}
    table = pl.concat(
        sides.with_columns(scope=pl.lit(scope), group=group)
        .group_by("scope", "group")
        .agg(
            pairs=pl.len(),
            error_without=quantile(a),
            error_with=quantile(b),
            win=(b < a).mean(),
            tie=(b == a).mean(),
            loss=(b > a).mean(),
            differences=(b - a).fill_nan(0).round_sig_figs(12),
        )
        .sort("group")
        for scope, group in scopes.items()
    )
    tests = [wilcoxon(differences.to_numpy()) for differences in table["differences"]]
    schema = dict.fromkeys(("statistic", "p", "rank_biserial"), pl.Float64)
    return table.drop("differences").hstack(pl.DataFrame(tests, schema, orient="row"))


def _pooled_tests(thinking: pl.DataFrame) -> Iterator[_Row]:
    efforts = thinking.partition_by("effort_rank")
    if len(efforts) < 2:
        return
    for measure in ("nll", "covered", "sharpness"):
        samples = [_sample(effort, measure) for effort in efforts]
        yield _row("Kruskal-Wallis", "pooled", "all efforts", measure, samples, kruskal_wallis(samples))
    for measure in ("nll", "abs_error"):
        sample = _sample(thinking, measure)
        trend = spearman(_sample(thinking, "effort_rank"), sample)
        yield _row("Spearman", "pooled", "trend with effort", measure, [sample], trend)


def _model_tests(model: pl.DataFrame) -> Iterator[_Row]:
    name = " ".join(filter(None, model.select("model", "variant").row(0)))
    efforts = {part["effort"].sort()[0]: _sample(part, "nll") for part in model.partition_by("effort_rank")}
    if len(efforts) < 2:
        return
    samples = list(efforts.values())
    yield _row("Kruskal-Wallis", name, "all efforts", "nll", samples, kruskal_wallis(samples))
    pairs = list(combinations(efforts, 2))
    for less, more in pairs:
        samples = [efforts[less], efforts[more]]
        yield _row(
            "Mann-Whitney", name, f"{less} → {more}", "nll", samples, mann_whitney(*samples), len(pairs)
        )


def _row(
    test: str, group: str, compared: str, measure: str, samples: list[Sample], result: Result, tests: int = 0
) -> _Row:
    corrected = min(1.0, result.p * tests) if tests else None
    return test, group, compared, measure, sum(map(len, samples)), *result, corrected


def _sample(rows: pl.DataFrame, measure: str) -> Sample:
    return np.asarray(rows[measure].drop_nulls().cast(pl.Float64))
