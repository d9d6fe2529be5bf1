"""Gathers single calls into chunks, for callers that work on many at once."""

import asyncio
from collections import deque
from dataclasses import dataclass

from harness.engine.caller import Outcome
from harness.study import Arm


@dataclass(slots=True)
class Waiting:
    arm: Arm
    request: bytes
    repeat: int
    outcome: asyncio.Future[Outcome]

    def resolve(self, outcome: Outcome) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Chunker:
    """Calls wait here until a consumer takes them, oldest first."""

    def __init__(self) -> None:
        self._waiting: deque[Waiting] = deque()
        self._arrived = asyncio.Event()

    def submit(self, arm: Arm, request: bytes, repeat: int) -> asyncio.Future[Outcome]:
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append(Waiting(arm, request, repeat, outcome))
        self._arrived.set()
        return outcome

    async def take(self, most: int, *, one_model: bool, linger_s: float) -> list[Waiting]:
        """Up to `most` calls, after lingering for the companions of the first."""
        while True:
            await self._arrived.wait()
            await asyncio.sleep(linger_s)
            chunk: list[Waiting] = []
            passed: list[Waiting] = []
            while self._waiting and len(chunk) < most:
                call = self._waiting.popleft()
                if one_model and chunk and call.arm.model != chunk[0].arm.model:
                    passed.append(call)
                else:
                    chunk.append(call)
            self._waiting.extendleft(reversed(passed))
            if not self._waiting:
                self._arrived.clear()
            if chunk:
                return chunk

    def take_all(self) -> list[Waiting]:
        taken, self._waiting = list(self._waiting), deque()
        return taken
