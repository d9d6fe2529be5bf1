"""A shortcut for replies that hold nothing but the answer. It gives what the full grammar would."""

import re

from harness.answers.parse.types import Reading, Scale

# Three decimals ending in 00 may be a group of thousands, so they are left to the grammar.
_NUMBER = r"(-?(?:[1-9][0-9]{0,2}+,[0-9]{3}|[1-9][0-9]{0,11}+|0)(?:\.(?![0-9]00)[0-9]{1,12}+)?+)"
_BARE = re.compile(rf"\**+{_NUMBER}%?, {_NUMBER}%?, {_NUMBER}%?\**+\s*+")
_BY_FIRST_CHARACTER = {
    "v": re.compile(rf"value: {_NUMBER}, lower: {_NUMBER}, upper: {_NUMBER}\s*+"),
    "{": re.compile(
        rf'\{{\s*+"value": ?{_NUMBER},\s*+"lower": ?{_NUMBER},\s*+"upper": ?{_NUMBER}\s*+\}}\s*+'
    ),
}


def read_plain(text: str, scale: Scale) -> Reading | None:
    """The triplet of a bare, labelled or JSON reply that leaves nothing to decide; otherwise None."""
    match = _BY_FIRST_CHARACTER.get(text[:1], _BARE).fullmatch(text)
    if match is None or ("%" in text and scale.kind != "percent"):
        return None
    first, second, third = match.groups()
    try:
        value, lower, upper = float(first), float(second), float(third)
    except ValueError:
        value, lower, upper = (float(number.replace(",", "")) for number in (first, second, third))
    # From a million up, the unit matters: it may itself be in millions.
    if lower <= value <= upper and -1e6 < value < 1e6 and scale.holds(value):
        return Reading("ok", None, value, lower, upper)
    return None
