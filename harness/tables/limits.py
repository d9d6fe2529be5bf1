"""How large a table may be. Each limit is far above real use."""

from dataclasses import dataclass

from harness.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    cure: str

    def check(self, found: int, place: object) -> None:
        """Raise InputError, naming `place`, if `found` is past the limit."""
        if found > self.most:
            raise self.error(place)

    def error(self, place: object) -> InputError:
        return InputError(f"{place}: past the limit of {self.most:,} {self.unit}. {self.cure}")


FILE_BYTES = Limit(
    4_000_000_000, "bytes in a file", "Split it, or leave out the columns that are not needed."
)
ROWS = Limit(20_000_000, "rows", "Split the table.")
COLUMNS = Limit(5_000, "columns", "Leave out the columns that are not needed.")
CELLS = Limit(300_000_000, "cells (rows times columns)", "Split the table.")
CELL_BYTES = Limit(10_000_000, "bytes in a cell", "Shorten it, or close a quote that was left open.")
JSON_DEPTH = Limit(64, "levels of nesting", "Write one flat object on each line.")
WORKBOOK_BYTES = Limit(300_000_000, "bytes in an unpacked workbook", "Save the sheet as CSV UTF-8.")
SHEET_CELLS = Limit(20_000_000, "cells in a sheet", "Save the sheet as CSV UTF-8.")


def check_shape(rows: int, columns: int, place: object) -> None:
    """Raise InputError if a table of this shape is past a limit."""
    ROWS.check(rows, place)
    COLUMNS.check(columns, place)
    CELLS.check(rows * columns, place)
