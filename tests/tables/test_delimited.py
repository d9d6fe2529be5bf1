import csv
import gzip
import io
import random
import subprocess
import sys
import zipfile

import pytest

from harness.errors import InputError
from harness.tables.read import read_table

CLEAN = "id,country,pay\n007,NA,12.5\nb,Côte d'Ivoire,41250.75\n"
FORMS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "tabs in a .csv": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";"),
    "header case and spaces": CLEAN.replace("id,country,pay", " ID ,Country\u00a0,PAY:"),
    "title rows": "Pay, by country\n\n" + CLEAN,
    "padded title rows": "Pay survey,,\nSource:,us,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nb", "\n\n,,\n  \nb") + "\n\n",
    "empty line first": CLEAN.replace("\n0", "\n\n0"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after every row but the header": CLEAN.replace("5\n", "5,\n"),
    "separator after the header alone": CLEAN.replace("pay", "pay,"),
    "spaces before quotes": 'id, country, pay\n"007", "NA", 12.5\nb, "Côte d\'Ivoire", "41,250.75"\n',
}


@pytest.mark.parametrize("expect", [(), ("id", "pay")])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(saved, form, expect):
    table = read_table(saved(FORMS[form]), expect=expect)
    assert len(table.names) == 3
    assert table.text("id").to_list() == ["007", "b"]
    assert table.text("country").to_list() == ["NA", "Côte d'Ivoire"]
    assert table.numbers("pay").to_list() == [12.5, 41250.75]


def test_commas_in_a_list_of_one_column_are_text(saved):
    table = read_table(saved('question\nHow many, roughly; or not?\n"Why, then?"\n'), expect=["question"])
    assert table.text("question").to_list() == ["How many, roughly; or not?", "Why, then?"]


def test_inch_marks_do_not_swallow_rows(saved):
    table = read_table(saved('id,size\na,5" nail\nb,6" nail\nc,none\n'))
    assert table.text("size").to_list() == ['5" nail', '6" nail', "none"]


def test_any_file_reads_as_the_csv_module_reads_it_or_is_refused(saved):
    draw, accepted = random.Random(0), 0
    cells = [
        "x",
        "y z",
        "",
        '"a,b"',
        '"a\nb"',
        '"a""b"',
        '5"',
        '"',
        '"a\r\nb"',
        ' "q"',
        "\r",
        "é",
        '""',
        '"a"b"c"',
    ]
    for _ in range(400):
        rows = (",".join(draw.choices(cells, k=draw.choice([2] * 9 + [0, 1, 3]))) for _ in range(3))
        text = "a,b\n" + "".join(row + draw.choice(["\n", "\n", "\r\n"]) for row in rows)
        try:
            parsed = list(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True, strict=True))
            expected = [[cell.strip() or None for cell in row] for row in parsed[1:] if "".join(row).strip()]
        except csv.Error:
            expected = None
        try:
            table = read_table(saved(text), expect=["a", "b"])
        except InputError:
            assert expected is None or any(len(row) != 2 for row in expected), repr(text)
            continue
        accepted += 1
        assert expected is not None and not any(any(row[2:]) for row in expected), repr(text)
        found = [list(row) for row in zip(table.text("a"), table.text("b"), strict=True)]
        assert found == [[*row, None][:2] for row in expected], repr(text)
    assert accepted > 60


def test_errors_name_the_row_that_a_spreadsheet_shows(saved):
    table = read_table(saved('Title\n\nid,pay\n"two\nlines",1\n\nb,lots\n'), expect=["pay"])
    with pytest.raises(InputError, match=r"table\.csv, row 6: 'lots' in 'pay' is not a number"):
        table.numbers("pay")


def test_headers_that_differ_in_meaning_stay_apart(saved):
    table = read_table(saved("BMI>=30,BMI<30,Age 1-2,Age 12,N,n\n1,2,3,4,5,6\n"))
    names = ["bmi >= 30", "bmi <30", "age_1_2", "AGE12", "N", "n"]
    assert [table.numbers(name)[0] for name in names] == [1, 2, 3, 4, 5, 6]
    with pytest.raises(InputError, match="no column 'BMI30'"):
        table.text("BMI30")


def test_only_the_chosen_columns_are_read_and_their_blank_records_stay(saved):
    table = read_table(saved("a,b,c,c\n1,2,3,4\n,5,6,7\n,,,\n"), columns=["A", "absent"])
    assert table.names == ["a"]
    assert table.numbers("a").to_list() == [1, None]


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", CLEAN)
    return buffer.getvalue()


