"""Question files: a user's own, and those that the product writes."""

import re
from difflib import SequenceMatcher
from pathlib import Path

import polars as pl

from harness.answers.schema import ANSWER_SCHEMA
from harness.errors import InputError
from harness.questions import columns
from harness.questions.schema import QUESTION_SCHEMA
from harness.tables.headers import key
from harness.tables.read import Table, as_table
from harness.tables.table import quoted
from harness.tables.write import write_table

HEADERS = (*QUESTION_SCHEMA, "id")

_LONG_FORMS = {"minimum": "min", "maximum": "max", "ids": "id"}
_OURS = {key(name) for name in (*ANSWER_SCHEMA, "id")}


def read_questions(source: str | Path | pl.DataFrame, *, dataset: str | None = None) -> pl.DataFrame:
    """A checked question table: QUESTION_SCHEMA, then the user's other columns as text.

    Rows that name no dataset get `dataset`, or else the file's stem. A blank `min` or `max` is the kind's
    default, and an infinite one is unbounded. Another column that has the name of one in the answers table
    gets the prefix `user_`. Raises InputError, with the row, for anything in doubt.
    """
    table = as_table(source, expect=HEADERS)
    table = columns.with_synonyms(table.aliased({"question_id": table.find("id")} if "id" in table else {}))
    others = other_columns(table)
    if "question" not in table:
        raise InputError(
            f"{table.source}: there is no column 'question'. Write that header above the questions' texts. "
            f"The columns are {', '.join(map(quoted, table.names[:40]))}."
        )
    if not len(table):
        raise InputError(f"{table.source}: there are no questions under the header.")
    frame = columns.stated(table)
    table.refuse(frame["question"].is_null(), "the question is blank. Write its text, or remove the row.")
    table.refuse_cells(
        "unit",
        frame["truth"].is_null() & frame["unit"].str.contains(r"^[-+]?\d[\d.,]*%?$"),
        "is a number, and the row has no truth. If it is the truth, move it to that column. If not, use words.",
    )
    columns.refuse_respelled(frame["dataset"], table)
    stem = "questions" if isinstance(source, pl.DataFrame) else Path(source).stem
    frame = columns.identified(frame.with_columns(pl.col("dataset").fill_null(dataset or stem)))
    refuse_repeated(frame, "question", table, "Remove one, or reword it to say how they differ.")
    refuse_repeated(frame, "question_id", table, "Give each question its own id.")
    table.refuse_cells("truth", columns.seeming_fractions(frame), columns.FRACTION_CURE)
    kept = [table.aliased({name: name}).text(name).alias(_free_name(name, table)) for name in others]
    return columns.resolved(frame, table).hstack(kept)


def write_questions(frame: pl.DataFrame, path: str | Path) -> None:
    """Write a checked question table so that `read_questions` gives it back exactly."""
    percent = pl.col("kind") == "percent"
    explicit = frame.with_columns(
        pl.col("min").fill_null(pl.when(percent).then(-float("inf"))),
        pl.col("max").fill_null(pl.when(percent).then(float("inf"))),
    )
    write_table(explicit.rename({"question_id": "id"}), path)


def other_columns(table: Table) -> list[str]:
    """The headers that are not ours. One that is nearly a column of ours that the table lacks is refused."""
    used = {table.find(name) for name in QUESTION_SCHEMA}
    others = [name for name in table.names if name not in used]
    absent = [name for name in sorted(HEADERS) if name not in table and name not in table.aliases]
    for name in others:
        for ours in absent:
            if _nearly(name, ours):
                raise InputError(
                    f"{table.source}: the column '{name}' would be ignored. If it is '{ours}', give it "
                    f"exactly that header. If not, rename it, or add an empty column '{ours}'."
                )
    return others


def refuse_repeated(frame: pl.DataFrame, name: str, table: Table, cure: str) -> None:
    """Refuse two rows of one dataset that have the same value in the column `name`."""
    if frame[name].n_unique() == len(frame):
        return

    def message(at: int) -> str:
        same = frame["dataset"].eq_missing(frame["dataset"][at]) & (frame[name] == frame[name][at])
        what = "id" if name == "question_id" else name
        return f"the {what} {quoted(frame[name][at])} is also in {table.row(same.arg_true()[0])}. {cure}"

    table.refuse(frame.select(~pl.struct("dataset", name).is_first_distinct()).to_series(), message)


def _nearly(header: str, ours: str) -> bool:
    """A typo, a plural, or our name with a note in brackets, as in "Truth (millions)"."""
    theirs, wanted = key(re.sub(r"[(\[%].*", "", header[:100], flags=re.DOTALL)), key(ours)
    if sorted(_LONG_FORMS.get(theirs, theirs)) == sorted(wanted):
        return True
    if len(wanted) <= 3 or ours == "published":  # too near to words in common use, such as "publisher"
        return False
    return abs(len(theirs) - len(wanted)) <= 2 and SequenceMatcher(None, theirs, wanted).ratio() >= 0.8


def _free_name(name: str, table: Table) -> str:
    if key(name) not in _OURS:
        return name
    name = f"user_{name}"
    while name in table.names:
        name = f"user_{name}"
    return name
