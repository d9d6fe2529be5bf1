"""A spec file to the design of a run."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from harness.errors import nearest
from harness.plan import Plan, asking_order
from harness.prompts import DEFAULT_TEMPLATES
from harness.questions.banks import BANK_NAMES, bank_prompts, load_bank
from harness.questions.files import read_questions
from harness.spec.arms import ArmMaker
from harness.spec.providers import resolve_providers, with_time_to_think
from harness.spec.types import QuestionsSpec, Spec
from harness.store.folder import RunFolder
from harness.store.manifest import Design, read_frame, read_manifest
from harness.study import Pins, Study
from harness.tariffs import tariff
from harness.toml_file import Place, TomlFile


def load_design(path: Path, folder: RunFolder, environment: Mapping[str, str]) -> tuple[Design, Plan]:
    """Check everything that can be checked before a call. What `folder` has pinned wins over today's defaults."""
    file = TomlFile.read(path)
    spec = file.decode(Spec)
    manifest = read_manifest(folder)
    pins = manifest.pins if manifest else Pins()
    hosts = resolve_providers(file, spec, environment)
    maker = ArmMaker(file, spec, hosts, pins)
    arms = maker.arms()
    questions, banks = _read_all_questions(file, spec, folder)
    templates = {"": pins.templates.setdefault("", DEFAULT_TEMPLATES)}
    for entry in spec.questions:
        if entry.bank:
            templates[entry.dataset or entry.bank] = pins.templates.setdefault(
                entry.bank, bank_prompts(entry.bank)
            )
    study = Study(
        seed=spec.seed,
        repeats=spec.repeats,
        budget_usd=spec.budget_usd,
        providers={
            name: with_time_to_think(hosts[name], arms) for name in dict.fromkeys(a.provider for a in arms)
        },
        arms=arms,
        templates=templates,
    )
    _refuse_cap_without_price(file, study)
    plan = Plan(study, questions)
    plan.refuse_duplicates(path)
    return Design(study, questions, pins, banks, file.text, tuple(maker.notes)), plan


def _read_all_questions(
    file: TomlFile, spec: Spec, folder: RunFolder
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    frames, banks = [], {}
    for index, entry in enumerate(spec.questions):
        frame = _read_entry(file, ("questions", index), entry, folder)
        if entry.bank:
            banks[entry.bank] = frame
        if entry.dataset:
            frame = frame.with_columns(dataset=pl.lit(entry.dataset))
        if entry.sample:
            rows, ranks = asking_order(frame, spec.seed)
            frame = frame[rows.filter(ranks < entry.sample).sort()]
        frames.append(frame)
    questions = pl.concat(frames, how="diagonal")
    repeated = (
        questions.select(~pl.struct("dataset", "question_id").is_first_distinct()).to_series().arg_true()
    )
    if len(repeated):
        row, ends = questions.row(repeated[0], named=True), pl.Series([f.height for f in frames]).cum_sum()
        raise file.error(
            ("questions", int((ends <= repeated[0]).sum())),
            f"the dataset '{row['dataset']}' already has a question '{row['question_id']}'. "
            "Remove the repeat, or give this entry a `dataset` name of its own.",
        )
    return questions, banks


def _read_entry(file: TomlFile, place: Place, entry: QuestionsSpec, folder: RunFolder) -> pl.DataFrame:
    if entry.file and not entry.bank:
        if not entry.file.isprintable():
            raise file.error(
                (*place, "file"), "a backslash starts an escape, such as \\n. Write paths with /."
            )
        path = file.path.parent / Path(entry.file).expanduser()
        if not path.is_file():
            raise file.error((*place, "file"), f"there is no file {path}. Paths are relative to the spec.")
        return read_questions(path)
    if entry.file or not entry.bank:
        raise file.error(place, "give either `bank` or `file`. Each source takes a [[questions]] of its own.")
    if entry.bank not in BANK_NAMES:
        raise file.error(
            (*place, "bank"), f"there is no bank '{entry.bank}'. {nearest(entry.bank, BANK_NAMES)}"
        )
    pinned = folder.bank(entry.bank)
    return read_frame(pinned) if pinned.exists() else load_bank(entry.bank)


def _refuse_cap_without_price(file: TomlFile, study: Study) -> None:
    for arm in study.arms if study.budget_usd is not None else ():
        if tariff(arm.pricing) is None:
            raise file.error(
                ("budget_usd",),
                f"the price of {arm.model_id} is unknown, so its spend cannot be capped. If the id is right, "
                "give its model or provider `price = { input = ..., output = ... }` in USD per million tokens, "
                "or remove the budget.",
            )
