"""xlsx, JSON and Parquet, and the limits on all formats."""

import datetime
import json
import math
import zipfile

import polars as pl
import pytest
import xlsxwriter

from harness.errors import InputError
from harness.tables import limits
from harness.tables.read import as_table, read_table


def test_a_cell_shown_as_a_percent_gives_the_percent_even_in_a_mixed_column(workbook):
    rows = [["Title"], [], ["x"], [0.125], [0.07], [1.234], [12.5], ["2,5"], [41250.75]]
    formats = {"A4": "0.0%", "A5": "0%", "A7": '0.0"%"', "A9": "$#,##0"}
    table = read_table(workbook(rows, formats), expect=["x"])
    assert table.numbers("x").to_list() == [12.5, 7, 1.234, 12.5, 2.5, 41250.75]
    assert table.row(0) == "row 4"


def test_a_sheet_gives_text_as_it_is_shown(workbook):
    rows = [["id"], ["007"], [7], [8], ["NA"], [datetime.date(2020, 1, 2)]]
    table = read_table(workbook(rows, {"A4": "000"}))
    assert table.text("id").to_list() == ["007", "7", "008", "NA", "2020-01-02"]


def test_a_merged_cell_belongs_to_every_row_that_it_spans(workbook):
    rows = [["kind", "x"], ["percent", 1], [None, 2], [None, 3]]
    table = read_table(workbook(rows, edit=lambda sheet: sheet.merge_cells("A2:A3")))
    assert table.text("kind").to_list() == ["percent", "percent", None]


@pytest.mark.parametrize("cell", ["#DIV/0!", True, datetime.date(2020, 12, 5), "1.234"])
def test_an_error_a_flag_a_date_or_doubtful_text_is_not_a_number(workbook, cell):
    with pytest.raises(InputError, match="row 3"):
        read_table(workbook([["x"], [1.5], [cell]])).numbers("x")


def test_a_formula_gives_its_stored_result_and_is_refused_without_one(tmp_path, workbook):
    def with_result(*result):
        with xlsxwriter.Workbook(path := tmp_path / "formula.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["id", "x"])
            sheet.write_formula(1, 1, "=1/8", book.add_format({"num_format": "0.0%"}), *result)
        return path

    assert read_table(with_result(0.125)).numbers("x").to_list() == [12.5]
    for path in (with_result(), workbook([["id", "x"], ["a", "=1/8"]])):
        with pytest.raises(InputError, match="row 2: the formula in 'x' has no stored result"):
            read_table(path)


def test_the_sheet_with_the_expected_header_is_chosen_and_two_such_are_refused(workbook):
    def add(sheet):
        other = sheet.parent.create_sheet("Data")
        other.append(["x"])
        other.append([5])

    assert read_table(workbook([["Notes"]], edit=add), expect=["x"]).numbers("x").to_list() == [5]
    with pytest.raises(InputError, match="'Sheet' and 'Data'"):
        read_table(workbook([["x"], [1]], edit=add), expect=["x"])


def test_a_json_key_first_seen_after_row_100_is_kept(saved):
    lines = ['{"id": 1}'] * 150 + ["", '{"id": "007", "x": "inf", "tags": ["a"], "note": "a\u2028b"}']
    table = read_table(saved("\n".join(lines), "table.jsonl"))
    assert table.numbers("x").to_list() == [None] * 150 + [math.inf]
    assert (table.text("id")[-1], table.text("note")[-1], table.row(150)) == ("007", "a\u2028b", "line 152")


def test_json_keys_may_hold_any_sign_and_change_their_order_and_type(saved):
    records = [{'a "b"': 1, "c": 2}, {"c": "x"}, {"c": True, 'a "b"': 3}, {}, {"d": 0.5}]
    table = read_table(saved("\n".join(map(json.dumps, records)), "table.jsonl"))
    assert table.cells.rows() == [
        ("1", "2", None),
        (None, "x", None),
        ("3", "true", None),
        (None, None, "0.5"),
    ]
    assert table.rows.to_list() == [1, 2, 3, 5]


def test_json_as_python_writes_it_and_as_one_array(saved):
    records = [{"x": math.nan, "ok": True}, {"x": -math.inf}, {"x": 1.234}]
    for text in ("\r\n".join(map(json.dumps, records)), json.dumps(records, indent=1)):
        table = read_table(saved("\ufeff" + text, "table.json"))
        assert table.numbers("x").to_list() == [None, -math.inf, 1.234]
        assert table.flags("ok").to_list() == [True, None, None]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (b'{"x": 2', "line 3: not valid JSON"),
        (b"[1]", "line 3: not a JSON object"),
        (b'{"x": "\xe9"}', "UTF-8"),
    ],
)
def test_a_bad_json_line_is_refused(saved, last, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(b'{"x": 1}\n\n' + last, "table.jsonl"))


