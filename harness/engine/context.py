"""What the lanes of one run share."""

import traceback
from collections.abc import Callable, Iterable

from harness.engine.budget import Budget
from harness.engine.recorder import Recorder
from harness.store.folder import RunFolder
from harness.store.ledger import FAILED, REJECTED, Ledger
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

    def explain_what_is_left(self, limit: int | None) -> None:
        """At the end of a sitting. `limit` is the one on its calls, if that left any out."""
        ledger = self.recorder.ledger
        for arm, counts in zip(ledger.plan.study.arms, ledger.counts, strict=True):
            cause = self.last_failure.get(arm.label)
            if cause and counts[FAILED]:
                self.problems.setdefault(
                    arm.label, f"{arm.label}: {counts[FAILED]:,} call(s) failed: {cause}"
                )
            elif cause and counts[REJECTED]:
                self.note(f"{arm.label}: the vendor rejects {counts[REJECTED]:,} prompt(s) for good: {cause}")
        if limit is not None and not self.stopping:
            self.problems["limit"] = f"Stopped at --limit {limit}."
        if ledger.batches:
            names = ", ".join(sorted({batch.intent.provider for batch in ledger.batches.values()}))
            self.problems["batches"] = (
                f"{len(ledger.batches)} batch(es) are still open at {names}. "
                "A run whose spec has that provider collects them."
            )
        if lost := len(self.recorder.log.unwritten):
            self.problems["lost"] = f"{lost:,} result(s) could not be written, and will be asked again."

    def _write_failed(self, error: OSError) -> None:
        cure = "" if isinstance(error, FileNotFoundError) else " Free some space, or mend the disk."
        self.problem("The run", f"cannot write {self._log}: {error.strerror}.{cure}")
        self.stop_sending()
