"""The columns that describe a question, read and checked alike in question files and answer tables."""

import re
from hashlib import blake2b
from unicodedata import normalize

import polars as pl

from harness.questions.schema import QUESTION_SCHEMA
from harness.tables.table import Table, quoted

DESCRIPTION = [name for name in QUESTION_SCHEMA if name not in ("dataset", "question_id")]
SYNONYMS = {
    "question_id": ("id", "qid"),
    "question": ("questions", "question_text"),
    "unit": ("units",),
    "min": ("minimum",),
    "max": ("maximum",),
    "truth": ("ground_truth", "true_value"),
}

# A "share" is a percent unless the numbers show it to be a fraction.
_KINDS = {
    **dict.fromkeys(("percent", "percents", "percentage", "per cent", "pct", "%"), "percent"),
    **dict.fromkeys(("proportion", "share", "probability", "prevalence"), "share"),
    **dict.fromkeys(
        ("number", "numeric", "continuous", "real", "float", "integer", "count", "mean"), "number"
    ),
}
_PERCENT_UNIT = r"(?i)^\(?(?:[%％]|per ?cent(?:age|s)?|pct)\)?(?: ?\(%\)| of .*)?$"

FRACTION_CURE = (
    "looks like a fraction, but a percent runs from 0 to 100. Write 12.5 for 12.5%. If the truths really "
    "are below 1%, write each with a % sign, or add a column 'max' that holds 100. To keep fractions, "
    "use the kind 'number' with min 0 and max 1."
)


def with_synonyms(table: Table) -> Table:
    """`table`, where a column of ours that it lacks is found under another usual name."""
    found = {
        ours: table.find(other)
        for ours, others in SYNONYMS.items()
        for other in others
        if ours not in table.aliases and ours not in table and other in table
    }
    taken = {header for ours, header in table.aliases.items() if ours != "question_id"}
    found = {ours: header for ours, header in found.items() if ours == "question_id" or header not in taken}
    if "unit" in found and table.text("units").str.contains(r"^[\d\s.,]+$").any():
        del found["unit"]  # units sold, say, which must not reach a prompt
    return table.aliased(found)


def stated(table: Table) -> pl.DataFrame:
    """QUESTION_SCHEMA as the table states it, null where it does not; `in_percent`: the truth has a %."""
    frame = pl.DataFrame(
        [
            table.labels(name) if name in ("kind", "unit") else table.optional(name, dtype)
            for name, dtype in QUESTION_SCHEMA.items()
        ]
    )
    kind = frame["kind"].str.to_lowercase().replace_strict(_KINDS, default=None, return_dtype=pl.String)
    table.refuse_cells(
        "kind", kind.is_null() & frame["kind"].is_not_null(), "must be 'percent' (0 to 100) or 'number'."
    )
    table.refuse_cells("truth", frame["truth"].is_infinite(), "must be finite. Leave it blank if not known.")
    table.refuse_cells("n", frame["n"] < 0, "cannot be negative.")
    frame = frame.with_columns(
        *(canonical(frame[name]) for name in ("dataset", "question_id", "question", "template")),
        kind=kind.set((kind != "number") & frame["unit"].str.contains(_PERCENT_UNIT), "percent"),
        in_percent=table.percent_signs("truth"),
    )
    return as_fractions(frame, pl.col("max") <= 1)


