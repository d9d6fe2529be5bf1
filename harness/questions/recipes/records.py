"""One table of a recipe: its files stacked and joined, with its derived columns."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from harness.errors import nearest
from harness.questions.recipes import expressions
from harness.questions.recipes.expressions import Evaluator, ExpressionError, Value, as_condition
from harness.questions.recipes.recipe import Recipe, Source, Template
from harness.questions.recipes.sources import DataFolder
from harness.tables.headers import key, unnamed
from harness.tables.read import MISSING, Table
from harness.toml_file import Place, TomlFile

# NA may be Namibia or North America, and None a level of education.
_MISSING_TEXT = [word for word in MISSING if word not in ("NA", "None")]


@dataclass(frozen=True)
class FileColumn:
    """A column of stacked files, or of a joined file whose rows are taken in the order `matches`."""

    name: str
    tables: Sequence[Table]
    source: Source
    matches: pl.Series | None = None

    def numbers(self) -> pl.Series:
        missing = [*MISSING, *map(str, self.source.missing)]
        parts = [table.numbers(self.name, missing) for table in self.tables]
        for table, part in zip(self.tables, parts, strict=True):
            table.refuse_cells(self.name, part.is_infinite(), "is not a finite number. Leave it blank.")
        return self._aligned(parts)

    def labels(self) -> pl.Series:
        cells = self._aligned([table.text(self.name) for table in self.tables])
        missing = pl.Series([*_MISSING_TEXT, *map(str, self.source.missing)]).str.to_lowercase()
        codes = missing.cast(pl.Float64, strict=False).drop_nulls()
        absent = cells.str.to_lowercase().is_in(missing.implode())
        absent |= cells.cast(pl.Float64, strict=False).is_in(codes.implode())
        return cells.set(absent.fill_null(False), None)

    def text(self) -> pl.Series:
        """As `labels`, for conditions, where a missing value taken as text would count as a "no"."""
        if not self.source.na_is_text and "NA" not in self.source.missing:
            doubt = 'may be a value or mean "missing". Give the table missing = ["NA"], or na_is_text = true.'
            for table in self.tables:
                table.refuse_cells(self.name, table.text(self.name) == "NA", doubt)
        return self.labels()

    def _aligned(self, parts: list[pl.Series]) -> pl.Series:
        return pl.concat(parts) if self.matches is None else parts[0].gather(self.matches)


class Records:
    """Reads the columns that `templates` need. `kept` marks the rows that pass `distinct` and `where`."""

    def __init__(
        self,
        recipe: Recipe,
        name: str,
        templates: Sequence[tuple[Place, Template]],
        file: TomlFile,
        folder: DataFolder,
    ) -> None:
        self.file, self.source, self.place = file, recipe.tables[name], ("tables", name)
        self._folder = folder
        self._derived: dict[str, Value] = {}
        source, wanted = self.source, self._wanted(recipe, templates)
        self._stack = [
            folder.read(source, f, None if source.distinct is True else wanted) for f in source.files
        ]
        self._joined = [self._matched(folder.read(source, f, wanted)) for f in source.join]
        self.height = sum(map(len, self._stack))
        for column, formula in source.columns.items():
            with self._at((*self.place, "columns", column)):
                if key(column) in self._derived:
                    raise ExpressionError("a column above differs only in case or punctuation. Rename one.")
                self._derived[key(column)] = self._value(formula)
        self.distinct = self._first_copies()
        self.kept = self.distinct & self.evaluate(
            source.where or "true", (*self.place, "where"), as_condition
        )

    def evaluate(self, formula: str, place: Place, read: Callable[[Value], pl.Series]) -> pl.Series:
        """The expression's value in each row. A mistake in it is reported at `place`."""
        with self._at(place):
            return read(self._value(formula))

    def labels(self, name: str, place: Place) -> pl.Series:
        """A column, derived or from a file, as text."""
        with self._at(place):
            column = self._column(name)
        return column.labels() if isinstance(column, FileColumn) else expressions.as_text(column)

    @contextmanager
    def _at(self, place: Place) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise self.file.error(place, str(error)) from None

    def _value(self, formula: str) -> Value:
        return Evaluator(self.height, self._column)(expressions.parse(formula))

    def _column(self, name: str) -> Value:
        if key(name) in self._derived:
            return self._derived[key(name)]
        found = [FileColumn(name, self._stack, self.source)] if any(name in t for t in self._stack) else []
        found += [FileColumn(name, [t], self.source, matches) for t, matches in self._joined if name in t]
        if not found:
            files = self.source.files[:1] + self.source.join
            names = [n for f in files for n in self._folder.read(self.source, f, None).names]
            hint = nearest(name, [*names, *self.source.columns.keys() - {name}])
            raise ExpressionError(f"there is no column '{name}'. {hint} (Text goes in 'quotes'.)")
        if len(found) > 1 and name != self.source.key:
            first, second = (column.tables[0].source for column in found[:2])
            raise ExpressionError(f"both {first} and {second} have a column '{name}'. Rename one.")
        return found[0]

    def _wanted(self, recipe: Recipe, templates: Sequence[tuple[Place, Template]]) -> set[str]:
        """Every name that may be a column, so that a wide file's other columns are never loaded."""
        source = self.source
        names = {source.key, source.strata, source.units, *_listed(source)}
        formulas = {(*self.place, "columns", name): formula for name, formula in source.columns.items()}
        located: list[tuple[Place, str]] = [
            *formulas.items(),
            ((*self.place, "where"), source.where or "true"),
        ]
        for place, template in templates:
            located += [((*place, part), formula) for part, formula in template.formulas.items()]
            located += [((*place, "standardise"), formula) for formula in template.standardise]
            for field in template.fields:
                dimension = recipe.dimensions[field]
                names.add(dimension.column)
                located += [(("dimensions", field, "groups", g), f) for g, f in dimension.groups.items()]
        for place, formula in dict.fromkeys(located):
            with self._at(place):
                names |= expressions.names_in(formula)
        return {name for name in names if name}

    def _matched(self, table: Table) -> tuple[Table, pl.Series]:
        """The table, and the position of its row for each row of the stack."""
        name = self.source.key or ""
        theirs, ours = table.text(name), pl.concat([part.text(name) for part in self._stack])
        again = ~theirs.is_first_distinct() & theirs.is_not_null()
        table.refuse_cells(name, again, "is there twice. A joined file needs one row for each key.")
        positions = theirs.to_frame("key").with_row_index()
        matches = ours.to_frame("key").join(positions, on="key", how="left", maintain_order="left")["index"]
        if matches.is_null().all():
            fault = f"no '{name}' in {table.source} matches one in {self._stack[0].source}. Check both files."
            raise self.file.error((*self.place, "key"), fault)
        return table, matches

    def _first_copies(self) -> pl.Series:
        if not self.source.distinct:
            return pl.repeat(True, self.height, eager=True)
        # A first column with no header is the row number that pandas and R write.
        names = _listed(self.source) or [name for name in self._stack[0].names if name != unnamed(0)]
        cells = pl.DataFrame({name: pl.concat([t.text(name) for t in self._stack]) for name in names})
        return cells.to_struct().is_first_distinct()


def _listed(source: Source) -> Collection[str]:
    return source.distinct if isinstance(source.distinct, list) else ()
