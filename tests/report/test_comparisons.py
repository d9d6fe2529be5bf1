from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.simulated_answers import SimulatedArm as Arm
from benchmarks.simulated_answers import simulate
from stats import paper_tests
from stats.bootstrap import mean_intervals, ratio_interval
from stats.conformal import combine, evaluate_splits
from stats.design import describe_arms, matched_pairs
from stats.likelihood import with_nll
from stats.metrics import score
from stats.paired import compare, factor_effects, friedman_by_effort, per_question, with_verdicts
from stats.ranking import rank_arms
from stats.recalibration import calibration_by_arm, check_calibration

EFFORTS = ("low", "medium", "high")


def pairs(factor, *arms):
    return matched_pairs(describe_arms(simulate(arms, 1)), factor).select("before", "after").rows()


def effects(table, factor):
    return factor_effects(per_question(score(table)), describe_arms(table), factor)


def ranking(table):
    return rank_arms(per_question(score(table)))


def test_efforts_are_compared_in_their_order_and_only_when_all_else_matches():
    others = [Arm("m"), Arm("m", "max", variant="hot"), Arm("m", "max", web_search=True), Arm("n", "max")]
    assert pairs("effort", Arm("m", "high"), Arm("m", "none"), Arm("m", "low"), Arm("m", "odd"), *others) == [
        ("m:none", "m:low"),
        ("m:none", "m:high"),
        ("m:low", "m:high"),
    ]


def test_token_budgets_are_ordered_as_numbers_and_apart_from_names():
    assert pairs("effort", Arm("m", "16000"), Arm("m", "2000"), Arm("m", "high")) == [("m:2000", "m:16000")]


def test_sizes_and_search_are_compared_only_when_all_else_matches():
    small, large = (
        Arm(name, "low", model_family="f", model_size=size) for name, size in (("s", 8), ("l", 70))
    )
    arms = [large, small, replace(large, effort="high"), replace(small, web_search=True)]
    arms += [replace(large, variant="hot"), replace(large, model="x", model_family="g"), Arm("y", "low")]
    assert pairs("size", *arms) == [("s:low", "l:low")]
    assert pairs("search", *arms) == [("s:low", "s:low:search")]


@pytest.mark.parametrize(("noise", "verdict"), [(0.15, "better"), (0.6, "worse")])
@pytest.mark.parametrize(
    ("factor", "step"),
    [
        ("size", {"model": "n", "model_size": 2}),
        ("effort", {"effort": "high"}),
        ("search", {"web_search": True}),
    ],
)
def test_a_planted_effect_is_found(factor, step, noise, verdict):
    base = Arm("m", "low", model_family="f", model_size=1, noise=0.3, invalid=0.1)
    found = effects(simulate([base, replace(base, **step, noise=noise)], 100), factor)
    assert set(found["verdict"]) == {verdict}
    error = found.row(
        by_predicate=(pl.col("scope") == "pair") & (pl.col("measure") == "relative_error"), named=True
    )
    assert error["change"] + 1 == pytest.approx(noise / 0.3, rel=0.3)


def test_null_data_stay_at_the_nominal_rate_of_false_findings():
    arms = [Arm("m", effort, invalid=0.1) for effort in EFFORTS]
    design, many = describe_arms(simulate(arms, 1)), per_question(score(simulate(arms, 40, datasets=60)))
    studies = many.partition_by("dataset")
    assert (
        sum((factor_effects(study, design, "effort")["verdict"] != "unclear").any() for study in studies) <= 6
    )
    assert sum((rank_arms(study)["verdict"] == "worse").any() for study in studies) <= 6


