"""Progress while a run goes on: a table that redraws itself on a terminal, plain lines anywhere else."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harness.progress import ArmProgress, Progress
from harness.report.status import lane_lines, spend_line
from harness.terminal import console, printable
from harness.wording import duration

_FIRST_LINE_S = 2.0
_LONGEST_SILENCE_S = 30.0
_ROOM_FOR_A_BAR = 100


@contextlib.contextmanager
def display() -> Iterator[Callable[[Progress], None]]:
    """Gives an observer that writes to standard error, and that outlives a terminal which has gone away."""
    screen = console(stderr=True)
    live = Live(console=screen, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
    told: set[str] = set()
    next_line_s = _FIRST_LINE_S

    def observe(progress: Progress) -> None:
        nonlocal next_line_s
        for message in (*progress.notes, *(progress.problems if progress.running else ())):
            if message not in told:
                told.add(message)
                screen.print(printable(message), style="yellow", soft_wrap=True)
        if screen.is_interactive or screen.is_jupyter:
            live.start()
            live.update(_panel(progress, screen), refresh=True)
        elif progress.running and progress.elapsed_s >= next_line_s:
            next_line_s = progress.elapsed_s + min(progress.elapsed_s, _LONGEST_SILENCE_S)
            screen.print("\n".join(_plain_lines(progress)), soft_wrap=True)

    try:
        yield observe
    finally:
        live.stop()


def _by_model(progress: Progress) -> dict[str, list[ArmProgress]]:
    models: dict[str, list[ArmProgress]] = {}
    for arm in progress.arms:
        models.setdefault(printable(arm.model), []).append(arm)
    return models


def _figures(arms: list[ArmProgress]) -> dict[str, str]:
    done, total, rate = sum(a.done for a in arms), sum(a.total for a in arms), sum(a.per_second for a in arms)
    return {
        "done": f"{done:,}/{total:,}",
        "per s": f"{rate:,.0f}" if rate >= 100 else f"{rate:.1f}",
        "in flight": f"{sum(arm.in_flight for arm in arms):,}",
        "invalid": f"{sum(arm.invalid for arm in arms):,}",
        "retries": f"{sum(arm.retries for arm in arms):,}",
        "left": duration((total - done) / rate) if rate and done < total else "-",
    }


def _panel(progress: Progress, screen: Console) -> RenderableType:
    models = _by_model(progress)
    footer = [*lane_lines(progress), f"{duration(progress.elapsed_s)} so far. {spend_line(progress)}"]
    room = max(screen.height - len(footer) - 4, 1)
    rows = list(models.items())[:room]
    if len(models) > 1:
        rows.append(("all" if len(models) <= room else f"all {len(models)} models", progress.arms))
    bars = screen.width >= _ROOM_FOR_A_BAR
    figures = [_figures(arms) for _, arms in rows]
    widths = {name: max(len(name), *(len(row[name]) for row in figures)) for name in figures[0]}
    name_width = max(screen.width - sum(width + 2 for width in widths.values()) - 18 * bars, 8)
    table = Table("model", *[""] * bars, box=None, pad_edge=False)
    for name in widths:
        table.add_column(name, justify="right", no_wrap=True)
    for (model, arms), row in zip(rows, figures, strict=True):
        bar = ProgressBar(sum(arm.total for arm in arms), sum(arm.done for arm in arms), width=16)
        table.add_row(Text(_shortened(model, name_width), no_wrap=True), *[bar] * bars, *row.values())
    return Group(table, *(Text(line, style="dim") for line in footer))


def _shortened(model: str, width: int) -> str:
    """Models of one provider differ at the end of their names."""
    return model if len(model) <= width else f"…{model[model.rfind('/') :][1 - width :]}"


def _plain_lines(progress: Progress) -> Iterator[str]:
    clock = time.strftime("%H:%M:%S")
    for model, arms in _by_model(progress).items():
        yield f"{clock} {model}: {', '.join(f'{figure} {name}' for name, figure in _figures(arms).items())}"
    yield from (f"{clock} {line}" for line in (*lane_lines(progress), spend_line(progress)))
