"""Which subgroups of a dimension each record belongs to."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from harness.questions.recipes.expressions import as_condition
from harness.questions.recipes.recipe import Dimension
from harness.questions.recipes.records import Records


def subgroups(records: Records, name: str, dimension: Dimension) -> pl.Series:
    """Each record's label, null if it has none; or a list of labels where the groups may overlap."""
    if dimension.column:
        values = records.labels(dimension.column, ("dimensions", name, "column"))
        labels = _labels(values, dimension)
        return values.replace_strict(labels, default=None, return_dtype=pl.Enum(sorted({*labels.values()})))
    kind = pl.Enum(list(dimension.groups))
    memberships = [
        pl.when(records.evaluate(formula, ("dimensions", name, "groups", label), as_condition))
        .then(pl.lit(label, kind))
        .alias(label)
        for label, formula in dimension.groups.items()
    ]
    return pl.select(pl.concat_list(memberships).list.drop_nulls()).to_series()


def _labels(values: pl.Series, dimension: Dimension) -> dict[str, str]:
    """The label of each value that has one. By default it is the value in its commonest spelling."""
    counts = (
        values.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[False, True])
    )
    spellings: list[str] = counts["value"].to_list()
    if dimension.labels is None:
        given: Mapping[str, str] = {value: _without_zero_decimals(value) for value in spellings}
    else:
        given = _countries() if dimension.labels == "countries" else dimension.labels
    known = {_folded(value): label for value, label in given.items()}
    return {value: label for value in spellings if (label := known.get(_folded(value)))}


def _countries() -> dict[str, str]:
    listed = tomllib.loads(Path(__file__).with_name("countries.toml").read_text(encoding="utf-8"))
    return {key: name for name, keys in listed.items() for key in (*keys, name, name.removeprefix("the "))}


def _folded(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", _without_zero_decimals(value)).casefold().split())


def _without_zero_decimals(value: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", value)
