import json
import re
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmarks.simulated_answers import SimulatedArm as Arm
from benchmarks.simulated_answers import simulate
from harness.answers.schema import ANSWER_SCHEMA, Answers
from harness.errors import InputError
from harness.report import evidence
from harness.report.analysis import analyse
from harness.report.figures.comparisons import accuracy_against_cost
from harness.report.table_one import table_one
from harness.report.write import write_report
from harness.table_options import TableOptions

pytestmark = pytest.mark.filterwarnings("error")

HOSTILE = "=1+$x^$ </script><script>alert(1)</script> \\input{a}|_%&#~ [b](c)\n模型 مدل \x1b\x00\uffff"
TEXTS = st.sampled_from(["a", "b", "", "_hidden", "$\\frac$", HOSTILE, "long " * 80])
NUMBERS = st.sampled_from([0, 0, 1, 1, 2.5, 50, 100, -3, 1e-300, 1e12, 1.7e308, -1.7e308]).map(float)
TWO = simulate([Arm("a", "low", invalid=0.1), Arm("a", "high", noise=0.1)], 25)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def sound_report(table, folder, **run):
    """The page's visible text, once it is known to hold no leaked placeholder and no broken figure."""
    page = write_report(Answers(table, "study", **run), folder).read_text(encoding="utf-8")
    assert page.count("<script") == 2
    with pytest.raises(InputError, match="a page from `harness report`"):
        write_report(folder / "report.html")
    for figure in folder.glob("figures/*.svg"):
        ElementTree.parse(figure)
    text = re.sub(r"<[^>]+>", " ", re.sub(r"(?s)<(script|style).*?</\1>", "", page))
    assert not re.findall(r"(?i)\b(?:nan|inf|null)\b|\bNone\b(?<!none)", text)
    return " ".join(text.split())


@st.composite
def any_tables(draw):
    def maybe(values):
        return st.none() | values

    arm = st.builds(
        Arm,
        model=TEXTS.filter(bool),
        effort=maybe(st.sampled_from(["none", "low", "high", "2000", HOSTILE])),
        web_search=st.booleans(),
        model_family=maybe(st.just(HOSTILE)),
        model_size=maybe(st.sampled_from([1.0, 2.0])),
        thinking=maybe(st.booleans()),
        invalid=st.sampled_from([0.0, 0.3, 1.0]),
        stated=st.sampled_from([0.0, 0.1]),
        share_asked=st.sampled_from([1.0, 0.25]),
        usd_per_answer=maybe(st.sampled_from([0.0, 1e-9, 2.0])),
    )
    arms = draw(st.lists(arm, min_size=1, max_size=6, unique_by=lambda arm: arm.label))
    shape = {"datasets": draw(st.integers(1, 2)), "repeats": draw(st.integers(1, 2))}
    table = simulate(arms, draw(st.sampled_from([1, 6, 22, 70])), **shape)
    number = pl.col("question_id").str.slice(1).cast(int)
    for name in ("value", "lower", "upper", "truth"):
        odd = draw(maybe(NUMBERS) if name == "truth" else NUMBERS)
        hit = draw(st.sampled_from([False, True, number % 3 == 0])) & pl.col(name).is_not_null()
        table = table.with_columns(pl.when(hit).then(odd).otherwise(name).alias(name))
    texts = {name: pl.lit(draw(maybe(TEXTS))) for name in ("question", "unit", "text", "served_model")}
    return table.with_columns(
        lower=pl.min_horizontal("lower", "upper"),
        upper=pl.max_horizontal("lower", "upper"),
        dataset=pl.lit(draw(TEXTS)) + pl.col("dataset"),
        outcome=pl.col("outcome").replace("declined", draw(st.sampled_from(["truncated", "failed"]))),
        min=pl.lit(None) if draw(st.booleans()) else "min",
        **texts,
    ).cast(ANSWER_SCHEMA)


@settings(max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(any_tables())
def test_any_valid_table_gives_a_sound_report(tmp_path, table):
    assert "Findings" in sound_report(table, tmp_path)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (TWO.clear(), "No call has been answered yet."),
        (simulate([Arm("a", invalid=1)], 3), "No reply held a valid estimate"),
        (simulate([Arm("a", invalid=1)], 3).with_columns(outcome=pl.lit("failed")), "Every call failed."),
        (
            TWO.with_columns(truth=pl.lit(None, pl.Float64)),
            "No question with a valid answer has a known truth.",
        ),
        (
            TWO.drop_nulls("value").with_columns(lower="value", upper="value"),
            "they need ∞ their stated width",
        ),
    ],
    ids=["empty", "all invalid", "all failed", "no truths", "zero widths"],
)
def test_a_degenerate_table_is_explained(tmp_path, table, said):
    assert said in sound_report(table, tmp_path)


