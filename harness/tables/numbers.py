"""Numbers as people write them in cells.

A cell is read twice, with a decimal point and with a decimal comma. Most have one reading, or two that
agree. `1,234` and `1.234` have two that differ, and the cells around them must settle which is meant.
"""

from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

_PLAIN = {
    **dict.fromkeys("−–‐‑－", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **dict(zip("０１２３４５６７８９．，％＋（）’", "0123456789.,%+()'", strict=True)),
    "∞": "inf",
}
_CURRENCY = r"(?:[\p{Sc}--¢]|(?:US|CA?|AU?|NZ|HK|R)\$|USD|EUR|GBP|CHF)"  # not M$ or K€, which scale
_MARKS: dict[Mark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"  # of the texts that a float is printed as


def readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value with a decimal `point` and with a decimal `comma`; null where it has none."""
    bare = (
        pl.col("cell")
        .str.replace_many(_PLAIN)
        .str.strip_chars()
        .str.replace(rf"^({_CURRENCY}? *)\((.*)\)$", "-${1}${2}")  # an accountant's negative
        .str.replace(rf"^([+-]?) *{_CURRENCY} *", "${1}")
        .str.replace(rf" *(?:%|{_CURRENCY})$", "")
        .str.replace(r"^([+-]) +", "${1}")
    )
    both = {mark: _reading(pl.col("cell"), *signs) for mark, signs in _MARKS.items()}
    return cells.to_frame("cell").lazy().select(bare).select(**both).collect()


def marks_shown(both: pl.DataFrame) -> set[Mark]:
    """The decimal marks that some cell of these `readings` cannot be read without."""
    point, comma = both["point"].is_not_null(), both["comma"].is_not_null()
    shown: dict[Mark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    return {mark for mark, cells in shown.items() if cells.any()}


def _reading(cell: pl.Expr, decimal: str, group: str) -> pl.Expr:
    grouped = [rf"[1-9][0-9]{{0,2}}(?:[{sign}][0-9]{{3}})+" for sign in (group, " ", "'")]
    lakhs = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if group == "," else []
    whole = "|".join([*grouped, *lakhs])
    ungrouped = rf"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    number = rf"^[+-]?(?:(?:{whole})(?:[{decimal}][0-9]+)?|{ungrouped}|(?i:inf|infinity))$"
    digits = cell.str.replace_many({group: "", " ": "", "'": "", decimal: "."})
    return pl.when(cell.str.contains(number)).then(digits.cast(pl.Float64, strict=False))
