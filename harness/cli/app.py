"""The `harness` command."""

import sys

import typer

from harness.cli import questions
from harness.errors import InputError
from harness.terminal import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(questions.app, name="questions")


@app.callback()
def _root() -> None:
    """Ask language models for estimates with intervals, score them, and calibrate them."""


def main() -> None:
    try:
        app(prog_name="harness")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
