"""A run's log as the answers table."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from harness.answers.outcome import judge
from harness.answers.parse import without_thinking
from harness.answers.schema import ANSWER_SCHEMA, Answers
from harness.environment import read_environment
from harness.plan import Plan
from harness.spec.load import load_design
from harness.store.events import Answered, Failed
from harness.store.folder import RunFolder
from harness.store.ledger import Costs
from harness.store.log import LogReader
from harness.store.manifest import Design, read_design
from harness.store.recovery import log_notes
from providers.request import MAX_SEARCHES

_ROWS_AT_ONCE = 4_000  # few enough to stay in the processor's cache
_FROM_EVENTS = (
    *("repeat", "cost_usd", "latency_s", "outcome", "reason", "value", "lower", "upper"),
    *("text", "served_model", "sources", "input_tokens", "output_tokens", "reasoning_tokens", "searches"),
)
_EVENT_SCHEMA = {"slot": pl.Int64} | {name: ANSWER_SCHEMA[name] for name in _FROM_EVENTS}
_WIDTH = len(_EVENT_SCHEMA)
_FROM_ARMS = ("arm", "model", "effort", "web_search", "variant", "model_family", "model_size", "thinking")


def read_run(run: Path) -> Answers:
    """A folder is read as it was last run; a spec, with its arms, questions and truths as they are now."""
    folder = RunFolder.existing(run)
    if run.is_dir():
        design = read_design(folder)
        return answers_of(folder, design, Plan(design.study, design.questions))
    return answers_of(folder, *load_design(run, folder, read_environment(run.parent)))


def answers_of(folder: RunFolder, design: Design, plan: Plan) -> Answers:
    attempts = _Attempts(folder, plan)
    frames = list(map(_frame, attempts))
    plan.release_keys()
    return Answers(
        _with_arms_and_questions(_one_per_slot(pl.concat(frames, rechunk=True)), plan),
        folder.path.resolve().name,
        folder.path,
        design.study,
        design.spec_text,
        sum(map(plan.asked, design.study.arms)) * design.study.repeats,
        attempts.spent_usd,
        (*log_notes(folder, attempts.reader.damaged, attempts.unused), *attempts.address_notes()),
    )


def _frame(cells: list[object]) -> pl.DataFrame:
    columns = enumerate(_EVENT_SCHEMA.items())
    return pl.DataFrame([pl.Series(name, cells[at::_WIDTH], dtype) for at, (name, dtype) in columns])


class _Attempts:
    """The log's attempts that the plan uses, as runs of rows laid end to end; and totals over them all."""

    def __init__(self, folder: RunFolder, plan: Plan) -> None:
        self.reader = LogReader(folder.log)
        self.spent_usd = 0.0
        self.unused = 0
        self._plan = plan
        self._addresses: dict[str, str] = {}

    def __iter__(self) -> Iterator[list[object]]:
        cells: list[object] = []
        plan, cost_of = self._plan, Costs(self._plan)
        for event in self.reader:
            if not isinstance(event, (Answered, Failed)):
                continue
            slot, cost = plan.slot_of(event.call), cost_of(event)
            self.spent_usd += cost or 0.0
            if slot is None:
                self.unused += isinstance(event, Answered)
                continue
            cells += slot, event.call.repeat, cost, event.latency_s
            if isinstance(event, Answered):
                reply, usage, self._addresses[event.provider] = event.reply, event.reply.usage, event.address
                cells += judge(event, plan.scale(slot))
                cells += without_thinking(reply.text), reply.served_model, " ".join(reply.sources) or None
            else:
                usage = event.failure.usage
                cells += "failed", event.failure.message, *(None,) * 6
            cells += (usage.input, usage.output, usage.reasoning, usage.searches) if usage else (None,) * 4
            if len(cells) >= _ROWS_AT_ONCE * _WIDTH:
                yield cells
                cells = []
        yield cells

    def address_notes(self) -> Iterator[str]:
        for name, provider in self._plan.study.providers.items():
            if (address := self._addresses.get(name)) and (
                provider.redirected or address != provider.base_url
            ):
                yield f"The answers of '{name}' came from {address}."


def _one_per_slot(attempts: pl.DataFrame) -> pl.DataFrame:
    """Each call's first answer, or else its last failure, at the cost of all its attempts."""
    if attempts["slot"].is_unique().all():
        return attempts
    answered, line = pl.col("outcome") != "failed", pl.int_range(pl.len())
    unpriced = (answered & pl.col("cost_usd").is_null()).any()
    return (
        attempts.with_columns(cost_usd=pl.when(~unpriced).then(pl.col("cost_usd").sum()).over("slot"))
        .sort(~answered, pl.when(answered).then(line).otherwise(-line))
        .unique("slot", keep="first")
    )


def _with_arms_and_questions(calls: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    arms = pl.DataFrame(
        [
            (a.label, a.model_id, a.effort, a.web_search, a.variant, a.family, a.size, a.form.thinking)
            for a in plan.study.arms
        ],
        schema={name: ANSWER_SCHEMA[name] for name in _FROM_ARMS},
        orient="row",
    )
    slot = pl.col("slot")
    calls = calls.with_columns(index=slot % plan.width, position=slot // plan.width % plan.questions.height)
    calls = calls.with_columns(row=plan.source_rows.gather(calls["position"])).sort("index", "row", "repeat")
    own_columns = [name for name in plan.questions.columns if name not in ANSWER_SCHEMA]
    return (
        calls.select(_FROM_EVENTS)
        .hstack(arms[calls["index"]])
        .hstack(plan.questions[calls["position"]])
        .with_columns(excess_searches=(pl.col("searches") - MAX_SEARCHES).clip(lower_bound=0))
        .select(*ANSWER_SCHEMA, *map(pl.selectors.by_name, own_columns))
    )
