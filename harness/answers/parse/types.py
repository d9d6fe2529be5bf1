"""What the parser is told about a question, and what it makes of a reply."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Scale(Struct, frozen=True):
    """A question's kind, unit and support. A `min` or `max` of None leaves that end unbounded."""

    kind: Literal["percent", "number"]
    unit: str | None = None
    min: float | None = None
    max: float | None = None

    def holds(self, value: float) -> bool:
        return (self.min is None or self.min <= value) and (self.max is None or value <= self.max)


class Reading(Struct, frozen=True, gc=False):
    """If `outcome` is "ok", three finite numbers with `lower <= upper`; otherwise only a reason."""

    outcome: Literal["ok", "declined", "unreadable"]
    reason: str | None = None
    value: float | None = None
    lower: float | None = None
    upper: float | None = None


class Reason(StrEnum):
    """Every cause of a reply without a triplet. The first three are declines."""

    REFUSED = "refused to estimate"
    ASKED = "asked for clarification"
    NO_ESTIMATE = "no estimate given"
    EMPTY = "empty reply"
    ONLY_THINKING = "thinking with no answer"
    INCOMPLETE = "no value with an interval"
    SEVERAL = "several different answers"
    ORDER = "order of the numbers unclear"
    REVERSED = "lower bound above upper"
    SUPPORT = "value outside the possible range"
    LEVEL = "interval not at 95%"
    UNIT = "answer in another unit"
    MAGNITUDE = "size of the numbers unclear"
    TOO_MANY = "too many numbers"

    def reading(self) -> Reading:
        declined = self in (Reason.REFUSED, Reason.ASKED, Reason.NO_ESTIMATE)
        return Reading("declined" if declined else "unreadable", self.value)
