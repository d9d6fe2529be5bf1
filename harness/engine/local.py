"""Calls to the embedded model, made a chunk at a time off the event loop."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.engine.caller import Outcome
from harness.engine.chunks import Chunker
from harness.study import Arm
from providers.local.files import prepare
from providers.local.model import BATCH_SIZE, LocalModel
from providers.types import Failure, Reply


class LocalCaller:
    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads
        self._models: dict[str, LocalModel] = {}
        self._chunker = Chunker()
        self._executor = ThreadPoolExecutor(1)
        self._server = asyncio.create_task(self._serve())

    async def call(self, arm: Arm, request: bytes, repeat: int) -> Outcome:
        return await self._chunker.submit(arm, request, repeat)

    async def aclose(self) -> None:
        self._server.cancel()
        self._executor.shutdown(wait=False)

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            chunk = await self._chunker.take(BATCH_SIZE, one_model=True, linger_s=0.01)
            requests = [(call.request, call.repeat) for call in chunk]
            results = await loop.run_in_executor(self._executor, self._generate, chunk[0].arm, requests)
            for call, result in zip(chunk, results, strict=True):
                call.resolve((result, None))

    def _generate(self, arm: Arm, requests: Sequence[tuple[bytes, int]]) -> Sequence[Reply | Failure]:
        try:
            if arm.model not in self._models:
                prepared = prepare(arm.weights or arm.model, arm.form.revision)
                self._models[arm.model] = LocalModel(prepared, self._threads)
            return self._models[arm.model].generate(requests)
        except Exception as error:  # onnxruntime's errors share no narrower base
            return [Failure("stop_model", f"{type(error).__name__}: {error}"[:2000]) for _ in requests]
