"""Gives each form its value, and judges the triplet: is it sound, and how firmly is it put forward?"""

import re
from bisect import bisect
from decimal import Decimal
from enum import IntEnum

from msgspec import Struct

from harness.answers.parse.amounts import EXACT, Asked, in_asked_unit, with_unit
from harness.answers.parse.forms import AFTER_LABEL, WHOLE_NUMBER, Form, find_forms, names_95
from harness.answers.parse.tokens import Tokens
from harness.answers.parse.types import Reason
from harness.answers.parse.units import read_unit

_REACH = 60  # tokens that are looked at around a form

_NAMED_VALUE = re.compile(
    rf"(?:[VF]{AFTER_LABEL}|MV?w{{0,8}}:?)(?P<number>{WHOLE_NUMBER})(?!,N(?![-wS]))|(?P<first>N)\(V\)"
)
_OPENS_LINE = re.compile(r"\n[VFMCSLU:=(),]*\Z")
_CLOSES_LINE = re.compile(r"w{0,3}[)S]*(?:[\n.(-]|,[VC])")
_FINAL = re.compile(r"F(?:[^\n.QERAN]*|[VM:]*)\n?[VMCS:=(]*\Z")
_EXAMPLE = re.compile(r"Ew{0,4}[,:]?w{0,4}:?\n?[V:=(]*\Z|[RA][^BMF,.\n]*\n?\(?\Z")
_IN_QUESTION = re.compile(r"[^.\n]*\?")


class Standing(IntEnum):
    EXAMPLE = 0  # shown, asked about or refused, but not asserted
    MENTIONED = 1  # in passing
    STATED = 2  # on lines of its own, or claimed by the model
    FINAL = 3  # announced as the answer


class Candidate(Struct):
    form: Form
    start: int  # of the form or its value, whichever is first
    standing: Standing
    numbers: list[Decimal]  # value, lower, upper; empty if they cannot be read
    fault: Reason | None


class Reply:
    """A tokenized reply, read against its question."""

    def __init__(self, tokens: Tokens, question: Asked) -> None:
        self.tokens, self.shape, self.question = tokens, tokens.shape, question
        self.forms = find_forms(tokens)
        taken = {at for form in self.forms for at in (form.value, form.lower, form.upper)}
        self.free = {
            at
            for at, amount in tokens.amounts.items()
            if at not in taken and not question.rules_out(amount.unit)
        }
        named = (
            match.start("number" if match["number"] else "first")
            for match in _NAMED_VALUE.finditer(self.shape)
        )
        self.named = self.free.intersection(named)
        within = {at for form in self.forms if form.kind == "interval" for at in range(form.start, form.end)}
        self.loose_levels = [
            at
            for at, kind in enumerate(self.shape)
            if kind == "C"
            and at not in within
            and re.search(
                r"\d.*(?:ci|interval|confidence)|(?:ci|interval|confidence|level).*\d", tokens.texts[at]
            )
        ]

    def before(self, at: int) -> str:
        return self.shape[max(at - _REACH, 0) : at]

    def sentence_start(self, at: int) -> int:
        lead = self.before(at)
        return at - len(lead) + max(map(lead.rfind, ".?\n")) + 1

    def opens_line(self, at: int) -> bool:
        return _OPENS_LINE.search(self.before(at)) is not None

    def standing(self, start: int, end: int) -> Standing:
        """How firmly the reply puts forward what lies between two positions."""
        lead = self.before(start)
        if _EXAMPLE.search(lead) or _IN_QUESTION.match(self.shape, end, end + _REACH):
            return Standing.EXAMPLE
        if _FINAL.search(lead):
            return Standing.FINAL
        sentence = self.shape[self.sentence_start(start) : start]
        alone = self.opens_line(start) and _CLOSES_LINE.match(self.shape, end)
        return Standing.STATED if alone or sentence.rfind("M") > sentence.rfind("Q") else Standing.MENTIONED

    def numbers(self, form: Form, value: int) -> list[Decimal] | Reason:
        """Value, lower and upper in the question's unit."""
        amounts = [self.tokens.amounts[at] for at in (value, form.lower, form.upper) if at is not None]
        start = self.sentence_start(max(min(value, form.start) - 2, 0))
        if (note := self.shape.find("S", max(start, form.start - _REACH), form.end + 2)) >= 0:
            amounts = [with_unit(amount, read_unit(self.tokens.texts[note])) for amount in amounts]
        numbers = in_asked_unit(amounts, self.question)
        if isinstance(numbers, Reason) or form.lower is not None:
            return numbers
        centre, margin = numbers
        if amounts[0].unit.power and not amounts[1].unit.power and margin > centre.copy_abs():
            return Reason.MAGNITUDE
        return [centre, EXACT.subtract(centre, margin), EXACT.add(centre, margin)]

    def is_inside(self, value: int, form: Form) -> bool:
        numbers = self.numbers(form, value)
        return not isinstance(numbers, Reason) and numbers[1] <= numbers[0] <= numbers[2]

    def is_95(self, form: Form) -> bool:
        """By the form's own labels, or else by the nearest level that belongs to no other interval."""
        labels = [at for at in range(form.start, form.end) if self.shape[at] in "CLU"]
        levels = [level for at in labels if (level := names_95(self.tokens.texts[at])) is not None]
        if levels or not self.loose_levels:
            return all(levels)
        index = bisect(self.loose_levels, form.start)
        nearest = min(self.loose_levels[max(index - 1, 0) : index + 1], key=lambda at: abs(at - form.start))
        return bool(names_95(self.tokens.texts[nearest]))


