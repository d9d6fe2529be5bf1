"""Our requests against the vendors' own SDKs, and against the rules of the simulated vendors."""

import functools
import itertools
import json
import tomllib
import types
import typing
import warnings
from collections.abc import Iterable
from importlib.resources import files

import pytest
import typing_extensions

from providers.types import Conversation, Unsupported
from providers.wires import wire
from tests.servers.vendors import KEYS
from tests.servers.vendors_rules import check
from tests.vendors.helpers import PROMPT, call, encoded, request_for, vendor_of

MODELS = tomllib.loads(files("providers").joinpath("models.toml").read_text(encoding="utf-8"))
EFFORTS = (None, "none", "minimal", "low", "medium", "high", "xhigh", "max")
CONVERSATION = Conversation(PROMPT, "Be brief.", (("How tall is a door?", "2, 1.9, 2.2"),))
ROUTES = [("openai", {}), ("openai", {"api": "chat"}), ("anthropic", {}), ("gemini", {}), ("deepseek", {})]

hints = functools.cache(functools.partial(typing_extensions.get_type_hints, include_extras=True))


def conforms(value, kind):
    """Whether JSON fits an SDK's TypedDict. Unlike the SDK at run time, it allows no unknown field."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return conforms(value, parts[0])
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, part) for part in parts)
    if origin is typing.Literal:
        return value in parts
    if isinstance(kind, typing_extensions.TypeAliasType):
        return conforms(value, kind.__value__)
    if typing_extensions.is_typeddict(kind):
        fields = hints(kind)
        required = {name for name, field in fields.items() if typing.get_origin(field) is typing.Required}
        fits = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return fits and all(conforms(value[name], fields[name]) for name in value)
    if origin is dict:
        return isinstance(value, dict) and all(conforms(item, parts[1]) for item in value.values())
    if origin in (list, Iterable) or "SequenceNotStr" in str(origin):
        return isinstance(value, list) and all(conforms(item, parts[0]) for item in value)
    return isinstance(value, int | float if kind is float else kind)


def fits_sdk(api, body):
    if api == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as Params
    elif api == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming as Params
    elif api == "messages":
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params
    else:
        return fits_google_sdk(body)
    return conforms(body, Params)


def fits_google_sdk(body):
    from google.genai.types import Content, GenerateContentConfig

    outside = {name: body[name] for name in body.keys() - {"contents", "generationConfig"}}
    try:
        with warnings.catch_warnings(action="error"):  # an unknown enum value only warns
            GenerateContentConfig.model_validate(body["generationConfig"] | outside)
            return all(Content.model_validate(turn).parts for turn in body["contents"])
    except (ValueError, UserWarning):
        return False


def arms(name, settings):
    for model, effort, search, structured in itertools.product(
        MODELS[name], EFFORTS, (False, True), (False, True)
    ):
        try:
            options = {"web_search": search, "structured": structured}
            yield (
                model,
                effort,
                options,
                request_for(f"{name}/{model}", effort, settings, CONVERSATION, **options),
            )
        except Unsupported:
            continue


@pytest.mark.parametrize(("name", "settings"), ROUTES, ids=str)
def test_every_model_effort_search_and_structure_fits_the_sdk_and_is_honoured(name, settings):
    vendor, seen = vendor_of(name, **settings), set()
    for model, effort, options, request in arms(name, settings):
        # DeepSeek is called with OpenAI's SDK, which takes DeepSeek's own fields untyped.
        untyped = {"thinking", "tools"} if name == "deepseek" else set()
        assert fits_sdk(vendor.api, {key: request.body[key] for key in request.body.keys() - untyped}), (
            request
        )
        ask = check(name, vendor.api, model, request.body, vendor.headers)
        assert (ask.prompt, ask.cap) == (PROMPT, request.max_output_tokens)
        assert (bool(ask.searches), ask.structured) == (options["web_search"], options["structured"])
        assert request.search_capped == (ask.searches == 5)
        if effort == "none":
            assert ask.effort is None and request.thinking is False, request
        elif effort and model != "deepseek-reasoner":
            assert (
                ask.budget == {"low": 2000, "medium": 8000, "high": 16000}[effort]
                if ask.budget
                else ask.effort == effort
            )
        assert json.dumps(request.body).count(PROMPT) == 1
        seen.add((model, bool(effort)))
    assert len(seen) == 2 * len(MODELS[name])


@pytest.mark.parametrize(
    ("model_id", "api", "mistake"),
    [
        ("openai/gpt-5.2", "responses", {"reasoning": {"effort": "lowish"}}),
        ("openai/gpt-5.2", "responses", {"max_tokens": 5}),
        ("anthropic/claude-opus-5-6", "messages", {"thinking": {"type": "enabled"}}),
        ("anthropic/claude-opus-5-6", "messages", {"temperature": 1}),
        (
            "gemini/gemini-4-neon",
            "gemini",
            {"generationConfig": {"thinkingConfig": {"thinkingLevel": "MAX"}}},
        ),
        ("gemini/gemini-4-neon", "gemini", {"tools": [{"webSearch": {}}]}),
    ],
)
def test_the_check_against_an_sdk_notices_a_mistake(model_id, api, mistake):
    assert not fits_sdk(api, request_for(model_id, "low").body | mistake)


def ours(server, name, model, body):
    vendor = vendor_of(name)
    return call(
        vendor.api, server.base_url(name), model, encoded(body), KEYS[name], vendor.headers, stream=True
    )


def test_openais_sdk_sends_and_reads_what_we_do(server):
    import openai

    body = request_for("openai/gpt-5.2", "low", web_search=True, structured=True).body
    with openai.OpenAI(base_url=server.base_url("openai"), api_key=KEYS["openai"]) as client:
        theirs = client.responses.create(**body)
    assert ours(server, "openai", "gpt-5.2", body).text == theirs.output_text
    assert server.stats()["duplicates"] == 1


def test_anthropics_sdk_puts_a_paused_stream_together_as_we_do(server):
    import anthropic

    server.switches.pause = True
    body = request_for("anthropic/claude-opus-5-6", "low", web_search=True).body
    with anthropic.Anthropic(base_url=server.base_url("anthropic"), api_key=KEYS["anthropic"]) as client:
        assert (
            client.default_headers["anthropic-version"] == vendor_of("anthropic").headers["anthropic-version"]
        )
        with client.messages.stream(**body) as stream:
            theirs = stream.get_final_message()
    paused = ours(server, "anthropic", "claude-opus-5-6", body)
    assert paused.resume == [block.model_dump(exclude_none=True) for block in theirs.content]
    assert fits_sdk("messages", json.loads(wire("messages").continued(encoded(body), paused)))


def test_googles_sdk_calls_the_address_that_we_do(server):
    from google import genai

    options = {"base_url": server.base_url("gemini"), "api_version": "v1beta"}
    body = request_for("gemini/gemini-4-neon", web_search=True, structured=True).body
    config = body["generationConfig"] | {
        "tools": body["tools"],
        "systemInstruction": body["systemInstruction"],
    }
    with genai.Client(api_key=KEYS["gemini"], vertexai=False, http_options=options) as client:
        theirs = list(
            client.models.generate_content_stream(model="gemini-4-neon", contents=PROMPT, config=config)
        )
    assert ours(server, "gemini", "gemini-4-neon", body).text == "".join(chunk.text or "" for chunk in theirs)
