"""The answers table, which every analysis starts from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from harness.questions.schema import QUESTION_SCHEMA
from harness.study import Study

# Never null: dataset, question_id, arm, model, web_search, repeat, outcome, kind.
# value, lower and upper are finite, with lower <= upper, where outcome is "ok", and null elsewhere.
_COLUMNS: dict[str, Any] = {
    "dataset": pl.String,
    "question_id": pl.String,
    "arm": pl.String,
    "model": pl.String,
    "effort": pl.String,  # null: the vendor's default; "none": a non-thinking control
    "web_search": pl.Boolean,
    "repeat": pl.Int64,
    "outcome": pl.String,  # ok | declined | truncated | unreadable | failed
    "reason": pl.String,
    "value": pl.Float64,
    "lower": pl.Float64,
    "upper": pl.Float64,
    **QUESTION_SCHEMA,  # dataset and question_id keep their places above
    "text": pl.String,
    "served_model": pl.String,
    "input_tokens": pl.Int64,
    "output_tokens": pl.Int64,
    "reasoning_tokens": pl.Int64,
    "searches": pl.Int64,
    "excess_searches": pl.Int64,  # past the cap, where the vendor could not enforce it
    "sources": pl.String,  # URLs, separated by spaces
    "cost_usd": pl.Float64,  # null: the price is unknown
    "latency_s": pl.Float64,
    "variant": pl.String,  # what else sets the arm apart (prompt, temperature...); null if nothing does
    "model_family": pl.String,
    "model_size": pl.Float64,  # orders the models of one family; larger is bigger
    "thinking": pl.Boolean,  # null: not known
}
ANSWER_SCHEMA = pl.Schema(_COLUMNS)


@dataclass(frozen=True)
class Answers:
    """An answers table and where it came from. What follows `name` is known only for a run."""

    table: pl.DataFrame
    name: str
    folder: Path | None = None
    study: Study | None = None
    spec_text: str | None = None
    planned_calls: int | None = None
    spent_usd: float | None = None  # every billed attempt with a known price, unused answers included
    notes: tuple[str, ...] = ()  # what a reader must be told, such as damaged lines in the log

    @property
    def seed(self) -> int:
        return self.study.seed if self.study else 0
