"""What the commands `calibrate`, `priors` and `ask` tell the user."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table

from harness.calibration.asking import Asked
from harness.calibration.calibration import Calibration
from harness.calibration.priors import Priors
from harness.calibration.wording import figure, interval, level_text, shortfall
from harness.questions.columns import is_made_up
from harness.report.wording import MISSING, counted, hundredths, listed, whole_percent
from harness.terminal import printable
from stats.conformal import known_needed

Row = dict[str, Any]

_MOST_ROWS = 40


def show_calibration(calibration: Calibration, console: Console) -> None:
    """The intervals of the questions that have no truth, then each group's evidence."""
    unknown = calibration.table.filter(pl.col("truth").is_null())
    if 0 < unknown.height <= _MOST_ROWS:
        names = [name for name in ("dataset", "arm") if unknown[name].n_unique() > 1]
        headings = [*names, "question", "estimate", "stated", f"calibrated {level_text(calibration.level)}"]
        _table(console, headings, unknown, lambda row: [*map(row.get, names), _name(row), *_answer(row)])
    _show_evidence(calibration, console)


def show_priors(priors: Priors, console: Console) -> None:
    """Each fitted distribution's quantiles, the evidence behind them, and every question left without one."""
    level = level_text(priors.calibration.level)

    def cells(row: Row) -> list[str]:
        fitted = [interval(row, "fitted_"), figure(row["fitted_median"])]
        return [_name(row, "key"), row["family"], interval(row, "calibrated_"), *fitted]

    if priors.fitted.height:
        headings = ["question", "family", f"calibrated {level}", f"fitted central {level}", "median"]
        _table(console, headings, priors.fitted, cells)
    _show_evidence(priors.calibration, console)
    skipped = priors.skipped.iter_rows(named=True)
    _say(console, (f"No prior for {_name(row, 'key')}: {row['no_prior']}." for row in skipped))


def show_asked(asked: Asked, console: Console) -> None:
    """The raw and the calibrated interval, and the domain that the guarantee holds for."""
    if asked.table.height:
        first = asked.table.row(0, named=True)
        level = level_text(first["level"])
        headings = ["arm", "estimate", "raw", f"calibrated {level}", "known"]
        _table(console, headings, asked.table, lambda row: [row["arm"], *_answer(row), row["n_known"]])
        unit = f", in {first['unit']}" if first["unit"] else ""
        guarantee = (
            f"Asked as a {first['kind']}{unit}. Calibrated intervals cover {level} of questions like the known "
            f"ones in '{first['dataset']}', and promise nothing for other domains."
        )
        _say(console, [guarantee])
    invalid = asked.replies.filter(pl.col("outcome") != "ok").select("arm", "outcome", "reason").unique()
    _say(
        console, (f"{arm}: {outcome} ({reason})" for arm, outcome, reason in sorted(invalid.rows(), key=str))
    )
    ending = "" if asked.finished else " Some failed: run the same command again to finish."
    logged = f"The calls are logged in {asked.folder}.{ending}"
    reused = "The calibration already held the answers to this question, so no call was made."
    _say(console, [*asked.notes, logged if asked.folder else reused])


def _name(row: Row, column: str = "question_id") -> str:
    """A question's id or, if the user gave it none, its text."""
    return str(row["question"] if row["question"] and is_made_up(row[column]) else row[column])


def _answer(row: Row) -> list[str]:
    if row["value"] is None:
        return [MISSING, MISSING, "no valid answer"]
    calibrated = MISSING if row["calibrated_lower"] is None else interval(row, "calibrated_")
    return [figure(row["value"]), interval(row), calibrated]


def _show_evidence(calibration: Calibration, console: Console) -> None:
    def cells(group: Row) -> list[object]:
        ratio = group["baseline_ratio"]
        verdict = "" if ratio is None else "yes" if ratio < 0.9 else "barely" if ratio < 1 else "no"
        return [
            *(group[name] for name in ("dataset", "arm", "n_known")),
            f"{whole_percent(group['raw_coverage'])} → {whole_percent(group['coverage'])}",
            f"{hundredths(group['raw_width'])} → {hundredths(group['width'])}",
            f"{hundredths(ratio)} {verdict}",
        ]

    headings = ["dataset", "arm", "known", "coverage", "width", "beats\nbaseline"]
    _table(console, headings, calibration.diagnostics, cells)
    _say(console, [*_explanations(calibration), *calibration.notes])


def _explanations(calibration: Calibration) -> Iterator[str]:
    groups, level = calibration.diagnostics, calibration.level
    if groups["coverage"].count():
        yield f"Stated → calibrated ({calibration.method}, leave-one-out). Width is relative to the estimate."
        yield "The baseline is the known answers alone, with no model; a score ratio below 1 beats it."
    small = groups.filter("insufficient")
    for group in small.head(_MOST_ROWS).iter_rows(named=True):
        yield f"Unbounded for {group['arm']} on {group['dataset']}: {shortfall(group['n_known'], level)}."
    if small.height > _MOST_ROWS:
        yield f"{counted(small.height - _MOST_ROWS, 'more group')} also lack known answers."
    if (bare := groups.filter(n_known=known_needed(level))).height:
        yield (
            f"The known answers of {listed(sorted(set(bare['arm'])))} are just enough for new questions. "
            "It takes 1 more to calibrate each known one on the others."
        )
    positive = (pl.col("truth").min() > 0).over("dataset", "unit")
    new = pl.col("truth").is_null() & ~pl.col("insufficient")
    if calibration.table.filter(
        positive, new, pl.col("min").is_null(), pl.col("calibrated_lower") < 0
    ).height:
        yield "Some intervals reach below 0, and no known truth does. If none can, give them a 'min' of 0."
    if (unanswered := calibration.table.filter(n_answers=0)).height:
        names = listed(unanswered["question_id"].unique().sort().to_list())
        yield f"No valid answer, and so no interval, in {counted(unanswered.height, 'row')}: {names}."


def _table(
    console: Console, headings: Sequence[str], rows: pl.DataFrame, cells: Callable[[Row], Sequence[object]]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows.head(_MOST_ROWS).iter_rows(named=True):
        table.add_row(*(printable(str(cell)) for cell in cells(row)))
    console.print(table)
    console.print(f"... and {rows.height - _MOST_ROWS:,} more\n" if rows.height > _MOST_ROWS else "")


def _say(console: Console, lines: Iterable[str]) -> None:
    if text := "\n".join(lines):
        console.out(printable(text))
