"""One way in for every analysis: a run folder, its spec, a table file or a data frame."""

from pathlib import Path

import polars as pl

from harness.answers.external import read_answers
from harness.answers.schema import Answers
from harness.errors import InputError
from harness.outputs import refuse_overwriting
from harness.table_options import TableOptions
from harness.tables.write import check_destination, write_table

AnswerSource = str | Path | pl.DataFrame | Answers


def load_answers(source: AnswerSource, options: TableOptions | None = None) -> Answers:
    """The answers of a run, finished or not, or of any table with value, lower and upper columns."""
    if isinstance(source, Answers):
        return source
    options = options or TableOptions()
    if isinstance(source, pl.DataFrame):
        return Answers(read_answers(source, options), "answers")
    path = Path(source)
    if path.is_dir() or path.suffix.lower() == ".toml":
        from harness.answers.from_log import read_run

        if options != TableOptions():
            raise InputError(
                f"{path} is a run, and the options for reading a table do not apply. Export it first."
            )
        return read_run(path)
    return Answers(read_answers(path, options), path.stem)


def export(run: str | Path, out: str | Path) -> Answers:
    """Write the answers table of `run` to a .csv, .tsv, .parquet or .jsonl file, which may not be an input."""
    out = Path(out)
    check_destination(out)
    answers = load_answers(run)
    refuse_overwriting([out], [Path(run)], answers)
    write_table(answers.table, out)
    return answers
