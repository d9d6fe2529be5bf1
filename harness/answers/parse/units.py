"""What a unit says: a power of ten, a measure, and what it is counted per. Measures are never converted."""

import re
from functools import lru_cache

from msgspec import Struct

_POWERS = {
    "thousand": 3, "k": 3, "lakh": 5, "million": 6, "mn": 6, "mln": 6, "mil": 6, "mio": 6,
    "crore": 7, "billion": 9, "bn": 9, "b": 9, "trillion": 12, "tn": 12,
}  # fmt: skip
_MEASURES = {
    "percent": r"%|per ?cent(?:age)?(?: points?)?|pct|pp",
    "proportion": r"proportion|fraction",
    "dollar": r"(?:us|ca?|au?)?\$|usd|cad|aud|(?:us )?dollars?",
    "euro": r"€|euros?|eur",
    "sterling": r"£|gbp",
    "rupee": r"₹|inr|rupees?",
    "yen": r"¥|jpy|yen|cny|yuan",
    "franc": r"chf|francs?",
    "mg": r"mg|milligrams?",
    "μg": r"[μu]g|mcg|micrograms?",
    "g": r"g|grams?",
    "kg": r"kgs?|kilo(?:gram)?s?",
    "lb": r"lbs?|pounds?",
    "tonne": r"tonnes?|tons?",
    "mol": r"mol|molar",
    "mmol": r"mmol",
    "mmhg": r"mm ?hg",
    "mm": r"mm|millimet(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "m": r"m|sqm|met(?:er|re)s?",
    "km": r"km|kilomet(?:er|re)s?",
    "inch": r"inch(?:es)?|in(?= *(?:[,;()\n]|$))",
    "foot": r"ft|feet",
    "mile": r"miles?",
    "kcal": r"kcal|(?:kilo)?calories",
    "kj": r"kj|kilojoules?",
    "celsius": r"° ?c|(?:degrees )?celsius",
    "fahrenheit": r"° ?f|(?:degrees )?fahrenheit",
    "kelvin": r"kelvins?",
    "second": r"seconds|secs?",
    "minute": r"minutes?|mins|min(?! *[:=\d])",
    "hour": r"hours?|hrs?|h",
    "day": r"days?",
    "week": r"weeks?",
    "month": r"months?",
    "year": r"years?|yrs?",
}
_CURRENCIES = ("dollar", "euro", "sterling", "rupee", "yen", "franc")

POWER = rf"(?:(?:{'|'.join(_POWERS)})s?(?![a-z])|[×x] ?10\^[-+]?\d\d?(?!\d))"
MEASURE = rf"(?:{'|'.join(_MEASURES.values())})(?:(?<![a-z])|(?![a-z]))(?:\^?[23](?![\d.]))?"
PER = (
    rf"(?: ?/ ?(?=[a-zμ])|/(?=1,?000|10[,0]{{3}}|1\.73)| ?\bper | an? (?=hour|day|week|month|year))"
    rf"(?:\d[\d.]{{0,8}}(?:[, ]000){{0,3}} ?(?:{POWER}|m\^?2)?(?<! )|[a-zμ]{{1,12}}(?:\^?[23])?)"
)

_POWER = re.compile(rf"(?<![a-z])({'|'.join(_POWERS)})s?(?![a-z])|10\^([-+]?\d\d?)")
_MEASURE = re.compile(
    "|".join(rf"((?:(?<![a-z])|(?![a-z]))(?:{each})(?:(?<![a-z])|(?![a-z])))" for each in _MEASURES.values())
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
        if {self.measure, other.measure} == {"percent", None} and (self.base or other.base or 100) != 100:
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
        measure=list(_MEASURES)[measure.lastindex - 1] if measure and measure.lastindex else None,
        period=period[0] if period else None,
        base=count * 10 ** abs(_power(per)) if base or _power(per) else None,
    )


def _power(text: str) -> int:
    return sum(_POWERS[word] if word else int(exponent) for word, exponent in _POWER.findall(text)[:2])
