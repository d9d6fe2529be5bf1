"""The one table reader, for question files, answer tables and the sources of recipes."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from harness.errors import InputError
from harness.own_files import refuse_own_file
from harness.tables import limits
from harness.tables.body import collect
from harness.tables.delimited import read_delimited
from harness.tables.headers import Wanted
from harness.tables.json_lines import read_json
from harness.tables.table import MISSING, Table

__all__ = ["MISSING", "Table", "as_table", "read_table"]

_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*+"
_JSON = re.compile(_TEXT_START + rb'(?:\[\s*)?\{\s*["}]')
_NOT_TABLES = {
    _TEXT_START + rb"(?i:<!doctype|<html|<head|<body|<table|<\?xml|<!--)": (
        "this is a web page, not a table. Download the file itself, or save the table as CSV UTF-8."
    ),
    rb"\xd0\xcf\x11\xe0": (
        "this is an old .xls workbook, or one with a password. Save it as xlsx with no password."
    ),
    rb"\x1f\x8b": "this is a gzip archive, not a table. Unpack it first.",
    rb"version https://git-lfs": "this is a Git LFS pointer, not the table. Run `git lfs pull`.",
    _TEXT_START + rb"\Z": "the file is empty. It needs a header row and a row for each record.",
}


def read_table(
    path: str | Path, *, expect: Collection[str] = (), columns: Collection[str] | None = None
) -> Table:
    """Read CSV, TSV, xlsx, JSON Lines or Parquet. The content decides which, not the extension.

    `expect` holds names that help to find the header under title rows. With `columns`, only those of
    them that the file has are read. Empty rows are left out. Raises InputError for a file that is
    missing, damaged, ragged, not UTF-8 or past a limit.
    """
    path, wanted = Path(path), Wanted(expect, columns)
    try:
        limits.FILE_BYTES.check(path.stat().st_size, path)
        if not path.is_file():
            raise InputError(f"{path}: this is not a file. Name the table's file, not its folder.")
        return _read(path.read_bytes(), str(path), wanted)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(
            f'{path}: the text is not UTF-8. Save it again as UTF-8 (in Excel, "CSV UTF-8") or as xlsx.'
        ) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: damaged or cut short ({reason}). Save or download it again.") from None


def as_table(source: str | Path | pl.DataFrame, *, expect: Collection[str] = ()) -> Table:
    """As `read_table`, for a file or a data frame."""
    if isinstance(source, pl.DataFrame):
        return _typed(source.lazy(), "the data frame", Wanted(expect))
    return read_table(source, expect=expect)


def _read(data: bytes, source: str, wanted: Wanted) -> Table:
    refuse_own_file(data, source)
    for start, complaint in _NOT_TABLES.items():
        if re.match(start, data):
            raise InputError(f"{source}: {complaint}")
    if data.startswith(b"PK\x03\x04"):
        from harness.tables.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(data, source, wanted)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return _typed(pl.scan_parquet(data), source, wanted)
    if _JSON.match(data) or source.lower().endswith((".jsonl", ".ndjson", ".json")):
        return read_json(data, source, wanted)
    return read_delimited(data, source, wanted)


def _typed(frame: pl.LazyFrame, source: str, wanted: Wanted) -> Table:
    names = wanted.choose(frame.collect_schema().names(), source)
    count = frame.select(pl.len()).collect().item()
    limits.ROWS.check(count, source)
    return collect(source, frame, names, pl.int_range(1, count + 1, eager=True))
