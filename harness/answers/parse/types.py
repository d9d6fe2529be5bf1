"""What the parser is told about a question, and what it makes of a reply."""

from typing import Literal

from msgspec import Struct


class Scale(Struct, frozen=True):
    """A question's kind, unit and support. A `min` or `max` of None leaves that end unbounded."""

    kind: Literal["percent", "number"]
    unit: str | None = None
    min: float | None = None
    max: float | None = None


class Reading(Struct, frozen=True, gc=False):
    """If `outcome` is "ok", three finite numbers with `lower <= upper`; otherwise only a reason."""

    outcome: Literal["ok", "declined", "unreadable"]
    reason: str | None = None
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
