"""xlsx workbooks. A cell's format and formula matter as well as its value, and openpyxl gives all three."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import ZipFile

import openpyxl
import polars as pl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries

from harness.errors import InputError
from harness.tables import limits
from harness.tables.body import collect
from harness.tables.formulas import unguarded
from harness.tables.headers import SEARCHED_ROWS, Wanted
from harness.tables.table import Table

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_LAST_ROW = 1_048_576
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def read_workbook(data: bytes, source: str, wanted: Wanted) -> Table:
    """The visible sheet whose header has the most wanted names."""
    try:
        with ZipFile(BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about charts and styles that openpyxl could not save again
            limits.WORKBOOK_BYTES.check(sum(part.file_size for part in archive.infolist()), source)
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    f"{source}: this is a zip archive, not a table or an xlsx workbook. "
                    "Unpack it and name the table inside, or save the sheet as xlsx or CSV UTF-8."
                )
            return _read(data, archive, source, wanted)
    except InputError:
        raise
    except Exception as error:  # damage surfaces as any error of zipfile, zlib, the XML parser or openpyxl
        raise InputError(
            f"{source}: the workbook or archive is damaged or cut short ({error}). Save or download it again."
        ) from None


def _read(data: bytes, archive: ZipFile, source: str, wanted: Wanted) -> Table:
    book = _opened(data, results=False)
    sheet, top = _find_sheet(book, source, wanted)
    if len(book.worksheets) > 1:
        source = f"{source}, sheet '{sheet.title}'"
    rows = _grid(sheet, source)
    unsolved = _solve_formulas(rows, data, archive, sheet.title, source)
    _fill_merged(rows, archive.read(sheet._worksheet_path), top, source)
    names = wanted.choose([_shown(cell) or "" for cell in rows[top]], source)
    for row, column in unsolved:
        if row >= top and column in names:
            raise InputError(
                f"{source}, row {row + 1}: the formula in '{names[column]}' has no stored result. "
                "Open the file in a spreadsheet program, recalculate it and save it again."
            )
    return _table(rows, top + 1, names, source)


def _table(rows: list[list[Any]], start: int, names: dict[int, str], source: str) -> Table:
    body = rows[start:]
    texts = [pl.Series(str(at), [_shown(row[at]) for row in body], pl.String) for at in range(len(rows[0]))]
    numbers = pl.int_range(len(body), eager=True) + start + 1
    table = collect(source, pl.LazyFrame([unguarded(column) for column in texts]), names, numbers)
    stored = {}
    for at, name in names.items():
        as_text = pl.Series([not _is_number(row[at]) for row in body], dtype=pl.Boolean)
        values = texts[at].set(as_text, None).str.strip_suffix("%").cast(pl.Float64)
        stored[name] = values.gather(table.rows - start - 1)
    return replace(table, decimal_point=False, stored=stored)


def _opened(data: bytes, *, results: bool) -> Any:
    return openpyxl.load_workbook(BytesIO(data), read_only=True, keep_links=False, data_only=results)


def _find_sheet(book: Any, source: str, wanted: Wanted) -> tuple[Any, int]:
    found = []
    for sheet in book.worksheets:
        head = [[_shown(cell) or "" for cell in row] for row in islice(_rows(sheet, source), SEARCHED_ROWS)]
        if sheet.sheet_state == "visible" and any(cell.strip() for row in head for cell in row):
            found.append((sheet, *wanted.find_header(head)))
    if not found:
        raise InputError(f"{source}: no visible sheet has a header in its first {SEARCHED_ROWS} rows.")
    most = max(hits for _, _, hits in found)
    best = [(sheet, index) for sheet, index, hits in found if hits == most]
    if most and len(best) > 1:
        raise InputError(
            f"{source}: the sheets '{best[0][0].title}' and '{best[1][0].title}' both look like the table. "
            "Hide the one that is not meant, or put all the rows on one sheet."
        )
    return best[0]


def _rows(sheet: Any, source: str) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    cells = 0
    for row in islice(sheet.iter_rows(), _LAST_ROW):
        cells += len(row)
        limits.SHEET_CELLS.check(cells, source)
        yield row


def _grid(sheet: Any, source: str) -> list[list[Any]]:
    """The sheet's cells, up to the last row and column that hold anything."""
    rows = [list(row) for row in _rows(sheet, source)]
    for row in rows:
        while row and row[-1].value is None:
            row.pop()
    while not rows[-1]:
        rows.pop()
    width = max(map(len, rows))
    limits.SHEET_CELLS.check(width * len(rows), source)
    return [row + [EMPTY_CELL] * (width - len(row)) for row in rows]


def _solve_formulas(
    rows: list[list[Any]], data: bytes, archive: ZipFile, title: str, source: str
) -> list[tuple[int, int]]:
    """Put each formula's stored result in its place, and return the places of those that have none."""
    places = [(r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell.data_type == "f"]
    if not places:
        return []
    results = list(_rows(_opened(data, results=True)[title], source))
    for r, c in places:
        rows[r][c] = results[r][c]
    # Libraries that write formulas store nothing, or else 0 with a request to calculate on opening.
    no_result = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
    return [(r, c) for r, c in places if rows[r][c].value in no_result and rows[r][c].data_type != "str"]


def _fill_merged(rows: list[list[Any]], sheet_xml: bytes, header: int, source: str) -> None:
    """Give every row that a merged cell spans its value, which the file holds only in the first."""
    filled = 0
    for merged in _MERGED.findall(sheet_xml):
        column, first, _, last = (int(bound or 0) for bound in range_boundaries(merged.decode()))
        if first > header + 1 and column <= len(rows[0]):
            for row in rows[first:last]:
                row[column - 1] = rows[first - 1][column - 1]
                limits.SHEET_CELLS.check(filled := filled + 1, source)


def _is_number(cell: Any) -> bool:
    return type(cell.value) in (int, float)


def _shown(cell: Any) -> str | None:
    """A cell as its user sees it, without the rounding."""
    if cell.value is None:
        return None
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if not _is_number(cell):
        return str(value).replace("_x000D_", "\r")  # how Excel stores a carriage return
    if _is_percent(cell.number_format):
        return f"{Decimal(repr(value)).scaleb(2):f}%"  # exact, where 0.07 * 100 is not 7
    digits = repr(value).removesuffix(".0")
    return digits if cell.number_format.strip("0") else digits.zfill(len(cell.number_format))


@lru_cache
def _is_percent(number_format: str) -> bool:
    return "%" in _FORMAT_LITERALS.sub("", number_format)
