"""One timer for the deadlines of many calls. A timer for each would add several percent to a call's CPU."""

import asyncio


class Deadlines:
    """All calls get the same time, so the first to start is the first due."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._due: dict[asyncio.Timeout, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    def start(self, timeout: asyncio.Timeout) -> None:
        """Have `timeout`, which has been entered, expire unless `end` comes in time."""
        self._due[timeout] = due = self._loop.time() + self._seconds
        if self._timer is None:
            self._timer = self._loop.call_at(due, self._expire)

    def end(self, timeout: asyncio.Timeout) -> None:
        self._due.pop(timeout, None)

    def _expire(self) -> None:
        self._timer = None
        while self._due:
            timeout, due = next(iter(self._due.items()))
            if due > self._loop.time():
                self._timer = self._loop.call_at(due + 0.01, self._expire)
                return
            del self._due[timeout]
            timeout.reschedule(due)
