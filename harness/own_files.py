"""Knowing the product's own files when they are given in place of a table or a run."""

import re
from pathlib import Path

from harness.errors import InputError

_STAMP = rb'\{\s*"format": ?\d+,\s*'
_WRITTEN_BY = _STAMP + rb'"written_by": ?"[^"]*",\s*'
_FOLDER = "Give the folder that holds it."
_SOURCE = "Give the run or the answers table that it was made from."
_STARTS = {
    _WRITTEN_BY + rb'"method"': (
        'a saved calibration, which is for `harness ask "QUESTION" --calibration FILE`. '
        f"For any other command: {_SOURCE.lower()}"
    ),
    _WRITTEN_BY + rb'"study"|\{"progress":\{"arms"': f"one of a run's own records. {_FOLDER}",
    rb'\{"type":"(?:answer|failure|batch_intent)","time"': f"a run's log. {_FOLDER}",
    _STAMP + rb'"method"|(?:#|//) Priors from elicit-harness': f"a file from `harness priors`. {_SOURCE}",
    rb'(?s)\s*+<!doctype html>.{,400}content="elicit-harness ': f"a page from `harness report`. {_SOURCE}",
    rb"dataset[,\t]arm[,\t]model[,\t]n_questions": f"a table from `calibrate --diagnostics`. {_SOURCE}",
}
_HEAD_BYTES = 500
_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def refuse_own_file(content: bytes, source: object) -> None:
    """Raise InputError, saying what `source` is and what to give instead, if it starts as one of ours."""
    for start, what in _STARTS.items():
        if re.match(start, content):
            raise InputError(f"{source}: this is {what}")


def refuse_as_run(path: Path) -> None:
    """Raise InputError if `path`, which should be a spec or a run folder, is a table or a file of ours."""
    try:
        with path.open("rb") as file:
            refuse_own_file(file.read(_HEAD_BYTES), path)
    except OSError:
        return  # a folder, or a fault that the command's own reader explains
    if path.suffix.lower() in _TABLES:
        raise InputError(
            f"{path}: this is a table, not a spec or a run. Give answers to `harness report`, `calibrate` or "
            "`priors`. Name questions in a spec, under [[questions]]; `harness init` writes one."
        )
