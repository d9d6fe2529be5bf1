"""Truths and intervals against independent oracles."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from harness.errors import InputError

RECIPE = """
min_n = 1
dimensions.town.column = "town"
[tables.people]
files = ["people.csv"]
{table}
[[templates]]
id = "mean"
text = "Mean in {{town}} ({{weighting}})?"
mean = "y"
{template}
[[templates]]
id = "share"
text = "Share in {{town}}?"
share = "y > 10"
{template}
"""
SURVEY = 'weight = "w"\nstrata = "stratum"\nunits = "unit"'


def recipe(table="", template=""):
    return RECIPE.format(table=table, template=template)


def figures(question):
    return question["truth"], question["truth_lower"], question["truth_upper"]


@pytest.fixture
def people():
    random = np.random.default_rng(1)
    stratum, unit = random.integers(0, 4, 600), random.integers(0, 3, 600)
    # Town b has nobody in unit 0 of stratum 0, which must still count as a unit.
    town = np.where((stratum + unit > 0) & (random.random(600) < 0.4), "b", "a")
    return {
        "town": town,
        "stratum": stratum,
        "unit": unit,
        "age": random.integers(20, 80, 600),
        "w": random.uniform(1, 9, 600),
        "y": random.normal(9 + unit, 3),
    }


def design_interval(people, estimate):
    """The delta method by numerical derivatives: how `estimate(weights)` moves with each unit's weight."""
    variance = 0
    for stratum in range(4):
        nudges = [1e-5 * ((people["stratum"] == stratum) & (people["unit"] == unit)) for unit in range(3)]
        slopes = [(estimate(people["w"] * (1 + d)) - estimate(people["w"] * (1 - d))) / 2e-5 for d in nudges]
        variance += 3 * np.var(slopes, ddof=1)
    return estimate(people["w"]), *stats.t.interval(0.95, 12 - 4, estimate(people["w"]), variance**0.5)


def test_unweighted_shares_take_wilson_and_means_take_gauss(build, people):
    questions = build(recipe(), {"people.csv": people})
    y = people["y"][people["town"] == "b"]
    wilson = proportion_confint((y > 10).sum(), len(y), method="wilson")
    assert figures(questions["share/b"]) == approx(100 * np.array([(y > 10).mean(), *wilson]))
    assert figures(questions["mean/b"]) == approx(
        (y.mean(), *stats.norm.interval(0.95, y.mean(), stats.sem(y)))
    )
    assert questions["mean/b"]["n"] == len(y)


@pytest.mark.parametrize("where", ["", "where = \"town == 'b'\""])
def test_a_subgroup_keeps_the_whole_surveys_design(build, people, where):
    questions = build(recipe(f"{SURVEY}\n{where}"), {"people.csv": people})
    inside = people["town"] == "b"
    for name, y in (("mean", people["y"]), ("share", 100 * (people["y"] > 10))):
        expected = design_interval(people, lambda w, y=y: np.average(y, weights=w * inside))
        assert figures(questions[f"{name}/b"]) == approx(expected)


def test_standardising_averages_the_bands_in_the_given_proportions(build, people):
    questions = build(
        recipe(SURVEY, 'standardise = { "age < 40" = 3, "age >= 40" = 1 }'), {"people.csv": people}
    )
    inside, young = people["town"] == "b", people["age"] < 40

    def adjusted(w):
        return np.dot(
            [0.75, 0.25], [np.average(people["y"], weights=w * inside * b) for b in (young, ~young)]
        )

    assert figures(questions["mean/b"]) == approx(design_interval(people, adjusted))


def test_weights_without_a_design_give_the_sandwich_interval(build, people):
    questions = build(recipe('weight = "w"'), {"people.csv": people | {"town": ["a"] * 600}})
    fit = sm.WLS(people["y"], np.ones(600), weights=people["w"]).fit(cov_type="HC1", use_t=True)
    assert figures(questions["mean/a"]) == approx((fit.params[0], *fit.conf_int()[0]))


def test_unweighted_ignores_the_design_and_says_so(build, people):
    plain = build(recipe(), {"people.csv": people})["mean/a"]
    assert build(recipe(SURVEY), unweighted=True)["mean/a"] == plain | {"dataset": "mine-unweighted"}
    assert plain["question"] == "Mean in a (unweighted)?"
    assert build(recipe(SURVEY))["mean/a"]["question"] == "Mean in a (survey-weighted)?"


@pytest.mark.parametrize("hits", [0, 1, 39, 40])
def test_a_weighted_share_near_an_end_gets_wilson_at_its_effective_size(build, hits):
    people = {"town": ["a"] * 40, "w": [0.7] * 40, "y": [20] * hits + [0] * (40 - hits)}
    size = 40 if hits in (0, 40) else 39  # p (1 - p) / variance, whose denominator is n - 1
    expected = 100 * np.array([hits / 40, *proportion_confint(size * hits / 40, size, method="wilson")])
    question = build(recipe('weight = "w"'), {"people.csv": people})["share/a"]
    assert figures(question) == approx(expected, abs=1e-7)


def test_records_without_weight_are_not_counted(build):
    question = build(recipe('weight = "w"'), {"people.csv": "town,w,y\na,1,4\na,3,8\na,0,99\na,,99\n"})[
        "mean/a"
    ]
    assert (question["truth"], question["n"]) == (7, 2)


def test_a_subgroup_in_one_unit_has_no_interval(build):
    rows = "town,stratum,unit,w,y\na,1,1,1,4\na,1,1,3,8\nb,1,2,1,5\n"
    assert figures(build(recipe(SURVEY), {"people.csv": rows})["mean/a"]) == (7, None, None)


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("a,2,1,1,5", "stratum '2' has only one sampling unit"),
        ("a,,1,1,5", "'stratum' is missing in 1 rows"),
        ("a,1,1,-9,5", "a weight is -9"),
    ],
)
def test_a_faulty_design_is_refused(build, last_row, message):
    with pytest.raises(InputError, match=message):
        build(recipe(SURVEY), {"people.csv": f"town,stratum,unit,w,y\na,1,1,1,4\na,1,2,1,6\n{last_row}\n"})
