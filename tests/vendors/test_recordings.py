"""Real traffic of the vendors gives the values that were worked out for it independently."""

import json
import random
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from providers.limits import read_limits
from providers.types import Limits, Reply
from providers.wires import batch_api, join, wire
from tests.servers.vendors import in_background
from tests.vendors.helpers import call, cut, drive, encoded, read_stream, vendor_of

VERDICTS = {
    "openai/error_401": "stop_provider",
    "openai/error_400_model": "stop_model",
    "anthropic/error_401": "stop_provider",
    "anthropic/error_400_effort": "bad_request",
    "gemini/error_400_key": "stop_provider",
    "gemini/error_429": "slow_down",
    "deepseek/error_401": "stop_provider",
    "deepseek/error_400_model": "stop_model",
    "compatible/llamacpp_error_400": "reject_prompt",
    "compatible/openrouter_error_429": "slow_down",
}
FINISHES = {
    **dict.fromkeys(("completed", "end_turn", "STOP", "stop"), "stop"),
    **dict.fromkeys(("incomplete/max_output_tokens", "max_tokens", "MAX_TOKENS", "length"), "truncated"),
    "SAFETY": "refused",
    "pause_turn": "paused",
}


@pytest.fixture(scope="module")
def recordings(reference):
    """By name: the format, the exchanges and the expected values."""
    folder = reference / "vendors" / "recorded"
    found = {}
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        recording = json.loads((folder / name).read_bytes())
        if recording["api"] != "interactions":
            api = recording["api"].replace("generateContent", "gemini")
            found[name.removesuffix(".json")] = api, recording["exchanges"], expected
    assert len(found) >= 54
    return found


def body_of(exchange):
    response = exchange["response"]
    return response["body_text"].encode() if "body_text" in response else encoded(response["body"])


def assert_expected(name, result, expected):
    if "status" in expected:
        assert (result.verdict, result.status) == (VERDICTS[name], expected["status"]), name
        assert expected["message_prefix"].strip() in result.message, name
        return
    assert isinstance(result, Reply), (name, result)
    assert result.narration + result.text == expected["text"], name
    if result.finish != "paused":
        assert result.text == expected.get("text_after_last_search", expected["text"]), name
    assert result.refusal == expected.get("refusal", ""), name
    assert result.vendor_finish == expected["finish"], name
    assert result.finish == ("refused" if result.refusal else FINISHES[expected["finish"]]), name
    assert {key: getattr(result.usage, key) for key in expected["usage"]} == expected["usage"], name
    assert result.served_model, name


def test_every_recording_replayed_over_a_socket_gives_its_expected_values(recordings):
    playing = []

    async def replay(request):
        exchange = playing.pop()
        response = web.StreamResponse(
            status=exchange["response"]["status"], headers=exchange["response"]["headers"]
        )
        await response.prepare(request)
        for piece in cut(body_of(exchange), random.Random(0), 700):
            await response.write(piece)
        return response

    async def start():
        runner = web.ServerRunner(web.Server(replay))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    with in_background(start) as runner:
        for name, (api, exchanges, expected) in recordings.items():
            for exchange, values in () if name.endswith("batch") else zip(exchanges, expected, strict=True):
                playing.append(exchange)
                assert_expected(
                    name, call(api, f"http://127.0.0.1:{runner.addresses[0][1]}", "m", b"{}"), values
                )


@pytest.mark.parametrize("longest", [1, 7, 300, 100_000])
def test_recorded_streams_read_the_same_however_they_are_cut(recordings, longest):
    streams = {name: recording for name, recording in recordings.items() if "_sse" in name}
    assert len(streams) >= 9
    for name, (api, [exchange], [expected]) in streams.items():
        assert_expected(name, read_stream(api, *cut(body_of(exchange), random.Random(1), longest)), expected)


@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini"])
def test_recorded_batches_take_the_recorded_steps_to_the_expected_results(recordings, name):
    _, exchanges, expected = recordings[f"{name}/batch"]
    vendor, left = vendor_of(name), exchanges[::-1]
    api = batch_api(vendor.api)

    def send(request):
        exchange = left.pop()
        recorded = exchange["request"]
        assert (request.method, urlsplit(request.url)[:3]) == (
            recorded["method"],
            urlsplit(recorded["url"])[:3],
        )
        return body_of(exchange)

    create = drive(api.prepare(vendor.base_url, "gemini-2.5-flash", "label", [("0", b'{"a":1}')]), send)
    batch_id = api.created(send(create))
    while (results := drive(api.poll(vendor.base_url, batch_id), send)) is None:
        pass
    assert not left and results.failure is None
    for line_id, values in zip("01", expected, strict=True):
        assert_expected(name, results.lines[line_id], values)


def test_a_recorded_pause_is_continued_as_the_vendor_accepted_and_its_usage_summed(recordings):
    _, (first, second), expected = recordings["anthropic/pause_turn"]
    messages = wire("messages")
    paused, rest = messages.read(body_of(first)), messages.read(body_of(second))
    ours = json.loads(messages.continued(encoded(first["request"]["body"]), paused))["messages"]
    theirs = second["request"]["body"]["messages"]
    assert [turn["role"] for turn in ours] == [turn["role"] for turn in theirs]
    assert ours[-1]["content"] == first["response"]["body"]["content"]
    whole = join(paused, rest)
    assert (whole.usage.input, whole.usage.output, whole.usage.searches) == (896_017, 2_037, 15)
    assert (whole.finish, whole.resume, whole.text) == ("stop", None, expected[1]["text_after_last_search"])
    assert whole.narration + whole.text == expected[0]["text"] + expected[1]["text"]


@pytest.mark.parametrize("name", ["openai/web_search", "anthropic/web_search", "gemini/web_search"])
def test_recorded_searches_keep_their_sources(recordings, name):
    api, [exchange], _ = recordings[name]
    sources = wire(api).read(body_of(exchange)).sources
    assert sources and all(source.startswith("http") for source in sources)


def test_recorded_headers_give_their_limits(recordings):
    def limits(name):
        return read_limits(recordings[name][1][0]["response"]["headers"])

    assert limits("openai/plain") == Limits(rpm=5_000, tpm=2_000_000)
    assert limits("anthropic/plain") == Limits(10_000, 12_000_000, 10_000_000, 2_000_000)
    assert limits("gemini/plain") is None
