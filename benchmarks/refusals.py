"""Input past each stated limit, under a cap on memory and time: how soon it is refused."""

import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import xlsxwriter

from benchmarks.measure import HARNESS, measure, show
from benchmarks.sweeps import sweep
from tests.servers.chat import ChatServer

MEMORY_GB, SECONDS = 2, 20
CAPPED = ("prlimit", f"--data={MEMORY_GB << 30}", "timeout", SECONDS, *HARNESS)
MODEL = '[[models]]\nid = "ollama/model"\n'


def text(content: Callable[[], str]) -> Callable[[Path], object]:
    return lambda path: path.write_text(content(), encoding="utf-8")


def sparse(path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(5 * 10**9)


def swollen_workbook(path: Path) -> None:
    xlsxwriter.Workbook(path).close()
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(400):
            part.write(b" " * 10**6)


SPECS = {
    "a spec of 5 GB": sparse,
    "a spec nested 100,000 deep": text(lambda: "x = " + "[" * 100_000),
    "a prompt of 2 MB": text(lambda: f'[prompt]\nsystem = "{"x" * 2_000_000}"'),
    "a billion repeats": text(lambda: f'repeats = 1_000_000_000\n[[questions]]\nbank = "nhanes"\n{MODEL}'),
    "20,000 arms": text(
        lambda: (
            f'[[questions]]\nbank = "nhanes"\n{MODEL}' + "".join(f"[prompts.p{i}]\n" for i in range(20_000))
        )
    ),
}
TABLES = {
    "a table of 5 GB": ("csv", sparse),
    "21 million rows": ("csv", text(lambda: "question\n" + "q\n" * 21_000_000)),
    "100,000 columns": ("csv", text(lambda: "question," + ",".join(map(str, range(100_000))) + "\nq")),
    "a question of 50 MB": ("csv", text(lambda: "question\n" + "q" * 50_000_000)),
    "JSON nested 100,000 deep": (
        "jsonl",
        text(lambda: '{"question": ' + "[" * 100_000 + "]" * 100_000 + "}"),
    ),
    "a workbook that unpacks to 400 MB": ("xlsx", swollen_workbook),
}


def refused(name: str, folder: Path, *options: str, status: int = 2) -> None:
    cost = measure(*CAPPED, "run", "spec.toml", *options, cwd=folder, status=status)
    assert "Traceback" not in cost.output, cost.output
    show(f"{name}: {cost.peak_mb:.0f} MB, refused in", cost.wall_s, "s", most=5)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, write in SPECS.items():
            write(folder / "spec.toml")
            refused(name, folder, "--dry-run")
        for name, (suffix, write) in TABLES.items():
            write(folder / f"q.{suffix}")
            (folder / "spec.toml").write_text(
                f'[[questions]]\nfile = "q.{suffix}"\n{MODEL}', encoding="utf-8"
            )
            refused(name, folder, "--dry-run")
    with ChatServer(chances={"endless": 1}) as server, sweep(server.url, 1, "attempts = 1") as folder:
        refused("an endless reply", folder, "--no-report", status=1)


if __name__ == "__main__":
    main()
