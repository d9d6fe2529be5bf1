"""The guarantee, by simulation: coverage is k / (n + 1), whatever the distribution."""

import polars as pl
import pytest

from stats.conformal import METHODS, calibrate, evaluate_splits, linear
from tests.calibration.domains import hide, simulate

each_method = pytest.mark.parametrize("method", METHODS)
COVERED = pl.col("truth").is_between("calibrated_lower", "calibrated_upper")


def assert_coverage_of_new_questions(answers, n, expected, **options):
    """Each dataset calibrates on its first n questions; the tolerance is 3.5 standard errors."""
    new = [name for name in answers["question_id"].unique() if name >= f"q{n:04}"]
    truths = answers.select("dataset", "question_id", "truth").unique()
    table = calibrate(hide(answers, new), **options).filter(pl.col("truth").is_null()).drop("truth")
    rates = table.join(truths, on=["dataset", "question_id"]).group_by("dataset").agg(COVERED.mean())["truth"]
    assert rates.mean() == pytest.approx(expected, abs=3.5 * rates.std() / len(rates) ** 0.5)


@each_method
@pytest.mark.parametrize(("n", "level", "k"), [(19, 0.95, 19), (30, 0.95, 30), (12, 0.7, 10)])
def test_new_questions_are_covered_k_in_n_plus_one_times(method, n, level, k):
    answers = simulate(n + 20, datasets=800, spread=0.3 if n == 30 else 1.0, seed=n)
    assert_coverage_of_new_questions(answers, n, k / (n + 1), method=method, level=level)


def test_pooled_questions_are_covered_k_in_n_plus_one_times():
    assert_coverage_of_new_questions(simulate(40, datasets=600, arms=4), 20, 19 / 21, level=0.9, pool=True)


@each_method
@pytest.mark.parametrize("pool", [False, True])
def test_leave_one_out_covers_k_of_every_n_known_questions(method, pool):
    table = calibrate(simulate(47, datasets=40, arms=2), method=method, level=0.8, pool=pool)
    counts = table.group_by("dataset", "arm").agg(COVERED.sum())["truth"]
    assert set(counts) == {38}


@each_method
def test_ties_and_zero_widths_never_lower_coverage(method):
    rounded = (
        simulate(40, datasets=150, spread=0.1, rounded=True)
        .filter(template="t0")
        .with_columns(pl.col("value", "lower", "upper", "truth") / 10 + 0.7)
    )
    assert (rounded["lower"] == rounded["upper"]).any()
    rates = calibrate(rounded, method=method, level=0.7).group_by("dataset").agg(COVERED.mean())["truth"]
    assert rates.min() >= 0.7


def test_the_split_form_for_large_groups_keeps_the_guarantee(monkeypatch):
    monkeypatch.setattr(linear, "FULL_LIMIT", 0)
    answers = simulate(56, datasets=800)  # 36 known answers: folds of 12
    assert_coverage_of_new_questions(answers, 36, 11 / 13, level=0.8)
    known = calibrate(answers.filter(pl.col("question_id") < "q0036"), level=0.8)
    assert known.select(COVERED.mean()).item() == pytest.approx(10 / 12)


def test_the_split_form_is_as_narrow_as_the_full_one():
    answers = simulate(linear.FULL_LIMIT + 1, datasets=10, spread=0.3)
    width = ((pl.col("calibrated_upper") - pl.col("calibrated_lower")) / pl.col("value")).median()
    split, full = (calibrate(table).select(width).item() for table in (answers, hide(answers, ["q0000"])))
    assert split == pytest.approx(full, rel=0.05)


@each_method
def test_the_mean_over_splits_is_the_guarantee(method):
    splits = evaluate_splits(simulate(100, datasets=3), method=method, splits=400)
    assert splits["coverage"].to_list() == pytest.approx([30 / 31] * 3, abs=0.007)
    assert (splits["coverage_low"] < 0.93).all()
    assert (splits["coverage_high"] == 1).all()
