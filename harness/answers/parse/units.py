"""What a unit says: a power of ten, a measure, and what it is counted per. Measures are never converted."""

import re
from functools import lru_cache

from msgspec import Struct

_POWERS = {
    "thousand": 3, "k": 3, "lakh": 5, "million": 6, "mn": 6, "mln": 6, "mil": 6, "mio": 6,
    "crore": 7, "billion": 9, "bn": 9, "b": 9, "trillion": 12, "tn": 12,
}  # fmt: skip
# A measure is known by the pattern of its spellings.
PERCENT = "%|per ?cent(?:age)?(?: points?)?|pct|pp"
KELVIN = "kelvins?"
_CURRENCIES = (
    r"(?:us|ca?|au?)?\$|usd|cad|aud|(?:us )?dollars?", "€|euros?|eur", "£|gbp", "₹|inr|rupees?",
    "¥|jpy|yen|cny|yuan", "chf|francs?",
)  # fmt: skip
_MEASURES = (
    PERCENT, KELVIN, "proportion|fraction", *_CURRENCIES,
    "mg|milligrams?", "[μu]g|mcg|micrograms?", "g|grams?", "kgs?|kilo(?:gram)?s?", "lbs?|pounds?",
    "tons?|tonnes?", "mol|molar", "mmol", "mm ?hg",
    "mm|millimet(?:er|re)s?", "cm|centimet(?:er|re)s?", "m|sqm|met(?:er|re)s?", "km|kilomet(?:er|re)s?",
    r"inch(?:es)?|in(?= *(?:[,;()\n]|$))", "ft|feet", "miles?",
    "kcal|(?:kilo)?calories", "kj|kilojoules?",
    "° ?c|(?:degrees )?celsius", "° ?f|(?:degrees )?fahrenheit",
    "seconds|secs?", r"minutes?|mins|min(?! *[:=\d])", "hours?|hrs?|h", "days?", "weeks?",
    "months?", "years?|yrs?",
)  # fmt: skip

POWER = rf"(?:(?:{'|'.join(_POWERS)})s?(?![a-z])|[×x] ?10\^[-+]?\d\d?(?!\d))"
MEASURE = rf"(?:{'|'.join(_MEASURES)})(?:(?<![a-z])|(?![a-z]))(?:\^?[23](?![\d.]))?"
PER = (
    rf"(?: ?/ ?(?=[a-zμ])|/(?=1,?000|10[,0]{{3}}|1\.73)| ?\bper | an? (?=hour|day|week|month|year))"
    rf"(?:\d[\d.]{{0,8}}(?:[, ]000){{0,3}} ?(?:{POWER}|m\^?2)?(?<! )|[a-zμ]{{1,12}}(?:\^?[23])?)"
)

_POWER = re.compile(rf"(?<![a-z])({'|'.join(_POWERS)})s?(?![a-z])|10\^([-+]?\d\d?)")
_MEASURE = re.compile(
    "|".join(rf"((?:(?<![a-z])|(?![a-z]))(?:{each})(?:(?<![a-z])|(?![a-z])))" for each in _MEASURES)
)
_PER = re.compile(rf"(?! ?per cent\b){PER}")
_PERIOD = re.compile(r"\b(?:hour|day|week|month|year)")
_BASE = re.compile(r"(?<![\d.])1[, ]?0[0, ]*+(?![\d.^])")
_SHORT_SCALES = re.compile(r"(?<=[$€£])m\b|\bm(?=[$€£]|usd|eur)|(?<=usd )m\b|\bm(?= usd)")


class Unit(Struct, frozen=True):
    power: int = 0
    measure: str | None = None
    period: str | None = None  # per day, per year...
    base: int | None = None  # per 1,000, per 100,000...

    @property
    def is_money(self) -> bool:
        return self.measure in _CURRENCIES

    def conflicts_with(self, other: "Unit") -> bool:
        """Whether the two say different things, powers of ten aside."""
        if (self.base or other.base or 100) != 100 and {self.measure, other.measure} == {PERCENT, None}:
            return True
        pairs = ((self.measure, other.measure), (self.period, other.period), (self.base, other.base))
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)


@lru_cache(maxsize=1024)
def read_unit(text: str) -> Unit:
    """The unit that lower-case text such as `$ million` or `deaths per 100,000` names."""
    per = " ".join(_PER.findall(text))
    text = _SHORT_SCALES.sub(" million ", _PER.sub(" ", text))
    text = re.sub(r"'?\b(?:1,?)?000s\b|'000", " thousand ", text)
    measure, period, base = _MEASURE.search(text), _PERIOD.search(per), _BASE.search(per)
    count = int(re.sub(r"\D", "", base[0])[:20]) if base else 1
    return Unit(
        power=_power(text),
        measure=_MEASURES[measure.lastindex - 1] if measure and measure.lastindex else None,
        period=period[0] if period else None,
        base=count * 10 ** abs(_power(per)) if base or _power(per) else None,
    )


def _power(text: str) -> int:
    return sum(_POWERS[word] if word else int(exponent) for word, exponent in _POWER.findall(text)[:2])
