"""Answers requests with a prepared model, several at a time."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from jinja2 import TemplateError

from providers.local.chat import Chat
from providers.local.network import Cache, Logits, Network
from providers.local.request import Message, Request
from providers.types import Failure, Reply, Usage

BATCH_SIZE = 16

_CACHE_BYTES = 512 * 2**20  # for the rows in progress, and again for the kept prefixes; one always fits


@dataclass
class _Draft:
    """A reply being written."""

    request: Request
    prompt: list[int]
    shared: int  # how many of the prompt's tokens come before the question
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

    BATCH_SIZE = BATCH_SIZE

    def __init__(self, prepared: Path, threads: int | None = None) -> None:
        self._chat = Chat(prepared)
        self._network = Network(prepared, threads)
        self._prefixes: dict[tuple[int, ...], Cache] = {}  # least recently used first

    def generate(self, requests: Sequence[tuple[bytes, int]]) -> list[Reply | Failure]:
        """Answer each (JSON body, repeat number), in order. A reply depends on nothing else in the batch."""
        drafts = [self._start(body, repeat) for body, repeat in requests]
        for group in self._groups([draft for draft in drafts if isinstance(draft, _Draft)]):
            self._write(group)
        return [draft.reply() if isinstance(draft, _Draft) else draft for draft in drafts]

    def _start(self, body: bytes, repeat: int) -> _Draft | Failure:
        request = msgspec.json.decode(body, type=Request)
        try:
            prompt = self._chat.encode(request.messages, request.reply_start)
            blank = self._chat.encode([*request.messages[:-1], Message(role="user", content="")], "")
        except TemplateError as error:
            return Failure("bad_request", f"The model's chat template refuses these messages: {error}")
        context = self._network.config.context
        if len(prompt) >= context:
            message = f"The prompt has {len(prompt):,} tokens; this model takes {context:,}, reply included."
            return Failure("reject_prompt", message)
        # The split follows from this request alone, because it sways the rounding and so the reply.
        shared = _common_length(prompt[:-1], blank)
        random = np.random.default_rng([repeat, *hashlib.sha256(body).digest()])
        return _Draft(request, prompt, shared, min(len(prompt) + request.max_tokens, context), random)

    def _groups(self, drafts: list[_Draft]) -> Iterator[list[_Draft]]:
        """The drafts, in groups whose caches fit in memory."""
        drafts = sorted(drafts, key=lambda draft: -draft.capacity)
        while drafts:
            rows = max(1, _CACHE_BYTES // (drafts[0].capacity * self._network.cache_bytes_per_token))
            yield drafts[:rows]
            drafts = drafts[rows:]

    def _write(self, drafts: list[_Draft]) -> None:
        """Read each prompt on its own, then write all the replies in step."""
        cache = self._network.new_cache(len(drafts), max(draft.capacity for draft in drafts))
        for row, draft in enumerate(drafts):
            own = cache[:, row : row + 1]
            if draft.shared:
                own[..., : draft.shared, :] = self._prefix(tuple(draft.prompt[: draft.shared]))
            self._extend(draft, self._network.read(draft.prompt[draft.shared :], own, draft.shared))
        while drafts := _drop_finished(drafts, cache):
            newest, lengths = [draft.tokens[-1:] for draft in drafts], [draft.length for draft in drafts]
            logits = self._network.step(newest, cache[:, : len(drafts)], lengths)
            for row, draft in enumerate(drafts):
                self._extend(draft, logits[row])

    def _prefix(self, tokens: tuple[int, ...]) -> Cache:
        cache = self._prefixes.pop(tokens, None)
        if cache is None:
            cache = self._network.new_cache(1, len(tokens))
            self._network.read(tokens, cache, 0)
        while (
            self._prefixes and sum(kept.nbytes for kept in (cache, *self._prefixes.values())) > _CACHE_BYTES
        ):
            del self._prefixes[next(iter(self._prefixes))]
        self._prefixes[tokens] = cache
        return cache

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


def _common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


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
