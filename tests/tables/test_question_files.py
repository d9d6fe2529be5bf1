import math

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from harness.errors import InputError
from harness.questions.files import read_questions, write_questions
from harness.questions.schema import QUESTION_SCHEMA


def test_only_the_question_is_required(saved):
    frame = read_questions(saved("Question\nHow many?\n", "mine.csv"))
    assert frame.schema == QUESTION_SCHEMA
    assert frame.select("dataset", "kind", "min", "max", "truth").row(0) == (
        "mine",
        "number",
        None,
        None,
        None,
    )


def test_a_missing_id_comes_from_the_text_alone(saved):
    first = read_questions(saved('question\na\n"café\nbar"\n'))
    second = read_questions(saved('id,question\n,"cafe\u0301\r\nbar"\n007,new\n, a \n'))
    assert first["question_id"][0] == "q40f89e395b66422f"  # stored runs depend on it
    assert second["question_id"].to_list() == [first["question_id"][1], "007", first["question_id"][0]]


def test_kind_unit_and_bounds_give_the_support(saved):
    rows = {
        "Percentage,,,": ("percent", 0, 100),
        ",% of adults,,": ("percent", 0, 100),
        "NA,percent,,": ("percent", 0, 100),
        "proportion,,,": ("percent", 0, 100),
        "proportion,,,1": ("number", 0, 1),
        "percent,,-50,": ("percent", -50, 100),
        "%,,-inf,inf": ("percent", None, None),
        "number,%,,": ("number", None, None),
        ",percentage points,,": ("number", None, None),
        "continuous,kg,0,": ("number", 0, None),
    }
    text = "question,kind,unit,min,max\n" + "".join(f"q{n},{row}\n" for n, row in enumerate(rows))
    assert read_questions(saved(text)).select("kind", "min", "max").rows() == list(rows.values())


def test_other_columns_follow_as_text_and_never_take_a_name_of_ours(saved):
    frame = read_questions(saved("question_id,question,Country,value,publisher\n7,q,NA,012,x\n"), dataset="d")
    assert frame.select("dataset", "question_id").row(0) == ("d", "7")
    assert frame[:, len(QUESTION_SCHEMA) :].to_dicts() == [
        {"Country": "NA", "user_value": "012", "publisher": "x"}
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,truht\nq,1\n", "'truht' would be ignored. If it is 'truth'"),
        ("question,Truth (millions)\nq,1\n", "If it is 'truth'"),
        ("question,Minimum (kg)\nq,1\n", "If it is 'min'"),
        ("question,Units\nq,1200\n", "If it is 'unit'"),
        ("prompt,x\nq,1\n", "no column 'question'"),
        ("question\n", "no questions"),
        ("id,question\n1,a\n2,b\n1,c\n", "row 4: the id '1' is also in row 2"),
        ("id,question\n1,a\n2,a\n", "row 3: the question 'a' is also in row 2"),
        ("question,truth\na,1\n,2\n", "row 3: the question is blank"),
        ("dataset,question\npay,a\nPay,b\n", "row 3: 'Pay' in 'dataset' is 'pay' elsewhere"),
        ("question,kind\na,binary\n", "row 2: 'binary' in 'kind'"),
        ("question,kind,truth\na,percent,101\n", "row 2: the truth 101 is outside .* 0 to 100"),
        ("question,min,truth\na,0,-1\n", "row 2: the truth -1 is outside"),
        ("question,truth\na,inf\n", "row 2: .* finite"),
        ("question,min,max\na,5,5\n", r"row 2: min \(5\) must be below"),
        ("question,min\na,inf\n", r"row 2: min \(inf\) must be below"),
        ("question,truth,truth_lower\na,1,2\n", "row 2: truth_lower"),
        ("question,n\na,2.5\n", "row 2: .* whole number"),
        ("question,kind,truth\na,percent,0.42\nb,percent,0.17\n", "row 2: '0.42' .* looks like a fraction"),
        ("question,kind,truth\na,proportion,0.42\n", "row 2: .* looks like a fraction"),
        ("question,kind,truth\na,percent,42%\nb,percent,0.17\n", "row 3: .* looks like a fraction"),
    ],
)
def test_a_question_file_in_doubt_is_refused_with_its_row(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_questions(saved(text))


@pytest.mark.parametrize("rest", ["0.4,\nb,%,35,", "0.4%,\nb,%,0.2%,", "0.4,100\nb,%,0.2,100", "0.4,"])
def test_a_small_percent_stays_small(saved, rest):
    assert read_questions(saved(f"question,unit,truth,max\na,%,{rest}\n"))["truth"][0] == 0.4


def test_ids_and_texts_may_recur_in_other_datasets(saved):
    assert len(read_questions(saved("dataset,id,question\na,1,q\nb,1,q\n"))) == 2


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_written_questions_read_back_exactly(tmp_path, suffix):
    source = {
        "id": ["-3a", "007", None, "d"],
        "question": ["=growth,\nreal?", 'A "rare" thing?', "Another?", "How many?"],
        "kind": ["percent", "percent", "percent", "number"],
        "min": [-math.inf, None, None, None],
        "max": [math.inf, 100, 100, None],
        "truth": [-120.125, 0.1 + 0.2, 0.01, None],
        "n": [5, None, None, None],
        "published": [True, False, None, None],
        "model": ["NA", None, None, None],
    }
    frame = read_questions(pl.DataFrame(source, strict=False))
    write_questions(frame, path := tmp_path / f"other.{suffix}")
    assert_frame_equal(read_questions(path), frame, check_exact=True)


def test_headers_written_out_in_full_are_read():
    table = pl.DataFrame({"Question text": ["a?"], "Units": ["kg"], "Minimum": [1], "Maximum": [9]})
    assert read_questions(table).select("question", "unit", "min", "max").row(0) == ("a?", "kg", 1, 9)


def test_a_truth_typed_under_unit_never_reaches_a_prompt(saved):
    with pytest.raises(InputError, match="row 3: '42' in 'unit' is a number"):
        read_questions(saved("question,unit,truth\nHow tall?,,5\nHow many?,42,\n"))
