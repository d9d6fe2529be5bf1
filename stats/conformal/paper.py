"""The paper's method: split conformal prediction with the score |truth - value| / width."""

import numpy as np
import polars as pl

from stats.conformal.batches import Predictor, outward
from stats.conformal.ranks import Floats, Rows, quantile


def paper(table: pl.DataFrame) -> Predictor:
    """value +/- q * width, unclipped. An answer of zero width scores 0 if it is exact, else infinity."""
    value = table["value"].to_numpy()
    width = (table["upper"] - table["lower"]).to_numpy()
    error = abs(table["truth"].to_numpy() - value)
    with np.errstate(all="ignore"):
        scores = np.where(error == 0, 0, error / width)

    def predict(known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        rows = known if new is None else new
        q = quantile(scores[known], level, leave_one_out=new is None)
        with np.errstate(all="ignore"):
            reach = np.where(np.isinf(q), np.inf, q * width[rows])
        return outward(value[rows] - reach, value[rows] + reach)

    return predict
