"""`harness questions`: the built-in banks, and new ones from raw data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.errors import InputError
from harness.terminal import console, printable

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer(no_args_is_help=True, help="List and export the built-in question banks, or build one.")

Out = Annotated[Path, typer.Option(metavar="FILE", help="The question table: .csv, .parquet or .jsonl.")]


@app.command("list")
def list_banks() -> None:
    """Show the built-in banks and their sources."""
    from rich.table import Table

    from harness.questions.banks import BANKS, load_bank

    table = Table("bank", "questions", "templates", "about", "source", box=None, pad_edge=False)
    for name, bank in BANKS.items():
        questions = load_bank(name)
        table.add_row(
            name, str(questions.height), str(questions["template"].n_unique()), bank.title, bank.credit
        )
    console().print(table)


@app.command()
def export(bank: Annotated[str, typer.Argument(metavar="BANK", help="A built-in bank.")], out: Out) -> None:
    """Write a built-in bank's questions and truths to a file."""
    from harness.questions.banks import BANKS, load_bank

    _write(load_bank(bank), out)
    console().print(f"Source: {BANKS[bank].credit}.")


@app.command()
def build(
    recipe: Annotated[
        str, typer.Argument(metavar="RECIPE", help="A recipe's TOML file, or a built-in bank.")
    ],
    out: Out,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of the raw files. Default: the recipe's.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many questions. Default: the recipe's.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Keep every question instead of a sample.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="Draw another sample.")] = None,
    min_n: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The fewest records a subgroup may have.")
    ] = None,
    unweighted: Annotated[bool, typer.Option("--unweighted", help="Ignore survey weights.")] = False,
) -> None:
    """Compute questions and their truths from raw data."""
    from harness.questions.recipes.build import build_questions, raw_files
    from harness.tables.write import check_destination

    if everything and sample:
        raise InputError("--all and --sample contradict each other. Give one of them.")
    check_destination(out)
    if out.exists() and any(out.samefile(path) for path in raw_files(recipe, data)):
        raise InputError(f"--out {out} would overwrite the recipe's raw data. Choose another name.")
    questions = build_questions(
        recipe, data, seed=seed, sample="all" if everything else sample, min_n=min_n, unweighted=unweighted
    )
    _write(questions, out)


def _write(questions: "pl.DataFrame", out: Path) -> None:
    from harness.questions.files import write_questions

    write_questions(questions, out)
    counts = f"{questions.height:,} questions from {questions['template'].n_unique():,} templates"
    console().print(printable(f"Wrote {counts} to {out}. The first:\n  {questions['question'][0]}"))
