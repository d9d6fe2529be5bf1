"""Where a run keeps its files, and the lock that keeps a second run out."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError

SPEC_COPY = "spec.copy.toml"
_SOME_ROOM_BYTES = 1 << 14


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def of_spec(cls, spec: Path, out: str | Path | None = None) -> "RunFolder":
        if spec.is_dir():
            raise InputError(f"{spec} is a folder. Give the spec, a .toml file.")
        if spec.name == SPEC_COPY:
            raise InputError(
                f"{spec} is only a run's record of its spec. Give the spec itself or, to analyse, the folder."
            )
        return cls(spec.parent / "runs" / spec.stem if out is None else Path(out))

    @classmethod
    def existing(cls, run: Path) -> "RunFolder":
        """The folder that `run`, a folder or a spec, stands for."""
        if not run.exists():
            raise InputError(f"{run} does not exist. Give a run folder or its spec.")
        folder = cls(run) if run.is_dir() else cls.of_spec(run)
        if folder.study.exists() or folder.log.exists():
            return folder
        if run.is_dir():
            raise InputError(
                f"{run} is not a run folder: it has no log.jsonl. Runs go in runs/<spec's name>/."
            )
        raise InputError(
            f"{run} has no run in {folder.path}. Start one with `harness run`; "
            "if it went elsewhere with --out, give that folder."
        )

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.json"

    @property
    def study(self) -> Path:
        return self.path / "study.json"

    @property
    def questions(self) -> Path:
        return self.path / "questions.copy.parquet"

    @property
    def spec(self) -> Path:
        return self.path / SPEC_COPY

    def bank(self, name: str) -> Path:
        return self.path / f"bank.{name}.parquet"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder and holds it. The system frees the lock of a process that dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock", thread_local=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0.5)  # `status` holds it for an instant
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Follow it with `harness status`, or stop it first."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path}: {error.strerror}. Choose another with --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def check_room(self) -> None:
        """Raises OSError if the disk is full already, which the log would find out only with answers in hand."""
        with tempfile.TemporaryFile(dir=self.path) as file:
            file.write(bytes(_SOME_ROOM_BYTES))

    def in_use(self) -> bool:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.path / ".lock", timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)


def replace(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Write `path` whole or not at all."""
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)
