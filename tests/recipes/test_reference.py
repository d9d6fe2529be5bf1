"""Recipes reproduce the statistics that REFERENCE.md computed independently from the publishers' files."""

import re

import pytest
from pytest import approx

from harness.questions.banks import FOLDER
from harness.questions.recipes.build import build_questions

INTERVIEW, EXAMINATION = 'weight = "WTINT2YR"', 'weight = "WTMEC2YR"'
ADULTS = "age >= 20 and not pregnant"
AGES = 'standardise = { "age < 40" = 0.3966, "age < 60" = 0.3718, "age >= 60" = 0.2316 }'
T_15 = 2.13145
JOBS = """
[tables.three]
files = ["Data_Job_SF.csv", "Data_Job_TX.csv", "Data_Job_WA.csv"]
distinct = true
missing = [-1]
columns.salary = "(Min_Salary + Max_Salary) / 2"
columns.scientist = "contains(Job_title, 'data scien')"
columns.engineer = "contains(Job_title, 'data engineer') and not scientist"
[tables.analysts]
files = ["DataAnalyst.csv"]
distinct = true
missing = [-1]
[tables.jobs]
files = ["glassdoor_jobs.csv"]
distinct = true
where = "contains(`Job Title`, 'data scien') and not contains(`Salary Estimate`, 'per hour')"
columns.low = '''number(extract(`Salary Estimate`, '(\\d+)K-'))'''
columns.high = '''number(extract(`Salary Estimate`, '-\\$(\\d+)K'))'''
[tables.processed]
files = ["glassdoor_data.csv"]
distinct = true
"""


def tables_of(bank):
    """The shipped recipe's tables, so that its own cleaning and keying are what is tested."""
    text = (FOLDER / f"{bank}.toml").read_text(encoding="utf-8")
    return text[text.index("[tables.") : text.index("[dimensions")]


def template(name, where, *keys):
    return "\n".join(["[[templates]]", f'id = "{name}"', f'text = "{name}"', f'where = "{where}"', *keys, ""])


@pytest.fixture
def check(reference):
    """Compares questions with the rows of REFERENCE.md: the value, its first interval, and n."""
    text = (reference / "data" / "REFERENCE.md").read_text(encoding="utf-8")

    def run(pattern, questions):
        rows = re.findall(
            rf"^\| ({pattern}) \|.*\| (.+) \| ([\d.]+)%? \| \D*([\d.]+) to ([\d.]+)", text, re.M
        )
        assert len(rows) == 6
        for name, count, *figures in rows:
            found = questions[name[:2].lower()]
            ours = [found["truth"], found["truth_lower"], found["truth_upper"]]
            assert ours == approx(list(map(float, figures)), abs=2e-4), name
            assert found["published"] or found["n"] == int(count.split("/")[-1]), name

    return run


def test_big_five(build, check, reference):
    statistics = [
        ("B1", "US", 'share = "Conscientiousness >= 45"'),
        ("B2", "GB", 'share = "Extraversion <= 15"'),
        ("B3", "IN", 'share = "Neuroticism >= 40"'),
        ("B4", "AU", 'mean = "Openness"'),
        ("B5", "CA", 'mean = "Agreeableness"'),
        ("B6", "DE", 'share = "Conscientiousness >= 45"'),
        ("{cut}", "DE", 'share = "Conscientiousness >= {cut}"\neach.cut = [40, 43, 44]'),
    ]
    templates = [template(name, f"country == '{country}'", keys) for name, country, keys in statistics]
    questions = build(tables_of("bigfive") + "".join(templates), data=reference / "data" / "bigfive")
    check(r"B\d", questions)
    assert [round(questions[cut]["truth"], 2) for cut in ("40", "43", "44")] == [16.23, 10.47, 8.38]


def test_big_five_group_sizes(reference):
    questions = build_questions("bigfive", reference / "data", sample="all", min_n=1)
    sizes = questions.filter(template="mean-openness")["n"]
    assert [(sizes >= least).sum() for least in (1, 30, 100, 500)] == [154, 51, 23, 6]


