"""One provider's calls: taken from the plan in order, admitted, made by a pool of workers, and retried."""

import asyncio
import heapq
import random
import time
from collections.abc import Iterator

import anyio
from anyio.abc import TaskGroup

from harness.engine.admission import Admission, LaneStop
from harness.engine.caller import Caller
from harness.engine.context import Context
from harness.engine.limits import Gate
from harness.engine.track import Job, Track
from harness.progress import LaneProgress
from harness.store.ledger import UNTRIED
from harness.study import Provider
from harness.wording import duration
from providers.types import Failure, Reply

_WORKERS_OPENED_AT_ONCE = 32
_FREE_THROTTLES = 3
_MAX_THROTTLES = 12
_LOST_IN_A_ROW = 12
_EARLY_REPLIES = 8


class Lane:
    def __init__(self, context: Context, provider: Provider, caller: Caller, ceiling: int) -> None:
        self.provider = provider
        self._context = context
        self._ledger = ledger = context.recorder.ledger
        self._caller = caller
        arms = {
            index: arm for index, arm in enumerate(ledger.plan.study.arms) if arm.provider == provider.name
        }
        gates = {arm.model: Gate(arm.limits) for arm in arms.values()}
        self.tracks = {index: Track(arm, gates[arm.model]) for index, arm in arms.items()}
        self._admission = Admission(
            provider, ceiling, context.budget, provider.name in ledger.accounts.addresses
        )
        self._retries: list[tuple[float, int, Job]] = []
        self._idle: list[asyncio.Future[Job | None]] = []
        self._dispatching = anyio.CancelScope()
        self._stopped = False
        self._last_reply = time.monotonic()
        context.on_stop(self._halt)

    def progress(self) -> LaneProgress:
        oldest = next(iter(self._admission.open.values()), None)
        waiting = None if self._stopped else self._admission.waiting()
        return LaneProgress(
            self.provider.name, waiting, None if oldest is None else time.monotonic() - oldest
        )

    async def run(self, slots: Iterator[int]) -> None:
        """Ask each of `slots`, and return when no call is open."""
        if self._stopped:
            return
        async with anyio.create_task_group() as workers:
            with anyio.CancelScope() as self._dispatching:
                try:
                    await self._dispatch(slots, workers)
                except LaneStop as stop:
                    self._stop(str(stop))
            while self._admission.open:
                await self._admission.changed()
            while self._idle:
                self._idle.pop().set_result(None)

    async def _dispatch(self, slots: Iterator[int], workers: TaskGroup) -> None:
        admission, retries, opened = self._admission, self._retries, 0
        while not self._stopped:
            if not admission.has_slot():
                await admission.changed()
                continue
            if (job := self._next_job(slots)) is None:
                if not (admission.open or retries):
                    return
                await admission.changed(retries[0][0] - time.monotonic() if retries else None)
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

    def _next_job(self, slots: Iterator[int]) -> Job | None:
        retries, ledger = self._retries, self._ledger
        while retries and retries[0][0] <= time.monotonic():
            job = heapq.heappop(retries)[2]
            if not job.track.stopped:
                return job
        for slot in slots:
            track = self.tracks[slot % ledger.plan.width]
            if not track.stopped:
                successes = self._admission.outage.successes
                return Job(slot, ledger.plan.call(slot), track, successes, ledger.states[slot] == UNTRIED)
        return None

    async def _work(self, job: Job | None) -> None:
        loop, admission, record = asyncio.get_running_loop(), self._admission, self._context.recorder.attempt
        while job:
            track, call, started = job.track, job.call, time.monotonic()
            result, limits = await self._caller.call(track.arm, bytes(call.request), call.repeat)
            now = time.monotonic()
            record(self.provider, track.arm, job.slot, call, result, now - started)
            admission.leave(job, result, now - started)
            if limits:
                track.gate.learn(limits)
            if isinstance(result, Reply):
                self._last_reply = now
                self._answered(job, result, now - started)
            else:
                self._failed(job, result, now)
            self._idle.append(next_job := loop.create_future())
            job = await next_job

    def _answered(self, job: Job, reply: Reply, latency_s: float) -> None:
        track, context = job.track, self._context
        self._admission.outage.succeeded()
        context.slowest_reply_s = max(context.slowest_reply_s, latency_s)
        track.replies += 1
        track.lost_in_a_row = 0
        if reply.usage:
            track.learn(reply.usage, len(job.call.request))
        if reply.finish == "truncated":
            track.cut_off += 1
            if track.cut_off >= _EARLY_REPLIES / 2 and track.cut_off > track.replies / 2:
                context.note(
                    f"{track.arm.label}: most replies are cut off at {track.arm.form.max_output_tokens:,} tokens, "
                    "and are paid for all the same. Unless you mean that, stop and raise max_output_tokens."
                )

    def _failed(self, job: Job, failure: Failure, now: float) -> None:
        arm, said = job.track.arm, failure.message.rstrip(".")
        if (failure.wait_s or 0) > self.provider.outage_s:
            self._stop(f"asked to wait {duration(failure.wait_s or 0)}: {said}. Resume after that.")
            return
        match failure.verdict:
            case "stop_provider":
                keys = " or ".join(self.provider.key_env) or "api_key_env"
                self._stop(f"{said}. Check the key ({keys}), the account's credit and the address.")
            case "stop_model":
                for track in self.tracks.values():
                    track.stopped |= track.arm.model == arm.model
                self._context.problem(
                    arm.model_id, f"{said}. Check the model's id, your access and its quota."
                )
            case "reject_prompt" | "bad_request":
                self._give_up(job, said)
            case "slow_down":
                self._throttled(job, failure, now)
            case "retry" | "unavailable" | "unreachable":
                self._broke(job, failure, now)

    def _throttled(self, job: Job, failure: Failure, now: float) -> None:
        admission = self._admission
        admission.pacer.throttled(job.number, failure.wait_s, now)
        if now - self._last_reply > self.provider.outage_s:
            self._stop(f"throttled for {duration(now - self._last_reply)}: {failure.message}")
            return
        # Being throttled is the call's own fault only if others get through meanwhile.
        job.throttles += admission.outage.successes > job.successes_at_start
        if job.throttles >= _MAX_THROTTLES:
            self._give_up(job, failure.message)
        else:
            self._retry(
                job, now + _backoff(job.throttles - _FREE_THROTTLES) if job.throttles > _FREE_THROTTLES else 0
            )

    def _broke(self, job: Job, failure: Failure, now: float) -> None:
        admission, outage = self._admission, self._admission.outage
        if failure.wait_s:
            admission.pacer.pause(failure.wait_s, now)
        others_answered = outage.successes > job.successes_at_start
        if (
            (job.new and not job.attempts)
            or outage.since is not None
            or failure.verdict == "unreachable"
            or (failure.verdict == "unavailable" and not others_answered)
        ):
            calls_left = sum(map(self._ledger.left, self.tracks))
            outage.failed(failure, now, in_flight=len(admission.open), calls_left=calls_left)
        if failure.usage or (outage.since is None and failure.verdict != "unreachable"):
            job.attempts += 1
        if job.attempts >= self.provider.attempts:
            self._give_up(job, failure.message)
        else:
            self._retry(job, now + _backoff(job.attempts))

    def _retry(self, job: Job, due: float) -> None:
        job.track.retries += 1
        heapq.heappush(self._retries, (due, job.slot, job))

    def _give_up(self, job: Job, cause: str) -> None:
        """One lost call is that call's affair. Many in a row are the arm's, and would go on for every question."""
        track = job.track
        self._context.last_failure[track.arm.label] = cause
        track.lost_in_a_row += job.new
        if track.lost_in_a_row >= max(_LOST_IN_A_ROW, track.in_flight):
            track.stopped = True
            self._context.problem(
                track.arm.label, f"call after call fails: {cause}. Check this arm's settings."
            )

    def _stop(self, reason: str) -> None:
        self._context.problem(self.provider.name, reason)
        self._halt()

    def _halt(self) -> None:
        self._stopped = True
        self._dispatching.cancel()


def _backoff(attempts: int) -> float:
    return min(0.25 * 2.0**attempts, 30.0) * random.uniform(0.5, 1.0)
