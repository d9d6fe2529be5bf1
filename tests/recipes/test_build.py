"""Tables, dimensions, templates and sampling, on small records."""

from collections import Counter

import pytest

from harness.errors import InputError

RECIPE = """min_n = 1
[tables.people]
files = ["people.csv"]

[dimensions.town]
column = "town"

[[templates]]
id = "pay"
text = "Mean pay in {town}?"
mean = "pay"
"""
PEOPLE = {"people.csv": "id,town,pay\n1,Ayr,10\n2,Ayr,20\n3,Ely,60\n"}
TOWNS = {"people.csv": {"town": [f"t{i}" for i in range(40)], "pay": range(40)}}
THRESHOLDS = RECIPE.replace('"pay"\ntext = "Mean pay', '"over-{cut}"\ntext = "Share over {cut}').replace(
    'mean = "pay"', 'share = "pay > {cut}"\neach.cut = [15, 30]'
)


def with_table(keys):
    return RECIPE.replace('files = ["people.csv"]', f'files = ["people.csv"]\n{keys}')


def truths(questions):
    return {name: row["truth"] for name, row in questions.items()}


def test_a_question_has_every_column(build):
    assert build(RECIPE + 'unit = "pounds"\nmin = 8', PEOPLE, min_n=2) == {
        "pay/ayr": {
            "dataset": "mine",
            "question_id": "pay/ayr",
            "question": "Mean pay in Ayr?",
            "kind": "number",
            "unit": "pounds",
            "template": "pay",
            "min": 8,
            "max": None,
            "truth": 15,
            "truth_lower": 8,
            "truth_upper": pytest.approx(15 + 1.959964 * 5),
            "n": 2,
            "published": False,
        }
    }


def test_each_makes_a_template_for_every_value(build):
    questions = build(THRESHOLDS, PEOPLE)
    assert truths(questions) == {"over-15/ayr": 50, "over-15/ely": 100, "over-30/ayr": 0, "over-30/ely": 100}
    row = questions["over-30/ely"]
    assert (row["question"], row["template"], row["kind"]) == ("Share over 30 in Ely?", "over-30", "percent")


def test_groups_may_overlap(build):
    recipe = RECIPE.replace('column = "town"', 'groups = { "the county" = "true", Ayr = "town == \'ayr\'" }')
    assert truths(build(recipe, PEOPLE)) == {"pay/county": 30, "pay/ayr": 15}


def test_spellings_of_a_value_are_one_subgroup(build):
    questions = build(RECIPE, {"people.csv": "town,pay\nAyr,1\n ayr ,2\nAyr,6\n12,1\n12.0,3\nN/A,5\n,5\n"})
    assert {row["question"]: row["truth"] for row in questions.values()} == {
        "Mean pay in Ayr?": 3,
        "Mean pay in 12?": 2,
    }


def test_countries_are_named_in_english_and_na_is_namibia(build):
    recipe = RECIPE.replace('column = "town"', 'column = "town"\nlabels = "countries"')
    questions = build(recipe, {"people.csv": "town,pay\nNA,1\nNL,2\nNLD,4\nEU,9\nWorld,9\n"})
    assert {row["question"]: row["truth"] for row in questions.values()} == {
        "Mean pay in Namibia?": 1,
        "Mean pay in the Netherlands?": 3,
    }


def test_na_in_a_condition_is_never_silently_a_no(build):
    files = {"people.csv": "town,smokes\nAyr,yes\nAyr,no\nAyr,NA\n"}
    share = ('mean = "pay"', "share = \"smokes == 'yes'\"")
    with pytest.raises(InputError, match=r"row 4: 'NA' in 'smokes' may be a value"):
        build(with_table("missing = [9]").replace(*share), files)
    assert truths(build(with_table('missing = ["NA"]').replace(*share))) == {"pay/ayr": 50}
    assert truths(build(with_table("na_is_text = true").replace(*share))) == {
        "pay/ayr": pytest.approx(100 / 3)
    }


def test_missing_codes_apply_to_numbers_and_text(build):
    files = {"people.csv": "town,pay\nAyr,4\nAyr,-1.0\nAyr,secret\n-1,7\n"}
    assert truths(build(with_table('missing = [-1, "secret"]'), files)) == {"pay/ayr": 4}


def test_stacked_files_lose_their_duplicates_whatever_the_row_numbers(build):
    files = {"people.csv": ",town,pay\n0,Ayr,10\n1,Ayr,10\n", "more.csv": "Pay;Town\n10;Ayr\n40,5;Ayr\n"}
    recipe = with_table("distinct = true").replace('"people.csv"', '"people.csv", "more.csv"')
    assert truths(build(recipe, files)) == {"pay/ayr": 25.25}


