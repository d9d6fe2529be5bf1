"""OpenAI's Responses API."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from providers.types import Failure, Finish, Reply, Usage
from providers.wires import errors
from providers.wires.chat import Chat
from providers.wires.decoding import NO_DETAILS, NO_USAGE, Count, Details, EventReader, decode, distinct

_FINISH: dict[str, Finish] = {"completed": "stop", "incomplete": "truncated"}
_NOT_OVER = {"queued", "in_progress", "cancelled", "failed"}
_LAST_EVENTS = {"response.completed", "response.incomplete", "response.failed"}


class _Usage(Struct, gc=False):
    input_tokens: Count
    output_tokens: Count
    input_tokens_details: Details | None = None
    output_tokens_details: Details | None = None


class _ToolUsage(Struct, gc=False):
    web_search: Details | None = None


class _Annotation(Struct, gc=False):
    url: str | None = None


class _Part(Struct, gc=False):
    type: str = ""
    text: str | None = None
    refusal: str | None = None
    annotations: list[_Annotation] | None = None


class _Action(Struct, gc=False):
    type: str = ""


class _Item(Struct, gc=False):
    type: str = ""
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    action: _Action | None = None


class _Incomplete(Struct, gc=False):
    reason: str | None = None


class _Response(Struct, gc=False):
    status: str | None = None
    output: list[_Item] | None = None
    model: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: Raw = NO_USAGE
    tool_usage: _ToolUsage | None = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    response: Raw = Raw(b"null")
    error: Any = None


_RESPONSE = Decoder(_Response)
_USAGE: Decoder[_Usage | None] = Decoder(_Usage | None, strict=False)
_EVENT = Decoder(_Event)
_TABLE = Decoder(dict[str, Any])


class Responses(Chat):
    """Implements `Wire`. Addresses and keys work as they do for Chat Completions."""

    path = "/responses"

    def streamed(self, body: bytes) -> bytes:
        return body[:-1] + b',"stream":true}'

    def read(self, body: bytes) -> Reply | Failure:
        return _read(body)

    def stream_reader(self) -> EventReader:
        return _Reader()


class _Reader(EventReader):
    """The last event holds the whole reply, so the others are not even decoded."""

    _last: Reply | Failure | None = None

    def _event(self, data: bytes) -> bool:
        if (b'"response"' in data or b'"error"' in data) and (event := decode(_EVENT, data)):
            if event.type in _LAST_EVENTS:
                self._last = _read(bytes(event.response))
            elif event.type == "error" or event.error:
                self._last = self._last or errors.from_error(decode(_TABLE, data))
        return True

    def _outcome(self) -> Reply | Failure | None:
        return self._last

    def _read_whole(self, body: bytes) -> Reply | Failure:
        return _read(body)


def _read(body: bytes) -> Reply | Failure:
    response = decode(_RESPONSE, body)
    if response is None or not (response.output or response.status):
        return errors.not_a_reply(body)
    status, usage = response.status or "", _usage(response)
    if response.error:
        return errors.from_error(response.error, usage=usage)
    if status in _NOT_OVER:
        return errors.gave_up(status, usage)
    reply = Reply("", _FINISH.get(status, "unknown"), status, usage, response.model)
    _add_output(reply, response.output or [])
    if reason := response.incomplete_details and response.incomplete_details.reason:
        reply.vendor_finish = f"{status}/{reason}"
    if reason == "content_filter" or (reply.refusal and reply.finish != "truncated"):
        reply.finish = "refused"
    return reply


def _add_output(reply: Reply, items: list[_Item]) -> None:
    answer: list[_Part] = []
    narration: list[_Part] = []
    thinking: list[_Part] = []
    for item in items:
        if item.type == "message":
            (narration if item.phase == "commentary" else answer).extend(item.content or ())
        elif item.type == "reasoning":
            thinking += item.content or item.summary or ()
    reply.text = "".join([part.text or "" for part in answer])
    reply.refusal = "".join([part.refusal or "" for part in answer])
    if links := [note.url for part in answer for note in part.annotations or ()]:
        reply.sources = distinct(links)
    if narration:
        reply.narration = "".join(part.text or "" for part in narration)
    if thinking:
        reply.thinking = "\n\n".join(part.text or "" for part in thinking)


def _usage(response: _Response) -> Usage | None:
    if (usage := decode(_USAGE, response.usage)) is None:
        return None
    searches = ((response.tool_usage and response.tool_usage.web_search) or NO_DETAILS).num_requests
    if searches is None:
        searches = len(
            [item for item in response.output or () if item.action and item.action.type == "search"]
        )
    prompt = usage.input_tokens_details or NO_DETAILS
    return Usage(
        usage.input_tokens,
        usage.output_tokens,
        (usage.output_tokens_details or NO_DETAILS).reasoning_tokens,
        prompt.cached_tokens or 0,
        prompt.cache_write_tokens or 0,
        searches,
    )
