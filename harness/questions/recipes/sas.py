"""SAS transport files (.xpt), the format of NHANES."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.errors import InputError
from harness.tables import limits
from harness.tables.read import Table, as_table

_RECORD = 80
_LIBRARY = b"HEADER RECORD*******LIB"
_OBSERVATIONS = re.compile(rb"HEADER RECORD\*{7}OBS(?:     |V8   )HEADER RECORD")


def is_transport(path: Path) -> bool:
    """Whether the file starts as one. A web page saved as .xpt does not, and the table reader names it."""
    try:
        with path.open("rb") as file:
            return file.read(len(_LIBRARY)) == _LIBRARY
    except OSError:
        return False


def read_transport(path: Path) -> Table:
    """The file's table. Readers take a truncated file in silence, so its length is checked here."""
    try:
        import polars_readstat
    except ImportError:
        raise InputError(
            f"{path}: reading SAS transport files needs an extra: pip install 'elicit-harness[data]'."
        ) from None
    limits.FILE_BYTES.check(path.stat().st_size, path)
    truncated = InputError(f"{path}: truncated or damaged. Download it again.")
    data = path.read_bytes()
    if len(data) % _RECORD or not (header := _OBSERVATIONS.search(data)):
        raise truncated
    try:
        row_bytes = polars_readstat.ScanReadstat(str(path)).metadata["row_length"]
        frame = polars_readstat.scan_readstat(str(path), preserve_order=True).collect()
    except (RuntimeError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise truncated from None
    if data[header.start() + _RECORD + frame.height * row_bytes :].strip(b" "):  # only padding may follow
        raise truncated
    return replace(as_table(frame), source=str(path))
