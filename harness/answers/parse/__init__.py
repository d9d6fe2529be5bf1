"""Reads a value and its 95% interval from a model's reply."""

import re

from harness.answers.parse.types import Reading, Scale

__all__ = ["Reading", "Scale", "parse_reply", "without_thinking"]

_N = r"(-?\d{1,15}(?:\.\d{1,15})?)"
_PLAIN = re.compile(rf"\s*(?:value: )?{_N}, (?:lower: )?{_N}, (?:upper: )?{_N}\s*")


def without_thinking(text: str) -> str:
    """The reply without inline think blocks."""
    return text.rpartition("</think>")[2].partition("<think>")[0]


def parse_reply(text: str, scale: Scale) -> Reading:
    """The reply's triplet in the question's unit, or why there is none."""
    if match := _PLAIN.fullmatch(without_thinking(text)):
        value, lower, upper = map(float, match.groups())
        if lower <= upper:
            return Reading("ok", None, value, lower, upper)
    return Reading("unreadable", "no value with an interval")
