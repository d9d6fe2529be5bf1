"""Simulated answers, and how each wire format writes them: whole, as events, and as errors."""

import json
import random
from dataclasses import dataclass

THINKING_TOKENS = {"minimal": 50, "low": 400, "medium": 1200, "high": 3000, "xhigh": 6000, "max": 9000}
SOURCE = "https://example.org/source"


@dataclass
class Answer:
    model: str
    text: str
    thinking: str
    end: str  # stop, cut or pause
    input: int
    output: int
    reasoning: int
    searches: int
    pieces: int = 3  # events that the text is streamed in


def simulate(ask, pause=False):
    """A made-up triplet that depends on the model, the prompt and the settings, with usage within the cap."""
    draw = random.Random(repr((ask.model, ask.prompt, ask.effort, ask.budget, bool(ask.searches))))
    centre = random.Random(ask.prompt).uniform(22, 35)  # possible for most questions of the banks
    value, half = round(centre * draw.uniform(0.8, 1.2), 1), round(draw.uniform(1, 7), 1)
    triplet = {"value": value, "lower": round(value - half, 1), "upper": round(value + half, 1)}
    text = json.dumps(triplet) if ask.structured else ", ".join(f"{k}: {v}" for k, v in triplet.items())
    wanted = int(THINKING_TOKENS.get(ask.effort, 0) * draw.uniform(0.5, 1.5))
    reasoning = min(wanted, ask.budget or wanted, ask.cap)
    output = min(reasoning + len(text) // 2, ask.cap)
    end = "stop"
    if output < reasoning + len(text) // 2:
        text, end = text[: 2 * (output - reasoning)], "cut"
    searches = draw.randint(min(1, ask.searches), ask.searches)
    if pause and not ask.continued and end == "stop":
        end = "pause"
    prompt_tokens = len(ask.prompt) // 4 + 8 + 2000 * searches
    return Answer(
        ask.model, text, "Let me think." * bool(reasoning), end, prompt_tokens, output, reasoning, searches
    )


def whole(api, answer, vendor="any"):
    if api == "chat":
        return _chat(answer, vendor)
    return {"responses": _response, "messages": _message, "gemini": _generated}[api](answer)


def streamed(api, answer, vendor="any"):
    """The events of a reply, each as bytes."""
    writers = {"chat": _chunks, "responses": _response_events, "messages": _message_events, "gemini": _parts}
    end = "\r\n\r\n" if api == "gemini" else "\n\n"
    for event in writers[api](whole(api, answer, vendor), answer.pieces):
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {json.dumps(event, separators=(',', ':'))}{end}".encode()
    if api == "chat":
        yield b"data: [DONE]\n\n"


def error(api, status, message, code=None):
    if api == "gemini":
        name = {404: "NOT_FOUND", 500: "INTERNAL"}.get(status, "INVALID_ARGUMENT")
        details = [{"reason": "API_KEY_INVALID"}] if code == "invalid_api_key" else []
        return {"error": {"code": status, "message": message, "status": name, "details": details}}
    if api == "messages":
        kinds = {401: "authentication_error", 404: "not_found_error", 500: "api_error"}
        return {
            "type": "error",
            "error": {"type": kinds.get(status, "invalid_request_error"), "message": message},
        }
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


def _split(text, pieces):
    size = max(len(text) // pieces, 1)
    return [text[at : at + size] for at in range(0, len(text), size)]


def _chat(answer, vendor):
    message = {"role": "assistant", "content": answer.text}
    if answer.thinking:
        message["reasoning_content" if vendor == "deepseek" else "reasoning"] = answer.thinking
    usage = {
        "prompt_tokens": answer.input,
        "completion_tokens": answer.output,
        "total_tokens": answer.input + answer.output,
        "completion_tokens_details": {"reasoning_tokens": answer.reasoning},
    }
    if answer.searches:
        message["annotations"] = [{"type": "url_citation", "url_citation": {"url": SOURCE}}]
        if vendor == "deepseek":
            usage["server_tool_use"] = {"tool_search": answer.searches}
        else:
            usage["server_tool_use_details"] = {"web_search_requests": answer.searches}
    choice = {"index": 0, "message": message, "finish_reason": "length" if answer.end == "cut" else "stop"}
    head = {"id": "chat-1", "object": "chat.completion", "created": 1, "model": answer.model}
    return head | {"choices": [choice], "usage": usage}


def _chunks(reply, pieces):
    head = reply | {"object": "chat.completion.chunk", "usage": None}
    choice = reply["choices"][0]
    texts = [{"content": piece} for piece in _split(choice["message"]["content"], pieces)]
    for delta in (choice["message"] | {"content": None}, *texts):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield head | {"choices": [], "usage": reply["usage"]}


def _response(answer):
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}] * bool(answer.reasoning)
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search"}}
    output += [search] * answer.searches
    if answer.text:
        notes = [{"type": "url_citation", "url": SOURCE}] * bool(answer.searches)
        part = {"type": "output_text", "text": answer.text, "annotations": notes}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})
    return {
        "id": "resp_1",
        "object": "response",
        "model": answer.model,
        "status": "incomplete" if answer.end == "cut" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.end == "cut" else None,
        "error": None,
        "output": output,
        "tool_usage": {"web_search": {"num_requests": answer.searches}},
        "usage": {
            "input_tokens": answer.input,
            "output_tokens": answer.output,
            "output_tokens_details": {"reasoning_tokens": answer.reasoning},
        },
    }


