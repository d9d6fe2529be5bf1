"""Numbers as a reply writes them, with sign, scale word and unit, to numbers in the question's unit."""

import re
from collections.abc import Sequence
from decimal import Context, Decimal
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from harness.answers.parse.markup import plain_text
from harness.answers.parse.numerals import NUMERAL, read_numerals
from harness.answers.parse.types import Reason, Scale
from harness.answers.parse.units import MEASURE, PER, POWER, Unit, read_unit

EXACT = Context(prec=200)  # our own, as a caller may have lowered the thread's precision

# A dash that touches the number before it is a range, not a sign.
AMOUNT = (
    r"(?P<before>(?:(?<![\w%)])(?<![^\d%]-)[-+])?(?:(?:(?:us|ca?|au?)?[$€£¥₹]|usd|eur|gbp|inr|chf) ?-?)?)"
    rf"(?P<numeral>{NUMERAL})"
    r"(?:e(?P<exponent>[-+]?\d{1,2})(?!\d))?"
    rf"(?P<after>(?: {{0,2}}+{POWER})?(?: {{0,2}}+{MEASURE})?(?: (?:usd|dollars))?(?:{PER}){{0,3}})"
    r"(?: out of (?:5|10|100)\b|/(?:5|10)(?:\.0)?(?![\d/]))?(?![\da-z])"
)
_BARE = Unit()
_YEAR = re.compile(r"(?:19|20)\d\d")


class Amount(Struct, frozen=True):
    numeral: str
    negative: bool
    exponent: int
    unit: Unit

    @property
    def may_be_year(self) -> bool:
        return self.unit == _BARE and _YEAR.fullmatch(self.numeral) is not None

    def under(self, note: Unit) -> "Amount":
        """The amount under a note such as "in millions", unless it has a unit of its own."""
        power, measure = self.unit.power or note.power, self.unit.measure or note.measure
        return replace(self, unit=replace(self.unit, power=power, measure=measure))


class Asked(Struct, frozen=True):
    """A question's scale, with its unit read."""

    scale: Scale
    wording: str
    unit: Unit
    unit_with_digits: re.Pattern[str] | None  # finds wording such as "1-5 stars", which holds no amounts

    @property
    def percent(self) -> bool:
        return self.unit.measure == "percent"

    def rules_out(self, unit: Unit) -> bool:
        of_a_count = unit.measure == "percent" and not self.percent and self.wording and self.unit.base != 100
        return unit not in (_BARE, self.unit) and (bool(of_a_count) or unit.conflicts_with(self.unit))


@lru_cache(maxsize=1024)
def asked(scale: Scale) -> Asked:
    wording = plain_text((scale.unit or "").replace("$", "usd ")).strip()
    unit = read_unit("percent" if scale.kind == "percent" else "kelvin" if wording == "k" else wording)
    has_digits = re.search(r"\d", wording) and re.search("[a-z]{2}", wording)
    finder = re.compile(rf"(?<![\d.,]){re.escape(wording)}(?!,?\d)") if has_digits else None
    return Asked(scale, wording, unit, finder)


def read_amount(match: re.Match[str], question: Asked) -> Amount:
    """The amount in a match of AMOUNT."""
    before, after = match["before"], match["after"].strip()
    unit = read_unit(f"{before} {after}")
    if after == "k" and question.unit.measure == "kelvin":
        unit = question.unit
    elif after.partition(" ")[0] in ("m", "mm"):
        counted = question.wording and not question.unit.measure
        if unit.is_money or question.unit.is_money or counted or question.unit.power:
            unit = read_unit(f"{before} million {after.lstrip('m')}")
    return Amount(match["numeral"], "-" in before, int(match["exponent"] or 0), unit)


def in_asked_unit(amounts: Sequence[Amount], question: Asked) -> list[Decimal] | Reason:
    """Amounts that belong together, the value first, as numbers in the question's unit."""
    if any(question.rules_out(amount.unit) for amount in amounts):
        return Reason.UNIT
    if (digits := read_numerals([amount.numeral for amount in amounts], question.percent)) is None:
        return Reason.MAGNITUDE
    sizes = [each.scaleb(amount.exponent, EXACT) for each, amount in zip(digits, amounts, strict=True)]
    if (powers := _powers(sizes, [amount.unit for amount in amounts], question.unit.power)) is None:
        return Reason.MAGNITUDE
    return [
        (size.copy_negate() if amount.negative else size).scaleb(power - question.unit.power, EXACT)
        for size, amount, power in zip(sizes, amounts, powers, strict=True)
    ]


def _powers(sizes: Sequence[Decimal], units: Sequence[Unit], asked_power: int) -> list[int] | None:
    """Each number's power of ten, or None if one is in doubt."""
    pairs = [(float(size), unit.power) for size, unit in zip(sizes, units, strict=True)]
    if worded := [(size, power) for size, power in pairs if power]:
        powers = [power or _shared(size, worded, at == 1) for at, (size, power) in enumerate(pairs)]
        return None if None in powers else [power or 0 for power in powers]
    if asked_power and sizes[0] >= 10**asked_power:  # "$45,000,000" where millions were asked for
        if any(unit.is_money for unit in units):
            return [0] * len(sizes) if sizes[0] >= 10 ** (asked_power + 1) else None
        if asked_power > 3:
            return None
    return [asked_power] * len(sizes)


def _shared(size: float, worded: list[tuple[float, int]], is_smallest: bool) -> int | None:
    """`105-132k` shares its scale word and `900-1.2k` does not: the numbers must come out of like size."""
    for neighbour, power in worded:
        if neighbour / 30 <= size <= neighbour * (1 if is_smallest else 30):
            return power
    stands_alone = size >= 1000 or any(size * 300 >= neighbour * 10**power for neighbour, power in worded)
    return 0 if stands_alone or not size else None
