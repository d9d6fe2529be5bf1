import math
import random
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.tables.numbers import readings
from harness.tables.read import as_table, read_table


def numbers(cells, **options):
    return as_table(pl.DataFrame({"x": cells}, {"x": pl.String})).numbers("x", **options).to_list()


def test_numbers_as_people_write_them():
    written = {
        "12.5%": 12.5,
        "12,5 %": 12.5,
        "41,250.75": 41250.75,
        "41.250,75 €": 41250.75,
        "41\u202f250,75": 41250.75,
        "1'234'567": 1234567,
        "12,34,567": 1234567,
        "$1,234,567": 1234567,
        "-$5": -5,
        "US$ -5": -5,
        "($1,200.50)": -1200.5,
        "−3.5": -3.5,
        "\u00a0+7 ": 7,
        "１２．５": 12.5,
        "4.2e-4": 0.00042,
        "4,2E-04": 0.00042,
        ".5": 0.5,
        "0,123": 0.123,
        "-inf": -math.inf,
        "∞": math.inf,
        "n/a": None,
    }
    assert dict(zip(written, numbers(list(written)), strict=True)) == written


@pytest.mark.parametrize(
    "cell",
    [
        "about 5",
        "5-7",
        "<5",
        "1,2,3",
        "1.2.3",
        "12 34",
        "5k",
        "5M$",
        "K€5",
        "10²",
        "½",
        "--5",
        "#DIV/0!",
        "%",
    ],
)
def test_other_text_is_refused_and_never_becomes_another_number(cell):
    with pytest.raises(InputError, match=r"row 2: .* is not a number"):
        numbers(["1", cell])


def test_a_caller_chooses_what_is_missing():
    assert numbers(["-1", "-1.0", "NULL", "3"], missing=["-1", "null"]) == [None, None, None, 3]
    with pytest.raises(InputError, match="'NA'"):
        numbers(["NA"], missing=[])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("id,x\na,1.234\n", 1.234),
        ('id,x\na,"1,234"\nb,12.5\n', 1234),
        ('id,x\na,"1,234"\nb,"1,234,567"\n', 1234),
        ('x,y\n"1,234",0.5\n', 1234),
        ("id;x\na;1,234\nb;12,5\n", 1.234),
        ("id;x\na;1.234\nb;12,5\n", 1234),
        ("x;y\n1.234;0,5\n", 1234),
        ("x\ty\n1.234\t0.5\n", 1.234),
    ],
)
def test_other_cells_settle_a_number_with_two_readings(saved, text, value):
    assert read_table(saved(text), expect=["x"]).numbers("x")[0] == value


@pytest.mark.parametrize(
    "text",
    [
        'id,x\na,"1,234"\nb,7\n',
        "id;x\na;1,234\n",
        "id;x\na;1.234\n",
        "id\tx\na\t1.000\n",
        "id;x\n1.1;1,234\n",
        "id;x\na;1,234\nb;1.5\nc;2,5\n",
        'x,waves\n1.234,"1,2"\n',
    ],
)
def test_a_number_with_two_readings_is_refused_with_its_row(saved, text):
    with pytest.raises(InputError, match=r"row 2: .* could be 1\d\d\d or 1\.\d\d\d0"):
        read_table(saved(text), expect=["x"]).numbers("x")


STYLES = [(",", "."), (".", ","), (" ", ","), ("\u00a0", "."), ("'", "."), ("", "."), ("", ",")]
DRESS = ["{}", "{}%", "{} %", "${}", "{} €", " {} ", "EUR {}"]


def test_a_column_in_any_one_style_is_read_exactly_or_refused_as_ambiguous(saved):
    draw, refused = random.Random(1), 0
    for _ in range(100):
        (group, decimal), dress, minus = draw.choice(STYLES), draw.choice(DRESS), draw.choice("-−")
        sizes = [10 ** draw.randint(1, 10) for _ in range(draw.randint(1, 3))]
        values = [
            Decimal(draw.randint(-size, size)).scaleb(-draw.choice([0, 0, 1, 3, 3, 5])) for size in sizes
        ]
        signs = str.maketrans({",": group, ".": decimal, "-": minus})
        cells = [dress.format(f"{value:,f}".translate(signs)) for value in values]
        table = read_table(saved("id;x\n" + "".join(f"a;{cell}\n" for cell in cells)), expect=["x"])
        try:
            assert table.numbers("x").to_list() == [float(value) for value in values], cells
        except InputError as error:
            assert "could be" in str(error), cells
            refused += 1
    assert 0 < refused < 30


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_every_printed_float_reads_back(values):
    assert numbers([repr(value) for value in values]) == values
    assert numbers([f"{value!r} " for value in values]) == values


def test_no_reading_of_random_text_drops_or_invents_a_digit():
    draw = random.Random(2)
    cells = ["".join(draw.choices("0112359,,.. '-%$()k", k=draw.randint(1, 9))) for _ in range(30_000)]
    read = 0
    for cell, both in zip(cells, readings(pl.Series(cells)).iter_rows(), strict=True):
        for value in both:
            if value is not None:
                read += 1
                digits = "".join(filter(str.isdigit, cell)).strip("0")
                assert f"{Decimal(repr(abs(value))):f}".replace(".", "").strip("0") == digits, cell
                assert "k" not in cell and (value < 0) == (bool(digits) and ("-" in cell or "(" in cell)), (
                    cell
                )
    assert read > 3000
