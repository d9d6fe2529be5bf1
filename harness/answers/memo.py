"""Prose takes a thousand times longer to read than three bare numbers, so the log remembers its reading.

A memo is only a shortcut. It is ignored once the text, the question's scale or the parser's code has changed.
"""

import zlib
from functools import cache
from pathlib import Path

import msgspec

from harness.answers import parse
from harness.answers.parse import Reading, Scale, parse_reply
from harness.answers.parse.plain import read_plain

_BARE_LENGTH = 20  # no room for prose beside three numbers


class Memo(msgspec.Struct, gc=False):
    check: int
    reading: Reading


def memorise(text: str, scale: Scale) -> Memo | None:
    """None where reading the text again is as quick."""
    if len(text) <= _BARE_LENGTH or read_plain(text, scale):
        return None
    return Memo(_check(text, scale), parse_reply(text, scale))


def recall(memo: Memo | None, text: str, scale: Scale) -> Reading:
    return memo.reading if memo and memo.check == _check(text, scale) else parse_reply(text, scale)


def _check(text: str, scale: Scale) -> int:
    return zlib.crc32(msgspec.json.encode((text, scale)), _parser_check())


@cache
def _parser_check() -> int:
    sources = sorted(Path(parse.__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))
