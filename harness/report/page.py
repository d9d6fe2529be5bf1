"""report.html: one page that needs no other file and no network."""

import hashlib
import re
from base64 import b64encode
from importlib import resources
from pathlib import Path

import jinja2
import orjson
import polars as pl
from markupsafe import Markup

from harness import __version__
from harness.report import findings, wording
from harness.report.analysis import Analysis
from harness.report.evidence import evidence
from harness.report.figures.canvas import MOST_ROWS
from harness.report.table_one import MEASURES, TableOne
from harness.report.tables import Table
from stats.conformal import known_needed
from stats.metrics import SCORE_CAP, STATED_LEVEL

_MOST_TABLE_ROWS = 250


def render_page(
    analysis: Analysis,
    tables: dict[str, Table],
    table_one: TableOne,
    figures: dict[str, dict[str, bytes]],
    files: list[str],
) -> str:
    """The page, which lists the `files` beside it. Every string is escaped, and only its own script may run."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters["breakable"] = _breakable
    script = _asset("report.js")
    return environment.get_template("report.html").render(
        a=analysis,
        w=wording,
        totals=analysis.totals,
        version=__version__,
        findings=findings.findings(analysis),
        unscored=findings.why_unscored(analysis),
        tables=tables,
        table_one=table_one,
        measures=list(MEASURES.values()),
        figures={name: _base64(formats["svg"]) for name, formats in figures.items()},
        files=files,
        splits=analysis.groups.select(pl.max("n_splits")).item(),
        known_needed=known_needed(STATED_LEVEL),
        score_cap=SCORE_CAP,
        most_rows=_MOST_TABLE_ROWS,
        most_figure_rows=MOST_ROWS,
        **_evidence(analysis),
        style=_asset("report.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def files_of(page: Path) -> set[str]:
    """The figures and tables that an earlier page lists as its own, relative to its folder."""
    listing = re.search(rb'<meta name="files" content="(.*?)">', page.read_bytes()) if page.exists() else None
    return {
        name.decode() for name in re.findall(rb"(?:figures|tables)/\w+\.\w+", listing[1] if listing else b"")
    }


def _evidence(analysis: Analysis) -> dict[str, object]:
    data = evidence(analysis)
    # With no "<" in it, no text can end the element that holds the data.
    text = orjson.dumps(data).decode().replace("<", "\\u003c")
    return {"evidence": text, "questions_shown": len(data["questions"])}


def _breakable(text: str) -> Markup:
    """Lets a line break between the settings in a long arm's label."""
    return Markup("<wbr>+").join(text.split("+") if len(text) > 50 else [text])


def _asset(name: str) -> str:
    return resources.files("harness.report").joinpath("assets", name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return b64encode(data).decode()
