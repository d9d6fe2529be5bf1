"""CSV and TSV.

polars reads a regular file quickly, but pads short rows and trips over stray quotes. Any other file goes
through the csv module first, which rewrites it as a regular one or says which row is at fault.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from harness.errors import InputError
from harness.tables import limits
from harness.tables.formulas import unguarded
from harness.tables.headers import SEARCHED_ROWS, Wanted
from harness.tables.table import Table, collect

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # in a list with one column, a comma is only a comma
_DECLARED = re.compile(rb'(?:\xef\xbb\xbf)?"?sep=([ -~\t])"?[,;\t]*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    header_row: int  # from 1, as a spreadsheet counts
    lines_above_body: int


def read_delimited(data: bytes, source: str, wanted: Wanted) -> Table:
    """The table in the bytes of a text file, whichever separator it uses."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES.most))
    layout = _find_layout(data, source, wanted)
    names = wanted.choose(unguarded(pl.Series(layout.header, dtype=pl.String)).to_list(), source)
    try:
        table = _read_regular(data, source, layout, names)
    except pl.exceptions.PolarsError:
        regular = replace(layout, lines_above_body=0)
        table = _read_regular(_rewritten(data, source, layout), source, regular, names)
    cells = pl.DataFrame([unguarded(column) for column in table.cells])
    return replace(table, cells=cells, decimal_point=layout.separator in (",", _NO_SEPARATOR))


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _find_layout(data: bytes, source: str, wanted: Wanted) -> _Layout:
    declared = _DECLARED.match(data)
    # Enough for the first rows. The cut is made in text, so that it splits no character.
    head = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="").read(1_000_000)
    candidates = []
    for separator in declared[1].decode() if declared else _SEPARATORS:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        for row in islice(reader, SEARCHED_ROWS):
            rows.append([] if declared and not rows else row)
            ends.append(reader.line_num)
        if not any(cell.strip() for row in rows for cell in row):
            raise InputError(f"{source}: there is no header in its first {SEARCHED_ROWS} rows.")
        at, hits = wanted.find_header(rows)
        width = len(rows[at])
        agreeing = sum(len(row) == width for row in rows[at:]) if width > 1 else 0
        layout = _Layout(separator if width > 1 else _NO_SEPARATOR, rows[at], at + 1, ends[at])
        candidates.append(((hits, agreeing, width), layout))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _read_regular(data: bytes, source: str, layout: _Layout, names: dict[int, str]) -> Table:
    """Raises a PolarsError unless every row is blank or has as many cells as the header."""
    separator, width = layout.separator.encode(), len(layout.header)
    shapes = _shapes(data, separator, layout.lines_above_body)
    count = shapes.count(b"\n")
    limits.check_shape(count, width, source)
    if shapes != (separator * (width - 1) + b"\n") * count or _quotes_after_spaces(data, separator):
        raise pl.exceptions.ShapeError("irregular rows")
    body = pl.scan_csv(
        data,
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.lines_above_body,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        raise_if_empty=False,
    )
    rows = pl.int_range(count, eager=True) + layout.header_row + 1
    return collect(source, body.head(count), names, rows)


def _shapes(data: bytes, separator: bytes, skipped_lines: int) -> bytes:
    """The file without its cells: for each row, its separators and a line feed."""
    marks = data.translate(None, bytes(set(range(256)) - set(separator + b'"\r\n')))
    marks = marks.replace(b"\r\n", b"\n") + (b"" if data.endswith(b"\n") else b"\n")
    *above, body = marks.split(b"\n", skipped_lines)
    if b"\r" in b"".join(above):
        raise pl.exceptions.ShapeError("lines end in a carriage return")
    return re.sub(rb'"[^"]*"', b"", body.replace(b'""', b""))


def _quotes_after_spaces(data: bytes, separator: bytes) -> bool:
    sign = re.escape(separator)
    return b'"' in data and b' "' in data and bool(re.search(sign + rb' +"[^"\r\n' + sign + b"]", data))


def _rewritten(data: bytes, source: str, layout: _Layout) -> bytes:
    """The rows under the header as a regular file."""
    width = len(layout.header)
    named = max(index for index, name in enumerate(layout.header) if name.strip()) + 1
    lines = islice(_lines(data), layout.lines_above_body, None)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter=layout.separator)
    number = layout.header_row
    try:
        for number, row in enumerate(reader, layout.header_row + 1):
            if len(row) != width:
                if "".join(row if len(row) < named else row[width:]).strip():
                    raise InputError(f"{source}, row {number}: {_ragged(len(row), named)}")
                row = (row + [""] * width)[:width]
            writer.writerow(row)
    except csv.Error as error:
        if "field limit" in str(error):
            limits.CELL_BYTES.check(limits.CELL_BYTES.most + 1, f"{source}, row {number + 1}")
        raise InputError(
            f"{source}, row {number + 1}: a quote is not closed at the end of its cell. Write a quote inside "
            'a quoted cell twice (""). If the file was cut short, save or download it again.'
        ) from None
    return regular.getvalue().encode()


def _ragged(found: int, named: int) -> str:
    counts = f"the header has {named} cells and this row has {found}."
    if found > named:
        return f'{counts} Put double quotes around a cell that holds the separator, as in "41,250.75".'
    return (
        f"{counts} Add a separator for each blank cell. If the file was cut short, save or download it again."
    )
