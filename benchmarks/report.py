"""The `report` command on simulated tables of the paper's design, at its size and at a million answers."""

import tempfile
from pathlib import Path

from benchmarks.measure import HARNESS, measure, show
from benchmarks.simulated_answers import SimulatedArm, paper_design, simulate


def main() -> None:
    many_arms = [SimulatedArm(f"model-{i // 2}", ("low", "high")[i % 2], invalid=0.1) for i in range(400)]
    cases = [
        ("the paper's design", paper_design(), 100, 4, 6),
        ("the paper's design", paper_design(), 8334, 4, 45),
        ("400 arms on 25 datasets", many_arms, 100, 25, 45),
    ]
    for name, arms, questions, datasets, most_seconds in cases:
        with tempfile.TemporaryDirectory() as folder:
            table = simulate(arms, questions, datasets=datasets)
            table.write_parquet(path := Path(folder, "answers.parquet"))
            cost = measure(*HARNESS, "report", path)
            page_mb = Path(folder, "answers-report", "report.html").stat().st_size / 1e6
        title = f"report, {table.height:,} answers, {name}"
        show(title, cost.wall_s, "s", most=most_seconds)
        show("  CPU time", cost.cpu_s, "s")
        show("  peak memory", cost.peak_mb, "MB", most=3000)
        show("  size of the page", page_mb, "MB")


if __name__ == "__main__":
    main()
