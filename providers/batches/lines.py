"""What the three batch APIs have in common."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import Raw
from msgspec.json import Decoder

from providers.wires.decoding import decode

T = TypeVar("T")

ABSENT = Raw(b"null")
CLOCK_SKEW_S = 600  # allowed between our clock and the vendor's when looking for a batch by its time


def results(decoder: Decoder[T], jsonl: bytes) -> Iterator[T]:
    """The lines of a file of results. A damaged line is left out, unless that leaves nothing."""
    lines = [decode(decoder, line) for line in jsonl.splitlines() if line.strip()]
    if lines and not any(lines):
        raise ValueError("The batch's file of results cannot be read.")
    return filter(None, lines)
