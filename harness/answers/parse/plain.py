"""A shortcut for replies that hold nothing but the answer. It gives what the full grammar would."""

import re

from harness.answers.parse.types import Reading, Scale

# Three decimals ending in 00 may be a group of thousands, so they are left to the grammar.
_NUMBER = r"(-?(?:[1-9][0-9]{0,2}+,[0-9]{3}|[1-9][0-9]{0,11}+|0)(?:\.(?![0-9]00)[0-9]{1,12}+)?+)"
_FORMS = (
    rf"{_NUMBER}%?, {_NUMBER}%?, {_NUMBER}%?",
    rf"[Vv]alue: {_NUMBER}%?(?:, |\n)[Ll]ower: {_NUMBER}%?(?:, |\n)[Uu]pper: {_NUMBER}%?",
    rf'\{{\s*+"value": ?{_NUMBER},\s*+"lower": ?{_NUMBER},\s*+"upper": ?{_NUMBER}\s*+\}}',
    rf"{_NUMBER}%? \(95% CI:? {_NUMBER}%?(?:[-–](?!-)| to ){_NUMBER}%?\)",
)
_PLAIN = re.compile(rf"\**+(?:{'|'.join(_FORMS)})\**+\s*+")


def read_plain(text: str, scale: Scale) -> Reading | None:
    """The triplet of a reply in one of the commonest forms that leaves nothing to decide; otherwise None."""
    match = _PLAIN.fullmatch(text)
    if match is None or (scale.kind != "percent" and "%" in text.replace("(95% CI", "")):
        return None
    last = match.lastindex or 0
    value = float(match[last - 2].replace(",", ""))
    lower = float(match[last - 1].replace(",", ""))
    upper = float(match[last].replace(",", ""))
    # From a million up, the unit matters: it may itself be in millions.
    if lower <= value <= upper and -1e6 < value < 1e6 and scale.holds(value):
        return Reading("ok", None, value, lower, upper)
    return None
