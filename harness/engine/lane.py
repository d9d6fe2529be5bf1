"""One provider's calls: taken from the backlog, admitted, made by a pool of workers, and recorded."""

import asyncio
import time
from collections.abc import Iterator

import anyio
from anyio.abc import TaskGroup

from harness.engine.admission import Admission, LaneStop
from harness.engine.backlog import Backlog
from harness.engine.caller import Caller
from harness.engine.context import Context
from harness.engine.setbacks import Setbacks
from harness.engine.track import Job, tracks_of
from harness.progress import LaneProgress
from harness.study import Provider
from providers.types import Reply

_WORKERS_OPENED_AT_ONCE = 32
_EARLY_CUT_OFFS = 4


class Lane:
    def __init__(self, context: Context, provider: Provider, caller: Caller, ceiling: int) -> None:
        self.provider = provider
        self.tracks = tracks_of(provider, context.recorder.ledger)
        self._context = context
        self._caller = caller
        self._admission = Admission(provider, ceiling, context.budget)
        self._backlog = Backlog(context.recorder.ledger, self.tracks)
        self._setbacks = Setbacks(context, provider, self._backlog, self._admission.pacer)
        self._idle: list[asyncio.Future[Job | None]] = []
        self._dispatching = anyio.CancelScope()
        self._stopped = False
        context.on_stop(self._halt)

    def progress(self) -> LaneProgress:
        now, oldest = time.monotonic(), next(iter(self._admission.open.values()), None)
        waiting = None if self._stopped else self._backlog.waiting(now) or self._admission.waiting(now)
        return LaneProgress(self.provider.name, waiting, None if oldest is None else now - oldest)

    async def run(self, slots: Iterator[int]) -> None:
        """Ask each of `slots`, and return when no call is open."""
        if self._stopped:
            return
        self._backlog.slots = slots
        async with anyio.create_task_group() as workers:
            with anyio.CancelScope() as self._dispatching:
                try:
                    await self._dispatch(workers)
                except Exception as error:
                    self._stop(error)
            while self._admission.open:
                await self._admission.changed()
            while self._idle:
                self._idle.pop().set_result(None)

    async def _dispatch(self, workers: TaskGroup) -> None:
        admission, backlog, opened = self._admission, self._backlog, 0
        while not self._stopped:
            if not admission.has_slot():
                await admission.changed()
                continue
            now = time.monotonic()
            if backlog.down:
                self._setbacks.end_hopeless_outages(now)
            if (job := backlog.take(now)) is None:
                if (due := backlog.next_due(now)) is None and not admission.open:
                    return
                await admission.changed(None if due is None else due - now)
                continue
            await admission.admit(job)
            if self._stopped or job.track.stopped:
                continue
            admission.enter(job)
            if self._idle:
                self._idle.pop().set_result(job)
                continue
            workers.start_soon(self._work, job)
            if (opened := opened + 1) % _WORKERS_OPENED_AT_ONCE == 0:
                await asyncio.sleep(0.001)  # lets the first calls out, and any word on limits back

    async def _work(self, job: Job | None) -> None:
        loop, admission, record = asyncio.get_running_loop(), self._admission, self._context.recorder.attempt
        while job:
            track, call, started = job.track, job.call, time.monotonic()
            try:
                result, limits = await self._caller.call(track.arm, bytes(call.request), call.repeat)
                now = time.monotonic()
                record(self.provider, track.arm, job.slot, call, result, now - started)
                admission.settle(job, result, limits, now - started)
                admission.leave(job)
                if isinstance(result, Reply):
                    self._setbacks.answered(job, now)
                    self._learn(job, result, now - started)
                else:
                    self._setbacks.failed(job, result, now)
            except Exception as error:  # raised any further, it would cancel the paid calls in flight
                if job in admission.open:
                    admission.leave(job)
                self._stop(error)
            self._idle.append(next_job := loop.create_future())
            job = await next_job

    def _learn(self, job: Job, reply: Reply, latency_s: float) -> None:
        track, context = job.track, self._context
        context.slowest_reply_s = max(context.slowest_reply_s, latency_s)
        track.replies += 1
        if reply.usage:
            track.learn(reply.usage, len(job.call.request))
        if reply.finish == "truncated":
            track.cut_off += 1
            if track.cut_off >= _EARLY_CUT_OFFS and track.cut_off > track.replies / 2:
                context.note(
                    f"{track.arm.label}: most replies are cut off at {track.arm.form.max_output_tokens:,} tokens, "
                    "and are paid for all the same. Unless you mean that, stop and raise max_output_tokens."
                )

    def _stop(self, error: Exception) -> None:
        if isinstance(error, LaneStop):
            self._context.problem(self.provider.name, str(error))
        else:
            self._context.crashed(self.provider.name, error)
        self._halt()

    def _halt(self) -> None:
        self._stopped = True
        self._dispatching.cancel()
