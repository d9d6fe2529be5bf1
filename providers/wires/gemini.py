"""Google's generateContent API."""

from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from providers.types import Failure, Finish, Reply, Usage
from providers.wires import errors
from providers.wires.decoding import NO_USAGE, Count, EventReader, decode, distinct

_FINISH: dict[str, Finish] = {
    "STOP": "stop",
    "MAX_TOKENS": "truncated",
    "CONTINUATION": "truncated",  # unless it comes with a token
    **dict.fromkeys(("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII"), "refused"),
    **dict.fromkeys(("LANGUAGE", "MODEL_ARMOR"), "refused"),
}
_BROKEN_OFF = {
    *("OTHER", "MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"),
    *("TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED"),
}


class _Usage(Struct, gc=False, rename="camel"):
    prompt_token_count: Count
    tool_use_prompt_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None


class _Part(Struct, gc=False):
    text: str | None = None
    thought: bool | None = None


class _Content(Struct, gc=False):
    parts: list[_Part] | None = None


class _Page(Struct, gc=False):
    uri: str | None = None


class _Source(Struct, gc=False):
    web: _Page | None = None


class _Grounding(Struct, gc=False, rename="camel"):
    web_search_queries: list[str] | None = None
    grounding_chunks: list[_Source] | None = None


class _Candidate(Struct, gc=False, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None
    grounding_metadata: _Grounding | None = None
    continuation_token: str | None = None


class _Feedback(Struct, gc=False, rename="camel"):
    block_reason: str | None = None


class _Response(Struct, gc=False, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: Raw = NO_USAGE
    model_version: str | None = None
    error: Any = None


_RESPONSE = Decoder(_Response)
_USAGE: Decoder[_Usage | None] = Decoder(_Usage | None, strict=False)


def api_root(base_url: str) -> str:
    """The address under which models and batches live, whether or not `base_url` ends in the version."""
    base_url = base_url.rstrip("/")
    return base_url if base_url.endswith(("/v1", "/v1beta")) else f"{base_url}/v1beta"


def model_path(model: str) -> str:
    """The model's resource name, safe to put in an address."""
    return f"models/{quote(model.removeprefix('models/'), safe='')}"


class Gemini:
    """Implements `Wire`."""

    classify = staticmethod(errors.classify)

    def url(self, base_url: str, model: str, stream: bool) -> str:
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return f"{api_root(base_url)}/{model_path(model)}:{method}"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"content-type": "application/json"} | ({"x-goog-api-key": key} if key else {})

    def streamed(self, body: bytes) -> bytes:
        return body

    def read(self, body: bytes) -> Reply | Failure:
        return _read(body)

    def stream_reader(self) -> EventReader:
        return _Reader()

    def continued(self, body: bytes, paused: Reply) -> bytes:
        return msgspec.json.encode(msgspec.json.decode(body) | {"continuationToken": paused.resume})


class _Draft:
    """A reply put together from responses: one if it comes whole, many if it is streamed."""

    __slots__ = ("blocked", "error", "grounding", "model", "reason", "text", "thinking", "token", "usage")

    def __init__(self) -> None:
        self.text: list[str] = []
        self.thinking: list[str] = []
        self.grounding: list[_Grounding] = []
        self.usage = NO_USAGE
        self.reason = self.blocked = ""
        self.model: str | None = None
        self.token: str | None = None
        self.error: Any = None

    def add(self, body: bytes) -> bool:
        if (response := decode(_RESPONSE, body)) is None:
            return False
        self.model = response.model_version or self.model
        self.error = response.error or self.error
        if response.usage_metadata != NO_USAGE:
            self.usage = response.usage_metadata
        if response.prompt_feedback:
            self.blocked = response.prompt_feedback.block_reason or self.blocked
        if response.candidates:
            candidate = response.candidates[0]
            self.reason = candidate.finish_reason or self.reason
            self.token = candidate.continuation_token or self.token
            for part in (candidate.content and candidate.content.parts) or ():
                if part.text:
                    (self.thinking if part.thought else self.text).append(part.text)
            if candidate.grounding_metadata:
                self.grounding.append(candidate.grounding_metadata)
        return True

    def outcome(self) -> Reply | Failure:
        if self.error and not self.reason:
            return errors.from_error(self.error)  # the counts so far are not the bill
        usage = self._billed()
        if self.reason in _BROKEN_OFF:
            return errors.gave_up(self.reason, usage)
        finish: Finish = "refused" if self.blocked else _FINISH.get(self.reason, "unknown")
        text, thinking = "".join(self.text), "".join(self.thinking)
        reply = Reply(text, finish, self.blocked or self.reason, usage, self.model, thinking)
        if self.grounding:
            sources = [source for part in self.grounding for source in part.grounding_chunks or ()]
            reply.sources = distinct(source.web.uri for source in sources if source.web)
        if self.reason == "CONTINUATION" and self.token:
            reply.finish, reply.resume = "paused", self.token
        return reply

    def _billed(self) -> Usage | None:
        if (counts := decode(_USAGE, self.usage)) is None:
            return None
        queries = [
            query for part in self.grounding for query in part.web_search_queries or () if query.strip()
        ]
        return Usage(
            counts.prompt_token_count + (counts.tool_use_prompt_token_count or 0),
            (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0),
            counts.thoughts_token_count or 0,  # a counter at zero is left out
            counts.cached_content_token_count or 0,
            searches=len(set(queries)),
        )


class _Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self._draft = _Draft()

    def _event(self, data: bytes) -> bool:
        return self._draft.add(data)

    def _outcome(self) -> Reply | Failure | None:
        draft = self._draft
        return draft.outcome() if draft.reason or draft.blocked or draft.error else None

    def _read_whole(self, body: bytes) -> Reply | Failure:
        return _read(body)


def _read(body: bytes) -> Reply | Failure:
    draft = _Draft()
    draft.add(body)
    return draft.outcome() if draft.reason or draft.blocked or draft.text else errors.not_a_reply(body)
