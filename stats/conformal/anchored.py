"""The default method: learn each template's offset, and how far to trust differences between subgroups.

docs/calibration.md states the model. No truth enters its centres, scales or features, so it treats known and
new questions alike, and its constants bear on the width of the intervals but not on their coverage.
"""

import numpy as np
import polars as pl

from stats.conformal.batches import Predictor, outward, support
from stats.conformal.combining import ESTIMATE, MEMBERS
from stats.conformal.linear import Effect, LinearModel
from stats.conformal.ranks import Floats, Rows

_SLIP = 100  # an answer this many times smaller than its template's median is taken for a slip of unit
_HUGE = 1e100  # numbers are held within this and scales above its inverse, so that nothing overflows


def anchored(table: pl.DataFrame) -> Predictor:
    """Full conformal intervals about a centre drawn towards the template's median, clipped to the support."""
    table = table.with_columns(pl.col(*ESTIMATE, "truth").clip(-_HUGE, _HUGE))
    terms = _terms(with_families(table))
    value, scale, doubted = (terms[name].to_numpy() for name in ("value", "scale", "doubted"))
    group, kind, family = (
        terms[name].to_numpy().astype(np.intp) for name in ("group", "kind_group", "family")
    )
    centre, noise = value - 0.5 * doubted, np.hypot(scale / 3, 0.3 * doubted)
    dissents = np.nan_to_num((table.select("value", MEMBERS).to_numpy().T[1:] - value).clip(-scale, scale))
    effects = [  # each feature is multiplied by the prior standard deviation of its coefficient
        (family, [0.5**0.5 * scale / 3, 0.1**0.5 * doubted]),
        (kind, [0.3**0.5 * doubted]),
        (group, list(0.06**0.5 * dissents)),
    ]
    model = LinearModel(
        (table["truth"].to_numpy() - centre) / noise,
        [Effect((np.array(features) / noise).T, shared) for shared, features in effects if features],
    )
    least, most = support(table)

    def predict(known: Rows, new: Rows | None, level: float) -> tuple[Floats, Floats]:
        rows = known if new is None else new
        lower, upper = outward(*(centre[rows] + noise[rows] * end for end in model.bounds(known, new, level)))
        return lower.clip(least[rows], most[rows]), upper.clip(least[rows], most[rows])

    return predict


def _terms(table: pl.DataFrame) -> pl.DataFrame:
    """Add `scale`, the expected size of an error, and `doubted`, the part of a deviation that may be noise.

    Deviations from the family's median are doubted where they are small beside the stated widths, and
    believed where the subgroups plainly differ.
    """
    value, stated, typical, deviation, doubt = map(
        pl.col, ("value", "stated", "typical", "deviation", "doubt")
    )
    percent = pl.col("kind") == "percent"
    magnitude = pl.when(percent).then(value.abs().sqrt() * (100 - value).abs().sqrt()).otherwise(value.abs())
    usable = pl.when(stated > 1 / _HUGE).then(stated)
    contrast = deviation.abs().median().over("family") / typical
    slipped = value.abs() * _SLIP < (value - deviation).abs()
    return (
        table.with_columns(stated=(pl.col("upper") - pl.col("lower") + 0.25 * magnitude) / 1.5)
        .with_columns(stated=usable.fill_null(usable.median().over("kind_group")).fill_null(1))
        .with_columns(typical=stated.median().over("family"), deviation=value - value.median().over("family"))
        .with_columns(doubt=pl.when(slipped).then(1).otherwise(1 / (1 + (contrast / 0.4) ** 4)))
        .with_columns(scale=stated + 0.5 * doubt * (typical - stated), doubted=doubt * deviation)
    )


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
