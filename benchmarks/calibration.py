"""How narrow calibrated intervals are on real answers, and how fast `calibrate` is.

    python -m benchmarks.calibration [accuracy | speed]

Accuracy needs HARNESS_REFERENCE to name a folder that holds data/openestimate/. docs/calibration.md states the
protocol.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import HARNESS, measure, show
from benchmarks.simulated_answers import SimulatedArm, simulate
from stats.conformal import calibrate, combine
from stats.conformal.baseline import no_model
from stats.conformal.batches import arrange
from stats.conformal.intervals import all_bounds

SPLITS, KNOWN, LEVEL = 200, 30, 0.95
LEFT_OUT = "meta-llama-3-8b"  # its unit slips would flatter every ratio
SCORE_TARGETS = {"anchored, one answer": 0.68, "anchored, five repeats": 0.63, "anchored, six models": 0.60}

_LOWER, _UPPER, _TRUTH = pl.col("calibrated_lower"), pl.col("calibrated_upper"), pl.col("truth")
_QUESTION = ["dataset", "question_id"]


def accuracy(folder: Path) -> None:
    repeats, truths = _splits(folder)
    one = repeats.sample(fraction=1, shuffle=True, seed=0).unique(["model", *_QUESTION], keep="first")
    paper = calibrate(one, method="paper")
    reference = _tested(paper, truths).filter(pl.col("model") != LEFT_OUT)
    contenders = {
        "paper": paper,
        "paper, clipped": paper.with_columns(_LOWER.clip("min", "max"), _UPPER.clip("min", "max")),
        "no model": _no_model(one.filter(model="gpt-4o")),
        "anchored, one answer, no templates": calibrate(one.drop("template")),
        "anchored, one answer": calibrate(one),
        "anchored, five repeats": calibrate(repeats),
        "anchored, six models": calibrate(one, pool=True),
    }
    for name, table in contenders.items():
        cells = _cells(_tested(table, truths), reference)
        ratios = pl.col("width", "score").log().mean().exp()
        width, score, coverage = cells.select(ratios, pl.mean("coverage")).row(0)
        show(f"{name}: coverage", coverage, least=0.955)
        show(f"{name}: width over paper's", width)
        show(f"{name}: interval score over paper's", score, most=SCORE_TARGETS.get(name))
        for domain, _, score in cells.group_by("domain").agg(ratios).sort("domain").rows():
            show(f"    on {domain}", score)


def _splits(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each split as a dataset of its own, with its test questions' truths hidden; and those truths."""
    percent = pl.col("kind") == "proportion"
    questions = pl.read_csv(folder / "questions.csv").select(
        "question_id",
        "truth",
        domain="dataset",
        template="quantity",
        kind=pl.when(percent).then(pl.lit("percent")).otherwise(pl.lit("number")),
        min=0.0,
        max=pl.when(percent).then(100.0),
    )
    splits = (
        questions.join(pl.DataFrame({"split": range(SPLITS)}), how="cross", maintain_order="left_right")
        .with_columns(dataset=pl.format("{}-{}", "domain", "split"))
        .with_columns(draw=np.random.default_rng(0).random(questions.height * SPLITS))
        .with_columns(known=pl.col("draw").rank().over("dataset") <= KNOWN)
    )
    answers = (
        pl.read_csv(folder / "answers.csv", infer_schema_length=None)
        .filter(experiment="comparison", status="ok")
        .select("question_id", "model", "value", "lower", "upper")
    )
    hidden = splits.with_columns(truth=pl.when("known").then(_TRUTH))
    repeats = answers.join(hidden, on="question_id", maintain_order="left_right")
    return repeats, splits.filter(~pl.col("known")).select(*_QUESTION, "domain", "truth")


def _no_model(answers: pl.DataFrame) -> pl.DataFrame:
    table = arrange(combine(answers))
    lower, upper = all_bounds(table, no_model(table), LEVEL)
    return table.with_columns(calibrated_lower=lower, calibrated_upper=upper)


def _tested(calibrated: pl.DataFrame, truths: pl.DataFrame) -> pl.DataFrame:
    miss = (_TRUTH - _TRUTH.clip(_LOWER, _UPPER)).abs()
    return truths.join(calibrated.drop("truth"), on=_QUESTION).select(
        *_QUESTION,
        "domain",
        "model",
        coverage=miss == 0,
        width=_UPPER - _LOWER,
        score=(_UPPER - _LOWER + 2 / (1 - LEVEL) * miss) / _TRUTH,
    )


def _cells(tested: pl.DataFrame, reference: pl.DataFrame) -> pl.DataFrame:
    """Ratios by model and domain. What belongs to no one model is set against each model in turn."""
    shared = tested["model"].n_unique() == 1
    pairs = reference.join(tested, on=_QUESTION if shared else [*_QUESTION, "model"], suffix="_ours")
    ours, theirs = (pl.col(name).mean().over("model", "dataset") for name in ("score_ours", "score"))
    return (
        pairs.with_columns(ratio=ours / theirs)
        .group_by("domain", "model")
        .agg(
            coverage=pl.mean("coverage_ours"),
            width=(pl.col("width_ours") / pl.col("width")).median(),
            score=pl.median("ratio"),
        )
    )


def speed() -> None:
    shapes = [(400, 1, 2), (1_000_000, 1, 30), (555, 1_800, 30), (100, 10_000, 30)]  # 555 is the worst case
    columns = ["dataset", "model", "question_id", "kind", "template", "min", "value", "lower", "upper"]
    for questions, groups, seconds in shapes:
        with tempfile.TemporaryDirectory() as scratch:
            answers = simulate([SimulatedArm("sim/model")], questions, datasets=groups)
            truth = pl.when(pl.int_range(pl.len()) % 10 > 0).then(_TRUTH)
            answers.select(*columns, truth).write_csv(Path(scratch) / "answers.csv")
            cost = measure(*HARNESS, "calibrate", "answers.csv", "--out", "out.csv", cwd=Path(scratch))
        name = f"calibrate {groups:,} x {questions:,} questions"
        show(name, cost.wall_s, "s", most=seconds)
        show(f"{name}, CPU", cost.cpu_s, "s")
        show(f"{name}, memory", cost.peak_mb, "MB", most=2000)


def main() -> None:
    parts = sys.argv[1:] or ["accuracy", "speed"]
    if "accuracy" in parts:
        if reference := os.environ.get("HARNESS_REFERENCE"):
            accuracy(Path(reference) / "data" / "openestimate")
        else:
            print("Accuracy skipped: HARNESS_REFERENCE does not name the folder of reference data.")
    if "speed" in parts:
        speed()


if __name__ == "__main__":
    main()
