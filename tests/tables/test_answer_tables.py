import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from harness.answers.external import read_answers
from harness.answers.schema import ANSWER_SCHEMA
from harness.errors import InputError
from harness.table_options import TableOptions
from harness.tables.write import write_table

NUMBERS = "value,lower,upper,truth"


@pytest.fixture
def read(saved):
    def read_text(text, questions=None, **options):
        questions = questions and saved(questions, "questions.csv")
        frame = read_answers(saved(text), TableOptions(questions=questions, **options))
        assert frame.schema == ANSWER_SCHEMA
        never_null = ["dataset", "question_id", "arm", "model", "web_search", "repeat", "outcome", "kind"]
        assert not any(column.has_nulls() for column in frame[never_null])
        return frame

    return read_text


def test_four_columns_are_one_group_whose_ids_ignore_the_order_of_rows(read):
    rows = ["2,1,3,2.5", "2,1,3,9", "5,4,6,", ",,,7"]
    forward, backward = (read("\n".join([NUMBERS, *order])) for order in (rows, rows[::-1]))
    assert forward.n_unique(["dataset", "arm"]) == 1
    assert forward["question_id"].to_list() == ["2 [1, 3] #1", "2 [1, 3] #2", "5 [4, 6]", "no estimate"]
    assert_frame_equal(forward, backward.reverse())


def test_a_question_is_known_by_its_text_and_a_truth_on_one_row_fills_the_others(read):
    frame = read(f"question,model,{NUMBERS}\nq,a,2,1,3,\nq,b,2,1,3,2.5\nr,a,2,1,3,\n")
    assert frame["truth"].to_list() == [2.5, 2.5, None]
    assert frame["question_id"].n_unique() == 2


def test_rows_without_a_usable_interval_are_unreadable_and_never_sorted(read):
    frame = read(f"{NUMBERS}\n2,3,1,1\n2,,3,1\nNA,NA,NA,1\n2,-inf,3,1\n9,1,3,1\n")
    assert frame["outcome"].to_list() == ["unreadable"] * 4 + ["ok"]
    assert frame["reason"][0] == "lower is above upper" and frame["reason"].n_unique() == 5
    assert frame.select("value", "lower", "upper").rows() == [(None, None, None)] * 4 + [(9, 1, 3)]


def test_the_default_arm_is_model_effort_and_search_with_traits_from_the_catalog(read):
    arms = ["openai/gpt-4o,NA,", "gpt-4o-mini,None,no", "mine,HIGH,yes"]
    frame = read(f"id,model,effort,web_search,{NUMBERS}\n" + "".join(f"q,{arm},2,1,3,2\n" for arm in arms))
    assert frame["arm"].to_list() == ["openai/gpt-4o", "gpt-4o-mini@none", "mine@high+search"]
    assert frame["thinking"].to_list() == [None, False, True]
    assert frame["model_family"][0] == frame["model_family"][1] != frame["model_family"][2]
    assert frame["model_size"][0] > frame["model_size"][1]


def test_duplicates_are_refused_with_an_option_that_works(read):
    rows = [f"q,m,{heat},{trial},lab,{trial + 2},1,9,2" for heat in (0.2, 1) for trial in (0, 1)]
    text = "\n".join([f"id,model,temperature,trial,site,{NUMBERS}", *rows])
    with pytest.raises(
        InputError, match=r"row 4: .* after row 2\. Such rows differ in: temperature\."
    ) as refusal:
        read(text)
    frame = read(text, arm_columns=re.search(r"--arm-columns (\S+)", str(refusal.value))[1].split(","))
    assert frame.select("arm", "variant", "repeat").row(1) == ("m+temperature=0.2", "temperature=0.2", 1)
    assert read(text, where={"temperature": "0.20"})["arm"].to_list() == ["m", "m"]


def test_named_arms_of_one_model_are_told_apart_by_variant(read):
    frame = read(f"id,arm,model,{NUMBERS}\nq,terse,m,2,1,3,2\nq,long,m,2,1,3,2\n")
    assert frame.select("arm", "model", "variant").rows() == [("terse", "m", "terse"), ("long", "m", "long")]


def test_a_mapped_column_loses_its_old_meaning(read):
    columns = {"value": "best guess", "lower": "min", "upper": "max", "truth": "outcome", "kind": ""}
    frame = read("Forecasts\nBest Guess,min,max,outcome,kind\n2,1,3,7,odd\n", columns=columns)
    assert frame.select("value", "lower", "upper", "truth", "min", "max").row(0) == (2, 1, 3, 7, None, None)


def test_a_question_table_supplies_and_corrects_what_is_known(read):
    questions = "dataset,id,question,topic,unit,truth\nd,007,Smokers?,smoking,%,14\nd,8,Unused?,x,,\n"
    frame = read(f"id,{NUMBERS}\n007,2,1,3,99\n", questions, columns={"template": "topic"})
    described = frame.select("dataset", "question", "template", "kind", "max", "truth").row(0)
    assert described == ("d", "Smokers?", "smoking", "percent", 100, 14)
    by_text = read("question,value,lower,upper\nSmokers?,2,1,3\n", questions)
    assert by_text.select("question_id", "truth").row(0) == ("007", 14)
    with pytest.raises(InputError, match=r"row 2: question_id '7' is not in .*questions\.csv"):
        read(f"id,{NUMBERS}\n7,2,1,3,\n", questions)


