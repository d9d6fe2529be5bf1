"""Anthropic's Message Batches API."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Raw, Struct, json

from providers.batches.lines import ABSENT, CLOCK_SKEW_S, results
from providers.types import BatchResults, Failure, HttpRequest, Reply, Steps
from providers.wires.errors import from_error
from providers.wires.messages import Messages

_WIRE = Messages()


class _Batch(Struct):
    id: str
    processing_status: str = ""


class _Listed(Struct):
    id: str
    created_at: datetime
    request_counts: dict[str, int]


class _Page(Struct):
    data: list[_Listed]
    has_more: bool = False


class _Result(Struct):
    type: str
    message: Raw = ABSENT
    error: Any = None


class _Line(Struct):
    custom_id: str
    result: _Result


class AnthropicBatches:
    """Implements `BatchApi`."""

    max_requests = 100_000
    max_bytes = 240_000_000  # of bodies; the rest of the vendor's 256 MB is for what wraps them

    def prepare(
        self, base_url: str, model: str, label: str, lines: Sequence[tuple[str, bytes]]
    ) -> Steps[HttpRequest]:
        yield from ()  # there is nothing to upload
        requests = [{"custom_id": id_, "params": Raw(body)} for id_, body in lines]
        return HttpRequest("POST", _batches(base_url), json.encode({"requests": requests}))

    def created(self, body: bytes) -> str:
        return json.decode(body, type=_Batch).id

    def find(self, base_url: str, label: str, count: int, since: float) -> Steps[list[str]]:
        """These batches carry no label, so any recent one of this size is a candidate."""
        found: list[str] = []
        after = ""
        while True:  # newest first
            page = json.decode(
                (yield HttpRequest("GET", f"{_batches(base_url)}?limit=100{after}")), type=_Page
            )
            recent = [batch for batch in page.data if batch.created_at.timestamp() >= since - CLOCK_SKEW_S]
            found += [batch.id for batch in recent if sum(batch.request_counts.values()) == count]
            if not (page.has_more and recent) or len(recent) < len(page.data):
                return found
            after = f"&after_id={quote(recent[-1].id, safe='')}"

    def poll(self, base_url: str, batch_id: str) -> Steps[BatchResults | None]:
        url = f"{_batches(base_url)}/{quote(batch_id, safe='')}"
        if json.decode((yield HttpRequest("GET", url)), type=_Batch).processing_status != "ended":
            return None
        content = yield HttpRequest("GET", f"{url}/results")  # not `results_url`: the key stays at base_url
        lines = results(json.Decoder(_Line), content)
        return BatchResults({line.custom_id: _outcome(line.result) for line in lines})


def _batches(base_url: str) -> str:
    return f"{_WIRE.url(base_url, '', False)}/batches"


def _outcome(result: _Result) -> Reply | Failure:
    if result.type == "succeeded":
        return _WIRE.read(bytes(result.message))
    return from_error(result.error or f"The batch left this request {result.type}.")
