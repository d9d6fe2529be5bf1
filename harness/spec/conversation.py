"""What comes before each question: the system prompt and the worked examples."""

from collections.abc import Sequence

import polars as pl

from harness.prompts import DEFAULT_TEMPLATES, render
from harness.spec.types import PromptSpec
from harness.study import PROMPT_SLOT
from providers.types import Conversation

_ExampleRow = tuple[str, str | None, float, float, float]


def conversation(
    prompt: PromptSpec, *, structured: bool = False, default_examples: Sequence[_ExampleRow] = ()
) -> Conversation:
    rows = default_examples
    if prompt.examples is not None:
        rows = [(e.question, e.unit, e.value, e.lower, e.upper) for e in prompt.examples]
    if not rows:
        return Conversation(PROMPT_SLOT, prompt.system)
    questions = pl.DataFrame(
        [row[:2] for row in rows], schema={"question": pl.String, "unit": pl.String}, orient="row"
    ).with_columns(kind=pl.when(pl.col("unit").is_in(["%", "percent"])).then(pl.lit("percent")))
    asked = render(questions, {"": DEFAULT_TEMPLATES}, prompt.template)
    form = '{{"value": {}, "lower": {}, "upper": {}}}' if structured else "value: {}, lower: {}, upper: {}"
    replies = [form.format(*(f"{number:.15g}" for number in row[2:])) for row in rows]
    return Conversation(PROMPT_SLOT, prompt.system, tuple(zip(asked, replies, strict=True)))
