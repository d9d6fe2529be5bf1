"""One sitting of a run: a lane for each provider with work, until all are done or told to stop."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import anyio

from harness.engine.caller import Caller, Fleet
from harness.engine.context import Context
from harness.engine.lane import Lane
from harness.progress import Progress
from harness.store.events import BatchClosed
from harness.store.recovery import progress_of
from harness.study import LOCAL, Provider
from harness.wording import duration

if TYPE_CHECKING:
    from harness.engine.batches import BatchLane

_TICK_S = 0.25
_TICKS_PER_SAVE = 3
_SYNC_EVERY_S = 0.5
_RATE_WINDOW_TICKS = 80
_GRACE_S = (30.0, 600.0)

C = TypeVar("C", bound=Caller)


class Sweep:
    """`run` blocks its thread. `progress` and `interrupt` are for any other."""

    def __init__(
        self,
        context: Context,
        fleet: Fleet,
        keys: Mapping[str, str | None],
        limit: int | None,
        abandon_batches: bool,
    ) -> None:
        """`keys` has an entry for each provider with work."""
        self._context = context
        self._ledger = ledger = context.recorder.ledger
        self._fleet = fleet
        self._keys = keys
        self._abandon_batches = abandon_batches
        self._limit = limit
        self._end = ledger.end_after(limit)
        self._lanes: list[Lane] = []
        self._batch_lanes: list[BatchLane] = []
        self._interrupts = 0
        self._passing_notes: list[str] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._started = time.monotonic()
        self._history: deque[tuple[float, list[int]]] = deque(maxlen=_RATE_WINDOW_TICKS)
        self.progress = self._snapshot(running=True)

    def run(self) -> None:
        anyio.run(self._main, backend_options={"use_uvloop": find_spec("uvloop") is not None})

    def interrupt(self) -> None:
        """First: stop sending, and save the open calls for a bounded time. Second: stop now."""
        self._interrupts += 1
        if self._loop:
            with contextlib.suppress(RuntimeError):  # the loop has just closed
                self._loop.call_soon_threadsafe(self._wind_down)

    async def _main(self) -> None:
        recorder, providers = self._context.recorder, self._ledger.plan.study.providers
        self._scope = anyio.CancelScope()
        self._loop = asyncio.get_running_loop()
        if self._interrupts:
            self._wind_down()
        try:
            await self._take_up_batches()
            async with anyio.create_task_group() as background:
                background.start_soon(self._tick)
                background.start_soon(self._keep_synced)
                with self._scope:
                    ceilings = self._fleet.ceilings([providers[name] for name in self._keys])
                    async with anyio.create_task_group() as lanes:
                        for name, ceiling in ceilings.items():
                            lanes.start_soon(self._serve, providers[name], ceiling)
                background.cancel_scope.cancel()
        finally:
            await recorder.sync()
            self._context.explain_what_is_left(None if self._end is None else self._limit)
            self.progress = self._snapshot(running=False)
            await recorder.save(self.progress)
            recorder.log.close()

    async def _take_up_batches(self) -> None:
        """Before any lane can spend it, set aside what an earlier run's open batches may cost."""
        budget = self._context.budget
        for label, batch in list(self._ledger.batches.items()):
            if self._abandon_batches:
                await self._context.recorder.batch_event(BatchClosed(time.time(), label, "abandoned"))
                continue
            budget.hold(batch.intent.reserved_usd)
            if batch.intent.provider not in self._keys:
                budget.freeze(batch.intent.reserved_usd)

    async def _serve(self, provider: Provider, ceiling: int) -> None:
        try:
            await self._run_lanes(provider, ceiling)
        except Exception as error:  # raised any further, it would cancel other providers' paid calls
            self._context.crashed(provider.name, error)

    async def _run_lanes(self, provider: Provider, ceiling: int) -> None:
        ledger = self._ledger
        if provider.name != LOCAL and ceiling < (provider.concurrency or 0):
            self._context.note(
                f"{provider.name}: concurrency is held to {ceiling:,} by the limit on file descriptors. "
                "`ulimit -n` raises it."
            )
        arms = [index for index, arm in enumerate(ledger.plan.study.arms) if arm.provider == provider.name]
        open_slots = partial(ledger.slots_to_ask, arms, self._end)
        async with contextlib.AsyncExitStack() as stack:
            batches = None
            if provider.batch or any(
                batch.intent.provider == provider.name for batch in ledger.batches.values()
            ):
                batches = self._batch_lane(provider, stack)
                if provider.batch:
                    await batches.run(open_slots)
                    return
            caller = _closing(await self._fleet.caller(provider, self._keys[provider.name]), stack)
            self._lanes.append(lane := Lane(self._context, provider, caller, ceiling))
            if batches is None:
                await lane.run(open_slots())
            else:
                await _beside_batches(lane, batches, open_slots)

    def _batch_lane(self, provider: Provider, stack: contextlib.AsyncExitStack) -> "BatchLane":
        from harness.engine.batches import BatchLane
        from harness.engine.http import HttpCaller

        caller = _closing(HttpCaller(provider, self._keys[provider.name]), stack)
        self._batch_lanes.append(lane := BatchLane(self._context, provider, caller))
        return lane

    async def _tick(self) -> None:
        while True:
            await self._context.recorder.save(self._publish())
            for _ in range(_TICKS_PER_SAVE):
                await asyncio.sleep(_TICK_S)
                self._publish()

    async def _keep_synced(self) -> None:
        """Apart from the checkpoint, which takes long to write for a large plan."""
        while True:
            await asyncio.sleep(_SYNC_EVERY_S)
            await self._context.recorder.sync()

    def _publish(self) -> Progress:
        self.progress = self._snapshot(running=True)
        return self.progress

    def _wind_down(self) -> None:
        if self._interrupts > 1:
            self._scope.cancel()
        else:
            grace = min(max(2 * self._context.slowest_reply_s, _GRACE_S[0]), _GRACE_S[1])
            self._scope.deadline = asyncio.get_running_loop().time() + grace
            self._passing_notes.append(
                f"Stopping: saving the open calls for up to {duration(grace)}. Ctrl-C again stops now."
            )
        self._context.stop_sending()

    def _snapshot(self, *, running: bool) -> Progress:
        now, progress, context = time.monotonic(), progress_of(self._ledger), self._context
        self._history.append((now, [arm.done for arm in progress.arms]))
        then, done_then = self._history[0]
        for arm, done in zip(progress.arms, done_then, strict=True):
            arm.per_second = (arm.done - done) / (now - then) if now > then else 0.0
        for lane in self._lanes:
            for index, track in lane.tracks.items():
                progress.arms[index].in_flight = track.in_flight * running
                progress.arms[index].retries = track.retries
        lanes: list[Lane | BatchLane] = [*self._lanes, *self._batch_lanes] if running else []
        progress.lanes = [lane.progress() for lane in lanes]
        progress.problems, progress.notes = list(context.problems.values()), list(context.notes)
        progress.notes += self._passing_notes if running else []
        progress.running, progress.interrupted = running, self._interrupts > 0
        progress.elapsed_s = now - self._started
        return progress


async def _beside_batches(lane: Lane, batches: "BatchLane", open_slots: Callable[[], Iterator[int]]) -> None:
    """Batching has been turned off: ask the rest directly, and then whatever the old batches fail to answer."""
    batched = set(batches.busy)
    async with anyio.create_task_group() as group:
        group.start_soon(batches.run, None)
        await lane.run(slot for slot in open_slots() if slot not in batched)
    await lane.run(slot for slot in open_slots() if slot in batched and slot not in batches.busy)


def _closing(caller: C, stack: contextlib.AsyncExitStack) -> C:
    async def close() -> None:
        with anyio.CancelScope(shield=True):
            await caller.aclose()

    stack.push_async_callback(close)
    return caller
