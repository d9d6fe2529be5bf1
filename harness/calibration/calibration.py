"""A calibration: the answers that it rests on, the intervals that follow, and its saved form."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl

from harness import __version__
from harness.answers.load import AnswerSource, load_answers
from harness.answers.schema import ANSWER_SCHEMA
from harness.errors import InputError, nearest
from harness.outputs import write_file
from harness.study import Study
from harness.table_options import TableOptions
from stats import conformal

FORMAT = 1


class _Stamp(msgspec.Struct):
    format: int


class _Answer(msgspec.Struct):
    dataset: str
    arm: str
    model: str
    question_id: str
    question: str | None
    kind: str
    unit: str | None
    template: str | None
    min: float | None
    max: float | None
    truth: float | None
    value: float
    lower: float
    upper: float


class _Saved(_Stamp):
    written_by: str
    method: str
    level: float
    pool: bool
    study: Study | None
    answers: list[_Answer]


_SAVED_SCHEMA = {name: ANSWER_SCHEMA[name] for name in _Answer.__struct_fields__}


@dataclass(frozen=True, eq=False)
class Calibration:
    """Answers and the way to calibrate them. `study` says how they were asked; a plain table has none."""

    answers: pl.DataFrame
    method: str
    level: float
    pool: bool
    study: Study | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.method not in conformal.METHODS:
            raise InputError(f"There is no method '{self.method}'. {nearest(self.method, conformal.METHODS)}")
        if not 1e-6 <= self.level <= 1 - 1e-9:
            raise InputError(
                f"The level is {self.level:g}, but must lie between 0 and 1: write 0.95 for 95%."
            )

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per dataset, arm and question, as `stats.conformal.calibrate` describes."""
        return conformal.calibrate(self.answers, method=self.method, level=self.level, pool=self.pool)

    @cached_property
    def diagnostics(self) -> pl.DataFrame:
        """One row per dataset and arm, as `stats.conformal.diagnose` describes."""
        return conformal.diagnose(self.table)

    def save(self, path: str | Path) -> None:
        """Write the JSON file that `ask` takes. It holds questions, truths and settings, but no key."""
        rows = conformal.combine(self.answers).select(*_SAVED_SCHEMA).iter_rows()
        answers = [_Answer(*row) for row in rows]
        saved = _Saved(FORMAT, __version__, self.method, self.level, self.pool, self.study, answers)
        write_file(Path(path), msgspec.json.format(msgspec.json.encode(saved)))

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        """Read a file that `save` wrote."""
        try:
            content = Path(path).read_bytes()
            if (version := msgspec.json.decode(content, type=_Stamp).format) > FORMAT:
                raise InputError(f"{path} is in format {version}, from a newer elicit-harness. Upgrade it.")
            saved = msgspec.json.decode(content, type=_Saved)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(
                f"{path} cannot be read as a calibration ({error}). Make one with `harness calibrate RUN --save FILE`."
            ) from None
        rows = pl.DataFrame(list(map(msgspec.structs.astuple, saved.answers)), _SAVED_SCHEMA, orient="row")
        return cls(rows, saved.method, saved.level, saved.pool, saved.study)


def calibrate(
    source: AnswerSource,
    *,
    method: str = "anchored",
    level: float = 0.95,
    pool: bool = False,
    options: TableOptions | None = None,
) -> Calibration:
    """Calibrate a run, or a table of answers, on its questions that have a truth. Makes no call.

    Each dataset and arm is calibrated apart; `pool` first combines the arms. `options` says how to read a
    table from another tool. The intervals are in the result's `table`, and how far to trust them in its
    `diagnostics`.
    """
    answers = load_answers(source, options)
    if answers.table.is_empty():
        raise InputError(f"{answers.name} has no answers yet. Get some with `harness run`.")
    return Calibration(answers.table, method, level, pool, answers.study, answers.notes)


def chosen(table: pl.DataFrame, column: str, name: str | None) -> pl.DataFrame:
    """The rows of the dataset or arm that the user named, or all of them."""
    if name is None:
        return table
    if name not in table[column]:
        raise InputError(f"There is no {column} '{name}'. {nearest(name, table[column].unique())}")
    return table.filter(pl.col(column) == name)