@pytest.mark.parametrize("unweighted", [False, True])
def test_nhanes(build, check, reference, unweighted):
    templates = [
        template("N1", "SMQ020 in [1, 2]", 'share = "SMQ020 == 1"', INTERVIEW),
        template("N2", ADULTS, 'share = "BMXBMI >= 30"', EXAMINATION),
        template("N3", "age >= 20 and DIQ010 in [1, 2, 3]", 'share = "DIQ010 == 1"', INTERVIEW),
        template("N4", "phq9_valid and RIAGENDR == 2", 'share = "phq9 >= 10"', EXAMINATION),
        template("N5", "RIAGENDR == 2 and 40 <= age <= 59", 'mean = "LBXTC"', EXAMINATION),
        template(
            "N6",
            "RIAGENDR == 1 and age >= 60",
            'mean = "average(BPXSY1, BPXSY2, BPXSY3, BPXSY4)"',
            EXAMINATION,
        ),
    ]
    recipe = tables_of("nhanes") + "".join(templates)
    questions = build(recipe, data=reference / "data" / "nhanes", unweighted=unweighted)
    check(r"N\du" if unweighted else r"N\dw", questions)


def test_cdcs_published_obesity_figures(build, reference):
    """NCHS Data Brief 360, and the standard errors of REFERENCE.md."""
    cases = {
        "all": ("true", 30, AGES, 42.4, 1.789),
        "20-39": ("age < 40", 30, "", 40.0, 2.611),
        "40-59": ("40 <= age < 60", 30, "", 44.8, 1.890),
        "60+": ("age >= 60", 30, "", 42.8, 2.471),
        "severe": ("true", 40, AGES, 9.2, 0.902),
        "men": ("RIAGENDR == 1", 40, AGES, 6.9, 0.970),
        "women": ("RIAGENDR == 2", 40, AGES, 11.5, 1.344),
    }
    templates = [
        template(name, f"{ADULTS} and {where}", f'share = "BMXBMI >= {bmi}"', EXAMINATION, ages)
        for name, (where, bmi, ages, *_) in cases.items()
    ]
    questions = build(tables_of("nhanes") + "".join(templates), data=reference / "data" / "nhanes")
    for name, (*_, published, error) in cases.items():
        truth, upper = questions[name]["truth"], questions[name]["truth_upper"]
        assert (round(truth, 1), round((upper - truth) / T_15, 3)) == (published, error), name


def test_ncd_risc(check, reference):
    questions = build_questions("ncdrisc", reference / "data", sample="all")
    ids = {
        "r1": "hypertension/men/germany/2019",
        "r2": "hypertension-treated/women/japan/2010",
        "r3": "diabetes/women/india/2022",
        "r4": "diabetes/men/united-states/2000",
        "r5": "obesity/women/united-states/2018",
        "r6": "underweight/men/namibia/1990",
    }
    check(r"R\d", {name: questions.filter(question_id=id_).row(0, named=True) for name, id_ in ids.items()})
    assert questions.filter(question_id="mean-bmi-male/germany/2016")["truth"].item() == approx(27.48449232)
    # All 200 countries of each file are recognised, and no region is.
    assert set(questions["template"].unique_counts()) == {200 * 2 * 30, 200 * 2 * 33, 200 * 42}


def test_glassdoor(build, check, reference):
    templates = [
        template("G1", "scientist and State == 'CA'", 'table = "three"', 'mean = "salary"'),
        template("G2", "engineer and State in ['TX', 'Texas']", 'table = "three"', 'mean = "salary"'),
        template("G3", "State == 'VA'", 'table = "three"', 'share = "salary > 100000"'),
        template("G4", "contains(Location, ', CA$')", 'table = "analysts"', 'share = "Rating >= 4"'),
        template("G5", "true", 'table = "jobs"', 'mean = "500 * (low + high)"'),
        template("G6", "true", 'table = "processed"', 'mean = "Midpoint_Salary"'),
    ]
    check(r"G\d", build(JOBS + "".join(templates), data=reference / "data" / "glassdoor"))


def test_glassdoor_group_sizes(build, reference):
    category = (
        "'scientist' if scientist else 'engineer' if engineer else 'ml' if contains(Job_title, "
        "'machine learning') else 'analyst' if contains(Job_title, 'analyst') else 'other'"
    )
    columns = f"columns.job = \"{category}\"\ncolumns.place = \"'TX' if State == 'Texas' else State\"\n"
    recipe = JOBS.replace("[tables.analysts]", f"{columns}[tables.analysts]")
    recipe += '[dimensions]\njob.column = "job"\nplace.column = "place"\n'
    recipe += '[[templates]]\nid = "t"\ntext = "{job} {place}"\ntable = "three"\nmean = "salary"\n'
    sizes = [row["n"] for row in build(recipe, data=reference / "data" / "glassdoor", min_n=1).values()]
    assert [len(sizes), sum(n >= 30 for n in sizes), sum(n >= 100 for n in sizes), max(sizes)] == [
        26,
        16,
        6,
        254,
    ]
