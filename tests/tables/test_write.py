import csv
import json
import math
import random

import polars as pl
import pytest

from harness.errors import InputError
from harness.tables.read import read_table
from harness.tables.write import check_destination, write_table

FORMATS = ["csv", "tsv", "jsonl", "parquet"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_any_text_and_number_reads_back_exactly(tmp_path, suffix):
    draw = random.Random(0)
    texts = [
        "".join(draw.choices("=+-@'\" ,;\t\r\n\x00a3.é\u2028", k=draw.randint(0, 6))) for _ in range(3000)
    ]
    texts += ["-3a", "007", "NA", None]
    numbers = [draw.choice([draw.uniform(-1e9, 1e9), 1e-300, math.inf, -math.inf, None]) for _ in texts]
    frame = pl.DataFrame({"row": range(len(texts)), "=text": texts, "x": numbers})
    write_table(frame, path := tmp_path / "new" / "folder" / f"table.{suffix}")
    table = read_table(path)
    assert table.verbatim("=text").to_list() == texts
    assert table.numbers("x").to_list() == numbers


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_lone_number_with_three_decimals_reads_back(tmp_path, suffix):
    write_table(pl.DataFrame({"id": ["a"], "x": [-1.234]}), path := tmp_path / f"table.{suffix}")
    assert read_table(path).numbers("x").to_list() == [-1.234]


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+A1", "-3a", "@SUM(A1)", "\t=1", " =1", "\r=1", "-3"]
    frame = pl.DataFrame({"=text": texts, "x": [-1.5, -math.inf, math.inf, 2, 2, 2, 2, 2]}, strict=False)
    frame = frame.with_columns(label=pl.col("=text").cast(pl.Categorical))
    write_table(frame, path := tmp_path / "table.csv")
    with path.open(encoding="utf-8", newline="") as file:
        text, x, label = zip(*csv.reader(file), strict=True)
    assert text == ("'=text", *(f"'{cell}" for cell in texts[:-1]), "-3")
    assert label[1:] == text[1:]
    assert x[1:4] == ("-1.5", "-inf", "inf")


def test_infinite_numbers_are_valid_json(tmp_path):
    frame = pl.DataFrame({"id": ["a}", None, "c"], "x": [-math.inf, 1.5, None]})
    write_table(frame, path := tmp_path / "table.jsonl")
    records = [json.loads(line, parse_constant=pytest.fail) for line in path.read_bytes().splitlines()]
    assert records == [{"id": "a}", "x": "-inf"}, {"id": None, "x": 1.5}, {"id": "c", "x": None}]


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(saved, tmp_path):
    path = saved("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_table(pl.DataFrame({"nested": [[1]]}), path)
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_bad_destination_is_refused_before_any_work(saved, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    faults = {
        "a.xlsx": r"must end in one of \.csv",
        "folder.csv": "folder",
        "file/a.csv": "cannot be written",
    }
    saved("", "file")
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            check_destination(tmp_path / name)
    check_destination(tmp_path / "new" / "A.CSV")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder.csv"]
