"""A summary of the log up to a mark. It only saves time: the log alone gives the same."""

from pathlib import Path

import msgspec

from harness.progress import Progress


class Checkpoint(msgspec.Struct, kw_only=True):
    """The progress is apart from the ledger, so that `status` can read it without loading the plan."""

    progress: Progress
    log_stamp: tuple[int, int]  # size and time of change
    ledger: bytes  # compressed; empty when only the log can restore it


def read_checkpoint(path: Path) -> Checkpoint | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Checkpoint)
    except (OSError, ValueError, RecursionError):
        return None


def stamp(log: Path) -> tuple[int, int]:
    try:
        facts = log.stat()
    except OSError:
        return 0, 0
    return facts.st_size, facts.st_mtime_ns
