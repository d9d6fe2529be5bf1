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

from harness.errors import InputError
from harness.tables import limits
from harness.tables.headers import SEARCHED_ROWS, Wanted
from harness.tables.table import Table, collect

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
            uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            return _read(data, source, wanted, uncalculated)
    except InputError:
        raise
    except Exception as error:  # damage surfaces as any error of zipfile, zlib, the XML parser or openpyxl
        raise InputError(
            f"{source}: the workbook or archive is damaged or cut short ({error}). Save or download it again."
        ) from None


def _read(data: bytes, source: str, wanted: Wanted, uncalculated: bool) -> Table:
    book = openpyxl.load_workbook(BytesIO(data), read_only=True, keep_links=False)
    sheet, header_index = _find_sheet(book, source, wanted)
    if len(book.worksheets) > 1:
        source = f"{source}, sheet '{sheet.title}'"
    rows = [list(row) for row in _rows(sheet, source)]
    if formulas := [
        (r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell.data_type == "f"
    ]:
        values = openpyxl.load_workbook(BytesIO(data), read_only=True, keep_links=False, data_only=True)
        rows = [list(row) for row in _rows(values[sheet.title], source)]
    width = max(len(row) for row in rows[header_index:])
    header, *body = [row + [None] * (width - len(row)) for row in rows[header_index:]]
    names = wanted.choose([_shown(cell) or "" for cell in header], source)
    for r, c in formulas:
        if r >= header_index and c in names and _lacks_result(rows[r][c], uncalculated):
            raise InputError(
                f"{source}, row {r + 1}: the formula in '{names[c]}' has no stored result. "
                "Open the file in a spreadsheet program, recalculate it and save it again."
            )
    texts = [pl.Series(str(c), [_shown(row[c]) for row in body], pl.String) for c in range(width)]
    numbers = pl.int_range(len(body), eager=True) + header_index + 2
    table = collect(source, pl.LazyFrame(texts), names, numbers)
    stored = {}
    for c, name in names.items():
        if name in table.names:
            is_number = pl.Series([_is_number(row[c]) for row in body], dtype=pl.Boolean)
            values = texts[c].str.strip_suffix("%").cast(pl.Float64, strict=False).set(~is_number, None)
            stored[name] = values.gather(table.rows - header_index - 2)
    return replace(table, decimal_point=False, stored=stored)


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


def _lacks_result(cell: Any, uncalculated: bool) -> bool:
    """Libraries that write formulas store nothing, or else 0 with a request to calculate on opening."""
    return bool((cell.value is None and cell.data_type != "str") or (uncalculated and cell.value == 0))


def _is_number(cell: Any) -> bool:
    return cell is not None and type(cell.value) in (int, float)


def _shown(cell: Any) -> str | None:
    """A cell as its user sees it, without the rounding."""
    if cell is None or cell.value is None:
        return None
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if not _is_number(cell):
        return str(value)
    if _is_percent(cell.number_format):
        return f"{Decimal(repr(value)).scaleb(2):f}%"  # exact, where 0.07 * 100 is not 7
    digits = repr(value).removesuffix(".0")
    return digits if cell.number_format.strip("0") else digits.zfill(len(cell.number_format))


@lru_cache
def _is_percent(number_format: str) -> bool:
    return "%" in _FORMAT_LITERALS.sub("", number_format)
