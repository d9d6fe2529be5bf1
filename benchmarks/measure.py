"""Times real processes, and prints each figure beside its target."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HARNESS = (sys.executable, "-m", "harness")


@dataclass(frozen=True)
class Cost:
    started: float  # Unix time
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str


def measure(*command: object, cwd: Path | None = None, status: int = 0) -> Cost:
    """Run a command to its end; another exit status than `status` is an error."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r", encoding="utf-8") as peak:
        started = time.time()
        # GNU time stands between, because a child of ours would start with our own peak memory.
        timed = ["time", "-qf", "%M", "-o", peak.name, *map(str, command)]
        process = subprocess.Popen(timed, cwd=cwd, stdout=output, stderr=output)
        _, code, usage = os.wait4(process.pid, 0)
        wall = time.time() - started
        process.returncode = os.waitstatus_to_exitcode(code)
        output.seek(0)
        text = output.read().decode(errors="replace")
        if process.returncode != status:
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{text[-3000:]}")
        return Cost(started, wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, text)


def show(
    name: str, value: float, unit: str = "", *, most: float | None = None, least: float | None = None
) -> None:
    """Print one figure, and whether it meets its target if it has one."""
    target = ""
    if most is not None:
        target = f"at most {most:g}: {'met' if value <= most else 'MISSED'}"
    elif least is not None:
        target = f"at least {least:g}: {'met' if value >= least else 'MISSED'}"
    figure = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    print(f"{name:<70}{figure:>10} {unit:<6}{target}", flush=True)
