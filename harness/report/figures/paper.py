"""The paper's Figures 1 to 3."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.report import wording
from harness.report.analysis import Analysis
from harness.report.figures import canvas
from stats.metrics import STATED_LEVEL

_SPREADS = {"nll_binomial": "NLL, binomial", "nll_gaussian": "NLL, Gaussian", "sharpness": "Width ÷ |value|"}


def accuracy_and_sharpness(analysis: Analysis) -> Figure | None:
    """Figure 1: the median and quartiles of NLL, each family apart, and of relative sharpness."""
    arms = _shown(analysis, analysis.arms.filter(pl.col("valid") > 0))
    if not (names := [name for name in _SPREADS if arms[name].count()]):
        return None
    efforts = arms.sort("effort_rank", "effort")["effort"].unique(maintain_order=True).to_list()
    by_effort = 1 < len(efforts) <= len(canvas.PALETTE)
    figure, panels = canvas.row_panels(arms["arm"].to_list(), [_SPREADS[n] for n in names], legend=by_effort)
    arms = arms.with_row_index("row")
    for axes, name in zip(panels, names, strict=True):
        handles = [
            _ranges(axes, arms.filter(pl.col("effort").eq_missing(effort) | (not by_effort)), name, i)
            for i, effort in enumerate(efforts if by_effort else [None])
        ]
        _fit(axes, arms, name)
    if by_effort:
        for handle, effort in zip(handles, efforts, strict=True):
            handle.set_label(f"effort {canvas.short(effort or 'not set')[:16]}")
        canvas.legend_below(figure, handles)
    return figure


def coverage(analysis: Analysis) -> Figure | None:
    """Figure 2: coverage as stated, with its interval, and after each method of calibration."""
    arms = _shown(analysis, analysis.arms.drop_nulls("coverage")).with_row_index("row")
    if arms.is_empty():
        return None
    marks = pl.when(pl.col("under_15") > 0).then(pl.lit(" *")).otherwise(pl.lit(""))
    labels = arms.select(pl.col("arm") + marks).to_series().to_list()
    figure, (axes,) = canvas.row_panels(labels, ["Truths inside the 95% interval"], legend=True)
    axes.axvline(STATED_LEVEL, color=canvas.INK, linewidth=0.8, linestyle="--")
    handles = [_ranges(axes, arms, "coverage", 1, ("_lower", "_upper"))]
    handles[0].set_label("as stated")
    for method, shift, look in (("anchored", -0.13, "o"), ("paper", 0.13, "^")):
        if (values := arms[f"{method}_coverage"]).count():
            colour = canvas.BLUE if method == "anchored" else canvas.GREEN
            rows = arms["row"].to_numpy() + shift
            handles += axes.plot(
                canvas.drawable(values), rows, look, color=colour, label=f"calibrated: {method}"
            )
    _share_axis(axes, [0, 0.25, 0.5, 0.75, STATED_LEVEL])
    canvas.legend_below(figure, handles)
    return figure


def by_effort(analysis: Analysis) -> Figure | None:
    """Figure 3: NLL, coverage and sharpness of the thinking models, pooled by effort."""
    tests = analysis.effort_tests.filter(test="Kruskal-Wallis", group="pooled").head(3)
    if tests.is_empty():
        return None
    efforts = analysis.by_effort.head(canvas.MOST_ROWS).with_row_index("row")
    titles = [
        f"{title}\nH = {wording.number(statistic)}, {wording.p_equals(p)}"
        for title, (statistic, p) in zip(
            ("NLL", "Raw coverage", _SPREADS["sharpness"]), tests.select("statistic", "p").rows(), strict=True
        )
    ]
    figure, (nll, covered, sharpness) = canvas.row_panels(efforts["effort"].to_list(), titles)
    for axes, name in ((nll, "nll"), (sharpness, "sharpness")):
        _ranges(axes, efforts, name, 0)
        _fit(axes, efforts, name)
    _ranges(covered, efforts, "coverage", 0, ("_lower", "_upper"))
    covered.axvline(STATED_LEVEL, color=canvas.INK, linewidth=0.8, linestyle="--")
    _share_axis(covered, [0, 0.5, STATED_LEVEL])
    return figure


def _shown(analysis: Analysis, arms: pl.DataFrame) -> pl.DataFrame:
    """As many of the arms as a figure holds: the best ones, in their own order."""
    rank = analysis.ranking.select("arm").with_row_index("place")
    placed = arms.join(rank, on="arm", how="left", maintain_order="left")
    return placed.filter(pl.col("place").fill_null(rank.height).rank("ordinal") <= canvas.MOST_ROWS)


def _ranges(
    axes: Axes, table: pl.DataFrame, name: str, look: int, ends: tuple[str, str] = ("_q1", "_q3")
) -> Line2D:
    rows, colour = table["row"].to_numpy(), canvas.PALETTE[look]
    low, high = (canvas.drawable(table[name + end]) for end in ends)
    axes.hlines(rows, low, high, colour, linewidth=1.6, alpha=0.55)
    marker = canvas.MARKERS[look % len(canvas.MARKERS)]
    return axes.plot(canvas.drawable(table[name]), rows, marker, color=colour)[0]


def _fit(axes: Axes, table: pl.DataFrame, name: str) -> None:
    canvas.fit_axis(
        axes, "x", np.concatenate([canvas.drawable(table[name + end]) for end in ("", "_q1", "_q3")])
    )


def _share_axis(axes: Axes, ticks: list[float]) -> None:
    axes.set_xlim(-0.02, 1.02)
    axes.set_xticks(ticks, [wording.whole_percent(tick) for tick in ticks])
