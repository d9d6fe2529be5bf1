"""From a recipe and its raw data to a question table."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import polars as pl

from harness.errors import InputError, nearest
from harness.questions import banks
from harness.questions.recipes import bigfive
from harness.questions.recipes.recipe import FIELD, Recipe, Template, check, expand, without_weights
from harness.questions.recipes.records import Records
from harness.questions.recipes.sources import DataFolder
from harness.questions.recipes.subgroups import subgroups
from harness.questions.recipes.truths import FIGURES, truths
from harness.questions.schema import QUESTION_SCHEMA
from harness.toml_file import Place, TomlFile

# The order of summation, which differs between machines, moves only about the 15th digit.
_DIGITS = 10


def build_questions(
    recipe: str | Path,
    data: str | Path | None = None,
    *,
    seed: int | None = None,
    sample: int | Literal["all"] | None = None,
    min_n: int | None = None,
    unweighted: bool = False,
) -> pl.DataFrame:
    """The questions, in QUESTION_SCHEMA and sorted by id, of a built-in bank's name or a recipe's TOML file.

    data: the folder of the raw files, or its parent; by default, the folder of the recipe's file.
    seed, sample, min_n: override the recipe's own. "all" keeps every subgroup of at least `min_n` records.
    unweighted: ignore survey weights and design. The dataset's name then ends in "-unweighted".
    """
    parsed, file, folder = _open(recipe, data)
    dataset = file.path.stem
    if unweighted and (plain := without_weights(parsed)) != parsed:
        parsed, dataset = plain, f"{dataset}-unweighted"
    questions = _enumerate(parsed, file, folder)
    for name in parsed.keep:
        if name not in (ids := questions["question_id"]):
            raise file.error(("keep",), f"no question has the id '{name}'. {nearest(name, ids.head(5000))}")
    questions = _large_enough(questions, parsed.min_n if min_n is None else min_n, file)
    if isinstance(size := sample or parsed.sample, int):
        questions = _sampled(questions, size, parsed.seed if seed is None else seed, parsed.keep)
    return questions.with_columns(dataset=pl.lit(dataset)).select(QUESTION_SCHEMA.names()).sort("question_id")


def raw_files(recipe: str | Path, data: str | Path | None = None) -> list[Path]:
    """The files that `build_questions` would read. Raises InputError if any is missing."""
    parsed, _, folder = _open(recipe, data)
    return folder.require(parsed.tables.values())


def _open(recipe: str | Path, data: str | Path | None) -> tuple[Recipe, TomlFile, DataFolder]:
    built_in = recipe in banks.BANK_NAMES
    path = banks.FOLDER / f"{recipe}.toml" if built_in else Path(recipe)
    if not path.suffix and not path.is_file():
        hint = nearest(str(recipe), banks.BANK_NAMES)
        raise InputError(f"'{recipe}' is neither a recipe's .toml file nor a built-in bank. {hint}")
    file = TomlFile.read(path)
    parsed = file.decode(Recipe)
    check(parsed, file)
    folder = DataFolder(Path(data or ("." if built_in else path.parent)), path.stem)
    return bigfive.for_release(parsed, folder) if recipe == "bigfive" else parsed, file, folder


def _enumerate(recipe: Recipe, file: TomlFile, folder: DataFolder) -> pl.DataFrame:
    """Every subgroup of every template, reading one table at a time."""
    templates = expand(recipe, file)
    folder.require(recipe.tables.values())
    made = []
    for table in recipe.tables:
        if not (users := [(place, template) for place, template in templates if template.table == table]):
            continue
        records = Records(recipe, table, users, file, folder)
        fields = dict.fromkeys(name for _, template in users for name in template.fields)
        labels = {name: subgroups(records, name, recipe.dimensions[name]) for name in fields}
        made += [_questions(template, place, records, labels) for place, template in users]
    questions = pl.concat(made)
    for column, cure in (("question_id", "a template's id or a label"), ("question", "a template's text")):
        if (repeated := questions[column].filter(questions[column].is_duplicated())).len():
            raise file.error(
                ("templates",), f"two questions both come out as {repeated[0]!r}. Change {cure}."
            )
    return questions


def _questions(
    template: Template, place: Place, records: Records, labels: Mapping[str, pl.Series]
) -> pl.DataFrame:
    # Braces keep a dimension that is called, say, `n` apart from the columns of the estimates.
    fields = {f"{{{name}}}": labels[name] for name in template.fields}
    groups = truths(template, place, records, fields).with_columns(pl.col(list(fields)).cast(pl.String))
    if groups.is_empty():
        raise records.file.error(
            (*place, "id"),
            f"no record counts towards '{template.id}'. Check each 'where', and its dimensions' labels.",
        )
    percent = bool(template.share) or template.unit in ("%", "percent")
    low = 0.0 if percent and template.min is None else template.min
    high = 100.0 if percent and template.max is None else template.max
    pieces = FIELD.split(" ".join(template.text.split()))
    questions = groups.with_columns(pl.col(FIGURES).round_sig_figs(_DIGITS)).select(
        "truth",
        "n",
        question_id=pl.concat_str(map(_slug, [pl.lit(template.id), *map(pl.col, fields)]), separator="/"),
        question=pl.concat_str(pl.col(f"{{{p}}}") if i % 2 else pl.lit(p) for i, p in enumerate(pieces)),
        kind=pl.lit("percent" if percent else "number"),
        unit=pl.lit("%" if percent else template.unit, pl.String),
        template=_slug(pl.lit(template.id)),
        min=pl.lit(low, pl.Float64),
        max=pl.lit(high, pl.Float64),
        truth_lower=pl.col("lower").clip(low, high),
        truth_upper=pl.col("upper").clip(low, high),
        published=pl.lit(bool(template.value)),
    )
    _refuse_impossible(questions, place, records.file)
    return questions


def _refuse_impossible(questions: pl.DataFrame, place: Place, file: TomlFile) -> None:
    truth, lower, upper = pl.col("truth"), pl.col("truth_lower"), pl.col("truth_upper")
    for fault, rows in (
        ("too large to compute with", ~truth.is_finite() | ~upper.is_finite()),
        ("outside 'min' and 'max'", (truth < pl.col("min")) | (truth > pl.col("max"))),
        ("outside its own interval", (truth < lower) | (truth > upper)),
    ):
        if (wrong := questions.filter(rows).sort("question_id")).height:
            raise file.error(
                (*place, "id"),
                f"the truth of {wrong['question_id'][0]} is {wrong['truth'][0]:g}, {fault}. "
                "Check the unit, and that codes for missing values are listed in 'missing'.",
            )


def _slug(label: pl.Expr) -> pl.Expr:
    words = label.str.to_lowercase().str.strip_prefix("the ").str.replace_all("['\"]", "")
    return words.str.replace_all(r",?\s+", "-")


def _large_enough(questions: pl.DataFrame, min_n: int, file: TomlFile) -> pl.DataFrame:
    kept = questions.filter(pl.col("n").is_null() | (pl.col("n") >= min_n))
    if kept.is_empty():
        largest = questions.select(pl.col("n").max()).item()
        raise file.error(
            ("min_n",),
            f"no subgroup has {min_n:,} records: the largest has {largest:,}. Lower 'min_n' or --min-n.",
        )
    return kept


def _sampled(questions: pl.DataFrame, size: int, seed: int, keep: list[str]) -> pl.DataFrame:
    """Templates take turns to give their next question, in the order of a hash of the seed and the id."""
    ids: list[str] = questions["question_id"].to_list()
    hashes = [hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in ids]
    optional = ~pl.col("question_id").is_in(keep)
    return (
        questions.sort(optional, pl.Series(hashes))
        .sort(optional, pl.int_range(pl.len()).over("template"), maintain_order=True)
        .head(size)
    )
