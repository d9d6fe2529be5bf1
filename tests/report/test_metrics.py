import math

import numpy as np
import polars as pl
import pytest
import scoringrules
from scipy import stats

from benchmarks.simulated_answers import SimulatedArm, simulate
from stats.fifty import against_fifty, clear_sides, share_answers
from stats.likelihood import nll_spread, with_nll
from stats.metrics import score, summarise
from stats.overconfidence import with_overconfidence

INF = math.inf


def answers(*rows, **columns):
    """Rows of value, lower, upper and truth."""
    names = ["value", "lower", "upper", "truth"]
    table = pl.DataFrame(rows, dict.fromkeys(names, pl.Float64), orient="row")
    defaults = {"dataset": "d", "arm": "a", "outcome": "ok", "kind": "percent", "min": 0.0, "max": 100.0}
    return table.with_columns(
        **{name: pl.lit(value) for name, value in defaults.items()},
        question_id=pl.int_range(pl.len()).cast(pl.String),
        n=pl.lit(None, pl.Int64),
        cost_usd=pl.lit(None, pl.Float64),
    ).with_columns(**{name: pl.Series(values) for name, values in columns.items()})


@pytest.fixture(scope="module")
def scored():
    return with_nll(score(simulate([SimulatedArm("a")], 60, datasets=2)))


def test_the_worked_example():
    row = with_nll(score(answers((30, 24, 36, 40)))).row(0, named=True)
    expected = {"ape": 0.25, "sharpness": 0.4, "winkler": 172, "interval_score": 4.3, "nll": 7.374}
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert (row["covered"], row["nll_family"]) == (False, "gaussian")
    assert with_nll(answers((30, 24, 36, 40), n=[10]))["nll"][0] == pytest.approx(1.609, abs=1e-3)


def test_interval_score_agrees_with_scoringrules(scored):
    truth, lower, upper = (scored[name].to_numpy() for name in ("truth", "lower", "upper"))
    expected = scoringrules.interval_score(truth, lower, upper, 0.05)
    assert scored["winkler"].to_numpy() == pytest.approx(expected)
    assert scored["interval_score"].to_numpy() == pytest.approx(np.minimum(expected / truth, 100))


def test_gaussian_nll_agrees_with_scoringrules(scored):
    rows = scored.filter(kind="number")
    sigma = (rows["upper"] - rows["lower"]).to_numpy() / 3.919928
    expected = scoringrules.logs_normal(rows["truth"].to_numpy(), rows["value"].to_numpy(), sigma)
    assert set(rows["nll_family"]) == {"gaussian"}
    assert rows["nll"].to_numpy() == pytest.approx(expected)


def test_binomial_nll_agrees_with_scipy(scored):
    rows = scored.filter(kind="percent")
    expected = -stats.binom.logpmf(np.round(rows["truth"] * 8), 800, rows["value"] / 100)
    assert set(rows["nll_family"]) == {"binomial"}
    assert rows["nll"].to_numpy() == pytest.approx(expected)


def test_summaries_agree_with_numpy(scored):
    v, low, high, y = (scored[name].to_numpy() for name in ("value", "lower", "upper", "truth"))
    row = summarise(scored, "arm").row(0, named=True)
    assert row["mdape"] == pytest.approx(100 * np.median(abs(v - y) / y))
    assert row["coverage"] == pytest.approx(np.mean((low <= y) & (y <= high)))
    assert row["sharpness"] == pytest.approx(np.median((high - low) / v))
    quartiles = nll_spread(scored, "arm").select("nll_gaussian_q1", "nll_gaussian", "nll_gaussian_q3").row(0)
    assert quartiles == pytest.approx(np.quantile(scored.filter(kind="number")["nll"], [0.25, 0.5, 0.75]))


