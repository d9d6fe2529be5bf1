"""Finding the header row, and telling when two headers are the same name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_low

from harness.errors import InputError
from harness.tables import limits

SEARCHED_ROWS = 100

# Signs such as < > = % + stay, and so does what parts two digits: "1-2" is not "12".
_DECORATION = re.compile(r"""[\s_\-–.,:;/()\[\]'"’*?\u200b\ufeff]+""")
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){_DECORATION.pattern}(?=\d)")


def key(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return _DECORATION.sub("", _BETWEEN_DIGITS.sub("~", folded))


@dataclass(frozen=True)
class Wanted:
    """The names that a caller looks for, and the only columns that it reads (None: all)."""

    expect: Collection[str] = ()
    columns: Collection[str] | None = None

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, int]:
        """The index of the likeliest header among some first rows, and how many wanted names it holds.

        Without such names it is the first row that is as full as most, which a title is not.
        """
        keys = {key(name) for name in (*self.expect, *(self.columns or ()))}
        longest = 2 * max(map(len, keys), default=0) + 20
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = median_low([count for count in filled if count] or [0])

        def rank(index: int) -> tuple[int, bool]:
            row = rows[index]
            unnamed_index = filled[index] > 0 and not row[0].strip()
            hits = keys & {key(cell) for cell in row if len(cell.strip()) <= longest}
            return len(hits), filled[index] + unnamed_index >= usual

        best = max(range(len(rows)), key=rank)
        return best, rank(best)[0]

    def choose(self, header: Sequence[str], source: str) -> dict[int, str]:
        """The position and name of each column to read. An unnamed one is called after its position."""
        limits.COLUMNS.check(len(header), source)
        names = {index: _literal(cell.strip()) or unnamed(index) for index, cell in enumerate(header)}
        if self.columns is not None:
            keys = set(map(key, self.columns))
            names = {index: name for index, name in names.items() if key(name) in keys}
        # "N" and "n" may well be two columns, unless that leaves in doubt which one is expected.
        expected = Counter(map(key, set(self.expect)))
        seen: dict[str, int] = {}
        for index, name in names.items():
            first = seen.setdefault(key(name) if expected[key(name)] == 1 else name, index)
            if first != index:
                raise InputError(
                    f"{source}: columns {first + 1} and {index + 1} are both named '{name}'. "
                    "Rename or remove one."
                )
        return names


def _literal(name: str) -> str:
    """polars takes `*` and `^...$` for patterns. A space after them stops that, and `key` ignores it."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def unnamed(index: int) -> str:
    """The name given to a column that has no header."""
    return f"unnamed_{index + 1}"
