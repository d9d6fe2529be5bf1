"""Removes the reasoning that some models write into the reply itself."""

import re

_OPENING = re.compile(r"<(?i:think(?:ing)?|thought)>|\[THINK\]|<\|\w+\|>analysis|\A\s*+analysis(?=[A-Z])")
_CLOSING = re.compile(r"</(?i:think(?:ing)?|thought)>|\[/THINK\]|>final<\|message\|>|assistantfinal")


def without_thinking(text: str) -> str:
    """What follows the last think block, or else what precedes the first.

    A closing tag alone ends a block that began with the reply, and an unclosed block runs to its end.
    """
    if "<" not in text and "THINK]" not in text and "analysis" not in text:
        return text
    parts = _CLOSING.split(text)
    after, *unclosed = _OPENING.split(parts[-1], maxsplit=1)
    if len(parts) == 1 and not unclosed:
        return text
    before, *opened = _OPENING.split(parts[0], maxsplit=1)
    return after.strip() or (before.strip() if opened else "")
