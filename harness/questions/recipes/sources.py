"""Finding a recipe's raw files and reading them whole."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from harness.errors import InputError
from harness.questions.recipes.recipe import Source
from harness.questions.recipes.sas import is_transport, read_transport
from harness.tables.read import Table, read_table


@dataclass(frozen=True)
class DataFolder:
    """The folder that the user named: the recipe's own, or one that holds a folder named after it."""

    root: Path
    recipe_name: str

    def find(self, name: str) -> Path | None:
        """Where the file is, with or without the folder that its archive put it in. Case does not matter."""
        for folder in (self.root / self.recipe_name, self.root):
            for path in (folder / name, folder / Path(name).name):
                alike = [path, *sorted(path.parent.glob("*"))]
                for found in alike:
                    if found.name.lower() == path.name.lower() and found.is_file():
                        return found
        return None

    def require(self, sources: Collection[Source]) -> None:
        """Name every missing file at once, with the place where its publisher offers it."""
        missing = [
            f"\n  {name}{_download(source, name, ': download ')}"
            for source in sources
            for name in source.files + source.join
            if not self.find(name)
        ]
        if missing:
            raise InputError(
                f"These files are missing from {self.root} (and from {self.root / self.recipe_name}):"
                f"{''.join(missing)}\nPut them there, unpacked, or name their folder with --data."
            )

    def read(self, source: Source, name: str, expect: Collection[str], *, all_columns: bool) -> Table:
        """The file's table, refused if it has fewer rows than the recipe says it has."""
        path = self.find(name) or self.root / name
        try:
            if is_transport(path):
                table = read_transport(path)
            else:
                table = read_table(path, expect=expect, columns=None if all_columns else expect)
            if len(table) < source.rows.get(name, 0):
                raise InputError(
                    f"{path}: truncated. It has {len(table):,} rows, and the whole file has "
                    f"{source.rows[name]:,}. Download it again."
                )
        except InputError as error:
            raise InputError(f"{error}{_download(source, name, ' It is offered at ')}") from None
        return table


def _download(source: Source, name: str, lead: str) -> str:
    return lead + source.url.replace("{file}", quote(name)) if source.url else ""
