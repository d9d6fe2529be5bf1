"""Text from users, models and vendors, made safe for a terminal."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with the characters that could drive a terminal, or reorder its lines, shown as escapes."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and does not squeeze tables when it writes to a file or a pipe."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 200
    return made
