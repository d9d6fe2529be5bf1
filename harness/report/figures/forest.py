"""The forest plot: one arm's intervals as stated and as calibrated, question by question."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.report import wording
from harness.report.analysis import Analysis
from harness.report.figures import canvas

_MOST_UNKNOWN, _MOST_KNOWN = 30, 15
_LONG_QUESTION = 110
_NUMBERS = ("value", "lower", "upper", "calibrated_lower", "calibrated_upper", "truth")


def forest(analysis: Analysis) -> Figure | None:
    """The best arm's questions without a truth; if there are none, a spread of those with one."""
    rows = _chosen(analysis)
    if rows.is_empty():
        return None
    numbers = {name: canvas.drawable(rows[name]) for name in _NUMBERS}
    one_unit = rows.select("kind", "unit").n_unique() == 1
    if one_unit:
        unit = "Percent" if rows["kind"][0] == "percent" else rows["unit"][0] or "Value"
    else:
        unit, value = "% above or below the estimate", numbers["value"]
        size = np.where(value == 0, np.nan, abs(value))
        numbers = {name: 100 * (column - value) / size for name, column in numbers.items()}
    title = f"{canvas.short(rows['arm'][0], 60)}\n{canvas.short(unit, 40)}"
    figure, (axes,) = canvas.row_panels(_labels(rows), [title], legend=True, right=1.6)
    from_zero = [0] if one_unit and rows["kind"][0] == "percent" else []
    canvas.fit_axis(axes, "x", np.concatenate([from_zero, *numbers.values()]))
    y, bounded = np.arange(rows.height), ~rows["insufficient"].to_numpy()
    # An unbounded end runs to the edge of the plot.
    low = np.nan_to_num(numbers["calibrated_lower"], nan=axes.get_xlim()[0])
    high = np.nan_to_num(numbers["calibrated_upper"], nan=axes.get_xlim()[1])
    bounded &= np.isfinite(numbers["value"])
    axes.hlines(y[bounded], low[bounded], high[bounded], canvas.SKY, linewidth=7, alpha=0.6)
    axes.hlines(y, numbers["lower"], numbers["upper"], canvas.INK, linewidth=1.3)
    axes.plot(numbers["value"], y, "o", color=canvas.INK, ms=3.5)
    handles = [
        Line2D([], [], color=canvas.INK, marker="o", ms=3.5, label="as stated"),
        Line2D(
            [], [], color=canvas.SKY, linewidth=7, alpha=0.6, label="calibrated 95%", solid_capstyle="butt"
        ),
    ]
    if rows["truth"].count():
        handles += axes.plot(numbers["truth"], y, "x", color=canvas.VERMILION, mew=1.5, label="truth")
    bounds = rows.select("insufficient", "calibrated_lower", "calibrated_upper").rows()
    texts = ["too few known" if few else wording.span(a, b, wording.number) for few, a, b in bounds]
    canvas.label_rows(axes, texts, 1.03, "left")
    axes.annotate("Calibrated", (1.03, 1), (0, 6), xycoords="axes fraction", textcoords="offset points")
    canvas.legend_below(figure, handles)
    return figure


def _labels(rows: pl.DataFrame) -> list[str]:
    """The questions. Long ones lose the opening words that all share, to leave room for what differs."""
    texts: list[str] = rows.select(pl.coalesce("question", "question_id")).to_series().to_list()
    words = [text.split() for text in texts]
    shared = next((i for i, column in enumerate(zip(*words, strict=False)) if len(set(column)) > 1), 0)
    if not shared or max(map(len, texts)) < _LONG_QUESTION:
        return texts
    return [" ".join(["…", *question[shared:]]) for question in words]


def _chosen(analysis: Analysis) -> pl.DataFrame:
    answered = analysis.calibrated.drop_nulls("value")
    if (unknown := answered.filter(pl.col("truth").is_null())).height:
        answered = unknown
    preferred = pl.concat([analysis.ranking["arm"], analysis.arms["arm"]])
    arm = preferred.filter(preferred.is_in(answered["arm"].unique().implode())).head(1)
    rows = answered.filter(pl.col("arm").is_in(arm.implode()))
    if unknown.height or rows.is_empty():
        return rows.head(_MOST_UNKNOWN)
    # Questions of one unit can share an axis.
    sort = pl.struct("dataset", "kind", "unit")
    rows = rows.filter(sort.rank("dense").pipe(lambda group: group == group.mode().min()))
    return rows.sort("value", "question_id").gather_every(-(-rows.height // _MOST_KNOWN))
