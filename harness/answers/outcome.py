"""What a reply amounts to: the vendor's word on how it ended comes first, then its text."""

from harness.answers.memo import recall
from harness.answers.parse import Scale
from harness.store.events import Answered

Judgement = tuple[str, str | None, float | None, float | None, float | None]


def judge(answer: Answered, scale: Scale) -> Judgement:
    """The outcome, its reason, and the value with its lower and upper bounds."""
    reply = answer.reply
    match reply.finish:
        case "stop":
            read = recall(answer.memo, reply.text, scale)
            return read.outcome, read.reason, read.value, read.lower, read.upper
        case "truncated":
            return "truncated", "cut off at the output cap", None, None, None
        case "paused":
            return "truncated", "paused and never finished", None, None, None
        case "refused":
            return "declined", "refused or blocked by the vendor", None, None, None
        case "unknown":
            return "unreadable", f"unknown finish reason '{reply.vendor_finish[:40]}'", None, None, None
