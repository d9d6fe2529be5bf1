"""Runs the named benchmarks, or all of them, each in a process of its own."""

import compileall
import subprocess
import sys
from pathlib import Path

ALL = (
    *("engine", "limits", "streams", "million", "interfaces", "local", "cluster"),
    *("tables", "recipes", "calibration", "report", "parser", "wires", "refusals"),
)

if unknown := set(sys.argv[1:]) - set(ALL):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(ALL)}.")
root = Path(__file__).parent.parent
for package in ("harness", "providers", "stats"):  # as pip does for an installed copy
    compileall.compile_dir(root / package, quiet=1)
failed = []
for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=root).returncode:
        failed.append(name)
sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)
