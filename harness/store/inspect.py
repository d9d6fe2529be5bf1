"""How a run stands, whether or not it is going on."""

from pathlib import Path

from harness.progress import Progress
from harness.store.checkpoint import read_checkpoint, stamp
from harness.store.folder import RunFolder


def status(run: str | Path) -> Progress:
    """The progress of a run folder, or of a spec's default folder, as that was last run. Changes nothing."""
    run = Path(run)
    folder = RunFolder.existing(run)
    checkpoint = read_checkpoint(folder.checkpoint)
    if checkpoint and (
        folder.in_use() if checkpoint.progress.running else checkpoint.log_stamp == stamp(folder.log)
    ):
        progress = checkpoint.progress
    else:
        progress = _from_log(folder)
    if run.is_file() and folder.spec.exists() and _lines(run) != _lines(folder.spec):
        progress.notes.append(f"{run} has changed since this run. `harness run --dry-run` shows what is new.")
    return progress


def _from_log(folder: RunFolder) -> Progress:
    from harness.plan import Plan
    from harness.store.manifest import read_design
    from harness.store.recovery import progress_of, recover

    design = read_design(folder)
    ledger, _, notes = recover(folder, Plan(design.study, design.questions))
    progress = progress_of(ledger)
    progress.notes, progress.running = notes, folder.in_use()
    if ledger.batches:
        progress.problems.append(f"{len(ledger.batches)} batch(es) are open; a resume collects them.")
    return progress


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
