"""The exchanges with a vendor's batch API. All but the one that creates a batch are safe to repeat."""

import asyncio
import contextlib
import time
from collections.abc import Container
from typing import TypeVar

from harness.engine.http import HttpCaller
from harness.store.events import BatchIntended, Call
from harness.study import Provider
from providers.types import BatchResults, Failure, HttpRequest, Steps
from providers.wires import batch_api

_PASSING = ("slow_down", "retry", "unavailable", "unreachable")
_CREATE_SETTLES_S = 5.0
_PATIENCE_BEFORE_SUBMITTING_S = 40.0

T = TypeVar("T")


class BatchTrouble(Exception):
    """An exchange cannot go on. `failure` is None when that is because the run is stopping."""

    def __init__(self, failure: Failure | None) -> None:
        self.failure = failure


class BatchClient:
    def __init__(self, provider: Provider, caller: HttpCaller, stopped: asyncio.Event) -> None:
        self._provider = provider
        self._caller = caller
        self._stopped = stopped

    @staticmethod
    def line_id(call: Call) -> str:
        return f"{call.key}-{call.repeat}"

    async def prepare(self, intent: BatchIntended) -> HttpRequest:
        lines = [(self.line_id(call), bytes(call.request)) for call in intent.calls]
        steps = batch_api(intent.api).prepare(intent.address, intent.pricing.model, intent.label, lines)
        return await self._drive(intent, steps, _PATIENCE_BEFORE_SUBMITTING_S)

    async def create(self, intent: BatchIntended, request: HttpRequest) -> str | Failure:
        """Sent once only: a create call that seems to have failed may have made a batch."""
        body = await self._caller.send(intent.api, request)
        try:
            return body if isinstance(body, Failure) else batch_api(intent.api).created(body)
        except ValueError:
            return Failure("retry", "the reply to the create call was unreadable")

    async def find(self, intent: BatchIntended, known: Container[str]) -> list[str]:
        """The batches that the intent's create call may have made, once the vendor has had time to list them."""
        await self.rest(min(intent.time + _CREATE_SETTLES_S - time.time(), _CREATE_SETTLES_S))
        steps = batch_api(intent.api).find(intent.address, intent.label, len(intent.calls), intent.time)
        return [
            found for found in await self._drive(intent, steps, self._provider.outage_s) if found not in known
        ]

    async def results(self, intent: BatchIntended, batch_id: str) -> BatchResults:
        started = time.monotonic()
        while True:
            steps = batch_api(intent.api).poll(intent.address, batch_id)
            if (results := await self._drive(intent, steps, self._provider.outage_s)) is not None:
                if results.failure:
                    self._caller.scrub(results.failure)
                return results
            await self._rest_since(started)

    async def rest(self, seconds: float) -> None:
        """Sleep, unless the lane stops first."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), max(seconds, 0))

    async def _rest_since(self, started: float) -> None:
        await self.rest(min(max((time.monotonic() - started) / 4, 0.5), 60.0))

    async def _drive(self, intent: BatchIntended, steps: Steps[T], patience_s: float) -> T:
        try:
            request = next(steps)
            while True:
                request = steps.send(await self._send(intent, request, patience_s))
        except StopIteration as end:
            result: T = end.value
            return result
        except ValueError as error:
            unreadable = Failure("retry", f"unreadable reply: {error}")
            self._caller.scrub(unreadable)
            raise BatchTrouble(unreadable) from None

    async def _send(self, intent: BatchIntended, request: HttpRequest, patience_s: float) -> bytes:
        started = time.monotonic()
        while not self._stopped.is_set():
            body = await self._caller.send(intent.api, request)
            if not isinstance(body, Failure):
                return body
            if body.verdict not in _PASSING or time.monotonic() - started > patience_s:
                raise BatchTrouble(body)
            await (self.rest(body.wait_s) if body.wait_s else self._rest_since(started))
        raise BatchTrouble(None)
