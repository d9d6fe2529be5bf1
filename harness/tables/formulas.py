"""Keeping text from becoming a spreadsheet formula, in a way that reading undoes."""

import polars as pl

# Apostrophes that are already there get one more, so that taking one off always gives the original.
_RISKY = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]+)?|inf)$"


def guarded(cells: pl.Series) -> pl.Series:
    """`cells` with an apostrophe before each that a spreadsheet would run. Numbers stay as they are."""
    risky = cells.str.contains(f"^{_RISKY}")
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NUMBER), cells).alias(cells.name)


def unguarded(cells: pl.Series) -> pl.Series:
    """The inverse of `guarded`."""
    return cells.str.replace(f"^'({_RISKY})", "${1}") if cells.str.starts_with("'").any() else cells
