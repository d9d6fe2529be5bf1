"""Which arm each row of an outside answers table belongs to."""

import shlex
from collections.abc import Sequence
from typing import Any

import polars as pl

from harness.answers.schema import ANSWER_SCHEMA
from harness.questions.columns import refuse_respelled
from harness.tables.table import Table, quoted
from providers.catalog import describe_model, resolve_vendor
from providers.settings import ModelSettings, VendorSettings

_SETTINGS = ("model", "effort", "web_search", "variant")
_TRAITS = ("model_family", "model_size", "thinking")
_ANSWER = ("dataset", "arm", "question_id", "repeat")
_ANY_MAKER = resolve_vendor("openrouter", VendorSettings())  # it serves every model that the catalog knows
_MOST_SETTINGS = 200  # a column with more values than this describes answers, not arms


def arm_columns(table: Table, chosen: Sequence[str]) -> pl.DataFrame:
    """For each row, `arm` and the settings and model traits that all of that arm's rows share."""
    ours = {table.find(name): name for name in ("arm", *_SETTINGS) if name in table}
    headers = list(dict.fromkeys(table.header(name) for name in chosen or _default_columns(table)))
    keys = [ours[header] for header in headers if header in ours]
    rows = _settings(table, keys)
    others = [f"{header}=" + _text(table, header) for header in headers if header not in ours]
    rows = rows.with_columns(others=pl.concat_str(others or [pl.lit("")], separator="+", ignore_nulls=True))
    keys.append("others")
    groups = rows.unique().group_by(keys).agg(pl.when(pl.all().n_unique() == 1).then(pl.all().first()))
    arms = pl.DataFrame([_described(arm, keys, table) for arm in groups.iter_rows(named=True)], rows.schema)
    if "variant" not in table:
        # Arms that their settings do not tell apart still differ in something, if only in their name.
        alike = pl.struct(_SETTINGS).is_duplicated()
        arms = arms.with_columns(pl.col("variant").fill_null(pl.when(alike).then("arm")))
    numbered = groups.select(keys).with_row_index()
    found = rows.select(keys).join(numbered, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return arms.drop("others")[found["index"]]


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


def _settings(table: Table, keys: list[str]) -> pl.DataFrame:
    rows = pl.DataFrame([table.optional(name, ANSWER_SCHEMA[name]) for name in ("arm", *_SETTINGS, *_TRAITS)])
    for name in ("arm", "model"):
        if name in keys and not rows[name].is_null().all():
            table.refuse(rows[name].is_null(), f"'{table.header(name)}' is blank. Fill it in on every row.")
    if "model" in keys:
        refuse_respelled(rows["model"], table)
    return rows.with_columns(table.labels("effort").str.to_lowercase(), pl.col("web_search").fill_null(False))


def _described(arm: dict[str, Any], keys: list[str], table: Table) -> dict[str, Any]:
    """An arm with its label, written as a run writes it, and the traits that the table has no column for."""
    named = {name: arm[name] for name in keys}
    head = "@".join(filter(None, map(named.get, ("arm", "model", "effort"))))
    search = "search" if named.get("web_search") else None
    label = "+".join(filter(None, (head, search, named.get("variant"), arm["others"]))) or "answers"
    facts = describe_model(_ANY_MAKER, ModelSettings(id=f"openrouter/{arm['model'] or label}"))
    thinking = arm["effort"] != "none" if arm["effort"] else None
    traits = zip(_TRAITS, (facts.family, facts.size, thinking), strict=True)
    return arm | {
        "arm": label,
        "model": arm["model"] or label,
        "web_search": bool(arm["web_search"]),
        "variant": "+".join(filter(None, (arm["variant"], arm["others"]))) or None,
        **{name: trait for name, trait in traits if name not in table},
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
