"""Intervals and levels as people read them."""

import math
from collections.abc import Mapping
from typing import Any

from stats.conformal import known_needed


def figure(number: float, digits: int = 5) -> str:
    """Fit to be copied into a model: no separators, and no exponent on an everyday number."""
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:z.{digits}g}"


def interval(row: Mapping[str, Any], prefix: str = "") -> str:
    """The row's <prefix>lower and <prefix>upper, with enough digits to tell them apart."""
    lower, upper = row[f"{prefix}lower"], row[f"{prefix}upper"]
    digits = next((n for n in range(4, 12) if figure(lower, n) != figure(upper, n)), 4) + 1
    return f"{figure(lower, digits)} to {figure(upper, digits)}"


def level_text(level: float) -> str:
    return f"{100 * level:.10g}%"


def shortfall(n_known: int, level: float) -> str:
    """What to do about too few known answers."""
    needed = known_needed(level)
    advice = f"{level_text(level)} takes {needed} known answers and there are {n_known}: add {needed - n_known} more"
    possible = math.floor(100 * n_known / (n_known + 1)) / 100
    return f"{advice}, or use --level {possible:g}" if n_known else f"{advice} in the column 'truth'"
