import pytest

from harness.errors import InputError

RECORDS = """row,x,y,Job Title,code
a,1,4,Senior Analyst,007
b,2,,data ENGINEER,7
c,,0,,
"""


@pytest.fixture
def values(build):
    def run(formula):
        recipe = f"""min_n = 1
        dimensions.row.column = "row"
        tables.records.files = ["records.csv"]
        [[templates]]
        id = "t"
        text = "{{row}}?"
        mean = '''{formula} '''
        """
        questions = build(recipe, {"records.csv": RECORDS})
        return [questions.get(f"t/{row}", {}).get("truth") for row in "abc"]

    return run


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-x + 2 * (y - 1) / 4", [0.5, None, None]),
        ("4 / y", [1, None, None]),
        ("0 < x < 2", [1, 0, None]),
        pytest.param("0 < (" * 50 + "x" + ") < 2" * 50, [1, 0, None], id="nested chains take linear time"),
        ("x == 2 or y == 0", [0, 1, 1]),
        ("not (x == 1 and y == 4)", [0, 1, 1]),
        ("x in [2, -3]", [0, 1, None]),
        ("x not in [2, 3]", [1, 0, None]),
        ("10 if x == 1 else 20", [10, 20, None]),
        ("`job title` == 'Data Engineer'", [0, 1, None]),
        ("code == '007'", [1, 0, None]),
        ("code == 7", [1, 1, None]),
        (r"contains(`Job Title`, '\banalyst\b')", [1, 0, None]),
        (r"number(extract(code, '^0+(\d)'))", [7, None, None]),
        ("present(x, y)", [1, 0, 0]),
        ("coalesce(y, x, 9)", [4, 2, 0]),
        ("coalesce(x == 1, false)", [1, 0, 0]),
        ("average(x, y)", [2.5, 2, 0]),
        ("average(x, x, 4)", [2, pytest.approx(8 / 3), 4]),
        ("max(x, y) - min(x, y, 3) + abs(-1)", [4, 1, 1]),
    ],
)
def test_values(values, formula, expected):
    assert values(formula) == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x = 1", "Compare with =="),
        ("Job Title == 1", "backticks"),
        ("xx + 1", "no column 'xx'. Did you mean 'x'"),
        ("`Job Title` == 'data enginer'", "no row of 'Job Title' holds 'data enginer'. Did you mean"),
        ("row in ['a', 'z']", "no row of 'row' holds 'z'"),
        ("row in [a]", "Write 'a'"),
        ("x in [1, 'a']", "text stands where a number is needed"),
        ("x and y", "a condition is needed"),
        ("x is None", "use present"),
        ("averag(x)", "Did you mean 'average'"),
        ("contains(row)", r"write contains\(text, pattern\)"),
        ("contains(row, '(')", "not a regular expression"),
        ("-" * 200 + "x", "levels deep"),
        ("(" * 1500 + "x" + ")" * 1500, "cannot read"),
        ("x+" * 3000 + "x", "length <= 4000"),
    ],
)
def test_mistakes_name_the_line_and_the_cure(values, formula, message):
    with pytest.raises(InputError, match=rf"mine.toml, line 7, templates\[1\].mean: .*{message}"):
        values(formula)


@pytest.mark.parametrize(
    "formula",
    [
        "open('made', 'w')",
        "__import__('pathlib').Path('made').touch()",
        "x.__class__",
        "(lambda: 1)()",
        "[1 for _ in x][0]",
        "f'{x}'",
        "9 ** 9 ** 9",
        "x in (SELECT x FROM read_csv('records.csv'))",
    ],
)
def test_a_recipe_cannot_run_code(values, formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"not allowed|no function|cannot read"):
        values(formula)
    assert not (tmp_path / "made").exists()
