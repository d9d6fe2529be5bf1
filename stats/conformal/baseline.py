"""What the known answers say alone, with no model: the bar that a model has to clear to be of any use."""

import numpy as np
import polars as pl

from stats.conformal.anchored import with_families
from stats.conformal.batches import Predictor, outward, support
from stats.conformal.linear import Effect, LinearModel
from stats.conformal.ranks import Floats, Rows


def no_model(table: pl.DataFrame, *, logs: bool = True) -> Predictor:
    """Full conformal intervals about the mean truth of the question's template and kind.

    With `logs`, groups whose truths are all positive are taken on the log scale. That and the origin use
    every truth in the table, so this is for comparing methods on known questions, not for new ones.
    """
    truth = pl.col("truth")
    terms = (
        with_families(table)
        .with_columns(logged=(truth.min() > 0).over("group").fill_null(False) & logs)
        .with_columns(truth=pl.when("logged").then(truth.log()).otherwise(truth))
        .with_columns(origin=truth.median().over("kind_group"))
    )
    logged, origin = terms["logged"].to_numpy(), terms["origin"].to_numpy()
    model = LinearModel(
        terms["truth"].to_numpy() - origin,
        [
            Effect(np.full((table.height, 1), spread), terms[name].to_numpy().astype(np.intp))
            for name, spread in (("family", 3.0), ("kind_group", 10.0))
        ],
    )
    least, most = support(table)

    def predict(known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        rows = known if new is None else new
        ends = [origin[rows] + end for end in model.bounds(known, new, level)]
        with np.errstate(over="ignore"):
            lower, upper = outward(*(np.where(logged[rows], np.exp(end), end) for end in ends))
        return lower.clip(least[rows], most[rows]), upper.clip(least[rows], most[rows])

    return predict
