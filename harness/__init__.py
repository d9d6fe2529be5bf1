"""Ask language models for interval estimates, score them, and calibrate them.

Each name loads its module on first use, so that importing the package costs nothing.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "Answers": "answers.schema",
    "InputError": "errors",
    "Progress": "progress",
    "TableOptions": "table_options",
    "ask": "calibration",
    "build_questions": "questions.recipes.build",
    "calibrate": "calibration",
    "dry_run": "forecast",
    "export": "answers.load",
    "fit_priors": "calibration",
    "init": "starter",
    "load_answers": "answers.load",
    "load_bank": "questions.banks",
    "run": "runner",
    "run_async": "runner",
    "status": "store.inspect",
    "write_report": "report.write",
}


def _claim(name: str) -> None:
    """Load our top-level package `name` now, since a user's own stats.py would come first on the path."""
    spec = PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
    if spec is None or spec.loader is None:
        return
    if (loaded := sys.modules.get(name)) is None:
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    elif not hasattr(loaded, "__path__"):
        raise ImportError(
            f"elicit-harness needs the name '{name}', which {loaded.__file__} has. Rename that file."
        )


_claim("providers")
_claim("stats")


def __dir__() -> list[str]:
    return sorted(_HOMES)


if TYPE_CHECKING:
    from harness.answers.load import export as export
    from harness.answers.load import load_answers as load_answers
    from harness.answers.schema import Answers as Answers
    from harness.calibration import ask as ask
    from harness.calibration import calibrate as calibrate
    from harness.calibration import fit_priors as fit_priors
    from harness.errors import InputError as InputError
    from harness.forecast import dry_run as dry_run
    from harness.progress import Progress as Progress
    from harness.questions.banks import load_bank as load_bank
    from harness.questions.recipes.build import build_questions as build_questions
    from harness.report.write import write_report as write_report
    from harness.runner import run as run
    from harness.runner import run_async as run_async
    from harness.starter import init as init
    from harness.store.inspect import status as status
    from harness.table_options import TableOptions as TableOptions
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'harness' has no attribute '{name}'")
        return getattr(import_module(f"harness.{_HOMES[name]}"), name)
