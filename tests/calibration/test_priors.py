"""Fitted distributions, and the code that is written for them."""

import ast
import json
import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import harness
from harness.calibration.names import RAW, variable_names
from harness.errors import InputError
from stats.priors import fit_priors, frozen
from tests.calibration.domains import every_support, hide, simulate


def fit(lower, upper, least=None, most=None, level=0.95, value=None):
    value = (lower + upper) / 2 if value is None else value
    row = {"calibrated_lower": lower, "calibrated_upper": upper, "min": least, "max": most, "value": value}
    table = pl.DataFrame([row], dict.fromkeys(row, pl.Float64)).with_columns(level=level, insufficient=False)
    return fit_priors(table).row(0, named=True)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(
    ("lower", "upper", "least", "most", "family"),
    [
        (12, 31, 0, 100, "beta"),
        (0.001, 0.004, 0, 100, "beta"),
        (99.9, 99.99, 0, 100, "beta"),
        (2.5, 4.1, 1, 5, "beta"),
        (2e6, 9e8, 0, None, "gamma"),
        (-40, 250, -100, None, "gamma"),
        (2019.5, 2020.5, 0, None, "lognorm"),
        (-9, -2, None, 0, "weibull_max"),
        (-3e-9, 8e-9, None, None, "norm"),
    ],
)
def test_the_intervals_ends_are_the_priors_quantiles(lower, upper, least, most, family, level):
    prior = fit(lower, upper, least, most, level)
    distribution = frozen(prior)
    assert prior["family"] == family
    assert distribution.support() == (
        -math.inf if least is None else least,
        math.inf if most is None else most,
    )
    assert distribution.cdf([lower, upper]) == pytest.approx([(1 - level) / 2, (1 + level) / 2], abs=1e-7)
    assert (prior["fitted_lower"], prior["fitted_upper"]) == pytest.approx((lower, upper), rel=1e-5)


@pytest.mark.parametrize("value", [-5, 7, 85, 200])
@pytest.mark.parametrize(
    ("lower", "upper", "least", "most"),
    [(0, 20, 0, 100), (70, 100, 0, 100), (0, 20, 0, None), (-6, 20, 0, None), (70, 100, None, 100)],
)
def test_an_interval_that_touches_a_bound_still_holds_the_stated_mass(lower, upper, least, most, value):
    distribution = frozen(fit(lower, upper, least, most, value=value))
    assert distribution.cdf(upper) - distribution.cdf(lower) == pytest.approx(0.95)
    if max(lower, 0) < value < upper:
        assert distribution.cdf(value) - distribution.cdf(lower) == pytest.approx(0.95 / 2)


@pytest.mark.parametrize(
    ("bounds", "why"),
    [((0, 100, 0, 100), "whole support"), ((-math.inf, 3), "unbounded"), ((4, 4), "single point")],
)
def test_an_interval_that_no_distribution_can_match_gets_a_reason(bounds, why):
    prior = fit(*bounds, value=3)
    assert prior["family"] is None
    assert why in prior["no_prior"]


def test_no_prior_comes_from_too_few_known_answers_and_each_such_question_is_listed():
    answers = hide(simulate(30, datasets=2), ["q0000", "q0001"])
    answers = answers.filter((pl.col("dataset") == "d0") | (pl.col("question_id") < "q0020"))
    answers = answers.with_columns(value=pl.when(pl.int_range(pl.len()) != 1).then("value"))
    priors = harness.fit_priors(answers)
    assert list(priors.distributions) == ["d0/q0000"]
    reasons = ["the model gave no valid answer", "too few known answers", "too few known answers"]
    assert [row["reason"] for row in json.loads(priors.code("json"))["skipped"]] == reasons
    for language in ("pymc", "stan"):
        assert all(
            f"No prior for {key}" in priors.code(language) for key in ("d0/q0001", "d1/q0000", "d1/q0001")
        )


def test_several_arms_must_be_pooled_or_chosen_from():
    answers = hide(simulate(30, arms=2), ["q0000"])
    with pytest.raises(InputError, match=r"--pool.*--arm.*m0, m1"):
        harness.fit_priors(answers)
    with pytest.raises(InputError, match="no arm 'm3'"):
        harness.fit_priors(answers, arm="m3")
    assert harness.fit_priors(answers, arm="m1").fitted["arm"].to_list() == ["m1"]
    assert harness.fit_priors(answers, pool=True).fitted["arm"].to_list() == ["pooled"]


def test_json_rebuilds_each_distribution_in_scipy():
    document = json.loads(harness.fit_priors(every_support(), level=0.9).code("json"))
    assert {prior["family"] for prior in document["priors"]} == {
        "beta",
        "gamma",
        "lognorm",
        "norm",
        "weibull_max",
    }
    for prior in document["priors"]:
        distribution = getattr(stats, prior["family"])(**prior["parameters"])
        below, above = distribution.cdf([prior["calibrated_lower"], prior["calibrated_upper"]])
        assert above - below == pytest.approx(0.9)


def test_hostile_text_stays_in_comments():
    priors = harness.fit_priors(every_support())
    assert "\ninjected" in priors.fitted["question"][0]
    for language, marker in (("pymc", "#"), ("stan", "//")):
        lines = priors.code(language).splitlines()
        assert all(line.isprintable() for line in lines)
        assert not any("injected" in line for line in lines if not line.lstrip().startswith(marker))
    model = ast.parse(priors.code("pymc")).body[1]
    assert len(model.body) == priors.table.height


@given(st.lists(st.text("aA_2 -é", max_size=4) | st.sampled_from(["a_raw", "class", "real"]) | st.text()))
def test_variable_names_are_distinct_and_valid(ids):
    names = variable_names(ids)
    assert len({*names, *(name + RAW for name in names)}) == 2 * len(ids)
    for name in names:
        assert name.isascii() and name[0].isalpha() and "__" not in name
        assert ast.parse(f"{name} = 1").body[0].targets[0].id == name


def test_a_valid_id_keeps_its_name():
    assert variable_names(["a-b", "a_b", "café", "2024"]) == ["a_b_2", "a_b", "cafe", "q_2024"]
