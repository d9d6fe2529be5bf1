"""What the lanes of one run share."""

import traceback
from collections.abc import Callable, Iterable

from harness.engine.budget import Budget
from harness.engine.recorder import Recorder
from harness.store.folder import RunFolder
from harness.store.ledger import Ledger
from harness.store.log import Mark


class Context:
    def __init__(self, folder: RunFolder, ledger: Ledger, mark: Mark, notes: Iterable[str]) -> None:
        self.recorder = Recorder(folder, ledger, mark, self._write_failed)
        self.budget = Budget(ledger.plan.study.budget_usd, ledger.accounts)
        self.notes = dict.fromkeys(notes)
        self.problems: dict[str, str] = {}
        self.last_failure: dict[str, str] = {}  # by arm
        self.slowest_reply_s = 0.0
        self.stopping = False
        self._log = folder.log
        self._stoppers: list[Callable[[], None]] = []

    def note(self, text: str) -> None:
        self.notes[text] = None

    def problem(self, subject: str, reason: str) -> None:
        """Say why `subject` has stopped. Its first reason stands."""
        self.problems.setdefault(subject, f"{subject} stopped: {reason}")

    def crashed(self, subject: str, error: Exception) -> None:
        """Say where a fault of ours lies. The error's own words might quote a key."""
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        place = traceback.extract_tb(error.__traceback__)[-1]
        self.problem(
            subject,
            f"an unexpected {type(error).__name__} at {place.filename}:{place.lineno}. Please report it.",
        )

    def on_stop(self, halt: Callable[[], None]) -> None:
        self._stoppers.append(halt)
        if self.stopping:
            halt()

    def stop_sending(self) -> None:
        self.stopping = True
        for halt in self._stoppers:
            halt()

    def _write_failed(self, error: OSError) -> None:
        cure = "" if isinstance(error, FileNotFoundError) else " Free some space, or mend the disk."
        self.problem("The run", f"cannot write {self._log}: {error.strerror}.{cure}")
        self.stop_sending()
