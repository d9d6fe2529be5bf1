"""Questions x arms x repeats as keyed requests, made one at a time and in the order of asking.

Each planned call has a slot: (repeat * questions + position) * arms + arm. Walking the slots in order
finishes a question for every arm before the next, and takes the datasets in turn.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import msgspec
import orjson
import polars as pl

from harness import __version__, prompts
from harness.answers.parse import Scale
from harness.errors import InputError
from harness.store.events import Call
from harness.study import PROMPT_SLOT, Arm, Study

MAX_CALLS = 50_000_000
_KEY_DIGITS = 32


class _Mould:
    """Casts an arm's request bodies and their keys without encoding or hashing the fixed part again."""

    def __init__(self, arm: Arm) -> None:
        self.head, self.tail = arm.form.body.encode().split(PROMPT_SLOT.encode())
        self._hashed = sha256(orjson.dumps([arm.provider, arm.model, arm.form.revision]) + self.head)

    def key(self, prompt: bytes) -> str:
        digest = self._hashed.copy()
        digest.update(prompt + self.tail)
        return digest.hexdigest()[:_KEY_DIGITS]


@dataclass(frozen=True)
class _Columns:
    datasets: list[str]
    ids: list[str]
    scales: list[Scale]
    prompts: dict[str | None, list[bytes]]  # by template, escaped for JSON


class Plan:
    def __init__(self, study: Study, questions: pl.DataFrame) -> None:
        self.study = study
        self.width = len(study.arms)
        self._round = self.width * questions.height
        self.slots = self._round * study.repeats
        if self.slots > MAX_CALLS:
            raise InputError(
                f"{questions.height:,} questions x {self.width:,} arms x {study.repeats:,} repeats is more "
                f"than the {MAX_CALLS:,} calls that one run can hold. Split the spec."
            )
        self.source_rows, self._ranks = asking_order(questions, study.seed)
        self.questions = questions[self.source_rows]
        self._moulds = [_Mould(arm) for arm in study.arms]
        self._prompts = {
            template: prompts.render(self.questions, study.templates, template)
            for template in dict.fromkeys(arm.template for arm in study.arms)
        }

    def call(self, slot: int) -> Call:
        repeat, rest = divmod(slot, self._round)
        position, index = divmod(rest, self.width)
        arm, mould, columns = self.study.arms[index], self._moulds[index], self._columns
        prompt = columns.prompts[arm.template][position]
        request = msgspec.Raw(mould.head + prompt + mould.tail)
        return Call(
            mould.key(prompt), repeat, arm.label, columns.datasets[position], columns.ids[position], request
        )

    def slot_of(self, call: Call) -> int | None:
        """Where a logged call stands in this plan, or None if the plan does not use it."""
        first = self._first_slots.get(call.key)
        if first is None or not 0 <= call.repeat < self.study.repeats:
            return None
        return first + call.repeat * self._round

    def release_keys(self) -> None:
        """Free the index behind `slot_of`, which is most of a large plan's memory."""
        vars(self).pop("_first_slots", None)

    def scale(self, slot: int) -> Scale:
        return self._columns.scales[slot % self._round // self.width]

    def asked(self, arm: Arm) -> int:
        """How many questions the arm gets. They are the first ones, since the order is by rank."""
        return len(self._ranks) if arm.sample is None else int((self._ranks < arm.sample).sum())

    def mean_request_bytes(self, arm: Arm) -> int:
        prompt_bytes = self._prompts[arm.template].head(self.asked(arm)).str.len_bytes()
        return len(arm.form.body) - len(PROMPT_SLOT) + int(prompt_bytes.sum()) // len(prompt_bytes)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that could move a slot, or change a call's outcome or cost."""
        arms = [(a.provider, a.model, a.form, a.template, a.sample, a.pricing) for a in self.study.arms]
        digest = sha256(msgspec.json.encode([__version__, self.study.repeats, self.study.templates, arms]))
        read = self.questions.select("dataset", "question", "kind", "unit", "min", "max")
        digest.update(read.write_csv().encode())
        return digest.hexdigest()

    def refuse_duplicates(self, source: object) -> None:
        """Two calls with one key would share an answer, and pass for two."""
        alike: dict[tuple[str, ...], list[Arm]] = defaultdict(list)
        for arm in self.study.arms:
            alike[arm.provider, arm.model, arm.form.revision, arm.form.body].append(arm)
        for arms in {tuple(arm.template for arm in arms): arms for arms in alike.values()}.values():
            sent = pl.concat([self._prompts[arm.template] for arm in arms])
            repeated = sent.is_duplicated().arg_true()
            if len(repeated):
                twins = (sent == sent[repeated[0]]).arg_true()
                (one, position), (other, twin) = (divmod(at, self.questions.height) for at in twins[:2])
                if one != other:
                    raise InputError(
                        f"{source}: the arms {arms[one].label} and {arms[other].label} would send the same "
                        "requests. Remove one; to ask the same thing several times, set `repeats`."
                    )
                raise InputError(
                    f"{source}: the questions {self._name(position)} and {self._name(twin)} make the same "
                    "prompt. Remove or reword one; to ask the same thing several times, set `repeats`."
                )

    def _name(self, position: int) -> str:
        return f"'{self.questions['question_id'][position]}' of {self.questions['dataset'][position]}"

    @cached_property
    def _columns(self) -> _Columns:
        rows = self.questions.select("kind", "unit", "min", "max").rows()
        scales = {row: Scale(*row) for row in set(rows)}
        return _Columns(
            self.questions["dataset"].to_list(),
            self.questions["question_id"].to_list(),
            [scales[row] for row in rows],
            {
                template: [orjson.dumps(text)[1:-1] for text in texts.to_list()]
                for template, texts in self._prompts.items()
            },
        )

    @cached_property
    def _first_slots(self) -> dict[str, int]:
        slots: dict[str, int] = {}
        for index, (arm, mould) in enumerate(zip(self.study.arms, self._moulds, strict=True)):
            asked = self._columns.prompts[arm.template][: self.asked(arm)]
            slots.update(zip(map(mould.key, asked), range(index, self._round, self.width), strict=False))
        return slots


def asking_order(questions: pl.DataFrame, seed: int) -> tuple[pl.Series, pl.Series]:
    """Row numbers sorted by rank within the dataset, and those ranks.

    The order comes from a seeded hash, so adding a question does not reshuffle the rest.
    """
    names = questions.select(
        pl.concat_str(pl.lit(seed), "dataset", "question_id", separator="\n")
    ).to_series()
    draws = [int.from_bytes(sha256(name.encode()).digest()[:7]) for name in names.to_list()]
    order = (
        questions.select("dataset", draw=pl.Series(draws, dtype=pl.Int64))
        .with_row_index()
        .with_columns(rank=pl.col("draw").rank("ordinal").over("dataset") - 1)
        .sort("rank", "dataset")
    )
    return order["index"], order["rank"]
