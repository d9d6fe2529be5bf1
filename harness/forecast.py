"""What a run would ask, cost and take, worked out with no call, no key and no change on disk."""

import time
from dataclasses import dataclass
from pathlib import Path

from harness.engine.here import wanted_ceiling
from harness.environment import read_environment
from harness.errors import InputError
from harness.runner import refuse_moved_providers
from harness.spec.load import load_design
from harness.store.folder import RunFolder
from harness.store.ledger import FAILED, OK, UNPLANNED, Ledger
from harness.store.recovery import recover
from harness.study import LOCAL, Arm, Provider
from harness.tariffs import SEARCH_ALLOWANCE_TOKENS, tariff, worst_case
from harness.wording import dollars
from providers.request import MAX_SEARCHES
from providers.types import Limits, Usage

_BYTES_PER_TOKEN = 4
_SHORT_REPLY_TOKENS = 20
_SHORT_THOUGHT_TOKENS = 200
_TOKENS_PER_S = 60
_LOCAL_CALLS_PER_S = (10, 2)
_BATCH_S = (300, 24 * 3600)
_RUNAWAY_SEARCH = (
    1_000_000,
    30,
)  # input tokens and searches: a full context window, and a model that never stops


@dataclass(frozen=True)
class ArmForecast:
    label: str
    calls: int
    request: str | None  # the first that would be sent
    cost_usd: (
        tuple[float, float] | None
    )  # short replies, and every reply at its cap; None if the price is unknown
    usual_usd: float | None  # at the mean cost of the arm's stored answers


@dataclass(frozen=True)
class Forecast:
    folder: Path
    arms: list[ArmForecast]
    stored: int  # planned calls that already have their answer
    seconds: tuple[float, float]
    budget_usd: float | None
    spent_usd: float
    notes: list[str]

    @property
    def calls(self) -> int:
        return sum(arm.calls for arm in self.arms)

    @property
    def cost_usd(self) -> tuple[float, float]:
        """Over the arms whose price is known."""
        known = [arm.cost_usd for arm in self.arms if arm.cost_usd]
        return sum(low for low, _ in known), sum(high for _, high in known)

    @property
    def usual_usd(self) -> float | None:
        """Over the same arms, at the mean cost of their stored answers; None until each has one."""
        usual = [arm.usual_usd for arm in self.arms if arm.cost_usd and arm.calls]
        return None if None in usual else sum(filter(None, usual))


def dry_run(spec: str | Path, out: str | Path | None = None, *, limit: int | None = None) -> Forecast:
    """Check `spec` as `run` would, and forecast the calls that it has still to make."""
    spec = Path(spec)
    folder, environment = RunFolder.of_spec(spec, out), read_environment(spec.parent)
    design, plan = load_design(spec, folder, environment)
    ledger, _, notes = recover(folder, plan)
    try:
        refuse_moved_providers(folder, ledger)
    except InputError as refusal:
        notes.append(str(refusal))
    if batched := [plan.slot_of(call) for batch in ledger.batches.values() for call in batch.intent.calls]:
        notes.append(f"{len(batched):,} calls are in open batches, which the run will collect.")
        ledger.set_aside(slot for slot in batched if slot is not None)
    study, end = plan.study, ledger.end_after(limit)
    arms = [_forecast_arm(ledger, index, end) for index in range(plan.width)]
    spans = []
    for provider in study.providers.values():
        work = [
            (a, f.calls)
            for a, f in zip(study.arms, arms, strict=True)
            if f.calls and a.provider == provider.name
        ]
        spans.append([_seconds(ledger, provider, work, slow) if work else 0.0 for slow in (False, True)])
        if work and provider.redirected:
            notes.append(f"The calls of '{provider.name}' go to {provider.base_url}, not its usual address.")
        if work and provider.key_env and not any(name in environment for name in provider.key_env):
            notes.append(f"The real run needs {' or '.join(provider.key_env)}, which is not set.")
        notes += [_search_note(arm, provider) for arm, _ in work if arm.web_search]
    return Forecast(
        folder.path,
        arms,
        sum(sum(counts[FAILED + 1 : UNPLANNED]) for counts in ledger.counts),
        (max(span[0] for span in spans), max(span[1] for span in spans)),
        study.budget_usd,
        ledger.accounts.spent_usd,
        [*design.notes, *notes],
    )


