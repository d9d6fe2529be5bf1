"""A ledger to and from the checkpoint, with the log deciding whenever they disagree."""

import zlib

import msgspec

from harness.plan import Plan
from harness.progress import ArmProgress, Progress
from harness.store.checkpoint import read_checkpoint
from harness.store.folder import RunFolder
from harness.store.ledger import STATES, UNPLANNED, UNTRIED, Accounts, Ledger
from harness.store.log import LogReader, Mark, holds


class _Saved(msgspec.Struct):
    plan: str
    mark: Mark
    accounts: Accounts
    states: bytearray


def frozen(ledger: Ledger, mark: Mark) -> bytes:
    """The ledger as of `mark`, for zlib and then the checkpoint. Open batches are read from the log alone."""
    saved = _Saved(ledger.plan.fingerprint, mark, ledger.accounts, ledger.states)
    return b"" if ledger.batches else msgspec.msgpack.encode(saved)


def recover(folder: RunFolder, plan: Plan) -> tuple[Ledger, Mark, list[str]]:
    """The ledger of the whole log, the log's end, and what the user should know of it."""
    saved = _read_saved(folder)
    applies = saved is not None and saved.plan == plan.fingerprint
    if saved and applies and holds(folder.log, saved.mark):
        ledger, reader = Ledger(plan, saved.states, saved.accounts), LogReader(folder.log, saved.mark)
    else:
        ledger, reader = Ledger(plan), LogReader(folder.log)
    ledger.replay(reader)
    ledger.accounts.damaged_lines += reader.damaged
    notes = log_notes(folder, ledger.accounts.damaged_lines, ledger.accounts.unused)
    # An edited spec and open batches also need the whole log, but are nothing to report.
    stale = saved is None or (applies and reader.mark is not saved.mark)
    if stale and reader.mark.offset and not ledger.batches:
        notes.insert(0, "The checkpoint was missing or out of date, so it was rebuilt from the log.")
    return ledger, reader.mark, notes


def log_notes(folder: RunFolder, damaged_lines: list[int], unused: int) -> list[str]:
    notes = []
    if damaged_lines:
        shown = ", ".join(map(str, damaged_lines[:5])) + (", ..." if len(damaged_lines) > 5 else "")
        notes.append(
            f"Skipped {len(damaged_lines):,} torn or damaged line(s) of {folder.log.name} (line {shown}). "
            "A call recorded only there counts as not yet asked."
        )
    if unused:
        notes.append(
            f"The spec no longer uses {unused:,} stored answer(s). They stay in the log, out of the analysis."
        )
    return notes


def progress_of(ledger: Ledger) -> Progress:
    """The part of a run's progress that the log holds."""
    accounts, study = ledger.accounts, ledger.plan.study
    arms = [
        ArmProgress(
            label=arm.label,
            model=arm.model_id,
            total=sum(counts[:UNPLANNED]),
            spent_usd=spent,
            **{STATES[state]: counts[state] for state in range(UNTRIED + 1, UNPLANNED)},
        )
        for arm, counts, spent in zip(study.arms, ledger.counts, accounts.arm_usd, strict=True)
    ]
    return Progress(
        arms=arms, spent_usd=accounts.spent_usd, budget_usd=study.budget_usd, unpriced=accounts.unpriced
    )


def _read_saved(folder: RunFolder) -> _Saved | None:
    checkpoint = read_checkpoint(folder.checkpoint)
    try:
        return msgspec.msgpack.decode(zlib.decompress(checkpoint.ledger), type=_Saved) if checkpoint else None
    except (zlib.error, ValueError):
        return None
