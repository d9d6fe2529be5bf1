"""Digits to numbers: which commas, points and spaces group, which mark decimals and which separate."""

import re
from collections.abc import Sequence
from decimal import Decimal

from harness.answers.parse.types import Scale

_WHOLE = r"(?:[1-9]\d{0,23}|0)"
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3}){1,7}|[1-9]\d?(?:,\d\d){1,7},\d{3}"  # Western or Indian
_SPACED = r"[1-9]\d{0,2}(?:[ ']\d{3}){1,7}"  # SI or Swiss
_DOTTED = r"[1-9]\d{0,2}(?:\.\d{3}){1,7}"
NUMERAL = (
    rf"(?:(?:{_GROUPED})(?:\.\d{{1,24}})?|{_DOTTED}(?:,\d{{1,24}})?"
    rf"|(?:{_SPACED}|{_WHOLE})(?:[.,]\d{{1,24}})?|\.\d{{1,24}})(?!\.?\d|[, ']0\d\d)"
)

_RUN_WITH_COMMAS = re.compile(r"[\d.](?<![\d.,].)(?<!e-.)[\d.]*+(?:,[\d.]++)++")
# Three numbers with only spaces between, and no other number beside them.
_SPACED_TRIPLE = re.compile(
    r"[1-9](?<![\d.,].)(?<![\d,;] .)(?<!\d[-(].)(?<!\d [-(].)[\d.]*+(?: [1-9][\d.]*+){2}(?=[^\d\n]{0,20}\n)"
)
_THREE_GROUPS = re.compile(r"\d{1,3}(?:,[1-9]\d{0,2}){2}")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}|\d+")
_COMMA_GROUPED = re.compile(_GROUPED)
_POINT_DECIMAL = re.compile(rf"(?:{_GROUPED})(?:\.\d+)?|\d*(?:\.\d+)?")
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d00")


def with_lists_spaced(text: str, scale: Scale) -> str:
    """Writes `42,35,50` and `188 185 191` as lists. Commas that can belong to one number stay in it."""

    def spaced(run: re.Match[str]) -> str:
        digits = run[0].rstrip(".")
        bracketed = text[run.start() - 1 : run.start()] + text[run.end() : run.end() + 1] in ("()", "[]")
        is_pair = bracketed and not _POINT_DECIMAL.fullmatch(digits)
        fit_apart = _THREE_GROUPS.fullmatch(digits) and all(map(scale.holds, map(int, digits.split(","))))
        is_triple = fit_apart and not scale.holds(int(digits.replace(",", "")))  # 99,97,100 of a percent
        is_list = is_pair or is_triple or not (",00" in digits or re.fullmatch(NUMERAL, digits))
        return run[0].replace(",", ", ") if is_list else run[0]

    return _SPACED_TRIPLE.sub(lambda run: run[0].replace(" ", ", "), _RUN_WITH_COMMAS.sub(spaced, text))


def read_numerals(numerals: Sequence[str], percent: bool) -> list[Decimal] | None:
    """Numerals written side by side, under one decimal mark. None if they leave the mark in doubt."""
    digits = [numeral.replace(" ", "").replace("'", "") for numeral in numerals]
    telling = (each for each in digits if not _EITHER_WAY.fullmatch(each))
    marks = {"." if _POINT_DECIMAL.fullmatch(each) else "," for each in telling}
    outvoted = not percent and sum(bool(_COMMA_GROUPED.fullmatch(each)) for each in digits) > 1
    if marks == {","} and not outvoted:  # "2,300; 2,10; 2,500" is more likely a slip
        return [Decimal(each.replace(".", "").replace(",", ".")) for each in digits]
    if "," in marks or (not percent and all(map(_ROUND_THOUSANDS.fullmatch, digits))):
        return None
    return [Decimal(each.replace(",", "")) for each in digits]
