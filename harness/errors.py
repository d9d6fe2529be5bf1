"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. The message names the file, the place and the cure; a command prints it and exits 2."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to `name`, or else lists the valid ones."""
    names = sorted(valid)
    if close := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."
