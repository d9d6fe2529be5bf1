"""What the figures share: style, a layout fixed in inches, axes for extreme values, and output.

Matplotlib's cost is in its ticks and its layout engines, so rows are labelled with plain text and
nothing is laid out twice.
"""

import io
import logging
import math
import textwrap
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

_LINE = 56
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
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"dpi": 200, "pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}

# It would report each fallback font that lacks a bold face.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@contextmanager
def style() -> Iterator[None]:
    """Our settings in place of the user's, for as long as figures are drawn."""
    installed = {font.name for font in fontManager.ttflist}
    families = ["sans-serif", *(name for name in _FALLBACK_FONTS if name in installed)]
    defaults: dict[Any, Any] = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context({**defaults, **_STYLE, "font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render(figure: Figure, suffix: str) -> bytes:
    """The figure as a file. It holds no date, so the same figure gives the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=suffix, **_SAVING[suffix])
    return file.getvalue()


def row_panels(
    labels: Sequence[str], titles: Sequence[str], *, legend: bool = False, right: float = 0.25
) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share labelled rows. Row i is at y = i, from the top."""
    labels = [_wrapped(label) for label in labels]
    widest = sorted("\n".join(labels).split("\n"), key=lambda line: len(line.encode()))[-3:]
    left = min(max(map(_inches, widest)) * 1.05 + 0.25, WIDTH / 2)
    top, bottom, gap = 0.3 + 0.15 * _most_lines(titles), 0.35 + 0.35 * legend, 0.35
    body = len(labels) * max(0.3 * (len(labels) < 10), 0.04 + 0.15 * _most_lines(labels))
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
        axes.text(x, row, label, ha=align, va="center", linespacing=1.1, transform=axes.get_yaxis_transform())


def legend_below(figure: Figure, handles: Sequence[Line2D]) -> None:
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), handletextpad=0.6)


def drawable(column: pl.Series) -> NDArray[np.float64]:
    """The column's numbers, with NaN for those that no axis can hold."""
    values = column.cast(pl.Float64).to_numpy()
    return np.where(abs(values) < _LARGEST, np.where(abs(values) < 1 / _LARGEST, 0, values), np.nan)


def fit_axis(
    axes: Axes, name: str, values: ArrayLike, *, prefix: str = "", linear_below: float = math.inf
) -> None:
    """Scale axis "x" or "y" to hold the values, logarithmically if they are positive and spread widely.

    If some are not positive, the axis can still turn logarithmic, from `linear_below` up.
    """
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    set_scale = axes.set_xscale if name == "x" else axes.set_yscale
    if low > 0 and high > 12 * low:
        margin = (high / low) ** 0.06
        low, high = low / margin, high * margin
        set_scale("log")
        ticks = _round_numbers(low, high)
    elif high > 30 * max(linear_below, -low):
        low, high = 1.5 * low - linear_below / 4, 1.5 * high
        set_scale("symlog", linthresh=linear_below, linscale=0.5)
        ticks = np.append(0, _round_numbers(3 * linear_below, high))
    else:
        margin = 0.06 * max(high - low, 0.1 * abs(high)) or 1
        low, high = low - margin, high + margin
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    axes.set(**{f"{name}lim": (low, high)})
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    labels = [f"{prefix}{tick:z,.7g}".replace("-", "−") for tick in ticks]
    room = axes.get_position().width * WIDTH if name == "x" else math.inf
    step = max(1, math.ceil(len(labels) * (0.075 * max(map(len, labels), default=0) + 0.03) / room))
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks[::step], labels[::step])


def short(label: str, longest: int) -> str:
    """A label that fits. Its middle goes, since arms tend to differ at their ends."""
    label, half = wording.one_line(label), longest // 2
    if len(label) <= longest:
        return label
    start, end = label[: half - 3], label[-half:]
    return f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"


def _wrapped(label: str) -> str:
    """A long label on up to three lines, broken between words or between an arm's settings."""
    label = short(label, 3 * _LINE - 20)
    if len(label) <= _LINE:
        return label
    return textwrap.fill(label.replace("+", " +"), _LINE, break_on_hyphens=False).replace(" +", "+")


def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(), ismath=False)[0] / 72


def _most_lines(texts: Sequence[str]) -> int:
    return 1 + max(text.count("\n") for text in texts)


def _round_numbers(low: float, high: float) -> NDArray[np.float64]:
    """At most six of 1, 2, 5, 10..., or of the powers of ten, between two positive numbers."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    steps = [1, 2, 5] if high < 50 * low else [1, 3] if high < 500 * low else [1]
    ticks = np.outer(powers, steps).ravel()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    return ticks[:: math.ceil(len(ticks) / 6)]