def test_the_honest_interval_has_the_best_mean_score():
    arms = [SimulatedArm(f"{stated}", noise=0.2, stated=stated) for stated in (0.1, 0.2, 0.4)]
    means = summarise(score(simulate(arms, 2000)), "arm").sort("interval_score")
    assert means["arm"][0] == "0.2"


def test_zeros_are_scored_and_counted():
    scored = with_nll(score(answers((0, 0, 0, 0), (5, 5, 5, 0), (9, 1, 2, 10), (5, 0, 10, 10))))
    assert scored["ape"].to_list() == [0, INF, 0.1, 0.5]
    assert scored["covered"].to_list() == [True, False, False, True]
    assert scored["nll"].to_list()[:2] == [-INF, INF]
    assert scored["interval_score"].to_list() == [0, 20, 32.1, 1]  # a truth of 0 borrows the scale 10
    counts = summarise(scored).select("zero_width", "zero_value", "outside_own_interval", "mdape")
    assert counts.row(0) == pytest.approx((2, 1, 1, 30))


def test_a_negative_truth_gives_positive_errors():
    row = score(answers((-30, -36, -24, -40), kind=["number"])).row(0, named=True)
    assert (row["ape"], row["sharpness"], row["interval_score"]) == pytest.approx((0.25, 0.4, 4.3))


def test_a_unit_slip_is_capped_and_counted():
    scored = score(answers((120_000, 100_000, 140_000, 120)))
    assert summarise(scored).select("interval_score", "capped").row(0) == (100, 1)


def test_failed_calls_enter_no_rate():
    nothing = (None, None, None, 10)
    outcomes = ["ok", "declined", "truncated", "unreadable", "failed"]
    table = answers((9, 8, 11, 10), *[nothing] * 4, outcome=outcomes, cost_usd=[0.1, 0.1, 0.4, None, None])
    row = summarise(score(table)).select(
        "answers", "failed", "invalid_share", "coverage", "cost_usd", "unpriced"
    )
    assert row.row(0) == pytest.approx((4, 1, 0.75, 1, 0.6, 1))


def test_a_growth_rate_is_not_a_share():
    growth = answers((3, 1, 5, 2), min=[-100.0], n=[500])
    assert with_nll(growth)["nll_family"][0] == "gaussian"
    assert share_answers(growth).is_empty()


def test_binomial_nll_is_finite_at_0_and_100():
    assert with_nll(answers((0, 0, 1, 5), (100, 99, 100, 5), n=[100, 100]))["nll"].is_finite().all()


def test_wins_ties_and_losses_against_fifty():
    rows = [
        (value, 0, 100, truth) for value, truth in ((35, 40), (30, 40), (50, 40), (20, 40), (9, 10), (5, 70))
    ]
    table = against_fifty(share_answers(answers(*rows)))
    shown = table.filter(scope="truth").select("group", "win", "tie", "loss", "median_value", "low")
    assert shown.rows() == [
        ("under 20%", 1, 0, 0, 9, 1),
        ("20% to 50%", 0.25, 0.5, 0.25, 32.5, 0.75),
        ("over 50%", 0, 0, 1, 5, 1),
    ]


def test_a_lean_to_low_values_is_found_only_where_it_is():
    honest = share_answers(simulate([SimulatedArm("a")], 60, datasets=200)).partition_by("dataset")
    assert sum("low" in clear_sides(study) for study in honest) <= 9
    assert clear_sides(honest[0].with_columns(pl.col("value") * 0.7))["low"] == "above"
    assert clear_sides(honest[0].with_columns(value="truth")) == {"edge": "above"}


def test_overconfidence_is_a_corrected_binomial_test():
    arms = pl.DataFrame({"coverage": [0.75, 0.9, None], "questions": [20, 20, None]})
    tested = with_overconfidence(arms)
    p = stats.binomtest(15, 20, 0.95, alternative="less").pvalue
    assert tested["coverage_p_holm"][0] == pytest.approx(3 * p)
    assert tested["overconfident"].to_list() == [True, False, False]
