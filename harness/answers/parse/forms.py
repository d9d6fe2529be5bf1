"""The forms in which a reply gives three numbers, or an interval. The patterns match its shape."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from harness.answers.parse.tokens import Tokens
from harness.answers.parse.vocabulary import names_95

REACH = 60  # no pattern looks further than this many tokens, which keeps the time linear

_AFTER_LABEL = r"(?:[CSV()]|\(w{1,4}\)|\(N\)(?=:)){0,6}(?:w[wN]{0,4}(?=:))?(?:[:=]{1,2}|-)?\n?\(?"
# Not the start of a calculation, a range or a list.
_ONE_NUMBER = r"(?P<number>N)(?!\*|[-/]\(?N|\(N\)=|\)?:N|N[^.]|,N(?![-wCV]))"

_NAMES = r"[VLU](?:[,/]?C?[VLU]){2}"
_LIST = re.compile(
    rf"(?=[VLUN])(?:(?P<names>{_NAMES})[S()]{{0,4}}[:=]?\n?\(?)?"
    r"(?:(?<![*/±Nx])(?<![Nx]-)(?P<row>N(?:w{0,4}[,/]?[Nx])++)"
    r"|(?<=\n)(?P<column>N(?:w{0,3},?\n[Nx](?=w{0,3}[,.]?\n))++))"
    rf"(?(names)|(?:\)?\n?\((?P<names_after>{_NAMES})\))?)"
)
_CONTINUES = re.compile(r"[-*/±]\(?[Nx]")
VALUE = re.compile(rf"(?:[VF]{_AFTER_LABEL}|MV?w{{0,8}}:?){_ONE_NUMBER}|(?P<before>N)[-(]?V[).,\n]")
_BOUND = re.compile(rf"[LU]{_AFTER_LABEL}{_ONE_NUMBER}|(?P<before>N)(?:\([LU]\)|-?[LU](?=[,.\n]))")
_RANGE = re.compile(
    r"(?=[CLr(N±])"
    r"(?:(?P<cue>(?:C?\(?L[,/]U\)?|C(?:\(?C\)?)?)(?:[wVSMBr,]|\([wVS]{1,4}\)){0,30}?[:=-]?\n?r?)|(?P<loose>r[:=]?r?))?"
    r"(?:(?P<open>\()?(?<![-*/±N])(?P<lower>N)(?:w{0,4}-|(?(open),|(?(cue),|(?(loose),|(?!)))))"
    r"(?P<upper>N)(?![-*/]\(?N|,N[,)])"
    r"|±(?P<margin>N)(?![/(]\(?N\)|\*))"
    r"(?P<cue_after>w{0,3}\)?,?(?:w?|\(w{0,2})C(?![:=]?\(?r?[N±LU]))?"
)

Kind = Literal["list", "named list", "bounds", "interval", "range"]


class Form(Struct):
    """Places in the shape. Only a list comes with its `value`. With no `lower`, `upper` is a margin."""

    kind: Kind
    start: int
    end: int
    lower: int | None
    upper: int
    value: int | None = None

    @property
    def span(self) -> range:
        return range(self.start, self.end)

    @property
    def places(self) -> list[int]:
        return [at for at in (self.value, self.lower, self.upper) if at is not None]

    @property
    def is_labelled(self) -> bool:
        return self.kind not in ("list", "range")


def find_forms(tokens: Tokens) -> list[Form]:
    """Every form, in the reply's order. No number is in two."""
    forms: list[Form] = []
    letters = list(tokens.shape)
    for find in (_lists, _bounds, _ranges):
        for form in find("".join(letters), tokens.texts):
            forms.append(form)
            for at in form.places:
                letters[at] = "x"
    return sorted(forms, key=lambda form: form.start)


def number_of(labelled: re.Match[str]) -> int:
    """The place of the number in a match such as `value: 42`, `I would say 42` or `35 (lower)`."""
    return labelled.start("number" if labelled["number"] else "before")


def _lists(shape: str, texts: list[str]) -> Iterator[Form]:
    """`42, 35, 50`, on one line or three, with or without `value, lower, upper` beside it."""
    for match in _LIST.finditer(shape):
        start, end = match.span("row" if match["row"] else "column")
        places = [at for at in range(start, end) if shape[at] == "N"]
        if len(places) != 3 or shape[end] == "V" or "x" in match[0] or _CONTINUES.match(shape, end):
            continue
        units = [[texts[at] for at in range(*gap) if shape[at] == "w"] for gap in pairwise(places)]
        if units[0] != units[1]:  # "20 men, 10 women, 30 children"
            continue
        names = re.sub("[^VLU]", "", match["names"] or match["names_after"] or "")
        if sorted(names) == ["L", "U", "V"]:
            place = dict(zip(names, places, strict=True))
            yield Form("named list", match.start(), match.end(), place["L"], place["U"], place["V"])
        elif "/" not in match[0] or shape[start - 1] in "\n:":  # not a date
            yield Form("list", start, end, places[1], places[2], places[0])


def _bounds(shape: str, texts: list[str]) -> Iterator[Form]:
    """`lower: 35` and `upper: 50`, near each other in either order, and at one level."""
    waiting: dict[tuple[bool, bool], re.Match[str]] = {}
    for match in _BOUND.finditer(shape):
        label = next(at for at in range(*match.span()) if shape[at] in "LU")
        is_upper, other_level = shape[label] == "U", names_95(texts[label]) is False
        partner = waiting.pop((not is_upper, other_level), None)
        if partner is None or match.start() - partner.end() > REACH:
            waiting[is_upper, other_level] = match
        else:
            lower, upper = (partner, match) if is_upper else (match, partner)
            yield Form("bounds", partner.start(), match.end(), number_of(lower), number_of(upper))


def _ranges(shape: str, texts: list[str]) -> Iterator[Form]:
    """`35-50`, `(35, 50)` or `± 4`: an interval if the reply calls it one, and otherwise a mere range."""
    for match in _RANGE.finditer(shape):
        is_field = ":" in (match["loose"] or "") and shape[match.start() - 1] in "\n,("
        kind: Kind = "interval" if match["cue"] or match["cue_after"] or is_field else "range"
        if match["margin"]:
            yield Form(kind, *match.span(), None, match.start("margin"))
        else:
            yield Form(kind, *match.span(), match.start("lower"), match.start("upper"))
