"""Everything that a run learns goes through here: into the log, then into the ledger."""

import contextlib
import time
import zlib
from collections.abc import Callable

import anyio.to_thread
import msgspec

from harness.answers.memo import memorise
from harness.progress import Progress
from harness.store.checkpoint import Checkpoint, stamp
from harness.store.events import Answered, BatchClosed, BatchCreated, BatchIntended, Call, Event, Failed
from harness.store.folder import RunFolder, replace
from harness.store.ledger import Ledger
from harness.store.log import LogWriter, Mark
from harness.store.recovery import frozen
from harness.study import FREE, Arm, Pricing, Provider
from harness.tariffs import tariff, worst_case
from providers.types import Failure, Reply

# The fields that Answered and Failed share, in their order.
_Facts = tuple[float, str, str, str, Call, float | None, float, float | None, str | None]


class Recorder:
    def __init__(
        self, folder: RunFolder, ledger: Ledger, mark: Mark, on_error: Callable[[OSError], None]
    ) -> None:
        self.ledger = ledger
        self.log = LogWriter(folder.log, mark)
        self._folder = folder
        self._on_error = on_error

    def attempt(
        self, provider: Provider, arm: Arm, slot: int, call: Call, result: Reply | Failure, latency_s: float
    ) -> None:
        """Record a call that was made on its own."""
        cost = cost_of(result, arm.pricing, batch=False)
        # Throttled and refused calls are free. A call that broke off, or came without usage, may not be.
        unsure = result.usage is None and (
            isinstance(result, Reply) or (result.verdict == "retry" and result.status in (None, 200))
        )
        at_risk = worst_case(arm, len(call.request)) if unsure else 0.0
        sent = time.time(), provider.name, provider.base_url, arm.model, call
        self._add(slot, (*sent, cost, at_risk, round(latency_s, 4), None), result)

    def batch_line(
        self, batch: BatchIntended, call: Call, result: Reply | Failure, cost_usd: float | None
    ) -> None:
        unsure = isinstance(result, Reply) and result.usage is None
        at_risk = batch.reserved_usd / len(batch.calls) if unsure else 0.0
        sent = time.time(), batch.provider, batch.address, batch.pricing.model, call
        self._add(self.ledger.plan.slot_of(call), (*sent, cost_usd, at_risk, None, batch.label), result)

    async def batch_event(self, event: BatchIntended | BatchCreated | BatchClosed) -> bool:
        """Returns whether the event is safely on the disk."""
        self._write(event)
        self.ledger.add_batch_event(event)
        return await self.sync()

    async def sync(self) -> bool:
        try:
            self.log.flush()
            await anyio.to_thread.run_sync(self.log.sync)
        except OSError as error:
            self._on_error(error)
            return False
        return True

    async def save(self, progress: Progress) -> None:
        """Sync the log, then write a checkpoint that claims no more than the log holds."""
        if self.log.unwritten:
            await self.sync()
            return
        ledger, log_stamp = frozen(self.ledger, self.log.mark), stamp(self._folder.log)
        if await self.sync():
            await anyio.to_thread.run_sync(self._write_checkpoint, progress, log_stamp, ledger)

    def _add(self, slot: int | None, facts: _Facts, result: Reply | Failure) -> None:
        event: Answered | Failed
        if isinstance(result, Failure):
            event = Failed(*facts, result)
        elif slot is None or result.finish != "stop":
            event = Answered(*facts, result)
        else:
            event = Answered(*facts, result, memorise(result.text, self.ledger.plan.scale(slot)))
        self._write(event)
        self.ledger.add_attempt(event, slot)

    def _write(self, event: Event) -> None:
        try:
            self.log.append(event)
        except OSError as error:
            self._on_error(error)

    def _write_checkpoint(self, progress: Progress, log_stamp: tuple[int, int], ledger: bytes) -> None:
        checkpoint = Checkpoint(progress=progress, log_stamp=log_stamp, ledger=zlib.compress(ledger, 1))
        with contextlib.suppress(OSError):  # the log has it all, and reports a full disk itself
            replace(self._folder.checkpoint, msgspec.json.encode(checkpoint), durable=False)


def cost_of(result: Reply | Failure, pricing: Pricing, *, batch: bool) -> float | None:
    if result.usage is None:
        return 0.0 if isinstance(result, Failure) or pricing.stated == FREE else None
    rates = tariff(pricing, batch)
    return rates.cost(result.usage, time.time()) if rates else result.usage.billed_usd
