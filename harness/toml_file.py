"""TOML into typed structs, with errors that name the line and the key."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from harness.errors import InputError, nearest

MAX_BYTES = 1_000_000
_MAX_LINE_SEARCHES = 60
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table of keys",
}
_SYNTAX_HINTS = {
    "Cannot overwrite": "A key is set twice. Each entry of a list needs a [[heading]] of its own.",
    "Cannot declare": "A heading is repeated. Merge the two or, in a list, give each [[two brackets]].",
    "Illegal character '\\n'": 'Close the quotes. Text of several lines goes in """three quotes""".',
    "Expected '='": "Write key = value, and start a comment with #.",
}
_USUAL_HINT = (
    'Text goes in straight "quotes", paths take /, numbers look like 1500 or 0.5, and true is lower case.'
)

T = TypeVar("T", bound=msgspec.Struct)
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class TomlFile:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "TomlFile":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes. Is it the TOML file you meant?")
            return cls(path, path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None

    def decode(self, kind: type[T]) -> T:
        try:
            data = tomllib.loads(self.text)
        except RecursionError:
            raise InputError(f"{self.path} nests its lists or tables too deeply.") from None
        except ValueError as error:
            raise InputError(self._syntax_message(str(error))) from None
        try:
            return msgspec.convert(data, kind)
        except msgspec.ValidationError:
            place, message = _first_fault(data, kind, ())
            if message.startswith("unknown key") and (homes := " or ".join(_homes(place[-1], kind))):
                message = f"'{place[-1]}' does not belong in this table. Move it {homes}."
            raise self.error(place, message) from None

    def error(self, place: Place, message: str) -> InputError:
        """An error about the key at `place`, such as ("models", 0, "efforts")."""
        where = [str(self.path)]
        if line := self._line(place):
            where.append(f"line {line}")
        if place:
            steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
            where.append("".join(steps).removeprefix("."))
        return InputError(f"{', '.join(where)}: {message}")

    def _syntax_message(self, cause: str) -> str:
        found = re.search(r"at line (\d+)", cause)
        line = self.text.split("\n")[int(found[1]) - 1].strip() if found else ""
        quoted = f"\n  {line[:200]}" if line and "key" not in line.lower() else ""
        hint = next((hint for words, hint in _SYNTAX_HINTS.items() if words in cause), _USUAL_HINT)
        return f"{self.path} is not valid TOML: {cause}.{quoted}\n{hint}"

    def _line(self, place: Place) -> int | None:
        """tomllib keeps no positions: take the last line naming the key before which the key is unset."""
        names = [step for step in place if isinstance(step, str)]
        if not names:
            return None
        starts = re.compile(rf"^[ \t]*(?:\[[^\]\n]*?|[\"']?){re.escape(names[-1])}\b", re.MULTILINE)
        line = None
        for match in list(starts.finditer(self.text))[:_MAX_LINE_SEARCHES]:
            before = self.text[: match.start()]
            try:
                if _holds(tomllib.loads(before), place):
                    return line
            except tomllib.TOMLDecodeError:
                continue
            line = before.count("\n") + 1
        return line if line and _holds(tomllib.loads(self.text), place) else self._line(place[:-1])


def _holds(data: Any, place: Place) -> bool:
    try:
        for step in place:
            data = data[step]
    except (LookupError, TypeError):
        return False
    return True


def _first_fault(value: Any, kind: Any, place: Place) -> tuple[Place, str]:
    """Descend into a value that does not convert, to the smallest part that is wrong."""
    for option in _options(kind):
        if isinstance(value, dict) and _is_struct(option):
            required = {field.encode_name: field.required for field in msgspec.structs.fields(option)}
            if unknown := [key for key in value if key not in required]:
                missing = [name for name in required if required[name] and name not in value]
                advice = f"The key '{missing[0]}' is missing." if missing else nearest(unknown[0], required)
                return (*place, unknown[0]), f"unknown key '{unknown[0]}'. {advice}"
        if get_origin(option) is Literal and isinstance(value, str):
            return place, f"'{value}' is not allowed here. {nearest(value, map(str, get_args(option)))}"
        for step, part, part_kind in _parts(value, option):
            if _complaint(part, part_kind):
                return _first_fault(part, part_kind, (*place, step))
    return place, _complaint(value, kind)


def _homes(key: str | int, kind: type[msgspec.Struct]) -> Iterator[str]:
    """Where a file of this `kind` takes `key`."""
    if key in kind.__struct_encode_fields__:
        yield "above the first [heading]"
    for field in msgspec.structs.fields(kind):
        for option in _options(field.type):
            if get_origin(option) is dict:
                heading, table = f"[{field.encode_name}.NAME]", get_args(option)[1]
            elif get_origin(option) in (list, tuple):
                heading, table = f"[[{field.encode_name}]]", get_args(option)[0]
            else:
                heading, table = f"[{field.encode_name}]", option
            if _is_struct(table) and key in table.__struct_encode_fields__:
                yield f"under {heading}"


def _options(kind: Any) -> list[Any]:
    if get_origin(kind) is Annotated:
        return _options(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [option for member in get_args(kind) if member is not NoneType for option in _options(member)]
    return [kind]


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _parts(value: Any, kind: Any) -> Iterator[tuple[str | int, Any, Any]]:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(value, dict) and _is_struct(kind):
        for field in msgspec.structs.fields(kind):
            if field.encode_name in value:
                yield field.encode_name, value[field.encode_name], field.type
    elif isinstance(value, dict) and origin is dict:
        yield from ((key, part, arguments[1]) for key, part in value.items())
    elif isinstance(value, list) and (origin is list or Ellipsis in arguments):
        yield from ((index, part, arguments[0]) for index, part in enumerate(value))


def _complaint(value: Any, kind: Any) -> str:
    """What is wrong with `value` as a `kind`, in a user's words; empty if nothing is."""
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        text = str(error).replace(" | null", "")
        if missing := re.match(r"Object missing required field `(.+?)`", text):
            return f"the key '{missing[1]}' is missing. Add it."
        if isinstance(value, dict) and text.startswith("Expected `array"):
            return "this must be a list: write its heading with [[two brackets]]."
        if text.startswith("Expected `object`, got `array"):
            return "this is not a list: write its heading with [one bracket]."
        words = re.sub(r"`([\w |]+)`", _in_words, text.split(" - at ")[0])
        return f"{words[0].lower()}{words[1:].rstrip('.')}."
    return ""


def _in_words(types: re.Match[str]) -> str:
    return " or ".join(_TYPE_WORDS.get(name, name) for name in types[1].split(" | "))
