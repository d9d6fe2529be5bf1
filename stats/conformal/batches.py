"""Groups of the same shape, stacked, so that thousands of groups or splits cost a few array operations."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import polars as pl

from stats.conformal.combining import ESTIMATE, GROUP
from stats.conformal.ranks import Floats, Rows

_ROWS_AT_ONCE = 50_000


class Predictor(Protocol):
    """A calibration method, made ready for one table."""

    def __call__(self, known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        """The bounds of the rows `new`, each line calibrated on the same line of `known`.

        Without `new`, the bounds of each known row from the others. There must be enough for `level`.
        """


def arrange(combined: pl.DataFrame) -> pl.DataFrame:
    """The answered rows by group, known ones first, in an order that depends on their content alone."""
    order = [*GROUP, pl.col("truth").is_null(), *ESTIMATE, "question_id"]
    return combined.drop_nulls("value").sort(order).with_columns(group=pl.struct(GROUP).rle_id())


def batches(arranged: pl.DataFrame, copies: int = 1) -> Iterator[tuple[Rows, Rows]]:
    """Row numbers of known and of unknown questions, a line per group; few enough to hold `copies` of."""
    shapes = (
        arranged.with_row_index("start")
        .group_by("group", maintain_order=True)
        .agg(pl.col("start").first(), size=pl.len(), known=pl.col("truth").count())
        .group_by("size", "known")
        .agg("start")
    )
    for size, known, starts in shapes.iter_rows():
        step = max(1, _ROWS_AT_ONCE // (size * copies))
        for first in range(0, len(starts), step):
            rows = np.array(starts[first : first + step], dtype=np.intp)[:, None] + np.arange(size)
            yield rows[:, :known], rows[:, known:]


def support(table: pl.DataFrame) -> tuple[Floats, Floats]:
    return table["min"].fill_null(-np.inf).to_numpy(), table["max"].fill_null(np.inf).to_numpy()


def outward(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The bounds moved past their rounding error, so that a truth that ties with a bound is covered."""
    slack = np.where(lower < upper, 1e-13 * np.maximum(abs(lower), abs(upper)), 0)
    return lower - slack, upper + slack
