"""How to read an answers table that another tool, or a person, made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TableOptions:
    """
    columns: our name to the table's, as in {"value": "estimate"}; "" ignores the table's own column.
    arm_columns: the columns that together define an arm.
    where: keep the rows whose column holds one of the values.
    questions: a question table that supplies texts, truths and templates, by id or else by text.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    arm_columns: Sequence[str] = ()
    where: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    questions: str | Path | None = None
