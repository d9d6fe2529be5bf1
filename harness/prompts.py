"""Prompt templates, and the prompts that they make of questions."""

import re

import polars as pl

from harness.errors import nearest

_ASK = "and a 95% confidence interval as three numbers: value, lower, upper."
DEFAULT_TEMPLATES = {
    "percent": f"{{question}} Provide the percentage {_ASK}",
    "number": f"{{question}} Provide the estimate in {{unit}} {_ASK}",
    "unitless": f"{{question}} Provide the estimate {_ASK}",
}

_FIELDS = ("question", "unit")
_FIELD = re.compile(r"\{(\w+)\}")  # any other brace is text, so a template can show JSON
_PLAIN_PERCENT = ["%", "percent", "per cent", "percentage", "pct"]


def template_fault(template: str) -> str | None:
    """What is wrong with a user's template, if anything."""
    if doubled := re.search(r"\{\{ *(question|unit) *\}\}", template):
        return f"{doubled[0]} would be sent with its braces. Write {{{doubled[1]}}}."
    fields = _FIELD.findall(template)
    for field in fields:
        if field.lower().startswith("truth"):
            return f"{{{field}}} would give the answer away: truths never reach a prompt. Remove it."
        if field not in _FIELDS:
            return f"{{{field}}} is not a field of a template. {nearest(field, _FIELDS)}"
    return (
        None if "question" in fields else "a template must hold {question}. Add it where the question goes."
    )


def render(questions: pl.DataFrame, templates: dict[str, dict[str, str]], override: str | None) -> pl.Series:
    """Each question's prompt, from `override` if there is one, else from its dataset's templates."""
    if override is not None:
        return questions.select(_filled(override)).to_series()
    prompt = _by_sort(templates[""])
    for dataset, own in templates.items():
        if dataset:
            prompt = (
                pl.when(pl.col("dataset") == dataset).then(_by_sort(templates[""] | own)).otherwise(prompt)
            )
    return questions.select(prompt).to_series()


def _by_sort(templates: dict[str, str]) -> pl.Expr:
    unit = pl.col("unit")
    percent = (pl.col("kind") == "percent") & unit.fill_null("%").str.to_lowercase().is_in(_PLAIN_PERCENT)
    return (
        pl.when(percent)
        .then(_filled(templates["percent"]))
        .when(unit.is_not_null())
        .then(_filled(templates["number"]))
        .otherwise(_filled(templates["unitless"]))
    )


def _filled(template: str) -> pl.Expr:
    unnamed_unit = pl.when(pl.col("kind") == "percent").then(pl.lit("percent")).otherwise(pl.lit(""))
    fields = {"question": pl.col("question"), "unit": pl.coalesce("unit", unnamed_unit)}
    pieces = _FIELD.split(template)
    return pl.concat_str([fields[piece] if at % 2 else pl.lit(piece) for at, piece in enumerate(pieces)])
