"""A table whose cells become text, numbers or flags on request, and whose errors name the user's row."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from harness.errors import InputError, nearest
from harness.tables.headers import key
from harness.tables.numbers import TWO_READINGS, Mark, marks_shown, readings

MISSING = ("NA", "N/A", "#N/A", "n.a.", "NaN", "NULL", "None", "<NA>", "-", "–", "—", ".")

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


@dataclass(frozen=True, eq=False)
class Table:
    """The rows under a header. Every method finds its column as `find` does, or raises InputError."""

    source: str
    cells: pl.DataFrame  # text, or the types that the format stores
    rows: pl.Series  # the number by which the user knows each row
    row_word: str = "row"
    decimal_point: bool = True  # whether 1.234 is a fraction where no other cell says otherwise
    stored: Mapping[str, pl.Series] = field(default_factory=dict)  # a sheet's cells that are numbers
    aliases: Mapping[str, str | None] = field(default_factory=dict)  # what `find` answers for these names

    @property
    def names(self) -> list[str]:
        """The headers, as the user wrote them."""
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, name: str) -> str | None:
        """The header that is `name`, or else differs from it only in case, spaces or punctuation."""
        if name in self.aliases:
            return self.aliases[name]
        alike = self._by_key.get(key(name), [])
        if name in alike:
            return name
        if len(alike) > 1:
            raise InputError(f"{self.source}: '{name}' could be '{alike[0]}' or '{alike[1]}'. Rename one.")
        return alike[0] if alike else None

    def header(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        if (found := self.find(name)) is None:
            raise InputError(f"{self.source}: there is no column '{name}'. {nearest(name, self.names)}")
        return found

    def verbatim(self, name: str) -> pl.Series:
        """A column as text, spaces and all."""
        return _as_text(self.cells[self.header(name)])

    def text(self, name: str) -> pl.Series:
        """A column as text without surrounding spaces; null where blank. `NA` and `007` stay as they are."""
        cells = self.verbatim(name).str.strip_chars()
        return _without(cells, cells == "")

    def labels(self, name: str) -> pl.Series:
        """As `optional` text, for a column of settings, where `NA` is how other tools write a blank."""
        cells = self.optional(name, pl.String())
        return _without(cells, cells.is_in(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]))

    def percent_signs(self, name: str) -> pl.Series:
        """Whether each cell of an `optional` column is written with a % sign; null where it holds no text."""
        if name in self and (cells := self.cells[self.header(name)]).dtype == pl.String:
            return cells.str.contains("[%％]")
        return pl.repeat(None, len(self), dtype=pl.Boolean, eager=True)

    def numbers(self, name: str, missing: Collection[str] = MISSING) -> pl.Series:
        """A column as Float64, which may be infinite; null where blank or one of `missing`, in any case.

        `12.5%` is 12.5. Other text, and a number with two readings, is refused with its row.
        """
        header = self.header(name)
        if self.cells[header].dtype.is_numeric():
            values = self.cells[header].cast(pl.Float64)
        else:
            values = self._parsed(name, self._typed_in(header), missing)
            values = values.fill_null(self.stored[header]) if header in self.stored else values
        codes = pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        return _without(values, values.is_in(codes.implode()) | values.is_nan())

    def integers(self, name: str) -> pl.Series:
        """A column of whole numbers, as Int64."""
        values = self.numbers(name)
        self.refuse_cells(name, (values != values.round()) | (values.abs() > 2**53), "is not a whole number.")
        return values.cast(pl.Int64)

    def flags(self, name: str) -> pl.Series:
        """A column of true/false, yes/no or 1/0, as Boolean."""
        cells = self.text(name)
        flags = cells.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        self.refuse_cells(name, flags.is_null() & ~_is_missing(cells, MISSING), "must be true or false.")
        return flags

    def optional(self, name: str, dtype: pl.DataType) -> pl.Series:
        """A column called `name` and read as `dtype`; all null if the table has none."""
        if name not in self or self.cells[self.header(name)].null_count() == len(self):
            return pl.repeat(None, len(self), dtype=dtype, eager=True).alias(name)
        readers: dict[object, Callable[[str], pl.Series]] = {
            pl.String: self.text,
            pl.Float64: self.numbers,
            pl.Int64: self.integers,
            pl.Boolean: self.flags,
        }
        return readers[dtype.base_type()](name).alias(name)

    def aliased(self, aliases: Mapping[str, str | None]) -> Self:
        """This table, with each of these names standing for a header, or for no column if None."""
        return replace(self, aliases={**self.aliases, **aliases})

    def filter(self, keep: pl.Series) -> Self:
        """The rows where `keep` is true, under their old numbers."""
        stored = {name: values.filter(keep) for name, values in self.stored.items()}
        cells = self.cells.filter(keep) if self.names else self.cells
        return replace(self, cells=cells, rows=self.rows.filter(keep), stored=stored)

    def row(self, index: int) -> str:
        """What the user calls the row at `index`, such as "row 12"."""
        return f"{self.row_word} {self.rows[index]}"

    def error(self, index: int, message: str) -> InputError:
        """An error that names the file and the row at `index` (from 0)."""
        return InputError(f"{self.source}, {self.row(index)}: {message}")

    def refuse(self, bad: pl.Series, message: str | Callable[[int], str]) -> None:
        """Raise at the first row where `bad` is true. A callable `message` is given that row's index."""
        if bad.any():
            indices = bad.arg_true()
            index = indices[0]
            others = f" ({len(indices):,} {self.row_word}s are like this.)" if len(indices) > 1 else ""
            raise self.error(index, (message if isinstance(message, str) else message(index)) + others)

    def refuse_cells(self, name: str, bad: pl.Series, complaint: str) -> None:
        """As `refuse`, with the cell and its column named before `complaint`."""
        self.refuse(bad, lambda at: f"{quoted(self.text(name)[at])} in '{self.header(name)}' {complaint}")

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(key(name), []).append(name)
        return found

    def _typed_in(self, header: str) -> pl.Series:
        """The cells of a column that the file holds as text."""
        cells = _as_text(self.cells[header])
        return _without(cells, self.stored[header].is_not_null()) if header in self.stored else cells

    def _parsed(self, name: str, cells: pl.Series, missing: Collection[str]) -> pl.Series:
        values = cells.cast(pl.Float64, strict=False)
        if _is_missing(cells.filter(values.is_null()), missing).all() and _points_are_plain(cells, values):
            return values
        both = readings(_without(cells, absent := _is_missing(cells, missing)))
        values = both["point"].fill_null(both["comma"]).alias(cells.name)
        complaint = "is not a number. Write a plain number, or leave it blank."
        self.refuse_cells(name, values.is_null() & ~absent, complaint)
        doubtful = both["point"] != both["comma"]
        if not doubtful.any():
            return values
        if mark := self._decimal_mark(marks_shown(both), cells.filter(doubtful)):
            return both[mark].fill_null(values).alias(cells.name)
        index = doubtful.arg_true()[0]
        small, large = sorted(both.row(index), key=abs)
        raise self.error(
            index,
            f"{quoted(cells[index])} in '{cells.name}' could be {large:.0f} or {small:.4f}, and no other "
            "cell settles which. Write it in one of those two ways.",
        )

    def _decimal_mark(self, in_column: set[Mark], doubtful: pl.Series) -> Mark | None:
        """How to read the cells that have two readings, if their column or else the file shows it."""
        marks = in_column or self._marks_in_file
        if self.decimal_point and not in_column and not doubtful.str.contains("[,，]").any():
            return None if marks == {"comma"} else "point"  # other columns can only put 1.234 in doubt
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _marks_in_file(self) -> set[Mark]:
        """The decimal marks in columns that hold only numbers. An id such as 1.2 says nothing."""
        marks: set[Mark] = set()
        for name, dtype in self.cells.schema.items():
            if dtype == pl.String and not key(name).endswith("id"):
                cells = self._typed_in(name).drop_nulls().unique(maintain_order=True).head(10_000)
                both = readings(cells.filter(~_is_missing(cells, MISSING)))
                if not both["point"].fill_null(both["comma"]).has_nulls():
                    marks |= marks_shown(both)
        return marks


def quoted(cell: object) -> str:
    """A cell as a message shows it."""
    text = "" if cell is None else str(cell)
    return f"'{text if len(text) <= 60 else text[:57] + '...'}'"


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series(cells.name, [None if c is None else str(c) for c in cells.to_list()], pl.String)


def _without(cells: pl.Series, unwanted: pl.Series) -> pl.Series:
    return cells.set(unwanted.fill_null(False), None) if unwanted.any() else cells


def _is_missing(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    words = ["", *(word.lower() for word in missing)]
    return cells.str.strip_chars().str.to_lowercase().is_in(words).fill_null(True)


def _points_are_plain(cells: pl.Series, values: pl.Series) -> bool:
    """The quick check for clean columns: no cell has a point, or an early one shows it to be decimal."""
    pointed = cells.filter(cells.str.contains(".", literal=True) & values.is_not_null())
    return pointed.is_empty() or not pointed.head(1000).str.contains(TWO_READINGS).all()
