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
        own, bare = self.root / self.recipe_name, Path(name).name
        try:
            for path in (self.root / name, own / name, own / bare, self.root / bare):
                for found in (path, *sorted(path.parent.glob("*"))):
                    if found.name.lower() == bare.lower() and found.is_file():
                        return found
        except OSError as error:
            raise InputError(f"Cannot look for {name} in {self.root}: {error.strerror}.") from None
        return None

    def require(self, sources: Collection[Source]) -> list[Path]:
        """The sources' files. Names every missing one at once, with where its publisher offers it."""
        found = [(source, name, self.find(name)) for source in sources for name in source.files + source.join]
        missing = [
            f"\n  {name}{_download(source, name, ': see ')}" for source, name, path in found if not path
        ]
        if missing:
            raise InputError(
                f"These files are missing from the folder {self.root.absolute()}:{''.join(missing)}\n"
                "Put them there, unpacked, or name their folder with --data."
            )
        return [path for *_, path in found if path]

    def read(self, source: Source, name: str, columns: Collection[str] | None) -> Table:
        """The file's `columns` (None: all). A file with fewer rows than the recipe states is refused."""
        path = self.find(name) or self.root / name
        try:
            table = read_transport(path) if is_transport(path) else read_table(path, columns=columns)
            if len(table) < source.rows.get(name, 0):
                raise InputError(
                    f"{path}: truncated. It has {len(table):,} rows, and the whole file has "
                    f"{source.rows[name]:,}. Download it again."
                )
            if not len(table):
                raise InputError(f"{path}: there are no records under the header.")
        except InputError as error:
            raise InputError(f"{error}{_download(source, name, ' It is offered at ')}") from None
        return table


def _download(source: Source, name: str, lead: str) -> str:
    return lead + source.url.replace("{file}", quote(name)) if source.url else ""
