"""The names that a user gave to models, read back from their arms' labels."""

import polars as pl


def given_name() -> pl.Expr:
    """An arm's label without its settings, as Sol of Sol@low+search; null unless that is a new name."""
    search = pl.when("web_search").then(pl.lit("+search"))
    settings = pl.concat_str("@" + pl.col("effort"), search, "+" + pl.col("variant"), ignore_nulls=True)
    name = pl.col("arm").str.strip_suffix(settings)
    return pl.when(pl.col("arm").str.ends_with(settings), name != pl.col("model"), name != "").then(name)


def with_given_names(arms: pl.DataFrame) -> pl.DataFrame:
    """`arms` with each `model` under the one name that it was given, if no other model goes by that."""
    names = given_name().drop_nulls()
    name = pl.when(names.n_unique() == 1).then(names.first()).over("model").fill_null(pl.col("model"))
    taken = (pl.col("model").n_unique().over("name") > 1) | pl.col("name").is_in(pl.col("model").implode())
    named = arms.with_columns(name=name)
    return named.with_columns(model=pl.when(taken).then("model").otherwise("name")).drop("name")
