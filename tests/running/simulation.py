"""A real lane against a simulated vendor on a simulated clock, so that hours take a moment and repeat exactly."""

import asyncio
import random
import selectors
from collections import deque
from dataclasses import dataclass
from unittest import mock

from harness.engine.context import Context
from harness.engine.here import wanted_ceiling
from harness.engine.lane import Lane
from harness.spec.load import load_design
from harness.store.folder import RunFolder
from harness.store.recovery import recover
from providers.types import Failure, Reply, Usage

_REPLY = Reply("50, 40, 60", "stop", "stop", Usage(100, 10))


class _Clock(selectors.DefaultSelector):
    """Jumps ahead where the loop would sleep."""

    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "the lane waits for something that will never happen"
        self.now += max(timeout, 1e-6)
        return []


def token_bucket(per_second, holds_s=1.0):
    """This and the rules below say whether a call that arrives at `now` is refused."""
    size = max(per_second * holds_s, 1)
    left, then = size, 0.0

    def refuses(now):
        nonlocal left, then
        left, then = min(left + (now - then) * per_second, size), now
        refused = left < 1
        left -= not refused
        return refused

    return refuses


def window(calls, seconds, *, fixed):
    accepted = deque()

    def refuses(now):
        while accepted and accepted[0] < now - (now % seconds if fixed else seconds):
            accepted.popleft()
        if len(accepted) >= calls:
            return True
        accepted.append(now)
        return False

    return refuses


def chance(share):
    return lambda now: random.random() < share


def until(seconds, before, after):
    return lambda now: before(now) if now < seconds else after(now)


@dataclass
class Vendor:
    refuses: object
    latency_s: float = 0.5
    refusal: tuple = ("slow_down", "429", 429)
    retry_after_s: float | None = 1.0
    travel_s: float = 0.02  # each way; it varies, so calls arrive out of order
    closes_s: float = 4000.0
    accepted: int = 0
    refused: int = 0
    seconds: float = 0.0  # until the last reply

    async def call(self, arm, request, repeat):
        if self._elapsed() > self.closes_s:
            return Failure("stop_provider", "the simulation is out of time"), None
        await asyncio.sleep(self.travel_s * random.uniform(0.8, 1.2))
        refused = self.refuses(self._elapsed())
        await asyncio.sleep(self.travel_s + (0 if refused else self.latency_s * random.uniform(0.7, 1.3)))
        self.refused += refused
        self.accepted += not refused
        self.seconds = self._elapsed()
        return Failure(*self.refusal, self.retry_after_s) if refused else _REPLY, None

    def _elapsed(self):
        return asyncio.get_running_loop().time() - _Clock.now


def simulate(desk, vendor, seed=0):
    """Runs the desk's spec from nothing, and returns the run's problems."""
    folder, clock = RunFolder(desk.path / "simulated"), _Clock()
    folder.path.mkdir(exist_ok=True)
    folder.log.unlink(missing_ok=True)
    design, plan = load_design(desk.spec, folder, {})
    ledger, mark, _ = recover(folder, plan)
    context, provider = Context(folder, ledger, mark, ()), design.study.providers["lab"]
    random.seed(seed)
    with (
        mock.patch("time.monotonic", lambda: clock.now),
        asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner,
    ):

        async def run():
            lane = Lane(context, provider, vendor, wanted_ceiling(provider))
            await lane.run(ledger.slots_to_ask(range(plan.width)))

        runner.run(run())
    context.recorder.log.close()
    return list(context.problems.values())
