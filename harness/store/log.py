"""The append-only log: one JSON event a line."""

import errno
import os
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgspec

from harness.errors import InputError
from harness.store.events import FORMAT, Event

_BLOCK = 1 << 20
_CACHED_BYTES = 1 << 16


class Mark(msgspec.Struct):
    """A place in the log, with the checksum of all that comes before it."""

    offset: int = 0
    crc: int = 0
    lines: int = 0


class _Versioned(msgspec.Struct):
    v: int


def holds(path: Path, mark: Mark) -> bool:
    """Whether the log still starts with the very bytes that `mark` was taken after."""
    crc, left = 0, mark.offset
    if left and path.exists():
        with path.open("rb") as file:
            while left and (block := file.read(min(left, _BLOCK))):
                crc, left = zlib.crc32(block, crc), left - len(block)
    return not left and crc == mark.crc


class LogReader:
    """Yields the events after `mark`, moving it along and noting the numbers of the lines that are damaged."""

    def __init__(self, path: Path, mark: Mark | None = None) -> None:
        self.path = path
        self.mark = mark or Mark()
        self.damaged: list[int] = []

    def __iter__(self) -> Iterator[Event]:
        if not self.path.exists():
            return
        decode = msgspec.json.Decoder(Event).decode
        for first, lines in self._blocks():
            for number, line in enumerate(lines, first):
                try:
                    event = decode(line)
                except (ValueError, RecursionError):
                    self._pass_over(line, number)
                    continue
                if event.v != FORMAT:
                    self._check_version(event.v, number)
                yield event

    def _blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Runs of lines with the number of the first. The mark moves once for each run, which is quicker."""
        mark = self.mark
        with self.path.open("rb", buffering=_BLOCK) as file:
            file.seek(mark.offset)
            while lines := file.readlines(_CACHED_BYTES):
                yield mark.lines + 1, lines
                block = b"".join(lines)
                mark.offset += len(block)
                mark.crc = zlib.crc32(block, mark.crc)
                mark.lines += len(lines) - (not block.endswith(b"\n"))

    def _pass_over(self, line: bytes, number: int) -> None:
        try:
            self._check_version(msgspec.json.decode(line, type=_Versioned).v, number)
        except (ValueError, RecursionError):
            if line.isspace():
                return
        self.damaged.append(number)

    def _check_version(self, version: int, number: int) -> None:
        if version > FORMAT:
            raise InputError(
                f"{self.path}, line {number}: written in format {version} by a newer elicit-harness. Upgrade it."
            )


class LogWriter:
    """Hands each line to the system at once. What a failed write leaves over is kept, and goes first next time."""

    def __init__(self, path: Path, mark: Mark) -> None:
        self.mark = mark
        self.unwritten: deque[bytes] = deque()
        self._encode = msgspec.json.Encoder().encode
        self._file = path.open("a+b", buffering=0)
        self._links = os.fstat(self._file.fileno()).st_nlink  # some network file systems always say 0
        self._file.seek(max(mark.offset - 1, 0))
        self._torn = self._file.read(1) not in (b"", b"\n")

    def append(self, event: Event) -> None:
        """Raises OSError if the line, or an earlier one, cannot be written yet."""
        if self._torn:
            self._torn = False
            self.unwritten.append(b"\n")
        self.unwritten.append(self._encode(event) + b"\n")
        self.flush()

    def flush(self) -> None:
        mark, unwritten = self.mark, self.unwritten
        while unwritten:
            line = unwritten[0]
            count = self._file.write(line)
            written = line[:count]
            mark.offset += count
            mark.crc = zlib.crc32(written, mark.crc)
            mark.lines += written.endswith(b"\n")
            if count < len(line):
                unwritten[0] = line[count:]
            else:
                unwritten.popleft()

    def sync(self) -> None:
        """Blocks until the disk has what was written: call it off the event loop."""
        os.fsync(self._file.fileno())
        if self._links and not os.fstat(self._file.fileno()).st_nlink:
            raise FileNotFoundError(errno.ENOENT, "it was deleted or replaced during the run")

    def close(self) -> None:
        self._file.close()
