"""The paper's Table I: invalid share and MdAPE, a row per model and a column per effort."""

import re
from dataclasses import dataclass

import polars as pl

from harness.report.labels import given_name
from harness.report.wording import MISSING, one_line, tenths

MEASURES = {"invalid_percent": "Invalid %", "mdape": "MdAPE %"}
_MOST_EFFORTS = 7
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be read as its options
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "∞": r"$\infty$",
    MISSING: "--",
}


@dataclass(frozen=True)
class TableOne:
    """Each row is a name, then a cell for each of `efforts` under each of `MEASURES`."""

    efforts: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        headings = [
            " ".join([title, effort]).strip() for title in MEASURES.values() for effort in self.efforts
        ]
        lines = [[_markdown(cell) for cell in row] for row in [["Model", *headings], *self.rows]]
        lines.insert(1, [":--", *["--:"] * len(headings)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        """A `tabular` in the style of the booktabs package."""
        n = len(self.efforts)
        titles = " & ".join(rf"\multicolumn{{{n}}}{{c}}{{{_latex(title)}}}" for title in MEASURES.values())
        heading, *body = (
            " & ".join(map(_latex, row)) + r" \\" for row in [["Model", *self.efforts * 2], *self.rows]
        )
        lines = [
            r"% Needs \usepackage{booktabs}",
            rf"\begin{{tabular}}{{l{'r' * 2 * n}}}",
            r"\toprule",
            rf" & {titles} \\",
            rf"\cmidrule(lr){{2-{n + 1}}} \cmidrule(lr){{{n + 2}-{2 * n + 1}}}",
            *(heading, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
        ]
        return "\n".join(lines) + "\n"


def table_one(arms: pl.DataFrame) -> TableOne:
    """Lay out the analysis's arms. Where efforts cannot serve as columns, each arm has a row of its own."""
    search = pl.when("web_search").then(pl.lit("+ search"))
    model = pl.coalesce(given_name(), "model")
    arms = arms.with_columns(
        name=pl.concat_str(model, "variant", search, separator=" ", ignore_nulls=True),
        column=pl.col("effort").fill_null("default"),
        invalid_percent=100 * pl.col("invalid_share"),
    )
    if (
        not 1 < arms["column"].n_unique() <= _MOST_EFFORTS
        or arms.select("name", "column").is_duplicated().any()
    ):
        arms = arms.with_columns(name="arm", column=pl.lit(""))
    efforts = arms.sort("effort_rank", "column")["column"].unique(maintain_order=True).to_list()
    cells = {
        (arm["name"], measure, arm["column"]): arm[measure]
        for arm in arms.iter_rows(named=True)
        for measure in MEASURES
    }
    rows = [
        [name, *(tenths(cells.get((name, measure, effort))) for measure in MEASURES for effort in efforts)]
        for name in arms["name"].unique(maintain_order=True)
    ]
    return TableOne(efforts, rows)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))


def _latex(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))
