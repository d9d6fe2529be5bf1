from dataclasses import replace

import polars as pl

from benchmarks.simulated_answers import SimulatedArm as Arm
from benchmarks.simulated_answers import paper_design, simulate
from harness.answers.schema import Answers
from harness.report.analysis import analyse
from harness.report.findings import findings
from harness.report.recommendations import recommendations


def told(table, **run):
    """The findings as headline: detail, and the advice as aspect: recommendation."""
    analysis = analyse(Answers(table, "study", **run))
    return {one.headline: one.detail for one in findings(analysis)}, dict(recommendations(analysis).rows())


def test_the_papers_design_gives_its_planted_findings():
    found, advice = told(simulate(paper_design(), 100, datasets=2))
    best, *headlines = found
    assert "-large:" in best
    assert best.endswith("its lead may be chance.")
    assert headlines[:3] == [
        "A larger model helped.",
        "More effort made no clear difference.",
        "Web search hurt.",
    ]
    assert "clearly helped alder, birch and cedar" in found["A larger model helped."]
    assert advice["Web search"].startswith("Leave search off")
    assert "not a proven winner" in advice["Model choice"]


def test_a_clear_lead_is_called_real():
    found, advice = told(simulate([Arm("fine", noise=0.1), Arm("rough", noise=0.5)], 60))
    assert "For the next, rough," in found["fine is the best arm, and its lead is real."]
    assert "clearly overconfident" in list(found)[1]
    assert advice["Model choice"] == "Use fine."


def test_honest_and_equal_arms_give_no_claims():
    found, advice = told(simulate([Arm("m", effort, noise=0.1) for effort in ("low", "high")], 60))
    assert list(found)[1:3] == [
        "More effort made no clear difference.",
        "The tests do not show overconfidence.",
    ]
    assert advice["Reasoning effort"] == "These data give no reason to pay for more effort."


def test_opposite_effects_are_not_called_a_help():
    noises = {("a", "low"): 0.1, ("a", "high"): 0.5, ("b", "low"): 0.5, ("b", "high"): 0.1}
    found, advice = told(simulate([Arm(*key, noise=noise) for key, noise in noises.items()], 60))
    detail = found["More effort had no consistent effect."]
    assert "clearly helped b." in detail
    assert "clearly hurt a." in detail
    assert advice["Reasoning effort"].startswith("It depends")


def test_an_unranked_arm_that_beats_the_leader_is_named():
    leader = Arm("a", noise=0.4)
    sampled = replace(leader, web_search=True, noise=0.05, share_asked=0.25)
    found, advice = told(simulate([leader, Arm("b", noise=1.5), sampled], 200))
    assert "clearly loses to a:search" in found["a is the best ranked arm, and its lead is real."]
    assert advice["Model choice"] != "Use a."


def test_an_effort_that_changes_nothing_is_pointed_out():
    table = simulate([Arm("m", "low"), Arm("m", "high")], 10).with_columns(
        reasoning_tokens=pl.lit(7, pl.Int64)
    )
    found, advice = told(table)
    assert "did not raise the median reasoning tokens of m." in " ".join(found.values())
    assert "the most here is 10" in found["There are too few known answers to check calibration."]
    assert "up to 9 more" in advice["Known answers"]


def test_an_unknown_price_is_not_taken_as_free():
    found, _ = told(simulate([Arm("a", usd_per_answer=0.5), Arm("b", usd_per_answer=None)], 4), spent_usd=3.0)
    detail = found["The answers cost at least $2.00."]
    assert "price of 4 answers is unknown" in detail
    assert "spent $3.00" in detail


def test_intervals_that_cover_by_spanning_everything_are_pointed_out():
    either_end = 100.0 * (pl.int_range(pl.len()) % 2)
    table = simulate([Arm("m")], 30).with_columns(value=50.0, lower=49.0, upper=51.0, truth=either_end)
    found, _ = told(table.with_columns(template=pl.lit(None, pl.String)))
    assert "100% of them span every possible value" in " ".join(found.values())
