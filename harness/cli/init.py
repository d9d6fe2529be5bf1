"""`harness init`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.terminal import printable


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them.")] = Path(),
) -> None:
    """Write a spec and a question file that run as they are."""
    from importlib.util import find_spec

    from harness import starter

    spec, questions = (printable(str(path)) for path in starter.init(folder))
    print(f"Wrote {spec} and {questions}.")
    if find_spec("onnxruntime") is None:
        print(
            'Its model runs on this computer, and needs the `local` extra: pip install ".[local]" in the checkout.'
        )
    print(f"Next: harness run {spec}")