def test_the_paired_p_value_is_uniform_on_null_data():
    random = np.random.default_rng(0)
    hardness = random.lognormal(size=16_000)
    sides = pl.DataFrame({name: hardness * random.lognormal(size=16_000) for name in "ab"})
    tests = compare(sides.with_columns(study=pl.int_range(pl.len()) // 40), ["study"])
    assert 0.025 < (tests["p"] < 0.05).mean() < 0.075


def test_winning_small_and_losing_big_is_not_called_better():
    sides = pl.DataFrame({"pair": 1, "a": np.ones(100), "b": [0.9] * 90 + [9.0] * 10})
    row = with_verdicts(compare(sides, ["pair"])).row(0, named=True)
    assert row["p_holm"] < 0.001
    assert (row["wins"], row["change"], row["verdict"]) == (90, pytest.approx(0.71), "unclear")


@pytest.mark.parametrize("n", [200, 5000])
def test_the_bootstrap_agrees_with_the_t_interval(n):
    sample = np.random.default_rng(0).normal(10, 1, n)
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert ratio_interval(sample, np.ones(n), 0) == pytest.approx(tuple(expected), abs=0.3 / n**0.5)


def test_copies_of_an_answer_do_not_narrow_an_interval():
    once = score(simulate([Arm("m")], 50))
    assert mean_intervals(pl.concat([once] * 4), "covered", ["arm"]).equals(
        mean_intervals(once, "covered", ["arm"])
    )


def test_on_complete_data_the_ranking_is_by_the_plain_mean():
    table = simulate([Arm("rough", noise=0.5), Arm("fine", noise=0.1), Arm("fair", noise=0.3)], 80)
    means = score(table).group_by("arm").agg(pl.col("interval_score").mean()).sort("interval_score")
    ranked = ranking(table)
    assert ranked["arm"].to_list() == ["fine", "fair", "rough"]
    assert ranked["score"].to_list() == pytest.approx(means["interval_score"].to_list())
    assert ranked["verdict"].to_list() == [None, "worse", "worse"]


def test_answering_only_the_easy_questions_does_not_win():
    good = score(simulate([Arm("good")], 100))
    picky = good.bottom_k(60, by="interval_score").with_columns(
        pl.col("interval_score") * 1.5, arm=pl.lit("picky")
    )
    assert picky["interval_score"].mean() < good["interval_score"].mean()
    ranked = rank_arms(per_question(pl.concat([good, picky])))
    assert ranked.select("arm", "common", "verdict").rows() == [("good", 60, None), ("picky", 60, "worse")]
    assert ranked["score"][1] / ranked["score"][0] == pytest.approx(1.5)


def test_an_arm_on_a_sample_does_not_shrink_the_common_questions():
    ranked = ranking(simulate([Arm("a"), Arm("b"), Arm("a", web_search=True, share_asked=0.25)], 100))
    assert ranked.select("rank", "common", "questions").rows() == [
        (1, 100, None),
        (2, 100, 100),
        (None, None, 25),
    ]


def test_arms_with_disjoint_questions_are_not_ranked_against_each_other():
    table = simulate([Arm("a"), Arm("b")], 30, datasets=2)
    ranked = ranking(table.filter((pl.col("arm") == "a") == (pl.col("dataset") == "simulated-1")))
    assert ranked.select("rank", "p").rows() == [(1, None), (None, None)]


@pytest.fixture(scope="module")
def study():
    small = [Arm("s", effort, model_family="f", model_size=1, thinking=True) for effort in EFFORTS]
    large = [Arm("l", effort, model_family="f", model_size=2, noise=0.2) for effort in ("low", "high")]
    apart = [Arm("s", "none"), Arm("s", "low", web_search=True, share_asked=0.5)]
    table = simulate([*small, *large, *apart], 60, datasets=2)
    return with_nll(score(table)), describe_arms(table)


def test_the_papers_effort_tests_agree_with_scipy(study):
    scored, arms = study
    thinking = scored.filter(pl.col("effort") != "none", ~pl.col("web_search"))
    own = [thinking.filter(model="s", effort=effort)["nll"] for effort in EFFORTS]
    trend = stats.spearmanr([EFFORTS.index(effort) for effort in thinking["effort"]], thinking["abs_error"])
    covered = [thinking.filter(effort=effort)["covered"].cast(float) for effort in EFFORTS]
    tests = paper_tests.effort_tests(paper_tests.thinking_rows(scored, arms))

    def result(**where):
        return tests.filter(**where).select("statistic", "p").row(0)

    assert result(group="pooled", measure="covered") == pytest.approx(tuple(stats.kruskal(*covered)))
    assert result(group="pooled", measure="abs_error") == pytest.approx(tuple(trend))
    assert result(group="s", test="Kruskal-Wallis") == pytest.approx(tuple(stats.kruskal(*own)))
    pair = tests.filter(group="s", compared="low → high").row(0, named=True)
    u, p = stats.mannwhitneyu(own[2], own[0])
    assert (pair["p"], pair["p_bonferroni"], pair["effect"]) == pytest.approx(
        (p, min(1, 3 * p), u / 7200 - 1)
    )


def test_the_papers_family_test_pools_only_shared_efforts(study):
    scored, arms = study
    shared = scored.filter(pl.col("effort").is_in(["low", "high"]), ~pl.col("web_search"))
    small, large = (shared.filter(model=model)["nll"] for model in "sl")
    row = paper_tests.family_tests(scored, arms).filter(measure="nll").select("smaller", "larger", "p").row(0)
    assert row == pytest.approx((small.median(), large.median(), stats.mannwhitneyu(small, large).pvalue))


def test_the_papers_search_test_uses_matched_questions(study):
    scored, arms = study
    both = scored.filter(arm="s:low").join(scored.filter(arm="s:low:search"), on="question_id")
    a, b = both["abs_error"], both["abs_error_right"]
    row = paper_tests.search_tests(per_question(scored), arms).filter(scope="overall")
    expected = (60, a.median(), b.median(), (b < a).mean(), stats.wilcoxon(a, b).pvalue)
    assert row.select("pairs", "error_without", "error_with", "win", "p").row(0) == pytest.approx(expected)


def test_friedman_lines_up_each_questions_answers(study):
    scored, arms = study
    columns = [scored.filter(arm=f"s:{effort}")["interval_score"] for effort in ("none", *EFFORTS)]
    row = friedman_by_effort(per_question(scored), arms).filter(model="s").select("statistic", "p").row(0)
    assert row == pytest.approx(tuple(stats.friedmanchisquare(*columns)))


def test_calibration_is_checked_by_the_best_means_that_a_group_allows():
    table = simulate([Arm("m")], 100, datasets=3)
    sizes = {"simulated-1": 100, "simulated-2": 20, "simulated-3": 19}
    combined = combine(pl.concat(table.filter(dataset=name).head(size) for name, size in sizes.items()))
    groups = check_calibration(combined, splits=20)
    split = evaluate_splits(combined, method="paper", splits=20)["coverage"][0]
    assert groups.select("basis", "paper_coverage").rows() == [
        ("splits", split),
        ("leave-one-out", 19 / 20),
        ("insufficient", None),
    ]
    arm = calibration_by_arm(groups).select("paper_coverage", "insufficient", "under_15").row(0)
    assert arm == pytest.approx(((100 * split + 19) / 120, 1, 2))