def test_joined_files_are_matched_by_key_and_not_by_position(build):
    files = {"people.csv": "id,town\n1,Ayr\n2,Ayr\n3,Ely\n", "pay.csv": "id,pay\n3,7\n9,99\n1,5\n"}
    recipe = with_table('join = ["pay.csv"]\nkey = "id"')
    assert truths(build(recipe, files)) == {"pay/ayr": 5, "pay/ely": 7}
    for rows, message in (
        ("id,pay\n1,5\n1,6\n", r"pay.csv, row 3: '1' in 'id' is there twice"),
        ("id,pay\n01,5\n", "no 'id' in .* matches"),
        ("id,pay,town\n1,5,Ely\n", "both .* have a column 'town'"),
    ):
        with pytest.raises(InputError, match=message):
            build(recipe, {"pay.csv": rows})


def test_a_derived_column_may_replace_the_files(build):
    recipe = with_table('columns = { pay = "12 * pay", high = "pay > 200" }\nwhere = "high"')
    assert truths(build(recipe, PEOPLE)) == {"pay/ayr": 240, "pay/ely": 720}


def test_a_published_value_is_marked_and_needs_no_sample_size(build):
    recipe = RECIPE.replace(
        'mean = "pay"', 'value = "100 * p"\nlower = "100 * a"\nupper = "100 * b"\nunit = "%"'
    )
    row = build(recipe, {"people.csv": "town,p,a,b\nAyr,0.07,0.05,0.11\n"}, min_n=500)["pay/ayr"]
    keys = ("truth", "truth_lower", "truth_upper", "n", "published", "kind")
    assert [row[key] for key in keys] == [7, 5, 11, None, True, "percent"]


def test_a_sample_is_spread_over_templates_and_depends_on_the_seed_alone(build):
    first = build(THRESHOLDS, TOWNS, sample=10)
    assert Counter(row["template"] for row in first.values()) == {"over-15": 5, "over-30": 5}
    assert build(THRESHOLDS, sample=10, seed=1).keys() != first.keys()
    assert first.keys() < build(THRESHOLDS, sample=12).keys()
    reordered = {"people.csv": {name: cells[::-1] for name, cells in TOWNS["people.csv"].items()}}
    assert build(THRESHOLDS.replace("[15, 30]", "[30, 15]"), reordered, sample=10) == first


def test_kept_questions_are_in_every_sample(build):
    recipe = 'sample = 1\nkeep = ["pay/t7"]\n' + RECIPE
    assert [list(build(recipe, TOWNS, seed=seed)) for seed in (0, 1)] == [["pay/t7"]] * 2
    assert len(build(recipe, sample="all")) == 40


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mean =", "maen =", r"line 11, templates\[1\].maen: .*Did you mean 'mean'"),
        ('mean = "pay"', "", "exactly one of 'share', 'mean' and 'value'"),
        ('mean = "pay"', 'value = "pay"', "several values for Ayr"),
        ('mean = "pay"', 'mean = "town"', "people.csv, row 2: 'Ayr' in 'town' is not a number"),
        ('mean = "pay"', 'mean = "pay"\nmax = 50', "the truth of pay/ely is 60, outside 'min' and 'max'"),
        ('mean = "pay"', 'mean = "pay * 1e200"', "too large to compute with"),
        ('mean = "pay"', 'mean = "pay"\nwhere = "pay > 99"', "no record counts towards 'pay'"),
        ('mean = "pay"', 'mean = "pay"\neach.a = [1, 2]', "'pay' is used twice"),
        ('"pay"\ntext', '"pay{a}"\neach.a = [1, 2]\ntext', "two questions both come out as 'Mean pay in"),
        ("{town}", "{twon}", r"line 10, templates\[1\].text: .*Did you mean 'town'"),
        ("{town}", "{town.__class__}", "one plain name in braces"),
        ('column = "town"', 'column = "tonw"', r"line 6, dimensions.town.column: .*Did you mean 'town'"),
        ("min_n = 1", "min_n = 3", "the largest has 2"),
        ("min_n = 1", "format = 2", "line 1, format"),
        ("min_n = 1", 'keep = ["pay/air"]', "Did you mean 'pay/ayr'"),
        ('.csv"]', '.csv"]\ncolumns = { N = "1", n = "2" }', "differs only in case"),
        ('"people.csv"', '"../people.csv"', "outside the data folder"),
        ('"people.csv"', '"/people.csv"', "outside the data folder"),
    ],
)
def test_mistakes_name_the_place_and_the_cure(build, old, new, message):
    with pytest.raises(InputError, match=message):
        build(RECIPE.replace(old, new), PEOPLE)


def test_a_recipe_that_would_explode_is_refused(build):
    groups = ", ".join(f'g{i} = "true"' for i in range(60))
    dimensions = "".join(f"dimensions.{name}.groups = {{ {groups} }}\n" for name in "abcd")
    with pytest.raises(InputError, match="over 5,000,000 subgroups"):
        build(dimensions + RECIPE.replace("{town}", "{a}{b}{c}{d}"), PEOPLE)
    with pytest.raises(InputError, match="over 1,000 templates"):
        build(RECIPE + "".join(f"each.{name} = {list(range(60))}\n" for name in "abcd"))
