"""Text from users, models and vendors, made safe for a terminal and fitted to it."""

import contextlib
import io
import re
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FILE_WIDTH = 200


def printable(text: str) -> str:
    """`text` with the characters that could drive a terminal, or reorder its lines, shown as escapes."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def screen_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _FILE_WIDTH


def aligned(rows: list[list[str]], width: int, *, headings: int = 1) -> Iterator[str]:
    """A table with arms' labels on the left and figures on the right.

    If it is wider than `width`, each model gets a line of its own, above rows that show only the settings.
    """
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    figures = ["  ".join(["", *map(str.rjust, row[1:], sizes[1:])]) for row in rows]
    room, above = min(sizes[0], width - len(figures[0])), None
    for index, ((label, *_), cells) in enumerate(zip(rows, figures, strict=True)):
        if room < sizes[0] and index >= headings:
            model = re.split("[@+]", label)[0]
            if model != above:
                yield model
            above, label = model, f" {label.removeprefix(model)}"
            if len(label) > max(room, 1):
                yield label
                label = ""
        yield label.ljust(room) + cells


class Forgiving:
    """A standard stream that never raises: a closed terminal or a narrow code page must not end a paid run."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):
            # A pipe or a file gets UTF-8 whatever the locale, since generated code goes there.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and does not squeeze tables when it writes to a file or a pipe."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _FILE_WIDTH
    return made
