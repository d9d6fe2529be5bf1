"""Figures of what helped, of what it cost, and of answers against truths."""

from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from harness.report import wording
from harness.report.analysis import Analysis
from harness.report.figures import canvas
from harness.report.labels import with_given_names
from stats.design import FACTORS
from stats.paired import MEASURES

_VERDICTS = {
    "better": ("clearly better", canvas.BLUE, "o"),
    "unclear": ("no clear change", canvas.GREY, "D"),
    "worse": ("clearly worse", canvas.VERMILION, "s"),
}
_FACTOR_NAMES = {"size": "Larger model", "effort": "More effort", "search": "Web search"}
_RATIO_TICKS = ((5, 20), (2, 5), (2,), (1.25,))
_MOST_MODELS = 18
_MOST_POINTS = 1500


def effects(analysis: Analysis) -> Figure | None:
    """The change in each measure from one end of a factor to the other, overall and per family or model."""
    several = (pl.col("group").drop_nulls().n_unique() > 1).over("factor")
    table = (
        analysis.effects.filter(pl.col("scope") != "pair")
        .filter((pl.col("scope") == "overall") | several)
        .filter(pl.int_range(pl.len()).over("factor", "measure") < canvas.MOST_ROWS // len(FACTORS))
        .with_columns(row=pl.int_range(pl.len()).over("measure"))
    )
    if table.is_empty():
        return None
    rows = table.filter(measure=MEASURES[0])
    labels = [group or _FACTOR_NAMES[factor] for factor, group in rows.select("factor", "group").rows()]
    figure, panels = canvas.row_panels(labels, ["Change in interval score", "Change in error"], legend=True)
    headings = rows.filter(scope="overall")["row"].to_numpy()
    for row in headings:
        panels[0].texts[row].set_fontweight("bold")
    ratios = table.with_columns((pl.col("^change.*$") + 1).clip(0.01, 100))
    for axes, measure in zip(panels, MEASURES, strict=True):
        handles = []
        for verdict, (label, colour, marker) in _VERDICTS.items():
            part = ratios.filter(measure=measure, verdict=verdict)
            low, middle, high = (canvas.drawable(part[f"change{end}"]) for end in ("_lower", "", "_upper"))
            axes.hlines(part["row"], low, high, colour, linewidth=1.6, alpha=0.55)
            handles += axes.plot(middle, part["row"], marker, color=colour, label=label)
        axes.axvline(1, color=canvas.INK, linewidth=0.8)
        axes.hlines(
            headings[1:] - 0.5, 0, 1, canvas.GREY, linewidth=0.6, transform=axes.get_yaxis_transform()
        )
        ends = np.concatenate([canvas.drawable(ratios[f"change{end}"]) for end in ("_lower", "", "_upper")])
        reach = 1.1 * np.exp(np.nanmax(abs(np.log(ends)), initial=0.2))
        steps = next(steps for steps in _RATIO_TICKS if steps[-1] < reach)
        ticks = [1, *steps, *(1 / step for step in steps)]
        axes.set(xscale="log", xlim=(1 / reach, reach))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xticks(ticks, [wording.change(tick - 1) if tick != 1 else "0" for tick in ticks])
    canvas.legend_below(figure, handles)
    return figure


def accuracy_against_cost(analysis: Analysis) -> Figure | None:
    """Each arm's median error against its price. A line joins the efforts of one model."""
    arms = with_given_names(analysis.arms)
    arms = arms.filter(pl.col("mdape", "usd_per_1000").is_finite().pipe(pl.all_horizontal))
    if arms.height < 2 or not arms["usd_per_1000"].sum():
        return None
    best = arms.sort("mdape", "arm")["model"].unique(maintain_order=True).head(_MOST_MODELS)
    arms = arms.filter(pl.col("model").is_in(best.implode()))
    figure = canvas.new_figure(4.2)
    axes = canvas.panel(figure, 0.8, 0.55, 5.2, 3.5)
    handles = []
    for model, colour, marker in zip(
        arms.partition_by("model"), cycle(canvas.PALETTE), cycle(canvas.MARKERS)
    ):
        for (searched, _), part in model.partition_by("web_search", "variant", as_dict=True).items():
            x, y = canvas.drawable(part["usd_per_1000"]), canvas.drawable(part["mdape"])
            axes.plot(x, y, color=colour, marker=marker, linewidth=1, mfc="white" if searched else colour)
        handles.append(Line2D([], [], color=colour, marker=marker, label=canvas.short(model["model"][0], 40)))
    if arms["web_search"].any():
        handles.append(
            Line2D([], [], color=canvas.GREY, marker="o", mfc="white", ls="", label="hollow: with search")
        )
    prices = canvas.drawable(arms["usd_per_1000"])
    canvas.fit_axis(axes, "x", prices, prefix="$", linear_below=prices[prices > 0].min(initial=1))
    canvas.fit_axis(axes, "y", canvas.drawable(arms["mdape"]))
    axes.set(xlabel="Cost of 1,000 answers", ylabel="Median absolute error, % of the truth")
    axes.grid()
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    return figure


def answers_against_truths(analysis: Analysis) -> Figure | None:
    """For each percent question, the median answer of all arms against the truth."""
    if analysis.shares.is_empty():
        return None
    shares = analysis.shares.gather_every(-(-analysis.shares.height // _MOST_POINTS))
    datasets = shares.partition_by("dataset")
    figure = canvas.new_figure(4.2)
    axes = canvas.panel(figure, 2.2, 0.55, 3.5, 3.5)
    handles = axes.plot([0, 100], [0, 100], color=canvas.INK, linewidth=0.8, label="exact")
    handles += axes.plot([0, 100], [50, 50], "--", color=canvas.GREY, linewidth=0.8, label="always 50%")
    apart = len(datasets) <= len(canvas.PALETTE)
    for part, colour, marker in zip(datasets if apart else [shares], canvas.PALETTE, cycle(canvas.MARKERS)):
        label = canvas.short(part["dataset"][0], 40) if apart else "a question"
        values = part["value"].clip(0, 100)
        handles += axes.plot(part["truth"], values, marker, color=colour, ms=4, mew=0, alpha=0.7, label=label)
    ticks = [0, 25, 50, 75, 100]
    axes.set(xlim=(-2, 102), ylim=(-2, 102), xticks=ticks, yticks=ticks)
    axes.set(xlabel="Truth, %", ylabel="Median answer, %")
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.04, 1), borderaxespad=0)
    return figure
