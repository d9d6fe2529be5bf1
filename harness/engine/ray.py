"""Calls made by workers on a Ray cluster. The plan, limits, retries, budget and log stay in the driver."""

import asyncio
import contextlib
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.engine.caller import Caller, Outcome
from harness.engine.chunks import Chunker, Waiting
from harness.engine.descriptors import share_descriptors
from harness.engine.here import local_ceiling, make_caller, wanted_ceiling
from harness.study import LOCAL, Arm, Provider
from providers.types import Failure, Limits, Reply

_LINGER_S = 0.01  # a Ray call costs as much as several HTTP calls, so each carries many
_CALLS_PER_WORKER = 256
_POLL_S = 5.0
_SILENT_WORKER_S = 120.0


class _Setup(msgspec.Struct):
    provider: Provider
    arms: list[Arm]
    key: str | None


_Order = tuple[int, str, bytes, int]  # number, arm, request, repeat
_Done = tuple[int, Reply | None, Failure | None, Limits | None]  # number, then a reply or a failure
_encode = msgspec.msgpack.encode


def _no_worker() -> Outcome:
    return Failure("unreachable", "the Ray cluster has no worker to give"), None


class _Worker:
    """Holds one provider's connections, or the loaded local models. Replies go back as they finish."""

    async def start(self, setup: bytes) -> None:
        # The key arrives inside opaque bytes: Ray logs environments and actors' options, but not arguments.
        parsed = msgspec.msgpack.decode(setup, type=_Setup)
        share_descriptors({parsed.provider.name: wanted_ceiling(parsed.provider)})
        self._caller = make_caller(parsed.provider, parsed.key, threads=1)
        self._arms = {arm.label: arm for arm in parsed.arms}
        self._tasks: set[asyncio.Task[None]] = set()
        self._done: list[_Done] = []
        self._any_done = asyncio.Event()

    async def submit(self, orders: bytes) -> None:
        for order in msgspec.msgpack.decode(orders, type=list[_Order]):
            self._tasks.add(task := asyncio.create_task(self._call(*order)))
            task.add_done_callback(self._tasks.discard)

    async def collect(self) -> bytes:
        timer = asyncio.get_running_loop().call_later(_POLL_S, self._any_done.set)
        await self._any_done.wait()
        timer.cancel()
        await asyncio.sleep(_LINGER_S)
        done, self._done = self._done, []
        self._any_done.clear()
        return _encode(done)

    async def _call(self, number: int, label: str, request: bytes, repeat: int) -> None:
        result, limits = await self._caller.call(self._arms[label], request, repeat)
        self._done.append(
            (number, result, None, limits) if isinstance(result, Reply) else (number, None, result, limits)
        )
        self._any_done.set()


class RayCaller:
    def __init__(self, setup: _Setup, nodes: Sequence[str], ceiling: int) -> None:
        self._setup = setup
        self._ceiling = ceiling
        self._chunker = Chunker()
        self._numbers = itertools.count()
        self._live = 0
        self.staffed = asyncio.Event()
        self._tasks = [asyncio.create_task(self._keep_a_worker(node)) for node in nodes]
        self._workers = len(nodes)

    async def call(self, arm: Arm, request: bytes, repeat: int) -> Outcome:
        # Calls that queued for a worker would reach the vendor in one burst, whatever their limit.
        return await self._chunker.submit(arm, request, repeat) if self._live else _no_worker()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _keep_a_worker(self, node: str) -> None:
        """Start a worker, use it until it is lost, and start another wherever there is room."""
        # A local model claims a CPU, which places it. The others claim a token of memory, since Ray puts a
        # worker that claims nothing on a random node, whatever it is told.
        place: dict[str, Any] = {"num_cpus": 1}
        if self._setup.provider.name != LOCAL:
            near = NodeAffinitySchedulingStrategy(node, soft=True)
            place = {"num_cpus": 0, "memory": 1 << 20, "scheduling_strategy": near}
        while True:
            worker: Any = ray.remote(_Worker).options(**place).remote()
            open_calls: dict[int, Waiting] = {}
            try:
                await worker.start.remote(_encode(self._setup))
                await self._use(worker, open_calls)
            except* (RayError, TimeoutError):
                for call in open_calls.values():
                    call.resolve((Failure("retry", "its Ray worker was lost"), None))
            finally:
                ray.kill(worker)
            await asyncio.sleep(1)

    async def _use(self, worker: Any, open_calls: dict[int, Waiting]) -> None:
        self._live += 1
        self.staffed.set()
        room = asyncio.Event()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._feed(worker, open_calls, room))
                while True:
                    payload = await asyncio.wait_for(worker.collect.remote(), _SILENT_WORKER_S)
                    for number, reply, failure, limits in msgspec.msgpack.decode(payload, type=list[_Done]):
                        if result := reply or failure:
                            open_calls.pop(number).resolve((result, limits))
                    room.set()
        finally:
            self._live -= 1
            for call in () if self._live else self._chunker.take_all():
                call.resolve(_no_worker())

    async def _feed(self, worker: Any, open_calls: dict[int, Waiting], room: asyncio.Event) -> None:
        # A local worker's share is what it can compute at once; an HTTP worker's grows when others are lost.
        local = self._setup.provider.name == LOCAL
        while True:
            share = math.ceil(self._ceiling / (self._workers if local else self._live))
            if len(open_calls) >= share:
                room.clear()
                await room.wait()
                continue
            chunk = await self._chunker.take(share - len(open_calls), one_model=False, linger_s=_LINGER_S)
            numbered = {next(self._numbers): call for call in chunk}
            open_calls |= numbered
            await worker.submit.remote(
                _encode(
                    [(number, call.arm.label, call.request, call.repeat) for number, call in numbered.items()]
                )
            )


class RayFleet:
    def __init__(self, arms: Sequence[Arm], cpus_by_node: Mapping[str, int]) -> None:
        self._arms = arms
        turns = range(max(cpus_by_node.values()))
        self._places = [node for turn in turns for node, cpus in cpus_by_node.items() if turn < cpus]

    def ceilings(self, providers: Sequence[Provider]) -> dict[str, int]:
        return {provider.name: self._ceiling(provider) for provider in providers}

    async def caller(self, provider: Provider, key: str | None) -> Caller:
        ceiling = self._ceiling(provider)
        workers = None if provider.name == LOCAL else math.ceil(ceiling / _CALLS_PER_WORKER)
        arms = [arm for arm in self._arms if arm.provider == provider.name]
        caller = RayCaller(_Setup(provider, arms, key), self._places[:workers], ceiling)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(caller.staffed.wait(), _SILENT_WORKER_S)
        return caller

    def _ceiling(self, provider: Provider) -> int:
        return (
            local_ceiling(self._arms) * len(self._places)
            if provider.name == LOCAL
            else wanted_ceiling(provider)
        )
