"""Reading replies, whole and streamed: the ordinary, the odd and the damaged."""

import json
import random

import msgspec
import pytest

from providers.types import Failure, Reply, Usage
from providers.wires import join, wire
from tests.servers import vendors_replies as simulated
from tests.servers.vendors import KEYS
from tests.vendors.helpers import APIS, call, cut, encoded, events, read_stream, request_for, vendor_of

TEXT = "value: 5, lower: 4, upper: 6 \u2028 \x85 é 😀"
every_format = pytest.mark.parametrize("api", APIS)


def answer(**changes):
    usual = {
        "text": TEXT,
        "thinking": "Hm.",
        "end": "stop",
        "input": 90,
        "output": 40,
        "reasoning": 30,
        "searches": 2,
    }
    return simulated.Answer("served", **usual | changes)


def whole(api, **changes):
    return json.dumps(simulated.whole(api, answer(**changes)), ensure_ascii=False).encode()


def stream(api, **changes):
    return list(simulated.streamed(api, answer(**changes)))


def chat(finish="stop", usage=None, **message):
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def read(api, body):
    return wire(api).read(encoded(body))


@every_format
@pytest.mark.parametrize(("end", "finish"), [("stop", "stop"), ("cut", "truncated")])
def test_a_reply_reads_the_same_whole_and_streamed_with_any_line_ends_and_cuts(api, end, finish):
    reply = wire(api).read(whole(api, end=end))
    assert (reply.text, reply.finish, reply.served_model) == (TEXT, finish, "served")
    assert (reply.usage, reply.sources) == (Usage(90, 40, 30, searches=2), (simulated.SOURCE,))
    data = b"".join(stream(api, end=end)).replace(b"\r", b"").replace(b"\\u2028", "\u2028".encode())
    for line_end in (b"\n", b"\r\n", b"\r"):
        for longest in (1, 5, 400):
            padded = (b": keep-alive\n\n" + data.replace(b',"usage', b'\ndata:,"usage')).replace(
                b"\n", line_end
            )
            assert read_stream(api, *cut(padded, random.Random(longest), longest)) == reply


@every_format
def test_a_reply_that_was_all_thinking_is_truncated_and_billed_not_an_error(api):
    settings = {"text": "", "end": "cut", "output": 30, "searches": 0}
    for reply in wire(api).read(whole(api, **settings)), read_stream(api, *stream(api, **settings)):
        assert (reply.text, reply.finish, reply.usage.output) == ("", "truncated", 30)


