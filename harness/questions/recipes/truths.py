"""A template's truth, interval and sample size in each of its subgroups."""

import math
from collections.abc import Mapping

import polars as pl

from harness.questions.recipes import estimates
from harness.questions.recipes.expressions import as_condition, as_number
from harness.questions.recipes.recipe import Template
from harness.questions.recipes.records import Records
from harness.toml_file import Place

FIGURES = ("truth", "lower", "upper")
MAX_SUBGROUPS = 5_000_000
MAX_MEMBERSHIPS = 100_000_000


def truths(
    template: Template, place: Place, records: Records, labels: Mapping[str, pl.Series]
) -> pl.DataFrame:
    """One row a subgroup: its `labels`, FIGURES (a share's in percent) and `n` (null if published)."""
    values = {
        key: records.evaluate(
            formula, (*place, key), as_condition if key in ("where", "share") else as_number
        )
        for key, formula in template.formulas.items()
    }
    y = next(values[key] for key in ("share", "mean", "value") if key in values).cast(pl.Float64)
    counted = records.kept & y.is_not_null() & values.get("where", True)
    if _too_many(labels, counted):
        raise records.file.error(
            (*place, "text"),
            f"the fields make over {MAX_SUBGROUPS:,} subgroups, or put records in subgroups over "
            f"{MAX_MEMBERSHIPS:,} times. Use fewer fields, or fewer groups that overlap.",
        )
    # A template with no field still needs something to group by.
    keys = ["everyone", *labels]
    rows = pl.DataFrame({"y": y, **labels}).with_columns(everyone=pl.lit(True))
    if template.value:
        ends = {key: values.get(key, pl.lit(None, pl.Float64)) for key in ("lower", "upper")}
        groups = _published(_by_subgroup(rows.with_columns(**ends), counted, keys), keys, place, records)
    elif template.weight or template.standardise or records.source.strata or records.source.units:
        weighted_rows = rows.with_columns(w=values.get("weight", 1.0), band=_bands(template, place, records))
        groups = _weighted(weighted_rows, counted, keys, template, place, records)
    else:
        groups = estimates.simple(_by_subgroup(rows, counted, keys), keys, share=bool(template.share))
    scale = 100 if template.share else 1
    return groups.select(*labels, pl.col(FIGURES) * scale, pl.col("n").cast(pl.Int64)).collect()


def _too_many(labels: Mapping[str, pl.Series], counted: pl.Series) -> bool:
    overlapping = [label.list.len() for label in labels.values() if label.dtype == pl.List]
    memberships = math.prod(overlapping, start=counted.cast(pl.Float64)).sum()
    if memberships <= MAX_SUBGROUPS:
        return False
    possible = math.prod((c.explode() if c.dtype == pl.List else c).n_unique() for c in labels.values())
    return memberships > MAX_MEMBERSHIPS or possible > MAX_SUBGROUPS


def _by_subgroup(rows: pl.DataFrame, counted: pl.Series, keys: list[str]) -> pl.LazyFrame:
    """The counted rows, each once for every subgroup that it is in."""
    repeated = rows.filter(counted).lazy()
    for key in keys:
        if rows.schema[key] == pl.List:
            repeated = repeated.explode(key)
    return repeated.drop_nulls(keys)


def _published(rows: pl.LazyFrame, keys: list[str], place: Place, records: Records) -> pl.LazyFrame:
    found = rows.unique().collect()
    if (repeated := found.filter(found.select(keys).is_duplicated()).sort(keys)).height:
        subgroup = ", ".join(repeated.select(keys[1:]).row(0)) if keys[1:] else "the question"
        raise records.file.error(
            (*place, "value"),
            f"the table has several values for {subgroup}. Pick one with 'where', or a field in 'text'.",
        )
    return found.lazy().with_columns(truth="y", n=None)


def _weighted(
    rows: pl.DataFrame,
    counted: pl.Series,
    keys: list[str],
    template: Template,
    place: Place,
    records: Records,
) -> pl.LazyFrame:
    if (negative := rows["w"].filter(counted & (rows["w"] < 0))).len():
        fault = f"a weight is {negative[0]:g}. If that is a code, list it in 'missing'."
        raise records.file.error((*place, "weight"), fault)
    design, strata = _design(records)
    return estimates.weighted(
        _by_subgroup(rows.hstack(design), counted & (rows["w"] > 0), keys).drop_nulls("band"),
        keys,
        share=bool(template.share),
        strata=strata,
        bands=list(template.standardise.values()) or [1.0],
    )


def _design(records: Records) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each row's `stratum` and `unit`, and each stratum's count of `units` before any `where`."""
    columns = {
        "strata": pl.repeat("", records.height, eager=True),
        "units": pl.int_range(records.height, eager=True),
    }
    for key in columns:
        if name := getattr(records.source, key):
            columns[key] = records.labels(name, (*records.place, key))
            if blank := (columns[key].is_null() & records.kept).sum():
                fault = (
                    f"'{name}' is missing in {blank:,} rows. Add where = \"present({name})\" to the table."
                )
                raise records.file.error((*records.place, key), fault)
    design = pl.DataFrame({"stratum": columns["strata"], "unit": columns["units"]})
    strata = (
        design.filter(records.distinct).drop_nulls().group_by("stratum").agg(units=pl.col("unit").n_unique())
    )
    if (lonely := strata.filter(units=1)["stratum"]).len():
        raise records.file.error(
            (*records.place, "strata"),
            f"stratum '{lonely.sort()[0]}' has only one sampling unit. Merge it with another stratum.",
        )
    return design, strata


def _bands(template: Template, place: Place, records: Records) -> pl.Expr:
    """The position of the first condition of `standardise` that each row meets."""
    holds = [records.evaluate(band, (*place, "standardise"), as_condition) for band in template.standardise]
    positions = [pl.when(rows).then(position) for position, rows in enumerate(holds)]
    return pl.coalesce(positions) if positions else pl.lit(0)
