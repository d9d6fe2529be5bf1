"""Specs and questions for timing the real `run` command against a loopback server."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import clients
from benchmarks.measure import HARNESS, Cost, measure

PROSE = (
    "Surveys from 2015 to 2019 put the national figure near 38%, and districts like this one tend to run 2 to 4 "
    "points above it. Adults over 65 agree more often, and the sample may be small, so I allow a wide range.\n\n"
    "**Estimate:** 41%\n**95% interval:** 33% to 49%"
)
ONE_MODEL = '[[models]]\nid = "lab/model"'


@contextmanager
def sweep(
    url: str, questions: int, provider: str = "", models: str = ONE_MODEL, top: str = ""
) -> Iterator[Path]:
    """A scratch folder with spec.toml. The provider has a price, so that every call is costed."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = (
            f"q{i},{clients.question(i)},percent,t{i % 10},{10 + i * 37 % 80}\n" for i in range(questions)
        )
        Path(scratch, "q.csv").write_text(
            "id,question,kind,template,truth\n" + "".join(rows), encoding="utf-8"
        )
        Path(scratch, "spec.toml").write_text(
            f'{top}\n[[questions]]\nfile = "q.csv"\n{models}\n[providers.lab]\nbase_url = "{url}"\n'
            f"price = {{ input = 1, output = 4 }}\n{provider}\n",
            encoding="utf-8",
        )
        yield Path(scratch)


def run(folder: Path, *options: object, status: int = 0) -> Cost:
    return measure(*HARNESS, "run", "spec.toml", "--no-report", *options, cwd=folder, status=status)


def run_once(
    url: str, questions: int, provider: str = "", models: str = ONE_MODEL, options: tuple = ()
) -> Cost:
    with sweep(url, questions, provider, models) as folder:
        return run(folder, *options)


def run_client(name: str, url: str, calls: int, concurrency: int, python: str = sys.executable) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        # -P keeps this folder's modules from hiding the client's own imports.
        return measure(python, "-P", clients.__file__, name, url, calls, concurrency, cwd=Path(scratch))


def cpu_per_call_us(cost_of: Callable[[int], Cost], few: int, many: int) -> float:
    """The slope between a short run and a long one, which leaves start-up out."""
    return (cost_of(many).cpu_s - cost_of(few).cpu_s) / (many - few) * 1e6