def test_hundreds_of_arms_with_disjoint_questions_give_a_bounded_page(tmp_path):
    table = simulate([Arm(f"m{i}") for i in range(300)], 2).with_columns(dataset="arm")
    text = sound_report(table, tmp_path)
    for expected in (
        "The arms cannot be ranked.",
        "Only the best 60 arms are drawn.",
        "first 250 of 300 rows",
    ):
        assert expected in text
    assert pl.read_csv(tmp_path / "tables" / "arms.csv").height == 300


def test_the_page_records_the_run(tmp_path):
    text = sound_report(
        TWO, tmp_path, spec_text="seed = 0 # <b>", planned_calls=80, notes=("A line was damaged.",)
    )
    for expected in ("50 of 80 planned calls", "A line was damaged.", "seed = 0 # &lt;b&gt;", "with seed 0"):
        assert expected in text
    assert re.search(r'(?:src|href)="(?!data:|#)', (tmp_path / "report.html").read_text("utf-8")) is None


def test_the_same_answers_and_seed_give_the_same_files_in_any_row_order(tmp_path):
    table = simulate([Arm("a", "low", invalid=0.1), Arm("a", "high")], 70, repeats=2)
    write_report(Answers(table, "study"), tmp_path / "first")
    write_report(Answers(table.sample(fraction=1, shuffle=True, seed=1), "study"), tmp_path / "second")
    first, second = files(tmp_path / "first"), files(tmp_path / "second")
    assert [name for name in first if first[name] != second[name]] == []
    intervals = [analyse(Answers(table, "study"), seed).arms["coverage_lower"] for seed in (0, -1)]
    assert not intervals[0].equals(intervals[1])


def test_the_command_writes_beside_a_table_and_a_later_report_removes_only_its_own_files(cli, tmp_path):
    TWO.rename({"value": "guess"}).write_csv(tmp_path / "mine.csv")
    done = cli("report", "mine.csv", "--column", "value=guess")
    folder = tmp_path / "mine-report"
    assert (done.stderr, "report.html" in done.stdout) == ("", True)
    assert {"figures/figure3_by_effort.png", "figures/forest.svg", "tables/table1.tex"} < set(files(folder))
    (folder / "tables" / "search.csv").write_bytes(b"mine")
    write_report(Answers(TWO.clear(), "study"), folder)
    assert set(files(folder)) == {
        "report.html",
        "tables/search.csv",
        "tables/table1.md",
        "tables/table1.tex",
    }


@pytest.mark.parametrize("in_the_way", ["out", "out/figures"])
def test_a_folder_that_cannot_be_written_is_bad_input(tmp_path, in_the_way):
    (tmp_path / in_the_way).parent.mkdir(exist_ok=True)
    (tmp_path / in_the_way).write_bytes(b"mine")
    with pytest.raises(InputError, match="cannot be written"):
        write_report(Answers(TWO.head(1), "study"), tmp_path / "out")
    assert (tmp_path / in_the_way).read_bytes() == b"mine"


def test_figures_once_asked_for_as_pdf_stay_up_to_date(tmp_path):
    table = pl.DataFrame({"value": [3.0], "lower": [1.0], "upper": [4.0], "truth": [2.0]})
    write_report(table, tmp_path, pdf=True)
    first = (tmp_path / "figures" / "forest.pdf").read_bytes()
    assert first.startswith(b"%PDF") and b"/Type3" not in first
    write_report(table.with_columns(upper=9.0), tmp_path)
    assert (tmp_path / "figures" / "forest.pdf").read_bytes() != first


