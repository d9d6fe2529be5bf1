"""Runs or resumes a spec."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

import msgspec
import polars as pl

from harness.engine.caller import Fleet
from harness.engine.context import Context
from harness.engine.here import Here
from harness.engine.supervise import supervise
from harness.engine.sweep import Sweep
from harness.environment import find_key, find_proxy, read_environment
from harness.errors import InputError
from harness.plan import Plan
from harness.progress import Progress
from harness.spec.load import load_design
from harness.store.folder import RunFolder
from harness.store.ledger import Ledger
from harness.store.manifest import Design, read_frame, read_manifest, save_design
from harness.store.recovery import recover
from harness.study import LOCAL, Arm, Study

if TYPE_CHECKING:
    from harness.answers.schema import Answers

Observer = Callable[[Progress], None]


class RunOptions(TypedDict, total=False):
    """
    limit: make at most this many new calls.
    ray: the address of a Ray cluster to make the calls on, or "local".
    same_service: a provider's new address is the service that gave its stored answers.
    abandon_batches: give up the open batches and ask their calls again, which may pay for them twice.
    progress: False for silence, or a function that is given a Progress a few times a second.
    """

    limit: int | None
    ray: str | None
    same_service: bool
    abandon_batches: bool
    progress: bool | Observer


@dataclasses.dataclass(frozen=True)
class RunResult:
    folder: Path
    progress: Progress

    @property
    def finished(self) -> bool:
        """Whether every planned call has its answer. If not, `progress.problems` says why; running again resumes."""
        return self.progress.finished


def run(spec: str | Path, out: str | Path | None = None, **options: Unpack[RunOptions]) -> RunResult:
    """Make the calls of `spec` that its run folder has no answer for, and block until they end.

    The folder is `out`, or else runs/<spec's stem>/ beside the spec. Raises InputError, before any call, for bad
    input. A first Ctrl-C saves the open calls and returns. Works inside a running event loop, as in a notebook.
    """
    return _run_spec(Path(spec), out, options, None)


async def run_async(
    spec: str | Path, out: str | Path | None = None, **options: Unpack[RunOptions]
) -> RunResult:
    """`run`, leaving the caller's event loop free. Cancelling it saves the open calls first."""
    cancelled = threading.Event()
    running = asyncio.ensure_future(asyncio.to_thread(_run_spec, Path(spec), out, options, cancelled))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancelled.set()
        await asyncio.wait([running])
        raise


def ask_study(
    study: Study, arms: Sequence[str], questions: pl.DataFrame, folder: Path, *, same_service: bool = False
) -> "Answers":
    """Put `questions` to some arms of an earlier study, as they were asked then, with the log in `folder`.

    Only these calls are made, but the folder keeps every arm and its earlier questions, to be exported.
    """
    from harness.answers.from_log import answers_of

    run_folder, kept = RunFolder(folder), questions
    if run_folder.spec.exists():
        raise InputError(f"{folder} holds the run of a spec. Choose another folder with --out.")
    if run_folder.questions.exists():
        kept = pl.concat([read_frame(run_folder.questions), questions], how="diagonal")
        kept = kept.filter(
            pl.col("question").is_last_distinct(), pl.struct("dataset", "question_id").is_last_distinct()
        )
    every = tuple(msgspec.structs.replace(arm, sample=None) for arm in study.arms)
    providers = {name: msgspec.structs.replace(p, batch=False) for name, p in study.providers.items()}
    study = msgspec.structs.replace(study, arms=every, providers=providers)
    design = Design(msgspec.structs.replace(study, arms=tuple(a for a in every if a.label in arms)), kept)
    plan, options = Plan(design.study, questions), RunOptions(progress=False, same_service=same_service)
    progress = _run(design, plan, run_folder, read_environment(folder.parent), options, None)
    save_design(run_folder, Design(study, kept))
    run_folder.checkpoint.unlink(missing_ok=True)  # it counts only these calls
    if progress.interrupted:
        raise KeyboardInterrupt
    return dataclasses.replace(answers_of(run_folder, design, plan), notes=tuple(progress.problems))


def _run_spec(
    spec: Path, out: str | Path | None, options: RunOptions, cancelled: threading.Event | None
) -> RunResult:
    folder = RunFolder.of_spec(spec, out)
    environment = read_environment(spec.parent)
    design, plan = load_design(spec, folder, environment)
    return RunResult(folder.path, _run(design, plan, folder, environment, options, cancelled))


def _run(
    design: Design,
    plan: Plan,
    folder: RunFolder,
    environment: Mapping[str, str],
    options: RunOptions,
    cancelled: threading.Event | None,
) -> Progress:
    if (options.get("limit") or 0) < 0:
        raise InputError("The limit is a number of calls, so it cannot be negative.")
    with folder.locked(), ExitStack() as stack:
        ledger, mark, notes = recover(folder, plan)
        if not options.get("same_service"):
            refuse_moved_providers(folder, ledger)
        arms = [arm for index, arm in enumerate(design.study.arms) if ledger.left(index)]
        keys = _keys(ledger, arms, environment)
        fleet = stack.enter_context(_fleet(options.get("ray"), arms))
        try:
            save_design(folder, design)
            if keys:
                folder.check_room()
            context = Context(folder, ledger, mark, [*design.notes, *notes])
        except OSError as error:
            raise InputError(f"Cannot write in {folder.path}: {error.strerror}. No call was made.") from None
        sweep = Sweep(context, fleet, keys, options.get("limit"), options.get("abandon_batches", False))
        observe = stack.enter_context(_observer(options.get("progress", True)))
        supervise(sweep, observe, cancelled)
        observe(sweep.progress)
    return sweep.progress


def refuse_moved_providers(folder: RunFolder, ledger: Ledger) -> None:
    """A rehearsal's answers must never pass for a vendor's."""
    manifest = read_manifest(folder)
    accepted = (
        {name: provider.base_url for name, provider in manifest.study.providers.items()} if manifest else {}
    )
    stored = ledger.accounts.addresses | {
        b.intent.provider: b.intent.address for b in ledger.batches.values()
    }
    for name, provider in ledger.plan.study.providers.items():
        if name in stored and provider.base_url not in (stored[name], accepted.get(name)):
            raise InputError(
                f"{folder.path} holds answers that '{name}' gave at {stored[name]}, but its address is now "
                f"{provider.base_url}. Use --out for a new folder or, if it is the same service, --same-service."
            )


def _keys(ledger: Ledger, arms: Sequence[Arm], environment: Mapping[str, str]) -> dict[str, str | None]:
    """The key of each provider that has work. A finished run needs none."""
    busy = {arm.provider for arm in arms} | {batch.intent.provider for batch in ledger.batches.values()}
    providers = [provider for provider in ledger.plan.study.providers.values() if provider.name in busy]
    for provider in providers:
        if provider.name != LOCAL:
            find_proxy(provider)
    return {provider.name: find_key(provider, environment) for provider in providers}


def _fleet(ray: str | None, arms: Sequence[Arm]) -> AbstractContextManager[Fleet]:
    if ray is None or not arms:
        return nullcontext(Here(arms))
    from harness.engine.cluster import cluster

    return cluster(ray, arms)


def _observer(progress: bool | Observer) -> AbstractContextManager[Observer]:
    if callable(progress):
        return nullcontext(progress)
    if not progress:
        return nullcontext(lambda _: None)
    from harness.report.live import display

    return display()