def _forecast_arm(ledger: Ledger, index: int, end: int | None) -> ArmForecast:
    plan = ledger.plan
    arm = plan.study.arms[index]
    batch = plan.study.providers[arm.provider].batch
    calls = ledger.left(index) if end is None else sum(1 for _ in ledger.slots_to_ask([index], end))
    first = next(ledger.slots_to_ask([index], end), None)
    size, cost = plan.mean_request_bytes(arm), None
    if rates := tariff(arm.pricing, batch):
        short = rates.cost(Usage(size // _BYTES_PER_TOKEN, _output_tokens(arm, long=False)), time.time())
        cost = calls * short, calls * worst_case(arm, size, batch)
    answered = sum(ledger.counts[index][OK:UNPLANNED])
    usual = calls * ledger.accounts.arm_usd[index] / answered if answered and cost else None
    request = None if first is None else bytes(plan.call(first).request).decode()
    return ArmForecast(arm.label, calls, request, cost, usual)


def _output_tokens(arm: Arm, *, long: bool) -> int:
    short = _SHORT_THOUGHT_TOKENS if arm.form.thinking else _SHORT_REPLY_TOKENS
    return arm.form.max_output_tokens if long else min(short, arm.form.max_output_tokens)


def _seconds(ledger: Ledger, provider: Provider, work: list[tuple[Arm, int]], slow: bool) -> float:
    """The longest of the times that concurrency and each stated limit would take alone."""
    if provider.batch:
        return _BATCH_S[slow]

    def at_limits(limits: Limits, part: list[tuple[Arm, int]]) -> float:
        tokens_in = sum(calls * ledger.plan.mean_request_bytes(arm) / _BYTES_PER_TOKEN for arm, calls in part)
        tokens_out = sum(calls * _output_tokens(arm, long=slow) for arm, calls in part)
        needs = [
            (sum(calls for _, calls in part), limits.rpm),
            (tokens_in + tokens_out, limits.tpm),
            (tokens_in, limits.input_tpm),
            (tokens_out, limits.output_tpm),
        ]
        return max((60 * amount / limit for amount, limit in needs if limit), default=0.0)

    times = [at_limits(provider.limits, work)]
    for model, limits in {arm.model: arm.limits for arm, _ in work if arm.limits != Limits()}.items():
        times.append(at_limits(limits, [(arm, calls) for arm, calls in work if arm.model == model]))
    if provider.name == LOCAL:
        return max(*times, sum(calls for _, calls in work) / _LOCAL_CALLS_PER_S[slow])
    latencies = [(1 + _output_tokens(arm, long=slow) / _TOKENS_PER_S, calls) for arm, calls in work]
    call_seconds = sum(latency * calls for latency, calls in latencies)
    return max(*times, max(latencies)[0] + call_seconds / wanted_ceiling(provider))


def _search_note(arm: Arm, provider: Provider) -> str:
    cap = (
        ""
        if arm.form.search_capped
        else f" The vendor cannot cap searches at {MAX_SEARCHES}; the excess is flagged."
    )
    rates = tariff(arm.pricing, provider.batch)
    if rates is None:
        return f"{arm.label}: search adds to the cost.{cap}"
    tokens, searches = _RUNAWAY_SEARCH
    reserved = worst_case(arm, 0, provider.batch)
    runaway = rates.worst_case(
        tokens, arm.form.max_output_tokens, MAX_SEARCHES if arm.form.search_capped else searches
    )
    return (
        f"{arm.label}: search has no worst case. A call reserves {dollars(reserved)} ({MAX_SEARCHES} searches, "
        f"{SEARCH_ALLOWANCE_TOKENS:,} tokens of pages); each open call that read {tokens:,} tokens would overshoot "
        f"the budget by up to {dollars(runaway - reserved)}.{cap}"
    )
