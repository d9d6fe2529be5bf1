"""From the rows under a header, in any format, to a Table."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from harness.tables import limits
from harness.tables.headers import unnamed
from harness.tables.table import Table


def collect(
    source: str, body: pl.LazyFrame, names: Mapping[int, str], rows: pl.Series, row_word: str = "row"
) -> Table:
    """The columns of `body` at the positions in `names`, without empty rows and empty unnamed columns.

    Raises a PolarsError if `body` cannot be read, or has not one row for each number in `rows`.
    """
    width = len(body.collect_schema())
    limits.check_shape(len(rows), width, source)
    cells = body.select(pl.nth(index).alias(name) for index, name in names.items()).collect()
    if names and len(cells) != len(rows):
        raise pl.exceptions.ShapeError("its rows cannot be told apart")
    table = Table(source, cells, rows, row_word)
    _check_cell_sizes(table)
    empty = _empty_rows(table)
    if empty.any() and len(names) < width:
        # A record is still a record when only the columns that were asked for are blank.
        blank = body.with_columns(cs.string().str.strip_chars().replace("", None)).select(pl.all().is_null())
        empty &= blank.select(pl.all_horizontal(pl.all())).collect(engine="streaming").to_series()
    unused = {name for at, name in names.items() if name == unnamed(at) and table.text(name).is_null().all()}
    table = replace(table, cells=pl.DataFrame([column for column in cells if column.name not in unused]))
    return table.filter(~empty) if empty.any() else table


def _check_cell_sizes(table: Table) -> None:
    for column in table.cells:
        if column.dtype == pl.String and (long := column.str.len_bytes() > limits.CELL_BYTES.most).any():
            raise limits.CELL_BYTES.error(f"{table.source}, {table.row(long.arg_true()[0])}")


def _empty_rows(table: Table) -> pl.Series:
    empty = pl.repeat(True, len(table), eager=True)
    for name in table.names:
        if empty.any():
            empty &= table.text(name).is_null()
    return empty
