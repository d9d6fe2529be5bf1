"""The closed forms against independent oracles, and the table that `calibrate` returns."""

import math

import numpy as np
import polars as pl
import pytest
from crepes import ConformalRegressor
from polars.testing import assert_frame_equal

from stats.conformal import METHODS, calibrate, combine, diagnose, evaluate_splits, known_needed
from stats.conformal.linear import Effect, LinearModel
from tests.calibration.domains import hide, simulate

BOUNDS = ["calibrated_lower", "calibrated_upper"]
each_method = pytest.mark.parametrize("method", METHODS)


def bounds(table, question_id):
    return table.filter(question_id=question_id).select(BOUNDS).row(0)


@pytest.mark.filterwarnings("ignore:the no. of calibration examples")
@pytest.mark.parametrize("n", [5, 18, 19, 20, 38, 39, 40, 59, 300])
def test_paper_agrees_with_crepes(n):
    answers = (
        simulate(n + 6, seed=n).drop("min", "max", "kind").with_columns(w=pl.col("upper") - pl.col("lower"))
    )
    known, new = answers[:n], answers[n:]
    oracle = ConformalRegressor().fit(
        (known["truth"] - known["value"]).to_numpy(), sigmas=known["w"].to_numpy()
    )
    expected = oracle.predict_int(new["value"].to_numpy(), sigmas=new["w"].to_numpy(), confidence=0.95)
    ours = calibrate(hide(answers, new["question_id"]), method="paper")[n:]
    assert ours.select(BOUNDS).to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(("level", "n", "k"), [(0.9, 9, 9), (0.9, 19, 18), (0.8, 14, 12), (0.07, 99, 7)])
def test_the_rank_is_exact_where_floating_point_is_not(level, n, k):
    answers = pl.DataFrame({"value": 0, "lower": -0.5, "upper": 0.5, "truth": [*range(1, n + 1), None]})
    assert bounds(calibrate(answers, method="paper", level=level), str(n)) == pytest.approx((-k, k))


