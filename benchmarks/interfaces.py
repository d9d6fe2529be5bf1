"""Every command and public function, on a small run, one of the paper's size, and ten times that."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import harness
from benchmarks.measure import HARNESS, measure, show
from benchmarks.sweeps import sweep
from tests.servers.chat import ChatServer

SIZES = {"small": (40, 1), "usual": (400, 30), "10 x usual": (4000, 30)}  # questions and arms
ASK = (
    "What percentage of people in a new district agree?",
    "--calibration",
    "saved.json",
    "--template",
    "t1",
)
COMMANDS = {
    "run --dry-run": ("run", "spec.toml", "--dry-run"),
    "run, with its report": ("run", "spec.toml"),
    "run, finished, --no-report": ("run", "spec.toml", "--no-report"),
    "status": ("status", "spec.toml"),
    "export": ("export", "spec.toml", "--out", "answers.csv"),
    "report": ("report", "spec.toml"),
    "calibrate": ("calibrate", "spec.toml", "--out", "intervals.csv", "--pool", "--save", "saved.json"),
    "priors": ("priors", "spec.toml", "--format", "pymc", "--pool", "--level", "0.5"),
    "ask": ("ask", *ASK),
}
FUNCTIONS: dict[str, Callable[[Path], object]] = {
    "dry_run": lambda spec: harness.dry_run(spec, spec.parent / "again"),
    "run": lambda spec: harness.run(spec, spec.parent / "again", progress=False),
    "run_async": lambda spec: asyncio.run(harness.run_async(spec, spec.parent / "async", progress=False)),
    "status": lambda spec: harness.status(spec),
    "load_answers": lambda spec: harness.load_answers(spec),
    "export": lambda spec: harness.export(spec, spec.parent / "answers.parquet"),
    "write_report": lambda spec: harness.write_report(spec),
    "calibrate": lambda spec: harness.calibrate(spec).table,
    "fit_priors": lambda spec: harness.fit_priors(spec, pool=True, level=0.5).distributions,
    "ask": lambda spec: harness.ask("What percentage disagree?", spec.parent / "saved.json", template="t1"),
    "init": lambda spec: harness.init(spec.parent / "new"),
    "load_bank": lambda _: harness.load_bank("nhanes"),
}


def time_all(url: str, questions: int, arms: int) -> dict[str, float]:
    models = "\n".join(f'[[models]]\nid = "lab/model-{number}"' for number in range(arms))
    with sweep(url, questions, models=models) as folder:
        rows = (folder / "q.csv").read_text(encoding="utf-8").splitlines()
        rows[9::9] = [row.rstrip("0123456789") for row in rows[9::9]]  # some to be estimated
        (folder / "q.csv").write_text("\n".join(rows), encoding="utf-8")
        seconds = {
            f"harness {name}": measure(*HARNESS, *words, cwd=folder).wall_s
            for name, words in COMMANDS.items()
        }
        for name, function in FUNCTIONS.items():
            started = time.perf_counter()
            function(folder / "spec.toml")
            seconds[f"harness.{name}()"] = time.perf_counter() - started
    return seconds


def main() -> None:
    for name, words, most in (("--help", ["--help"], 0.3), ("questions list", ["questions", "list"], None)):
        show(f"harness {name}", min(measure(*HARNESS, *words).wall_s for _ in range(5)), "s", most=most)
    with ChatServer(record=False) as server:
        time_all(server.url, *SIZES["small"])  # so that the functions' times leave out their imports
        columns = [time_all(server.url, *size) for size in SIZES.values()]
    print(f"{'seconds':<40}" + "".join(f"{size:>12}" for size in SIZES))
    for name in columns[0]:
        print(f"{name:<40}" + "".join(f"{column[name]:>12.2f}" for column in columns))
    show("harness status, at its slowest", max(column["harness status"] for column in columns), "s", most=0.3)


if __name__ == "__main__":
    main()