def as_fractions(frame: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    """Stated rows in which the shares that `where` picks are numbers from 0 to 1."""
    fraction = (pl.col("kind") == "share") & where
    return frame.with_columns(
        kind=pl.when(fraction).then(pl.lit("number")).otherwise("kind"),
        min=pl.col("min").fill_null(pl.when(fraction).then(0.0)),
        max=pl.col("max").fill_null(pl.when(fraction).then(1.0)),
    )


def canonical(texts: pl.Series) -> pl.Series:
    """The same text, whichever system saved its line breaks, spaces and accents."""
    if texts.str.contains(r"[\r\P{ASCII}]").any():
        return texts.str.replace_all(r"\r\n?", "\n").str.replace_all("\u00a0", " ").str.normalize("NFC")
    return texts


def refuse_respelled(names: pl.Series, table: Table) -> None:
    """Refuse names such as "Health" and "health.", which would split a group in two unnoticed."""
    seen: dict[str, str] = {}
    for name in names.drop_nulls().unique(maintain_order=True):
        first = seen.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            table.refuse_cells(names.name, names == name, f"is {quoted(first)} elsewhere. Spell it one way.")


def identified(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` with each missing id made from the question's text, the same on every machine and version."""
    if not frame["question_id"].has_nulls():
        return frame
    texts = frame["question"].to_list()
    digests = [text and blake2b(text.encode(), digest_size=8).hexdigest() for text in texts]
    # The letter keeps a spreadsheet from taking an id such as 12e3 for a number.
    return frame.with_columns(pl.col("question_id").fill_null("q" + pl.Series(digests, dtype=pl.String)))


def is_made_up(question_id: str) -> bool:
    """Whether `identified` made this id, so that it means nothing to the user."""
    return bool(re.fullmatch(r"q[0-9a-f]{16}", question_id))


def bare_percent() -> pl.Expr:
    """Whether a stated row is a percent with no % sign or `max` to confirm its scale."""
    return _is_percent() & ~pl.col("in_percent").fill_null(False) & pl.col("max").is_null()


def seeming_fractions(frame: pl.DataFrame) -> pl.Series:
    """The stated rows whose truth is probably 0.125 for 12.5%.

    One small percent proves nothing. It takes a dataset whose bare percents are all at most 1, and two
    such questions, or a kind such as `proportion`, or other truths that have a % sign.
    """
    truth, signed = pl.col("truth"), pl.col("in_percent")
    bare = bare_percent() & truth.is_not_null()
    small = bare & (truth > 0) & (truth < 1)
    if not frame.select(small.any()).item():
        return pl.repeat(False, len(frame), eager=True)
    several = truth.filter(small).n_unique() > 1
    hinted = several | (small & (pl.col("kind") == "share")).any() | (_is_percent() & signed).any()
    return frame.select(small & (hinted & (truth.filter(bare).abs().max() <= 1)).over("dataset")).to_series()


def resolved(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Stated rows with their kind and support settled. A contradiction is refused at its row of `table`."""
    percent = _is_percent()
    frame = frame.with_columns(
        kind=pl.when(percent).then(pl.lit("percent")).otherwise(pl.lit("number")),
        min=pl.col("min").fill_null(pl.when(percent).then(0.0).otherwise(-float("inf"))),
        max=pl.col("max").fill_null(pl.when(percent).then(100.0).otherwise(float("inf"))),
    )
    low, high, truth = frame["min"], frame["max"], frame["truth"]
    table.refuse(low >= high, lambda at: f"min ({low[at]:g}) must be below max ({high[at]:g}).")
    table.refuse(
        (truth < low) | (truth > high),
        lambda at: (
            f"the truth {truth[at]:.15g} is outside the question's support, {low[at]:g} to {high[at]:g}. "
            "Correct it, or widen the support in the columns 'min' and 'max' (-inf and inf are unbounded)."
        ),
    )
    lower, upper, rounding = frame["truth_lower"], frame["truth_upper"], (truth.abs() + 1) * 1e-9
    table.refuse(
        (lower > upper) | (lower > truth + rounding) | (upper < truth - rounding),
        "truth_lower, truth and truth_upper must be in that order, and in one unit.",
    )
    ends = pl.col("min", "max")
    return frame.with_columns(pl.when(ends.is_finite()).then(ends)).drop("in_percent")


def _is_percent() -> pl.Expr:
    return (pl.col("kind") != "number").fill_null(pl.col("unit").str.contains(_PERCENT_UNIT)).fill_null(False)