@pytest.mark.parametrize(("n", "level"), [(19, 0.95), (30, 0.95), (45, 0.9), (12, 0.5)])
def test_the_closed_form_matches_brute_force(n, level):
    rng = np.random.default_rng(n)
    family = rng.integers(6, size=n + 1)
    effects = [Effect(rng.normal(0, 2, (n + 1, 2)), group) for group in (family, family // 3, family * 0)]
    residual = 3 * rng.standard_t(3, n + 1)
    low, high = LinearModel(residual, effects).bounds(np.arange(n)[None], np.array([[n]]), level)

    inverse = np.linalg.inv(np.eye(n + 1) + sum(f @ f.T * (g[:, None] == g) for f, g in effects))
    grid = np.arange(-150, 150, 0.01)
    candidates = np.column_stack([np.tile(residual[:n], (len(grid), 1)), grid])
    scores = abs(candidates @ inverse) / np.sqrt(np.diag(inverse))
    accepted = grid[scores[:, n] <= np.sort(scores[:, :n])[:, math.ceil((n + 1) * level) - 1]]
    assert (low.item(), high.item()) == pytest.approx((accepted.min(), accepted.max()), abs=0.011)


def test_without_templates_anchored_is_split_conformal():
    answers = simulate(31).select("question_id", "value", "lower", "upper", "truth")
    value, lower, upper, truth = answers.drop("question_id").to_numpy().T
    scale = upper - lower + 0.25 * abs(value)
    reach = (abs(truth - value) / scale)[1:].max() * scale[0]
    assert bounds(calibrate(answers), "q0000") == pytest.approx((value[0] - reach, value[0] + reach))


@each_method
@pytest.mark.parametrize("pool", [False, True])
def test_a_known_question_gets_the_interval_that_it_would_get_if_unknown(method, pool):
    answers = simulate(42, arms=3 if pool else 1)
    together = calibrate(answers, method=method, pool=pool)
    for question in together["question_id"][:6]:
        alone = calibrate(hide(answers, [question]), method=method, pool=pool)
        assert bounds(together, question) == pytest.approx(bounds(alone, question))


@each_method
@pytest.mark.parametrize("questions", [80, 600])
def test_row_order_and_other_groups_change_nothing(method, questions):
    answers = hide(simulate(questions, datasets=2, arms=2, rounded=True), ["q0003", "q0007"])
    shuffled = answers.sample(fraction=1, shuffle=True, seed=1)
    for pool in (False, True):
        expected = calibrate(answers, method=method, pool=pool)
        assert_frame_equal(calibrate(shuffled, method=method, pool=pool), expected, check_exact=True)
        alone = calibrate(answers.filter(dataset="d1"), method=method, pool=pool)
        assert_frame_equal(alone, expected.filter(dataset="d1"))
    assert_frame_equal(*(evaluate_splits(table, method=method, splits=3) for table in (answers, shuffled)))


@each_method
def test_too_few_known_answers_give_the_whole_support(method):
    answers = simulate(20)
    enough = calibrate(hide(answers, ["q0000"]), method=method)
    assert enough["insufficient"].to_list() == [False] + [True] * 19
    assert all(map(math.isfinite, bounds(enough, "q0000")))

    too_few = calibrate(hide(answers, ["q0000", "q0001"]), method=method)
    assert set(too_few.select("kind", *BOUNDS).rows()) == {("percent", 0, 100), ("number", 0, math.inf)}
    advice = diagnose(too_few).row(0, named=True)
    assert (advice["more_needed"], advice["possible_level"], advice["coverage"]) == (1, 18 / 19, None)
    assert not calibrate(answers[:19], method=method, level=advice["possible_level"])["insufficient"].any()
    assert [known_needed(level) for level in (0.5, 0.8, 0.9, 0.95, 0.99)] == [1, 4, 9, 19, 99]


def test_repeats_then_arms_are_combined_by_median():
    answers = pl.DataFrame(
        {
            "question_id": "q",
            "arm": ["a", "a", "a", "a", "b", "c"],
            "outcome": ["ok", "ok", "ok", "truncated", "ok", "ok"],
            "value": [10, 12, 11_000, 5, 20, 40],
        }
    ).with_columns(lower=pl.col("value") - 1, upper=pl.col("value") * 2)
    columns = ["arm", "n_answers", "value", "lower", "upper"]
    assert combine(answers).select(columns).row(0) == ("a", 3, 12, 11, 24)
    assert combine(answers, pool=True).select(columns).rows() == [("pooled", 5, 20, 19, 40)]


@each_method
@pytest.mark.parametrize("pool", [False, True])
def test_a_question_with_no_valid_answer_keeps_its_row_and_calibrates_nothing(method, pool):
    answers = simulate(25).with_columns(outcome=pl.Series(["declined"] + ["ok"] * 24))
    table = calibrate(answers, method=method, pool=pool)
    assert table.select("n_answers", "value", *BOUNDS).row(0) == (0, None, None, None)
    assert_frame_equal(table[1:], calibrate(answers[1:], method=method, pool=pool))
    assert diagnose(table).select("n_questions", "n_unanswered", "n_known").row(0) == (25, 1, 24)
    nothing = calibrate(answers[:1], method=method, pool=pool)
    assert diagnose(nothing).select("n_known", "more_needed").row(0) == (0, 19)


def test_in_the_papers_method_zero_width_scores_zero_if_exact_and_else_infinity():
    exact = pl.DataFrame({"value": 5, "lower": [5] * 19 + [4, 5], "upper": 5, "truth": [5] * 19 + [None] * 2})
    assert (
        calibrate(exact, method="paper").filter(pl.col("truth").is_null()).select(BOUNDS).rows()
        == [(5, 5)] * 2
    )
    missed = calibrate(exact.with_columns(truth=pl.col("truth") + 1), method="paper")
    assert bounds(missed, "19") == bounds(missed, "20") == (-math.inf, math.inf)


@pytest.mark.parametrize("number", [0, 1e-320, 1e-200, -3, 1e200, 1.7e308])
def test_anchored_is_finite_on_zero_widths_and_extreme_values(number):
    answers = simulate(40).drop("min", "max")
    odd = pl.int_range(pl.len()) % 5 == 0
    answers = answers.with_columns(
        pl.when(odd).then(number).otherwise(name).alias(name) for name in ("value", "lower", "upper")
    )
    assert np.isfinite(calibrate(answers).select(BOUNDS).to_numpy()).all()


@pytest.mark.parametrize("spread", [0.1, 1.0])
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_a_unit_slip_barely_widens_the_other_intervals(spread, factor):
    clean = simulate(30, datasets=50, spread=spread)
    slip = pl.when(question_id="q0000", kind="number").then(factor).otherwise(1)
    slipped = clean.with_columns(pl.col("value", "lower", "upper") * slip)
    before, after = (diagnose(calibrate(table))["width"].quantile(0.9) for table in (clean, slipped))
    assert after < 1.5 * before


@pytest.mark.parametrize("spread", [0.1, 0.5, 1.5])
def test_anchored_is_narrower_than_the_paper_however_far_subgroups_differ(spread):
    answers = simulate(31, datasets=100, spread=spread)
    ours, papers = (diagnose(calibrate(answers, method=method))["width"] for method in ("anchored", "paper"))
    assert (ours / papers).median() < 1


def test_a_change_of_unit_or_sign_carries_through():
    answers = simulate(40).drop("min", "max", "kind")
    mirrored = answers.with_columns(pl.col("value", "lower", "upper", "truth") * -1e6)
    mirrored = mirrored.rename({"lower": "upper", "upper": "lower"})
    expected = calibrate(answers).select(BOUNDS[::-1]).to_numpy() * -1e6
    assert calibrate(mirrored).select(BOUNDS).to_numpy() == pytest.approx(expected)


def test_pooling_learns_which_arm_to_trust():
    answers = simulate(100, arms=3, spread=1.0)
    shift = pl.when(arm="m0").then(pl.col("truth") - pl.col("value")).otherwise(0)
    answers = answers.with_columns(pl.col("value", "lower", "upper") + shift)
    learnt, medians = calibrate(answers, pool=True), calibrate(combine(answers, pool=True))
    assert diagnose(learnt)["width"].item() < 0.85 * diagnose(medians)["width"].item()


def test_the_baseline_tells_a_useful_model_from_a_useless_one():
    useful = simulate(80, spread=1.0)
    useless = useful.with_columns(simulate(80, spread=0.1)["truth"])
    assert diagnose(calibrate(useful))["beats_baseline"].item() is True
    assert diagnose(calibrate(useless))["beats_baseline"].item() is False


def test_splits_report_the_papers_widening_and_flag_small_groups():
    errors = pl.DataFrame({"value": 10, "lower": 9, "upper": 11, "truth": [13, 7] * 50})
    answers = pl.concat(
        [errors.with_columns(dataset=pl.lit("a")), errors[:60].with_columns(dataset=pl.lit("b"))]
    )
    large, small = evaluate_splits(answers, method="paper").rows(named=True)
    assert (large["n_calibration"], large["n_test"], large["raw_coverage"], large["coverage"]) == (
        30,
        70,
        0,
        1,
    )
    assert (large["widening"], large["width"]) == pytest.approx((3, 0.6))
    assert (small["n_calibration"], small["insufficient"], small["coverage"]) == (18, True, None)


@pytest.mark.parametrize("absurd", [(1e308, -1e308, 1.7e308), (1e-320, 0.0, 1e-320)])
def test_one_answer_at_the_edge_of_floats_leaves_the_others_their_intervals(absurd):
    rows = [(50.0, 48.0, 52.0, 50.0 + n % 5) for n in range(45)] + [(*absurd, 50.0), (50.0, 48.0, 52.0, None)]
    table = calibrate(pl.DataFrame(rows, schema=["value", "lower", "upper", "truth"], orient="row"))
    assert table.filter(pl.col("truth").is_null()).select(BOUNDS).row(0) == pytest.approx((46, 54))


def test_a_constant_answer_does_not_beat_the_baseline_on_truths_that_logs_fit_badly():
    truths = np.linspace(100, 9000, 30)
    answers = pl.DataFrame({"truth": truths, "value": 8.0, "lower": 7.0, "upper": 9.0, "min": 0.0})
    ratio = diagnose(calibrate(answers.with_columns(template=pl.lit("summit"))))["baseline_ratio"].item()
    assert ratio == pytest.approx(1, abs=0.05)
