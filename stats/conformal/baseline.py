"""What the known answers say alone, with no model: the bar that a model has to clear to be of any use."""

import numpy as np
import polars as pl

from stats.conformal.anchored import with_families
from stats.conformal.batches import Predictor, outward, support
from stats.conformal.linear import Effect, LinearModel
from stats.conformal.ranks import Floats, Rows


def no_model(table: pl.DataFrame) -> Predictor:
    """Full conformal intervals about the mean truth of the question's template and kind.

    A group is taken on the log scale if that promises narrower intervals. That choice and the origin use every
    truth in the table, so this serves to compare methods on known questions, not to answer new ones.
    """
    truth = pl.col("truth")
    table = with_families(table)
    terms = (
        table.with_columns(logged=_narrower_in_logs(table))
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


def _narrower_in_logs(table: pl.DataFrame) -> pl.Series:
    """Each row's group's better scale, from rough 95% intervals. A useless model can beat the worse one."""
    truth, centre = pl.col("truth"), pl.col("centre")
    has_peers = truth.count().over("family") > 1
    mean = pl.when(has_peers).then(truth.mean().over("family")).otherwise(truth.mean().over("kind_group"))
    reach = (truth - centre).abs().quantile(0.95, "higher").over("group")
    plain = table.with_columns(centre=mean).select(reach).to_series()
    logged = table.with_columns(truth.log()).with_columns(centre=mean).select(centre.exp() * reach.sinh())
    gain = (plain / logged.to_series()).log()
    narrower = (truth.min() > 0) & (pl.col("gain").mean() > 0)
    return table.with_columns(gain=gain).select(narrower.over("group").fill_null(False)).to_series()