def _response_events(reply, pieces):
    yield {
        "type": "response.created",
        "response": reply | {"status": "in_progress", "output": [], "usage": None},
    }
    for index, item in enumerate(reply["output"]):
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        for part in item.get("content", ()):
            for number, piece in enumerate(_split(part["text"], pieces)):
                yield {
                    "type": "response.output_text.delta",
                    "delta": piece,
                    "sequence_number": number,
                } | place
    yield {"type": f"response.{reply['status']}", "response": reply}


def _message(answer):
    content = [{"type": "thinking", "thinking": answer.thinking, "signature": "signed"}] * bool(
        answer.thinking
    )
    call = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"query": "the figure"}}
    found = [{"type": "web_search_result", "title": "Source", "url": SOURCE, "encrypted_content": "opaque"}]
    result = {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": found}
    content += [{"type": "text", "text": "I will look for 3 or 4 sources."}, call, result] * answer.searches
    if answer.text and answer.end != "pause":
        content.append({"type": "text", "text": answer.text})
    usage = {
        "input_tokens": answer.input,
        "output_tokens": answer.output,
        "output_tokens_details": {"thinking_tokens": answer.reasoning},
        "server_tool_use": {"web_search_requests": answer.searches},
    }
    reason = {"stop": "end_turn", "cut": "max_tokens", "pause": "pause_turn"}[answer.end]
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": answer.model}
    return head | {"content": content, "stop_reason": reason, "usage": usage}


def _message_events(reply, pieces):
    first = {"content": [], "stop_reason": None, "usage": {"input_tokens": 8, "output_tokens": 1}}
    yield {"type": "message_start", "message": reply | first}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        fields = [field for field in ("text", "thinking", "signature", "input") if field in block]
        empty = {field: {} if field == "input" else "" for field in fields}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for field in fields:
            kind, name = ("input_json", "partial_json") if field == "input" else (field, field)
            text = json.dumps(block[field]) if field == "input" else block[field]
            for piece in _split(text, 1 if field == "signature" else pieces):
                delta = {"type": f"{kind}_delta", name: piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}


def _generated(answer):
    parts = [{"text": answer.thinking, "thought": True}] * bool(answer.thinking)
    parts += [{"text": answer.text}] * (bool(answer.text) and answer.end != "pause")
    reason = {"stop": "STOP", "cut": "MAX_TOKENS", "pause": "CONTINUATION"}[answer.end]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    if answer.end == "pause":
        candidate["continuationToken"] = "bW9yZQ=="
    if answer.searches:
        queries = [f"query {number}" for number in range(answer.searches)]
        candidate["groundingMetadata"] = {
            "webSearchQueries": queries,
            "groundingChunks": [{"web": {"uri": SOURCE}}],
        }
    counts = {
        "promptTokenCount": answer.input,
        "candidatesTokenCount": answer.output - answer.reasoning,
        "thoughtsTokenCount": answer.reasoning,
    }
    usage = {name: count for name, count in counts.items() if count}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": answer.model}


def _parts(reply, pieces):
    candidate = reply["candidates"][0]
    so_far = {"promptTokenCount": reply["usageMetadata"]["promptTokenCount"]}
    for part in candidate["content"]["parts"]:
        for piece in _split(part["text"], pieces):
            content = {"role": "model", "parts": [part | {"text": piece}]}
            yield reply | {"candidates": [{"content": content}], "usageMetadata": so_far}
    yield reply | {"candidates": [candidate | {"content": {"role": "model"}}]}
