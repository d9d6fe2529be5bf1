"""What a spec's settings turn into, and what is refused before any call."""

from datetime import date

import pytest

from providers.catalog import VENDOR_NAMES, ModelFacts, describe_model
from providers.settings import ModelSettings
from providers.types import Unsupported
from tests.vendors.helpers import APIS, PROMPT, call, encoded, request_for, vendor_of

HERE = {"base_url": "http://127.0.0.1:1/v1"}
OLD_API = {"api_version": "2023-06-01"}


def refusal(*arguments, **settings):
    with pytest.raises(Unsupported) as raised:
        request_for(*arguments, **settings)
    return raised.value.key, str(raised.value)


@pytest.mark.parametrize(
    ("model_id", "effort", "levels"),
    [
        ("deepseek/deepseek-flash", "medium", "none, low, high, max"),
        ("deepseek/deepseek-v9", "medium", "none, low, high, max"),
        ("deepseek/deepseek-reasoner", "none", "low, medium, high"),
        ("gemini/gemini-3-pro-preview", "medium", "low, high"),
        ("gemini/models/gemini-3-flash-preview", "none", "minimal, low, medium, high"),
        ("openai/gpt-4.1-2025-04-14", "low", "none"),
        ("openai/gpt-6.3-astra", "none", "low, medium, high, xhigh, max"),
        ("anthropic/claude-opus-5-6", "none", "low, medium, high, xhigh, max"),
        ("anthropic/claude-haiku-4-5-20251001", "max", "none, low, medium, high"),
        ("openrouter/google/gemini-3-pro-preview", "medium", "low, high"),
        ("ollama/qwen3:8b", "low", "none"),
        ("ollama/gpt-oss:20b", "none", "low, medium, high"),
    ],
)
def test_an_effort_that_would_be_dropped_or_run_as_another_is_refused_with_the_levels(
    model_id, effort, levels
):
    key, message = refusal(model_id, effort)
    assert key == "efforts" and f"Choose from: {levels}." in message


@pytest.mark.parametrize(
    ("model_id", "effort", "settings", "key"),
    [
        ("openai/gpt-5.2", "low", {"temperature": 0.5}, "temperature"),
        ("openai/gpt-5-mini", None, {"extra_body": {"top_p": 0.5}}, "temperature"),
        ("openai/gpt-5-mini", "minimal", {"web_search": True}, "web_search"),
        ("openai/gpt-5.2", "low", {"web_search": True, "provider": {"api": "chat"}}, "web_search"),
        ("openai/gpt-4.1", None, {"max_output_tokens": 40_000}, "max_output_tokens"),
        ("openai/gpt-4.1", None, {"max_output_tokens": 8}, "max_output_tokens"),
        ("openai/gpt-5.2", "low", {"max_output_tokens": {"lwo": 900}}, "max_output_tokens"),
        ("openai/gpt-5.2", None, {"max_output_tokens": {"low": 900}}, "max_output_tokens"),
        ("openai/gpt-5.2", "low", {"thinking_budgets": {"low": 900}}, "thinking_budgets"),
        ("openai/gpt-5.2", "low", {"effort_as": "cap"}, "effort_as"),
        ("openai/gpt-7", "low", {"like": "gpt-6-sun"}, "like"),
        ("openai/gpt-7", "low", {"effort_body": {"think": True}}, "effort_body"),
        ("anthropic/claude-haiku-4-5", "none", {"temperature": 0}, "temperature"),
        ("anthropic/claude-haiku-4-5", "none", {"temperature": 1.5, "provider": OLD_API}, "temperature"),
        ("anthropic/claude-haiku-4-5", "low", {"temperature": 0, "provider": OLD_API}, "temperature"),
        ("anthropic/claude-haiku-5-5", "none", {"temperature": 0, "provider": OLD_API}, "temperature"),
        ("anthropic/claude-haiku-4-5", "high", {"max_output_tokens": 16_000}, "max_output_tokens"),
        ("anthropic/claude-haiku-4-5", "low", {"thinking_budgets": {"low": 500}}, "thinking_budgets"),
        ("anthropic/claude-haiku-4-5", "low", {"thinking_budgets": {"low": 70_000}}, "thinking_budgets"),
        ("anthropic/claude-opus-5-6", "low", {"thinking_budgets": {"low": 2000}}, "thinking_budgets"),
        ("anthropic/claude-opus-5-6", "low", {"web_search": True, "structured": True}, "web_search"),
        ("gemini/gemini-3.5-flash", "low", {"temperature": 0.5}, "temperature"),
        ("deepseek/deepseek-flash", None, {"temperature": 0.5}, "temperature"),
        ("deepseek/deepseek-v4-pro", "low", {"web_search": True}, "web_search"),
        (
            "deepseek/deepseek-flash",
            "low",
            {"web_search": True, "provider": {"api": "responses"}},
            "web_search",
        ),
        ("ollama/llama3", None, {"web_search": True}, "web_search"),
        ("lab/m", None, {"refuses": ["structured"], "structured": True, "provider": HERE}, "structured"),
    ],
)
def test_a_setting_that_the_model_cannot_honour_is_refused_by_its_key(model_id, effort, settings, key):
    assert refusal(model_id, effort, **settings)[0] == key


