"""Typed values from bytes that a server sent: whole bodies and event streams."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.json import Decoder

from providers.types import Failure, Reply

T = TypeVar("T")

# No call uses more. Believed, such a count would spend the budget and hold up a token limit for days.
Count = Annotated[int, Meta(ge=0, le=10**7)]

# Usage is decoded apart from the rest of a reply, so that an odd counter cannot lose a paid answer.
NO_USAGE = msgspec.Raw(b"null")


class Details(Struct, gc=False):
    """Any of the small tables inside a reply's usage; each has only a few of these."""

    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    thinking_tokens: Count | None = None
    web_search_requests: Count | None = None
    tool_search: Count | None = None
    num_requests: Count | None = None
    upstream_inference_cost: float | None = None


NO_DETAILS = Details()


def decode(decoder: Decoder[T], data: bytes | msgspec.Raw) -> T | None:
    """The value that `data` holds, or None if it is not JSON of that shape."""
    try:
        return decoder.decode(data)
    except (msgspec.ValidationError, RecursionError):
        return None
    except (msgspec.DecodeError, UnicodeError):
        pass
    try:  # a model that is cut off inside a character leaves invalid UTF-8 or half a surrogate pair
        value = json.loads(bytes(data).decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
        return decoder.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def distinct(values: Iterable[str | None]) -> tuple[str, ...]:
    """The values that are not empty, each once, in order."""
    return tuple(dict.fromkeys(filter(None, values)))


class EventReader(ABC):
    """Splits server-sent events out of arbitrary pieces; a subclass builds its reply from their data."""

    def __init__(self) -> None:
        self._line = bytearray()  # what has come of an unfinished line
        self._after_cr = False
        self._data: list[bytes] = []  # of an unfinished event
        self._stray = bytearray()  # lines that are no part of an event: an error may come so
        self._garbled = False

    @abstractmethod
    def _event(self, data: bytes) -> bool:
        """Take one event's data; False if it makes no sense."""

    @abstractmethod
    def _outcome(self) -> Reply | Failure | None:
        """What the events so far amount to; None if the reply is not over."""

    @abstractmethod
    def _read_whole(self, body: bytes) -> Reply | Failure: ...

    def feed(self, chunk: bytes) -> None:
        if not chunk:
            return
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and chunk[-1] not in b"\r\n" else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += rest
        for line in lines:
            if not line:
                self._dispatch()
            elif line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line.startswith((b"event:", b":", b"id:", b"retry:")):
                self._stray += line

    def finish(self) -> Reply | Failure:
        garbled = self._garbled  # an event that the end of the stream cut short does not count
        self.feed(b"\n\n")
        outcome = self._outcome()
        if garbled and isinstance(outcome, Reply):
            return Failure("retry", "Part of the streamed reply was garbled.", usage=outcome.usage)
        if outcome is None and self._stray.strip():
            return self._read_whole(bytes(self._stray))
        return outcome or Failure("retry", "The stream ended before the reply was complete.")

    def _dispatch(self) -> None:
        if self._data:
            data = b"\n".join(self._data)
            self._data.clear()
            if not self._event(data) and data.strip() not in (b"", b"[DONE]"):
                self._garbled = True