@pytest.mark.parametrize(
    ("numbers", "kind", "top"), [("40,30,50,45", "percent", 100), ("0.4,0.3,0.5,0.45", "number", 1)]
)
def test_a_proportion_is_on_the_scale_that_its_numbers_show(read, numbers, kind, top):
    frame = read(f"kind,{NUMBERS}\nproportion,{numbers}\n")
    assert frame.select("kind", "min", "max", "truth").row(0) == (kind, 0, top, float(numbers.split(",")[3]))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("estimate,lower,upper,truth\n2,1,3,2", {}, "--column value=NAME.*'estimate'"),
        ("value,lower,upper,truht\n2,1,3,2", {}, "--column truth=NAME"),
        (NUMBERS, {}, "no answers"),
        (f"{NUMBERS}\n2,1,3,2\nabout 2,1,3,2", {}, "row 3: 'about 2' in 'value' is not a number"),
        (
            f"id,model,{NUMBERS}\nq,a,2,1,3,2\nq,b,2,1,3,5",
            {},
            "row 3: the truth .* 5.0 here and 2.0 in row 2",
        ),
        (f"id,model,kind,{NUMBERS}\nq,a,%,2,1,3,2\nq,b,number,2,1,3,2", {}, "the kind of question 'q'"),
        (f"id,{NUMBERS}\nq,2,1,3,2\nq,2,1,3,2", {}, "identical. Remove the extra rows"),
        (f"id,run,{NUMBERS}\nq,1,2,1,3,2\nq,2,2,1,4,2", {}, "--column repeat=run"),
        (f"id,{NUMBERS}\nq,2,1,3,2\n,2,1,3,2", {}, "row 3: the question's id is blank"),
        (f"model,{NUMBERS}\na,2,1,3,2\n,2,1,3,2", {}, "row 3: 'model' is blank"),
        (f"dataset,{NUMBERS}\na,2,1,3,2\n,2,1,3,2", {}, "row 3: the dataset is blank"),
        (f"trial,{NUMBERS}\n1,2,1,3,2\n2,2,1,3,2", {}, "no column names the question"),
        (f"kind,{NUMBERS}\nproportion,40,30,50,0.45", {}, "looks like a fraction"),
        (f"kind,{NUMBERS}\nproportion,0.4,0.3,0.5,45", {}, "the answers look like fractions"),
        (f"{NUMBERS}\n12%,0.1,15%,13%", {}, "row 2: '0.1' in 'lower' has no % sign"),
        ("question,truth\nq,1", {}, "name it in a spec"),
        (f"outcome,{NUMBERS}\nwon,2,1,3,2", {}, "--column outcome="),
        (f"{NUMBERS}\n2,1,3,2", {"columns": {"estimate": "value"}}, "Ours comes first"),
        (f"{NUMBERS}\n2,1,3,2", {"columns": {"value": "valeu"}}, "Did you mean 'value'"),
        (f"site,{NUMBERS}\nlab,2,1,3,2", {"where": {"site": "labs"}}, "no row has site=labs. Did you mean"),
    ],
)
def test_a_table_in_doubt_is_refused_with_the_cure(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_an_exported_table_reads_back_identically(tmp_path, suffix):
    common = {"dataset": "d", "model": "openai/gpt-4o", "web_search": False, "repeat": 0, "kind": "percent"}
    growth = {"question_id": "-3a", "question": "=Growth?", "truth": -120.0}
    rare = {"question_id": "007", "question": "Rare?", "min": 0.0, "max": 100.0, "truth": 0.25, "n": 12}
    answered = {"outcome": "ok", "value": 1.234, "lower": -1 / 3, "upper": 1e21, "cost_usd": 1e-7}
    rows = [
        growth | answered | {"arm": "a", "effort": "low", "text": ' -1,\r\n "2" \n', "input_tokens": 9},
        rare | {"arm": "a", "effort": "low", "outcome": "truncated", "reason": "cut off", "text": ""},
        rare
        | {"arm": "b", "outcome": "failed", "reason": "HTTP 500\n", "variant": "terse", "thinking": True},
    ]
    frame = pl.DataFrame([common | row for row in rows], ANSWER_SCHEMA)
    write_table(frame, path := tmp_path / f"export.{suffix}")
    for source in (path, frame):
        assert_frame_equal(read_answers(source, TableOptions()), frame, check_exact=True)


def test_real_answers_of_another_tool(reference):
    folder = reference / "data" / "openestimate"
    options = TableOptions(
        columns={"repeat": "trial", "template": "quantity"},
        arm_columns=["experiment", "model", "effort", "temperature", "protocol", "system_prompt"],
        questions=folder / "questions.csv",
    )
    frame = read_answers(folder / "answers.csv", options)
    assert dict(frame["outcome"].value_counts().rows()) == {"ok": 11_882, "unreadable": 44}
    assert [frame[name].n_unique() for name in ("question_id", "template", "model")] == [120, 15, 6]
    assert set(frame.select("kind", "max").rows()) == {("percent", 100), ("number", None)}
    compared = read_answers(folder / "answers.csv", TableOptions(where={"experiment": "comparison"}))
    assert (len(compared), compared["arm"].n_unique()) == (3600, 6)


def test_a_minimum_and_maximum_named_as_the_bounds_are_not_also_the_support():
    table = pl.DataFrame({"value": [2], "minimum": [1], "maximum": [3], "truth": [7]})
    with pytest.raises(InputError, match="--column lower=NAME --column upper=NAME"):
        read_answers(table, TableOptions())
    answers = read_answers(table, TableOptions(columns={"lower": "minimum", "upper": "maximum"}))
    assert answers.select("lower", "upper", "min", "max").row(0) == (1, 3, None, None)
