"""What the vendors reject, written from their documentation and on purpose without the product's catalog."""

import re
from dataclasses import dataclass


class Rejected(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status, self.code = status, code


@dataclass
class Ask:
    """A request that passed, in no vendor's terms."""

    model: str
    prompt: str
    cap: int
    effort: str | None = None  # None: it does not think
    budget: int | None = None
    searches: int = 0  # the most that it may run
    structured: bool = False
    continued: bool = False


UNCAPPED_SEARCHES = 7
NO_CAP = 10**6
FIVE = "low medium high xhigh max"

# Pattern, efforts, the effort if none is sent, the largest cap.
OPENAI = [
    (r"gpt-4\.1(-mini)?", "", None, 32_768),
    (r"gpt-4o(-mini)?", "", None, 16_384),
    (r"gpt-5(-mini|-nano)?", "minimal low medium high", "medium", 128_000),
    (r"gpt-5\.2|gpt-5\.4(-mini|-nano)?", "none low medium high xhigh", None, 128_000),
    (r"gpt-5\.5", "none low medium high xhigh", "medium", 128_000),
    (r"gpt-5\.6-\w+|gpt-6-(sol|luna)|gpt-6\.1-terra", f"none {FIVE}", "medium", 128_000),
    (r"gpt-6(\.\d)?-astra|gpt-6\.[12]-sol", FIVE, "medium", 128_000),
]
# Pattern, thinking types, efforts, whether it thinks unasked, the largest cap.
ANTHROPIC = [
    (r"claude-(haiku|sonnet)-4-5", "enabled disabled", "", False, 64_000),
    (r"claude-opus-4-5", "enabled disabled", "low medium high", False, 64_000),
    (r"claude-(opus|sonnet)-4-6", "enabled adaptive disabled", "low medium high max", False, 128_000),
    (r"claude-opus-4-[78]", "adaptive disabled", FIVE, False, 128_000),
    (r"claude-(opus-5|sonnet-5|haiku-5-5)", "adaptive disabled", FIVE, True, 128_000),
    (r"claude-sonnet-5-5", "adaptive between_tools", FIVE, True, 128_000),
    (r"claude-(opus-5-[56]|sonnet-5-6|fable-5(-\d)?)", "adaptive", FIVE, True, 128_000),
]
# Pattern, levels, the largest cap.
GEMINI = [
    (r"gemini-2\.5-(pro|flash|flash-lite)", "", 65_536),
    (r"gemini-3-pro-preview", "low high", 65_536),
    (r"gemini-3(-flash-preview|\.[15]-flash-lite|\.[56]-flash)", "minimal low medium high", 65_536),
    (r"gemini-3(\.1-pro-preview|\.[78]-flash)", "low medium high", 65_536),
    (r"gemini-4-(carbon|argon)", "low medium high", NO_CAP),
    (r"gemini-4-(hydrogen|neon)", "low medium high xhigh", NO_CAP),
    (r"gemini-helium", "minimal low medium high xhigh", NO_CAP),
]
DEEPSEEK = r"deepseek-(flash|v4-pro|v4-flash|chat|reasoner)"


def check(vendor, api, model, body, headers):
    """The Ask in a request to `vendor` ("any" serves every model), or else raises Rejected."""
    try:
        return {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}[api](
            vendor, model or body["model"], body, headers
        )
    except (KeyError, IndexError, TypeError) as error:
        raise Rejected(f"Malformed request: {error!r}") from None


def _require(condition, message):
    if not condition:
        raise Rejected(message)


def _only(table, names):
    for name in table.keys() - names.split():
        raise Rejected(f"Unknown parameter: '{name}'.")


def _row(table, model, status=404):
    for pattern, *row in table:
        if re.fullmatch(rf"(?:{pattern})(-20[\d-]+)?", model):
            return row
    raise Rejected(f"The model '{model}' does not exist.", status, "model_not_found")


def _strict(schema):
    _require(schema["additionalProperties"] is False, "additionalProperties must be false.")
    _require(set(schema["required"]) == set(schema["properties"]), "Every property must be required.")
    return True


def _last_user_text(turns):
    return [turn["content"] for turn in turns if turn["role"] == "user"][-1]


def _openai_effort(vendor, model, effort, cap, body, status):
    if vendor != "openai":
        return None if effort == "none" else effort
    efforts, usual, largest = _row(OPENAI, model, status)
    _require(effort is None or effort in efforts.split(), f"Unsupported effort '{effort}' for {model}.")
    _require(cap is None or 16 <= cap <= largest, f"The output cap must be from 16 to {largest}.")
    effort = None if effort == "none" else effort or usual
    _require(not (effort and body.keys() & {"temperature", "top_p"}), "Unsupported parameter: temperature.")
    return effort


def _responses(vendor, model, body, headers):
    fields = "model input instructions max_output_tokens reasoning text tools max_tool_calls store stream"
    _only(body, f"{fields} temperature top_p metadata service_tier")
    cap = body.get("max_output_tokens")
    effort = _openai_effort(vendor, model, body.get("reasoning", {}).get("effort"), cap, body, 400)
    ask = Ask(model, _last_user_text(body["input"]), cap or NO_CAP, effort)
    if tools := body.get("tools"):
        _require(tools == [{"type": "web_search"}], "Unknown tool.")
        _require(effort != "minimal", "web_search cannot be used with effort 'minimal'.")
        ask.searches = body.get("max_tool_calls", UNCAPPED_SEARCHES)
    if shape := body.get("text", {}).get("format"):
        _require(shape["type"] == "json_schema" and shape["name"], "Unknown format.")
        ask.structured = _strict(shape["schema"])
    return ask


def _chat(vendor, model, body, headers):
    _require(body.get("stream") or "stream_options" not in body, "stream_options needs stream.")
    if vendor == "deepseek":
        return _deepseek(model, body)
    cap, effort = body.get("max_completion_tokens") or body.get("max_tokens"), body.get("reasoning_effort")
    searches = 0
    if vendor == "openai":
        fields = "model messages max_completion_tokens reasoning_effort response_format stream stream_options"
        _only(body, f"{fields} temperature top_p seed")
    if vendor == "openrouter":
        reasoning = body.get("reasoning", {})
        _require(not reasoning.keys() >= {"effort", "max_tokens"}, "Give effort or max_tokens, not both.")
        effort = reasoning.get("effort", "medium" if reasoning else None)
        for tool in body.get("tools", ()):
            _require(tool["type"] == "openrouter:web_search", "Unknown tool.")
            searches = tool["parameters"]["max_uses"]
    effort = _openai_effort(vendor, model, effort, cap, body, 404)
    structured = "response_format" in body and _strict(body["response_format"]["json_schema"]["schema"])
    prompt = _last_user_text(body["messages"])
    return Ask(model, prompt, cap or NO_CAP, effort, searches=searches, structured=structured)


def _deepseek(model, body):
    _require(
        re.fullmatch(DEEPSEEK, model), f"The supported API model names are others, but you passed {model}."
    )
    switch = body.get("thinking", {}).get("type", "disabled" if model == "deepseek-chat" else "enabled")
    effort = body.get("reasoning_effort", "high")
    _require(switch in ("enabled", "disabled") and effort in FIVE.split(), "Unknown thinking setting.")
    effort = None if switch == "disabled" else {"medium": "high", "xhigh": "high"}.get(effort, effort)
    ask = Ask(model, _last_user_text(body["messages"]), body.get("max_tokens", NO_CAP), effort)
    if tools := body.get("tools"):
        _require(tools == [{"type": "deepseek_web_search"}] and model == "deepseek-flash", "Unknown tool.")
        ask.searches = UNCAPPED_SEARCHES
    if shape := body.get("response_format"):
        _require(shape == {"type": "json_object"}, "This response_format type is unavailable now.")
        _require("json" in str(body["messages"]).lower(), "The prompt must contain the word 'json'.")
        ask.structured = True
    return ask


def _messages(vendor, model, body, headers):
    fields = "model messages system max_tokens thinking output_config tools tool_choice stream"
    _only(body, f"{fields} temperature top_p top_k metadata service_tier stop_sequences")
    version = headers.get("anthropic-version")
    _require(version in ("2023-06-01", "2026-10-21"), "anthropic-version: header is required.")
    _require({turn["role"] for turn in body["messages"]} <= {"user", "assistant"}, "Unexpected role.")
    any_model = "enabled adaptive disabled", FIVE, False, NO_CAP
    types, efforts, unasked, largest = _row(ANTHROPIC, model) if vendor == "anthropic" else any_model
    thinking, config = body.get("thinking", {}), body.get("output_config", {})
    _only(config, "effort format")
    _require(not thinking or thinking["type"] in types.split(), "This model takes another thinking type.")
    _require(config.get("effort") in (None, *efforts.split()), "This model does not support that effort.")
    _require(1 <= body["max_tokens"] <= largest, f"max_tokens must be at most {largest}.")
    ask = Ask(model, _last_user_text(body["messages"]), body["max_tokens"])
    ask.continued = body["messages"][-1]["role"] == "assistant"
    if thinking["type"] in ("enabled", "adaptive") if thinking else unasked:
        ask.effort = config.get("effort", "high")
    if thinking.get("type") == "enabled":
        ask.budget = thinking["budget_tokens"]
        _require(1024 <= ask.budget < ask.cap, "budget_tokens must be at least 1024 and under max_tokens.")
    if body.keys() & {"temperature", "top_p", "top_k"}:
        _require(version == "2023-06-01" and "enabled" in types, "Sampling parameters are not supported.")
        _require(not ask.effort and body.get("temperature", 0) <= 1, "This temperature is not allowed.")
    for tool in body.get("tools", ()):
        _require((tool["type"], tool["name"]) == ("web_search_20250305", "web_search"), "Unknown tool.")
        _require(tool.get("max_uses", 1) > 0, "max_uses must be greater than 0.")
        _require("format" not in config, "Citations cannot be combined with output_config.format.")
        if body.get("tool_choice") != {"type": "none"}:
            ask.searches = tool.get("max_uses", UNCAPPED_SEARCHES)
    for block in body["messages"][-1]["content"] if ask.continued else ():
        _require(block["type"] != "thinking" or block["signature"] == "signed", "Invalid thinking signature.")
        _require(
            block["type"] != "server_tool_use" or block["input"]["query"], "The tool's input is missing."
        )
    ask.structured = "format" in config and _strict(config["format"]["schema"])
    return ask


def _gemini(vendor, model, body, headers):
    _only(body, "model contents systemInstruction generationConfig tools continuationToken safetySettings")
    _require({turn["role"] for turn in body["contents"]} <= {"user", "model"}, "Use a valid role.")
    config = body.get("generationConfig", {})
    _only(config, "maxOutputTokens thinkingConfig responseMimeType responseJsonSchema temperature topP seed")
    levels, largest = _row(GEMINI, model) if vendor == "gemini" else (f"minimal {FIVE}", NO_CAP)
    thinking = config.get("thinkingConfig", {})
    level, budget = thinking.get("thinkingLevel", "").lower(), thinking.get("thinkingBudget")
    _require(not level or (level in levels.split() and budget is None), "Thinking level is not supported.")
    _require(budget != 0 or model.startswith("gemini-2.5-flash"), "This model only works in thinking mode.")
    ask = Ask(model, body["contents"][-1]["parts"][0]["text"], config.get("maxOutputTokens", largest))
    _require(ask.cap <= largest, "maxOutputTokens is out of range.")
    ask.effort, ask.budget = None if budget == 0 else level or "medium", budget
    ask.continued = "continuationToken" in body
    if "responseJsonSchema" in config:
        _require(config["responseMimeType"] == "application/json", "A schema needs a JSON mime type.")
        ask.structured = True
    if tools := body.get("tools"):
        _require(tools == [{"googleSearch": {}}], "Unknown tool.")
        _require(levels or not ask.structured, "Tool use with a JSON response is unsupported.")
        ask.searches = UNCAPPED_SEARCHES
    return ask