@pytest.mark.parametrize(
    ("model_id", "extra"),
    [
        ("openai/gpt-5.2", {"reasoning": {"effort": "high"}}),
        ("openai/gpt-5.2", {"reasoning": "high"}),
        ("openai/gpt-5.2", {"input": "Another question"}),
        ("openai/gpt-5.2", {"tools": [{"type": "web_search"}]}),
        ("openai/gpt-5.2", {"stream": True}),
        ("openai/gpt-5.2", {"model": "gpt-4.1"}),
        ("deepseek/deepseek-flash", {"thinking": {"type": "disabled"}}),
        ("deepseek/deepseek-flash", {"max_completion_tokens": 99_000}),
        ("deepseek/deepseek-flash", {"n": 5}),
        ("gemini/gemini-4-neon", {"generation_config": {"thinking_config": {"thinking_budget": 0}}}),
        ("gemini/gemini-4-neon", {"generationConfig": {"candidateCount": 3}}),
        ("ollama/gpt-oss", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("openrouter/a/b", {"reasoning": {"max_tokens": 10}}),
    ],
)
def test_extra_body_cannot_override_the_effort_the_prompt_or_the_cap(model_id, extra):
    assert refusal(model_id, "low", extra_body=extra)[0] == "extra_body"


def test_extra_body_joins_the_tables_that_are_there_and_leaks_into_no_other_request():
    extra = {"reasoning": {"summary": "auto"}, "store": True}
    body = request_for("openai/gpt-5.2", "low", extra_body=extra).body
    assert (body["reasoning"], body["store"]) == ({"effort": "low", "summary": "auto"}, True)
    plain = request_for("openai/gpt-5.2", "low").body
    assert (plain["reasoning"], plain["store"]) == ({"effort": "low"}, False)


def test_a_temperature_passes_where_it_is_honoured():
    assert request_for("openai/gpt-5.2", "none", temperature=0).body["temperature"] == 0
    assert (
        request_for("anthropic/claude-haiku-4-5", "none", OLD_API, temperature=0.3).body["temperature"] == 0.3
    )
    config = request_for("gemini/gemini-3-flash-preview", "low", temperature=0.3).body["generationConfig"]
    assert config["temperature"] == 0.3


def test_budgets_are_the_papers_unless_stated_and_leave_room_for_the_answer():
    def sent(effort, **settings):
        body = request_for("anthropic/claude-opus-4-5", effort, **settings).body
        return body["thinking"]["budget_tokens"], body["max_tokens"]

    assert [sent(e) for e in ("low", "medium", "high")] == [(2000, 6000), (8000, 12_000), (16_000, 20_000)]
    assert sent("deep", thinking_budgets={"deep": 30_000}) == (30_000, 34_000)


def test_the_papers_deepseek_efforts_are_output_caps():
    for model_id, settings in [("deepseek-reasoner", {}), ("deepseek-flash", {"effort_as": "cap"})]:
        request = request_for(f"deepseek/{model_id}", "medium", **settings)
        assert request.body == {
            "model": model_id,
            "messages": [{"role": "user", "content": PROMPT}],
            "max_tokens": 8000,
        }
        assert request.thinking
    assert (
        request_for("deepseek/deepseek-flash", "low", max_output_tokens={"low": 2000}).max_output_tokens
        == 2000
    )


def test_a_model_released_tomorrow_needs_no_code():
    assert request_for("openai/gpt-7", "high").body["reasoning"] == {"effort": "high"}
    assert request_for("anthropic/claude-7", "high").body["thinking"] == {"type": "adaptive"}
    assert (
        request_for("anthropic/claude-7", "low", like="claude-haiku-4-5").body["thinking"]["budget_tokens"]
        == 2000
    )
    assert request_for("deepseek/deepseek-v9", "ultra", levels=["ultra"]).body["reasoning_effort"] == "ultra"
    assert request_for("openai/gpt-7").thinking is None


def test_a_vendor_with_its_own_dialect_needs_no_code():
    dialect = {"effort_body": {"mind": {"depth": "$effort"}}, "search_body": {"browse": "$max_searches"}}
    request = request_for("lab/m", "low", HERE | dialect | {"cap_field": "limits.out"}, web_search=True)
    assert request.search_capped and request.body == {
        "model": "m",
        "messages": [{"role": "user", "content": PROMPT}],
        "mind": {"depth": "low"},
        "browse": 5,
        "limits": {"out": 16_000},
    }


def test_a_reseller_gets_a_known_models_rules_in_its_own_dialect():
    assert request_for("openrouter/anthropic/claude-haiku-4.5", "low").body["reasoning"] == {
        "max_tokens": 2000
    }
    off = request_for("openrouter/anthropic/claude-sonnet-5.5", "none").body
    assert off["reasoning"] == {"effort": "none"} and "thinking" not in off


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_custom_provider_of_any_format_takes_three_efforts_as_it_is(server, api, stream):
    url = server.base_url("any") + "/v1" * (api in ("chat", "responses"))
    bodies = [
        request_for("lab/org/m:1", e, {"api": api, "base_url": url}).body for e in ("low", "medium", "high")
    ]
    replies = [call(api, url, "org/m:1", encoded(body), stream=stream) for body in bodies]
    assert [reply.finish for reply in replies] == ["stop"] * 3
    assert replies[0].usage.reasoning < replies[2].usage.reasoning


@pytest.mark.parametrize("like", [*VENDOR_NAMES, "vllm", "llamacpp"])
def test_like_never_lends_a_key_an_address_or_prices(like):
    vendor = vendor_of("lab", like=like, **HERE)
    assert (vendor.key_env, vendor.base_url_env, vendor.price_id, vendor.free) == ((), None, None, False)
    with pytest.raises(Unsupported, match="base_url"):
        vendor_of("lab", like=like)


@pytest.mark.parametrize(
    "settings",
    [{"like": "olama"}, {"headers": {"Authorization": "Bearer k"}}, {"headers": {"x": "a\r\nb: c"}}, OLD_API],
)
def test_a_bad_provider_setting_is_refused_by_its_key(settings):
    with pytest.raises(Unsupported) as raised:
        vendor_of("lab", **HERE, **settings)
    assert [raised.value.key] == list(settings)


@pytest.mark.parametrize(
    ("name", "family", "size"),
    [
        ("meta-llama-3-8b", "meta-llama-3", 8),
        ("meta-llama/Meta-Llama-3-70B", "meta-llama-3", 70),
        ("Qwen/Qwen2.5-0.5B-Instruct", "qwen2.5-instruct", 0.5),
        ("qwen2.5-7b-instruct-1m", "qwen2.5-instruct-1m", 7),
        ("qwen3-30b-a3b", "qwen3-a3b", 30),
        ("smollm2:135m", "smollm2", 0.135),
        ("gpt-oss:20b", "gpt-oss", 20),
        ("mixtral-8x7b", None, None),
        ("llama-8b-4bit-from-70b", None, None),
    ],
)
def test_a_count_of_parameters_in_a_name_gives_family_and_size(name, family, size):
    assert describe_model(vendor_of("ollama"), ModelSettings(id=f"ollama/{name}")) == ModelFacts(family, size)


def test_a_retired_model_names_its_successor_only_at_its_own_vendor():
    def facts(model_id, **settings):
        return describe_model(vendor_of(model_id.partition("/")[0]), ModelSettings(id=model_id, **settings))

    assert facts("openai/gpt-5-mini") == ModelFacts("gpt-5", 2, date(2026, 12, 11), "gpt-6.1-terra")
    assert facts("openai/gpt-5.2") == ModelFacts("gpt-5", 3)
    assert facts("openrouter/deepseek/deepseek-chat").retires is None
    assert facts("openai/gpt-7", like="gpt-5-mini", family="new", size=9) == ModelFacts("new", 9)
