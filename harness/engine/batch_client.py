"""The exchanges with a vendor's batch API. All but the one that creates a batch are safe to repeat."""

import asyncio
import contextlib
import time
from collections.abc import Container
from typing import TypeVar

from harness.engine.http import HttpCaller
from harness.engine.outage import BRIEF_PATIENCE_S
from harness.store.events import BatchIntended, Call
from harness.study import Provider
from providers.types import BatchResults, Failure, HttpRequest, Steps
from providers.wires import batch_api

_PASSING = ("slow_down", "retry", "unavailable", "unreachable")
_CREATE_SETTLES_S = 5.0

T = TypeVar("T")


class BatchTrouble(Exception):
    """An exchange cannot go on. `failure` is None when that is because the run is stopping."""

    def __init__(self, failure: Failure | None) -> None:
        self.failure = failure


class BatchClient:
    def __init__(self, provider: Provider, caller: HttpCaller, stopped: asyncio.Event, known: bool) -> None:
        """An address that is not `known` to have answered is more likely mistyped than down."""
        self._provider = provider
        self._known = known
        self._caller = caller
        self._stopped = stopped

    @staticmethod
    def line_id(call: Call) -> str:
        return f"{call.key}-{call.repeat}"

    async def prepare(self, intent: BatchIntended) -> HttpRequest:
        lines = [(self.line_id(call), bytes(call.request)) for call in intent.calls]
        steps = batch_api(intent.api).prepare(intent.address, intent.pricing.model, intent.label, lines)
        return await self._drive(intent, steps)

    async def create(self, intent: BatchIntended, request: HttpRequest) -> str | Failure:
        """Repeated only if it never left: a create call that seems to have failed may have made a batch."""
        body = await self._send(intent, request, ("unreachable",))
        try:
            return body if isinstance(body, Failure) else batch_api(intent.api).created(body)
        except ValueError:
            return Failure("retry", "the reply to the create call was unreadable")

    async def find(self, intent: BatchIntended, known: Container[str]) -> list[str]:
        """The batches that the intent's create call may have made, once the vendor has had time to list them."""
        await self.rest(_CREATE_SETTLES_S)
        steps = batch_api(intent.api).find(intent.address, intent.label, len(intent.calls), intent.time)
        return [found for found in await self._drive(intent, steps) if found not in known]

    async def results(self, intent: BatchIntended, batch_id: str) -> BatchResults:
        started = time.monotonic()
        while True:
            steps = batch_api(intent.api).poll(intent.address, batch_id)
            if (results := await self._drive(intent, steps)) is not None:
                if results.failure:
                    self._caller.scrub(results.failure)
                return results
            await self.rest_since(started)

    async def rest(self, seconds: float) -> None:
        """Sleep, unless the lane stops first."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), max(seconds, 0))

    async def rest_since(self, started: float, wait_s: float | None = None) -> None:
        """Rest for as long as the vendor asks, or else for longer the longer we have waited."""
        await self.rest(wait_s or min(max((time.monotonic() - started) / 4, 0.5), 60.0))

    async def _drive(self, intent: BatchIntended, steps: Steps[T]) -> T:
        try:
            request = next(steps)
            while True:
                if self._stopped.is_set():
                    raise BatchTrouble(None)
                if isinstance(body := await self._send(intent, request, _PASSING), Failure):
                    raise BatchTrouble(None if self._stopped.is_set() else body)
                request = steps.send(body)
        except StopIteration as end:
            result: T = end.value
            return result
        except ValueError as error:
            unreadable = Failure("retry", f"unreadable reply: {error}")
            self._caller.scrub(unreadable)
            raise BatchTrouble(unreadable) from None

    async def _send(
        self, intent: BatchIntended, request: HttpRequest, passing: Container[str]
    ) -> bytes | Failure:
        """Waits out failures with a `passing` verdict, until patience ends or the lane stops."""
        started, outage_s = time.monotonic(), self._provider.outage_s
        while isinstance(body := await self._caller.send(intent.api, request), Failure):
            sure = self._known or body.verdict in ("slow_down", "unavailable")
            patience_s = outage_s if sure else min(outage_s, BRIEF_PATIENCE_S)
            if body.verdict not in passing or time.monotonic() - started + (body.wait_s or 0) > patience_s:
                return body
            await self.rest_since(started, body.wait_s)
            if self._stopped.is_set():
                return body
        self._known = True
        return body
