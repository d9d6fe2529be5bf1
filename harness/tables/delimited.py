"""CSV and TSV.

polars reads a regular file quickly, but pads short rows and trips over stray quotes. Any other file goes
through the csv module first, which rewrites it as a regular one or says which row is at fault.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, tee

import polars as pl

from harness.errors import InputError
from harness.tables import limits, short_rows
from harness.tables.body import collect
from harness.tables.formulas import unguarded
from harness.tables.headers import SEARCHED_ROWS, Wanted
from harness.tables.table import Table

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"  # in a list with one column, a comma is only a comma
_HEAD_CHARACTERS = 500_000
_CUT = "If the file was cut short, save or download it again. If it is whole, end it with a line break."
_DECLARED = re.compile(r'"?sep=([!#-~\t])"?[,;\t]*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    header_row: int  # from 1, as a spreadsheet counts
    lines_above_body: int
    usual_width: int  # more than the header's where every row ends in a separator


def read_delimited(data: bytes, source: str, wanted: Wanted) -> Table:
    """The table in the bytes of a text file, whichever separator it uses."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES.most))
    layout = _find_layout(data, source, wanted)
    names = wanted.choose(unguarded(pl.Series(layout.header, dtype=pl.String)).to_list(), source)
    try:
        table = _read_regular(data, source, layout, names)
    except pl.exceptions.PolarsError:
        regular, short = _rewritten(data, source, layout)
        table = _read_regular(regular, source, replace(layout, lines_above_body=0), names)
        if short:
            short_rows.refuse_misplaced(table, short)
    cells = pl.DataFrame([unguarded(column) for column in table.cells])
    return replace(table, cells=cells, decimal_point=layout.separator in (",", _NO_SEPARATOR))


