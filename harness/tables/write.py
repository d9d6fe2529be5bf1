"""Writing a table in the format that its file name asks for."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs

from harness.errors import InputError
from harness.tables.formulas import guarded
from harness.tables.numbers import TWO_READINGS


def write_table(frame: pl.DataFrame, path: str | Path) -> None:
    """Write .csv, .tsv, .parquet or .jsonl, whole or not at all, making the folders on the way.

    In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe, which
    `read_table` takes off. In JSON Lines, infinite numbers are the strings "inf" and "-inf".
    """
    check_destination(path)
    write = _WRITERS[Path(path).suffix.lower()]
    target = Path(path).resolve()  # through a link, not over it
    draft = _draft_in(target.parent)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            write(frame, file)
        draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def check_destination(path: str | Path) -> None:
    """Raise InputError if `write_table` could not write to `path`. Leaves nothing behind."""
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: the file's name must end in one of {', '.join(_WRITERS)}.")
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder. Name a file.")
        draft = _draft_in(next(folder for folder in path.resolve().parents if folder.exists()))
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None


def _draft_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(8)}.part"


def _unwritable(path: str | Path, error: OSError) -> InputError:
    return InputError(
        f"{path}: cannot be written ({error.strerror or error}). "
        "Close any program that has it open, or choose another place."
    )


def _write_csv(frame: pl.DataFrame, file: IO[bytes], separator: str = ",") -> None:
    frame = frame.cast({cs.categorical() | cs.enum(): pl.String})
    names = guarded(pl.Series(frame.columns, dtype=pl.String))
    columns = [guarded(column) if column.dtype == pl.String else column for column in frame]
    pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv(file, separator=separator)


def _write_tsv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    # Outside a comma-separated file 1.234 has two readings, and 1.2340 has one.
    digits = cs.float().cast(pl.String).str.replace(TWO_READINGS, "${0}0")
    _write_csv(frame.with_columns(digits), file, "\t")


def _write_json_lines(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """polars writes an infinite number as null, so the columns that hold one are encoded apart."""
    if not any(column.is_infinite().any() for column in frame.select(cs.float())):
        frame.write_ndjson(file)
        return
    members = [_json_member(column).str.slice(1).str.strip_suffix("}") for column in frame]
    lines = frame.lazy().select(
        pl.concat_str(pl.lit("{"), pl.concat_str(members, separator=","), pl.lit("}"))
    )
    lines.sink_csv(file, include_header=False, quote_style="never")


def _json_member(column: pl.Series) -> pl.Expr:
    cell = cs.by_name(column.name).as_expr()
    plain = pl.struct(cell).struct.json_encode()
    if not (column.dtype.is_float() and column.is_infinite().any()):
        return plain
    return (
        pl.when(cell.is_infinite())
        .then(pl.struct(cell.cast(pl.String)).struct.json_encode())
        .otherwise(plain)
    )


_WRITERS: dict[str, Callable[[pl.DataFrame, IO[bytes]], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_tsv,
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": _write_json_lines,
}
