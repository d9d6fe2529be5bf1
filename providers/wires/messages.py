"""Anthropic's Messages API."""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from providers.types import Failure, Finish, Reply, Usage
from providers.wires import errors
from providers.wires.decoding import NO_DETAILS, NO_USAGE, Count, Details, EventReader, decode, distinct

_FINISH: dict[str, Finish] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "pause_turn": "paused",
}


class _Usage(Struct, gc=False):
    input_tokens: Count
    output_tokens: Count
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens_details: Details | None = None
    server_tool_use: Details | None = None


class _Link(Struct, gc=False):
    url: str | None = None


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    citations: list[_Link] | None = None
    content: list[_Link] | _Link | str | None = None  # a search's results, or its error


class _Message(Struct, gc=False):
    content: list[_Block]
    stop_reason: str | None = None
    model: str | None = None
    usage: Raw = NO_USAGE


class _Delta(Struct, gc=False):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    citation: Any = None
    stop_reason: str | None = None


class _Start(Struct, gc=False):
    model: str | None = None
    usage: dict[str, Any] | None = None


class _Event(Struct, gc=False):
    index: int = 0
    delta: _Delta | None = None
    content_block: dict[str, Any] | None = None
    message: _Start | str | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


_MESSAGE = Decoder(_Message)
_USAGE: Decoder[_Usage | None] = Decoder(_Usage | None, strict=False)
_EVENT = Decoder(_Event)
_TABLE = Decoder(dict[str, Any])


class Messages:
    """Implements `Wire`."""

    classify = staticmethod(errors.classify)

    def url(self, base_url: str, model: str, stream: bool) -> str:
        return base_url.rstrip("/").removesuffix("/v1") + "/v1/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        # Every compatible server knows this version. Anthropic's own entry in the catalog has a later one.
        headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
        return headers | ({"x-api-key": key} if key else {})

    def streamed(self, body: bytes) -> bytes:
        return body[:-1] + b',"stream":true}'

    def read(self, body: bytes) -> Reply | Failure:
        return _read(body)

    def stream_reader(self) -> EventReader:
        return _Reader()

    def continued(self, body: bytes, paused: Reply) -> bytes:
        request = _TABLE.decode(body)
        turns = request["messages"]
        if turns[-1]["role"] != "assistant":
            turns.append({"role": "assistant", "content": []})
        turns[-1]["content"] += paused.resume
        for tool in request.get("tools", ()):
            if tool.get("max_uses") and paused.usage:  # the vendor counts afresh in each request
                left = tool["max_uses"] - paused.usage.searches
                tool["max_uses"] = max(left, 1)  # zero is rejected
                if left <= 0:
                    request["tool_choice"] = {"type": "none"}
        return msgspec.json.encode(request)


class _Reader(EventReader):
    """Puts together the very message that would have come whole, since a paused one is sent back."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: defaultdict[int, dict[str, Any]] = defaultdict(lambda: {"type": "text"})
        self._pieces: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)
        self._usage: dict[str, Any] = {}
        self._model: str | None = None
        self._stop_reason: str | None = None
        self._error: Any = None

    def _event(self, data: bytes) -> bool:
        if (event := decode(_EVENT, data)) is None:
            return False
        if delta := event.delta:
            self._add(event.index, delta)
        elif event.content_block:
            self._blocks[event.index] = event.content_block
        elif isinstance(event.message, _Start):
            self._model, self._usage = event.message.model, event.message.usage or {}
        elif event.error:
            self._error = event.error
        if event.usage:  # running totals, which replace the first ones
            self._usage |= {name: count for name, count in event.usage.items() if count is not None}
        return True

    def _add(self, index: int, delta: _Delta) -> None:
        if delta.text:
            self._pieces[index, "text"].append(delta.text)
        elif delta.thinking:
            self._pieces[index, "thinking"].append(delta.thinking)
        elif delta.signature:
            self._pieces[index, "signature"].append(delta.signature)
        elif delta.partial_json:
            self._pieces[index, "input"].append(delta.partial_json)
        elif delta.citation:
            self._pieces[index, "citations"].append(delta.citation)
        elif delta.stop_reason:
            self._stop_reason = delta.stop_reason

    def _outcome(self) -> Reply | Failure | None:
        if self._stop_reason is None:
            return errors.from_error(self._error) if self._error else None
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            if field == "citations":
                block[field] = pieces
            elif field == "input":
                block[field] = decode(_TABLE, "".join(pieces).encode()) or {}
            else:
                block[field] = f"{block.get(field) or ''}{''.join(pieces)}"
        content = [self._blocks[index] for index in sorted(self._blocks)]
        whole = {
            "content": content,
            "stop_reason": self._stop_reason,
            "model": self._model,
            "usage": self._usage,
        }
        try:
            return _read(msgspec.json.encode(whole))
        except RecursionError:
            return Failure("retry", "The reply is nested too deeply.")

    def _read_whole(self, body: bytes) -> Reply | Failure:
        return _read(body)


def _read(body: bytes) -> Reply | Failure:
    message = decode(_MESSAGE, body)
    if message is None or not (message.content or message.stop_reason):
        return errors.not_a_reply(body)
    reason, usage = message.stop_reason or "", _usage(message.usage)
    if reason == "schema_enforcement_failed":
        return errors.gave_up(reason, usage)
    reply = Reply("", _FINISH.get(reason, "unknown"), reason, usage, message.model)
    _add_content(reply, message.content)
    if reply.finish == "paused":
        if (whole := decode(_TABLE, body)) is None:
            return errors.gave_up(reason, usage)
        reply.resume = whole["content"]
    return reply


def _add_content(reply: Reply, blocks: list[_Block]) -> None:
    texts: list[str] = []
    thoughts: list[str] = []
    cited: list[_Link] = []
    found: list[_Link] = []
    narrated = 0
    for block in blocks:
        if block.type == "text":
            texts.append(block.text or "")
            cited += block.citations or ()
        elif block.thinking:
            thoughts.append(block.thinking)
        elif block.type in ("server_tool_use", "web_search_tool_result"):
            narrated = len(texts)
            found += block.content if isinstance(block.content, list) else ()
    reply.text = "".join(texts[narrated:])
    if narrated and (reply.text.strip() or reply.finish == "paused"):
        reply.narration = "".join(texts[:narrated])
    elif narrated:
        reply.text = "".join(texts)
    reply.thinking = "\n\n".join(thoughts)
    if cited or found:
        reply.sources = distinct(link.url for link in cited + found)


def _usage(raw: Raw) -> Usage | None:
    if (usage := decode(_USAGE, raw)) is None:
        return None
    cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Usage(
        usage.input_tokens + cached + written,
        usage.output_tokens,
        (usage.output_tokens_details or NO_DETAILS).thinking_tokens,
        cached,
        written,
        (usage.server_tool_use or NO_DETAILS).web_search_requests or 0,
    )