FAULTS = {
    "cut in a row": (CLEAN + "c,Chad", r"row 4: the header has 3 cells and this row has 2.*cut short"),
    "cut in a quote": (CLEAN + 'c,"Cha', r"row 4: a quote is not closed"),
    "unquoted thousands": (CLEAN + "c,Chad,41,250\n", r"row 4: .* this row has 4.*double quotes"),
    "unquoted thousands before a blank": (CLEAN + "c,41,250,\n", r"row 4: .* this row has 4"),
    "duplicate header": ("id,pay,Pay\n1,2,3\n", "columns 2 and 3 are both named"),
    "web page": ("\n<!DOCTYPE html>\n<html><body>Not found</body></html>", "web page"),
    "zip": (zipped(), "zip archive"),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), "gzip"),
    "latin-1": (CLEAN.encode("latin-1"), "not UTF-8.*CSV UTF-8"),
    "latin-1 far down": (
        ("id,country,pay\n" + "a,b,1\n" * 100_000 + "c,Côte,2\n").encode("latin-1"),
        "UTF-8",
    ),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8"),
    "empty": ("\ufeff \n", "empty"),
    "only separators": (",,\n,,\n", "no header"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_is_no_sound_table_is_refused_with_the_cause(saved, fault):
    content, message = FAULTS[fault]
    with pytest.raises(InputError, match=message):
        read_table(saved(content), expect=["id", "pay"])


KNOWN = "question,unit,truth\nHow heavy?,kg,12\n"


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        ["How heavy?|kg|12", "How long?|m|", "How many?||", ""],
        ["How many?||", "How long?|m|", "How heavy?|kg|12"],
        ["How long?|m|", "How wide?|m|"],
        ['"In 2020, how many?"||', '"How long, in all?"|m|', "How heavy?||12", ""],
    ],
)
def test_blank_cells_may_be_left_off_the_end_of_a_row(saved, rows, separator):
    text = "\r\n".join(["question|unit|truth", *(row.rstrip("|") for row in rows)]).replace("|", separator)
    table = read_table(saved(text), expect=["question"])
    expected = [tuple(cell.strip('"') or None for cell in row.split("|")) for row in rows if row]
    assert list(zip(*map(table.text, ["question", "unit", "truth"]), strict=True)) == expected


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("How long?,m", "row 3: .* cut short.*line break"),
        ("How long?,m\nHow wide?", "row 4: .* cut short"),
        ("How many?,42\n", "row 3: '42' in 'unit' is unlike"),
        ("In 2020, how many?\n", "row 3: .* part of a sentence"),
        ("Who earns 1,000 a week?\n", "row 3: .* part of a sentence"),
        ("Length,How long?\n", "row 3: 'Length' in 'question' is unlike"),
        ("How long?  m  5\n", "row 3: .* separated by '  '"),
        ("How long?;m;12,5\n", "row 3: .* separated by ';'"),
        ("Source: our survey\n", "row 3: .* if it is a note"),
        ("What share\nof them?,%,5\n", "row 3: .* join it"),
    ],
)
def test_a_short_row_that_may_mean_something_else_is_refused(saved, rest, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(KNOWN + rest), expect=["question"])


def test_a_short_rows_number_is_not_taken_for_a_column_that_others_leave_blank(saved):
    with pytest.raises(InputError, match="row 3: '42' in 'min' is unlike"):
        read_table(saved("question,unit,min,truth\nHow high?,m,,7\nHow long?,m,42\n"), expect=["question"])


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("question, unit, truth\nHeight of K2, m\n", ("Height of K2", "m")),
        ("question;unit;truth\nOf 1,000 people, how many?\n", ("Of 1,000 people, how many?", None)),
        ('question,unit,truth\n"Well;\nthen, how far?", km\n', ("Well;\nthen, how far?", "km")),
    ],
)
def test_the_punctuation_of_a_short_row_is_not_taken_for_a_fault(saved, text, row):
    table = read_table(saved(text), expect=["question"])
    assert (table.text("question")[0], table.text("unit")[0]) == row


def test_a_ragged_row_is_refused_even_where_the_chosen_columns_are_whole(saved):
    with pytest.raises(InputError, match="row 4"):
        read_table(saved(CLEAN + "c,Chad"), columns=["id"])


def test_a_missing_file_and_a_folder_are_input_errors(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a file"):
        read_table(tmp_path)


def test_a_csv_question_file_imports_no_other_heavy_library(saved):
    code = (
        "import sys; from harness.questions.files import read_questions; read_questions(sys.argv[1]);"
        "print(sorted({'numpy', 'openpyxl', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    path = saved("question;truth\nHow many?;1,5\n")
    assert subprocess.check_output([sys.executable, "-c", code, path], encoding="utf-8").strip() == "[]"
