"""What a recipe file may say, and the checks that need no data."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from harness.errors import nearest
from harness.toml_file import Place, TomlFile

MAX_TEMPLATES = 1000
MAX_CHARACTERS = 4000
FIELD = re.compile(r"\{(\w+)\}")
WEIGHTING = "weighting"  # the one built-in field: "survey-weighted" or "unweighted"

Count = Annotated[int, Meta(ge=1, le=10**12)]
Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Text = Annotated[str, Meta(min_length=1, max_length=MAX_CHARACTERS)]


class Source(Struct, forbid_unknown_fields=True, frozen=True):
    """Raw records: `files` stacked, then each of `join` matched to them on `key`."""

    files: Annotated[list[Text], Meta(min_length=1)]
    join: list[Text] = []
    key: str | None = None
    url: str | None = None
    rows: dict[str, Count] = {}
    missing: list[str | float] = []
    na_is_text: bool = False
    distinct: bool | list[str] = False
    columns: Annotated[dict[str, Text], Meta(max_length=1000)] = {}
    where: Text | None = None
    weight: Text | None = None
    strata: str | None = None
    units: str | None = None


class Dimension(Struct, forbid_unknown_fields=True, frozen=True):
    """Subgroups: the values of a `column`, or `groups` that are named conditions and may overlap."""

    column: str | None = None
    labels: dict[str, Text] | Literal["countries"] | None = None
    groups: Annotated[dict[Text, Text], Meta(max_length=200)] = {}


class Template(Struct, forbid_unknown_fields=True, frozen=True):
    """One statistic, asked of every subgroup that the fields of `text` can name."""

    id: Text
    text: Text
    table: str | None = None
    each: dict[str, Annotated[list[Text | int | float], Meta(min_length=1)]] = {}
    where: Text | None = None
    share: Text | None = None
    mean: Text | None = None
    value: Text | None = None
    lower: Text | None = None
    upper: Text | None = None
    weight: Text | None = None
    standardise: Annotated[dict[str, Annotated[float, Meta(gt=0, le=1e15)]], Meta(max_length=200)] = {}
    unit: Text | None = None
    min: Finite | None = None
    max: Finite | None = None

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(FIELD.findall(self.text)))

    @property
    def texts(self) -> dict[str, str]:
        """The keys that may hold fields."""
        return {"id": self.id, "text": self.text, **self.formulas}

    @property
    def formulas(self) -> dict[str, str]:
        """The keys that hold one expression, where set."""
        keys = ("where", "share", "mean", "value", "lower", "upper", "weight")
        return {key: formula for key in keys if (formula := getattr(self, key))}


class Recipe(Struct, forbid_unknown_fields=True, frozen=True):
    tables: Annotated[dict[str, Source], Meta(min_length=1)]
    templates: Annotated[list[Template], Meta(min_length=1)]
    format: Literal[1] = 1
    dimensions: dict[str, Dimension] = {}
    words: dict[str, Text] = {}
    min_n: Count = 30
    sample: Count | None = None
    seed: int = 0
    keep: list[str] = []


def check(recipe: Recipe, file: TomlFile) -> None:
    """Refuse tables and dimensions whose keys contradict each other."""
    for name, source in recipe.tables.items():
        for key, fault in _source_faults(source):
            raise file.error(("tables", name, key), fault)
    for name, dimension in recipe.dimensions.items():
        if bool(dimension.column) == bool(dimension.groups) or (dimension.groups and dimension.labels):
            raise file.error(("dimensions", name), "give either 'column' (and perhaps 'labels') or 'groups'.")


def _source_faults(source: Source) -> Iterator[tuple[str, str]]:
    for key, names in (("files", source.files), ("join", source.join)):
        for name in names:
            path = PureWindowsPath(name)  # knows both kinds of separator
            if path.anchor or ".." in path.parts:
                yield key, f"'{name}' is outside the data folder. Name the folder with --data instead."
    if source.join and not source.key:
        yield "join", "add 'key', the column on which the files are matched."
    for name in source.rows.keys() - {*source.files, *source.join}:
        yield "rows", f"'{name}' is not a file of this table. {nearest(name, source.files + source.join)}"


def without_weights(recipe: Recipe) -> Recipe:
    """The recipe with every record counted once and as independent of the others."""
    return replace(
        recipe,
        tables={name: replace(s, weight=None, strata=None, units=None) for name, s in recipe.tables.items()},
        templates=[replace(template, weight=None) for template in recipe.templates],
    )


def expand(recipe: Recipe, file: TomlFile) -> list[tuple[Place, Template]]:
    """The checked templates and their places, with `each` multiplied out and `words` filled in."""
    if sum(math.prod(map(len, written.each.values())) for written in recipe.templates) > MAX_TEMPLATES:
        raise file.error(("templates",), f"there are over {MAX_TEMPLATES:,} templates. Split the recipe.")
    made: dict[str, tuple[Place, Template]] = {}
    for index, written in enumerate(recipe.templates):
        table = written.table or (next(iter(recipe.tables)) if len(recipe.tables) == 1 else "")
        if table not in recipe.tables:
            fault = f"set 'table' to the table that this template reads. {nearest(table, recipe.tables)}"
            raise file.error(("templates", index, "table"), fault)
        weight = written.weight or (None if written.value else recipe.tables[table].weight)
        words = {WEIGHTING: "survey-weighted" if weight else "unweighted", **recipe.words}
        for values in itertools.product(*written.each.values()):
            template = _filled(
                replace(written, weight=weight, table=table),
                words | dict(zip(written.each, map(str, values), strict=True)),
            )
            for key, fault in _template_faults(template, recipe):
                raise file.error(("templates", index, key), fault)
            if template.id in made:
                fault = f"'{template.id}' is used twice. Change it, or put each field of 'each' in it."
                raise file.error(("templates", index, "id"), fault)
            made[template.id] = (("templates", index), template)
    return list(made.values())


def _filled(template: Template, words: Mapping[str, str]) -> Template:
    texts = template.texts
    return replace(
        template,
        **{key: FIELD.sub(lambda field: words.get(field[1], field[0]), text) for key, text in texts.items()},
    )


def _template_faults(template: Template, recipe: Recipe) -> Iterator[tuple[str, str]]:
    for key, text in template.texts.items():
        if len(text) > MAX_CHARACTERS:
            yield key, f"with its fields filled in, this is over {MAX_CHARACTERS:,} characters. Shorten it."
    if [template.share, template.mean, template.value].count(None) != 2:
        yield "id", "give this template exactly one of 'share', 'mean' and 'value'."
    if template.text.isspace():
        yield "text", "write the question here."
    if set(FIELD.sub("", template.text)) & {"{", "}"}:
        yield "text", "a field is one plain name in braces, such as {region}."
    for name in template.fields:
        if name not in recipe.dimensions:
            known = [*recipe.dimensions, *recipe.words, *template.each, WEIGHTING]
            yield "text", f"there is no [dimensions.{name}]. {nearest(name, known)}"
    if bool(template.lower) != bool(template.upper) or (template.lower and not template.value):
        yield "lower" if template.lower else "upper", "'lower' and 'upper' go together, and with 'value'."
    if template.value and (template.weight or template.standardise):
        yield "value", "a published value takes no 'weight' and no 'standardise'. Use 'mean' to average."
    if template.min is not None and template.max is not None and template.min >= template.max:
        yield "max", "'max' must be greater than 'min'."
