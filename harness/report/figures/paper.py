"""The paper's Figures 1 to 3."""

from itertools import cycle

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.report import wording
from harness.report.analysis import Analysis
from harness.report.figures import canvas
from stats.metrics import STATED_LEVEL

_SPREADS = {"nll_binomial": "NLL, binomial", "nll_gaussian": "NLL, Gaussian", "sharpness": "Width ÷ |value|"}
_METHODS = {"anchored": (-0.15, canvas.BLUE, "o"), "paper": (0.15, canvas.GREEN, "^")}
_MOST_EFFORTS = 6


def accuracy_and_sharpness(analysis: Analysis) -> Figure | None:
    """Figure 1: the median and quartiles of NLL, each family apart, and of relative sharpness."""
    arms = _shown(analysis, analysis.arms.filter(pl.col("valid") > 0))
    if not (names := [name for name in _SPREADS if arms[name].count()]):
        return None
    efforts = arms.sort("effort_rank", "effort")["effort"].unique(maintain_order=True).to_list()
    coloured = 1 < len(efforts) <= _MOST_EFFORTS
    figure, panels = canvas.row_panels(arms["arm"].to_list(), [_SPREADS[n] for n in names], legend=coloured)
    for axes, name in zip(panels, names, strict=True):
        _fit(axes, arms, name)
        if not coloured:
            _ranges(axes, arms, name)
            continue
        shades = colormaps["viridis"](np.linspace(0.78, 0, len(efforts)))
        for effort, shade, marker in zip(efforts, shades, cycle(canvas.MARKERS)):
            line = _ranges(
                axes, arms.filter(pl.col("effort").eq_missing(effort)), name, to_hex(shade), marker
            )
            line.set_label(f"effort {canvas.short(effort or 'not set', 14)}")
    if coloured:
        canvas.legend_below(figure, list(panels[0].lines))
    return figure


def coverage(analysis: Analysis) -> Figure | None:
    """Figure 2: coverage as stated, with its interval, and after each method, beside the widening it took."""
    arms = _shown(analysis, analysis.arms.drop_nulls("coverage"))
    if arms.is_empty():
        return None
    labels = [arm + " *" * bool(small) for arm, small in arms.select("arm", "under_15").rows()]
    calibrated = arms["anchored_coverage"].count() > 0
    titles = ["Truths inside the 95% interval", "Calibrated width ÷ stated width"][: 1 + calibrated]
    figure, panels = canvas.row_panels(labels, titles, legend=True)
    handles = [_ranges(panels[0], arms, "coverage", canvas.VERMILION, "s")]
    handles[0].set_label("as stated")
    _coverage_axis(panels[0], [0, 0.25, 0.5, 0.75, STATED_LEVEL])
    if calibrated:
        widenings = [canvas.drawable(arms[f"{method}_widening"]) for method in _METHODS]
        canvas.fit_axis(panels[1], "x", np.concatenate([[1], *widenings]), prefix="×")
        panels[1].axvline(1, color=canvas.INK, linewidth=0.8)
        for (method, (shift, colour, marker)), widening in zip(_METHODS.items(), widenings, strict=True):
            rows, covered = np.arange(arms.height) + shift, canvas.drawable(arms[f"{method}_coverage"])
            panels[1].plot(widening, rows, marker, color=colour, ms=4.5)
            handles += panels[0].plot(
                covered, rows, marker, color=colour, ms=4.5, label=f"calibrated: {method}"
            )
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
        _ranges(axes, efforts, name)
        _fit(axes, efforts, name)
    _ranges(covered, efforts, "coverage")
    _coverage_axis(covered, [0, 0.5, STATED_LEVEL])
    return figure


def _shown(analysis: Analysis, arms: pl.DataFrame) -> pl.DataFrame:
    """As many of the arms as a figure holds: the best ones, in their own order."""
    rank = analysis.ranking.select("arm").with_row_index("place")
    placed = arms.join(rank, on="arm", how="left", maintain_order="left")
    best = placed.filter(pl.col("place").fill_null(rank.height).rank("ordinal") <= canvas.MOST_ROWS)
    return best.with_row_index("row")


def _ranges(
    axes: Axes, table: pl.DataFrame, name: str, colour: str = canvas.BLUE, marker: str = "o"
) -> Line2D:
    ends = ("_lower", "_upper") if name == "coverage" else ("_q1", "_q3")
    low, high = (canvas.drawable(table[name + end]) for end in ends)
    axes.hlines(table["row"], low, high, colour, linewidth=1.6, alpha=0.55)
    return axes.plot(canvas.drawable(table[name]), table["row"], marker, color=colour)[0]


def _fit(axes: Axes, table: pl.DataFrame, name: str) -> None:
    values = [canvas.drawable(table[name + end]) for end in ("", "_q1", "_q3")]
    canvas.fit_axis(axes, "x", np.concatenate(values), linear_below=1)


def _coverage_axis(axes: Axes, ticks: list[float]) -> None:
    axes.axvline(STATED_LEVEL, color=canvas.INK, linewidth=0.8, linestyle="--")
    axes.set_xlim(-0.03, 1.03)
    axes.set_xticks(ticks, [wording.whole_percent(tick) for tick in ticks])
