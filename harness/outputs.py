"""Writing results without losing what they were made from."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

from harness.answers.schema import Answers
from harness.errors import InputError
from harness.store.folder import RunFolder, replace


def write_file(path: Path, content: bytes) -> None:
    """Write `path` whole or not at all, making the folders on the way."""
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise InputError(f"{path}: this is a folder. Name a file.")
        replace(path.resolve(), content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None


def refuse_overwriting(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], answers: Answers
) -> None:
    """Raise InputError if an output is another output, an input, or a file of the run or of its spec."""
    written = [path for path in outputs if path]
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("Two outputs have the same name. Give each its own.")
    kept = [path for path in inputs if path]
    if answers.folder:
        run = RunFolder(answers.folder)
        kept += [
            run.log,
            run.checkpoint,
            run.study,
            run.questions,
            run.spec,
            *run.path.glob(run.bank("*").name),
        ]
    # A run folder does not say where its spec lies, so question files are known by name.
    entries = tomllib.loads(answers.spec_text or "").get("questions", [])
    question_files = {Path(entry["file"]).name for entry in entries if "file" in entry}
    for path in filter(Path.exists, written):
        if path.resolve().name in question_files or any(map(path.samefile, filter(Path.exists, kept))):
            raise InputError(f"Writing {path} would overwrite an input. Choose another name.")
