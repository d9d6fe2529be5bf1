"""`harness ask`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.terminal import console


def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="The question, in quotes.")],
    calibration: Annotated[Path, typer.Option(metavar="FILE", help="A file from `calibrate --save`.")],
    kind: Annotated[
        str | None, typer.Option(metavar="percent|number", help="As in a question table.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The unit to answer in.")] = None,
    template: Annotated[
        str | None, typer.Option(help="A known template; it supplies the kind, unit and support.")
    ] = None,
    least: Annotated[float | None, typer.Option("--min", help="The lowest possible value.")] = None,
    most: Annotated[float | None, typer.Option("--max", help="The highest possible value.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The domain, if the calibration has several.")] = None,
    arm: Annotated[str | None, typer.Option(help="Ask this arm alone.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to log the calls. Default: beside the file.")
    ] = None,
    same_service: Annotated[
        bool,
        typer.Option("--same-service", help="A provider's new address is the service that answered before."),
    ] = False,
) -> None:
    """Ask one new question through a saved calibration. Its models answer, and it calibrates them."""
    from harness.calibration import asking, display

    asked = asking.ask(
        question,
        calibration,
        kind=kind,
        unit=unit,
        template=template,
        min=least,
        max=most,
        dataset=dataset,
        arm=arm,
        out=out,
        same_service=same_service,
    )
    display.show_asked(asked, console())
    if not asked.finished:
        raise typer.Exit(1)
