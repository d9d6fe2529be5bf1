"""The forms in which a reply gives a list of three numbers, or an interval. Patterns match the shape."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from harness.answers.parse.tokens import Tokens

WHOLE_NUMBER = r"N(?![*/]|-\(?N|\(N\)=)"  # not the start of a calculation or of a range
AFTER_LABEL = r"(?:[CSV()]|\(w{1,4}\)){0,6}(?:w{1,5}(?=:))?(?:[:=]{1,2}|-)?\n?\(?"

_NAMES = r"[VLU](?:[,/]?C?[VLU]){2}"
_LIST = re.compile(
    rf"(?:(?P<names>{_NAMES})[S()]{{0,4}}[:=]?\n?\(?)?"
    r"(?:(?<![-*/±Nx])(?P<numbers>N(?:w{0,4}[,/]?[Nx])++)|(?<=\n)(?P<lines>N(?:w{0,3},?\n[Nx](?=w{0,3},?\n))++))"
    rf"(?(names)|(?:\)?\n?\((?P<names_after>{_NAMES})\))?)"
)
_BOUND = re.compile(
    rf"(?P<label>[LU]){AFTER_LABEL}(?P<number>{WHOLE_NUMBER})(?!,N(?![wS]))|(?P<first>N)\((?P<last>[LU])\)"
)
_CUE = r"(?P<cue>C(?:\(?C\)?)?(?:[wVSMBr,]|\([wVS]{1,4}\)){0,30}?[:=-]?\n?r?)"
_RANGE = re.compile(
    rf"(?:{_CUE}|(?P<loose>r[:=]?r?))?"
    r"(?:(?P<open>\()?(?<![-*/±N])(?P<lower>N)(?:w{0,4}-|(?(open),|(?(cue),|(?(loose),|(?!)))))"
    r"(?P<upper>N)(?![-*/]\(?N|,N[,)])"
    r"|±(?P<margin>N)(?![*/(]\(?N|\*))"
    r"(?P<cue_after>w{0,3}\)?,?w?\(?C(?![:=]?\(?r?[N±LU]))?"
)


class Form(Struct):
    """Positions in the shape. `value` is known for a list; a `lower` of None makes `upper` a margin."""

    kind: Literal["list", "named list", "bounds", "interval", "range"]
    start: int
    end: int
    lower: int | None
    upper: int
    value: int | None = None


def find_forms(tokens: Tokens) -> list[Form]:
    """Every form, in the reply's order. A number is in one at most."""
    forms: list[Form] = []
    shape = tokens.shape
    for find in (_lists, _bounds, _ranges):
        found = list(find(shape, tokens))
        forms += found
        letters = list(shape)
        for form in found:
            for at in (form.lower, form.upper, form.value):
                if at is not None:
                    letters[at] = "x"
        shape = "".join(letters)
    return sorted(forms, key=lambda form: form.start)


def _lists(shape: str, tokens: Tokens) -> Iterator[Form]:
    """`42, 35, 50`, on one line or three, with or without `value, lower, upper` beside it."""
    for match in _LIST.finditer(shape):
        start, end = match.span("numbers" if match["numbers"] else "lines")
        places = [at for at in range(start, end) if shape[at] in "Nx"]
        if len(places) != 3 or "x" in shape[start:end] or re.match(r"[-*/±]\(?N", shape[end : end + 3]):
            continue
        first, second, third = places
        if _words(tokens, first, second) != _words(tokens, second, third):  # "20 men, 10 women, 30 children"
            continue
        names = re.sub("[^VLU]", "", match["names"] or match["names_after"] or "")
        if sorted(names) == ["L", "U", "V"]:
            at = dict(zip(names, places, strict=True))
            yield Form("named list", match.start(), match.end(), at["L"], at["U"], at["V"])
        elif "/" not in shape[start:end] or shape[start - 1] in "\n:":  # not a date
            yield Form("list", start, end, second, third, first)


def _words(tokens: Tokens, after: int, before: int) -> list[str]:
    return [tokens.texts[at] for at in range(after + 1, before) if tokens.shape[at] == "w"]


def _bounds(shape: str, tokens: Tokens) -> Iterator[Form]:
    """`lower: 35` and `upper: 50`, near each other in either order."""
    waiting: dict[tuple[str, bool], re.Match[str]] = {}
    for match in _BOUND.finditer(shape):
        label = match.start("label" if match["label"] else "last")
        is_95 = names_95(tokens.texts[label]) is not False
        other = waiting.pop(("U" if shape[label] == "L" else "L", is_95), None)
        if other is None or match.start() - other.end() > 60:
            waiting[shape[label], is_95] = match
            continue
        places = [each.start("number" if each["number"] else "first") for each in (other, match)]
        lower, upper = places if shape[label] == "U" else places[::-1]
        yield Form("bounds", other.start(), match.end(), lower, upper)


def _ranges(shape: str, tokens: Tokens) -> Iterator[Form]:
    """`35-50`, `(35, 50)` or `± 4`: an interval if the reply calls it one, and otherwise a mere range."""
    for match in _RANGE.finditer(shape):
        is_field = match["loose"] and ":" in match["loose"] and shape[match.start() - 1] in "\n,"
        kind: Literal["interval", "range"] = (
            "interval" if match["cue"] or match["cue_after"] or is_field else "range"
        )
        if match["margin"]:
            yield Form(kind, match.start(), match.end(), None, match.start("margin"))
        else:
            yield Form(kind, match.start(), match.end(), match.start("lower"), match.start("upper"))


_SPREAD = re.compile(r"sd|sem?|standard .*|iqr|interquartile .*")
_95 = re.compile(r"(?<![\d.])(?:0?\.)?(?:95(?:\.0)?|2\.5|97\.5|025|975)(?!\.?\d)(?<!p95)(?!th)")


def names_95(label: str) -> bool | None:
    """Whether the label of an interval or a bound names the 95% level. None if it names no level."""
    if _SPREAD.fullmatch(label):
        return False
    return bool(_95.search(label)) if re.search(r"\d", label) else None
