"""The default method: learn each template's offset, and how far to trust differences between subgroups."""

import numpy as np
import polars as pl

from stats.conformal.batches import Predictor, outward, support
from stats.conformal.linear import Effect, LinearModel
from stats.conformal.ranks import Floats, Rows


def anchored(table: pl.DataFrame) -> Predictor:
    """Full conformal intervals about a centre shrunk towards the template's median, clipped to the support.

    No truth enters the centres, scales or features, so known and new questions are treated alike.
    """
    value = pl.col("value")
    magnitude = (
        pl.when(pl.col("kind") == "percent").then((value * (100 - value)).abs().sqrt()).otherwise(value.abs())
    )
    stated = (pl.col("upper") - pl.col("lower") + 0.25 * magnitude) / 1.5
    scale = pl.col("scale")
    usable = pl.when(scale > 0).then(scale)
    terms = (
        with_families(table)
        .with_columns(
            anchor=value.median().over("family"), scale=(stated + stated.median().over("family")) / 2
        )
        .with_columns(scale=usable.fill_null(usable.median().over("kind_group")).fill_null(1))
        .with_columns(typical=scale.median().over("family"), deviation=value - pl.col("anchor"))
    )
    deviation = terms["deviation"].to_numpy()
    centre, noise = terms["anchor"].to_numpy() + 0.75 * deviation, terms["scale"].to_numpy() / 3
    family, kind = (terms[name].to_numpy().astype(np.intp) for name in ("family", "kind_group"))
    offset, slope = 0.5**0.5 / 3 * terms["typical"].to_numpy() / noise, 0.1**0.5 * deviation / noise
    model = LinearModel(
        (table["truth"].to_numpy() - centre) / noise,
        [Effect(offset, family), Effect(slope, family), Effect(slope, kind)],
    )
    least, most = support(table)

    def predict(known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        rows = known if new is None else new
        lower, upper = outward(*(centre[rows] + noise[rows] * end for end in model.bounds(known, new, level)))
        return lower.clip(least[rows], most[rows]), upper.clip(least[rows], most[rows])

    return predict


def with_families(table: pl.DataFrame) -> pl.DataFrame:
    """Number each group's kinds, and its families: the questions that share a template, kind and unit.

    A question with no template is a family of its own.
    """
    numbered = table.with_row_index("row").with_columns(
        family=pl.when(pl.col("template").is_null())
        .then("row")
        .otherwise(pl.col("row").min().over("group", "kind", "unit", "template")),
        kind_group=pl.col("row").min().over("group", "kind"),
    )
    return numbered.drop("row")
