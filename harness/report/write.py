"""Writing a report's folder: the page, its figures and its tables."""

from pathlib import Path

import polars as pl

from harness.answers.load import AnswerSource, load_answers
from harness.answers.schema import Answers
from harness.errors import InputError
from harness.report.analysis import Analysis, analyse
from harness.report.figures import draw_figures
from harness.report.page import files_of, render_page
from harness.report.table_one import table_one
from harness.report.tables import tables
from harness.table_options import TableOptions
from harness.tables.write import check_destination, write_table

_PAGE = "report.html"


def write_report(
    source: AnswerSource,
    out: str | Path | None = None,
    *,
    options: TableOptions | None = None,
    seed: int | None = None,
    pdf: bool = False,
) -> Path:
    """Analyse a run or an answers table, write report.html, figures/ and tables/, and return the page's path.

    `out` defaults to a run's own folder, or to `<name>-report` beside a table. The same input and `seed`
    (by default the run's, or 0) give the same files. An earlier report's figures and tables are replaced,
    or removed if they no longer apply; no other file is touched. `pdf` adds each figure as a PDF, which
    later reports in that folder then keep up to date.
    """
    answers = load_answers(source, options)
    folder = Path(out) if out else _default_folder(source, answers)
    check_destination(folder / "tables" / "table1.csv")
    try:
        earlier = {Path(name).suffix for name in files_of(folder / _PAGE)}
        if answers.folder and answers.table.is_empty() and ".png" in earlier:
            raise InputError(
                f"The spec as it stands has no answers yet, so the report in {folder} is left as it is. "
                "Run the spec, or give the run's folder to report on what was last run."
            )
        return _write(analyse(answers, seed), folder, pdf=pdf or ".pdf" in earlier)
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: cannot be written ({error.strerror}). "
            "Close any program that has it open, or choose another folder with --out."
        ) from None


def _default_folder(source: AnswerSource, answers: Answers) -> Path:
    beside = Path() if isinstance(source, pl.DataFrame | Answers) else Path(source).parent
    return answers.folder or beside / f"{answers.name}-report"


def _write(analysis: Analysis, folder: Path, *, pdf: bool) -> Path:
    all_tables, first, figures = tables(analysis), table_one(analysis.arms), draw_figures(analysis, pdf=pdf)
    frames = {f"tables/{name}.csv": table.frame for name, table in all_tables.items() if table.frame.height}
    contents = {
        "tables/table1.md": first.markdown().encode(),
        "tables/table1.tex": first.latex().encode(),
        **{f"figures/{name}.{suffix}": data for name in figures for suffix, data in figures[name].items()},
    }
    page, files = folder / _PAGE, [*frames, *contents]
    html = render_page(analysis, all_tables, first, figures, files)
    for name in files_of(page).difference(files):
        (folder / name).unlink(missing_ok=True)
    for name, frame in frames.items():
        # The last digits of a sum depend on how threads divided it.
        write_table(frame.with_columns(pl.col(pl.Float64).round_sig_figs(8)), folder / name)
    for name, data in (contents | {page.name: html.encode(errors="replace")}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return page
