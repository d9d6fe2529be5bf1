"""Which arm each row of an outside answers table belongs to."""

import shlex
from collections.abc import Sequence
from typing import Any

import polars as pl

from harness.answers.schema import ANSWER_SCHEMA
from harness.tables.table import Table, quoted

_SETTINGS = ("model", "effort", "web_search", "variant")
_TRAITS = ("model_family", "model_size", "thinking")
_ANSWER = ("dataset", "arm", "question_id", "repeat")
_MOST_SETTINGS = 200  # a column with more values than this describes answers, not arms


def arm_columns(table: Table, chosen: Sequence[str]) -> pl.DataFrame:
    """`arm`, with the settings and model traits that all of an arm's rows share, for each row."""
    rows = pl.DataFrame([table.optional(name, ANSWER_SCHEMA[name]) for name in ("arm", *_SETTINGS, *_TRAITS)])
    rows = rows.with_columns(pl.col("effort").str.to_lowercase(), pl.col("web_search").fill_null(False))
    ours = {table.find(name): name for name in ("arm", *_SETTINGS) if name in table}
    headers = list(dict.fromkeys(table.header(name) for name in chosen or _default_columns(table)))
    keys = [ours[header] for header in headers if header in ours]
    for name in {"arm", "model"}.intersection(keys):
        if not rows[name].is_null().all():
            table.refuse(rows[name].is_null(), f"'{table.header(name)}' is blank. Fill it in on every row.")
    added = [(f"{header}=" + _text(table, header)) for header in headers if header not in ours]
    added_text = pl.concat_str(added, separator=", ", ignore_nulls=True) if added else pl.lit("")
    rows = rows.with_columns(added=added_text)
    keys.append("added")
    distinct = rows.unique()
    shared = pl.when(pl.all().n_unique() == 1).then(pl.all().first())
    groups = distinct.group_by(keys).agg(shared.name.keep())
    arms = pl.DataFrame([_described(arm, keys) for arm in groups.iter_rows(named=True)], schema=rows.schema)
    arms = arms.drop("added").with_columns(
        # Arms that their settings do not tell apart differ in something, if only in their name.
        pl.col("variant").fill_null(pl.when(pl.struct(_SETTINGS).is_duplicated()).then("arm"))
    )
    index = rows.select(keys).join(
        groups.select(keys).with_row_index(), on=keys, how="left", nulls_equal=True, maintain_order="left"
    )
    return arms[index["index"]]


def refuse_duplicates(answers: pl.DataFrame, table: Table, chosen: Sequence[str]) -> None:
    """Refuse several rows for one dataset, arm, question and repeat, with the option that would part them."""
    if answers.n_unique(_ANSWER) == len(answers):
        return
    group = answers.with_row_index().select(pl.col("index").first().over(_ANSWER)).to_series()
    repeated = group.is_duplicated()
    at = (~group.is_first_distinct()).arg_true()[0]
    cells = {header: _text(table, header).filter(repeated) for header in table.names}
    first = group.filter(repeated)
    groups = first.n_unique()
    differing = {header: column for header, column in cells.items() if _distinct(first, column) > groups}
    differences = f"Such rows differ in: {', '.join(differing)}." if differing else "They are identical."
    raise table.error(
        at,
        f"a second answer by {quoted(answers['arm'][at])} to question {quoted(answers['question_id'][at])}, "
        f"after {table.row(group[at])}. {differences} {_cure(first, differing, table, chosen)}",
    )


def _default_columns(table: Table) -> list[str]:
    return ["arm"] if "arm" in table else [name for name in _SETTINGS if name in table]


def _text(table: Table, header: str) -> pl.Series:
    return table.aliased({header: header}).text(header)


def _described(arm: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """An arm's label, and what can be told about it from its settings."""
    named = {name: arm[name] for name in keys}
    search = "search" if named.get("web_search") else None
    parts = (
        named.get("arm"),
        named.get("model"),
        named.get("effort"),
        search,
        named.get("variant"),
        arm["added"],
    )
    label = " | ".join(filter(None, parts)) or "answers"
    thinking = None if arm["effort"] is None else arm["effort"] != "none"
    return arm | {
        "arm": label,
        "model": arm["model"] or label,
        "web_search": bool(arm["web_search"]),
        "variant": ", ".join(filter(None, (arm["variant"], arm["added"]))) or None,
        "thinking": thinking if arm["thinking"] is None else arm["thinking"],
    }


def _cure(group: pl.Series, differing: dict[str, pl.Series], table: Table, chosen: Sequence[str]) -> str:
    results = {table.find(name) for name in ANSWER_SCHEMA if name not in ("arm", *_SETTINGS)}
    sizes = {header: column.n_unique() for header, column in differing.items() if header not in results}
    needed = [header for header, size in sizes.items() if size <= _MOST_SETTINGS]

    def parts_all(headers: list[str]) -> bool:
        return _distinct(group, *(differing[header] for header in headers)) == len(group)

    if not parts_all(needed):
        return "Remove the extra rows, or number them in a column 'repeat'."
    for header in sorted(needed, key=sizes.__getitem__)[::-1]:
        if parts_all(rest := [other for other in needed if other != header]):
            needed = rest
    option = shlex.quote(",".join([*(chosen or _default_columns(table)), *needed]))
    cure = f"If they are different arms, add --arm-columns {option}"
    if len(needed) == 1 and differing[needed[0]].str.contains(r"^\d+$").all():
        cure += f" ; if they are repeats, --column {shlex.quote(f'repeat={needed[0]}')}"
    return f"{cure} ; or keep some with --where COLUMN=VALUE"


def _distinct(*columns: pl.Series) -> int:
    return pl.DataFrame({str(position): column for position, column in enumerate(columns)}).n_unique()
