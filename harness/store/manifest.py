"""A folder's own copy of the study, its questions and its pins, so that it can be read alone and anywhere."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import polars as pl

from harness import __version__
from harness.errors import InputError
from harness.store.events import FORMAT
from harness.store.folder import RunFolder, replace
from harness.study import Pins, Study


class _Stamp(msgspec.Struct):
    format: int


class Manifest(_Stamp):
    written_by: str
    study: Study
    pins: Pins


@dataclass(frozen=True)
class Design:
    """Everything that a run is made from."""

    study: Study
    questions: pl.DataFrame
    pins: Pins = field(default_factory=Pins)
    banks: dict[str, pl.DataFrame] = field(default_factory=dict)
    spec_text: str | None = None
    notes: tuple[str, ...] = ()


def read_manifest(folder: RunFolder) -> Manifest | None:
    if not folder.study.exists():
        return None
    try:
        content = folder.study.read_bytes()
        if (version := msgspec.json.decode(content, type=_Stamp).format) > FORMAT:
            raise InputError(
                f"{folder.path} is in format {version}, from a newer elicit-harness. Upgrade it."
            )
        return msgspec.json.decode(content, type=Manifest)
    except (OSError, ValueError, RecursionError) as error:
        raise _unreadable(folder.study, error) from None


def read_design(folder: RunFolder) -> Design:
    """The design as it was last run."""
    manifest = read_manifest(folder)
    if manifest is None:
        raise _unreadable(folder.study, "it is missing")
    spec_text = folder.spec.read_text(encoding="utf-8", errors="replace") if folder.spec.exists() else None
    return Design(manifest.study, read_frame(folder.questions), manifest.pins, spec_text=spec_text)


def read_frame(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes())
    except (OSError, pl.exceptions.PolarsError) as error:
        raise _unreadable(path, error) from None


def save_design(folder: RunFolder, design: Design) -> None:
    files = {folder.bank(name): _parquet(bank) for name, bank in design.banks.items()}
    files[folder.questions] = _parquet(design.questions)
    if design.spec_text is not None:
        files[folder.spec] = design.spec_text.encode()
    manifest = Manifest(FORMAT, __version__, design.study, design.pins)
    files[folder.study] = msgspec.json.format(msgspec.json.encode(manifest))
    for path, content in files.items():
        if not path.exists() or path.read_bytes() != content:
            replace(path, content)


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(
        f"Cannot read {path}: {cause}. Restore it, or delete it and run the spec again: the log keeps every answer."
    )
