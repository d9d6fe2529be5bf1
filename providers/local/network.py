"""Runs the converted graph over an attention cache that it updates in place."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from providers.local.config import read_config

# Indexed by tensor (each layer's keys, then its values), row, head, position and channel.
Cache = NDArray[np.float32]
Logits = NDArray[np.float32]

# A lone token goes through another attention kernel, which rounds differently.
FEWEST_READ = 2
_CHUNK = 256  # tokens read at once, which bounds the memory for attention scores


class Network:
    """A prepared model's forward pass. A row's logits do not depend on the other rows.

    Several threads may run it at once, on caches of their own. They share `helpers` further threads.
    """

    def __init__(self, prepared: Path, helpers: int = 0) -> None:
        self.config = read_config(prepared)
        # That kernel's tiles, and so its rounding, vary with the batch and the number of threads.
        os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1 + helpers
        # Spinning threads take the cores from the rest of the run.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            prepared / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._cache_names = [
            output.name.removeprefix("present_") for output in self._session.get_outputs()[1:]
        ]
        self.cache_bytes_per_token = self.new_cache(1, 1).nbytes

    def new_cache(self, rows: int, capacity: int) -> Cache:
        """An empty cache with room for `capacity` tokens in each row."""
        shape = len(self._cache_names), rows, self.config.kv_heads, capacity, self.config.head_size
        return np.zeros(shape, np.float32)

    def read(self, prompt: Sequence[int], cache: Cache, known: int) -> Logits:
        """Fill a one-row cache that holds the first `known` tokens of `prompt`; return the next logits.

        The result is the same for any `known` that leaves at least FEWEST_READ tokens.
        """
        cuts = [known, *range(known + _CHUNK, len(prompt) - FEWEST_READ + 1, _CHUNK), len(prompt)]
        for start, stop in pairwise(cuts):
            logits: Logits = self.step([prompt[start:stop]], cache, [stop])[0]
        return logits

    def step(self, tokens: Sequence[Sequence[int]], cache: Cache, lengths: Sequence[int]) -> Logits:
        """Add one token to each row, or several to a single row, bringing the rows to `lengths`."""
        inputs: dict[str, NDArray[Any]] = {
            "tokens": np.array(tokens, np.int64),
            "last": np.array(lengths, np.int32) - 1,
            "longest": np.array(max(lengths), np.int32),
        }
        logits = np.empty((len(tokens), 1, self.config.vocab_size), np.float32)
        outputs = {"logits": logits}
        for name, tensor in zip(self._cache_names, cache, strict=True):
            inputs[f"past_{name}"] = outputs[f"present_{name}"] = tensor
        binding = self._session.io_binding()
        for bind, arrays in (binding.bind_input, inputs), (binding.bind_output, outputs):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        self._session.run_with_iobinding(binding)
        return logits[:, 0]