@every_format
def test_a_stream_that_ends_early_is_asked_again_and_never_a_short_answer(api):
    data = b"".join(stream(api))
    outcomes = [read_stream(api, data[:size]) for size in range(0, len(data) + 1, 11)]
    assert all(o.verdict == "retry" if isinstance(o, Failure) else o.text == TEXT for o in outcomes)
    assert all(isinstance(outcome, Failure) for outcome in outcomes[: len(outcomes) // 2])


@pytest.mark.parametrize("api", ["chat", "messages", "gemini"])
def test_a_garbled_event_fails_the_call_instead_of_dropping_digits(api):
    pieces = [piece.replace(b"lower", b'lo"wer') for piece in stream(api, pieces=1)]
    failure = read_stream(api, *pieces)
    assert (failure.verdict, failure.usage.output) == ("retry", 40)


@pytest.mark.parametrize(
    ("api", "ending", "verdict"),
    [
        ("chat", events({"error": {"code": 502, "message": "Oh no"}}), "unavailable"),
        ("chat", events({"choices": [{"finish_reason": "error", "error": {"message": "Oh no"}}]}), "retry"),
        (
            "responses",
            events({"type": "error", "code": "rate_limit_exceeded", "message": "Oh no"}),
            "slow_down",
        ),
        (
            "responses",
            events({"type": "error", "error": {"code": "insufficient_quota", "message": "Oh no"}}),
            "stop_provider",
        ),
        (
            "responses",
            events(
                {
                    "type": "response.failed",
                    "response": {"status": "failed", "error": {"code": "bio_policy", "message": "Oh no"}},
                }
            ),
            "reject_prompt",
        ),
        (
            "messages",
            events({"type": "error", "error": {"type": "overloaded_error", "message": "Oh no"}}),
            "unavailable",
        ),
        ("gemini", events({"error": {"code": 503, "message": "Oh no"}}), "unavailable"),
        ("gemini", b'{\n  "error": {\n    "code": 429,\n    "message": "Oh no"\n  }\n}', "slow_down"),
    ],
)
def test_an_error_inside_a_stream_has_its_class(api, ending, verdict):
    failure = read_stream(api, *stream(api)[:3], ending)
    assert (failure.verdict, failure.usage) == (verdict, None) and "Oh no" in failure.message


@every_format
@pytest.mark.parametrize(
    "body", [b"", b"\n\n", b"{}", b"null", b"[]", b"<html>Sign in</html>", b"[" * 50_000], ids=len
)
def test_a_200_that_holds_no_reply_is_asked_again(api, body):
    assert wire(api).read(body).verdict == read_stream(api, body).verdict == "retry"


@every_format
def test_a_200_that_holds_an_error_has_its_class(api):
    assert read(api, {"error": {"code": 402, "message": "Add credit."}}).verdict == "stop_provider"


@every_format
@pytest.mark.parametrize("damage", [b"\\ud83d", b"\xf0\x9f", b"\xff"])
def test_a_broken_character_does_not_lose_a_paid_reply(api, damage):
    body, pieces = whole(api, text="5, 4, 6 @"), stream(api, text="5, 4, 6 @")
    streamed = read_stream(api, *(piece.replace(b"@", damage) for piece in pieces))
    for reply in wire(api).read(b"\n\n" + body.replace(b"@", damage)), streamed:
        assert reply.text in ("5, 4, 6 ?", "5, 4, 6 \ufffd") and reply.usage.output == 40


@every_format
@pytest.mark.parametrize(
    "usage", [None, {}, "lots", {"prompt_tokens": -1, "completion_tokens": 1.5, "input_tokens": []}]
)
def test_missing_or_odd_usage_is_unknown_and_keeps_the_answer(api, usage):
    reply = read(api, json.loads(whole(api)) | {"usage": usage, "usageMetadata": usage})
    assert (reply.text, reply.usage) == (TEXT, None)


@every_format
def test_an_unknown_finish_reason_is_kept_and_not_called_success(api):
    word = {"chat": b"stop", "responses": b"completed", "messages": b"end_turn", "gemini": b"STOP"}[api]
    reply = wire(api).read(whole(api).replace(b'"%s"' % word, b'"novel"'))
    assert (reply.text, reply.finish, reply.vendor_finish) == (TEXT, "unknown", "novel")


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", chat(content=None, refusal="No.")),
        ("chat", chat("content_filter")),
        ("responses", {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}),
        ("messages", {"content": [], "stop_reason": "refusal"}),
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}),
        ("gemini", {"candidates": [{"finishReason": "RECITATION"}]}),
    ],
)
def test_a_refusal_is_a_reply(api, body):
    assert read(api, body).finish == "refused"


@pytest.mark.parametrize(
    ("api", "word", "reason"),
    [
        ("chat", b'"stop"', b'"insufficient_system_resource"'),
        ("responses", b'"completed"', b'"failed"'),
        ("messages", b'"end_turn"', b'"schema_enforcement_failed"'),
        ("gemini", b'"STOP"', b'"MALFORMED_RESPONSE"'),
    ],
)
def test_a_reply_that_the_vendor_broke_off_is_a_billed_failure(api, word, reason):
    failure = wire(api).read(whole(api).replace(word, reason))
    assert (failure.verdict, failure.usage.output) == ("retry", 40)


def test_cached_tokens_are_a_part_of_the_input():
    usage = {
        "input_tokens": 5,
        "output_tokens": 1,
        "cache_read_input_tokens": 70,
        "cache_creation_input_tokens": 20,
    }
    reply = read("messages", {"content": [], "stop_reason": "end_turn", "usage": usage})
    assert reply.usage == Usage(95, 1, None, 70, 20)


