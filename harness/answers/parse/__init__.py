"""Reads a value and its 95% interval from a model's reply, or says why it cannot.

    thinking, markup   remove what is not the answer's words and numbers
    tokens             turns those into a shape, by `vocabulary` and `amounts` (`numerals`, `units`)
    forms              finds lists and intervals in the shape
    candidates         gives each its value (`values`), its standing (`reply`) and its level (`levels`)
    choice             takes the best, if nothing rivals it

`plain` reads the commonest replies in one step.
"""

from harness.answers.parse.plain import read_plain
from harness.answers.parse.thinking import without_thinking
from harness.answers.parse.types import Reading, Reason, Scale

__all__ = ["Reading", "Reason", "Scale", "parse_reply", "without_thinking"]


def parse_reply(text: str, scale: Scale) -> Reading:
    """The reply's triplet in the question's unit, or the reason that there is none.

    A reply with two readings is unreadable. Never raises, and takes time linear in the text's length.
    """
    if reading := read_plain(text, scale):
        return reading
    answer = without_thinking(text)
    if not answer.strip():
        return (Reason.ONLY_THINKING if text.strip() else Reason.EMPTY).reading()
    # Compiling the grammar would double the time that importing this package takes.
    from harness.answers.parse.choice import read_answer

    return read_plain(answer, scale) or read_answer(answer, scale)
