"""The `harness` command."""

import sys
from typing import Annotated

import typer

from harness import __version__
from harness.cli import ask, calibrate, export, init, priors, questions, report, run
from harness.errors import InputError
from harness.terminal import Forgiving, printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init.init)
app.command()(run.run)
app.command()(run.status)
app.command()(export.export)
app.command()(report.report)
app.command()(calibrate.calibrate)
app.command()(priors.priors)
app.command()(ask.ask)
app.add_typer(questions.app, name="questions")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"elicit-harness {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Ask language models for estimates with intervals, score them, and calibrate them."""


def main() -> None:
    sys.stdout, sys.stderr = Forgiving(sys.stdout), Forgiving(sys.stderr)
    try:
        app(prog_name="harness")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