def test_openrouters_charge_includes_the_upstream_one_for_a_users_own_key():
    usage = {
        "prompt_tokens": 1,
        "completion_tokens": 1,
        "cost": 0.25,
        "cost_details": {"upstream_inference_cost": 2},
    }
    assert read("chat", chat(usage=usage)).usage.billed_usd == 0.25
    assert read("chat", chat(usage=usage | {"is_byok": True})).usage.billed_usd == 2.25
    assert read("chat", chat(usage=usage | {"cost": {"total": 1}})).usage == Usage(1, 1)


def test_narration_is_kept_apart_from_the_answer_unless_it_is_all_there_is():
    said = "I will look for 3 or 4 sources." * 2
    assert wire("messages").read(whole("messages")).narration == said
    assert wire("messages").read(whole("messages", text="")).text == said
    items = [
        {"type": "message", "phase": p, "content": [{"text": p}]} for p in ("commentary", "final_answer")
    ]
    reply = read("responses", {"status": "completed", "output": items})
    assert (reply.narration, reply.text) == ("commentary", "final_answer")


@pytest.mark.parametrize("model_id", ["anthropic/claude-opus-5-6", "gemini/gemini-4-neon"])
@pytest.mark.parametrize("streaming", [False, True])
def test_a_paused_reply_is_continued_and_its_usage_summed(server, model_id, streaming):
    server.switches.pause = True
    name, model = model_id.split("/")
    vendor, body = vendor_of(name), encoded(request_for(model_id, "low", web_search=True).body)

    def ask(body):
        return call(vendor.api, server.base_url(name), model, body, KEYS[name], vendor.headers, streaming)

    paused = ask(body)
    rest = ask(wire(vendor.api).continued(body, paused))
    both = join(paused, rest)
    assert (paused.finish, both.finish, both.resume, both.text) == ("paused", "stop", None, rest.text)
    assert both.usage.output == paused.usage.output + rest.usage.output
    assert name == "gemini" or both.usage.searches <= 5


def test_a_pause_after_the_last_allowed_search_allows_no_more():
    body = encoded(request_for("anthropic/claude-opus-5-6", web_search=True).body)
    for searches, choice in [(3, None), (2, {"type": "none"})]:
        body = wire("messages").continued(
            body, wire("messages").read(whole("messages", end="pause", searches=searches))
        )
        assert json.loads(body).get("tool_choice") == choice
    assert [turn["role"] for turn in json.loads(body)["messages"]] == ["user", "assistant"]


def test_text_that_a_pause_cut_in_two_is_joined():
    first = Reply("value: 1", "paused", "CONTINUATION", Usage(5, 10, 9, searches=1), resume="token")
    second = Reply("2", "stop", "STOP", Usage(15, 1, searches=1))
    assert join(first, second) == Reply("value: 12", "stop", "STOP", Usage(20, 11, 9, searches=2))


def mutated(value, draw):
    if draw.random() < 0.04:
        return draw.choice([None, True, -1, 1.5, 10**30, "", "x\ud800", [], [None], [[]], {}, {"type": []}])
    if isinstance(value, dict):
        return {name: mutated(part, draw) for name, part in value.items() if draw.random() > 0.02}
    return [mutated(part, draw) for part in value] if isinstance(value, list) else value


@every_format
def test_no_damage_makes_a_reader_raise_or_give_what_the_log_cannot_hold(api):
    draw = random.Random(api)
    reply = simulated.whole(api, answer(end="pause"))
    pieces = [json.loads(p.partition(b"data:")[2]) for p in stream(api, end="pause") if b"[DONE]" not in p]
    details = [{"reason": "x", "retryDelay": "1s", "violations": [{"quotaId": "x"}]}]
    error = {"error": {"code": 429, "message": "x", "details": details, "metadata": {"raw": "x"}}}
    for _ in range(300):
        body, data = (
            encoded(mutated(reply, draw)),
            events(*(mutated(p, draw) if draw.random() < 0.3 else p for p in pieces)),
        )
        at = draw.randrange(len(body))
        for result in (
            wire(api).read(body),
            wire(api).read(body[:at] + draw.randbytes(2) + body[at + 1 :]),
            read_stream(api, *cut(data, draw, 500)),
            read_stream(api, events(mutated(error, draw))),
            wire(api).classify(draw.choice([204, 400, 429, 500]), {}, encoded(mutated(error, draw))),
        ):
            assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result
