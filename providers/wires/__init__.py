"""The four wire formats, by the name that a spec gives them."""

from msgspec import structs

from providers.types import BatchApi, Reply, Usage, Wire
from providers.wires.chat import Chat
from providers.wires.gemini import Gemini
from providers.wires.messages import Messages
from providers.wires.responses import Responses

_WIRES: dict[str, Wire] = {
    "chat": Chat(),
    "responses": Responses(),
    "messages": Messages(),
    "gemini": Gemini(),
}


def wire(api: str) -> Wire:
    """The format called chat, responses, messages or gemini."""
    return _WIRES[api]


def batch_api(api: str) -> BatchApi:
    """The batch API that goes with a format. Whether a vendor offers it is `Vendor.has_batch_api`."""
    from providers.batches import anthropic, gemini, openai

    if api == "messages":
        return anthropic.AnthropicBatches()
    return gemini.GeminiBatches() if api == "gemini" else openai.OpenAiBatches(wire(api))


def join(earlier: Reply, later: Reply) -> Reply:
    """A paused reply and its continuation as one, which ends as `later` does."""
    searched_again = later.narration or (later.text and later.usage and later.usage.searches)
    if earlier.vendor_finish == "pause_turn" and searched_again:
        narration, text = earlier.narration + earlier.text + later.narration, later.text
    else:
        narration, text = earlier.narration, earlier.text + later.narration + later.text
    return structs.replace(
        later,
        text=text,
        narration=narration,
        thinking=earlier.thinking + later.thinking,
        sources=tuple(dict.fromkeys(earlier.sources + later.sources)),
        served_model=later.served_model or earlier.served_model,
        usage=_added(earlier.usage, later.usage),
    )


def _added(first: Usage | None, second: Usage | None) -> Usage | None:
    if first is None or second is None:
        return None  # a part of the bill would pass for the whole
    pairs = zip(structs.astuple(first), structs.astuple(second), strict=True)
    return Usage(*(a if b is None else b + (a or 0) for a, b in pairs))
