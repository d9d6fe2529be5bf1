"""Chat Completions, as OpenAI, DeepSeek, OpenRouter, Ollama, vLLM and llama.cpp speak it."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from providers.types import Failure, Finish, Reply, Usage
from providers.wires import errors
from providers.wires.decoding import NO_DETAILS, NO_USAGE, Count, Details, EventReader, decode, distinct

_FINISH: dict[str, Finish] = {
    **dict.fromkeys(("stop", "eos", "end_turn"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "truncated"),
    "content_filter": "refused",
}
_BROKEN_OFF = {"insufficient_system_resource", "aborted", "abort", "error"}


class _Usage(Struct, gc=False):
    prompt_tokens: Count
    completion_tokens: Count
    prompt_cache_hit_tokens: Count | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None
    server_tool_use: Details | None = None
    server_tool_use_details: Details | None = None
    cost: Any = None
    cost_details: Details | None = None
    is_byok: bool | None = None


class _Link(Struct, gc=False):
    url: str | None = None


class _Annotation(_Link, gc=False):
    url_citation: _Link | None = None


class _Part(Struct, gc=False):
    type: str = "text"
    text: str = ""


class _Message(Struct, gc=False):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    annotations: list[_Annotation] | None = None


class _Choice(Struct, gc=False):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: Raw = NO_USAGE
    error: Any = None


_COMPLETION = Decoder(_Completion)
_USAGE: Decoder[_Usage | None] = Decoder(_Usage | None, strict=False)


class Chat:
    """Implements `Wire`."""

    path = "/chat/completions"
    classify = staticmethod(errors.classify)

    def url(self, base_url: str, model: str, stream: bool) -> str:
        return base_url.rstrip("/") + self.path

    def headers(self, key: str | None) -> dict[str, str]:
        return {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})

    def streamed(self, body: bytes) -> bytes:
        return body[:-1] + b',"stream":true,"stream_options":{"include_usage":true}}'

    def read(self, body: bytes) -> Reply | Failure:
        return _read(body)

    def stream_reader(self) -> EventReader:
        return _Reader()

    def continued(self, body: bytes, paused: Reply) -> bytes:
        raise ValueError("A reply in this format never pauses.")


class _Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._refusal: list[str] = []
        self._annotations: list[_Annotation] = []
        self._whole = _Completion()
        self._finish = ""
        self._done = False

    def _event(self, data: bytes) -> bool:
        if len(data) < 10 and data.strip() == b"[DONE]":
            self._done = True
            return True
        if (chunk := decode(_COMPLETION, data)) is None:
            return False
        whole = self._whole
        whole.model = chunk.model or whole.model
        whole.error = chunk.error or whole.error
        if chunk.usage != NO_USAGE:
            whole.usage = chunk.usage
        if chunk.choices:
            choice = chunk.choices[0]
            self._finish = choice.finish_reason or self._finish
            whole.error = choice.error or whole.error
            if delta := choice.delta:
                if delta.content:
                    self._text.append(_text(delta.content))
                if thinking := delta.reasoning_content or delta.reasoning:
                    self._thinking.append(thinking)
                if delta.refusal:
                    self._refusal.append(delta.refusal)
                if delta.annotations:
                    self._annotations += delta.annotations
        return True

    def _outcome(self) -> Reply | Failure | None:
        if not (self._finish or self._whole.error or (self._done and self._text)):
            return None
        message = _Message(
            content="".join(self._text),
            reasoning="".join(self._thinking),
            refusal="".join(self._refusal),
            annotations=self._annotations,
        )
        return _outcome(self._whole, message, self._finish, self._whole.error)

    def _read_whole(self, body: bytes) -> Reply | Failure:
        return _read(body)


def _read(body: bytes) -> Reply | Failure:
    whole = decode(_COMPLETION, body)
    if whole is None or not whole.choices:
        return errors.not_a_reply(body)
    choice = whole.choices[0]
    error = whole.error or choice.error
    if not (choice.finish_reason or error or (choice.message and choice.message.content)):
        return errors.not_a_reply(body)
    return _outcome(whole, choice.message or _Message(), choice.finish_reason or "", error)


def _outcome(whole: _Completion, message: _Message, reason: str, error: Any) -> Reply | Failure:
    usage = _usage(whole.usage)
    finish = _FINISH.get(reason, "unknown")
    if error and finish != "truncated":  # OpenRouter reports a reply that reached its cap as an error too
        return errors.from_error(error, usage=usage)
    if reason in _BROKEN_OFF:
        return errors.gave_up(reason, usage)
    reply = Reply(_text(message.content), finish, reason, usage, whole.model)
    reply.thinking = message.reasoning_content or message.reasoning or ""
    if message.refusal:
        reply.refusal = message.refusal
        reply.finish = "truncated" if finish == "truncated" else "refused"
    if message.annotations:
        reply.sources = distinct((note.url_citation or note).url for note in message.annotations)
    return reply


def _text(content: str | list[_Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text for part in content if part.type == "text")
    return content or ""


def _usage(raw: Raw) -> Usage | None:
    if (usage := decode(_USAGE, raw)) is None:
        return None
    prompt = usage.prompt_tokens_details or NO_DETAILS
    tools = usage.server_tool_use_details or usage.server_tool_use or NO_DETAILS
    return Usage(
        usage.prompt_tokens,
        usage.completion_tokens,
        (usage.completion_tokens_details or NO_DETAILS).reasoning_tokens,
        prompt.cached_tokens or usage.prompt_cache_hit_tokens or 0,
        prompt.cache_write_tokens or 0,
        tools.web_search_requests or tools.tool_search or 0,
        None if usage.cost is None else _billed(usage),
    )


def _billed(usage: _Usage) -> float | None:
    """OpenRouter's charge, plus the upstream vendor's where the user brought a key of their own."""
    if not isinstance(usage.cost, int | float) or not 0 <= usage.cost < 1e9:
        return None
    upstream = (usage.cost_details or NO_DETAILS).upstream_inference_cost if usage.is_byok else None
    return usage.cost + max(upstream or 0.0, 0.0)
