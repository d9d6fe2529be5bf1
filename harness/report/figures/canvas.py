"""What the figures share: style, a layout fixed in inches, axes for extreme values, and output.

Matplotlib's cost is in its ticks and its layout engines, so rows are labelled with plain text and
nothing is laid out twice.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from harness.report import wording

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY, BAND = "#1f2630", "#78818d", "#f2f4f6"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
MARKERS = "os^D"
WIDTH = 9.0
MOST_ROWS = 60

_LARGEST = 1e100
_FALLBACK_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS", "Droid Sans Fallback")
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.hinting": "none",
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#dde1e6",
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.markersize": 5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
}


@contextmanager
def style() -> Iterator[None]:
    """Our settings in place of the user's, for as long as figures are drawn."""
    installed = {font.name for font in fontManager.ttflist}
    families = ["sans-serif", *(name for name in _FALLBACK_FONTS if name in installed)]
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context({**defaults, **_STYLE, "font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render(figure: Figure) -> dict[str, bytes]:
    """The figure's files by suffix. They hold no date, so the same figure gives the same bytes."""
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=200, pil_kwargs={"compress_level": 2})
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}


def row_panels(
    labels: Sequence[str], titles: Sequence[str], *, legend: bool = False, right: float = 0.25
) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share labelled rows. Row i is at y = i, from the top."""
    labels = [short(label) for label in labels]
    left = min(_inches(max(labels, key=len)) * 1.1 + 0.25, WIDTH / 2)
    top, bottom, gap = (
        0.25 + 0.16 * max(title.count("\n") + 1 for title in titles),
        0.35 + 0.35 * legend,
        0.35,
    )
    body = len(labels) * (0.3 if len(labels) < 10 else 0.19)
    figure = new_figure(top + body + bottom)
    width = (WIDTH - left - right + gap) / len(titles)
    panels = [panel(figure, left + i * width, bottom, width - gap, body) for i in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        axes.set_title(title, loc="left", fontsize=8.5, y=1)
        band = 72 * body / len(labels)
        stripes = np.arange(0, len(labels), 2)
        axes.hlines(stripes, 0, 1, BAND, linewidth=band, transform=axes.get_yaxis_transform(), zorder=0)
        axes.grid(axis="x")
    label_rows(panels[0], labels, -0.1 / (width - gap), "right")
    return figure, panels


def new_figure(height: float) -> Figure:
    figure = Figure((WIDTH, height))
    FigureCanvasAgg(figure)
    return figure


def panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    total = figure.get_figheight()
    return figure.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))


def label_rows(axes: Axes, labels: Sequence[str], x: float, align: str) -> None:
    for row, label in enumerate(labels):
        axes.text(x, row, label, ha=align, va="center_baseline", transform=axes.get_yaxis_transform())


def legend_below(figure: Figure, handles: Sequence[Line2D]) -> None:
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), handletextpad=0.4)


def drawable(column: pl.Series) -> NDArray[np.float64]:
    """The column's numbers, with NaN for those that no axis can hold."""
    values = column.cast(pl.Float64).to_numpy()
    return np.where(abs(values) < _LARGEST, np.where(abs(values) < 1 / _LARGEST, 0, values), np.nan)


def fit_axis(axes: Axes, name: str, values: ArrayLike, form: wording.Format = wording.number) -> None:
    """Scale axis "x" or "y" to hold the values, logarithmically if they are positive and spread widely."""
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    axis = axes.xaxis if name == "x" else axes.yaxis
    if low > 0 and high > 12 * low:
        margin = (high / low) ** 0.06
        axes.set(**{f"{name}scale": "log", f"{name}lim": (low / margin, high * margin)})
        ticks = _round_numbers(low / margin, high * margin)
    else:
        margin = 0.06 * max(high - low, 0.1 * abs(high)) or 1
        axes.set(**{f"{name}lim": (low - margin, high + margin)})
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low - margin, high + margin))
        ticks = ticks[(low - margin <= ticks) & (ticks <= high + margin)]
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, [form(round(tick, 12) or 0.0) for tick in ticks])


def short(label: str, longest: int = 60) -> str:
    """A label that fits. Its middle goes, since arms tend to differ at their ends."""
    label, half = wording.one_line(label), longest // 2
    return label if len(label) <= longest else f"{label[: half - 1]}…{label[-half:]}"


def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(), ismath=False)[0] / 72


def _round_numbers(low: float, high: float) -> NDArray[np.float64]:
    """At most five of 1, 3, 10, 30... or else of the powers of ten, between two positive numbers."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    ticks = np.outer(powers, [1, 3] if high < 150 * low else [1]).ravel()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    return ticks[:: -(-len(ticks) // 5)]
