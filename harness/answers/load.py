"""One way in for every analysis: a run folder, its spec, a table file or a data frame."""

from pathlib import Path

import polars as pl

from harness.answers.external import read_answers
from harness.answers.schema import Answers
from harness.table_options import TableOptions

AnswerSource = str | Path | pl.DataFrame | Answers


def load_answers(source: AnswerSource, options: TableOptions | None = None) -> Answers:
    """The answers of a run, finished or not, or of any table with value, lower and upper columns."""
    if isinstance(source, Answers):
        return source
    options = options or TableOptions()
    if isinstance(source, pl.DataFrame):
        return Answers(read_answers(source, options), "answers")
    path = Path(source)
    return Answers(read_answers(path, options), path.stem)
