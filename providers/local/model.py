"""Answers requests with a prepared model, several at a time."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from providers.local.chat import Chat
from providers.local.network import Cache, Logits, Network
from providers.local.prefixes import Prefixes
from providers.local.request import Request
from providers.types import Failure, Reply, Unsupported, Usage

BATCH_SIZE = 16

_LANES = 2  # passes that run side by side: cheaper than splitting each small product between cores
_BATCH_BYTES = 512 * 2**20  # of attention cache for the replies in progress, or else one at a time
_PREFIX_BYTES = 384 * 2**20


@dataclass
class _Draft:
    """A reply being written."""

    request: Request
    prompt: list[int]
    capacity: int  # the most tokens that prompt and reply may reach together
    random: np.random.Generator
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    end: str | None = None

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.tokens)

    def reply(self) -> Reply:
        return Reply(
            text=self.request.reply_start + self.text,
            finish="truncated" if self.end == "length" else "stop",
            vendor_finish=str(self.end),
            usage=Usage(input=len(self.prompt), output=len(self.tokens)),
        )


class LocalModel:
    """The model in a folder that `files.prepare` returned. Use it from one thread at a time.

    `threads` is the number of cores to use; by default, all.
    """

    def __init__(self, prepared: Path, threads: int | None = None) -> None:
        self._chat = Chat(prepared)
        threads = threads or os.cpu_count() or 1
        self._lanes = min(threads, _LANES)
        self._network = Network(prepared, helpers=threads - self._lanes)
        self._prefixes = Prefixes(_PREFIX_BYTES)

    def generate(self, requests: Sequence[tuple[bytes, int]]) -> list[Reply | Failure]:
        """Answer each (JSON body, repeat number), in order. A reply depends on nothing else in the batch."""
        drafts = [self._start(body, repeat) for body, repeat in requests]
        for group in self._groups([draft for draft in drafts if isinstance(draft, _Draft)]):
            self._answer(group)
        return [draft.reply() if isinstance(draft, _Draft) else draft for draft in drafts]

    def _start(self, body: bytes, repeat: int) -> _Draft | Failure:
        request = msgspec.json.decode(body, type=Request)
        try:
            prompt = self._chat.encode(request.messages, request.reply_start)
        except Unsupported as error:
            return Failure("bad_request", f"The model cannot take these messages: {error}.")
        context = self._network.config.context
        if len(prompt) >= context:
            message = f"The prompt has {len(prompt):,} tokens; this model takes {context:,}, reply included."
            return Failure("reject_prompt", message)
        random = np.random.default_rng([repeat, *hashlib.sha256(body).digest()])
        return _Draft(request, prompt, min(len(prompt) + request.max_tokens, context), random)

    def _groups(self, drafts: list[_Draft]) -> Iterator[list[_Draft]]:
        """The drafts, in groups whose caches fit in memory."""
        drafts = sorted(drafts, key=lambda draft: -draft.capacity)
        while drafts:
            rows = max(1, _BATCH_BYTES // (drafts[0].capacity * self._network.cache_bytes_per_token))
            yield drafts[:rows]
            drafts = drafts[rows:]

    def _answer(self, drafts: list[_Draft]) -> None:
        """Read each prompt on its own; then each lane writes its share of the replies."""
        cache = self._network.new_cache(len(drafts), max(draft.capacity for draft in drafts))
        rows = [cache[:, row : row + 1] for row in range(len(drafts))]
        size = math.ceil(len(drafts) / self._lanes)
        shares = [slice(start, start + size) for start in range(0, len(drafts), size)]
        with ThreadPoolExecutor(self._lanes) as lanes:
            list(lanes.map(self._read, drafts, rows))
            list(lanes.map(self._write, [drafts[at] for at in shares], [cache[:, at] for at in shares]))

    def _read(self, draft: _Draft, cache: Cache) -> None:
        logits = self._network.read(draft.prompt, cache, self._prefixes.restore(draft.prompt, cache))
        self._prefixes.keep(draft.prompt, cache)
        self._extend(draft, logits)

    def _write(self, drafts: list[_Draft], cache: Cache) -> None:
        while drafts := _drop_finished(drafts, cache):
            newest, lengths = [draft.tokens[-1:] for draft in drafts], [draft.length for draft in drafts]
            logits = self._network.step(newest, cache[:, : len(drafts)], lengths)
            for row, draft in enumerate(drafts):
                self._extend(draft, logits[row])

    def _extend(self, draft: _Draft, logits: Logits) -> None:
        """Choose the next token, and note whether it ends the reply."""
        if temperature := draft.request.temperature:  # the largest of these is a draw from the softmax
            logits = logits + temperature * draft.random.gumbel(size=len(logits)).astype(np.float32)
        draft.tokens.append(int(logits.argmax()))
        if draft.tokens[-1] in self._chat.end_tokens:
            draft.end = "end_token"
            return
        draft.text = self._chat.decode_after(draft.prompt[-1], draft.tokens)
        if "\n" in draft.text.lstrip():
            draft.text, draft.end = draft.text.rpartition("\n")[0].rstrip(), "line_end"
        elif draft.length == draft.capacity:
            draft.end = "length"


def _drop_finished(drafts: list[_Draft], cache: Cache) -> list[_Draft]:
    """The unfinished drafts, moved with their cache into its first rows."""
    drafts = drafts.copy()
    for row in reversed(range(len(drafts))):
        if drafts[row].end:
            last = drafts.pop()
            if row < len(drafts):
                drafts[row] = last
                for tensor in cache:
                    tensor[row, :, : last.length] = tensor[len(drafts), :, : last.length]
    return drafts
