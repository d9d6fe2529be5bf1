"""When a provider's next call may go: a free slot, no pause, the limits paid, and room in the budget."""

import asyncio
import time

from harness.engine.budget import Budget
from harness.engine.limits import Gate
from harness.engine.pacer import Pacer
from harness.engine.track import Job
from harness.study import Provider
from harness.tariffs import worst_case
from harness.wording import duration
from providers.types import Failure, Limits, Reply

_OPENING_WINDOW = 32
_GROWTH_PER_SUCCESS = 3
_FULL_GROWTH_FROM_S = 0.2  # against a quicker server, the window would outrun the first word of a limit


class LaneStop(Exception):
    """The lane can send no more in this run. The message says why, and what to do."""


class Admission:
    """Used by one task for each lane: aiolimiter is neither fair nor cheap under many waiters."""

    def __init__(self, provider: Provider, ceiling: int, budget: Budget) -> None:
        self.pacer = Pacer()
        self.open: dict[Job, float] = {}  # when each was sent, oldest first
        self._provider = provider
        self._ceiling = ceiling
        self._window: float = ceiling if provider.concurrency else min(_OPENING_WINDOW, ceiling)
        self._gate = Gate(provider.limits)
        self._budget = budget
        self._held_by: str | None = None
        self._woken: asyncio.Future[None] | None = None

    def has_slot(self) -> bool:
        return len(self.open) < self._window

    async def admit(self, job: Job) -> None:
        """Wait until `job` may go. Raises LaneStop if it never will."""
        budget, pacer, track = self._budget, self.pacer, job.track
        if budget.cap_usd is not None:
            job.reserved_usd = worst_case(track.arm, len(job.call.request))
        while True:
            now = time.monotonic()
            if (pause := pacer.paused_until - now) > 0:
                await self.changed(pause)
            elif debt := self._gate.in_debt() or track.model.gate.in_debt():
                self._held_by = f"at the {debt[0]} limit"
                await debt[1].pay_instalment()
            elif (pace := pacer.current(now)) and pace.owed > 0:
                self._held_by = (
                    f"to keep to {pace.per_second * 60:,.0f} calls a minute, after being throttled"
                )
                await pace.pay_instalment()
            elif job.reserved_usd and job.reserved_usd > budget.room_usd:
                if not budget.on_release(self.wake):
                    raise LaneStop(budget.exhausted(job.reserved_usd))
                self._held_by = "for open calls to settle: the rest of the budget is reserved"
                await self.changed()
            else:
                self._held_by = None
                return

    def enter(self, job: Job) -> None:
        now, track = time.monotonic(), job.track
        self.open[job] = now
        track.in_flight += 1
        track.model.in_flight += 1
        job.number, job.open_beside = self.pacer.send(now), len(self.open)
        job.first_number = job.first_number or job.number
        job.charged_input = len(job.call.request) * track.tokens_per_byte
        job.charged_output = track.output_tokens
        self._gate.charge(1, job.charged_input, job.charged_output)
        track.model.gate.charge(1, job.charged_input, job.charged_output)
        self._budget.hold(job.reserved_usd)

    def settle(self, job: Job, result: Reply | Failure, announced: Limits | None, latency_s: float) -> None:
        """Correct the estimates and the limits by what came back."""
        usage, gate = result.usage, job.track.model.gate
        if usage or isinstance(result, Failure):
            more_input = (usage.input if usage else 0) - job.charged_input
            more_output = (usage.output if usage else 0) - job.charged_output
            self._gate.charge(0, more_input, more_output)
            gate.charge(0, more_input, more_output)
        if announced:
            gate.learn(announced)
        if self._provider.concurrency is None:
            self._resize(job, isinstance(result, Reply), latency_s)

    def leave(self, job: Job) -> None:
        """Free the slot. Call only once the result is in the log."""
        del self.open[job]
        job.track.in_flight -= 1
        job.track.model.in_flight -= 1
        self._budget.release(job.reserved_usd)
        self.wake()

    def waiting(self, now: float) -> str | None:
        """Why the lane is not sending, in a user's words."""
        if (pause := self.pacer.paused_until - now) > 0:
            return f"{duration(max(pause, 1))} after being throttled"
        return self._held_by

    async def changed(self, timeout_s: float | None = None) -> None:
        """Sleep until `wake`, or for `timeout_s`."""
        loop = asyncio.get_running_loop()
        self._woken = loop.create_future()
        timer = None if timeout_s is None else loop.call_later(timeout_s + 0.001, self.wake)
        await self._woken
        if timer:
            timer.cancel()

    def wake(self) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(None)

    def _resize(self, job: Job, answered: bool, latency_s: float) -> None:
        """Grow only while a full window would be answered in good time even by a server that queues its calls."""
        in_good_time_s = self._provider.timeout_s / 2
        if latency_s > in_good_time_s:
            self._window = max(self._window - 1, 1)
        elif answered and latency_s * self._window / job.open_beside < in_good_time_s:
            growth = _GROWTH_PER_SUCCESS * min(latency_s / _FULL_GROWTH_FROM_S, 1)
            self._window = min(self._window + growth, self._ceiling)
