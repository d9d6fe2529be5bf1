"""The table that ends every run: raw against calibrated coverage, per arm."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from rich.console import Console
from rich.text import Text

from harness.answers.schema import Answers
from harness.report import wording
from harness.terminal import aligned, printable
from stats.conformal import combine, known_needed
from stats.design import describe_arms
from stats.metrics import STATED_LEVEL, score, summarise
from stats.recalibration import COMPARED_METHODS, SPLITS, calibration_by_arm, check_calibration

_WORK = 120_000  # questions times splits: a large table needs few splits for whole percents
_HEADINGS = [
    ["", "", "", "", "raw", "anchored", "paper", ""],
    ["arm", "answers", "invalid", "MdAPE", "cover", "calibrated", "calibrated", "cost"],
]


def print_summary(answers: Answers, console: Console) -> None:
    """Print each arm's answers, error, coverage before and after calibration, and cost, in 80 columns."""
    if answers.table.is_empty():
        console.print("No answers yet.")
        return
    combined = combine(answers.table)
    splits = min(SPLITS, 2 + _WORK // (combined.height + 1))
    groups = check_calibration(combined, splits=splits, seed=answers.seed)
    arms = (
        describe_arms(answers.table)
        .join(summarise(score(answers.table), "arm"), on="arm", maintain_order="left")
        .join(calibration_by_arm(groups), on="arm", how="left", maintain_order="left")
    )
    rows = [*_HEADINGS, *(list(_cells(arm)) for arm in arms.iter_rows(named=True))]
    table = aligned(rows, console.width, headings=len(_HEADINGS))
    console.print(Text("\n".join(table), overflow="fold"))
    for note in _notes(arms, groups):
        console.print(Text(note, style="dim"))


def _cells(arm: dict[str, Any]) -> Iterator[str]:
    yield printable(arm["arm"])
    yield wording.count(arm["answers"])
    yield wording.whole_percent(arm["invalid_share"])
    yield wording.MISSING if arm["mdape"] is None else wording.percent(arm["mdape"] / 100)
    yield wording.whole_percent(arm["coverage"])
    for method in COMPARED_METHODS:
        if (coverage := arm[f"{method}_coverage"]) is None:
            yield "too few" if arm["insufficient"] else wording.MISSING
        else:
            yield f"{wording.whole_percent(coverage)} {wording.times(arm[f'{method}_widening']):>4}"
    yield wording.dollars(arm["cost_usd"]) + "+" * bool(arm["cost_usd"] is not None and arm["unpriced"])


def _notes(arms: pl.DataFrame, groups: pl.DataFrame) -> Iterator[str]:
    if failed := int(arms["failed"].sum()):
        yield f"Left out: {wording.counted(failed, 'failed call')}."
    if not arms["valid"].sum():
        yield "No valid answers, so there is nothing to score."
    elif not arms["scored"].sum():
        yield "No answered question has a truth, so nothing can be scored or calibrated."
    else:
        yield "Cover is the share of truths inside the 95% intervals. MdAPE: median error."
        yield from _calibration_notes(groups.filter(pl.col("n_known") > 0))
    if arms["unpriced"].sum() and arms["cost_usd"].count():
        yield "A cost of – or with + has answers whose price is unknown."


def _calibration_notes(groups: pl.DataFrame) -> Iterator[str]:
    bases = {"splits": "30/70 splits", "leave-one-out": "leave-one-out"}
    if used := [name for basis, name in bases.items() if basis in groups["basis"]]:
        yield f"Calibrated: cover when held out ({' or '.join(used)}), and widening."
    if (small := groups.filter(basis="insufficient")).height:
        have = wording.span(min(small["n_known"]), max(small["n_known"]), wording.count)
        yield (
            f"Too few known answers to check calibration in {small.height} of "
            f"{wording.counted(groups.height, 'group')} (one arm on one dataset): it takes "
            f"{known_needed(STATED_LEVEL) + 1}, against {have} here."
        )
