"""A provider's calls through its batch API, and the batches that an earlier run left open."""

import asyncio
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import anyio
from anyio.abc import TaskGroup

from harness.engine.batch_client import BatchClient, BatchTrouble
from harness.engine.context import Context
from harness.engine.http import HttpCaller
from harness.engine.recorder import cost_of
from harness.progress import LaneProgress
from harness.store.events import BatchClosed, BatchCreated, BatchIntended, Call
from harness.store.ledger import OpenBatch
from harness.study import Arm, Provider
from harness.tariffs import worst_case
from harness.wording import duration
from providers.types import BatchResults, Failure, Reply
from providers.wires import batch_api

_MOST_LINES = 10_000  # an intent is one line of the log
_MOST_OPEN = 20
_TRIES = 3  # each can take a day
_LINE_FRAMING_BYTES = 200
_FOR_GOOD = ("bad_request", "stop_model", "stop_provider")


class BatchLane:
    def __init__(self, context: Context, provider: Provider, caller: HttpCaller) -> None:
        self.provider = provider
        self._context = context
        self._recorder = context.recorder
        self._ledger = context.recorder.ledger
        self._plan = self._ledger.plan
        self._caller = caller
        self._stopped = asyncio.Event()
        self._changed = asyncio.Event()
        known = provider.name in self._ledger.accounts.addresses or bool(self._open())
        self._client = BatchClient(provider, caller, self._stopped, known)
        self._tries: Counter[int] = Counter()
        self._most_lines, self._most_open = _MOST_LINES, _MOST_OPEN
        self._following = 0
        self._throttled_since: float | None = None
        self.busy: set[int] = set()  # slots in open batches, which nobody may ask again
        for batch in self._open():
            self.busy.update(self._slots(batch.intent.calls))
        context.on_stop(self._halt)

    def progress(self) -> LaneProgress:
        if not (intents := [batch.intent for batch in self._open()]):
            return LaneProgress(self.provider.name)
        age = duration(time.time() - min(intent.time for intent in intents))
        calls = sum(len(intent.calls) for intent in intents)
        waiting = f"for {len(intents)} batch(es) of {calls:,} calls, the oldest sent {age} ago"
        return LaneProgress(self.provider.name, f"{waiting}; it is safe to stop and resume later")

    async def run(self, open_slots: Callable[[], Iterator[int]] | None) -> None:
        """Collect the open batches and, given `open_slots`, submit new ones until none is left."""
        async with anyio.create_task_group() as followers:
            for batch in self._open():
                self._start_following(followers, batch)
            while open_slots and not self._stopped.is_set():
                self._changed.clear()
                wanted = (s for s in open_slots() if s not in self.busy and self._tries[s] < _TRIES)
                groups, short_usd = self._affordable(wanted)
                for arm, calls in groups:
                    if not self._stopped.is_set() and (sent := await self._submit(arm, calls)):
                        self._start_following(followers, sent)
                if groups:
                    continue
                if short_usd and not self._context.budget.on_release(self._changed.set):
                    self._stop(self._context.budget.exhausted(short_usd))
                elif not short_usd and not self._following:
                    break
                await self._changed.wait()

    def _open(self) -> list[OpenBatch]:
        return [
            batch for batch in self._ledger.batches.values() if batch.intent.provider == self.provider.name
        ]

    def _affordable(self, slots: Iterator[int]) -> tuple[list[tuple[Arm, list[Call]]], float]:
        """The next calls by model, while the budget and the batches have room; and the sum that did not fit."""
        if self._following >= self._most_open:
            return [], 0.0
        groups: dict[str, tuple[Arm, list[Call]]] = {}
        sizes: dict[str, int] = defaultdict(int)
        room_usd = self._context.budget.room_usd
        for slot in slots:
            arm, call = self._plan.study.arms[slot % self._plan.width], self._plan.call(slot)
            api, worst = batch_api(arm.form.api), worst_case(arm, len(call.request), batch=True)
            if worst and (room_usd := room_usd - worst) < 0:
                return list(groups.values()), worst
            calls = groups.setdefault(arm.model, (arm, []))[1]
            sizes[arm.model] += len(call.request) + _LINE_FRAMING_BYTES
            if calls and (
                len(calls) >= min(api.max_requests, self._most_lines) or sizes[arm.model] > api.max_bytes
            ):
                break
            calls.append(call)
        return list(groups.values()), 0.0

    async def _submit(self, arm: Arm, calls: list[Call]) -> OpenBatch | None:
        arms = {arm.label: arm for arm in self._plan.study.arms}
        reserved = sum(worst_case(arms[call.arm], len(call.request), batch=True) for call in calls)
        label, provider = f"harness-{uuid.uuid4().hex}", self.provider
        intent = BatchIntended(
            0.0, label, provider.name, provider.base_url, arm.form.api, arm.pricing, reserved, calls
        )
        if reserved and reserved > self._context.budget.room_usd + 1e-9:  # another lane took it meanwhile
            return None
        self._context.budget.hold(reserved)
        self.busy.update(self._slots(calls))
        try:
            create = await self._client.prepare(intent)
            intent.time = time.time()
            if not await self._recorder.batch_event(intent):
                raise BatchTrouble(None)
        except BatchTrouble as trouble:
            self._release(intent)
            self._trouble(trouble, "cannot submit a batch")
            return None
        created = await self._client.create(intent, create)
        if isinstance(created, str):
            self._throttled_since = None
            await self._recorder.batch_event(BatchCreated(time.time(), label, created))
        elif created.verdict not in ("retry", "unavailable"):  # those two may hide a batch that was made
            await self._close(intent, f"not created: {created.message}")
            await self._refused(arm.model, created)
            return None
        return self._ledger.batches[label]

    def _start_following(self, followers: TaskGroup, batch: OpenBatch) -> None:
        self._following += 1
        followers.start_soon(self._follow, batch)

    async def _follow(self, batch: OpenBatch) -> None:
        intent = batch.intent
        try:
            # Lines are keyed by content, so following every candidate can only find the right answers.
            ids = batch.ids or await self._client.find(intent, self._ledger.batch_ids)
            if len(ids) == 1 and not batch.ids:
                await self._recorder.batch_event(
                    BatchCreated(time.time(), intent.label, ids[0], guessed=True)
                )
            results = [await self._client.results(intent, batch_id) for batch_id in ids]
        except BatchTrouble as trouble:
            name = batch.ids[0] if batch.ids else f"{intent.label}, which may have been created"
            self._trouble(
                trouble,
                f"cannot follow the batch {name}",
                " If the vendor's console shows that it is gone, --abandon-batches asks its calls again.",
            )
            self._context.budget.freeze(intent.reserved_usd)
        else:
            await self._collect(batch, results)
        self._following -= 1
        self._changed.set()

    async def _collect(self, batch: OpenBatch, results: list[BatchResults]) -> None:
        intent = batch.intent
        found = (pair for result in results for pair in result.lines.items())
        lines = dict(sorted(found, key=lambda pair: isinstance(pair[1], Reply)))  # an answer beats a failure
        whole = next((result.failure for result in results if result.failure), None)
        for call in intent.calls:
            if (call.key, call.repeat) not in batch.collected:
                missing = Failure(
                    "retry", whole.message if whole else "the batch gave no result for this call"
                )
                await self._record(intent, call, lines.get(BatchClient.line_id(call), missing))
        await self._close(intent, "collected" if results else "never created")
        if whole and not lines and whole.verdict in ("slow_down", *_FOR_GOOD):
            await self._refused(intent.pricing.model, whole)

    async def _record(self, intent: BatchIntended, call: Call, result: Reply | Failure) -> None:
        result = self._caller.scrub(result)
        slot, cost = self._plan.slot_of(call), cost_of(result, intent.pricing, batch=True)
        if slot is not None:
            arm = self._plan.study.arms[slot % self._plan.width]
            if isinstance(result, Reply) and result.finish == "paused":
                # The rest of a paused reply is asked directly, at the full price.
                discount = (cost_of(result, intent.pricing, batch=False) or 0.0) - (cost or 0.0)
                result = self._caller.scrub(await self._caller.carry_on(arm, bytes(call.request), result))
                cost = (full := cost_of(result, intent.pricing, batch=False)) and full - discount
            if isinstance(result, Failure):
                self._tries[slot] += _TRIES if result.verdict in _FOR_GOOD else 1
                self._context.last_failure[arm.label] = result.message
        self._recorder.batch_line(intent, call, result, cost)

    async def _refused(self, model: str, failure: Failure) -> None:
        """A whole batch was turned down. Only a throttle passes: the vendor caps what may be queued at once."""
        since = self._throttled_since = self._throttled_since or time.monotonic()
        waited_s = time.monotonic() - since + (failure.wait_s or 0)
        if failure.verdict == "slow_down" and waited_s < self.provider.outage_s:
            self._most_lines, self._most_open = max(self._most_lines // 4, 100), 1
            await self._client.rest_since(since, failure.wait_s)
        elif not self._stopped.is_set():
            self._stop(f"a batch for {model} was not accepted: {failure.message}")

    async def _close(self, intent: BatchIntended, reason: str) -> None:
        await self._recorder.batch_event(BatchClosed(time.time(), intent.label, reason))
        self._release(intent)

    def _slots(self, calls: list[Call]) -> Iterator[int]:
        return (slot for slot in map(self._plan.slot_of, calls) if slot is not None)

    def _release(self, intent: BatchIntended) -> None:
        self._context.budget.release(intent.reserved_usd)
        self.busy.difference_update(self._slots(intent.calls))

    def _trouble(self, trouble: BatchTrouble, doing: str, cure: str = "") -> None:
        if trouble.failure:
            self._stop(f"{doing}: {trouble.failure.message.rstrip('.')}.{cure}")

    def _stop(self, reason: str) -> None:
        self._context.problem(self.provider.name, reason)
        self._halt()

    def _halt(self) -> None:
        self._stopped.set()
        self._changed.set()