def test_typed_columns_keep_their_values(tmp_path):
    frame = pl.DataFrame({"id": [7.0, None], "x": [1.234, math.nan], "*": ["a", "b"], "^x$": [[1], [2]]})
    frame.write_parquet(path := tmp_path / "table.parquet")
    for table in (read_table(path), as_table(frame)):
        assert (table.text("*")[0], table.text("^x$")[0]) == ("a", "[1]")
        assert table.text("id").to_list() == ["7", None]
        assert table.numbers("x").to_list() == [1.234, None]


def test_truncated_binary_files_are_refused(tmp_path, saved, workbook):
    pl.DataFrame({"x": range(1000)}).write_parquet(parquet := tmp_path / "table.parquet")
    for path in (parquet, workbook([["x"], [1]])):
        with pytest.raises(InputError, match="cut short"):
            read_table(saved(path.read_bytes()[:-40], path.name))


PAST_LIMITS = {
    "columns": lambda: "a," * (limits.COLUMNS.most + 1),
    "rows": lambda: "a\n" + "1\n" * (limits.ROWS.most + 1),
    "bytes in a cell": lambda: "a,b\n1," + "x" * (limits.CELL_BYTES.most + 1),
    "levels of nesting": lambda: '{"a": ' + "[" * 100_000 + "]" * 100_000 + "}",
}


@pytest.mark.parametrize("unit", PAST_LIMITS)
def test_text_past_a_limit_is_refused(saved, unit):
    with pytest.raises(InputError, match=rf"past the limit of [\d,]+ {unit}"):
        read_table(saved(PAST_LIMITS[unit]()))


def test_json_keys_that_differ_on_every_line_count_as_columns_unless_nested(saved):
    keys = [f'{{"k{number}": 1}}' for number in range(limits.COLUMNS.most + 1)]
    assert read_table(saved("".join(f'{{"more": {key}}}\n' for key in keys))).names == ["more"]
    with pytest.raises(InputError, match="columns"):
        read_table(saved("\n".join(keys)))


def test_brackets_in_json_text_are_not_nesting(saved):
    assert read_table(saved(json.dumps({"a": '\\"' + "[" * 500}))).text("a")[0] == '\\"' + "[" * 500


def test_a_file_past_the_size_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.Limit(5, "bytes in a file", ""))
    with pytest.raises(InputError, match="past the limit of 5 bytes"):
        read_table(saved("a,b\n1,2\n"))


def test_a_workbook_that_unpacks_past_the_limit_is_refused_packed(workbook):
    with zipfile.ZipFile(path := workbook([["x"], [1]]), "a") as archive:
        archive.writestr("xl/padding.xml", "")
        archive.getinfo("xl/padding.xml").file_size = limits.WORKBOOK_BYTES.most
    with pytest.raises(InputError, match="unpacked workbook"):
        read_table(path)


def test_a_far_cell_does_not_fill_the_memory(workbook):
    with pytest.raises(InputError, match="cells in a sheet"):
        read_table(workbook([["x"], [1]], edit=lambda sheet: sheet.cell(50_000, 16_000, "far")))
