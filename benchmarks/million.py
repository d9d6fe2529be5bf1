"""A run of a million calls: its memory, its resume, and the analysis of its log."""

import subprocess
import time

from benchmarks.measure import HARNESS, measure, show
from benchmarks.sweeps import run, sweep
from tests.servers.chat import ChatServer

QUESTIONS, MODELS, REPEATS = 10_000, 20, 5


def main() -> None:
    models = "\n".join(f'[[models]]\nid = "lab/model-{number}"' for number in range(MODELS))
    with (
        ChatServer(record=False) as server,
        sweep(server.url, QUESTIONS, "concurrency = 256", models, f"repeats = {REPEATS}") as folder,
    ):
        first = run(folder, "--limit", 980_000, status=1)
        show("A million calls: peak memory", first.peak_mb, "MB", most=400)
        show("  requests a second", 980_000 / first.wall_s)

        killed = subprocess.Popen([*HARNESS, "run", "spec.toml"], cwd=folder, stderr=subprocess.DEVNULL)
        while server.counts()["requests"] < 990_000:
            time.sleep(0.05)
        killed.kill()
        killed.wait()
        resumed = run(folder, "--limit", 1, status=1)
        show("  resume after SIGKILL, to the next answer and exit", resumed.wall_s, "s", most=5)
        show("  its peak memory", resumed.peak_mb, "MB", most=400)
        run(folder)
        show("  resume of the finished run", run(folder).wall_s, "s", most=5)
        show("  status", measure(*HARNESS, "status", "spec.toml", cwd=folder).wall_s, "s", most=0.3)
        (folder / "runs/spec/checkpoint.json").unlink()
        rebuilt = run(folder)
        show("  resume with no checkpoint, or after an edit", rebuilt.wall_s, "s")
        show("  its peak memory", rebuilt.peak_mb, "MB", most=400)
        for name in ("answers.parquet", "answers.csv"):
            exported = measure(*HARNESS, "export", "spec.toml", "--out", name, cwd=folder)
            show(f"  export to {name}", exported.wall_s, "s", most=15)
        report = measure(*HARNESS, "report", "spec.toml", cwd=folder)
        show("  report from the log", report.wall_s, "s", most=45)
        show("  its peak memory", report.peak_mb, "MB", most=3000)


if __name__ == "__main__":
    main()
