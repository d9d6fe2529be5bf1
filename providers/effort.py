"""A reasoning effort in the form that a model takes, and an output cap with room for it."""

from typing import Any

from msgspec import Struct

from providers.catalog import Vendor
from providers.settings import Fragment, ModelSettings, Rules
from providers.types import Unsupported

_PAPER_BUDGETS = {"low": 2_000, "medium": 8_000, "high": 16_000}
_ANSWER_ROOM = 4_000
_LEVEL_CAPS = {"minimal": 8_000, "low": 16_000, "xhigh": 64_000, "max": 64_000}
_THINKING_CAP = 32_000
_LEAST_BUDGET = {"messages": 1_024}
_LEAST_CAP = {"responses": 16}


class Effort(Struct, frozen=True):
    """`fragment` goes into the request, with `values` in place of its placeholders."""

    name: str | None
    form: str | None  # level, budget or cap; None for "none" and for the vendor's default
    thinking: bool | None
    cap: int
    fragment: Fragment = {}
    values: dict[str, Any] = {}


def resolve_effort(vendor: Vendor, model: ModelSettings, rules: Rules, name: str | None) -> Effort:
    """Effort `name` for a model that follows `rules`. Raises Unsupported."""
    form = rules.effort_as or ("budget" if model.thinking_budgets else "level")
    budgets = _PAPER_BUDGETS | model.thinking_budgets
    levels = list(rules.levels or ())
    if form != "level":
        levels = ["none"] * ("none" in levels and form == "budget") + list(budgets)
    _check_names(model, form, levels, name)

    if name is None:
        usual = {True: _THINKING_CAP, False: _ANSWER_ROOM, None: rules.default_cap or _ANSWER_ROOM}
        return Effort(None, None, rules.thinks, _cap(vendor, model, rules, None, usual[rules.thinks]))
    if name == "none":
        never_thinks = levels == ["none"] and rules.thinks is False
        fragment = {} if never_thinks else rules.no_thinking_body or {}
        return Effort(name, None, False, _cap(vendor, model, rules, name, _ANSWER_ROOM), fragment)
    if form == "cap":
        if rules.thinks is False:
            raise Unsupported(
                "effort_as", f"{model.id} does not think unasked, so a cap cannot be its effort."
            )
        return Effort(name, form, rules.thinks, _cap(vendor, model, rules, name, budgets[name]))
    if form == "budget":
        return _budgeted(vendor, model, rules, name, budgets[name])
    if "$effort" not in str(rules.effort_body).lower():
        raise Unsupported("effort_body", 'It must hold "$effort" where the level goes.')
    cap = _cap(vendor, model, rules, name, _LEVEL_CAPS.get(name, _THINKING_CAP))
    return Effort(name, form, True, cap, rules.effort_body or {}, {"$effort": name, "$EFFORT": name.upper()})


def _check_names(model: ModelSettings, form: str, levels: list[str], name: str | None) -> None:
    def lacks(effort: str) -> str:
        return f"{model.id} is not known to have effort '{effort}'. Choose from: {', '.join(levels)}."

    if model.thinking_budgets and (form == "level" or "none" in model.thinking_budgets):
        raise Unsupported(
            "thinking_budgets", 'A budget has no use with effort "none" or effort_as = "level".'
        )
    if name is not None and name not in levels:
        key = "levels" if form == "level" or name == "none" else "thinking_budgets"
        advice = f"Only if you know that it is not ignored or run as another, add it to the model's {key}."
        raise Unsupported("efforts", f"{lacks(name)} {advice}")
    if isinstance(model.max_output_tokens, dict) and (unknown := model.max_output_tokens.keys() - levels):
        raise Unsupported("max_output_tokens", lacks(min(unknown)))


def _budgeted(vendor: Vendor, model: ModelSettings, rules: Rules, name: str, budget: int) -> Effort:
    if "$budget" not in str(rules.budget_body):
        raise Unsupported(
            "thinking_budgets",
            f"{model.id} is not known to take a thinking budget. To limit thinking and answer together, set "
            'max_output_tokens; or give the fields in budget_body, with "$budget" for the number.',
        )
    if budget < (least := _LEAST_BUDGET.get(vendor.api, 1)):
        raise Unsupported("thinking_budgets", f"{model.id} takes no budget under {least:,} tokens.")
    cap = _cap(vendor, model, rules, name, budget + _ANSWER_ROOM)
    if cap <= budget:
        raise Unsupported(
            "max_output_tokens" if model.max_output_tokens else "thinking_budgets",
            f"At effort '{name}', a thinking budget of {budget:,} leaves no room for an answer under an "
            f"output cap of {cap:,}. Raise max_output_tokens or lower thinking_budgets.",
        )
    return Effort(name, "budget", True, cap, rules.budget_body or {}, {"$budget": budget})


def _cap(vendor: Vendor, model: ModelSettings, rules: Rules, name: str | None, default: int) -> int:
    stated = model.max_output_tokens
    if isinstance(stated, dict):
        if stated and name is None:
            raise Unsupported("max_output_tokens", "A cap per effort needs efforts. Give one number instead.")
        stated = stated.get(name or "")
    if stated is None:
        return min(default, rules.output_limit or default)
    if stated > (rules.output_limit or stated):
        raise Unsupported("max_output_tokens", f"{model.id} gives at most {rules.output_limit:,} tokens.")
    if stated < (least := _LEAST_CAP.get(vendor.api, 1)):
        raise Unsupported("max_output_tokens", f"{model.id} takes no cap under {least} tokens.")
    return stated
