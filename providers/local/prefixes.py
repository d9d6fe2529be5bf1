"""The attention cache of recent prompts, so that a beginning they share is computed once."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence

from providers.local.network import FEWEST_READ, Cache

_BLOCK = 4  # tokens that are kept and dropped together


class Prefixes:
    """Holds at most `limit_bytes`, dropping what was used longest ago. Thread-safe; caches have one row."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._blocks: OrderedDict[bytes, Cache] = OrderedDict()
        self._lock = threading.Lock()

    def restore(self, prompt: Sequence[int], cache: Cache) -> int:
        """Copy the known beginning of `prompt` into `cache`, and return its length."""
        known = 0
        for key, place in _blocks(prompt):
            if (block := self._blocks.get(key)) is None:
                break
            cache[..., place, :] = block
            known = place.stop
        return known

    def keep(self, prompt: Sequence[int], cache: Cache) -> None:
        """Remember `prompt`, which `cache` holds."""
        room = self._limit_bytes // cache[..., :_BLOCK, :].nbytes
        with self._lock:
            # Backwards, so that a block outlives those that depend on it.
            for key, place in reversed(list(_blocks(prompt))[:room]):
                if key not in self._blocks:
                    self._blocks[key] = cache[..., place, :].copy()
                self._blocks.move_to_end(key)
            while len(self._blocks) > room:
                self._blocks.popitem(last=False)


def _blocks(prompt: Sequence[int]) -> Iterator[tuple[bytes, slice]]:
    """A key for each block, which covers all before it, and its place. The prompt's end is left out."""
    digest = hashlib.sha256()
    for stop in range(_BLOCK, len(prompt) - FEWEST_READ + 1, _BLOCK):
        place = slice(stop - _BLOCK, stop)
        digest.update(repr(prompt[place]).encode())
        yield digest.digest(), place
