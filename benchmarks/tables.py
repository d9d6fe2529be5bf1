"""Reading and writing large tables: python -m benchmarks.tables"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Cost, measure, show
from harness.answers.external import read_answers
from harness.table_options import TableOptions
from harness.tables.write import write_table

MILLION = 1_000_000
QUESTIONS = "from harness.questions.files import read_questions; print(len(read_questions(sys.argv[1])))"
ANSWERS = (
    "from harness.answers.external import TableOptions, read_answers;"
    "print(len(read_answers(sys.argv[1], TableOptions())))"
)
WRITE = (
    "import polars as pl; from harness.tables.write import write_table;"
    "frame = pl.read_parquet(sys.argv[1]); write_table(frame, sys.argv[2]); print(len(frame))"
)
RECORDS = (
    "from harness.tables.read import read_table;"
    "table = read_table(sys.argv[1], columns=[f'item{i}' for i in range(50)]);"
    "numbers = [table.numbers(name) for name in table.names]; print(len(table))"
)


def timed(code: str, rows: int, *paths: Path) -> Cost:
    """Run `code` in a new process, start-up included, and check that it saw every row."""
    cost = measure(sys.executable, "-c", f"import sys; {code}", *paths)
    if int(cost.output) != rows:
        raise RuntimeError(f"{paths[0].name}: expected {rows} rows, got {cost.output}")
    return cost


def question_rows(rows: int) -> pl.DataFrame:
    group = pl.int_range(rows)
    return pl.select(
        id=pl.format("item-{}", group),
        question=pl.format("In 2020, what percent of adults in district {}, by survey, owned a car?", group),
        kind=pl.lit("percent"),
        template=pl.format("template {}", group % 7),
        truth=pl.Series(np.random.default_rng(0).uniform(2, 98, rows).round(3)),
    )


def answer_rows(rows: int) -> pl.DataFrame:
    """Simulated answers of ten models."""
    frame = question_rows(rows // 10).join(pl.DataFrame({"model": [f"m{i}" for i in range(10)]}), how="cross")
    value = pl.col("truth") + pl.Series(np.random.default_rng(1).normal(0, 5, rows))
    return frame.with_columns(value=value, lower=value - 4, upper=value + 6)


def report(name: str, cost: Cost, most: float | None = None) -> None:
    show(name, cost.wall_s, "s", most=most)
    show("  CPU time", cost.cpu_s, "s")
    show("  peak memory", cost.peak_mb, "MB")


def growth(name: str, code: str, frames: tuple[pl.DataFrame, pl.DataFrame], path: Path) -> None:
    costs = []
    for frame in frames:
        write_table(frame, path)
        costs.append(timed(code, len(frame), path))
    report(f"{name}, a million rows", costs[1], most=5)
    show("  time for 10 times the rows", costs[1].cpu_s / costs[0].cpu_s, "x", most=12)


def questions(folder: Path) -> None:
    path, frame = folder / "questions.csv", question_rows(MILLION)
    growth("question file", QUESTIONS, (question_rows(MILLION // 10), frame), path)
    write_table(frame.drop("id"), path)
    report("question file without ids", timed(QUESTIONS, MILLION, path), most=5)
    truth = pl.col("truth").cast(pl.String).str.replace(".", ",", literal=True) + " %"
    saved = frame.with_columns(truth).write_csv(separator=";", line_terminator="\r\n")
    path.write_bytes(f"Car survey\r\n\r\n{saved}\r\n".encode("utf-8-sig"))
    report("question file with a title, semicolons and 12,5 %", timed(QUESTIONS, MILLION, path), most=5)


def answers(folder: Path) -> None:
    frame = answer_rows(MILLION)
    growth("another tool's answers", ANSWERS, (answer_rows(MILLION // 10), frame), folder / "theirs.csv")
    write_table(read_answers(frame, TableOptions()), source := folder / "source.parquet")
    for suffix in ("csv", "jsonl", "parquet"):
        path = folder / f"export.{suffix}"
        report(f"write a million answers as {suffix}", timed(WRITE, MILLION, source, path))
        report(f"read them back from {suffix}", timed(ANSWERS, MILLION, path))
        path.unlink()


def records(folder: Path) -> None:
    random = np.random.default_rng(2)
    items = {f"item{i}": random.integers(1, 6, MILLION, dtype=np.int8) for i in range(50)}
    times = {f"time{i}": random.integers(500, 20_000, MILLION, dtype=np.int16) for i in range(60)}
    write_table(pl.DataFrame(items | times), path := folder / "records.tsv")
    report("50 of 110 columns of a million records, as numbers", timed(RECORDS, MILLION, path))


def main() -> None:
    for benchmark in (questions, answers, records):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder))


if __name__ == "__main__":
    main()