def test_table_one_names_a_model_by_its_label():
    table = simulate([Arm("a/long", "low"), Arm("a/long", "high"), Arm("r+")], 5)
    table = table.with_columns(arm=pl.coalesce("Short@" + pl.col("effort"), "model"))
    assert [row[0] for row in table_one(analyse(Answers(table, "study")).arms).rows] == ["Short", "r+"]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["C++", "C++", "Bo", "Bo"], ["C++", "Bo"]),
        (["Al", "x/a", "x/b", "x/b"], ["Al", "x/b"]),
        (["Al", "Ann", "Bo", "Bo"], ["x/a", "Bo"]),
        (["Al", "Al", "Al", "Al"], ["x/a", "x/b"]),
    ],
)
def test_comparisons_name_a_model_by_its_label_if_that_is_its_own(labels, names):
    arms = [Arm("x/a", "low"), Arm("x/a", "high"), Arm("x/b", "medium"), Arm("x/b", "max")]
    renamed = {arm.label: f"{label}@{arm.effort}" for arm, label in zip(arms, labels, strict=True)}
    analysis = analyse(Answers(simulate(arms, 8).with_columns(pl.col("arm").replace(renamed)), "study"))
    assert set(analysis.effects["group"].drop_nulls()) == set(names)
    legend = accuracy_against_cost(analysis).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == names
    assert set(analysis.arms["model"]) == {"x/a", "x/b"}


def test_table_one_has_a_column_per_effort():
    arms = [Arm("a", "high", invalid=1), Arm("a", "low"), Arm("a", "low", web_search=True)]
    table = simulate(arms, 4).with_columns(value=pl.when(outcome="ok").then(pl.col("truth") * 1.25))
    assert table_one(analyse(Answers(table, "study")).arms).markdown().splitlines() == [
        "| Model | Invalid % low | Invalid % high | MdAPE % low | MdAPE % high |",
        "| :-- | --: | --: | --: | --: |",
        "| a | 0.0 | 100.0 | 25.0 | – |",
        "| a + search | 0.0 | – | 25.0 | – |",
    ]


def test_hostile_labels_stay_text_in_every_file(tmp_path):
    sound_report(simulate([Arm(HOSTILE), Arm("[a]*")], 3), tmp_path)
    written = {name: data.decode() for name, data in files(tmp_path / "tables").items()}
    assert pl.read_csv(tmp_path / "tables" / "table1.csv")["arm"][0] == "'" + HOSTILE
    html = MarkdownIt().enable("table").render(written["table1.md"])
    assert set(re.findall(r"<(\w+)", html)) == {"table", "thead", "tbody", "tr", "th", "td"}
    assert "\\input{a}|_%&amp;#~ [b](c)" in html
    assert r"=1+\$x\textasciicircum{}\$ \textless{}/script" in written["table1.tex"]
    assert r"\textbackslash{}input\{a\}\textbar{}\_\%\&\#\textasciitilde{}" in written["table1.tex"]
    assert "\n{[}a{]}{*} & " in written["table1.tex"]


def test_the_evidence_is_bounded_and_keeps_a_rare_cause():
    rare = pl.col("question_id") == "q1234"
    table = simulate([Arm("a")], 1500, repeats=12).with_columns(
        text=pl.lit("start " + "thinking " * 100 + "end"),
        outcome=pl.when(rare).then(pl.lit("unreadable")).otherwise("outcome"),
    )
    data = evidence.evidence(analyse(Answers(table, "study")))
    assert len(data["questions"]) == evidence.MOST_QUESTIONS
    assert len(json.dumps(data)) < 5_000_000
    assert "q1234" in {question["question_id"] for question in data["questions"]}
    assert re.fullmatch(r"start .* \[…\] .* end", data["answers"][0][-1])


def test_real_answers_of_six_models(reference, tmp_path):
    folder = reference / "data" / "openestimate"
    options = TableOptions(
        columns={"template": "quantity"},
        where={"experiment": "comparison"},
        questions=folder / "questions.csv",
    )
    page = write_report(folder / "answers.csv", tmp_path, options=options).read_text(encoding="utf-8")
    raw = pl.read_csv(folder / "answers.csv", infer_schema_length=None).filter(
        experiment="comparison", model="gpt-4o", status="ok"
    )
    row = pl.read_csv(tmp_path / "tables" / "arms.csv").filter(model="gpt-4o").row(0, named=True)
    assert row["coverage"] == pytest.approx(raw["truth"].is_between(raw["lower"], raw["upper"]).mean())
    assert row["mdape"] == pytest.approx(100 * (raw["value"] / raw["truth"] - 1).abs().median())
    assert 0.94 < row["anchored_coverage"] < 0.99
    assert "at least as narrow: on glassdoor" in page
