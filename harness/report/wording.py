"""Numbers and lists as a reader wants to see them. A missing number is a dash."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import accumulate

from harness import wording

MISSING = "–"
Format = Callable[[float | None], str]


def _finite(format_number: Callable[[float], str]) -> Format:
    @wraps(format_number)
    def formatted(value: float | None) -> str:
        if value is None or math.isnan(value):
            return MISSING
        text = format_number(value) if math.isfinite(value) else f"{value}".replace("inf", "∞")
        return text.replace("-", "−", 1) if text.startswith("-") else text

    return formatted


@_finite
def number(value: float) -> str:
    """Three significant digits, but whole numbers in full up to a billion."""
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:.3g}"


@_finite
def count(value: float) -> str:
    return f"{value:,.0f}"


@_finite
def tenths(value: float) -> str:
    return f"{value:.1f}" if abs(value) < 1000 else number(value)


@_finite
def hundredths(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 100 else number(value)


@_finite
def percent(fraction: float) -> str:
    return f"{tenths(100 * fraction)}%"


@_finite
def whole_percent(fraction: float) -> str:
    """Never rounds some to none, or nearly all to all."""
    if 0 < fraction < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


@_finite
def change(fraction: float) -> str:
    return f"{fraction:+z.0%}".replace("+0%", "0%") if fraction < 10 else f"×{number(fraction + 1)}"


@_finite
def times(factor: float) -> str:
    return f"×{factor:.1f}" if 0.1 <= factor < 10 else f"×{number(factor if factor < 1 else round(factor))}"


dollars = _finite(wording.dollars)


@_finite
def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def span(low: float | None, high: float | None, form: Format) -> str:
    """A range in words, or one number if its ends read the same."""
    return form(low) if form(low) == form(high) else f"{form(low)} to {form(high)}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def named(name: str) -> str:
    """A name for use in a sentence, in quotes if its words would blend in."""
    return f"“{name}”" if " " in name else name


def listed(names: Sequence[str]) -> str:
    """Names joined by commas and "and"; past a line's worth, the rest are only counted."""
    room = max(1, sum(length <= 100 for length in accumulate(map(len, names[:5]))))
    shown = [named(name) for name in names[:room]]
    if len(names) > room:
        shown.append(f"{len(names) - room:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def one_line(text: str) -> str:
    """`text` with a space for each line break, control or other character that has no shape."""
    return "".join(character if character.isprintable() else " " for character in text)
