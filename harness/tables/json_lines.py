"""JSON Lines, or one JSON array: an object for each row, whose keys are the columns."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import accumulate
from typing import Any

import msgspec
import polars as pl

from harness.errors import InputError
from harness.tables import limits
from harness.tables.body import collect
from harness.tables.headers import Wanted
from harness.tables.table import Table

_STRINGS = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_CURE = "Write one whole object on each line. If the file was cut short, save or download it again."


def read_json(data: bytes, source: str, wanted: Wanted) -> Table:
    """Every value is read as text, so that nothing is guessed from the first lines."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\s*+\[", data):
        return _from_records(enumerate(_parsed(data, source), 1), source, wanted, "record")
    limits.ROWS.check(data.count(b"\n"), source)
    try:
        keys, numbers = _survey(data, source)
        return _table(data, keys, numbers, source, wanted, "line")
    except (msgspec.DecodeError, pl.exceptions.PolarsError):
        records = ((number, _parsed(line, f"{source}, line {number}")) for number, line in _lines(data))
        return _from_records(records, source, wanted, "line")


def _lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(BytesIO(data), 1) if not line.isspace())


def _survey(data: bytes, source: str) -> tuple[list[str], list[int]]:
    """The keys and line numbers. polars' own search takes quadratic time on nested keys that vary."""
    decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    keys: dict[str, object] = {}
    numbers: list[int] = []
    check_usual = _flat_object([])
    for number, line in _lines(data):
        try:
            check_usual(line)
        except msgspec.ValidationError:
            if _too_deep(line):
                raise limits.JSON_DEPTH.error(f"{source}, line {number}") from None
            keys |= decode(line)
            limits.COLUMNS.check(len(keys), source)
            check_usual = check_usual if numbers else _flat_object(keys)
        numbers.append(number)
    return list(keys), numbers


def _flat_object(keys: Iterable[str]) -> Callable[[bytes], object]:
    """A decoder that refuses nested values and other keys. It is three times as quick as listing them."""
    names = {f"key{at}": key for at, key in enumerate(keys) if re.fullmatch(r"[\w ]+", key)}
    fields: list[Any] = [(field, str | float | bool | None, None) for field in names]
    flat = msgspec.defstruct("Flat", fields, rename=names, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(flat).decode


def _table(
    data: bytes, keys: list[str], rows: list[int], source: str, wanted: Wanted, row_word: str
) -> Table:
    if not keys:
        raise InputError(f"{source}: there are no records in it.")
    body = pl.scan_ndjson(data, schema=dict.fromkeys(keys, pl.String))
    return collect(source, body, wanted.choose(keys, source), pl.Series(rows), row_word)


def _from_records(records: Iterable[tuple[int, object]], source: str, wanted: Wanted, row_word: str) -> Table:
    """The slow way, which takes Python's NaN and Infinity and says which record is at fault."""
    lines = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, {row_word} {number}: not a JSON object. {_CURE}")
        texts = {k: v if v is None or isinstance(v, str) else json.dumps(v) for k, v in record.items()}
        lines[number] = json.dumps(texts, ensure_ascii=False)
    data = "\n".join(lines.values()).encode(errors="replace")  # half of a surrogate pair is not text
    return _table(data, _survey(data, source)[0], list(lines), source, wanted, row_word)


def _parsed(data: bytes, place: str) -> Any:
    if _too_deep(data):
        raise limits.JSON_DEPTH.error(place)
    try:
        return json.loads(data.decode().rstrip(), parse_constant=_CONSTANTS.get, parse_int=str)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}" if "\n" in error.doc else f"character {error.colno}"
        raise InputError(f"{place}: not valid JSON at {where} ({error.msg}). {_CURE}") from None


def _too_deep(data: bytes) -> bool:
    most = limits.JSON_DEPTH.most
    if (b"[" not in data and data.rfind(b"{") <= 0) or data.count(b"[") + data.count(b"{") <= most:
        return False
    brackets = re.finditer(rb"[\[\]{}]", _STRINGS.sub(b"", data))
    return any(depth > most for depth in accumulate(1 if bracket[0] in b"[{" else -1 for bracket in brackets))
