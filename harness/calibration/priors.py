"""Priors for the questions that have no truth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from harness.answers.load import AnswerSource
from harness.calibration.calibration import Calibration, calibrate, chosen
from harness.errors import InputError, nearest
from harness.table_options import TableOptions


@dataclass(frozen=True, eq=False)
class Priors:
    """`table` has a row for each question without a truth, as `stats.priors.fit_priors` describes.

    Its `key` is the question's id or, where datasets share that id, dataset/id.
    """

    table: pl.DataFrame
    calibration: Calibration

    @property
    def fitted(self) -> pl.DataFrame:
        return self.table.filter(pl.col("no_prior").is_null())

    @property
    def skipped(self) -> pl.DataFrame:
        """The questions left without a prior; `no_prior` says why."""
        return self.table.filter(pl.col("no_prior").is_not_null())

    @cached_property
    def distributions(self) -> dict[str, Any]:
        """Frozen scipy distributions by `key`, each in its question's own unit."""
        from stats.priors import frozen

        return {prior["key"]: frozen(prior) for prior in self.fitted.iter_rows(named=True)}

    def code(self, language: str) -> str:
        """The priors as the text of a "pymc", "stan" or "json" file."""
        from harness.calibration.code import WRITERS

        if language not in WRITERS:
            raise InputError(f"There is no format '{language}'. {nearest(language, WRITERS)}")
        return WRITERS[language](self)


def fit_priors(
    source: AnswerSource,
    *,
    method: str = "anchored",
    level: float = 0.95,
    pool: bool = False,
    arm: str | None = None,
    options: TableOptions | None = None,
) -> Priors:
    """For each question without a truth, a distribution with mass `level` inside its calibrated interval.

    Where several arms answered, `pool` combines them or `arm` names one. The coverage guarantee is the
    interval's: the shape around it is a convention.
    """
    from stats import priors  # scipy is slow to import

    if pool and arm is not None:
        raise InputError("--pool and --arm contradict each other. Give one of them.")
    calibration = calibrate(source, method=method, level=level, pool=pool, options=options)
    calibration = replace(calibration, answers=chosen(calibration.answers, "arm", arm))
    unknown = calibration.table.filter(pl.col("truth").is_null())
    if unknown.is_empty():
        raise InputError("Every question has a truth. Leave it blank for the questions that need a prior.")
    if unknown.select("dataset", "question_id").is_duplicated().any():
        raise InputError(
            "Several arms answered. Combine them with --pool, or name one with --arm. "
            + nearest("", unknown["arm"].unique())
        )
    name = pl.col("question_id")
    key = pl.when(name.is_duplicated()).then(pl.format("{}/{}", "dataset", name)).otherwise(name)
    return Priors(priors.fit_priors(unknown.with_columns(key=key)), calibration)