def find_candidates(reply: Reply) -> list[Candidate]:
    """Each triplet that the reply holds, in order."""
    candidates: list[Candidate] = []
    last_value, floor = None, 0
    for form in reply.forms:
        value = form.value if form.value is not None else _value_of(form, reply, floor)
        if value is not None:
            if candidate := _judge(form, value, reply):
                candidates.append(candidate)
                last_value, floor = value, max(form.end, value + 1)
        elif form.kind != "range" and last_value is not None and reply.is_inside(last_value, form):
            # A second interval for the same value rivals the first, unless that had the form asked for.
            if candidate := _judge(form, last_value, reply):
                if candidates[-1].form.kind in ("interval", "range"):
                    candidate.standing = max(
                        candidate.standing, min(candidates[-1].standing, Standing.STATED)
                    )
                candidates.append(candidate)
    return candidates


def _value_of(form: Form, reply: Reply, floor: int) -> int | None:
    """The position of the value that an interval is for, at or after `floor`."""
    shape, amounts = reply.shape, reply.tokens.amounts
    earlier = [at for at in range(max(floor, form.start - 2 * _REACH), form.start) if at in reply.free]
    touching = re.search(r"N(?:w{0,4}|\(N\))(?P<join>[,(:-]{0,2})\Z", reply.before(form.start))
    adjacent = form.start - len(touching[0]) if touching else None
    if adjacent is not None and (adjacent < floor or adjacent not in amounts):
        adjacent = None
    if (
        adjacent is not None
        and (adjacent in reply.named or reply.opens_line(adjacent))
        and not amounts[adjacent].may_be_year
    ):
        return adjacent
    if form.kind == "range":
        near = re.search(r"Nw{0,4}[,(]{0,2}[wMB]{0,3}\Z", reply.before(form.start))
        at = form.start - len(near[0]) if near else -1
        closed = re.compile(r"w{0,3}[)\n.,]").match(shape, form.end)
        return at if at in earlier and closed and (form.lower is None or reply.is_inside(at, form)) else None
    if (field := _field(form, reply, earlier)) is not None:
        return field
    inside = [at for at in earlier if form.lower is None or reply.is_inside(at, form)]
    if (
        any(amounts[at].unit.measure for at in inside)
        and adjacent not in inside[-1:]
        or any(amounts[at].unit.measure for at in inside if at >= reply.sentence_start(form.start))
    ):
        inside = [at for at in inside if amounts[at].unit.measure or at in reply.named]
    inside = [at for at in inside if not amounts[at].may_be_year] or inside[-1:] * (adjacent in inside)
    if not inside:
        return adjacent if adjacent is not None and amounts[adjacent].unit.measure else None
    last, sentence = inside[-1], reply.sentence_start(inside[-1])
    named = [at for at in inside if at in reply.named and at >= sentence]
    bracketed = touching and last == adjacent and touching["join"] == "(" and shape[last - 1] != "Q"
    if bracketed or last in reply.named:
        return last
    if named and "Q" in shape[named[-1] : last]:
        return named[-1]
    rivals = [at for at in inside if at >= sentence] if last >= reply.sentence_start(form.start) else inside
    return last if len({amounts[at].numeral for at in rivals}) == 1 else None


def _field(form: Form, reply: Reply, earlier: list[int]) -> int | None:
    """A named value among the bounds, just before them or just after them."""
    shape = reply.shape
    for at in range(form.start, form.end):
        if at in reply.named:
            return at
    named = [at for at in earlier if at in reply.named]
    if named and shape.count("\n", named[-1], form.start) <= 1:
        is_label = re.search(r"V[S():=]+\Z", reply.before(named[-1]))
        if reply.opens_line(named[-1]) or (is_label and named[-1] == earlier[-1]):
            return named[-1]
    following = re.compile(r"[^N]{0,12}N(?![(,]{0,2}[C±]|\(N[-,])").match(shape, form.end)
    if following and following.end() - 1 in reply.named and "Q" not in following[0]:
        return following.end() - 1
    return None


def _judge(form: Form, value: int, reply: Reply) -> Candidate | None:
    """The candidate, or None for numbers in prose that only happen to have a form's shape."""
    start = value if form.start - _REACH < value < form.start else form.start
    standing = reply.standing(form.start, form.end)
    if start < form.start and "." not in reply.shape[start : form.start]:
        standing = reply.standing(start, form.end) if standing else standing
    numbers = reply.numbers(form, value)
    if isinstance(numbers, Reason):
        numbers, fault = [], numbers
    else:
        fault = _fault(form, numbers, reply)
    if form.kind in ("list", "range") and standing <= Standing.MENTIONED:
        years = all(reply.tokens.amounts[at].may_be_year for at in (value, form.upper))
        if years or fault not in (None, Reason.LEVEL):
            return None
    return Candidate(form, start, standing, numbers, fault)


def _fault(form: Form, numbers: list[Decimal], reply: Reply) -> Reason | None:
    value, lower, upper = numbers
    if lower > upper:
        return Reason.REVERSED
    if form.kind in ("list", "range") and not lower <= value <= upper:
        return Reason.ORDER
    if not reply.question.scale.holds(float(value)):
        return Reason.SUPPORT
    return None if reply.is_95(form) else Reason.LEVEL
