"""Rows of a text file that stop before the header does.

People and some spreadsheets leave blank cells off a row's end. A row is also short if it skips a cell, has
another separator, is a footnote or was cut off, and then its cells do not mean what their columns say.
"""

import re

import polars as pl

from harness.tables.numbers import readings
from harness.tables.table import MISSING, Table

_FILL = "Give it a cell for each column, with a separator for each blank one."
_QUOTE = "Put double quotes around a cell that holds the separator."
_QUESTION = "[?？]"
_QUOTED = re.compile(r'"[^"]*"')
_PROSE_COMMA = re.compile(r'(?<![?"]),(?: [^\W\d]|\d{3} )')  # as in "In 2020, how" and "1,000 people"
_SEPARATOR = re.compile(r"[,;\t|]| {2,}")
_SAMPLED_ROWS = 10_000


def doubt(text: str, header: str, separator: str) -> str | None:
    """Why a short row may not be just the first cells, if its text and the header's show that."""
    bare = _QUOTED.sub('""', text).strip()
    if separator == "," and ", " not in header and _PROSE_COMMA.search(bare):
        return f"A comma in it may be part of a sentence. {_QUOTE}"
    others = [sign for sign in _SEPARATOR.findall(_PROSE_COMMA.sub("", bare)) if sign != separator]
    if len(others) > bare.count(separator):
        return f"It may be separated by {others[0]!r}, and the header is by {separator!r}. Use one of them."
    if separator not in bare and header.count(separator) > 1 and not re.search(_QUESTION, text):
        return f"{_FILL} Remove it if it is a note, or join it to its row."
    return None


def refuse_misplaced(table: Table, short_rows: list[int]) -> None:
    """Refuse a cell in the rows of these numbers that is unlike all that full rows hold in its column."""
    short = table.rows.is_in(short_rows)
    full, rows = table.filter(~short), table.filter(short)
    for name in () if short.all() else table.names:
        usual = set(_looks(full.text(name).drop_nulls().head(_SAMPLED_ROWS)).drop_nulls())
        # Text among numbers may be an id. Where it cannot be, it is refused as no number.
        usual |= {"text"} if "number" in usual or not usual else set()
        rows.refuse_cells(
            name,
            ~_looks(rows.text(name)).is_in(usual),
            f"is unlike the rest of that column, and its row has fewer cells than the header. {_FILL} {_QUOTE}",
        )


def _looks(cells: pl.Series) -> pl.Series:
    """Whether each cell is a number, a question or other text; null if it is blank."""
    both = readings(cells)
    return pl.select(
        pl.when(both["point"].fill_null(both["comma"]).is_not_null())
        .then(pl.lit("number"))
        .when(cells.str.contains(_QUESTION))
        .then(pl.lit("question"))
        .when(~cells.is_in(MISSING))
        .then(pl.lit("text"))
    ).to_series()