def _text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _find_layout(data: bytes, source: str, wanted: Wanted) -> _Layout:
    """The separator whose header has the most wanted names, and then the most rows of its width."""
    head = _text(data).read(_HEAD_CHARACTERS)
    declared = _DECLARED.match(head)
    candidates = []
    for separator in declared[1] if declared else [sign for sign in _SEPARATORS if sign in head] or ",":
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows, ends = zip(*((row, reader.line_num) for row in islice(reader, SEARCHED_ROWS)), strict=True)
        rows = ([], *rows[1:]) if declared else rows
        limits.COLUMNS.check(len(rows[0]), source)
        at, hits = wanted.find_header(rows)
        if not "".join(header := rows[at]).strip():
            raise InputError(f"{source}: there is no header in its first {SEARCHED_ROWS} rows.")
        widths = [len(row) for row in rows[at + 1 :] if "".join(row).strip()]
        usual = widths[0] if len(widths) > 1 and len(set(widths)) == 1 else len(header)
        if len(header) == 1:
            candidates.append(((hits, 0, 1), _Layout(_NO_SEPARATOR, header, at + 1, ends[at], 1)))
        else:
            fit = (hits, 1 + widths.count(len(header)), len(header))
            candidates.append((fit, _Layout(separator, header, at + 1, ends[at], usual)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _read_regular(data: bytes, source: str, layout: _Layout, names: dict[int, str]) -> Table:
    """Raises a PolarsError unless every row is empty or has as many cells as the header."""
    separator, width = layout.separator.encode(), len(layout.header)
    body = pl.scan_csv(
        data,
        has_header=False,
        separator=layout.separator,
        skip_lines=layout.lines_above_body,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        missing_columns="insert",
        raise_if_empty=False,
    )
    if not _quotes_are_standard(data, separator):
        raise pl.exceptions.ShapeError("it has stray quotes")
    shapes, full = _shapes(data, separator, layout.lines_above_body), separator * (width - 1)
    limits.check_shape(count := shapes.count(b"\n"), width, source)
    if shapes != (full + b"\n") * count and not _others_are_empty(shapes, full, body):
        raise pl.exceptions.ShapeError("its rows differ in length")
    return collect(source, body, names, pl.int_range(count, eager=True) + layout.header_row + 1)


def _shapes(data: bytes, separator: bytes, skipped_lines: int) -> bytes:
    """The rows without their cells: for each, its separators and a line feed."""
    marks = data.translate(None, bytes(set(range(256)) - set(separator + b'"\r\n')))
    if b"\r" in marks and marks.count(b"\r") != data.count(b"\r\n"):
        marks = marks.replace(b"\r", b"\r\r")  # a lone one ends a line, but polars would not know
    marks = marks.replace(b"\r\n", b"\n") + (b"" if data.endswith(b"\n") else b"\n")
    *above, body = marks.split(b"\n", skipped_lines)
    if b"\r" in b"".join(above):
        raise pl.exceptions.ShapeError("its lines end in a carriage return")
    return re.sub(rb'"[^"]*"', b"", body.replace(b'""', b""))


def _others_are_empty(shapes: bytes, full: bytes, body: pl.LazyFrame) -> bool:
    """Whether the rows that are not full are empty lines, which have the same shape as a row of one cell."""
    rows = shapes.splitlines()
    if b"\r" in shapes or not set(rows) <= {full, b""}:
        return False
    first_cells = body.select(pl.first()).collect().to_series()
    return first_cells.filter(pl.Series([not row for row in rows])).is_null().all()


def _quotes_are_standard(data: bytes, separator: bytes) -> bool:
    """Whether every quote opens a cell, closes one or is doubled, unlike those in `5" nail, "x"`."""
    if b'"' not in data:
        return True
    sign = re.escape(separator)
    quoted = rb'[^"]*+(?<![^"\n%b])"[^"]*+"(?![^"\r\n%b])' % (sign, sign)
    text = memoryview(data)[len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0 :]
    return re.fullmatch(rb'(?:%b)*+[^"]*+' % quoted, text) is not None


def _rewritten(data: bytes, source: str, layout: _Layout) -> tuple[bytes, list[int]]:
    """The rows under the header as a regular file, and the numbers of those that were short."""
    width = len(layout.header)
    named = max(index for index, name in enumerate(layout.header) if name.strip()) + 1
    header = next(islice(_text(data), layout.lines_above_body - 1, None))
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter=layout.separator)
    short, lengths = [], set()
    for number, row, text in _rows(data, source, layout):
        if len(row) != width and "".join(row).strip():
            fault = None
            if len(row) < named:
                cut = not text.endswith(("\n", "\r")) and len(row) not in lengths
                fault = _CUT if cut else short_rows.doubt(text, header, layout.separator)
                short.append(number)
                lengths.add(len(row))
            elif len(row) > max(width, layout.usual_width) or "".join(row[width:]).strip():
                # A blank cell too many may also come of a comma in 41,250, unless every row has one.
                fault = 'Put double quotes around a cell that holds the separator, as in "41,250.75".'
            if fault:
                raise InputError(
                    f"{source}, row {number}: the header has {named} cells and this row has {len(row)}. {fault}"
                )
        writer.writerow(row if len(row) == width else (row + [""] * width)[:width])
    return regular.getvalue().encode(), short


def _rows(data: bytes, source: str, layout: _Layout) -> Iterator[tuple[int, list[str], str]]:
    """The number, cells and text of each row under the header."""
    lines, copies = tee(islice(_text(data), layout.lines_above_body, None))
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    number, lines_read = layout.header_row, 0
    try:
        for number, row in enumerate(reader, layout.header_row + 1):
            yield number, row, "".join(islice(copies, reader.line_num - lines_read))
            lines_read = reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.CELL_BYTES.error(f"{source}, row {number + 1}") from None
        raise InputError(
            f"{source}, row {number + 1}: a quote is not closed at the end of its cell. Write a quote inside "
            'a quoted cell twice (""). If the file was cut short, save or download it again.'
        ) from None
