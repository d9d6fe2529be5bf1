"""JSON Lines, or one JSON array: an object for each row, whose keys are the columns."""

import codecs
import json
import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import polars as pl

from harness.errors import InputError
from harness.tables import limits
from harness.tables.body import collect
from harness.tables.headers import Wanted
from harness.tables.table import Table

_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_CURE = "Write one whole object on each line. If the file was cut short, save or download it again."


def read_json(data: bytes, source: str, wanted: Wanted) -> Table:
    """Every value is read as text, so that nothing is guessed from the first lines."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\s*\[", data):
        records = _parsed(data.decode(), source)
        return _from_records(enumerate(records, 1), source, wanted, "record")
    limits.ROWS.check(data.count(b"\n"), source)
    try:
        return _from_lines(data, source, wanted, _line_numbers(data), "line")
    except pl.exceptions.PolarsError:
        lines = ((number, line) for number, line in enumerate(data.splitlines(), 1) if line.strip())
        records = ((number, _parsed(line.decode(), f"{source}, line {number}")) for number, line in lines)
        return _from_records(records, source, wanted, "line")


def _line_numbers(data: bytes) -> pl.Series:
    """Of the lines that are not blank. Raises a PolarsError if one is too deep to be safe for polars."""
    line = pl.col("line")
    lines = pl.scan_lines(data, name="line", row_index_name="number", row_index_offset=1)
    lines = lines.filter(line.str.contains(r"\S"))
    brackets = line.str.count_matches("[", literal=True) + line.str.count_matches("{", literal=True)
    found = lines.select("number", suspect=pl.when(brackets > limits.JSON_DEPTH.most).then(line)).collect()
    if any(_depth(text) > limits.JSON_DEPTH.most for text in found["suspect"].drop_nulls()):
        raise pl.exceptions.ComputeError("nested too deeply")
    return found["number"]


def _from_lines(data: bytes, source: str, wanted: Wanted, numbers: pl.Series, row_word: str) -> Table:
    keys = pl.scan_ndjson(data, infer_schema_length=None).collect_schema().names()
    names = wanted.choose(keys, source)
    body = pl.scan_ndjson(data, schema=dict.fromkeys(keys, pl.String))
    return collect(source, body, names, numbers, row_word)


def _from_records(records: Iterable[tuple[int, object]], source: str, wanted: Wanted, row_word: str) -> Table:
    """The slow way, which takes Python's NaN and Infinity and says which record is at fault."""
    lines = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, {row_word} {number}: not a JSON object. {_CURE}")
        texts = {k: v if v is None or isinstance(v, str) else json.dumps(v) for k, v in record.items()}
        lines[number] = json.dumps(texts)
    if not lines:
        raise InputError(f"{source}: there are no records in it.")
    return _from_lines("\n".join(lines.values()).encode(), source, wanted, pl.Series(list(lines)), row_word)


def _parsed(text: str, place: str) -> Any:
    if text.count("[") + text.count("{") > limits.JSON_DEPTH.most:
        limits.JSON_DEPTH.check(_depth(text), place)
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=_CONSTANTS.get)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}" if "\n" in text else f"character {error.colno}"
        raise InputError(f"{place}: not valid JSON at {where} ({error.msg}). {_CURE}") from None


def _depth(text: str) -> int:
    brackets = re.finditer(r"[\[\]{}]", _STRINGS.sub("", text))
    return max(accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets), default=0)
