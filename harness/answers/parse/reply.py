"""A tokenized reply, and what the words around a place in it say."""

import re
from decimal import Decimal
from enum import IntEnum

from harness.answers.parse.amounts import EXACT, Asked, in_asked_unit
from harness.answers.parse.forms import REACH, VALUE, Form, find_forms, number_of
from harness.answers.parse.levels import Levels
from harness.answers.parse.tokens import Tokens
from harness.answers.parse.types import Reason
from harness.answers.parse.units import read_unit
from harness.answers.parse.vocabulary import RETRACTS

# These match what comes before a place...
_OPENS_LINE = re.compile(r"\n[VFMCSLU:=(),]*\Z")
_ANNOUNCED = re.compile(r"F[^\n.QERAN]*\n?[VMCS:=(]*\Z")
_EXAMPLE = re.compile(r"(?:E[,:]?|[.\n]E[^.\nMFB]{1,12})\n?[V:=(]*\Z")
_REFUSED = re.compile(r"(?:[RA][^BMF,.?\n]*(?::\n)?|A[^.?\n]*\?\n)\(?\Z")
# ...and these what comes after it.
_CLOSES_LINE = re.compile(r"w{0,3}[)S]*(?:[\n.(-]|,[VC])")
_ENDS_IN_QUESTION = re.compile(rf"[^.\n]{{0,{REACH}}}\?")


class Standing(IntEnum):
    """How firmly a reply puts numbers forward."""

    EXAMPLE = 0  # shown, asked about or refused, but not asserted
    MENTIONED = 1  # in passing
    LISTED = 2  # three numbers after a colon
    STATED = 3  # on lines of their own, or claimed by the model
    FINAL = 4  # announced as the answer


class Reply:
    """`free` holds the places of amounts that are in no form and could be the value; `named`, those called so."""

    def __init__(self, tokens: Tokens, question: Asked) -> None:
        self.question = question
        self.shape, self.texts, self.amounts = tokens.shape, tokens.texts, tokens.amounts
        self.forms = find_forms(tokens)
        self.free = {at for at, amount in self.amounts.items() if not question.rules_out(amount.unit)}
        self.free.difference_update(*(form.places for form in self.forms))
        self.named = self.free.intersection(map(number_of, VALUE.finditer(self.shape)))
        clauses = (word.start() for word in re.finditer(r"(?<=[\n.,(])[wMF](?=[,.:-])", self.shape))
        self.retraction = max((at for at in clauses if self.texts[at] in RETRACTS), default=0)  # the last
        self.levels = Levels(tokens, (form.span for form in self.forms if form.kind == "interval"))

    def before(self, at: int) -> str:
        return self.shape[max(at - REACH, 0) : at]

    def sentence_start(self, at: int) -> int:
        lead = self.before(at)
        return at - len(lead) + max(lead.rfind("."), lead.rfind("?"), lead.rfind("\n")) + 1

    def sentence_before(self, at: int) -> str:
        return self.shape[self.sentence_start(at) : at]

    def opens_line(self, at: int) -> bool:
        """Whether only labels come before this place on its line."""
        return _OPENS_LINE.search(self.before(at)) is not None

    def standing(self, start: int, end: int) -> Standing:
        """The standing of what lies between two places."""
        lead, opens_line = self.before(start), self.opens_line(start)
        is_question = not opens_line and _ENDS_IN_QUESTION.match(self.shape, end)
        if is_question or _EXAMPLE.search(lead) or _REFUSED.search(lead):
            return Standing.EXAMPLE
        if _ANNOUNCED.search(lead):
            return Standing.FINAL
        sentence = self.sentence_before(start)
        if sentence.rfind("M") > sentence.rfind("Q") or (opens_line and _CLOSES_LINE.match(self.shape, end)):
            return Standing.STATED
        return Standing.MENTIONED

    def numbers(self, value: int, form: Form) -> list[Decimal] | Reason:
        """Value, lower and upper in the question's unit.

        A note such as "in millions" applies if it is beside them. A little further off, it may or may not.
        """
        amounts = [self.amounts[at] for at in (value, form.lower, form.upper) if at is not None]
        start = self.sentence_start(max(min(value, form.start) - 2, 0))
        if (note := self.shape.find("S", max(start, form.start - REACH), form.end + 2)) >= 0:
            amounts = [amount.under(read_unit(self.texts[note])) for amount in amounts]
        elif (note := self.shape.find("S", max(form.start - REACH, 0), form.end + REACH)) >= 0:
            rescales = read_unit(self.texts[note]).power not in (0, self.question.unit.power)
            if rescales and not self.question.percent and not amounts[0].unit.power:
                return Reason.MAGNITUDE
        numbers = in_asked_unit(amounts, self.question)
        if isinstance(numbers, Reason) or form.lower is not None:
            return numbers
        centre, margin = numbers
        return [centre, EXACT.subtract(centre, margin), EXACT.add(centre, margin)]

    def is_inside(self, value: int, form: Form) -> bool:
        numbers = self.numbers(value, form)
        return not isinstance(numbers, Reason) and numbers[1] <= numbers[0] <= numbers[2]
