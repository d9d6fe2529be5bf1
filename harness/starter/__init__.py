"""A first spec and question file."""

from importlib.resources import files
from pathlib import Path

from harness.errors import InputError


def init(folder: str | Path = ".") -> list[Path]:
    """Write spec.toml and questions.csv into `folder`, and return their paths. Never overwrites."""
    paths = [Path(folder) / name for name in ("spec.toml", "questions.csv")]
    for path in paths:
        if path.exists():
            raise InputError(f"{path} already exists. Give `harness init` a new folder.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_bytes(files(__name__).joinpath(path.name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
    return paths
