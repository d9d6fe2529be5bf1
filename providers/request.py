"""An arm's request body. Whatever the model would reject or ignore is refused here, before any call."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from providers.catalog import Vendor, model_rules
from providers.effort import Effort, resolve_effort
from providers.settings import Api, Fragment, ModelSettings, Rules
from providers.types import Conversation, Unsupported

MAX_SEARCHES = 5

SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "number"} for name in ("value", "lower", "upper")},
    "required": ["value", "lower", "upper"],
    "additionalProperties": False,
}

# Said in words where the request has no field for it.
_SEARCH_NOTE = f"If you search the web, do so at most {MAX_SEARCHES} times."
_JSON_NOTE = 'Reply with one JSON object that holds the numbers "value", "lower" and "upper".'

_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"

# Fields are compared in lower case and without underscores, since Gemini takes both spellings.
_SAMPLING_FIELDS = {"temperature", "topp", "topk"}
_EFFORT_FIELDS = {
    *("effort", "reasoningeffort", "think", "enablethinking", "reasoning.enabled"),
    *("thinkinglevel", "thinkingbudget", "thinkingtokenbudget", "budgettokens", "thinking.type"),
    "reasoning.maxtokens",
}
_RESERVED_FIELDS = {
    **dict.fromkeys(("stream", "streamoptions", "background"), "Set stream on the provider."),
    **dict.fromkeys(("n", "candidatecount", "generationconfig.candidatecount"), "Set repeats."),
    **dict.fromkeys(("model", "models"), "The model's id chooses the model."),
    **dict.fromkeys(("tools", "websearchoptions", "plugins"), "Set web_search, and search_body if need be."),
    **dict.fromkeys(
        (
            "maxtokens",
            "maxcompletiontokens",
            "maxoutputtokens",
            "npredict",
            "generationconfig.maxoutputtokens",
        ),
        "Set max_output_tokens.",
    ),
}

# The spec's key and the words for each thing that a model may refuse.
_FEATURES = {
    "web_search": ("web_search", "web search"),
    "structured": ("structured", "structured output"),
    "temperature": ("temperature", "a temperature or other sampling setting"),
    "thinking": ("efforts", "thinking"),
    "budget": ("thinking_budgets", "a thinking budget"),
    "level": ("effort_as", "effort as a level"),
}


class Request(Struct, frozen=True):
    """`max_output_tokens` is the cap in `body`. `thinking` is None where that is not known."""

    body: dict[str, Any]
    max_output_tokens: int
    thinking: bool | None
    search_capped: bool  # whether the vendor holds searches to MAX_SEARCHES


def build_request(
    vendor: Vendor, model: ModelSettings, effort: str | None, conversation: Conversation
) -> Request:
    """The request of `model` at `effort` (None: the vendor's default), with no streaming field.

    Raises Unsupported for a setting that would be rejected, ignored or overridden.
    """
    rules = model_rules(vendor, model)
    chosen = resolve_effort(vendor, model, rules, effort)
    extra = {path.lower().replace("_", "") for path in _paths(model.extra_body)}
    sampled = model.temperature is not None or _names_any(extra, _SAMPLING_FIELDS)
    thinking = _check_extra_body(extra, chosen)
    _check_refusals(model, rules, chosen, thinking, sampled)
    if sampled and vendor.api == "messages":
        _check_anthropic_sampling(vendor, model)

    search = _offered(model, rules, "search_body", "web_search") if model.web_search else {}
    structure = _offered(model, rules, "structured_body", "structured") if model.structured else {}
    capped = "$max_searches" in str(search)
    system = [
        conversation.system,
        _SEARCH_NOTE if search and not capped else None,
        _JSON_NOTE if structure and "$schema" not in str(structure) else None,
    ]
    body = _dialogue(vendor.api, model.name, "\n\n".join(filter(None, system)), conversation)
    values = {"$max_searches": MAX_SEARCHES, "$schema": SCHEMA, **chosen.values}
    for fragment in (chosen.fragment, search, structure):
        _merge(body, _filled(fragment, values), "id")
    _merge(body, _nested(rules.cap_field, chosen.cap), "cap_field")
    if model.temperature is not None:
        _merge(body, _nested(rules.temperature_field, model.temperature), "temperature_field")
    _merge(body, model.extra_body, "extra_body")
    if vendor.api == "responses":
        body.setdefault("store", False)  # or OpenAI keeps the user's questions for a month
    return Request(body, chosen.cap, thinking, capped)


def _dialogue(api: Api, model: str, system: str, conversation: Conversation) -> Fragment:
    turns = []
    for question, reply in conversation.examples:
        turns += [("user", question), ("assistant", reply)]
    turns.append(("user", conversation.prompt))
    if api == "gemini":
        contents = [
            {"role": "user" if role == "user" else "model", "parts": [{"text": text}]} for role, text in turns
        ]
        return {"contents": contents} | (
            {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        )
    if api == "chat" and system:
        turns.insert(0, ("system", system))
    kind = {"type": "message"} if api == "responses" else {}  # optional for OpenAI, but not for llama.cpp
    messages = [{**kind, "role": role, "content": text} for role, text in turns]
    body: Fragment = {"model": model, "input" if api == "responses" else "messages": messages}
    if system and api != "chat":
        body["instructions" if api == "responses" else "system"] = system
    return body


def _check_extra_body(paths: set[str], effort: Effort) -> bool | None:
    """Whether the model thinks, once the fields at `paths` are added to its request."""
    if reserved := paths & _RESERVED_FIELDS.keys():
        advice = _RESERVED_FIELDS[min(reserved)]
        raise Unsupported("extra_body", f"It holds a field that only the harness may set. {advice}")
    if not _names_any(paths, _EFFORT_FIELDS):
        return effort.thinking
    if effort.name is not None:
        raise Unsupported(
            "extra_body", f"It would override the effort '{effort.name}'. Set only one of them."
        )
    return None


def _check_refusals(
    model: ModelSettings, rules: Rules, effort: Effort, thinking: bool | None, sampled: bool
) -> None:
    switches = {
        "web_search": model.web_search,
        "structured": model.structured,
        "temperature": sampled,
        "thinking": thinking,
    }
    asked = {effort.name, effort.form, *(name for name, on in switches.items() if on)}
    for combination in rules.refuses or ():
        if asked.issuperset(parts := combination.split("+")):
            keys, words = zip(*(_FEATURES.get(p, ("efforts", f"effort '{p}'")) for p in parts), strict=True)
            raise Unsupported(
                keys[0],
                f"{model.id} rejects or ignores {' together with '.join(words)}. Remove the setting, "
                "or set refuses = [] on the model if you know that it works.",
            )


def _check_anthropic_sampling(vendor: Vendor, model: ModelSettings) -> None:
    if (version := vendor.headers.get("anthropic-version", "")) >= _FIRST_VERSION_WITHOUT_SAMPLING:
        raise Unsupported(
            "temperature",
            f"Version {version} of Anthropic's API takes no temperature, top_p or top_k. "
            f'Remove it, or set api_version = "2023-06-01" under [providers.{vendor.name}].',
        )
    if (model.temperature or 0) > 1:
        raise Unsupported("temperature", f"{model.id} takes a temperature from 0 to 1.")


def _offered(model: ModelSettings, rules: Rules, rule: str, key: str) -> Fragment:
    fragment: Fragment | None = getattr(rules, rule)
    if not fragment:
        message = (
            f"{model.id} is not known to have {_FEATURES[key][1]}. If it has, give the fields in {rule}."
        )
        raise Unsupported(key, message)
    return fragment


def _paths(fragment: Fragment, prefix: str = "") -> Iterator[str]:
    """The dotted path of every table and value."""
    for name, value in fragment.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from _paths(value, f"{prefix}{name}.")


def _names_any(paths: set[str], fields: set[str]) -> bool:
    return any(f".{path}".endswith(f".{field}") for path in paths for field in fields)


def _nested(path: str | None, value: Any) -> Any:
    for name in reversed((path or "").split(".")):
        value = {name: value}
    return value


def _filled(template: Any, values: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {name: _filled(part, values) for name, part in template.items()}
    if isinstance(template, list):
        return [_filled(part, values) for part in template]
    return values.get(template, template) if isinstance(template, str) else template


def _merge(body: Fragment, fragment: Fragment, key: str) -> None:
    """Add `fragment` to `body`, changing no value that is there."""
    for name, value in fragment.items():
        if isinstance(value, dict) and isinstance(body.setdefault(name, {}), dict):
            _merge(body[name], value, key)
        elif body.setdefault(name, value) != value:
            raise Unsupported(key, f"It would override '{name}', which another setting puts in the request.")
