"""The request that a local model is sent, which is also what the log keeps."""

from typing import Any, TypedDict

import msgspec

from providers.types import Conversation

# Left to start its own reply, a small model mostly writes prose.
REPLY_START = "value:"
DEFAULT_MAX_TOKENS = 64

# Question, unit, value, lower, upper. With narrower intervals, the 135M model mostly repeats its value.
DEFAULT_EXAMPLES: tuple[tuple[str, str | None, float, float, float], ...] = (
    ("How many people live in Greenland?", None, 56000, 42000, 71000),
    ("What share of dry air is oxygen?", "percent", 21, 14, 29),
    ("How tall is an adult male giraffe?", "metres", 5.2, 4.1, 6.4),
)

_FACTS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": ("smollm2", 135.0),
    "HuggingFaceTB/SmolLM2-360M-Instruct": ("smollm2", 360.0),
}


class Message(TypedDict):
    role: str
    content: str


class Request(msgspec.Struct, frozen=True):
    """The model continues `reply_start`, greedily unless `temperature` is above 0."""

    messages: list[Message]
    reply_start: str
    max_tokens: int
    temperature: float


def build_request(
    conversation: Conversation, *, temperature: float | None, max_output_tokens: int | None
) -> dict[str, Any]:
    """The JSON body for `conversation`, with every default written out."""
    turns = [("system", conversation.system)] if conversation.system else []
    for question, reply in conversation.examples:
        turns += [("user", question), ("assistant", reply)]
    turns.append(("user", conversation.prompt))
    messages = [Message(role=role, content=content) for role, content in turns]
    request = Request(messages, REPLY_START, max_output_tokens or DEFAULT_MAX_TOKENS, float(temperature or 0))
    return msgspec.structs.asdict(request)


def model_facts(model: str) -> tuple[str | None, float | None]:
    """The model's family and its size in millions of parameters, where they are known."""
    return _FACTS.get(model, (None, None))
