"""JSON Lines: one object a line, whose keys are the columns."""

import codecs
import json
import re
from itertools import accumulate

import polars as pl

from harness.errors import InputError
from harness.tables import limits
from harness.tables.headers import Wanted
from harness.tables.table import Table, collect

_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


def read_json_lines(data: bytes, source: str, wanted: Wanted) -> Table:
    """Every value is read as text, so that nothing is guessed from the first lines."""
    data = data.removeprefix(codecs.BOM_UTF8)
    limits.ROWS.check(data.count(b"\n"), source)
    data.decode()
    lines = pl.read_lines(data, name="line", row_index_name="number", row_index_offset=1)
    lines = lines.filter(pl.col("line").str.contains(r"\S"))
    for number, line in lines.filter(pl.col("line").str.count_matches(r"[\[{]") > 64).iter_rows():
        limits.JSON_DEPTH.check(_depth(line), f"{source}, line {number}")
    try:
        return _decoded(data, source, wanted, lines["number"])
    except pl.exceptions.PolarsError:
        strict = "\n".join(_strict(line, f"{source}, line {number}") for number, line in lines.iter_rows())
        return _decoded(strict.encode(), source, wanted, lines["number"])


def _decoded(data: bytes, source: str, wanted: Wanted, numbers: pl.Series) -> Table:
    keys = pl.scan_ndjson(data, infer_schema_length=None).collect_schema().names()
    body = pl.scan_ndjson(data, schema=dict.fromkeys(keys, pl.String))
    return collect(source, body, wanted.choose(keys, source), numbers, "line")


def _depth(line: str) -> int:
    brackets = re.finditer(r"[\[\]{}]", _STRINGS.sub("", line))
    return max(accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets), default=0)


def _strict(line: str, place: str) -> str:
    """The line with every value as text: Python's NaN and Infinity are not JSON, but are common."""
    try:
        record = json.loads(line, parse_constant=str)
    except ValueError as error:
        reason = getattr(error, "msg", "a number is too long")
        raise InputError(
            f"{place}: not valid JSON ({reason}). Write one whole object on each line."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{place}: not a JSON object. Write one whole object on each line.")
    texts = {
        k: v if isinstance(v, str) else json.dumps(v) for k, v in record.items() if v not in (None, "NaN")
    }
    return json.dumps(dict.fromkeys(record) | texts)
